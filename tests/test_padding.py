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
        ([1, 1, 2, 0], [1, 1, 2, 0]),
        ([3, 3, 3], [3, 3, 3]),
        ([3], [3]),
    ],
)
def test_only_a_last_run_of_equal_frames_is_padding(series, expected):
    np.testing.assert_array_equal(without_padding(np.array(series)[:, None])[:, 0], expected)


def test_zero_padded_series_give_the_states_of_the_series_themselves():
    encoder = ViewEncoder(views=["value"], random_state=0)
    expected = encoder.fit(RAGGED, Y).transform(RAGGED)
    assert not encoder.is_padded_
    found = encoder.fit(padded(RAGGED), Y).transform(padded(RAGGED))
    np.testing.assert_array_equal(np.concatenate(found), np.concatenate(expected))


def test_padding_with_the_last_frame_is_found():
    assert is_padded(padded(RAGGED, "edge"), Y)


def test_a_switch_that_stays_off_is_not_padding():
    assert not is_padded(padded([(x > 0).astype(float) for x in RAGGED]), Y)


def test_a_silence_that_tells_the_class_is_not_padding():
    assert not is_padded(padded([x[: 12 + 8 * y] for x, y in zip(RAGGED, Y, strict=True)]), Y)


def test_a_saved_model_remembers_the_padding(tmp_path):
    model = SOConvESNClassifier(views=["value"], n_epochs=1).fit(padded(RAGGED), Y)
    model.save(tmp_path / "model")
    found = soesn.load(tmp_path / "model").predict_proba(padded(RAGGED))
    np.testing.assert_array_equal(found, model.predict_proba(RAGGED))
