"""Hands: their layouts and names, and the way from a table to an explanation."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from own_tables import wide

import soesn
from builder import contents, execution
from soesn import Skeleton, SOConvESNClassifier, ViewEncoder, datasets, plots
from soesn.joint_names import FINGERS, JOINT_NAMES

HAND, NAMES = Skeleton.layout("mediapipe_hand"), JOINT_NAMES["mediapipe_hand"]
# Each gesture curls one finger, or moves the open hand.
GESTURES = {finger: (np.eye(5)[i], 0) for i, finger in enumerate(FINGERS)}
GESTURES |= {"left": (np.zeros(5), -0.2), "right": (np.zeros(5), 0.2)}


def gestures(n_each, seed):
    """Recordings from the simulator on the book's page, and their labels."""
    (page,) = [page for page in contents.pages() if page.short_name == "beyond/hands"]
    (cell,) = [cell for cell in execution.read_source(page).cells if "def perform" in cell.source]
    exec(cell.source, names := {})
    rng, labels = np.random.default_rng(seed), list(GESTURES) * n_each
    return [names["perform"](*GESTURES[label], rng) for label in labels], labels


TRAIN, TEST = gestures(4, seed=0), gestures(1, seed=1)
POSES = TEST[0][0]


@pytest.fixture(scope="module")
def model():
    settings = {"n_epochs": 4, "augment": False, "random_state": 0}
    return SOConvESNClassifier(HAND, **settings).fit(*TRAIN)


@pytest.mark.parametrize(
    ("form", "steps", "wrist"),
    [
        ("HandLandmark.{}_FINGER_{}", ["MCP", "PIP", "DIP", "TIP"], "HandLandmark.WRIST"),
        ("Right{}{}", ["Metacarpal", "Proximal", "Distal", "Tip"], "RightWrist"),
        ("l_{}_{}", ["01", "02", "03", "end"], "l_wrist"),
        ("{}_{}", ["a", "b", "c", "tip"], "palm"),
    ],
)
def test_names_give_the_fingers_in_any_order(form, steps, wrist):
    names = [wrist, *(form.format(finger, step) for finger in FINGERS for step in steps)]
    order = np.random.default_rng(0).permutation(21)
    found = Skeleton.from_names([names[i] for i in order])
    assert {part: tuple(order[list(joints)]) for part, joints in found.parts.items()} == HAND.parts
    assert order[found.hips] == 0


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (NAMES[1:], "no joint is named like wrist"),
        (NAMES[:18], "like little_mcp and little_tip"),
        ([f"{side}_{name}" for side in ("left", "right") for name in NAMES], "holds one hand"),
    ],
)
def test_names_that_are_not_one_whole_hand_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        Skeleton.from_names(names)


def test_a_body_with_fingers_stays_a_body():
    body = Skeleton.from_names([*JOINT_NAMES["coco"], *NAMES[1:]])
    assert body.parts == Skeleton.layout("coco").parts


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ring": []}, "ring needs at least one joint"),
        ({"ring": [12, 13]}, r"joints \[12\] occur more than once"),
        ({"ring": [0, 13]}, "joint 0 is the wrist"),
        ({"wrist": [0]}, "wrist must be one"),
        ({"n_joints": 20}, "the skeleton needs 21"),
    ],
)
def test_a_bad_layout_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        Skeleton.hand(**{"wrist": 0} | HAND.parts | change)


@pytest.mark.filterwarnings("error")
def test_the_reader_takes_named_and_numbered_joints():
    named = datasets.from_frame(wide(POSES, NAMES))
    table = wide(POSES, [f"lm{number}" for number in range(21)])
    numbered = datasets.from_frame(table.iloc[:, ::-1], skeleton="mediapipe_hand")
    for data in (named, numbered):
        assert data.skeleton == HAND
        np.testing.assert_array_equal(data.X[0], POSES)


