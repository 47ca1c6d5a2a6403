"""Turn echo states into what the two readouts learn from, and fit the closed-form one."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from soesn._utils.types import Array, Floats, Integers
from soesn.checks import Checked, check_weights
from soesn.models.base import Prepared
from soesn.models.multiview.confidence import Confidence, profiles
from soesn.models.multiview.covariance import (
    CovarianceReadout,
    count_features,
    leans_both_ways,
    log_covariances,
    mirror_harm,
)
from soesn.models.multiview.views import ViewEncoder
from soesn.models.scorer import Scorer
from soesn.models.training_data import TrainingData

_WEAK_TIE, _STRONG_TIE = 0.25, 0.9
_CLEAR_GAIN, _CLEAR_HARM, _TIE_SAMPLE = 0.8, 1.2, 600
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
) -> Prepared:
    """Fit `encoder` to `X`. Only bodies are mirrored and augmented."""
    encoder.fit(X, labels)
    known = known.with_traits(X, encoder.skeleton)
    if not with_ridge and not encoder.skeleton:
        some = _for_cnn(encoder, labels)
        return Prepared(Scorer(known, encoder), _encode(encoder, X.subset(some)), labels[some])
    n_features = count_features(encoder.blocks_)
    check_weights("ridge regression", n_features * (int(labels.max()) + 1))
    n_sides, n_distorted = 1 + (mirror and encoder.has_mirror_image), 0
    if encoder.skeleton and augment:
        affordable = _COPIED_STATES // (len(X) * encoder.n_frames_ * sum(encoder.group_sizes_))
        n_distorted = int(np.clip(affordable - 1, 0, _CNN_COPIES))
    n_copies = n_sides + min(n_distorted, _RIDGE_COPIES)
    first, *others = _deal(labels, math.ceil(len(X) * n_copies * n_features / _MOST_FEATURES))

    # The first part, which is usually all, also serves the CNNs and makes every choice.
    part, own = X.subset(first), labels[first]
    features = np.empty((n_copies, len(part), n_features), np.float32)
    for_cnn, sides = _for_cnn(encoder, own), list(range(n_sides))
    profiled: list[Array] = []
    states = _encode(encoder, part, features[0], for_cnn, profiled=profiled)
    if n_sides == 2:
        _encode(encoder, part, features[1], kept=(), mirrored=True, profiled=profiled)
    people = pd.factorize(pd.Series(part.people, dtype=object), use_na_sentinel=False)[0]
    confidence = Confidence.fit(
        features[:n_sides], np.reshape(profiled, (n_sides, len(part), -1)), own, people
    )
    free = ~confidence.sided[own]
    if n_sides == 2:  # A sided class stands in for its image, which would teach the wrong label.
        features[1, ~free] = features[0, ~free]
    tie = _choose_tie(features[:2], own, np.flatnonzero(free))
    rng = np.random.default_rng([encoder.random_state or 0, 1])
    for copy in range(n_distorted):
        sides.append(int(tie == _STRONG_TIE and copy % 2 == 0))
        rows = features[len(sides) - 1] if len(sides) <= n_copies else None
        states += _encode(encoder, part, rows, for_cnn, free & bool(sides[-1]), rng)
    if not with_ridge:
        return Prepared(Scorer(known, encoder), states, own[for_cnn])

    ridge = _fit_ridge(features, own, sides[:n_copies], tie)
    for count, indices in enumerate(others, start=2):
        features = np.empty((n_sides, len(indices), n_features), np.float32)
        for side in range(n_sides):
            mirrored = ~confidence.sided[labels[indices]] & bool(side)
            _encode(encoder, X.subset(indices), features[side], (), mirrored)
        more = _fit_ridge(features, labels[indices], sides[:n_sides], tie)
        ridge.weights[:] += (more.weights - ridge.weights) / count
        ridge.intercepts[:] += (more.intercepts - ridge.intercepts) / count
    return Prepared(Scorer(known, encoder, ridge, confidence), states, own[for_cnn])


def _encode(
    encoder: ViewEncoder,
    X: Checked,
    features: Floats | None = None,
    kept: Iterable[int] | None = None,
    mirrored: ArrayLike = False,
    rng: np.random.Generator | None = None,
    profiled: list[Array] | None = None,
) -> list[Floats]:
    """Fill in the ridge's `features`, and return the CNNs' states of the `kept` sequences.

    `mirrored` holds for all sequences or for each, and `rng` distorts them. Their profiles are
    added to `profiled`.
    """
    wanted, sides = set(range(len(X)) if kept is None else kept), np.broadcast_to(mirrored, len(X))
    states, done = [], 0
    for side, run in groupby(range(len(X)), lambda i: bool(sides[i])):
        for batch in encoder.batches(X.subset(run), side, rng):
            if features is not None:
                features[done : done + len(batch)] = log_covariances(batch, encoder.blocks_)
            if profiled is not None:
                profiled += list(profiles(batch))
            states += [encoder.shorten(s) for i, s in enumerate(batch, done) if i in wanted]
            done += len(batch)
    return states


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


def _fit_ridge(
    features: Floats, labels: Integers, sides: Sequence[int], tie: float
) -> CovarianceReadout:
    """Fit to `(copies, sequences, features)`, which is overwritten. Each copy has one side."""
    rows, each_side = features.reshape(-1, features.shape[2]), np.repeat(sides, len(labels))
    return CovarianceReadout.fit(rows, np.tile(labels, len(features)), each_side, tie)
