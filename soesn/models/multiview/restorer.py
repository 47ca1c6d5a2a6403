"""Undo two faults that a body's training data did not have: a new tilt, and jitter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from soesn._utils.types import Array, Integers
from soesn.models.multiview.agreement import agreement
from soesn.models.multiview.signals import BodySignals, axes_first, mean_seen
from soesn.skeleton import Hand

_NEW_TILT = np.radians(20)  # from that of every training clip
_STEEP, _FEW = np.radians(45), 0.02
_TELLING_TILT = 0.4  # its agreement within classes
_SAMPLE = 400  # clips to learn the movement from
_USUAL = 0.95  # the share of training clips whose jitter counts as none
_SHAKY = 2.0  # times that jitter; a steadier clip is left alone
_NOISE_GAIN = 3.0  # a bone's length shows only part of the noise that stretching leaves


@dataclass(frozen=True, eq=False)
class Restorer:
    """Stands `(clips, frames, joints, axes)` up and steadies them, each only if it needs it.

    Attributes
    ----------
    tilts : (clips, axes)
        The upright as each training body saw it. Bodies tilted like these stay as they are, so a
        fall still differs from standing. Empty if the tilt says nothing of the class, as when
        people lie on mats that point anywhere.
    modes : (joints, joints)
        In its columns, the patterns in which the joints move together.
    power : (frames, joints)
        The mean square of each mode at each frequency, in bone lengths.
    usual_jitter
        The variance of a bone's length that is usual in the training data.
    """

    tilts: Array
    modes: Array
    power: Array
    usual_jitter: float

    @classmethod
    def fit(cls, clips: Array, labels: Integers, body: BodySignals) -> Self:
        """Learn from the training clips: the tilts of all, so that no rare class is missed."""
        tilts = _known_tilts(_tilts(body.torso_axes(clips), body), labels)
        clips = clips[np.random.default_rng(0).permutation(len(clips))[:_SAMPLE]]
        size, jitter = _size_and_jitter(clips, body)
        waves = _waves(clips) / size[:, None, None, None]
        modes = np.linalg.eigh(np.tensordot(waves, waves, ((0, 1, 3), (0, 1, 3))))[1]
        power = np.mean((modes.T @ waves) ** 2, axis=(0, 3))
        return cls(tilts, modes, power, float(np.quantile(jitter, _USUAL)))

    def restore(self, clips: Array, body: BodySignals) -> Array:
        """A copy of the clips, with those changed that need it."""
        clips = clips.copy()
        self._steady(clips, body)
        # Standing a hand up would turn its path too, and make a thumb down into a thumb up.
        if body.face_front and not isinstance(body.skeleton, Hand):
            self._stand_up(clips, body)
        return clips

    def _stand_up(self, clips: Array, body: BodySignals) -> None:
        axes = body.torso_axes(clips)
        tilts = _tilts(axes, body)
        new = tilts.any(axis=1) & (tilts @ self.tilts.T < np.cos(_NEW_TILT)).all(axis=1)
        turns = axes[new].swapaxes(1, 2) @ body.usual_axes()
        clips[new] = clips[new] @ turns[:, None]

    def _steady(self, clips: Array, body: BodySignals) -> None:
        """A Wiener filter: the fainter a mode and frequency were in training, the less is kept."""
        size, jitter = _size_and_jitter(clips, body)
        if not (shaky := jitter > _SHAKY * self.usual_jitter).any():
            return
        noise = _NOISE_GAIN * (jitter[shaky] - self.usual_jitter)[:, None, None, None]
        waves = self.modes.T @ _waves(clips[shaky])
        waves *= noise / (noise + self.power[:, :, None])
        clips[shaky] -= fft.idct(self.modes @ waves, axis=1, norm="ortho")


def _tilts(axes: Array, body: BodySignals) -> Array:
    """The upright in each torso's axes; zero if the torso is not seen well enough to have any."""
    return np.asarray(axes @ body.up * np.abs(np.linalg.det(axes)).round()[:, None])


def _known_tilts(tilts: Array, labels: Integers) -> Array:
    """All of them, or none if some are steep and yet they say little of the class."""
    seen = tilts.any(axis=1)
    tilts, labels = tilts[seen], labels[seen]
    angles = np.arccos(tilts[:, 1].clip(-1, 1))
    if len(set(labels)) < 2 or np.mean(angles > _STEEP) < _FEW:
        return tilts
    telling = max(agreement(each - each.mean(axis=0), labels) for each in (tilts, angles))
    return tilts if telling > _TELLING_TILT else tilts[:0]


def _waves(clips: Array) -> Array:
    """The cosine transform of each joint's movement about its mean place."""
    movement = np.nan_to_num(clips - clips.mean(axis=1, keepdims=True))
    return np.asarray(fft.dct(movement, axis=1, norm="ortho"))


def _size_and_jitter(clips: Array, body: BodySignals) -> tuple[Array, Array]:
    """Each clip's mean bone, and the variance of its median bone's length in that unit.

    Bones keep their lengths however fast they move, so what varies is the tracker's error.
    """
    starts, ends = np.transpose(body.skeleton.bones)
    joints = axes_first(clips)
    lengths = np.sqrt(((joints[..., starts] - joints[..., ends]) ** 2).sum(axis=0))
    size = mean_seen(lengths.mean(axis=1))
    size[size == 0] = 1
    variances = np.ma.median(np.ma.masked_invalid(lengths.var(axis=1)), axis=1).filled(0)
    return size, variances / size**2
