"""Bayesian optimisation: a Gaussian process and expected improvement (Snoek et al. 2012)."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from soesn._utils.types import Array
from soesn.checks import check_count
from soesn.search.jobs import (
    BUDGET,
    Finished,
    Job,
    Optimiser,
    Plan,
    Space,
    fresh_job,
    generator,
    until_finished,
)
from soesn.search.space import Axis

_N_CANDIDATES = 1000


class Surrogate:
    """A Gaussian process over a search space, fitted to finished trials.

    The kernel is Matérn 5/2 plus noise, on the unit cube with categories one-hot. Its length
    scale and noise are fitted within narrow bounds, since a few points cannot settle them.
    A failed trial counts as the worst one, so that the search moves away from it.
    """

    def __init__(self, space: Space, trials: Sequence[FrozenTrial]) -> None:
        self._space = space
        worst = min(trial.value for trial in trials if trial.value is not None)
        values = [worst if trial.value is None else trial.value for trial in trials]
        self.best_value = max(values)
        points = self._encode({name: [trial.params[name] for trial in trials] for name in space})
        kernel = Matern(0.5, (0.3, 3.0), nu=2.5) + WhiteKernel(1e-2, (1e-4, 1e-1))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._process = GaussianProcessRegressor(kernel, normalize_y=True).fit(points, values)

    def predict(self, params: Mapping[str, Sequence[Any]]) -> tuple[Array, Array, Array]:
        """Mean, standard deviation and expected improvement, given a column for each name."""
        mean, deviation = self._process.predict(self._encode(params), return_std=True)
        z = (mean - self.best_value) / deviation
        return mean, deviation, deviation * (z * norm.cdf(z) + norm.pdf(z))

    def _encode(self, params: Mapping[str, Sequence[Any]]) -> Array:
        columns: list[Any] = []
        for name, distribution in self._space.items():
            if isinstance(distribution, CategoricalDistribution):
                values = np.array(params[name], dtype=object)
                columns += [(values == choice) * np.sqrt(0.5) for choice in distribution.choices]
            else:
                columns.append(list(map(Axis(distribution).position, params[name])))
        return np.column_stack(columns).astype(float)


@dataclass(frozen=True, kw_only=True)
class BayesianOptimisation(Optimiser):
    """Independent short runs, in each of which a `Surrogate` chooses the later trials.

    Trials carry the user attributes `run`, `iteration` and `chosen_by` ("chance" or "model").
    The defaults are Lee & Loo's 25 runs of 5 iterations (§4.2).

    Parameters
    ----------
    n_runs, n_iterations
        The number of independent runs, and of trials in each. A run sees only its own trials.
    n_random
        How many trials at the start of a run are drawn at random, before there is anything to
        model.
    n_epochs
        The number of epochs in every trial.
    """

    n_runs: int = field(default=25, metadata=BUDGET)
    n_iterations: int = field(default=5, metadata=BUDGET)
    n_random: int = 2
    n_epochs: int = 64

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        runs = range(check_count("n_runs", self.n_runs))
        check_count("n_epochs", self.n_epochs)
        for iteration in range(check_count("n_iterations", self.n_iterations)):
            jobs = [self._job(run, iteration, space, finished, seed) for run in runs]
            yield from until_finished(jobs, finished)

    def _job(self, run: int, iteration: int, space: Space, finished: Finished, seed: int) -> Job:
        labels = {"run": run, "iteration": iteration, "chosen_by": "chance"}
        job = fresh_job(f"bo-{run}-{iteration}", space, self.n_epochs, seed, labels=labels)
        earlier = [finished[f"bo-{run}-{i}"] for i in range(iteration)]
        too_early = iteration < check_count("n_random", self.n_random)
        if too_early or job.name in finished or all(trial.value is None for trial in earlier):
            return job
        rng = generator(seed, f"{job.name} candidates")
        draws = {name: rng.random(_N_CANDIDATES).tolist() for name in sorted(space)}
        candidates = {name: list(map(Axis(space[name]).value, draws[name])) for name in space}
        best = Surrogate(space, earlier).predict(candidates)[2].argmax()
        params = {name: candidates[name][best] for name in space}
        return replace(job, params=params, labels=labels | {"chosen_by": "model"})
