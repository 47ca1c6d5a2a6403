"""The CPU form of `MultiscaleCNN` with Adam: the same numbers, many times sooner.

Only the strongest window of a filter survives pooling. So the forward pass keeps responses in
registers and stores just that window's place; and the gradient of a filter is that one window
times a number, formed inside Adam's update and never stored.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from soesn._cpu import simd
from soesn._cpu.simd import LANES, SLACK, Pointer, address, keep_first, load
from soesn._utils.jit import compiled
from soesn._utils.types import Floats, Integers, State
from soesn.network import MultiscaleCNN

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # torch.optim.Adam's defaults
SLOTS = ("weight", "exp_avg", "exp_avg_sq")
_TWO_REGISTERS = 2 * LANES


class Layout(NamedTuple):
    """Where each layer lies in the flat vector of weights. Rows are padded to whole registers."""

    banks: Integers  # a row for each convolution: kernel size, channels, first channel, start
    n_channels: int
    n_filters: int
    n_features: int
    n_classes: int
    filter_bias: int
    output_weight: int
    output_bias: int


class Packed(NamedTuple):
    """Sequences end to end, group by group, in both orders that the kernel reads."""

    by_channel: Floats
    by_frame: Floats
    starts: Integers


class KernelEngine:
    """Trains and runs a copy of a `MultiscaleCNN`'s weights on one CPU thread."""

    def __init__(self, network: MultiscaleCNN) -> None:
        self._network = network
        banks, first_channel, end = [], 0, 0
        for channels in network.group_sizes:
            for k in network.kernel_sizes:
                banks.append((k, channels, first_channel, end))
                end += network.n_filters * _padded(k * channels)
            first_channel += channels
        n_classes, n_features = network.output.weight.shape
        output_weight = end + _padded(n_features)
        output_bias = output_weight + n_classes * _padded(n_features)
        self._layout = Layout(
            *(np.array(banks, np.int64), first_channel, network.n_filters, n_features, n_classes),
            *(end, output_weight, output_bias),
        )
        size = output_bias + _padded(n_classes)
        self._values = aligned_zeros(len(SLOTS), size)
        self._steps = 0
        weights = network.state_dict()
        for name, view in self._views("weight"):
            view[...] = weights[name].cpu().numpy()

    def _views(self, slot: str) -> Iterator[tuple[str, Floats]]:
        """Each of the network's parameters, in its torch shape, as a view of the flat vector."""
        flat, layout = self._values[SLOTS.index(slot)], self._layout

        def rows(start: int, count: int, length: int) -> Floats:
            return flat[start : start + count * _padded(length)].reshape(count, -1)[:, :length]

        biases = rows(layout.filter_bias, 1, layout.n_features).reshape(-1, layout.n_filters)
        for i, (k, channels, _, start) in enumerate(layout.banks):
            filters = rows(start, layout.n_filters, k * channels).reshape(-1, k, channels)
            yield f"convolutions.{i}.weight", filters.swapaxes(1, 2)
            yield f"convolutions.{i}.bias", biases[i]
        yield "output.weight", rows(layout.output_weight, layout.n_classes, layout.n_features)
        yield "output.bias", rows(layout.output_bias, 1, layout.n_classes)[0]

    def pack(self, sequences: Sequence[Floats]) -> Packed:
        """Lay out `(frames, neurons)` sequences once, for any number of passes."""
        starts = np.cumsum([0, *map(len, sequences)], dtype=np.int64)
        width = self._layout.n_channels
        by_channel, by_frame = np.zeros((2, starts[-1] * width + SLACK), np.float32)
        for start, sequence in zip(starts * width, sequences, strict=False):
            by_channel[start : start + sequence.size].reshape(width, -1)[:] = sequence.T
            first = 0
            for size in self._network.group_sizes:
                group = sequence[:, first : first + size]
                by_frame[start + first * len(sequence) :][: group.size].reshape(-1, size)[:] = group
                first += size
        return Packed(by_channel, by_frame, starts)

    def train(
        self, data: Packed, labels: Integers, order: Integers, batch_size: int, learning_rate: float
    ) -> float:
        """Take an Adam step on each batch of `order`, and return the mean loss."""
        loss, self._steps = _train(
            self._layout, self._values, data, labels, order, batch_size, learning_rate, self._steps
        )
        return loss

    def logits(self, data: Packed) -> Floats:
        """The `(sequences, classes)` scores, each computed on its own."""
        return _logits(self._layout, self._values[0], data)

    def state(self, slots: Sequence[str] = SLOTS) -> State:
        """A copy of the weights and of Adam's memory."""
        state = {f"{s}/{name}": view.copy() for s in slots for name, view in self._views(s)}
        return {"steps": np.array(self._steps), **state}

    def restore(self, state: State) -> None:
        """Continue from `state`."""
        self._steps = int(state["steps"])
        for slot in SLOTS:
            for name, view in self._views(slot):
                view[...] = state[f"{slot}/{name}"]


