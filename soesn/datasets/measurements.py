"""The numbers of several tables, put into one array with a row for each frame."""

import warnings
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.cells import MAX_COLUMNS, Table
from soesn.datasets.columns import fields_of_a_point, warn_of_unused
from soesn.datasets.dataset import Frames
from soesn.datasets.recordings import Rows

MAX_ABSENT = 100_000_000
"""The most values that NaN may stand in for, where frames or joints have no row."""

_N_SUSPECTS = 20  # The rarest joints, whose spelling is checked.
_SIMILARITY = 0.75  # "haed" and "head" reach it, and "left_shoulder" and "right_shoulder" do not.


class _Piece(NamedTuple):
    frames: NDArray[np.intp]
    joints: NDArray[np.intp]
    values: Frames


class Measurements:
    """Collects tables. The first decides what is measured; the others have the same, in any order.

    Attributes
    ----------
    where, is_long
        The first table, and whether it has a row for each joint.
    """

    def __init__(self, where: str, offered: list[str], is_long: bool) -> None:
        self.where, self.is_long = where, is_long
        self._offered = {name.casefold() for name in offered}
        if not offered:
            raise ValueError(
                f"{where}: has no column of measurements besides the labels, names and frame "
                "numbers"
            )
        if len(self._offered) < len(offered):
            raise ValueError(f"channels names a column twice: {offered[:20]}")
        self._fields = {name: name for name in offered}
        if is_long and (of_point := fields_of_a_point(offered)):
            self._fields = of_point
        warn_of_unused(where, [name for name in offered if name not in self._fields])
        self._joints: dict[str, int] = {}
        self._first_tables: dict[int, str] = {}  # Where each joint first occurs.
        self._pieces: list[_Piece] = []
        self._faults: dict[int, str] = {}
        self._n_frames = 0

    def add(self, table: Table, offered: list[str], rows: Rows) -> None:
        """Take the next table's numbers."""
        header = {name.casefold(): column for column, name in enumerate(table.header)}
        if differing := sorted({name.casefold() for name in offered} ^ self._offered):
            raise ValueError(
                f"{table.where} and {self.where}: only one has {differing[0]!r} as a column; give "
                "all files the same columns, or list those that they share in channels=[...]"
            )
        if missing := sorted(self._offered.difference(header)):
            raise ValueError(f"{table.where}: has no column of measurements named {missing[0]!r}")
        names = map(str.casefold, rows.joint_names)
        joints = [self._joints.setdefault(name, len(self._joints)) for name in names]
        self._first_tables = dict.fromkeys(joints, table.where) | self._first_tables
        if self.is_long and len(self._joints) * len(self._fields) > MAX_COLUMNS:
            raise ValueError(
                f"{table.where}: its joints make more than {MAX_COLUMNS:,} columns, which is the "
                "limit; check that joint= names the column of joints"
            )
        values, faults = table.numbers([header[name.casefold()] for name in self._fields])
        self._faults = faults | self._faults
        self._pieces.append(
            _Piece(self._n_frames + rows.frames, np.take(joints, rows.joints), values)
        )
        self._n_frames += sum(recording.n_frames for recording in rows.recordings)

    def stack(self) -> tuple[list[str], Frames, dict[str, str]]:
        """The columns' names, their values, and the fault of each one that is not all numbers."""
        joints, fields = list(self._joints), list(self._fields.values())
        if all(map(str.isdecimal, joints)):
            joints.sort(key=int)
        n_absent = self._n_frames * len(joints) - sum(len(piece.values) for piece in self._pieces)
        if n_absent * len(fields) > MAX_ABSENT:
            raise ValueError(
                f"{self.where}: the frames or joints that have no row would be filled with NaN, "
                f"which takes the data past the limit of {MAX_ABSENT:,} absent values; pass "
                "frame=None to read the rows in their order, without gaps"
            )
        if n_absent and self.is_long:
            self._warn_of_misspelt_joints()
        place = np.argsort([self._joints[joint] for joint in joints])
        values = np.full((self._n_frames, len(joints), len(fields)), np.nan)
        while self._pieces:
            piece = self._pieces.pop()
            values[piece.frames, place[piece.joints]] = piece.values
        names = [f"{joint}_{field}" if joint else field for joint in joints for field in fields]
        faults = {name: self._faults.get(i % len(fields)) for i, name in enumerate(names)}
        return names, values.reshape(len(values), -1), {n: f for n, f in faults.items() if f}

    def _warn_of_misspelt_joints(self) -> None:
        """A misspelt name is rare, and has rows only in frames where the right name has none."""
        names = np.array(list(self._joints))
        has_row = np.zeros((self._n_frames, len(names)), bool)
        for piece in self._pieces:
            has_row[piece.frames, piece.joints] = True
        counts = has_row.sum(axis=0)
        unchecked = np.ones(len(names), bool)
        for joint in np.argsort(counts, kind="stable")[:_N_SUSPECTS]:
            name, unchecked[joint] = str(names[joint]), False
            never_beside = ~has_row[has_row[:, joint]].any(axis=0)
            others = names[never_beside & unchecked].tolist()
            for other in get_close_matches(name, others, n=1, cutoff=_SIMILARITY):
                warnings.warn(
                    f"{self._first_tables[joint]}: the joint {name!r} may be a misspelling of "
                    f"{other!r}. It is in only {counts[joint]:,} of {self._n_frames:,} frames, and "
                    f"{other!r} is in none of those. They were read as two joints; if they are "
                    "one, correct the name",
                    stacklevel=2,
                )
