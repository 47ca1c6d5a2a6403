"""Find the actions in recordings that nobody has cut into clips."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from soesn._utils.recordings import lost_frames
from soesn._utils.types import Array, Integers, Sequences
from soesn.checks import Checked, check_count, check_number, check_sequences, draw_seed
from soesn.models import storage
from soesn.models.windows import Run, RunningEncoder, window_means
from soesn.segments import Phases, runs
from soesn.skeleton import Skeleton

MAX_CLASSES = 100
MAX_WINDOW = 1024
MAX_DELAY = 10_000

FITTED = (
    "classes_",
    "columns_",
    "encoder_",
    "frame_shape_",
    "intercepts_",
    "phases_",
    "settings_",
    "weights_",
    "window_",
)
"""What a model file holds."""

_SHORTEST_WINDOW = 6
_N_PHASES = 6
_N_SHUFFLES = 2
_ROWS_A_WINDOW = 12  # training windows that begin within one window; closer ones add little
_SHRINKAGE = 0.4
_TEMPERATURE = 7.0  # Discriminant analysis is overconfident about new people.
_USUAL_WINDOW = 48  # In longer ones neighbouring frames say the same, so each counts for less.


@dataclass(eq=False, repr=False)
class ActionSegmenter(BaseEstimator):
    """Say which actions an untrimmed recording holds, and from when to when.

    Reservoirs run once along the recording. Linear discriminant analysis scores the phases of each
    action from their mean states in a window, and Viterbi's algorithm finds the best path through
    those phases. Training shuffles the actions of a recording, so as not to learn their order.

    `X` is a list of `(frames, joints, 3)` recordings, or with `skeleton=None` of
    `(frames, channels)` series. All must have one frame rate. NaN marks a missing value. A short
    gap in an action is bridged, and a long one is background.

    Parameters
    ----------
    skeleton
        The body parts, or None for any time series.
    background
        The label of the frames in which nothing of interest happens, or None if there are none.
    window
        How many frames are used to score each frame; half of them lie after it. By default it is
        1.4 times the median length of an action in training, and from 6 to 1,024.
    switch_cost
        The evidence, as a log-probability, that it takes to begin an action. Raise it if actions
        are found that did not happen, and lower it if brief ones are missed.
    random_state
        A seed fixes the result on one machine.

    Attributes
    ----------
    classes_ : (classes,)
        The labels, with the background among them.
    window_ : int
    columns_ : tuple of str
        The names of the joints or channels, if the training data had any.

    Examples
    --------
    >>> from soesn import ActionSegmenter, datasets
    >>> data = datasets.load("simulated_untrimmed")
    >>> model = ActionSegmenter(data.skeleton, random_state=0)
    >>> found = model.fit(data.X[:4], data.frame_labels[:4]).segments(data.X[-1])
    >>> list(found), len(found)
    (['label', 'start', 'stop', 'probability'], 8)
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    background: Any = "rest"
    window: int | None = None
    switch_cost: float = 12.0
    random_state: int | None = None

    def fit(self, X: Sequences, frame_labels: Iterable[ArrayLike]) -> Self:
        """Learn from recordings and, for each, an array with the label of every frame."""
        cost = check_number("switch_cost", self.switch_cost, zero=True)
        if self.window is not None:
            check_count("window", self.window, _SHORTEST_WINDOW, MAX_WINDOW)
        sequences = check_sequences(X)
        if self.skeleton:
            self.skeleton.check_shape(sequences[0].shape, "sequence 0")
        classes, labels = self._encode(_check_labels(frame_labels, sequences))
        background = None if self.background is None else classes.tolist().index(self.background)

        actions = pd.concat(map(runs, labels)).loc[lambda table: table.label != background]
        lengths = actions.stop - actions.start
        window = self.window or int(np.clip(1.4 * lengths.median(), _SHORTEST_WINDOW, MAX_WINDOW))
        n_phases = int(min(_N_PHASES, lengths.groupby(actions.label).median().min()))
        phases = Phases(len(classes), background, n_phases, cost)

        everywhere = np.concatenate(labels)
        seen = everywhere[~np.concatenate([lost_frames(x) for x in sequences])]
        for label in np.delete(classes, seen).tolist():
            raise ValueError(f"every frame with the label {label!r} is lost (all zeros or NaN)")
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        encoder = RunningEncoder.fit(sequences, everywhere, self.skeleton, rng)
        rows = _training_rows(encoder, sequences, labels, phases, window, rng)
        self.weights_, self.intercepts_ = _discriminants(rows, len(phases.owners))
        self.classes_, self.encoder_, self.phases_, self.window_ = classes, encoder, phases, window
        self.columns_, self.frame_shape_ = sequences.columns, sequences[0].shape[1:]
        self.settings_ = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            self.settings_["random_state"] = seed
        return self

    def predict(self, X: Sequences) -> list[NDArray[Any]]:
        """For each recording, the label of every frame."""
        return [self.classes_[self._decode(x)[0]] for x in self._checked(X)]

    def segments(self, x: ArrayLike) -> pd.DataFrame:
        """One recording's actions: `label`, `start`, `stop` (exclusive) and `probability`.

        The probability is the label's, averaged over the frames. It ranks segments by how clear
        they are, and is not calibrated. `.label.value_counts()` counts the repetitions.
        """
        path, probabilities = self._decode(self._checked([x])[0])
        found = runs(path)
        sums = np.add.reduceat(probabilities[np.arange(len(path)), path], found.start)
        found["probability"] = sums / (found.stop - found.start)
        found = found[found.label != self.phases_.background].reset_index(drop=True)
        return found.assign(label=self.classes_[found.label])

    def score(self, X: Sequences, frame_labels: Iterable[ArrayLike]) -> float:
        """The share of all frames that get the right label."""
        sequences = self._checked(X)
        actual = np.concatenate(_check_labels(frame_labels, sequences))
        return float(np.mean(np.concatenate(self.predict(sequences)) == actual))

    def stream(self, delay: int | None = None) -> "Stream":
        """Start to label a live recording, `delay` frames behind it.

        The delay is one window by default, and at least half of one. With a shorter delay, the
        start of an action is placed later. A delay as long as the recording gives the labels of
        `predict`.
        """
        check_is_fitted(self)
        delay = self.window_ if delay is None else delay
        return Stream(self, check_count("delay", delay, self.window_ // 2, MAX_DELAY))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, whole or not at all. `soesn.load` reads it."""
        check_is_fitted(self)
        storage.write({"segmenter": {name: getattr(self, name) for name in FITTED}}, path)

    def _checked(self, X: Sequences) -> Checked:
        check_is_fitted(self)
        return check_sequences(X, self.frame_shape_, self.columns_)

    def _encode(self, labels: list[NDArray[Any]]) -> tuple[NDArray[Any], list[Integers]]:
        """The sorted classes, and each frame's index among them."""
        indices, classes = pd.factorize(np.concatenate(labels), sort=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise ValueError(
                f"training needs from 2 to {MAX_CLASSES} labels, found {len(classes):,}: "
                f"{classes[:5].tolist()}"
            )
        if self.background is not None and self.background not in classes.tolist():
            raise ValueError(
                f"no frame has the background label {self.background!r}; pass one of "
                f"{classes.tolist()} as background=, or None if every frame is an action"
            )
        return classes, np.split(indices, np.cumsum([len(own) for own in labels])[:-1])

    def _decode(self, x: Array) -> tuple[Integers, Array]:
        """Each frame's class on the best path, and its probabilities of all classes."""
        totals, members = self.phases_.start(), np.eye(len(self.classes_))[self.phases_.owners]
        predecessors, probabilities = [], []
        for states, lost in Run(self.encoder_, self.window_).blocks(x, is_last=True):
            steps, scores = self._advance(totals, states, lost)
            predecessors.append(steps)
            probabilities.append(softmax(scores, axis=1) @ members)
        return self.phases_.trace_back(np.vstack(predecessors), totals), np.vstack(probabilities)

    def _advance(
        self, totals: Array, states: Array, lost: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int16], Array]:
        """Extend the paths by a block of frames. Return their predecessors, and the scores."""
        features = window_means(states, self.window_, np.arange(len(lost)))
        scores = ((features @ self.weights_).mean(axis=0) + self.intercepts_) / _TEMPERATURE
        scores[lost] = self.phases_.owners == self.phases_.background  # weak evidence for a pause
        return self.phases_.advance(totals, scores * _USUAL_WINDOW / self.window_), scores


class Stream:
    """A live recording, from `ActionSegmenter.stream`. Its memory does not grow.

    Attributes
    ----------
    delay
        How many frames later a frame's label is given. A label is never revised afterwards.

    Examples
    --------
    >>> from soesn import ActionSegmenter, datasets
    >>> data = datasets.load("simulated_untrimmed")
    >>> model = ActionSegmenter(data.skeleton, window=8, random_state=0)
    >>> stream = model.fit(data.X[:1], data.frame_labels[:1]).stream(delay=4)
    >>> [stream.push(frame) for frame in data.X[0][:6]], len(stream.flush())
    ([None, None, None, None, 'rest', 'rest'], 4)
    """

    _paths: NDArray[np.int8]
    _n_pushed: int

    def __init__(self, model: ActionSegmenter, delay: int) -> None:
        self._model, self.delay = copy(model), delay  # A later fit does not disturb it.
        self._restart()

    def push(self, frame: ArrayLike) -> Any:
        """Take the next frame. Return the label of the frame `delay` steps earlier.

        The first `delay` calls return None. A frame of NaN stands for one that was lost. A pandas
        Series is matched by its names.
        """
        shape = self._model.frame_shape_
        if isinstance(frame, pd.Series):
            piece = frame.infer_objects().to_frame().T
        elif (piece := np.ma.atleast_1d(frame)[None]).shape[1:] != shape:
            raise ValueError(f"a frame must have shape {shape}, found {piece.shape[1:]}")
        self._advance(self._model._checked([piece])[0], is_last=False)
        self._n_pushed += 1
        if self._n_pushed <= self.delay:
            return None
        label, self._paths = self._paths[0, self._totals.argmax()], self._paths[1:]
        return self._model.classes_.item(label)

    def flush(self) -> list[Any]:
        """End the recording, and return its remaining labels. The next push starts a new one."""
        self._advance(np.empty((0, *self._model.frame_shape_)), is_last=True)
        labels = self._model.classes_[self._paths[:, self._totals.argmax()]]
        self._restart()
        return list(labels.tolist())

    def _restart(self) -> None:
        self._run = Run(self._model.encoder_, self._model.window_)
        self._totals = self._model.phases_.start()
        # For each state, the classes that are not yet given out on the best path that ends there.
        self._paths = np.empty((0, len(self._totals)), np.int8)
        self._n_pushed = 0

    def _advance(self, piece: Array, is_last: bool) -> None:
        owners = self._model.phases_.owners
        for states, lost in self._run.blocks(piece, is_last):
            for predecessors in self._model._advance(self._totals, states, lost)[0]:
                self._paths = np.vstack([self._paths[:, predecessors], owners], dtype=np.int8)


def _check_labels(frame_labels: Iterable[ArrayLike], X: Checked) -> list[NDArray[Any]]:
    if frame_labels is None:
        raise ValueError(
            "frame_labels is None, but the segmenter needs a label for every frame; when you read "
            "the data, name the column that holds them with frame_label="
        )
    given = list(frame_labels)
    if len(given) != len(X):
        raise ValueError(f"X holds {len(X)} sequences, but frame_labels holds {len(given)} arrays")
    for i, (own, x) in enumerate(zip(given, X, strict=True)):
        if np.shape(own) != (len(x),):
            raise ValueError(
                f"sequence {i}: has {len(x)} frames, but its labels have shape {np.shape(own)}; "
                "the segmenter needs a label for every frame"
            )
        for frame in np.flatnonzero(pd.isna(pd.Series(own))):
            raise ValueError(f"sequence {i}: the label of frame {frame} is missing")
    return [np.asarray(own) for own in given]


def _training_rows(
    encoder: RunningEncoder,
    X: Checked,
    labels: list[Integers],
    phases: Phases,
    window: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Array, Integers]]:
    """Blocks of windows and their states, from recordings whose actions were shuffled."""
    step = max(1, window // _ROWS_A_WINDOW)
    for x, own in [*zip(X, labels, strict=True)] * _N_SHUFFLES:
        order = _shuffled(own, phases.background, rng)
        targets = phases.of(own)[order]
        for states, lost in Run(encoder, window).blocks(x[order], is_last=True):
            block, targets = np.split(targets, [len(lost)])
            chosen = np.arange(len(block)) % step == rng.integers(step)
            chosen |= ~np.isin(block, block[chosen])  # A short phase must not slip through.
            starts = np.flatnonzero(chosen & ~lost)
            yield window_means(states, window, starts), block[starts]


def _shuffled(labels: Integers, background: int | None, rng: np.random.Generator) -> Integers:
    """The frames with the actions in a random order. Each takes half of a pause beside it.

    The pauses at both ends stay there, or they would mark the first action and the last.
    """
    actions = runs(labels).loc[lambda table: table.label != background]
    starts, stops = actions.start.to_numpy(), actions.stop.to_numpy()
    cuts = np.r_[starts[:1], (stops[:-1] + starts[1:]) // 2, stops[-1:]]
    pieces = np.split(np.arange(len(labels)), cuts)
    pieces[1:-1] = [pieces[1 + i] for i in rng.permutation(len(actions))]
    return np.concatenate(pieces)


def _discriminants(rows: Iterable[tuple[Array, Integers]], n_states: int) -> tuple[Array, Array]:
    """Linear discriminant analysis of each view: the weights, and the mean of the intercepts.

    It works from running sums, where scikit-learn's would need all rows in memory.
    """
    scatter: Any = 0.0
    sums: Any = 0.0
    counts = np.zeros(n_states)
    for features, states in rows:
        scatter += np.array([view.T @ view for view in features])
        sums += features.swapaxes(1, 2) @ np.eye(n_states)[states]
        counts += np.bincount(states, minlength=n_states)
    counts = np.maximum(counts, 1)
    means = sums / counts
    weights = np.empty_like(means)
    for view, covariance in enumerate((scatter - sums @ means.swapaxes(1, 2)) / counts.sum()):
        sphere = (np.diag(covariance).mean() + 1e-9) * np.eye(len(covariance))
        shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * sphere
        weights[view] = linalg.cho_solve(linalg.cho_factor(shrunk), means[view])
    return weights, np.log(counts / counts.sum()) - (weights * means).sum(axis=1).mean(axis=0) / 2
