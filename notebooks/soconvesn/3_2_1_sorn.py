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
dataset_names = ["msr_action3d", "florence3d"]  # the live cells use the first
body_part = "right_arm"
vigilance = 0.05  # V, in square metres
sorn_learning_rate = 0.5  # ε
noise = 0.1  # η
seeds = 3  # random orders of the recordings
n_jobs = 1

# %% tags=["hide-input", "imports"]
from math import ceil

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.collections import LineCollection
from scipy.spatial.distance import cdist

from soesn import SORN, EchoStateEncoder, Reservoir, datasets, plots, preprocessing, report, results
from soesn.recurrence import recurrence_plot

plots.use_style()
if profile == "quick":
    dataset_names, seeds = [report.live_dataset(dataset_names[0]).name], min(seeds, 1)

# %% [markdown]
# ## The input
#
# Each of the five body parts gets its own SORN. A frame $u(t)$ is the positions of that part's
# joints, measured from the hips ([§4.2](4_2_preprocessing.ipynb)). We join the training recordings
# end to end. The paper asks for $N$ nodes, three for each coordinate of a limb.

# %%
data = report.live_dataset(dataset_names[0])
train = data.subset(data.splits()[0][0])
encoder = EchoStateEncoder(
    data.skeleton, vigilance=vigilance, sorn_learning_rate=sorn_learning_rate, noise=noise
)
encoder.set_params(distance="squared", pruning="idle", pad_to=None).fit(train.X)
inputs = encoder.inputs(train.X)[body_part]
frames = np.concatenate([u for u in inputs if u.any()])  # an empty recording is no pose
n_nodes = encoder.sorns_[body_part].n_nodes
print(f"{len(frames):,} frames of {frames.shape[1]} coordinates; N = {n_nodes}")

# %% [markdown]
# ## One frame
#
# First the frame is shifted. The paper calls $\eta$ noise, but as printed it is the same on every
# channel and in every run, and by the tenth frame it has faded to a hundredth.
#
# $$ z(t) = u(t) + \eta\, t^{-2} \tag{1} $$
#
# Among the nodes $w_j$ we find the nearest, $b$, and the second nearest, $s$:
#
# $$ k(z, w_j) = \lVert z - w_j \rVert^2 \tag{4} $$
#
# $$ b = \arg\min_j k(z, w_j) \tag{5} $$
#
# $$ s = \arg\min_{j \ne b} k(z, w_j) \tag{6} $$
#
# A node *matches* the frame if it is within the *vigilance* $V$:
#
# $$ k(z, w_b) \le V \tag{7} $$
#
# The paper prints $k$ as a squared distance, but its text calls it the Euclidean distance. We
# follow the equation here, and try the other reading [below](#how-large-do-the-graphs-get).
#
# If even the nearest does not, the pose is new, and joins the $K$ nodes so far:
#
# $$ K \leftarrow K + 1, \qquad w_K = z \tag{2, 3} $$
#
# Otherwise the nearest node moves towards it, at the *learning rate* $\epsilon$:
#
# $$ w_b \leftarrow w_b + \epsilon\,(z - w_b) \tag{8} $$
#
# If $s$ matches too, the two are neighbours, and get an edge. That edge replaces each edge from $b$
# to a node $n$ that is no nearer than $s$:
#
# $$ E_{bs} = 1 \tag{9} $$
#
# $$ E_{bn} = 0 \ \text{ if } \ k(w_b, w_s) \le k(w_b, w_n) \tag{10} $$
#
# Read literally, Eq. 10 holds for $n = s$ and would delete the new edge, so we set that one last.


# %%
def k(z, C):
    return ((z - C) ** 2).sum(axis=-1)  # Eq. 4


def learn(z, C, E):
    """Show one frame to the graph of nodes C and edges E. Return both, and the winning node."""
    ranking = np.argsort(k(z, C), kind="stable")  # Eq. 5, 6
    matches = [j for j in ranking[:2] if k(z, C[j]) <= vigilance]  # Eq. 7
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
# Learning stops at $N$ nodes, or when the frames run out. Every $N/10$ frames, the paper prunes
# nodes with no edge by a "least-recently-used policy". We read that as the nodes that have no edge
# and have won no frame since the last pruning.


# %%
def grow(frames, n_nodes):
    C, E, winners = np.empty((0, frames.shape[1])), np.empty((0, 0), bool), []
    for t, u in enumerate(frames, start=1):
        C, E, winner = learn(u + noise / t**2, C, E)  # Eq. 1
        winners.append(winner)
        if len(C) == n_nodes:
            break
        if t % ceil(n_nodes / 10) == 0:
            keep = E.any(axis=1) | np.isin(range(len(C)), winners)
            C, E, winners = C[keep], E[keep][:, keep], []
    return C, E


# %% [markdown]
# The package's `SORN` is a compiled form of the same loop, and grows the same graph.

# %%
C, E = grow(frames, n_nodes)

sorn = SORN(n_nodes, vigilance, sorn_learning_rate, noise, pruning="idle", distance="squared")
sorn.fit(frames)
assert np.allclose(sorn.centroids_, C) and np.array_equal(sorn.edges_, E)
print(f"{len(C)} nodes and {E.sum() // 2} edges after {sorn.n_frames_seen_:,} frames")

# %% [markdown]
# ## Watching it grow
#
# A node is a pose of the whole limb, so we can draw it on the body. We draw each node as a dot at
# the limb's last joint, and join the dots of the nodes that share an edge.

# %% tags=["hide-input"]
rest = preprocessing.preprocess(train.X[0], data.skeleton)[0]
n_axes = rest.shape[1]
stops = np.unique(np.geomspace(1, sorn.n_frames_seen_, 7)[3:].round().astype(int))
fig, axes = plt.subplots(2, 2, figsize=(7, 6.8), sharex=True, sharey=True)
for ax, stop in zip(axes.flat, stops, strict=False):
    graph = SORN(**sorn.get_params()).fit(frames[:stop])
    tips, links = graph.centroids_[:, -n_axes:][:, :2], np.argwhere(np.triu(graph.edges_))
    plots.skeleton(rest, data.skeleton, ax, colour="#cccccc")
    ax.scatter(*frames[:stop, -n_axes:][:, :2].T, s=3, color=plots.COLOURS[5], alpha=0.4, lw=0)
    ax.add_collection(LineCollection(tips[links], color="black", lw=1, zorder=4))
    ax.scatter(*tips.T, s=20, color=plots.COLOURS[1], edgecolor="white", lw=0.5, zorder=5)
    title = f"after {stop:,} frames; nodes: {len(tips)}, edges: {len(links)}"
    ax.set(adjustable="box", title=title, xlabel="x (m)", ylabel="y (m)")
    ax.label_outer()
# The view closes in on where the last joint goes, but for its wildest positions.
low, high = np.quantile(frames[: stops[-1], -n_axes:][:, :2], [0.002, 0.998], axis=0)
middle, reach = (low + high) / 2, 0.6 * (high - low).max()
ax.set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] - reach, middle[1] + reach))
report.figure(
    fig,
    None,
    f"""SORN's graph for the {body_part.replace("_", " ")} in {report.literal(data.title)}. Small
    blue dots are where the last joint has been so far. The nodes spread over them, and edges join
    poses that are alike. Nodes that look close here may differ in depth.""",
    alt="Four snapshots of a graph of limb poses growing over a grey stick figure.",
)

# %% [markdown]
# ## From graph to reservoir
#
# The nodes $C$, one to a row, are stretched to fill $[-I_S, I_S]$, where $I_S$ is the *input
# scaling*. The edges are scaled so that their largest eigenvalue is the *spectral radius* $S_R$.
#
# $$ W^{in} = I_S \left( 2\,\frac{C - \min C}{\max C - \min C} - 1 \right) \tag{11, 13} $$
#
# $$ W^{res} = S_R\, \frac{E}{\lambda_{\max}(E)} \tag{12, 14} $$
#
# A graph with no edge makes Eq. 12 zero over zero. Its reservoir gets no recurrence at all.

# %%
input_scaling, spectral_radius = 0.1, 0.99
W_in = input_scaling * (2 * (C - C.min()) / (C.max() - C.min()) - 1)  # Eq. 11, 13
W_res = spectral_radius * E / (np.linalg.eigvalsh(E).max() or 1)  # Eq. 12, 14

reservoir = Reservoir.from_sorn(sorn, input_scaling, spectral_radius)
assert np.allclose(reservoir.w_in, W_in) and np.allclose(reservoir.w_res, W_res)

# %% [markdown]
# A recording then drives the reservoir from rest. The states, stacked, are its *echo state
# representation* $X$. The paper does not name $f$; we take the usual $\tanh$.
#
# $$ x(t + 1) = f\big(W^{res} x(t) + W^{in} u(t + 1)\big) \tag{15} $$
#
# $$ X = \big(x(0), \dots, x(T - 1)\big)^\top \tag{16} $$

# %%
x, X = np.zeros(len(C)), []
for u in inputs[0]:
    x = np.tanh(W_res @ x + W_in @ u)  # Eq. 15
    X.append(x)  # Eq. 16

assert np.allclose(reservoir.run(inputs[0]), X)

# %% [markdown]
# `EchoStateEncoder` does all of this for each body part.

# %% tags=["hide-input"]
example = {part: series for part, (series,) in encoder.inputs(train.X[:1]).items()}
states = {part: encoder.reservoirs_[part].run(series) for part, series in example.items()}
peak = np.quantile(np.abs(np.hstack(list(states.values()))), 0.98)
fig, axes = plt.subplots(5, 5, figsize=(8.4, 8.6), width_ratios=[1.2, 1, 1, 1.2, 1])
fig.get_layout_engine().set(wspace=0.06, hspace=0.06)
cells = {"aspect": "auto", "interpolation": "nearest"}
signed, unsigned = cells | {"cmap": "RdBu_r"}, cells | {"cmap": "Greys", "vmin": 0, "vmax": 1}
for row, (part, part_reservoir) in zip(axes, encoder.reservoirs_.items(), strict=True):
    row[0].plot(example[part], color=plots.PART_COLOURS[part], lw=0.8)
    row[0].set(ylabel=f"{part.replace('_', ' ')} (m)", ylim=(-1.2, 1.2))
    row[0].label_outer()
    images = [
        row[1].imshow(part_reservoir.w_in, vmin=-input_scaling, vmax=input_scaling, **signed),
        row[2].imshow(part_reservoir.w_res, **unsigned),
        row[3].imshow(states[part].T, vmin=-peak, vmax=peak, **signed),
        row[4].imshow(recurrence_plot(states[part], 0.1), origin="lower", **unsigned),
    ]
    row[1].set_ylabel(f"neurons: {part_reservoir.n_neurons}")
    for ax in row[1:]:
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
labels = ["weight", "weight", "activation", "recurrence"]
for column, image, label in zip(axes.T[1:], images, labels, strict=True):
    fig.colorbar(image, ax=column, label=label, location="bottom", aspect=9, pad=0.01)
titles = ["joints $u(t)$", "nodes → $W^{in}$", "edges → $W^{res}$", "echo states $X$", "recurrence"]
xlabels = ["frame", "coordinate", "neuron", "frame", "frame"]
for top, bottom, title, xlabel in zip(axes[0], axes[-1], titles, xlabels, strict=True):
    top.set_title(title)
    bottom.set_xlabel(xlabel)
degrees = np.concatenate([graph.edges_.sum(axis=1) for graph in encoder.sorns_.values()])
report.figure(
    fig,
    "Fig. 2",
    f"""Five body parts become five reservoirs, drawn from the paper's description with our own
    weights. The recording is “{report.literal(train.y[0])}”.
    Of the {len(degrees)} neurons, {(degrees <= 1).sum()} have at most one
    edge. The last column marks the pairs of frames whose states are close, which
    [§3.2.2](3_2_2_recurrence.ipynb) uses to tune each reservoir.""",
    alt="""For each of five body parts: joint traces, input weights, recurrent weights, a heatmap
    of echo states and a recurrence plot.""",
)

# %% [markdown]
# ## Why this reservoir forgets its start
#
# A reservoir is useful only if its state depends on the input, and not on where it started. That is
# the *echo state property*. For a random reservoir, $S_R < 1$ is a rule of thumb. For SORN's it is
# a proof, in three steps.
#
# 1. An edge has no direction, so $W^{res}$ is symmetric. A symmetric matrix stretches no vector by
#    more than its largest eigenvalue in size: $\lVert W^{res} \rVert_2 = S_R$.
# 2. $\tanh$ never moves two numbers further apart.
# 3. So for two states $x$ and $x'$ under the same input, each step of Eq. 15 gives
#    $\lVert x(t+1) - x'(t+1) \rVert \le S_R \lVert x(t) - x'(t) \rVert$.
#
# The gap shrinks at least as fast as $S_R^{\,t}$, whatever the input. A random matrix is not
# symmetric, and can stretch some vectors by much more than its spectral radius, so step 1 fails.

