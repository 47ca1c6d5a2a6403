"""The self-organizing reservoir network (Lee & Loo §3.2.1, Eq. 1–10)."""

import math
from typing import Literal, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from soesn._utils.types import Array
from soesn.checks import MAX_NEURONS, check_count, check_frames, check_number
from soesn.distances import WORD, aligned, below, column_blocks, lowest_bit, measure

Pruning = Literal["idle", "all"] | None


class SORN(BaseEstimator):
    """Grow a graph of typical poses in one pass over the frames, in the order given.

    A frame within the vigilance of its nearest node pulls that node towards itself (Eq. 8), and
    links it to the second nearest if that one is within the vigilance too (Eq. 9, 10). Any other
    frame becomes a new node (Eq. 2, 3). Every `ceil(n_nodes / 10)` frames, nodes with no edge
    are pruned.

    Parameters
    ----------
    n_nodes
        N. Learning stops when the graph has this many nodes. It may end with fewer.
    vigilance
        V of Eq. 7, a *squared* distance: square metres for skeletons.
    learning_rate
        ε of Eq. 8.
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

    Attributes
    ----------
    centroids_ : (nodes, channels)
        C, the position of each node.
    edges_ : (nodes, nodes) of bool
        E, symmetric and with an empty diagonal.
    n_frames_seen_ : int
        The frames visited before learning stopped.

    Examples
    --------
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
    ) -> None:
        self.n_nodes = n_nodes
        self.vigilance = vigilance
        self.learning_rate = learning_rate
        self.noise = noise
        self.pruning = pruning
        self.random_noise = random_noise
        self.random_state = random_state

    def fit(self, frames: ArrayLike, y: None = None) -> Self:
        """Learn from `frames` of shape `(frames, channels)`."""
        n_nodes = check_count("n_nodes", self.n_nodes, high=MAX_NEURONS)
        vigilance = check_number("vigilance", self.vigilance)
        learning_rate = check_number("SORN's learning_rate", self.learning_rate, zero=True, high=1)
        noise = check_number("noise", self.noise, zero=True)
        if self.pruning not in ("idle", "all", None):
            raise ValueError(f"pruning must be 'idle', 'all' or None, found {self.pruning!r}")
        inputs = check_frames(frames)
        period = math.ceil(n_nodes / 10) if self.pruning else len(inputs) + 1
        shift = noise / np.arange(1.0, len(inputs) + 1)[:, None] ** 2
        if self.random_noise:
            shift = shift * np.random.default_rng(self.random_state).normal(size=inputs.shape)
        self.centroids_, self.edges_, self.n_frames_seen_ = _grow(
            inputs + shift, n_nodes, vigilance, learning_rate, period, self.pruning == "idle"
        )
        return self


@njit(cache=True)
def _grow(
    frames: Array, n_nodes: int, vigilance: float, learning_rate: float, period: int, spare: bool
) -> tuple[Array, NDArray[np.bool_], int]:
    # Node i is nodes[i // WORD, :, i % WORD]. An empty place holds NaN, which is near to nothing.
    n_channels = frames.shape[1]
    nodes = column_blocks(np.full((n_nodes, n_channels), np.nan))
    edges = np.zeros((n_nodes, n_nodes), np.bool_)
    degrees, spared = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.bool_)
    squares, limit = aligned(WORD, 0.0), np.nextafter(vigilance, np.inf)
    size = 0
    for t in range(len(frames)):
        frame = frames[t]
        best, second, best_distance, second_distance = -1, -1, np.inf, np.inf
        for word in range(-(-size // WORD)):
            measure(frame, nodes[word], squares)
            near = below(squares, limit)
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                if squares[lane] < best_distance:
                    second, second_distance = best, best_distance
                    best, best_distance = word * WORD + lane, squares[lane]
                elif squares[lane] < second_distance:
                    second, second_distance = word * WORD + lane, squares[lane]

        if best < 0:
            best, size = size, size + 1
            for channel in range(n_channels):
                nodes[best // WORD, channel, best % WORD] = frame[channel]
        else:
            for channel in range(n_channels):
                at = (best // WORD, channel, best % WORD)
                nodes[at] += learning_rate * (frame[channel] - nodes[at])
        if second >= 0:
            _rewire(nodes, edges, degrees, best, second)

        spared[best] = spare
        if size == n_nodes:
            break
        if (t + 1) % period == 0:
            size = _prune(nodes, edges, degrees, spared, size, best)

    centroids = np.empty((size, n_channels))
    for node in range(size):
        for channel in range(n_channels):
            centroids[node, channel] = nodes[node // WORD, channel, node % WORD]
    return centroids, edges[:size, :size].copy(), t + 1


@njit(cache=True, inline="always")
def _distance(nodes: Array, i: int, j: int) -> float:
    total = 0.0
    for channel in range(nodes.shape[1]):
        total += (nodes[i // WORD, channel, i % WORD] - nodes[j // WORD, channel, j % WORD]) ** 2
    return total


@njit(cache=True, inline="always")
def _rewire(
    nodes: Array, edges: NDArray[np.bool_], degrees: NDArray[np.int64], best: int, second: int
) -> None:
    """Link `best` to `second` (Eq. 9), and cut its other edges that are no shorter (Eq. 10)."""
    if not edges[best, second]:
        edges[best, second] = edges[second, best] = True
        degrees[best] += 1
        degrees[second] += 1
    n_others, node = degrees[best] - 1, 0
    reach = _distance(nodes, best, second) if n_others else 0.0
    while n_others:
        # Eq. 10 holds for n = s too, and would delete the edge just made.
        if edges[best, node] and node != second:
            n_others -= 1
            if reach <= _distance(nodes, best, node):
                edges[best, node] = edges[node, best] = False
                degrees[best] -= 1
                degrees[node] -= 1
        node += 1


@njit(cache=True)
def _prune(
    nodes: Array,
    edges: NDArray[np.bool_],
    degrees: NDArray[np.int64],
    spared: NDArray[np.bool_],
    size: int,
    last_used: int,
) -> int:
    """Close up the nodes that are spared or have an edge, in order, and return their number."""
    n_kept = 0
    for node in range(size):
        spared[node] |= degrees[node] > 0
        n_kept += spared[node]
    spared[last_used] |= n_kept == 0
    place = 0
    for node in range(size):
        if spared[node] and place < node:
            # The node that stood in this place has no edge left.
            for channel in range(nodes.shape[1]):
                value = nodes[node // WORD, channel, node % WORD]
                nodes[place // WORD, channel, place % WORD] = value
            degrees[place], degrees[node] = degrees[node], 0
            for other in range(size):
                if edges[node, other]:
                    edges[place, other] = edges[other, place] = True
                    edges[node, other] = edges[other, node] = False
        place += spared[node]
        spared[node] = False
    for node in range(place, size):
        nodes[node // WORD, :, node % WORD] = np.nan
    return place
