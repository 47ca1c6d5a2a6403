"""The closed-form readout: ridge regression on the logarithm of the echo states' covariance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import linalg

from soesn._cpu import simd
from soesn._cpu.simd import address, load
from soesn._utils.types import Array, Floats, Integers

MAX_BLOCK = 512
N_SQUARINGS = 13
PENALTY = 0.2  # of a training row's mean squared distance from the mean
SHARD = 2200  # rows solved for at once; more are swept, so that time grows linearly
_SWEEPS = 4
_WIDTH = 2 * simd.LANES


def log_covariances(states: Sequence[Floats], blocks: Sequence[Integers]) -> Floats:
    """For each sequence, the upper triangles of the soft logarithm of each block's covariance.

    C is the mean of x xᵀ over the frames, for the n neurons x of a block. With
    Q = I − C / (tr C + n), the soft logarithm is the sum of I − Q^(2^k) over k < `N_SQUARINGS`.
    Each term adds about 1 to the eigenvalues above a threshold, and the threshold halves from term
    to term. So the sum follows log₂ C, needs no eigenvectors, and is finite for a singular C.

    Examples
    --------
    >>> states = np.array([[1, 0], [-1, 0]], np.float32)  # the second neuron is silent
    >>> log_covariances([states], [np.arange(2)]).round()
    array([[8., 0., 0.]], dtype=float32)
    """
    frames = np.concatenate(states, dtype=np.float32)
    starts = np.cumsum([0, *map(len, states)])
    columns = np.arange(frames.shape[1])[np.concatenate(blocks)]  # refuses one out of range
    return _log_covariances(frames, starts, columns, np.array([len(block) for block in blocks]))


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

    def error(tie: float) -> float:
        system = products * np.where(sides[:, None] == sides, 1, tie) + PENALTY * np.eye(2 * n)
        inverse = linalg.inv(system)
        own, image = np.split(inverse @ targets, 2)
        a, b, c = (
            np.diag(part)[:, None] for part in (inverse[:n], inverse[:n, n:], inverse[n:, n:])
        )
        return float(np.sum(((c * own - b * image) / (a * c - b**2)) ** 2))

    return error(tie) / error(0)


@dataclass(frozen=True, eq=False)
class CovarianceReadout:
    """One linear score for each class, from `log_covariances`.

    Attributes
    ----------
    weights : (classes, features)
    intercepts : (classes,)
    """

    weights: Floats
    intercepts: Array

    @classmethod
    def fit(cls, features: Floats, labels: Integers, sides: Integers, tie: float) -> Self:
        """Fit to rows of `features`, which is overwritten. `sides` is 1 for a mirror image, else 0.

        The two sides are two tasks that share part of their weights: none at `tie` 0, all at 1.
        Each feature is first scaled by its correlation ratio with the class.
        """
        mean, scale = _standardise(features, labels, sides)
        targets = _targets(labels)
        n_classes = targets.shape[1]

        ties = np.array([[1, tie], [tie, 1]], np.float32)
        n_shards = -(-len(features) // SHARD)
        shards = np.array_split(np.random.default_rng(0).permutation(len(features)), n_shards)
        factors = []
        for shard in shards:
            rows = features[shard]
            system = (rows @ rows.T * ties[np.ix_(sides[shard], sides[shard])]).astype(np.float64)
            factors.append(linalg.cho_factor(system + PENALTY * np.eye(len(shard))))

        # Block Gauss-Seidel on the dual problem. With one shard, one sweep solves it exactly.
        duals = np.zeros_like(targets)
        weights = np.zeros((features.shape[1], 2 * n_classes), np.float32)
        for _ in range(_SWEEPS if n_shards > 1 else 1):
            for shard, factor in zip(shards, factors, strict=True):
                rows, side = features[shard], sides[shard]
                fitted = (rows @ weights).reshape(len(shard), 2, -1)[np.arange(len(shard)), side]
                errors = targets[shard] - fitted - PENALTY * duals[shard]
                step = linalg.cho_solve(factor, errors)
                duals[shard] += step
                shared = ties[side, :, None] * step[:, None].astype(np.float32)
                weights += rows.T @ shared.reshape(len(shard), -1)
        unscaled = np.ascontiguousarray(weights[:, :n_classes].T * scale, np.float32)
        return cls(unscaled, -(unscaled @ mean))

    def scores(self, features: Floats) -> Array:
        """The `(sequences, classes)` scores, each computed on its own."""
        return np.asarray((self.weights @ features[:, :, None])[:, :, 0] + self.intercepts)

    def trace(self, states: Floats, blocks: Sequence[Integers], direction: Array) -> Array:
        """Split `scores @ direction`, less its intercept, among the frames and neurons of `states`.

        A block adds tr(W L) to the score, where L is the soft logarithm of C. As L = L C⁺ C, and C
        is a mean over frames, frame x adds xᵀ W L C⁺ x divided by the number of frames.
        """
        shares, first = np.zeros(states.shape), 0
        pairs = np.stack([direction @ self.weights, log_covariances([states], blocks)[0]])
        for block in blocks:
            upper, x = _upper_triangle(len(block)), states[:, block].astype(np.float64)
            matrices = np.zeros((2, len(block), len(block)))
            matrices[:, upper[0], upper[1]] = pairs[:, first : first + len(upper[0])]
            first += len(upper[0])
            matrices += matrices.swapaxes(1, 2)
            matrices[:, np.eye(len(block), dtype=bool)] /= np.sqrt(2)
            w, log = matrices
            form = w @ log @ np.linalg.pinv(x.T @ x, rcond=1e-6, hermitian=True) / 2
            shares[:, block] += x * (x @ (form + form.T) / 2)
        return shares


def _targets(labels: Integers) -> Array:
    """One column for each class, which sum to zero in every row."""
    n_classes = labels.max() + 1
    return np.asarray(np.eye(n_classes)[labels] - 1 / n_classes)


def _standardise(features: Floats, labels: Integers, sides: Integers) -> tuple[Array, Array]:
    """Centre between the classes and scale by the correlation ratio, in place. Return both."""
    own_side = _class_means(features, labels, among=sides == 0).astype(np.float64)
    mean = _class_means(features, labels).mean(axis=0, dtype=np.float64)
    features -= mean.astype(np.float32)
    spread = np.einsum("nf,nf->f", features, features) / len(features)
    scale = np.sqrt(own_side.var(axis=0) / (spread + 1e-6))
    scale /= np.sqrt(spread @ scale**2) or 1.0
    features *= scale.astype(np.float32)
    return mean, scale


def _class_means(features: Floats, labels: Integers, among: ArrayLike = True) -> Floats:
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels].T * np.asarray(among, np.float32)
    return np.asarray(members / members.sum(axis=1, keepdims=True) @ features)


@cache
def _upper_triangle(size: int) -> tuple[Integers, ...]:
    return np.triu_indices(size)


@njit(cache=True, inline="always")
def _gram(source: simd.Pointer, n_rows: int, size: int, stride: int, target: simd.Pointer) -> None:
    """target = sourceᵀ source, for matrices whose rows are `stride` apart and padded with zeros."""
    for j in range(0, size, _WIDTH):
        for i in range(0, size, 4):
            a0 = a1 = a2 = a3 = simd.keep_first(load(source, 0, _WIDTH), 0, 0.0)
            for row in range(0, n_rows * stride, stride):
                values = load(source, row + j, _WIDTH)
                a0 += values * source[row + i]
                a1 += values * source[row + i + 1]
                a2 += values * source[row + i + 2]
                a3 += values * source[row + i + 3]
            # High powers of Q fade into subnormal numbers, which are very slow.
            simd.store(target, i * stride + j, simd.flush(a0, 1e-15))
            simd.store(target, (i + 1) * stride + j, simd.flush(a1, 1e-15))
            simd.store(target, (i + 2) * stride + j, simd.flush(a2, 1e-15))
            simd.store(target, (i + 3) * stride + j, simd.flush(a3, 1e-15))


@njit(cache=True, nogil=True, error_model="numpy")
def _log_covariances(
    frames: Floats, starts: Integers, columns: Integers, sizes: Integers
) -> Floats:
    features = np.empty((len(starts) - 1, (sizes * (sizes + 1) // 2).sum()), np.float32)
    longest, first_column, first_feature = np.diff(starts).max(), 0, 0
    for n in sizes:
        stride = (n + _WIDTH - 1) // _WIDTH * _WIDTH
        chosen = np.zeros((longest, stride), np.float32)
        work = np.zeros((3, stride * stride), np.float32)
        power, square, total = address(work[0]), address(work[1]), address(work[2])
        for s in range(len(features)):
            n_frames = starts[s + 1] - starts[s]
            for t in range(n_frames):
                for i in range(n):
                    chosen[t, i] = frames[starts[s] + t, columns[first_column + i]]
            _gram(address(chosen), n_frames, n, stride, power)
            ceiling = np.float32(n * n_frames)
            for i in range(n):
                ceiling += power[i * stride + i]
            for j in range(0, n * stride, _WIDTH):
                scaled = load(power, j, _WIDTH) * (-1 / ceiling)
                simd.store(power, j, scaled)
                simd.store(total, j, simd.keep_first(scaled, 0, 0.0))
            for i in range(n):
                power[i * stride + i] += 1
            for k in range(N_SQUARINGS):
                if k:
                    _gram(power, n, n, stride, square)
                    power, square = square, power
                for j in range(0, n * stride, _WIDTH):
                    simd.store(total, j, load(total, j, _WIDTH) - load(power, j, _WIDTH))
            at = first_feature
            for i in range(n):
                # The factor keeps the distance between two matrices as it is in full.
                features[s, at] = (total[i * stride + i] + N_SQUARINGS) * np.sqrt(0.5)
                for j in range(1, n - i):
                    features[s, at + j] = total[i * stride + i + j]
                at += n - i
        work[0, 0] = chosen[0, 0]  # Both must outlive their addresses.
        first_column += n
        first_feature += n * (n + 1) // 2
    return features
