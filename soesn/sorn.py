"""The self-organizing reservoir network (Lee & Loo §3.2.1, Eq. 1–10)."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from soesn._utils.jit import compiled
from soesn._utils.types import Array
from soesn.checks import (
    MAX_NEURONS,
    check_choice,
    check_count,
    check_flag,
    check_frames,
    check_number,
)

Pruning = Literal["idle", "all"] | None
Distance = Literal["squared", "euclidean"]
Flags = NDArray[np.bool_]

_MORE_PASSES = 20  # By the last, the vigilance is two millionths of what it was.


class SORN(BaseEstimator):
    """Grow a graph of typical poses by passing over the frames, in the order given.

    A frame within the vigilance of its nearest node pulls that node towards itself (Eq. 8), and
    links it to the second nearest if that one is within the vigilance too (Eq. 9, 10). Any other
    frame becomes a new node (Eq. 2, 3). Every `ceil(n_nodes / 10)` frames, nodes with no edge
    are pruned.

    Parameters
    ----------
    n_nodes
        The paper's N: learning stops when the graph has this many nodes. If the frames run out
        first, it ends with fewer, unless `top_up` is set.
    vigilance
        V of Eq. 7. By default it is a *squared* distance: square metres for skeletons.
    learning_rate
        ε of Eq. 8: the share of the way that a node moves towards a frame that it wins.
    noise
        η of Eq. 1. As printed, frame t (from 1) is shifted by η / t² on every channel.
    pruning
        The paper prunes nodes with no edge by a "least-recently-used policy". "idle" reads that
        as those that won no frame since the last pruning. "all" takes the others too, unless
        none would remain. None never prunes, which lets most graphs reach `n_nodes`.
    random_noise
        Multiply that shift by standard normal draws.
    random_state
        Seeds those draws. Without them SORN is deterministic.
    distance
        What the vigilance bounds. Eq. 4 and 7 print the "squared" distance, while the paper's
        text calls it "euclidean". Both rank the nodes alike, so "euclidean" with V is "squared"
        with V².
    directed
        Let Eq. 9 and 10 set and clear only the edge from the nearest node, E[b, n], and not
        E[n, b] too. A node with an edge in either direction is safe from pruning.
    top_up
        If the frames run out before there are `n_nodes`, pass over them again without pruning.
        Each pass after the second halves the vigilance. Only data with too few distinct frames
        then ends with fewer nodes.

    Attributes
    ----------
    centroids_ : (nodes, channels)
        C, the position of each node.
    edges_ : (nodes, nodes) of bool
        E, with an empty diagonal. It is symmetric unless `directed`.
    n_frames_seen_ : int
        The frames visited before learning stopped.
    n_passes_ : int
        The passes over the frames that were begun.

    Examples
    --------
    >>> from soesn import SORN
    >>> sorn = SORN(n_nodes=30, vigilance=1.0, noise=0.0).fit([[0.0], [1.5], [0.7]])
    >>> sorn.centroids_.ravel()
    array([0.35, 1.5 ])
    >>> bool(sorn.edges_[0, 1])
    True
    """

    def __init__(
        self,
        n_nodes: int = 36,
        vigilance: float = 0.05,
        learning_rate: float = 0.5,
        noise: float = 0.1,
        pruning: Pruning = "idle",
        random_noise: bool = False,
        random_state: int | None = None,
        distance: Distance = "squared",
        directed: bool = False,
        top_up: bool = False,
    ) -> None:
        self.n_nodes = n_nodes
        self.vigilance = vigilance
        self.learning_rate = learning_rate
        self.noise = noise
        self.pruning = pruning
        self.random_noise = random_noise
        self.random_state = random_state
        self.distance = distance
        self.directed = directed
        self.top_up = top_up

    def fit(self, frames: ArrayLike, y: None = None) -> Self:
        """Learn from `frames` of shape `(frames, channels)`."""
        n_nodes = check_count("n_nodes", self.n_nodes, high=MAX_NEURONS)
        vigilance = check_number("vigilance", self.vigilance)
        learning_rate = check_number("SORN's learning_rate", self.learning_rate, zero=True, high=1)
        noise = check_number("noise", self.noise, zero=True)
        check_choice("pruning", self.pruning, ["idle", "all", None])
        check_choice("distance", self.distance, ["squared", "euclidean"])
        directed = check_flag("directed", self.directed)
        more_passes = _MORE_PASSES if check_flag("top_up", self.top_up) else 0
        inputs = check_frames(frames)

        shift = noise / np.arange(1.0, len(inputs) + 1)[:, None] ** 2
        if self.random_noise:
            shift = shift * np.random.default_rng(self.random_state).normal(size=inputs.shape)
        noisy = inputs + shift  # Eq. 1

        C, E = np.empty((n_nodes, inputs.shape[1])), np.zeros((n_nodes, n_nodes), np.bool_)
        size = self.n_frames_seen_ = self.n_passes_ = 0
        while size < n_nodes and self.n_passes_ <= more_passes:
            prunes = self.pruning is not None and self.n_passes_ == 0
            size, n_seen = _grow(
                noisy,
                C,
                E,
                size,
                vigilance if self.distance == "squared" else vigilance * vigilance,
                learning_rate,
                directed,
                period=math.ceil(n_nodes / 10) if prunes else len(inputs) + 1,
                spare_winners=self.pruning == "idle",
            )
            self.n_frames_seen_ += n_seen
            self.n_passes_ += 1
            if self.n_passes_ > 1:
                vigilance /= 2
        self.centroids_, self.edges_ = C[:size].copy(), E[:size, :size].copy()
        return self


@compiled()
def _grow(
    frames: Array,
    C: Array,
    E: Flags,
    size: int,
    vigilance: float,
    learning_rate: float,
    directed: bool,
    period: int,
    spare_winners: bool,
) -> tuple[int, int]:
    """One pass, which changes the graph: the first `size` of the centroids C and edges E.

    Returns the new size K, and the number of frames seen.
    """
    n_nodes = len(C)
    spared = np.zeros(n_nodes, np.bool_)
    for t, z in enumerate(frames):
        best, second = _matches(z, C[:size], vigilance)
        if best < 0:
            best, size = size, size + 1  # Eq. 2
            for channel in range(len(z)):
                C[best, channel] = z[channel]  # Eq. 3
        else:
            for channel in range(len(z)):
                C[best, channel] += learning_rate * (z[channel] - C[best, channel])  # Eq. 8
        if second >= 0:
            # Eq. 10 holds for n = s too, and would delete the new edge, so that is set last.
            for n in range(size):
                if E[best, n] and _k(C[best], C[second]) <= _k(C[best], C[n]):  # Eq. 10
                    _set_edge(E, best, n, False, directed)
            _set_edge(E, best, second, True, directed)  # Eq. 9

        spared[best] = spare_winners
        if size == n_nodes:
            break
        if (t + 1) % period == 0:
            size = _prune(C[:size], E[:size, :size], spared[:size], best)
            spared[:] = False
    return size, t + 1


@compiled(inline="always")
def _k(z: Array, w: Array) -> float:
    """The squared distance of Eq. 4."""
    total = 0.0
    for channel in range(len(z)):
        total += (z[channel] - w[channel]) ** 2
    return total


@compiled()
def _matches(z: Array, C: Array, vigilance: float) -> tuple[int, int]:
    """The nearest and the second nearest node, or -1 for one that is outside the vigilance."""
    best, second, to_best, to_second = -1, -1, np.inf, np.inf
    for node in range(len(C)):
        distance = _k(z, C[node])
        if distance <= vigilance:  # Eq. 7
            if distance < to_best:  # Eq. 5
                second, to_second = best, to_best
                best, to_best = node, distance
            elif distance < to_second:  # Eq. 6
                second, to_second = node, distance
    return best, second


@compiled(inline="always")
def _set_edge(E: Flags, source: int, target: int, present: bool, directed: bool) -> None:
    E[source, target] = present
    if not directed:
        E[target, source] = present


@compiled()
def _prune(C: Array, E: Flags, spared: Flags, last_used: int) -> int:
    """Move the nodes that are spared or have an edge to the front, and return their number."""
    kept = [node for node in range(len(C)) if spared[node] or E[node].any() or E[:, node].any()]
    if not kept:
        kept.append(last_used)
    if len(kept) < len(C):
        for place, node in enumerate(kept):
            for channel in range(C.shape[1]):
                C[place, channel] = C[node, channel]
            for other_place, other in enumerate(kept):
                E[place, other_place] = E[node, other]
        E[len(kept) :] = False
        E[:, len(kept) :] = False
    return len(kept)
