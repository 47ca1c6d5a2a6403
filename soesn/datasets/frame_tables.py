"""Your own recordings, from CSV files with a row for each frame."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from soesn.checks import check_number
from soesn.datasets.columns import Columns, is_joint_column
from soesn.datasets.dataset import (
    Dataset,
    Frames,
    Splitter,
    check_size,
    stratified,
    unseen_subjects,
)
from soesn.datasets.files import File, Location, is_single_file, read_file, walk
from soesn.datasets.spreadsheet import Block, Sheet, is_missing, tidy
from soesn.skeleton import Skeleton

TABLE_NAMES = r".*\.[ct]sv"

_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")  # Spreadsheets may write 3 as 3.0.
_BOOKKEEPING = re.compile(
    r"index|time([_ ]?(stamp|m?s))?|(frame|subject)[_ ]?(id|idx|no|num|number|index)"
    r"|(person|participant|patient|user|actor)([_ ]?id)?",
    re.IGNORECASE,
)


def read_csv(
    path: Location,
    *,
    sequence: str = "sequence",
    label: str = "label",
    subject: str = "subject",
    frame: str = "frame",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | str | None = None,
    min_confidence: float | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read recordings from a table with one row for each frame, or from a folder of tables.

    Columns named `<joint>_x`, `_y` and optionally `_z` become joints, and their names give the
    skeleton where they can. Any other table gives `(frames, channels)`. An empty cell is NaN, and
    so is a joint that a tracker did not detect: one with a confidence of 0, or a body's joint at
    exactly the origin. Recordings are sorted by name.

    Parameters
    ----------
    path
        A file, or a folder or archive with a `.csv` or `.tsv` file for each recording. There the
        file names the recording, and without a label column its subfolder names the action.
    sequence, label, subject, frame
        The columns, in any letter case, of the recording's name, its action, its performer and
        the order of its rows (a count or a time). The last two are optional. Without subjects,
        each recording counts as its own, and `splits()` cannot keep people apart.
    channels
        The columns of measurements, in the order wanted. By default, all the others.
    skeleton
        The body parts, where the names of the joints do not tell: a `Skeleton`, or a name for
        `Skeleton.layout`, such as `"coco"`.
    min_confidence
        A joint is lost where its `<joint>_visibility`, `_score` or the like is below this.
    scale
        Multiplies every value: 0.001 turns millimetres into the metres that the paper assumes.
    decimal
        `"."` or `","`. Needed only if thousands are separated, or might be.
    encoding
        Such as `"cp1252"` or `"utf-16"`.

    Examples
    --------
    >>> import tempfile, pathlib
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "own.csv")
    ...     _ = file.write_text("Sequence;Label;Frame;grip\\na;lift;2;0,7\\na;lift;1;0,5\\n")
    ...     data = read_csv(file)
    >>> data.X[0].tolist(), data.y.tolist()
    ([[0.5], [0.7]], ['lift'])
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', found {decimal!r}")
    if not 0 < scale < np.inf:
        raise ValueError(f"scale must be a positive number, found {scale!r}")
    if min_confidence is not None:
        check_number("min_confidence", min_confidence, zero=True)
    if isinstance(channels, str):
        raise ValueError(f"channels must be a list of column names, found {channels!r}")
    roles = {"sequence": sequence, "label": label, "subject": subject, "frame": frame}
    roles = {role: tidy(name).casefold() for role, name in roles.items()}
    expected = {*roles.values(), *(tidy(name).casefold() for name in channels or ())}

    layout: Columns | None = None
    sheet: Sheet | None = None
    recordings: list[_Recording] = []
    tables: list[Frames] = []
    for place, file in _find_tables(path):
        previous = sheet
        sheet = Sheet(file, encoding, lambda n: n in expected or is_joint_column(n), previous)
        columns = {name.casefold(): index for index, name in enumerate(sheet.header) if name}
        keys = _role_columns(sheet, columns, roles, place)
        if not (layout and previous and previous.header == sheet.header):
            others = [sheet.header[i] for i in columns.values() if i not in keys.values()]
            offered = others if channels is None else [tidy(name) for name in channels]
            layout = layout or Columns(offered, skeleton, sheet.where)
            _check_columns(layout, sheet.where, offered, others)
            measured = [columns[name.casefold()] for name in layout.channels + layout.scores]
        found, table = _SheetReader(sheet, keys, place).read(measured, decimal)
        recordings += found
        tables.append(table)
        check_size(sheet.where, n_recordings=len(recordings))
    if layout is None:
        raise FileNotFoundError(f"{path}: holds no .csv or .tsv file")
    if channels is None and (suspects := list(filter(_BOOKKEEPING.fullmatch, layout.channels))):
        warnings.warn(
            f"{path}: took {suspects} for measurements; see frame=, subject= and channels=",
            stacklevel=2,
        )
    table = np.concatenate(tables) if len(tables) > 1 else tables[0]
    if scale != 1:
        table[:, : len(layout.channels)] *= scale
    return _assemble(path, recordings, layout.frames(table, min_confidence), layout)


def _find_tables(path: Location) -> Iterator[tuple[PurePosixPath | None, File]]:
    """Each file, with its place in the folder or archive if there is one."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path}: a workbook; save the sheet as CSV in UTF-8")
    return iter([(None, read_file(path))]) if is_single_file(path) else walk(path, TABLE_NAMES)


