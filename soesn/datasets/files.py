"""Files from a folder or an archive, as text and as tables of numbers."""

import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from soesn.datasets.dataset import Frames

Location = str | PathLike[str]
Opener = Callable[[], Any]

MAX_BYTES = 2**30
"""The most that one call reads, after unpacking. The largest named dataset has 0.07 GB."""

NAME_THE_ENCODING = "name the file's encoding, such as encoding='cp1252' or encoding='utf-16'"

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
)


@dataclass(frozen=True)
class File:
    """A file's bytes, and its place as an error message should give it."""

    where: str
    content: bytes

    def text(self, encoding: str = "utf-8-sig", advice: str = "save the file as UTF-8") -> str:
        try:
            return self.content.decode(encoding)
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"{self.where}, line {line}: not text in the encoding {error.encoding}; {advice}"
            ) from None

    def lines(self, encoding: str = "utf-8") -> bytes:
        """The text in UTF-8 with no byte-order mark, and a line feed at the end of every line."""
        content = self.content
        if encoding != "utf-8" or not content.isascii():
            content = self.text(encoding, NAME_THE_ENCODING).removeprefix("\ufeff").encode()
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return content if content.endswith(b"\n") else content + b"\n"

    def numbers(self, n_columns: int) -> Frames:
        """Rows of `n_columns` numbers, which commas or white space separate."""
        text = self.text()
        lines = text.splitlines()
        if not text or text.isspace():
            raise ValueError(f"{self.where}: the file is empty")
        delimiter = "," if "," in text else None
        try:
            table = np.loadtxt(
                filter(str.strip, lines), delimiter=delimiter, comments=None, ndmin=2
            )
            if table.shape[1] == n_columns and not np.isinf(table).any():
                return table
        except ValueError:
            pass
        raise ValueError(f"{self.where}, {_first_fault(lines, delimiter, n_columns)}")


def is_number(cell: str) -> bool:
    """Whether a cell is a finite number or NaN."""
    try:
        return "_" not in cell and not np.isinf(float(cell))  # Python takes 1_0 for 10.
    except ValueError:
        return False


def _first_fault(lines: list[str], delimiter: str | None, n_columns: int) -> str:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        cells = line.split(delimiter)
        if len(cells) != n_columns:
            return f"line {number}: expected {n_columns} values, found {len(cells)}"
        for cell in cells:
            if not is_number(cell):
                return f"line {number}: {cell.strip()[:40]!r} is not a finite number"
    return "some value is not a plain decimal number"


def collect(path: Location, pattern: str, skip_folder: str | None = None) -> dict[str, File]:
    """The files that `walk` finds, by name and in that order, whatever folder each is in."""
    found: dict[str, File] = {}
    for place, file in walk(path, pattern, skip_folder):
        first = found.setdefault(place.name, file)
        if first.content != file.content:
            raise ValueError(
                f"{file.where} and {first.where} differ, although they have the same name; remove "
                "one of them"
            )
    return dict(sorted(found.items()))


def walk(
    path: Location, pattern: str, skip_folder: str | None = None
) -> Iterator[tuple[PurePosixPath, File]]:
    """Each file whose name matches `pattern`, with its place under `path`.

    `path` is a file, a zip or tar archive, or a folder that holds any of these at any depth.
    Nothing is unpacked to disk. A file named `x.gz` is read as `x`. Hidden files and folders,
    and Excel's lock files, are passed over.
    """
    room = MAX_BYTES
    for _, entry in _entries(path, pattern, skip_folder):  # Before any of them is in memory.
        room -= entry.measure(room)
    for place, entry in _entries(path, pattern, skip_folder):
        yield place, entry.read()


def holds(path: Location, pattern: str) -> bool:
    """Whether `walk` would find a file. None is read."""
    return any(_entries(path, pattern, None))


def places(path: Location, pattern: str) -> list[PurePosixPath]:
    """The places that `walk` would give. No file is read."""
    return [place for place, _ in _entries(path, pattern, None)]


def is_single_file(path: Location) -> bool:
    """Whether `path` is a file that is not an archive."""
    name = os.path.expanduser(path)
    return os.path.isfile(name) and not name.lower().endswith((".zip", *_TAR_SUFFIXES))


def read_file(path: Location) -> File:
    """One file, which may be gzipped."""
    where = os.path.expanduser(path)
    entry = _Entry(where, os.path.getsize(where), partial(open, where, "rb"))
    entry.measure(MAX_BYTES)
    return entry.read()


class _Entry(NamedTuple):
    """A file on disk or in an archive, not yet read. A gzipped one counts as its content."""

    where: str
    stored_size: int
    open: Opener

    def measure(self, room: int) -> int:
        """Its size, which must fit into `room`."""
        size = self.stored_size
        if self.where.endswith(".gz") and size <= room:
            # Counts without keeping. The size that gzip states wraps round at 4 GiB.
            size = self._use(lambda stream: stream.seek(room + 1))
        _check_room(size, room, self.where)
        return size

    def read(self) -> File:
        # A zip member that holds more than it states is cut off, and so fails its checksum.
        size = -1 if self.where.endswith(".gz") else self.stored_size
        return File(self.where, self._use(lambda stream: stream.read(size)))

    def _use(self, action: Callable[[Any], Any]) -> Any:
        try:
            with self.open() as stream:
                return action(
                    gzip.GzipFile(fileobj=stream) if self.where.endswith(".gz") else stream
                )
        except _DAMAGE as error:
            raise ValueError(f"{self.where}: damaged or unreadable ({error})") from error


def _entries(
    path: Location, pattern: str, skip_folder: str | None
) -> Iterator[tuple[PurePosixPath, _Entry]]:
    root = Path(path).expanduser()
    if not root.exists():
        raise FileNotFoundError(f"{root}: no such file or folder")

    def hidden(parts: tuple[str, ...]) -> bool:
        return any(
            part == skip_folder or (part.startswith((".", "~$")) and part != "..") for part in parts
        )

    for source in sorted(root.rglob("*")) if root.is_dir() else [root]:
        outer = source.parts[len(root.parts) :]
        if hidden(outer):
            continue
        try:
            for member, size, open_ in _members(source):
                inner = PurePosixPath(member or source.name)
                place = PurePosixPath(*outer[:-1], str(inner).removesuffix(".gz"))
                if member and hidden(inner.parts):
                    continue
                if re.fullmatch(pattern, place.name, re.IGNORECASE):
                    where = f"{source}/{member}" if member else str(source)
                    yield place, _Entry(where, size, open_)
        except _DAMAGE as error:
            raise ValueError(f"{source}: damaged or unreadable ({error})") from error


def _members(source: Path) -> Iterator[tuple[str, int, Opener]]:
    """The name, size and opener of each file in an archive. A plain file has no name."""
    if is_single_file(source):
        yield "", source.stat().st_size, partial(source.open, "rb")
    elif not source.is_file():
        return
    elif source.name.lower().endswith(".zip"):
        with zipfile.ZipFile(source) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, partial(archive.open, entry)
    else:
        with tarfile.open(source) as tar:
            for member in tar:
                if source.suffix.lower() != ".tar":  # What we pass over is unpacked too.
                    _check_room(member.offset_data + member.size, MAX_BYTES, str(source))
                if member.isfile():
                    yield member.name, member.size, partial(tar.extractfile, member)


def _check_room(size: int, room: int, where: str) -> None:
    if size > room:
        raise ValueError(
            f"{where}: takes the data past the limit of {MAX_BYTES:,} bytes; read fewer or smaller "
            "files at a time"
        )
