"""Population-based training (Jaderberg et al. 2017)."""

from dataclasses import dataclass

from optuna.distributions import FloatDistribution
from optuna.trial import FrozenTrial

from soesn.checks import check_count, check_number
from soesn.search.jobs import (
    Finished,
    Job,
    Optimiser,
    Plan,
    Space,
    fresh_job,
    generator,
    merit,
    until_finished,
)


@dataclass(frozen=True, kw_only=True)
class PBT(Optimiser):
    """Train a population side by side, and between generations replace its worst members.

    A replaced member takes the weights, Adam's state and the hyperparameters of one of the best,
    and multiplies the learning rate by one of `factors`, even past the ends of its range. A failed
    member is always replaced. Each member's generation is one trial, with the user attributes
    `member`, `generation` and `parent`. The defaults are those of Lee & Loo §4.2.

    Parameters
    ----------
    n_members, n_generations
        The size of the population, and the number of equal stretches in its `n_epochs`.
    truncation
        The fraction of worst members that are replaced, and of best members that they copy.
    factors
        The perturbations of the learning rate.
    fixed
        Hyperparameters of the space that PBT does not search. They keep the model's own value.
    """

    n_members: int = 10
    n_generations: int = 5
    n_epochs: int = 64
    truncation: float = 0.2
    factors: tuple[float, ...] = (0.8, 1.2)
    fixed: tuple[str, ...] = ("n_filters",)

    def plan(self, space: Space, finished: Finished, seed: int) -> Plan:
        members = range(check_count("n_members", self.n_members, low=2))
        generations = check_count("n_generations", self.n_generations)
        n_epochs = check_count("n_epochs", self.n_epochs, low=generations)
        n_best = max(1, round(check_number("truncation", self.truncation, high=0.5) * len(members)))
        free = {name: space[name] for name in space if name not in self.fixed}
        reachable = free | {"learning_rate": self._reachable_rates(free)}

        population: list[FrozenTrial] = []
        for generation in range(generations):
            last_epoch = round(n_epochs * (generation + 1) / generations)
            ranked = [trial for trial in population if trial.value is not None]
            ranked.sort(key=lambda trial: merit(trial, "last"), reverse=True)
            if population and not ranked:
                return
            survivors = {trial.number for trial in ranked[: len(members) - n_best]}
            jobs = []
            for member in members:
                name = f"pbt-{member}-{generation}"
                details: dict = {
                    "resumable": generation < generations - 1,
                    "labels": {"member": member, "generation": generation},
                    "space": reachable,
                }
                if not population:
                    jobs.append(fresh_job(name, free, last_epoch, seed, **details))
                    continue
                parent, factor = population[member], 1.0
                if parent.number not in survivors:
                    rng = generator(seed, name)
                    parent = ranked[rng.integers(min(n_best, len(ranked)))]
                    factor = float(rng.choice(self.factors))
                params = parent.params | {"learning_rate": parent.params["learning_rate"] * factor}
                origin = parent.user_attrs
                jobs.append(Job(name, params, last_epoch, origin["seed"], origin["job"], **details))
            yield from until_finished(jobs, finished)
            population = [finished[job.name] for job in jobs]

    def _reachable_rates(self, space: Space) -> FloatDistribution:
        """A range that holds every perturbed rate, since Optuna refuses a value outside one."""
        rates = space.get("learning_rate")
        if not isinstance(rates, FloatDistribution):
            raise ValueError(
                "PBT perturbs learning_rate, so the space needs a range for it, such as (0.001, "
                f"0.003); found {rates}"
            )
        factors = [1.0, *(check_number("a factor", factor) for factor in self.factors)]
        low, high = (f**self.n_generations for f in (min(factors), max(factors)))
        return FloatDistribution(rates.low * low, rates.high * high, log=rates.log)
