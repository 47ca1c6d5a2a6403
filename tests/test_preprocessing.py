import numpy as np
import pytest
from scipy.signal import savgol_filter

from soesn import Skeleton, preprocessing

BODY = Skeleton(
    left_arm=[2], right_arm=[3], left_leg=[4], right_leg=[5], trunk=[0, 1], hips=[4, 5], head=[6]
)


def recording(n_frames=20, seed=0):
    return np.random.default_rng(seed).normal(size=(n_frames, 7, 3))


@pytest.mark.parametrize(("n_frames", "window"), [(5, 5), (6, 5), (40, 5), (40, 9), (8, 7)])
def test_smoothing_equals_scipy(n_frames, window):
    x = recording(n_frames)
    expected = savgol_filter(x, window, 2, axis=0)
    np.testing.assert_allclose(preprocessing.smooth(x, window), expected, atol=1e-12)


@pytest.mark.parametrize("n_frames", [1, 2, 3, 4])
def test_a_short_sequence_keeps_a_parabola(n_frames):
    parabola = (np.arange(n_frames) - 1.0)[:, None] ** 2
    np.testing.assert_allclose(preprocessing.smooth(parabola), parabola, atol=1e-12)


def test_a_window_of_one_changes_nothing_and_an_even_one_is_refused():
    np.testing.assert_allclose(preprocessing.smooth(recording(), 1), recording(), atol=1e-12)
    with pytest.raises(ValueError, match="odd, found 4"):
        preprocessing.smooth(recording(), 4)


def test_lost_frames_and_joints_are_filled_and_the_input_is_untouched():
    x = recording()
    x[:10], x[12], x[15, 3] = 0, np.nan, np.nan
    before = x.copy()
    filled = preprocessing.fill_missing(x)
    np.testing.assert_array_equal(filled[:10], np.broadcast_to(x[10], (10, 7, 3)))
    np.testing.assert_allclose(filled[12], (x[11] + x[13]) / 2)
    np.testing.assert_allclose(filled[15, 3], (x[14, 3] + x[16, 3]) / 2)
    np.testing.assert_array_equal(filled[15, :3], x[15, :3])
    preprocessing.preprocess(x, BODY)
    np.testing.assert_array_equal(x, before)


def test_filling_does_not_depend_on_memory_order():
    x = recording()
    x[12] = np.nan
    filled = preprocessing.fill_missing(np.asfortranarray(x))
    np.testing.assert_array_equal(filled, preprocessing.fill_missing(x))


def test_zero_is_a_reading_in_a_plain_series():
    series = np.array([[1.0], [0.0], [3.0], [0.0]])
    np.testing.assert_array_equal(preprocessing.fill_missing(preprocessing.trim(series)), series)


@pytest.mark.parametrize("seed", range(5))
def test_neither_padding_nor_position_changes_the_result(seed):
    x = recording(seed=seed)
    x[:, 3] = np.nan
    moved = x + np.random.default_rng(seed).normal(size=3)
    padded = np.pad(moved, [(seed, 7), (0, 0), (0, 0)])
    expected = preprocessing.preprocess(x, BODY)
    np.testing.assert_allclose(preprocessing.preprocess(padded, BODY), expected, atol=1e-12)
    np.testing.assert_allclose(expected[:, [4, 5]].mean(axis=1), 0, atol=1e-12)


def test_a_recording_with_no_frame_becomes_one_zero_frame():
    result = preprocessing.preprocess(np.zeros((38, 7, 3)), BODY)
    np.testing.assert_array_equal(result, np.zeros((1, 7, 3)))


def test_body_parts_leave_out_the_head():
    x = np.arange(21.0).reshape(1, 7, 3)
    parts = {name: part.tolist() for name, part in preprocessing.body_parts(x, BODY).items()}
    assert parts == {
        "left_arm": [[6, 7, 8]],
        "right_arm": [[9, 10, 11]],
        "left_leg": [[12, 13, 14]],
        "right_leg": [[15, 16, 17]],
        "trunk": [[0, 1, 2, 3, 4, 5]],
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left_arm": []}, "left_arm needs at least one joint"),
        ({"left_arm": [-1]}, "0-based"),
        ({"left_arm": [1.5]}, "0-based"),
        ({"left_arm": [3]}, r"joints \[3\] occur more than once"),
        ({"n_joints": 5}, "has 5 joints, but the skeleton needs 7"),
    ],
)
def test_an_impossible_skeleton_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Skeleton(**vars(BODY) | change)
