import math
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest

from soesn import rqa
from soesn._utils import pairs
from soesn.recurrence import MAX_STATES, recurrence_plot, sliding_rqa


def literal_distances(states):
    states = np.asarray(states, float).reshape(len(states), -1)
    return np.sqrt(sum((channel[:, None] - channel) ** 2 for channel in states.T))


def literal_lines(plot, step, starts):
    """Eq. 18 and 19: a white point, n black ones, a white one. Outside the plot all is white."""
    n = len(plot)

    def black(i, j):
        return 0 <= i < n and 0 <= j < n and int(plot[i, j])

    di, dj = step
    return [0] + [
        sum(
            (1 - black(i - di, j - dj))
            * (1 - black(i + length * di, j + length * dj))
            * math.prod(black(i + k * di, j + k * dj) for k in range(length))
            for i, j in starts
        )
        for length in range(1, n + 1)
    ]


def run_lengths(lines, n):
    lengths = [len(list(run)) for line in lines for black, run in groupby(line.tolist()) if black]
    return np.bincount(np.array(lengths, int), minlength=n + 1)


def assert_describes(measures, plot, theiler=1):
    n = len(plot)
    diagonals = [plot.diagonal(lag) for lag in range(1 - n, n) if abs(lag) >= theiler]
    np.testing.assert_array_equal(measures.diagonal_lines, run_lengths(diagonals, n))
    np.testing.assert_array_equal(measures.vertical_lines, run_lengths(plot.T, n))
    assert measures.rr == plot.mean()


def assert_same_measures(ours, peer, l_min=2, v_min=2):
    theirs = {
        "rr": peer.recurrence_rate(),
        "det": peer.determinism(l_min),
        "lam": peer.laminarity(v_min),
        "l_max": peer.max_diaglength(),
        "l_mean": peer.average_diaglength(l_min),
        "entropy": peer.diag_entropy(l_min),
        "trapping_time": peer.trapping_time(v_min),
        "v_max": peer.max_vertlength(),
    }
    # Where a measure is undefined, pyunicorn says 0. It also adds 1e-8 to each denominator.
    assert {name: np.nan_to_num(ours[name]) for name in theirs} == pytest.approx(theirs, abs=1e-5)


def series(kind, n):
    rng = np.random.default_rng(0)
    time = np.arange(n)
    if kind == "chaotic":
        values = [0.4]
        for _ in range(n - 1):
            values.append(4 * values[-1] * (1 - values[-1]))
        return np.array(values)
    return {
        "random": rng.normal(size=(n, 3)) / 3,
        "periodic": np.column_stack([np.sin(time * np.pi / 10), np.cos(time * np.pi / 10)]),
        "constant": np.ones((n, 2)),
        "lattice": rng.integers(3, size=(n, 2)) / 4,  # many distances equal the threshold
        "offset": 1e5 + rng.normal(size=(n, 36)) / 30,
    }[kind]


@pytest.mark.parametrize("seed", range(12))
def test_equals_the_equations_as_written(seed):
    rng = np.random.default_rng(seed)
    n, theiler, l_min, v_min = rng.integers([8, 0, 1, 1], [16, 4, 4, 4])
    states = rng.normal(size=(n, 2))
    plot = literal_distances(states) < 1.8
    points = list(np.ndindex(n, n))
    diagonal = literal_lines(plot, (1, 1), [(i, j) for i, j in points if abs(i - j) >= theiler])
    vertical = literal_lines(plot, (0, 1), points)

    def share(histogram, shortest):
        weighted = [length * count for length, count in enumerate(histogram)]
        return sum(weighted[shortest:]) / sum(weighted)

    measures = rqa(states, threshold=1.8, l_min=l_min, v_min=v_min, theiler=theiler)
    assert measures.diagonal_lines.tolist() == diagonal
    assert measures.vertical_lines.tolist() == vertical
    assert measures.as_dict() == {
        "rr": plot.sum() / n**2,
        "det": share(diagonal, l_min),
        "lam": share(vertical, v_min),
        "l_max": max(length for length, count in enumerate(diagonal) if count),
        "threshold": 1.8,
    }


@pytest.mark.parametrize("mode", [{"threshold": 0.25}, {"recurrence_rate": 0.2}])
@pytest.mark.parametrize("kind", ["random", "periodic", "chaotic", "constant", "lattice", "offset"])
def test_equals_pyunicorn(kind, mode):
    timeseries = pytest.importorskip("pyunicorn.timeseries")
    states = series(kind, 600).astype(np.float32)  # pyunicorn rounds its input to float32
    peer = timeseries.RecurrencePlot(states, metric="euclidean", silence_level=2, **mode)
    ours = rqa(states, l_min=3, v_min=4, **mode)
    np.testing.assert_array_equal(recurrence_plot(states, size=600, **mode), peer.R)
    np.testing.assert_array_equal(ours.diagonal_lines[1:], peer.diagline_dist())
    np.testing.assert_array_equal(ours.vertical_lines[1:], peer.vertline_dist())
    assert (ours.rr, ours.l_max) == (peer.recurrence_rate(), peer.max_diaglength())
    assert_same_measures(ours.as_dict(extended=True), peer, l_min=3, v_min=4)


