import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.utils import estimator_checks

from soesn import (
    EchoStateEncoder,
    LeeLooClassifier,
    RecurrenceTuner,
    SOConvESNClassifier,
    ViewEncoder,
    checks,
    datasets,
    evaluation,
)
from soesn.search.store import upgraded
from soesn.search.task import ClassifierTask

DATA = datasets.load("simulated")
TRAIN, TEST = (DATA.subset(rows) for rows in DATA.splits()[0])
SMALL = {"n_filters": 16, "n_epochs": 8, "learning_rate": 0.003, "random_state": 0}


def small(**settings):
    return SOConvESNClassifier(**{"skeleton": DATA.skeleton} | SMALL | settings)


def paper(**settings):
    return SOConvESNClassifier.paper(**{"skeleton": DATA.skeleton} | SMALL | settings)


@pytest.fixture(scope="module", params=[small, paper])
def fitted(request):
    return request.param().fit(TRAIN.X, TRAIN.y)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    ],
)
@pytest.mark.parametrize(
    "estimator",
    [SOConvESNClassifier(), LeeLooClassifier(), EchoStateEncoder(), ViewEncoder()],
    ids=type,
)
def test_scikit_learns_checks_that_need_no_table(estimator, check):
    check(type(estimator).__name__, estimator)


def test_cross_validation_and_grid_search_by_subject():
    scores = cross_val_score(small(), DATA.X, DATA.y, groups=DATA.subjects, cv=GroupKFold(2))
    assert scores.min() > 0.7
    grid = GridSearchCV(small(cnn_share=1), {"learning_rate": [1e-9, 0.003]}, cv=DATA.splits()[:1])
    assert grid.fit(DATA.X, DATA.y).best_params_ == {"learning_rate": 0.003}


@pytest.mark.parametrize("reservoir", ["sorn", "random", None])
def test_the_papers_model_learns_and_a_seed_fixes_it(reservoir):
    model = SOConvESNClassifier.paper(
        DATA.skeleton, reservoir=reservoir, **SMALL | {"n_epochs": 40}
    )
    first, again, other = (
        clone(model).set_params(random_state=seed).fit(TRAIN.X, TRAIN.y) for seed in (0, 0, 1)
    )
    assert first.score(TEST.X, TEST.y) > 0.5
    np.testing.assert_array_equal(first.predict_proba(TEST.X), again.predict_proba(TEST.X))
    assert not np.array_equal(first.predict_proba(TEST.X), other.predict_proba(TEST.X))


def test_paper_settings():
    model = SOConvESNClassifier.paper(DATA.skeleton, reservoir="random", n_epochs=1)
    encoder = model.fit(TRAIN.X, TRAIN.y).encoder_
    assert (model.normalise, model.whiten, model.kernel_sizes) == (False, False, (2, 3, 4))
    assert encoder.group_sizes_ == [72, 72, 36]
    assert encoder.reservoirs_["trunk"].input_scaling == pytest.approx(0.1)
    assert encoder.reservoirs_["trunk"].spectral_radius == pytest.approx(0.99)
    with pytest.raises(ValueError, match="n_filter"):
        SOConvESNClassifier.paper(n_filter=3)


@pytest.mark.parametrize("model", [SOConvESNClassifier(), LeeLooClassifier()], ids=type)
def test_a_classifier_and_its_encoder_agree_on_defaults(model):
    assert type(model.make_encoder(0))().get_params().items() <= model.get_params().items()


@pytest.mark.parametrize("name", ["views", "face_front", "cnn_share", "mirror", "augment"])
def test_the_papers_model_refuses_a_setting_of_ours(name):
    with pytest.raises(ValueError, match=f"{name}.* belong to our own model"):
        SOConvESNClassifier.paper(**{name: None})


