"""Compute stored points again, to catch a change in the package's behaviour."""

import itertools
import os
import random
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import soesn
from soesn.results import provenance
from soesn.results.grids import Point
from soesn.results.store import Record, Row, Store, decode
from soesn.results.workers import Experiment, attempt

RELATIVE_ROUNDING = 1e-5
ABSOLUTE_ROUNDING = 1e-8
# The change in accuracy that must be caught, and the chance that one look at the evidence errs.
CHANGE = 0.05
RISK = 0.005
# How many test recordings a row counts for, if it does not list them under "actual".
ASSUMED_RECORDINGS = 50
# CPU time: of a stored point that is tried before dearer ones, of a table's replay, and of a
# replay whose evidence points to a change.
CHEAP_SECONDS = 3.0
USUAL_SECONDS = 12.0
SUSPICIOUS_SECONDS = 120.0


class ReplayError(AssertionError):
    """A stored row differs from what its function now returns."""


class Outcome(NamedTuple):
    """How many points a replay computed, in what CPU time, and whether they settled the matter."""

    n_points: int = 0
    seconds: float = 0.0
    decided: bool = True


class Drift:
    """The mean change of one column between stored and fresh runs of the same points."""

    def __init__(self) -> None:
        self.old: list[float] = []
        self.new: list[float] = []
        self.sizes: list[int] = []

    def add(self, stored: Sequence[Row], fresh: Sequence[Row], column: str) -> None:
        """Count a point, in proportion to its test recordings."""
        old, new = _mean(stored, column), _mean(fresh, column)
        if np.isfinite(old):
            self.old.append(old)
            self.new.append(new if np.isfinite(new) else 0.0)
            actual = stored[0].get("actual")
            self.sizes.append(len(actual) if isinstance(actual, list) else ASSUMED_RECORDINGS)

    @property
    def is_suspicious(self) -> bool:
        """Whether the mean is nearer to ``CHANGE`` than to no change."""
        return bool(self.sizes) and abs(self._mean_change()) > CHANGE / 2

    def has_changed(self, risk: float) -> bool:
        """Whether the mean is suspicious, and beyond what the scatter of the points explains."""
        return self.is_suspicious and abs(self._mean_change()) > self._margin(risk)

    def rules_out_change(self) -> bool:
        """Whether the mean is surely less than ``CHANGE``."""
        return not self.is_suspicious and self._margin(RISK) < CHANGE - abs(self._mean_change())

    def __str__(self) -> str:
        old, new = (np.average(values, weights=self.sizes) for values in (self.old, self.new))
        return f"was {old:.4g} over {len(self.sizes)} points, and is now {new:.4g}"

    def _changes(self) -> np.ndarray:
        return np.subtract(self.new, self.old) / np.maximum(1, np.abs(self.old))

    def _mean_change(self) -> float:
        return float(np.dot(self._changes(), self.sizes) / max(1, sum(self.sizes)))

    def _margin(self, risk: float) -> float:
        from scipy import stats

        n_points, n_recordings = len(self.sizes), sum(self.sizes)
        if n_points < 2:
            return np.inf
        residuals = (self._changes() - self._mean_change()) * self.sizes / n_recordings
        between_points = np.sqrt(n_points / (n_points - 1) * np.sum(residuals**2))
        # A few small folds may agree by chance, so the labels' own scatter is the least we assume.
        between_labels = np.sqrt(CHANGE / n_recordings)
        return max(
            stats.t.isf(risk, n_points - 1) * between_points, stats.norm.isf(risk) * between_labels
        )


