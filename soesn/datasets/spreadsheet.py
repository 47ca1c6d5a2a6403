"""A table as spreadsheets save it: where its header is, and how it spells numbers."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soesn.datasets import scanning
from soesn.datasets.dataset import Frames
from soesn.datasets.files import File

MAX_COLUMNS = 10_000
HEADER_WITHIN = 50  # lines

_BLOCK_VALUES = 2**18
_DELIMITERS = ",;\t|"
_MARKS_TO_SPACES = bytes.maketrans(_DELIMITERS.encode(), b"    ")
_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([\xa0\u202f]\d{3})+([.,]\d+)?")
_KINDS = {
    ".": (scanning.POINT, scanning.GROUPED_POINT),
    ",": (scanning.COMMA, scanning.GROUPED_COMMA),
}


def tidy(cell: str) -> str:
    """A cell without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def is_missing(cell: str) -> bool:
    """Whether a cell is one of the usual ways to write "no value"."""
    return cell.strip().casefold() in _MISSING


class Block(NamedTuple):
    """Some rows: their numbers and lines, and each row at which the keys change, with the keys."""

    values: Frames
    lines: NDArray[np.int64]
    first_rows: list[int]
    keys: list[tuple[bytes, ...]]


class Sheet:
    """The header and rows of one file.

    Parameters
    ----------
    is_known
        Says whether a lower-case column name is one that the caller expects. The header is the
        line with most of those, or failing that with most cells; lines above it are titles.
    like
        An earlier sheet. If this one begins with the same lines, they need not be searched again.

    Attributes
    ----------
    header
        The column names as written, with "" for a column that has none.
    """

    header: list[str]
    delimiter: str
    _top: list[bytes]  # The lines down to the header.

    def __init__(
        self, file: File, encoding: str, is_known: Callable[[str], bool], like: "Sheet | None"
    ) -> None:
        self.where, self._content = file.where, file.lines(encoding)
        self._position = self._line = 0
        if like and self._content.startswith(b"".join(like._top)):
            self._top, self.delimiter, self.header = like._top, like.delimiter, like.header
        else:
            self._find_header(is_known)
            self._check_header()
        self._position, self._line = sum(map(len, self._top)), len(self._top)
        self._header_span = (self._position - len(self._top[-1]), self._position - 1)
        self._n_named = max(index for index, name in enumerate(self.header) if name) + 1

    def blocks(
        self, numbers: Sequence[int], keys: Sequence[int], decimal: str | None
    ) -> Iterator[Block]:
        """The given columns of all rows. Blank rows and repeats of the header are passed over.

        A compiled loop reads the usual rows, and leaves each of the others to `_next_row`.
        """
        parser = NumberParser(self, decimal)
        uses = np.where([*map(bool, self.header)], scanning.IGNORED, scanning.UNNAMED)
        uses[0] = scanning.IGNORED if self.header[0] else scanning.ROW_NUMBER
        uses[list(numbers)] = range(len(numbers))
        uses[list(keys)] = scanning.KEY - np.arange(len(keys))
        while left := len(self._content) - self._position:
            room = 1 + min(_BLOCK_VALUES // len(numbers), left // self._n_named)
            block = Block(np.empty((room, len(numbers))), np.empty(room, np.int64), [], [])
            runs = np.empty((room, 1 + 2 * len(keys)), np.int64)
            n_rows = 0
            while n_rows < room and self._position < len(self._content):
                n_rows = self._scan(block, n_rows, uses[: self._n_named], parser.accepted, runs)
                if n_rows < room and (cells := self._next_row()):
                    block.values[n_rows] = [parser.parse(self._line, c, cells[c]) for c in numbers]
                    block.lines[n_rows] = self._line
                    block.first_rows.append(n_rows)
                    block.keys.append(tuple(cells[column].encode() for column in keys))
                    n_rows += 1
            if n_rows:
                yield block._replace(values=block.values[:n_rows], lines=block.lines[:n_rows])
        parser.check_unambiguous()

    def _scan(self, block: Block, row: int, uses: NDArray, accepted: int, runs: NDArray) -> int:
        content = self._content
        self._position, self._line, n_rows, n_runs = scanning.scan_rows(
            np.frombuffer(content, np.uint8),
            *(self._position, self._line, self._header_span, ord(self.delimiter), uses, accepted),
            *(block.values[row:], block.lines[row:], runs),
        )
        first_rows, *edges = runs[:n_runs].T.tolist()
        cells = [
            [content[start:end] for start, end in zip(starts, ends, strict=True)]
            for starts, ends in zip(edges[::2], edges[1::2], strict=True)
        ]
        block.first_rows.extend(row + first for first in first_rows)
        block.keys.extend(zip(*cells, strict=True) if cells else [()] * n_runs)
        return row + n_rows

    def _lines(self) -> Iterator[bytes]:
        while self._position < len(self._content):
            start, end = self._position, self._content.index(b"\n", self._position) + 1
            self._position, self._line = end, self._line + 1
            if end - start > MAX_COLUMNS and any(
                self._content.count(ord(mark), start, end) >= MAX_COLUMNS for mark in _DELIMITERS
            ):
                raise ValueError(
                    f"{self.where}, line {self._line}: has more than {MAX_COLUMNS:,} columns"
                )
            yield self._content[start:end]

    def _next_row(self) -> list[str] | None:
        """The cells of the next row, or None if it holds no data."""
        first_line, named = self._line + 1, self._n_named
        reader = csv.reader(
            map(bytes.decode, self._lines()),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader, [])
        except csv.Error as error:
            raise ValueError(f"{self.where}, line {first_line}: bad quoting ({error})") from None
        if not any(map(str.strip, cells)):
            return None
        place = f"{self.where}, line {self._line}"
        if len(cells) < named or any(map(str.strip, cells[named:])):
            raise ValueError(f"{place}: expected {named} values, found {len(cells)}")
        if all(tidy(cells[index]) == self.header[index] for index in range(named)):
            return None
        for index in (index for index in range(named) if not self.header[index]):
            # pandas and R number the rows in a first column with no name.
            if (cell := cells[index].strip()) and not (index == 0 and cell.isdigit()):
                raise ValueError(
                    f"{place}: column {index + 1} holds {cell[:40]!r}, "
                    "but has no name in the header"
                )
        return cells

    def _find_header(self, is_known: Callable[[str], bool]) -> None:
        top = list(islice(self._lines(), HEADER_WITHIN))
        if any(b"\0" in line for line in top):
            raise ValueError(f"{self.where}: holds NUL bytes; save the file as CSV in UTF-8")
        if not any(line.strip() for line in top):
            raise ValueError(f"{self.where}: the file is empty")
        best = (-1, -1)
        for index, line in enumerate(top):
            n_words = len(line.translate(_MARKS_TO_SPACES, b"0123456789.+-").split())
            if n_words < best[0]:  # Too few to name more known columns, as most rows of data are.
                continue
            text = line.decode()
            for mark in [mark for mark in _DELIMITERS if mark in text] or _DELIMITERS[:1]:
                header = _names(text, mark)
                names = [name.casefold() for name in header if name]
                promise = (sum(map(is_known, names)), sum(not _is_number(name) for name in names))
                if promise > best:
                    best, self._top = promise, top[: index + 1]
                    self.header, self.delimiter = header, mark

    def _check_header(self) -> None:
        names = [name.casefold() for name in self.header if name]
        if all(map(_is_number, names)):
            raise ValueError(f"{self.where}: no header; the first row must name the columns")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(
                f"{self.where}, line {len(self._top)}: "
                f"the header has more than one column named {repeated[0]!r}"
            )


def _names(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # One cell of enormous length: this is not the delimiter.
        return []
    # "Unnamed: 0" is what pandas makes of its own index column.
    return [re.sub(r"^Unnamed: \d+$", "", tidy(cell)) for cell in cells]


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\d.,;|eE\s]*\d", cell))


class NumberParser:
    """Reads the numbers of one file, and refuses to guess what `1,234` means.

    With `decimal=None` the file may use a point or a comma, but only one of them. With a mark
    given, the other one may separate thousands.
    """

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self._sheet, self._decimal = sheet, decimal
        self._first_use: dict[str, str] = {}
        # Only where the comma is the decimal mark do files have semicolons and 1.234 for 1234.
        self._proven = set() if sheet.delimiter == ";" else {"."}

    @property
    def accepted(self) -> int:
        """A bit for each kind of cell that can tell this parser nothing new."""
        kinds = [scanning.WHOLE, scanning.MISSING, scanning.EMPTY]
        for mark in self._decimal or self._first_use:
            plain, grouped = _KINDS[mark]
            kinds += [plain, grouped] if self._decimal or mark in self._proven else [grouped]
        return sum(1 << kind for kind in kinds)

    def check_unambiguous(self) -> None:
        """Call after the last row."""
        for mark, place in self._first_use.items():
            if mark not in self._proven:
                raise ValueError(
                    f"{place} could have a decimal mark or a thousands separator; "
                    "say which with decimal=',' or decimal='.'"
                )

    def parse(self, line: int, column: int, cell: str) -> float:
        """The value of one cell. An empty one is NaN."""
        if is_missing(cell):
            return float("nan")
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if _SPACED_THOUSANDS.fullmatch(text):
            return self.parse(line, column, "".join(text.split()))
        if self._decimal is None:
            for mark in ".,":
                if mark in text and re.fullmatch(r"[-+\d.,eE]+", text):
                    self._note(mark, text, line, column)
        else:
            whole, mark, fraction = text.partition(self._decimal)
            if _COULD_BE_THOUSANDS.fullmatch(whole):
                text = re.sub("[.,]", "", whole) + mark + fraction
            elif {",": ".", ".": ","}[self._decimal] in text:
                place = self._place(line, column, cell)
                raise ValueError(f"{place} does not fit decimal={self._decimal!r}")
        try:
            value = float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            raise ValueError(
                f"{self._place(line, column, cell)} is not a number. Correct it, or if the "
                "column is not a measurement, name those that are with channels=[...]"
            ) from None
        if value in (float("inf"), float("-inf")):
            raise ValueError(f"{self._place(line, column, cell)} is infinite")
        return value

    def _note(self, mark: str, text: str, line: int, column: int) -> None:
        if not _COULD_BE_THOUSANDS.fullmatch(text):
            self._proven.add(mark)
        if mark not in self._first_use:
            self._first_use[mark] = self._place(line, column, text)
            if len(self._first_use) > 1:
                raise ValueError(
                    f"{' and '.join(self._first_use.values())}: numbers have both points and "
                    "commas; if one separates thousands, name the other with decimal=',' or '.'"
                )

    def _place(self, line: int, column: int, cell: str) -> str:
        name = self._sheet.header[column]
        return f"{self._sheet.where}, line {line}, column {name!r}: {cell.strip()[:40]!r}"