OTHER_VALUES = {
    "reservoir": None,
    "n_neurons": 5,
    "vigilance": 0.4,
    "sorn_learning_rate": 0.1,
    "noise": 1.0,
    "pruning": "all",
    "input_scaling": 0.3,
    "spectral_radius": 0.3,
    "smoothing_window": 7,
    "remove_mean_pose": True,
    "pad_to": 9,
    "whiten": True,
    "n_filters": 3,
    "kernel_sizes": (2,),
    "learning_rate": 0.01,
    "batch_size": 2,
    "n_epochs": 3,
    "random_state": 1,
    "skeleton": None,
}
OUR_VALUES = {
    "views": ["bones"],
    "n_frames": 9,
    "face_front": False,
    "normalise": False,
    "cnn_share": 0.9,
    "class_weight": "balanced",
    "mirror": False,
    "augment": True,
}
PAPERS_VALUES = {
    "distance": "euclidean",
    "top_up": False,
    "directed": True,
    "rescale": "node",
    "tuner": RecurrenceTuner(input_scalings=[0.3], spectral_radii=[0.5]),
    "origin": "recording",
    "normalise": True,
}


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (small(reservoir="sorn", views=["pose"], n_neurons=8), OTHER_VALUES | OUR_VALUES),
        (paper(distance="squared", vigilance=0.02), OTHER_VALUES | PAPERS_VALUES),
    ],
    ids=["ours", "paper"],
)
def test_no_parameter_is_ignored(model, values):
    def probabilities(**change):
        if change == {"skeleton": None} and "views" in values:
            change["views"] = "auto"
        changed = clone(model).set_params(n_epochs=2).set_params(**change)
        return changed.fit(TRAIN.X[3::3], TRAIN.y[3::3]).predict_proba(TEST.X[:3])

    assert model.get_params().keys() - values.keys() <= {
        "device",
        "progress",
        "channel_groups",
        "n_jobs",
        "trim_padding",
    }
    usual = probabilities()
    ignored = [n for n in values if np.array_equal(probabilities(**{n: values[n]}), usual)]
    assert not ignored


@pytest.mark.parametrize("make", [small, paper])
def test_a_recording_is_checked_once_on_its_way_in(make, monkeypatch):
    checked, check = [], checks.check_sequence

    def counting(sequence, where="sequence"):
        checked.append(where)
        return check(sequence, where)

    monkeypatch.setattr(checks, "check_sequence", counting)
    model = make(n_epochs=1).fit(TRAIN.X[::10], TRAIN.y[::10])
    model.predict(TEST.X[:2])
    model.explain(TEST.X[0])
    assert sum(where.startswith("sequence") for where in checked) == len(TRAIN.X[::10]) + 2 + 1


DEFAULTS_OF_0_2_0 = {  # the changelog's step
    "views": ["bones+motion", "offset+velocity", "distances+bones", "distances+velocity", "speed"],
    "reservoir": "random",
    "augment": True,
    "trim_padding": False,
    "cnn_share": 0.4,
}


def test_a_study_of_0_2_0_finds_its_model_unchanged():
    stored = json.loads((Path(__file__).parent / "stored_0_2_0/study_models.json").read_text())
    literal = {"distance": "squared", "top_up": False, "pad_to": None}  # the changelog's step
    models = {
        "default": SOConvESNClassifier(DATA.skeleton, n_jobs=2, **DEFAULTS_OF_0_2_0),
        "paper": SOConvESNClassifier.paper(DATA.skeleton, **literal),
        "SORN-E": SOConvESNClassifier.paper(DATA.skeleton, tuner=RecurrenceTuner(), **literal),
        "another reading": SOConvESNClassifier.paper(DATA.skeleton, **literal | {"top_up": True}),
    }
    found = {
        name: ClassifierTask(model, (TRAIN.X, TRAIN.y), None, 0).describe()["model"]
        for name, model in models.items()
    }
    assert found.pop("another reading") != stored["paper"]
    assert found == {name: upgraded(text) for name, text in stored.items()}


@pytest.mark.parametrize("augment", [False, True])
def test_threads_change_no_probability(augment):
    model = small(augment=augment, views=["bones", "speed"], n_neurons=8, n_epochs=2)
    one, three = (clone(model).set_params(n_jobs=n).fit(DATA.X, DATA.y) for n in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(DATA.X), three.predict_proba(DATA.X))


@pytest.mark.parametrize(
    ("skeleton", "share", "n_filters"),
    [(DATA.skeleton, None, 8), (DATA.skeleton, 1, 32), (None, None, 32), (None, 0, 8)],
)
def test_the_cnns_are_large_if_their_share_is(skeleton, share, n_filters):
    model = SOConvESNClassifier(skeleton, cnn_share=share, n_neurons=4, n_epochs=1)
    assert model.fit(TRAIN.X[::6], TRAIN.y[::6]).network_.members[0].n_filters == n_filters


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_the_default_model_is_evaluated_under_either_protocol(protocol):
    model = SOConvESNClassifier(DATA.skeleton, n_neurons=8, progress=False)
    assert evaluation.evaluate(model, DATA, 0, protocol)["accuracy"] > 0.7


