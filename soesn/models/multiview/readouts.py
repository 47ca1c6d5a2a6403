"""Turn echo states into what the two readouts learn from, and fit the closed-form one."""

import math
from dataclasses import dataclass
from typing import Self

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
_FEW_IMAGES, _WIDEST_STEP = 3, 3  # In a large class, an image of every third recording will do.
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
    n_values = len(X) * (n_copies + mirror / _WIDEST_STEP) * n_features
    first, *others = _deal(labels, math.ceil(n_values / _MOST_FEATURES))

    # The first part, which is usually all, also serves the CNNs and makes every choice.
    part, for_cnn = X.subset(first), _for_cnn(encoder, labels[first])
    rows = _Rows.empty(labels[first], n_copies, mirror, n_features)
    states, profiled = copier.encode(part, rows.copies[0], for_cnn)
    confidence, tie = _choose(copier, part, rows, profiled)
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
        part, rows = X.subset(indices), _Rows.empty(labels[indices], 1, mirror, n_features)
        copier.encode(part, rows.copies[0])
        if mirror:
            copier.encode(part.subset(rows.imaged), rows.images, mirrored=True)
        more = rows.fit_ridge([0], confidence.sided, tie)
        ridge.weights[:] += (more.weights - ridge.weights) / count
        ridge.intercepts[:] += (more.intercepts - ridge.intercepts) / count
    return Prepared(Scorer(known, encoder, ridge, confidence), states, cnn_labels)


@dataclass(frozen=True, eq=False)
class _Rows:
    """What a ridge regression is fitted to: copies of the recordings, then some mirror images."""

    labels: Integers
    imaged: Integers  # the recordings that have a mirror image
    features: Floats
    copies: Floats  # (copies, recordings, features); this and `images` are views of `features`
    images: Floats

    @classmethod
    def empty(cls, labels: Integers, n_copies: int, mirror: bool, n_features: int) -> Self:
        steps = np.clip(np.bincount(labels) // _FEW_IMAGES, 1, _WIDEST_STEP)
        turns = pd.Series(labels).groupby(labels).cumcount()
        imaged = np.flatnonzero(mirror & (turns % steps[labels] == 0))
        features = np.empty((n_copies * len(labels) + len(imaged), n_features), np.float32)
        copies, images = np.split(features, [n_copies * len(labels)])
        return cls(labels, imaged, features, copies.reshape(n_copies, len(labels), -1), images)

    def fit_ridge(
        self, sides: list[int], sided: NDArray[np.bool_], tie: float
    ) -> CovarianceReadout:
        """Fit, which overwrites the features. `sides` marks the copies that are mirrored."""
        # A recording of a sided class stands in for its image, which would teach the wrong label.
        misleading = sided[self.labels[self.imaged]]
        self.images[misleading] = self.copies[0, self.imaged[misleading]]
        labels = np.append(np.tile(self.labels, len(sides)), self.labels[self.imaged])
        each_side = np.append(np.repeat(sides, len(self.labels)), np.ones_like(self.imaged))
        return CovarianceReadout.fit(self.features, labels, each_side, tie)


def _choose(copier: Copier, X: Checked, rows: _Rows, profiled: Array) -> tuple[Confidence, float]:
    """Fill in the mirror images. Calibrate, and choose how far an image keeps its class."""
    people = pd.factorize(pd.Series(X.people, dtype=object), use_na_sentinel=False)[0]
    imaged, own = rows.imaged, thinned(rows.copies[0], _FEW_FEATURES)
    if not imaged.size:
        return Confidence.fit(own[None], profiled[None], rows.labels, people, imaged), 0.0
    # Without an image, a recording is its own second side.
    features, profiles = np.stack([own, own]), np.stack([profiled, profiled])
    _, profiles[1, imaged] = copier.encode(X.subset(imaged), rows.images, mirrored=True)
    features[1, imaged] = thinned(rows.images, _FEW_FEATURES)
    confidence = Confidence.fit(features, profiles, rows.labels, people, imaged)
    free = imaged[~confidence.sided[rows.labels[imaged]]]
    return confidence, _choose_tie(features, rows.labels, free)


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
