# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.2.1 Growing a reservoir
#
# An echo state network feeds its input to a *reservoir*: a small recurrent network whose weights
# are never trained. Usually those weights are random. {cite:t}`lee2022` grow them from the data
# instead, with a *self-organizing reservoir network* (SORN).
#
# SORN reads the training frames one by one, and keeps a graph of typical poses. Each node becomes a
# neuron: its pose gives the input weights, and its edges the recurrent ones. We write that out in
# numpy, check it against the package, and see how large the graphs really get.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # the live cells use the first; None takes the profile's value, below
body_part = "right_arm"
vigilance = 0.05  # V, in metres
sorn_learning_rate = 0.5  # ε
noise = 0.1  # η
seeds = None  # random orders of the recordings
n_jobs = 1

# %%
from math import ceil

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist
from sklearn.base import clone

from soesn import SORN, EchoStateEncoder, Reservoir, datasets, plots, preprocessing, report, results
from soesn.recurrence import recurrence_plot

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
seeds = pick(seeds, paper=3, quick=1)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## The input
#
# Each of the five body parts gets its own SORN. A frame $u(t)$ is the positions of that part's
# joints, measured from the hips ([§4.2](4_2_preprocessing.ipynb)). We pad the training recordings
# with zeros to one length, as the paper does, and join them end to end. The paper sets the number
# of nodes, $N$, to three times the number of coordinates in a limb.

# %%
data = report.live_dataset(dataset_names[0])
train = data.subset(data.splits()[0][0])
settings = {"vigilance": vigilance, "sorn_learning_rate": sorn_learning_rate, "noise": noise}
input_scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1)
encoder = EchoStateEncoder(data.skeleton, input_scaling=input_scaling, **settings).fit(train.X)


# %%
def join(recordings):
    return np.concatenate([u for u in recordings if u.any()])  # skip any recording that is empty


# %%
inputs = encoder.inputs(train.X)
frames, n_nodes = join(inputs[body_part]), encoder.sorns_[body_part].n_nodes
print(f"{len(frames):,} frames of {frames.shape[1]} coordinates; N = {n_nodes}")
print(f"{1 - frames.any(axis=1).mean():.0%} of the frames are padding")

# %% [markdown]
# ## One frame
#
# First SORN adds a small offset to the frame. The paper calls $\eta$ the *noise*, but the offset
# that Eq. 1 prints is not random: it is the same for every coordinate and in every run. By the
# tenth frame it has faded to a hundredth of $\eta$.
#
# $$ z(t) = u(t) + \eta\, t^{-2} \tag{1} $$
#
# Each node $j$ holds a pose $w_j$. By a distance $k$, we find the node nearest to $z$, which is the
# *winner* $b$, and the second nearest, $s$:
#
# $$ k(z, w_j) = \lVert z - w_j \rVert \tag{4} $$
#
# $$ b = \arg\min_j k(z, w_j) \tag{5} $$
#
# $$ s = \arg\min_{j \ne b} k(z, w_j) \tag{6} $$
#
# A node *matches* the frame if their distance is within a threshold, the *vigilance* $V$:
#
# $$ k(z, w_b) \le V \tag{7} $$
#
# The paper's text calls $k$ the Euclidean distance, but its Eq. 4 prints the square of it. We
# follow the text, for a reason that we measure [below](#how-large-do-the-graphs-get).
#
# If even the nearest node does not match, the pose is new, and becomes a node. $K$ counts the
# nodes:
#
# $$ K \leftarrow K + 1, \qquad w_K = z \tag{2, 3} $$
#
# Otherwise the nearest node moves towards the frame, at the *learning rate* $\epsilon$:
#
# $$ w_b \leftarrow w_b + \epsilon\,(z - w_b) \tag{8} $$
#
# If $s$ matches too, then $b$ and $s$ are neighbours, and get an edge in the adjacency matrix $E$.
# Any other edge from $b$ to a node $n$ is removed if $n$ is at least as far from $b$ as $s$ is:
#
# $$ E_{bs} = 1 \tag{9} $$
#
# $$ E_{bn} = 0 \ \text{ if } \ k(w_b, w_s) \le k(w_b, w_n) \tag{10} $$
#
# Read literally, Eq. 10 holds for $n = s$ and would delete the new edge, so we apply Eq. 10 before
# Eq. 9.


# %%
def k(z, C):
    return np.linalg.norm(z - C, axis=-1)  # Eq. 4


