# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Timing the parts of SO-ConvESN
#
# This book trains tens of thousands of networks on an ordinary processor. Here we race each part
# that makes this possible against what a reader would otherwise use. [The speed page](speed.ipynb)
# gives the method, and sets every ratio beside our target.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "msr_action3d"
scales = [0.1, 1, 10]  # times the usual size of each input
turns = 5

# %% tags=["hide-input", "imports"]
import math
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from scipy import sparse
from scipy.stats import gmean

from soesn import SORN, EchoStateEncoder, Reservoir, datasets, report, results, rqa, timing
from soesn.network import MultiscaleCNN
from soesn.training import Training

if profile == "quick":
    scales, turns = scales[:1], min(turns, 2)

sizes = results.grid(dataset=[dataset], scale=scales, turns=[turns])
usual = [size for size in sizes if size["scale"] == 1]
# The first race of each kind also times a call that has to compile.
from_cold = [sizes[0] | {"cold": profile == "paper"}, *sizes[1:]]

# %% [markdown]
# ## The inputs
#
# We take the recordings in a random order, and begin again if we need more than there are.


# %%
def draw(dataset, n_recordings):
    data = datasets.load(dataset)
    order = np.random.default_rng(0).permutation(len(data))
    rows = np.resize(order, round(n_recordings))
    return [data.X[row] for row in rows], data.y[rows], data.skeleton


def arm_inputs(dataset, n_recordings):
    X, _, skeleton = draw(dataset, n_recordings)
    return EchoStateEncoder(skeleton, reservoir=None).fit(X).inputs(X)["right_arm"]


# %% [markdown]
# ## Training the CNN
#
# Max-over-time pooling keeps one window of each filter, so the filter's gradient is that window
# times one number. Autograd does not know this, and convolves a gradient that is nearly all zeros.
# Our kernel forms the gradient inside Adam's update, and never stores it or the filter's responses.
#
# The peer trains [the plain module](../soconvesn/3_3_network.ipynb) with PyTorch's Adam, from the
# same weights and in the same order. It pads each batch only to its own longest recording.


# %%
def plain_training(network, states, labels, batch_size, n_epochs):
    adam, losses = torch.optim.Adam(network.parameters()), np.zeros(n_epochs)
    X, y = [torch.tensor(x) for x in states], torch.tensor(labels)
    lengths = torch.tensor([len(x) for x in X])
    for epoch in range(n_epochs):
        order = torch.tensor(np.random.default_rng([0, epoch]).permutation(len(X)))
        for batch in order.split(batch_size):
            padded = torch.nn.utils.rnn.pad_sequence([X[i] for i in batch], batch_first=True)
            loss = torch.nn.functional.cross_entropy(network(padded, lengths[batch]), y[batch])
            adam.zero_grad()
            loss.backward()
            adam.step()
            losses[epoch] += loss.item() * len(batch) / len(X)
    return losses


# %% [markdown]
# Every filter must meet every window once an epoch, whoever trains it. As a floor, we also time
# those multiplications alone, as large matrix products in numpy.


# %%
def forward_products(frames, weights, n_epochs):
    """`frames` is (frames, neurons) for each group, and `weights` all its filters' taps."""
    for _ in range(n_epochs):
        for group, taps in zip(frames, weights, strict=True):
            for first in range(0, len(group), 256):
                group[first : first + 256] @ taps


# %%
def race_cnn(dataset, scale, reservoir, n_filters, batch_size, n_epochs=4, **method):
    X, y, skeleton = draw(dataset, 300 * scale)
    encoder = EchoStateEncoder(skeleton, reservoir=reservoir, random_state=0)
    states, groups = encoder.fit_transform(X), encoder.group_sizes_
    # A recording shorter than the widest filter holds its last frame, as it does in `Training`.
    states = [np.pad(x, [(0, max(0, 4 - len(x))), (0, 0)], "edge") for x in states]
    classes, labels = np.unique(y, return_inverse=True)
    network = partial(MultiscaleCNN, groups, len(classes), n_filters)
    # Kernels of 2, 3 and 4 frames have 9 taps in all, and about two windows fewer than frames.
    frames = np.hsplit(np.vstack([x[2:] for x in states]), np.cumsum(groups)[:-1])
    weights = [np.ones((size, 9 * n_filters), np.float32) for size in groups]
    sides = {
        "soesn": lambda: Training(network(), states, labels, batch_size=batch_size).run(n_epochs),
        "PyTorch": lambda: plain_training(network(), states, labels, batch_size, n_epochs),
        "products alone": lambda: forward_products(frames, weights, n_epochs),
    }
    size = f"{len(X):,} recordings, {sum(groups)} neurons, {n_filters} filters, batch {batch_size}"
    return [row | {"input": size} for row in timing.race(sides, 1e-2, **method)]