def _check_columns(layout: Columns, where: str, offered: list[str], others: list[str]) -> None:
    """Files must have the same measurements, though in any order."""
    if differing := sorted({name.casefold() for name in offered} ^ layout.offered):
        raise ValueError(f"{where} and {layout.where}: only one has {differing[0]!r}")
    if missing := sorted(layout.offered - {name.casefold() for name in others}):
        raise ValueError(f"{where}: has no column of measurements named {missing[0]!r}")
    if len(layout.offered) < len(offered):
        raise ValueError(f"channels names a column twice: {offered[:20]}")


@dataclass(slots=True)
class _Recording:
    file: str
    line: int
    name: str
    label: str
    subject: str | None
    n_frames: int = 0

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}"


def _role_columns(
    sheet: Sheet, columns: dict[str, int], roles: dict[str, str], place: PurePosixPath | None
) -> dict[str, int]:
    for role, name in roles.items():
        needed = {"sequence": place is None, "label": place is None or not place.parent.name}
        if name not in columns and (name != role or needed.get(role)):
            found = [name for name in sheet.header if name]
            raise ValueError(
                f"{sheet.where}: has no column {name!r}; its header starts {found[:8]}. "
                f"Add one, or name yours with {role}='...'"
            )
    return {role: columns[name] for role, name in roles.items() if name in columns}


class _SheetReader:
    """Sorts the rows of one file into recordings."""

    def __init__(self, sheet: Sheet, keys: dict[str, int], place: PurePosixPath | None) -> None:
        self._sheet, self._place, self._frame_column = sheet, place, keys.get("frame")
        self._keys = {role: column for role, column in keys.items() if role != "frame"}
        self._stem = str(place).rpartition(".")[0]
        self._recordings: list[_Recording] = []
        self._by_name: dict[str, int] = {}
        self._by_cells: dict[tuple[bytes, ...], int] = {}
        self._texts: dict[bytes, str] = {}

    def read(self, measured: list[int], decimal: str | None) -> tuple[list[_Recording], Frames]:
        """The recordings, and their rows of measurements one after the other."""
        numbers = measured if self._frame_column is None else [*measured, self._frame_column]
        pieces = [
            (block.values, block.lines, self._owners(block))
            for block in self._sheet.blocks(numbers, list(self._keys.values()), decimal)
        ]
        if not pieces:
            raise ValueError(f"{self._sheet.where}: has a header but no rows")
        values, lines, owners = zip(*pieces, strict=True)
        table = np.concatenate([piece[:, : len(measured)] for piece in values])
        if self._frame_column is not None:
            times = np.concatenate([piece[:, -1] for piece in values])
            table = table[self._order(times, np.concatenate(lines), np.concatenate(owners))]
        if self._place and "sequence" in self._keys:
            several = len(self._recordings) > 1
            for recording in self._recordings:
                recording.name = f"{self._stem}/{recording.name}" if several else self._stem
        return self._recordings, table

    def _owners(self, block: Block) -> NDArray[np.intp]:
        """The number of each row's recording."""
        ends = [*block.first_rows[1:], len(block.lines)]
        owners, lengths = [], []
        for cells, start, end in zip(block.keys, block.first_rows, ends, strict=True):
            if (owner := self._by_cells.get(cells)) is None:
                owner = self._by_cells[cells] = self._identify(cells, int(block.lines[start]))
            recording = self._recordings[owner]
            if self._frame_column is None and recording is not self._recordings[-1]:
                raise ValueError(
                    f"{self._sheet.where}, line {block.lines[start]}: sequence {recording.name!r} "
                    "goes on after another one; add a frame column to give its rows an order"
                )
            recording.n_frames += end - start
            owners.append(owner)
            lengths.append(end - start)
        longest = max(self._recordings[owner].n_frames for owner in set(owners))
        check_size(self._sheet.where, len(self._recordings), longest)
        return np.repeat(owners, lengths)

    def _identify(self, cells: tuple[bytes, ...], line: int) -> int:
        key = {
            role: self._texts.get(cell) or self._text(cell, line, column)
            for (role, column), cell in zip(self._keys.items(), cells, strict=True)
        }
        name = key.get("sequence", self._stem)
        folder = self._place.parent.name if self._place else ""
        says = (key.get("label", folder), key.get("subject"))
        owner = self._by_name.setdefault(name, len(self._recordings))
        if owner == len(self._recordings):
            self._recordings.append(_Recording(self._sheet.where, line, name, *says))
        known = self._recordings[owner]
        if (known.label, known.subject) != says:
            raise ValueError(
                f"{self._sheet.where}, line {line}: sequence {name!r} has label and subject "
                f"{says}, but {(known.label, known.subject)} on line {known.line}; "
                "each recording needs a name of its own"
            )
        return owner

    def _text(self, written: bytes, line: int, column: int) -> str:
        cell = tidy(written.decode())
        # "none" and "null" are ordinary names for a resting class, and "?" for an unknown one.
        if (is_missing(cell) and cell.casefold() not in ("none", "null", "?")) or "\0" in cell:
            raise ValueError(
                f"{self._sheet.where}, line {line}, column {self._sheet.header[column]!r}: "
                f"every row needs a value here, found {cell!r}"
            )
        whole = _WHOLE_NUMBER.fullmatch(cell)
        return self._texts.setdefault(written, whole[1] if whole else cell)

    def _order(self, times: Frames, lines: NDArray, owners: NDArray) -> NDArray[np.intp] | slice:
        """The rows by recording, and within it by time."""
        where = self._sheet.where
        if np.isnan(times).any():
            raise ValueError(
                f"{where}, line {lines[np.isnan(times)][0]}: the frame number is missing"
            )
        same = owners[1:] == owners[:-1]
        if np.where(same, times[1:] > times[:-1], owners[1:] > owners[:-1]).all():
            return slice(None)
        order = np.lexsort((times, owners))
        for i in np.flatnonzero((np.diff(times[order]) == 0) & (np.diff(owners[order]) == 0)):
            first, second = order[i : i + 2]
            raise ValueError(
                f"{where}, lines {lines[first]} and {lines[second]}: sequence "
                f"{self._recordings[owners[first]].name!r} has frame {times[first]:.15g} twice"
            )
        return order