def learn(z, C, E, V):
    """Show one frame to the graph of nodes C and edges E. Return both, and the winning node."""
    ranking = np.argsort(k(z, C), kind="stable")  # Eq. 5, 6
    matches = [j for j in ranking[:2] if k(z, C[j]) <= V]  # Eq. 7
    if not matches:
        return np.vstack([C, z]), np.pad(E, (0, 1)), len(C)  # Eq. 2, 3
    b = matches[0]
    C[b] += sorn_learning_rate * (z - C[b])  # Eq. 8
    for s in matches[1:]:
        farther = k(C[b], C[s]) <= k(C[b], C)  # Eq. 10
        E[b, farther] = E[farther, b] = False
        E[b, s] = E[s, b] = True  # Eq. 9
    return C, E, b


# %% [markdown]
# ## All the frames
#
# Learning stops at $N$ nodes. Every $N/10$ frames, the paper prunes nodes with no edge by a
# "least-recently-used policy". We take that to mean that it removes the *idle* nodes: those that
# have no edge and have not been the winner for any frame since the last pruning.


# %%
def one_pass(frames, C, E, n_nodes, V, prunes):
    winners = []
    for t, u in enumerate(frames, start=1):
        if len(C) == n_nodes:
            break
        C, E, winner = learn(u + noise / t**2, C, E, V)  # Eq. 1
        winners.append(winner)
        if prunes and len(C) < n_nodes and t % ceil(n_nodes / 10) == 0:
            keep = E.any(axis=1) | np.isin(range(len(C)), winners)
            C, E, winners = C[keep], E[keep][:, keep], []
    return C, E


# %% [markdown]
# The frames can run out before there are $N$ nodes. The paper does not say what happens then, but
# its reservoirs all have $N$ neurons. So we add a *top-up*: SORN passes over the frames again,
# without pruning. If the graph still has fewer than $N$ nodes, SORN makes further passes, and
# halves the vigilance before each.


# %%
def grow(frames, n_nodes):
    C, E = np.empty((0, frames.shape[1])), np.empty((0, 0), bool)
    C, E = one_pass(frames, C, E, n_nodes, vigilance, prunes=True)
    for halvings in range(20):  # the top-up, which leaves a full graph as it is
        C, E = one_pass(frames, C, E, n_nodes, vigilance / 2**halvings, prunes=False)
    return C, E


# %% [markdown]
# The package's `SORN` is a compiled form of the same loops. With these settings, which are the
# encoder's, it grows the same graph for every body part.

# %%
for part, recordings in inputs.items():
    C, E = grow(join(recordings), n_nodes)
    sorn = SORN(n_nodes, vigilance, sorn_learning_rate, noise, distance="euclidean", top_up=True)
    sorn.fit(join(recordings))
    assert np.allclose(sorn.centroids_, C) and np.array_equal(sorn.edges_, E)
    print(f"{part:10}{len(C)} nodes and {E.sum() // 2} edges, in pass {sorn.n_passes_}")

sorn = encoder.sorns_[body_part]
C, E = sorn.centroids_, sorn.edges_

# %% [markdown]
# ## Watching it grow
#
# A node is a pose of the whole limb, so we can draw it on the body. We draw each node as a dot at
# the limb's last joint, and join the dots of the nodes that share an edge.

# %% tags=["hide-input"]
rest = preprocessing.preprocess(train.X[0], data.skeleton)[0]
n_axes = rest.shape[1]
last = min(sorn.n_frames_seen_, len(frames))
snapshots = [
    clone(sorn).set_params(top_up=False).fit(frames[: ceil(share * last)])
    for share in (0.1, 0.3, 0.6)
]
fig, axes = plt.subplots(2, 2, figsize=(6, 6.2), sharex=True, sharey=True)
for ax, graph in zip(axes.flat, [*snapshots, sorn], strict=True):
    seen = frames[: graph.n_frames_seen_]
    path = seen[seen.any(axis=1), -n_axes:][:, :2]
    tips, links = graph.centroids_[:, -n_axes:][:, :2], np.argwhere(np.triu(graph.edges_))
    plots.skeleton(rest, data.skeleton, ax, colour="#cccccc")
    ax.scatter(*path.T, s=3, color=plots.COLOURS[5], alpha=0.4, lw=0)
    ax.add_collection(LineCollection(tips[links], color="black", lw=1, zorder=4))
    ax.scatter(*tips.T, s=20, color=plots.COLOURS[1], edgecolor="white", lw=0.5, zorder=5)
    title = f"after {graph.n_frames_seen_:,} frames\nnodes: {len(tips)}, edges: {len(links)}"
    ax.set(adjustable="box", title=title, xlabel="x (m)", ylabel="y (m)")
    ax.label_outer()
