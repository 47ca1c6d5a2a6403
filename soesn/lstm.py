"""The LSTM of Tong & Yu as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from soesn._utils.types import Array, Sequences
from soesn.checks import (
    MAX_NEURONS,
    check_count,
    check_frames,
    check_sequences,
    check_weights,
    draw_seed,
    encode_labels,
)
from soesn.lstm_network import LSTMNetwork
from soesn.training import Runner, Training, load_weights

MAX_STATES = 20_000_000
"""The most frames times units in one sequence. Training keeps 64 bytes for each."""


class LSTMClassifier(ClassifierMixin, BaseEstimator):
    """One LSTM layer and a softmax layer, trained by RMSprop (Tong & Yu §3.2).

    `X` is a list of `(frames, channels)` sequences of any lengths, or one stacked array. The label
    is read from the state after a sequence's last frame. Frames of `(joints, 3)` are flattened.
    Inputs are not scaled, and may not hold NaN. The defaults are the paper's starting values.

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
        A seed fixes the result on one machine.

    Attributes
    ----------
    classes_ : (classes,)
    network_ : LSTMNetwork
        Kept on the CPU, whatever `device` is.
    loss_curve_ : list of float
        The mean cross-entropy in each epoch.

    Examples
    --------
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
        n_epochs = check_count("n_epochs", self.n_epochs)
        n_units = check_count("n_units", self.n_units, high=MAX_NEURONS)
        sequences = _as_frames(X, n_units)
        classes, labels = encode_labels(y, len(sequences))
        n_channels = sequences[0].shape[1]
        n_weights = 4 * n_units * (n_units + n_channels) + n_units * len(classes)
        check_weights("LSTM", n_weights)
        seed = draw_seed(self.random_state)
        network = LSTMNetwork(n_channels, len(classes), n_units, seed)
        training = Training(
            network,
            sequences,
            labels,
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            rho=self.rho,
            seed=seed,
            device=self.device,
        )
        losses = training.run(n_epochs, self.progress)
        load_weights(network, training.state(weights_only=True))
        self.classes_, self.network_, self.loss_curve_ = classes, network, losses
        return self

    def predict_proba(self, X: Sequences) -> Array:
        """The probability of each of `classes_`. No sequence affects another's."""
        check_is_fitted(self)
        lstm = self.network_.lstm
        sequences = _as_frames(X, lstm.hidden_size)
        if sequences[0].shape[1] != lstm.input_size:
            raise ValueError(
                f"X has {sequences[0].shape[1]} values a frame, "
                f"but the training frames had {lstm.input_size}"
            )
        runner = Runner(self.network_, self.device)
        return np.exp(runner.log_probabilities(runner.pack(sequences)))

    def predict(self, X: Sequences) -> NDArray[Any]:
        """The most probable label of each sequence."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _as_frames(X: Sequences, n_units: int) -> Any:
    """Checked `(frames, channels)` sequences. A sound stacked array stays one, which is faster."""
    sequences: Any
    stacked = isinstance(X, np.ndarray) and X.ndim == 3 and X.dtype.kind in "biuf" and X.size
    if stacked and np.isfinite(np.asarray(X)).all():
        sequences, lengths = X, [np.shape(np.asarray(X))[1]]
    else:
        sequences = [check_frames(s, f"sequence {i}") for i, s in enumerate(check_sequences(X))]
        lengths = [len(sequence) for sequence in sequences]
    if max(lengths) * n_units > MAX_STATES:
        raise ValueError(
            f"sequence {np.argmax(lengths)}: {max(lengths):,} frames times {n_units} units is past "
            f"the limit of {MAX_STATES:,}; cut it into windows"
        )
    return sequences
