"""The official formats, on small files written here, and the real datasets where present."""

import gzip
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from soesn import datasets
from soesn.datasets import files
from soesn.datasets.dataset import content_hash
from soesn.datasets.kinematics import forward_kinematics
from soesn.datasets.public import catalogue, florence3d, msr_action3d

MSR_FILE = "a09_s03_e02_skeleton3D.txt"


def write_msr(path, frames):
    joints = frames.reshape(-1, 3)
    np.savetxt(path, np.column_stack([joints, np.zeros(len(joints))]), fmt="%.6f")


@pytest.fixture
def frames():
    return np.random.default_rng(0).uniform(-1, 3, (3, 20, 3)).round(6)


def real(name):
    if not datasets.available(name):
        pytest.skip(f"{name} is not on this machine")
    return datasets.load(name)


def test_msr_takes_labels_from_the_name_and_marks_lost_frames(tmp_path, frames):
    frames[1] = 0
    write_msr(tmp_path / MSR_FILE, frames)
    write_msr(tmp_path / "a01_s10_e01_skeleton3D.txt", frames[:1])
    data = datasets.read_msr_action3d(tmp_path)
    assert data.ids.tolist() == ["a01_s10_e01", "a09_s03_e02"]
    assert data.y.tolist() == ["high arm wave", "draw circle"]
    assert data.subjects.tolist() == [10, 3]
    frames[1] = np.nan
    np.testing.assert_array_equal(data.X[1], frames)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_reads_as_its_folder(tmp_path, frames, kind):
    (tmp_path / "in/deep").mkdir(parents=True)
    write_msr(tmp_path / "in/deep" / MSR_FILE, frames)
    (tmp_path / "in/deep" / f"._{MSR_FILE}").write_bytes(b"\0\5 a Mac's resource fork")
    archive = shutil.make_archive(tmp_path / "out/packed", kind, tmp_path / "in")
    for path in (archive, tmp_path / "out", tmp_path):
        np.testing.assert_array_equal(datasets.read_msr_action3d(path).X, [frames])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-12], r"line 60: expected 4 values, found 3"),
        (lambda text: text[: text.rindex(b"\n", 0, -1)], "59 lines do not make whole frames"),
        (lambda text: b"1 2 three 4\n" + text, "line 1: 'three' is not a finite number"),
        (lambda text: text + b"1 inf 3 4\n", "line 61: 'inf' is not a finite number"),
        (lambda text: text + b"\xff", "line 61: not text"),
        (lambda text: b"\n", "empty"),
        (lambda text: b"1.2000000e+002 8.1e+001 6.3e+002 1\r\n" * 20, "screen coordinates"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, frames, damage, message):
    path = tmp_path / MSR_FILE
    write_msr(path, frames)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{MSR_FILE}.*{message}"):
        datasets.read_msr_action3d(tmp_path)


def test_screen_files_are_refused_by_name(tmp_path, frames):
    write_msr(tmp_path / "a01_s01_e01_skeleton.txt", frames)
    with pytest.raises(ValueError, match="screen coordinates"):
        datasets.read_msr_action3d(tmp_path)


def test_two_files_of_one_name_must_agree(tmp_path, frames):
    (tmp_path / "old").mkdir()
    write_msr(tmp_path / MSR_FILE, frames)
    write_msr(tmp_path / "old" / MSR_FILE, frames[:2])
    with pytest.raises(ValueError, match="differ"):
        datasets.read_msr_action3d(tmp_path)


def test_damaged_and_oversized_archives_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "copy.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MSR_FILE, "1 1 1 1\n" * 2000)
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="limit of 10,000 bytes"):
        datasets.read_msr_action3d(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="copy.zip: damaged"):
        datasets.read_msr_action3d(path)


