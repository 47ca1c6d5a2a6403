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

MAX_COLUMNS = 10_000

NO_VALUE = ("", "NA", "N/A", "#N/A", "NaN", "nan")
NO_NUMBER = ("?", "null", "none")  # As labels, these are an unknown or a resting class.
MIGHT_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")

_NUMERIC = "biuf"  # The kinds of dtype: Boolean, integer, unsigned and float.
_MISSING = {word.casefold() for word in NO_VALUE + NO_NUMBER}
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([\xa0\u202f]\d{3})+([.,]\d+)?")
_DATE_OR_TIME = re.compile(r"\d:\d\d|\d+([-/.])\d\d?\1\d\d")
_DURATION = re.compile(r"(\d+ days? )?\d+:\d\d:\d\d(\.\d+)?")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")  # Spreadsheets may write 3 as 3.0.


def tidy(cell: object) -> str:
    """A cell as text, without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def column_name(name: object) -> str:
    """A column's name as text, or "" if it has none. Several levels are joined with `_`."""
    levels = map(tidy, name if isinstance(name, tuple) else [name])
    # "Unnamed: 0" is what pandas calls a column with no name.
    return "_".join(level for level in levels if level and not level.startswith("Unnamed: "))


def without_scorer(columns: Sequence[tuple]) -> list[tuple]:
    """DeepLabCut's column names without the levels that all share, above the body part's."""
    tracked = {name for name in columns if name[-1] in ("x", "y", "z", "likelihood")}
    shared = [len(set(level)) == 1 for level in zip(*tracked, strict=True)][:-2]
    start = [*shared, False].index(False)
    return [name[start:] if name in tracked else name for name in columns]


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
            raise ValueError(
                f"{self.where}: has more than one column named {repeated[0]!r}; rename them, or "
                "read a header of several rows with pandas and pass the table to from_frame"
            )
        if not len(self.cells):
            raise ValueError(f"{self.where}: has a header but no rows")
        # pandas and R number the rows in a first column with no name.
        for column in (column for column, name in enumerate(self.header) if not name):
            cells = self._column(column).dropna()
            if len(cells) and not (column == 0 and cells.dtype.kind in "iu"):
                raise ValueError(
                    f"{self.where}, {self.row_word} {cells.index[0]}: column {column + 1} holds "
                    f"{tidy(cells.iloc[0])[:40]!r}, but has no name in the header; name the column "
                    "or remove it"
                )

    def row_name(self, row: int) -> str:
        """Such as "line 12"."""
        return f"{self.row_word} {self.cells.index[row]}"

    def place(self, row: int, column: int | None = None) -> str:
        """Such as "walk.csv, line 12, column 'grip'"."""
        place = f"{self.where}, {self.row_name(row)}"
        return place if column is None else f"{place}, column {self.header[column]!r}"

    def names(
        self, columns: Sequence[int], may_be_empty: bool = False
    ) -> tuple[NDArray[np.intp], list[str]]:
        """The number of each row's name, and the distinct names in order of appearance.

        Several columns make one name, such as "Ann/2".
        """
        codes, names = self._names(columns[0], may_be_empty)
        for more_codes, more in map(self._names, columns[1:]):
            codes, pairs = pd.factorize(codes * len(more) + more_codes)
            names = [f"{names[pair // len(more)]}/{more[pair % len(more)]}" for pair in pairs]
        return codes, names

    def numbers(self, columns: Sequence[int]) -> tuple[Frames, dict[int, str]]:
        """Some columns, with NaN for a missing value, and the first fault in each of them.

        A fault matters only if its column proves to be a measurement. To let that be judged, a
        column of dates comes as seconds, and one of words as a number for each word.
        """
        chosen, faults = self.cells.take(columns, axis="columns"), {}
        if all(dtype.kind in _NUMERIC for dtype in chosen.dtypes):
            values = chosen.to_numpy(float, na_value=np.nan)
        else:
            values = np.empty(chosen.shape, order="F")
            for index, column in enumerate(columns):
                try:
                    values[:, index] = self._parse(column)
                except ValueError as error:
                    values[:, index], faults[index] = _stand_in(self._column(column)), str(error)
        infinite = np.isinf(values)
        for index in np.flatnonzero(infinite.any(axis=0)).tolist():
            place = self.place(int(infinite[:, index].argmax()), columns[index])
            faults[index] = (
                f"{place}: the value is infinite; leave the cell empty to mark it as missing"
            )
        return np.where(infinite, np.nan, values) if infinite.any() else values, faults

    def times(self, column: int) -> Frames:
        """A column that orders the rows: numbers, or the seconds of dates or durations."""
        times = seconds(self._column(column))
        times = self._parse(column) if times is None else times
        for row in np.flatnonzero(~np.isfinite(times)):
            raise ValueError(
                f"{self.place(row)}: the frame number is missing, or is not a finite number or a "
                "time; correct it, or pass frame=None to keep the rows in their order"
            )
        return times

    def _names(self, column: int, may_be_empty: bool = False) -> tuple[NDArray[np.intp], list[str]]:
        codes, values = pd.factorize(self._column(column).array, use_na_sentinel=False)
        numbers: dict[str, int] = {}
        renumbered = []
        for code, value in enumerate(np.asarray(values, dtype=object)):
            name = "" if pd.isna(value) else tidy(value)
            is_missing = name.casefold() in _MISSING and name.casefold() not in NO_NUMBER
            if is_missing and not (may_be_empty and not name):
                place = self.place(int(np.argmax(codes == code)), column)
                raise ValueError(
                    f"{place}: the cell is empty or marked as missing, but every row needs a value "
                    "here"
                )
            whole = _WHOLE_NUMBER.fullmatch(name)
            renumbered.append(numbers.setdefault(whole[1] if whole else name, len(numbers)))
        return np.array(renumbered)[codes], list(numbers)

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
                f"does not fit decimal={self.decimal!r}. If the numbers have both points and "
                "commas, name the decimal mark with decimal=',' or '.'; the other mark is then "
                "read as a thousands separator"
            )
        try:
            return float(text.replace(",", ".").replace("_", "?"))  # Python takes 1_0 for 10.
        except ValueError:
            raise ValueError(
                "is not a number. Correct the cell. If the column is not a measurement, say what "
                "it holds with label=, subject=, sequence=, frame= or joint=, or list the "
                "measurements in channels=[...]"
            ) from None


def seconds(cells: pd.Series) -> Frames | None:
    """Dates or durations as seconds from the earliest, or None if the first cell is neither."""
    if cells.dtype.kind in _NUMERIC:
        return None
    if cells.dtype.kind not in "mM":
        cells = cells.astype(str).str.strip()
        if not _DATE_OR_TIME.search(first := str(cells.iloc[0])):
            return None
        if _DURATION.fullmatch(first):
            cells = pd.to_timedelta(cells, errors="coerce")
        else:
            cells = pd.to_datetime(cells, format="mixed", utc=True, errors="coerce")
    return (cells - cells.min()).dt.total_seconds().to_numpy(float)


def _stand_in(cells: pd.Series) -> Frames:
    if (times := seconds(cells)) is not None:
        return times
    codes = pd.util.hash_array(cells.astype(str).to_numpy(object))
    return np.where(cells.isna(), np.nan, codes)
