"""Clips: recordings with their gaps filled, and stretched to a given length."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from soesn._utils import recordings
from soesn._utils.types import Array
from soesn.skeleton import Hand, Skeleton

_PACE, _CUT, _EXTENT, _SKEW = 0.4, 0.15, 0.15, 0.13  # how far `distort` goes


@lru_cache(maxsize=1024)
def stretching(n_frames: int, length: int) -> sparse.csr_array:
    """The `(length, n_frames)` weights that stretch a recording to `length` frames.

    They interpolate linearly and, when shrinking, average the frames in between.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.models.multiview.clips import stretching
    >>> stretching(2, 3) @ np.array([0.0, 1.0])
    array([0. , 0.5, 1. ])
    """
    centres = np.linspace(0, n_frames - 1, length)[:, None]
    reach = max(1.0, (n_frames - 1) / max(length - 1, 1))
    frames = np.floor(centres) + np.arange(-np.ceil(reach), np.ceil(reach) + 1)
    weights = np.maximum(1 - np.abs(frames - centres) / reach, 0)
    weights *= (frames >= 0) & (frames < n_frames)
    weights /= weights.sum(axis=1, keepdims=True)
    used = np.nonzero(weights)
    places = used[0], frames[used].astype(int)
    return sparse.csr_array((weights[used], places), shape=(length, n_frames))


def tracked(sequence: Array, skeleton: Skeleton | None) -> Array:
    """The recording with NaN wherever the tracker saw nothing. A series comes back flat.

    Trackers put a joint that they lose at the origin. But if the origin lies within the body, a
    joint of the trunk or the hips that never leaves it is the centre of the coordinates.
    """
    if skeleton is None:
        return sequence.reshape(len(sequence), -1)
    if sequence.all():
        return sequence
    lost = (sequence == 0).all(axis=2)
    central = [*skeleton.trunk, *skeleton.hips]
    present = ~lost & ~np.isnan(sequence).any(axis=2)
    points = sequence[present]
    reach = 2 if isinstance(skeleton, Hand) else 0.5  # A wrist lies at the edge of its hand.
    if len(points) and np.linalg.norm(points.mean(axis=0)) < reach * np.ptp(points, axis=0).max():
        lost[:, central] &= present[:, central].any(axis=0) | ~present.any(axis=1, keepdims=True)
    return np.where(lost[:, :, None], np.nan, sequence)


def to_clip(sequence: Array, n_frames: int, smoothing_window: int = 1) -> tuple[Array, int]:
    """Trim, fill and stretch one recording, and say how many frames it had after trimming.

    A joint or channel that is never seen stays NaN.
    """
    unseen = None
    if (gaps := np.isnan(sequence)).any():
        unseen = gaps.all(axis=0)
        sequence = recordings.fill_missing(recordings.trim(sequence))
    if smoothing_window != 1:
        sequence = recordings.smooth(sequence, smoothing_window)
    clip = stretching(len(sequence), n_frames) @ sequence.reshape(len(sequence), -1)
    clip = clip.reshape(n_frames, *sequence.shape[1:])
    return clip if unseen is None else np.where(unseen, np.nan, clip), len(sequence)


def distort(clips: Array, rng: np.random.Generator) -> Array:
    """The same bodily actions as someone else might do them: at another pace, size and angle."""
    n_clips, n_frames = clips.shape[:2]
    pace = np.exp(_PACE * stretching(4, n_frames) @ rng.normal(size=(4, n_clips))).T
    times = pace.cumsum(axis=1) - pace[:, :1]
    start, end = rng.uniform(-_CUT, _CUT, (2, n_clips, 1))
    times = np.clip(start + (1 + end - start) * times / times[:, -1:], 0, 1) * (n_frames - 1)
    before = np.minimum(times.astype(int), n_frames - 2)
    flat, rows = clips.reshape(n_clips, n_frames, -1), np.arange(n_clips)[:, None]
    past = (times - before)[:, :, None]
    warped = flat[rows, before] * (1 - past) + flat[rows, before + 1] * past
    mean = warped.mean(axis=1, keepdims=True)
    warped = mean + (warped - mean) * np.exp(_EXTENT * rng.normal(size=(n_clips, 1, 1)))
    n_axes = clips.shape[3]
    skew = np.eye(n_axes) + _SKEW * rng.normal(size=(n_clips, n_axes, n_axes))
    return np.asarray(warped.reshape(n_clips, -1, n_axes) @ skew).reshape(clips.shape)