def _assemble(
    path: Location, recordings: list[_Recording], frames: Frames, layout: Columns
) -> Dataset:
    frames.flags.writeable = False
    ends = accumulate(recording.n_frames for recording in recordings)
    pairs = [(r, frames[end - r.n_frames : end]) for r, end in zip(recordings, ends, strict=True)]
    pairs.sort(key=lambda pair: _natural_order(pair[0].name))
    recordings = [recording for recording, _ in pairs]
    for role in ("name", "label", "subject"):
        _check_spelling(recordings, role)
    ids = np.array([recording.name for recording in recordings])
    people = [recording.subject for recording in recordings if recording.subject]
    if people and (unnamed := [r.where for r in recordings if not r.subject]):
        raise ValueError(f"{unnamed[0]}: has no subject column, but other files do")
    numbered = all(re.fullmatch("[0-9]{1,18}", person) for person in set(people))
    by_subject: dict[str, Splitter] = {"unseen_subjects": unseen_subjects} if people else {}
    return Dataset(
        name=str(path),
        title=Path(path).expanduser().resolve().stem,
        X=[x for _, x in pairs],
        y=np.array([recording.label for recording in recordings]),
        subjects=np.array(people, dtype=np.int64 if numbered else str) if people else ids,
        ids=ids,
        skeleton=layout.skeleton,
        columns=layout.names,
        protocols=by_subject | {"stratified": stratified},
    )


def _natural_order(name: str) -> list[tuple[int, str]]:
    """Puts take2 before take10."""
    pieces = re.split(r"([0-9]+)", name)
    return [(len(piece) if index % 2 else 0, piece) for index, piece in enumerate(pieces)]


def _check_spelling(recordings: list[_Recording], role: str) -> None:
    first: dict[str, _Recording] = {}
    for recording in recordings:
        value = getattr(recording, role) or ""
        other = first.setdefault(value.casefold(), recording)
        if value != (getattr(other, role) or ""):
            raise ValueError(
                f"{recording.where}: {value!r} differs only in letter case from "
                f"{getattr(other, role)!r} ({other.where}); spell them alike, or more unlike"
            )
        if role == "name" and other is not recording:
            raise ValueError(f"{recording.where} and {other.where}: both are named {value!r}")
