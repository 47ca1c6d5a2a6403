"""The notebook for a reader's own file, run on a pose tracker's export with awkward labels."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_tables import noise, wide

import soesn
from builder import contents, execution
from soesn import datasets, plots

(PAGE,) = [page for page in contents.pages() if page.short_name == "beyond/own_data"]
CELLS = [cell for cell in execution.read_source(PAGE).cells if cell.cell_type == "code"]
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
    (folder / "new").mkdir()
    for name, number in {"=a": 0, "b": 3}.items():
        list(tables.values())[number].iloc[:, ::-1].to_csv(folder / "new" / f"{name}.csv")
    parameters = {"path": str(folder / "poses.csv"), "output_folder": str(folder / "out")}
    parameters |= {"layout": "coco", "subject_column": "patient", "new_path": str(folder / "new")}
    notebook = execution.execute(PAGE, parameters)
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


def test_new_files_get_their_labels_whatever_the_order_of_their_columns(run):
    folder, _ = run
    data = datasets.load(folder / "poses.csv", skeleton="coco")
    labels = pd.read_csv(folder / "out" / "new_labels.csv")
    assert labels.recording.tolist() == ["'=a", "b"]
    assert labels.predicted.str.lstrip("'").tolist() == data.y[[0, 3]].tolist()
    assert list(labels)[2:] == ["probability", "novelty"]


def run_cells(names, visible_only=False, **parameters):
    """Run the page in a kernel whose variables are `names`. Only at first are the defaults set."""
    if not names:
        exec(CELLS[0].source, names)
    names |= parameters
    for cell in CELLS[1:]:
        if not (visible_only and {"hide-input", "remove-input"} & {*cell.metadata.get("tags", ())}):
            exec(cell.source, names)


def test_visible_cells_run_alone_and_a_path_may_follow_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plots, "use_style", lambda: None)
    bodies = datasets.simulate(2, 1)
    monkeypatch.setattr(
        datasets, "simulate", lambda *_: bodies.subset(np.isin(bodies.y, ["bow", "wave"]))
    )
    table, _ = noise(8)
    table = table.drop(columns="subject").assign(a=table.a + 9 * (table.label == "wave"))
    table.to_csv("study.csv", index=False)
    table.drop(columns="label").to_csv("new.csv", index=False)

    names = {}
    run_cells(names, visible_only=True, profile="quick")
    assert "on unseen people" in capsys.readouterr().out
    run_cells(names, path="study.csv")
    said = capsys.readouterr().out
    assert "not a cross-subject score" in said
    assert "unseen" not in said

    saved = Path("soesn-results/study/model.soesn").read_bytes()
    run_cells(names, True, path="", new_path="new.csv", output_folder="soesn-results/study")
    assert Path("soesn-results/study/model.soesn").read_bytes() == saved
    assert (
        pd.read_csv("soesn-results/study/new_labels.csv").predicted.tolist() == ["bow", "wave"] * 4
    )


def function_of_the_page(name):
    (source,) = (cell.source for cell in CELLS if f"def {name}(" in cell.source)
    exec(source, names := {"pd": pd, "Path": Path})
    return names[name]


POINTS = np.random.default_rng(0).uniform(1, 2, (2, 4, 2, 3)).round(3)
MARKERS = ["RASI", "LASI"]


def assert_has_the_points(table, folder, points=POINTS):
    table.to_csv(folder / "my_study.csv", index=False)
    for data in (datasets.from_frame(table), datasets.load(folder / "my_study.csv")):
        np.testing.assert_array_equal(data.X, points)
        assert (data.y.tolist(), data.columns) == (["bow", "wave"], ("rasi", "lasi"))


def test_the_cell_for_json(tmp_path):
    def frame(points):
        pairs = zip(MARKERS, points, strict=True)
        return {name: dict(zip("xyz", point, strict=True)) for name, point in pairs}

    recordings = [
        {"label": label, "subject": "Zoë", "frames": list(map(frame, x))}
        for label, x in zip(["bow", "wave"], POINTS.tolist(), strict=True)
    ]
    (tmp_path / "own.json").write_text(json.dumps(recordings, ensure_ascii=False), "utf-8")
    assert_has_the_points(function_of_the_page("read_json")(tmp_path / "own.json"), tmp_path)


def test_the_cell_for_trc(tmp_path):
    header = (
        "PathFileType\t4\t(X/Y/Z)\ttake.trc\n"
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n60\t60\t4\t2\tmm\n"
        "Frame#\tTime\tRASI\t\t\tLASI\t\t\t\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2\t\n\n"
    )
    points = POINTS.copy()
    points[0, 0, 0] = np.nan
    for label, x in zip(["bow", "wave"], points, strict=True):
        rows = wide(x, MARKERS).assign(last=None).set_index(np.arange(4) / 60).reset_index()
        (tmp_path / label).mkdir()
        (tmp_path / label / "take.trc").write_text(header + rows.to_csv(sep="\t", header=False))
    assert_has_the_points(function_of_the_page("read_trc")(tmp_path), tmp_path, points)


def test_the_cell_for_excel(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "own.xlsx") as book:
        for label, x in zip(["bow", "wave"], POINTS, strict=True):
            wide(x, MARKERS).assign(label=label).to_excel(
                book, sheet_name=f"{label} 1", index=False
            )
    assert_has_the_points(function_of_the_page("read_workbook")(tmp_path / "own.xlsx"), tmp_path)