points = results.grid(from_cold, reservoir="random", n_filters=128, batch_size=4)
points += results.grid(usual, reservoir="random", n_filters=256, batch_size=1)
points += results.grid(usual, reservoir="sorn", n_filters=256, batch_size=4)
cnn = results.run("speed_cnn", race_cnn, points, replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(cnn).groupby("side_peer").ratio.agg(gmean)
report.table(
    timing.side_by_side(cnn),
    None,
    f"""As a geometric mean, the kernel is {ratio["PyTorch"]:.1f} times as fast as PyTorch, and
    takes {1 / ratio["products alone"]:.1f} times as long as the forward products alone. A call
    builds the network and trains it for four epochs. The losses differ by at most
    {cnn.difference.max():.0e} of their size.""",
)

# %% [markdown]
# ## Running a reservoir
#
# A reservoir's step is too small for numpy to be efficient. Our kernel runs many recordings side by
# side in the lanes of a vector register, and skips the weights that are zero. The peer is
# reservoirpy, with the same weights. In the last race we join all the recordings into one, which
# leaves nothing to run side by side.


# %%
def race_reservoir(dataset, scale, n_neurons, joined, **method):
    inputs = arm_inputs(dataset, 500 * scale)
    if joined:
        inputs = [np.concatenate(inputs)]
    reservoir = Reservoir.random(inputs[0].shape[1], n_neurons, random_state=0)
    w_in, w_res = reservoir.w_in, reservoir.w_res
    w_peer = sparse.csr_array(w_res) if n_neurons > 100 else w_res  # its faster form

    def peer():
        from reservoirpy import nodes

        return nodes.Reservoir(W=w_peer, Win=w_in, bias=0.0).run(inputs)

    sides = {"soesn": lambda: Reservoir(w_in, w_res).run_all(inputs), "reservoirpy": peer}
    size = f"{sum(map(len, inputs)):,} frames{' in one' * joined}, {n_neurons} neurons"
    return [row | {"input": size} for row in timing.race(sides, 1e-9, **method)]


points = results.grid(from_cold, n_neurons=36, joined=False)
points += results.grid(usual, n_neurons=360, joined=[False, True])
states = results.run("speed_reservoir", race_reservoir, points, replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(states).ratio
report.table(
    timing.side_by_side(states),
    None,
    f"""Ours is {ratio.min():.1f} to {ratio.max():.0f} times as fast as reservoirpy. The states of
    one arm differ by at most {states.difference.max():.0e}.""",
)

# %% [markdown]
# ## Growing a SORN
#
# No library has SORN. The peer is [its equations](../soconvesn/3_2_1_sorn.ipynb) as a loop over the
# frames, in which numpy handles all the nodes at once.


# %% tags=["hide-input"]
def plain_sorn(frames, n_nodes, vigilance=0.05, learning_rate=0.5, noise=0.1):
    nodes, edges, winners = frames[:0], np.zeros((0, 0), bool), []
    for t, frame in enumerate(frames, start=1):
        z = frame + noise / t**2
        distances = ((nodes - z) ** 2).sum(axis=1)
        near = distances.argsort()[:2]
        if len(near) == 0 or distances[best := near[0]] > vigilance:
            best, grown = len(nodes), np.zeros((len(nodes) + 1,) * 2, bool)
            grown[:-1, :-1] = edges
            nodes, edges = np.vstack([nodes, z]), grown
        else:
            nodes[best] += learning_rate * (z - nodes[best])
            if len(near) == 2 and distances[second := near[1]] <= vigilance:
                reach = ((nodes - nodes[best]) ** 2).sum(axis=1)
                edges[best] &= reach < reach[second]
                edges[best, second] = True
                edges[:, best] = edges[best]
        winners.append(best)
        if len(nodes) == n_nodes:
            break
        if t % math.ceil(n_nodes / 10) == 0:
            kept = edges.any(axis=1)
            kept[winners], winners = True, []
            if not kept.all():
                nodes, edges = nodes[kept], edges[kept][:, kept]
    return nodes, edges, t


# %%
def race_sorn(dataset, scale, n_nodes, **method):
    frames = np.concatenate(arm_inputs(dataset, 300 * scale))
    # Learning stops if the graph fills up, and the frames after that would flatter both sides.
    frames = frames[: SORN(n_nodes).fit(frames).n_frames_seen_]

    def ours():
        sorn = SORN(n_nodes).fit(frames)
        return sorn.centroids_, sorn.edges_, sorn.n_frames_seen_

    sides = {"soesn": ours, "numpy loop": lambda: plain_sorn(frames, n_nodes)}
    size = f"{len(frames):,} frames, {len(ours()[0])} nodes"
    return [row | {"input": size} for row in timing.race(sides, 1e-12, **method)]


sorn = results.run("speed_sorn", race_sorn, results.grid(from_cold, n_nodes=300), replay=False)

# %% tags=["remove-input"]
pairs = timing.ratios(sorn)
report.table(
    timing.side_by_side(sorn),
    None,
    f"""The compiled loop is at least {pairs.ratio.min():.0f} times as fast, and grows the same
    graph. [Section 4.2](../soconvesn/4_2_preprocessing.ipynb) sets it beside the paper's times.""",
)

# %% [markdown]
# ## Recurrence analysis
#
# The usual way holds all $T^2$ distances. `rqa` computes a band of rows at a time, at one bit a
# pair, and counts the lines as it goes.
#
# One peer is pyunicorn. The other is AccRQA, which has to be compiled, and so takes part only where
# it is installed (`pip install accrqa`). It needs a threshold and a delay embedding of one signal,
# so we embed the arm's first channel. We leave out PyRQA, which needs OpenCL: on one thread and up
# to 2,000 states, we found it slower than both.


# %% tags=["hide-input"]
def with_pyunicorn(states, **limit):
    from pyunicorn.timeseries import RecurrencePlot

    plot = RecurrencePlot(states, metric="euclidean", silence_level=2, **limit)
    return plot.recurrence_rate(), plot.determinism(), plot.laminarity(), plot.max_diaglength()


def with_accrqa(signal, n_channels, threshold):
    import accrqa

    settings = (signal, 1, n_channels, 2, threshold, accrqa.accrqaDistance("euclidean"))
    options = {"comp_platform": accrqa.accrqaCompPlatform("cpu"), "tidy_data": False}
    det, _, l_max, _, rr = accrqa.DET(*settings, **options).ravel().tolist()
    lam = accrqa.LAM(*settings, calculate_ENTR=False, **options).ravel()[0]
    # Its determinism counts the main diagonal, which is this share of the recurrences.
    share = 1 / (rr * (len(signal) - n_channels + 1))
    return rr, (det - share) / (1 - share), lam, l_max


# %%
def race_rqa(dataset, scale, n_channels, fixed, **method):
    n_states = round(1000 * scale)
    signal = np.concatenate(arm_inputs(dataset, n_states // 5))[: n_states + n_channels - 1, 0]
    signal = signal.astype(np.float32)  # the peers would round it to this
    states = np.lib.stride_tricks.sliding_window_view(signal, n_channels).copy()
    limit = {"recurrence_rate": 0.05}
    if fixed == "threshold":
        limit = {"threshold": float(f"{rqa(states, **limit).threshold:.3g}")}

    def ours():
        found = rqa(states, **limit)
        return found.rr, found.det, found.lam, found.l_max

    sides = {"soesn": ours, "pyunicorn": lambda: with_pyunicorn(states, **limit)}
    if fixed == "threshold" and find_spec("accrqa"):
        sides["AccRQA"] = lambda: with_accrqa(signal, n_channels, **limit)
    size = f"{len(states):,} × {n_channels}, fixed {fixed}"
    return [row | {"input": size} for row in timing.race(sides, 1e-6, **method)]


points = results.grid(from_cold, n_channels=3, fixed="threshold")
points += results.grid(sizes, n_channels=36, fixed="rate")
recurrence = results.run("speed_rqa", race_rqa, points, replay=False)

# %% tags=["remove-input"]
pairs = timing.ratios(recurrence)
report.table(
    timing.side_by_side(recurrence),
    None,
    f"""`rqa` is {pairs.ratio.min():.1f} to {pairs.ratio.max():.0f} times as fast as its peers, and
    finds the same four measures. The input is states × channels, and 5% of the pairs recur.""",
)

# %% [markdown]
# ## Rerun this page
#
# The timings are stored ones. Change any parameter to time your own machine; the peers come with
# `make test`.
#
# ```bash
# make run NB=beyond/speed_soconvesn ARGS="-p turns 3"
# ```
