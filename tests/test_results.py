import json
import math
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from soesn import datasets, report, results
from soesn.results.store import Record, Store, encode


def square(x):
    return {"y": x * x}


def logged(x, log):
    with open(log, "a") as file:
        file.write(f"{x}\n")
    return {"y": x * x}


def name_length(dataset):
    return {"n": len(dataset)}


@pytest.fixture
def as_book(monkeypatch, tmp_path):
    """Write to the stored folder."""
    monkeypatch.setenv("SOESN_RESULTS", str(tmp_path / "stored"))


def test_grid_crosses_points_with_axes():
    base = [{"dataset": "a", "fold": 0}, {"dataset": "b", "fold": 1}]
    assert results.grid(base, seed=np.arange(2), reservoir=None)[1:3] == [
        {"dataset": "a", "fold": 0, "seed": 1, "reservoir": None},
        {"dataset": "b", "fold": 1, "seed": 0, "reservoir": None},
    ]
    with pytest.raises(ValueError, match="fold"):
        results.grid(base, fold=[1])


def test_a_point_is_computed_once(tmp_path, capsys):
    log = tmp_path / "log"
    results.run("t", logged, results.grid(x=[1, 2, 2], log=log))
    table = results.run("t", logged, results.grid(x=[3, 2.0, 1], log=log))
    assert log.read_text().split() == ["1", "2", "3"]
    assert table.y.tolist() == [9, 4, 1]
    assert "t: 2 rows read from disk, 1 computed" in capsys.readouterr().out


def test_an_edited_function_is_not_answered_from_old_rows():
    results.run("t", square, results.grid(x=3))
    assert results.run("t", lambda x: {"y": -x}, results.grid(x=3)).y.tolist() == [-3]


def test_other_data_is_not_answered_from_old_rows(monkeypatch, capsys):
    for content in ["first", "first", "second"]:
        monkeypatch.setattr(datasets, "fingerprint", lambda name, content=content: content)
        results.run("t", name_length, results.grid(dataset="mine.csv"))
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["0", "1", "0"]


def test_awkward_values_come_back_as_they_were(as_book):
    values = [
        None,
        math.nan,
        True,
        "001",
        "",
        "null",
        "NaN",
        "a,b\r\n",
        "npz:arr_0",
        "é",
        0.1 + 0.2,
    ]
    values += [2**70, -math.inf, [1, [None, "x"]], {"rate": 1e-3}]

    def awkward():
        return [{"value": value, "image": np.eye(2, dtype=np.float32)} for value in values]

    results.run("t", awkward, [{}])
    table = results.read("t")
    assert repr(table.value.tolist()) == repr(values)
    np.testing.assert_array_equal(table.image[3], np.eye(2, dtype=np.float32), strict=True)


CELLS = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), CELLS), min_size=1, max_size=4))
def test_any_rows_survive_the_csv_file(tmp_path_factory, rows):
    store = Store(tmp_path_factory.mktemp("table"), "t")
    store.add(Record("key", "run", 1.0, encode(rows)[0]), [], {})
    store.compact(["key"])
    read = store.rows(store.records()["key"])
    assert json.dumps(read, sort_keys=True) == json.dumps(rows, sort_keys=True)


def test_the_csv_file_suits_pandas_and_spreadsheets(tmp_path):
    labels = ["high wave", "=1+1", "+x", "-x", "@x", "\t=1", "<script>", "$x_$", "a,=1"]
    for _ in ["computed", "read"]:
        table = results.run("t", lambda label: {"y": 0.5, "ok": True}, results.grid(label=labels))
        assert table.label.tolist() == labels
    table = pd.read_csv(tmp_path / "written/t.csv")
    assert (table.y.dtype, table.ok.dtype, table.label[0]) == (float, bool, "high wave")
    assert table.label[1:].str.startswith('"').all()
    assert table.label[1:].map(json.loads).tolist() == labels[1:]
    [facts] = json.loads((tmp_path / "written/t.json").read_text())["runs"].values()
    assert facts["versions"]["numpy"] == np.__version__


def test_a_table_that_version_0_1_0_stored_is_still_found(monkeypatch):
    def labelled(label, size):
        return {"accuracy": 1 / size, "folds": [0, size], "best": None, "image": np.eye(size)}

    monkeypatch.setenv("SOESN_STORED", str(Path(__file__).parent / "stored_0_1_0"))
    monkeypatch.setenv("SOESN_READ_ONLY", "1")
    labels = ["high wave", "=1+1", "<script>"]
    found = results.run("labels", labelled, results.grid(label=labels, size=2))
    for table in [found, results.read("labels")]:
        rows = table[["label", "accuracy", "folds", "best"]].to_numpy().tolist()
        assert rows == [[label, 0.5, [0, 2], None] for label in labels]
        np.testing.assert_array_equal(table.image[2], [[1, 0], [0, 1]])


