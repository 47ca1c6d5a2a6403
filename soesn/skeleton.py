"""Which joints make up which part of a body or of a hand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from numbers import Integral
from typing import ClassVar

from soesn.joint_names import FINGERS, JOINT_NAMES, find_fingers, find_parts, is_hand

PARTS = ("left_arm", "right_arm", "left_leg", "right_leg", "trunk")


@dataclass(frozen=True, kw_only=True)
class Skeleton:
    """The five body parts of Lee & Loo §3.1, as 0-based joint indices.

    `Skeleton.layout` gives the skeletons of common trackers, and `Skeleton.from_names` finds one
    from the joints' names. `Skeleton.hand` describes a hand, whose parts are its fingers.

    Parameters
    ----------
    left_arm, right_arm, left_leg, right_leg
        Each limb from the body outwards, such as shoulder, elbow, wrist, hand. The legs may be
        empty.
    trunk
        From the hips upwards, without the head. Empty if the tracker has no joint on the spine.
    hips
        The joints whose mean is the origin of every frame (§4.2). If a body without legs has none,
        the lowest joint of its trunk stands in, or else its shoulders do.
    head
        From the neck upwards. The default model reads it; the paper's does not.
    n_joints
        The number of joints in a frame. If given, a recording with any other number is refused.

    Examples
    --------
    >>> from soesn import Skeleton
    >>> body = Skeleton(left_arm=[2], right_arm=[3], left_leg=[4], right_leg=[5],
    ...                 trunk=[0, 1], hips=[4, 5])
    >>> body.parts["trunk"]
    (0, 1)
    """

    left_arm: Sequence[int]
    right_arm: Sequence[int]
    left_leg: Sequence[int] = ()
    right_leg: Sequence[int] = ()
    trunk: Sequence[int] = ()
    hips: Sequence[int] = ()
    head: Sequence[int] = ()
    n_joints: int | None = None

    _CHAINS: ClassVar[tuple[str, ...]] = (*PARTS, "hips", "head")
    _NEEDED: ClassVar[tuple[str, ...]] = ("left_arm", "right_arm")

    def __post_init__(self) -> None:
        for name in self._CHAINS:
            joints = tuple(getattr(self, name))
            if not joints and name in self._NEEDED:
                raise ValueError(f"{name} needs at least one joint")
            if not all(isinstance(joint, Integral) and int(joint) >= 0 for joint in joints):
                raise ValueError(f"{name} must hold 0-based joint indices, found {joints}")
            object.__setattr__(self, name, tuple(map(int, joints)))
        if not self.hips:
            if self.left_leg or self.right_leg:
                raise ValueError("hips needs at least one joint if the body has legs")
            object.__setattr__(self, "hips", self.trunk[:1] or self.shoulders)
        uses = Counter(joint for joints in self.parts.values() for joint in joints)
        if repeated := sorted(joint for joint, count in uses.items() if count > 1):
            raise ValueError(
                f"joints {repeated} occur more than once among the body parts; give each joint to "
                "one part"
            )
        if self.n_joints is not None:
            self.check_joint_count(self.n_joints, f"n_joints={self.n_joints}")

    @staticmethod
    def hand(
        *,
        wrist: int,
        thumb: Sequence[int],
        index: Sequence[int],
        middle: Sequence[int],
        ring: Sequence[int],
        little: Sequence[int],
        n_joints: int | None = None,
    ) -> "Hand":
        """One hand, left or right, with each finger from its base to its tip.

        The wrist is the origin, as the hips are for a body. The palm's centre can stand in for it.

        Examples
        --------
        >>> from soesn import Skeleton
        >>> hand = Skeleton.hand(wrist=0, thumb=[1, 2], index=[3, 4], middle=[5, 6],
        ...                      ring=[7, 8], little=[9, 10])
        >>> hand.parts["ring"]
        (7, 8)
        """
        return Hand(
            hips=[wrist],
            thumb=thumb,
            index=index,
            middle=middle,
            ring=ring,
            little=little,
            n_joints=n_joints,
        )

    @classmethod
    @cache
    def layout(cls, name: str) -> "Skeleton":
        """A ready layout: `"kinect_v1"`, `"kinect_v2"`, `"openpose"`, `"mediapipe"` or `"coco"`.

        They have 20, 25, 25, 33 and 17 joints, numbered as by their makers. In the last three the
        nose stands for the head, and the last two have no trunk. `"mediapipe_hand"` is a hand of
        21 joints.

        Examples
        --------
        >>> from soesn import Skeleton
        >>> Skeleton.layout("coco").left_arm
        (5, 7, 9)
        """
        if name not in JOINT_NAMES:
            raise ValueError(f"there is no layout {name!r}; choose from {list(JOINT_NAMES)}")
        return cls.from_names(JOINT_NAMES[name])

    @classmethod
    def from_names(cls, joint_names: Sequence[str]) -> "Skeleton":
        """The layout of joints named like `left_elbow`, `ElbowLeft` or `l_elbow`.

        It needs both shoulders and elbows, the same joints on both sides, and no joint under two
        names. With no joint below the hips it has no legs; otherwise it needs both hips and
        knees. Joints with other names belong to no body part.

        Names like `wrist`, `index_finger_mcp`, `IndexProximal` or `index_1` give a hand, if no
        shoulder or elbow is among them. It needs two joints or more in each finger.

        Examples
        --------
        >>> from soesn import Skeleton
        >>> limbs = ["shoulder", "elbow", "hip", "knee"]
        >>> names = ["spine"] + [f"{side}_{joint}" for side in "lr" for joint in limbs]
        >>> body = Skeleton.from_names(names)
        >>> body.right_arm, body.hips
        ((5, 6), (3, 7))
        """
        if is_hand(joint_names):
            wrist, fingers = find_fingers(joint_names)
            return cls.hand(wrist=wrist, **fingers, n_joints=len(joint_names))
        return cls(**find_parts(joint_names), n_joints=len(joint_names))

    @property
    def parts(self) -> dict[str, tuple[int, ...]]:
        """The joints of each body part, by name. An empty part is left out."""
        return {name: getattr(self, name) for name in PARTS if getattr(self, name)}

    @property
    def shoulders(self) -> tuple[int, int]:
        """The first joint of the left arm and of the right."""
        return self.left_arm[0], self.right_arm[0]

    @property
    def bones(self) -> list[tuple[int, int]]:
        """Pairs of joints to join in a drawing. With no trunk, shoulders and hips make a frame."""
        if self.trunk:
            base, neck = self.trunk[0], self.trunk[-1]
            chains = [
                [*self.trunk, *self.head],
                [neck, *self.left_arm],
                [neck, *self.right_arm],
                [base, *self.left_leg],
                [base, *self.right_leg],
            ]
        else:
            chains = [
                [self.left_arm[0], *self.head],
                [self.right_arm[0], *self.head[:1]],
                [*self.left_leg[:1], *self.left_arm],
                [*self.right_leg[:1], *self.right_arm],
                [*self.shoulders],
                [*self.right_leg[:1], *self.left_leg],
                [*self.right_leg],
            ]
        return [bone for chain in chains for bone in pairwise(chain)]

    def check_shape(self, shape: tuple[int, ...], where: str) -> None:
        """Refuse a recording whose frames are not this layout's joints, in space or in a plane."""
        if len(shape) != 3 or shape[2] not in (2, 3):
            raise ValueError(
                f"{where}: with a skeleton, expected shape (frames, joints, 3), found {shape}"
            )
        self.check_joint_count(shape[1], where)

    def check_joint_count(self, found: int, where: str) -> None:
        """Refuse a frame of `found` joints that this layout does not describe."""
        if self.n_joints not in (None, found):
            raise ValueError(f"{where}: has {found} joints, but the skeleton has {self.n_joints}")
        needed = 1 + max(max(getattr(self, name), default=0) for name in self._CHAINS)
        if found < needed:
            raise ValueError(f"{where}: has {found} joints, but the skeleton needs {needed}")