def check(
    store: Store,
    function: Experiment,
    points: Mapping[str, Point],
    records: Mapping[str, Record],
    varies: Sequence[str],
    n_points: int,
) -> Outcome:
    """Replay at least ``n_points`` of ``records``, and more while ``varies`` is undecided."""
    if not n_points:
        return Outcome()
    runs = store.runs()
    drifts = {column: Drift() for column in varies}
    outcome = Outcome()
    warm_up, slowdown = 0.0, 1.0
    for key in _in_order(points, records):
        suspicious = any(drift.is_suspicious for drift in drifts.values())
        allowed = warm_up + (SUSPICIOUS_SECONDS if suspicious else USUAL_SECONDS)
        too_dear = outcome.seconds + slowdown * records[key].seconds > allowed
        if outcome.n_points >= n_points and (outcome.decided or too_dear):
            continue
        stored, (fresh, seconds) = store.rows(records[key]), recompute(function, points[key])
        exact = provenance.rounds_as_here(runs.get(records[key].run, {}))
        if (exact or not varies) and (found := differences(stored, fresh, exact)):
            raise ReplayError(
                f"{store.csv.stem}: computed again, the point {points[key]} does not repeat its "
                f"stored result: {found}"
            )
        for column, drift in drifts.items():
            drift.add(stored, fresh, column)
        # Every point is another look at the evidence, so an early alarm must be all the surer.
        _fail_on_change(store, drifts, RISK / 10)
        decided = all(drift.rules_out_change() for drift in drifts.values())
        outcome = Outcome(outcome.n_points + 1, outcome.seconds + seconds, decided)
        if outcome.n_points == 1:
            warm_up = seconds  # it may have had to compile
        elif records[key].seconds:
            slowdown = seconds / records[key].seconds
    _fail_on_change(store, drifts, RISK * 5)
    return outcome


def has_data(point: Point) -> bool:
    """Whether a point can be computed on this machine."""
    return "dataset" not in point or soesn.datasets.available(point["dataset"])


def recompute(function: Experiment, point: Point) -> tuple[list[Row], float]:
    """Return a point's rows as a table would hold them, and their CPU time."""
    done = attempt(function, "", point)
    if isinstance(done, str):
        raise ReplayError(f"computing a stored point now fails, {done}")
    return decode(done.cells, done.arrays), done.seconds


def differences(stored: Sequence[Row], fresh: Sequence[Row], exact: bool) -> str:
    """Describe the first values that differ at all if ``exact``, or else by more than rounding."""
    if len(stored) != len(fresh):
        return f"{len(stored)} rows are stored, and now there are {len(fresh)}"
    found = [
        f"{column} was {_brief(old.get(column))}, and is now {_brief(new.get(column))}"
        for old, new in zip(stored, fresh, strict=True)
        for column in old | new
        if column != "seconds"
        if column not in old or column not in new or not _agree(old[column], new[column], exact)
    ]
    return "; ".join(found[:3])


def _in_order(points: Mapping[str, Point], records: Mapping[str, Record]) -> list[str]:
    """Let the datasets take turns, each with its cheap points first, in a fixed random order."""
    most = float(os.environ.get("SOESN_REPLAY_SECONDS") or np.inf)
    keys = [key for key in records if has_data(points[key]) and records[key].seconds <= most]
    random.Random(0).shuffle(keys)
    keys.sort(key=lambda key: max(records[key].seconds, CHEAP_SECONDS))
    counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
    turns = {key: next(counters[str(points[key].get("dataset"))]) for key in keys}
    return sorted(keys, key=turns.__getitem__)


def _fail_on_change(store: Store, drifts: Mapping[str, Drift], risk: float) -> None:
    for column, drift in drifts.items():
        if drift.has_changed(risk):
            raise ReplayError(f"{store.csv.stem}: the mean of {column} {drift}")


def _brief(value: Any) -> str:
    return textwrap.shorten(repr(value), 60, placeholder=" ...")


def _mean(rows: Sequence[Row], column: str) -> float:
    cells = [np.asarray(row.get(column), dtype=float).ravel() for row in rows]
    values = np.concatenate(cells)
    values = values[~np.isnan(values)]
    return float(values.mean()) if values.size else np.nan


def _agree(old: Any, new: Any, exact: bool) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_agree(old[name], new[name], exact) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(
            _agree(*pair, exact) for pair in zip(old, new, strict=True)
        )
    old, new = np.asarray(old), np.asarray(new)
    if old.dtype.kind != "f" or new.dtype.kind != "f" or old.shape != new.shape:
        return np.array_equal(old, new)
    if exact:
        return np.array_equal(old, new, equal_nan=True)
    # An array stored in half precision is rounded more coarsely.
    relative = max(RELATIVE_ROUNDING, 2 * float(np.finfo(old.dtype).eps))
    return np.allclose(old, new, relative, ABSOLUTE_ROUNDING, equal_nan=True)
