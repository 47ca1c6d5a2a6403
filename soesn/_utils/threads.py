"""Share work among threads. numpy and our compiled loops release the interpreter's lock."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count

from soesn._utils.types import Integers

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 50  # fixed, so that the number of threads changes no result


def count_threads(n_jobs: Any) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 is every core, and -2 all but one."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, found {n_jobs!r}")
    return int(n_jobs) if int(n_jobs) > 0 else max(1, cpu_count() + 1 + int(n_jobs))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int) -> list[Result]:
    """The result for each item, in order."""
    if min(n_jobs, len(items)) == 1:
        return [*map(work, items)]
    # Not joblib, which polls for results every 10 ms: that is longer than many an epoch.
    with ThreadPoolExecutor(n_jobs) as threads:
        return [*threads.map(work, items)]


def in_chunks(
    work: Callable[[Integers], Iterable[Result]], n_rows: int, n_jobs: int
) -> list[Result]:
    """All that `work` yields for consecutive chunks of the row numbers, in order."""
    chunks = np.split(np.arange(n_rows), range(_CHUNK, n_rows, _CHUNK))
    yielded = in_threads(lambda rows: list(work(rows)), chunks, n_jobs)
    return [result for results in yielded for result in results]
