"""Compute points on joblib's workers, and hand each back as soon as it is finished."""

import functools
import io
import os
import pickle
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import LokyBackend, get_active_backend
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from soesn.results import provenance
from soesn.results.grids import Point
from soesn.results.store import encode

Experiment = Callable[..., Mapping[str, Any] | Sequence[Mapping[str, Any]]]

# A broken function fails at every point, and a few tracebacks say enough.
MAX_FAILURES_SHOWN = 3
_CACHED_FUNCTION = type(functools.cache(len))


class Finished(NamedTuple):
    """A point's encoded rows, its CPU time, and the provenance of the worker that made it."""

    key: str
    seconds: float
    cells: list[dict[str, str]]
    arrays: list[np.ndarray]
    made_with: dict[str, Any]


def compute(
    name: str, function: Experiment, points: Mapping[str, Point], n_jobs: int
) -> Iterator[Finished]:
    """Yield the points as they finish, and only then raise the errors of those that failed."""
    failures: list[str] = []
    with ExitStack() as stack:
        if isinstance(get_active_backend()[0], LokyBackend):
            stack.enter_context(parallel_config("loky", inner_max_num_threads=1))
        bar = stack.enter_context(tqdm(total=len(points), desc=name, unit="point", leave=False))
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        portable = _Portable(function)
        for outcome in parallel(delayed(attempt)(portable, *item) for item in points.items()):
            bar.update()
            if isinstance(outcome, Finished):
                yield outcome
            else:
                failures.append(outcome)
                if len(failures) <= MAX_FAILURES_SHOWN:
                    bar.write(f"{name}: {outcome}", file=sys.stderr)
    if failures:
        raise RuntimeError(
            f"{name}: {len(failures)} of {len(points)} points failed; the results of the others "
            f"are saved. The first failure was {failures[0]}"
        )


def attempt(function: Experiment, key: str, point: Point) -> Finished | str:
    """Compute one point in this process, or return the text of its error."""
    try:
        with _one_thread():
            start = _cpu_seconds()
            outputs = function(**point)
            seconds = _cpu_seconds() - start
        cells, arrays = encode(_rows(point, outputs))
    except Exception:
        # As text, since not every exception can travel between processes.
        return f"at {point}\n{traceback.format_exc()}"
    return Finished(key, float(f"{seconds:.4g}"), cells, arrays, provenance.describe())


class _Portable:
    """An experiment that takes its notebook's cached functions along to a worker."""

    def __init__(self, function: Experiment) -> None:
        self.function = function

    def __call__(self, /, **point: Any) -> Any:
        return self.function(**point)

    def __reduce__(self) -> Any:
        file = io.BytesIO()
        _Pickler(file).dump(self.function)
        return pickle.loads, (file.getvalue(),)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # It would travel by name, which a worker cannot look up in a notebook.
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ == "__main__":
            return _cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _cpu_seconds() -> float:
    """Count this process's time, and that of the processes that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _rows(point: Point, outputs: Any) -> list[dict[str, Any]]:
    rows = outputs if isinstance(outputs, list | tuple) else [outputs]
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise TypeError(
            f"the experiment must return a dictionary or a list of them, found {outputs!r:.80}"
        )
    for row in rows:
        for name in point.keys() & row.keys():
            if not np.array_equal(row[name], point[name]):
                raise ValueError(f"the output {name!r} has the name of a parameter; rename it")
    return [{**point, **row} for row in rows]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Make a row's time and rounding the same for any number of workers."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield
