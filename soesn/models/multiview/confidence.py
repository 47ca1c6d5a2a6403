"""How far to trust the class scores, as learnt from training recordings that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from soesn._utils.types import Array, Floats, Integers
from soesn.models.multiview.covariance import CovarianceReadout

RIDGE_SCALE = 12.0  # brings the ridge's scores, which differ by up to 1, to the size of logits

_N_FOLDS = 5
_PROFILED_NEURONS = 300
_POOLED = 2  # the recordings that the variance within all classes counts for, in that of one
_SIDED = 0.6  # of the score that a class gives its own recordings
_SURE, _CLEARLY_BETTER = 0.6, 0.05  # on the scale of `Match.fit`
_TRUSTED, _MOST_REACH = (
    0.95,
    2.5,
)  # a share of the held-out distances, and a multiple of their median
_CHANCE_GAIN = 1.9  # in log-likelihood; scores of noise gain more in one fit out of forty
_FLAT = 0.5  # a slope that claims next to nothing, but lets the CNNs decide where the ridge cannot
_FEWEST = 12  # held-out recordings, to calibrate on
_FALL = 1.5  # the power of the distance by which trust falls


def profiles(states: Sequence[Floats] | Floats) -> Array:
    """For each sequence of a batch, the level, swing and speed of a sample of the neurons."""
    x = thinned(np.asarray(states), _PROFILED_NEURONS)
    swings = x.std(axis=1), np.diff(x, axis=1, prepend=x[:, :1]).std(axis=1)
    return np.hstack([x.mean(axis=1), np.log(np.hstack(swings) + 1e-3)], dtype=np.float64)


class Match(NamedTuple):
    """Each recording's ridge scores, and the distance of its profile from the best class's."""

    scores: Array
    distances: Array

    @property
    def fit(self) -> Array:
        """The best score, shifted to be 1 for a perfect example of a class."""
        return np.asarray(self.scores.max(axis=1) + 1 / self.scores.shape[1])

    @property
    def novelty(self) -> Array:
        """The distance, times the squared distance of the scores from a perfect example's."""
        n_classes = self.scores.shape[1]
        perfect = np.eye(n_classes)[self.scores.argmax(axis=1)] - 1 / n_classes
        return np.asarray(self.distances * np.sum((self.scores - perfect) ** 2, axis=1))

    def doubtful(self, reach: float) -> Integers:
        """The recordings that are worth a look in the mirror."""
        return np.flatnonzero((self.fit < _SURE) | (self.distances > reach))

    def take_better(
        self, rows: Integers, images: "Match", sided: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Of the mirror images of `rows`, take over and mark those that fit a class better.

        An image that only confirms the class may still show that the recording is near to it.
        """
        best = images.scores.argmax(axis=1)
        better = (images.fit > self.fit[rows] + _CLEARLY_BETTER) & ~sided[best]
        confirms = best == self.scores[rows].argmax(axis=1)
        taken = better | (confirms & (images.distances < self.distances[rows]))
        self.scores[rows[better]] = images.scores[better]
        self.distances[rows[taken]] = images.distances[taken]
        return np.asarray(better)


@dataclass(frozen=True, eq=False)
class ClassProfiles:
    """The mean and the variance of each class's `profiles`, as `(classes, values)`."""

    means: Array
    variances: Array

    @classmethod
    def fit(cls, rows: Array, labels: Integers) -> Self:
        """Learn from the profiles of labelled recordings."""
        members, counts = np.eye(labels.max() + 1)[labels].T, np.bincount(labels)[:, None]
        means = members @ rows / counts
        squares = members @ (rows - means[labels]) ** 2
        pooled = squares.sum(axis=0) / (counts - 1).sum() if counts.max() > 1 else rows.var(axis=0)
        return cls(means, (squares + _POOLED * pooled) / (counts - 1 + _POOLED) + 1e-4)

    def match(self, rows: Array, scores: Array) -> Match:
        """Hold each profile against the class of its best score: the mean of its squared z."""
        best = scores.argmax(axis=1)
        return Match(scores, np.mean((rows - self.means[best]) ** 2 / self.variances[best], axis=1))


@dataclass(frozen=True, eq=False)
class Confidence:
    """Turns class scores into calibrated logits: `trust * (slope * scores + offsets)`.

    Attributes
    ----------
    classes
        What distances are measured from.
    slope, offsets
        Fitted to the held-out scores. The offsets follow the logarithm of the class frequencies.
    sided : (classes,)
        Whether a class is the mirror image of another, as "wave left" is. Without mirror images,
        all count as sided.
    reach
        Past this distance from its class, the trust in a recording's scores falls.
    """

    classes: ClassProfiles
    slope: float
    offsets: Array
    sided: NDArray[np.bool_]
    reach: float

    @classmethod
    def fit(
        cls, features: Floats, rows: Array, labels: Integers, people: Integers, imaged: Integers
    ) -> tuple[Self, NDArray[np.bool_]]:
        """Learn from the ridge's `features` and from profiles, each `(sides, sequences, values)`.

        The first side is as recorded, and the second, if there is one, is mirrored in the rows
        `imaged`. Also mark the recordings that were held out and got a wrong label.
        """
        counts = np.bincount(labels)
        classes, sided = ClassProfiles.fit(rows[0], labels), np.ones(len(counts), bool)
        units = _units(labels, people)
        tested, (own, *mirrored) = _held_out(features, rows, labels, _folds(labels, units))
        if not tested.any():
            return cls(classes, RIDGE_SCALE, np.zeros(len(counts)), sided, np.inf), tested
        trusted, median = np.quantile(own.distances, [_TRUSTED, 0.5]).tolist()
        reach = max(min(trusted, _MOST_REACH * median), 1.0)
        for scores, distances in mirrored:
            both = np.isin(np.flatnonzero(tested), imaged)
            sided = _sided(own.scores[both], scores[both], labels[tested][both])
            some = own.doubtful(reach)
            own.take_better(some, Match(scores[some], distances[some]), sided)
        log_prior = np.log(counts / counts.sum())
        terms = np.stack(np.broadcast_arrays(own.scores, log_prior))
        terms = terms * _trust(own.distances, reach)[:, None]
        is_right = own.scores.argmax(axis=1) == labels[tested]
        dependence = _design_effect(is_right, labels[tested], units[tested])
        slope, weight = _calibrate(terms, labels[tested], dependence)
        is_wrong = tested.copy()
        is_wrong[tested] = ~is_right
        return cls(classes, slope, weight * log_prior, sided, reach), is_wrong

    def trust(self, distances: Array) -> Array:
        """1 among the training data, and falling towards 0 beyond it."""
        return _trust(distances, self.reach)


def _trust(distances: Array, reach: float) -> Array:
    return np.asarray(np.maximum(distances / reach, 1) ** -_FALL)


def thinned(values: Floats, most: int) -> Floats:
    """An even sample along the last axis."""
    return np.ascontiguousarray(values[..., :: -(-values.shape[-1] // most)])


def _held_out(
    features: Floats, rows: Array, labels: Integers, folds: Integers
) -> tuple[NDArray[np.bool_], list[Match]]:
    """Which recordings could be held out, and how each side of those then matched.

    The ridge is solved anew for each fold. The formula for leaving rows out of one solution would
    keep them in the scaling of the features, which knows their labels.
    """
    scores = np.zeros((*rows.shape[:2], labels.max() + 1))
    distances, tested = np.zeros(rows.shape[:2]), np.zeros(len(labels), bool)
    for fold in range(_N_FOLDS):
        out = (folds == fold) & np.isin(labels, labels[folds != fold])
        if not out.any():
            continue
        classes = ClassProfiles.fit(rows[0, ~out], labels[~out])
        ridge = CovarianceReadout.fit(features[0, ~out], labels[~out], 0 * labels[~out], tie=0)
        for side in range(len(rows)):
            match = classes.match(rows[side, out], ridge.scores(features[side, out]))
            scores[side, out], distances[side, out] = match
        tested |= out
    return tested, list(map(Match, scores[:, tested], distances[:, tested]))


def _units(labels: Integers, people: Integers) -> Integers:
    """What is held out together: a person or, in a class of only one person, a recording."""
    n_people = np.bincount(np.unique([labels, people], axis=1)[0])
    return np.where(n_people[labels] > 1, people, -1 - np.arange(len(labels)))


def _folds(labels: Integers, units: Integers) -> Integers:
    """Deal the units into folds, class by class."""
    order = np.argsort(labels, kind="stable")
    turns = {unit: turn for turn, unit in enumerate(dict.fromkeys(units[order]))}
    return np.array([turns[unit] % _N_FOLDS for unit in units])


def _sided(own: Array, mirrored: Array, labels: Integers) -> NDArray[np.bool_]:
    """Mark each pair of classes whose mirror images pass for one another."""
    members = np.eye(own.shape[1])[labels].T
    members /= np.maximum(members.sum(axis=1, keepdims=True), 1)
    usual, as_images = np.diag(members @ own), members @ mirrored
    passes = (as_images > _SIDED * usual) & (as_images > np.diag(as_images)[:, None])
    return np.asarray((passes & passes.T).any(axis=0))


def _design_effect(is_right: NDArray[np.bool_], labels: Integers, units: Integers) -> float:
    """How many recordings count as one, where repetitions are right or wrong together."""
    residuals = is_right - is_right.mean()
    sums = np.bincount(
        np.unique([labels, units], axis=1, return_inverse=True)[1].ravel(), residuals
    )
    return max(1.0, float(sums @ sums / (residuals @ residuals or 1.0)))


def _calibrate(terms: Array, labels: Integers, dependence: float) -> tuple[float, float]:
    """The factors of two `terms`, the scores and the log prior, with the least cross-entropy.

    To beat chance, the scores must gain `dependence` times what independent recordings must.
    """
    _, n, n_classes = terms.shape
    if n < _FEWEST or not np.ptp(labels):
        return RIDGE_SCALE, 0.0
    # As in Platt's scaling, soft targets keep a few faultless scores from claiming certainty.
    targets = (n * np.eye(n_classes)[labels] + 1 / n_classes) / (n + 1)

    def loss(factors: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(factors, terms, 1), axis=1)
        return -np.sum(targets * logs), np.sum((np.exp(logs) - targets) * terms, axis=(1, 2))

    flat, steep = (
        minimize(loss, [_FLAT, 1], jac=True, bounds=[(_FLAT, most), (-1, 1)])
        for most in (_FLAT, 100)
    )
    slope, weight = (steep if flat.fun - steep.fun > _CHANCE_GAIN * dependence else flat).x
    return float(slope), float(weight)