# Zoom in on where the last joint goes, leaving out its most extreme positions.
low, high = np.quantile(path, [0.002, 0.998], axis=0)
middle, reach = (low + high) / 2, 0.6 * (high - low).max()
ax.set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] - reach, middle[1] + reach))
report.figure(
    fig,
    None,
    f"""SORN's graph for the {body_part.replace("_", " ")} in {report.literal(data.title)}. Small
    blue dots mark where the last joint has been so far, and the larger dots are the nodes. An edge
    joins two nodes that both matched one frame, so it is short, and often hidden by their dots. A
    node at the origin comes from the padding.""",
    alt="Four snapshots of a graph of limb poses growing over a grey stick figure.",
)

# %% [markdown]
# ## What the vigilance does
#
# A lower vigilance makes more of the frames into new nodes. But it also gives fewer of them an
# edge, and a node with no edge is soon pruned. With a high vigilance, a few nodes cover all the
# poses. At either extreme, one pass can end with fewer than $N$ nodes.


# %% tags=["hide-input"]
def draw_graph(graph):
    fig, ax = plt.subplots(figsize=(4.2, 3.8))
    tips, links = graph.centroids_[:, -n_axes:][:, :2], np.argwhere(np.triu(graph.edges_))
    everywhere = frames[frames.any(axis=1), -n_axes:][::4, :2]
    ax.scatter(*everywhere.T, s=3, color=plots.COLOURS[5], alpha=0.4, lw=0)
    ax.add_collection(LineCollection(tips[links], color="black", lw=1))
    ax.scatter(*tips.T, s=20, color=plots.COLOURS[1], edgecolor="white", lw=0.5, zorder=3)
    limits = {"xlim": middle[0] + [-reach, reach], "ylim": middle[1] + [-reach, reach]}
    ax.set(aspect="equal", xlabel="x (m)", ylabel="y (m)", **limits)
    ax.locator_params(nbins=5)
    return fig


figures = {}
for value in [0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.8]:
    graph = clone(sorn).set_params(vigilance=value, top_up=False).fit(frames)
    text = f"""Vigilance {value} m. Nodes: {len(graph.centroids_)}, edges:
        {graph.edges_.sum() // 2}, after {graph.n_frames_seen_:,} of {len(frames):,} frames."""
    figures[" ".join(text.split())] = draw_graph(graph)
report.slider(
    figures,
    """Move the slider to change the vigilance. The graph is the result of one pass, with no top-up.
    It is drawn over the positions that the last joint visits in all the training recordings.""",
    start=2,
)

# %% [markdown]
# ## From graph to reservoir
#
# The matrix $C$ has a row for each node's pose. It is rescaled to the range $[-I_S, I_S]$, where
# $I_S$ is the *input scaling*, and gives the input weights. The adjacency matrix $E$ is scaled so
# that its largest eigenvalue is the *spectral radius* $S_R$, and gives the recurrent weights.
#
# $$ W^{in} = I_S \left( 2\,\frac{C - \min C}{\max C - \min C} - 1 \right) \tag{11, 13} $$
#
# $$ W^{res} = S_R\, \frac{E}{\lambda_{\max}(E)} \tag{12, 14} $$
#
# For a graph with no edge, Eq. 12 would divide zero by zero. We set all the recurrent weights of
# such a reservoir to zero.

# %%
spectral_radius = 0.99
W_in = input_scaling * (2 * (C - C.min()) / (C.max() - C.min()) - 1)  # Eq. 11, 13
W_res = spectral_radius * E / (np.linalg.eigvalsh(E).max() or 1)  # Eq. 12, 14

reservoir = Reservoir.from_sorn(sorn, input_scaling, spectral_radius)
assert np.allclose(reservoir.w_in, W_in) and np.allclose(reservoir.w_res, W_res)

# %% [markdown]
# A recording then drives the reservoir, starting from the zero state. The states, stacked, are the
# recording's *echo state representation* $X$. The paper does not name the activation function $f$;
# we take the usual $\tanh$.
#
# $$ x(t + 1) = f\big(W^{res} x(t) + W^{in} u(t + 1)\big) \tag{15} $$
#
# $$ X = \big(x(0), \dots, x(T - 1)\big)^\top \tag{16} $$

