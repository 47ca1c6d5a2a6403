import json
import os
import subprocess
import sys

import numpy as np
import pytest

from soesn import SOConvESNClassifier, datasets, evaluation, results
from soesn.results import provenance, replay


@pytest.fixture(autouse=True)
def as_book(isolated, monkeypatch, tmp_path):
    monkeypatch.setenv("SOESN_RESULTS", str(tmp_path / "stored"))
    monkeypatch.setenv("SOESN_REPLAY", "2")


@pytest.fixture
def edit_run(tmp_path):
    """Change what the table records of the run that made it."""

    def edit(change):
        path = tmp_path / "stored/t.json"
        about = json.loads(path.read_text())
        [run] = about["runs"].values()
        change(run)
        path.write_text(json.dumps(about))

    return edit


def other_blas(run):
    run["arithmetic"]["blas"] = ["openblas Katmai"]


def from_environment(seed):
    import os

    return {"accuracy": 0.5 + 0.1 * (seed % 4) + float(os.environ["DRIFT"]), "label": "wave"}


@pytest.mark.parametrize(
    ("change", "drift", "options", "passes"),
    [
        (lambda run: None, 0, {}, True),
        (lambda run: None, 1e-12, {}, False),
        (lambda run: None, 1e-12, {"varies": ["accuracy"]}, False),
        (lambda run: run["versions"].update(soesn="0.0.1"), 1e-12, {}, False),
        (lambda run: run["versions"].update(numpy="1.0"), 1e-12, {}, True),
        (lambda run: run.pop("arithmetic"), 1e-12, {}, True),
        (other_blas, 1e-12, {}, True),
        (other_blas, 1e-3, {}, False),
        (other_blas, -0.02, {"varies": ["accuracy"]}, True),
        (other_blas, -0.05, {"varies": ["accuracy"]}, False),
        (other_blas, 0.05, {"varies": ["accuracy"]}, False),
        (other_blas, np.nan, {"varies": ["accuracy"]}, False),
        (lambda run: None, 0.1, {"replay": False}, True),
    ],
)
def test_the_replay_is_exact_only_where_the_arithmetic_is_the_same(
    monkeypatch, edit_run, change, drift, options, passes
):
    points = results.grid(seed=range(12))
    monkeypatch.setenv("DRIFT", "0")
    results.run("t", from_environment, points)
    edit_run(change)
    monkeypatch.setenv("DRIFT", str(drift))
    if passes:
        assert results.run("t", from_environment, points, **options).accuracy[0] == 0.5
    else:
        with pytest.raises(results.ReplayError, match="accuracy was"):
            results.run("t", from_environment, points, **options)


@pytest.mark.parametrize("switch", ["OPENBLAS_CORETYPE=Nehalem", "NUMBA_CPU_NAME=generic"])
def test_other_kernels_on_the_same_processor_count_as_another_machine(switch):
    script = (
        "import json; from soesn.results.provenance import describe; print(json.dumps(describe()))"
    )

    def run(**variables):
        command = [sys.executable, "-c", script]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    name, value = switch.split("=")
    assert provenance.rounds_as_here(run())
    assert not provenance.rounds_as_here(run(**{name: value}))


def train(fold, seed):
    data = datasets.simulate(n_subjects=6)
    model = SOConvESNClassifier.paper(data.skeleton, n_filters=16, n_epochs=8, progress=False)
    return evaluation.evaluate(model, data, fold, "last", seed)


def test_a_trained_model_that_lost_five_points_is_caught_elsewhere(monkeypatch, edit_run):
    points = results.grid(fold=range(3), seed=range(8))
    stored = results.run("t", train, points, varies=["accuracy"])
    assert stored.accuracy.mean() > 0.6
    # Exactly, as on the machine that made the rows, and then as on another.
    results.run("t", train, points, varies=["accuracy"])
    edit_run(other_blas)
    results.run("t", train, points, varies=["accuracy"])

    model_class = type(SOConvESNClassifier.paper(None))
    predict, rng = model_class.predict, np.random.default_rng(0)

    def careless(model, X):
        labels = predict(model, X)
        slips = rng.random(len(labels)) < 0.05 / stored.accuracy.mean()
        others = np.roll(model.classes_, 1)[np.searchsorted(model.classes_, labels)]
        return np.where(slips, others, labels)

    monkeypatch.setattr(model_class, "predict", careless)
    worse = results.run("worse", train, points)
    assert stored.accuracy.mean() - worse.accuracy.mean() == pytest.approx(0.05, abs=0.015)
    with pytest.raises(results.ReplayError, match="t: the mean of accuracy was"):
        results.run("t", train, points, varies=["accuracy"])


@pytest.mark.parametrize(("loss", "least", "most"), [(0, 0, 2), (0.05, 97, 100)])
def test_small_noisy_folds_neither_raise_false_alarms_nor_hide_a_loss(
    monkeypatch, edit_run, loss, least, most
):
    def fold(seed):
        return {"accuracy": 18 / 21, "actual": [0] * 21}

    def elsewhere(function, point):
        # Rounding gains half a recording and loses half a one, on average.
        change = rng.binomial(21, 0.025) - rng.binomial(21, 0.025 + loss)
        return [{"accuracy": (18 + change) / 21}], 0.0

    rng, points = np.random.default_rng(0), results.grid(seed=range(60))
    results.run("t", fold, points)
    edit_run(other_blas)
    monkeypatch.setattr(replay, "recompute", elsewhere)
    n_alarms = 0
    for _ in range(100):
        try:
            results.run("t", fold, points, varies=["accuracy"])
        except results.ReplayError:
            n_alarms += 1
    assert least <= n_alarms <= most


def test_a_time_limit_leaves_dear_points_out(monkeypatch):
    monkeypatch.setenv("DRIFT", "0")
    results.run("t", from_environment, results.grid(seed=[0]))
    monkeypatch.setenv("DRIFT", "0.5")
    monkeypatch.setenv("SOESN_REPLAY_SECONDS", "-1")
    assert results.run("t", from_environment, results.grid(seed=[0])).accuracy[0] == 0.5
    monkeypatch.setenv("SOESN_REPLAY_SECONDS", "5")
    with pytest.raises(results.ReplayError):
        results.run("t", from_environment, results.grid(seed=[0]))
