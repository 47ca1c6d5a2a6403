"""Florence 3D Actions (Seidenari et al., 2013): one file, a line a frame."""

import io

import numpy as np
from scipy.io import loadmat

from soesn.datasets.dataset import Dataset, Frames, action_names, mark_lost
from soesn.datasets.files import File, Location, collect
from soesn.skeleton import Skeleton

TITLE = "Florence3D"

ACTIONS = (
    "wave", "drink from a bottle", "answer phone", "clap", "tight lace",
    "sit down", "stand up", "read watch", "bow",
)  # fmt: skip

SKELETON = Skeleton(
    left_arm=[3, 4, 5],
    right_arm=[6, 7, 8],
    left_leg=[9, 10, 11],
    right_leg=[12, 13, 14],
    trunk=[2, 1],
    hips=[9, 12],
    head=[0],
    n_joints=15,
)

TEXT_FILE = "Florence_dataset_WorldCoordinates.txt"
MATLAB_FILE = "Florence_3D_Action_Skeletons.mat"

_N_JOINTS = 15
_N_COLUMNS = 3 + 3 * _N_JOINTS


def read_florence3d(path: Location) -> Dataset:
    """Read `Florence_dataset_WorldCoordinates.txt`, in the order of its video ids.

    Each line is the video id, the actor, the action, and x y z of 15 joints in millimetres,
    which become metres. Without that file we read `Florence_3D_Action_Skeletons.mat`, a
    conversion of it.

    Parameters
    ----------
    path
        The file, or a folder or archive that holds it.
    """
    if files := collect(path, TEXT_FILE):
        file = next(iter(files.values()))
        table = file.numbers(_N_COLUMNS)
    elif files := collect(path, MATLAB_FILE):
        file = next(iter(files.values()))
        table = _table_from_matlab(file)
    else:
        raise FileNotFoundError(f"{path}: no file named {TEXT_FILE} or {MATLAB_FILE}")

    if not (table[:, :3] % 1 == 0).all():
        raise ValueError(f"{file.where}: video id, actor and action must be whole numbers")
    table = table[np.argsort(table[:, 0], kind="stable")]
    videos = np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1)
    for rows in videos:
        if (rows[:, 1:3] != rows[0, 1:3]).any():
            raise ValueError(f"{file.where}: video {rows[0, 0]:.0f} has two actors or actions")
    video_ids, actors, actions = np.array([rows[0, :3] for rows in videos], dtype=np.int64).T
    return Dataset(
        name="florence3d",
        title=TITLE,
        X=[_metres(rows[:, 3:]) for rows in videos],
        y=action_names(actions.tolist(), ACTIONS, file.where),
        subjects=actors,
        ids=np.array([f"video_{number:03}" for number in video_ids]),
        skeleton=SKELETON,
    )


def _metres(millimetres: Frames) -> Frames:
    # The sensor wrote float32. Rounding to it gives the same bits however many digits a copy has.
    recorded = millimetres.astype(np.float32).astype(np.float64)
    return mark_lost(recorded.reshape(-1, _N_JOINTS, 3)) / 1000


def _table_from_matlab(file: File) -> Frames:
    """The text file's rows, from a cell array (action, actor, take) of (xyz, joint, frame)."""
    videos: list[Frames] = []
    try:
        cells = loadmat(io.BytesIO(file.content), variable_names=["data"])["data"]
        for (actor, action, _), cell in np.ndenumerate(cells.swapaxes(0, 1)):
            if cell.size:
                frames = cell.T.reshape(cell.shape[2], 3 * _N_JOINTS)
                labels = np.tile([len(videos) + 1, actor + 1, action + 1], (len(frames), 1))
                videos.append(np.hstack([labels, frames]))
        return np.vstack(videos)
    except Exception as error:  # loadmat raises many kinds on a damaged file.
        raise ValueError(
            f"{file.where}: damaged, or not Florence3D's cell array ({error})"
        ) from error