# %%
drive = np.resize(frames, (600, frames.shape[1]))
start = np.ones(len(C))
gap = np.linalg.norm(reservoir.run(drive, initial_state=start) - reservoir.run(drive), axis=1)
bound = np.linalg.norm(start) * spectral_radius ** np.arange(1, len(drive) + 1)
assert (gap <= bound).all()

random = Reservoir.random(frames.shape[1], n_nodes, spectral_radius=spectral_radius, random_state=0)
for name, weights in {"SORN": reservoir.w_res, "random": random.w_res}.items():
    print(f"{name}: stretches a vector by up to {np.linalg.norm(weights, 2):.2f}")

# %% [markdown]
# ## How large do the graphs get?
#
# The paper uses $N$ "as stopping criterion to fix the size of the reservoir". But a graph can end
# with fewer nodes, if the frames run out first. That depends on two things that the paper leaves
# open: whether the vigilance bounds the squared or the Euclidean distance, and which nodes are
# pruned. We cross the two, and give names to two readings that other pages use:
#
# - The **literal reading** is the one above: the squared distance of Eq. 4, idle nodes pruned, and
#   no padding.
# - The **full-size reading** takes the Euclidean distance of the text, prunes nothing before $N$ is
#   reached, and pads the recordings with zeros, as the paper's §4.2 does.
#
# We also shuffle the recordings, since the paper does not give their order. While we have the
# graphs, we measure how far a test frame lies from its nearest node.

# %%
READINGS = {
    "literal": {"distance": "squared", "pruning": "idle", "pad_to": None},
    "squared, all edgeless nodes pruned": {"distance": "squared", "pruning": "all", "pad_to": None},
    "squared, no pruning": {"distance": "squared", "pruning": None, "pad_to": None},
    "Euclidean, idle nodes pruned": {"distance": "euclidean", "pruning": "idle", "pad_to": None},
    "Euclidean, all edgeless nodes pruned": {
        "distance": "euclidean",
        "pruning": "all",
        "pad_to": None,
    },
    "Euclidean, no pruning": {"distance": "euclidean", "pruning": None, "pad_to": None},
    "full-size": {"distance": "euclidean", "pruning": None, "pad_to": "longest"},
}


