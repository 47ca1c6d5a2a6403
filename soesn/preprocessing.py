"""From raw joints to the five input channels (Lee & Loo §4.2).

No function here changes the array that it is given.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soesn._utils.types import Array, Sequences
from soesn.checks import check_count, check_sequence
from soesn.skeleton import Skeleton

SMOOTHING_ORDER = 2


def lost_frames(sequence: ArrayLike) -> NDArray[np.bool_]:
    """Mark the frames in which the sensor saw nothing.

    A frame of joints is lost if it holds only zeros and NaN. In a `(frames, channels)` series
    zero is an ordinary reading, so only NaN counts.
    """
    array = check_sequence(sequence)
    absent = np.isnan(array) | (array == 0) if array.ndim == 3 else np.isnan(array)
    return np.asarray(absent.reshape(len(array), -1).all(axis=1))


def seen_span(sequence: ArrayLike) -> slice:
    """From the first frame that is not lost to the last; the very first frame if all are."""
    seen = np.flatnonzero(~lost_frames(sequence))
    return slice(seen[0], seen[-1] + 1) if seen.size else slice(0, 1)


def trim(sequence: ArrayLike) -> Array:
    """Drop lost frames from both ends, so that padding changes nothing. One frame always stays."""
    array = check_sequence(sequence)
    return array[seen_span(array)]


def fill_missing(sequence: ArrayLike) -> Array:
    """Fill lost frames and NaN values by straight lines in time, held level at the ends.

    A joint that is never seen is put at the mean of the others. A channel that is never seen,
    and a recording with no frame at all, become zero.

    Examples
    --------
    >>> fill_missing([[np.nan], [1.0], [np.nan], [3.0]]).ravel()
    array([1., 1., 2., 3.])
    """
    filled = check_sequence(sequence).copy()
    filled[lost_frames(filled)] = np.nan
    columns = filled.reshape(len(filled), -1)
    gaps = np.isnan(columns)
    if not gaps.any():
        return filled
    time = np.arange(len(filled))
    for column in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        seen = ~gaps[:, column]
        columns[:, column] = np.interp(time, time[seen], columns[seen, column])
    unseen = np.isnan(filled)
    centre = 0.0
    if filled.ndim == 3:
        n_seen = np.maximum((~unseen).sum(axis=1, keepdims=True), 1)
        centre = np.nansum(filled, axis=1, keepdims=True) / n_seen
    return np.where(unseen, centre, filled)


def centre_on_hips(sequence: ArrayLike, skeleton: Skeleton) -> Array:
    """Move the origin of every frame to the mean of its hip joints."""
    joints = check_joints(sequence, skeleton)
    return joints - joints[:, list(skeleton.hips)].mean(axis=1, keepdims=True)


def smooth(sequence: ArrayLike, window: int = 5) -> Array:
    """Apply a quadratic Savitzky–Golay filter along time.

    It equals `scipy.signal.savgol_filter(sequence, window, 2, axis=0)`. A sequence shorter than
    the window is fitted by one parabola. A window of 1 or 3 changes nothing.
    """
    if check_count("the smoothing window", window, high=1001) % 2 == 0:
        raise ValueError(f"the smoothing window must be odd, found {window}")
    array = check_sequence(sequence)
    columns = array.reshape(len(array), -1)
    if len(array) <= window:
        return (_parabola_fit(len(array)) @ columns).reshape(array.shape)
    fit, half = _parabola_fit(window), window // 2
    middle = np.lib.stride_tricks.sliding_window_view(columns, window, axis=0) @ fit[half]
    start, end = fit[:half] @ columns[:window], fit[half + 1 :] @ columns[-window:]
    return np.concatenate([start, middle, end]).reshape(array.shape)


@cache
def _parabola_fit(n_frames: int) -> Array:
    """The matrix that maps values to their least-squares parabola; scipy refits it every call."""
    powers = np.vander(np.linspace(-1, 1, n_frames), SMOOTHING_ORDER + 1)
    return np.asarray(powers @ np.linalg.pinv(powers))


def preprocess(sequence: ArrayLike, skeleton: Skeleton, window: int = 5) -> Array:
    """Trim, fill, centre and smooth one recording of shape `(frames, joints, 3)`."""
    return smooth(centre_on_hips(fill_missing(trim(sequence)), skeleton), window)


def body_parts(sequence: ArrayLike, skeleton: Skeleton) -> dict[str, Array]:
    """Split a recording into five `(frames, channels)` series. The head is left out."""
    joints = check_joints(sequence, skeleton)
    return {
        part: joints.take(indices, axis=1).reshape(len(joints), -1)
        for part, indices in skeleton.parts.items()
    }


def to_panel(X: Sequences, skeleton: Skeleton, n_frames: int = 40) -> Array:
    """The body parts as aeon takes them: `(recordings, channels, n_frames)`, stretched in time."""
    panel = []
    for x in X:
        channels = np.hstack(list(body_parts(preprocess(x, skeleton), skeleton).values())).T
        old, new = np.linspace(0, 1, channels.shape[1]), np.linspace(0, 1, n_frames)
        panel.append([np.interp(new, old, channel) for channel in channels])
    return np.array(panel)


def check_joints(sequence: ArrayLike, skeleton: Skeleton, where: str = "sequence") -> Array:
    """Return the recording if its frames are joints, in space or in a plane, of this skeleton."""
    joints = check_sequence(sequence, where)
    if joints.ndim != 3 or joints.shape[2] not in (2, 3):
        raise ValueError(
            f"{where}: with a skeleton, expected shape (frames, joints, 3), found {joints.shape}"
        )
    skeleton.check_joint_count(joints.shape[1], where)
    return joints
