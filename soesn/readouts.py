"""Turn echo states into what the two readouts learn from, and fit the closed-form one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from soesn.checks import Array, Sequences, check_weights
from soesn.covariance import CovarianceReadout, count_features, log_covariances, on_either_side
from soesn.encoder import EchoStateEncoder
from soesn.kernel import Floats, Integers
from soesn.views import ViewEncoder

_WEAK_TIE, _STRONG_TIE = 0.25, 0.9
_CNN_COPIES, _RIDGE_COPIES = 11, 3  # distorted ones
_COPIED_STATES = (
    50_000_000  # with the CNN's packed forms, 0.6 GB; a large dataset gets fewer copies
)


class Prepared(NamedTuple):
    """All that is fitted before the CNN, and one or more copies of the states that it trains on."""

    encoder: EchoStateEncoder
    ridge: CovarianceReadout | None
    states: list[Floats]


def prepare(
    encoder: EchoStateEncoder,
    X: Sequence[ArrayLike],
    labels: Integers,
    *,
    with_ridge: bool,
    mirror: bool,
    augment: bool,
) -> Prepared:
    """Fit `encoder` to `X`. Only bodies in a `ViewEncoder` are mirrored and augmented."""
    if not with_ridge and not isinstance(encoder, ViewEncoder):
        return Prepared(encoder, None, encoder.fit_transform(X))
    n, n_features = len(X), count_features(encoder.fit(X).blocks_)
    check_weights("ridge regression", n_features * (int(labels.max()) + 1))
    body = encoder if isinstance(encoder, ViewEncoder) and encoder.skeleton else None
    mirror = mirror and body is not None and body.has_mirror_image
    n_distorted = 0
    if body and augment:
        affordable = _COPIED_STATES // (n * body.n_frames_ * sum(body.group_sizes_))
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

    states, either_side = take(encoder.batches(X), False), False
    if body and mirror:
        take(body.batches(X, mirrored=True), True)
        either_side = on_either_side(features[0], features[1], labels)
    rng = np.random.default_rng([encoder.random_state or 0, 1])
    for copy in range(n_distorted):
        assert body
        mirrored = either_side and copy % 2 == 0
        states += take(body.batches(X, mirrored, rng), mirrored)
    if not with_ridge:
        return Prepared(encoder, None, states)
    ridge = CovarianceReadout.fit(
        features.reshape(-1, n_features),
        np.tile(labels, n_ridge_copies),
        np.repeat(sides[:n_ridge_copies], n).astype(np.int64),
        _STRONG_TIE if either_side else _WEAK_TIE,
    )
    return Prepared(encoder, ridge, states)


def read(
    encoder: EchoStateEncoder, ridge: CovarianceReadout | None, X: Sequences
) -> Iterable[tuple[list[Floats], Array | None]]:
    """Batch by batch: what the CNN reads of each sequence, and the ridge regression's scores."""
    for batch in encoder.batches(X):
        scores = ridge.scores(log_covariances(batch, encoder.blocks_)) if ridge else None
        yield list(map(encoder.shorten, batch)), scores
