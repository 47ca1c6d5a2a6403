"""A user's own recordings: the right numbers, or a message with the cause."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

from soesn import Skeleton, datasets
from soesn.joint_names import JOINT_NAMES

KINECT_V1 = Skeleton.layout("kinect_v1")
PLAIN = """sequence,label,subject,frame,grip,force
take2,sit down,7,1,0.5,1200.25
take2,sit down,7,2,-0.125,3
take10,walk,12,1,2.5e-3,0
"""
KINECT = ["hip_center", "spine", "shoulder_center", "head"] + [
    f"{side}_{joint}"
    for limb in ("shoulder elbow wrist hand", "hip knee ankle foot")
    for side in ("left", "right")
    for joint in limb.split()
]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "own.csv"
        path.write_bytes(text.encode(options.get("encoding", "utf-8")))
        return datasets.read_csv(path, **options)

    return read


@pytest.fixture(scope="module")
def bodies():
    return datasets.simulate(2, 1).subset([0, 1, 2, 3])


def as_table(data, joints=KINECT):
    columns = [f"{joint}_{axis}" for joint in joints for axis in "xyz"]
    return pd.concat(
        pd.DataFrame(x.reshape(len(x), -1), columns=columns).assign(
            sequence=number, label=label, subject=subject, frame=range(len(x))
        )
        for number, (x, label, subject) in enumerate(
            zip(data.X, data.y, data.subjects, strict=True)
        )
    )


def assert_same_frames(found, expected):
    assert len(found) == len(expected)
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_array_equal(a, b)


HEADER, *ROWS = PLAIN.splitlines(keepends=True)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
FORMS = {
    "plain": PLAIN,
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
    "no-break spaces between thousands": EUROPEAN.replace("1200", "1\N{NO-BREAK SPACE}200"),
    "tabs": PLAIN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "capitals": HEADER.upper() + "".join(ROWS),
    "spaces": PLAIN.replace(",", " , "),
    "blank rows": PLAIN.replace("\n", "\n,,,,,\n\n"),
    "titles": "sep=;\nLabel study, spring 2024\nSubject;Ann\n\n" + EUROPEAN,
    "rows out of order": HEADER + ROWS[1] + ROWS[2] + ROWS[0],
    "joined files": HEADER + HEADER.join(ROWS),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "whole numbers with a point": PLAIN.replace("7,2,", "7.0,2.0,"),
    "minus sign": PLAIN.replace("-0", "\N{MINUS SIGN}0"),
}


@pytest.mark.parametrize("form", FORMS)
def test_spreadsheet_forms_give_the_same_data(read, form):
    data = read(FORMS[form])
    assert_same_frames(data.X, [[[0.5, 1200.25], [-0.125, 3]], [[0.0025, 0]]])
    assert data.ids.tolist() == ["take2", "take10"]
    assert (data.y.tolist(), data.subjects.tolist()) == (["sit down", "walk"], [7, 12])
    assert data.skeleton is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "a header but no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        (PLAIN.replace("label", "action"), "column 'action': 'sit down' is not a n.*label="),
        (PLAIN.replace("force", "Grip"), "more than one column named 'grip'"),
        (PLAIN.replace("grip", ""), "line 2: column 5 holds '0.5', but has no name"),
        (PLAIN[:-3], "line 4: expected 6 values, found 5"),
        (PLAIN.replace("0.5", "0,5"), "line 2: expected 6 values, found 7"),
        (PLAIN.replace("0.5", "#DIV/0!"), "line 2, column 'grip': '#DIV/0!' is not a number"),
        (PLAIN.replace("-0.125", "1_0"), "line 3, column 'grip': '1_0' is not a number"),
        (PLAIN.replace("-0.125", "1e999"), "line 3, column 'grip': the value is infinite"),
        (PLAIN.replace("walk", '"walk'), "line 4: bad quoting"),
        (PLAIN.replace("walk", ""), "line 4, column 'label': the cell is empty"),
        (PLAIN.replace("7,2,", "7,1,"), "line 2 and line 3: sequence 'take2' has frame 1 twice"),
        (PLAIN.replace("7,2,", "7,,"), "line 3: the frame number is missing"),
        (PLAIN.replace("take10", "take2"), "line 4: sequence 'take2' has label.* on line 2"),
        (PLAIN.replace("walk", "Sit Down"), "line 4: 'Sit Down' differs only in letter case"),
        (PLAIN.replace("1200.25", '"1,200.25"'), "line 2.*both points and commas"),
        ("sequence;label;a\n1;x;1,200\n", "line 2.*'1,200' could have a decimal mark"),
        ("sequence;label;a\n1;x;1.200\n", "line 2.*'1.200' could have a decimal mark"),
        ("sequence,label,a\n1,x,1\n2,x,1\n1,x,1\n", "line 4: sequence '1' goes on after another"),
        ("sequence,label\n1,x\n", "no column of measurements"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(ValueError, match=f"own.csv.*{message}"):
        read(text)


def test_the_decimal_option_settles_thousands(read):
    text = "sequence;label;a;b\n1;x;1.200;-12.345,5\n"
    assert read(text, decimal=",").X[0].tolist() == [[1200, -12345.5]]
    assert read("sequence;label;a\n1;x;1,200\n", decimal=",").X[0].tolist() == [[1.2]]
    with pytest.raises(ValueError, match="'0.125' does not fit decimal=','"):
        read("sequence;label;a\n1;x;0.125\n", decimal=",")


def test_other_encodings_are_asked_for_not_guessed(read, tmp_path):
    assert read(PLAIN.replace("walk", "marché"), encoding="cp1252").y[1] == "marché"
    with pytest.raises(ValueError, match="line 4: not text in the encoding utf-8"):
        datasets.read_csv(tmp_path / "own.csv")


def test_empty_cells_are_missing_values(read):
    data = read(PLAIN.replace("0.5", "").replace(",3\n", ",NA\n"))
    assert np.isnan(data.X[0]).tolist() == [[True, False], [False, True]]


def test_columns_can_be_named_and_chosen(read):
    text = "Clip,Action,Who,t,note,a,b\n1,x,Ann,0.2,tired,1,2\n1,x,Ann,0.1,,3,4\n"
    names = {"sequence": "clip", "label": "Action", "subject": "who", "frame": "T"}
    data = read(text, **names, channels=["B", "a"], scale=10)
    assert (data.X[0].tolist(), data.subjects.tolist()) == ([[40, 30], [20, 10]], ["Ann"])
    with pytest.raises(ValueError, match="no column 'person'"):
        read(text, **names | {"subject": "person"})
    with pytest.raises(ValueError, match="no column of measurements named 'c'"):
        read(text, **names, channels=["c"])


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_rows_and_columns_give_the_same_body_parts(read, bodies, seed):
    table = as_table(bodies).sample(frac=1, random_state=seed)
    data = read(table.sample(frac=1, axis=1, random_state=seed).to_csv())
    assert data.y.tolist() == bodies.y.tolist()
    for name in (*KINECT_V1.parts, "hips", "head"):
        found, expected = getattr(data.skeleton, name), getattr(KINECT_V1, name)
        assert [data.columns[joint] for joint in found] == [KINECT[joint] for joint in expected]
        assert_same_frames([x[:, found] for x in data.X], [x[:, expected] for x in bodies.X])


def test_unknown_joints_need_a_skeleton_of_their_size(read, bodies):
    table = as_table(bodies, [f"j{number}" for number in range(20)])
    text = table.to_csv(index=False)
    assert (read(text).skeleton, read(text).X[0].shape[1:]) == (None, (20, 3))
    assert_same_frames(read(text, skeleton=KINECT_V1).X, bodies.X)
    assert_same_frames(read(text.replace("_", ""), skeleton=KINECT_V1).X, bodies.X)
    assert read(table.assign(pulse=60 + table.frame % 3).to_csv(index=False)).X[0].shape[1:] == (
        61,
    )
    small = Skeleton(**{**vars(KINECT_V1), "n_joints": 25})
    with pytest.raises(ValueError, match="has 20 joints, but the skeleton has 25"):
        read(text, skeleton=small)


def test_a_body_says_what_it_leaves_out_and_lacks(read, bodies):
    table = as_table(bodies)
    with pytest.warns(UserWarning, match=r"left out the columns \['note'\]"):
        assert_same_frames(read(table.assign(note="fine").to_csv(index=False)).X, bodies.X)
    with pytest.raises(ValueError, match="no column 'left_knee_y'"):
        read(table.drop(columns="left_knee_y").to_csv(index=False))
    with pytest.warns(UserWarning, match="not in metres"):
        read(table.to_csv(index=False), scale=1000)
    flat = read(table.drop(columns=[f"{joint}_z" for joint in KINECT]).to_csv(index=False))
    assert_same_frames(flat.X, [x[..., :2] for x in bodies.X])


def test_a_folder_has_a_file_for_each_recording(tmp_path):
    for name, text in {"wave/1.csv": "a,b\n1,2\n3,4\n", "bow/1.tsv": "B\tA\n6\t5\n"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (tmp_path / "README.txt").write_text("Recorded in May.")
    data = datasets.read_csv(tmp_path)
    assert (data.ids.tolist(), data.y.tolist()) == (["bow/1", "wave/1"], ["bow", "wave"])
    assert_same_frames(data.X, [[[6, 5]], [[2, 1], [4, 3]]])
    assert data.columns == ("B", "A")
    for text, message in [
        ("a,b\n1,2\n", "z.csv, line 2: has no label, but other files do"),
        ("label,a,c\nx,1,2\n", "only one has 'b'"),
        ("label,subject,a,b\nx,1,1,2\n", "has no subject, but other files do"),
    ]:
        (tmp_path / "z.csv").write_text(text)
        with pytest.raises(ValueError, match=message):
            datasets.read_csv(tmp_path)


def test_without_subjects_every_fold_has_every_action(read):
    data = read("sequence,label,a\n" + "".join(f"{i},{'xy'[i % 2]},{i}\n" for i in range(20)))
    assert [sorted(data.y[test]) for _, test in data.splits()] == [list("xxyy")] * 5


def test_load_and_fingerprint_follow_the_content(tmp_path):
    path = tmp_path / "own.csv"
    hashes = []
    for text in (PLAIN, EUROPEAN, PLAIN.replace("0.5", "0.6")):
        path.write_text(text)
        hashes.append(datasets.fingerprint(path))
    assert hashes[0] == hashes[1] != hashes[2]
    assert (datasets.load(str(path)).X[0][0, 0], datasets.n_folds(path)) == (0.6, 2)


@pytest.mark.parametrize("seed", range(30))
def test_any_dialect_reads_as_the_csv_module_wrote_it(read, seed):
    rng = np.random.default_rng(seed)
    delimiter, mark = rng.choice(list(",;\t|")), rng.choice(list(".,"))
    labels = ['say "a"', "a,b;c|d", "two\nlines", "é", "1.5", "plain"]
    X = [np.round(rng.normal(0, 50, (rng.integers(1, 9), 3)), rng.integers(4, 18)) for _ in labels]
    X[seed % 6][0, 1] = np.nan
    gap = rng.choice(["", "NA", "null", "nan", "?"])
    rows = [
        [*(gap if np.isnan(v) else repr(v).replace(".", mark) for v in row), label, number, frame]
        for number, (x, label) in enumerate(zip(X, labels, strict=True))
        for frame, row in enumerate(x.tolist())
    ]
    text = io.StringIO()
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC][seed % 3]
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerow(["a", "b", "c", "label", "sequence", "frame"])
    writer.writerows(rows[i] for i in rng.permutation(len(rows)))
    data = read(text.getvalue())
    assert_same_frames(data.X, X)
    assert data.y.tolist() == [" ".join(label.split()) for label in labels]


@pytest.mark.parametrize("form", ["%r", "%.5f", "%.11f", "%.14f", "%.8e", "%.3E"])
@pytest.mark.parametrize("powers", [(0, 1), (-7, -5), (-40, 40)])
def test_numbers_have_the_bits_that_float_gives(read, form, powers):
    rng = np.random.default_rng(0)
    numbers = rng.uniform(1, 9, 2000) * 10.0 ** rng.integers(*powers, 2000)
    cells = [form % x for x in numbers.tolist()]
    (found,) = read("sequence,label,a\n" + "".join(f"1,x,{cell}\n" for cell in cells)).X
    assert found.ravel().tolist() == list(map(float, cells))


def test_lines_are_counted_through_titles_blank_rows_and_quoted_line_ends(read):
    with pytest.raises(ValueError, match="line 7, column 'a': 'x' is not a number"):
        read('Study\nsequence,label,a\n\n1,"sit\ndown",1\n,,\n2,walk,x\n')


def test_names_that_look_like_numbers_are_kept_as_written(read):
    data = read("sequence,label,a\n007,1.50,1\n7,none,2\n")
    assert (data.ids.tolist(), data.y.tolist()) == (["7", "007"], ["none", "1.50"])


def test_a_repeated_header_of_numbers_is_no_row(read):
    data = read("sequence,label,0,1\na,x,5,6\nsequence,label,0,1\nb,y,7,8\n")
    assert_same_frames(data.X, [[[5, 6]], [[7, 8]]])


def poses(layout, fields, name="{joint}_{field}"):
    """A tracker's export of three frames, and its values as (frames, joints, fields)."""
    joints = JOINT_NAMES[layout]
    values = np.random.default_rng(0).uniform(0.1, 0.9, (3, len(joints), len(fields)))
    names = [
        name.format(joint=joint, field=field, number=number, place=number * len(fields) + k)
        for number, joint in enumerate(joints)
        for k, field in enumerate(fields)
    ]

    def table():
        return pd.DataFrame(values.reshape(3, -1), columns=names).assign(sequence=1, label="a")

    return table, values


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("layout", "fields", "name", "needs_layout"),
    [
        ("coco", ["x", "y"], "{joint}_{field}", False),
        ("coco", ["x", "y", "score"], "{joint}_{field}", False),
        ("coco", ["y", "x", "conf"], "{field}_{joint}", False),
        ("coco", ["x", "y", "v"], "{field}{number}", True),
        ("coco", ["x", "y", "c"], "kp{number}_{field}", True),
        ("mediapipe", ["x", "y", "z", "visibility", "presence"], "{joint}.{field}", False),
        ("mediapipe", ["x", "y", "z", "v"], "{field}{number}", True),
        ("mediapipe", ["x", "y", "visibility"], "landmark_{number}_{field}", True),
        ("kinect_v1", ["x", "y", "z"], "{joint}-{field} (m)", False),
        ("kinect_v2", ["X", "Y", "Z", "TrackingState"], "{joint}{field}", False),
    ],
)
def test_trackers_exports_give_their_coordinates_alone(read, layout, fields, name, needs_layout):
    table, values = poses(layout, fields, name)
    lower = [field.lower() for field in fields]
    expected = values[..., [lower.index(axis) for axis in "xyz" if axis in lower]]
    in_file_order = read(table().to_csv(), skeleton=layout if needs_layout else None)
    in_other_order = read(table().sort_index(axis=1).to_csv(), skeleton=layout)
    for data in (in_file_order, in_other_order):
        assert data.skeleton == Skeleton.layout(layout)
        assert_same_frames(data.X, [expected])


