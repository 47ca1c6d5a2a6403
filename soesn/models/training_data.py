"""What a model remembers of its training data, to hold new recordings against."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from soesn._utils.types import Array, Integers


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
    """

    frequencies: Array | None = None
    zeros_count: bool = False

    @classmethod
    def of(cls, X: list[Array], labels: Integers) -> Self:
        """The facts about these checked sequences and their class indices."""
        silent = np.array([x.ndim == 2 and not x.any() for x in X])
        zeros_count = bool(np.any(2 * np.bincount(labels, silent) > np.bincount(labels)))
        counts = np.bincount(labels, ~_empty(X, zeros_count))
        if not counts.any():
            raise ValueError("every frame of every sequence is lost (all zeros or NaN)")
        return cls(counts / counts.sum(), zeros_count)

    def empty(self, X: list[Array]) -> NDArray[np.bool_]:
        """Mark the recordings that hold nothing but NaN and zeros."""
        return _empty(X, self.zeros_count)

    def answer_empty(self, log_probabilities: Array, X: list[Array]) -> Array:
        """Put the class frequencies in place of the log-probabilities of each empty recording."""
        if self.frequencies is None:
            return log_probabilities
        prior = np.log(np.maximum(self.frequencies, np.finfo(float).tiny))
        return np.where(self.empty(X)[:, None], prior, log_probabilities)


def _empty(X: list[Array], zeros_count: bool) -> NDArray[np.bool_]:
    return np.array([np.all(np.isnan(x) if zeros_count else np.isnan(x) | (x == 0)) for x in X])