# %%
x, X = np.zeros(len(C)), []
for u in inputs[body_part][0]:
    x = np.tanh(W_res @ x + W_in @ u)  # Eq. 15
    X.append(x)  # Eq. 16

assert np.allclose(reservoir.run(inputs[body_part][0]), X)

# %% [markdown]
# `EchoStateEncoder` does all of this for each body part.

# %% tags=["hide-input"]
n_frames = len(preprocessing.preprocess(train.X[0], data.skeleton))
example = {part: recordings[0][:n_frames] for part, recordings in inputs.items()}
states = {part: encoder.reservoirs_[part].run(series) for part, series in example.items()}
peak = np.quantile(np.abs(np.hstack(list(states.values()))), 0.98)
fig, axes = plt.subplots(5, 5, figsize=(6.6, 7.6))
fig.get_layout_engine().set(wspace=0.04, hspace=0.04)
cells = {"aspect": "auto", "interpolation": "nearest"}
signed, unsigned = cells | {"cmap": "RdBu_r"}, cells | {"cmap": "Greys", "vmin": 0, "vmax": 1}
for row, (part, part_reservoir) in zip(axes, encoder.reservoirs_.items(), strict=True):
    row[0].plot(example[part], color=plots.PART_COLOURS[part], lw=0.8)
    row[0].set(ylabel=f"{part.replace('_', ' ')} (m)", ylim=(-1.2, 1.2), yticks=[-1, 0, 1])
    row[0].label_outer()
    images = [
        row[1].imshow(part_reservoir.w_in, vmin=-input_scaling, vmax=input_scaling, **signed),
        row[2].imshow(part_reservoir.w_res, **unsigned),
        row[3].imshow(states[part].T, vmin=-peak, vmax=peak, **signed),
        row[4].imshow(recurrence_plot(states[part], 0.1), origin="lower", **unsigned),
    ]
    for ax in row[1:]:
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
scales = [
    ("weight", [-input_scaling, input_scaling]),
    ("weight", [0, 1]),
    ("activation", [-peak, peak]),
    ("1 if close", [0, 1]),
]
bar = {"location": "bottom", "aspect": 7, "pad": 0.01, "shrink": 0.7, "format": "{x:.2g}"}
for column, image, (label, ticks) in zip(axes.T[1:], images, scales, strict=True):
    fig.colorbar(image, ax=column, label=label, ticks=ticks, **bar)
titles = [
    "joints\n$u(t)$",
    "nodes\n$W^{in}$",
    "edges\n$W^{res}$",
    "echo states\n$X$",
    "recurrence\nplot",
]
xlabels = ["frame", "coordinate", "neuron", "frame", "frame"]
for top, bottom, title, xlabel in zip(axes[0], axes[-1], titles, xlabels, strict=True):
    top.set_title(title)
    bottom.set_xlabel(xlabel)
degrees = np.concatenate([graph.edges_.sum(axis=1) for graph in encoder.sorns_.values()])
report.figure(
    fig,
    "Fig. 2",
    f"""Five body parts become five reservoirs. The figure follows the paper's description, and
    shows our own weights. The recording is “{report.literal(train.y[0])}”, without its padding. The
    three middle columns have a row for each neuron. Of the {len(degrees)} neurons,
    {(degrees <= 1).sum()} have at most one edge. The last column holds recurrence plots, which mark
    the pairs of frames whose states are close. The paper tunes each reservoir by these plots, and
    [§3.2.2](3_2_2_recurrence.ipynb) explains them.""",
    alt="""For each of five body parts: joint traces, input weights, recurrent weights, a heatmap
    of echo states and a recurrence plot.""",
)

# %% [markdown]
# ## Why this reservoir forgets its start
#
# A reservoir is useful only if its state depends on the input, and not on its initial state. That
# is the *echo state property*. For a random reservoir, $S_R < 1$ is only a rule of thumb for
# getting this property. For SORN's reservoir we can prove that it is sufficient, in three steps.
#
# 1. An edge has no direction, so $W^{res}$ is symmetric. A symmetric matrix stretches no vector by
#    more than the largest absolute value of its eigenvalues: $\lVert W^{res} \rVert_2 = S_R$.
# 2. $\tanh$ never moves two numbers further apart.
# 3. So for two states $x$ and $x'$ under the same input, each step of Eq. 15 gives
#    $\lVert x(t+1) - x'(t+1) \rVert \le$ $S_R \lVert x(t) - x'(t) \rVert$.
#
# The distance between the two states shrinks at least as fast as $S_R^{\,t}$, whatever the input. A
# random matrix is not symmetric, and can stretch some vectors by much more than its spectral
# radius, so step 1 fails. We check the bound on two runs from different initial states, and print
# how far each kind of matrix can stretch a vector.

