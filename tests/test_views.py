from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from soesn import Skeleton, SOConvESNClassifier, ViewEncoder, datasets
from soesn.models.multiview.clips import stretching
from soesn.models.multiview.signals import BodySignals

DATA = datasets.load("simulated")
TRAIN, TEST = (DATA.subset(rows) for rows in DATA.splits()[0])
BODY = DATA.skeleton
SWAP = np.array([0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15])


def model(skeleton=BODY, **settings):
    return SOConvESNClassifier(skeleton, **{"n_epochs": 6, "random_state": 0} | settings)


@pytest.fixture(scope="module")
def encoder():
    return ViewEncoder(BODY, random_state=0).fit(TRAIN.X)


def mirror(x):
    return x[:, SWAP] * [-1, 1, 1]


@pytest.mark.parametrize(("n_frames", "length"), [(1, 24), (7, 24), (24, 24)])
def test_stretching_is_linear_interpolation(n_frames, length):
    values = np.random.default_rng(0).normal(size=n_frames)
    expected = np.interp(np.linspace(0, n_frames - 1, length), range(n_frames), values)
    np.testing.assert_allclose(stretching(n_frames, length) @ values, expected)


def test_shrinking_averages_every_frame():
    weights = stretching(1000, 24).toarray()
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    assert (weights.sum(axis=0) > 0).all()
    assert np.abs(weights @ (-1.0) ** np.arange(1000)).max() < 0.03


def test_a_worked_example_of_the_signals():
    body = Skeleton(left_arm=[0], right_arm=[1], left_leg=[2], right_leg=[3], trunk=[], hips=[2, 3])
    square = np.array([[-1.0, 2], [1, 2], [-1, 0], [1, 0]])
    clips = np.array([[square + 5, square + [8, 5]]])
    signals = BodySignals.fit(clips, body, resize=False, face_front=True)
    found, own = signals.measure(clips, np.array([6.0])), signals.columns()
    assert found["pose"][0, 0, own["pose"]["left_arm"]].tolist() == [-1, 2]
    assert found["motion"][0, 0, own["motion"]["left_arm"]].tolist() == [3, 0]
    assert found["speed"][0, 0, own["speed"]["left_arm"]].tolist() == [0.5, 0]
    assert not found["velocity"].any()
    # To both hands, both feet, and the middles of the hips and of the shoulders.
    distances = found["distances"][0, 0, own["distances"]["left_arm"]]
    np.testing.assert_allclose(distances, np.sqrt([0, 4, 4, 8, 5, 1]))


def test_unit_place_and_heading_change_no_state(encoder):
    turn = Rotation.from_rotvec(2 * encoder.signals_.up).as_matrix()
    moved = [(1000 * x + [300, -40, 9000]) @ turn for x in TEST.X]
    np.testing.assert_allclose(encoder.transform(moved), encoder.transform(TEST.X), atol=1e-4)


def test_any_axis_may_be_upright():
    turn = Rotation.from_euler("xz", [90, 30], degrees=True).as_matrix()
    # Random weights, since the slightest change of a frame can make SORN grow another node.
    encoder, tilted = (
        ViewEncoder(BODY, reservoir="random", random_state=0).fit(X)
        for X in (TRAIN.X, [x @ turn for x in TRAIN.X])
    )
    found = tilted.transform([x @ turn for x in TEST.X])
    np.testing.assert_allclose(found, encoder.transform(TEST.X), atol=0.1)


def test_heading_tells_classes_apart_only_without_face_front():
    X = [x @ np.diag([s, 1, s]) for x in TRAIN.X[:12] for s in (1, -1)]
    y = np.arange(24) % 2
    assert model(face_front=False).fit(X[:16], y[:16]).score(X[16:], y[16:]) == 1
    assert model().fit(X[:16], y[:16]).score(X[16:], y[16:]) < 0.8


def test_a_mirrored_batch_is_the_mirror_images_batch(encoder):
    up = encoder.signals_.up
    normal = np.cross(up, [0, 0, 1.0]) / np.linalg.norm(np.cross(up, [0, 0, 1.0]))
    images = [x[:, SWAP] @ (np.eye(3) - 2 * np.outer(normal, normal)) for x in TEST.X[:4]]
    found = next(encoder.batches(TEST.X[:4], mirrored=True))
    np.testing.assert_allclose(found, encoder.transform(images), atol=1e-5)


def test_classes_that_differ_only_in_side_stay_apart():
    action = max(set(DATA.y), key=lambda name: "wave" in name)
    X = [side for x in DATA.subset(DATA.y == action).X for side in (x, mirror(x))]
    y = np.arange(len(X)) % 2
    assert model().fit(X[:-8], y[:-8]).score(X[-8:], y[-8:]) == 1


def test_a_slight_tremor_of_one_side_is_not_mirrored_away():
    def trembling(X):
        y, X = np.random.default_rng(0).permutation(len(X)) % 2, [x.copy() for x in X]
        for x, side in zip(X, y, strict=True):
            x[:, [[6, 7], [10, 11]][side], 1] += 0.01 * np.sin(np.linspace(0, 25, len(x)))[:, None]
        return X, y

    assert model().fit(*trembling(TRAIN.X)).score(*trembling(TEST.X)) > 0.75


