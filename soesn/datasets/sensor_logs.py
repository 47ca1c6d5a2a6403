"""A home's sensor log as a dataset: each step is classified from the window that ends with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from soesn.checks import check_count
from soesn.datasets.dataset import Dataset, Frames, Split

MAX_VALUES = 100_000_000
"""The most steps times channels in a log, and the same for one window."""


def log_dataset(
    name: str,
    title: str,
    steps: Frames,
    *,
    y: ArrayLike,
    subjects: ArrayLike,
    ids: ArrayLike,
    columns: Sequence[str],
    shares: tuple[int, int, int],
    window: int,
) -> Dataset:
    """One recording for each row of `steps`, split in order into three blocks by `shares`."""
    return Dataset(
        name=name,
        title=title,
        X=_windows(steps, window),
        y=np.asarray(y),
        subjects=np.asarray(subjects),
        ids=np.asarray(ids),
        skeleton=None,
        columns=tuple(columns),
        protocols={
            "test": partial(_first_block_and, block=2, shares=shares),
            "validation": partial(_first_block_and, block=1, shares=shares),
        },
    )


def with_window(data: Dataset, window: int) -> Dataset:
    """The same log, with each step seen through a window of another length.

    A window holds a step and those before it. Before the log begins, every channel is zero.

    Examples
    --------
    >>> from soesn.datasets import with_window
    >>> from soesn import datasets
    >>> with_window(datasets.load("simulated_home"), 3).X[0].shape
    (3, 8)
    """
    if "validation" not in data.protocols:
        raise ValueError(f"{data.title} is not a sensor log, so it has no windows")
    return replace(data, X=_windows(np.array([x[-1] for x in data.X]), window))


def one_hot(indices: ArrayLike, n_channels: int, where: str) -> Frames:
    """A row for each index, with a 1 in that channel."""
    indices = np.asarray(indices)
    check_size(len(indices), n_channels, where)
    steps = np.zeros((len(indices), n_channels))
    steps[np.arange(len(indices)), indices] = 1
    return steps


def check_size(n_steps: int, n_channels: int, where: str) -> None:
    """Refuse a log before it is laid out in memory."""
    if n_steps * n_channels > MAX_VALUES:
        raise ValueError(
            f"{where}: {n_steps:,} steps of {n_channels:,} channels are past the limit of "
            f"{MAX_VALUES:,} values"
        )


def _windows(steps: Frames, window: int) -> list[Frames]:
    """Views of one padded copy, so that a long window takes no more memory than a short one."""
    check_count("window", window, high=MAX_VALUES // steps.shape[1])
    padded = np.pad(steps, [(window - 1, 0), (0, 0)])
    return list(sliding_window_view(padded, window, axis=0).swapaxes(1, 2))


def _first_block_and(data: Dataset, block: int, shares: tuple[int, int, int]) -> list[Split]:
    ends = np.cumsum(shares) * len(data) // sum(shares)
    blocks = np.split(np.arange(len(data)), ends[:-1])
    if not all(map(len, blocks)):
        raise ValueError(
            f"{data.title}: {len(data)} steps are too few to split into training, validation and "
            "test sets"
        )
    return [(blocks[0], blocks[block])]