# %%
drive = np.resize(frames, (600, frames.shape[1]))
start = np.ones(len(C))
from_start, from_zero = reservoir.run(drive, initial_state=start), reservoir.run(drive)
gap = np.linalg.norm(from_start - from_zero, axis=1)
bound = np.linalg.norm(start) * spectral_radius ** np.arange(1, len(drive) + 1)
assert (gap <= bound).all()

random = Reservoir.random(frames.shape[1], n_nodes, spectral_radius=spectral_radius, random_state=0)
for name, weights in {"SORN": reservoir.w_res, "random": random.w_res}.items():
    print(f"{name}: stretches a vector by a factor of up to {np.linalg.norm(weights, 2):.2f}")

# %% [markdown]
# ## How large do the graphs get?
#
# The paper uses $N$ "as stopping criterion to fix the size of the reservoir". Whether SORN reaches
# $N$ nodes depends on how the paper is interpreted. The book names two interpretations, or
# *readings*:
#
# - The **main reading** is the one above. It follows the text: the Euclidean distance, pruning and
#   padding. To those it adds the top-up.
# - The **literal reading** follows the equations alone: the squared distance of Eq. 4 and pruning,
#   with no padding and no top-up.
#
# We grow a graph for each body part and each fold (one split into training and test subjects). We
# do so with both distances, and with and without padding. We record the graph's size after one
# pass, its size after ten passes with pruning, and how many passes the top-up needs. A graph is
# *full* when it has $N$ nodes. The paper does not give the order of the recordings, so we also
# shuffle them.


# %%
def graphs(dataset, fold, shuffle, **settings):
    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    rng = np.random.default_rng(shuffle)  # 0 keeps the order of the files
    train, test = data.subset(rng.permutation(train) if shuffle else train), data.subset(test)
    encoder = EchoStateEncoder(data.skeleton, **settings).fit(train.X)
    fed = encoder.inputs(train.X)
    encoder.set_params(pad_to=None)  # the distances below are between real poses only
    seen, unseen = encoder.inputs(train.X), encoder.inputs(test.X)
    rows = []
    for part, sorn in encoder.sorns_.items():
        plain, frames = clone(sorn).set_params(top_up=False), join(fed[part])
        known, poses = join(seen[part]), join(unseen[part])
        picks = rng.choice(known, (10, len(sorn.centroids_)))
        row = {
            "part": part,
            "asked": sorn.n_nodes,
            "one_pass": len(plain.fit(frames).centroids_),
            "ten_passes": len(plain.fit(np.tile(frames, (10, 1))).centroids_),
            "nodes": len(sorn.centroids_),
            "passes": sorn.n_passes_,
            "edges": sorn.edges_.sum() // 2,
            "from_nodes": cdist(poses, sorn.centroids_).min(axis=1).mean(),
            "from_mean": cdist(poses, [known.mean(axis=0)]).mean(),
            "by_chance": np.mean([cdist(poses, pick).min(axis=1).mean() for pick in picks]),
        }
        rows.append(row)
    return rows


# %%
base = results.grid(results.folds(dataset_names), **settings)
points = results.grid(base, distance=["euclidean", "squared"], pad_to=["longest", None], shuffle=0)
points += results.grid(base, distance="euclidean", pad_to="longest", shuffle=range(1, seeds + 1))
sizes = results.run("sorn_graphs", graphs, points, n_jobs)

# %%
sizes["case"] = (
    sizes.distance.replace("euclidean", "Euclidean")
    + np.where(sizes.pad_to.isna(), ", not padded", ", padded")
    + np.where(sizes.shuffle > 0, ", shuffled", "")
)
sizes["full in one pass"] = sizes.one_pass == sizes.asked
sizes["full in ten passes with pruning"] = sizes.ten_passes == sizes.asked
sizes["full with one pass of top-up"] = (sizes.nodes == sizes.asked) & (sizes.passes <= 2)
main = sizes[sizes.case == "Euclidean, padded"]
literal = sizes[sizes.case == "squared, not padded"]

