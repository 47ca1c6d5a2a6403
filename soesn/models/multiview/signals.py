"""What the default model measures in a recording, before any reservoir sees it.

A signal is an array of `(clips, frames, channels)`. Each channel belongs to one part: a body part,
or a group of a series' channels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np

from soesn._utils.types import Array, Integers
from soesn.models.multiview.agreement import agreement
from soesn.skeleton import PARTS, Hand, Skeleton

ChannelGroups = Sequence[Sequence[int]] | Mapping[str, Sequence[int]]
Columns = dict[str, dict[str, list[int]]]  # by signal, then by part

_TINY = 1e-12
_WILD = 3  # times the range that holds 98% of a channel's values
_TELLING_PEAKS = 0.25  # their agreement within classes
_SHORT_BONE = 0.15  # of a mean bone; the direction of one this short is mostly noise
_LIMB_ENDS = 3  # joints of each part whose distances are measured
_MOST_GROUPS = 6
_N_TIMESCALES = 4
_STEPS = (1, -1, 2, -2)


@dataclass(frozen=True, eq=False)
class BodySignals:
    """Signals of a skeleton that depend on neither its place nor its size.

    Joints in space are also turned about the spine's usual direction, to face one way. For a hand,
    read wrist for hips, and knuckles for shoulders.

    ==========  ==========================================================
    pose        each joint's position, from the hips
    offset      the same, less its mean over the recording
    velocity    its change from one stretched frame to the next
    motion      the velocity as the camera sees it, with the hips' own
    speed       the motion in a frame of the recording, before stretching
    bones       the direction of each bone
    distances   from the outer joints to the head, trunk, hands and feet
    ==========  ==========================================================

    Attributes
    ----------
    up, across
        The typical directions of the spine, and from left to right, in the training data. So any
        axis may be upright.
    resize
        Whether to measure each recording in units of its own bones.
    face_front
        Whether to turn each recording by its own heading. If not, all are turned by `across`.
    """

    skeleton: Skeleton
    up: Array
    across: Array
    resize: bool
    face_front: bool

    VIEWS = ("offset+bones+motion", "distances+bones", "distances+velocity", "speed")
    NAMES = ("pose", "offset", "velocity", "motion", "speed", "bones", "distances")

    @classmethod
    def fit(cls, clips: Array, skeleton: Skeleton, resize: bool, face_front: bool) -> Self:
        """Find which way is up, and which is right."""
        joints = axes_first(clips)
        spine = _spine(joints, skeleton)
        if not spine.any():  # Arms alone have none, but they mostly hang.
            arms = _middle(joints, [*skeleton.left_arm[:2], *skeleton.right_arm[:2]])
            spine = unit(_middle(joints, skeleton.shoulders) - arms)
        up = unit(np.median(spine.reshape(len(joints), -1), axis=1))
        sides = unit(_across(joints, skeleton))
        across = np.linalg.eigh(sides @ sides.T)[1][:, -1]  # A mean would cancel opposite headings.
        across *= -1 if (across @ sides).sum() < 0 else 1
        return cls(skeleton, up if up.any() else np.eye(len(up))[1], across, resize, face_front)

    @property
    def parts(self) -> list[str]:
        """The limbs that the body has, and the trunk. The head counts as trunk."""
        if isinstance(self.skeleton, Hand):
            return list(self.skeleton.parts)
        return [part for part in PARTS if part == "trunk" or getattr(self.skeleton, part)]

    @property
    def has_mirror_image(self) -> bool:
        """Whether the limbs pair up joint by joint."""
        body = self.skeleton
        pairs = (body.left_arm, body.right_arm), (body.left_leg, body.right_leg)
        return all(len(left) == len(right) for left, right in pairs)

    def measure(self, clips: Array, durations: Array, mirrored: bool = False) -> dict[str, Array]:
        """Every signal of `(clips, frames, joints, axes)`, which lasted `durations` frames.

        What an unseen joint decides is NaN.
        """
        chains, parents, outer, anchors = self._chains()
        joints = axes_first(clips)
        hips, shoulders = _torso(joints, self.skeleton)
        joints = np.concatenate([joints, hips[..., None], shoulders[..., None]], axis=-1)
        place = self._place_hand if isinstance(self.skeleton, Hand) else self._place_body
        joints = place(joints - hips[..., :1, None], mirrored)
        own = [joint for chain in chains.values() for joint in chain]
        bones = joints[..., own] - joints[..., parents]
        lengths = np.sqrt((bones**2).sum(axis=0))
        size = np.median(mean_seen(lengths), axis=1)[:, None, None]
        size[size == 0] = 1
        bones /= lengths + _SHORT_BONE * size
        joints /= size if self.resize else 1.0
        places = joints[..., own]
        pose = places - joints[..., -2:-1]
        gaps = joints[..., np.repeat(outer, len(anchors))] - joints[..., anchors * len(outer)]
        vectors = {
            "pose": pose,
            "offset": pose - pose.mean(axis=2, keepdims=True),
            "velocity": np.gradient(pose, axis=2),
            "motion": np.gradient(places, axis=2),
            "bones": bones,
        }
        signals = {name: np.concatenate(axes, axis=-1) for name, axes in vectors.items()}
        signals["speed"] = signals["motion"] / durations[:, None, None]
        return signals | {"distances": np.sqrt((gaps**2).sum(axis=0))}

    def columns(self) -> Columns:
        """The channels of each signal that belong to each part."""
        chains, _, _, anchors = self._chains()
        owners = np.repeat(list(chains), [len(chain) for chain in chains.values()])
        outer = np.repeat(list(chains), [len(chain[-_LIMB_ENDS:]) for chain in chains.values()])
        layout = dict.fromkeys(self.NAMES, np.tile(owners, len(self.up)))
        layout["distances"] = np.repeat(outer, len(anchors))
        return {
            name: {part: np.flatnonzero(row == part).tolist() for part in self.parts}
            for name, row in layout.items()
        }

    def torso_axes(self, clips: Array) -> Array:
        """Each clip's own right, up and forward, as the rows of `(clips, axes, axes)`.

        They are zero where unseen joints would make an upright spine seem to lean.
        """
        joints = axes_first(clips)
        spine = unit(np.median(_spine(joints, self.skeleton), axis=2))
        axes = np.array(_axes(spine, _across(joints, self.skeleton)))
        unseen = np.isnan(joints[0, :, 0])
        axes[..., unseen[:, _top(self.skeleton)].any(axis=1)] = 0
        axes[..., unseen[:, self.skeleton.hips].all(axis=1)] = 0
        return np.moveaxis(axes, -1, 0)

    def usual_axes(self) -> Array:
        """The same for the training data as a whole, as `(axes, axes)`."""
        return np.array(_axes(self.up[:, None], self.across[:, None]))[:, :, 0]

    def _chains(self) -> tuple[dict[str, list[int]], list[int], list[int], list[int]]:
        """Each part's joints, their parents, the outer joints and the joints measured to.

        Joints -2 and -1 are the middles of the hips and of the shoulders.
        """
        body = self.skeleton
        if isinstance(body, Hand):
            names, chains = self.parts, [list(finger) for finger in body.parts.values()]
            roots, anchors = [*body.hips] * len(chains), [*(c[-1] for c in chains), *body.hips]
        else:
            trunk = list(body.trunk) or [-2, -1]
            limbs = [list(getattr(body, part)) for part in PARTS[:4]]
            names, chains = list(PARTS), [*limbs, trunk + list(body.head)]
            roots = [trunk[-1], trunk[-1], trunk[0], trunk[0], trunk[-1]]
            anchors = [*body.head[:1], *(limb[-1] for limb in limbs if limb), trunk[0], trunk[-1]]
        parents = [
            j for root, chain in zip(roots, chains, strict=True) for j in [root, *chain][:-1]
        ]
        outer = [joint for chain in chains for joint in chain[-_LIMB_ENDS:]]
        return dict(zip(names, chains, strict=True)), parents, outer, anchors

    def _place_body(self, joints: Array, mirrored: bool) -> Array:
        """Turn a body together with its path, and mirror both."""
        body, joints = self.skeleton, self._turn(joints)
        if mirrored:
            left, right = [*body.left_arm, *body.left_leg], [*body.right_arm, *body.right_leg]
            joints[..., left + right] = joints[..., right + left]
            joints[0] *= -1
        return joints

    def _place_hand(self, joints: Array, mirrored: bool) -> Array:
        """Turn a hand but not its path: a swipe goes left whichever way the palm faces."""
        joints[0] *= -1 if mirrored else 1  # The other hand has the same joints.
        path = joints[..., -2:-1]
        return np.asarray(self._turn(joints - path) + np.tensordot(self.usual_axes(), path, 1))

    def _turn(self, joints: Array) -> Array:
        """Turn each clip about the upright, so that its axes are right, up and forward."""
        own = _across(joints, self.skeleton) * self.face_front
        axes = _axes(self.up[:, None], np.where(own.any(axis=0), own, self.across[:, None]))
        turned = np.empty_like(joints)
        for axis, along in zip(axes, turned, strict=True):
            np.sum(axis[..., None, None] * joints, axis=0, out=along)
        return turned


@dataclass(frozen=True, eq=False)
class SeriesSignals:
    """Signals of any time series.

    ====================  ==================================================================
    value                 each channel, standardised
    change1 to change4    its differences from four nearby frames, at spacings that grow
                          from one frame to an eighth of a usual recording
    time                  the position in the recording
    ====================  ==================================================================

    Attributes
    ----------
    groups
        The channels of each part.
    bounds : (2, channels)
        Values are clipped to these, which lie far outside the usual ones, and outside any peaks
        that tell classes apart.
    mean, scale
        What standardises each channel.
    n_frames
        The length of a usual recording.
    """

    groups: dict[str, list[int]]
    bounds: Array
    mean: Array
    scale: Array
    n_frames: int = 0  # A file of format 1 or 2 gives it only after this record is made.

    NAMES = ("value", *(f"change{i + 1}" for i in range(_N_TIMESCALES)), "time")
    VIEWS = tuple(f"value+{change}{time}" for change in NAMES[1:-1] for time in ("", "+time"))
    has_mirror_image = False

    @classmethod
    def fit(
        cls, clips: Array, labels: Integers, groups: dict[str, list[int]], standardise: bool
    ) -> Self:
        """Find each channel's mean and spread."""
        values = clips.reshape(-1, clips.shape[2])
        if (unseen := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"channel {unseen.argmax()} is NaN in every training frame")
        # One wild value, such as -9999 for "no reading", would else shrink all others to nothing.
        low, high = np.nanquantile(values, [0.01, 0.99], axis=0)
        margin = np.where(high > low, _WILD * (high - low), np.inf)
        below = _past_peaks(low - clips.min(axis=1), margin, labels)
        above = _past_peaks(clips.max(axis=1) - high, margin, labels)
        values = values.clip(*(bounds := np.array([low - below, high + above])))
        mean, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        scale = 1 / np.where(spread > _TINY * np.abs(mean), spread, np.inf)
        scale = scale if standardise else np.ones_like(scale)
        return cls(groups, bounds, mean, scale, clips.shape[1])

    @property
    def parts(self) -> list[str]:
        """The names of the groups."""
        return list(self.groups)

    def standardise(self, clips: Array) -> Array:
        """The signal `value`."""
        return np.asarray((clips.clip(*self.bounds) - self.mean) * self.scale)

    def measure(self, clips: Array, durations: Array, mirrored: bool = False) -> dict[str, Array]:
        """Every signal of `(clips, frames, channels)`. Durations and mirroring change none."""
        n_clips, n_frames = clips.shape[:2]
        values = self.standardise(clips)
        frames, signals = np.arange(n_frames), {"value": values}
        spacings = np.geomspace(1, max(self.n_frames / 8, 1), _N_TIMESCALES).round().astype(int)
        for name, spacing in zip(self.NAMES[1:-1], spacings, strict=True):
            nearby = [values.take(frames + spacing * step, axis=1, mode="clip") for step in _STEPS]
            signals[name] = np.concatenate([other - values for other in nearby], axis=-1)
        return signals | {
            "time": np.broadcast_to(frames[:, None] / n_frames, (n_clips, n_frames, 1))
        }

    def columns(self) -> Columns:
        """The channels of each signal that belong to each part."""
        starts = len(self.mean) * np.arange(len(_STEPS))[:, None]
        changes = {part: [*map(int, (starts + group).flat)] for part, group in self.groups.items()}
        # Repeated, so that time is not drowned out by many channels.
        time = {part: [0] * 2 * len(group) for part, group in self.groups.items()}
        return dict.fromkeys(self.NAMES, changes) | {"value": self.groups, "time": time}