def test_a_tuner_chooses_each_parts_scales():
    tuner = RecurrenceTuner(input_scalings=[0.3], spectral_radii=[0.5])
    encoder = paper(tuner=tuner, n_epochs=1).fit(TRAIN.X, TRAIN.y).encoder_
    assert [r.input_scaling for r in encoder.reservoirs_.values()] == pytest.approx([0.3] * 5)


def test_a_prediction_depends_on_neither_its_batch_nor_padding(fitted):
    together = fitted.predict_proba(TEST.X)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    alone = np.vstack([fitted.predict_proba([x]) for x in TEST.X])
    np.testing.assert_array_equal(alone, together)
    stacked = np.stack([np.pad(x, [(0, 120 - len(x)), (0, 0), (0, 0)]) for x in TEST.X])
    np.testing.assert_array_equal(fitted.predict_proba(stacked), together)


@pytest.mark.parametrize("model", [small(cnn_share=1), paper()], ids=type)
def test_the_fitted_network_is_the_plain_module(model):
    fitted = model.fit(TRAIN.X, TRAIN.y)
    states = torch.tensor(fitted.encoder_.transform(TEST.X[:1])[0])
    plain = fitted.network_(states[None], torch.tensor([len(states)])).softmax(dim=1)
    np.testing.assert_allclose(plain.detach(), fitted.predict_proba(TEST.X[:1]), atol=1e-5)


def test_containers_and_number_types_do_not_matter(fitted):
    X = [np.round(np.nan_to_num(x[:n]) * 8) for x, n in zip(TEST.X, (7, 12, 1), strict=False)]
    expected = fitted.predict_proba(X)
    for same in (
        [x.tolist() for x in X],
        [x.astype(np.float32) for x in X],
        (x.astype(int) for x in X),
        pd.Series([np.asfortranarray(x) for x in X], index=[5, 3, 1]),
    ):
        np.testing.assert_allclose(fitted.predict_proba(same), expected, atol=1e-6)


def test_a_copy_predicts_alike(fitted):
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(TEST.X), fitted.predict_proba(TEST.X))


def test_units_do_not_matter_by_default_and_the_papers_model_refuses_millimetres():
    fitted = small().fit(TRAIN.X, TRAIN.y)
    train, test = ([1000 * x for x in data.X] for data in (TRAIN, TEST))
    found = small().fit(train, TRAIN.y).predict_proba(test)
    np.testing.assert_allclose(found, fitted.predict_proba(TEST.X), atol=1e-3)
    with pytest.raises(ValueError, match="assume metres"):
        SOConvESNClassifier.paper(DATA.skeleton).fit(train, TRAIN.y)


@pytest.mark.parametrize("factor", [100, 0.001])
def test_the_papers_model_refuses_another_unit_than_in_training(factor):
    fitted = paper(n_epochs=1).fit(TRAIN.X, TRAIN.y)
    with pytest.raises(ValueError, match="sequence 1: .* same unit"):
        fitted.predict([TEST.X[0], factor * TEST.X[1]])


def test_in_the_papers_model_a_plain_series_gets_more_neurons_than_channels():
    X = np.random.default_rng(0).normal(size=(10, 30, 20))
    model = paper(skeleton=None, pruning=None, n_epochs=1).fit(X, np.arange(10) % 2)
    assert model.encoder_.group_sizes_ == [60]


def test_an_empty_recording_stays_in_but_sorn_never_sees_it():
    fitted = paper(n_epochs=1).fit(TRAIN.X, TRAIN.y)
    empty = np.zeros((38, 20, 3))
    model = paper(n_epochs=1).fit([empty, *TRAIN.X], [TRAIN.y[0], *TRAIN.y])
    for part, sorn in model.encoder_.sorns_.items():
        np.testing.assert_array_equal(sorn.centroids_, fitted.encoder_.sorns_[part].centroids_)
    assert np.isfinite(model.predict_proba([empty])).all()


