"""The CPU form of `LSTMNetwork` with RMSprop: the same numbers, many times sooner.

Sequences of a batch that begin alike share those steps, forwards and backwards, and each distinct
frame meets the input weights once. The gradient is still exactly that of the whole batch.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from soesn._cpu import simd
from soesn._cpu.cnn import aligned_zeros
from soesn._cpu.simd import LANES, address, load, store
from soesn._utils.types import Floats, Integers, State
from soesn.lstm_network import LSTMNetwork
from soesn.prefixes import Selection, Tree, build_tree, empty_selection, select
from soesn.products import add_transposed, multiply

EPSILON = 1e-7  # RMSprop's, as in Keras
SLOTS = ("weight", "square_avg")
_ROWS = 1024  # Steps held at once. A larger batch is taken in parts, whose gradients add.


class Layout(NamedTuple):
    """Where each layer lies in the flat vector of weights, which starts with the recurrent one.

    A row of the LSTM's weights leads from one unit, channel or bias to the four gates. A row of
    the output layer is one class's weights, and then its bias.
    """

    n_units: int
    n_channels: int
    n_classes: int
    units: int  # n_units, padded to whole registers. The spare units stay at zero.
    gate_row: int  # Rows have one spare register, or they would all compete for one cache set.
    unit_row: int
    input_weight: int
    output_weight: int


class Workspace(NamedTuple):
    """What the backward pass needs from the forward pass, by the rows of a `Selection`."""

    inputs: Floats  # a frame, and a 1 for each of torch's two biases
    from_input: Floats  # the frame's part in the gates; then its gradient
    from_state: Floats  # the node's part in its children's gates; then its gradient
    gates: Floats
    state: Floats
    cell: Floats
    state_slope: Floats
    cell_slope: Floats


class LSTMEngine:
    """Trains and runs a copy of an `LSTMNetwork`'s weights on one CPU thread."""

    def __init__(self, network: LSTMNetwork, rho: float = 0.9) -> None:
        n_classes, n_units = network.output.weight.shape
        n_channels, units = network.lstm.input_size, -(-n_units // LANES) * LANES
        gate_row, unit_row = 4 * units + LANES, units + LANES
        output_weight = (units + n_channels + 2) * gate_row
        self._layout = Layout(
            *(n_units, n_channels, n_classes, units),
            *(gate_row, unit_row, units * gate_row, output_weight),
        )
        # The last row is the gradient.
        self._values = aligned_zeros(len(SLOTS) + 1, output_weight + n_classes * unit_row)
        self._rho, self._steps, self._work = rho, 0, self._workspace(0)
        self._shapes = {name: weight.shape for name, weight in network.named_parameters()}
        weights = network.state_dict()
        for name, view in self._views("weight"):
            view[...] = weights[name].cpu().numpy().reshape(view.shape)

    def _views(self, slot: str) -> Iterator[tuple[str, Floats]]:
        """Each of the network's parameters, gate by gate, as a view of the flat vector."""
        flat, layout = self._values[SLOTS.index(slot)], self._layout
        rows = flat[: layout.output_weight].reshape(-1, layout.gate_row)[:, : 4 * layout.units]
        gates = rows.reshape(-1, 4, layout.units)[..., : layout.n_units].transpose(1, 2, 0)
        yield "lstm.weight_ih_l0", gates[..., layout.units : -2]
        yield "lstm.weight_hh_l0", gates[..., : layout.n_units]
        yield "lstm.bias_ih_l0", gates[..., -2]
        yield "lstm.bias_hh_l0", gates[..., -1]
        output = flat[layout.output_weight :].reshape(-1, layout.unit_row)
        yield "output.weight", output[:, : layout.n_units]
        yield "output.bias", output[:, layout.units]

    def _workspace(self, n_rows: int) -> Workspace:
        layout = self._layout
        widths = [layout.n_channels + 2, *[layout.gate_row] * 3, *[layout.unit_row] * 4]
        work = Workspace(*(aligned_zeros(n_rows, width) for width in widths))
        work.inputs[:, -2:] = work.state[:, layout.units] = 1
        return work

    def _room(self, tree: Tree) -> tuple[Selection, Workspace]:
        n_rows = _ROWS + int(tree.depth.max())
        if len(self._work.state) < n_rows:
            self._work = self._workspace(n_rows)
        return empty_selection(tree, n_rows), self._work

    def pack(self, sequences: Sequence[Floats]) -> Tree:
        """Find what `(frames, channels)` sequences share, once for any number of passes."""
        return build_tree(sequences)

    def train(
        self, data: Tree, labels: Integers, order: Integers, batch_size: int, learning_rate: float
    ) -> float:
        """Take an RMSprop step on each batch of `order`, and return the mean loss."""
        self._steps += -(-len(order) // batch_size)
        settings = (min(batch_size, len(order)), learning_rate, self._rho)
        return _train(self._layout, self._values, data, *self._room(data), labels, order, *settings)

    def logits(self, data: Tree) -> Floats:
        """The `(sequences, classes)` scores."""
        _, first, same = np.unique(data.ends, return_index=True, return_inverse=True)
        return _logits(self._layout, self._values[0], data, *self._room(data), first)[same]

    def state(self, slots: Sequence[str] = SLOTS) -> State:
        """A copy of the weights and of RMSprop's memory."""
        state = {
            f"{slot}/{name}": view.copy().reshape(self._shapes[name])
            for slot in slots
            for name, view in self._views(slot)
        }
        return {"steps": np.array(self._steps), **state}

    def restore(self, state: State) -> None:
        """Continue from `state`."""
        self._steps = int(state["steps"])
        for slot in SLOTS:
            for name, view in self._views(slot):
                view[...] = state[f"{slot}/{name}"].reshape(view.shape)


@njit(cache=True, forceinline=True)
def _matrix(array: Floats, row: int) -> Any:
    return address(array), row * array.shape[1], array.shape[1]


@njit(cache=True, forceinline=True)
def _tanh(value: Any) -> Any:
    """tanh to float32's precision: Lambert's continued fraction at x / 2, then doubled."""
    x = simd.clip(value, 9.0) * 0.5
    s = x * x
    top = (((s + 378.0) * s + 17325.0) * s + 135135.0) * x
    bottom = ((s * 28.0 + 3150.0) * s + 62370.0) * s + 135135.0
    return top * bottom * 2.0 / (top * top + bottom * bottom)


@njit(cache=True, forceinline=True)
def _sigmoid(value: Any) -> Any:
    return _tanh(value * 0.5) * 0.5 + 0.5


@njit(cache=True, error_model="numpy")
def _forward(
    layout: Layout, weights: Floats, tree: Tree, chosen: Selection, work: Workspace
) -> None:
    """Fill the gates, cell and state of every selected node."""
    w, units, wide = address(weights), layout.units, layout.gate_row
    n_frames, deepest, n_inputs = chosen.sizes[1], chosen.sizes[2], layout.n_channels + 2
    for row in range(n_frames):
        for channel in range(layout.n_channels):
            work.inputs[row, channel] = tree.frames[chosen.frames[row], channel]
    shape, w_input = (n_frames, n_inputs, 4 * units), (w, layout.input_weight, wide)
    multiply(_matrix(work.from_input, 0), _matrix(work.inputs, 0), 1, w_input, shape, False)

    u, r, gates = address(work.from_input), address(work.from_state), address(work.gates)
    state, cell = address(work.state), address(work.cell)
    work.from_state[0] = 0
    for depth in range(1, deepest + 1):
        first, last = chosen.levels[depth], chosen.levels[depth + 1]
        for row in range(first, last):
            node = chosen.nodes[row]
            parent = chosen.node_row[tree.parent[node]]
            frame = chosen.frame_row[tree.frame[node]]
            for j in range(0, units, LANES):
                a, b, at = frame * wide + j, parent * wide + j, row * wide + j
                write = _sigmoid(load(u, a, LANES) + load(r, b, LANES))
                keep = _sigmoid(load(u, a + units, LANES) + load(r, b + units, LANES))
                new = _tanh(load(u, a + 2 * units, LANES) + load(r, b + 2 * units, LANES))
                show = _sigmoid(load(u, a + 3 * units, LANES) + load(r, b + 3 * units, LANES))
                store(gates, at, write)
                store(gates, at + units, keep)
                store(gates, at + 2 * units, new)
                store(gates, at + 3 * units, show)
                memory = keep * load(cell, parent * layout.unit_row + j, LANES) + write * new
                memory = simd.flush(memory, 1e-12)  # Subnormal numbers are very slow.
                store(cell, row * layout.unit_row + j, memory)
                store(state, row * layout.unit_row + j, show * _tanh(memory))
        if depth < deepest:
            out, shape = _matrix(work.from_state, first), (last - first, layout.n_units, 4 * units)
            multiply(out, _matrix(work.state, first), 1, (w, 0, wide), shape, False)


@njit(cache=True, error_model="numpy")
def _backward(
    layout: Layout, values: Floats, tree: Tree, chosen: Selection, work: Workspace
) -> None:
    """Add the LSTM's gradient to `values[-1]`, given `state_slope` where sequences end."""
    w, gradient, units, wide = address(values), address(values[-1]), layout.units, layout.gate_row
    n_frames, deepest = chosen.sizes[1], chosen.sizes[2]
    u, r, gates = address(work.from_input), address(work.from_state), address(work.gates)
    cell, state_slope = address(work.cell), address(work.state_slope)
    cell_slope = address(work.cell_slope)
    _clear(work.from_input, 0, n_frames)
    _clear(work.cell_slope, 0, chosen.sizes[0])
    for depth in range(deepest, 0, -1):
        parents, first = chosen.levels[depth - 1], chosen.levels[depth]
        _clear(work.from_state, parents, first)
        for row in range(first, chosen.levels[depth + 1]):
            node = chosen.nodes[row]
            parent = chosen.node_row[tree.parent[node]]
            frame = chosen.frame_row[tree.frame[node]]
            for j in range(0, units, LANES):
                at = row * wide + j
                own, before = row * layout.unit_row + j, parent * layout.unit_row + j
                write, keep = load(gates, at, LANES), load(gates, at + units, LANES)
                new, show = load(gates, at + 2 * units, LANES), load(gates, at + 3 * units, LANES)
                shown, slope = _tanh(load(cell, own, LANES)), load(state_slope, own, LANES)
                memory = load(cell_slope, own, LANES) + slope * show * (1.0 - shown * shown)
                memory = simd.flush(memory, 1e-20)
                _add(cell_slope, before, memory * keep)
                slopes = (
                    memory * new * write * (1.0 - write),
                    memory * load(cell, before, LANES) * keep * (1.0 - keep),
                    memory * write * (1.0 - new * new),
                    slope * shown * show * (1.0 - show),
                )
                for gate in range(4):
                    gate_slope = simd.flush(slopes[gate], 1e-20)
                    _add(u, frame * wide + gate * units + j, gate_slope)
                    _add(r, parent * wide + gate * units + j, gate_slope)
        if depth > 1:
            shape = (first - parents, 4 * units, layout.n_units)
            out = _matrix(work.state_slope, parents)
            add_transposed(out, _matrix(work.from_state, parents), (w, 0, wide), shape)

    states = (address(work.state), layout.unit_row, 1)
    shape = (layout.n_units, chosen.levels[deepest] - 1, 4 * units)
    multiply((gradient, 0, wide), states, layout.unit_row, (r, wide, wide), shape, True)
    n_inputs, out = layout.n_channels + 2, (gradient, layout.input_weight, wide)
    shape = (n_inputs, n_frames, 4 * units)
    multiply(out, (address(work.inputs), 0, 1), n_inputs, (u, 0, wide), shape, True)


@njit(cache=True, forceinline=True)
def _add(pointer: Any, at: int, vector: Any) -> None:
    store(pointer, at, load(pointer, at, LANES) + vector)


@njit(cache=True)
def _clear(array: Floats, first_row: int, last_row: int) -> None:
    values = address(array)
    for at in range(first_row * array.shape[1], last_row * array.shape[1]):
        values[at] = 0


@njit(cache=True)
def _score(layout: Layout, weights: Floats, state: Floats, row: int, logits: Floats) -> None:
    w, h, width = address(weights), address(state), layout.unit_row
    for c in range(layout.n_classes):
        at = layout.output_weight + c * width
        products = load(w, at, LANES) * load(h, row * width, LANES)
        for j in range(LANES, width, LANES):
            products += load(w, at + j, LANES) * load(h, row * width + j, LANES)
        logits[c] = simd.total(products)


@njit(cache=True, nogil=True)
def _logits(
    layout: Layout, weights: Floats, tree: Tree, chosen: Selection, work: Workspace, order: Integers
) -> Floats:
    logits, done = np.empty((len(order), layout.n_classes), np.float32), 0
    while done < len(order):
        n = select(tree, order[done:], chosen)
        _forward(layout, weights, tree, chosen, work)
        for i in range(done, done + n):
            _score(layout, weights, work.state, chosen.node_row[tree.ends[order[i]]], logits[i])
        done += n
    return logits


@njit(cache=True, error_model="numpy")
def _output_layer(
    layout: Layout, values: Floats, work: Workspace, row: int, counts: Floats, n_batch: int
) -> float:
    """The loss of the sequences that end at `row`, `counts` of each class; add its gradient."""
    logits = np.empty(layout.n_classes, np.float32)
    _score(layout, values[0], work.state, row, logits)
    top, mass, n, loss = np.float64(logits.max()), 0.0, counts.sum(), 0.0
    for logit in logits:
        mass += np.exp(logit - top)
    w, gradient, log_mass = address(values), address(values[-1]), np.log(mass) + top
    state, state_slope = address(work.state), address(work.state_slope)
    for c in range(layout.n_classes):
        loss += counts[c] * (log_mass - logits[c])
        error = (n * np.exp(logits[c] - log_mass) - counts[c]) / n_batch
        if abs(error) > 1e-16:
            at, own = layout.output_weight + c * layout.unit_row, row * layout.unit_row
            for j in range(0, layout.unit_row, LANES):
                _add(gradient, at + j, load(state, own + j, LANES) * error)
                _add(state_slope, own + j, load(w, at + j, LANES) * error)
    return loss


@njit(cache=True, error_model="numpy")
def _rmsprop(values: Floats, learning_rate: float, rho: float) -> None:
    """Update the weights, and clear the gradient."""
    weights, squares, gradient = address(values[0]), address(values[1]), address(values[2])
    for at in range(0, values.shape[1], LANES):
        slope = simd.flush(load(gradient, at, LANES), 1e-16)
        square = load(squares, at, LANES) * rho + slope * slope * (1 - rho)
        _add(weights, at, slope * -learning_rate / (simd.sqrt(square) + EPSILON))
        store(squares, at, simd.flush(square, 1e-32))
        store(gradient, at, simd.keep_first(slope, 0, 0.0))


@njit(cache=True, nogil=True, error_model="numpy")
def _train(
    layout: Layout,
    values: Floats,
    tree: Tree,
    chosen: Selection,
    work: Workspace,
    labels: Integers,
    order: Integers,
    batch_size: int,
    learning_rate: float,
    rho: float,
) -> float:
    counts, loss = np.zeros((len(chosen.nodes), layout.n_classes), np.float32), 0.0
    ending = np.zeros(len(chosen.nodes), np.bool_)
    for first in range(0, len(order), batch_size):
        batch, done = order[first : first + batch_size], 0
        while done < len(batch):
            n = select(tree, batch[done:], chosen)
            _forward(layout, values[0], tree, chosen, work)
            for sequence in batch[done : done + n]:
                row = chosen.node_row[tree.ends[sequence]]
                counts[row, labels[sequence]] += 1
                ending[row] = True
            _clear(work.state_slope, 0, chosen.sizes[0])
            for row in range(chosen.sizes[0]):
                if ending[row]:
                    loss += _output_layer(layout, values, work, row, counts[row], len(batch))
                    counts[row], ending[row] = 0, False
            _backward(layout, values, tree, chosen, work)
            done += n
        _rmsprop(values, learning_rate, rho)
    return loss / len(order)
