"""What the two classifiers share: fit, predict, explain and save."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from soesn._utils.threads import in_chunks
from soesn._utils.types import Array, Floats, Integers, Sequences, State
from soesn.checks import (
    MAX_FILTERS,
    Checked,
    check_count,
    check_sequences,
    check_weights,
    draw_seed,
    encode_labels,
)
from soesn.models import storage
from soesn.models.encoder import Encoder
from soesn.models.explanation import Explanation, trace
from soesn.models.scorer import Scorer
from soesn.network import Committee, MultiscaleCNN
from soesn.training import Runner, Training, load_weights


class Prepared(NamedTuple):
    """All that is fitted before the CNN, and one or more copies of the states that it trains on.

    `labels` belong to one copy.
    """

    scorer: Scorer
    states: list[Floats]
    labels: Integers


class EchoStateClassifier(ClassifierMixin, BaseEstimator, ABC):
    """An encoder whose echo states are read by a CNN, and perhaps by ridge regression too."""

    _encoder_class: ClassVar[type[Encoder]]
    _network_class: ClassVar[type[MultiscaleCNN | Committee]]

    batch_size: int
    device: str
    progress: bool
    random_state: int | None

    def fit(self, X: Sequences, y: ArrayLike) -> Self:
        """Build the reservoirs on `X`, then fit the readouts to their echo states."""
        n_epochs = check_count("n_epochs", self.setting("n_epochs"))
        self._filter_shape()  # A bad setting is refused before the work, not after it.
        sequences = check_sequences(X)
        classes, labels = encode_labels(y, len(sequences))
        seed = draw_seed(self.random_state)
        prepared = self.prepare(sequences, labels, seed)
        scorer, training = prepared.scorer, self.start_training(prepared, seed)
        del prepared  # The training holds its own copy of the states.
        training.run(n_epochs if self.share() else 0, self.progress)
        return self.adopt(classes, scorer, training.state(weights_only=True))

    def predict_proba(self, X: Sequences) -> Array:
        """The probability of each of `classes_`. No sequence affects another's.

        A warning names the likely cause if many of the sequences are unlike the training data.
        """
        sequences, scorer = self._checked(X), self.scorer_
        runner = self._cpu_runner if self.device == "cpu" else Runner(self.network_, self.device)

        def score(rows: Integers) -> Iterator[tuple[Array, Array]]:
            for states, reading in scorer.read(sequences.subset(rows)):
                cnn = runner.log_probabilities(runner.pack([*map(self.encoder_.shorten, states)]))
                yield scorer.blend(cnn, reading, self.cnn_share_), reading.trust

        batches = in_chunks(score, len(sequences), self.n_threads())
        scores, trust = map(np.concatenate, zip(*batches, strict=True))
        scorer.training_data.warn_if_unlike(sequences, trust, self.encoder_.skeleton)
        return np.exp(scores)

    def predict(self, X: Sequences) -> NDArray[Any]:
        """The most probable label of each sequence."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def explain(self, sequence: ArrayLike, label: Any = None) -> Explanation:
        """Trace the score of `label`, by default the predicted one, to frames and body parts."""
        alone = self._checked([sequence])
        label = self.predict(alone).tolist()[0] if label is None else label
        if label not in (classes := self.classes_.tolist()):
            raise ValueError(f"label must be one of {classes}, found {label!r}")
        direction = np.eye(len(classes))[classes.index(label)] - 1 / len(classes)
        return trace(alone, label, direction, self.scorer_, self.network_, self.cnn_share_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, whole or not at all. `soesn.load` reads it."""
        check_is_fitted(self)
        settings = dict(self.settings_)
        if isinstance(settings["random_state"], np.random.RandomState):
            settings["random_state"] = self.encoder_.random_state  # the seed that it gave
        contents = {
            "settings": settings,
            "classes": self.classes_,
            "training_data": self.scorer_.training_data,
            "encoder": self.encoder_,
            "ridge": self.ridge_,
            "confidence": self.scorer_.confidence,
            "cnn_share": self.cnn_share_,
            "weights": {name: w.numpy() for name, w in self.network_.state_dict().items()},
        }
        storage.write(contents, path)

    # The steps of `fit`, which a search takes one at a time.

    def make_encoder(self, seed: int) -> Encoder:
        """An unfitted encoder with this model's settings."""
        encoder = self._encoder_class()
        settings = {name: getattr(self, name) for name in encoder.get_params()}
        return clone(encoder.set_params(**settings | {"random_state": seed}))

    @abstractmethod
    def prepare(self, X: Checked, labels: Integers, seed: int) -> Prepared:
        """Fit all that comes before the CNN."""

    def start_training(self, prepared: Prepared, seed: int) -> Training:
        """A new CNN for the prepared echo states, at epoch 0."""
        scorer, states, labels = prepared
        return Training(
            self._make_network(scorer.encoder, int(labels.max()) + 1, seed),
            states,
            labels,
            n_copies=len(states) // len(labels),
            learning_rate=self.setting("learning_rate"),
            batch_size=self.batch_size,
            seed=seed,
            device=self.device,
            n_jobs=self.n_threads(),
        )

    def adopt(self, classes: NDArray[Any], scorer: Scorer, state: State) -> Self:
        """Become the fitted model that has these parts, and the weights of a training state."""
        network = self._make_network(scorer.encoder, len(classes), seed=0)
        load_weights(network, state)
        self.classes_, self.scorer_, self.network_ = classes, scorer, network
        self.encoder_, self.ridge_ = scorer.encoder, scorer.ridge
        self.columns_ = scorer.training_data.columns
        self.cnn_share_, self.settings_ = self.share(), self.get_params(deep=False)
        self._cpu_runner = Runner(network)  # Making one takes as long as predicting a recording.
        return self

    def setting(self, name: str) -> Any:
        """The value that a parameter of the CNN takes."""
        return getattr(self, name)

    def n_threads(self) -> int:
        """The threads that `fit` and `predict` share their work among."""
        return 1

    def share(self) -> float:
        """The CNN's weight in the class scores."""
        return 1.0

    def _checked(self, X: Sequences) -> Checked:
        check_is_fitted(self)
        return check_sequences(X, self.encoder_.frame_shape_, self.columns_)

    def _filter_shape(self) -> tuple[int, list[int]]:
        n_filters = check_count("n_filters", self.setting("n_filters"), high=MAX_FILTERS)
        if np.ndim(sizes := self.setting("kernel_sizes")) != 1 or not len(sizes):
            raise ValueError(f"kernel_sizes must be like (2, 3, 4), found {sizes!r}")
        return n_filters, [check_count("a kernel size", size) for size in sizes]

    def _make_network(
        self, encoder: Encoder, n_classes: int, seed: int
    ) -> MultiscaleCNN | Committee:
        n_filters, sizes = self._filter_shape()
        groups = encoder.group_sizes_
        n_weights = n_filters * (sum(sizes) * sum(groups) + len(sizes) * len(groups) * n_classes)
        check_weights("CNN", n_weights)
        return self._network_class(groups, n_classes, n_filters, sizes, seed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags
