"""Delay embedding, which makes states from a measured series, and the choice of its settings."""

# `rqa` imports this module, so scipy is imported only where it is used.

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from soesn._utils.types import Array
from soesn.checks import check_count, check_frames, check_number

MAX_EMBEDDED_VALUES = 20_000_000
_N_TESTED = 2000  # states whose neighbour is tested
_FALSE_JUMP, _FALSE_DISTANCE = 10, 2  # Kennel et al.'s R_tol and A_tol


def embed(series: ArrayLike, dimension: int = 1, delay: int = 1) -> Array:
    """Join `dimension` frames of a `(T,)` or `(T, channels)` series, `delay` apart, into a state.

    Examples
    --------
    >>> from soesn.embedding import embed
    >>> embed([0, 1, 2, 3, 4, 5], dimension=3, delay=2)
    array([[0., 2., 4.],
           [1., 3., 5.]])
    """
    dimension, delay = check_count("dimension", dimension), check_count("delay", delay)
    frames = check_frames(np.reshape(series, (-1, 1)) if np.ndim(series) == 1 else series, "series")
    if dimension == 1:
        return frames
    if (n_states := len(frames) - (dimension - 1) * delay) < 1:
        raise ValueError(
            f"dimension {dimension} at delay {delay} needs at least "
            f"{(dimension - 1) * delay + 1:,} frames, found {len(frames):,}"
        )
    if (n_values := n_states * dimension * frames.shape[1]) > MAX_EMBEDDED_VALUES:
        raise ValueError(
            f"the embedded states would hold {n_values:,} values; the limit is "
            f"{MAX_EMBEDDED_VALUES:,}. Use a lower dimension or a shorter series"
        )
    return np.hstack([frames[k * delay :][:n_states] for k in range(dimension)])


def mutual_information(series: ArrayLike, delay: int) -> float:
    """The mutual information between one channel and itself `delay` frames later, in nats.

    The joint density is a Gaussian kernel estimate with Scott's bandwidth. That gives lower values
    than a plain histogram, but a smoother curve over the delays, with fewer false minima.
    """
    from scipy.ndimage import gaussian_filter
    from scipy.special import entr

    values = _one_channel(series)
    pairs = embed(((values - values.mean()) / values.std()).clip(-4, 4), 2, delay)
    cells = ((pairs + 5) * 10).astype(int)  # 100 along each side, ten to a standard deviation
    counts = np.bincount(cells @ [100, 1], minlength=100**2).reshape(100, 100)
    joint = gaussian_filter(counts / len(pairs), sigma=10 * len(values) ** (-1 / 6))
    return float(entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum())


def choose_delay(series: ArrayLike, max_delay: int = 200) -> int:
    """The delay at the first minimum of `mutual_information` (Fraser & Swinney, 1986).

    The rule is for a smooth signal. For a map, whose values jump at every step, use a delay of 1.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.embedding import choose_delay
    >>> choose_delay(np.sin(2 * np.pi * np.arange(1000) / 40))  # a quarter of the period
    10
    """
    values = _one_channel(series)
    longest = min(check_count("max_delay", max_delay), len(values) // 3)
    curve = (mutual_information(values, delay) for delay in range(1, longest + 2))
    for delay, (here, after) in enumerate(pairwise(curve), start=1):
        if here <= after:
            return delay
    raise ValueError(
        f"the mutual information has no minimum up to a delay of {longest}; remove any trend, "
        "raise max_delay, or give a longer series"
    )


def false_neighbours(series: ArrayLike, dimension: int, delay: int, theiler: int = 1) -> float:
    """The share of states that one more dimension would separate from their nearest neighbour.

    These are the tests of Kennel, Brown & Abarbanel (1992). A neighbour is false if the next
    coordinate differs by over ten times their distance, or takes that distance past two standard
    deviations of the series. Up to 2,000 evenly spaced states are tested. A neighbour must be at
    least `theiler` frames away in time; `theiler` can be up to 1,000.
    """
    from scipy.spatial import KDTree

    values, theiler = _one_channel(series), check_count("theiler", theiler, high=1000)
    longer = embed(values, check_count("dimension", dimension) + 1, delay)
    states, added = longer[:, :-1], longer[:, -1]
    if len(states) < 2 * theiler:
        raise ValueError(
            f"dimension {dimension} at delay {delay} leaves too few of the {len(values):,} frames "
            "to find neighbours; use a longer series, or a smaller dimension or delay"
        )
    tested = np.arange(0, len(states), math.ceil(len(states) / _N_TESTED))
    distances, near = KDTree(states).query(states[tested], k=2 * theiler)
    first = np.arange(len(tested)), np.argmax(np.abs(near - tested[:, None]) >= theiler, axis=1)
    # Rounded values coincide, and then the least difference would count as an infinite jump.
    resolution = max(np.diff(np.unique(values)).min(), 1e-9 * values.std())
    distance = np.maximum(distances[first], resolution)
    jump = np.abs(added[tested] - added[near[first]])
    far = np.hypot(distances[first], jump) > _FALSE_DISTANCE * values.std()
    return float(np.mean((jump > _FALSE_JUMP * distance) | far))


def choose_dimension(
    series: ArrayLike,
    delay: int,
    *,
    tolerance: float = 0.01,
    max_dimension: int = 10,
    theiler: int = 1,
) -> int:
    """The lowest dimension whose share of `false_neighbours` is at most `tolerance`.

    If there is no such dimension, as for noise, a ValueError gives the lowest share that was found.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.embedding import choose_dimension
    >>> choose_dimension(np.sin(np.arange(1000) / 6), delay=9)  # a circle needs a plane
    2
    """
    tolerance, shares = check_number("tolerance", tolerance, zero=True, high=1), []
    for dimension in range(1, check_count("max_dimension", max_dimension) + 1):
        shares.append(false_neighbours(series, dimension, delay, theiler))
        if shares[-1] <= tolerance:
            return dimension
    raise ValueError(
        f"no dimension meets the tolerance: at best {min(shares):.1%} of the neighbours are false, "
        f"at dimension {np.argmin(shares) + 1}. The series may be noisy or short; smooth it, or "
        "raise tolerance"
    )


def _one_channel(series: ArrayLike) -> Array:
    frames = embed(series)
    if frames.shape[1] > 1:
        raise ValueError(f"series: has {frames.shape[1]} channels; pick one, as in series[:, 0]")
    if not np.ptp(frames):
        raise ValueError("series: is constant, so no delay or dimension can be chosen for it")
    return frames[:, 0]
