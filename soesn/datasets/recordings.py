"""The rows of a table sorted into recordings, and recordings gathered into a dataset."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.cells import Table
from soesn.datasets.columns import Columns
from soesn.datasets.dataset import (
    Dataset,
    Frames,
    Splitter,
    check_size,
    stratified,
    unseen_subjects,
)


@dataclass(slots=True)
class Recording:
    """One recording's names and length, and the place of its first row."""

    where: str
    name: str
    label: str
    subject: str | None
    n_frames: int


def sort_rows(table: Table, keys: dict[str, int]) -> tuple[list[Recording], NDArray[np.intp]]:
    """A table's recordings, and the order of the rows that puts one after the other."""
    stem = str(table.path).rpartition(".")[0]
    if "sequence" in keys:
        owners, names = table.names(keys["sequence"])
    else:
        owners, names = np.zeros(len(table.cells), np.intp), [stem]
    lengths = np.bincount(owners)
    check_size(table.where, len(names), lengths.max())
    # Recordings are numbered as they appear, so each begins where the numbers reach a new high.
    first_rows = np.searchsorted(np.maximum.accumulate(owners), np.arange(len(names)))

    says: dict[str, list] = {
        "label": [table.path.parent.name if table.path else None] * len(names),
        "subject": [None] * len(names),
    }
    for role in (role for role in says if role in keys):
        codes, values = table.names(keys[role])
        says[role] = [values[code] for code in codes[first_rows]]
        for row in np.flatnonzero(codes != codes[first_rows][owners]):
            owner = owners[row]
            raise ValueError(
                f"{table.place(row)}: sequence {names[owner]!r} has {role} {values[codes[row]]!r}, "
                f"but {says[role][owner]!r} on {table.row_name(first_rows[owner])}; "
                "each recording needs a name of its own"
            )
    order = _order(table, keys.get("frame"), owners, names)
    if table.path:
        names = [f"{stem}/{name}" for name in names] if len(names) > 1 else [stem]
    places = map(table.place, first_rows.tolist())
    return list(map(Recording, places, names, *says.values(), lengths.tolist())), order


def _order(
    table: Table, frame_column: int | None, owners: NDArray[np.intp], names: list[str]
) -> NDArray[np.intp]:
    """The rows by recording, and within it by time."""
    steps = np.diff(owners)
    if frame_column is None:
        for row in np.flatnonzero(steps < 0) + 1:
            raise ValueError(
                f"{table.place(row)}: sequence {names[owners[row]]!r} goes on after another one; "
                "add a frame column to give its rows an order"
            )
        return np.arange(len(owners))
    times = table.times(frame_column)
    if np.where(steps == 0, times[1:] > times[:-1], steps > 0).all():
        return np.arange(len(owners))
    order = np.lexsort((times, owners))
    for i in np.flatnonzero((np.diff(times[order]) == 0) & (np.diff(owners[order]) == 0)):
        first, second = order[i : i + 2]
        raise ValueError(
            f"{table.place(first)} and {table.row_name(second)}: sequence "
            f"{names[owners[first]]!r} has frame {table.cells.iat[first, frame_column]} twice"
        )
    return order


def gather(
    name: str, title: str, recordings: list[Recording], frames: Frames, layout: Columns
) -> Dataset:
    """The dataset of recordings whose `frames` follow each other, sorted by their names."""
    frames.flags.writeable = False
    ends = accumulate((recording.n_frames for recording in recordings), initial=0)
    X = [frames[start:end] for start, end in pairwise(ends)]
    order = sorted(range(len(X)), key=lambda i: _natural_order(recordings[i].name))
    recordings = [recordings[i] for i in order]
    for role in ("name", "label", "subject"):
        _check_spelling(recordings, role)
    ids = np.array([recording.name for recording in recordings])
    people = [recording.subject for recording in recordings if recording.subject]
    if people and (unnamed := [r.where for r in recordings if not r.subject]):
        raise ValueError(f"{unnamed[0]}: has no subject column, but other files do")
    numbered = all(re.fullmatch("[0-9]{1,18}", person) for person in set(people))
    by_subject: dict[str, Splitter] = {"unseen_subjects": unseen_subjects} if people else {}
    return Dataset(
        name=name,
        title=title,
        X=[X[i] for i in order],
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


def _check_spelling(recordings: list[Recording], role: str) -> None:
    first: dict[str, Recording] = {}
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
