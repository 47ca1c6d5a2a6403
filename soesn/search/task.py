"""A classifier and one split of the data, as something to tune."""

import hashlib
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from soesn._utils.types import Floats, Sequences, State
from soesn.checks import Checked, check_sequences, encode_labels
from soesn.models.base import EchoStateClassifier, Prepared
from soesn.models.multiview.classifier import SOConvESNClassifier
from soesn.models.multiview.signals import BodySignals
from soesn.models.paper.encoder import FORMAT_1_READING
from soesn.models.scorer import Reading, Scorer
from soesn.training import Training, check_device

Labelled = tuple[Sequences, ArrayLike]

_ENCODINGS_KEPT = 8


class _Encoding(NamedTuple):
    prepared: Prepared
    validation: list[tuple[list[Floats], Reading]]


class ClassifierTask:
    """Starts and validates trainings. Echo states are computed once, not once a trial.

    If the space holds settings of the reservoirs, the last few encodings are kept.
    """

    def __init__(
        self, model: EchoStateClassifier, train: Labelled, validation: Labelled | None, seed: int
    ) -> None:
        self._model, self._seed = clone(model), seed
        self._X = check_sequences(train[0])
        self._classes, self._labels = encode_labels(train[1], len(self._X))
        self._held_out, self._answers = Checked(), np.array([], dtype=int)
        if validation is not None:
            self._held_out = check_sequences(validation[0], self._X[0].shape[1:], self._X.columns)
            answers = np.asarray(validation[1])
            if answers.shape != (len(self._held_out),):
                raise ValueError(
                    f"there are {len(self._held_out)} validation sequences, but y has shape "
                    f"{answers.shape}; give one label for each sequence"
                )
            index = {label: i for i, label in enumerate(self._classes.tolist())}
            self._answers = np.array([index.get(label, -1) for label in answers.tolist()])
            if self._answers.max() < 0:
                raise ValueError("no validation label occurs among the training labels")
        self._encodings: OrderedDict[str, _Encoding] = OrderedDict()
        self._packed: tuple[Training, Scorer, float, list[Any]] | None = None

    def describe(self) -> dict[str, str]:
        """The model's settings and a digest of the data, which a resumed study must match."""
        digest = hashlib.sha256(repr((self._labels.tolist(), self._answers.tolist())).encode())
        for sequence in self._X + self._held_out:
            digest.update(repr(sequence.shape).encode() + sequence.tobytes())
        model = self._configure({"device": "cpu", "progress": True, "random_state": None})
        return {"model": _study_text(model), "dataset": digest.hexdigest()[:16]}

    def check_machine(self) -> None:
        """Refuse a device that this machine lacks, so that its worker spoils no trial."""
        check_device(self._model.device)

    def start(self, params: dict[str, Any], seed: int) -> Training:
        """A new training with these settings."""
        model = self._configure(params)
        encoding = self._encode(model)
        training = model.start_training(encoding.prepared, seed)
        batches = [(training.pack(states), reading) for states, reading in encoding.validation]
        self._packed = training, encoding.prepared.scorer, model.share(), batches
        return training

    def validate(self, learner: Training) -> tuple[float, float]:
        """Accuracy (Eq. 24) and cross-entropy. A class that training never saw counts as wrong."""
        assert self._packed and self._packed[0] is learner, "only the latest training is validated"
        _, scorer, share, batches = self._packed
        scores = np.concatenate(
            [
                scorer.blend(learner.log_probabilities(packed), reading, share)
                for packed, reading in batches
            ]
        )
        known = self._answers >= 0
        accuracy = np.mean(scores.argmax(axis=1) == self._answers)
        return float(accuracy), float(-scores[known, self._answers[known]].mean())

    def fitted_model(self, params: dict[str, Any], state: State) -> EchoStateClassifier:
        """The classifier that has the weights of `state`."""
        model = self._configure(params | {"n_epochs": int(state["epoch"])})
        return model.adopt(self._classes, self._encode(model).prepared.scorer, state)

    def _configure(self, params: dict[str, Any]) -> EchoStateClassifier:
        model: EchoStateClassifier = clone(self._model).set_params(**params)
        return model

    def _encode(self, model: EchoStateClassifier) -> _Encoding:
        others = [getattr(model, name, None) for name in ("mirror", "augment", "class_weight")]
        key = repr([_settings(model.make_encoder(self._seed)), model.share() < 1, others])
        if key not in self._encodings:
            prepared = model.prepare(self._X, self._labels, self._seed)
            batches = prepared.scorer.read(self._held_out) if self._held_out else ()
            shorten = prepared.scorer.encoder.shorten
            held_out = [([*map(shorten, states)], reading) for states, reading in batches]
            self._encodings[key] = _Encoding(prepared, held_out)
            if len(self._encodings) > _ENCODINGS_KEPT:
                self._encodings.popitem(last=False)
        return self._encodings[key]


def _settings(estimator: Any) -> dict[str, Any]:
    """Every setting, nested ones too: scikit-learn's own `repr` shortens long ones."""
    settings = estimator.get_params(deep=True)
    return {name: value for name, value in settings.items() if not hasattr(value, "get_params")}


def _study_text(model: EchoStateClassifier) -> str:
    """The settings as studies of format 1 list them, which a study must match to be resumed."""
    settings = _settings(model)
    for name in ("n_filters", "kernel_sizes", "learning_rate", "n_epochs"):
        settings[name] = model.setting(name)
    if isinstance(model, SOConvESNClassifier):
        del settings["n_jobs"]  # It changes no result.
        settings["cnn_share"] = model.share() if model.cnn_share is None else model.cnn_share
        if model.skeleton and isinstance(model.views, str):
            settings["views"] = list(BodySignals.VIEWS)
        if model.reservoir != "sorn":
            settings["vigilance"] = 0.05  # It is unused, and stored studies list this value.
    unlisted = (FORMAT_1_READING | {"class_weight": None, "trim_padding": False}).items()
    listed = {name: value for name, value in settings.items() if (name, value) not in unlisted}
    if not hasattr(model, "tuner"):
        listed["tuner"] = None
    return repr(dict(sorted(listed.items())))
