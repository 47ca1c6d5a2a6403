"""What a model remembers of its training data, to hold new recordings against."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from soesn._utils.types import Array, Integers
from soesn.checks import TIME_FIRST, Checked

_FEWEST_STEPS = 16  # A shorter axis is unlikely to be time.


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Facts about the training data. A model from a file of format 1 or 2 knows none.

    Attributes
    ----------
    frequencies : (classes,)
        Each class's share of the recordings that are not empty.
    zeros_count
        Whether a series of zeros is a reading. It is if most of some class is such series, as
        when no sensor of a home fires.
    columns
        The names of the joints or channels; empty if they had none.
    """

    frequencies: Array | None = None
    zeros_count: bool = False
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Checked, labels: Integers) -> Self:
        """The facts about these checked sequences and their class indices."""
        check_classification_targets(labels)  # warns if nearly every label is a class of its own
        if _time_seems_last(X):
            message = f"every series has {len(X[0])} frames of {X[0].shape[1]} channels"
            warnings.warn(f"{message}; {TIME_FIRST}", stacklevel=3)
        silent = np.array([x.ndim == 2 and not x.any() for x in X])
        zeros_count = bool(np.any(2 * np.bincount(labels, silent) > np.bincount(labels)))
        counts = np.bincount(labels, ~_empty(X, zeros_count))
        if not counts.any():
            raise ValueError("every frame of every sequence is lost (all zeros or NaN)")
        return cls(counts / counts.sum(), zeros_count, X.columns)

    def empty(self, X: list[Array]) -> NDArray[np.bool_]:
        """Mark the recordings that hold nothing but NaN and zeros."""
        return _empty(X, self.zeros_count)

    def answer_empty(self, log_probabilities: Array, X: list[Array]) -> Array:
        """Put the class frequencies in place of the log-probabilities of each empty recording."""
        if self.frequencies is None:
            return log_probabilities
        prior = np.log(np.maximum(self.frequencies, np.finfo(float).tiny))
        return np.where(self.empty(X)[:, None], prior, log_probabilities)


def _time_seems_last(X: Checked) -> bool:
    """Whether nameless series are wider than long, and not clearly smoother along their length."""
    shape = X[0].shape
    if X.columns or len(shape) != 2 or shape[1] < max(shape[0] + 1, _FEWEST_STEPS):
        return False
    if shape[0] == 1 or any(x.shape != shape for x in X):
        return all(len(x) == 1 for x in X)
    down, across = (
        np.nansum(np.diff(X[:100], axis=a) ** 2) / (1 - 1 / shape[a - 1]) for a in (1, 2)
    )
    return bool(down > across / 2)


def _empty(X: list[Array], zeros_count: bool) -> NDArray[np.bool_]:
    return np.array([np.all(np.isnan(x) if zeros_count else np.isnan(x) | (x == 0)) for x in X])
