"""Turn echo states into what the two readouts learn from, and fit the closed-form one."""

from collections.abc import Iterable

import numpy as np

from soesn._utils.types import Array, Floats, Integers
from soesn.checks import check_weights
from soesn.models.base import Prepared
from soesn.models.multiview.covariance import (
    CovarianceReadout,
    count_features,
    leans_both_ways,
    log_covariances,
    mirror_harm,
)
from soesn.models.multiview.views import ViewEncoder

_WEAK_TIE, _STRONG_TIE = 0.25, 0.9
_CLEAR_GAIN, _CLEAR_HARM, _TIE_SAMPLE = 0.8, 1.2, 600
_UNEVEN, _N_FOLDS = 2, 4
_CNN_COPIES, _RIDGE_COPIES = 11, 3  # distorted ones
_COPIED_STATES = 50_000_000  # 0.6 GB with their packed forms; a large dataset gets fewer copies


def prepare(
    encoder: ViewEncoder,
    X: list[Array],
    labels: Integers,
    *,
    with_ridge: bool,
    mirror: bool,
    augment: bool,
) -> Prepared:
    """Fit `encoder` to `X`. Only bodies are mirrored and augmented."""
    if not with_ridge and not encoder.skeleton:
        return Prepared(encoder, None, list(map(encoder.shorten, encoder.fit_transform(X, labels))))
    n, n_features = len(X), count_features(encoder.fit(X, labels).blocks_)
    check_weights("ridge regression", n_features * (int(labels.max()) + 1))
    mirror = mirror and encoder.has_mirror_image
    n_distorted = 0
    if encoder.skeleton and augment:
        affordable = _COPIED_STATES // (n * encoder.n_frames_ * sum(encoder.group_sizes_))
        n_distorted = int(np.clip(affordable - 1, 0, _CNN_COPIES))
    n_ridge_copies = 1 + mirror + min(n_distorted, _RIDGE_COPIES)
    features = np.empty((n_ridge_copies, n, n_features), np.float32)
    sides: list[bool] = []

    def take(batches: Iterable[list[Floats]], mirrored: bool) -> list[Floats]:
        """The CNN's states for one copy of `X`. The first few copies serve the ridge too."""
        states: list[Floats] = []
        for batch in batches:
            if len(sides) < n_ridge_copies:
                rows = slice(len(states), len(states) + len(batch))
                features[len(sides), rows] = log_covariances(batch, encoder.blocks_)
            states += map(encoder.shorten, batch)
        sides.append(mirrored)
        return states

    states, tie = take(encoder.batches(X), False), 0.0
    if mirror:
        take(encoder.batches(X, mirrored=True), True)
        tie = _choose_tie(features[:2], labels)
    rng = np.random.default_rng([encoder.random_state or 0, 1])
    for copy in range(n_distorted):
        mirrored = tie == _STRONG_TIE and copy % 2 == 0
        states += take(encoder.batches(X, mirrored, rng), mirrored)
    if not with_ridge:
        return Prepared(encoder, None, states)
    ridge = _fit_ridge(features, labels, np.array(sides[:n_ridge_copies], np.int64), tie)
    return Prepared(encoder, ridge, states)


def _choose_tie(features: Floats, labels: Integers) -> float:
    """How far a mirror image keeps its class, from the features of both sides."""
    some = np.argsort(labels, kind="stable")[:: -(-len(labels) // _TIE_SAMPLE)]
    own, mirrored = features[:, some]
    classes = np.unique(labels[some], return_inverse=True)[1]
    harm = mirror_harm(own, mirrored, classes, _STRONG_TIE) if classes.any() else np.inf
    if harm > _CLEAR_HARM:
        return 0.0  # The side is part of the label, as in "wave left" and "wave right".
    either_side = harm < _CLEAR_GAIN or leans_both_ways(own, mirrored, classes)
    return _STRONG_TIE if either_side else _WEAK_TIE


def _fit_ridge(
    features: Floats, labels: Integers, sides: Integers, tie: float
) -> CovarianceReadout:
    """Fit to `(copies, sequences, features)`, which is overwritten.

    Ridge regression all but never predicts a rare class. So if the classes are uneven, each score
    is shifted to be zero midway between its class and the others, as cross-validation finds them.
    """

    def fit(rows: Floats, own: Integers) -> CovarianceReadout:
        flat = rows.reshape(-1, rows.shape[2])
        return CovarianceReadout.fit(flat, np.tile(own, len(rows)), np.repeat(sides, len(own)), tie)

    counts = np.bincount(labels)
    testable = counts > 1
    if testable.sum() < 2 or counts.max() <= _UNEVEN * counts[testable].min():
        return fit(features, labels)
    turns = np.argsort(np.argsort(labels, kind="stable")) % _N_FOLDS
    scores = np.zeros((len(labels), len(counts)))
    for turn in range(_N_FOLDS):
        out = (turns == turn) & testable[labels]
        scores[out] = fit(features.compress(~out, axis=1), labels[~out]).scores(features[0, out])
    means = np.array([scores[labels == c].mean(axis=0)[testable] for c in np.flatnonzero(testable)])
    others = (means.sum(axis=0) - np.diag(means)) / (len(means) - 1)
    middles = (np.diag(means) + others) / 2
    ridge = fit(features, labels)
    ridge.intercepts[testable] -= middles - middles.mean()
    return ridge