def test_florence_text_and_matlab_copies_give_the_same_bits(tmp_path):
    clips = np.random.default_rng(1).uniform(100, 3000, (3, 4, 15, 3)).astype(np.float32)
    labels = [(1, 1, 9), (2, 2, 1), (3, 2, 4)]  # video, actor, action
    rows = [[*labels[i], *frame.ravel()] for i in (2, 0, 1) for frame in clips[i]]
    np.savetxt(tmp_path / florence3d.TEXT_FILE, rows, fmt="%.9g")
    cells = np.empty((9, 2, 2), dtype=object)
    cells.fill(np.zeros((0, 0)))
    for (_, actor, action), clip in zip(labels, clips, strict=True):
        cells[action - 1, actor - 1, 0] = clip.T
    matlab = tmp_path / florence3d.MATLAB_FILE
    savemat(matlab, {"data": cells})

    data = datasets.read_florence3d(tmp_path)
    np.testing.assert_array_equal(data.X, clips.astype(float) / 1000)
    assert data.y.tolist() == ["bow", "wave", "clap"]
    assert [test.tolist() for _, test in data.splits()] == [[0], [1, 2]]
    assert content_hash(datasets.read_florence3d(matlab)) == content_hash(data)
    matlab.write_bytes(matlab.read_bytes()[:500])
    with pytest.raises(ValueError, match="mat: damaged"):
        datasets.read_florence3d(matlab)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([(1, 1, 1), (1, 2, 1)], "video 1 has two actors"),
        ([(1, 1, 10)], "action 10 is not in 1 to 9"),
        ([(1.5, 1, 1)], "whole numbers"),
    ],
)
def test_florence_refuses_impossible_labels(tmp_path, labels, message):
    np.savetxt(tmp_path / florence3d.TEXT_FILE, [[*row, *[1] * 45] for row in labels])
    with pytest.raises(ValueError, match=message):
        datasets.read_florence3d(tmp_path)


def test_utkinect_cuts_by_frame_number_with_both_ends(tmp_path):
    numbers = [10, 12, 12, 18, 20, 26]
    np.savetxt(tmp_path / "joints_s07_e02.txt", [[n, *[i + 1] * 60] for i, n in enumerate(numbers)])
    labels = tmp_path / "actionLabel.txt"
    labels.write_text("s07_e02\npull: 19 26 \ncarry: NaN NaN\nwalk: 12 20\n")
    data = datasets.read_utkinect(tmp_path)
    assert [x[:, 0, 0].tolist() for x in data.X] == [[5, 6], [2, 3, 4, 5]]
    assert (data.y.tolist(), data.subjects.tolist()) == (["pull", "walk"], [7, 7])
    for text, message in [
        ("s07_e02\nwalk: 30 40", "line 2: .* no frame from 30 to 40"),
        ("s07_e02\nwalk: 30", "line 2: expected"),
        ("s01_e01\nwalk: 1 2", "joints_s01_e01.txt, which is missing"),
    ]:
        labels.write_text(text)
        with pytest.raises((ValueError, FileNotFoundError), match=message):
            datasets.read_utkinect(tmp_path)


def test_forward_kinematics_equals_scipys_rotations():
    rng = np.random.default_rng(2)
    parents = [-1, 0, 1, 1, 3, 0]
    offsets, degrees = rng.normal(size=(5, 6, 3)), rng.uniform(-180, 180, (5, 6, 3))
    expected, turns = offsets.copy(), []
    for joint, parent in enumerate(parents):
        turn = Rotation.from_euler("yxz", degrees[:, joint][:, [1, 0, 2]], degrees=True)
        turns.append(turns[parent] * turn if joint else turn)
        if joint:
            expected[:, joint] = expected[:, parent] + turns[parent].apply(offsets[:, joint])
    np.testing.assert_allclose(forward_kinematics(offsets, degrees, parents), expected, atol=1e-12)


def test_ui_prmd_adds_up_offsets_and_passes_over_vicon(tmp_path):
    for folder in ("Kinect", "Vicon"):
        (tmp_path / folder).mkdir()
    (tmp_path / "Vicon/m05_s02_e01_angles.txt").write_text(",".join(["0"] * 117))
    positions = (",".join(["0", "10", "0"] * 22) + "\n").encode()
    (tmp_path / "Kinect/m05_s02_e01_positions.txt.gz").write_bytes(gzip.compress(positions))
    with pytest.raises(FileNotFoundError, match="m05_s02_e01_angles.txt is missing"):
        datasets.read_ui_prmd(tmp_path)
    angles = tmp_path / "Kinect/m05_s02_e01_angles.txt"
    angles.write_text(",".join(["0", "0", "90"] + ["0"] * 63) + "\n")
    data = datasets.read_ui_prmd(tmp_path)
    assert data.y.tolist() == ["sit to stand"]
    # The waist is turned a quarter about z, and the left wrist is six bones from it.
    np.testing.assert_allclose(data.X[0][0, 9], [-0.6, 0.1, 0], atol=1e-12)
    angles.write_text(angles.read_text() * 2)
    with pytest.raises(ValueError, match="has 1 frames, but .* has 2"):
        datasets.read_ui_prmd(tmp_path)


