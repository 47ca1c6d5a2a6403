"""Files that could be read wrongly with no sign of it, and their innocent look-alikes."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from own_tables import N_FRAMES, advised, noise, through_csv, wide, write_files

from soesn import Skeleton, SOConvESNClassifier, datasets
from soesn.joint_names import JOINT_NAMES

pytestmark = pytest.mark.filterwarnings("error")

TABLE, VALUES = noise()
RNG = np.random.default_rng(1)
BODY = np.asarray(datasets.simulate(2, 1).X[0][:N_FRAMES]).round(4)
KINECT, COCO = JOINT_NAMES["kinect_v1"], JOINT_NAMES["coco"]
ONE_RECORDING = {"sequence": 1, "label": "wave"}

TELLTALES = {
    "Time (s)": TABLE.index / 30,
    "activity_id": TABLE.sequence % 2,
    "trial": TABLE.sequence,
    "X": TABLE.index + 1,
    "jittering": RNG.uniform(20, 45, len(TABLE)).cumsum(),
    "restarting": TABLE.frame / 30,
    "whole seconds": TABLE.index // 30,
    "countdown": -TABLE.index,
    "with blanks": (TABLE.sequence + 0.5).where(TABLE.frame % 3 == 0),
    "activity": TABLE.label.str.upper(),
    "logged": pd.Timestamp("2020-03-02") + pd.to_timedelta(TABLE.index * 50, unit="ms"),
}


@pytest.mark.parametrize("name", TELLTALES)
def test_a_column_that_tells_the_answer_or_the_time_is_left_out_and_named(tmp_path, name):
    with pytest.warns(UserWarning) as caught:
        data = through_csv(TABLE.assign(**{name: TELLTALES[name]}), tmp_path)
    assert f"left out the columns {[name]}" in str(caught[0].message)
    assert data.columns == ("a", "b")
    assert_array_equal(data.X, VALUES)


def test_a_true_signal_that_always_rises_is_named_and_comes_back_when_asked_for(tmp_path):
    table = TABLE.assign(height=TABLE.frame**2)
    with pytest.warns(UserWarning, match=r"\['height'\], which only rise.*channels="):
        through_csv(table, tmp_path)
    data = through_csv(table, tmp_path, channels=["a", "b", "height"])
    assert data.X[3][:, 2].tolist() == [n**2 for n in range(N_FRAMES)]


@pytest.mark.parametrize(
    "column",
    [
        TABLE.frame * np.where(TABLE.label == "bow", -1, 1),
        TABLE.a.where(TABLE.label == "bow", 0),
        (TABLE.frame > 5) & (TABLE.label == "bow"),
    ],
    ids=["rises in one class and falls in the other", "rests in one class", "a switch"],
)
def test_signals_that_only_look_like_bookkeeping_stay(tmp_path, column):
    assert through_csv(TABLE.assign(time=column), tmp_path).columns == ("a", "b", "time")


def test_the_only_measurement_stays_even_if_it_rises(tmp_path):
    table = TABLE.drop(columns="b").assign(a=TABLE.frame**2, trial=TABLE.sequence)
    with pytest.warns(UserWarning, match=r"\['trial'\]"):
        assert through_csv(table, tmp_path).columns == ("a",)


@pytest.mark.parametrize(
    ("name", "skeleton"), [("{joint}_{field}", None), ("{field}.{joint}", None), ("", "kinect_v1")]
)
def test_joints_that_rest_or_only_rise_stay(tmp_path, name, skeleton):
    body = BODY.copy()
    body[:, 15], body[:, 7, 1] = body[0, 15], np.arange(N_FRAMES) ** 2 / 100
    one = wide(body, KINECT, name=name) if name else pd.DataFrame(body.reshape(N_FRAMES, -1))
    table = pd.concat(one.assign(sequence=n, label=n) for n in range(2))
    assert_array_equal(through_csv(table, tmp_path, skeleton=skeleton).X, [body, body])
    with pytest.warns(UserWarning, match=r"\['t'\]"):
        data = through_csv(table.assign(t=table.index / 30), tmp_path, skeleton=skeleton)
    assert_array_equal(data.X, [body, body])


def test_a_new_recording_keeps_what_a_model_may_need_and_loses_its_clock(tmp_path):
    new = pd.DataFrame({"t": np.arange(20) / 30, "lift": np.arange(20) ** 2, "pulse": 60})
    with pytest.warns(UserWarning, match=r"\['t'\]"):
        assert through_csv(new, tmp_path).columns == ("lift", "pulse")


def test_a_model_of_points_finds_them_beside_a_column_that_only_training_left_out(tmp_path):
    table, values = noise(columns=["Acc_X", "Acc_Y", "Gyro_X", "Gyro_Y"])
    table["trial"] = table.sequence
    with pytest.warns(UserWarning, match="trial"):
        data = through_csv(table, tmp_path)
    model = SOConvESNClassifier(cnn_share=0, random_state=0).fit(data.X, data.y)
    new = through_csv(table[table.sequence == 2].drop(columns="label").iloc[:, ::-1], tmp_path)
    assert (data.X[0].shape[1:], new.X[0].shape[1:]) == ((2, 2), (5,))
    expected = model.predict_proba([values[2].reshape(-1, 2, 2)])
    assert_array_equal(model.predict_proba(new.X), expected)


@pytest.mark.parametrize("name", ["participant", "Patient ID", "subject_id", "user", "Actor"])
def test_a_column_of_people_is_the_subject(tmp_path, name):
    data = through_csv(TABLE.rename(columns={"subject": name}), tmp_path)
    assert [set(data.subjects[test]) for _, test in data.splits()] == [{"ann"}, {"bob"}, {"cy"}]
    assert data.columns == ("a", "b")


def test_a_column_of_people_keeps_the_role_that_it_was_given(tmp_path):
    table = TABLE.drop(columns="label").rename(columns={"subject": "person"})
    data = through_csv(table, tmp_path, label="person")
    assert (set(data.y), list(data.protocols)) == ({"ann", "bob", "cy"}, ["stratified"])
    assert list(through_csv(table.assign(person=0), tmp_path).protocols) == ["stratified"]


@pytest.mark.parametrize(
    "form",
    [
        "{label}/{subject}/take1.csv",
        "{subject}/{label}/1.csv",
        "{subject}/{label}.csv",
        "{label}/{subject}.csv",
        "study/{subject}/{label}.csv",
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_folders_that_may_be_people_or_actions_ask_for_a_pattern(tmp_path, form, packed):
    truth = [(label, subject) for label in ("bow", "sit down") for subject in ("ann", "bo")]
    path = tmp_path / "all"
    write_files(path, [form.format(label=label, subject=subject) for label, subject in truth])
    path = shutil.make_archive(path, "zip", path) if packed else path
    with pytest.raises(ValueError, match="is the action") as error:
        datasets.read_csv(path)
    readings = [datasets.read_csv(path, pattern=one) for one in advised(error.value, "pattern")]
    expected = {(number, *names) for number, names in enumerate(truth)}
    found = [set(zip([x[0, 0] for x in d.X], d.y, d.subjects, strict=True)) for d in readings]
    assert found.count(expected) == 1


def test_numbered_files_and_numbered_people_raise_the_same_doubt(tmp_path):
    write_files(tmp_path / "a", ["ann/bow1.csv", "ann/wave1.csv", "bob/bow1.csv", "bob/wave2.csv"])
    with pytest.warns(UserWarning, match="folder's name was read as the action") as caught:
        datasets.read_csv(tmp_path / "a")
    data = datasets.read_csv(tmp_path / "a", pattern=advised(caught[0].message, "pattern")[0])
    assert data.y.tolist() == ["bow", "wave"] * 2
    write_files(tmp_path / "b", ["S01/1.csv", "S02/1.csv"])
    with pytest.raises(ValueError, match="pattern="):
        datasets.read_csv(tmp_path / "b")


@pytest.mark.parametrize("form", ["{0}/take{1}.csv", "study/{0}/{0}_s0{1}.csv", "{0}/{2}.csv"])
def test_a_folder_of_takes_is_an_action(tmp_path, form):
    labels = ["bow", "bow", "wave", "wave"]
    write_files(tmp_path, [form.format(y, n % 2, "ab"[n % 2]) for n, y in enumerate(labels)])
    assert datasets.read_csv(tmp_path).y.tolist() == labels


@pytest.mark.parametrize(
    ("low", "high", "marker"),
    [
        (100, 500, (-1, -1)),
        (-20, 500, (-1, -1)),
        (100, 500, (9999, 9999)),
        (0, 1, (-1 / 640, -1 / 480)),
        (-0.8, 0.8, (-1, -1, -1)),
        (1, 3, (-999, -999, -999)),
    ],
)
def test_an_impossible_point_that_recurs_is_a_lost_joint(tmp_path, low, high, marker):
    values = RNG.uniform(low, high, (N_FRAMES, 17, len(marker)))
    lost = RNG.random(values.shape[:2]) < 0.2
    lost[:, 16] = True
    values[lost] = marker
    table = wide(values, COCO, "xyz"[: len(marker)]).assign(**ONE_RECORDING)
    with pytest.warns(UserWarning, match=f"occurs {lost.sum()} times.*not seen"):
        (found,) = through_csv(table, tmp_path, scale=0.5).X
    assert_array_equal(found, np.where(lost[..., None], np.nan, values / 2))


def test_a_joint_at_rest_on_the_edge_and_a_sensor_at_minus_one_are_readings(tmp_path):
    values = RNG.integers(200, 500, (N_FRAMES, 17, 2)).astype(float)
    values[:, 15], values[:, 16] = 150, 550
    assert_array_equal(
        through_csv(wide(values, COCO, "xy").assign(**ONE_RECORDING), tmp_path).X[0], values
    )
    values = RNG.integers(-3, 3, (200, 17, 2)).astype(float)
    values[(values == 0).all(axis=2)] = -1
    assert_array_equal(
        through_csv(wide(values, COCO, "xy").assign(**ONE_RECORDING), tmp_path).X[0], values
    )


def long(values, joints, fields="xyz", frame="frame_number", joint="landmark"):
    index = pd.MultiIndex.from_product([range(len(values)), joints], names=[frame, joint])
    return pd.DataFrame(values.reshape(len(index), -1), index, list(fields)).reset_index()


LONG = long(BODY, KINECT)
LONG_FORMS = {
    "plain": LONG,
    "joint after joint": LONG.sort_values("landmark"),
    "shuffled": LONG.sample(frac=1, random_state=0),
    "no frame column": LONG.drop(columns="frame_number"),
    "other names": LONG.set_axis(["Frame", "Joint", "Pos X (m)", "Pos Y (m)", "Pos Z (m)"], axis=1),
    "capitals": LONG.assign(
        landmark=LONG.landmark.str.upper().where(LONG.index < 9, LONG.landmark)
    ),
    "scores": LONG.assign(visibility=0.9),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_a_row_for_each_joint_gives_frames_of_joints(tmp_path, form):
    table = pd.concat(LONG_FORMS[form].assign(sequence=n, label="wave") for n in range(2))
    for data in (through_csv(table, tmp_path), datasets.from_frame(table)):
        order = [data.columns.index(joint) for joint in KINECT]
        assert_array_equal([x[:, order] for x in data.X], [BODY, BODY])
        assert data.skeleton.left_arm == tuple(order[4:8])


def test_a_long_table_with_unknown_names_is_told_what_to_pass(tmp_path):
    table = long(BODY, range(20), frame="t", joint="k").assign(**ONE_RECORDING)[::-1]
    with pytest.raises(ValueError, match="has frame 0 twice.*joint="):
        through_csv(table, tmp_path, frame="t")
    with pytest.warns(UserWarning, match="20 numbered points") as caught:
        assert_array_equal(through_csv(table, tmp_path, frame="t", joint="k").X, [BODY])
    (layout,) = advised(caught[0].message, "skeleton")
    data = through_csv(table, tmp_path, frame="t", joint="k", skeleton=layout)
    assert data.skeleton == Skeleton.layout("kinect_v1")


def test_a_joint_without_a_row_is_missing_in_its_frame_or_its_file(tmp_path):
    LONG[LONG.landmark != "head"].to_csv(tmp_path / "1.csv", index=False)
    LONG.drop(index=25).to_csv(tmp_path / "2.csv", index=False)
    data = datasets.read_csv(tmp_path)
    expected = np.array([BODY, BODY])
    expected[0, :, 3], expected[1, 1, 5] = np.nan, np.nan
    assert_array_equal(np.take(data.X, list(map(data.columns.index, KINECT)), axis=2), expected)
    with pytest.raises(ValueError, match="fewer rows than others.*frame="):
        datasets.from_frame(LONG.drop(index=25, columns="frame_number"))


@pytest.mark.parametrize(("right", "wrong"), [("head", "haed"), ("left_elbow", "left_elbw")])
def test_a_misspelt_joint_is_named_with_its_file(tmp_path, right, wrong):
    misspelt = LONG.copy()
    misspelt.loc[(LONG.landmark == right) & (LONG.frame_number == 1), "landmark"] = wrong
    LONG.to_csv(tmp_path / "1.csv", index=False)
    misspelt.to_csv(tmp_path / "2.csv", index=False)
    expected = f"2.csv: the joint '{wrong}' may be a misspelling of '{right}'. It is in only 1 of"
    with pytest.warns(UserWarning, match=expected) as caught:
        datasets.read_csv(tmp_path)
    assert len(caught) == 1
    with pytest.raises(ValueError, match="check the spelling"):
        datasets.from_frame(misspelt.drop(columns="frame_number"))


@pytest.mark.filterwarnings("error")
def test_joints_that_are_seldom_seen_are_no_misspellings():
    is_first = LONG.frame_number == 0
    unseen = {"left_shoulder": ~is_first, "right_shoulder": is_first, "left_hand": ~is_first}
    dropped = np.any([(LONG.landmark == joint) & rows for joint, rows in unseen.items()], axis=0)
    assert datasets.from_frame(LONG[~dropped]).columns == tuple(
        LONG.landmark[~dropped].drop_duplicates()
    )


def test_a_column_that_marks_events_is_no_joint(tmp_path):
    table = TABLE.rename(columns={"a": "x", "b": "y"}).assign(marker=1 * (TABLE.frame == 3))
    assert through_csv(table, tmp_path).columns == ("x", "y", "marker")


def test_an_upper_body_is_a_skeleton_without_legs(tmp_path):
    data = through_csv(wide(BODY[:, :12], KINECT[:12]).assign(**ONE_RECORDING), tmp_path)
    assert data.skeleton.parts == {
        "left_arm": (4, 5, 6, 7),
        "right_arm": (8, 9, 10, 11),
        "trunk": (0, 1, 2),
    }
    assert_array_equal(data.X, [BODY[:, :12]])


def test_25_numbered_joints_are_offered_both_layouts(tmp_path):
    values = RNG.uniform(0.1, 1, (N_FRAMES, 25, 3))
    table = wide(values, range(25), "xyc", "{field}{joint}").assign(**ONE_RECORDING)
    with pytest.warns(UserWarning, match="25 points") as caught:
        through_csv(table, tmp_path)
    assert advised(caught[0].message, "skeleton") == ["kinect_v2", "openpose"]
    data = through_csv(table, tmp_path, skeleton="openpose")
    assert_array_equal(data.X[0][:, data.skeleton.right_arm], values[:, 2:5, :2])


@pytest.mark.parametrize(
    ("frames", "places"),
    [
        ([1, 2, 3, 9, 10], [0, 1, 2, 8, 9]),
        ([1, 2, 4, 6, 8], [0, 1, 3, 5, 7]),
        ([0, 5, 10, 25, 30], [0, 1, 2, 5, 6]),
        ([0, 0.033, 0.067, 0.1, 1.1], [0, 1, 2, 3, 33]),
        ([0, 10, 20, 30, 40], range(5)),
        ([0, 30, 72, 98, 135], range(5)),
        ([0, 0.01, 0.3, 1.2, 7], range(5)),
        ([100 * (n // 4) + n % 4 for n in range(40)], range(40)),
    ],
    ids=["count", "sparse", "every-fifth", "seconds", "every-tenth", "jitter", "events", "bursts"],
)
def test_a_gap_in_a_steady_clock_is_missing_data(tmp_path, frames, places):
    a = np.sin(np.arange(len(frames)))
    gapped = pd.DataFrame({"sequence": 1, "label": "wave", "frame": frames, "a": a})
    whole = gapped.assign(sequence=2, frame=1000 + 7 * gapped.index)
    data = through_csv(pd.concat([gapped, whole])[::-1], tmp_path)
    expected = np.full(max(places) + 1, np.nan)
    expected[list(places)] = a
    assert_array_equal(data.X[0][:, 0], expected)
    assert_array_equal(data.X[1][:, 0], a)


def test_a_column_named_like_frame_number_shows_gaps_if_it_holds_numbers(tmp_path):
    table = TABLE.rename(columns={"frame": "Frame No"}).drop(index=3)
    assert np.isnan(through_csv(table, tmp_path).X[0][3]).all()
    table["Frame No"] = "base_link"
    with pytest.warns(UserWarning, match="Frame No"):
        assert len(through_csv(table, tmp_path).X[0]) == N_FRAMES - 1


def test_empty_recordings_are_named(tmp_path):
    table = TABLE.copy()
    table.loc[table.sequence == 1, ["a", "b"]], table.loc[table.sequence == 4, ["a", "b"]] = 0, None
    with pytest.warns(UserWarning, match="2 of 6 recordings hold only zeros or missing.*: 1, 4$"):
        assert len(through_csv(table, tmp_path)) == 6
    (tmp_path / "own.ts").write_text("@data\n1,2:a\n?,0:b\n")
    with pytest.warns(UserWarning, match="values: case_2$"):
        datasets.read_ts(tmp_path / "own.ts")
