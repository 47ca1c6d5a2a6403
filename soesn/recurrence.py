"""Recurrence plots and their quantification (Lee & Loo Eq. 17-23), without the T x T matrix."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray

from soesn._utils.jit import compiled
from soesn._utils.types import Array, Integers
from soesn.checks import check_count, check_number

Flags = NDArray[np.bool_]

MAX_STATES = 200_000
MAX_PLOT_SIZE = 4_000
_MAX_MAGNITUDE = 1e150  # squares of larger values overflow
_BAND_ROWS = 64


@dataclass(frozen=True, eq=False)
class RecurrenceMeasures:
    """What `rqa` found. A share of no points at all is NaN.

    Attributes
    ----------
    rr
        Recurrence rate RR (Eq. 23): the share of all T² pairs that recur.
    det
        Determinism DET (Eq. 22): of the recurrences outside the Theiler window, the share on
        diagonal lines of at least `l_min` points.
    lam
        Laminarity LAM (Eq. 21): of all recurrences, the share on vertical lines of at least
        `v_min` points.
    l_max
        L_max (Eq. 20): the longest diagonal line outside the Theiler window, or 0 with none.
    threshold
        The τ that was given, or the one found for the recurrence rate.
    diagonal_lines, vertical_lines
        P(l) and P(v) (Eq. 18, 19), of shape (T + 1,): entry n counts the lines of n points, on
        both sides of the main diagonal.
    """

    rr: float
    det: float
    lam: float
    l_max: int
    threshold: float
    diagonal_lines: Integers = field(repr=False)
    vertical_lines: Integers = field(repr=False)

    def as_dict(self) -> dict[str, float]:
        """The four measures and the threshold, as a row for a table."""
        return {name: getattr(self, name) for name in ("rr", "det", "lam", "l_max", "threshold")}


def rqa(
    states: ArrayLike,
    threshold: float | None = None,
    *,
    recurrence_rate: float | None = None,
    l_min: int = 2,
    v_min: int = 2,
    theiler: int = 1,
    n_jobs: int | None = None,
) -> RecurrenceMeasures:
    """Recurrence quantification analysis of a series of states.

    Two states recur if their Euclidean distance is strictly less than τ (Eq. 17). Time grows with
    T², but no T x T matrix is held. More than 200,000 states are refused.

    Parameters
    ----------
    states : (T, channels) or (T,)
        Echo states, or any other series. It is read as float64.
    threshold
        τ, in the units of `states`. Give either this or `recurrence_rate`.
    recurrence_rate
        Set τ to this quantile of all T² distances, which makes the result independent of the
        states' scale. Pairs that tie with τ do not recur, so `rr` can be lower than asked for: it
        is 0 for a constant series.
    l_min, v_min
        The shortest diagonal line that counts towards DET, and vertical line towards LAM.
    theiler
        Leave pairs fewer than this many steps apart out of the diagonal lines, and so out of DET
        and L_max. 1 leaves out the main diagonal alone. RR and LAM always count every pair.
    n_jobs
        Threads that work on different bands of rows; -1 for all cores. The result does not depend
        on it.

    Examples
    --------
    >>> measures = rqa([0, 1, 2, 0, 1, 2, 0, 1], threshold=0.5)
    >>> measures.l_max, measures.det, measures.lam
    (5, 1.0, 0.0)
    >>> rqa(range(10), threshold=0.1).det  # a ramp never returns
    nan
    """
    l_min, v_min = check_count("l_min", l_min), check_count("v_min", v_min)
    theiler = check_count("theiler", theiler, low=0)
    pairs = _Pairs(states, n_jobs)
    threshold = pairs.choose_threshold(threshold, recurrence_rate)
    T = pairs.n_states

    at_least = np.zeros((2, T + 2), np.int64)  # the lines of each length or more
    if threshold > 0:
        above, min_lag = np.zeros(T, np.bool_), min(theiler, T)
        lag_runs, column_runs = np.zeros((2, T), np.int64)
        for first, rows in pairs.recurrences(threshold):
            _count_lines(rows, above, lag_runs, column_runs[first:], min_lag, *at_least)
            above = rows[-1, len(rows) :]
    diagonal, vertical = np.zeros((2, T + 1), np.int64)
    diagonal[1:], vertical[1:] = -np.diff(at_least[:, 1:])
    diagonal *= 2  # R is symmetric
    diagonal[T] = theiler == 0 and threshold > 0

    return RecurrenceMeasures(
        l_max=int(np.flatnonzero(diagonal).max(initial=0)),  # Eq. 20
        lam=_share_of_points(vertical, v_min),  # Eq. 21
        det=_share_of_points(diagonal, l_min),  # Eq. 22
        rr=int(np.arange(T + 1) @ vertical) / T**2,  # Eq. 23
        threshold=threshold,
        diagonal_lines=diagonal,
        vertical_lines=vertical,
    )


def recurrence_plot(
    states: ArrayLike,
    threshold: float | None = None,
    *,
    recurrence_rate: float | None = None,
    size: int = 500,
    n_jobs: int | None = None,
) -> Array:
    """The recurrence plot R (Eq. 17) as an image of at most `size` x `size` pixels.

    Up to `size` states, this is R itself, in zeros and ones. With more, a pixel is the share of
    recurrences among the pairs that it covers, so a thin line turns grey and never drops out.
    `size` can be up to 4,000. The other parameters are those of `rqa`.

    Examples
    --------
    >>> recurrence_plot([0, 1, 0, 0], threshold=0.5)[0]
    array([1., 0., 1., 1.])
    >>> recurrence_plot([0, 1, 0, 0], threshold=0.5, size=2)
    array([[0.5, 0.5],
           [0.5, 1. ]])
    """
    size = check_count("size", size, high=MAX_PLOT_SIZE)
    pairs = _Pairs(states, n_jobs)
    threshold = pairs.choose_threshold(threshold, recurrence_rate)
    size = min(size, pairs.n_states)

    edges = np.arange(size + 1) * pairs.n_states // size
    widths = np.diff(edges)
    pixels = np.repeat(np.arange(size), widths)  # of each state
    upper = np.zeros((size, size), np.int64)
    for first, rows in pairs.recurrences(threshold):
        starts = np.maximum(edges[pixels[first] : -1] - first, 0)
        for pixel, row in zip(pixels[first:], rows, strict=False):
            upper[pixel, pixels[first] :] += np.add.reduceat(row, starts, dtype=np.int64)
    return (upper + upper.T + np.diag(widths * (threshold > 0))) / np.outer(widths, widths)


@compiled(nogil=True)
def _squared_distances(states: Array, i: Integers, j: Integers) -> Array:
    """d(x[i], x[j])² of Eq. 17, for each pair of indices."""
    squares = np.empty(len(i))
    for pair in range(len(i)):
        a, b, total = states[i[pair]], states[j[pair]], 0.0
        for channel in range(len(a)):
            total += (a[channel] - b[channel]) ** 2
        squares[pair] = total
    return squares


@compiled(nogil=True)
def _count_lines(
    rows: Flags,
    above: Flags,
    lag_runs: Integers,
    column_runs: Integers,
    theiler: int,
    diagonal: Integers,
    vertical: Integers,
) -> None:
    """Follow the lines of R through `rows`, which begin at the main diagonal, below `above`.

    A run is the length so far of the latest line on a diagonal or in a column. A point extends it
    if the point before recurs too, and otherwise starts a new one. A line is counted at each length
    that it reaches, so entry n of a histogram holds the lines of n points or more.
    """
    for i, row in enumerate(rows):
        # Column i reaches the main diagonal here. R is symmetric, so it goes on along row i.
        run, previous = column_runs[i] * above[i] + 1, i
        vertical[run] += 1
        for j, recurs in enumerate(row):
            if not recurs:
                continue
            if j - i >= theiler:
                length = lag_runs[j - i] * above[j - 1] + 1
                lag_runs[j - i] = length
                diagonal[length] += 1  # Eq. 18
            length = column_runs[j] * above[j] + 1
            column_runs[j] = length
            vertical[length] += 1  # Eq. 19
            run = run * (j == previous + 1) + 1
            previous = j
            vertical[run] += 1
        above = row


def _share_of_points(histogram: Integers, shortest: int) -> float:
    """Of the points on all lines, the share on those of at least `shortest` points."""
    points = np.arange(len(histogram)) * histogram
    return float(points[shortest:].sum() / points.sum()) if points.any() else math.nan


class _Band(NamedTuple):
    """Rows of the plot from (`first`, `first`) on, sorted against a range of squared distances."""

    first: int
    below: Flags  # the pairs that are surely below the range
    places: Integers  # the flat indices of those that may be within it
    squares: Array  # their exact squared distances


class _Pairs:
    """The pairs of states above the main diagonal, visited a band of rows at a time.

    A matrix product gives |a|² + |b|² - 2a·b quickly, but its rounding would misplace the pairs
    that tie with τ. So it only screens them, and those in doubt are measured as Eq. 17 is written.
    """

    def __init__(self, states: ArrayLike, n_jobs: int | None) -> None:
        self.states = _as_states(states)
        self.n_states, n_channels = self.states.shape
        centred = self.states - self.states.mean(axis=0)
        norms, ones = (centred**2).sum(axis=1), np.ones(self.n_states)
        self.left = np.column_stack([norms, ones, -2 * centred])
        self.right = np.ascontiguousarray(np.column_stack([ones, norms, centred]).T)
        # A bound on the rounding of both ways to a squared distance, with underflow.
        precision = np.finfo(np.float64)
        self.doubt = 8 * (n_channels + 2) * precision.eps * norms.max() + precision.tiny
        self.n_threads = 1 if n_jobs is None else effective_n_jobs(n_jobs)

    def choose_threshold(self, threshold: float | None, recurrence_rate: float | None) -> float:
        if (threshold is None) == (recurrence_rate is None):
            raise ValueError("give either threshold or recurrence_rate, and not both")
        if threshold is not None:
            return check_number("threshold", threshold)
        rate = check_number("recurrence_rate", recurrence_rate, high=1)
        # In the sorted matrix the main diagonal's zeros come first, then every other pair twice.
        rank = (int(rate * (self.n_states**2 - 1)) - self.n_states) // 2
        return math.sqrt(self._ranked_square(rank)) if rank >= 0 else 0.0

    def recurrences(self, threshold: float) -> Iterator[tuple[int, Flags]]:
        """Each band's first row, and its part of R from that column on."""
        limit = _squared_limit(threshold)
        for first, rows, places, squares in self._bands(limit, limit):
            rows.put(places, squares < limit)  # Eq. 17
            yield first, rows

    def _ranked_square(self, rank: int) -> float:
        """The squared distance at `rank` among the pairs, exactly.

        A sample brackets it, and one pass keeps only the distances inside the bracket (Floyd and
        Rivest's selection). If the bracket misses, the pass is repeated with a wider one.
        """
        n_pairs = math.comb(self.n_states, 2)
        n_samples = math.ceil(n_pairs ** (2 / 3))
        sample = np.sort(_sample_squares(self.states, n_samples))
        share = rank / n_pairs
        centre = int(share * n_samples)
        margin = math.ceil(4 * math.sqrt(n_samples * share * (1 - share))) + 4
        while True:
            low = sample[centre - margin] if centre >= margin else 0.0
            high = sample[centre + margin] if centre + margin < n_samples else math.inf
            below_low = up_to_low = up_to_high = 0
            between = []  # Ties with either end are only counted, since most pairs may tie.
            for _, below, _, squares in self._bands(low, high):
                n_below = int(np.count_nonzero(below))
                below_low += n_below + int(np.count_nonzero(squares < low))
                up_to_low += n_below + int(np.count_nonzero(squares <= low))
                up_to_high += n_below + int(np.count_nonzero(squares <= high))
                between.append(squares[(low < squares) & (squares < high)])
            if below_low <= rank < up_to_high:
                break
            margin *= 4
        if rank < up_to_low:
            return low
        candidates = np.concatenate([*between, [high]])
        place = min(rank - up_to_low, len(candidates) - 1)
        candidates.partition(place)
        return float(candidates[place])

    def _bands(self, low: float, high: float) -> Iterator[_Band]:
        """The bands from the top down, sorted against the squared distances `low` to `high`."""

        def screen(first: int) -> _Band:
            estimates = self.left[first : first + _BAND_ROWS] @ self.right[:, first:]
            n_rows, n_columns = estimates.shape
            estimates[:, :n_rows][np.tri(n_rows, dtype=bool)] = np.nan  # not above the diagonal
            below = estimates < low - self.doubt
            places = np.flatnonzero((estimates <= high + self.doubt) != below)
            i, j = np.divmod(places, n_columns)
            return _Band(first, below, places, _squared_distances(self.states[first:], i, j))

        firsts = range(0, self.n_states, _BAND_ROWS)
        if self.n_threads == 1:
            yield from map(screen, firsts)
            return
        # A few bands at a time, or the threads could run ahead until they held the whole plot.
        n_bands = 4 * self.n_threads
        with ThreadPoolExecutor(self.n_threads) as pool:
            for start in range(0, len(firsts), n_bands):
                yield from pool.map(screen, firsts[start : start + n_bands])


