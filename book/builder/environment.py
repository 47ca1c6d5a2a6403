"""Find or create the Python environment. This module runs before anything is installed."""

from __future__ import annotations  # So that an old Python gets as far as being told.

import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from builder import ROOT, BuildError

VENV = ROOT / ".venv"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# The minor versions of Python 3 for which everything in constraints.txt can be installed.
OLDEST, NEWEST = 11, 14


def interpreter(extras: Sequence[str]) -> Path | None:
    """Prepare the extras, and return the Python to switch to, or None to stay in this one.

    An environment of the user's own that has soesn in it, such as a conda one, is left as it is.
    """
    inside = Path(sys.prefix).resolve() == VENV.resolve()
    if not inside and any(metadata.distributions(name="soesn")):
        return None
    python = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.with_stem("pip").exists():
        _check_python()
        print("Creating .venv", flush=True)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    _install(python, extras)
    return None if inside else python


def _check_python() -> None:
    minor = sys.version_info[1]
    if not OLDEST <= minor <= NEWEST:
        raise BuildError(
            f"The book's libraries need Python 3.{OLDEST} to 3.{NEWEST}, and this is 3.{minor}. "
            f"Name another, as in `make book PYTHON=python3.{NEWEST}`."
        )


def _install(python: Path, extras: Sequence[str]) -> None:
    constraints = ROOT / "constraints.txt"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + constraints.read_bytes())
    stamps = [VENV / f"installed-{extra}" for extra in extras]
    if all(stamp.exists() and stamp.read_text() == wanted.hexdigest() for stamp in stamps):
        return
    target = f".[{','.join(extras)}]"
    print(f"Installing {target} into .venv, which takes a few minutes the first time", flush=True)
    _offer_cpu_build()
    command = [str(python), "-m", "pip", "install", "-c", str(constraints), "-e", target]
    quiet = [] if sys.stdout.isatty() else ["-qq"]  # A person sees the progress of large files.
    if subprocess.run(command + quiet, cwd=ROOT).returncode:
        hint = "One of the peers, pyunicorn, needs a C compiler. " if "peers" in extras else ""
        raise BuildError(
            f"pip could not install {target}; its message is above. {hint}"
            "book/installing.md lists the systems that have these versions."
        )
    for stamp in stamps:
        stamp.write_text(wanted.hexdigest())


def _offer_cpu_build() -> None:
    has_torch = any(VENV.glob("lib/*/site-packages/torch"))
    chosen = CPU_INDEX in os.environ.get("PIP_EXTRA_INDEX_URL", "")
    if sys.platform == "linux" and not has_torch and not chosen:
        print(
            "On Linux, PyTorch brings its CUDA libraries, so pip will fetch about 3 GB. The book "
            "needs no GPU.\nFor the CPU build, about 0.4 GB in all, press Ctrl-C and start again "
            f"after\n  export PIP_EXTRA_INDEX_URL={CPU_INDEX}",
            flush=True,
        )
