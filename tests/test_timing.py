import os
import sys

import numpy as np
import pandas as pd
import pytest

from soesn import timing


def test_each_side_has_its_own_process_and_one_thread():
    def whoami():
        print("chatter")
        return os.getpid(), os.environ["OMP_NUM_THREADS"]

    rows = timing.race({"a": whoami, "b": whoami}, turns=1)
    pids, threads = zip(*(row["answer"] for row in rows), strict=True)
    assert len({os.getpid(), *pids}) == 3
    assert threads == ("1", "1")
    assert all(row["best"] <= row["first"] for row in rows)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_the_peak_counts_memory_that_was_freed_again():
    sides = {"lean": lambda: 1e7, "greedy": lambda: np.ones(10**7).sum()}
    lean, greedy = timing.race(sides, tolerance=0, turns=1)
    assert greedy["peak"] - lean["peak"] == pytest.approx(80, abs=8)


def test_only_the_cold_start_has_an_empty_cache(tmp_path):
    def note():
        with open(tmp_path / "caches", "a") as file:
            print(os.environ.get("NUMBA_CACHE_DIR"), file=file)

    (row,) = timing.race({"a": note}, turns=1, cold=True)
    *usual, cold = (tmp_path / "caches").read_text().splitlines()
    assert set(usual) == {str(os.environ.get("NUMBA_CACHE_DIR"))} != {cold}
    assert row["first_cold"] > 0


def test_answers_are_compared_relative_to_the_largest_value():
    sides = {"a": lambda: [np.eye(2), 10], "b": lambda: [1, 0, 0, 1.5, 10], "c": lambda: None}
    rows = timing.race(sides, tolerance=0.1, turns=1)
    assert [row.get("difference") for row in rows] == [None, 0.05, None]


@pytest.mark.parametrize(
    ("answer", "message"),
    [([1, 3], "differ by 0.5"), ([1, np.nan], "differ by nan"), ([2], "give 1 and 2 values")],
)
def test_another_answer_stops_the_race(answer, message):
    with pytest.raises(ValueError, match=f"b and a {message}"):
        timing.race({"a": lambda: [1, 2], "b": lambda: answer}, tolerance=0.1)


def test_a_failing_side_is_named(capfd):
    with pytest.raises(RuntimeError, match="broken failed"):
        timing.race({"broken": lambda: 1 / 0})
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_ratios_pair_sides_on_the_same_input():
    table = pd.DataFrame(
        {
            "input": ["few", "few", "many", "many", "many"],
            "side": ["soesn", "x", "soesn", "x", "y"],
            "best": [0.001, 0.003, 2.0, 1.0, 12.3456],
            "peak": 100.0,
        }
    )
    pairs = timing.ratios(table)
    assert pairs["side_peer"].tolist() == ["x", "x", "y"]
    assert pairs["ratio"].tolist() == pytest.approx([3, 0.5, 6.1728])
    shown = timing.side_by_side(table)
    assert shown["Time (ms)"].tolist() == ["1", "3", "2,000", "1,000", "12,300"]
    assert shown["Relative time"].tolist() == [1, 3, 1, 0.5, 6.2]
