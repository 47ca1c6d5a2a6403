"""Inputs that trip up similar tools, where no module's own tests cover them."""

import numpy as np
import optuna
import pytest
from scipy.integrate import solve_ivp
from sklearn.model_selection import KFold, cross_val_score

from soesn import (
    CuckooSampler,
    LSSVMRegressor,
    RecurrenceTuner,
    Reservoir,
    Skeleton,
    SOConvESNClassifier,
    datasets,
    preprocessing,
    rqa,
)

DATA = datasets.simulate(2, 1)
MODELS = {
    "default": lambda skeleton: SOConvESNClassifier(skeleton, progress=False, random_state=0),
    "paper": lambda skeleton: SOConvESNClassifier.paper(
        skeleton,
        n_filters=64,
        n_epochs=40,
        learning_rate=0.01,
        progress=False,
        random_state=0,
    ),
}


@pytest.fixture(scope="module", params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def fitted(make):
    return make(DATA.skeleton).fit(DATA.X, DATA.y)


def test_a_sequence_scores_alike_alone_after_another_and_again(fitted):
    a, b = DATA.X[0], DATA.X[7]
    alone = fitted.predict_proba([b])[0]
    np.testing.assert_allclose(fitted.predict_proba([a, b])[1], alone, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(fitted.predict_proba([b])[0], alone)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "form",
    [np.ndarray.tolist, lambda x: x.astype(np.float32), lambda x: x.astype(int), read_only],
    ids=["lists", "float32", "integers", "read-only"],
)
def test_containers_and_number_types_change_neither_fit_nor_prediction(make, form):
    bare = map(np.asarray, DATA.X)  # A list cannot carry the person, which the calibration uses.
    X = [np.round(2 * x[::2][:n]) for x, n in zip(bare, [7, 12] * 6, strict=True)]
    expected = make(DATA.skeleton).fit(X, DATA.y).predict_proba(X)
    same = list(map(form, X))
    found = make(DATA.skeleton).fit(same, DATA.y).predict_proba(same)
    np.testing.assert_array_equal(found, expected)


def test_leading_zeros_are_dropped_and_a_lost_joint_is_interpolated(make, fitted):
    x = DATA.X[0][:20].copy()
    x[:10], x[15, 7] = 0, np.nan
    before, clean = x.copy(), x[10:].copy()
    clean[5, 7] = (x[14, 7] + x[16, 7]) / 2
    np.testing.assert_allclose(fitted.predict_proba([x]), fitted.predict_proba([clean]), atol=1e-6)
    assert np.isfinite(make(DATA.skeleton).fit([x, *DATA.X[1:]], DATA.y).predict_proba([x])).all()
    np.testing.assert_array_equal(x, before)


def test_a_clip_of_another_tracker_is_refused_with_both_counts(make, fitted):
    clip = np.random.default_rng(0).uniform(size=(9, 25, 3))
    with pytest.raises(ValueError, match="25.*20"):
        make(DATA.skeleton).fit([clip, clip], ["a", "b"])
    with pytest.raises(ValueError, match="25.*20"):
        fitted.predict([clip])


def test_a_flat_body_with_no_trunk_is_learnt(make):
    as_coco = [3, 3, 3, 3, 3, 4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18]
    X = [x[:, as_coco, :2] * [1, -1] for x in DATA.X]
    X[0][3, 9], X[1][:, 0] = np.nan, np.nan
    model = make(Skeleton.layout("coco"))
    assert model.fit(X, DATA.y).score(X, DATA.y) > 0.7
    assert len(preprocessing.body_parts(X[2], model.skeleton)) == 4


def test_undefined_determinism_decides_no_tuning():
    ramp = [np.arange(10.0)[:, None]]
    reservoir = Reservoir.random(1, 8, random_state=0)
    tuning = RecurrenceTuner(threshold=1e-9).tune(reservoir, ramp)
    assert tuning.table.det.isna().any()
    assert (tuning.input_scaling, tuning.spectral_radius) == (0.1, 0.99)


def test_fine_sampling_saturates_the_measures_until_a_window_is_set():
    def lorenz(_, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    times = 10 + 0.005 * np.arange(6000)
    chaos = solve_ivp(lorenz, (0, 40), [1, 1, 1], t_eval=times, rtol=1e-8).y.T
    sine = np.column_stack([np.sin(8 * times), np.cos(8 * times)])
    for signal in (chaos, sine):
        measures = rqa(signal, recurrence_rate=0.05)
        assert (measures.l_max, measures.det > 0.99) == (len(times) - 1, True)
    assert rqa(chaos, recurrence_rate=0.05, theiler=50).l_max < len(times) / 3
    assert rqa(sine, recurrence_rate=0.05, theiler=50).l_max > 0.9 * len(times)


def regression():
    X = np.linspace(0, 6, 30)[:, None]
    return X, np.sin(X[:, 0])


def test_pruning_inside_cross_validation_counts_every_fold():
    X, y = regression()
    folds = list(KFold(5, shuffle=True, random_state=0).split(X))

    def objective(trial):
        model = LSSVMRegressor(10, trial.suggest_float("sigma", 0.01, 100, log=True))
        scores = []
        for step, fold in enumerate(folds):
            scores.append(cross_val_score(model, X, y, cv=[fold])[0])
            trial.report(np.mean(scores), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(scores)

    pruner = optuna.pruners.MedianPruner(n_startup_trials=2)
    sampler = CuckooSampler(n_nests=4, seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, 15)
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
    for trial in study.get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        assert list(trial.intermediate_values) == [0, 1, 2, 3, 4]
        scores = cross_val_score(LSSVMRegressor(10, trial.params["sigma"]), X, y, cv=folds)
        assert trial.value == pytest.approx(scores.mean())


def test_one_failed_solve_fails_one_trial():
    X, y = regression()

    def objective(trial):
        return (
            LSSVMRegressor(10, trial.suggest_float("sigma", 0, 4, step=0.5)).fit(X, y).score(X, y)
        )

    study = optuna.create_study(direction="maximize", sampler=CuckooSampler(n_nests=3, seed=0))
    study.enqueue_trial({"sigma": 0})
    study.optimize(objective, 8, catch=ValueError)
    assert [trial.state.name for trial in study.trials] == ["FAIL"] + ["COMPLETE"] * 7
