"""Where frames are missing, judged by the numbers or times of those that are there."""

import numpy as np
from numpy.typing import NDArray

GAP = 1.75
"""A step this many times the usual one has lost a frame. A clock's jitter stays below it."""


def frames_advanced(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """By how many frames each step of one recording's clock moves on: 1, or more across a gap.

    Rows that keep no steady rate, such as events or bursts, have no gaps.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.datasets.timeline import frames_advanced
    >>> frames_advanced(np.diff([1.0, 2, 3, 9, 10])).tolist()
    [1.0, 1.0, 6.0, 1.0]
    """
    closed = np.ones(len(steps))
    if not len(steps):
        return closed
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    near = np.abs(steps - usual) <= usual / 4
    if steps.min() == 1 and usual <= 3 and not (steps % 1).any():  # A count that lost many frames.
        usual = 1
    elif near.mean() >= 0.5:
        usual = steps[near].mean()  # Rounded times, such as 33, 33 and 34 ms, give 33.3.
    else:
        return closed
    advanced = np.where(steps >= GAP * usual, np.round(steps / usual), 1)
    in_bursts = (advanced > 1).sum() >= max(5, len(steps) / 20) and advanced.mean() > 3
    return closed if in_bursts else advanced
