"""Files as people have them: each is read, or the error's advice leads to the right result."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from own_tables import advised, noise, through_csv, write_files

from soesn import datasets

pytestmark = pytest.mark.filterwarnings("error")

TABLE, VALUES = noise()


def read_ts(folder, text):
    (folder / "own.ts").write_text(text)
    return datasets.load(folder / "own.ts")


@pytest.mark.parametrize("table", [TABLE.drop(columns="label"), TABLE.assign(label=None)])
def test_a_table_needs_no_labels(tmp_path, table):
    for data in (through_csv(table, tmp_path), datasets.from_frame(table)):
        assert (data.y, data.subset([0]).y) == (None, None)
        assert "6 recordings, no labels, 3 subjects" in repr(data)
        assert_array_equal(data.X, VALUES)
    with pytest.raises(ValueError, match="no labels to split by"):
        data.splits("stratified")
    unlabelled = datasets.fingerprint(tmp_path / "own.csv")
    through_csv(TABLE, tmp_path)
    assert datasets.fingerprint(tmp_path / "own.csv") != unlabelled


def test_a_bare_file_is_one_recording_and_a_flat_folder_several(tmp_path):
    write_files(tmp_path, ["monday.csv", "tuesday.csv"])
    one, both = datasets.load(tmp_path / "tuesday.csv"), datasets.load(tmp_path)
    assert (one.y, one.ids.tolist(), one.X[0].tolist()) == (None, ["tuesday"], [[1, 1], [-1, 2]])
    assert (both.y, both.ids.tolist()) == (None, ["monday", "tuesday"])


def test_a_first_row_of_data_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "own.csv").write_text("0.5,NaN,0.25\n0.75,1.5,2.5\n")
    with pytest.raises(ValueError, match="no header"):
        datasets.load(tmp_path / "own.csv")


def test_several_labels_and_no_sequence_column_ask_for_one(tmp_path):
    table = TABLE.rename(columns={"sequence": "clip"})
    with pytest.raises(ValueError, match="no column 'sequence'.*sequence="):
        through_csv(table, tmp_path)
    assert_array_equal(through_csv(table, tmp_path, sequence="clip").X, VALUES)


def test_a_ts_file_needs_no_labels(tmp_path):
    data = read_ts(tmp_path, "@classLabel false\n@data\n1,2:3,4\n5:6\n")
    assert (data.y, [x.tolist() for x in data.X]) == (None, [[[1, 3], [2, 4]], [[5, 6]]])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%d.%m.%Y %H:%M:%S,%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%H:%M:%S.%f",
        "0 days %H:%M:%S.%f",
    ],
)
def test_clock_times_order_the_rows(tmp_path, form):
    clock = pd.Timestamp("2020-03-02 12:59:59.8") + pd.to_timedelta(50 * TABLE.frame, unit="ms")
    table = TABLE.assign(frame=clock.dt.strftime(form)).drop(index=[3, 4])
    expected = VALUES.copy()
    expected[0, 3:5] = np.nan
    assert_array_equal(through_csv(table.sample(frac=1, random_state=0), tmp_path).X, expected)
    table.loc[5, "frame"] = "soon"
    with pytest.raises(ValueError, match="line 5: the frame number is missing, or is no"):
        through_csv(table, tmp_path)


@pytest.mark.parametrize("trial", [TABLE.sequence % 2, 1], ids=["by patient", "by action too"])
def test_trial_numbers_may_start_again(tmp_path, trial):
    table = (
        TABLE.assign(trial=trial).drop(columns="sequence").rename(columns={"subject": "patient"})
    )
    with pytest.raises(ValueError, match="needs a name of its own") as error:
        through_csv(table, tmp_path, sequence="trial")
    data = through_csv(table, tmp_path, sequence=advised(error.value, "sequence")[0])
    assert_array_equal(data.X, VALUES)
    assert data.subjects.tolist() == ["ann", "ann", "bob", "bob", "cy", "cy"]


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{subject}-{label}-*.csv", ["7-sit-down-1.csv", "12-wave-1.csv"]),
        ("{subject}_{label}_*.csv", ["7_sit-down_take_1.csv", "12_wave_take_2_b.csv"]),
        ("*/p{subject}/{label} (*).txt", ["a/b/p07/sit-down (1).txt", "c/P12/wave (2).TXT"]),
    ],
)
def test_a_pattern_takes_label_and_subject_from_the_path(tmp_path, pattern, names):
    write_files(tmp_path, names)
    data = datasets.load(tmp_path, pattern=pattern)
    found = zip([x[0, 0] for x in data.X], data.y, data.subjects, strict=True)
    assert set(found) == {(0, "sit-down", 7), (1, "wave", 12)}


def test_a_label_that_may_have_a_second_word_is_pointed_out(tmp_path):
    write_files(tmp_path, ["ann-walk-1.csv", "ann-walk-fast-1.csv"])
    with pytest.warns(UserWarning, match="If the label is 'walk-fast', .* with {sequence}"):
        assert set(datasets.load(tmp_path, pattern="{subject}-{label}-*.csv").y) == {"walk"}
    data = datasets.load(tmp_path, pattern="{subject}-{label}-{sequence}.csv")
    assert data.y.tolist() == ["walk", "walk-fast"]


def test_a_pattern_names_the_files_that_do_not_fit(tmp_path):
    write_files(tmp_path, ["ann-wave.csv", "notes.csv"])
    with pytest.warns(UserWarning, match=r"left out 1 of 2 files.*\['notes.csv'\]"):
        assert datasets.load(tmp_path, pattern="{subject}-{label}.csv").y.tolist() == ["wave"]
    assert datasets.load(tmp_path / "ann-wave.csv", pattern="*-{label}.csv").y.tolist() == ["wave"]
    with pytest.raises(ValueError, match="no file fits.*the first is 'ann-wave.csv'"):
        datasets.load(tmp_path, pattern="{label}/*.csv")
    with pytest.raises(ValueError, match="pattern may hold {label} and {subject}"):
        datasets.load(tmp_path, pattern="{action}.csv")


@pytest.mark.parametrize("animals", [[], ["mouse"], ["left", "right"]])
def test_deeplabcuts_likelihoods_are_scores(tmp_path, animals):
    levels = {
        "scorer": ["DLC_resnet50_shuffle1"],
        "individuals": animals,
        "bodyparts": ["snout", "tail"],
        "coords": ["x", "y", "likelihood"],
    }
    levels = {name: level for name, level in levels.items() if level}
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    values = np.random.default_rng(0).uniform(0.6, 1, (20, len(columns) // 3, 3))
    values[4, 1, 2] = 0.1
    table = pd.DataFrame(values.reshape(20, -1), columns=columns)
    table.to_csv(tmp_path / "own.csv")
    (tmp_path / "resaved.csv").write_text("sep=;\n" + table.to_csv(sep=";", quoting=csv.QUOTE_ALL))
    values[4, 1] = np.nan
    for data in (
        datasets.load(tmp_path / "own.csv", min_confidence=0.5),
        datasets.load(tmp_path / "resaved.csv", min_confidence=0.5),
        datasets.from_frame(table, min_confidence=0.5),
    ):
        assert_array_equal(data.X, [values[..., :2]])
        assert data.columns[-1] == ("right_tail" if animals[1:] else "tail")


@pytest.mark.parametrize("stamp", ["{}", "{}e-2", "2007-01-01 00:0{}:00"])
def test_evenly_spaced_time_stamps_are_read(tmp_path, stamp):
    def case(*channels):
        texts = (",".join(f"({stamp.format(t)},{v})" for t, v in c.items()) for c in channels)
        return f"@timeStamps true\n@classLabel true up\n@data\n{':'.join(texts)}:up\n"

    data = read_ts(tmp_path, case({1: 5, 2: 6, 3: "?", 5: 8}, {2: 1.5, 1: 0.5}))
    assert_array_equal(data.X[0].T, [[5, 6, np.nan, np.nan, 8], [0.5, 1.5] + [np.nan] * 3])
    assert data.y.tolist() == ["up"]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("(0,1),(0.1,1),(0.5,1),(2,1),(9,1)", "not evenly spaced.*from_frame"),
        ("(0,1),(0,2)", "occurs twice"),
        ("(0,1),(soon,2)", "neither a number nor a time"),
        ("(0,1),2", r"written as \(time,value\)"),
    ],
)
def test_other_time_stamps_are_refused(tmp_path, case, message):
    with pytest.raises(ValueError, match=f"line 3: .*{message}"):
        read_ts(tmp_path, f"@timeStamps true\n@data\n{case}:up\n")


@pytest.mark.parametrize("role", ["label", "subject", "frame", "joint"])
def test_a_role_may_be_none(tmp_path, role):
    data = through_csv(TABLE, tmp_path, **{role: None})
    assert_array_equal(data.X, VALUES)
    assert (data.y is None) == (role == "label")
    assert ("unseen_subjects" in data.protocols) == (role != "subject")


def test_without_a_sequence_or_a_label_a_file_is_a_recording_and_its_folder_no_action(tmp_path):
    assert len(through_csv(TABLE[["a", "sequence"]], tmp_path, sequence=None).X[0]) == len(TABLE)
    write_files(tmp_path / "new", ["ann/bow.csv", "bob/x/1.csv"])
    assert datasets.load(tmp_path / "new", label=None).y is None


def test_one_column_may_have_two_roles(tmp_path):
    assert through_csv(TABLE, tmp_path, label="subject", channels=["a"]).y[2] == "bob"
    data = through_csv(TABLE, tmp_path, subject="sequence", channels=["frame", "a"])
    assert (data.subjects.tolist(), data.X[1][3, 0]) == (list(range(6)), 3)
    with pytest.raises(ValueError, match="has frame 0 twice"):
        through_csv(TABLE, tmp_path, frame="sequence")
    with pytest.raises(ValueError, match="frame must be one column"):
        through_csv(TABLE, tmp_path, frame=["sequence", "frame"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("own.csv", "sequence,label,a\n1,marché,1\n"), ("own.ts", "@data\n1:marché")]
)
def test_another_encoding_is_asked_for(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    with pytest.raises(ValueError) as error:
        datasets.load(tmp_path / name)
    assert encoding in advised(error.value, "encoding")
    assert datasets.load(tmp_path / name, encoding=encoding).y.tolist() == ["marché"]


@pytest.mark.parametrize("name", ["own.json", "own.TRC", "own.xlsx", "own.parquet"])
def test_another_format_is_sent_to_from_frame(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(
            (ValueError, FileNotFoundError), match="from_frame.*JSON, TRC and Excel"
        ):
            datasets.load(path)
