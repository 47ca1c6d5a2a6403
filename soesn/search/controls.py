"""Searches that train every configuration to the end: random, grid, and any Optuna sampler."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from soesn.checks import check_count
from soesn.search.jobs import (
    BUDGET,
    Finished,
    Job,
    Optimiser,
    Plan,
    Space,
    fresh_job,
    until_finished,
)
from soesn.search.store import quiet_optuna


@dataclass(frozen=True, kw_only=True)
class RandomSearch(Optimiser):
    """Independent random configurations: the baseline that any optimiser has to beat."""

    n_trials: int = field(default=10, metadata=BUDGET)
    n_epochs: int = 64

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        check_count("n_epochs", self.n_epochs)
        trials = range(check_count("n_trials", self.n_trials))
        jobs = [fresh_job(f"random-{i}", space, self.n_epochs, seed) for i in trials]
        return until_finished(jobs, finished)


@dataclass(frozen=True, kw_only=True)
class GridSearch(Optimiser):
    """Every combination of listed values, from one seed. This stands for tuning by hand.

    With an empty space it trains the model as it is, and chooses only the epoch.
    """

    n_epochs: int = 64

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        check_count("n_epochs", self.n_epochs)
        axes = {}
        for name, distribution in space.items():
            if not isinstance(distribution, CategoricalDistribution):
                raise ValueError(f"a grid needs a list of values for {name}, found {distribution}")
            axes[name] = distribution.choices
        points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
        jobs = [Job(f"grid-{i}", point, self.n_epochs, seed) for i, point in enumerate(points)]
        return until_finished(jobs, finished)


@dataclass(frozen=True)
class SamplerSearch(Optimiser):
    """Let an Optuna sampler, such as `CuckooSampler`, choose one configuration after another.

    `sampler` is a class, or a `functools.partial` of one, that takes `seed=`. A configuration
    that it proposes twice is trained once.
    """

    sampler: Callable[..., BaseSampler]
    n_trials: int = field(default=10, kw_only=True, metadata=BUDGET)
    n_epochs: int = field(default=64, kw_only=True)

    def __post_init__(self) -> None:
        # Nothing else has a description that another process could compare with its own.
        if not isinstance(getattr(self.sampler, "func", self.sampler), type):
            raise ValueError(
                "sampler must be a class, or a partial such as "
                f"functools.partial(CuckooSampler, n_nests=8), found {self.sampler!r}"
            )

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        check_count("n_epochs", self.n_epochs)
        # The sampler works on a private study, which a resumed search replays from the start.
        with quiet_optuna():
            private = optuna.create_study(direction="maximize", sampler=self.sampler(seed=seed))
        jobs: dict[str, Job] = {}
        for i in range(check_count("n_trials", self.n_trials)):
            asked = private.ask(dict(space))
            job = replace(fresh_job(f"sampled-{i}", {}, self.n_epochs, seed), params=asked.params)
            job = jobs.setdefault(repr(asked.params), job)
            yield from until_finished([job], finished)
            value = finished[job.name].value
            with quiet_optuna():
                private.tell(asked, value, TrialState.FAIL if value is None else None)
