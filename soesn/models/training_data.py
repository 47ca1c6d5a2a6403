"""What a model remembers of its training data, to hold new recordings against."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from soesn._utils.types import Array, Integers
from soesn.checks import TIME_FIRST, Checked
from soesn.models.traits import Traits
from soesn.skeleton import Skeleton

_FEWEST_STEPS = 16  # A shorter axis is unlikely to be time.
_SAMPLE = 100  # series that show which axis is time
_LITTLE_TRUST, _MANY = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Facts about the training data. A model from a file of format 1 or 2 knows none.

    Attributes
    ----------
    frequencies : (classes,)
        Each class's share of the recordings that are not empty.
    balanced
        Whether all classes are to count as equally likely instead.
    zeros_count
        Whether a series of zeros is a reading. It is if most of some class is such series, as
        when no sensor of a home fires.
    columns
        The names of the joints or channels; empty if they had none.
    traits
        The size, roughness and upright of some of the recordings.
    """

    frequencies: Array | None = None
    balanced: bool = False
    zeros_count: bool = False
    columns: tuple[str, ...] = ()
    traits: Traits | None = None

    @classmethod
    def of(cls, X: Checked, labels: Integers, balanced: bool = False) -> Self:
        """The facts about these sequences and their class indices."""
        check_classification_targets(labels)  # warns if nearly every label is a class of its own
        if _time_seems_last(X):
            message = f"every series has {len(X[0])} frames of {X[0].shape[1]} channels"
            warnings.warn(f"{message}; {TIME_FIRST}", stacklevel=4)
        silent = np.array([x.ndim == 2 and not x.any() for x in X])
        zeros_count = bool(np.any(2 * np.bincount(labels, silent) > np.bincount(labels)))
        kept = np.flatnonzero(~_empty(X, zeros_count))
        if not kept.size:
            raise ValueError(
                "there is nothing to learn from: every frame of every sequence is lost (all zeros "
                "or NaN)"
            )
        frequencies = np.bincount(labels[kept], minlength=labels.max() + 1) / len(kept)
        return cls(frequencies, balanced, zeros_count, X.columns)

    def with_traits(self, X: Checked, skeleton: Skeleton | None) -> Self:
        """Add the traits of the sequences, once an encoder has found that they fit the skeleton."""
        return replace(self, traits=Traits.of(X.subset(np.flatnonzero(~self.empty(X))), skeleton))

    def empty(self, X: list[Array]) -> NDArray[np.bool_]:
        """Mark the recordings that hold nothing but NaN and zeros."""
        return np.zeros(len(X), bool) if self.frequencies is None else _empty(X, self.zeros_count)

    @property
    def log_weights(self) -> Array | float:
        """What is added to the logits to take the class frequencies out of them, if asked to."""
        if self.frequencies is None or not self.balanced:
            return 0.0
        return -np.log(self.frequencies * len(self.frequencies))

    @property
    def log_prior(self) -> Array | float:
        """The log-probabilities of a recording that says nothing."""
        if self.frequencies is None:
            return 0.0
        return np.log(np.maximum(self.frequencies, np.finfo(float).tiny)) + self.log_weights

    def warn_if_unlike(self, X: Checked, trust: Array, skeleton: Skeleton | None) -> None:
        """Name the likely cause if many of these recordings are unlike the training data."""
        seen = np.flatnonzero(~self.empty(X))
        if self.traits is None or not seen.size:
            return
        cause = self.traits.difference(Traits.of(X.subset(seen), skeleton))
        if not cause and np.mean(trust[seen] < _LITTLE_TRUST) >= _MANY:
            cause = (
                "they lie far from every class, so the model gives less confident probabilities. "
                "They may be noise or new actions, or have other units, axes or another order of "
                "columns"
            )
        if cause:
            warnings.warn(f"recordings are unlike the training data: {cause}", stacklevel=3)


def _time_seems_last(X: Checked) -> bool:
    """Whether nameless series are wider than long, and not clearly smoother along their length."""
    shape = X[0].shape
    if X.columns or len(shape) != 2 or shape[1] < max(shape[0] + 1, _FEWEST_STEPS):
        return False
    if shape[0] == 1 or any(x.shape != shape for x in X):
        return all(len(x) == 1 for x in X)
    down, across = (np.nan_to_num(np.diff(X[:_SAMPLE], axis=axis)).var() for axis in (1, 2))
    return bool(down > across / 2)


def _empty(X: list[Array], zeros_count: bool) -> NDArray[np.bool_]:
    return np.array([np.all(np.isnan(x) if zeros_count else np.isnan(x) | (x == 0)) for x in X])