def named_groups(given: ChannelGroups | None, n_channels: int) -> dict[str, list[int]]:
    """A user's `channel_groups` by name, checked. By default, at most six runs of channels."""
    if given is None:
        runs = np.array_split(np.arange(n_channels), min(n_channels, _MOST_GROUPS))
        return {
            f"channel {run[0]}" + f" to {run[-1]}" * (len(run) > 1): run.tolist() for run in runs
        }
    try:
        pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
        groups = {name if isinstance(name, str) else f"group {name}": list(g) for name, g in pairs}
    except TypeError:
        groups = {}
    indices = [index for group in groups.values() for index in group]
    known = all(isinstance(i, Integral) and 0 <= int(i) < n_channels for i in indices)
    if not (groups and all(groups.values()) and known):
        raise ValueError(
            f"channel_groups must hold lists of indices below {n_channels}, "
            f"like [[0, 1, 2], [3, 4, 5]]; found {given!r}"
        )
    if lacking := sorted(set(range(n_channels)) - set(indices)):
        raise ValueError(f"channel_groups leaves out channels {lacking}")
    return {name: list(map(int, group)) for name, group in groups.items()}


def _past_peaks(peaks: Array, margin: Array, labels: Integers) -> Array:
    """Widen a channel's margin if its `(clips, channels)` peaks pass it, and go with the class."""
    peaks = np.nan_to_num(peaks).clip(min=0)
    usual = np.max([np.median(peaks[labels == label], axis=0) for label in set(labels)], axis=0)
    widened = margin.copy()
    for channel in np.flatnonzero(usual > margin):
        heights = np.log1p(np.minimum(peaks[:, channel], usual[channel]) / margin[channel])
        if agreement(heights - heights.mean(), labels) > _TELLING_PEAKS:
            widened[channel] = _WILD * usual[channel]
    return widened


