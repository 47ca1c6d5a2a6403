"""The move rules, each against its definition, and the unit cube that they move in."""

import math

import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy import optimize, stats

from soesn import CuckooSampler, GreyWolfSampler, ParticleSwarmSampler
from soesn.search.cuckoo import Schedule, levy_steps
from soesn.search.landscapes import NAMES, Landscape
from soesn.search.population import Point
from soesn.search.space import Axis

optuna.logging.set_verbosity(optuna.logging.ERROR)

DISTRIBUTIONS = [
    FloatDistribution(-3, 7),
    FloatDistribution(2, 2),
    FloatDistribution(1e-5, 0.1, log=True),
    FloatDistribution(-10.2, 10.2, step=0.1),
    IntDistribution(-4, 11, step=3),
    IntDistribution(1, 1000, log=True),
    IntDistribution(0, 2**40),
]


def run(sampler, objective, n_trials, start=None):
    study = optuna.create_study(sampler=sampler)
    if start:
        study.enqueue_trial(start)
    study.optimize(objective, n_trials=n_trials)
    return study


def points(study):
    return [tuple(trial.params.values()) for trial in study.get_trials(deepcopy=False)]


def bowl(trial):
    return sum((trial.suggest_float(name, 0, 1) - 0.3) ** 2 for name in "xy")


def lattice(trial):
    return sum((trial.suggest_int(name, 0, 30) - 11) ** 2 for name in "wxyz")


def population_at(sampler, *positions):
    """A population on the unit square, whose members get worse in the order given."""
    population = sampler.new_population()
    population.axes = {name: Axis(FloatDistribution(0, 1)) for name in "xy"}
    for number, (x, y) in enumerate(positions):
        point = Point({"x": x, "y": y}, (0, number))
        population.update(number, point)
        population.best = population.best or point
    return population


def proposals(population, number, n=4000):
    rng = np.random.default_rng(0)
    return np.array([population.propose(number, rng) for _ in range(n)])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(DISTRIBUTIONS), st.floats(-0.5, 1.5) | st.floats(1 - 1e-15, 1))
def test_any_position_gives_a_value_that_optuna_accepts(distribution, u):
    axis = Axis(distribution)
    value = axis.value(u)
    optuna.create_trial(params={"x": value}, distributions={"x": distribution}, value=0)
    assert type(value) is type(distribution.low)
    assert axis.value(axis.position(value)) == pytest.approx(value)


def test_values_share_the_interval_evenly():
    u = (np.arange(600) + 0.5) / 600
    assert np.bincount([*map(Axis(IntDistribution(0, 5)).value, u)]).tolist() == [100] * 6
    choices = Axis(CategoricalDistribution(["a", None, 2]))
    assert [*map(choices.value, u)] == ["a"] * 200 + [None] * 200 + [2] * 200
    np.testing.assert_allclose([choices.position(None), choices.position(2)], [3 / 6, 5 / 6])
    decades = Axis(FloatDistribution(1e-3, 1e3, log=True))
    np.testing.assert_allclose([*map(decades.value, [0, 0.5, 2 / 3, 1])], [1e-3, 1, 10, 1e3])


def test_an_endless_range_and_nan_are_refused():
    with pytest.raises(ValueError, match="finite range"):
        Axis(FloatDistribution(0, math.inf))
    with pytest.raises(ValueError, match="NaN"):
        Axis(FloatDistribution(0, 1)).value(math.nan)


def test_levy_steps_have_the_tail_of_the_stable_law():
    lengths = np.abs(levy_steps(np.random.default_rng(0), 1_000_000))
    for length in (10, 30):
        expected = 2 * stats.levy_stable.sf(length, alpha=1.5, beta=0)
        assert np.mean(lengths > length) == pytest.approx(expected, rel=0.1)


