"""Matrix products for numba kernels, on matrices too small or too thin to repay BLAS's copying.

A matrix is a pointer, the place of its first value, and the step from row to row. Nothing here
checks bounds. numba's cache does not notice an edit to this file: delete `__pycache__` after one.
"""

from typing import Any

from numba import njit

from soesn._cpu import simd
from soesn._cpu.simd import LANES, Pointer, keep_first, load, store

Matrix = tuple[Pointer, int, int]

# Six rows of this width, and one of the other factor, just fit in the registers.
WIDTH = (4 if simd.WIDE_REGISTERS else 2) * LANES
_DEPTH = 128  # So many rows of that width stay in the first-level cache.


@njit(cache=True)
def multiply(
    out: Matrix, a: Matrix, a_step: int, b: Matrix, shape: tuple[int, int, int], add: bool
) -> None:
    """`out = a @ b`, or `+=` if `add`, for `shape` = (rows, terms, columns).

    `a_step` leads from column to column of `a`, so that `a` may be a transpose. The columns must
    be a multiple of `WIDTH`.
    """
    (z, z0, dz), (x, x0, dx), (y, y0, dy) = out, a, b
    n_rows, n_terms, n_columns = shape
    for first in range(0, n_terms, _DEPTH):
        terms, keep = range(first, min(first + _DEPTH, n_terms)), add or first > 0
        for j in range(0, n_columns, WIDTH):
            i = 0
            while i < n_rows:
                at, row = z0 + i * dz + j, x0 + i * dx
                if n_rows - i >= 6:
                    s0, s1 = _start(z, at, keep), _start(z, at + dz, keep)
                    s2, s3 = _start(z, at + 2 * dz, keep), _start(z, at + 3 * dz, keep)
                    s4, s5 = _start(z, at + 4 * dz, keep), _start(z, at + 5 * dz, keep)
                    for k in terms:
                        values, p = load(y, y0 + k * dy + j, WIDTH), row + k * a_step
                        s0 += values * x[p]
                        s1 += values * x[p + dx]
                        s2 += values * x[p + 2 * dx]
                        s3 += values * x[p + 3 * dx]
                        s4 += values * x[p + 4 * dx]
                        s5 += values * x[p + 5 * dx]
                    store(z, at, s0)
                    store(z, at + dz, s1)
                    store(z, at + 2 * dz, s2)
                    store(z, at + 3 * dz, s3)
                    store(z, at + 4 * dz, s4)
                    store(z, at + 5 * dz, s5)
                    i += 6
                else:
                    # A last row on its own is computed twice.
                    more = min(1, n_rows - i - 1)
                    s0, s1 = _start(z, at, keep), _start(z, at + more * dz, keep)
                    for k in terms:
                        values, p = load(y, y0 + k * dy + j, WIDTH), row + k * a_step
                        s0 += values * x[p]
                        s1 += values * x[p + more * dx]
                    store(z, at, s0)
                    store(z, at + more * dz, s1)
                    i += 2


@njit(cache=True, forceinline=True)
def _start(z: Pointer, at: int, keep: bool) -> Any:
    if keep:
        return load(z, at, WIDTH)
    return keep_first(load(z, at, WIDTH), 0, 0.0)


@njit(cache=True)
def add_transposed(out: Matrix, a: Matrix, b: Matrix, shape: tuple[int, int, int]) -> None:
    """`out += a @ b.T`, for `shape` = (rows, terms, columns).

    The terms must be a multiple of `LANES`. The columns are rounded up to a multiple of four.
    """
    (z, z0, dz), (x, x0, dx), (y, y0, dy) = out, a, b
    n_rows, n_terms, n_columns = shape
    zero = keep_first(load(y, y0, LANES), 0, 0.0)
    for first in range(0, n_rows, 8):  # These rows of `a` stay in the first-level cache.
        last = min(first + 8, n_rows)
        for j in range(0, n_columns, 4):
            i = first
            while i < last:
                s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
                at, row, column = z0 + i * dz + j, x0 + i * dx, y0 + j * dy
                if simd.WIDE_REGISTERS and last - i >= 4:
                    for k in range(0, n_terms, LANES):
                        four = _four_rows(y, column + k, dy)
                        s0 = _add_products(s0, four, load(x, row + k, LANES))
                        s1 = _add_products(s1, four, load(x, row + dx + k, LANES))
                        s2 = _add_products(s2, four, load(x, row + 2 * dx + k, LANES))
                        s3 = _add_products(s3, four, load(x, row + 3 * dx + k, LANES))
                    _add_totals(z, at + dz, s1)
                    _add_totals(z, at + 2 * dz, s2)
                    _add_totals(z, at + 3 * dz, s3)
                    i += 4
                else:
                    for k in range(0, n_terms, LANES):
                        four = _four_rows(y, column + k, dy)
                        s0 = _add_products(s0, four, load(x, row + k, LANES))
                    i += 1
                _add_totals(z, at, s0)


@njit(cache=True, forceinline=True)
def _four_rows(y: Pointer, at: int, step: int) -> Any:
    return (
        load(y, at, LANES),
        load(y, at + step, LANES),
        load(y, at + 2 * step, LANES),
        load(y, at + 3 * step, LANES),
    )


@njit(cache=True, forceinline=True)
def _add_products(sums: Any, four: Any, values: Any) -> Any:
    return (
        sums[0] + four[0] * values,
        sums[1] + four[1] * values,
        sums[2] + four[2] * values,
        sums[3] + four[3] * values,
    )


@njit(cache=True, forceinline=True)
def _add_totals(z: Pointer, at: int, sums: Any) -> None:
    z[at] += simd.total(sums[0])
    z[at + 1] += simd.total(sums[1])
    z[at + 2] += simd.total(sums[2])
    z[at + 3] += simd.total(sums[3])
