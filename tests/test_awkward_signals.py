"""The default model on series and bodies that are unlike its training data in one known way."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import soesn
from soesn import Skeleton, SOConvESNClassifier, ViewEncoder, datasets

pytestmark = pytest.mark.filterwarnings("ignore:recordings are unlike the training data")

DATA = datasets.load("simulated")
TRAIN, TEST = (DATA.subset(rows) for rows in DATA.splits()[0])


def model(skeleton=None, **settings):
    quick = {"n_epochs": 4, "augment": False, "progress": False, "random_state": 0}
    return SOConvESNClassifier(skeleton, **quick | settings)


def impacts(seed, heights):
    rng, y = np.random.default_rng(seed), np.arange(24) % 2
    X = rng.normal(0, 0.1, (24, 300, 1))
    for x, label, start in zip(X, y, rng.integers(10, 290, 24), strict=True):
        x[start : start + 2] += heights[label]
    return X, y


@pytest.mark.parametrize("heights", [(3, 9), (-60, -90)], ids=str)
def test_a_short_impact_is_kept_and_a_wild_value_is_not(heights):
    X, y = impacts(0, heights)
    X[0, 5], X[1, 5] = -9999, 9999
    assert model().fit(X, y).score(*impacts(1, heights)) >= 0.95


def test_a_wild_value_in_every_recording_is_no_impact():
    X, y = impacts(0, (-9999, -9999))
    assert np.abs(ViewEncoder().fit(X, y).signals_.bounds).max() < 3


def cadences(seed, shortest, longest):
    rng, y = np.random.default_rng(seed), np.arange(36) % 3
    seconds = [np.arange(n)[:, None] / 30 for n in rng.integers(shortest, longest + 1, 36)]
    turns = [1.5**label * t + rng.uniform(size=2) for label, t in zip(y, seconds, strict=True)]
    return [np.sin(2 * np.pi * t) + rng.normal(0, 0.3, t.shape) for t in turns], y


@pytest.fixture(scope="module")
def walking():
    return model().fit(*cadences(0, 120, 120))


def test_cadences_are_learnt_from_series_of_uneven_lengths():
    assert model().fit(*cadences(0, 50, 250)).score(*cadences(1, 50, 250)) >= 0.95


def test_a_series_that_goes_on_may_be_cut_or_repeated(walking):
    X, y = cadences(1, 120, 120)
    assert walking.score([x[:40] for x in X], y) >= 0.95
    assert walking.score([np.tile(x, (10, 1)) for x in X[:9]], y[:9]) == 1


def test_series_of_any_length_are_scored_alone_explained_and_saved(walking, tmp_path):
    X = [cadences(1, n, n)[0][0] for n in (1, 40, 40, 500, 120)]
    walking.save(tmp_path / "model")
    alone = [walking.predict_proba([x])[0] for x in X]
    np.testing.assert_allclose(soesn.load(tmp_path / "model").predict_proba(X), alone, atol=1e-6)
    assert [len(walking.explain(x).evidence) for x in X] == [1, 40, 40, 500, 120]


def test_a_given_length_stretches_any_series():
    X, y = cadences(0, 50, 250)
    assert {len(states) for states in ViewEncoder(n_frames=60).fit_transform(X, y)} == {60}


def gestures(seed, shortest, longest, kind):
    """Two, three or four strokes, in step with each other or starting at any phase."""
    rng, y = np.random.default_rng(seed), np.arange(36) % 3
    progress = [np.linspace(0, 1, n)[:, None] for n in rng.integers(shortest, longest + 1, 36)]
    phases = rng.uniform(size=36) * (kind == "any phase")
    turns = [(label + 2) * p + phase for label, p, phase in zip(y, progress, phases, strict=True)]
    return [np.sin(2 * np.pi * t) + rng.normal(0, 0.2, t.shape) for t in turns], y


@pytest.mark.parametrize(("lengths", "kind"), [((80, 80), "in step"), ((60, 100), "any phase")])
def test_gestures_done_faster_or_slower_still_match(lengths, kind):
    fitted = model().fit(*gestures(0, *lengths, kind))
    assert fitted.score(*gestures(1, 40, 200, kind)) >= 0.95


def training_file(name):
    path = Path(os.environ.get("SOESN_DATA", ""), "uea", f"{name}_TRAIN.ts")
    if not path.is_file():
        pytest.skip("needs the UEA files")
    return datasets.read_ts(path)


def test_basic_motions_may_be_cut_to_a_quarter_or_repeated_ten_times():
    data = training_file("BasicMotions")
    fitted, X, y = model().fit(data.X[::2], data.y[::2]), data.X[1::2], data.y[1::2]
    assert fitted.score([x[25:50] for x in X], y) >= 0.95
    assert fitted.score([np.tile(x, (10, 1)) for x in X], y) >= 0.95


@pytest.mark.parametrize("name", ["RacketSports", "Handwriting", "NATOPS", "JapaneseVowels"])
def test_real_gestures_are_stretched(name):
    data = training_file(name)
    encoder = ViewEncoder(views=["value"]).fit(data.X, data.y)
    assert encoder.rate_ is None


def on_a_mat(X, degrees):
    """Lay bodies on their backs, with y up, and turn each mat about the vertical."""
    angles = np.column_stack(np.broadcast_arrays(np.full(len(X), 90), degrees))
    turns = Rotation.from_euler("xy", angles, degrees=True).as_matrix()
    return [x @ turn.T for x, turn in zip(X, turns, strict=True)]


@pytest.fixture(scope="module")
def lying():
    return model(DATA.skeleton).fit(on_a_mat(TRAIN.X, 0), TRAIN.y)


@pytest.mark.parametrize("degrees", [90, 180])
def test_the_mat_may_be_turned_after_training(lying, degrees):
    before, after = (lying.score(on_a_mat(TEST.X, d), TEST.y) for d in (0, degrees))
    assert after >= before - 0.03 > 0.9


def test_mats_may_point_anywhere_in_training():
    rng = np.random.default_rng(0)
    encoder = ViewEncoder(DATA.skeleton, random_state=0)
    encoder.fit(on_a_mat(TRAIN.X, rng.uniform(0, 360, len(TRAIN))), TRAIN.y)
    one_way, another = (encoder.transform(on_a_mat(TEST.X[:6], d)) for d in (10, 130))
    np.testing.assert_allclose(one_way, another, atol=0.01)


def test_a_mat_filmed_from_above_may_be_turned():
    fitted = model(DATA.skeleton).fit([x[..., :2] for x in TRAIN.X], TRAIN.y)
    assert fitted.score([x[..., [1, 0]] * [1, -1] for x in TEST.X], TEST.y) > 0.9


def test_lying_still_differs_from_standing():
    def both(X):
        headings = np.random.default_rng(0).uniform(0, 360, len(X))
        return [*X, *on_a_mat(X[::2], headings[::2])], [0] * len(X) + [1] * len(X[::2])

    assert model(DATA.skeleton).fit(*both(TRAIN.X)).score(*both(TEST.X)) == 1


@pytest.mark.parametrize("unit", [1, 1000], ids=["metres", "millimetres"])
def test_heavy_jitter_is_smoothed_away(lying, unit):
    rng = np.random.default_rng(0)
    X = [unit * rng.normal(x[::2], 0.15) for x in on_a_mat(TEST.X, 0)]
    X[0][:, 7] = np.nan
    assert lying.score(X, TEST.y) > 0.9


@pytest.mark.parametrize("lost", [[], [4], [0, 12, 16]], ids=["none", "shoulder", "hips"])
def test_a_body_that_needs_no_restoring_is_left_exactly_as_it_is(lying, monkeypatch, lost):
    X = on_a_mat(TRAIN.X, 0)
    for x in X:
        x[:, lost] = np.nan
    restored = lying.encoder_.transform(X)
    monkeypatch.setattr(lying.encoder_, "restorer_", None)
    assert np.mean(list(map(np.array_equal, restored, lying.encoder_.transform(X)))) > 0.9


def test_a_saved_body_model_still_restores(lying, tmp_path):
    X = [np.random.default_rng(0).normal(x, 0.1) for x in on_a_mat(TEST.X[:4], 90)]
    lying.save(tmp_path / "model")
    again = soesn.load(tmp_path / "model")
    np.testing.assert_array_equal(again.predict_proba(X), lying.predict_proba(X))


ARMS = {"left_arm": DATA.skeleton.left_arm, "right_arm": DATA.skeleton.right_arm}


@pytest.mark.parametrize(
    "others",
    [{"trunk": DATA.skeleton.trunk, "head": DATA.skeleton.head}, {"head": DATA.skeleton.head}, {}],
    ids=["trunk and head", "head", "arms alone"],
)
def test_a_body_without_legs_is_learnt_with_any_upright_and_heading(others):
    def upper(data, degrees):
        turn = Rotation.from_euler("yx", [degrees, 90], degrees=True).as_matrix()
        by_arms = data.subset(np.isin(data.y, ["punch", "wave", "raise both arms"]))
        return [x[:, :12] @ turn.T for x in by_arms.X], by_arms.y

    fitted = model(Skeleton(**ARMS, **others)).fit(*upper(TRAIN, 0))
    X, y = upper(TEST, 70)
    assert fitted.score(X, y) > 0.9
    assert fitted.explain(X[0]).parts == ("left_arm", "right_arm", "trunk")
