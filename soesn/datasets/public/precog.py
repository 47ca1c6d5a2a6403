"""PRECOG (Jardim, 2016): untrimmed recordings of kicks and punches, with a label on every frame."""

import re
from itertools import product

import numpy as np

from soesn.datasets.dataset import Dataset, mark_lost, odd_subjects_train, unseen_subjects
from soesn.datasets.files import File, Location, collect
from soesn.skeleton import Skeleton

TITLE = "PRECOG"

# The source has no key to its numbers. These follow from the limb that moves, and from its slides.
LABELS = (
    "rest",
    "right punch",
    "left punch",
    "front right kick",
    "front left kick",
    "side right kick",
    "side left kick",
    "back fist",
    "elbow strike",
)

_NAME = r"Seq(\d{1,9})_(\d{1,9})\.csv"
_N_JOINTS = 20


def file_names() -> list[str]:
    """The names of the 72 files."""
    return [f"Seq{order}_{person}.csv" for order, person in product(range(1, 7), range(1, 13))]


def read_precog(path: Location) -> Dataset:
    """Read files named `Seq<order>_<subject>.csv`.

    Below a header, a line is x y z of 20 joints, in metres, and the number of the frame's label.

    Parameters
    ----------
    path
        A folder or archive that holds the files.
    """
    if not (files := collect(path, _NAME)):
        raise FileNotFoundError(f"{path}: no file named like Seq1_1.csv")
    X, frame_labels = [], []
    for file in files.values():
        lines = file.text().replace(";", " ").splitlines()
        has_header = any("hip" in line.casefold() for line in lines[:1])
        # An empty line in the header's place keeps the line numbers of an error right.
        text = "\n".join([""] + lines[1:] if has_header else lines)
        table = File(file.where, text.encode()).numbers(3 * _N_JOINTS + 1)
        if unknown := sorted(set(table[:, -1].tolist()) - set(range(len(LABELS)))):
            raise ValueError(f"{file.where}: label {unknown[0]:g} is not in 0 to {len(LABELS) - 1}")
        X.append(mark_lost(table[:, :-1].reshape(-1, _N_JOINTS, 3)))
        frame_labels.append(np.take(LABELS, table[:, -1].astype(int)))
    return Dataset(
        name="precog",
        title=TITLE,
        X=X,
        y=None,
        frame_labels=frame_labels,
        subjects=np.array([int(re.findall(r"\d+", name)[1]) for name in files]),
        ids=np.array([name[:-4] for name in files]),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={"odd_subjects_train": odd_subjects_train, "unseen_subjects": unseen_subjects},
    )
