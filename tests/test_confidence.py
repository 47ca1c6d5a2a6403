"""Probabilities mean what they say, and the model knows what it has not seen."""

import tracemalloc
import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import soesn
from soesn import SOConvESNClassifier, datasets
from soesn.models.multiview import confidence, readouts, views

DATA = datasets.load("simulated")
TRAIN, TEST = (DATA.subset(DATA.subjects % 2 == half) for half in (0, 1))
BODY = DATA.skeleton
SMALL = {"n_neurons": 12, "n_filters": 8, "n_epochs": 8, "random_state": 0}


def small(skeleton=None, **settings):
    return SOConvESNClassifier(skeleton, **SMALL | settings)


def mirror(x):
    left, right = [*BODY.left_arm, *BODY.left_leg], [*BODY.right_arm, *BODY.right_leg]
    image = np.asarray(x) * [-1, 1, 1]
    image[:, left + right] = image[:, right + left]
    return image


def waves(n, rng):
    """Three rhythms, as an accelerometer that feels gravity would record them."""
    y, time = np.arange(n) % 3, np.arange(40)[:, None]
    X = np.sin(time * (0.2 + 0.15 * y[:, None, None]) + rng.uniform(0, 6, (n, 1, 2)))
    return 3 * X + [0, 9.81] + rng.normal(0, 0.3, X.shape), y


@pytest.fixture(scope="module")
def bodies():
    return small(BODY).fit(TRAIN.X, TRAIN.y)


@pytest.fixture(scope="module")
def series():
    return small().fit(*waves(60, np.random.default_rng(0)))


def test_the_calibration_of_two_classes_is_logistic_regression():
    rng = np.random.default_rng(0)
    y = (rng.random(4000) < 0.2).astype(int)
    margins = rng.normal(0.3 * y - 0.15, 0.2)
    log_prior = np.log([0.8, 0.2])
    terms = np.stack(np.broadcast_arrays(np.outer(margins, [-0.5, 0.5]), log_prior))
    slope, weight = confidence._calibrate(terms, y, dependence=1)
    peer = LogisticRegression(C=1e9, tol=1e-8).fit(margins[:, None], y)
    expected = peer.coef_.item(), peer.intercept_.item()
    assert (slope, weight * np.diff(log_prior).item()) == pytest.approx(expected, rel=0.05)


def test_two_classes_of_noise_get_about_a_half():
    X, y = np.random.default_rng(0).normal(size=(200, 30, 2)), np.arange(200) % 2
    model = small(n_epochs=36).fit(X[:100], y[:100])
    assert model.predict_proba(X[100:]).max(axis=1).mean() < 0.57


@pytest.mark.parametrize(("class_weight", "expected"), [(None, 0.05), ("balanced", 0.5)])
def test_a_rare_class_gets_its_frequency_unless_balanced(class_weight, expected, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(300, 30, 2)), np.arange(200) % 20 == 0
    small(class_weight=class_weight).fit(X[:200], y).save(tmp_path / "model")
    model = soesn.load(tmp_path / "model")
    assert model.predict_proba(X[200:])[:, 1].mean() == pytest.approx(expected, rel=0.3)
    assert model.predict_proba([X[0] * np.nan])[0, 1] == pytest.approx(expected)


def habits(seed):
    """Each person has a habit for each class, which tells nothing about anyone else."""
    rng = np.random.default_rng(seed)
    people, y = np.arange(160) // 10, np.arange(160) % 2
    return rng.normal(size=(16, 2, 30, 2))[people, y] + rng.normal(0, 0.1, (160, 30, 2)), y, people


def test_lucky_repetitions_seldom_pass_for_skill():
    confidences = []
    for X, y, people in map(habits, range(8)):
        model = small(n_epochs=1).fit(X[:100], y[:100], groups=people[:100])
        confidences.append(model.predict_proba(X[100:]).max(axis=1).mean())
    assert np.sum(np.array(confidences) > 0.55) <= 2


def test_repetitions_count_once_only_if_they_are_right_or_wrong_together():
    labels, units = np.zeros(8, int), np.repeat([0, 1], 4)
    assert confidence._design_effect(units == 0, labels, units) == 4
    assert confidence._design_effect(np.arange(8) % 2 == 0, labels, units) == 1


def test_calibration_holds_out_whole_people():
    X, y, people = habits(seed=1)
    known = datasets.Dataset(
        name="", title="", X=list(X), y=y, subjects=people, ids=np.arange(160), skeleton=None
    ).subset(people < 10)
    by_groups = small().fit(X[:100], y[:100], groups=people[:100])
    by_themselves, unaware = small().fit(known.X, known.y), small().fit(X[:100], y[:100])
    np.testing.assert_array_equal(by_groups.predict_proba(X), by_themselves.predict_proba(X))
    assert by_groups.predict_proba(X[100:]).max(axis=1).mean() < 0.6
    assert by_groups.scorer_.confidence.slope < unaware.scorer_.confidence.slope / 2
    with pytest.raises(ValueError, match=r"100 sequences, but groups has shape \(3,\)"):
        small().fit(X[:100], y[:100], groups=[1, 2, 3])


