"""Lists of points, each a dictionary of an experiment's arguments."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

import soesn
from soesn.checks import check_choice

Point = dict[str, Any]

PROFILES = ("paper", "quick")


def grid(base_points: Iterable[Mapping[str, Any]] = ({},), /, **axes: Any) -> list[Point]:
    """Return every combination of the axes' values, once for each of ``base_points``.

    Parameters
    ----------
    base_points : iterable of dict, optional
        Points to cross with the axes, such as those of :func:`folds`.
    **axes
        The values of each parameter. A string or a scalar counts as a single value.

    Examples
    --------
    >>> from soesn.results import grid
    >>> grid(reservoir="sorn", seed=range(2))
    [{'reservoir': 'sorn', 'seed': 0}, {'reservoir': 'sorn', 'seed': 1}]
    >>> len(grid(grid(a=[1, 2]) + grid(a=3, b=4), seed=range(5)))
    15
    """
    columns = [_values(axis) for axis in axes.values()]
    points = []
    for base in base_points:
        if repeated := sorted(base.keys() & axes.keys()):
            raise ValueError(
                f"{', '.join(repeated)}: given both as an axis and in {dict(base)}; give each "
                "parameter once"
            )
        points += [{**base, **dict(zip(axes, row, strict=True))} for row in product(*columns)]
    return points


def folds(dataset_names: str | Iterable[str]) -> list[Point]:
    """Return a point ``{"dataset": name, "fold": i}`` for each fold of each dataset."""
    return [
        {"dataset": name, "fold": fold}
        for name in _values(dataset_names)
        for fold in range(soesn.datasets.n_folds(name))
    ]


def picker(profile: str) -> Callable[..., Any]:
    """Return `pick(given, paper=, quick=)`, which gives a parameter its value under `profile`.

    A value that the reader has given, which is any but None, wins over the profile's.

    Examples
    --------
    >>> from soesn.results import picker
    >>> pick = picker("quick")
    >>> pick(None, paper=5, quick=1), pick(4, paper=5, quick=1)
    (1, 4)
    """
    check_choice("profile", profile, PROFILES)

    def pick(given: Any, *, paper: Any, quick: Any) -> Any:
        if given is not None:
            return given
        return paper if profile == "paper" else quick

    return pick


def _values(axis: Any) -> list[Any]:
    if isinstance(axis, str | Mapping) or not isinstance(axis, Iterable):
        return [axis]
    return [value.item() if isinstance(value, np.generic) else value for value in axis]