def aligned_zeros(n_rows: int, width: int) -> Floats:
    """Zeros that start on a cache line, which torch's memory does and numpy's does not."""
    values = torch.empty(n_rows, width, dtype=torch.float32).numpy()
    values[:] = 0
    return values


@compiled(inline="always")
def _padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@compiled(forceinline=True)
def _scan(
    w: Pointer,
    rows: Any,
    x: Pointer,
    at: int,
    shape: tuple[int, int, int],
    n_windows: int,
    like: Any,
) -> Any:
    """The peaks of eight filters over as many windows as the vector `like` has lanes."""
    k, channels, n_frames = shape
    r0, r1, r2, r3, r4, r5, r6, r7 = rows
    a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = keep_first(like, 0, 0.0)
    for lag in range(k):
        for channel in range(channels):
            values = simd.load_like(x, at + channel * n_frames + lag, like)
            j = lag * channels + channel
            a0 += values * w[r0 + j]
            a1 += values * w[r1 + j]
            a2 += values * w[r2 + j]
            a3 += values * w[r3 + j]
            a4 += values * w[r4 + j]
            a5 += values * w[r5 + j]
            a6 += values * w[r6 + j]
            a7 += values * w[r7 + j]
    n = n_windows
    return (
        _peak(a0, n), _peak(a1, n), _peak(a2, n), _peak(a3, n),
        _peak(a4, n), _peak(a5, n), _peak(a6, n), _peak(a7, n),
    )  # fmt: skip


@compiled(forceinline=True)
def _peak(responses: Any, n_windows: int) -> tuple[float, int]:
    return simd.peak(keep_first(responses, n_windows, -3e38))


@compiled(error_model="numpy")
def _forward(
    layout: Layout,
    weights: Floats,
    data: Packed,
    batch: Integers,
    features: Floats,
    windows: Integers,
    logits: Floats,
) -> None:
    """Fill each filter's pooled response, its window's place in `by_frame`, and the logits."""
    w, x = address(weights), address(data.by_channel)
    pooled, places, stride = address(features), address(windows), features.shape[1]
    features[:] = 0  # ReLU: only a positive response replaces it
    last = layout.n_filters - 1
    for bank in range(len(layout.banks)):
        k, channels = layout.banks[bank, 0], layout.banks[bank, 1]
        start, length = layout.banks[bank, 3], _padded(k * channels)
        for f in range(0, layout.n_filters, 8):
            # A block that runs past the last filter repeats it.
            r, top = start + f * length, start + last * length
            rows = (
                r, min(r + length, top), min(r + 2 * length, top), min(r + 3 * length, top),
                min(r + 4 * length, top), min(r + 5 * length, top),
                min(r + 6 * length, top), min(r + 7 * length, top),
            )  # fmt: skip
            feature = bank * layout.n_filters + f
            for b in range(len(batch)):
                first = data.starts[batch[b]]
                n_frames = data.starts[batch[b] + 1] - first
                group = first * layout.n_channels + layout.banks[bank, 2] * n_frames
                shape, t = (k, channels, n_frames), 0
                while t <= n_frames - k:
                    left = n_frames - k + 1 - t
                    if simd.WIDE_REGISTERS and left > LANES:
                        like2, done = load(x, 0, _TWO_REGISTERS), _TWO_REGISTERS
                        peaks = _scan(w, rows, x, group + t, shape, left, like2)
                    else:
                        like1, done = load(x, 0, LANES), LANES
                        peaks = _scan(w, rows, x, group + t, shape, left, like1)
                    for i in range(min(8, layout.n_filters - f)):
                        response = peaks[i][0] + w[layout.filter_bias + feature + i]
                        at = b * stride + feature + i
                        better = response > pooled[at]
                        place = group + (t + peaks[i][1]) * channels
                        places[at] = place if better else places[at]
                        pooled[at] = response if better else pooled[at]
                    t += done
    for b in range(len(batch)):
        for c in range(layout.n_classes):
            row = layout.output_weight + c * stride
            products = load(w, row, LANES) * load(pooled, b * stride, LANES)
            for j in range(LANES, stride, LANES):
                products += load(w, row + j, LANES) * load(pooled, b * stride + j, LANES)
            logits[b, c] = simd.total(products) + w[layout.output_bias + c]


