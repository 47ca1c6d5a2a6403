# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.3 Reading the echo states
#
# A classic echo state network ends in a linear readout. Following ConvESN {cite:p}`ma2017`,
# {cite:t}`lee2022` put a small convolutional network (CNN) there instead. It looks for short
# patterns in the echo states, and records only how strongly each pattern occurred, not when.
#
# We build that network in a few lines of numpy, check it against the package, and train it.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "msr_action3d"
n_filters = 128
n_epochs = None  # None takes the profile's value, below
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from matplotlib.patches import Rectangle
from scipy.special import softmax

from soesn import EchoStateEncoder, plots, report, results
from soesn.network import MultiscaleCNN
from soesn.training import Training, load_weights

plots.use_style()
pick = results.picker(profile)
n_epochs = pick(n_epochs, paper=64, quick=8)

# %% [markdown]
# The network's input is the echo states. We compute them for the training and test recordings of
# the first *fold*, which is one split of the people into training and test subjects.

# %%
data = report.live_dataset(dataset)
train, test = (data.subset(rows) for rows in data.splits()[0])
input_scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1)
encoder = EchoStateEncoder(data.skeleton, input_scaling=input_scaling)
train_states, test_states = encoder.fit_transform(train.X), encoder.transform(test.X)

# %% [markdown]
# ## From a skeleton to a class
#
# Each body part has its own [reservoir](3_2_1_sorn.ipynb). The states of the two arms are read
# together, and so are those of the two legs. With the trunk, that makes three groups.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(6.2, 4))


def box(x, y, text, colour="#eceff1", width=1.8, height=0.62):
    corner = (x - width / 2, y - height / 2)
    ax.add_patch(Rectangle(corner, width, height, fc=colour, ec="#555555", lw=0.8, zorder=2))
    ax.text(x, y, text, ha="center", va="center", size=9)


def arrow(start, end):
    ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": "#555555"})


for column, (part, reservoir) in enumerate(encoder.reservoirs_.items()):
    x, tint = 2 * column, (plots.PART_COLOURS[part], 0.3)
    box(x, 0, part.replace("_", " "), tint)
    box(x, 1, f"{reservoir.n_neurons}\nneurons", tint)
    arrow((x, 0.31), (x, 0.69))
    arrow((x, 1.31), (x, 1.69))
for x, width, kind in [(1, 3.8, "dual-channel"), (5, 3.8, "dual-channel"), (8, 1.8, "single")]:
    box(x, 2, f"{kind}\nk = 2, 3, 4", width=width)
    box(x, 3, f"3 × {n_filters}\nfeatures", width=width)
    arrow((x, 2.31), (x, 2.69))
    arrow((x, 3.31), (x, 3.69))
box(4, 4, f"{len(set(train.y))} class probabilities", width=9.8)
stages = [
    "joints",
    "reservoirs",
    "convolution,\nReLU",
    "maximum\nover time",
    "linear layer,\nsoftmax",
]
for y, stage in enumerate(stages):
    ax.text(-1.15, y, stage, ha="right", va="center", weight="bold", size=9)
ax.set(xlim=(-3.2, 9), ylim=(4.4, -0.4))
ax.axis("off")
report.figure(
    fig,
    "Fig. 4",
    f"""SO-ConvESN, with its sizes for the first fold of {report.literal(data.title)}. A
    filter spans $k$ frames, and reads either two reservoirs (dual-channel) or a single one. The
    reservoirs are fixed. Only the filters and the last layer are trained.""",
    alt="Five body parts feed five reservoirs, three groups of filters, pooling and a softmax.",
)

# %% [markdown]
# ## One filter
#
# A filter, with weights $W$ and bias $b$, spans $k$ frames and every neuron of its group. It slides
# along time, and its response to the window that starts at frame $t$ is
#
# $$c_t = \mathrm{ReLU}\Big(b + \sum_{i=0}^{k-1} W_i \cdot x(t+i)\Big).$$
#
# *Max-over-time pooling* then keeps one number, $\max_t c_t$. This is why recordings of any length
# give the same number of features. The maximum also runs over the
# [padding](4_2_preprocessing.ipynb), so a filter can respond to how the states fade after the
# action ends.


# %%
def responses(states, weights, bias):
    """states: (frames, neurons). weights: (k, neurons)."""
    k = len(weights)
    windows = [states[t : t + k] for t in range(len(states) - k + 1)]
    return np.array([max(0, bias + np.sum(weights * window)) for window in windows])


# %% [markdown]
# The paper gives no formula for its *dual-channel* convolution. We read it as one filter that spans
# the left and the right states side by side, so that the two halves add before the ReLU. A filter
# can then respond differently to "both hands rise" and to "one hand rises".
#
# As an example we take the first 30 frames of a recording with a lot of movement.

