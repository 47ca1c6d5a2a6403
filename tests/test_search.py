import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import optuna
import pytest
import search_tasks
from scipy import integrate, stats
from search_tasks import OPTIMISERS, SPACE, Climber, Hill
from sklearn.base import clone

from soesn import EchoStateEncoder, SOConvESNClassifier, datasets, search
from soesn.search.loop import work

DATA = datasets.load("simulated")
TRAIN, HELD_OUT = (DATA.subset(rows) for rows in DATA.splits()[0])
MODEL = SOConvESNClassifier.paper(
    DATA.skeleton, pruning=None, normalise=True, whiten=True, n_filters=8
)
RATES = {"learning_rate": (0.001, 0.01), "batch_size": [1, 4]}
TPE = search.SamplerSearch(partial(optuna.samplers.TPESampler, n_startup_trials=2), n_epochs=1)
tune = partial(search.tune, train=(TRAIN.X, TRAIN.y), validation=(HELD_OUT.X, HELD_OUT.y))


def trials_of(optimiser, task=None, **options):
    return work(task or Hill(), optimiser, SPACE, **options).study.trials


def by_job(trials):
    outcomes = {t.user_attrs["job"]: (t.params, t.intermediate_values) for t in trials}
    assert len(outcomes) == len(trials), "a job was run twice"
    return outcomes


def gain(trial):
    return Climber(trial.params, 0).gain


@pytest.mark.parametrize("seed", range(3))
def test_asha_promotes_exactly_those_who_reach_the_top_quarter(seed):
    trials = trials_of(search.ASHA(), seed=seed)
    rungs = [[t for t in trials if t.user_attrs["rung"] == rung] for rung in range(4)]
    assert len(rungs[0]) == 64
    stretches = [range(1, 2), range(2, 5), range(5, 17), range(17, 65)]
    for rung, epochs in zip(rungs, stretches, strict=True):
        assert {tuple(t.intermediate_values) for t in rung} == {tuple(epochs)}
    for below, above in pairwise(rungs):
        ever_on_top = {
            t.user_attrs["job"]
            for n in range(len(below) + 1)
            for t in sorted(below[:n], key=gain, reverse=True)[: n // 4]
        }
        assert {t.user_attrs["parent"] for t in above} == ever_on_top
    assert max(t.value for t in trials) == pytest.approx(64 * max(map(gain, rungs[0])))


def test_asha_rungs():
    assert search.ASHA(early_stopping_rate=1).rungs == [4, 16, 64]
    assert search.ASHA(reduction_factor=3, n_epochs=10).rungs == [1, 3, 9, 10]
    with pytest.raises(ValueError, match="reduction_factor"):
        trials_of(search.ASHA(reduction_factor=1))


def test_pbt_replaces_the_worst_two_by_heirs_of_the_best_two():
    trials = {t.user_attrs["job"]: t for t in trials_of(search.PBT(fixed=("width",)))}
    factors = set()
    for generation, last_epoch in enumerate([26, 38, 51, 64], start=1):
        before = sorted(
            (f"pbt-{m}-{generation - 1}" for m in range(10)), key=lambda j: trials[j].value
        )
        for member in range(10):
            trial, own = trials[f"pbt-{member}-{generation}"], f"pbt-{member}-{generation - 1}"
            parent = trials[trial.user_attrs["parent"]]
            factor = round(trial.params["learning_rate"] / parent.params["learning_rate"], 9)
            if own in before[:2]:
                assert parent.user_attrs["job"] in before[-2:]
                factors.add(factor)
            else:
                assert (parent.user_attrs["job"], factor) == (own, 1)
            assert max(trial.intermediate_values) == last_epoch
            climbed = len(trial.intermediate_values) * gain(trial)
            assert trial.value == pytest.approx(parent.value + climbed)
            assert "width" not in trial.params
    assert factors == {0.8, 1.2}


def test_bo_beats_random_search_on_a_known_function():
    def regret(optimiser):
        best = [max(t.value for t in trials_of(optimiser, seed=seed)) for seed in range(8)]
        return 1.2 - np.median(best)

    bo = search.BayesianOptimisation(n_runs=1, n_iterations=12, n_epochs=1)
    assert regret(bo) < regret(search.RandomSearch(n_trials=12, n_epochs=1)) / 2


def test_the_model_chooses_three_of_five_from_its_own_runs_results():
    class Valley(Hill):
        def validate(self, learner):
            return -learner.height, 0.0

    bo = search.BayesianOptimisation(n_runs=2, n_epochs=1)
    up, down = (by_job(trials_of(bo, task)) for task in (Hill(), Valley()))
    assert [up[f"bo-0-{i}"][0] == down[f"bo-0-{i}"][0] for i in range(5)] == [True] * 2 + [
        False
    ] * 3
    assert by_job(trials_of(replace(bo, n_runs=1))) == {
        j: up[j] for j in up if j.startswith("bo-0")
    }


def test_expected_improvement_equals_its_integral():
    surrogate = search.Surrogate(SPACE, trials_of(search.RandomSearch(n_trials=4, n_epochs=1)))
    for mean, sd, found in np.transpose(
        surrogate.predict({"learning_rate": [0.3, 0.9], "width": [2, 1]})
    ):
        best, density = surrogate.best_value, stats.norm(mean, sd).pdf
        expected, _ = integrate.quad(lambda y, b=best, p=density: (y - b) * p(y), best, best + 3)
        assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("optimiser", [*OPTIMISERS.values(), search.RandomSearch(), TPE], ids=type)
def test_a_failed_trial_is_recorded_and_the_rest_go_on(optimiser):
    trials = trials_of(optimiser, Hill(fails_above=0.5))
    failed = [t for t in trials if t.state == optuna.trial.TrialState.FAIL]
    assert failed == [t for t in trials if t.params["learning_rate"] > 0.5]
    assert {t.user_attrs["error"] for t in failed} == {"FloatingPointError: too steep"}
    assert any(t.value and t.number > failed[0].number for t in trials)
    assert not {t.user_attrs["parent"] for t in trials} & {t.user_attrs["job"] for t in failed}


@pytest.mark.parametrize("optimiser", [search.RandomSearch(n_epochs=1), TPE], ids=type)
def test_five_trials_and_five_more_equal_ten(optimiser, tmp_path):
    trials_of(replace(optimiser, n_trials=5), folder=tmp_path)
    task = Hill()
    assert by_job(trials_of(optimiser, task, folder=tmp_path)) == by_job(trials_of(optimiser))
    assert task.started == 5


def test_a_study_of_the_first_release_goes_on(tmp_path):
    shutil.copytree(Path(__file__).with_name("study_0_1_0"), tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "study.db")) as database:
        database.executescript((tmp_path / "study.sql").read_text("utf-8"))
    longer, task = search.ASHA(n_configurations=8, reduction_factor=2, n_epochs=4), Hill()
    stored = count_trials(tmp_path)
    resumed = trials_of(longer, task, folder=tmp_path)
    assert by_job(resumed) == by_job(trials_of(longer))
    assert task.started == len(resumed) - stored < len(resumed)