@dataclass(frozen=True, kw_only=True, repr=False)
class Hand(Skeleton):
    """What `Skeleton.hand` returns. It has no limbs, and `hips` holds its wrist."""

    left_arm: Sequence[int] = ()
    right_arm: Sequence[int] = ()
    thumb: Sequence[int]
    index: Sequence[int]
    middle: Sequence[int]
    ring: Sequence[int]
    little: Sequence[int]

    _CHAINS = (*Skeleton._CHAINS, *FINGERS)
    _NEEDED = FINGERS

    def __post_init__(self) -> None:
        if not isinstance(wrist := self.hips[0], Integral) or int(wrist) < 0:
            raise ValueError(f"wrist must be one 0-based joint index, found {wrist!r}")
        super().__post_init__()
        if any(wrist in finger for finger in self.parts.values()):
            raise ValueError(f"joint {wrist} is the wrist, so it cannot also be part of a finger")

    def __repr__(self) -> str:
        fingers = ", ".join(f"{name}={joints}" for name, joints in self.parts.items())
        return f"Skeleton.hand(wrist={self.hips[0]}, {fingers}, n_joints={self.n_joints})"

    @property
    def parts(self) -> dict[str, tuple[int, ...]]:
        """The joints of each finger, by name."""
        return {name: getattr(self, name) for name in FINGERS}

    @property
    def shoulders(self) -> tuple[int, int]:
        """The outer knuckles, which span the top of a palm as the shoulders do a torso."""
        return self.index[0], self.little[0]

    @property
    def bones(self) -> list[tuple[int, int]]:
        """Pairs of joints to join in a drawing: from the wrist along each finger."""
        return [bone for finger in self.parts.values() for bone in pairwise([*self.hips, *finger])]
