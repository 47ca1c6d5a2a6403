"""Plain measures of recordings, which show noise, another unit or another upright."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from soesn._utils.types import Array
from soesn.skeleton import Skeleton

_SAMPLE = 200  # recordings
_MANY = 0.2  # the share of new recordings that must differ
_MARGIN = 2.0  # the factor by which they must pass all training recordings
_ROUGH = 1.2  # White noise has √2.
_TILTED = np.cos(np.radians(60))


@dataclass(frozen=True, eq=False)
class Traits:
    """Three measures of each of a sample of recordings. Missing values take no part.

    Attributes
    ----------
    sizes : (recordings,)
        The root mean square of the values.
    roughness : (recordings,)
        That of the changes from frame to frame, over the values' standard deviation in time.
    spines : (recordings, axes)
        The direction from the hips to the shoulders. Series have no axes.
    """

    sizes: Array
    roughness: Array
    spines: Array

    @classmethod
    def of(cls, X: list[Array], skeleton: Skeleton | None) -> Self:
        """Measure checked recordings."""
        some = [X[i] for i in np.random.default_rng(0).permutation(len(X))[:_SAMPLE]]
        sizes = np.array([_rms(x) for x in some])
        roughness = np.array([_rms(np.diff(x, axis=0)) / (_rms(x - _mean(x)) or 1) for x in some])
        spines = np.array([_spine(x, skeleton) if skeleton else [] for x in some])
        return cls(sizes, roughness, spines)

    def difference(self, new: "Traits") -> str | None:
        """In words, how many of the `new` recordings differ from all of these, if they do."""
        rough = new.roughness > max(_ROUGH, _MARGIN**0.5 * self.roughness.max())
        if rough.mean() >= _MANY:
            return "they jump from frame to frame as noise does; is the sensor faulty?"
        if self.spines.size:  # A body's unit is divided out, or refused.
            measured = new.spines.any(axis=1) & self.spines.any()
            tilted = measured & ((new.spines @ self.spines.T).max(axis=1) < _TILTED)
            if tilted.mean() < _MANY:
                return None
            return (
                f"their spines or hands point along {_axis(new.spines[tilted])}, and in training "
                f"along {_axis(self.spines)}. Unless the people really changed posture, these "
                "recordings use another axis for up, which may also swap left and right"
            )
        low, high = self.sizes.min() / _MARGIN, self.sizes.max() * _MARGIN
        if np.mean((new.sizes < low) | (new.sizes > high)) < _MANY:
            return None
        return (
            f"their values are about {np.median(new.sizes):.3g} in size, and in training "
            f"{np.median(self.sizes):.3g}; are they in the same unit?"
        )


def _mean(values: Array) -> Array:
    """The mean along the first axis of what is not NaN; NaN if all is."""
    if not np.isnan(mean := values.mean(axis=0)).any():
        return np.asarray(mean)
    count = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count, count, np.nan))


def _rms(values: Array) -> float:
    seen = values[~np.isnan(values)]
    return float(np.sqrt(seen @ seen / max(len(seen), 1)))


def _spine(joints: Array, skeleton: Skeleton) -> Array:
    """Of length 1, or 0 if it was never seen. It ends at the head if that is known."""
    top = list(skeleton.head or skeleton.shoulders)
    places = _mean(joints)
    spine = np.nan_to_num(_mean(places[top]) - _mean(places[list(skeleton.hips)]))
    return np.asarray(spine / (np.linalg.norm(spine) or 1))


def _axis(spines: Array) -> str:
    usual = np.median(spines, axis=0)
    axis = np.abs(usual).argmax()
    return ("-" if usual[axis] < 0 else "+") + "xyz"[axis]
