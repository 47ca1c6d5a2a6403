"""The ready layouts against their makers' numbering, and layouts worked out from names."""

import re
from itertools import pairwise

import pytest

from soesn import Skeleton
from soesn.joint_names import JOINT_NAMES

KINECT_LIMBS = {
    "left_arm": [4, 5, 6, 7],
    "right_arm": [8, 9, 10, 11],
    "left_leg": [12, 13, 14, 15],
    "right_leg": [16, 17, 18, 19],
}
# From NUI_SKELETON_POSITION_INDEX, JointType, BODY_25, PoseLandmark, COCO and HandLandmark.
PUBLISHED = {
    "kinect_v1": Skeleton(**KINECT_LIMBS, trunk=[0, 1, 2], hips=[0, 12, 16], head=[3], n_joints=20),
    "kinect_v2": Skeleton(
        **KINECT_LIMBS, trunk=[0, 1, 20, 2], hips=[0, 12, 16], head=[3], n_joints=25
    ),
    "openpose": Skeleton(
        left_arm=[5, 6, 7],
        right_arm=[2, 3, 4],
        left_leg=[12, 13, 14],
        right_leg=[9, 10, 11],
        trunk=[8, 1],
        hips=[8, 12, 9],
        head=[0],
        n_joints=25,
    ),
    "mediapipe": Skeleton(
        left_arm=[11, 13, 15, 19],
        right_arm=[12, 14, 16, 20],
        left_leg=[23, 25, 27, 31],
        right_leg=[24, 26, 28, 32],
        trunk=[],
        hips=[23, 24],
        head=[0],
        n_joints=33,
    ),
    "coco": Skeleton(
        left_arm=[5, 7, 9],
        right_arm=[6, 8, 10],
        left_leg=[11, 13, 15],
        right_leg=[12, 14, 16],
        trunk=[],
        hips=[11, 12],
        head=[0],
        n_joints=17,
    ),
    "mediapipe_hand": Skeleton.hand(
        wrist=0,
        thumb=[1, 2, 3, 4],
        index=[5, 6, 7, 8],
        middle=[9, 10, 11, 12],
        ring=[13, 14, 15, 16],
        little=[17, 18, 19, 20],
        n_joints=21,
    ),
}


@pytest.mark.parametrize("name", JOINT_NAMES)
def test_ready_layouts_are_numbered_as_by_their_makers(name):
    assert Skeleton.layout(name) == PUBLISHED[name]


def test_an_unknown_layout_lists_the_ready_ones():
    with pytest.raises(ValueError, match="no layout 'kinect'.*'kinect_v2'"):
        Skeleton.layout("kinect")


def test_without_a_trunk_shoulders_and_hips_are_joined():
    body = Skeleton.layout("coco")
    assert list(body.parts) == ["left_arm", "right_arm", "left_leg", "right_leg"]
    torso_and_nose = [(5, 6), (11, 12), (5, 11), (6, 12), (0, 5), (0, 6)]
    limbs = [bone for limb in body.parts.values() for bone in pairwise(limb)]
    assert sorted(tuple(sorted(bone)) for bone in body.bones) == sorted(torso_and_nose + limbs)


def test_names_count_in_any_spelling_and_only_when_they_leave_no_doubt():
    names = list(JOINT_NAMES["kinect_v1"])
    camel = [re.sub("(left|right)_(.*)", r"\2_\1", name).title().replace("_", "") for name in names]
    short = [name.replace("left", "L").replace("right", "R") for name in names]
    assert Skeleton.from_names(camel) == Skeleton.from_names(short) == PUBLISHED["kinect_v1"]
    assert Skeleton.from_names([*names, "nose", "left_index"]).head == (3,)
    with pytest.raises(ValueError, match=r"\['left_elbow', 'l_elbow'\] name the same joint"):
        Skeleton.from_names([*names, "l_elbow"])
    with pytest.raises(ValueError, match="no joint is named like right_foot"):
        Skeleton.from_names(names[:-1])


@pytest.mark.parametrize(
    ("layout", "n_joints", "trunk", "hips"),
    [
        ("kinect_v1", 12, (0, 1, 2), (0,)),
        ("openpose", 8, (1,), (1,)),
        ("coco", 13, (), (11, 12)),
        ("coco", 11, (), (5, 6)),
    ],
)
def test_an_upper_body_has_no_legs_and_still_an_origin(layout, n_joints, trunk, hips):
    body, whole = Skeleton.from_names(JOINT_NAMES[layout][:n_joints]), PUBLISHED[layout]
    assert (body.left_leg, body.right_leg, body.trunk, body.hips) == ((), (), trunk, hips)
    assert (body.left_arm, body.right_arm) == (whole.left_arm, whole.right_arm)
    assert set(body.bones) < set(whole.bones)


def test_legs_need_their_knees_and_hips():
    with pytest.raises(ValueError, match="no joint is named like left_knee"):
        Skeleton.from_names([name for name in JOINT_NAMES["coco"] if "knee" not in name])
    with pytest.raises(ValueError, match="hips needs at least one joint"):
        Skeleton(left_arm=[0], right_arm=[1], left_leg=[2], right_leg=[3])
