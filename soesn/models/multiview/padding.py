"""Series that were padded to one length, with zeros or with their last frame."""

import numpy as np
from numpy.typing import NDArray

from soesn._utils.types import Array, Integers
from soesn.models.multiview.agreement import agreement

_RARE = 0.02  # the share of frames before the padding that may repeat the one before
_TELLING_LENGTH, _TELLING_VALUE = 0.8, 0.4  # their agreement within classes


def without_padding(series: Array) -> Array:
    """A `(frames, channels)` series with NaN for a last run of zeros, or of repeats of a frame."""
    return np.where(np.arange(len(series))[:, None] < _end(series), series, np.nan)


def is_padded(X: list[Array], labels: Integers) -> bool:
    """Whether series of one length mostly end in a run of equal frames, and have no other runs.

    A run whose place or value goes with the class is part of the signal.
    """
    if any(len(x) != len(X[0]) for x in X):
        return False
    ends, last = np.array([*map(_end, X)]), np.nan_to_num([x[-1] for x in X])
    last -= last[0]  # so that equal frames centre to exactly zero
    repeats = sum(_repeats(x[:end]).sum() for x, end in zip(X, ends, strict=True))
    return bool(
        np.mean(ends < len(X[0])) > 0.5
        and repeats < _RARE * ends.sum()
        and agreement(ends - ends.mean(), labels) < _TELLING_LENGTH
        and agreement(last - last.mean(axis=0), labels) < _TELLING_VALUE
    )


def _repeats(series: Array) -> NDArray[np.bool_]:
    filled = np.nan_to_num(series)
    return np.asarray((filled[1:] == filled[:-1]).all(axis=1))


def _end(series: Array) -> int:
    """Where the padding starts. A constant series has none."""
    changes = np.flatnonzero(~_repeats(series))
    if not changes.size or changes[-1] == len(series) - 2:
        return len(series)
    return int(changes[-1]) + 1 + bool(np.nan_to_num(series[-1]).any())
