"""The segmenter, against brute force, scikit-learn, and recordings whose answer is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import soesn
from soesn import ActionSegmenter, datasets
from soesn.models import segmenter, windows
from soesn.segments import Phases, runs

BODIES = datasets.load("simulated_untrimmed")
PERIODS = {"slow": 20, "fast": 6, "twin": 6}


def waves(actions, rng, pause=25):
    """Noise, with a burst of a sine for each action. "fast" and "twin" look the same."""
    labels = ["rest"] * 25
    for action in actions:
        labels += [action] * rng.integers(25, 40) + ["rest"] * pause
    wave = np.sin(2 * np.pi * np.arange(len(labels)) / [PERIODS.get(a, np.inf) for a in labels])
    return wave[:, None] * [1, 0] + rng.normal(0, 0.1, (len(labels), 2)), np.array(labels)


@pytest.fixture(scope="module")
def body_model():
    return ActionSegmenter(BODIES.skeleton, random_state=0).fit(
        BODIES.X[:6], BODIES.frame_labels[:6]
    )


@pytest.fixture(scope="module")
def series_model():
    rng = np.random.default_rng(0)
    x, labels = waves(rng.choice(["slow", "fast"], 16), rng)
    return ActionSegmenter(random_state=0).fit([pd.DataFrame(x, columns=["a", "b"])], [labels])


def streamed(stream, x):
    answers = [stream.push(frame) for frame in x]
    assert answers[: stream.delay] == [None] * min(stream.delay, len(x))
    return answers[stream.delay :] + stream.flush()


@pytest.mark.parametrize("background", [0, 1, None])
def test_decoding_finds_the_best_of_all_paths(background):
    phases = Phases(2 + (background is not None), background, n_phases=2, cost=0.7)
    owners = phases.owners.tolist()

    def total(path, scores):
        cost = 0.7 * (owners[path[0]] != background)
        for a, b in zip(path, path[1:], strict=False):
            if owners[a] == owners[b]:
                cost += 0 if b - a in (0, 1) else np.inf
            elif owners[a] in owners[a + 1 :] or owners[b] in owners[:b]:
                cost += np.inf
            else:
                cost += 0.7 * (owners[b] != background)
        return scores[range(5), path].sum() - cost

    for scores in np.random.default_rng(0).normal(size=(6, 5, len(owners))):
        best = max(product(range(len(owners)), repeat=5), key=lambda path: total(path, scores))
        assert phases.decode(scores).tolist() == [owners[state] for state in best]


def test_discriminants_equal_scikit_learns():
    rng = np.random.default_rng(0)
    states = rng.integers(4, size=200)
    rows = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) + states[:, None]
    blocks = [(rows[None, :70], states[:70]), (rows[None, 70:], states[70:])]
    weights, intercepts = segmenter._discriminants(blocks, 4)
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage=segmenter._SHRINKAGE).fit(rows, states)
    np.testing.assert_allclose(rows @ weights[0] + intercepts, peer.decision_function(rows), 1e-5)


def test_window_means_equal_slices():
    states = np.random.default_rng(0).normal(size=(30, 2, 3))
    spans = [states[5 + a : 5 + b, 1].mean(axis=0) for a, b in [(0, 4), (4, 6), (6, 8), (8, 12)]]
    means = windows.window_means(states, 12, np.array([0, 5]))
    np.testing.assert_allclose(means[1, 1], np.concatenate(spans))
    np.testing.assert_allclose(windows.window_means(states, 12, np.array([5])), means[:, 1:])


def test_a_new_persons_actions_are_found_and_timed(body_model):
    x, labels = BODIES.X[-1], BODIES.frame_labels[-1]
    actual, found = runs(labels).query("label != 'rest'"), body_model.segments(x)
    assert found.label.tolist() == actual.label.tolist()
    assert (
        np.abs(found[["start", "stop"]].to_numpy() - actual[["start", "stop"]]).max(axis=None) <= 5
    )
    assert found.probability.between(0.5, 1).all()
    same = runs(body_model.predict([x])[0]).query("label != 'rest'")
    assert same.to_numpy().tolist() == found.iloc[:, :3].to_numpy().tolist()


def test_place_size_and_heading_change_nothing(body_model):
    x = BODIES.X[-1]
    moved = 1000 * (x[:, :, ::-1] * [1, 1, -1] + [3, 0, 9])
    assert np.mean(np.equal(*body_model.predict([x, moved]))) > 0.98


def test_repetitions_without_a_pause_are_counted(body_model):
    squat = runs(BODIES.frame_labels[-1]).query("label == 'squat'").iloc[0]
    x = np.tile(BODIES.X[-1][squat.start : squat.stop], (7, 1, 1))
    assert body_model.segments(x).label.tolist() == ["squat"] * 7


def test_a_short_gap_is_bridged_and_a_long_one_is_background(body_model):
    x, actual = BODIES.X[-1].copy(), runs(BODIES.frame_labels[-1]).query("label != 'rest'")
    x[:5] = x[actual.start.iloc[0] + 10 : actual.start.iloc[0] + 13] = np.nan
    x[actual.start.iloc[3] - 5 : actual.stop.iloc[4] + 5] = 0
    x[:, 19] = 0
    assert body_model.segments(x).label.tolist() == np.delete(actual.label, [3, 4]).tolist()
    assert body_model.segments(x * np.nan).empty
    assert body_model.predict([x[9:10]])[0].tolist() == ["rest"]


def test_series_are_matched_by_name_and_may_have_gaps(series_model):
    rng, actions = np.random.default_rng(1), ["fast", "fast", "slow", "fast", "slow", "slow"]
    x, _ = waves(actions, rng)
    x[rng.random(x.shape) < 0.05] = np.nan
    table = pd.DataFrame(x, columns=["a", "b"])[["b", "a"]]
    assert series_model.segments(table).label.tolist() == actions
    rows = [row for _, row in table[:90].iterrows()]
    assert streamed(series_model.stream(90), rows) == series_model.predict([x[:90]])[0].tolist()


def test_the_order_of_actions_is_not_learnt(monkeypatch):
    """Only the order tells "fast" from "twin": the first precedes "slow", the second follows it."""
    rng = np.random.default_rng(0)
    X, labels = zip(*(waves(["fast", "slow", "twin"], rng, 0) for _ in range(40)), strict=True)

    def told_apart():
        model = ActionSegmenter(random_state=0).fit(X[:30], labels[:30])
        actual, predicted = np.concatenate(labels[30:]), np.concatenate(model.predict(X[30:]))
        return np.mean((actual == predicted)[np.isin(actual, ["fast", "twin"])])

    assert told_apart() < 0.7
    monkeypatch.setattr(segmenter, "_shuffled", lambda labels, *_: np.arange(len(labels)))
    assert told_apart() > 0.85


@pytest.mark.parametrize("n_frames", [0, 1, 7, 150])
def test_a_patient_stream_equals_predict(body_model, n_frames):
    x = BODIES.X[-1][:n_frames].copy()
    x[:2] = x[40:44] = x[60:70, 11] = np.nan
    stream = body_model.stream(delay=150)
    expected = body_model.predict([x])[0].tolist() if n_frames else []
    assert streamed(stream, x) == expected == streamed(stream, x)


@pytest.mark.parametrize("delay", [None, 22])
def test_a_stream_labels_each_frame_after_its_delay(body_model, delay):
    x, stream = BODIES.X[-1][:300], body_model.stream(delay)
    assert stream.delay == (delay or body_model.window_)
    assert np.mean(streamed(stream, x) == BODIES.frame_labels[-1][:300]) > (0.8 if delay else 0.9)


def test_the_size_of_a_block_changes_no_prediction(body_model, monkeypatch):
    whole = body_model.segments(BODIES.X[-1])
    monkeypatch.setattr(windows, "_BLOCK", 17)
    pd.testing.assert_frame_equal(body_model.segments(BODIES.X[-1]), whole)


def test_saved_models_predict_the_same(body_model, series_model, tmp_path):
    series = waves(["slow", "fast"], np.random.default_rng(2))[0]
    for model, x in ((body_model, BODIES.X[-1]), (series_model, series)):
        model.save(tmp_path / "model")
        again = soesn.load(tmp_path / "model")
        pd.testing.assert_frame_equal(again.segments(x), model.segments(x), check_exact=True)
        assert (again.get_params(), again.columns_) == (model.get_params(), model.columns_)


def test_numbered_labels_without_a_background_cross_validate():
    rng = np.random.default_rng(0)
    X, labels = zip(*(waves(["fast", "slow", "fast"], rng) for _ in range(6)), strict=True)
    numbers = [np.unique(own, return_inverse=True)[1] for own in labels]
    model = ActionSegmenter(background=None, window=15, random_state=0)
    assert cross_val_score(model, [x[:, 0] for x in X], numbers, cv=2).min() > 0.85


X, LABELS = [np.arange(8.0)[:, None]], [["rest"] * 4 + ["lift"] * 4]


@pytest.mark.parametrize(
    ("settings", "X", "labels", "message"),
    [
        ({}, X, None, "frame_labels is None"),
        ({}, X, ["lift"], "a label for every frame"),
        ({}, X, LABELS * 2, "holds 1 sequences, but frame_labels holds 2"),
        ({}, X, [["rest"] * 7 + [np.nan]], "label of frame 7 is missing"),
        ({}, X, [["rest"] * 8], "from 2 to 100 labels, found 1"),
        ({}, X, [[0] * 4 + [1] * 4], r"pass one of \[0, 1\] as background="),
        ({}, [np.where(X[0] < 4, 1, np.nan)], LABELS, "label 'lift' is lost"),
        ({"skeleton": BODIES.skeleton}, X, LABELS, "with a skeleton, expected shape"),
        ({"window": 5}, X, LABELS, "window must be"),
        ({"switch_cost": -1}, X, LABELS, "switch_cost must be"),
    ],
)
def test_bad_training_input_is_named(settings, X, labels, message):
    with pytest.raises(ValueError, match=message):
        ActionSegmenter(**settings).fit(X, labels)


def test_bad_live_input_is_named_and_leaves_the_stream_usable(body_model):
    with pytest.raises(NotFittedError):
        ActionSegmenter().stream()
    with pytest.raises(ValueError, match="delay must be"):
        body_model.stream(delay=1)
    stream, x = body_model.stream(), BODIES.X[0][:5]
    with pytest.raises(ValueError, match=r"must have shape \(20, 3\), found \(5, 20, 3\)"):
        stream.push(x)
    with pytest.raises(ValueError, match="infinity"):
        stream.push(x[0] * np.inf)
    assert streamed(stream, x) == ["rest"] * 5
