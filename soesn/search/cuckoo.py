"""Cuckoo search as an Optuna sampler (Tong & Yu, section 2; Yang & Deb, 2009)."""

from math import exp, gamma, pi, sin, sqrt

import numpy as np

from soesn._utils.types import Array
from soesn.checks import check_choice, check_count, check_number
from soesn.search.population import FAILED, MAX_POPULATION, Point, Population, PopulationSampler

BETA = 1.5
_MANTEGNA = (
    gamma(1 + BETA) * sin(pi * BETA / 2) / (gamma((1 + BETA) / 2) * BETA * 2 ** ((BETA - 1) / 2))
) ** (1 / BETA)


def levy_steps(rng: np.random.Generator, size: int | tuple[int, ...]) -> Array:
    """Lévy steps by Mantegna's method: mostly short, with a tail that falls as length^−1.5.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.search.cuckoo import levy_steps
    >>> lengths = abs(levy_steps(np.random.default_rng(0), 10_000))
    >>> bool(np.median(lengths) < 1 and lengths.max() > 50)
    True
    """
    return _MANTEGNA * rng.standard_normal(size) / np.abs(rng.standard_normal(size)) ** (1 / BETA)


class Schedule:
    """Which nest each trial serves, and in which step of the algorithm.

    After the start (step 1), an iteration is a flight from every nest (step 3), then a rebuilding
    of each with probability `p_rebuild` (step 4). These draws do not depend on the seed, so every
    worker reads a study alike, and an iteration has as many trials under any seed.
    """

    def __init__(self, n_nests: int, p_rebuild: float) -> None:
        self._n_nests, self._p_rebuild = n_nests, p_rebuild
        self._rng = np.random.default_rng(0)
        self._turns = [(1, nest) for nest in range(n_nests)]
        self._ends = [n_nests]

    def turn(self, number: int) -> tuple[int, int]:
        """The step (1, 3 or 4) and the nest of trial `number`."""
        while number >= len(self._turns):
            self._add_iteration()
        return self._turns[number]

    def end(self, iteration: int) -> int:
        """The number of trials up to the end of an iteration."""
        while iteration >= len(self._ends):
            self._add_iteration()
        return self._ends[iteration]

    def _add_iteration(self) -> None:
        found = np.flatnonzero(self._rng.random(self._n_nests) < self._p_rebuild)
        self._turns += [(3, nest) for nest in range(self._n_nests)]
        self._turns += [(4, nest) for nest in found.tolist()]
        self._ends.append(len(self._turns))


class _TongYu(Population):
    """The steps of section 2.1, with Yang and Deb's flight where the paper gives none."""

    DEFAULTS = (25, 0.25, 0.01)

    def __init__(self, n_nests: int, p_abandon: float, step_size: float) -> None:
        super().__init__(n_nests)
        self.p_abandon, self.step_size = p_abandon, step_size
        self.schedule = Schedule(n_nests, p_abandon)

    def propose(self, number: int, rng: np.random.Generator) -> Array:
        step, nest = self.schedule.turn(number)
        x, best = self.locate(self.members[nest], rng), self.locate(self.best, rng)
        return self.fly(x, best, rng) if step == 3 else self.rebuild(x, best, rng)

    def fly(self, x: Array, best: Array, rng: np.random.Generator) -> Array:
        return x + self.step_size * levy_steps(rng, len(x)) * (x - best)

    def rebuild(self, x: Array, best: Array, rng: np.random.Generator) -> Array:
        return self.fly(x, best, rng)

    def update(self, number: int, point: Point) -> None:
        step, nest = self.schedule.turn(number)
        if point.cost < (FAILED if step == 4 else self.cost(nest)):
            self.members[nest] = point

    def cost(self, nest: int) -> tuple[float, float]:
        member = self.members[nest]
        return member.cost if member else FAILED


class _YangDeb(_TongYu):
    """Step 4 as in Yang and Deb's program: every nest tries a move along two others' difference."""

    def __init__(self, n_nests: int, p_abandon: float, step_size: float) -> None:
        super().__init__(n_nests, p_abandon, step_size)
        self.schedule = Schedule(n_nests, 1.0)

    def rebuild(self, x: Array, best: Array, rng: np.random.Generator) -> Array:
        a, b = (self.locate(self.members[i], rng) for i in rng.integers(len(self.members), size=2))
        # In their program `p_abandon` is the chance that a coordinate stays as it is.
        return x + rng.random() * (a - b) * (rng.random(len(x)) > self.p_abandon)

    def update(self, number: int, point: Point) -> None:
        _, nest = self.schedule.turn(number)
        if point.cost < self.cost(nest):
            self.members[nest] = point


