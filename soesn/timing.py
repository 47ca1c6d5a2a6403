"""Time several ways to do one job, each in a process of its own, on one thread."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np

from soesn.checks import check_count

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["race", "ratios", "side_by_side"]

Work = Callable[[], Any]

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("MKL", "NUMBA", "OMP", "OPENBLAS")}
_SHORTEST_SECONDS = 0.001  # Quicker calls are averaged over this long, to spare the clock's error.
_TURN_SECONDS = 0.05  # A quick call is repeated for this long in each turn.
_ENOUGH_SECONDS = 2.0  # Once the slowest side has had this long, the race ends.


def race(
    sides: Mapping[str, Work], tolerance: float | None = None, turns: int = 5, cold: bool = False
) -> list[dict[str, Any]]:
    """Time several functions in turn, and return a row for each. All times are CPU seconds.

    Parameters
    ----------
    sides
        The functions to compare, by name. They take no arguments. Each is sent to a new process
        with the data it uses.
    tolerance
        If given, the answers are numbers or lists of arrays, and none may differ from the first
        side's by more than this share of its largest value. An answer of None is not compared.
    turns
        How often each side runs after its first call. Slow functions get fewer turns.
    cold
        Also start the first side with nothing in numba's cache, which gives `first_cold`.

    Returns
    -------
    list of dict
        `side`; `best`, its shortest call; `first`, the time from starting Python to the first
        answer; `peak`, the most memory that its process had held by then, in MB (on Linux);
        and `difference` if there is a tolerance, or else the `answer`.
    """
    check_count("turns", turns)
    for name, work in sides.items() if cold else ():
        _first_call(name, work)  # Or the cache might be empty for the race itself too.
    with ExitStack() as stack:
        workers = {name: stack.enter_context(_worker(name, work)) for name, work in sides.items()}
        rows = [{"side": name, **ask()} for name, ask in workers.items()]
        if tolerance is not None:
            _compare(rows, tolerance)
        for turn in range(1, turns + 1):
            for row, ask in zip(rows, workers.values(), strict=True):
                row["best"] = min(row["best"], ask())
            if turn * max(row["best"] for row in rows) > _ENOUGH_SECONDS:
                break
    if cold:
        with TemporaryDirectory() as empty:
            rows[0]["first_cold"] = _first_call(*next(iter(sides.items())), NUMBA_CACHE_DIR=empty)
    return rows


def ratios(table: "pd.DataFrame") -> "pd.DataFrame":
    """Pair each side whose name starts with "soesn" with every other side on the same `input`.

    The other side's columns end in `_peer`, and `ratio` says how many times as long it took.
    """
    ours = table["side"].str.startswith("soesn")
    pairs = table[ours].merge(table[~ours], on="input", suffixes=("", "_peer"))
    return pairs.assign(ratio=pairs["best_peer"] / pairs["best"])


def side_by_side(table: "pd.DataFrame") -> "pd.DataFrame":
    """Format the rows of several calls of `race` for a page. `input` tells the calls apart."""
    ours = table[table["side"].str.startswith("soesn")].groupby("input")["best"].first()
    shown = {
        "Input": table["input"].mask(table["input"].duplicated(), ""),
        "Run by": table["side"],
        "Time (ms)": [f"{float(f'{1000 * best:.3g}'):,g}" for best in table["best"]],
        "Relative time": (table["best"] / table["input"].map(ours)).round(1),
        "Peak (MB)": table["peak"].round(),
    }
    return table.assign(**shown)[list(shown)]


def _compare(rows: list[dict[str, Any]], tolerance: float) -> None:
    answers = [row.pop("answer") for row in rows]
    expected = _flat(answers[0])
    for row, answer in zip(rows[1:], answers[1:], strict=True):
        if answer is None:
            continue
        found, both = _flat(answer), f"{row['side']} and {rows[0]['side']}"
        if found.shape != expected.shape:
            raise ValueError(
                f"{both} give {found.size:,} and {expected.size:,} values, so their answers cannot "
                "be compared"
            )
        row["difference"] = np.abs(found - expected).max() / (np.abs(expected).max() or 1)
        if not row["difference"] <= tolerance:
            raise ValueError(
                f"the answers of {both} differ by {row['difference']:.2g}, which is more than the "
                f"tolerance of {tolerance:g}"
            )


def _flat(answer: Any) -> Any:
    parts = answer if isinstance(answer, list | tuple) else [answer]
    return np.concatenate([np.ravel(part) for part in parts], dtype=float)


def _first_call(name: str, work: Work, **variables: str) -> float:
    with _worker(name, work, **variables) as ask:
        return ask()["first"]


@contextmanager
def _worker(name: str, work: Work, **variables: str) -> Iterator[Callable[[], Any]]:
    """Gives a function that has `work` run in a new process, and returns `_serve`'s next reply."""
    command = [sys.executable, "-c", "from soesn.timing import _serve; _serve()"]
    pipe, environment = subprocess.PIPE, {**os.environ, **_ONE_THREAD, **variables}
    unsent = [work]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:

        def ask() -> Any:
            assert process.stdin and process.stdout
            try:
                cloudpickle.dump(unsent.pop() if unsent else None, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, BrokenPipeError):
                raise RuntimeError(
                    f"{name} failed; its process has printed the error above"
                ) from None

        try:
            yield ask
        finally:
            process.kill()


def _serve() -> None:
    """Reply first with the cost of a first answer, and from then on with a turn's best time."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the work prints must not pass for a reply.
    work = pickle.load(sys.stdin.buffer)
    start = time.process_time()
    answer = work()
    first = time.process_time()
    reply: Any = {"best": first - start, "first": first, "peak": _peak(), "answer": answer}
    del answer
    while True:
        cloudpickle.dump(reply, replies)
        replies.flush()
        pickle.load(sys.stdin.buffer)
        reply = _best_of_turn(work)


def _best_of_turn(work: Work) -> float:
    best, end = np.inf, time.process_time() + _TURN_SECONDS
    while (start := time.process_time()) < end:
        n_calls, seconds = 0, 0.0
        while seconds < _SHORTEST_SECONDS:
            work()
            n_calls, seconds = n_calls + 1, time.process_time() - start
        best = min(best, seconds / n_calls)
    return best


def _peak() -> float:
    if sys.platform != "linux":
        return np.nan
    # Not getrusage, whose peak a new process inherits from its parent.
    status = Path("/proc/self/status").read_text("utf-8")
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
