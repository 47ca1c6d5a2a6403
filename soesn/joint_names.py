"""What trackers call their joints, and which body part each name belongs to."""

import re
from collections.abc import Sequence

FINGERS = ("thumb", "index", "middle", "ring", "little")


def _side_by_side(joints: str) -> list[str]:
    return [f"{side}_{joint}" for joint in joints.split() for side in ("left", "right")]


def _left_then_right(joints: str) -> list[str]:
    return [f"{side}_{joint}" for side in ("left", "right") for joint in joints.split()]


def _right_then_left(joints: str) -> list[str]:
    return [f"{side}_{joint}" for side in ("right", "left") for joint in joints.split()]


_KINECT_LIMBS = (
    *_left_then_right("shoulder elbow wrist hand"),
    *_left_then_right("hip knee ankle foot"),
)

JOINT_NAMES: dict[str, tuple[str, ...]] = {
    "kinect_v1": ("hip_center", "spine", "shoulder_center", "head", *_KINECT_LIMBS),
    "kinect_v2": (
        *("spine_base", "spine_mid", "neck", "head"),
        *_KINECT_LIMBS,
        "spine_shoulder",
        *_left_then_right("hand_tip thumb"),
    ),
    "openpose": (  # BODY_25
        *("nose", "neck", *_right_then_left("shoulder elbow wrist")),
        *("mid_hip", *_right_then_left("hip knee ankle")),
        *("right_eye", "left_eye", "right_ear", "left_ear"),
        *_left_then_right("big_toe small_toe heel"),
    ),
    "mediapipe": (
        "nose",
        *_left_then_right("eye_inner eye eye_outer"),
        *_side_by_side("ear mouth shoulder elbow wrist pinky index thumb"),
        *_side_by_side("hip knee ankle heel foot_index"),
    ),
    "coco": ("nose", *_side_by_side("eye ear shoulder elbow wrist hip knee ankle")),
    "mediapipe_hand": (
        *("wrist", "thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"),
        *(
            f"{finger}_{joint}"
            for finger in ("index_finger", "middle_finger", "ring_finger", "pinky")
            for joint in ("mcp", "pip", "dip", "tip")
        ),
    ),
}
"""The joints of each ready layout, in the order in which its makers number them."""

# Each chain runs from the body outwards. A step lists the names that one joint goes by, and after
# a bar those of a joint that stands in where there is none.
_ARM = ("collar clavicle", "shoulder", "elbow", "wrist", "hand | index")
_LEG = ("hip", "knee", "ankle", "foot toe toes | footindex")
_PELVIS = "hipcenter hipcentre spinebase pelvis waist midhip hips"
_TRUNK = (
    _PELVIS,
    "spine spinemid spinenavel torso",
    "chest spinechest",
    "shouldercenter shouldercentre spineshoulder",
    "neck",
)
_HEAD = ("head | nose", "headtip headtop")

# A finger's joints from the wrist outwards: by joint, by bone, by number or by letter.
_ALONG_FINGER = (
    *("cmc", "mcp", "pip", "ip", "dip"),
    *("metacarpal", "proximal", "intermediate", "distal"),
    *"012345abcd",
    *("tip", "end"),
)
_FINGER_JOINT = re.compile(
    rf"(.*?)({'|'.join(FINGERS)}|pinky)(?:finger)?0?({'|'.join(_ALONG_FINGER)})"
)


def plain(name: str) -> str:
    """One spelling for `left_elbow`, `ElbowLeft` and `LEFT ELBOW`."""
    letters = "".join(filter(str.isalnum, name.casefold()))
    side = "left" if "left" in letters else "right" if "right" in letters else ""
    return side + letters.replace(side, "", 1)


def is_hand(joint_names: Sequence[str]) -> bool:
    """Whether some of the names are those of a finger's joints, and none is of an arm."""
    names = [plain(name) for name in joint_names]
    has_arm = any("shoulder" in name or "elbow" in name for name in names)
    return not has_arm and any(map(_FINGER_JOINT.fullmatch, names))


def find_fingers(joint_names: Sequence[str]) -> tuple[int, dict[str, list[int]]]:
    """The wrist or else the palm of one hand, and the joints of each of its fingers."""
    names = [plain(name) for name in joint_names]
    steps: dict[str, dict[int, int]] = {finger: {} for finger in FINGERS}
    for index, name in enumerate(names):
        if match := _FINGER_JOINT.fullmatch(name):
            own, step = steps[match[2].replace("pinky", "little")], _ALONG_FINGER.index(match[3])
            if own.setdefault(step, index) != index:
                both = [joint_names[own[step]], joint_names[index]]
                raise ValueError(f"{both} name the same joint; a skeleton holds one hand")
    for finger in FINGERS:
        if len(steps[finger]) < 2:  # One point on each finger may well be a glove's sensor.
            raise ValueError(
                "a hand needs two joints or more in each finger, but no two joints are named like "
                f"{finger}_mcp and {finger}_tip"
            )
    roots = [i for end in ("wrist", "palm") for i, name in enumerate(names) if name.endswith(end)]
    if not roots:
        raise ValueError("no joint is named like wrist or palm")
    return roots[0], {finger: [own[step] for step in sorted(own)] for finger, own in steps.items()}


def find_parts(joint_names: Sequence[str]) -> dict[str, list[int]]:
    """The joints of each body part, of the hips and of the head."""
    names = [plain(name) for name in joint_names]

    def find(step: str, side: str = "") -> list[int]:
        for words in step.split("|"):
            spellings = {
                spelling
                for word in words.split()
                for spelling in (side + word, side[:1] + word, word + side[:1])
            }
            found = [index for index, name in enumerate(names) if name in spellings]
            if len(found) > 1:
                raise ValueError(f"{[joint_names[i] for i in found]} name the same joint")
            if found:
                return found
        return []

    def chain(steps: Sequence[str], side: str = "") -> list[int]:
        return [index for step in steps for index in find(step, side)]

    has_legs = bool(chain(_LEG[1:], "left"))
    essential = ("shoulder", "elbow", "hip", "knee") if has_legs else ("shoulder", "elbow")
    for step in _ARM + _LEG:
        lacking = [side for side in ("left", "right") if not find(step, side)]
        if len(lacking) == 1 or (lacking and step in essential):
            raise ValueError(f"no joint is named like {lacking[0]}_{step.split()[0]}")
    return {
        "left_arm": chain(_ARM, "left"),
        "right_arm": chain(_ARM, "right"),
        "left_leg": chain(_LEG, "left") if has_legs else [],
        "right_leg": chain(_LEG, "right") if has_legs else [],
        "trunk": chain(_TRUNK),
        "hips": find(_PELVIS) + find("hip", "left") + find("hip", "right"),
        "head": chain(_HEAD),
    }
