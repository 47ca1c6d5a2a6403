"""Compiled loops behind `soesn.recurrence`.

A recurrence plot is symmetric, so only its upper triangle is computed, a band of rows at a time,
with 64 columns to a machine word. A line starts or ends where a word differs from its neighbour,
so counting lines costs time per line, not per point.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from soesn._utils.types import Array
from soesn.distances import WORD, aligned, below, count_bits, lowest_bit, measure

Counts = NDArray[np.int64]
Bits = NDArray[np.int64]  # signed, since numba turns a mix of signed and unsigned into floats


@njit(cache=True)
def first_beyond(states: Array, limit: float) -> int:
    """The flat index of the first value that is NaN or larger in size than `limit`, or -1."""
    for index, value in enumerate(states.flat):
        if not abs(value) <= limit:
            return index
    return -1


@njit(inline="always")
def _columns_from(column: int, word_index: int) -> int:
    """The bits of a word that stand for `column` and all later ones."""
    skipped = column - word_index * WORD
    return 0 if skipped >= WORD else -1 << max(skipped, 0)


@njit(cache=True, nogil=True)
def recurrence_band(states: Array, blocks: Array, first: int, last: int, limit: float) -> Bits:
    """Rows `first` to `last` of the plot, from the main diagonal on: squared distance < `limit`."""
    band = np.zeros((last - first, len(blocks)), np.int64)
    squares = aligned(WORD, 0.0)
    for word in range(first // WORD, len(blocks)):
        block = blocks[word]
        for row in range(first, min(last, (word + 1) * WORD)):
            measure(states[row], block, squares)
            band[row - first, word] = below(squares, limit)
    return band


@njit(cache=True, nogil=True)
def bracket_band(
    states: Array, blocks: Array, first: int, last: int, low: float, high: float
) -> tuple[tuple[int, int, int, int], Array]:
    """Sort the squared distances above the main diagonal into five groups around two values.

    Returns how many are < `low`, ≤ `low`, < `high` and ≤ `high`, and those strictly in between.
    """
    past_low, past_high = np.nextafter(low, np.inf), np.nextafter(high, np.inf)
    below_low = up_to_low = below_high = up_to_high = 0
    between = np.empty((last - first) * WORD)
    n_between = 0
    squares = aligned(WORD, 0.0)
    for word in range(first // WORD, len(blocks)):
        if len(between) < n_between + (last - first) * WORD:
            between = np.concatenate((between, np.empty_like(between)))
        block = blocks[word]
        for row in range(first, min(last, (word + 1) * WORD)):
            measure(states[row], block, squares)
            upper = _columns_from(row + 1, word)
            lower, inside = below(squares, past_low) & upper, below(squares, high) & upper
            below_low += count_bits(below(squares, low) & upper)
            up_to_low += count_bits(lower)
            below_high += count_bits(inside)
            up_to_high += count_bits(below(squares, past_high) & upper)
            inside &= ~lower
            while inside:
                between[n_between] = squares[lowest_bit(inside)]
                n_between += 1
                inside &= inside - 1
    return (below_low, up_to_low, below_high, up_to_high), between[:n_between].copy()


@njit(cache=True, nogil=True)
def sample_squares(states: Array, n_samples: int) -> Array:
    """Squared distances of pairs of different states, spread evenly over the plot."""
    n_states, n_channels = states.shape
    squares = np.empty(n_samples)
    for sample in range(n_samples):
        # The golden ratio's multiples fall into step with no period in the data.
        row = sample * n_states // n_samples
        lag = 1 + int(sample * 0.6180339887498949 % 1 * (n_states - 1))
        other = (row + lag) % n_states
        square = 0.0
        for channel in range(n_channels):
            square += (states[row, channel] - states[other, channel]) ** 2
        squares[sample] = square
    return squares


@njit(inline="always")
def _follow_lines(
    now: int, before: int, row: int, offset: int, started: Counts, histogram: Counts
) -> None:
    """Note the lines that start in this word, and count those that ended just before it."""
    starting = now & ~before
    while starting:
        started[np.uint64(offset + lowest_bit(starting))] = row
        starting &= starting - 1
    ended = before & ~now
    while ended:
        histogram[np.uint64(row - started[np.uint64(offset + lowest_bit(ended))])] += 1
        ended &= ended - 1


@njit(cache=True, nogil=True)
def count_lines(
    band: Bits, first: int, min_lag: int, above: Bits, started: Counts, histograms: Counts
) -> None:
    """Add a band's diagonal and vertical lines to `histograms[0]` and `histograms[1]`.

    Bands must come in order. Between calls, `above` holds the last row seen, and `started` the row
    in which the open line of each lag and of each column began. Diagonal lines are those of the
    upper triangle, from `min_lag` on. Vertical lines are those of the whole plot: below the main
    diagonal, column i is read along row i.
    """
    diagonal, vertical = histograms[0], histograms[1]
    lag_started, column_started = started[0], started[1]
    for row in range(first, first + len(band)):
        bits = band[row - first]
        run_start = column_started[row] if above[row // WORD] >> (row % WORD) & 1 else row
        carry_above = carry_left = 0
        for word in range(row // WORD, len(bits)):
            now, up = bits[word], above[word]
            up_left, left = up << 1 | carry_above, now << 1 | carry_left
            carry_above, carry_left = up >> (WORD - 1) & 1, now >> (WORD - 1) & 1
            above[word] = now
            if now == up == up_left == left:
                continue
            offset = word * WORD
            lags, upper = _columns_from(row + min_lag, word), _columns_from(row + 1, word)
            _follow_lines(now & lags, up_left & lags, row, offset - row, lag_started, diagonal)
            _follow_lines(now & upper, up & upper, row, offset, column_started, vertical)
            edges = (now ^ left) & upper
            while edges:
                bit = lowest_bit(edges)
                vertical[np.uint64(offset + bit - run_start)] += ~now >> bit & 1
                run_start = offset + bit
                edges &= edges - 1


@njit(cache=True)
def line_totals(histogram: Counts, shortest: int) -> tuple[int, float, int]:
    """The points on all lines, their share on those of `shortest` or more, and the longest line."""
    points = on_long_lines = longest = 0
    for length, n_lines in enumerate(histogram):
        points += length * n_lines
        on_long_lines += length * n_lines if length >= shortest else 0
        longest = length if n_lines else longest
    return points, on_long_lines / points if points else np.nan, longest


@njit(cache=True, nogil=True)
def count_cells(band: Bits, first: int, edges: Counts, cells: Counts) -> None:
    """Add a band's points above the main diagonal to a grid whose cells start at `edges`."""
    for row in range(first, first + len(band)):
        own_cell = np.searchsorted(edges, row, side="right") - 1
        for cell in range(own_cell, len(cells)):
            start, stop = max(edges[cell], row + 1), edges[cell + 1]
            for word in range(start // WORD, stop // WORD + 1):
                inside = _columns_from(start, word) & ~_columns_from(stop, word)
                cells[own_cell, cell] += count_bits(band[row - first, word] & inside)
