"""UI-PRMD (Vakanski et al., 2018): Kinect offsets and angles, which we turn into positions."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from soesn.datasets.dataset import Dataset, Frames, action_names, unseen_subjects
from soesn.datasets.files import Location, collect
from soesn.datasets.kinematics import forward_kinematics
from soesn.skeleton import Skeleton

TITLE = "UI-PRMD"

ACTIONS = (
    "deep squat", "hurdle step", "inline lunge", "side lunge", "sit to stand",
    "straight leg raise", "shoulder abduction", "shoulder extension", "shoulder rotation",
    "shoulder scaption",
)  # fmt: skip

SKELETON = Skeleton(
    left_arm=[6, 7, 8, 9],
    right_arm=[10, 11, 12, 13],
    left_leg=[14, 15, 16, 17],
    right_leg=[18, 19, 20, 21],
    trunk=[0, 1, 2, 3],
    hips=[0, 14, 18],
    head=[4, 5],
    n_joints=22,
)

_PARENTS = (-1, 0, 1, 2, 3, 4, 2, 6, 7, 8, 2, 10, 11, 12, 0, 14, 15, 16, 0, 18, 19, 20)
_KINDS = ("positions", "angles")


def file_names() -> list[str]:
    """The paths of the 2,000 compressed files."""
    numbers = range(1, 11)
    return [
        f"{kind.title()}/m{movement:02}_s{subject:02}_e{episode:02}_{kind}.txt.gz"
        for kind, movement, subject, episode in product(_KINDS, numbers, numbers, numbers)
    ]


def read_ui_prmd(path: Location) -> Dataset:
    """Read the segmented, correctly performed Kinect episodes, in the order of their names.

    An episode is `mMM_sSS_eEE_positions.txt` and `mMM_sSS_eEE_angles.txt`, gzipped or not. Only
    the waist's position is absolute, so the others come from forward kinematics, in metres.

    Parameters
    ----------
    path
        A folder or archive with any number of episodes. A folder named `Vicon`, whose files have
        the same names, is passed over.
    """
    return to_positions(read_offsets_and_angles(path))


def read_offsets_and_angles(path: Location) -> Dataset:
    """The numbers as stored: `(frames, 22, 6)`, an offset in cm and three angles in degrees."""
    found = collect(path, r"m\d\d_s\d\d_e\d\d_(positions|angles)\.txt", skip_folder="Vicon")
    files = {name.lower(): file for name, file in found.items()}
    ids = sorted({name[:11] for name in files})
    if not ids:
        raise FileNotFoundError(f"{path}: no file named like m01_s01_e01_positions.txt")
    X = []
    for id_ in ids:
        names = [f"{id_}_{kind}.txt" for kind in _KINDS]
        if missing := [name for name in names if name not in files]:
            raise FileNotFoundError(f"{path}: {missing[0]} is missing")
        offsets, angles = (files[name].numbers(3 * len(_PARENTS)) for name in names)
        if len(offsets) != len(angles):
            raise ValueError(
                f"{files[names[0]].where}: has {len(offsets)} frames, "
                f"but {names[1]} has {len(angles)}"
            )
        X.append(np.dstack([table.reshape(len(table), -1, 3) for table in (offsets, angles)]))
    return Dataset(
        name="ui_prmd",
        title=TITLE,
        X=X,
        y=action_names((int(id_[1:3]) for id_ in ids), ACTIONS, str(path)),
        subjects=np.array([int(id_[5:7]) for id_ in ids]),
        ids=np.array(ids),
        skeleton=SKELETON,
        protocols={
            "unseen_subjects": partial(unseen_subjects, max_folds=5),
            "leave_one_subject_out": unseen_subjects,
        },
    )


def to_positions(stored: Dataset) -> Dataset:
    """Turn the result of `read_offsets_and_angles` into absolute positions in metres."""
    frames: Frames = np.concatenate(stored.X)
    positions = forward_kinematics(frames[..., :3] / 100, frames[..., 3:], _PARENTS)
    return replace(stored, X=np.split(positions, np.cumsum([len(x) for x in stored.X])[:-1]))