@pytest.mark.parametrize("make", [small, paper])
def test_an_empty_recording_gets_the_class_frequencies(make):
    empty = [np.zeros((38, 20, 3)), np.full((5, 20, 3), np.nan)]
    model = make(n_epochs=1).fit(TRAIN.X[:4], list("abbb"))
    np.testing.assert_allclose(model.predict_proba(empty), [[0.25, 0.75]] * 2)


def test_our_model_leaves_empty_recordings_out_of_training():
    X, y, empty = TRAIN.X[:4], list("abab"), np.zeros((38, 20, 3))
    clean, spoilt = small(n_epochs=1).fit(X, y), small(n_epochs=1).fit([empty, *X], ["a", *y])
    np.testing.assert_array_equal(spoilt.predict_proba(TEST.X), clean.predict_proba(TEST.X))
    with pytest.raises(ValueError, match="sequence 0: .* all others of its class"):
        small().fit([empty, *X], ["c", *y])


def test_a_series_of_zeros_is_a_reading_only_if_a_class_consists_of_them():
    X, y = np.zeros((12, 24, 1)), np.arange(12) % 3
    X[y == 1, :5], X[y == 2, 5:] = 1, 1
    assert small(skeleton=None).fit(X, y).predict_proba(X[:1])[0, 0] > 0.6
    model = small(skeleton=None).fit(X[y > 0], y[y > 0])
    np.testing.assert_allclose(model.predict_proba(X[:1]), 0.5)


def test_a_search_scores_the_blend_and_resumes_exactly():
    from soesn import search

    data = {"train": (TRAIN.X, TRAIN.y), "validation": (TEST.X, TEST.y)}
    result = search.tune(
        small(), {"cnn_share": [0.3]}, search.ASHA(n_configurations=4, n_epochs=4), **data
    )
    right = result.best_model.predict_proba(TEST.X)[TEST.y[:, None] == result.best_model.classes_]
    assert -np.log(right).mean() == pytest.approx(result.best_trial.user_attrs["best_loss"])
    refitted = result.refit(TRAIN.X, TRAIN.y).predict_proba(TEST.X)
    np.testing.assert_array_equal(refitted, result.best_model.predict_proba(TEST.X))


def test_any_time_series_without_a_skeleton():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    waves = [
        np.sin(np.arange(rng.integers(20, 40)) * (0.2 + 0.5 * c) + rng.random() * 6) for c in y
    ]
    X = [np.column_stack([500 + 90 * wave, np.full(len(wave), 7.0)]) for wave in waves]
    assert small(skeleton=None).fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


@pytest.mark.parametrize("normalise", [True, False])
def test_a_channel_that_is_never_seen_gets_the_training_mean(normalise):
    X = 500 + np.random.default_rng(0).normal(size=(4, 10, 2))
    encoder = EchoStateEncoder(reservoir=None, normalise=normalise, smoothing_window=1).fit(X)
    lacking, at_mean = X[0].copy(), X[0].copy()
    lacking[:, 1], at_mean[:, 1] = np.nan, X[..., 1].mean()
    np.testing.assert_allclose(*encoder.transform([lacking, at_mean]), atol=1e-6)
    with pytest.raises(ValueError, match="channel 1 is NaN in every training frame"):
        encoder.fit([lacking])


def test_literal_padding_gives_every_sequence_one_length():
    states = EchoStateEncoder(DATA.skeleton, pad_to=30).fit_transform(TRAIN.X)
    assert {len(sequence) for sequence in states} == {30}


@pytest.mark.parametrize("motion", [1, 0.01])
def test_the_papers_reservoirs_reach_their_size_however_little_a_body_moves(motion):
    rest = TRAIN.X[0][0]
    encoder = EchoStateEncoder(DATA.skeleton).fit([rest + motion * (x - rest) for x in TRAIN.X])
    assert [reservoir.n_neurons for reservoir in encoder.reservoirs_.values()] == [36] * 5


def test_padded_recordings_are_encoded_in_several_batches_and_in_order():
    encoder = EchoStateEncoder(reservoir=None, smoothing_window=1, pad_to=20_000)
    X = [np.full((3, 1), float(i)) for i in range(1, 6)]
    batches = list(encoder.fit(X).batches(X))
    assert [[states[0, 0] for states in batch] for batch in batches] == [[1, 2], [3, 4], [5]]


