"""Sensor events that stand in for a smart home's log on a machine without one."""

import numpy as np

from soesn.checks import check_count
from soesn.datasets.dataset import Dataset
from soesn.datasets.sensor_logs import log_dataset, one_hot

TITLE = "Simulated home"

_SENSORS = ("hall", "kitchen", "table", "tap", "burner", "cupboard", "phone", "fridge")
# A task is a round of sensors. Two tasks share theirs, and differ only in the order.
_ROUNDS = {
    "phone call": ("hall", "table", "phone", "table"),
    "cook": ("fridge", "kitchen", "burner", "cupboard"),
    "lay the table": ("cupboard", "kitchen", "table", "tap"),
    "clean": ("tap", "table", "kitchen", "cupboard"),
}
_STRAY_SHARE = 0.15


def simulate_home(n_subjects: int = 12, window: int = 8, random_state: int = 0) -> Dataset:
    """A simulated home with eight sensors, in which each person does four tasks in a random order.

    A task fires its sensors in turn, 15 to 40 times, and some of the events come from a random
    sensor instead. Each event is one recording. The first half is the training set, the third
    quarter the validation set and the last quarter the test set.

    Examples
    --------
    >>> from soesn.datasets import simulate_home
    >>> data = simulate_home(n_subjects=2, window=5)
    >>> data.X[0].shape, len(set(data.y))
    ((5, 8), 4)
    """
    check_count("n_subjects", n_subjects, high=10_000)
    rng = np.random.default_rng(random_state)
    fired, y, subjects = [], [], []
    for subject in range(1, n_subjects + 1):
        for task in rng.permutation(list(_ROUNDS)):
            n_events = rng.integers(15, 41)
            planned = np.resize([_SENSORS.index(sensor) for sensor in _ROUNDS[task]], n_events)
            strays = rng.integers(len(_SENSORS), size=n_events)
            fired += np.where(rng.random(n_events) < _STRAY_SHARE, strays, planned).tolist()
            y += [task] * n_events
            subjects += [subject] * n_events
    return log_dataset(
        "simulated_home",
        TITLE,
        one_hot(fired, len(_SENSORS), TITLE),
        y=y,
        subjects=subjects,
        ids=[f"event {number}" for number in range(1, len(y) + 1)],
        columns=_SENSORS,
        shares=(2, 1, 1),
        window=window,
    )
