import numpy as np
import pytest

import soesn
from soesn import SOConvESNClassifier, ViewEncoder
from soesn.models.multiview.padding import is_padded, without_padding

RNG = np.random.default_rng(0)
Y = np.arange(20) % 2
RAGGED = [RNG.normal(size=(n, 2)) for n in RNG.integers(20, 39, len(Y))]


def padded(X, mode="constant"):
    return [np.pad(x, [(0, 40 - len(x)), (0, 0)], mode) for x in X]


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([1, 2, 0, 0], [1, 2, np.nan, np.nan]),
        ([1, 2, 2, 2], [1, 2, np.nan, np.nan]),
        ([1, 1, 2, 0], [1, 1, 2, 0]),
        ([3, 3, 3], [3, 3, 3]),
        ([3], [3]),
    ],
)
def test_only_a_last_run_of_equal_frames_is_padding(series, expected):
    np.testing.assert_array_equal(without_padding(np.array(series)[:, None])[:, 0], expected)


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_padded_series_give_the_states_of_the_series_themselves(mode):
    encoder = ViewEncoder(views=["value"], random_state=0)
    expected = encoder.fit(RAGGED, Y).transform(RAGGED)
    assert not encoder.is_padded_
    found = encoder.fit(padded(RAGGED, mode), Y).transform(padded(RAGGED, mode))
    np.testing.assert_array_equal(np.concatenate(found), np.concatenate(expected))


def test_trimming_can_be_switched_off():
    assert not ViewEncoder(views=["value"], trim_padding=False).fit(padded(RAGGED), Y).is_padded_


def test_a_dead_channel_hides_no_padding():
    series = np.array([[1, 2, 0, 0], [np.nan] * 4]).T
    assert np.isnan(without_padding(series)[:, 0]).tolist() == [False, False, True, True]


def test_a_held_level_that_tells_the_class_is_not_padding():
    held = [np.vstack([x, [y, y]]) for x, y in zip(RAGGED, Y, strict=True)]
    assert not is_padded(padded(held, "edge"), Y)


def test_a_switch_that_stays_off_is_not_padding():
    assert not is_padded(padded([(x > 0).astype(float) for x in RAGGED]), Y)


def test_a_silence_that_tells_the_class_is_not_padding():
    assert not is_padded(padded([x[: 12 + 8 * y] for x, y in zip(RAGGED, Y, strict=True)]), Y)


def test_a_saved_model_remembers_the_padding(tmp_path):
    model = SOConvESNClassifier(views=["value"], n_epochs=1).fit(padded(RAGGED), Y)
    model.save(tmp_path / "model")
    found = soesn.load(tmp_path / "model").predict_proba(padded(RAGGED))
    np.testing.assert_array_equal(found, model.predict_proba(RAGGED))