def test_a_sampler_is_imported_without_the_other_optimisers_libraries():
    code = "import sys; from soesn import CuckooSampler; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "optuna" in loaded
    assert not {"numba", "pandas", "sklearn", "torch"} & set(loaded)


def test_every_public_name_resolves():
    assert [getattr(search, name).__name__ for name in dir(search)] == sorted(search.__all__)
    assert search.landscapes.__name__ == "soesn.search.landscapes"
    assert not hasattr(search, "anneal")


def start_worker(method, folder):
    command = [sys.executable, search_tasks.__file__, method, folder]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def count_trials(folder):
    try:
        with closing(sqlite3.connect(f"file:{folder}/study.db?mode=ro", uri=True)) as database:
            return database.execute("select count(*) from trials").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


@pytest.mark.parametrize("method", OPTIMISERS)
def test_a_killed_study_resumes_with_nothing_lost_or_repeated(method, tmp_path):
    with start_worker(method, tmp_path) as worker:
        while (seen := count_trials(tmp_path)) < 7 and worker.poll() is None:
            time.sleep(0.01)
        worker.kill()
    task = Hill()
    resumed = trials_of(OPTIMISERS[method], task, folder=tmp_path)
    assert by_job(resumed) == by_job(trials_of(OPTIMISERS[method]))
    assert 0 < task.started <= len(resumed) - seen < len(resumed)


def test_four_processes_open_and_share_one_new_study(tmp_path):
    workers = [start_worker("pbt", tmp_path) for _ in range(4)]
    started = [int(worker.communicate()[0]) for worker in workers]
    shared = trials_of(OPTIMISERS["pbt"], folder=tmp_path)
    assert by_job(shared) == by_job(trials_of(OPTIMISERS["pbt"]))
    assert sum(started) == len(shared)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("method", OPTIMISERS)
def test_the_best_model_scores_the_best_value_and_a_refit_repeats_it(method):
    result = tune(MODEL, RATES, OPTIMISERS[method])
    assert result.best_model.score(HELD_OUT.X, HELD_OUT.y) == result.study.best_value
    refitted = result.refit(TRAIN.X, TRAIN.y)
    expected = result.best_model.predict_proba(HELD_OUT.X)
    np.testing.assert_array_equal(refitted.predict_proba(HELD_OUT.X), expected)
    assert optuna.visualization.matplotlib.plot_intermediate_values(result.study).lines


