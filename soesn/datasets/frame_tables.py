"""Your own recordings, from CSV files with a row for each frame."""

import re
import warnings
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from soesn.datasets.dataset import Dataset, Frames, stratified, unseen_subjects
from soesn.datasets.files import File, Location, is_single_file, walk
from soesn.datasets.layouts import recognise
from soesn.datasets.spreadsheet import NumberParser, Sheet, is_missing, tidy
from soesn.skeleton import Skeleton

TABLE_NAMES = r".*\.[ct]sv"

_COORDINATE = re.compile(r"(.+)[_. ]([xyz])", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"time(stamp)?|(frame|subject)[_ ]?(id|no|number|index)", re.IGNORECASE)
_WIDEST_BODY_METRES = 5


def read_csv(
    path: Location,
    *,
    sequence: str = "sequence",
    label: str = "label",
    subject: str = "subject",
    frame: str = "frame",
    channels: Sequence[str] | None = None,
    skeleton: Skeleton | None = None,
    scale: float = 1.0,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read recordings from a table with one row for each frame, or from a folder of tables.

    Columns named `<joint>_x`, `_y` and `_z` become joints, in the order of the file, and their
    names give the skeleton where they can. Any other table gives `(frames, channels)`. An empty
    cell is NaN. Recordings are sorted by name.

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
        The body parts, where the names of the joints do not tell.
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
    if isinstance(channels, str):
        raise ValueError(f"channels must be a list of column names, found {channels!r}")
    roles = {"sequence": sequence, "label": label, "subject": subject, "frame": frame}
    roles = {role: tidy(name).casefold() for role, name in roles.items()}
    expected = {*roles.values(), *(tidy(name).casefold() for name in channels or ())}
    single = is_single_file(Path(path).expanduser())

    layout = None
    recordings: list[_Recording] = []
    for place, file in find_tables(path):
        sheet = Sheet(file, encoding, lambda n: n in expected or bool(_COORDINATE.fullmatch(n)))
        columns = {name.casefold(): index for index, name in enumerate(sheet.header) if name}
        keys = _role_columns(sheet, columns, roles, None if single else place)
        others = [sheet.header[index] for index in columns.values() if index not in keys.values()]
        offered = others if channels is None else [tidy(name) for name in channels]
        layout = layout or _Layout(offered, skeleton, sheet.where)
        measured = layout.positions(sheet, columns, offered, others)
        recordings += _read_sheet(sheet, keys, measured, decimal, None if single else place)
    if layout is None:
        raise FileNotFoundError(f"{path}: holds no .csv or .tsv file")
    if channels is None and (suspects := list(filter(_BOOKKEEPING.fullmatch, layout.channels))):
        warnings.warn(
            f"{path}: took {suspects} for measurements; see frame=, subject= and channels=",
            stacklevel=2,
        )
    return _assemble(path, recordings, layout, scale)


def find_tables(path: Location) -> Iterator[tuple[PurePosixPath, File]]:
    """The files that `read_csv` reads."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"{path}: a workbook; save the sheet as CSV in UTF-8")
    return walk(path, ".*" if is_single_file(Path(path).expanduser()) else TABLE_NAMES)


class _Layout:
    """Which columns are measurements, and the shape that they give a frame."""

    def __init__(self, offered: list[str], skeleton: Skeleton | None, where: str) -> None:
        if not offered:
            raise ValueError(f"{where}: has no column of measurements")
        self.where, self.offered = where, {name.casefold() for name in offered}
        joints: dict[str, dict[str, str]] = {}
        for name in offered:
            if match := _COORDINATE.fullmatch(name):
                joints.setdefault(match[1].casefold(), {})[match[2].lower()] = name
        axes = "xyz" if any("z" in joint for joint in joints.values()) else "xy"
        lacking = [f"{j}_{axis}" for j, has in joints.items() for axis in axes if axis not in has]
        coordinates = [has[axis] for has in joints.values() for axis in axes if axis in has]
        unused = sorted(set(offered) - set(coordinates))

        self.skeleton = skeleton or recognise(list(joints))
        self.channels, self.names = offered, tuple(offered)
        self.shape: tuple[int, ...] = (len(offered),)
        if self.skeleton and lacking:
            raise ValueError(f"{where}: has no column {lacking[0]!r}")
        if joints and (self.skeleton or not (lacking or unused)):
            self.channels, self.names = coordinates, tuple(joints)
            self.shape = (len(joints), len(axes))
            if unused:
                warnings.warn(
                    f"{where}: left out the columns {unused}, which are not a joint's x, y or z",
                    stacklevel=2,
                )
        elif skeleton:
            if len(offered) % 3:
                raise ValueError(f"{where}: {len(offered)} columns are not x, y, z of each joint")
            self.names, self.shape = tuple(offered[::3]), (len(offered) // 3, 3)
        if self.skeleton:
            self.skeleton.check_joint_count(self.shape[0], where)

    def positions(
        self, sheet: Sheet, columns: dict[str, int], offered: list[str], others: list[str]
    ) -> list[int]:
        """Where one file has the measurements. Files may order their columns differently."""
        if differing := sorted({name.casefold() for name in offered} ^ self.offered):
            raise ValueError(f"{sheet.where} and {self.where}: only one has {differing[0]!r}")
        if missing := sorted(self.offered - {name.casefold() for name in others}):
            raise ValueError(f"{sheet.where}: has no column of measurements named {missing[0]!r}")
        return [columns[name.casefold()] for name in self.channels]


@dataclass
class _Recording:
    where: str
    name: str
    label: str
    subject: str | None
    lines: list[int] = field(default_factory=list)
    values: array = field(default_factory=lambda: array("d"))
    frames: Frames = field(init=False)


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


def _read_sheet(
    sheet: Sheet,
    keys: dict[str, int],
    measured: list[int],
    decimal: str | None,
    place: PurePosixPath | None,
) -> list[_Recording]:
    ordered = "frame" in keys
    parser = NumberParser(sheet, [*measured, keys["frame"]] if ordered else measured, decimal)
    named = [column for role, column in keys.items() if role != "frame"]
    stem, folder = (str(place.with_suffix("")), place.parent.name) if place else ("", "")
    recordings: dict[str, _Recording] = {}
    previous = None
    for line, row in sheet.rows():
        if (cells := [row[column] for column in named]) != previous:
            previous = cells
            key = {r: _key(sheet, line, row, column) for r, column in keys.items() if r != "frame"}
            name, says = key.get("sequence", stem), (key.get("label", folder), key.get("subject"))
            where = f"{sheet.where}, line {line}"
            known = recordings.get(name)
            if known and (known.label, known.subject) != says:
                raise ValueError(
                    f"{where}: sequence {name!r} has label and subject {says}, but "
                    f"{(known.label, known.subject)} on line {known.lines[0]}; "
                    "each recording needs a name of its own"
                )
            if known and not ordered and known is not next(reversed(recordings.values())):
                raise ValueError(
                    f"{where}: sequence {name!r} goes on after another one; "
                    "add a frame column to give its rows an order"
                )
            current = recordings.setdefault(name, _Recording(where, name, *says))
        current.lines.append(line)
        current.values.extend(parser.parse(line, row))
    parser.check_unambiguous()
    if not recordings:
        raise ValueError(f"{sheet.where}: has a header but no rows")
    for recording in recordings.values():
        table = np.frombuffer(recording.values).reshape(len(recording.lines), -1)
        recording.frames = _in_order(table, recording, sheet.where) if ordered else table
        if place and "sequence" in keys:
            recording.name = f"{stem}/{recording.name}" if len(recordings) > 1 else stem
    return list(recordings.values())


def _key(sheet: Sheet, line: int, row: list[str], column: int) -> str:
    cell = tidy(row[column])
    # "none" and "null" are ordinary names for a resting class.
    if (is_missing(cell) and cell.casefold() not in ("none", "null")) or "\0" in cell:
        raise ValueError(
            f"{sheet.where}, line {line}, column {sheet.header[column]!r}: "
            f"every row needs a value here, found {cell!r}"
        )
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell)  # Spreadsheets may write 3 as 3.0.


def _in_order(table: Frames, recording: _Recording, where: str) -> Frames:
    """Sort by the last column, and drop it."""
    order = np.argsort(table[:, -1], kind="stable")
    times, lines = table[order, -1], np.array(recording.lines)[order]
    if np.isnan(times[-1]):
        raise ValueError(f"{where}, line {lines[-1]}: the frame number is missing")
    for i in np.flatnonzero(np.diff(times) == 0):
        raise ValueError(
            f"{where}, lines {lines[i]} and {lines[i + 1]}: "
            f"sequence {recording.name!r} has frame {times[i]:.15g} twice"
        )
    return table[order, :-1]


def _assemble(
    path: Location, recordings: list[_Recording], layout: _Layout, scale: float
) -> Dataset:
    recordings.sort(key=lambda recording: _natural_order(recording.name))
    for role in ("name", "label", "subject"):
        _check_spelling(recordings, role)
    ids = np.array([recording.name for recording in recordings])
    people = [recording.subject for recording in recordings if recording.subject]
    if people and (unnamed := [r.where for r in recordings if not r.subject]):
        raise ValueError(f"{unnamed[0]}: has no subject column, but other files do")
    numbered = all(re.fullmatch("[0-9]{1,18}", person) for person in people)

    X = [scale * recording.frames.reshape(-1, *layout.shape) for recording in recordings]
    if layout.skeleton:
        _check_metres(X, path)
    return Dataset(
        name=str(path),
        title=Path(path).expanduser().resolve().stem,
        X=X,
        y=np.array([recording.label for recording in recordings]),
        subjects=np.array(people, dtype=np.int64 if numbered else str) if people else ids,
        ids=ids,
        skeleton=layout.skeleton,
        columns=layout.names,
        protocols={"unseen_subjects": unseen_subjects} if people else {"stratified": stratified},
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


def _check_metres(X: list[Frames], path: Location) -> None:
    spans = np.concatenate([np.fmax.reduce(x, axis=1) - np.fmin.reduce(x, axis=1) for x in X])
    sizes = np.fmax.reduce(spans, axis=1)
    if (sizes := sizes[sizes > 0]).size and np.median(sizes) > _WIDEST_BODY_METRES:
        warnings.warn(
            f"{path}: a body measures about {np.median(sizes):.0f}, so the unit is not the metre "
            "that the paper's settings assume; convert with scale=, such as 0.001 for millimetres",
            stacklevel=2,
        )