def test_numbered_joints_with_scores_ask_for_a_layout(read):
    text = poses("mediapipe", "xyzv", "{field}{number}")[0]().to_csv()
    with pytest.warns(UserWarning, match="scores of 33 points.*skeleton='mediapipe'"):
        assert read(text).X[0].shape == (3, 132)


def test_unnamed_scores_are_not_taken_for_depth(read):
    table, values = poses("coco", "xy", "c{place}")
    assert_same_frames(read(table().to_csv(), skeleton="coco").X, [values])
    with pytest.raises(ValueError, match=r"every third column \('c2', ...\) looks like a conf"):
        read(poses("coco", "xyv", "c{place}")[0]().to_csv(), skeleton="coco")
    with pytest.raises(ValueError, match="132 columns are not x, y, z of each joint"):
        read(poses("mediapipe", "xyzv", "c{place}")[0]().to_csv(), skeleton="mediapipe")


def test_a_ready_layout_refuses_the_joints_of_another(read, bodies):
    with pytest.raises(ValueError, match="has 25 joints, but the skeleton has 20"):
        read(poses("kinect_v2", "xyz")[0]().to_csv(), skeleton="kinect_v1")
    renamed = ["pelvis", *KINECT[1:]][::-1]
    with pytest.raises(ValueError, match="the joints are not those of kinect_v1"):
        read(as_table(bodies, renamed).to_csv(), skeleton="kinect_v1")


