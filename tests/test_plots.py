"""What the shared figures draw."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from soesn import Skeleton, datasets, plots
from soesn.joint_names import JOINT_NAMES

AWKWARD = ["<script>", "=1+1", "$x_$", "$x$", r"\$a\$", r"$\bad{", "_first", "a & b"]


@pytest.fixture
def ax():
    return Figure(figsize=(2, 2), dpi=40).subplots()


@pytest.fixture
def data():
    return datasets.load("simulated")


def test_skeleton_joins_the_right_joints(ax, data):
    pose = data.X[0][0]
    plots.skeleton(pose, data.skeleton, ax, view="side")
    drawn = ax.collections[0].get_segments()
    assert len(drawn) == len(pose) - 1
    assert any(np.array_equal(bone, pose[[5, 6]][:, [2, 1]]) for bone in drawn)  # left forearm
    with pytest.raises(ValueError, match="has 15 joints, but the skeleton has 20"):
        plots.skeleton(pose[:15], data.skeleton, ax)


def test_animation_ends_on_the_last_frame_and_keeps_all_in_view(ax, data):
    frames = data.X[0][::8].copy()
    frames[0] = np.nan
    page = plots.animate(frames, data.skeleton, ax).to_jshtml()
    assert page.count("data:image/png") == len(frames)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), frames[-1, :, :2])
    assert ax.get_ylim()[1] >= np.nanmax(frames[..., 1])


@pytest.mark.parametrize("normalise", [True, False])
def test_confusion_equals_scikit_learns(ax, normalise):
    labels = ["wave", r"$\bad{$", "bow"]
    actual, predicted = np.random.default_rng(0).choice(labels, (2, 40))
    plots.confusion(actual, predicted, ax, labels=labels, normalise=normalise)
    expected = confusion_matrix(actual, predicted, labels=labels)
    if normalise:
        expected = 100 * expected / expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(ax.collections[0].get_array().filled(0), expected)
    ax.figure.draw_without_rendering()  # Fails if a label is taken for a formula.
    with pytest.raises(ValueError, match="labels lacks"):
        plots.confusion(actual, predicted, ax, labels=labels[:2])


def test_confusion_writes_only_the_cells_that_occur(ax):
    plots.confusion([3] * 200 + [1], [3] * 199 + [2, 1], ax, labels=[3, 2, 1, 0])
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0.5, 0.5): "100", (1.5, 0.5): "<1", (2.5, 2.5): "100"}


def test_intervals_put_each_row_on_its_line(ax):
    table = pd.DataFrame(
        {"model": list("bab"), "protocol": list("xxy"), "accuracy": [1, 2, 3], "low": 0, "high": 4}
    )
    plots.intervals(table.set_index(["model", "protocol"]), "model", "protocol", ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = {(names[round(y)], d.get_label(), x) for d in ax.lines for x, y in d.get_xydata()}
    assert drawn == {("b", "x", 1), ("a", "x", 2), ("b", "y", 3)}
    with pytest.raises(ValueError, match="hide each other"):
        plots.intervals(table, "model", ax=ax)


@pytest.mark.parametrize("n_coordinates", [2, 3])
@pytest.mark.parametrize("layout", ["kinect_v1", "kinect_v2", "openpose", "mediapipe", "coco"])
def test_every_layout_is_drawn_flat_or_in_depth(ax, layout, n_coordinates):
    body = Skeleton.layout(layout)
    frames = np.random.default_rng(0).normal(size=(2, body.n_joints, n_coordinates))
    frames[:, body.shoulders, 1] += 10  # It stands along y.
    plots.skeleton(frames[0], body, ax)
    bones = ax.collections[0]
    forearm = frames[0, body.right_arm[1:3], :2]
    (drawn,) = (i for i, bone in enumerate(bones.get_segments()) if np.array_equal(bone, forearm))
    colours = [to_hex(colour).upper() for colour in bones.get_colors()]
    assert colours[drawn] == plots.PART_COLOURS["right_arm"]
    # With no spine, two sides, the shoulders and the hips make the trunk.
    assert colours.count(plots.PART_COLOURS["trunk"]) == (len(body.trunk) - 1 if body.trunk else 4)
    assert plots.animate(frames, body, ax).to_jshtml().count("data:image/png") == 2


@pytest.mark.parametrize("n_joints", [20, 12], ids=["whole", "upper body"])
@pytest.mark.parametrize("up", [1, -1], ids=["z up", "z down"])
def test_a_body_that_stands_along_z_is_drawn_upright(ax, data, n_joints, up):
    pose = data.X[0][0, :n_joints]
    x, y, z = pose.T
    body = Skeleton.from_names(JOINT_NAMES["kinect_v1"][:n_joints])
    plots.skeleton(np.column_stack([x, -up * z, up * y]), body, ax)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), pose[:, :2])


def test_a_body_that_bends_towards_the_camera_is_not_turned(ax, data):
    pose = data.X[0][0] - data.X[0][0, 0]
    pose[:12] = pose[:12, [0, 2, 1]]
    plots.skeleton(pose, data.skeleton, ax)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), pose[:, :2])


def test_flat_joints_have_no_side_view(ax):
    with pytest.raises(ValueError, match=r"side view needs shape \(joints, 3\), found \(17, 2\)"):
        plots.skeleton(np.zeros((17, 2)), Skeleton.layout("coco"), ax, view="side")


def written(figure):
    """The pieces of text in the finished image. A formula would come out in fragments."""
    svg = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    texts = ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")
    return [(text.text or "").lstrip("\N{ZERO WIDTH SPACE}") for text in texts]


@pytest.mark.parametrize("label", AWKWARD)
def test_labels_stay_text(label):
    figure = Figure(layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.confusion([label], [label], left).set_title(plots.literal(label))
    table = pd.DataFrame({"y": [label], "hue": [label], "accuracy": 1, "low": 0, "high": 2})
    plots.intervals(table, "y", "hue", right)
    assert written(figure).count(label) == 5  # three ticks, the title and the legend


def test_one_legend_replaces_those_of_the_panels():
    figure = Figure(layout="constrained")
    for ax, labels in zip(figure.subplots(1, 2), ["ab", "bc"], strict=True):
        for label in labels:
            ax.plot(0, label=label)
        ax.legend()
    plots.legend_below(figure)
    assert [text for text in written(figure) if text.isalpha()] == ["a", "b", "c"]
