"""The notebook for a reader's own file, run on a pose tracker's export with awkward labels."""

import csv

import numpy as np
import pandas as pd
import pytest

import soesn
from builder import contents, execution

LABELS = ["<script>alert(1)</script>", "=1+1", "$x_$"]
AS_COCO = [3, 3, 3, 3, 3, 4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    bodies = soesn.datasets.simulate(n_subjects=2, n_repetitions=2)
    names = dict(zip(["wave", "raise both arms", "squat"], LABELS, strict=True))
    bodies = bodies.subset(np.isin(bodies.y, list(names))).subset(range(9))  # One squat only.
    columns = [f"{axis}{joint}" for joint in range(17) for axis in "xy"]
    tables = {
        (number, names[bodies.y[number]], bodies.subjects[number]): pd.DataFrame(
            (x[:, AS_COCO, :2] * [200, -200] + 500).reshape(len(x), -1), columns=columns
        )
        for number, x in enumerate(bodies.X)
    }
    table = pd.concat(tables, names=["sequence", "label", "patient", "frame"])
    table.to_csv(folder / "poses.csv", sep=";", decimal=",")
    (page,) = [page for page in contents.pages() if page.short_name == "beyond/own_data"]
    parameters = {"path": str(folder / "poses.csv"), "output_folder": str(folder / "out")}
    notebook = execution.execute(page, parameters | {"layout": "coco", "subject_column": "patient"})
    shown = [output.get("data", {}) for output in execution.outputs(notebook)]
    markup = " ".join(
        data.get(kind, "") for data in shown for kind in ("text/html", "text/markdown")
    )
    return folder, " ".join(markup.split())


def test_it_says_what_it_read_and_what_the_score_is_worth(run):
    _, markup = run
    for phrase in ("17 joints in 2-D", "on unseen subjects, in 2 folds", "With only 2 subjects"):
        assert phrase in markup
    assert "Some folds test an action that their training recordings lack" in markup


def test_labels_stay_text_in_the_page_and_the_exported_table(run):
    folder, markup = run
    assert "<script" not in markup
    assert "&lt;script&gt;alert(1)" in markup
    with open(folder / "out" / "predictions.csv", encoding="utf-8-sig") as file:
        assert {row["actual"] for row in csv.DictReader(file)} == {LABELS[0], "'=1+1", "$x_$"}


def test_the_saved_model_knows_the_recordings(run):
    folder, _ = run
    data = soesn.datasets.load(folder / "poses.csv", skeleton="coco", subject="patient")
    assert soesn.load(folder / "out" / "model.soesn").predict(data.X).tolist() == list(data.y)
