"""Particle swarm and grey wolf search: the future work of Tong & Yu's section 5.

They are two more move rules on the population code of `CuckooSampler`, so they round, stay in
bounds, avoid repeats, resume and run in parallel as it does. Members take the trials in turn.
"""

import numpy as np

from soesn._utils.types import Array
from soesn.checks import check_count, check_number
from soesn.search.population import FAILED, MAX_POPULATION, Point, Population, PopulationSampler


class _Swarm(Population):
    def __init__(self, size: int, inertia: float, attraction: float) -> None:
        super().__init__(size)
        self.inertia, self.attraction = inertia, attraction
        self.previous: list[Point | None] = [None] * size
        self.own_best: list[Point | None] = [None] * size

    def propose(self, number: int, rng: np.random.Generator) -> Array:
        i = number % len(self.members)
        x = self.locate(self.members[i], rng)
        # The velocity is the last move as it was made, after rounding and the bounds.
        velocity = x - self.locate(self.previous[i], rng) if self.previous[i] else 0.0
        goals = [self.locate(self.own_best[i] or self.best, rng), self.locate(self.best, rng)]
        pulls = rng.random((2, len(x))) * (goals - x)
        return x + self.inertia * velocity + self.attraction * pulls.sum(axis=0)

    def update(self, number: int, point: Point) -> None:
        i = number % len(self.members)
        self.previous[i], self.members[i] = self.members[i], point
        own_best = self.own_best[i]
        if point.cost < (own_best.cost if own_best else FAILED):
            self.own_best[i] = point


class _Pack(Population):
    def __init__(self, size: int, n_trials: int) -> None:
        super().__init__(size)
        self.n_trials = n_trials
        self.leaders: list[Point] = []

    def propose(self, number: int, rng: np.random.Generator) -> Array:
        # The rule scales positions, so it depends on the origin. We put that in the middle of the
        # ranges, where its authors' test functions have it.
        x = self.locate(self.members[number % len(self.members)], rng) - 0.5
        leaders = np.array([self.locate(leader, rng) for leader in self.leaders]) - 0.5
        a = 2 * (1 - number % self.n_trials / self.n_trials)
        A, C = rng.uniform(-a, a, leaders.shape), rng.uniform(0, 2, leaders.shape)
        return (leaders - A * np.abs(C * leaders - x)).mean(axis=0) + 0.5

    def update(self, number: int, point: Point) -> None:
        self.members[number % len(self.members)] = point
        if point.cost < FAILED:
            self.leaders = sorted([*self.leaders, point], key=lambda leader: leader.cost)[:3]


class ParticleSwarmSampler(PopulationSampler):
    """Particle swarm optimisation (Kennedy & Eberhart, 1995) as an Optuna sampler.

    A particle at x moves by v ← w v + c r₁ (own best − x) + c r₂ (swarm's best − x), with r₁ and
    r₂ uniform on [0, 1] in each coordinate. The defaults of w and c are Clerc and Kennedy's.

    Parameters
    ----------
    n_particles : int
        The size of the swarm.
    inertia : float
        w, the share of its velocity that a particle keeps.
    attraction : float
        c, the pull of each of the two best points.
    avoid_repeats, seed
        As for `CuckooSampler`.

    Examples
    --------
    >>> from soesn import ParticleSwarmSampler
    >>> import optuna
    >>> study = optuna.create_study(sampler=ParticleSwarmSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_int("x", 0, 100) - 17) ** 2, n_trials=60)
    >>> study.best_params
    {'x': 17}
    """

    def __init__(
        self,
        *,
        n_particles: int = 10,
        inertia: float = 0.7298,
        attraction: float = 1.49618,
        avoid_repeats: bool = True,
        seed: int | None = None,
    ) -> None:
        self.n_particles = check_count("n_particles", n_particles, low=2, high=MAX_POPULATION)
        self.inertia = check_number("inertia", inertia, zero=True, high=1)
        self.attraction = check_number("attraction", attraction, high=4)
        super().__init__(size=self.n_particles, seed=seed, avoid_repeats=avoid_repeats)

    def new_population(self) -> Population:
        return _Swarm(self.n_particles, self.inertia, self.attraction)


class GreyWolfSampler(PopulationSampler):
    """The grey wolf optimiser (Mirjalili, Mirjalili & Lewis, 2014) as an Optuna sampler.

    A wolf at x moves to the mean of `p − A |C p − x|` over the three best points p so far. C is
    uniform on [0, 2] and A on [−a, a], where a falls from 2 to 0 over the search.

    Parameters
    ----------
    n_trials : int
        The planned length of the search, over which a falls. After it, a starts again from 2.
    n_wolves : int
        The size of the pack.
    avoid_repeats, seed
        As for `CuckooSampler`.

    Examples
    --------
    >>> from soesn import GreyWolfSampler
    >>> import optuna
    >>> study = optuna.create_study(sampler=GreyWolfSampler(n_trials=60, seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_int("x", 0, 100) - 17) ** 2, n_trials=60)
    >>> study.best_params
    {'x': 17}
    """

    def __init__(
        self,
        *,
        n_trials: int,
        n_wolves: int = 10,
        avoid_repeats: bool = True,
        seed: int | None = None,
    ) -> None:
        self.n_trials = check_count("n_trials", n_trials)
        self.n_wolves = check_count("n_wolves", n_wolves, low=3, high=MAX_POPULATION)
        super().__init__(size=self.n_wolves, seed=seed, avoid_repeats=avoid_repeats)

    def new_population(self) -> Population:
        return _Pack(self.n_wolves, self.n_trials)