SIZES = (2, 3)


def spaced(space, seed, pair=(0, 1)):
    noise = report.published["lee_loo"]["sorn"]["noise"]
    return [{"y": noise + seed + pair[1], "image": np.eye(size)} for size in SIZES]


@pytest.mark.parametrize("folder", ["stored", "written"])
def test_a_table_that_version_0_2_0_stored_answers_its_grid(tmp_path, capsys, folder):
    shutil.copytree(Path(__file__).parent / "stored_0_2_0/tables", tmp_path / folder)
    for _ in ["with its own keys", "with those that it may have been given"]:
        table = results.run("spaces", spaced, results.grid(space=[(0.001, 0.003)], seed=range(2)))
        assert "4 rows read from disk, 0 computed" in capsys.readouterr().out
        assert table.y.tolist() == [1.1, 1.1, 2.1, 2.1]
        assert table.attrs["book_grid"] == (folder == "stored")
        np.testing.assert_array_equal(table.image[3], np.eye(3))
    [run] = Store(tmp_path / folder, "spaces").runs().values()
    assert run["versions"]["soesn"] == "0.2.0"


def test_once_read_a_table_of_version_0_2_0_tells_a_list_from_a_tuple(tmp_path, capsys):
    shutil.copytree(Path(__file__).parent / "stored_0_2_0/tables", tmp_path / "written")
    for space, n_computed in [([0.001, 0.003], 0), ((0.001, 0.003), 1)]:
        results.run("choices", lambda space: {"n": len(space)}, results.grid(space=[space]))
        assert f"read from disk, {n_computed} computed" in capsys.readouterr().out


def test_a_failing_point_loses_no_other(capsys):
    def invert(x):
        return {"y": 1 / x}

    with pytest.raises(RuntimeError, match=r"(?s)1 of 3 points failed.*'x': 0.*ZeroDivision"):
        results.run("t", invert, results.grid(x=[1, 0, 2]))
    results.run("t", invert, results.grid(x=[1, 2]))
    assert "2 rows read from disk, 0 computed" in capsys.readouterr().out


def test_many_failures_in_a_row_block_no_later_point(capsys):
    def last_only(x):
        return {"y": x} if x > 7 else x

    with pytest.raises(RuntimeError, match="(?s)8 of 10 points failed.*must return a dictionary"):
        results.run("t", last_only, results.grid(x=range(10)))
    assert capsys.readouterr().err.count("Traceback") == 3
    results.run("t", last_only, results.grid(x=[8, 9]))
    assert "2 rows read from disk, 0 computed" in capsys.readouterr().out


def test_a_killed_run_resumes_after_a_torn_write(tmp_path):
    script = tmp_path / "notebook.py"
    script.write_text(
        "import os, sys\n"
        "from soesn import results\n"
        "def square(x):\n"
        "    if str(x) in sys.argv:\n"
        "        os.kill(os.getpid(), 9)\n"
        "    return {'y': x * x}\n"
        "print(results.run('t', square, results.grid(x=range(5))).y.tolist())\n"
    )
    assert subprocess.run([sys.executable, script, "3"], capture_output=True).returncode
    journal = tmp_path / "written/t.journal"
    journal.write_bytes(journal.read_bytes()[:-7])
    journal.with_name("t.csv.0123abcd.partial").touch()
    output = subprocess.run([sys.executable, script], capture_output=True, text=True).stdout
    assert "2 rows read from disk, 3 computed" in output
    assert "[0, 1, 4, 9, 16]" in output
    assert sorted(path.name for path in journal.parent.glob("t.*")) == ["t.csv", "t.json"]


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("t.csv", lambda text: text[:-25], "t.csv is cut short"),
        ("t.csv", lambda text: text.replace("\n2,4", "\n2,[4"), "t.csv, point .* is damaged"),
        ("t.json", lambda text: text[:-25], "t.json is damaged"),
        ("t.json", lambda text: text.replace('"format": 1', '"format": 9'), "has format 9"),
    ],
)
def test_a_damaged_table_is_named(tmp_path, file, damage, message):
    results.run("t", square, results.grid(x=[1, 2]))
    path = tmp_path / "written" / file
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        results.run("t", square, results.grid(x=[1, 2]))


