"""The two sensor-log readers on logs worked by hand, and the three-block protocol."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from soesn import datasets, smart_homes
from soesn.datasets import casas_adlnormal, sensor_logs

PHONE = """\
2020-01-05\t09:00:01.25\tM01\tON
2020-01-05\t09:00:02\tAD1-B\t0.25
2020-01-05\t09:00:02\tM01\tOFF
"""
COOK = "2020-01-04\t10:00:00.5\tD01\tOPEN\n"
SENSORS = """\
Sensor IDs are:
    [ 3]    'Tap'
    [12]    'Front door'

Start time          \tEnd time            \tID\tVal
--------------------\t--------------------\t--\t---
01-Mar-2020 23:57:50\t02-Mar-2020 00:00:10\t12\t1
01-Mar-2020 23:58:05\t01-Mar-2020 23:58:09\t3\t1
02-Mar-2020 00:02:00\t02-Mar-2020 00:02:01\t3\t1
Length: 3"""
ACTIVITIES = """\
1: 'Sleep'
10:'get drink'
Start time          \tEnd time            \tID
--------------------\t--------------------\t--
01-Mar-2020 23:59:20\t01-Mar-2020 23:59:30\t10
01-Mar-2020 23:58:30\t02-Mar-2020 00:00:30\t1
Length: 2"""


def apartment(folder, phone=PHONE):
    (folder / "p02.t1").write_bytes(phone.encode())
    (folder / "p10.t3").write_bytes(COOK.encode())
    return folder


def house(folder, sensors=SENSORS, activities=ACTIVITIES):
    (folder / "kasterenSenseData.txt").write_bytes(sensors.encode())
    (folder / "kasterenActData.txt").write_bytes(activities.encode())
    return folder


def real(name):
    if not datasets.available(name):
        pytest.skip(f"{name} is not on this machine")
    return datasets.load(name)


def active(data):
    """The names of the channels that are set in each step."""
    return [[data.columns[i] for i in np.flatnonzero(x[-1])] for x in data.X]


@pytest.mark.parametrize(
    "phone",
    [
        PHONE,
        "\ufeff" + PHONE.replace("\n", "\t\r\n\r\n"),
        PHONE.replace("\t", "  ").replace("ON", "on").rstrip(),
    ],
)
def test_casas_events_become_windows_that_run_across_files(tmp_path, phone):
    data = datasets.read_casas_adlnormal(apartment(tmp_path, phone), window=2)
    assert active(data) == [["M01 ON"], ["AD1-B"], ["M01 OFF"], ["D01 OPEN"]]
    assert data.y.tolist() == ["phone call"] * 3 + ["cook"]
    assert data.subjects.tolist() == [2, 2, 2, 10]
    assert not data.X[0][0].any()
    np.testing.assert_array_equal(data.X[3][0], data.X[2][1])
    by_sensor = datasets.read_casas_adlnormal(tmp_path, encoding="sensor")
    assert active(by_sensor) == [["M01"], ["AD1-B"], ["M01"], ["D01"]]


def test_casas_reads_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("adlnormal/p01.t2", PHONE)
        archive.writestr("adlnormal/README", "not a log")
    assert datasets.read_casas_adlnormal(tmp_path / "log.zip").y.tolist() == ["wash hands"] * 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t0.25", "", "line 2: expected 4 values.*found 3"),
        ("0.25", "0,25", "line 2: '0,25' is neither a number"),
        ("0.25", "nan", "line 2: 'nan' is neither"),
        ("OFF\n", "OF", "line 3: 'OF' is neither"),
        ("2020-01-05\t09:00:01", "05/01/2020\t09:00:01", "line 1: .* is not a time"),
        ("09:00:02\tM01", "08:00:02\tM01", "line 3: .* is earlier"),
        ("AD1-B", "=1+1", "line 2: '=1\\+1' is not a sensor"),
    ],
)
def test_a_malformed_casas_line_is_reported_with_its_place(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"p02.t1, {message}"):
        datasets.read_casas_adlnormal(apartment(tmp_path, PHONE.replace(old, new)))


def test_casas_refuses_an_empty_file_an_unknown_task_and_no_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file named like p01.t1"):
        datasets.read_casas_adlnormal(tmp_path)
    with pytest.raises(ValueError, match="p02.t1: the file is empty"):
        datasets.read_casas_adlnormal(apartment(tmp_path, "\n"))
    (apartment(tmp_path) / "p01.t6").write_text(COOK)
    with pytest.raises(ValueError, match="p01.t6: action 6"):
        datasets.read_casas_adlnormal(tmp_path)


DOOR, TAP = ["Front door"], ["Tap"]


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("raw", [DOOR, TAP + DOOR, DOOR, DOOR, [], TAP]),
        ("change", [DOOR, TAP, [], DOOR, [], TAP]),
        ("last", [DOOR, TAP, TAP, DOOR, DOOR, TAP]),
    ],
)
def test_kasteren_minutes_in_each_encoding(tmp_path, encoding, expected):
    house(tmp_path, SENSORS.replace("\n", "\r\n"))
    data = datasets.read_kasteren(tmp_path, encoding=encoding)
    assert active(data) == expected
    assert data.y.tolist() == ["idle", "sleep", "get drink", "sleep", "idle", "idle"]
    assert data.subjects.tolist() == [1, 1, 1, 2, 2, 2]
    assert data.ids[[0, -1]].tolist() == ["2020-03-01T23:57", "2020-03-02T00:02"]
    assert active(datasets.read_kasteren(tmp_path, encoding=encoding, n_slices=3)) == expected[:3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("23:58:09\t3\t1", "23:58:09\t3", ", line 8: expected start, end, id and the value 1"),
        ("23:58:09\t3\t1", "23:58:09\t3\t0", ", line 8: expected start, end, id and the value 1"),
        (
            "23:58:09\t3",
            "23:58:09\t4",
            r", line 8: id '4' is not among the ids in the header, \[3, 12\]",
        ),
        ("23:58:09", "23:58:01", ", line 8: the interval ends before it starts"),
        ("02-Mar-2020 00:02:00", "30-Feb-2020 00:02:00", ", line 9: .* is not a time"),
        ("02-Mar-2020 00:02:01", "02-Mar-2200 00:02:01", ", line 9 there are .* minutes"),
        ("Length: 3", "Length: 4", ", line 10: says 4 rows, but 3"),
        ("\nLength: 3", "", ", line 9: .* may be cut short"),
        ("Length: 3", "Length: 3\nmore", ", line 11: 'more' follows"),
        ("--", "==", ": expected a header"),
    ],
)
def test_a_malformed_kasteren_line_is_reported_with_its_place(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"kasterenSenseData.txt{message}"):
        datasets.read_kasteren(house(tmp_path, SENSORS.replace(old, new)))


def test_kasteren_names_the_file_that_is_missing(tmp_path):
    (house(tmp_path) / "kasterenActData.txt").unlink()
    with pytest.raises(FileNotFoundError, match="kasterenActData.txt"):
        datasets.read_kasteren(tmp_path)


def test_bad_options_and_oversized_logs_are_refused(tmp_path, monkeypatch):
    house(apartment(tmp_path))
    for read in (datasets.read_kasteren, datasets.read_casas_adlnormal):
        with pytest.raises(ValueError, match="encoding must"):
            read(tmp_path, encoding="utf-8")
        with pytest.raises(ValueError, match="window must"):
            read(tmp_path, window=0)
        with monkeypatch.context() as patch, pytest.raises(ValueError, match="past the limit"):
            patch.setattr(sensor_logs, "MAX_VALUES", 10)
            read(tmp_path)
    with pytest.raises(ValueError, match="not a sensor log"):
        datasets.with_window(datasets.load("simulated"), 3)


@pytest.mark.parametrize("window", [1, 3, 500])
def test_a_window_is_a_step_and_those_before_it(window):
    data = datasets.simulate_home(n_subjects=2)
    steps = np.array([x[-1] for x in data.X])
    for t, x in enumerate(datasets.with_window(data, window).X):
        seen = steps[max(0, t + 1 - window) : t + 1]
        np.testing.assert_array_equal(x[window - len(seen) :], seen)
        assert x.shape == (window, 8) and x.sum() == len(seen)


@pytest.mark.parametrize(
    ("name", "sizes", "shape"),
    [("casas_adlnormal", [3000, 2000, 1425], (15, 47)), ("kasteren", [10_000] * 3, (10, 14))],
)
def test_real_logs_fall_into_the_papers_blocks_in_order(name, sizes, shape):
    data = real(name)
    blocks = smart_homes.blocks(name)
    assert [block.X.shape for block in blocks] == [(size, *shape) for size in sizes]
    np.testing.assert_array_equal(np.concatenate([block.y for block in blocks]), data.y)
    assert len(data.splits()) == datasets.n_folds(name)


def test_real_casas_has_the_makers_tasks_and_sensors():
    real("casas_adlnormal")
    data = datasets.load_casas_adlnormal(encoding="sensor")
    counts = [int(np.sum(data.y == task)) for task in casas_adlnormal.TASKS]
    assert counts == [1070, 517, 2250, 935, 1653]
    assert (len(data.columns), len(set(data.subjects))) == (25, 24)
    assert sorted({id_.split(":")[0] for id_ in data.ids}) == casas_adlnormal.file_names()


def test_a_named_log_that_differs_from_the_published_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SOESN_DATA", str(tmp_path))
    (tmp_path / "kasteren").mkdir()
    house(tmp_path / "kasteren", SENSORS.replace("02-Mar-2020 00:02:01", "02-Apr-2020 00:02:01"))
    with pytest.raises(ValueError, match="differ from Kasteren as published"):
        datasets.load_kasteren()


def test_a_point_is_trained_once_whatever_the_order_of_its_settings():
    first = smart_homes.trained_lstm("simulated_home", 0, n_units=4, n_epochs=1)
    assert smart_homes.trained_lstm("simulated_home", 0, n_epochs=1, n_units=4) is first
    assert smart_homes.trained_lstm("simulated_home", 1, n_epochs=1, n_units=4) is not first


def test_outcome_by_hand():
    block = smart_homes.Block(None, np.array(list("aaab")), np.array([7, 7, 9, 9]))
    row = smart_homes.outcome(block, list("aacb"))
    # F1 is 0.8 for a and 1 for b. Class c does not occur, so it has none.
    assert (row["accuracy"], row["macro_f1"]) == pytest.approx((0.75, 0.9))
    assert row["steps"].tolist() == [[0, 0, 0, 1], [0, 0, 2, 1], [0, 0, 1, 1]]
    with pytest.raises(ValueError, match="4 steps"):
        smart_homes.outcome(block, ["a"])


@pytest.mark.parametrize("steps_a_day", [10, 1000])
def test_intervals_count_days_and_not_steps(steps_a_day):
    daily = np.array([0.5, 0.6, 0.7, 0.4])
    right = np.concatenate([np.arange(steps_a_day) < share * steps_a_day for share in daily])
    block = smart_homes.Block(None, np.full(len(right), "a"), np.repeat(range(4), steps_a_day))
    table = pd.DataFrame(
        {"model": model, "seed": 0, **smart_homes.outcome(block, np.where(hits, "a", "b"))}
        for model, hits in {"some": right, "all": np.ones_like(right)}.items()
    )
    low, high = stats.ttest_1samp(100 * daily, 0).confidence_interval()
    summary = smart_homes.summarise(table, ["model"]).set_index("model")
    assert summary.loc["some", ["low", "high"]].tolist() == pytest.approx([low, high])
    assert summary.loc["all", "macro_f1"] == 100
    gain = smart_homes.compare(table[1:], table[:1])
    assert gain == pytest.approx((45, 100 - high, 100 - low))
