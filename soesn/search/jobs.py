"""What an optimiser is: a plan of jobs, each of which becomes one Optuna trial."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from soesn.search.space import Axis

Space = Mapping[str, BaseDistribution]
Finished = Mapping[str, FrozenTrial]

# Marks a setting that may be raised when a stored study is resumed.
BUDGET = {"budget": True}


@dataclass(frozen=True)
class Job:
    """Train with `params` until `last_epoch`: from scratch, or from where job `parent` stopped.

    The name is unique in a study. `labels` become the trial's user attributes. Only a
    `resumable` job can be a parent. `space` replaces the study's distributions for this trial.
    """

    name: str
    params: dict[str, Any]
    last_epoch: int
    seed: int
    parent: str | None = None
    resumable: bool = False
    labels: dict[str, Any] = field(default_factory=dict)
    space: Space | None = None


Plan = Iterator[Sequence[Job]]


class Optimiser(ABC):
    """The interface of every search method. Subclasses are frozen dataclasses of settings."""

    @abstractmethod
    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        """Yield, again and again, the jobs that could start now, the most urgent first.

        After each yield one of them is run, here or by another worker, and `finished` is brought
        up to date. A plan must follow from its arguments alone: that is what lets a study resume
        and workers agree.
        """


def until_finished(jobs: Sequence[Job], finished: Finished) -> Plan:
    """The plan that runs all of `jobs`, in any order."""
    while jobs := [job for job in jobs if job.name not in finished]:
        yield jobs


def merit(trial: FrozenTrial, at: str = "best") -> tuple[float, float]:
    """Rank a trial at its "best" or "last" epoch: by accuracy, and on a tie by lower loss."""
    if trial.value is None:
        return -np.inf, -np.inf
    return trial.user_attrs[f"{at}_accuracy"], -trial.user_attrs[f"{at}_loss"]


def generator(seed: int, name: str) -> np.random.Generator:
    """A job's own random numbers, the same whenever and wherever it runs."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def fresh_job(name: str, space: Space, last_epoch: int, seed: int, /, **details: Any) -> Job:
    """A job with random parameters and its own initial weights."""
    rng = generator(seed, name)
    params = {key: Axis(space[key]).value(rng.random()) for key in sorted(space)}
    return Job(name, params, last_epoch, int(rng.integers(2**31)), **details)
