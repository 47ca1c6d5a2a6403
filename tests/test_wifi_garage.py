import shutil

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from soesn import datasets
from soesn.datasets.dataset import content_hash
from soesn.datasets.public import wifi_garage

FILES = {
    "01/trn01rss.csv": "-50,100\n-60,-80\n-40,-41\n",
    "01/trn01crd.csv": "0,2.5,-1\n0,2.5,-1\n-1,4,-1\n",
    "01/trn02rss.csv": "-70,-85\n",
    "01/trn02crd.csv": "0,2.5,-1\n",
    "01/tst01rss.csv": "-45,-46\n",
    "01/tst01crd.csv": "3,3,-1\n",
}


def read(folder, changes=()):
    for name, text in (FILES | dict(changes)).items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", newline="")
    return datasets.read_wifi_garage(folder, n_access_points=2)


def test_visits_scans_and_the_radio_map(tmp_path):
    data = read(tmp_path)
    assert data.ids.tolist() == ["01/trn01/001", "01/trn01/002", "01/trn02/001", "01/tst01/001"]
    np.testing.assert_array_equal(data.X[0], [[-50, np.nan], [-60, -80]])
    ((train, test),) = data.splits()
    assert data.subset(test).positions.tolist() == [[3, 3]]
    signals, positions = data.subset(train).scans(not_heard=-99)
    assert signals.tolist() == [[-50, -99], [-60, -80], [-40, -41], [-70, -85]]
    assert positions.tolist() == [[0, 2.5], [0, 2.5], [-1, 4], [0, 2.5]]
    signals, positions = data.subset(train).radio_map()
    assert (signals.tolist(), positions.tolist()) == ([[-40, -41], [-60, -90]], [[-1, 4], [0, 2.5]])
    assert np.isnan(data.X[0][0, 1])


def test_packing_and_line_ends_make_no_difference(tmp_path):
    plain = content_hash(read(tmp_path / "plain"))
    windows = {name: "\ufeff" + text.replace("\n", "\r\n\r\n") for name, text in FILES.items()}
    assert content_hash(read(tmp_path / "deep" / "db", windows)) == plain
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "deep")
    assert content_hash(datasets.read_wifi_garage(archive, 2)) == plain


def test_the_folder_of_one_week(tmp_path):
    read(tmp_path)
    ((train, test),) = datasets.read_wifi_garage(tmp_path / "01", 2).splits()
    assert (train.tolist(), test.tolist()) == ([0, 1, 2], [3])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("trn01rss", "-50,100\n-60\n-40,-41\n", "trn01rss.csv, line 2: expected 2 values, found 1"),
        ("trn01rss", "-50,100\n\n-60,80\n-4,-4\n", "trn01rss.csv, line 3: a signal is above 0 dBm"),
        ("trn01rss", "-50,100\n", "trn01rss.csv: has 1 scans, but .*trn01crd.csv has 3 positions"),
        ("trn02crd", "0,nan,-1\n", "trn02crd.csv, line 1: a coordinate is missing"),
        ("tst01crd", "3,3,2\n", "tst01crd.csv, line 1: this scan is on a second floor"),
        ("tst01crd", None, "tst01rss.csv: the matching file 01/tst01crd.csv is missing"),
        ("tst01rss", "", "tst01rss.csv: the file is empty"),
    ],
)
def test_a_fault_is_reported_with_its_place(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, {f"01/{name}.csv": text})


def test_two_different_copies_and_no_copy_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="no files named like"):
        datasets.read_wifi_garage(tmp_path)
    with pytest.raises(ValueError, match="differ, .* remove one"):
        read(tmp_path, {"old/01/tst01crd.csv": "9,9,-1\n"})


def neighbours_error(data, fold):
    train, test = (data.subset(rows).scans() for rows in data.splits()[fold])
    predicted = KNeighborsRegressor(5).fit(*train).predict(test[0])
    return np.linalg.norm(predicted - test[1], axis=1).mean()


def test_simulated_signals_tell_the_position():
    assert neighbours_error(datasets.load("simulated_garage"), 0) < 4
    assert content_hash(datasets.simulate_garage(1)) != content_hash(datasets.simulate_garage(0))


@pytest.mark.skipif(not datasets.available("wifi_garage"), reason="wifi_garage is absent")
def test_the_real_garage():
    data = datasets.load_wifi_garage()
    assert len(data.splits()) == datasets.n_folds("wifi_garage")
    assert {f"{survey}rss.csv" for survey in data.subjects} == set(wifi_garage.file_names()[1::2])
    for train, test in data.splits():
        assert (len(set(data.y[train])), len(set(data.y[test]))) == (86, 84)
        assert not set(data.y[train]) & set(data.y[test])
    assert neighbours_error(data, 0) == pytest.approx(2.50, abs=0.01)
