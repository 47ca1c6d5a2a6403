"""The cells of a table as names and as numbers, however a spreadsheet spelled them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from soesn.datasets.dataset import Frames

NO_VALUE = ("", "NA", "N/A", "#N/A", "NaN", "nan")
NO_NUMBER = ("?", "null", "none")  # As labels, these are an unknown or a resting class.
MIGHT_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")

_NUMERIC = "biuf"  # The kinds of dtype: Boolean, integer, unsigned and float.
_MISSING = {word.casefold() for word in NO_VALUE + NO_NUMBER}
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([\xa0\u202f]\d{3})+([.,]\d+)?")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")  # Spreadsheets may write 3 as 3.0.


def tidy(cell: object) -> str:
    """A cell as text, without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def column_name(name: object) -> str:
    """A column's name as text, or "" if it has none. Several levels are joined with `_`."""
    levels = map(tidy, name if isinstance(name, tuple) else [name])
    # "Unnamed: 0" is what pandas calls a column with no name.
    return "_".join(level for level in levels if level and not level.startswith("Unnamed: "))


@dataclass(frozen=True)
class Table:
    """A DataFrame that can say where a wrong cell came from. Columns go by their positions.

    Attributes
    ----------
    where, row_word
        For messages: a file and "line" if the index holds line numbers, or else "row".
    header
        The `column_name` of each column.
    decimal, thousands
        The decimal mark in cells that are still text, and whether the other may group digits.
    path
        The file's path within a folder or archive, if it was one of several.
    """

    where: str
    row_word: str
    header: Sequence[str]
    cells: pd.DataFrame
    decimal: str
    thousands: bool
    path: PurePosixPath | None = None

    def __post_init__(self) -> None:
        names = Counter(name.casefold() for name in self.header if name)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"{self.where}: has more than one column named {repeated[0]!r}")
        if not len(self.cells):
            raise ValueError(f"{self.where}: has a header but no rows")
        # pandas and R number the rows in a first column with no name.
        for column in (column for column, name in enumerate(self.header) if not name):
            cells = self._column(column).dropna()
            if len(cells) and not (column == 0 and cells.dtype.kind in "iu"):
                raise ValueError(
                    f"{self.where}, {self.row_word} {cells.index[0]}: column {column + 1} holds "
                    f"{tidy(cells.iloc[0])[:40]!r}, but has no name in the header"
                )

    def row_name(self, row: int) -> str:
        """Such as "line 12"."""
        return f"{self.row_word} {self.cells.index[row]}"

    def place(self, row: int, column: int | None = None) -> str:
        """Such as "walk.csv, line 12, column 'grip'"."""
        place = f"{self.where}, {self.row_name(row)}"
        return place if column is None else f"{place}, column {self.header[column]!r}"

    def names(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """A column's distinct values in order of appearance, and the number of each row's."""
        codes, values = pd.factorize(self._column(column).array, use_na_sentinel=False)
        numbers: dict[str, int] = {}
        renumbered = []
        for code, value in enumerate(np.asarray(values, dtype=object)):
            name = "" if pd.isna(value) else tidy(value)
            if name.casefold() in _MISSING and name.casefold() not in NO_NUMBER:
                place = self.place(int(np.argmax(codes == code)), column)
                raise ValueError(f"{place}: every row needs a value here")
            whole = _WHOLE_NUMBER.fullmatch(name)
            renumbered.append(numbers.setdefault(whole[1] if whole else name, len(numbers)))
        return np.array(renumbered)[codes], list(numbers)

    def numbers(self, columns: Sequence[int]) -> Frames:
        """Some columns, with NaN for a missing value."""
        chosen = self.cells.take(columns, axis="columns")
        if all(dtype.kind in _NUMERIC for dtype in chosen.dtypes):
            values = chosen.to_numpy(float, na_value=np.nan)
        else:
            values = np.column_stack([self._parse(column) for column in columns])
        if np.isinf(values).any():
            row, index = np.argwhere(np.isinf(values))[0]
            raise ValueError(f"{self.place(row, columns[index])}: the value is infinite")
        return values

    def times(self, column: int) -> NDArray:
        """A column that orders the rows: numbers, or a DataFrame's dates or durations."""
        cells = self._column(column)
        if cells.dtype.kind in "mM":
            times = (cells - cells.min()).dt.total_seconds().to_numpy(float)
        else:
            times = self._parse(column)
        for row in np.flatnonzero(~np.isfinite(times)):
            raise ValueError(f"{self.place(row)}: the frame number is missing or infinite")
        return times

    def _column(self, column: int) -> pd.Series:
        return self.cells.iloc[:, column]

    def _parse(self, column: int) -> Frames:
        """One column as numbers, whatever pandas holds it as."""
        if (held := self._column(column)).dtype.kind in _NUMERIC:
            return held.to_numpy(float, na_value=np.nan)
        values = np.empty(len(held))
        for row, cell in enumerate(held.to_numpy(object, na_value=np.nan)):
            try:
                values[row] = self._number(cell)
            except ValueError as error:
                found = str(cell).strip()[:40]
                raise ValueError(f"{self.place(row, column)}: {found!r} {error}") from None
        return values

    def _number(self, cell: object) -> float:
        if isinstance(cell, Real | np.bool_):
            return float(cell)
        text = str(cell).strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in _MISSING:
            return np.nan
        if _SPACED_THOUSANDS.fullmatch(text):
            text = "".join(text.split())
        other_mark = "," if self.decimal == "." else "."
        whole, mark, fraction = text.partition(self.decimal)
        if self.thousands and MIGHT_BE_THOUSANDS.fullmatch(whole):
            text = whole.replace(other_mark, "") + mark + fraction
        if other_mark in text and re.fullmatch(r"[-+\d.,eE]+", text):
            raise ValueError(
                f"does not fit decimal={self.decimal!r}. Where numbers have both points and "
                "commas, name the decimal mark with decimal=',' or '.'; the other one may then "
                "separate thousands"
            )
        try:
            return float(text.replace(",", ".").replace("_", "?"))  # Python takes 1_0 for 10.
        except ValueError:
            raise ValueError(
                "is not a number. Correct it, or if the column is not a measurement, name those "
                "that are with channels=[...]"
            ) from None
