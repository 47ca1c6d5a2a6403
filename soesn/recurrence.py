"""Recurrence plots and their quantification (Lee & Loo Eq. 17-23), without the T x T matrix."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from soesn._utils.jit import compiled
from soesn._utils.pairs import Flags, Pairs
from soesn._utils.types import Array, Integers
from soesn.checks import check_count
from soesn.embedding import embed

if TYPE_CHECKING:
    import pandas as pd

MAX_STATES = 200_000
MAX_PLOT_SIZE = 4_000
_MAX_MAGNITUDE = 1e150  # squares of larger values overflow


@dataclass(frozen=True, eq=False)
class RecurrenceMeasures:
    """What `rqa` found. A measure is NaN if there are no points or lines to compute it from.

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
    l_mean
        The mean length of the diagonal lines of at least `l_min` points.
    entropy
        The Shannon entropy of those lines' lengths, in nats.
    trapping_time
        The mean length of the vertical lines of at least `v_min` points.
    v_max
        The longest vertical line, or 0 with none.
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
    l_mean: float
    entropy: float
    trapping_time: float
    v_max: int
    threshold: float
    diagonal_lines: Integers = field(repr=False)
    vertical_lines: Integers = field(repr=False)

    def as_dict(self, extended: bool = False) -> dict[str, float]:
        """The threshold and the paper's four measures by name, or all measures if `extended`."""
        more = ("l_mean", "entropy", "trapping_time", "v_max") if extended else ()
        names = ("rr", "det", "lam", "l_max", *more, "threshold")
        return {name: getattr(self, name) for name in names}


def rqa(
    states: ArrayLike,
    threshold: float | None = None,
    *,
    recurrence_rate: float | None = None,
    dimension: int = 1,
    delay: int = 1,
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
    dimension, delay
        For a measured series: make each state of `dimension` frames, `delay` frames apart. That
        leaves (dimension - 1) · delay fewer states. `soesn.embedding` helps to choose both.
    l_min, v_min
        `l_min` is the shortest diagonal line that counts towards DET, `l_mean` and `entropy`.
        `v_min` is the shortest vertical line that counts towards LAM and `trapping_time`.
    theiler
        Leave pairs fewer than this many steps apart out of the diagonal lines and their measures.
        1 leaves out the main diagonal alone. RR and the vertical lines always count every pair.
    n_jobs
        Threads that work on different bands of rows; -1 for all cores. The result does not depend
        on it.

    Examples
    --------
    >>> from soesn import rqa
    >>> measures = rqa([0, 1, 2, 0, 1, 2, 0, 1], threshold=0.5)
    >>> measures.l_max, measures.det, measures.lam
    (5, 1.0, 0.0)
    >>> rqa(range(10), threshold=0.1).det  # a ramp never returns
    nan
    """
    l_min, v_min = check_count("l_min", l_min), check_count("v_min", v_min)
    theiler = check_count("theiler", theiler, low=0)
    pairs = Pairs(embed(_as_states(states), dimension, delay), n_jobs)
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
        l_mean=_mean_length(diagonal, l_min),
        entropy=_entropy(diagonal[l_min:]),
        trapping_time=_mean_length(vertical, v_min),
        v_max=int(np.flatnonzero(vertical).max(initial=0)),
        threshold=threshold,
        diagonal_lines=diagonal,
        vertical_lines=vertical,
    )


def sliding_rqa(
    states: ArrayLike, window: int, step: int | None = None, **settings: Any
) -> "pd.DataFrame":
    """`rqa` of each window of a series, as a table with `start`, `stop` and every measure.

    A row describes `states[start:stop]`. Frames after the last whole window are left out. Time
    grows in proportion to the series, which may have up to a million frames.

    Parameters
    ----------
    window, step
        The number of frames in a window, and between the starts of two windows. By default the
        windows do not overlap.
    **settings
        Those of `rqa`. With `recurrence_rate`, each window finds its own threshold.

    Examples
    --------
    >>> from soesn.recurrence import sliding_rqa
    >>> sliding_rqa([0, 1, 0, 1, 5, 5, 5, 5], window=4, threshold=0.5)[["start", "stop", "lam"]]
       start  stop  lam
    0      0     4  0.0
    1      4     8  1.0
    """
    import pandas as pd  # Here, so that `rqa` alone does not wait for it.

    frames = embed(states)
    window = check_count("window", window, high=min(len(frames), MAX_STATES))
    step = window if step is None else check_count("step", step)
    return pd.DataFrame(
        {"start": start, "stop": start + window}
        | rqa(frames[start : start + window], **settings).as_dict(extended=True)
        for start in range(0, len(frames) - window + 1, step)
    )


def recurrence_plot(
    states: ArrayLike,
    threshold: float | None = None,
    *,
    recurrence_rate: float | None = None,
    dimension: int = 1,
    delay: int = 1,
    size: int = 500,
    n_jobs: int | None = None,
) -> Array:
    """The recurrence plot R (Eq. 17) as an image of at most `size` x `size` pixels.

    Up to `size` states, this is R itself, in zeros and ones. With more, a pixel is the share of
    recurrences among the pairs that it covers, so a thin line turns grey and never drops out.
    `size` can be up to 4,000. The other parameters are those of `rqa`.

    Examples
    --------
    >>> from soesn.recurrence import recurrence_plot
    >>> recurrence_plot([0, 1, 0, 0], threshold=0.5)[0]
    array([1., 0., 1., 1.])
    >>> recurrence_plot([0, 1, 0, 0], threshold=0.5, size=2)
    array([[0.5, 0.5],
           [0.5, 1. ]])
    """
    size = check_count("size", size, high=MAX_PLOT_SIZE)
    pairs = Pairs(embed(_as_states(states), dimension, delay), n_jobs)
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


def _mean_length(histogram: Integers, shortest: int) -> float:
    """The mean length of the lines of at least `shortest` points."""
    counts, lengths = histogram[shortest:], np.arange(len(histogram))[shortest:]
    return float(lengths @ counts / counts.sum()) if counts.any() else math.nan


def _entropy(counts: Integers) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log(1 / shares)) if counts.any() else math.nan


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
        raise ValueError(
            "states must have shape (T, channels) or (T,), and must not be empty; found "
            f"{array.shape}"
        )
    if len(array) > MAX_STATES:
        raise ValueError(
            f"found {len(array):,} states, but the limit is {MAX_STATES:,}, since time grows with "
            "the square of the length; use sliding_rqa, or analyse every n-th state"
        )
    array = np.array(array.reshape(len(array), -1), dtype=np.float64, order="C")
    if not (usable := np.abs(array) <= _MAX_MAGNITUDE).all():
        row, channel = np.argwhere(~usable)[0]
        raise ValueError(
            f"state {row}, channel {channel} is {array[row, channel]}; states must be finite and "
            f"within ±{_MAX_MAGNITUDE:g}"
        )
    return array