class _Adaptive(_TongYu):
    """Our steps, for budgets of a few hundred trials."""

    DEFAULTS = (5, 0.5, 0.1)
    TARGET = 0.4  # The step holds steady when this share of flights wins a nest.
    RATE = 0.2
    SPREAD = 0.3  # A flight is no shorter than this share of the way to the best nest.
    SHORTEST, LONGEST = 1e-6, 0.5  # A step that shrinks below the first begins again.

    def __init__(self, n_nests: int, p_abandon: float, step_size: float) -> None:
        super().__init__(n_nests, p_abandon, step_size)
        self.step = step_size

    def fly(self, x: Array, best: Array, rng: np.random.Generator) -> Array:
        axes, gap = list(self.axes.values()), best - x
        start = x + gap / 2
        scale = np.full(len(x), max(self.step, self.SPREAD * sqrt(gap @ gap)) / sqrt(len(x)))
        # One coordinate always has a real chance to reach the next integer.
        chosen = int(rng.random() * len(x))
        scale[chosen] = max(scale[chosen], axes[chosen].cell(start[chosen]) / 2)
        egg = start + scale * levy_steps(rng, len(x))
        for i, axis in enumerate(axes):
            if axis.choices:  # They have no order: inherit one, or after a long step take any.
                leaves = abs(egg[i] - start[i]) > axis.cell(start[i]) / 2
                egg[i] = rng.random() if leaves else x[i] if rng.random() < 0.5 else best[i]
        return egg

    def rebuild(self, x: Array, best: Array, rng: np.random.Generator) -> Array:
        egg = best.copy()
        egg[int(rng.random() * len(x))] = rng.random()
        return egg

    def update(self, number: int, point: Point) -> None:
        worst = max(range(len(self.members)), key=self.cost)
        # A tie wins, so that the nests drift over a plateau and the step grows there.
        wins = point.cost < FAILED and point.cost <= self.cost(worst)
        if wins:
            del self.members[worst]
            self.members.append(point)
        if self.best and self.schedule.turn(number)[0] == 3:
            self.step = min(self.step * exp(self.RATE * (wins - self.TARGET)), self.LONGEST)
            if self.step < self.SHORTEST:
                self.step = self.step_size


VARIANTS: dict[str, type[_TongYu]] = {
    "adaptive": _Adaptive,
    "tong_yu": _TongYu,
    "yang_deb": _YangDeb,
}


class CuckooSampler(PopulationSampler):
    """Cuckoo search for Optuna, over continuous, integer, log-scaled and categorical parameters.

    The search keeps a population of solutions, called nests. Each trial evaluates one new solution,
    called an egg. Each parameter is rounded as its type requires, so this is the paper's
    traditional algorithm on floats, its Algorithm 1 on integers and its Algorithm 2 on both.

    The first `n_nests` trials are the starting nests, and a point given to `study.enqueue_trial`
    is one of them. A trial that fails or is pruned never replaces a nest. A resumed study continues
    exactly as an unbroken one would, and parallel workers share one population and may share one
    seed. The sampler takes one objective.

    Parameters
    ----------
    n_nests : int, optional
        n, the number of nests: 5 for "adaptive", otherwise 25.
    p_abandon : float, optional
        Pa, the chance that a nest is rebuilt in an iteration: 0.5 for "adaptive", otherwise 0.25.
    step_size : float, optional
        The scale of a Lévy flight. For "adaptive" it is the first step, 0.1, as a share of the
        ranges. Otherwise it is α = 0.01 in the flight x + α L (x − best).
    variant : {"adaptive", "tong_yu", "yang_deb"}
        "tong_yu" follows the paper's steps: a rebuilt nest takes one more flight, for better or
        worse. "yang_deb" is the textbook form: every nest tries a move along the difference of two
        others. Both need thousands of trials. In "adaptive", a flight starts halfway to the best
        nest, with a step that grows while flights succeed; a rebuilt nest is the best one with
        one parameter redrawn; an egg displaces the worst nest; and the start is stratified.
    avoid_repeats : bool, optional
        Move an egg that was tried before to an untried point near it, so that a rounded search
        cannot stall. It is on for "adaptive". Repeats return when few untried points are left.
    seed : int, optional
        The same seed gives the same trials, when they run one after another.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn import CuckooSampler
    >>> import optuna
    >>> def objective(trial):
    ...     rate = trial.suggest_float("rate", 1e-5, 1.0, log=True)
    ...     units = trial.suggest_int("units", 1, 256)
    ...     return (np.log10(rate) + 3) ** 2 + (units - 100) ** 2 / 1000
    >>> study = optuna.create_study(sampler=CuckooSampler(seed=0))
    >>> study.enqueue_trial({"rate": 0.1, "units": 128})
    >>> study.optimize(objective, n_trials=200)
    >>> round(study.best_params["rate"], 4), study.best_params["units"]
    (0.001, 100)
    """

    def __init__(
        self,
        *,
        n_nests: int | None = None,
        p_abandon: float | None = None,
        step_size: float | None = None,
        variant: str = "adaptive",
        avoid_repeats: bool | None = None,
        seed: int | None = None,
    ) -> None:
        check_choice("variant", variant, VARIANTS)
        given = (n_nests, p_abandon, step_size)
        n, p, step = (
            default if value is None else value
            for value, default in zip(given, VARIANTS[variant].DEFAULTS, strict=True)
        )
        self.variant = variant
        self.n_nests = check_count("n_nests", n, low=2, high=MAX_POPULATION)
        self.p_abandon = check_number("p_abandon", p, zero=True, high=1)
        self.step_size = check_number("step_size", step, high=1000)
        ours = variant == "adaptive"
        super().__init__(
            size=self.n_nests,
            seed=seed,
            stratified=ours,
            avoid_repeats=ours if avoid_repeats is None else avoid_repeats,
        )

    def new_population(self) -> _TongYu:
        return VARIANTS[self.variant](self.n_nests, self.p_abandon, self.step_size)

    def n_trials(self, iterations: int) -> int:
        """The number of trials that the starting nests and this many iterations take.

        Examples
        --------
        >>> from soesn import CuckooSampler
        >>> CuckooSampler(variant="yang_deb").n_trials(iterations=10)
        525
        """
        return self.new_population().schedule.end(check_count("iterations", iterations, low=0))