# %%
movement = [states.std(axis=0).sum() for states in test_states[:20]]
example = test_states[np.argmax(movement)][:30]

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
sizes = [reservoir.n_neurons for reservoir in encoder.reservoirs_.values()]
left_arm, right_arm, _, _, trunk = np.split(example, np.cumsum(sizes)[:-1], axis=1)
fig, axes = plt.subplots(2, 2, figsize=(6.2, 4.2), sharex=True, height_ratios=[2, 1])
panels = {"(a) Single-channel: trunk": [trunk], "(b) Dual-channel: arms": [left_arm, right_arm]}
for (top, bottom), (title, channels) in zip(axes.T, panels.items(), strict=True):
    states = np.hstack(channels)
    weights = rng.normal(size=(3, states.shape[1]))
    weights *= np.sign(np.sum(weights * states.mean(axis=0)))  # a filter that is not silent
    response = responses(states, weights, bias=0)
    best, reach = response.argmax(), np.abs(states).max()
    top.imshow(states.T, aspect="auto", cmap="RdBu_r", vmin=-reach, vmax=reach)
    top.add_patch(Rectangle((best - 0.5, -0.5), 3, states.shape[1], fill=False, lw=2.5))
    top.set(title=title, ylabel="neuron")
    top.locator_params(axis="y", integer=True)
    bottom.plot(response, ".-")
    bottom.plot(best, response[best], "o", color=plots.COLOURS[1], label="the value kept")
    bottom.set(xlabel="frame", ylabel="response")
top.axhline(left_arm.shape[1] - 0.5, color="black", ls="--", lw=1)
bottom.legend()
report.figure(
    fig,
    "Fig. 5",
    f"""An untrained filter with $k = 3$ slides over the first {len(example)} echo states of a
    recording (red above zero, blue below). In (b) the left arm is above the dashed line. The box
    marks the window with the strongest response, which is the only response that pooling keeps.""",
    alt="""Two heatmaps of echo states, each above a filter's response over time, with its peak
    marked.""",
)

# %% [markdown]
# ## The whole network
#
# There are `n_filters` filters for each group and each $k$ in 2, 3 and 4. Their pooled responses go
# through one linear layer and a softmax.

# %%
classes, labels = np.unique(train.y, return_inverse=True)
network = MultiscaleCNN(encoder.group_sizes_, len(classes), n_filters, seed=seed)


def probabilities(states, network):
    w = {name: values.numpy() for name, values in network.state_dict().items()}
    groups = np.split(states, np.cumsum(network.group_sizes)[:-1], axis=1)
    inputs = [group for group in groups for _ in network.kernel_sizes]  # one for each convolution
    features = []
    for i, group in enumerate(inputs):
        filters = zip(w[f"convolutions.{i}.weight"], w[f"convolutions.{i}.bias"], strict=True)
        features += [responses(group, weights.T, bias).max() for weights, bias in filters]
    return softmax(w["output.weight"] @ features + w["output.bias"])


# %% [markdown]
# `MultiscaleCNN` computes the same function. It is a plain PyTorch module, which you can copy.

# %%
logits = network(torch.tensor(example)[None], lengths=torch.tensor([len(example)]))
assert np.allclose(probabilities(example, network), logits.softmax(dim=1).detach(), atol=1e-5)

# %% [markdown]
# ## Training
#
# The loss is cross-entropy and the optimiser is Adam. The score is accuracy,
#
# $$\text{accuracy} = \frac{\text{correct recordings}}{\text{all recordings}}. \tag{24}$$
#
# `Training` runs an epoch at a time, so we can follow the accuracy as it learns. On a CPU it uses a
# compiled kernel, which gives the same gradients as PyTorch's autograd
# [in much less time](../beyond/speed.ipynb).

# %%
training = Training(network, train_states, labels, learning_rate=0.002, batch_size=4, seed=seed)
sides = {"training": (train_states, train.y), "test": (test_states, test.y)}
rows = []
for epoch in range(1, n_epochs + 1):
    training.run(1)
    for side, (states, y) in sides.items():
        scores = training.log_probabilities(training.pack(states))
        is_right = classes[scores.argmax(axis=1)] == y
        rows.append({"epoch": epoch, "subjects": side, "accuracy": 100 * is_right.mean()})
curves = pd.DataFrame(rows)

# %% tags=["hide-input"]
on_test = curves[curves.subjects == "test"].set_index("epoch").accuracy
fig, ax = plt.subplots(figsize=(6, 3))
labelled = curves.assign(subjects=curves.subjects + " subjects")
sns.lineplot(labelled, x="epoch", y="accuracy", hue="subjects", style="subjects", ax=ax)
ax.plot(on_test.idxmax(), on_test.max(), "o", color="black", label="best epoch on the test set")
ax.set_ylabel("accuracy (%)")
ax.legend(loc="lower right")
report.figure(
    fig,
    None,
    f"""On the test subjects the best epoch scores {on_test.max():.1f}%, while the epochs in the
    second half of training average {on_test.iloc[n_epochs // 2 :].mean():.1f}%. This is one
    training run on the first fold of {report.literal(data.title)}.""",
    alt="Accuracy against epoch, for the training subjects and for the test subjects.",
)

# %% [markdown]
# The test subjects' curve is noisy, so its peak is partly luck. Reporting the peak amounts to
# picking the epoch on the test set. The book's [two protocols](../../book/protocols.md) differ on
# this point: the paper protocol picks the epoch on the test set, and the strict protocol on a
# separate validation set.
#
# With the trained weights, our numpy function still gives the package's probabilities.

# %%
load_weights(network, training.state())
compiled = np.exp(training.log_probabilities(training.pack([example])))
assert np.allclose(probabilities(example, network), compiled, atol=1e-4)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/3_3_network ARGS="-p dataset florence3d -p n_filters 256"
# ```
#
# Everything here is computed on the spot, in well under a minute.
