"""A CSV file as spreadsheets save it: where its header is, and what pandas must be told."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from soesn.checks import MAX_FRAMES
from soesn.datasets.cells import (
    MAX_COLUMNS,
    MIGHT_BE_THOUSANDS,
    NO_VALUE,
    Table,
    column_name,
    tidy,
    without_scorer,
)
from soesn.datasets.dataset import check_size
from soesn.datasets.files import NAME_THE_ENCODING, File
from soesn.datasets.roles import Roles

HEADER_WITHIN = 50  # lines

_DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}\d.,;|eE\s]*\d")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
_DEEPLABCUT = re.compile(
    rb'(?:.*\n){0,9}?([" ]*scorer[" ]*([,;\t]).*\n(?:.*\n){1,3}?[" ]*coords\b.*\n)', re.IGNORECASE
)
_WORD = re.compile(rb"[A-Za-z\x80-\xff][^,;\t|\n]*")


class Header(NamedTuple):
    """The lines down to the header, and what that says."""

    top: bytes
    delimiter: str
    names: list[str]


def read_tables(
    files: Iterable[tuple[PurePosixPath | None, File]],
    roles: Roles,
    decimal: str | None,
    encoding: str,
) -> Iterator[Table]:
    """The rows of each file, indexed by their line numbers."""
    header = None
    for inner, file in files:
        where, content = file.where, file.lines(encoding)
        del file  # If its line ends had to change, it is a second copy of the text.
        if not (header and content.startswith(header.top)):
            header = _find_header(where, content, roles)
        body, lines = _rows(where, content, header)
        if len(lines) > MAX_FRAMES:
            _check_lengths(where, body, header, roles)
        mark = decimal or _decimal_mark(where, body, header, lines, roles)
        cells = _cells(body, header, roles, mark)
        cells.index = pd.Index(lines)
        yield Table(where, "line", header.names, cells, mark, decimal is not None, inner)


def _find_header(where: str, content: bytes, roles: Roles) -> Header:
    """The line with most of the names that we expect, or else with most names at all."""
    if content.isspace():
        raise ValueError(f"{where}: the file is empty")
    if top := _DEEPLABCUT.match(content):
        return _deeplabcut_header(where, top)
    header, best = None, (0, 0)
    stream = io.BytesIO(content)
    for number, line in zip(range(1, HEADER_WITHIN + 1), stream, strict=False):
        if b"\0" in line:
            raise ValueError(f"{where}: holds NUL bytes, so it is not UTF-8; {NAME_THE_ENCODING}")
        _check_width(where, number, line)
        n_words = len(_WORD.findall(line))
        if (n_words, n_words) <= best:  # Too few to win, as in most rows of data.
            continue
        text = line.decode()
        for delimiter in [mark for mark in _DELIMITERS if mark in text] or ",":
            names = _column_names(text, delimiter)
            words = [name for name in names if name and not _NUMBER.fullmatch(name)]
            if (score := (sum(map(roles.expects, words)), len(words))) > best:
                header, best = Header(content[: stream.tell()], delimiter, names), score
    # A row of data may hold a word too, but no name of a column is a fraction.
    if header is None or (not best[0] and any(map(_FRACTION.fullmatch, header.names))):
        raise ValueError(f"{where}: no header; the first row must name the columns")
    return header


def _deeplabcut_header(where: str, top: re.Match[bytes]) -> Header:
    """Its rows name the scorer, perhaps the animal, the body part and the axis of each column."""
    lines, delimiter = top[1].decode().splitlines(), top[2].decode()
    _check_width(where, 1, top[1].partition(b"\n")[0])
    levels = [names for line in lines if any(names := _column_names(line.casefold(), delimiter))]
    _, *columns = zip_longest(*levels, fillvalue="")
    return Header(top[0], delimiter, ["frame", *map(column_name, without_scorer(columns))])


def _column_names(line: str, delimiter: str) -> list[str]:
    try:
        return list(map(column_name, next(_split([line], delimiter))))
    except csv.Error:  # One cell of enormous length: this is not the delimiter.
        return []


def _rows(where: str, content: bytes, header: Header) -> tuple[bytes, Sequence[int]]:
    """The rows of data, all as wide as the header, and the line of each."""
    body, first_line = content[len(header.top) :], header.top.count(b"\n") + 1
    lines: Sequence[int] = range(first_line, first_line + body.count(b"\n"))
    if not _is_regular(body, header, len(lines)):
        body, lines = _regularise(where, body, header, first_line)
    if not lines:
        raise ValueError(f"{where}: has a header but no rows")
    return body, lines


def _cells(body: bytes, header: Header, roles: Roles, decimal: str) -> pd.DataFrame:
    texts = [column for column, name in enumerate(header.names) if roles.holds_names(name)]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return _parse(
            body,
            header,
            decimal=decimal,
            dtype=dict.fromkeys(texts, "category") or None,  # So that 007 stays 007.
            float_precision="round_trip" if _has_long_numbers(body, decimal) else None,
        )


def _has_long_numbers(body: bytes, decimal: str) -> bool:
    """Whether pandas needs its slower parser to get the last bit of each number right.

    The usual one is exact for 14 characters and an exponent of one digit. Were it used for more,
    a table's fingerprint would depend on how its numbers are spelled.
    """
    if b"0" * 15 in body.translate(bytes.maketrans(b"123456789" + decimal.encode(), b"0" * 10)):
        return True
    return any(re.search(rb"%c(?<=[\d.,].)[-+]?0*[1-9]\d" % e, body) for e in b"eE" if e in body)


def _parse(body: bytes, header: Header, **options: Any) -> Any:
    return pd.read_csv(
        io.BytesIO(body),
        sep=header.delimiter,
        header=None,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=NO_VALUE,
        **options,
    )


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _is_regular(body: bytes, header: Header, n_lines: int) -> bool:
    """Whether each line is one whole row of data. pandas would fill up a short one in silence."""
    delimiter = header.delimiter.encode()
    others = bytes(range(256)).translate(None, delimiter + b'"\n\0')
    outline = body.translate(None, others).replace(b'""', b"")
    row = delimiter * (len(header.names) - 1) + b"\n"
    if len(outline) != len(row) * n_lines or outline.count(row) != n_lines:
        return False
    blank = rb'[ \t"%b]*\n' % delimiter
    has_blank_row = re.match(blank, body) or re.search(b"\n" + blank, body)
    return not has_blank_row and header.top.splitlines(keepends=True)[-1] not in body


def _regularise(
    where: str, body: bytes, header: Header, first_line: int
) -> tuple[bytes, list[int]]:
    """The rows without blank ones and repeats of the header, and the line of each."""
    for number, line in enumerate(io.BytesIO(body), start=first_line):
        _check_width(where, number, line)
        if b"\0" in line:  # pandas would cut the cell off there.
            raise ValueError(f"{where}, line {number}: holds NUL bytes, so the file is damaged")
    width = max(column for column, name in enumerate(header.names) if name) + 1
    padding = [""] * (len(header.names) - width)
    text, lines = io.StringIO(), []
    writer = csv.writer(text, delimiter=header.delimiter)
    reader = _split(map(bytes.decode, io.BytesIO(body)), header.delimiter, strict=True)
    number = first_line
    try:
        for row in reader:
            is_header = all(map(str.__eq__, map(tidy, row), header.names)) and len(row) >= width
            if any(map(str.strip, row)) and not is_header:
                if len(row) < width or any(map(str.strip, row[width:])):
                    raise ValueError(
                        f"{where}, line {number}: expected {width} values, found {len(row)}"
                    )
                writer.writerow(row[:width] + padding)
                lines.append(number)
            number = first_line + reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"{where}, line {number}: bad quoting ({error}); check that each quotation mark is "
            "closed"
        ) from None
    return text.getvalue().encode(), lines


def _decimal_mark(
    where: str, body: bytes, header: Header, lines: Sequence[int], roles: Roles
) -> str:
    """The mark of the first number that leaves no doubt. `1,234` does, and is not guessed at."""
    if header.delimiter == "," and b'"' not in body:  # Only a quoted cell could hold a comma.
        return "."
    # Only where the comma is the decimal mark do files have semicolons and 1.234 for 1234.
    doubtful = ".," if header.delimiter == ";" else ","
    between_cells = len(lines) * (len(header.names) - 1) if header.delimiter == "," else 0
    if sum(map(body.count, doubtful.encode())) == between_cells:
        return "."
    columns = [column for column, name in enumerate(header.names) if roles.holds_numbers(name)]
    doubt = None
    rows = _split(map(bytes.decode, io.BytesIO(body)), header.delimiter)
    for number, row in zip(lines, rows, strict=True):
        for column in columns:
            cell = row[column].strip()
            if not (marks := re.findall("[.,]", cell)) or not _NUMBER.fullmatch(cell):
                continue
            if marks[-1] not in doubtful or not MIGHT_BE_THOUSANDS.fullmatch(cell):
                return marks[-1]
            doubt = doubt or f"{where}, line {number}, column {header.names[column]!r}: {cell!r}"
    if doubt:
        raise ValueError(
            f"{doubt} could have a decimal mark or a thousands separator; "
            "say which with decimal=',' or decimal='.'"
        )
    return "."


def _check_width(where: str, number: int, line: bytes) -> None:
    if len(line) > MAX_COLUMNS and max(map(line.count, _DELIMITERS.encode())) >= MAX_COLUMNS:
        raise ValueError(
            f"{where}, line {number}: has more than {MAX_COLUMNS:,} columns, which is the limit"
        )


def _check_lengths(where: str, body: bytes, header: Header, roles: Roles) -> None:
    """Count the rows of each recording before their numbers take any memory."""
    keys = roles.positions(where, header.names)
    columns = sorted({*keys.get("sequence", ()), *keys.get("joint", ())})
    if not columns:
        check_size(where, n_frames=body.count(b"\n"))
        return
    lengths: Counter = Counter()
    for chunk in _parse(body, header, usecols=columns, dtype="category", chunksize=MAX_FRAMES // 4):
        lengths.update(chunk.groupby(columns, observed=True).size().to_dict())
        check_size(where, 0 if "joint" in keys else len(lengths), max(lengths.values(), default=0))
