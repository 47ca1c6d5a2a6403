"""The compiled loop behind `Reservoir`.

Many sequences run side by side, one in each lane of a vector, and skip the weights that are zero.
A lone sequence has its neurons in the lanes, unless skipping zeros saves more. Every way adds a
neuron's terms in the same order, so a sequence's states do not depend on its company.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from soesn._cpu import simd
from soesn._cpu.simd import Pointer, address, load, store
from soesn._utils.types import Array
from soesn.distances import WORD, aligned, column_blocks

Indices = NDArray[np.int64]

_NEURONS = 4 * simd.LANES  # updated together in a lone sequence: eight registers of float64
_SEQUENCES = 2 * simd.LANES
_DENSE_GAIN = 6  # A vector takes about this many weights in the time that one alone needs.


class Weights(NamedTuple):
    """[W_in | W_res], whose columns are a neuron's sources."""

    starts: Indices  # by neuron: where its nonzero weights begin
    sources: NDArray[np.uint32]
    values: Array
    blocks: Array  # all weights, as (block of neurons, source, neuron); empty if most are zero


def pack(w_in: Array, w_res: Array) -> Weights:
    """Lay the weights out in the order that `run` reads them."""
    weights = np.hstack([w_in, w_res])
    nonzero = weights != 0
    starts = np.concatenate([[0], nonzero.sum(axis=1).cumsum()])
    sources = np.broadcast_to(np.arange(weights.shape[1], dtype=np.uint32), weights.shape)[nonzero]
    sparse = len(weights) > WORD and _DENSE_GAIN * len(sources) < weights.size
    blocks = np.empty((0, 0, 0)) if sparse else column_blocks(np.ascontiguousarray(weights))
    return Weights(starts, sources, weights[nonzero], blocks)


def run(weights: Weights, frames: Array, lengths: Indices, initial: Array) -> Array:
    """The states of sequences that lie end to end in `frames`, each from the state `initial`."""
    states = np.empty((len(frames), len(initial)))  # numpy asks for large pages; numba does not
    _run(*weights, frames, lengths, (-lengths).argsort(), initial, states)
    return states


@njit(cache=True, nogil=True)
def _run(
    starts: Indices,
    sources: NDArray[np.uint32],
    values: Array,
    blocks: Array,
    frames: Array,
    lengths: Indices,
    longest_first: Indices,
    initial: Array,
    states: Array,
) -> None:
    weights = Weights(starts, sources, values, blocks)  # numba is slow to take one from Python
    firsts = np.zeros(len(lengths), np.int64)
    for i in range(1, len(lengths)):
        firsts[i] = firsts[i - 1] + lengths[i - 1]
    # Lanes pay if this share of them is busy. The fewer zeros there are to skip, the more it takes.
    busy = max(1 / 3, len(values) / (len(initial) * (len(initial) + frames.shape[1])))
    done = 0
    while done < len(lengths):
        group, n_frames = longest_first[done : done + _SEQUENCES], 0
        for sequence in group:
            n_frames += lengths[sequence]
        if n_frames < busy * _SEQUENCES * lengths[group[0]]:
            group = group[:1]
        _run_group(weights, frames, firsts, lengths, group, initial, states)
        done += len(group)


@njit(cache=True, error_model="numpy")
def _run_group(
    weights: Weights,
    frames: Array,
    firsts: Indices,
    lengths: Indices,
    group: Indices,
    initial: Array,
    states: Array,
) -> None:
    n_inputs, n = frames.shape[1], len(initial)
    lanes = _SEQUENCES if len(group) > 1 else 1
    # Each source's value in each lane, and then each neuron's sum. Both have room to spill.
    n_values = (n_inputs + n) * lanes + _NEURONS
    known = aligned(2 * n_values, 0.0)
    x, drive, state = address(known), address(known[n_values:]), n_inputs * lanes
    u, out = address(frames), address(states)
    for i in range(n):
        for lane in range(lanes):
            x[state + i * lanes + lane] = initial[i]
    n_running = len(group)
    for t in range(lengths[group[0]]):
        while lengths[group[n_running - 1]] <= t:
            n_running -= 1
        for lane in range(n_running):
            row = (firsts[group[lane]] + t) * n_inputs
            for i in range(n_inputs):
                x[i * lanes + lane] = u[row + i]
        if lanes > 1:
            _sparse_product(weights, x, drive, load(x, 0, _SEQUENCES), _SEQUENCES)
        elif len(weights.blocks):
            _dense_product(weights.blocks, x, drive, n)
        else:
            _sparse_product(weights, x, drive, load(x, 0, 1), 1)
        for i in range(0, n * lanes, _SEQUENCES):
            store(x, state + i, _tanh(load(drive, i, _SEQUENCES)))
        for lane in range(n_running):
            row = (firsts[group[lane]] + t) * n
            for i in range(n):
                out[row + i] = x[state + i * lanes + lane]
    known[0] = 0  # Keeps the memory behind the pointers alive until here.


@njit(cache=True, inline="always")
def _sparse_product(weights: Weights, x: Pointer, drive: Pointer, like: Any, lanes: int) -> None:
    sources, values = address(weights.sources), address(weights.values)
    for neuron in range(len(weights.starts) - 1):
        total = simd.keep_first(like, 0, 0.0)
        for k in range(weights.starts[neuron], weights.starts[neuron + 1]):
            total += simd.load_like(x, sources[k] * lanes, like) * values[k]
        store(drive, neuron * lanes, total)


@njit(cache=True, inline="always")
def _dense_product(blocks: Array, x: Pointer, drive: Pointer, n_neurons: int) -> None:
    w, n_sources = address(blocks), blocks.shape[1]
    for first in range(0, n_neurons, _NEURONS):
        at = first // WORD * n_sources * WORD + first % WORD
        total = load(w, at, _NEURONS) * x[0]
        for source in range(1, n_sources):
            total += load(w, at + source * WORD, _NEURONS) * x[source]
        store(drive, first, total)


@njit(cache=True, inline="always")
def _tanh(x: Any) -> Any:
    """tanh of a vector, to rounding: the C library's takes one value at a time."""
    small = simd.clip(x, 20.0) * (2 / 256)
    grown = small * (1 / 11) + 1.0
    for term in range(10, 1, -1):
        grown = grown * (small * (1 / term)) + 1.0
    grown = grown * small  # exp(2x / 256) - 1
    for _ in range(8):
        grown = grown * (grown + 2.0)
    return grown / (grown + 2.0)
