"""Encode one version of the training recordings: as they are, mirrored, or distorted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soesn._utils.threads import in_chunks
from soesn._utils.types import Array, Floats, Integers
from soesn.checks import Checked
from soesn.models.multiview.clips import distort
from soesn.models.multiview.confidence import profiles
from soesn.models.multiview.covariance import log_covariances
from soesn.models.multiview.views import ViewEncoder


@dataclass(frozen=True, eq=False)
class Copier:
    """Turns recordings into what the readouts learn from, on `n_jobs` threads."""

    encoder: ViewEncoder
    n_jobs: int

    def encode(
        self,
        X: Checked,
        features: Floats | None,
        for_cnn: ArrayLike = (),
        mirrored: ArrayLike = False,
        seed: list[int] | None = None,
    ) -> tuple[list[Floats], Array]:
        """Fill in the ridge's `features`. Return the states of the rows `for_cnn`, and profiles.

        `mirrored` holds for all recordings or for each. With a `seed`, they are distorted.
        """
        sides = np.broadcast_to(mirrored, len(X))
        is_for_cnn = np.isin(np.arange(len(X)), for_cnn)

        def work(chunk: Integers) -> Iterator[tuple[int, Floats | None, Array]]:
            for side in np.unique(sides[chunk]):
                for rows, batch in self._batches(X, chunk[sides[chunk] == side], side, seed):
                    if features is not None:
                        features[rows] = log_covariances(batch, self.encoder.blocks_)
                    for row, states, profile in zip(rows, batch, profiles(batch), strict=True):
                        kept = self.encoder.shorten(states).copy() if is_for_cnn[row] else None
                        yield row, kept, profile

        _, states, profiled = zip(*sorted(in_chunks(work, len(X), self.n_jobs)), strict=True)
        return [each for each in states if each is not None], np.array(profiled)

    def _batches(
        self, X: Checked, rows: Integers, mirrored: bool, seed: list[int] | None
    ) -> Iterator[tuple[Integers, Floats]]:
        for clips, durations in self.encoder.clip_batches(X.subset(rows)):
            if seed is not None:
                clips = distort(clips, np.random.default_rng([*seed, rows[0]]))
            yield rows[: len(clips)], self.encoder.encode(clips, durations, mirrored, np.float32)
            rows = rows[len(clips) :]
