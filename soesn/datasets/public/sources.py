"""Where a named dataset comes from, and the proof that a copy is the right one."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_cache_dir
from tqdm import tqdm

from soesn.datasets.dataset import Dataset, content_hash
from soesn.datasets.public.download import Downloader, is_offline


class DataNotFoundError(FileNotFoundError):
    """A named dataset is not on this machine, and could not be downloaded."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """A public dataset.

    Attributes
    ----------
    read, convert
        `read` gives the numbers that `fingerprint` covers. `convert` does any arithmetic whose
        last bits may differ between machines.
    fingerprint
        The `content_hash` that every copy must have.
    base_url, file_names, download_hash
        A mirror at a fixed commit, its files, and their `files_hash`.
    collection
        A folder that the files may share with other datasets, in place of their own.
    reader
        How to call `read` by hand, unless that is `read_<name>(path)`.
    """

    name: str
    title: str
    n_recordings: int
    n_folds: int
    read: Callable[[Path], Dataset]
    convert: Callable[[Dataset], Dataset] | None = None
    fingerprint: str
    home_page: str
    wanted: str
    base_url: str
    file_names: Callable[[], Sequence[str]]
    download_hash: str
    collection: str | None = None
    reader: str | None = None

    def locate(self) -> Path | None:
        """The copy under `$SOESN_DATA`, or else in the cache, or None."""
        for root in filter(None, (os.environ.get("SOESN_DATA"), str(cache_folder()))):
            place = Path(root).expanduser() / self.name
            if place.is_dir() and any(place.iterdir()):
                return place
            for suffix in (".zip", ".tar", ".tar.gz", ".tgz"):
                if place.with_suffix(suffix).is_file():
                    return place.with_suffix(suffix)
            shared = place.with_name(self.collection or self.name)
            if self.collection and any(shared.rglob(self.file_names()[0])):
                return shared
        return None

    def read_verified(self, path: Path) -> Dataset:
        """Read a copy, and refuse it unless it holds exactly the published recordings."""
        try:
            data = self.read(path)
        except FileNotFoundError as error:
            raise ValueError(f"{error}. {self._advice()}") from error
        if len(data) != self.n_recordings:
            raise ValueError(
                f"{path}: holds {len(data)} recordings, but {self.title} has "
                f"{self.n_recordings}. {self._advice()}"
            )
        if content_hash(data) != self.fingerprint:
            raise ValueError(
                f"{path}: the numbers or labels differ from {self.title} as published, so a file "
                f"is truncated or altered. {self._advice()} To use this copy as it is, call "
                f"datasets.{self.reader or f'read_{self.name}(path)'}."
            )
        return self.convert(data) if self.convert else data

    def download(self) -> Path:
        """Fetch the files into the cache. An interrupted download goes on where it stopped."""
        if is_offline():
            raise DataNotFoundError(
                f"{self.title} was not found, and SOESN_OFFLINE forbids downloads. {self._advice()}"
            )
        target = cache_folder() / self.name
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):  # Workers that start together download once.
            if not self.locate():
                # Under another name until the hash is right, so that it is never taken for a copy.
                partial = target.with_suffix(".partial")
                self._fetch_into(partial)
                if target.is_dir():
                    target.rmdir()
                partial.rename(target)
        return target

    def _fetch_into(self, folder: Path) -> None:
        paths = {name: folder / name for name in self.file_names()}
        try:
            with Downloader() as downloader:
                for name, path in tqdm(paths.items(), f"Downloading {self.title}", disable=None):
                    if not path.exists():
                        downloader.save(self.base_url + quote(name), path)
        except OSError as error:
            n_kept = sum(path.exists() for path in paths.values())
            kept = f"The next attempt keeps the {n_kept:,} of {len(paths):,} files that arrived. "
            raise DataNotFoundError(
                f"{self.title} was not found, and the download failed: {error}. "
                f"{kept if n_kept else ''}{self._advice()}"
            ) from error
        if files_hash(list(paths.values())) != self.download_hash:
            for path in paths.values():
                path.unlink()
            raise DataNotFoundError(
                f"The files of {self.title} from {self.base_url} do not have the expected "
                f"checksum, and were discarded. {self._advice()}"
            )

    def _advice(self) -> str:
        return (
            f"Get {self.wanted} from {self.home_page}. Put the data in $SOESN_DATA/{self.name}/ "
            f"(SOESN_DATA is {os.environ.get('SOESN_DATA') or 'not set'}) or in "
            f"{cache_folder() / self.name}, unpacked or as a zip or tar archive."
        )


def cache_folder() -> Path:
    """Where downloads go: `$SOESN_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("SOESN_CACHE") or user_cache_dir("soesn")).expanduser()


def files_hash(paths: Sequence[Path]) -> str:
    """One SHA-256 over the files' own, in hexadecimal and in the order of the file names."""
    ordered = sorted(paths, key=lambda path: path.name)
    hashes = "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in ordered)
    return hashlib.sha256(hashes.encode()).hexdigest()
