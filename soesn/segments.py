"""From a score for every frame to segments: a hidden Markov model of actions and their phases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from soesn._utils.jit import compiled
from soesn._utils.types import Array, Integers

__all__ = ["Phases", "runs"]


def runs(labels: ArrayLike) -> pd.DataFrame:
    """Each stretch of equal labels: its `label`, `start` and `stop`, which is exclusive.

    Examples
    --------
    >>> from soesn.segments import runs
    >>> runs(["rest", "kick", "kick", "rest"]).to_numpy().tolist()
    [['rest', 0, 1], ['kick', 1, 3], ['rest', 3, 4]]
    """
    values = np.asarray(labels)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"expected one label for each frame, found shape {values.shape}")
    bounds = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])
    return pd.DataFrame({"label": values[bounds[:-1]], "start": bounds[:-1], "stop": bounds[1:]})


@dataclass(frozen=True, eq=False)
class Phases:
    """The states that a recording passes through: the background, and each action's phases.

    An action goes through its phases in order, for one frame or more each. After the last, any
    other action may begin at the same cost, so no order of actions is preferred. An action that is
    repeated passes through the background, which keeps the repetitions apart.

    Attributes
    ----------
    n_classes, background
        The classes are numbered from 0. The background is one of them, or None.
    n_phases
        The number of phases, and so of states, in each action.
    cost
        What a path loses when it begins an action, in the unit of the scores.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.segments import Phases
    >>> phases = Phases(n_classes=2, background=0, n_phases=2, cost=1)
    >>> states = phases.of([0, 1, 1, 1, 1, 0])
    >>> states.tolist(), phases.decode(np.eye(3)[states]).tolist()
    ([0, 1, 1, 2, 2, 0], [0, 1, 1, 1, 1, 0])
    """

    n_classes: int
    background: int | None
    n_phases: int
    cost: float

    @cached_property
    def owners(self) -> Integers:
        """The class of each state."""
        classes = np.arange(self.n_classes)
        return np.repeat(classes, np.where(classes == self.background, 1, self.n_phases))

    def of(self, labels: ArrayLike) -> Integers:
        """The state of each frame, if every run of a class is cut into phases of equal length."""
        table = runs(labels)
        label, start, stop = np.repeat(table.to_numpy(), table.stop - table.start, axis=0).T
        phase = (np.arange(len(label)) - start) * np.bincount(self.owners)[label] // (stop - start)
        return np.asarray(np.searchsorted(self.owners, label) + phase)

    def decode(self, scores: ArrayLike) -> Integers:
        """Each frame's class on the path with the highest sum of `(frames, states)` scores."""
        values = np.asarray(scores, np.float64)
        if values.shape[1:] != self.owners.shape or not np.isfinite(values).all():
            raise ValueError(
                f"expected finite scores of shape (frames, {len(self.owners)}), "
                f"found shape {values.shape}"
            )
        totals = self.start()
        return self.trace_back(self.advance(totals, values), totals)

    # The steps of `decode` (Viterbi's algorithm), which a stream takes a few frames at a time.

    def start(self) -> Array:
        """The best total that ends in each state, before any frame. An action may be under way."""
        return np.where(self.owners == self.background, 0.0, -self.cost)

    def advance(self, totals: Array, scores: Array) -> NDArray[np.int16]:
        """Update `totals` in place, and return each state's best predecessor at each frame."""
        return _advance(totals, scores, self._moves)

    def trace_back(self, predecessors: NDArray[np.int16], totals: Array) -> Integers:
        """The classes along the best path."""
        path, state = np.empty(len(predecessors), np.int64), totals.argmax()
        for t in reversed(range(len(path))):
            path[t], state = state, predecessors[t, state]
        return self.owners[path]

    @cached_property
    def _moves(self) -> Array:
        """What a path gains by going to the state of a row from that of a column."""
        same = self.owners[:, None] == self.owners
        first, last = np.diff(self.owners, prepend=-1) > 0, np.diff(self.owners, append=np.inf) > 0
        moves = np.where(first[:, None] & last & ~same, self.start()[:, None], -np.inf)
        moves[same & np.eye(len(same), k=-1, dtype=bool)] = 0
        np.fill_diagonal(moves, 0)
        return moves


@compiled(nogil=True)
def _advance(totals: Array, scores: Array, moves: Array) -> NDArray[np.int16]:
    predecessors = np.empty(scores.shape, np.int16)
    for t in range(len(scores)):
        before = totals - totals.max()  # so that an endless stream keeps its precision
        for state in range(len(totals)):
            ways = before + moves[state]
            predecessors[t, state] = best = ways.argmax()
            totals[state] = ways[best] + scores[t, state]
    return predecessors
