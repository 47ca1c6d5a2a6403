"""The numbers of several tables, put into one array with a row for each frame."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.cells import MAX_COLUMNS, Table
from soesn.datasets.columns import fields_of_a_point
from soesn.datasets.dataset import Frames
from soesn.datasets.recordings import Rows

MAX_ABSENT = 100_000_000
"""The most values that NaN may stand in for, where frames or joints have no row."""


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
            raise ValueError(f"{where}: has no column of measurements")
        if len(self._offered) < len(offered):
            raise ValueError(f"channels names a column twice: {offered[:20]}")
        self._fields = {name: name for name in offered}
        if is_long and (of_point := fields_of_a_point(offered)):
            self._fields = of_point
        if unused := [name for name in offered if name not in self._fields]:
            warnings.warn(
                f"{where}: left out the columns {unused}, which are not a joint's x, y or z",
                stacklevel=2,
            )
        self._joints: dict[str, int] = {}
        self._pieces: list[_Piece] = []
        self._faults: dict[int, str] = {}
        self._n_frames = 0

    def add(self, table: Table, offered: list[str], rows: Rows) -> None:
        """Take the next table's numbers."""
        header = {name.casefold(): column for column, name in enumerate(table.header)}
        if differing := sorted({name.casefold() for name in offered} ^ self._offered):
            raise ValueError(f"{table.where} and {self.where}: only one has {differing[0]!r}")
        if missing := sorted(self._offered.difference(header)):
            raise ValueError(f"{table.where}: has no column of measurements named {missing[0]!r}")
        names = map(str.casefold, rows.joint_names)
        joints = [self._joints.setdefault(name, len(self._joints)) for name in names]
        if self.is_long and len(self._joints) * len(self._fields) > MAX_COLUMNS:
            raise ValueError(f"{table.where}: its joints make more than {MAX_COLUMNS:,} columns")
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
                f"{self.where}: frames or joints without a row take the data past the limit of "
                f"{MAX_ABSENT:,} absent values; frame=None reads the rows as they stand"
            )
        place = np.argsort([self._joints[joint] for joint in joints])
        values = np.full((self._n_frames, len(joints), len(fields)), np.nan)
        while self._pieces:
            piece = self._pieces.pop()
            values[piece.frames, place[piece.joints]] = piece.values
        names = [f"{joint}_{field}" if joint else field for joint in joints for field in fields]
        faults = {name: self._faults.get(i % len(fields)) for i, name in enumerate(names)}
        return names, values.reshape(len(values), -1), {n: f for n, f in faults.items() if f}