def graphs(dataset, fold, reading, shuffle, **settings):
    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    rng = np.random.default_rng(shuffle)  # 0 keeps the order of the files
    train, test = data.subset(rng.permutation(train) if shuffle else train), data.subset(test)
    encoder = EchoStateEncoder(data.skeleton, **READINGS[reading], **settings).fit(train.X)
    encoder.set_params(pad_to=None)  # padding is no pose to cover
    seen, unseen = encoder.inputs(train.X), encoder.inputs(test.X)
    rows = []
    for part, sorn in encoder.sorns_.items():
        poses, size = np.concatenate(unseen[part]), len(sorn.centroids_)
        picks = rng.choice(np.concatenate(seen[part]), (10, size))
        rows.append(
            {"part": part, "asked": sorn.n_nodes, "nodes": size, "edges": sorn.edges_.sum() // 2}
            | {"from_nodes": cdist(poses, sorn.centroids_).min(axis=1).mean()}
            | {"from_mean": cdist(poses, [np.concatenate(seen[part]).mean(axis=0)]).mean()}
            | {"by_chance": np.mean([cdist(poses, pick).min(axis=1).mean() for pick in picks])}
        )
    return rows


# %%
settings = {"vigilance": vigilance, "sorn_learning_rate": sorn_learning_rate, "noise": noise}
base = results.grid(results.folds(dataset_names), **settings)
points = results.grid(base, reading="literal", shuffle=range(seeds + 1))
points += results.grid(base, reading=list(READINGS)[1:], shuffle=0)
sizes = results.run("sorn_graphs", graphs, points, n_jobs)

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
shown = sizes.assign(
    reading=sizes.reading.where(sizes.shuffle == 0, "literal, recordings shuffled"),
    part=sizes.part.str.replace("_", " "),
)
fig, axes = plt.subplots(1, len(titles), figsize=(8, 5.4), sharey=True, squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    rows = shown[shown.dataset == name]
    sns.pointplot(
        rows,
        x="nodes",
        y="reading",
        hue="part",
        estimator="median",
        errorbar=("pi", 100),
        palette=list(plots.PART_COLOURS.values()),
        markers=list("os^vD"),
        dodge=0.6,
        linestyle="none",
        linewidth=1.2,
        ax=ax,
    )
    ax.axvline(rows.asked.max(), color="#333333", ls="--", lw=1, label="N", zorder=0)
    ax.set(title=plots.literal(title), xlim=(0, None), ylabel="")
    for boundary in np.arange(rows.reading.nunique() - 1) + 0.5:
        ax.axhline(boundary, color="#e4e4e4", lw=0.8)
plots.legend_below(fig, ncols=6)
report.figure(
    fig,
    None,
    """The size that SORN reaches under each reading. Marks are medians over the folds, and lines
    the range.""",
    alt="Nodes reached by each body part under each reading of the distance and the pruning rule.",
)

# %% [markdown]
# The claim holds on a dataset if every body part reaches $N$ in every fold. If it holds only under
# a reading other than the one that the book's classifier uses, it is partly reproduced.

# %%
in_order = sizes[sizes.shuffle == 0].assign(full=lambda rows: rows.nodes == rows.asked)
holds = in_order.groupby(["reading", "dataset"]).full.all()
outcome = report.judge(holds["literal"])
if outcome == "not reproduced" and holds.any():
    outcome = "partly"

# %% tags=["remove-input"]
literal, full_size = (in_order[in_order.reading == name] for name in ("literal", "full-size"))
report.verdict(
    "reservoir-size",
    outcome,
    f"""Under the full-size reading, {full_size.full.sum()} of {len(full_size)} reservoirs reach
    that size. We chose that reading so that they would, so it cannot confirm the claim. Under the
    literal reading {literal.full.sum()} do, and the sizes range from {literal.nodes.min()} to
    {literal.nodes.max()} neurons.""",
    based_on=[sizes],
)
report.say(
    f"""A new node has no edge yet, and pruning comes round every few frames, so many nodes do not
    last. A node matches frames within {np.sqrt(vigilance):.2f} m if the distance is squared, and
    within {vigilance:g} m if it is Euclidean. A graph that fills quickly has little time to make
    edges. The median graph has {full_size.edges.median():g} edges under the full-size reading, and
    {literal.edges.median():g} under the literal one. A reservoir with no edge has no memory. That
    is so for {(full_size.edges == 0).sum()} of the {len(full_size)} full-size reservoirs, and for
    {(literal.edges == 0).sum()} of the literal ones."""
)

# %% [markdown]
# ## Do the nodes cover the poses?
#
# The paper says that the nodes capture the distribution of the poses "up to a certain extent". That
# is too loose for a verdict, but we can measure the extent. We set SORN's nodes between two
# baselines: a single mean pose, and as many training frames as SORN has nodes, picked at random.

# %% tags=["remove-input"]
COLUMNS = {"from_mean": "one mean pose", "from_nodes": "SORN's nodes", "by_chance": "random frames"}
named = in_order[in_order.reading.isin(["literal", "full-size"])]
errors = 100 * named.groupby(["reading", "dataset", "part"], sort=False)[list(COLUMNS)].mean()
report.table(
    errors.groupby(["reading", "dataset"], sort=False)
    .mean()
    .round(1)
    .rename(columns=COLUMNS)
    .rename(index=titles, level="dataset"),
    None,
    f"""Mean distance in cm from a test frame to the nearest node, over all of a part's coordinates.
    Of the {len(errors)} combinations of reading, dataset and body part, SORN's nodes are nearer
    than the mean pose in {(errors.from_nodes < errors.from_mean).sum()}, and nearer than random
    frames in {(errors.from_nodes < errors.by_chance).sum()}.""",
)

# %% [markdown]
# Random frames are a hard baseline, since they fall where the poses are common. SORN puts a node
# wherever a pose is new, however rare, and it sees no frame after its graph is full. Whether these
# reservoirs recognise actions better than random ones is a question for [§4.7](4_7_baseline.ipynb).
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/3_2_1_sorn ARGS="-p vigilance 0.01 -p body_part left_leg"
# ```
#
# That takes about half a minute.