def test_a_resumed_cnn_inherits_weights_and_adams_memory():
    result = tune(MODEL, RATES, OPTIMISERS["asha"])
    assert len(result.lineage) > 1
    unbroken = clone(result.best_model).fit(TRAIN.X, TRAIN.y)
    expected = result.best_model.predict_proba(HELD_OUT.X)
    np.testing.assert_array_equal(unbroken.predict_proba(HELD_OUT.X), expected)


def test_echo_states_are_computed_once_for_each_reservoir_setting(monkeypatch):
    scalings, fit = [], EchoStateEncoder.fit_transform

    def counting(self, X):
        scalings.append(self.input_scaling)
        return fit(self, X)

    monkeypatch.setattr(EchoStateEncoder, "fit_transform", counting)
    tune(MODEL, RATES | {"input_scaling": [0.1, 0.5]}, search.RandomSearch(n_epochs=1))
    assert sorted(scalings) == [0.1, 0.5]


def test_workers_give_the_serial_result_in_any_storage(tmp_path):
    optimiser = search.RandomSearch(n_trials=4, n_epochs=2)
    storage = f"sqlite:///{tmp_path / 'elsewhere.db'}"
    shared = tune(MODEL, RATES, optimiser, folder=tmp_path / "a study", storage=storage, n_jobs=2)
    serial = tune(MODEL, RATES, optimiser)
    assert by_job(optuna.load_study(study_name="a study", storage=storage).trials) == by_job(
        serial.study.trials
    )
    assert shared.best_trial.params == serial.best_trial.params


def test_a_moved_study_goes_on(tmp_path):
    optimiser, task = search.RandomSearch(n_epochs=1), Hill()
    trials_of(optimiser, folder=tmp_path / "old")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert (len(trials_of(optimiser, task, folder=moved)), task.started) == (10, 0)


def test_a_missing_device_spoils_no_trial_and_failures_are_counted(tmp_path):
    space, grid = {"n_filters": list(np.array([0, 8]))}, search.GridSearch(n_epochs=1)
    with pytest.raises(ValueError, match="device must be"):
        tune(clone(MODEL).set_params(device="gpu"), space, grid, folder=tmp_path)
    with pytest.warns(UserWarning, match="1 of 2 trials failed"):
        assert tune(MODEL, space, grid, folder=tmp_path).best_model.n_filters == 8


def test_a_sampler_that_could_not_be_resumed_is_refused():
    with pytest.raises(ValueError, match="must be a class, or a partial"):
        search.SamplerSearch(optuna.samplers.TPESampler())


def test_a_study_is_not_resumed_with_other_data_or_settings(tmp_path):
    optimiser = search.RandomSearch(n_trials=1, n_epochs=1)
    resume = partial(tune, folder=tmp_path)
    resume(MODEL, RATES, optimiser)
    with pytest.raises(ValueError, match="another dataset"):
        resume(MODEL, RATES, optimiser, validation=(HELD_OUT.X[1:], HELD_OUT.y[1:]))
    with pytest.raises(ValueError, match="another model"):
        resume(clone(MODEL).set_params(noise=0), RATES, optimiser)
    with pytest.raises(ValueError, match="another optimiser"):
        resume(MODEL, RATES, replace(optimiser, n_epochs=2))
    next(tmp_path.glob("*.safetensors")).write_bytes(b"cut short")
    with pytest.raises(OSError, match="missing or damaged"):
        resume(MODEL, RATES, optimiser)


@pytest.mark.parametrize(
    ("space", "optimiser", "options", "message"),
    [
        ({"filters": [1]}, search.ASHA(), {}, r"cannot search \['filters'\]"),
        ({"n_filters": (8, 4)}, search.ASHA(), {}, "n_filters: expected a list"),
        ({"n_filters": [0]}, search.ASHA(), {}, "every trial failed.*n_filters must be"),
        ({"n_filters": [8]}, search.PBT(), {}, "PBT perturbs learning_rate"),
        (RATES, search.GridSearch(), {}, "list of values for learning_rate"),
        ({"kernel_sizes": [(2, 3)]}, search.ASHA(), {}, "only numbers, text and None"),
        (RATES, "asha", {}, "optimiser must be"),
        (RATES, search.ASHA(), {"n_jobs": 2}, "needs a folder"),
        (RATES, search.ASHA(), {"storage": "sqlite://"}, "needs a folder"),
    ],
)
def test_a_bad_request_names_its_cause(space, optimiser, options, message):
    with pytest.raises(ValueError, match=message):
        tune(MODEL, space, optimiser, **options)