def test_a_caller_cannot_spoil_the_cached_data():
    data = datasets.load("simulated")
    with pytest.raises(ValueError, match="read-only"):
        data.X[0][0] = 0
    data.X.clear()
    assert len(datasets.load("simulated").X) == len(data.y)


def test_a_subset_keeps_its_labels_and_protocols():
    data = datasets.load("simulated")
    part = pickle.loads(pickle.dumps(data.subset(data.subjects > 2)))
    assert part.ids.tolist() == data.ids[data.subjects > 2].tolist()
    assert [set(part.subjects[test]) for _, test in part.splits()] == [{3, 6}, {4}, {5}]
    assert data.subset([5, 1]).ids.tolist() == [data.ids[5], data.ids[1]]
    assert len(data.subset([])) == 0
    with pytest.raises(ValueError, match="no split named 'AS4'"):
        data.splits("AS4")


def test_simulated_bodies_are_jointed_seeded_and_learnable():
    data = datasets.simulate()
    assert content_hash(data) == content_hash(datasets.simulate())
    assert content_hash(data) != content_hash(datasets.simulate(random_state=1))
    inner, outer = np.transpose(data.skeleton.bones)
    for x in data.X:
        assert np.linalg.norm(x[:, inner] - x[:, outer], axis=2).std(axis=0).max() < 0.015
    ranges = np.array([np.ptp(x, axis=0).ravel() for x in data.X])
    assert cross_val_score(KNeighborsClassifier(3), ranges, data.y, cv=data.splits()).min() > 0.9


@pytest.mark.parametrize("name", ["msr_action3d", "florence3d", "utkinect", "ui_prmd", "simulated"])
def test_named_datasets_have_human_bones_and_keep_subjects_apart(name):
    data = real(name)
    assert len(data.splits()) == datasets.n_folds(name)
    for train, test in data.splits():
        assert set(data.y[train]) >= set(data.y[test])
        assert not set(data.subjects[train]) & set(data.subjects[test])
    poses = np.concatenate(data.X[::10])
    for part in ("left_leg", "right_leg"):
        leg = poses[:, data.skeleton.parts[part][:3]]
        lengths = np.nanmedian(np.linalg.norm(np.diff(leg, axis=1), axis=2), axis=0)
        assert ((lengths > 0.3) & (lengths < 0.6)).all()
    assert (np.diff(np.nanmedian(poses[:, data.skeleton.trunk[:3], 1], axis=0)) > 0).all()


def test_real_msr_matches_its_published_lists():
    data = real("msr_action3d")
    assert [f"{id_}_skeleton3D.txt" for id_ in data.ids] == msr_action3d.file_names()
    assert [len(set(data.y[test])) for _, test in data.splits()] == [8, 8, 8]
    ((train, test),) = data.splits("all_actions")
    assert (set(data.subjects[train]), len(train) + len(test)) == ({1, 3, 5, 7, 9}, 567)
    assert np.isin(data.ids, datasets.MSR_NOT_IN_557).sum() == 10
    assert np.isnan(data.X[data.ids.tolist().index("a13_s09_e02")]).all()


def test_real_ui_prmd_keeps_the_feet_planted_in_a_squat():
    data = real("ui_prmd")
    ankles = [x[:, [16, 20]] for x in data.subset(data.y == "deep squat").X]
    assert np.mean([np.linalg.norm(a.std(axis=0), axis=1) for a in ankles]) < 0.06


def test_mirrors_list_one_file_for_each_that_the_makers_publish():
    expected = {"msr_action3d": 567, "florence3d": 1, "utkinect": 21, "ui_prmd": 2000}
    assert {name: len(set(catalogue.SOURCES[name].file_names())) for name in expected} == expected