def test_fast_and_slow_are_told_apart():
    def paced(X):
        y = np.random.default_rng(0).permutation(len(X)) % 2
        weights = [stretching(len(x), [25, 75][slow]) for x, slow in zip(X, y, strict=True)]
        return [np.tensordot(w.toarray(), x, 1) for w, x in zip(weights, X, strict=True)], y

    assert model().fit(*paced(TRAIN.X)).score(*paced(TEST.X)) > 0.9


@pytest.mark.parametrize("joint", [7, 12, 2], ids=["hand", "hip", "neck"])
@pytest.mark.parametrize("frames", [slice(3, 6), slice(None)])
def test_a_joint_at_the_origin_is_a_lost_one(encoder, frames, joint):
    zeros, gaps = TEST.X[0].copy(), TEST.X[0].copy()
    zeros[frames, joint], gaps[frames, joint] = 0, np.nan
    np.testing.assert_array_equal(*encoder.transform([zeros, gaps]))


def test_a_root_that_stays_at_the_origin_is_not_lost(encoder):
    centred = TEST.X[0] - TEST.X[0][:, :1]
    np.testing.assert_allclose(*encoder.transform([centred, centred + 1]), atol=1e-5)


def test_an_unseen_joint_is_predicted_better_than_by_the_mean(encoder, monkeypatch):
    lacking = [np.where(np.arange(20)[:, None] == 6, np.nan, x) for x in TEST.X]
    truth, predicted = np.array(encoder.transform(TEST.X)), encoder.transform(lacking)
    monkeypatch.setattr(encoder, "inputs_", replace(encoder.inputs_, precision=None))
    assert np.std(predicted - truth) < np.std(encoder.transform(lacking) - truth) / 2


def test_states_equal_a_literal_loop(encoder):
    name, reservoir = next(iter(encoder.reservoirs_.items()))
    state, states = np.zeros(32), []
    for frame in encoder.inputs(TEST.X[:1])[name][0]:
        states.append(state := np.tanh(reservoir.w_in @ frame + reservoir.w_res @ state))
    expected = (states - encoder.state_mean_[:32]) * encoder.state_scale_[:32]
    np.testing.assert_allclose(encoder.transform(TEST.X[:1])[0][:, :32], expected, atol=1e-5)


def test_one_very_long_recording_leaves_the_length_alone(encoder):
    long = np.repeat(TRAIN.X[0], 500, axis=0)
    assert ViewEncoder(BODY).fit([long, *TRAIN.X]).n_frames_ == encoder.n_frames_


def test_channels_with_their_own_phases_are_learnt():
    data = datasets.load("simulated_series")
    train, test = (data.subset(rows) for rows in data.splits()[0])
    assert model(None).fit(train.X, train.y).score(test.X, test.y) > 0.9


def noisy_waves(labels, seed):
    X = np.random.default_rng(seed).normal(size=(len(labels), 60, 3))
    X[:, :, 0] += np.outer(labels, np.sin(np.linspace(0, 12, 60)))
    return X, labels


def test_a_rare_class_is_still_predicted():
    fitted = model(None).fit(*noisy_waves(np.repeat([0, 1], [95, 5]), seed=0))
    for label in (0, 1):
        assert fitted.score(*noisy_waves(np.full(50, label), seed=1)) > 0.7


def test_one_wild_value_does_not_silence_its_channel():
    X, y = noisy_waves(np.arange(60) % 2, seed=0)
    X[0, 5, 0] = -9999
    assert model(None).fit(X, y).score(*noisy_waves(y, seed=1)) > 0.9


def test_a_setting_of_sorn_without_sorn_is_pointed_out():
    with pytest.warns(UserWarning, match="vigilance has no effect"):
        ViewEncoder(BODY, reservoir="random", vigilance=0.2).fit(TRAIN.X[:3])


SERIES = np.random.default_rng(0).normal(size=(6, 30, 8))


def test_channel_groups_name_the_parts():
    def parts(groups):
        return ViewEncoder(channel_groups=groups).fit(SERIES).signals_.parts

    assert parts(None) == [
        "channel 0 to 1",
        "channel 2 to 3",
        *(f"channel {i}" for i in range(4, 8)),
    ]
    assert parts([range(3), range(3, 8)]) == ["group 0", "group 1"]
    assert parts({"wrist": [7], "rest": np.arange(7)}) == ["wrist", "rest"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel_groups": [0, 1]}, "lists of indices below 8"),
        ({"channel_groups": [range(9)]}, "lists of indices below 8"),
        ({"channel_groups": [range(7)]}, r"leaves out channels \[7\]"),
        ({"views": None}, r"SOConvESNClassifier.paper\("),
        ({"channel_groups": [range(8)], "skeleton": BODY}, "with no skeleton"),
        ({"views": ["bones"]}, "views of the signals .*'value'"),
        ({"views": "value"}, "views must be"),
        ({"n_frames": 1}, "n_frames"),
        ({"cnn_share": 2}, "cnn_share"),
        ({"mirror": "false"}, "mirror"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        model(**{"skeleton": None} | settings).fit(SERIES, np.arange(6) % 2)
