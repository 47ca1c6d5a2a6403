"""The points that trackers write for a joint that they did not see."""

import warnings
from collections.abc import Sequence

import numpy as np

from soesn.datasets.dataset import Frames, mark_lost

_SAMPLE_FRAMES = 2000


def mark_origin(frames: Frames, centres: Sequence[int], at_edge: bool = False) -> None:
    """Make a joint at exactly the origin NaN, unless it is the one that the table is centred on."""
    rows = np.unique(np.nonzero(frames[..., 0] == 0)[0])
    marked = mark_lost(frames[rows])
    seen = ~np.isnan(marked).all(axis=(1, 2))
    for joint in centres:
        always = len(rows) and not np.nan_to_num(frames[:, joint]).any()
        # The origin lies inside a body, but at the edge of a hand.
        if always and (at_edge or (frames < 0).any(axis=(0, 1)).all()):
            marked[seen, joint] = frames[rows[seen], joint]
    frames[rows] = marked


def mark_impossible(frames: Frames, where: str) -> None:
    """Make a point NaN that recurs exactly and where no joint can be, such as (-1, -1)."""
    points = frames.reshape(-1, frames.shape[2])
    x = points[:, 0]
    ends = [np.fmin.reduce(x), np.fmax.reduce(x), np.fmin.reduce(points[:, -1]), -1]
    for axis, value in zip([0, 0, -1, 0], ends, strict=True):
        rows = np.flatnonzero(points[:, axis] == value)
        candidates, counts = np.unique(points[rows], axis=0, return_counts=True)
        if not len(rows) or (counts.max() < 2 and value != -1):
            continue
        point = candidates[counts.argmax()]
        rows = rows[(points[rows] == point).all(axis=1)]
        points[rows] = np.nan
        if not _is_impossible(point, len(rows), frames):
            points[rows] = point
            continue
        warnings.warn(
            f"{where}: the point {tuple(point.tolist())} occurs {len(rows):,} times, at a "
            "position where no joint can be. It was read as the tracker's mark for a joint that "
            "was not seen, and replaced with NaN",
            stacklevel=2,
        )


def body_size(frames: Frames) -> float:
    """The usual length of the longest side of the box around a frame's joints; 0 if none."""
    sample = frames[:: len(frames) // _SAMPLE_FRAMES + 1]
    sizes = np.fmax.reduce(np.fmax.reduce(sample, 1) - np.fmin.reduce(sample, 1), 1)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


def _is_impossible(point: Frames, count: int, others: Frames) -> bool:
    points = others.reshape(-1, len(point))
    points = points[~np.isnan(points).any(axis=1)]
    if not len(points):
        return False
    low, high = points.min(axis=0), points.max(axis=0)
    # A joint may leave the picture, so a few true coordinates may lie below -1.
    minus_one = (point[:2] == -1).all() and ((points > -1).mean(axis=0) > 0.9).any()
    off_picture = (point[:2] < 0).all() and (low[:2] >= 0).all()
    out_of_reach = 0 < body_size(others) < np.maximum(low - point, point - high).max()
    return bool(minus_one or (count > 1 and (off_picture or out_of_reach)))
