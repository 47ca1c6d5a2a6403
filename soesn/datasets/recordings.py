"""The rows of a table sorted into recordings, and recordings gathered into a dataset."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from soesn.checks import MAX_FRAMES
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
from soesn.datasets.roles import Keys
from soesn.datasets.timeline import GAP, frames_advanced

Codes = NDArray[np.intp]


@dataclass(slots=True)
class Recording:
    """One recording's names and length, and the place of its first row."""

    where: str
    name: str
    label: str | None
    subject: str | None
    n_frames: int
    frame_labels: NDArray[np.str_] | None = None


class Rows(NamedTuple):
    """A table's recordings and joints, and the frame and joint that each row belongs to.

    The frames are counted through one recording after the other. Where a row is a whole frame,
    there is one joint, with no name.
    """

    recordings: list[Recording]
    joint_names: list[str]
    frames: Codes
    joints: Codes


def sort_rows(table: Table, keys: Keys, title: str, from_path: dict[str, str]) -> Rows:
    """Find each row's place. A table without a sequence column is one recording."""
    stem = str(table.path).rpartition(".")[0] if table.path else title
    owners, names = _names(table, keys.get("sequence"), stem)
    joints, joint_names = _names(table, keys.get("joint"), "")
    check_size(table.where, len(names), np.bincount(owners).max() // len(joint_names))
    # Recordings are numbered as they appear, so each begins where the numbers reach a new high.
    first_rows = np.searchsorted(np.maximum.accumulate(owners), np.arange(len(names)))

    says = []
    for role in ("label", "subject"):
        codes, values = _names(table, keys.get(role), from_path.get(role, ""))
        says.append([values[code] or None for code in codes[first_rows]])
        for row in np.flatnonzero(codes != codes[first_rows][owners]):
            owner, first = owners[row], first_rows[owners[row]]
            raise ValueError(
                f"{table.place(row)}: sequence {names[owner]!r} has {role} {values[codes[row]]!r}, "
                f"but {values[codes[first]]!r} on {table.row_name(first)}; "
                f"{_advise_names(table, keys, role)}. Otherwise correct the cell, or pass "
                f"{role}=None to ignore the column" + _advise_frame_labels(table, keys, role)
            )
    if "frame" in keys:
        frames, lengths = _by_time(table, keys["frame"][0], owners, names, joints)
    else:
        frames, lengths = _as_they_stand(table, owners, names, joints)
    if table.path:
        names = [f"{stem}/{name}" for name in names] if len(names) > 1 else [stem]
    places = map(table.place, first_rows.tolist())
    recordings = list(map(Recording, places, names, *says, lengths.tolist()))
    if "frame_label" in keys:
        labels = _frame_labels(table, keys["frame_label"][0], frames)
        for recording, own in zip(recordings, np.split(labels, lengths.cumsum()[:-1]), strict=True):
            recording.frame_labels = own
    return Rows(recordings, joint_names, frames, joints)


def _names(table: Table, columns: list[int] | None, default: str) -> tuple[Codes, list[str]]:
    return table.names(columns) if columns else (np.zeros(len(table.cells), np.intp), [default])


def _advise_names(table: Table, keys: Keys, role: str) -> str:
    if "sequence" not in keys:
        return (
            "there is no column 'sequence' to tell recordings apart, so if the table holds "
            "several, name their column with sequence="
        )
    # The person comes first, whichever of the two was found to differ.
    columns = [*keys.get("subject", ()), *keys[role], *keys["sequence"]]
    names = [table.header[column] for column in dict.fromkeys(columns)]
    return (
        "each recording needs a name of its own, so if the same name is used for several "
        f"recordings, pass sequence={names}"
    )


def _advise_frame_labels(table: Table, keys: Keys, role: str) -> str:
    name = table.header[keys[role][0]]
    return f". If a recording holds several actions, pass frame_label={name!r}" * (role == "label")


def _frame_labels(table: Table, column: int, frames: Codes) -> NDArray[np.str_]:
    """The label of every frame. One without a row has that of the frame before it."""
    codes, names = table.names([column], may_be_empty=True)
    if "" in names:
        warnings.warn(
            f"{table.where}: the empty cells of {table.header[column]!r} were read as the label "
            "'rest'",
            stacklevel=2,
        )
    seen, first_rows, own = np.unique(frames, return_index=True, return_inverse=True)
    for row in np.flatnonzero(codes != codes[first_rows][own]):
        raise ValueError(
            f"{table.place(row, column)}: differs from {table.row_name(first_rows[own[row]])}, "
            "which is another joint of the same frame; all joints of a frame need the same label"
        )
    labels = np.array([name or "rest" for name in names])
    return labels[np.repeat(codes[first_rows], np.diff(seen, append=seen[-1] + 1))]


def _as_they_stand(
    table: Table, owners: Codes, names: list[str], joints: Codes
) -> tuple[Codes, Codes]:
    """Each row's frame, and the recordings' lengths, where only the order of the rows tells."""
    for row in np.flatnonzero(np.diff(owners) < 0) + 1:
        raise ValueError(
            f"{table.place(row)}: sequence {names[owners[row]]!r} goes on after another one has "
            "begun; add a frame column to give its rows an order. If the same name is used for "
            "several recordings, list the columns that tell them apart in sequence=[...]"
        )
    if not joints.any():
        return np.arange(len(owners)), np.bincount(owners)
    tracks = pd.Series(owners).groupby([owners, joints])
    counts = tracks.transform("size")
    lengths = counts.groupby(owners).max().to_numpy()
    for row in np.flatnonzero(counts != lengths[owners]):
        raise ValueError(
            f"{table.place(row)}: this joint has fewer rows than others of its recording; check "
            "the spelling of the joints' names, or name the column of frame numbers with frame="
        )
    return (np.cumsum(lengths) - lengths)[owners] + tracks.cumcount().to_numpy(), lengths


def _by_time(
    table: Table, column: int, owners: Codes, names: list[str], joints: Codes
) -> tuple[Codes, Codes]:
    """Each row's frame, and the recordings' lengths, with room for the frames that are missing."""
    times = table.times(column)
    order = np.lexsort((joints, times, owners))
    same_frame = (np.diff(times[order]) == 0) & (np.diff(owners[order]) == 0)
    for i in np.flatnonzero(same_frame & (np.diff(joints[order]) == 0)):
        first, second = order[i : i + 2]
        raise ValueError(
            f"{table.place(first)} and {table.row_name(second)}: sequence {names[owners[first]]!r} "
            f"has frame {table.cells.iat[first, column]} twice. If each row holds one joint, name "
            "the column of joints with joint=. If these are two recordings, list the columns that "
            "tell them apart in sequence=[...]. To ignore the frame numbers, pass frame=None"
        )
    opens_frame = np.r_[True, ~same_frame]
    rows = order[opens_frame]
    advanced = _frames_advanced(times[rows], owners[rows])
    lengths = np.bincount(owners[rows], advanced)
    if lengths.max() > MAX_FRAMES:
        row = rows[np.argmax(advanced * (owners[rows] == lengths.argmax()))]
        raise ValueError(
            f"{table.place(row, column)}: the gap before this row takes a recording past the limit "
            f"of {MAX_FRAMES:,} frames; pass frame=None to read the rows in their order, without "
            "gaps"
        )
    frames = np.empty(len(order), np.intp)
    frames[order] = (np.cumsum(advanced) - 1)[np.cumsum(opens_frame) - 1]
    return frames, lengths.astype(np.intp)


def _frames_advanced(times: Frames, owners: Codes) -> Frames:
    """How far each frame lies behind the one before it, where both are sorted by recording."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    ends = np.r_[starts[1:], len(times)]
    steps = np.diff(times, prepend=np.nan)
    steps[starts] = np.nan
    advanced = np.ones(len(times))
    uneven = np.fmax.reduceat(steps, starts) >= GAP * np.fmin.reduceat(steps, starts)
    for start, end in zip(starts[uneven], ends[uneven], strict=True):
        advanced[start + 1 : end] = frames_advanced(steps[start + 1 : end])
    return advanced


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
    labels, people = (_in_all_or_none(recordings, role) for role in ("label", "subject"))
    numbered = all(re.fullmatch("[0-9]{1,18}", person) for person in set(people))
    by_subject: dict[str, Splitter] = (
        {"unseen_subjects": unseen_subjects} if len(set(people)) > 1 else {}
    )
    return Dataset(
        name=name,
        title=title,
        X=[X[i] for i in order],
        y=np.array(labels) if labels else None,
        frame_labels=_gather_frame_labels(recordings),
        subjects=np.array(people, dtype=np.int64 if numbered else str) if people else ids,
        ids=ids,
        skeleton=layout.skeleton,
        columns=layout.names,
        protocols=by_subject | {"stratified": stratified},
    )


def _gather_frame_labels(recordings: list[Recording]) -> list[NDArray[np.str_]] | None:
    labelled = [(r, r.frame_labels) for r in recordings if r.frame_labels is not None]
    for recording in recordings if labelled else ():
        if recording.frame_labels is None:
            raise ValueError(
                f"{recording.where}: has no frame labels, but other files do; "
                "add them, or pass frame_label=None"
            )
    uses = [replace(r, label=label) for r, labels in labelled for label in set(labels.tolist())]
    _check_spelling(uses, "label")
    return [labels for _, labels in labelled] or None


def _in_all_or_none(recordings: list[Recording], role: str) -> list[str]:
    values = [getattr(recording, role) for recording in recordings]
    if any(values) and not all(values):
        where = recordings[values.index(None)].where
        raise ValueError(
            f"{where}: has no {role}, but other files do; add one, or pass {role}=None"
        )
    return list(filter(None, values))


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
                f"{getattr(other, role)!r} ({other.where}); spell them alike if they are the same, "
                "or else rename one"
            )
        if role == "name" and other is not recording:
            raise ValueError(
                f"{recording.where} and {other.where}: both are named {value!r}; give each "
                "recording a name of its own"
            )
