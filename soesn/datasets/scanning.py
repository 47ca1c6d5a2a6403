"""Compiled loops that cut text into cells and read the numbers in them, to the bit of `float`.

The text is UTF-8, and every line of it ends with a line feed, so no loop runs past its end.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

# What a cell holds. A number like 1,200 or 1.200 is GROUPED: its mark may separate thousands.
WHOLE, POINT, COMMA, GROUPED_POINT, GROUPED_COMMA, MISSING, EMPTY, TEXT = range(8)
# What a column is for, unless it has a place among the numbers or the keys.
IGNORED, UNNAMED, ROW_NUMBER, KEY = range(-1, -5, -1)

_LINE_FEED, _SPACE, _TAB, _PLUS, _MINUS, _POINT, _COMMA, _COLON, _ZERO, _NINE = b"\n \t+-.,:09"
_QUOTE, _QUESTION, _HASH, _PERCENT, _E, _N, _A = b'"?#%ena'
_LOWER_CASE = 0x20

_MAX_DIGITS = 19  # They fit into 64 bits.
_MAX_POWER = 64
_POWERS = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_POWER_HIGH = np.array([float(power) for power in _POWERS])
_POWER_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])

_python_float = types.ExternalFunction(
    "PyOS_string_to_double", types.float64(types.uintp, types.uintp, types.uintp)
)

_step = njit(cache=True, forceinline=True, _nrt=False)  # No reference counts in the inner loops.


@intrinsic
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return a(a, b, c), lambda context, builder, signature, args: builder.fma(*args)


@_step
def _at(text: Bytes, i: int) -> int:
    return int(text[np.uint64(i)])  # Unsigned, or numba would test it for a negative.


@_step
def _scaled(digits: np.uint64, power: int) -> float:
    """`digits * 10**power` correctly rounded, or NaN where 100 bits cannot tell."""
    high = float(digits)
    if digits <= np.uint64(2**53) and -22 <= power <= 0:  # Both exact, so one rounding.
        return high / _POWER_HIGH[_MAX_POWER - power]
    if abs(power) > _MAX_POWER:
        return np.nan
    low = float(np.int64(digits - np.uint64(high)))
    scale, rest = _POWER_HIGH[_MAX_POWER + power], _POWER_LOW[_MAX_POWER + power]
    product = high * scale
    error = _multiply_add(high, scale, -product) + (high * rest + low * scale)
    doubt = product * 2.0**-98
    rounded = product + (error - doubt)
    return rounded if rounded == product + (error + doubt) else np.nan


@njit(cache=True, _nrt=True)
def _by_python(text: Bytes, start: int, end: int) -> float:
    cell = np.zeros(end - start + 1, np.uint8)
    for i in range(start, end):
        cell[i - start] = _POINT if text[i] == _COMMA else text[i]
    value = _python_float(cell.ctypes.data, 0, 0)
    return value + cell[-1]  # Adds its closing zero, which keeps the copy alive until it is read.


@_step
def _past_blanks(text: Bytes, i: int, delimiter: int) -> int:
    while _at(text, i) == _SPACE or (_at(text, i) == _TAB and delimiter != _TAB):
        i += 1
    return i


@_step
def _add_digits(text: Bytes, i: int, digits: np.uint64) -> tuple[int, np.uint64]:
    while _ZERO <= _at(text, i) <= _NINE:
        digits = digits * np.uint64(10) + np.uint64(_at(text, i) - _ZERO)
        i += 1
    return i, digits


@_step
def _number(text: Bytes, i: int, delimiter: int) -> tuple[int, float, int]:
    """Read as much from `i` on as is a number: its kind, its value and its end."""
    i = _past_blanks(text, i, delimiter)
    start, negative = i, _at(text, i) == _MINUS
    first = i + (negative | (_at(text, i) == _PLUS))
    i, digits = _add_digits(text, first, np.uint64(0))
    kind, n_whole, n_decimals = WHOLE, i - first, 0
    if _at(text, i) == _POINT or (_at(text, i) == _COMMA and delimiter != _COMMA):
        kind, mark = POINT if _at(text, i) == _POINT else COMMA, i
        i, digits = _add_digits(text, mark + 1, digits)
        n_decimals = i - mark - 1
    n_digits, power = n_whole + n_decimals, -n_decimals
    if n_digits == 0:
        if _at(text, start) == _QUESTION:
            return MISSING, np.nan, start + 1
        if _at(text, start) | _LOWER_CASE == _N and _at(text, start + 1) | _LOWER_CASE == _A:
            return MISSING, np.nan, start + 2 + (_at(text, start + 2) | _LOWER_CASE == _N)
        return EMPTY, np.nan, start
    if _at(text, i) | _LOWER_CASE == _E:
        after_sign = i + 1 + (_at(text, i + 1) == _MINUS or _at(text, i + 1) == _PLUS)
        end, exponent = _add_digits(text, after_sign, np.uint64(0))
        if end > after_sign:
            size: Any = np.int64(exponent) if end - after_sign < 10 else 2**40
            i, power = end, power + (-size if _at(text, i + 1) == _MINUS else size)
    elif n_decimals == 3 and 1 <= n_whole <= 3 and _at(text, first) != _ZERO:
        kind += GROUPED_POINT - POINT
    while n_digits > _MAX_DIGITS and _at(text, first) in (_ZERO, _POINT, _COMMA):
        n_digits -= _at(text, first) == _ZERO
        first += 1
    value = _scaled(digits, power) if n_digits <= _MAX_DIGITS else np.nan
    if np.isnan(value):
        value = abs(_by_python(text, start, i))
        kind = TEXT if np.isinf(value) else kind
    return kind, -value if negative else value, i


@_step
def _find(text: Bytes, i: int, one: int, other: int) -> int:
    while _at(text, i) != one and _at(text, i) != other and _at(text, i) != _LINE_FEED:
        i += 1
    return i


@njit(cache=True)
def count_marks(text: Bytes) -> tuple[int, int]:
    """The lines of a .ts file, and its commas and colons, one of which ends each value."""
    n_lines = n_values = 0
    for block in range(0, len(text), 255):  # A count that fits a byte vectorises best.
        lines = values = np.uint8(0)
        for i in range(block, min(block + 255, len(text))):
            lines = np.uint8(lines + (_at(text, i) == _LINE_FEED))
            values = np.uint8(values + ((_at(text, i) == _COMMA) | (_at(text, i) == _COLON)))
        n_lines, n_values = n_lines + int(lines), n_values + int(values)
    return n_lines, n_values


@njit(cache=True, _nrt=False)
def scan_cases(text: Bytes, values: NDArray[np.float64], cases: NDArray[np.int64]) -> tuple:
    """Read lines like `1,2:3,4:label` into `values`, until a cell is not a number.

    A column of `cases` takes a line's channels, their least and greatest length, and the start
    and end of its label. Returns the number of cases, and the start and end of the bad cell,
    which are 0 if there is none.
    """
    i = n_values = n_cases = 0
    while i < len(text):
        i = _past_blanks(text, i, _COMMA)
        if _at(text, i) in (_LINE_FEED, _HASH, _PERCENT):
            i = _find(text, i, _LINE_FEED, _LINE_FEED) + 1
            continue
        n_channels, least, greatest, channel_start = 0, len(text), 0, n_values
        while True:
            kind, value, end = _number(text, i, _COMMA)
            end = _past_blanks(text, end, _COMMA)
            if kind >= EMPTY or (_at(text, end) != _COMMA and _at(text, end) != _COLON):
                end = _find(text, end, _COMMA, _COLON)
                if _at(text, end) == _LINE_FEED:
                    break
                return n_cases, i, end + 1
            values[n_values] = value
            i, n_values = end + 1, n_values + 1
            if _at(text, end) == _COLON:
                length, channel_start = n_values - channel_start, n_values
                least, greatest = min(least, length), max(greatest, length)
                n_channels += 1
        labelled = channel_start == n_values
        cases[0, n_cases], cases[1, n_cases], cases[2, n_cases] = n_channels, least, greatest
        cases[3, n_cases], cases[4, n_cases] = i if labelled else end, end
        i, n_cases = end + 1, n_cases + 1
    return n_cases, 0, 0


@_step
def _cell(text: Bytes, i: int, delimiter: int) -> tuple[int, float, int, int, int]:
    """A CSV cell's kind, value, start and end, and the place of the mark that closes it."""
    while _at(text, i) == _SPACE:
        i += 1
    quoted = _at(text, i) == _QUOTE
    start, closer = i + quoted, _QUOTE if quoted else delimiter
    kind, value, end = _number(text, start, closer)
    if _at(text, end) != closer:
        after_blanks = _past_blanks(text, end, closer)
        end = _find(text, after_blanks, closer, closer)
        kind = kind if end == after_blanks else TEXT
    if not quoted:
        return kind, value, start, end, end
    closed = _at(text, end) == _QUOTE and _at(text, end + 1) in (delimiter, _LINE_FEED)
    return kind, value, start, end, end + 1 if closed else -1