def test_an_iteration_is_a_flight_from_each_nest_and_some_rebuilding():
    schedule = Schedule(n_nests=8, p_rebuild=0.25)
    for i in range(5):
        turns = [schedule.turn(n) for n in range(schedule.end(i), schedule.end(i + 1))]
        assert turns[:8] == [(3, nest) for nest in range(8)]
        assert all(step == 4 for step, _ in turns[8:])
    assert schedule.end(1000) == pytest.approx(8 + 1000 * 8 * 1.25, rel=0.02)
    assert CuckooSampler(n_nests=4, p_abandon=0).n_trials(iterations=3) == 16


def test_the_textbook_flight_scales_with_the_distance_to_the_best_nest():
    population = population_at(CuckooSampler(variant="tong_yu", n_nests=2), (0.5, 0.5), (0.9, 0.6))
    steps = (proposals(population, 3) - [0.9, 0.6]) / (0.01 * np.array([0.4, 0.1]))
    assert stats.ks_2samp(steps.ravel(), levy_steps(np.random.default_rng(1), 8000)).pvalue > 0.01
    assert (proposals(population, 2, n=5) == 0.5).all()


@pytest.mark.parametrize(("variant", "takes_worse"), [("tong_yu", True), ("yang_deb", False)])
def test_only_the_papers_step_4_accepts_a_worse_nest(variant, takes_worse):
    sampler = CuckooSampler(variant=variant, n_nests=2, p_abandon=1.0)
    population = population_at(sampler, (0.5, 0.5), (0.9, 0.6))
    worse = Point({"x": 0.0, "y": 0.0}, (0, 99))
    population.update(2, worse)  # The flight from nest 0.
    assert population.members[0] is not worse
    population.update(4, worse)  # Its rebuilding.
    assert (population.members[0] is worse) == takes_worse


def test_yang_deb_does_as_well_as_a_plain_loop_of_their_algorithm():
    def plain(rng, n=6, iterations=12):
        def cost(x):
            return ((x - 0.3) ** 2).sum(axis=1)

        def keep_better(eggs):
            eggs = eggs.clip(0, 1)
            return np.where((cost(eggs) < cost(nests))[:, None], eggs, nests)

        nests = rng.random((n, 2))
        for _ in range(iterations):
            best = nests[cost(nests).argmin()]
            nests = keep_better(nests + 0.01 * levy_steps(rng, (n, 2)) * (nests - best))
            difference = rng.permutation(nests) - rng.permutation(nests)
            nests = keep_better(nests + rng.random() * difference * (rng.random((n, 2)) > 0.25))
        return cost(nests).min()

    samplers = [CuckooSampler(variant="yang_deb", n_nests=6, seed=seed) for seed in range(25)]
    ours = [run(sampler, bowl, sampler.n_trials(12)).best_value for sampler in samplers]
    theirs = [plain(np.random.default_rng(seed)) for seed in range(200)]
    assert stats.ks_2samp(ours, theirs).pvalue > 0.01


def test_a_particle_keeps_its_velocity_and_is_pulled_to_both_bests():
    sampler = ParticleSwarmSampler(n_particles=2, inertia=0.5, attraction=2.0)
    best, own, x = np.array([[0.1, 0.2], [0.7, 0.4], [0.8, 0.9]])
    population = population_at(sampler, best, own, (0.0, 0.0), x)
    expected = x + 0.5 * (x - own) + 2.0 * 0.5 * ((own - x) + (best - x))
    np.testing.assert_allclose(proposals(population, 5).mean(axis=0), expected, atol=0.03)


def test_the_wolves_close_in_on_the_mean_of_three_leaders():
    positions = [(0.1, 0.2), (0.7, 0.4), (0.4, 0.9), (1.0, 1.0)]
    population = population_at(GreyWolfSampler(n_trials=400, n_wolves=4), *positions)
    early, late = proposals(population, 7, n=1000), proposals(population, 399, n=1000)
    np.testing.assert_allclose(late, np.tile([0.4, 0.5], (1000, 1)), atol=0.01)
    np.testing.assert_allclose(early.std(axis=0) / late.std(axis=0), 393)


