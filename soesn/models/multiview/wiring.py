"""Our reservoirs' weights: grown by SORN so that they cover the data, and given a bias."""

import numpy as np
from scipy.spatial.distance import pdist

from soesn._utils.types import Array
from soesn.checks import check_number
from soesn.models.multiview.signals import unit
from soesn.reservoir import Reservoir
from soesn.sorn import SORN

_FRAMES_A_NODE = 12  # the frames that SORN is shown
_RARE_PEAK = 2  # times the largest value in those frames
_PAIRED = 64  # frames whose distances set the vigilance
_WITHIN_VIGILANCE = 0.25  # the share of those distances
_BIAS = 1.7


def choose_frames(frames: Array, n_nodes: int, rng: np.random.Generator) -> Array:
    """A shuffled sample for SORN, led by the peaks of any channel that the sample barely shows.

    Without them, no neuron would respond to a rare event.
    """
    sample = frames[rng.permutation(len(frames))[: _FRAMES_A_NODE * n_nodes]]
    is_missed = np.abs(frames).max(axis=0) > _RARE_PEAK * np.abs(sample).max(axis=0)
    peaks = np.unique(np.abs(frames[:, is_missed]).argmax(axis=0))
    return np.vstack([frames[rng.permutation(peaks)[: n_nodes // 2]], sample])


def directions(frames: Array) -> Array:
    """The rows at length 1, so that a slight movement counts as much as a large one."""
    return unit(frames.T).T


def choose_vigilance(frames: Array) -> float:
    """A squared distance so wide that SORN sees most of the shuffled frames before it is full."""
    distances = pdist(frames[:_PAIRED], "sqeuclidean")
    ranked = np.sort(distances[distances > 1e-12])
    return float(ranked[int(_WITHIN_VIGILANCE * len(ranked))]) if ranked.size else 1.0


def from_directions(
    sorn: SORN, frames: Array, input_scaling: float, spectral_radius: float
) -> Reservoir:
    """A neuron for each node, which responds to the part of a frame that lies along its centroid.

    Over `frames`, each neuron's drive has the spread that random weights of this scaling give.
    """
    check_number("input_scaling", input_scaling)
    check_number("spectral_radius", spectral_radius, zero=True)
    spread_of_random = input_scaling * np.sqrt(np.mean(np.sum(frames**2, axis=1)) / 3)
    centroids = directions(sorn.centroids_)
    spreads = np.sqrt(np.mean((frames @ centroids.T) ** 2, axis=0))
    gains = spread_of_random / np.where(spreads > 1e-9, spreads, np.inf)
    radius = np.linalg.eigvalsh(sorn.edges_.astype(float))[-1] or 1.0  # The edges are symmetric.
    return Reservoir(gains[:, None] * centroids, sorn.edges_ * spectral_radius / radius)  # Eq. 12


def with_bias(reservoir: Reservoir, rng: np.random.Generator) -> Reservoir:
    """Add a column of random input weights, for a constant 1 after the inputs."""
    bias = rng.uniform(-_BIAS, _BIAS, (reservoir.n_neurons, 1))
    return Reservoir(np.hstack([reservoir.w_in, bias]), reservoir.w_res)
