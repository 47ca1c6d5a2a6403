"""Which pairs of states are close (Lee & Loo Eq. 17), exactly, and without the T x T matrix."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

from soesn._utils.jit import compiled
from soesn._utils.types import Array, Integers
from soesn.checks import check_number

Flags = NDArray[np.bool_]

_BAND_ROWS = 64


class _Band(NamedTuple):
    """Rows of the plot from (`first`, `first`) on, sorted against a range of squared distances."""

    first: int
    below: Flags  # the pairs that are surely below the range
    places: Integers  # the flat indices of those that may be within it
    squares: Array  # their exact squared distances


class Pairs:
    """The pairs of states above the main diagonal, visited a band of rows at a time.

    A matrix product gives |a|² + |b|² - 2a·b quickly, but its rounding would misplace the pairs
    that tie with τ. So it only screens them, and those in doubt are measured as Eq. 17 is written.
    """

    def __init__(self, states: Array, n_jobs: int | None) -> None:
        self.states = states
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


def _squared_limit(threshold: float) -> float:
    """The least number whose root reaches `threshold`; threshold² can miss it by a rounding."""
    limit = threshold * threshold
    while limit > 0 and math.sqrt(math.nextafter(limit, 0)) >= threshold:
        limit = math.nextafter(limit, 0)
    while math.sqrt(limit) < threshold:
        limit = math.nextafter(limit, math.inf)
    return limit
