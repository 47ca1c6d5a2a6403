"""Write a file so that it appears whole or not at all."""

import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# A writer locks its file, and the system releases the lock however the writer ends. Windows needs
# no lock, since it refuses to delete a file that is open.
if sys.platform != "win32":
    import fcntl


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of ``path`` once the block has ended without an error.

    A process that is killed meanwhile leaves ``path`` as it was, beside a ``*.partial`` file,
    which the next write to ``path`` deletes.
    """
    partial_name = re.compile(re.escape(path.name) + r"\.[0-9a-f]{8}\.partial")
    for name in filter(partial_name.fullmatch, os.listdir(path.parent)):
        _delete_if_abandoned(path.with_name(name))
    file = _open_partial(path)
    try:
        with file:
            yield file
            flush(file)
            if sys.platform == "win32":
                file.close()
            os.replace(file.name, path)
    finally:
        Path(file.name).unlink(missing_ok=True)


def flush(file: IO[bytes]) -> None:
    """Wait until what was written is on the disk."""
    file.flush()
    os.fsync(file.fileno())


def _open_partial(path: Path) -> IO[bytes]:
    while True:
        file = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial").open("xb")
        if sys.platform != "win32":
            with suppress(OSError):  # on a file system without locks, nothing is ever deleted
                fcntl.flock(file, fcntl.LOCK_EX)
        # Until it was locked, another writer could take it for abandoned.
        if os.path.exists(file.name):
            return file
        file.close()


def _delete_if_abandoned(partial: Path) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            partial.unlink()
        else:
            with partial.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                partial.unlink()