def test_padding_to_the_longest_adds_zeros_and_cuts_nothing():
    encoder = EchoStateEncoder(reservoir=None, smoothing_window=1, pad_to="longest")
    encoder.fit([np.ones((2, 1)), np.ones((3, 1))])
    short, long = encoder.transform([[[5]], [[1], [2], [3], [4]]])
    assert (short.ravel().tolist(), long.ravel().tolist()) == ([5, 0, 0], [1, 2, 3, 4])


@pytest.mark.parametrize(("origin", "expected"), [("frame", [0, 0]), ("recording", [-1, 1])])
def test_one_origin_for_a_recording_keeps_the_bodys_travel(origin, expected):
    still = TRAIN.X[0][:1]
    encoder = EchoStateEncoder(DATA.skeleton, reservoir=None, smoothing_window=1, origin=origin)
    inputs = encoder.fit([still]).inputs([still, np.vstack([still, still + [2, 0, 0]])])
    alone, walking = inputs["trunk"]
    np.testing.assert_allclose(walking[:, 0] - alone[0, 0], expected, atol=1e-12)


GOOD = np.random.default_rng(0).normal(size=(9, 20, 3))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([], [], "X holds no sequence"),
        ([GOOD, GOOD], ["a", "a"], r"two classes, but y holds \['a'\]"),
        ([GOOD, GOOD], ["a"], r"2 sequences, but y has shape \(1,\)"),
        ([GOOD, GOOD], ["a", np.nan], "sequence 1: its label is missing"),
        ([GOOD, GOOD], ["a", pd.NA], "sequence 1: its label is missing"),
        ([GOOD, GOOD], [0.5, 1.0], "continuous"),
        ([GOOD, GOOD[:0]], "ab", "sequence 1: is empty"),
        ([GOOD, GOOD * np.inf], "ab", "sequence 1: frame 0 holds infinity"),
        ([GOOD, GOOD[:, :19]], "ab", r"sequence 1: .*\(19, 3\).*\(20, 3\)"),
        ([np.ones((9, 25, 3))] * 2, "ab", "sequence 0: has 25 joints, but the skeleton has 20"),
        ([np.ones((9, 60))] * 2, "ab", r"sequence 0: with a skeleton, .* found \(9, 60\)"),
        ([GOOD, [[1, 2], [3]]], "ab", "sequence 1: is not a rectangular array"),
        ([GOOD, GOOD + 1j], "ab", "sequence 1: is not a rectangular array of real"),
        ([GOOD * 0, GOOD * np.nan], "ab", "every frame of every sequence is lost"),
    ],
)
def test_bad_data_names_the_sequence_and_the_cause(X, y, message):
    with pytest.raises(ValueError, match=message):
        small().fit(X, list(y))


@pytest.mark.parametrize(
    "settings",
    [
        {"n_filters": 0},
        {"n_filters": 10**9},
        {"n_epochs": 2.5},
        {"n_neurons": 10**5},
        {"batch_size": 0},
        {"learning_rate": "1e-3"},
        {"kernel_sizes": 3},
        {"reservoir": "SORN"},
        {"whiten": "false"},
        {"skeleton": "kinect"},
        {"device": "gpu"},
        {"n_jobs": 0},
        {"n_jobs": 1.5},
        {"vigilance": "high"},
        {"input_scaling": -1},
        {"spectral_radius": "0.5"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        small(**settings).fit(TRAIN.X[::6], TRAIN.y[::6])


def test_predicting_needs_a_fit_on_the_same_joints(fitted):
    with pytest.raises(NotFittedError):
        small().predict(TEST.X)
    with pytest.raises(ValueError, match=r"\(25, 3\), but the training frames have \(20, 3\)"):
        fitted.predict([np.ones((9, 25, 3))])


def test_cuda_agrees_with_the_cpu_or_is_refused():
    model = small(device="cuda", n_epochs=1)
    if torch.cuda.is_available():
        expected = small(n_epochs=1).fit(TRAIN.X, TRAIN.y).predict_proba(TEST.X)
        found = model.fit(TRAIN.X, TRAIN.y).predict_proba(TEST.X)
        np.testing.assert_allclose(found, expected, atol=1e-2)
    else:
        with pytest.raises(ValueError, match="finds no CUDA device"):
            model.fit(TRAIN.X, TRAIN.y)
