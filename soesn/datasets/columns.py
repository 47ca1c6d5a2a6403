"""What a table's measurements are: a body's joints, other points, or plain channels."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from soesn.datasets.dataset import Frames
from soesn.datasets.lost_joints import body_size, mark_impossible, mark_origin
from soesn.joint_names import JOINT_NAMES, plain
from soesn.skeleton import Hand, Skeleton

_SCORE = "visibility|vis|presence|score|confidence|conf|likelihood|probability|prob|[vc]"
_FIELD = rf"(?P<field>[xyz]|{_SCORE}|tracking_?state)"
_USUAL_FORM = re.compile(rf"(?P<joint>.+)[_. ]{_FIELD}", re.IGNORECASE)  # left_elbow_x
_OTHER_FORMS = (
    re.compile(rf"{_FIELD}(?:[_. ]|(?=\d))(?P<joint>.+)", re.IGNORECASE),  # x_left_elbow, x7
    re.compile(rf"(?P<joint>.+?){_FIELD}( ?[(\[]\w+[)\]])?", re.IGNORECASE),  # ElbowLeftX (m)
)
_BARE_FIELD = re.compile(rf"(.*[_. ])?{_FIELD}( ?[(\[]\w+[)\]])?", re.IGNORECASE)  # x, Pos X (mm)
_AXES = ("x", "y", "z")
_WIDEST_BODY_METRES = 5
_FEWEST_JOINTS = 4  # Up to three points may well be the sensors of a phone.

Fields = dict[str, dict[str, str]]  # For each joint, the column of each axis and score.


def is_joint_column(name: str) -> bool:
    """Whether a column is named like `left_elbow_x`."""
    return bool((match := _USUAL_FORM.fullmatch(name)) and match["field"].lower() in _AXES)


def coordinate_columns(offered: Sequence[str]) -> set[str]:
    """The columns whose names make them part of a point, which has at least an x and a y."""
    points = [
        has for form in (_USUAL_FORM, *_OTHER_FORMS) for has in _group(offered, form).values()
    ]
    return {name for has in points if {"x", "y"} <= has.keys() for name in has.values()}


def fields_of_a_point(offered: Sequence[str]) -> dict[str, str]:
    """In a row that is one joint, the axis or score that each column holds; empty if no x and y."""
    columns: dict[str, str] = {}
    for name in sorted(offered, key=len):  # Of x and world_x, the plainer one counts.
        if match := _BARE_FIELD.fullmatch(name):
            columns.setdefault(match["field"].lower(), name)
    fields = {name: field for field, name in columns.items() if {"x", "y"} <= columns.keys()}
    return {name: fields[name] for name in offered if name in fields}


def warn_of_unused(where: str, columns: list[str]) -> None:
    """Name the columns, if any, that are left out of a table of joints."""
    if columns:
        message = f"{where}: left out the columns {columns}, which are not a joint's x, y or z"
        warnings.warn(message, stacklevel=2)


class Columns:
    """The measurements among the offered columns, and the shape that they give a frame.

    Attributes
    ----------
    channels, scores
        The columns that make a frame, in its order, and then each joint's confidence, if any.
    names
        The joints, or else the channels.
    """

    def __init__(
        self, offered: list[str], skeleton: Skeleton | None, where: str, is_long: bool
    ) -> None:
        self.where, self.skeleton, self._is_long = where, skeleton, is_long
        self.channels, self.names = offered, tuple(offered)
        self.scores: list[str] = []
        self.shape: tuple[int, ...] = (len(offered),)
        self._by_position = False

        joints = _group(offered, _USUAL_FORM)
        if not self._is_body(joints):  # The others are too loose, unless a whole body comes of one.
            others = (_group(offered, form) for form in _OTHER_FORMS)
            joints = next(filter(self._is_body, others), joints)
        self.skeleton = self.skeleton or _recognise(joints)
        if joints:
            self._take_joints(self._in_layout_order(joints), offered)
        elif self.skeleton:
            self._take_by_position(offered, self.skeleton.n_joints)
        if self.skeleton:
            self.skeleton.check_joint_count(self.shape[0], where)
        else:
            self._offer_layouts(offered)

    def frames(self, table: Frames, min_confidence: float | None, scale: float) -> Frames:
        """Rows of `channels` and `scores` as frames, in which an undetected joint is NaN."""
        frames = np.ascontiguousarray(table[:, : len(self.channels)]).reshape(-1, *self.shape)
        scores = table[:, len(self.channels) : len(self.channels) + len(self.scores)]
        if min_confidence is not None:
            if not self.scores:
                raise ValueError(
                    f"{self.where}: min_confidence needs a column like <joint>_score or "
                    "<joint>_visibility for every joint"
                )
            frames[scores < min_confidence] = np.nan
        elif (scores > 0).any():  # Some trackers fill the column with zeros.
            frames[scores == 0] = np.nan
        if self.skeleton:
            centres = (*self.skeleton.hips, *self.skeleton.trunk)
            mark_origin(frames, centres, at_edge=isinstance(self.skeleton, Hand))
        if frames.ndim == 3 and len(self.names) >= _FEWEST_JOINTS:
            mark_impossible(frames, self.where)
        if self.skeleton and self._by_position and self.shape[1] == 3:
            self._check_depth(frames[..., 2], self.skeleton)
        frames *= scale
        if self.skeleton and self.shape[1] == 3:
            self._check_metres(frames)
        return frames

    def _is_body(self, joints: Fields) -> bool:
        counted = self.skeleton is not None and len(joints) == self.skeleton.n_joints
        return counted or _recognise(joints) is not None

    def _in_layout_order(self, joints: Fields) -> Fields:
        """A ready layout numbers its joints, so their names count for more than their places."""
        for layout, names in JOINT_NAMES.items():
            if self.skeleton != Skeleton.layout(layout) or len(joints) != len(names):
                continue
            by_name = {plain(joint): joint for joint in joints}
            if by_name.keys() == set(map(plain, names)):
                return {by_name[plain(name)]: joints[by_name[plain(name)]] for name in names}
            if _recognise(joints) not in (None, self.skeleton):
                raise ValueError(
                    f"{self.where}: by their names, the joints are not those of {layout}; leave "
                    "out skeleton=, and the body parts will be found from the names"
                )
            numbered = [re.fullmatch(r"(\D*)(\d+)", joint) for joint in joints]
            if len({match[1] for match in numbered if match}) == 1 and all(numbered):
                order = sorted(filter(None, numbered), key=lambda match: int(match[2]))
                return {match[0]: joints[match[0]] for match in order}
        return joints

    def _take_joints(self, joints: Fields, offered: list[str]) -> None:
        axes = "xyz" if any("z" in has for has in joints.values()) else "xy"
        lacking = [f"{j}_{axis}" for j, has in joints.items() for axis in axes if axis not in has]
        unused = sorted(set(offered) - {name for has in joints.values() for name in has.values()})
        scores = [[has[field] for field in has if field not in _AXES] for has in joints.values()]
        # Beside other points, a column like ball_v may be a measurement.
        tracked = self._is_long or all("likelihood" in has for has in joints.values())
        if not self.skeleton and (lacking or unused or (any(scores) and not tracked)):
            return
        if lacking:
            raise ValueError(
                f"{self.where}: has no column {lacking[0]!r}, although the joint has other "
                "coordinates; add the column, or check the spelling in the header"
            )
        self.channels = [has[axis] for has in joints.values() for axis in axes]
        self.names, self.shape = tuple(joints), (len(joints), len(axes))
        self.scores = [names[0] for names in scores] if all(scores) else []
        warn_of_unused(self.where, unused)

    def _offer_layouts(self, offered: list[str]) -> None:
        """Points that have scores or only numbers for names may be a body that we cannot name."""
        for form in (_USUAL_FORM, *_OTHER_FORMS):
            joints = _group(offered, form)
            fitting = [name for name, names in JOINT_NAMES.items() if len(names) == len(joints)]
            if len(self.shape) == 1 and all(has.keys() - _AXES for has in joints.values()):
                taken = f"the coordinates and scores of {len(joints)} points as plain channels"
            elif self._is_long and all(map(str.isdecimal, joints)):
                taken = f"{len(joints)} numbered points without a skeleton"
            else:
                continue
            if fitting:
                advice = " or ".join(f"skeleton={name!r}" for name in fitting)
                warnings.warn(
                    f"{self.where}: read {taken}; if they are a body's joints, name the tracker "
                    f"with {advice}",
                    stacklevel=2,
                )
                return

    def _take_by_position(self, offered: list[str], n_joints: int | None) -> None:
        n_axes = 2 if len(offered) == 2 * (n_joints or 0) else 3
        if len(offered) % n_axes or len(offered) == 4 * (n_joints or 0):
            raise ValueError(
                f"{self.where}: {len(offered)} columns are not x, y, z of each joint in the "
                "skeleton; name them like <joint>_x and <joint>_score, or pick the coordinates "
                "with channels=[...]"
            )
        self.names, self.shape = tuple(offered[::n_axes]), (len(offered) // n_axes, n_axes)
        self._by_position = True

    def _check_depth(self, third: Frames, skeleton: Skeleton) -> None:
        third = third[~np.isnan(third)]
        if ((third >= 0) & (third <= 1) | (third == 2)).all():
            doubt = (
                f"{self.where}: every third column ({self.channels[2]!r}, ...) looks like a "
                "confidence, not a depth; name the columns <joint>_x, <joint>_y, and either "
                "<joint>_z or <joint>_score"
            )
            # Such layouts come from pictures, which have scores and no depth.
            if not skeleton.trunk or skeleton == Skeleton.layout("openpose"):
                raise ValueError(doubt)
            warnings.warn(doubt, stacklevel=2)

    def _check_metres(self, frames: Frames) -> None:
        if (size := body_size(frames)) > _WIDEST_BODY_METRES:
            warnings.warn(
                f"{self.where}: a body measures about {size:.0f} units, so the coordinates are "
                "not in metres, which the paper's settings assume; convert them with scale=, such "
                "as 0.001 for millimetres",
                stacklevel=2,
            )


def _group(offered: Sequence[str], form: re.Pattern[str]) -> Fields:
    joints: Fields = {}
    for name in offered:
        if match := form.fullmatch(name):
            joints.setdefault(match["joint"].casefold(), {})[match["field"].lower()] = name
    return {joint: has for joint, has in joints.items() if not has.keys().isdisjoint(_AXES)}


def _recognise(joints: Fields) -> Skeleton | None:
    with suppress(ValueError):
        return Skeleton.from_names(list(joints))
    return None
