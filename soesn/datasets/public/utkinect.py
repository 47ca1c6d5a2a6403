"""UTKinect-Action3D (Xia, Chen and Aggarwal, 2012): long takes, cut up by a file of labels."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from soesn.datasets.dataset import (
    Dataset,
    Split,
    hold_out_each,
    mark_lost,
    odd_subjects_train,
    unseen_subjects,
)
from soesn.datasets.files import File, Location, collect
from soesn.skeleton import Skeleton

TITLE = "UTKinect-Action3D"

_LABEL_FILE = "actionLabel.txt"
_N_JOINTS = 20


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
    order of the labels, and a label with bounds `NaN NaN` stands for none.

    Parameters
    ----------
    path
        A folder or archive with the labels and every take that they name.
    """
    found = collect(path, r"joints_s\d\d_e\d\d\.txt|actionLabel\.txt")
    files = {name.lower(): file for name, file in found.items()}
    if (labels := files.pop(_LABEL_FILE.lower(), None)) is None:
        raise FileNotFoundError(f"{path}: no file named {_LABEL_FILE}")
    takes = {name[7:14]: file.numbers(1 + 3 * _N_JOINTS) for name, file in files.items()}

    X, y, subjects, ids = [], [], [], []
    for where, take, action, first, last in _segments(labels):
        if take not in takes:
            raise FileNotFoundError(f"{where}: needs joints_{take}.txt, which is missing")
        numbers = takes[take][:, 0]
        rows = takes[take][(first <= numbers) & (numbers <= last), 1:]
        if not len(rows):
            raise ValueError(f"{where}: joints_{take}.txt has no frame from {first} to {last}")
        X.append(mark_lost(rows.reshape(-1, _N_JOINTS, 3)))
        y.append(action)
        subjects.append(int(take[1:3]))
        ids.append(f"{take}_{action}")
    if not X:
        raise ValueError(f"{labels.where}: holds no label")
    return Dataset(
        name="utkinect",
        title=TITLE,
        X=X,
        y=np.array(y),
        subjects=np.array(subjects),
        ids=np.array(ids),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={
            "unseen_subjects": unseen_subjects,
            "odd_subjects_train": odd_subjects_train,
            "leave_one_recording_out": leave_one_recording_out,
        },
    )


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