def _sample_squares(states: Array, n_samples: int) -> Array:
    """The squared distances of random pairs of different states."""
    rng = np.random.default_rng(0)
    i = rng.integers(len(states), size=n_samples)
    j = (i + rng.integers(1, len(states), size=n_samples)) % len(states)
    return _squared_distances(states, i, j)


def _as_states(states: ArrayLike) -> Array:
    try:
        array = np.asarray(states)
    except ValueError as error:
        raise ValueError(
            "states must be one series; join several sequences with np.concatenate"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"states must be real numbers, found {array.dtype}")
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"states must be (T, channels) or (T,), not empty; found {array.shape}")
    if len(array) > MAX_STATES:
        raise ValueError(
            f"found {len(array):,} states, but the limit is {MAX_STATES:,}, since time grows with "
            "the square of the length; analyse windows of the series, or every n-th state"
        )
    array = np.array(array.reshape(len(array), -1), dtype=np.float64, order="C")
    if not (usable := np.abs(array) <= _MAX_MAGNITUDE).all():
        row, channel = np.argwhere(~usable)[0]
        raise ValueError(
            f"state {row}, channel {channel} is {array[row, channel]}; states must be finite and "
            f"within ±{_MAX_MAGNITUDE:g}"
        )
    return array


def _squared_limit(threshold: float) -> float:
    """The least number whose root reaches `threshold`; threshold² can miss it by a rounding."""
    limit = threshold * threshold
    while limit > 0 and math.sqrt(math.nextafter(limit, 0)) >= threshold:
        limit = math.nextafter(limit, 0)
    while math.sqrt(limit) < threshold:
        limit = math.nextafter(limit, math.inf)
    return limit
