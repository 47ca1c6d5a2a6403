"""What cuckoo, particle swarm and grey wolf search share: a population kept in an Optuna study.

Nothing is written to the study. The population is a function of its finished trials, and the
random numbers of a trial depend only on the seed and the trial's number. So a resumed study goes
on as if it had never stopped, and workers that share a seed never share a draw.
"""

import threading
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil, inf
from typing import Any
from zlib import crc32

import numpy as np
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from soesn._utils.types import Array
from soesn.checks import check_count, check_flag
from soesn.search.space import Axis

MAX_POPULATION = 100_000

SearchSpace = dict[str, BaseDistribution]
Params = dict[str, Any]
Cost = tuple[float, float]  # By how much the constraints are broken, then the value to minimise.
FAILED: Cost = (inf, inf)

_NUDGES = 40  # How often we try to move off a known point before we accept it.
_NUDGE = 1e-3  # The first such move along a continuous axis.


@dataclass
class Point:
    """A finished trial. One that failed or was pruned has the cost `FAILED`."""

    params: Params
    cost: Cost


class Population(ABC):
    """The members of a search, and the rule that moves them in the unit cube.

    A rule implements `propose` and `update`. `update` must draw no random numbers and `propose`
    must change nothing, because a resumed study replays only the updates.
    """

    def __init__(self, size: int) -> None:
        self.members: list[Point | None] = [None] * size
        self.best: Point | None = None
        self.axes: dict[str, Axis] = {}

    @abstractmethod
    def propose(self, number: int, rng: np.random.Generator) -> Array:
        """The position to try in trial `number`, after the start. It may lie outside the cube."""

    @abstractmethod
    def update(self, number: int, point: Point) -> None:
        """Take in the result of trial `number`. `best` does not include it yet."""

    def locate(self, point: Point | None, rng: np.random.Generator) -> Array:
        """The position of a point. What is missing, the point or a parameter, is drawn."""
        if point is None:
            return rng.random(len(self.axes))
        known = point.params
        position = [a.position(known[n]) if n in known else -1.0 for n, a in self.axes.items()]
        if -1.0 in position:
            return np.where(np.less(position, 0), rng.random(len(position)), position)
        return np.array(position)