def test_one_of_two_hands_can_be_picked():
    left, right = (wide(POSES, [f"{side}_{name}" for name in NAMES]) for side in ("left", "right"))
    both = pd.concat([left, right + 1], axis=1)
    assert datasets.from_frame(both).skeleton is None
    assert datasets.from_frame(both, channels=list(right)).skeleton == HAND


def test_a_wrist_at_the_origin_is_not_taken_for_lost():
    X = [np.abs(x - x[:, :1]) for x in TEST[0]]  # No coordinate is negative.
    np.testing.assert_array_equal(datasets.from_frame(wide(X[0], NAMES)).X[0], X[0])
    encoder = ViewEncoder(HAND, random_state=0).fit([x + 1 for x in X])
    np.testing.assert_allclose(
        encoder.transform(X), encoder.transform([x + 1 for x in X]), atol=1e-4
    )


def test_the_mirror_image_is_the_other_hand(model):
    (mirrored,) = model.encoder_.batches([POSES], mirrored=True)
    np.testing.assert_allclose(mirrored, model.encoder_.transform([POSES * [-1, 1, 1]]), atol=1e-4)
    assert model.predict([x * [-1, 1, 1] for x in TEST[0][:5]]).tolist() == list(FINGERS)


def test_trained_on_both_hands_a_swipe_keeps_its_direction():
    def both_hands(X, y):
        swapped = [{"left": "right", "right": "left"}.get(label, label) for label in y]
        return X + [x * [-1, 1, 1] for x in X], y + swapped

    model = SOConvESNClassifier(HAND, cnn_share=0, augment=False, random_state=0)
    assert model.fit(*both_hands(*TRAIN)).score(*both_hands(*TEST)) == 1


@pytest.mark.parametrize("side", [1, -1])
def test_the_evidence_lies_in_the_finger_that_moved(model, side):
    for finger, x in zip(FINGERS, TEST[0], strict=False):
        by_part = model.explain(x * [side, 1, 1]).by_part
        assert tuple(by_part) == FINGERS
        assert max(by_part, key=by_part.get) == finger


def test_a_finger_that_is_never_seen_does_no_harm_to_the_others(model):
    X = [np.where(np.isin(range(21), HAND.parts["little"])[:, None], np.nan, x) for x in TEST[0]]
    assert model.predict(X[:4]).tolist() == TEST[1][:4]


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("kind", ["default", "paper"])
def test_both_classifiers_learn_hands_and_are_saved(tmp_path, kind, n_axes):
    model = SOConvESNClassifier(HAND, n_epochs=1, augment=False, random_state=0)
    if kind == "paper":
        settings = {"whiten": True, "origin": "recording", "pad_to": None, "n_filters": 16}
        model = SOConvESNClassifier.paper(HAND, **settings, random_state=0)
    train, test = ([x[..., :n_axes] for x in X] for X, _ in (TRAIN, TEST))
    model.fit(train, TRAIN[1]).save(tmp_path / "hand.soesn")
    again = soesn.load(tmp_path / "hand.soesn")
    assert again.skeleton == HAND
    assert again.predict(test).tolist() == TEST[1]
    assert again.explain(test[0]).parts == FINGERS
    np.testing.assert_array_equal(again.predict_proba(test), model.predict_proba(test))


def test_a_hand_is_drawn_as_it_lies_with_a_colour_for_each_finger(model):
    pose = POSES[0][:, [0, 2, 1]]  # It points along z.
    bones = plots.skeleton(pose, HAND, plt.figure().gca()).collections[0]
    np.testing.assert_array_equal(bones.get_segments()[4], pose[[0, 5], :2])
    colours = bones.get_colors().reshape(5, 4, 4)
    assert (colours == colours[:, :1]).all()
    assert len(np.unique(colours[:, 0], axis=0)) == 5
    rows = plots.evidence(model.explain(POSES), POSES, HAND).axes[1].get_yticklabels()
    assert tuple(row.get_text() for row in rows) == FINGERS
    plt.close("all")