@pytest.mark.parametrize("mode", [{"threshold": 0.25}, {"recurrence_rate": 0.1}])
@pytest.mark.parametrize(("dimension", "delay"), [(2, 1), (3, 2), (5, 7)])
def test_embedding_and_windows_equal_pyunicorn(dimension, delay, mode):
    timeseries = pytest.importorskip("pyunicorn.timeseries")
    signal = (np.sin(np.arange(430) / 9) + series("chaotic", 430) / 4).astype(np.float32)

    def peer(values):
        settings = {"dim": dimension, "tau": delay, "metric": "euclidean", "silence_level": 2}
        return timeseries.RecurrencePlot(values, **settings, **mode)

    ours = {"dimension": dimension, "delay": delay, **mode}
    np.testing.assert_array_equal(recurrence_plot(signal, **ours), peer(signal).R)
    assert_same_measures(rqa(signal, **ours).as_dict(extended=True), peer(signal))
    windows = sliding_rqa(signal, window=200, step=75, **ours)
    assert windows.start.tolist() == [0, 75, 150, 225]
    for row in windows.to_dict("records"):
        assert_same_measures(row, peer(signal[row["start"] : row["stop"]]))


def test_the_lines_of_a_worked_example():
    # Two pauses, of 4 and 2 frames: diagonals of 3, 2, 1 and 1 points, and columns of 4 and 2.
    measures = rqa([0, 0, 0, 0, 5, 5], threshold=1)
    assert (measures.l_mean, measures.v_max) == (2.5, 4)
    assert measures.entropy == pytest.approx(math.log(2))
    assert measures.trapping_time == pytest.approx((4 * 4 + 2 * 2) / 6)
    ramp = rqa(range(9), threshold=0.5)
    assert np.isnan([ramp.l_mean, ramp.entropy, ramp.trapping_time]).all()
    assert list(ramp.as_dict()) == ["rr", "det", "lam", "l_max", "threshold"]


def test_windows_take_a_series_that_is_too_long_as_a_whole():
    signal = np.zeros(MAX_STATES + 100)
    assert sliding_rqa(signal, 100, MAX_STATES, threshold=1).stop.tolist() == [100, len(signal)]
    signal[150] = np.nan
    with pytest.raises(ValueError, match="frame 150 holds NaN"):
        sliding_rqa(signal, 100, threshold=1)
    with pytest.raises(ValueError, match="window must be a whole number from 1 to 50,"):
        sliding_rqa(signal[:50], 100, threshold=1)


@pytest.mark.parametrize("n", [1, 2, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513])
def test_lines_cross_bands(n):
    rng = np.random.default_rng(n)
    for states, threshold in [(rng.normal(size=n), 1.0), (rng.normal(size=n).cumsum(), 9.0)]:
        plot = literal_distances(states) < threshold
        for theiler in (0, 1, 64, 70):
            assert_describes(rqa(states, threshold, theiler=theiler), plot, theiler)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_pair_exactly_at_the_threshold_does_not_recur(offset):
    states = offset + np.random.default_rng(1).normal(size=(70, 36))
    distances = literal_distances(states)
    for tie in distances[0, 1:]:
        for threshold in (tie, np.nextafter(tie, np.inf)):
            assert rqa(states, threshold).rr == (distances < threshold).mean()


@pytest.mark.parametrize("scale", [1e-160, 0.1, 1e140])
@pytest.mark.parametrize("gap", [0, 1e3, 1e9])
def test_ties_are_exact_in_two_distant_clusters_at_any_scale(scale, gap):
    # No centring brings both clusters near zero, where a matrix product would be accurate.
    states = np.random.default_rng(3).integers(3, size=(90, 5)).astype(float)
    states[::2] += gap
    states *= scale
    distances = literal_distances(states)
    for rate in (0.05, 0.3, 0.8):
        measures = rqa(states, recurrence_rate=rate)
        assert measures.threshold == np.quantile(distances, rate, method="lower")
        assert_describes(measures, distances < measures.threshold)


@pytest.mark.parametrize("rate", [1e-4, 0.004, 0.05, 0.5, 0.999, 1])
@pytest.mark.parametrize("kind", ["random", "periodic", "constant", "lattice"])
def test_a_fixed_rate_takes_the_exact_quantile(kind, rate):
    states = series(kind, 300)
    distances = literal_distances(states)
    measures = rqa(states, recurrence_rate=rate)
    assert measures.threshold == np.quantile(distances, rate, method="lower")
    assert measures.rr == (distances < measures.threshold).mean()


