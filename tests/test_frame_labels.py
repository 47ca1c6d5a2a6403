"""Untrimmed recordings, from a user's tables and from the public files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from test_datasets import real

from soesn import datasets
from soesn.datasets.dataset import content_hash

TABLE = "sequence,frame,activity,grip\nb,2,lift,5\nb,1,rest,4\na,1,rest,1\na,2,lift,2\na,3,lift,1\n"


def labels_of(data):
    return [labels.tolist() for labels in data.frame_labels]


@pytest.mark.parametrize("column", ["activity", "Label", "Frame Label"])
def test_frame_labels_follow_their_rows(tmp_path, column):
    (tmp_path / "a.csv").write_text(TABLE.replace("activity", column) + "a,6,drop,3\n")
    options = {} if column == "Frame Label" else {"frame_label": column}
    table = pd.read_csv(tmp_path / "a.csv")
    for data in datasets.load(tmp_path / "a.csv", **options), datasets.from_frame(table, **options):
        assert labels_of(data) == [["rest", *["lift"] * 4, "drop"], ["rest", "lift"]]
        assert (data.y, data.columns) == (None, ("grip",))
        assert labels_of(data.subset(data.splits()[1][1])) == [["rest", "lift"]]


def test_two_labels_in_a_recording_point_to_the_option(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    with pytest.raises(ValueError, match="several actions, pass frame_label='activity'"):
        datasets.read_csv(tmp_path / "a.csv", label="activity")


def test_empty_cells_are_rest_and_an_empty_column_is_none():
    table = pd.DataFrame({"frame_label": [None, "lift", ""], "grip": [1, 3, 2]})
    with pytest.warns(UserWarning, match="empty cells .* read as the label 'rest'"):
        assert labels_of(datasets.from_frame(table)) == [["rest", "lift", "rest"]]
    assert datasets.from_frame(table.assign(frame_label=None)).frame_labels is None
    with pytest.raises(ValueError, match="only in letter case"):
        datasets.from_frame(table.assign(frame_label=["lift", "Lift", "rest"]))


def test_the_joints_of_a_frame_share_its_label():
    table = pd.DataFrame({"frame": [1, 1, 2, 2], "joint": list("abab"), "x": [1, 2, 3, 4], "y": 1})
    assert labels_of(datasets.from_frame(table.assign(frame_label=[0, 0, 1, 1]))) == [["0", "1"]]
    with pytest.raises(ValueError, match="row 3, column 'frame_label': differs from row 2"):
        datasets.from_frame(table.assign(frame_label=[0, 0, 1, 0]))


def test_a_folder_is_no_label_and_every_file_needs_the_column(tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.csv").write_text(f"frame_label,grip\nrest,1\n{name},2\n")
    data = datasets.read_csv(tmp_path)
    assert (data.y, labels_of(data)) == (None, [["rest", "ann"], ["rest", "bob"]])
    (tmp_path / "new.csv").write_text("grip\n1\n2\n")
    with pytest.raises(ValueError, match=r"new\.csv, line 2: has no frame labels"):
        datasets.read_csv(tmp_path)


def test_frame_labels_are_checked_and_hashed():
    data = datasets.load("simulated_untrimmed")
    reversed_labels = [labels[::-1] for labels in data.frame_labels]
    assert content_hash(replace(data, frame_labels=reversed_labels)) != content_hash(data)
    with pytest.raises(ValueError, match="a label for every frame"):
        replace(data, frame_labels=[labels[1:] for labels in data.frame_labels])


def test_precog_files(tmp_path):
    lines = ["HipCenter; Spine", "1 2 3;" * 20 + "0", "0 0 0;" * 20 + "7"]
    (tmp_path / "Seq3_12.csv").write_text("\r\n".join(lines))
    data = datasets.read_precog(tmp_path)
    assert (labels_of(data), data.subjects.tolist()) == ([["rest", "back fist"]], [12])
    np.testing.assert_array_equal(data.X[0][:, 19], [[1, 2, 3], [np.nan] * 3])
    for line, message in [("1 2 3;" * 20 + "9", "label 9 is not"), ("1;0", "line 4: expected 61")]:
        (tmp_path / "Seq3_12.csv").write_text("\n".join([*lines, line]))
        with pytest.raises(ValueError, match=message):
            datasets.read_precog(tmp_path)


def test_uncut_utkinect_gives_an_overlap_to_the_shorter_label(tmp_path):
    lines = [f"{number} " + "1 " * 60 for number in range(2, 16, 2)]
    (tmp_path / "joints_s01_e01.txt").write_text("\n".join(lines))
    (tmp_path / "actionLabel.txt").write_text("s01_e01\npull: 10 12\npush: 3 12\n")
    expected = ["rest", "push", "push", "push", "pull", "pull", "rest"]
    assert labels_of(datasets.read_utkinect_uncut(tmp_path)) == [expected]


@pytest.mark.parametrize(("name", "n_frames"), [("precog", 19_219), ("utkinect_uncut", 15_860)])
def test_the_public_recordings_are_whole(name, n_frames):
    data = real(name)
    ((train, test),) = data.splits()
    assert sum(map(len, data.frame_labels)) == n_frames
    assert not set(data.subjects[train]) & set(data.subjects[test])