@_step
def _same(text: Bytes, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    while start < end and _at(text, start) == _at(text, other_start):
        start, other_start = start + 1, other_start + 1
    return start == end


@njit(cache=True, _nrt=False)
def scan_rows(
    text: Bytes,
    i: int,
    line: int,
    header: tuple[int, int],
    delimiter: int,
    uses: NDArray[np.int64],
    accepted: int,
    values: NDArray[np.float64],
    lines: NDArray[np.int64],
    runs: NDArray[np.int64],
) -> tuple[int, int, int, int]:
    """Read CSV rows from `i` on, until `values` is full or a row needs a closer look.

    `uses` has each column's place in a row of `values`, or `KEY - k` for key number k, or one of
    the other uses. `accepted` has a bit for each kind of number that needs no closer look. A row
    of `runs` takes the row at which the keys change, and the start and end of each key.

    Returns where it stopped, the last line read, and the numbers of rows and of runs.
    """
    n_rows = n_runs = 0
    while i < len(text) and n_rows < len(values):
        mark, column, blank, plain, changed = i - 1, 0, True, True, n_runs == 0
        while column == 0 or _at(text, mark) != _LINE_FEED:
            kind, value, start, end, mark = _cell(text, mark + 1, delimiter)
            if mark < 0:
                return i, line, n_rows, n_runs
            use = uses[column] if column < len(uses) else UNNAMED
            blank, column = blank and kind == EMPTY, column + 1
            if use >= 0:
                values[n_rows, use] = value
                plain = plain and accepted >> kind & 1 == 1
            elif use <= KEY:
                k = 1 + 2 * (KEY - use)
                runs[n_runs, k], runs[n_runs, k + 1] = start, end
                before = n_runs - 1
                changed = changed or not _same(
                    text, start, end, runs[before, k], runs[before, k + 1]
                )
            elif use != IGNORED:
                plain = plain and (kind == EMPTY or (use == ROW_NUMBER and kind == WHOLE))
        if not blank:
            if not plain or column < len(uses) or _same(text, i, mark, *header):
                break
            lines[n_rows], runs[n_runs, 0] = line + 1, n_rows
            n_rows, n_runs = n_rows + 1, n_runs + changed
        i, line = mark + 1, line + 1
    return i, line, n_rows, n_runs