# %% tags=["remove-input"]
by_case = sizes.groupby("case", sort=False)
overview = by_case[[column for column in sizes if column.startswith("full")]].sum()
overview.insert(0, "graphs", by_case.size())
report.table(
    overview.rename_axis("distance and input"),
    None,
    """How many graphs reach $N$ nodes with no change of vigilance, over all folds and body parts.
    The first row is the main reading. The literal reading is one pass of “squared, not padded”.""",
)
topped_up = overview["full with one pass of top-up"]
report.say(
    f"""A new node has no edge yet, and pruning happens every few frames, so many nodes are soon
    removed. Under the main reading, one pass fills {main["full in one pass"].sum()} of the
    {len(main)} graphs, and ten passes with pruning fill
    {main["full in ten passes with pruning"].sum()}. One pass followed by a second without pruning
    fills {topped_up["Euclidean, padded"]}. With the squared distance, those two passes fill
    {topped_up["squared, padded"]} graphs, and any others need a lower vigilance than the paper's.
    The reason is that a node then matches frames within {np.sqrt(vigilance):.2f} m instead of
    {vigilance:g} m, so few frames count as new poses."""
)

# %% [markdown]
# That is why the main reading takes the Euclidean distance. The top-up is the smallest departure
# from the text that we found to reach $N$. The paper never says that SORN makes only one pass.
# Every stated step and value holds for the first pass, and the top-up leaves alone any graph that
# this pass fills. The alternatives would affect every graph: lowering the vigilance would change a
# stated value, and never pruning would drop a stated step.
#
# The paper's claim is that SORN grows reservoirs of $N$ neurons. We added the top-up in order to
# reach $N$, so the top-up cannot confirm that claim. The claim is reproduced if the first pass, to
# which we added nothing, fills every graph. It is partly reproduced if every graph is full after
# one pass of top-up.

# %%
outcome = report.judge(main.groupby("dataset")["full in one pass"].all())
if outcome == "not reproduced" and main["full with one pass of top-up"].all():
    outcome = "partly"

# %% tags=["remove-input"]
report.verdict(
    "reservoir-size",
    outcome,
    f"""In one pass over the training frames, {main["full in one pass"].sum()} of {len(main)}
    reservoirs reach the paper's size, and the smallest has {main.one_pass.min()} neurons. After ten
    passes, {main["full in ten passes with pruning"].sum()} reach it. If we instead add one pass
    that removes no nodes, which the paper does not describe, {topped_up["Euclidean, padded"]} reach
    it. With the squared distance that the paper's Eq. 4 prints, and no padding,
    {literal["full in one pass"].sum()} reach it in one pass.""",
    based_on=[sizes],
)
report.say(
    f"""The full graphs are sparse. Under the main reading the median graph has
    {main.edges.median():g} edges, and the sparsest {main.edges.min()}. A neuron with no edge has no
    memory."""
)

# %% [markdown]
# ## Do the nodes cover the poses?
#
# The paper says that the nodes capture the distribution of the poses "up to a certain extent". That
# is too loose for a verdict, but we can measure the extent. We compare SORN's nodes with two
# baselines: a single mean pose, and as many training frames as SORN has nodes, picked at random.

# %% tags=["remove-input"]
COLUMNS = {"from_mean": "one mean pose", "from_nodes": "SORN's nodes", "by_chance": "random frames"}
errors = 100 * main.groupby(["dataset", "part"], sort=False)[list(COLUMNS)].mean()
report.table(
    errors.groupby("dataset", sort=False)
    .mean()
    .round(1)
    .rename(index=report.title, columns=COLUMNS),
    None,
    f"""Mean distance in cm from a test frame to the nearest of those poses, over all of a body
    part's coordinates. Padding is not counted. Of the {len(errors)} combinations of dataset and
    body part, SORN's nodes are nearer than the mean pose in
    {(errors.from_nodes < errors.from_mean).sum() or "none"}, and nearer than random frames in
    {(errors.from_nodes < errors.by_chance).sum() or "none"}.""",
)

# %% [markdown]
# Random frames are a hard baseline to beat, since they fall where the poses are common. SORN puts a
# node wherever a pose is new, however rare, and it sees no frame after its graph is full. Whether
# these reservoirs recognise actions better than random ones is a question for
# [§4.7](4_7_reservoirs.ipynb).
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/3_2_1_sorn ARGS="-p vigilance 0.01 -p body_part left_leg"
# ```
#
# That takes about half a minute.
