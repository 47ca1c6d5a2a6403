"""The LSTM of Tong & Yu as a scikit-learn classifier."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from tqdm import trange

from soesn._utils.types import Array, Integers, Sequences
from soesn.checks import (
    MAX_NEURONS,
    check_count,
    check_frames,
    check_number,
    check_sequences,
    check_weights,
    draw_seed,
    encode_labels,
)
from soesn.lstm_network import LSTMNetwork
from soesn.training import MAX_MAGNITUDE, check_device

MAX_STATES = 20_000_000
"""The most frames times units in one sequence. Training keeps all their states."""

# A large batch is run in parts, which is faster because their states stay in the processor's cache.
_PART_VALUES = 600_000
_PART_SEQUENCES = 128  # With fewer, the matrix products are too thin to be efficient.


class LSTMClassifier(ClassifierMixin, BaseEstimator):
    """One LSTM layer and a softmax layer, trained by RMSprop (Tong & Yu §3.2).

    `X` is a list of `(frames, channels)` sequences of any lengths, or one stacked array. The label
    is read from the state after a sequence's last frame. Frames of `(joints, 3)` are flattened.
    Inputs are not scaled, and may not hold NaN. The defaults are the paper's starting values.
    Identical sequences in a batch are computed once, so a log that repeats itself is quick to fit.

    Parameters
    ----------
    n_units, batch_size
        The paper's num_units and batch_size.
    learning_rate, rho
        The paper's lr and rho. For a gradient g, RMSprop sets v ← rho v + (1 − rho) g², and then
        moves the weight by −lr g / (√v + 1e-7).
    n_epochs
        Passes over the training data, each in a new order.
    device
        "cpu" or "cuda".
    progress
        Show a progress bar once training has taken two seconds.
    random_state
        A seed fixes the result on one machine, with the same number of threads.

    Attributes
    ----------
    classes_ : (classes,)
    network_ : LSTMNetwork
        Kept on the CPU, whatever `device` is.
    loss_curve_ : list of float
        The mean cross-entropy in each epoch.

    Examples
    --------
    >>> from soesn import LSTMClassifier
    >>> X = [[[0], [1]], [[1], [0]], [[0], [0], [1]], [[1], [0], [0]]]
    >>> model = LSTMClassifier(n_units=8, learning_rate=0.02, n_epochs=50, random_state=0)
    >>> model.fit(X, ["rise", "fall", "rise", "fall"]).predict(X[:2]).tolist()
    ['rise', 'fall']
    """

    def __init__(
        self,
        n_units: int = 128,
        *,
        batch_size: int = 200,
        learning_rate: float = 0.001,
        rho: float = 0.9,
        n_epochs: int = 10,
        device: str = "cpu",
        progress: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.n_units = n_units
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.rho = rho
        self.n_epochs = n_epochs
        self.device = device
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Sequences, y: ArrayLike) -> Self:
        """Train a new network."""
        check_count("n_epochs", self.n_epochs)
        check_count("batch_size", self.batch_size)
        check_number("learning_rate", self.learning_rate)
        if check_number("rho", self.rho, zero=True) >= 1:
            raise ValueError(f"rho must be below 1, found {self.rho!r}")
        device = check_device(self.device)
        n_units = check_count("n_units", self.n_units, high=MAX_NEURONS)
        sequences = _as_frames(X, n_units)
        classes, labels = encode_labels(y, len(sequences))
        n_channels = sequences[0].shape[1]
        n_weights = 4 * n_units * (n_units + n_channels) + n_units * len(classes)
        check_weights("LSTM", n_weights)
        seed = draw_seed(self.random_state)
        network = LSTMNetwork(n_channels, len(classes), n_units, seed).to(device)
        self.loss_curve_ = self._train(network, _Distinct(sequences, device), labels, seed)
        self.classes_, self.network_ = classes, network.cpu()
        return self

    def _train(
        self, network: LSTMNetwork, data: "_Distinct", labels: Integers, seed: int
    ) -> list[float]:
        """Run RMSprop, and return each epoch's mean loss."""
        optimiser = torch.optim.RMSprop(
            network.parameters(), lr=self.learning_rate, alpha=self.rho, eps=1e-7
        )
        losses = []
        for epoch in trange(
            self.n_epochs, desc="epochs", leave=False, delay=2, disable=not self.progress
        ):
            order, total = np.random.default_rng([seed, epoch]).permutation(len(labels)), 0.0
            for first in range(0, len(order), self.batch_size):
                batch = order[first : first + self.batch_size]
                # Each distinct sequence runs once, and its loss counts once for each of its labels.
                kinds, rows = np.unique(data.kinds[batch], return_inverse=True)
                counts = np.zeros((len(kinds), network.n_classes), np.float32)
                np.add.at(counts, (rows, labels[batch]), 1)
                for part, logits in data.run(network, kinds):
                    loss = -(logits.new_tensor(counts[part]) * logits.log_softmax(1)).sum()
                    (loss / len(batch)).backward()
                    total += loss.item()
                optimiser.step()
                optimiser.zero_grad()
            if not np.isfinite(total):
                raise FloatingPointError(
                    f"training diverged in epoch {epoch + 1}, at "
                    f"learning_rate={self.learning_rate}; try a lower one"
                )
            losses.append(total / len(labels))
        return losses

    def predict_proba(self, X: Sequences) -> Array:
        """The probability of each of `classes_`. Other sequences in `X` affect only rounding."""
        check_is_fitted(self)
        lstm = self.network_.lstm
        sequences = _as_frames(X, lstm.hidden_size)
        if sequences[0].shape[1] != lstm.input_size:
            raise ValueError(
                f"X has {sequences[0].shape[1]} values in each frame, but the training frames had "
                f"{lstm.input_size}"
            )
        device = check_device(self.device)
        network, data = copy.deepcopy(self.network_).to(device), _Distinct(sequences, device)
        with torch.no_grad():
            parts = [logits for _, logits in data.run(network, np.unique(data.kinds))]
        return np.asarray(softmax(torch.cat(parts).cpu().double().numpy(), axis=1)[data.kinds])

    def predict(self, X: Sequences) -> NDArray[Any]:
        """The most probable label of each sequence."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


class _Distinct:
    """The distinct sequences of a dataset, longest first. Sequence i is number `kinds[i]`."""

    def __init__(self, sequences: Any, device: torch.device) -> None:
        keys = [np.asarray(sequence, np.float32).tobytes() for sequence in sequences]
        distinct = sorted(dict.fromkeys(keys), key=len, reverse=True)
        numbers = {key: number for number, key in enumerate(distinct)}
        self.kinds = np.array([numbers[key] for key in keys])

        frames = np.frombuffer(b"".join(distinct), np.float32).reshape(-1, sequences[0].shape[1])
        self._frames = torch.tensor(frames, device=device)
        self._lengths = np.array([len(key) for key in distinct]) // frames[0].nbytes
        self._starts = self._lengths.cumsum() - self._lengths

    def run(self, network: LSTMNetwork, kinds: Integers) -> Iterator[tuple[slice, Tensor]]:
        """The logits of the sequences with these ascending numbers, a part of them at a time."""
        starts, lengths, part = self._starts[kinds], self._lengths[kinds], slice(0, 0)
        while part.stop < len(kinds):
            part = slice(part.stop, part.stop + _part_size(lengths[part.stop :], network.lstm))
            # A short sequence is padded with its last frame.
            steps = np.minimum(np.arange(lengths[part.start]), lengths[part, None] - 1)
            rows = torch.tensor((starts[part, None] + steps).ravel(), device=self._frames.device)
            padded = self._frames.index_select(0, rows).unflatten(0, steps.shape)
            # Left alone, cuDNN may pick algorithms whose rounding differs from run to run.
            with torch.backends.cudnn.flags(enabled=False):
                logits = network(padded, torch.from_numpy(lengths[part]))
            yield part, logits


def _part_size(lengths: Integers, lstm: torch.nn.LSTM) -> int:
    """How many of the sequences with these descending lengths to run together."""
    longest = lengths[0]
    fastest = max(_PART_SEQUENCES, _PART_VALUES // (longest * (lstm.input_size + lstm.hidden_size)))
    within_memory = MAX_STATES // (longest * lstm.hidden_size)
    lengths = lengths[: min(fastest, within_memory)]
    # Padding stays below half of the work, so that one long sequence does not slow all the others.
    padded_frames = longest * np.arange(1, len(lengths) + 1)
    return int(np.sum(padded_frames < 2 * lengths.cumsum()))


def _as_frames(X: Sequences, n_units: int) -> Any:
    """Checked `(frames, channels)` sequences. A sound stacked array stays one, which is faster."""
    stacked = isinstance(X, np.ndarray) and X.ndim == 3 and X.dtype.kind in "biuf" and X.size
    if stacked and _summable(X) and np.shape(np.asarray(X))[1] * n_units <= MAX_STATES:
        return X
    sequences = [check_frames(s, f"sequence {i}") for i, s in enumerate(check_sequences(X))]
    for i, sequence in enumerate(sequences):
        if len(sequence) * n_units > MAX_STATES:
            raise ValueError(
                f"sequence {i}: {len(sequence):,} frames times {n_units} units is past "
                f"the limit of {MAX_STATES:,}; cut it into windows"
            )
        if not _summable(sequence):
            raise ValueError(
                f"sequence {i}: holds values too large for float32 arithmetic; standardise the "
                "inputs"
            )
    return sequences


def _summable(values: Any) -> bool:
    return float(np.abs(values).max()) < MAX_MAGNITUDE
