"""MSR-Action3D (Li, Zhang and Liu, 2010): a file a recording, a line a joint."""

from itertools import product

import numpy as np

from soesn.datasets.dataset import (
    Dataset,
    Frames,
    Split,
    action_names,
    mark_lost,
    odd_subjects_train,
)
from soesn.datasets.files import File, Location, collect
from soesn.skeleton import Skeleton

TITLE = "MSR-Action3D"

ACTIONS = (
    "high arm wave", "horizontal arm wave", "hammer", "hand catch", "forward punch",
    "high throw", "draw X", "draw tick", "draw circle", "hand clap",
    "two hand wave", "side boxing", "bend", "forward kick", "side kick",
    "jogging", "tennis swing", "tennis serve", "golf swing", "pickup and throw",
)  # fmt: skip

MSR_ACTION_SETS = {
    "AS1": (2, 3, 5, 6, 10, 13, 18, 20),
    "AS2": (1, 4, 7, 8, 9, 11, 12, 14),
    "AS3": (6, 14, 15, 16, 17, 18, 19, 20),
}
"""The actions, numbered from 1, in each of the three folds of `splits()`."""

MSR_NOT_IN_557 = (
    "a02_s03_e02", "a04_s03_e01", "a07_s04_e01", "a13_s09_e01", "a13_s09_e02",
    "a13_s09_e03", "a14_s03_e01", "a20_s07_e01", "a20_s07_e03", "a20_s10_e03",
)  # fmt: skip
"""The ten recordings that the widely used list of 557 leaves out."""

# Not the Kinect SDK's joint order.
SKELETON = Skeleton(
    left_arm=[0, 7, 9, 11],
    right_arm=[1, 8, 10, 12],
    left_leg=[4, 13, 15, 17],
    right_leg=[5, 14, 16, 18],
    trunk=[6, 3, 2],
    hips=[6, 4, 5],
    head=[19],
    n_joints=20,
)

_N_JOINTS = 20
_FARTHEST_METRES = 20  # The sensor sees about 4 m; the screen files hold values in the hundreds.
_NEVER_RECORDED = (
    "a01_s04", "a02_s04", "a03_s04", "a04_s03_e03", "a04_s04", "a05_s04",
    "a05_s06_e03", "a06_s04", "a06_s06_e03", "a07_s04_e03", "a07_s07_e03", "a15_s02_e03",
    "a15_s03", "a15_s04", "a15_s05",
)  # fmt: skip


def file_names() -> list[str]:
    """The names of the 567 files."""
    every = (
        f"a{action:02}_s{subject:02}_e{take:02}"
        for action, subject, take in product(range(1, 21), range(1, 11), range(1, 4))
    )
    return [f"{id_}_skeleton3D.txt" for id_ in every if not id_.startswith(_NEVER_RECORDED)]


def action_sets(data: Dataset) -> list[Split]:
    """AS1, AS2 and AS3: eight actions each, with the odd-numbered subjects training."""
    ((train, test),) = odd_subjects_train(data)
    members = (
        np.isin(data.y, action_names(numbers, ACTIONS, name))
        for name, numbers in MSR_ACTION_SETS.items()
    )
    return [(train[member[train]], test[member[test]]) for member in members]


def read_msr_action3d(path: Location) -> Dataset:
    """Read `aAA_sSS_eEE_skeleton3D.txt` files, in the order of their names.

    Each line is `x y z confidence`, and 20 lines make a frame. A joint written as zeros becomes
    NaN. The confidence is dropped, since joints with confidence 0 still have usable positions.

    Parameters
    ----------
    path
        One file, or a folder or archive of them. Any number of recordings will do.
    """
    stem = r"a\d\d_s\d\d_e\d\d_skeleton"
    files = collect(path, stem + r"3D\.txt")
    if not files and collect(path, stem + r"\.txt"):
        raise ValueError(
            f"{path}: *_skeleton.txt files hold screen coordinates; "
            "use the real-world files, *_skeleton3D.txt"
        )
    if not files:
        raise FileNotFoundError(f"{path}: no file named like a01_s01_e01_skeleton3D.txt")
    return Dataset(
        name="msr_action3d",
        title=TITLE,
        X=[_frames(file) for file in files.values()],
        y=action_names((int(name[1:3]) for name in files), ACTIONS, str(path)),
        subjects=np.array([int(name[5:7]) for name in files]),
        ids=np.array([name[:11] for name in files]),
        skeleton=SKELETON,
        protocols={"action_sets": action_sets, "all_actions": odd_subjects_train},
    )


def _frames(file: File) -> Frames:
    joints = file.numbers(4)[:, :3]
    if len(joints) % _N_JOINTS:
        raise ValueError(
            f"{file.where}: {len(joints)} lines do not make whole frames of {_N_JOINTS} joints; "
            "the file may be truncated"
        )
    if (np.abs(joints) > _FARTHEST_METRES).any():
        raise ValueError(
            f"{file.where}: values up to {np.nanmax(np.abs(joints)):g} cannot be metres; "
            "these look like screen coordinates, so use the real-world files"
        )
    return mark_lost(joints.reshape(-1, _N_JOINTS, 3))
