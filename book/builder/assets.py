"""What a build takes from outside the checkout: MathJax and the datasets."""

import hashlib
import os
import shutil
import subprocess
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from soesn import datasets
from soesn.datasets.public.catalogue import SOURCES
from soesn.datasets.public.sources import cache_folder

MATHJAX_PACKAGE = "mathjax@3.2.2"
MATHJAX_FILE = "es5/tex-svg-full.js"
MATHJAX_CDN = f"https://cdn.jsdelivr.net/npm/{MATHJAX_PACKAGE}/{MATHJAX_FILE}"
MATHJAX_SHA256 = "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6"
_PATIENCE_SECONDS = 30


def mathjax() -> Path | None:
    """Return a local MathJax, fetched once through npm or from its CDN, or else None."""
    path = cache_folder() / f"{MATHJAX_PACKAGE}.js"
    for fetch in (_through_npm, _from_cdn):
        if not _is_mathjax(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                fetch(path)
    return path if _is_mathjax(path) else None


def present_datasets(download: bool = False) -> list[str]:
    """Return the names of the datasets on this machine, having tried to download the others."""
    # One failure ends the attempts, so a machine with no network waits for one timeout at most.
    with suppress(datasets.DataNotFoundError):
        for source in SOURCES.values():
            if download and not source.locate():
                source.download()
    return [name for name in SOURCES if datasets.available(name)]


def absent_titles(present: list[str]) -> list[str]:
    """Return the titles of the datasets that are not among ``present``."""
    return [source.title for name, source in SOURCES.items() if name not in present]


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
    if not os.environ.get("SOESN_OFFLINE"):
        pooch.retrieve(MATHJAX_CDN, MATHJAX_SHA256, path.name, path.parent)