class _Record:
    """What one sampler has learnt from the trials of one study."""

    def __init__(self, study: Study, population: Population) -> None:
        self.name, self.study = study.study_name, weakref.ref(study)
        self.sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        self.population = population
        self.space: SearchSpace = {}  # Every parameter met so far, with its latest range.
        self.moving: SearchSpace = {}  # Those that `population.axes` stand for.
        self.finished: dict[int, datetime | None] = {}  # When each of these trials began.
        self.unread: set[int] = set()
        self.horizon = 0  # Every trial below it is in `finished` or in `unread`.
        self.tried: set[frozenset[Any]] = set()
        self.running: dict[int, frozenset[Any]] = {}

    def belongs_to(self, study: Study) -> bool:
        """Whether this is our study, maybe behind another object, as Hyperband passes it."""
        if self.study() is study:
            return True
        if study.study_name != self.name:
            return False
        first = next(iter(study.get_trials(deepcopy=False)), None)
        if first and self.finished.get(first.number, first.datetime_start) != first.datetime_start:
            return False
        self.study = weakref.ref(study)
        return True

    def catch_up(self, study: Study, number: int) -> None:
        """Read the earlier trials that `after_trial` has not brought us."""
        self.unread.update(n for n in range(self.horizon, number) if n not in self.finished)
        self.horizon = max(self.horizon, number)
        if not self.unread:
            return  # A lone worker never lists the study, so its cost per trial stays flat.
        trials = study.get_trials(deepcopy=False)
        for wanted in sorted(self.unread):
            index = bisect_left(trials, wanted, key=lambda trial: trial.number)
            if index == len(trials) or (trial := trials[index]).number != wanted:
                continue
            if trial.state.is_finished():
                self.take(trial, trial.state, trial.values)
            elif trial.params:
                self.running[wanted] = _key(trial.params, trial.distributions, trial.params)

    def take(self, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        """Bring a finished trial into the population, once."""
        if trial.number in self.finished:
            return
        self.finished[trial.number] = trial.datetime_start
        self.unread.discard(trial.number)
        self.running.pop(trial.number, None)
        changed = {n: d for n, d in trial.distributions.items() if self.space.get(n) != d}
        if changed:
            self.space = dict(sorted((self.space | changed).items()))
        self.tried.add(_key(trial.params, trial.distributions, trial.params))

        cost = FAILED
        if state == TrialState.COMPLETE and values:
            constraints = getattr(trial, "constraints", {})  # New in Optuna 5.
            cost = (sum(max(c, 0.0) for c in constraints.values()), self.sign * values[0])
        point, population = Point(dict(trial.params), cost), self.population
        population.update(trial.number, point)
        if cost < (population.best.cost if population.best else FAILED):
            population.best = point

    def is_known(self, params: Params) -> bool:
        """Whether a trial has had these values, in the parameters that it asked for."""
        best = self.population.best
        branches = [params]
        if best and best.params.keys() < params.keys():
            branches.append(best.params)
        keys = (_key(params, self.space | self.moving, names) for names in branches)
        return any(key in self.tried or key in self.running.values() for key in keys)


def _key(params: Params, space: SearchSpace, names: Iterable[str]) -> frozenset[Any]:
    return frozenset([(name, _identity(space[name], params[name])) for name in names])


def _identity(distribution: BaseDistribution, value: Any) -> float:
    if isinstance(distribution, FloatDistribution) and distribution.step:
        # 0.3 and 3 × 0.1 are different floats, and the same point.
        return round((float(value) - distribution.low) / distribution.step, 6)
    return distribution.to_internal_repr(value)


class PopulationSampler(BaseSampler):
    """An Optuna sampler that moves a `Population`. A subclass says which, in `new_population`.

    The first `size` trials start the population. Later ones follow its rule, are held in bounds,
    and are rounded where a parameter is discrete. A parameter that no finished trial has asked for
    yet is drawn at random.

    Parameters
    ----------
    size : int
        The number of members.
    seed : int or None
        The same seed gives the same trials, when they run one after another.
    stratified : bool
        Start from a Latin hypercube, which spreads the members along every axis.
    avoid_repeats : bool
        Move a proposal that an earlier trial has had to an untried point near it.
    """

    def __init__(
        self, *, size: int, seed: int | None, stratified: bool = True, avoid_repeats: bool = True
    ) -> None:
        check_flag("avoid_repeats", avoid_repeats)
        self._size, self._stratified, self._avoid_repeats = size, stratified, avoid_repeats
        seed = None if seed is None else check_count("seed", seed, low=0)
        self._seed = np.random.SeedSequence(seed).generate_state(2).tolist()
        self._record: _Record | None = None
        self._lock = threading.RLock()

    @abstractmethod
    def new_population(self) -> Population:
        """A population that has seen no trial."""

    def population(self, study: Study) -> list[Params | None]:
        """The parameters of each member as the study stands; None where there is none yet."""
        with self._lock:
            record = self._read(study, len(study.get_trials(deepcopy=False)))
            return [dict(m.params) if m else None for m in record.population.members]

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> SearchSpace:
        with self._lock:
            return dict(self._read(study, trial.number).space)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: SearchSpace
    ) -> Params:
        with self._lock:
            record = self._record_of(study)
            if trial.number > record.horizon:
                record.catch_up(study, trial.number)
            population = record.population
            if search_space != record.moving:
                record.moving = dict(search_space)
                population.axes = {n: Axis(d) for n, d in search_space.items() if not d.single()}
            axes = population.axes
            params = {n: Axis(d).value(0) for n, d in search_space.items() if n not in axes}
            if not axes:
                return params

            rng = self._rng(0, trial.number)
            if trial.number < self._size or population.best is None:
                position = [self._start(trial.number, name) for name in axes]
            else:
                position = population.propose(trial.number, rng).tolist()
            for (name, axis), u in zip(axes.items(), position, strict=True):
                params[name] = axis.value(u)

            if self._avoid_repeats:
                for attempt in range(_NUDGES):
                    if not record.is_known(params):
                        break
                    name = list(axes)[rng.integers(len(axes))]
                    params[name] = _nudge(axes[name], params[name], attempt, rng)
                record.running[trial.number] = _key(params, search_space, params)
            return params

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        self._check_one_objective(study)
        return Axis(param_distribution).value(self._start(trial.number, param_name))

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if len(study.directions) == 1:
            with self._lock:
                self._read(study, trial.number).take(trial, state, values)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_record": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _check_one_objective(self, study: Study) -> None:
        if len(study.directions) > 1:
            raise ValueError(f"{self} takes one objective; the study has {len(study.directions)}")

    def _record_of(self, study: Study) -> _Record:
        if self._record is None or not self._record.belongs_to(study):
            self._check_one_objective(study)
            self._record = _Record(study, self.new_population())
        return self._record

    def _read(self, study: Study, number: int) -> _Record:
        record = self._record_of(study)
        record.catch_up(study, number)
        return record

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.array([*self._seed, *stream], dtype=np.uint32))

    def _start(self, number: int, name: str) -> float:
        """A uniform draw. The first members take one slice each of every axis."""
        label = crc32(name.encode(errors="backslashreplace"))
        u = self._rng(1, label, number).random()
        if self._stratified and number < self._size:
            return float(self._rng(2, label).permutation(self._size)[number] + u) / self._size
        return u


def _nudge(axis: Axis, value: Any, attempt: int, rng: np.random.Generator) -> Any:
    """A value near `value`: a neighbour at first, and further away with every attempt."""
    u = axis.position(value)
    distance = (axis.cell(u) or _NUDGE) * ceil(rng.random() * 1.25**attempt)
    if axis.choices or distance >= 0.5:
        return axis.value(rng.random())
    return axis.value(u + distance if rng.random() < 0.5 else u - distance)