@compiled(inline="always")
def _adam(adam: Any, start: int, length: int, source: Pointer, terms: Any, n_terms: int) -> None:
    """Update one row, whose gradient is the sum of `scale * source[place:]` over the terms."""
    values, size, step_size, epsilon = adam
    places, scales = terms
    for j in range(0, length, LANES):
        at = start + j
        weight = load(values, at, LANES)
        gradient = keep_first(weight, 0, 0.0)
        for term in range(n_terms):
            gradient += load(source, places[term] + j, LANES) * scales[term]
        gradient = keep_first(gradient, length - j, 0.0)
        mean = load(values, size + at, LANES) * BETA_1 + gradient * (1 - BETA_1)
        square = load(values, 2 * size + at, LANES) * BETA_2 + gradient * gradient * (1 - BETA_2)
        # An idle weight's moments decay into subnormal numbers, which are very slow.
        simd.store(values, size + at, simd.flush(mean, 1e-25))
        simd.store(values, 2 * size + at, simd.flush(square, 1e-35))
        simd.store(values, at, weight - mean * step_size / (simd.sqrt(square) + epsilon))


@compiled(error_model="numpy")
def _backward(
    layout: Layout,
    adam: Any,
    data: Packed,
    features: Floats,
    windows: Integers,
    errors: Floats,
    slopes: Floats,
    places: Integers,
    scales: Floats,
) -> None:
    """Update every weight, given `errors`, the loss's gradient with respect to the logits."""
    (n, stride), w, terms = features.shape, adam[0], (address(places), address(scales))
    for b in range(n):
        for j in range(0, stride, LANES):
            slope = load(w, layout.output_weight + j, LANES) * errors[b, 0]
            for c in range(1, layout.n_classes):
                slope += load(w, layout.output_weight + c * stride + j, LANES) * errors[b, c]
            simd.store(address(slopes), b * stride + j, slope)
        for j in range(stride):
            slopes[b, j] *= features[b, j] > 0

    for bank in range(len(layout.banks)):
        length = layout.banks[bank, 0] * layout.banks[bank, 1]
        for f in range(layout.n_filters):
            for b in range(n):
                places[b] = windows[b, bank * layout.n_filters + f]
                scales[b] = slopes[b, bank * layout.n_filters + f]
            row = layout.banks[bank, 3] + f * _padded(length)
            _adam(adam, row, length, address(data.by_frame), terms, n)

    for b in range(n):
        places[b] = b * stride
    for c in range(layout.n_classes):
        for b in range(n):
            scales[b] = errors[b, c]
        _adam(adam, layout.output_weight + c * stride, stride, address(features), terms, n)
    scales[:] = 1
    _adam(adam, layout.filter_bias, stride, address(slopes), terms, n)
    for b in range(n):
        places[b] = b * errors.shape[1]
    _adam(adam, layout.output_bias, layout.n_classes, address(errors), terms, n)


@compiled()
def _workspace(layout: Layout, n: int) -> tuple[Floats, Integers, Floats]:
    shape = (n, _padded(layout.n_features))
    logits = np.zeros((n, _padded(layout.n_classes)), np.float32)
    return np.zeros(shape, np.float32), np.zeros(shape, np.int64), logits


@compiled(nogil=True)
def _logits(layout: Layout, weights: Floats, data: Packed) -> Floats:
    features, windows, logits = _workspace(layout, 1)
    result = np.empty((len(data.starts) - 1, layout.n_classes), np.float32)
    for i in range(len(result)):
        _forward(layout, weights, data, np.full(1, i), features, windows, logits)
        for c in range(layout.n_classes):
            result[i, c] = logits[0, c]
    return result


@compiled(nogil=True, error_model="numpy")
def _train(
    layout: Layout,
    values: Floats,
    data: Packed,
    labels: Integers,
    order: Integers,
    batch_size: int,
    learning_rate: float,
    steps: int,
) -> tuple[float, int]:
    most = min(batch_size, len(order))
    features, windows, errors = _workspace(layout, most)
    slopes, places, scales = features.copy(), np.zeros(most, np.int64), np.zeros(most, np.float32)
    loss = 0.0
    for first in range(0, len(order), batch_size):
        batch = order[first : first + batch_size]
        n = len(batch)
        _forward(layout, values[0], data, batch, features[:n], windows[:n], errors)
        for b in range(n):
            loss += _cross_entropy(errors[b, : layout.n_classes], labels[batch[b]], 1 / n)
        steps += 1
        correction = np.sqrt(1 - BETA_2**steps)
        step_size = learning_rate * correction / (1 - BETA_1**steps)
        adam = (address(values), values.shape[1], step_size, EPSILON * correction)
        _backward(layout, adam, data, features[:n], windows, errors, slopes, places, scales)
    return loss / len(order), steps


@compiled(error_model="numpy")
def _cross_entropy(logits: Floats, label: int, share: float) -> float:
    """Return the loss, and overwrite the logits with `share` of its gradient."""
    top, mass = np.float64(logits.max()), 0.0
    for logit in logits:
        mass += np.exp(logit - top)
    loss = np.log(mass) + top - logits[label]
    for c in range(len(logits)):
        error = np.exp(logits[c] - top) / mass - (c == label)
        logits[c] = 0.0 if abs(error) < 1e-14 else error * share  # again, no subnormals
    return float(loss)