def axes_first(clips: Array) -> Array:
    """As `(axes, clips, frames, joints)`, with each joint in one piece: short rows are slow."""
    return np.moveaxis(np.asfortranarray(clips), -1, 0)


def _axes(up: Array, across: Array) -> list[Array]:
    """Right, up and, in space, forward: unit vectors along the first axis, at right angles."""
    if len(up) == 2:
        return [up[::-1] * [[1], [-1]], up]
    across = unit(across - up * (up * across).sum(axis=0))
    return [across, up, np.cross(across, up, axis=0).astype(float)]


def _torso(joints: Array, skeleton: Skeleton) -> tuple[Array, Array]:
    """The middles of the hips and of the shoulders, from `(axes, clips, frames, joints)`."""
    return _middle(joints, skeleton.hips), _middle(joints, skeleton.shoulders)


def _spine(joints: Array, skeleton: Skeleton) -> Array:
    """The direction from the hips to the top of the spine, in every frame."""
    return unit(_middle(joints, _top(skeleton)) - _middle(joints, skeleton.hips))


def _top(skeleton: Skeleton) -> Sequence[int]:
    """The shoulders; or the head of a body without legs, whose "hips" may be its shoulders."""
    has_legs = skeleton.left_leg or skeleton.right_leg
    return skeleton.shoulders if has_legs or not skeleton.head else skeleton.head


