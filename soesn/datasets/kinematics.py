"""From the bones and angles of a jointed body to the positions of its joints."""

from collections.abc import Sequence

import numpy as np

from soesn.datasets.dataset import Frames


def forward_kinematics(offsets: Frames, degrees: Frames, parents: Sequence[int]) -> Frames:
    """Absolute positions, `(frames, joints, 3)`.

    A joint turns about the fixed y, then x, then z axis. That is UI-PRMD's order: with any of
    the other five, the feet of a squatting person leave the floor.

    Parameters
    ----------
    offsets
        `(frames, joints, 3)`: each joint's place in its parent's rotated frame.
    degrees
        `(frames, joints, 3)`: its angles about x, y and z, relative to its parent.
    parents
        Each joint's parent, which must come before it; -1 for the root.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.datasets.kinematics import forward_kinematics
    >>> offsets = np.array([[[0.0, 0, 0], [1, 0, 0]]])
    >>> degrees = np.array([[[0.0, 0, 90], [0, 0, 0]]])
    >>> forward_kinematics(offsets, degrees, [-1, 0])[0, 1].round(6)
    array([0., 1., 0.])
    """
    positions = np.empty(offsets.shape)
    orientations: dict[int, Frames] = {}
    for joint, parent in enumerate(parents):
        positions[:, joint] = offsets[:, joint]
        if parent >= 0:
            bone = np.einsum("tij,tj->ti", orientations[parent], offsets[:, joint])
            positions[:, joint] = positions[:, parent] + bone
        if joint in parents:
            turn = _rotations(degrees[:, joint])
            orientations[joint] = orientations[parent] @ turn if parent >= 0 else turn
    return positions


def _rotations(degrees: Frames) -> Frames:
    """Rz Rx Ry of each row, multiplied out.

    scipy's `Rotation` differs in the last bit, which would change the simulated data's fingerprint.
    """
    radians = np.radians(degrees.T)
    (sx, sy, sz), (cx, cy, cz) = np.sin(radians), np.cos(radians)
    entries = [
        cz * cy - sz * sx * sy, -sz * cx, cz * sy + sz * sx * cy,
        sz * cy + cz * sx * sy, cz * cx, sz * sy - cz * sx * cy,
        -cx * sy, sx, cx * cy,
    ]  # fmt: skip
    return np.stack(entries, axis=-1).reshape(-1, 3, 3)
