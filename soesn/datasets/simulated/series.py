"""Time series with no body, which stand in for the UEA problems on a machine without them."""

from itertools import product

import numpy as np

from soesn.datasets.dataset import Dataset, Frames, stratified
from soesn.datasets.uea import official

TITLE = "Simulated sensors"

_PHASES = {
    "sine": lambda progress: 3 * progress,
    "faster sine": lambda progress: 5 * progress,
    "rising chirp": lambda progress: 4 * progress**2,
    "falling chirp": lambda progress: 4 * (1 - progress) ** 2,
}
_N_CHANNELS = 6
_CASES_A_CLASS = 10


def simulate_series(random_state: int = 0) -> Dataset:
    """Two sines and two chirps on six noisy channels, in cases of 30 to 50 frames.

    `splits()` has one fold, with ten training cases and ten test cases of each class.

    Examples
    --------
    >>> from soesn.datasets import simulate_series
    >>> data = simulate_series()
    >>> [len(part) for part in data.splits()[0]], data.X[0].shape[1]
    ([40, 40], 6)
    """
    rng = np.random.default_rng(random_state)
    plan = list(product(("train", "test"), _PHASES, range(_CASES_A_CLASS)))
    ids = np.array([f"{part}_{number}" for number, (part, _, _) in enumerate(plan, start=1)])
    return Dataset(
        name="simulated_series",
        title=TITLE,
        X=[_oscillate(kind, rng) for _, kind, _ in plan],
        y=np.array([kind for _, kind, _ in plan]),
        subjects=ids,
        ids=ids,
        skeleton=None,
        protocols={"official": official, "stratified": stratified},
    )


def _oscillate(kind: str, rng: np.random.Generator) -> Frames:
    progress = np.linspace(0, 1, int(rng.integers(30, 51)))[:, None]
    turns = _PHASES[kind](progress) * rng.uniform(0.9, 1.1) + rng.uniform(size=_N_CHANNELS)
    waves = rng.uniform(0.5, 1.5, _N_CHANNELS) * np.sin(2 * np.pi * turns)
    return waves + rng.normal(0, 0.4, waves.shape)
