"""What a run was made with."""

import functools
import os
import platform
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

import soesn
from soesn.results.keys import digest

_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "torch", "scikit-learn", "pandas", "optuna")
_PEERS = ("aeon", "cmaes", "pyunicorn", "reservoirpy")
# Environment variables that make a library use other instructions than the processor's best.
_SWITCHES = (
    *("NUMBA_CPU_", "NUMBA_ENABLE_AVX", "NUMBA_OPT", "NUMBA_DISABLE_", "NUMBA_LOOP_", "NUMBA_SLP_"),
    *("NPY_DISABLE_CPU_", "NPY_ENABLE_CPU_", "OPENBLAS_CORETYPE", "GLIBC_TUNABLES"),
    *("ATEN_CPU_", "MKL_CBWR", "MKL_ENABLE_", "ONEDNN_MAX_CPU_", "DNNL_MAX_CPU_"),
)


@functools.cache
def describe() -> dict[str, Any]:
    """Return the commit, library versions, hardware and arithmetic of this process."""
    versions = {"python": platform.python_version(), "soesn": soesn.__version__}
    for library in _LIBRARIES + _PEERS:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "commit": _commit(),
        "versions": versions,
        "hardware": f"{_processor()}, {os.cpu_count()} cores, {platform.system()}",
        "arithmetic": _arithmetic(),
    }


def rounds_as_here(run: Mapping[str, Any]) -> bool:
    """Whether a stored run had this process's arithmetic and libraries. soesn is not one."""
    here = describe()
    if run.get("arithmetic") != here["arithmetic"]:
        return False
    libraries = (run["versions"].keys() & here["versions"].keys()) - {"soesn"}
    return all(run["versions"][name] == here["versions"][name] for name in libraries)


def _arithmetic() -> dict[str, Any]:
    """Return what decides the order of sums, and so their rounding, besides the versions."""
    from llvmlite import binding

    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {
        "processor": f"{_processor()}, {binding.get_host_cpu_name()}",
        "instructions": digest(binding.get_host_cpu_features()),
        "blas": sorted({f"{pool['internal_api']} {pool.get('architecture')}" for pool in pools}),
        "system": " ".join([platform.system(), *platform.libc_ver()]),
        "switches": {name: text for name, text in os.environ.items() if name.startswith(_SWITCHES)},
    }


def _commit() -> str | None:
    checkout = Path(soesn.__file__).parents[1]
    command = ["git", "--git-dir", str(checkout / ".git"), "rev-parse", "--short=12", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
