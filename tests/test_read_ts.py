"""The .ts format: the same numbers as aeon's reader and `float`, or a message with the cause."""

import gzip
import os
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from soesn import datasets

HEADER = """# Two channels.
@problemName Toy
@timeStamps false
@univariate false
@dimensions 2
@equalLength false
@classLabel true Up down
@data
"""
PLAIN = HEADER + "1,2.5,?:4,NaN,-6e-1:Up\n7:8:down\n"
EXPECTED = [[[1, 4], [2.5, np.nan], [np.nan, -0.6]], [[7, 8]]]
UEA = {
    "basic_motions": (40, 40),
    "japanese_vowels": (270, 370),
    "racket_sports": (151, 152),
    "natops": (180, 180),
    "handwriting": (150, 850),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "own.ts").write_bytes(text.encode())
        return datasets.read_ts(tmp_path / "own.ts")

    return read


def assert_same_frames(found, expected):
    assert len(found) == len(expected)
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_array_equal(a, np.asarray(b, float), strict=True)


FORMS = {
    "plain": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "tags in other case": PLAIN.replace("@data", "@DATA").replace("Label true", "label TRUE"),
    "labels in other case": PLAIN.replace(":Up", ":up"),
    "blank lines and comments": PLAIN.replace("\n", "\n\n% é\n  # 1,2:3\n"),
    "spaces": PLAIN.replace(",", " , ").replace(":", "\t: ").replace("\n", " \n"),
    "no tags": PLAIN[PLAIN.index("@data") :],
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_data(read, form):
    data = read(FORMS[form])
    assert_same_frames(data.X, EXPECTED)
    assert (data.y.tolist(), data.skeleton) == (["Up", "down"], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line @data"),
        (HEADER, "no case after @data"),
        ("Toy data\n" + PLAIN, "line 1: 'Toy data' comes before @data"),
        (PLAIN.replace("Stamps false", "Stamps True"), "line 9: with @timeStamps true, each value"),
        (PLAIN.replace("@data", "@targetLabel true\n@data"), "a regression problem"),
        (PLAIN.replace("true Up down", "false"), "line 9: one channel has 1 values"),
        (PLAIN.replace("2.5", "2.5x"), "line 9: '2.5x' is not a finite number"),
        (PLAIN.replace("7:", "1e999:"), "line 10: '1e999' is not a finite number"),
        (PLAIN.replace("7:", "inf:"), "line 10: 'inf' is not a finite number"),
        (PLAIN.replace("2.5", ""), "line 9: '' is not a finite number"),
        (PLAIN.replace("2.5", "-"), "line 9: '-' is not a finite number"),
        (PLAIN.replace(",?", ""), "line 9: one channel has 2 values and another 3"),
        (PLAIN.replace("7:", ""), "line 10: has 1 channels, but @dimensions says 2"),
        (PLAIN.replace("7:8:", ""), "line 10: the case has a label but no values"),
        (PLAIN.replace("th false", "th true"), "line 10: has 1 frames, but the first case has 3"),
        (PLAIN.replace("th false", "th true\n@seriesLength 1"), "line 10: has 3 frames, but @s"),
        (PLAIN[:-3], "line 10: the label 'do' is not one of @classLabel Up down"),
        (PLAIN[: PLAIN.index(":Up")], "line 9: the case does not end with a colon and a class"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(ValueError, match=f"own.ts.*{message}"):
        read(text)


def test_labels_that_differ_only_in_case_stay_apart(read):
    assert read("@classLabel true a A\n@data\n1:A\n2:a\n").y.tolist() == ["A", "a"]


def test_numbers_have_the_bits_that_float_gives(read):
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=3000) * 10.0 ** rng.integers(-70, 70, 3000)).tolist()
    cells = [form % x for x in numbers for form in ("%r", "%.18e", "%.6f", "%.5G", "%+.25g")]
    for x in rng.uniform(2**52, 2**62, 3000).tolist():  # Halfway between two floats.
        middle = (Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2
        cells += [str(middle), str(middle + 1), f"{middle:e}"]
    cells += ["-0", ".5", "5.", "1e23", "4.9e-324", "1e-999", "0e99999999999", "0" * 30 + "1"]
    cells += ["1.7976931348623157e308", "9" * 19, "9" * 20, "0." + "0" * 30 + "1"]
    (found,) = read(f"@data\n{','.join(cells)}:a\n").X
    assert found.tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.parametrize(
    "name", ["ArrowHead", "BasicMotions", "JapaneseVowels", "PickupGestureWiimoteZ", "UnitTest"]
)
def test_aeons_own_files_read_as_in_aeon(name):
    aeon = pytest.importorskip("aeon.datasets")
    path = Path(aeon.__file__).parent / "data" / name / f"{name}_TRAIN.ts"
    X, y = aeon.load_from_ts_file(str(path))
    data = datasets.read_ts(path)
    assert_same_frames(data.X, [x.T for x in X])
    assert np.char.lower(data.y).tolist() == y.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_what_aeon_writes_comes_back(tmp_path, seed):
    aeon = pytest.importorskip("aeon.datasets")
    rng = np.random.default_rng(seed)
    X = [rng.normal(size=(1 + seed, rng.integers(2, 9))) for _ in range(6)]
    X[2][0, 1] = np.nan
    y = np.array(list("ababcc"))
    aeon.save_to_ts_file(X, y, path=str(tmp_path), problem_name="own", label_type="classification")
    data = datasets.load(tmp_path / "own.ts")
    assert_same_frames(data.X, [x.T for x in X])
    assert data.y.tolist() == y.tolist()


def test_a_pair_of_files_is_one_fold(tmp_path):
    folder = tmp_path / "uea"
    folder.mkdir()
    (folder / "Toy_TRAIN.ts").write_text(PLAIN)
    with pytest.raises(FileNotFoundError, match="no file named Toy_TEST.ts"):
        datasets.load(folder)
    (folder / "Toy_TEST.ts.gz").write_bytes(gzip.compress((HEADER + "0:9:Up").encode()))
    (folder / "Toy_TRAIN.tsv").write_text("1\t2\t3\n")
    for path in (folder, shutil.make_archive(tmp_path / "packed", "zip", folder)):
        data = datasets.load(path)
        assert_same_frames(data.X, [*EXPECTED, [[0, 9]]])
        assert [part.tolist() for part in data.splits()[0]] == [[0, 1], [2]]
    assert len(datasets.load(folder / "Toy_TEST.ts.gz")) == 1
    (folder / "Other_TRAIN.ts").write_text(PLAIN)
    (folder / "Other_TEST.ts").write_text("@data\n1:Up")
    with pytest.raises(ValueError, match=r"\['Other', 'Toy'\]; pick one with problem="):
        datasets.load(folder)
    assert len(datasets.load(folder, problem="Toy")) == 3
    with pytest.raises(ValueError, match="Other_TEST.ts: has 1 channels, but the training file"):
        datasets.load(folder, problem="Other")
    with pytest.raises(ValueError, match=r"\['label'\] are for CSV files"):
        datasets.load(folder, label="class")


@pytest.mark.parametrize("name", UEA)
def test_the_named_problems_have_their_published_sizes(name):
    if not datasets.available(name):
        pytest.skip(f"{name} is not on this machine")
    data = datasets.load(name)
    assert (data.name, tuple(map(len, data.splits()[0]))) == (name, UEA[name])


def test_a_shared_folder_counts_only_for_the_problems_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SOESN_DATA", os.fspath(tmp_path))
    monkeypatch.setenv("SOESN_CACHE", os.fspath(tmp_path / "cache"))
    (tmp_path / "uea").mkdir()
    for part in ("TRAIN", "TEST"):
        (tmp_path / "uea" / f"BasicMotions_{part}.ts").write_text(PLAIN)
    assert [name for name in UEA if datasets.available(name)] == ["basic_motions"]
    with pytest.raises(ValueError, match="holds 4 recordings, but BasicMotions has 80"):
        datasets.load("basic_motions")
