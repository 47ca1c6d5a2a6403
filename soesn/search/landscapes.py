"""Standard test functions as Optuna objectives, each with its minimum in a random place."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from optuna.trial import BaseTrial

from soesn._utils.types import Array
from soesn.checks import check_choice, check_count

KINDS = ("continuous", "mixed", "integer")
SIDE = 200
"""Every parameter runs from 0 to this."""


def _sphere(z: Array) -> Array:
    return (z**2).sum(axis=-1)


def _rosenbrock(z: Array) -> Array:
    x, following = z[..., :-1] + 1, z[..., 1:] + 1
    return (100 * (following - x**2) ** 2 + (x - 1) ** 2).sum(axis=-1)


def _ellipsoid(z: Array) -> Array:
    return (np.logspace(0, 2, z.shape[-1]) * z**2).sum(axis=-1)


def _rastrigin(z: Array) -> Array:
    return (z**2 + 10 * (1 - np.cos(2 * np.pi * z))).sum(axis=-1)


def _ackley(z: Array) -> Array:
    radius, ripple = np.sqrt((z**2).mean(axis=-1)), np.cos(2 * np.pi * z).mean(axis=-1)
    return 20 * (1 - np.exp(-0.2 * radius)) + (np.exp(1.0) - np.exp(ripple))


def _griewank(z: Array) -> Array:
    waves = np.cos(z / np.sqrt(np.arange(1, z.shape[-1] + 1)))
    return (z**2).sum(axis=-1) / 4000 + (1 - waves.prod(axis=-1))


# The function, the width of its domain, whether we rotate it, and its kind of parameters.
_FUNCTIONS: dict[str, tuple[Callable[[Array], Array], float, bool, str]] = {
    "sphere": (_sphere, 10.24, False, "continuous"),
    "Rosenbrock": (_rosenbrock, 4.096, False, "mixed"),
    "ellipsoid": (_ellipsoid, 10.24, True, "integer"),
    "Rastrigin": (_rastrigin, 10.24, False, "continuous"),
    "Ackley": (_ackley, 65.536, True, "mixed"),
    "Griewank": (_griewank, 1200.0, False, "integer"),
}
NAMES = tuple(_FUNCTIONS)
"""Three smooth functions, then three with many valleys; each three has one of every kind."""


class Landscape:
    """A test function of parameters in [0, 200], whose minimum is 0. Call it with a trial.

    Parameters
    ----------
    name : str
        One of `NAMES`. The ellipsoid and Ackley's function are rotated, so that their parameters
        cannot be tuned one at a time.
    n_params : int
        The number of parameters, from 2 to 1,000.
    seed : int
        Draws the minimum, at whole numbers from 30 to 170, and the rotation.
    kind : {"continuous", "mixed", "integer"}, optional
        "mixed" makes every second parameter an integer. Each function has its own default.

    Examples
    --------
    >>> from soesn.search.landscapes import Landscape
    >>> landscape = Landscape("Rastrigin", n_params=4, seed=0)
    >>> float(landscape.height(landscape.minimum))
    0.0
    """

    def __init__(self, name: str, n_params: int, seed: int, kind: str | None = None) -> None:
        check_choice("name", name, NAMES)
        self._function, width, self.rotated, default_kind = _FUNCTIONS[name]
        self.kind = kind or default_kind
        check_choice("kind", self.kind, KINDS)
        n = check_count("n_params", n_params, low=2, high=1000)
        rng = np.random.default_rng([check_count("seed", seed, low=0), NAMES.index(name)])
        self.minimum = rng.integers(30, 171, size=n)
        turn = np.linalg.qr(rng.normal(size=(n, n)))[0] if self.rotated else np.eye(n)
        self._matrix = turn * width / SIDE
        self._is_integer = {
            f"x{i}": self.kind == "integer" or (self.kind == "mixed" and i % 2 == 1)
            for i in range(n)
        }

    def height(self, x: ArrayLike) -> Array:
        """The function at points of shape (..., n_params)."""
        return self._function((np.asarray(x) - self.minimum) @ self._matrix)

    def __call__(self, trial: BaseTrial) -> float:
        x = [
            trial.suggest_int(name, 0, SIDE) if is_integer else trial.suggest_float(name, 0, SIDE)
            for name, is_integer in self._is_integer.items()
        ]
        return float(self.height(x))
