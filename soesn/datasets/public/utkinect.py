"""UTKinect-Action3D (Xia, Chen and Aggarwal, 2012): long takes, cut up by a file of labels."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soesn.datasets.dataset import (
    Dataset,
    Frames,
    Split,
    hold_out_each,
    mark_lost,
    odd_subjects_train,
    unseen_subjects,
)
from soesn.datasets.files import File, Location, collect
from soesn.skeleton import Skeleton

TITLE = "UTKinect-Action3D"
UNCUT_TITLE = "UTKinect (uncut)"

_LABEL_FILE = "actionLabel.txt"
_N_JOINTS = 20


class _Cut(NamedTuple):
    take: str
    action: str
    rows: NDArray[np.bool_]


def file_names() -> list[str]:
    """The names of the 21 files."""
    takes = product(range(1, 11), (1, 2))
    return [_LABEL_FILE, *(f"joints_s{subject:02}_e{take:02}.txt" for subject, take in takes)]


def leave_one_recording_out(data: Dataset) -> list[Split]:
    """The makers' protocol. It has the same person on both sides."""
    return hold_out_each(np.arange(len(data)))


def read_utkinect(path: Location) -> Dataset:
    """Read `joints_sSS_eEE.txt` files, and cut them where `actionLabel.txt` says.

    A line of a take is a frame number and x y z of 20 joints, in metres. A recording is every
    line whose frame number lies within a label's bounds, ends included. Recordings come in the
    order of the labels, and a label with bounds `NaN NaN` is skipped.

    Parameters
    ----------
    path
        A folder or archive with the labels and every take that they name.
    """
    takes, cuts = _read(path)
    return Dataset(
        name="utkinect",
        title=TITLE,
        X=[_joints(takes[cut.take][cut.rows]) for cut in cuts],
        y=np.array([cut.action for cut in cuts]),
        subjects=np.array([int(cut.take[1:3]) for cut in cuts]),
        ids=np.array([f"{cut.take}_{cut.action}" for cut in cuts]),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={
            "unseen_subjects": unseen_subjects,
            "odd_subjects_train": odd_subjects_train,
            "leave_one_recording_out": leave_one_recording_out,
        },
    )


def read_utkinect_uncut(path: Location) -> Dataset:
    """Read the same files as whole takes, with `frame_labels`. Unlabelled frames are "rest".

    Where two labels overlap, the shorter counts. The push of `s03_e01` begins at frame 3556: its
    label says 2556, which would span several other actions.

    Parameters
    ----------
    path
        A folder or archive with the labels and every take that they name.
    """
    takes, cuts = _read(path)
    labels = {cut.take: np.full(len(takes[cut.take]), "rest", object) for cut in cuts}
    for take, action, rows in sorted(cuts, key=lambda cut: -cut.rows.sum()):
        is_slip = (take, action) == ("s03_e01", "push")
        labels[take][rows & (takes[take][:, 0] >= 3556) if is_slip else rows] = action
    return Dataset(
        name="utkinect_uncut",
        title=UNCUT_TITLE,
        X=[_joints(takes[take]) for take in labels],
        y=None,
        frame_labels=[own.astype(str) for own in labels.values()],
        subjects=np.array([int(take[1:3]) for take in labels]),
        ids=np.array(list(labels)),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={"odd_subjects_train": odd_subjects_train, "unseen_subjects": unseen_subjects},
    )


def _read(path: Location) -> tuple[dict[str, Frames], list[_Cut]]:
    """The lines of each take, and those that each label covers."""
    found = collect(path, r"joints_s\d\d_e\d\d\.txt|actionLabel\.txt")
    files = {name.lower(): file for name, file in found.items()}
    if (labels := files.pop(_LABEL_FILE.lower(), None)) is None:
        raise FileNotFoundError(f"{path}: no file named {_LABEL_FILE}")
    takes = {name[7:14]: file.numbers(1 + 3 * _N_JOINTS) for name, file in files.items()}

    cuts = []
    for where, take, action, first, last in _segments(labels):
        if take not in takes:
            raise FileNotFoundError(f"{where}: needs joints_{take}.txt, which is missing")
        numbers = takes[take][:, 0]
        if not (rows := (first <= numbers) & (numbers <= last)).any():
            raise ValueError(f"{where}: joints_{take}.txt has no frame from {first} to {last}")
        cuts.append(_Cut(take, action, rows))
    if not cuts:
        raise ValueError(f"{labels.where}: holds no label")
    return takes, cuts


def _joints(lines: Frames) -> Frames:
    return mark_lost(lines[:, 1:].reshape(-1, _N_JOINTS, 3))


def _segments(labels: File) -> Iterator[tuple[str, str, str, int, int]]:
    """Each label's place in the file, take, action, and first and last frame number."""
    take = None
    for number, raw in enumerate(labels.text().splitlines(), start=1):
        line, where = raw.strip(), f"{labels.where}, line {number}"
        if re.fullmatch(r"s\d\d_e\d\d", line):
            take = line
        elif take and (label := re.fullmatch(r"(\w+)\s*:\s*(\d{1,9})\s+(\d{1,9})", line)):
            yield where, take, label[1], int(label[2]), int(label[3])
        elif line and not re.fullmatch(r"\w+\s*:\s*NaN\s+NaN", line):
            raise ValueError(
                f"{where}: expected a take ('s01_e01') and then its labels ('walk: 252 390'), "
                f"found {line[:40]!r}"
            )
