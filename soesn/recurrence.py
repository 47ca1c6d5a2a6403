"""Recurrence plots and their quantification (Lee & Loo Eq. 17-23), without the T x T matrix."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from soesn import recurrence_kernels as kernels
from soesn._utils.types import Array
from soesn.checks import check_count, check_number
from soesn.distances import column_blocks
from soesn.recurrence_kernels import Counts

MAX_STATES = 200_000
MAX_PLOT_SIZE = 4_000
_MAX_MAGNITUDE = 1e150  # squares of larger values overflow
_BAND_ROWS = 256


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
    diagonal_lines: Counts = field(repr=False)
    vertical_lines: Counts = field(repr=False)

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
        Threads; -1 for all cores. The result does not depend on it.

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
    n_states = len(pairs.states)

    histograms = np.zeros((2, n_states + 1), np.int64)
    diagonal, vertical = histograms[0], histograms[1]
    if threshold > 0:
        above, started = np.zeros(len(pairs.blocks), np.int64), np.zeros(histograms.shape, np.int64)
        min_lag = min(max(theiler, 1), n_states)
        for first, band in pairs.recurrences(threshold):
            kernels.count_lines(band, first, min_lag, above, started, histograms)
        diagonal *= 2
        diagonal[n_states] = theiler == 0

    _, det, l_max = kernels.line_totals(diagonal, min(l_min, n_states + 1))
    n_points, lam, _ = kernels.line_totals(vertical, min(v_min, n_states + 1))
    rr = n_points / n_states**2
    return RecurrenceMeasures(rr, det, lam, l_max, threshold, diagonal, vertical)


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
    n_states = len(pairs.states)
    size = min(size, n_states)

    edges = np.arange(size + 1) * n_states // size
    upper = np.zeros((size, size), np.int64)
    for first, band in pairs.recurrences(threshold):
        kernels.count_cells(band, first, edges, upper)
    widths = np.diff(edges)
    return (upper + upper.T + np.diag(widths * (threshold > 0))) / np.outer(widths, widths)


class _Pairs:
    """All pairs of a series' states, visited a band of rows at a time."""

    def __init__(self, states: ArrayLike, n_jobs: int | None) -> None:
        self.states = _as_states(states)
        self.blocks = column_blocks(self.states)
        self.n_threads = 1 if n_jobs is None else effective_n_jobs(n_jobs)

    def choose_threshold(self, threshold: float | None, recurrence_rate: float | None) -> float:
        if (threshold is None) == (recurrence_rate is None):
            raise ValueError("give either threshold or recurrence_rate, and not both")
        if threshold is not None:
            return check_number("threshold", threshold)
        rate = check_number("recurrence_rate", recurrence_rate, high=1)
        n_states = len(self.states)
        # In the sorted matrix the main diagonal's zeros come first, then every other pair twice.
        rank = (int(rate * (n_states**2 - 1)) - n_states) // 2
        return math.sqrt(self._ranked_square(rank)) if rank >= 0 else 0.0

    def recurrences(self, threshold: float) -> Iterator[tuple[int, kernels.Bits]]:
        return self._bands(kernels.recurrence_band, _squared_limit(threshold))

    def _ranked_square(self, rank: int) -> float:
        """The squared distance at `rank` among the pairs above the main diagonal, exactly.

        A sample brackets it, and one pass keeps only the distances inside the bracket (Floyd and
        Rivest's selection). If the bracket misses, the pass is repeated with a wider one.
        """
        n_pairs = math.comb(len(self.states), 2)
        n_samples = math.ceil(n_pairs ** (2 / 3))
        sample = np.sort(kernels.sample_squares(self.states, n_samples))
        share = rank / n_pairs
        centre = int(share * n_samples)
        margin = math.ceil(4 * math.sqrt(n_samples * share * (1 - share))) + 4
        while True:
            low = sample[centre - margin] if centre >= margin else 0.0
            high = sample[centre + margin] if centre + margin < n_samples else math.inf
            found = [result for _, result in self._bands(kernels.bracket_band, low, high)]
            counts, squares = zip(*found, strict=True)
            below_low, up_to_low, below_high, up_to_high = map(sum, zip(*counts, strict=True))
            if below_low <= rank < up_to_low:
                return low
            if below_high <= rank < up_to_high:
                return high
            if up_to_low <= rank < below_high:
                between = np.concatenate(squares)
                between.partition(rank - up_to_low)
                return between[rank - up_to_low]
            margin *= 4

    def _bands(self, kernel: Callable[..., Any], *limits: float) -> Iterator[tuple[int, Any]]:
        """Each band's first row and what `kernel` makes of the band, from the top down."""
        n_states = len(self.states)
        firsts = range(0, n_states, _BAND_ROWS)

        def compute(first: int) -> tuple[int, Any]:
            last = min(first + _BAND_ROWS, n_states)
            return first, kernel(self.states, self.blocks, first, last, *limits)

        if self.n_threads == 1 or len(firsts) == 1:
            yield from map(compute, firsts)
            return
        # Not pool.map: it runs ahead without bound, and could come to hold the whole plot.
        with ThreadPoolExecutor(self.n_threads) as pool:
            waiting: deque[Future[tuple[int, Any]]] = deque()
            for first in firsts:
                waiting.append(pool.submit(compute, first))
                if len(waiting) > self.n_threads:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)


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
    if (unusable := kernels.first_beyond(array, _MAX_MAGNITUDE)) >= 0:
        row, channel = divmod(unusable, array.shape[1])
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
