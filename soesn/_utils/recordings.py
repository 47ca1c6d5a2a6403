"""The steps behind `soesn.preprocessing`, for recordings that have been checked already."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import savgol_filter

from soesn._utils.types import Array
from soesn.skeleton import Skeleton

SMOOTHING_ORDER = 2


def lost_frames(sequence: Array) -> NDArray[np.bool_]:
    """Mark the frames that hold only NaN or, if they are frames of joints, only zeros and NaN."""
    absent = np.isnan(sequence) | (sequence == 0) if sequence.ndim == 3 else np.isnan(sequence)
    return np.asarray(absent.reshape(len(sequence), -1).all(axis=1))


def seen_span(sequence: Array) -> slice:
    """From the first frame that is not lost to the last; the very first frame if all are."""
    seen = np.flatnonzero(~lost_frames(sequence))
    return slice(seen[0], seen[-1] + 1) if seen.size else slice(0, 1)


def trim(sequence: Array) -> Array:
    """Drop lost frames from both ends."""
    return sequence[seen_span(sequence)]


def fill_missing(sequence: Array) -> Array:
    """Interpolate in time. What is never seen goes to the mean of the other joints, or to zero."""
    filled = sequence.copy()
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


def centre_on_hips(joints: Array, skeleton: Skeleton, each_frame: bool = True) -> Array:
    """Move the origin to the mean of the hips: in each frame, or over the whole recording."""
    hips = joints[:, list(skeleton.hips)]
    return joints - hips.mean(axis=1 if each_frame else (0, 1), keepdims=True)


def smooth(sequence: Array, window: int) -> Array:
    """Apply a Savitzky–Golay filter along time, with the window cut to the sequence's length."""
    window = min(window, len(sequence))
    return np.asarray(savgol_filter(sequence, window, min(SMOOTHING_ORDER, window - 1), axis=0))


def body_parts(joints: Array, skeleton: Skeleton) -> dict[str, Array]:
    """Each body part's joints, as a `(frames, channels)` series."""
    return {
        part: joints.take(indices, axis=1).reshape(len(joints), -1)
        for part, indices in skeleton.parts.items()
    }