def test_an_enqueued_point_is_the_first_nest_and_leads_the_search():
    def needle(trial):
        return min(1e-3, bowl(trial))

    study = run(CuckooSampler(seed=0), needle, 5, start={"x": 0.31, "y": 0.32})
    assert {"x": 0.31, "y": 0.32} in study.sampler.population(study)
    study.optimize(needle, n_trials=200)
    assert study.best_value < study.trials[0].value / 2


def test_rounding_stalls_the_textbook_step_and_not_the_default():
    textbook = run(CuckooSampler(variant="tong_yu", n_nests=5, seed=0), lattice, 300)
    assert len(set(points(textbook))) < 100
    default = run(CuckooSampler(seed=0), lattice, 300)
    assert (len(set(points(default))), default.best_value) == (300, 0)
    moved = CuckooSampler(variant="tong_yu", n_nests=5, avoid_repeats=True, seed=0)
    assert len(set(points(run(moved, lattice, 300)))) == 300


def test_a_small_space_is_exhausted_and_the_study_goes_on():
    def tiny(trial):
        return trial.suggest_int("n", 1, 4) + len(trial.suggest_categorical("c", ["a", "bb"]))

    tried = points(run(CuckooSampler(seed=0), tiny, 20))
    assert (len(set(tried[:8])), len(tried)) == (8, 20)


def test_a_step_is_one_point_however_it_is_spelt():
    def stepped(trial):
        return abs(trial.suggest_float("x", 0, 0.9, step=0.1) - 0.3)

    tried = points(run(CuckooSampler(n_nests=2, seed=0), stepped, 9, start={"x": 0.3}))
    assert len({round(x, 9) for (x,) in tried}) == 9


def test_the_default_sequence_is_the_one_behind_the_stored_results():
    study = run(CuckooSampler(seed=0), lattice, 40)
    assert points(study)[-1] == (12, 12, 0, 10)


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (CuckooSampler, {"n_nests": 1}),
        (CuckooSampler, {"n_nests": 10**9}),
        (CuckooSampler, {"p_abandon": 1.5}),
        (CuckooSampler, {"step_size": 0}),
        (CuckooSampler, {"step_size": math.nan}),
        (CuckooSampler, {"variant": "textbook"}),
        (CuckooSampler, {"avoid_repeats": "false"}),
        (CuckooSampler, {"seed": -1}),
        (ParticleSwarmSampler, {"inertia": 2}),
        (GreyWolfSampler, {"n_trials": 0}),
    ],
)
def test_a_bad_setting_is_named_at_once(make, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        make(**settings)


@pytest.mark.parametrize("name", NAMES)
def test_a_landscape_is_lowest_at_its_minimum_which_a_trial_can_reach(name):
    landscape = Landscape(name, 4, seed=1)
    trial = optuna.trial.FixedTrial({f"x{i}": int(x) for i, x in enumerate(landscape.minimum)})
    assert landscape(trial) == 0
    n_integers = sum(isinstance(d, IntDistribution) for d in trial.distributions.values())
    assert n_integers == {"continuous": 0, "mixed": 2, "integer": 4}[landscape.kind]
    assert landscape.height(landscape.minimum + np.random.default_rng(0).normal(size=(99, 4))).all()
    assert landscape.height(np.random.default_rng(0).uniform(0, 200, (999, 4))).min() > 0


def test_landscapes_against_known_values():
    landscape, step = Landscape("Rosenbrock", 4, seed=0), np.array([3, -20, 7, 11])
    expected = optimize.rosen(1 + step * 4.096 / 200)
    assert landscape.height(landscape.minimum + step) == pytest.approx(expected)
    landscape = Landscape("Rastrigin", 2, seed=0)
    assert landscape.height(landscape.minimum + np.array([1, 0.5]) * 200 / 10.24) == pytest.approx(
        21.25
    )
