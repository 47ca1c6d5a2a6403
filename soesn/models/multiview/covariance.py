"""The closed-form readout: ridge regression on the logarithm of the echo states' covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from soesn._utils.jit import compiled
from soesn._utils.types import Array, Floats, Integers

MAX_BLOCK = 512
N_SQUARINGS = 13
PENALTY = 0.1  # of a training row's mean squared distance from the mean
SHARD = 2200  # rows solved for at once; more are swept, so that time grows linearly
_SWEEPS = 4


def log_covariances(states: Sequence[Floats] | Floats, blocks: Sequence[Integers]) -> Floats:
    """For each sequence, the upper triangles of the soft logarithm of each block's covariance.

    C is the mean of x xᵀ over the frames, for the n neurons x of a block. With
    Q = I − C / (tr C + n), the soft logarithm is the sum of I − Q^(2^k) over k < `N_SQUARINGS`.
    Each term adds about 1 to the eigenvalues above a threshold, and the threshold halves from term
    to term. So the sum follows log₂ C, needs no eigenvectors, and is finite for a singular C.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.models.multiview.covariance import log_covariances
    >>> states = np.array([[1, 0], [-1, 0]], np.float32)  # the second neuron is silent
    >>> log_covariances([states], [np.arange(2)]).round()
    array([[8., 0., 0.]], dtype=float32)
    """
    frames = np.concatenate(states, dtype=np.float32)
    starts = np.cumsum([0, *map(len, states)])
    return np.hstack([_block_features(frames.take(block, axis=1), starts) for block in blocks])


def count_features(blocks: Sequence[Integers]) -> int:
    """The length of a row of `log_covariances`. A block past the limit is refused."""
    if (largest := max(map(len, blocks))) > MAX_BLOCK:
        raise ValueError(
            f"a part has {largest:,} states; the limit for ridge regression is {MAX_BLOCK}"
        )
    return sum(len(block) * (len(block) + 1) // 2 for block in blocks)


def leans_both_ways(features: Floats, mirrored: Floats, labels: Integers) -> bool:
    """Whether over 2% of the sequences use the other side than the rest of their class does."""
    leanings = features - mirrored
    others = (_class_means(leanings, labels) * np.bincount(labels)[:, None])[labels] - leanings
    sizes = np.linalg.norm(leanings, axis=1) * np.linalg.norm(others, axis=1)
    return bool(np.mean(np.einsum("nf,nf->n", leanings, others) < -0.1 * sizes) > 0.02)


def mirror_harm(features: Floats, mirrored: Floats, labels: Integers, tie: float) -> float:
    """How many times the squared error grows if mirror images are tied to their labels.

    The error is each sequence's, had neither it nor its image been trained on.
    """
    n = len(labels)
    rows, sides = np.vstack([features, mirrored]), np.repeat([0, 1], n)
    _standardise(rows, np.tile(labels, 2), sides)
    products = (rows @ rows.T).astype(np.float64)
    targets = np.tile(_targets(labels), (2, 1))
    pairs = np.arange(2 * n).reshape(2, n).T  # the rows of a sequence and of its image

    def error(tie: float) -> float:
        system = products * np.where(sides[:, None] == sides, 1, tie) + PENALTY * np.eye(2 * n)
        inverse = linalg.inv(system)
        # Leaving rows out has a closed form: solve with their block of the inverse.
        blocks = inverse[pairs[:, :, None], pairs[:, None, :]]
        residuals = np.linalg.solve(blocks, (inverse @ targets)[pairs])
        return float(np.sum(residuals[:, 0] ** 2))

    return error(tie) / error(0)


@dataclass(frozen=True, eq=False)
class CovarianceReadout:
    """One linear score for each class, from `log_covariances`.

    Attributes
    ----------
    weights : (classes, features)
    intercepts : (classes,)
    centre : (features,)
        The features of an average training recording. Files before format 4 have None.
    """

    weights: Floats
    intercepts: Array
    centre: Floats | None = None

    @classmethod
    def fit(cls, features: Floats, labels: Integers, sides: Integers, tie: float) -> Self:
        """Fit to rows of `features`, which is overwritten. `sides` is 1 for a mirror image, else 0.

        The two sides are two tasks that share part of their weights: none at `tie` 0, all at 1.
        Each feature is first scaled by the share of its variance that lies between the classes.
        """
        mean, scale = _standardise(features, labels, sides)
        targets = _targets(labels)
        n_classes = targets.shape[1]

        ties = np.array([[1, tie], [tie, 1]], np.float32)
        n_shards = -(-len(features) // SHARD)
        shards: list[Integers | slice] = [slice(None)]  # A slice copies nothing.
        if n_shards > 1:
            order = np.random.default_rng(0).permutation(len(features))
            shards = [*np.array_split(order, n_shards)]
        factors = []
        for shard in shards:
            rows = features[shard]
            system = (rows @ rows.T * ties[np.ix_(sides[shard], sides[shard])]).astype(np.float64)
            factors.append(linalg.cho_factor(system + PENALTY * np.eye(len(rows))))

        # Block Gauss-Seidel on the dual problem. With one shard, one sweep solves it exactly.
        duals = np.zeros_like(targets)
        weights = np.zeros((features.shape[1], 2 * n_classes), np.float32)
        for _ in range(_SWEEPS if n_shards > 1 else 1):
            for shard, factor in zip(shards, factors, strict=True):
                rows, side = features[shard], sides[shard]
                errors = targets[shard] - PENALTY * duals[shard]
                if n_shards > 1:  # Otherwise the weights are still zero.
                    errors -= (rows @ weights).reshape(len(rows), 2, -1)[np.arange(len(rows)), side]
                step = linalg.cho_solve(factor, errors)
                duals[shard] += step
                shared = ties[side, :, None] * step[:, None].astype(np.float32)
                weights += rows.T @ shared.reshape(len(rows), -1)
        unscaled = np.ascontiguousarray(weights[:, :n_classes].T * scale, np.float32)
        return cls(unscaled, -(unscaled @ mean), mean.astype(np.float32))

    def scores(self, features: Floats) -> Array:
        """The `(sequences, classes)` scores, each computed on its own."""
        return np.asarray((self.weights @ features[:, :, None])[:, :, 0] + self.intercepts)

    def trace(self, states: Floats, blocks: Sequence[Integers], direction: Array) -> Array:
        """Split `scores @ direction` among the frames and neurons of `states`.

        A block adds tr(W L) to the score, where L is the soft logarithm of C. As L = L C⁺ C, and C
        is a mean over frames, frame x adds xᵀ W L C⁺ x divided by the number of frames. From each
        neuron, what it adds for an average recording is taken away, evenly over the frames.
        """
        shares, first = np.zeros(states.shape), 0
        (features,) = log_covariances([states], blocks)
        centre = np.zeros_like(features) if self.centre is None else self.centre
        triangles = np.stack([direction @ self.weights, features, centre])
        for block in blocks:
            upper, x = np.triu_indices(len(block)), states[:, block].astype(np.float64)
            matrices = np.zeros((3, len(block), len(block)))
            matrices[:, upper[0], upper[1]] = triangles[:, first : first + len(upper[0])]
            first += len(upper[0])
            matrices += matrices.swapaxes(1, 2)
            matrices[:, np.eye(len(block), dtype=bool)] /= np.sqrt(2)
            w, log, usual = matrices
            form = w @ log @ np.linalg.pinv(x.T @ x, rcond=1e-6, hermitian=True) / 2
            shares[:, block] += x * (x @ (form + form.T) / 2)
            shares[:, block] -= (w * usual).sum(axis=1) / 2 / len(x)
        return shares


def _targets(labels: Integers) -> Array:
    """One column for each class, which sum to zero in every row."""
    n_classes = labels.max() + 1
    return np.asarray(np.eye(n_classes)[labels] - 1 / n_classes)


def _standardise(features: Floats, labels: Integers, sides: Integers) -> tuple[Array, Array]:
    """Centre between the classes and scale by the variance between them, in place. Return both."""
    own_side = _class_means(features, labels, among=sides == 0).astype(np.float64)
    mean = _class_means(features, labels).mean(axis=0, dtype=np.float64)
    features -= mean.astype(np.float32)
    spread = np.einsum("nf,nf->f", features, features) / len(features)
    scale = own_side.var(axis=0) / (spread + 1e-6)
    scale /= np.sqrt(spread @ scale**2) or 1.0
    features *= scale.astype(np.float32)
    return mean, scale


def _class_means(features: Floats, labels: Integers, among: ArrayLike = True) -> Floats:
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels].T * np.asarray(among, np.float32)
    return np.asarray(members / members.sum(axis=1, keepdims=True) @ features)


@compiled(nogil=True)
def _block_features(frames: Floats, starts: Integers) -> Floats:
    """One block's share of `log_covariances`, for sequences that lie end to end in `frames`."""
    n = frames.shape[1]
    features = np.empty((len(starts) - 1, n * (n + 1) // 2), np.float32)
    log = np.empty((n, n), np.float32)
    power, square = np.empty_like(log), np.empty_like(log)
    for sequence, row in enumerate(features):
        _soft_logarithm(frames[starts[sequence] : starts[sequence + 1]], log, power, square)
        at = 0
        for i in range(n):
            log[i, i] *= np.sqrt(0.5)  # Keeps the distance between two matrices as it is in full.
            for j in range(i, n):
                row[at] = log[i, j]
                at += 1
    return features


@compiled(error_model="numpy")
def _soft_logarithm(x: Floats, log: Floats, power: Floats, square: Floats) -> None:
    """Fill in `log`. The other two matrices are room to work in."""
    n_frames, n = x.shape
    np.dot(x.T, x, square)  # C, times the number of frames
    factor = np.float32(1 / (np.trace(square) + n * n_frames))
    logs, powers, squares = log.ravel(), power.ravel(), square.ravel()
    for i in range(n * n):
        logs[i] = squares[i] * factor
        powers[i] = -logs[i]
    for i in range(n):
        power[i, i] += 1  # Q
        log[i, i] += N_SQUARINGS - 1  # the I of every later term
    for _ in range(1, N_SQUARINGS):
        np.dot(power, power, square)
        for i in range(n * n):
            # High powers of Q fade into subnormal numbers, which are very slow.
            powers[i] = squares[i] if abs(squares[i]) > np.float32(1e-15) else np.float32(0)
            logs[i] -= powers[i]