def _middle(joints: Array, indices: Sequence[int]) -> Array:
    chosen = joints[..., list(indices)]
    mean, unseen = mean_seen(chosen), np.isnan(chosen).all(axis=-1)
    return np.where(unseen, mean_seen(joints), mean) if unseen.any() else mean


def _across(joints: Array, skeleton: Skeleton) -> Array:
    """Each clip's mean direction from its left shoulder and hip to its right ones."""
    hips = zip(skeleton.left_leg[:1], skeleton.right_leg[:1], strict=False)
    left, right = np.transpose([skeleton.shoulders, *hips])
    return np.asarray(unit(mean_seen(joints[..., right] - joints[..., left])).mean(axis=2))


def mean_seen(values: Array) -> Array:
    """The mean along the last axis of what is not NaN, or 0 if all is."""
    if (seen := ~np.isnan(values)).all():
        return np.asarray(values.mean(axis=-1))
    return np.asarray(np.where(seen, values, 0).sum(axis=-1) / np.maximum(seen.sum(axis=-1), 1))


def unit(vectors: Array) -> Array:
    """Vectors along the first axis, at length 1. Zero stays zero."""
    lengths = np.sqrt((vectors**2).sum(axis=0))
    return vectors / np.where(lengths > 0, lengths, 1)