def test_undetected_joints_are_lost(read):
    table, values = poses("coco", ["x", "y", "score"])
    values[..., 2] = 0.9
    values[0, 9, :2], values[1, 10, 2], values[2, 7, 2], values[2, 8, 0] = 0, 0, 0.3, 0

    def lost(**options):
        return np.argwhere(np.isnan(read(table().to_csv(), **options).X[0]).all(axis=2)).tolist()

    assert lost() == [[0, 9], [1, 10]]
    assert lost(min_confidence=0.5, scale=100) == [[0, 9], [1, 10], [2, 7]]
    values[..., 2] = 0
    assert lost() == [[0, 9]]
    values[:, 11, :2] = 0  # A hip that is never in the picture.
    assert lost() == [[0, 9], [0, 11], [1, 11], [2, 11]]
    with pytest.raises(ValueError, match="min_confidence needs a column like"):
        read(PLAIN, min_confidence=0.5)


def test_the_origin_is_a_reading_for_a_centred_body_and_for_a_sensor(read):
    table, values = poses("kinect_v1", "xyz")
    values -= values[:, :1]
    assert_same_frames(read(table().to_csv()).X, [values])
    assert read("sequence,label,acc_x,acc_y\n1,a,0,0\n").X[0].tolist() == [[[0, 0]]]
