"""Series that were padded to one length, with zeros or with their last frame."""

import numpy as np
from numpy.typing import NDArray

from soesn._utils.types import Array, Integers
from soesn.models.multiview.agreement import agreement

_RARE = 0.02  # the share of frames before the padding that may repeat the one before
_TELLING_LENGTH = 0.8  # its agreement within classes


def without_padding(series: Array) -> Array:
    """A `(frames, channels)` series with NaN for its last frames, if several are all the same."""
    end = _end(series)
    return np.where(np.arange(len(series))[:, None] < end, series, np.nan)


def is_padded(X: list[Array], labels: Integers) -> bool:
    """Whether series of one length mostly end in a run of equal frames, and have no other runs.

    If the place where the run starts all but gives the class, it is part of the signal.
    """
    ends = np.array([*map(_end, X)])
    if any(len(x) != len(X[0]) for x in X) or np.mean(ends < len(X[0])) <= 0.5:
        return False
    repeats = sum(_repeats(x[:end]).sum() for x, end in zip(X, ends, strict=True))
    is_telling = agreement(ends - ends.mean(), labels) > _TELLING_LENGTH
    return bool(repeats < _RARE * ends.sum() and not is_telling)


def _repeats(series: Array) -> NDArray[np.bool_]:
    return np.asarray((series[1:] == series[:-1]).all(axis=1))


def _end(series: Array) -> int:
    """The frames before a last run of equal ones. A constant series keeps all of them."""
    changes = np.flatnonzero(~_repeats(series))
    has_run = changes.size and changes[-1] < len(series) - 2
    return int(changes[-1]) + 1 if has_run else len(series)
