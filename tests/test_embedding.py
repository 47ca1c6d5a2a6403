"""Delays and dimensions, on series for which theory gives them."""

import numpy as np
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from soesn.embedding import (
    choose_delay,
    choose_dimension,
    embed,
    false_neighbours,
    mutual_information,
)

NOISE = np.random.default_rng(0).normal(size=50_000)


@pytest.fixture(scope="module")
def lorenz():
    def flow(state, _):
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    return odeint(flow, [-5, -7, 20], np.arange(20_000) / 100)[:, 0]


def test_a_state_holds_every_channel_of_each_frame():
    assert embed([[0, 1], [2, 3], [4, 5], [6, 7]], 2, 2).tolist() == [[0, 1, 4, 5], [2, 3, 6, 7]]


@pytest.mark.parametrize("delay", [1, 3, 10])
def test_mutual_information_of_a_gaussian_process(delay):
    series = lfilter([1], [1, -0.9], NOISE)
    correlation = 0.9**delay / (1 + len(series) ** (-1 / 3))  # The kernel adds its own variance.
    expected = -np.log(1 - correlation**2) / 2
    assert mutual_information(series, delay) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(("noise", "error"), [(0, 0.02), (0.2, 0.15)])  # Noise flattens the dip.
@pytest.mark.parametrize("period", [16, 40, 101.3])
def test_a_wave_gets_a_quarter_of_its_period_in_any_unit(period, noise, error):
    wave = np.sin(2 * np.pi * np.arange(5000) / period) + noise * NOISE[:5000]
    assert choose_delay(1e6 + 1e-3 * wave) == pytest.approx(period / 4, rel=error)


@pytest.mark.parametrize("decimals", [12, 1])
def test_the_lorenz_system_has_three_dimensions_also_if_rounded(lorenz, decimals):
    delay = choose_delay(lorenz.round(decimals))
    assert 15 <= delay <= 21
    assert choose_dimension(lorenz.round(decimals), delay) == 3


def test_the_henon_map_has_two_dimensions():
    x = [0.1, 0.1]
    for _ in range(3000):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    assert choose_dimension(x[100:], delay=1) == 2


@pytest.mark.parametrize(("dimension", "delay", "theiler"), [(1, 1, 1), (2, 3, 1), (4, 2, 20)])
def test_false_neighbours_equal_the_tests_as_written(dimension, delay, theiler):
    x = lfilter([1], [1, -0.8], NOISE[:300])
    time = np.arange(len(x) - dimension * delay)
    states = x[time[:, None] + delay * np.arange(dimension)]
    distances = np.where(abs(time[:, None] - time) < theiler, np.inf, cdist(states, states))
    distance = distances.min(axis=1)
    jump = abs(x[time + dimension * delay] - x[distances.argmin(axis=1) + dimension * delay])
    false = (jump / distance > 10) | (np.sqrt(distance**2 + jump**2) / x.std() > 2)
    assert 0 < false.mean() < 1
    assert false_neighbours(x, dimension, delay, theiler) == false.mean()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: choose_dimension(NOISE[:1000], 1), r"at best \d\d\.\d% of the neighbours"),
        (lambda: choose_delay(np.sin(np.arange(900) / 50), 20), "no minimum up to a delay of 20"),
        (lambda: choose_delay(np.ones(50)), "is constant"),
        (lambda: choose_delay(NOISE.reshape(-1, 2)), "has 2 channels"),
        (lambda: choose_delay([1, np.nan, 2]), "frame 1 holds NaN"),
        (lambda: false_neighbours(NOISE[:30], 2, 5, theiler=20), "too few of the 30 frames"),
    ],
)
def test_a_series_without_an_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