@pytest.mark.parametrize("misleading", [0.0, 1e6])
def test_a_misleading_sample_does_not_change_the_quantile(monkeypatch, misleading):
    states = series("random", 300)
    expected = np.quantile(literal_distances(states), 0.3, method="lower")
    monkeypatch.setattr(pairs, "_sample_squares", lambda _, n: np.full(n, misleading))
    assert rqa(states, recurrence_rate=0.3).threshold == expected


@pytest.mark.parametrize("n_jobs", [2, 5, -1])
def test_threads_do_not_change_the_result(n_jobs):
    states = series("random", 1500)
    one, many = (rqa(states, recurrence_rate=0.1, n_jobs=n) for n in (1, n_jobs))
    assert one.as_dict() == many.as_dict()
    np.testing.assert_array_equal(one.diagonal_lines, many.diagonal_lines)
    np.testing.assert_array_equal(one.vertical_lines, many.vertical_lines)


@pytest.mark.parametrize(("theiler", "l_max"), [(0, 10), (1, 9), (3, 7), (10**30, 0)])
def test_theiler_window_on_a_constant_series(theiler, l_max):
    measures = rqa(np.zeros(10), threshold=0.1, theiler=theiler)
    assert (measures.l_max, measures.lam, measures.rr) == (l_max, 1, 1)


@pytest.mark.parametrize("states", [range(10), [[1.0, 2.0]]])
def test_without_recurrences_determinism_is_undefined(states):
    measures = rqa(states, threshold=0.1)
    assert measures.l_max == 0
    assert math.isnan(measures.det)
    assert math.isnan(rqa(states, recurrence_rate=0.01).lam)


def test_any_real_array_gives_the_same_and_is_left_alone():
    values = np.random.default_rng(2).integers(4, size=(90, 3))
    read_only = values.astype(float)
    read_only.flags.writeable = False
    expected = rqa(values.astype(float), 1.5).as_dict()
    for states in (values.tolist(), values.astype("u1"), np.asfortranarray(values), read_only):
        assert rqa(states, 1.5).as_dict() == expected
    np.testing.assert_array_equal(read_only, values)


@pytest.mark.parametrize("size", [1, 7, 64, 299])
def test_a_reduced_plot_averages_the_full_one(size):
    states = series("random", 300)
    plot = literal_distances(states) < 0.6
    cells = np.split(np.arange(300), np.arange(1, size) * 300 // size)
    rows = np.array([plot[cell].mean(axis=0) for cell in cells])
    expected = np.array([rows[:, cell].mean(axis=1) for cell in cells])
    np.testing.assert_allclose(recurrence_plot(states, 0.6, size=size), expected)


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        ([1, 2], {}, "either threshold or recurrence_rate"),
        ([1, 2], {"threshold": 1, "recurrence_rate": 0.1}, "not both"),
        ([1, 2], {"threshold": 0}, "threshold must be"),
        ([1, 2], {"threshold": math.nan}, "threshold must be"),
        ([1, 2], {"threshold": "0.1"}, "threshold must be"),
        ([1, 2], {"recurrence_rate": 5}, "at most 1"),
        ([1, 2], {"threshold": 1, "l_min": 0}, "l_min"),
        ([1, 2], {"threshold": 1, "theiler": 1.5}, "theiler"),
        ([1, 2], {"threshold": 1, "delay": 0}, "delay must be"),
        ([1, 2, 3], {"threshold": 1, "dimension": 2, "delay": 3}, "at least 4 frames, found 3"),
        ([], {"threshold": 1}, "must not be empty"),
        (np.zeros((4, 20, 3)), {"threshold": 1}, r"\(4, 20, 3\)"),
        ([np.zeros((2, 3)), np.zeros((4, 3))], {"threshold": 1}, "np.concatenate"),
        ([1j, 2], {"threshold": 1}, "real numbers"),
        ([[0, 1], [2, math.nan]], {"threshold": 1}, "state 1, channel 1 is nan"),
        ([0, 1e200], {"threshold": 1}, "state 1"),
        (np.broadcast_to(0.0, (MAX_STATES + 1, 10**6)), {"threshold": 1}, "limit is 200,000"),
    ],
)
def test_bad_input_is_named(states, options, message):
    with pytest.raises(ValueError, match=message):
        rqa(states, **options)


def test_an_oversized_plot_is_refused():
    with pytest.raises(ValueError, match="1 to 4,000"):
        recurrence_plot([1, 2], 1, size=50_000)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_long_series_needs_no_matrix_and_no_torch():
    # Half of the states are equal, so a quarter of all pairs tie. A matrix of bytes takes 1.6 GB.
    program = """
import pathlib, sys
import numpy as np
from soesn import rqa
states = np.random.default_rng(0).normal(size=(40_000, 2))
states[::2] = 0
print(rqa(states, recurrence_rate=0.3).rr, "torch" in sys.modules)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    rate, has_torch, peak_kb = subprocess.check_output(
        [sys.executable, "-c", program], text=True
    ).split()
    assert float(rate) == pytest.approx(0.3, abs=1e-4)
    assert has_torch == "False"
    assert int(peak_kb) < 500_000
