"""What a build takes from outside the checkout: MathJax and the datasets."""

import hashlib
import shutil
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from soesn import datasets
from soesn.datasets.public.catalogue import SOURCES
from soesn.datasets.public.download import Downloader, UnreachableError, is_offline
from soesn.datasets.public.sources import cache_folder

MATHJAX_PACKAGE = "mathjax@3.2.2"
MATHJAX_FILE = "es5/tex-svg-full.js"
MATHJAX_CDN = f"https://cdn.jsdelivr.net/npm/{MATHJAX_PACKAGE}/{MATHJAX_FILE}"
MATHJAX_SHA256 = "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6"
_PATIENCE_SECONDS = 30


def mathjax() -> Path | None:
    """Return a local MathJax, fetched once through npm or from its CDN, or else None."""
    path = cache_folder() / f"{MATHJAX_PACKAGE}.js"
    if _is_mathjax(path):
        return path
    causes = []
    for route, fetch in {"Through npm": _through_npm, "From its CDN": _from_cdn}.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            fetch(path)
            if _is_mathjax(path):
                return path
            causes.append(f"{route}: the file does not have the pinned hash.")
        except (OSError, subprocess.SubprocessError) as error:
            causes.append(f"{route}: {str(error).rstrip('.')}.")
    print("The download of MathJax failed.", *causes, flush=True)
    return None


def present_datasets(download: bool = False) -> list[str]:
    """Return the names of the datasets on this machine, having tried to download the others."""
    if download and not is_offline():
        _download_absent_datasets()
    return [name for name in SOURCES if datasets.available(name)]


def absent_titles(present: list[str]) -> list[str]:
    """Return the titles of the datasets that are not among ``present``."""
    return [source.title for name, source in SOURCES.items() if name not in present]


def _download_absent_datasets() -> None:
    unreachable = set()
    # Fewest files first, so that a limit on requests costs as few datasets as it can.
    for source in sorted(SOURCES.values(), key=lambda source: len(source.file_names())):
        host = urlsplit(source.base_url).netloc
        if host in unreachable or source.locate():
            continue
        try:
            source.download()
        except datasets.DataNotFoundError as error:
            if isinstance(error.__cause__, UnreachableError):
                unreachable.add(host)  # A machine with no network waits for it only once.
                print(f"{error.__cause__}, so its datasets were not downloaded.", flush=True)
            else:
                print(error, flush=True)
        except OSError as error:
            print(f"{source.title} could not be written to the cache: {error}", flush=True)


def _is_mathjax(path: Path) -> bool:
    return path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == MATHJAX_SHA256


def _through_npm(path: Path) -> None:
    command = [shutil.which("npm") or "npm", "pack", MATHJAX_PACKAGE, "--prefer-offline"]
    with TemporaryDirectory() as folder:
        subprocess.run(
            [*command, "--fetch-retries=0"],
            cwd=folder,
            check=True,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            if member := archive.extractfile(f"package/{MATHJAX_FILE}"):
                path.write_bytes(member.read())


def _from_cdn(path: Path) -> None:
    if is_offline():
        raise OSError("SOESN_OFFLINE forbids downloads")
    with Downloader() as downloader:
        downloader.save(MATHJAX_CDN, path)