def test_a_class_of_one_recording_is_still_predicted():
    X, y = waves(30, np.random.default_rng(0))
    model = small().fit(X[[0, 1, 4, 7]], y[[0, 1, 4, 7]])
    assert model.predict(X[:2]).tolist() == [0, 1]


def test_classes_that_are_the_people_are_still_calibrated():
    X, y = waves(60, np.random.default_rng(0))
    slopes = [small().fit(X, y, groups).scorer_.confidence.slope for groups in (y, None)]
    assert slopes[0] == slopes[1] != confidence.RIDGE_SCALE


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X / 9.81, "same unit"),
        (lambda X: np.random.default_rng(0).normal([0, 9.81], 2, X.shape), "as noise does"),
        (lambda X: X[:, :, ::-1], "order of columns"),
    ],
    ids=["unit", "noise", "columns"],
)
def test_confidence_falls_for_strange_series_and_the_cause_is_named(series, spoil, cause):
    X, _ = waves(30, np.random.default_rng(1))
    with warnings.catch_warnings(action="error"):
        assert series.predict_proba(X).max(axis=1).mean() > 0.9
    with pytest.warns(UserWarning, match=cause):
        assert series.predict_proba(spoil(X)).max(axis=1).mean() < 0.5


@pytest.mark.parametrize(
    ("axes", "up"), [(np.diag([1, -1, 1]), "-y"), (np.eye(3)[[0, 2, 1]], ".z")]
)
def test_another_upright_is_named_by_both_models(bodies, axes, up):
    paper = SOConvESNClassifier.paper(BODY, **SMALL | {"n_epochs": 1}).fit(TRAIN.X, TRAIN.y)
    for model in (bodies, paper):
        with pytest.warns(UserWarning, match=rf"along {up}, and in training along \+y"):
            model.predict([x @ axes for x in TEST.X[:5]])


def test_an_action_that_was_not_trained_on_is_the_most_novel(tmp_path):
    known = TRAIN.subset(TRAIN.y != TRAIN.y[0])
    small(BODY, cnn_share=0).fit(known.X, known.y).save(tmp_path / "model")
    model, new = soesn.load(tmp_path / "model"), TEST.y == TRAIN.y[0]
    novelty = model.novelty(TEST.X)
    assert np.mean(novelty[new, None] > novelty[~new]) > 0.95
    assert model.novelty([TEST.X[0] * 0]) == np.inf
    with pytest.raises(ValueError, match="cnn_share < 1"):
        small(BODY, cnn_share=1, n_epochs=1).fit(known.X, known.y).novelty(TEST.X)


def test_left_handers_are_recognised_beside_a_sided_pair():
    def with_pair(data):
        waving = data.subset(data.y == "wave")
        return [*data.X, *map(mirror, waving.X)], [*data.y, *["wave left"] * len(waving)]

    model = small(BODY).fit(*with_pair(TRAIN))
    assert model.classes_[model.scorer_.confidence.sided].tolist() == ["wave", "wave left"]
    assert model.score(*with_pair(TEST)) > 0.95
    others = TEST.subset(TEST.y != "wave")
    assert model.score([*map(mirror, others.X)], others.y) > 0.95


def test_a_left_handers_evidence_is_shown_on_the_side_that_moved(bodies):
    x = TEST.subset(TEST.y == "punch").X[0]
    right, left = (bodies.explain(each).by_part for each in (x, mirror(x)))
    assert (max(right, key=right.get), max(left, key=left.get)) == ("right_arm", "left_arm")


def test_memory_stays_level_and_every_part_of_the_data_is_learnt_from(monkeypatch):
    monkeypatch.setattr(readouts, "_MOST_STATES", 400_000)
    monkeypatch.setattr(readouts, "_MOST_FEATURES", 200_000)
    monkeypatch.setattr(views, "_SAMPLE_FRAMES", 2000)
    X, y = waves(660, np.random.default_rng(0))
    peaks, models = [], []
    for n in (200, 600):
        tracemalloc.start()
        models.append(small(n_epochs=1).fit(X[:n], y[:n]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
    assert models[1].score(X[600:], y[600:]) > 0.95
    parts = readouts._deal(np.array([0] * 7 + [1]), 3)
    assert [part.tolist() for part in parts] == [[0, 3, 6, 7], [1, 4, 7], [2, 5, 7]]


@pytest.mark.parametrize(("wrong_labels", "n_images"), [(False, 18), (True, 54)])
def test_every_recording_is_mirrored_only_if_errors_are_left(monkeypatch, wrong_labels, n_images):
    counts, fit = [], readouts.CovarianceReadout.fit

    def counting(features, labels, sides, tie):
        counts.append(sides.sum())
        return fit(features, labels, sides, tie)

    monkeypatch.setattr(readouts.CovarianceReadout, "fit", counting)
    X = [mirror(x) if i % 4 == 0 else np.asarray(x) for i, x in enumerate(TRAIN.X)]
    y = TRAIN.y.copy()
    if wrong_labels:
        y[:18] = np.roll(y[:18], 3)
    SOConvESNClassifier(BODY, random_state=0).fit(X, y)
    assert counts[-1] == n_images
