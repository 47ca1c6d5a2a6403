"""The way from a recording to its probabilities, on both sides of the CNN."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from soesn._utils.types import Array, Floats
from soesn.checks import Checked
from soesn.models.encoder import Encoder
from soesn.models.multiview.confidence import RIDGE_SCALE, Confidence, Match, profiles
from soesn.models.multiview.covariance import CovarianceReadout, log_covariances
from soesn.models.multiview.views import ViewEncoder
from soesn.models.training_data import TrainingData


class Reading(NamedTuple):
    """What is known of each recording of a batch before the CNN has seen it."""

    empty: NDArray[np.bool_]
    mirrored: NDArray[np.bool_]
    trust: Array
    ridge_scores: Array | None


@dataclass(frozen=True, eq=False)
class Scorer:
    """All of a fitted model but its CNN. A search shares one among its trials."""

    training_data: TrainingData
    encoder: Encoder
    ridge: CovarianceReadout | None = None
    confidence: Confidence | None = None

    def read(self, X: Checked) -> Iterator[tuple[list[Floats], Reading]]:
        """Batch by batch: the echo states of the side that is to be scored, and their reading."""
        first = 0
        for states in self.encoder.batches(X):
            batch = X.subset(range(first, first := first + len(states)))
            mirrored, trust, scores = np.zeros(len(batch), bool), np.ones(len(batch)), None
            if self.confidence:
                match = self.match(states)
                mirrored = self._turn_left_handers(batch, states, match)
                trust, scores = self.confidence.trust(match.distances), match.scores
            elif self.ridge:
                scores = self.ridge.scores(log_covariances(states, self.encoder.blocks_))
            yield states, Reading(self.training_data.empty(batch), mirrored, trust, scores)

    def match(self, states: list[Floats]) -> Match:
        """Hold echo states against the classes."""
        assert self.ridge
        assert self.confidence
        features = log_covariances(states, self.encoder.blocks_)
        return self.confidence.classes.match(profiles(states), self.ridge.scores(features))

    def factors(self, cnn_share: float) -> tuple[float, float]:
        """What the CNN's and the ridge regression's scores are multiplied by, at full trust."""
        slope = self.confidence.slope if self.confidence else RIDGE_SCALE
        return cnn_share * slope / RIDGE_SCALE, (1 - cnn_share) * slope

    def blend(self, cnn_scores: Array, reading: Reading, cnn_share: float) -> Array:
        """The model's log-probabilities, given the CNN's."""
        known, scores = self.training_data, cnn_scores
        if reading.ridge_scores is not None or known.balanced:
            cnn, ridge = self.factors(cnn_share)
            logits = cnn * cnn_scores + known.log_weights
            if reading.ridge_scores is not None:
                logits += ridge * reading.ridge_scores
            logits += self.confidence.offsets if self.confidence else 0
            scores = log_softmax(reading.trust[:, None] * logits, axis=1)
        return np.where(reading.empty[:, None], known.log_prior, scores)

    def _turn_left_handers(
        self, batch: Checked, states: list[Floats], match: Match
    ) -> NDArray[np.bool_]:
        """Put a mirror image that fits better in its recording's place in `states` and `match`."""
        assert self.confidence
        sided, turned = self.confidence.sided, np.zeros(len(batch), bool)
        doubtful = match.doubtful(self.confidence.reach)
        if sided.all() or not doubtful.size:
            return turned
        assert isinstance(self.encoder, ViewEncoder)
        images = [s for some in self.encoder.batches(batch.subset(doubtful), True) for s in some]
        turned[doubtful] = match.take_better(doubtful, self.match(images), sided)
        for i, image in zip(doubtful, images, strict=True):
            states[i] = image if turned[i] else states[i]
        return turned
