"""What the two encoders share. An encoder turns recordings into echo states."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from soesn._utils import recordings
from soesn._utils.types import Array, Floats, Integers, Sequences
from soesn.checks import (
    MAX_NEURONS,
    check_choice,
    check_count,
    check_flag,
    check_sequences,
    check_window,
)
from soesn.reservoir import Reservoir
from soesn.skeleton import Skeleton
from soesn.sorn import SORN

Parts = dict[str, list[Array]]

_WHITENING_FLOOR = 1e-4  # directions with less of the top variance than this are damped


class Encoder(TransformerMixin, BaseEstimator, ABC):
    """What a classifier asks of its encoder."""

    skeleton: Skeleton | None
    random_state: int | None

    group_sizes_: list[int]
    column_parts_: list[str]
    blocks_: list[Integers]

    @abstractmethod
    def fit(self, X: Sequences, y: object = None) -> Self:
        """Learn the reservoirs from the training sequences."""

    @abstractmethod
    def inputs(self, X: Sequences) -> Parts:
        """Return what each reservoir is fed: a list of `(frames, channels)` under its name."""

    @abstractmethod
    def batches(self, X: Sequences) -> Iterator[list[Floats]]:
        """The states of the sequences, in order, in one or more lists."""

    @abstractmethod
    def spread(self, values: Array, sequence: Array) -> Array:
        """Hand values at the frames of the states back to the frames of the recording."""

    def transform(self, X: Sequences) -> list[Floats]:
        """Return each sequence's `(frames, neurons)` echo states, the reservoirs side by side."""
        return [states for batch in self.batches(X) for states in batch]

    def shorten(self, states: Floats) -> Floats:
        """What the CNN reads of a sequence's states: here, all of them."""
        return states

    def _start_fit(self, X: Sequences) -> tuple[list[Array], list[int]]:
        """The checked sequences, and the indices of those that hold anything to learn from."""
        _check_settings(self.get_params(deep=False))
        sequences = check_sequences(X)
        self.frame_shape_ = sequences[0].shape[1:]
        if self.skeleton:
            self.skeleton.check_shape(sequences[0].shape, "sequence 0")
        seen = [i for i, s in enumerate(sequences) if not recordings.lost_frames(s).all()]
        if not seen:
            raise ValueError(
                "there is nothing to learn from: every frame of every sequence is lost (all zeros "
                "or NaN)"
            )
        self.sorns_: dict[str, SORN] = {}
        self.reservoirs_: dict[str, Reservoir] = {}
        return sequences, seen

    def _checked(self, X: Sequences) -> list[Array]:
        check_is_fitted(self, "group_sizes_")
        return check_sequences(X, self.frame_shape_)


def _check_settings(settings: dict[str, Any]) -> None:
    """Check the settings that both encoders have."""
    if not isinstance(settings["skeleton"], Skeleton | None):
        raise ValueError(f"skeleton must be a Skeleton or None, found {settings['skeleton']!r}")
    check_choice("reservoir", settings["reservoir"], ["sorn", "random", None])
    check_window(settings["smoothing_window"])
    if settings["n_neurons"] is not None:
        check_count("n_neurons", settings["n_neurons"], high=MAX_NEURONS)
    for name in ("remove_mean_pose", "normalise", "whiten"):
        check_flag(name, settings[name])


def place(values: Array, span: slice, n_frames: int) -> Array:
    """Put rows into `span` of `n_frames` rows of zeros. Its last row takes those of any padding."""
    frames = np.zeros((n_frames, values.shape[1]))
    np.add.at(frames, np.minimum(span.start + np.arange(len(values)), span.stop - 1), values)
    return frames


def whitening(states: Array) -> tuple[Array, Array]:
    """The mean, and the symmetric matrix that gives the states equal variance in all directions."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(states, rowvar=False, bias=True)))
    floor = _WHITENING_FLOOR * variances.max() + 1e-12
    return states.mean(axis=0), axes / np.sqrt(np.abs(variances) + floor) @ axes.T
