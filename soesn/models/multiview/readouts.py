"""Turn echo states into what the two readouts learn from, and fit the closed-form one."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from soesn._utils.types import Array, Floats, Integers
from soesn.checks import Checked, check_weights
from soesn.models.base import Prepared
from soesn.models.multiview.confidence import Confidence, thinned
from soesn.models.multiview.copies import Copier
from soesn.models.multiview.covariance import (
    CovarianceReadout,
    count_features,
    leans_both_ways,
    mirror_harm,
)
from soesn.models.multiview.views import ViewEncoder
from soesn.models.scorer import Scorer
from soesn.models.training_data import TrainingData

_WEAK_TIE, _STRONG_TIE = 0.25, 0.9
_CLEAR_GAIN, _CLEAR_HARM, _TIE_SAMPLE = 0.8, 1.2, 600
_FEW_IMAGES, _WIDEST_STEP = 3, 3  # At first a large class gets an image of every third recording.
_FEW_ERRORS = 0.03
_FEW_FEATURES = 3000  # to make choices on: they are quicker than all, and score alike
_CNN_COPIES, _RIDGE_COPIES = 11, 3  # distorted ones
_COPIED_STATES = 50_000_000  # 0.6 GB with their packed forms; a large dataset gets fewer copies
_MOST_STATES = 80_000_000  # Past this the CNNs learn from a sample of the recordings.
_MOST_FEATURES = 70_000_000  # Past this the ridge regression is a mean over parts of the data.


def prepare(
    encoder: ViewEncoder,
    X: Checked,
    labels: Integers,
    known: TrainingData,
    *,
    with_ridge: bool,
    mirror: bool,
    augment: bool,
    n_jobs: int,
) -> Prepared:
    """Fit `encoder` to `X`. Only bodies are mirrored and augmented."""
    encoder.fit(X, labels)
    known, copier = known.with_traits(X, encoder.skeleton), Copier(encoder, n_jobs)
    if not with_ridge and not encoder.skeleton:
        some = _for_cnn(encoder, labels)
        states, _ = copier.encode(X.subset(some), None, range(len(some)))
        return Prepared(Scorer(known, encoder), states, labels[some])
    n_features = count_features(encoder.blocks_)
    check_weights("ridge regression", n_features * (int(labels.max()) + 1))
    mirror, n_distorted = mirror and encoder.has_mirror_image, 0
    if encoder.skeleton and augment:
        affordable = _COPIED_STATES // (len(X) * encoder.n_frames_ * sum(encoder.group_sizes_))
        n_distorted = int(np.clip(affordable - 1, 0, _CNN_COPIES))
    n_copies = 1 + min(n_distorted, _RIDGE_COPIES)
    n_values = len(X) * (n_copies + mirror) * n_features
    first, *others = _deal(labels, math.ceil(n_values / _MOST_FEATURES))

    # The first part, which is usually all, also serves the CNNs and makes every choice.
    part, for_cnn = X.subset(first), _for_cnn(encoder, labels[first])
    rows = _Rows(part, labels[first], n_copies, n_features)
    states, profiled = copier.encode(part, rows.copies[0], for_cnn)
    if mirror:
        rows.add_images(copier, of_all=False)
    confidence, tie, error = rows.choose(profiled)
    # More images help only where people use either side, and there are errors left to mend.
    if image_all := tie == _STRONG_TIE and error > _FEW_ERRORS:
        rows.add_images(copier, of_all=True)
        confidence, tie, _ = rows.choose(profiled)
    free, sides = ~confidence.sided[rows.labels], [0]
    for copy in range(1, 1 + n_distorted):
        sides.append(int(tie == _STRONG_TIE and copy % 2 == 1))
        features = rows.copies[copy] if copy < n_copies else None
        seed = [encoder.random_state or 0, copy]
        states += copier.encode(part, features, for_cnn, free & bool(sides[-1]), seed)[0]
    cnn_labels = rows.labels[for_cnn]
    if not with_ridge:
        return Prepared(Scorer(known, encoder), states, cnn_labels)

    ridge = rows.fit_ridge(sides[:n_copies], confidence.sided, tie)
    for count, indices in enumerate(others, start=2):
        rows = _Rows(X.subset(indices), labels[indices], 1, n_features)
        copier.encode(rows.X, rows.copies[0])
        if mirror:
            rows.add_images(copier, image_all)
        more = rows.fit_ridge([0], confidence.sided, tie)
        ridge.weights[:] += (more.weights - ridge.weights) / count
        ridge.intercepts[:] += (more.intercepts - ridge.intercepts) / count
    return Prepared(Scorer(known, encoder, ridge, confidence), states, cnn_labels)


class _Rows:
    """What a ridge regression is fitted to: copies of the recordings, then some mirror images."""

    def __init__(self, X: Checked, labels: Integers, n_copies: int, n_features: int) -> None:
        self.X, self.labels, self.imaged = X, labels, labels[:0]
        self._features = np.empty(((n_copies + 1) * len(X), n_features), np.float32)
        *self.copies, self._images = np.split(self._features, n_copies + 1)
        self._image_profiles: list[Array] = []

    def add_images(self, copier: Copier, of_all: bool) -> None:
        """Encode the mirror images of all recordings, or of a few from each class."""
        steps = np.clip(np.bincount(self.labels) // _FEW_IMAGES, 1, _WIDEST_STEP)
        turns = pd.Series(self.labels).groupby(self.labels).cumcount()
        new = np.setdiff1d(np.flatnonzero(of_all | (turns % steps[self.labels] == 0)), self.imaged)
        if new.size:
            free_rows = self._images[len(self.imaged) :]
            self._image_profiles += [*copier.encode(self.X.subset(new), free_rows, (), True)[1]]
            self.imaged = np.append(self.imaged, new)

    def choose(self, profiled: Array) -> tuple[Confidence, float, float]:
        """Calibrate, and choose how far an image keeps its class. Also give the held-out error."""
        people = pd.factorize(pd.Series(self.X.people, dtype=object), use_na_sentinel=False)[0]
        imaged, n_sides = self.imaged, 1 + bool(self.imaged.size)
        # Without an image, a recording is its own second side.
        features = np.stack([thinned(self.copies[0], _FEW_FEATURES)] * n_sides)
        profiles = np.stack([profiled] * n_sides)
        if imaged.size:
            features[1, imaged] = thinned(self._images[: len(imaged)], _FEW_FEATURES)
            profiles[1, imaged] = self._image_profiles
        confidence, is_wrong = Confidence.fit(features, profiles, self.labels, people, imaged)
        free = imaged[~confidence.sided[self.labels[imaged]]]
        error = is_wrong[imaged].sum() / max(len(imaged), 1)
        return confidence, _choose_tie(features, self.labels, free), error

    def fit_ridge(
        self, sides: list[int], sided: NDArray[np.bool_], tie: float
    ) -> CovarianceReadout:
        """Fit, which overwrites the features. `sides` marks the copies that are mirrored."""
        # A recording of a sided class stands in for its image, which would teach the wrong label.
        misleading = np.flatnonzero(sided[self.labels[self.imaged]])
        self._images[misleading] = self.copies[0][self.imaged[misleading]]
        labels = np.append(np.tile(self.labels, len(sides)), self.labels[self.imaged])
        each_side = np.append(np.repeat(sides, len(self.labels)), np.ones_like(self.imaged))
        return CovarianceReadout.fit(self._features[: len(labels)], labels, each_side, tie)


def _deal(labels: Integers, n_parts: int) -> list[Integers]:
    """Deal each class into parts. One with too few recordings to go round is dealt again."""
    classes = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    parts = ([own[part % len(own) :: n_parts] for own in classes] for part in range(n_parts))
    return [np.sort(np.concatenate(part)) for part in parts]


def _for_cnn(encoder: ViewEncoder, labels: Integers) -> Integers:
    """The recordings that the CNNs learn from: all, or a sample if their states pass the limit."""
    usual = np.zeros((encoder.pad_to or encoder.n_frames_, 1), np.float32)
    n_states = len(labels) * len(encoder.shorten(usual)) * sum(encoder.group_sizes_)
    return _deal(labels, math.ceil(n_states / _MOST_STATES))[0]


def _choose_tie(features: Floats, labels: Integers, free: Integers) -> float:
    """How far a mirror image keeps its class, from both sides of the `free` sequences."""
    if len(np.unique(labels[free])) < 2:
        return 0.0
    some = free[np.argsort(labels[free], kind="stable")][:: math.ceil(len(free) / _TIE_SAMPLE)]
    own, mirrored = features[:, some]
    classes = np.unique(labels[some], return_inverse=True)[1]
    harm = mirror_harm(own, mirrored, classes, _STRONG_TIE) if classes.any() else np.inf
    if harm > _CLEAR_HARM:
        return 0.0  # The side helps to tell these classes apart.
    either_side = harm < _CLEAR_GAIN or leans_both_ways(own, mirrored, classes)
    return _STRONG_TIE if either_side else _WEAK_TIE