@pytest.mark.parametrize("pattern", ["t.csv", "t/*.npz"])
def test_a_file_that_was_cut_anywhere_is_noticed(as_book, tmp_path, pattern):
    results.run("t", lambda x: [{"y": x}, {"image": np.eye(2)}], results.grid(x=[1, 2]))
    path = next((tmp_path / "stored").glob(pattern))
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"t.csv.* is (cut short|damaged)"):
            results.read("t")


def test_a_cut_table_is_computed_again_once_it_is_deleted(tmp_path):
    results.run("t", square, results.grid(x=range(5)))
    (tmp_path / "written/t.csv").unlink()
    for _ in ["computed", "read"]:
        assert results.run("t", square, results.grid(x=[3])).y.tolist() == [9]


def test_only_the_stored_grid_counts_as_the_books(as_book, monkeypatch, tmp_path):
    assert results.run("t", square, results.grid(x=[1, 2])).attrs["book_grid"]
    before = (tmp_path / "stored/t.csv").read_bytes()
    monkeypatch.setenv("SOESN_RESULTS", str(tmp_path / "written"))
    for values, expected in [([2, 1], True), ([1], False), ([1, 2, 3], False)]:
        assert results.run("t", square, results.grid(x=values)).attrs["book_grid"] is expected
    assert (tmp_path / "stored/t.csv").read_bytes() == before


def test_rows_are_deleted_only_on_request(as_book, monkeypatch):
    results.run("t", square, results.grid(x=[1, 2]))
    results.run("t", square, results.grid(x=[3]))
    assert sorted(results.read("t").x) == [1, 2, 3]
    monkeypatch.setenv("SOESN_PRUNE", "1")
    results.run("t", square, results.grid(x=[2]))
    assert results.read("t").x.tolist() == [2]


@pytest.mark.parametrize("name", datasets.SIMULATORS)
def test_simulated_rows_never_reach_the_stored_folder(as_book, tmp_path, name):
    assert results.run("t", name_length, results.grid(dataset=name)).attrs["simulated"]
    assert not (tmp_path / "stored").exists()


def test_a_rows_seconds_include_its_child_processes():
    def in_child():
        script = "import time\nwhile time.process_time() < 0.2: pass"
        return {"status": subprocess.run([sys.executable, "-c", script]).returncode}

    assert results.run("t", in_child, [{}]).seconds[0] > 0.15


def draw(seed):
    threads = max(pool["num_threads"] for pool in threadpool_info())
    return {"y": np.random.default_rng(seed).random(), "threads": threads}


def test_workers_give_the_serial_result():
    points = results.grid(seed=range(4))
    serial = results.run("serial", draw, points).drop(columns="seconds")
    assert serial.equals(results.run("parallel", draw, points, n_jobs=2).drop(columns="seconds"))
    assert set(serial.threads) == {1}


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_a_notebooks_cached_helper_reaches_the_workers_and_still_pickles(tmp_path, backend):
    cluster = ""
    if backend == "dask":
        pytest.importorskip("distributed")
        cluster = (
            "import distributed; client = distributed.Client(n_workers=1, threads_per_worker=1, "
            "host='127.0.0.1', dashboard_address='127.0.0.1:0')"
        )
    script = tmp_path / "notebook.py"
    script.write_text(
        "import functools, pickle, joblib\n"
        "from soesn import results\n"
        "if __name__ == '__main__':\n"
        "    @functools.cache\n"
        "    def fibonacci(n):\n"
        "        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)\n"
        f"    {cluster}\n"
        "    points = results.grid(n=[9, 10])\n"
        f"    with joblib.parallel_config({backend!r}):\n"
        "        table = results.run('t', lambda n: {'y': fibonacci(n)}, points, n_jobs=2)\n"
        "    print(table.y.tolist(), pickle.loads(pickle.dumps(fibonacci)) is fibonacci)\n"
    )
    output = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert "[34, 55] True" in output.stdout, output.stderr


def test_a_dask_cluster_gives_the_serial_result():
    distributed = pytest.importorskip("distributed")

    def on_worker(seed):
        import distributed

        try:
            worker = distributed.get_worker().address
        except ValueError:
            worker = None
        return {"y": np.random.default_rng(seed).random(), "worker": worker}

    points = results.grid(seed=range(6))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        table = results.run("dask", on_worker, points, n_jobs=-1)
    assert table.worker.notna().all()
    assert table.y.equals(results.run("serial", on_worker, points).y)
