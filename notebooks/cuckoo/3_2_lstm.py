# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.2 The LSTM network
#
# The second model that {cite:t}`tong2022` tune is a *long short-term memory* network, or LSTM
# {cite:p}`hochreiter1997`. It reads a home's sensor events one by one, and then names the activity.
#
# Four hyperparameters are chosen before it trains. The number of units and the batch size are whole
# numbers. The learning rate and the decay rate $\rho$ of the optimiser, RMSprop, are real numbers.
# That is why the paper needs a search that can handle both kinds. We write the model out in numpy,
# check it against the package, and test the paper's premise that all four matter.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # the examples use the first; None takes the profile's value, below
seeds = None
n_epochs = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from scipy.special import expit, softmax

from soesn import LSTMClassifier, plots, report, results, smart_homes
from soesn.lstm_network import LSTMNetwork

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(
    dataset_names, paper=["casas_adlnormal", "kasteren"], quick=["casas_adlnormal"]
)
seeds = pick(seeds, paper=3, quick=2)
n_epochs = pick(n_epochs, paper=10, quick=2)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## Fitting an LSTM
#
# An input is a *window*: one time step of a sensor log and the few before it
# ([§4.2](4_2_smart_homes.ipynb)). `LSTMClassifier` is a scikit-learn estimator, and its defaults
# are the paper's starting values.

# %%
train, validation, _ = smart_homes.blocks(report.live_dataset(dataset_names[0]))
model = LSTMClassifier(n_epochs=n_epochs, progress=False, random_state=0).fit(train.X, train.y)
print("{:,} windows of {} time steps and {} channels".format(*train.X.shape))
print(f"validation accuracy: {model.score(validation.X, validation.y):.1%}")

# %% [markdown]
# ## The equations
#
# Our copy of the paper lacks its equations, so these are the usual ones for what its text
# describes. At each time $t$ a function $\mathcal{H}$ turns the input $x_t$ and the previous hidden
# state $h_{t-1}$ into a new hidden state, and a linear layer turns that into the output $y_t$:
#
# $$
# h_t = \mathcal{H}(W_{xh} x_t + W_{hh} h_{t-1} + b_h)
# $$ (lstm-hidden)
#
# $$
# y_t = W_{hy} h_t + b_y
# $$ (lstm-output)
#
# In an LSTM, $\mathcal{H}$ keeps a second vector, the *cell* $c_t$. The weighted sum inside
# $\mathcal{H}$ is split into four equal parts $i, f, z, o$, each with one entry for each of
# `n_units` units. The logistic function $\sigma$ turns three of them into *gates* between 0 and 1:
#
# $$ c_t = \sigma(f) \odot c_{t-1} + \sigma(i) \odot \tanh z $$
#
# $$ h_t = \sigma(o) \odot \tanh c_t $$
#
# The gate $\sigma(f)$ says how much of the cell to keep, $\sigma(i)$ how much to write, and
# $\sigma(o)$ how much to output. We read the activity at the last time step, as the softmax of
# $y_T$.

# %%
weights = {name: values.numpy() for name, values in model.network_.state_dict().items()}
W_xh, W_hh = weights["lstm.weight_ih_l0"], weights["lstm.weight_hh_l0"]
b_h = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
W_hy, b_y = weights["output.weight"], weights["output.bias"]


def probabilities(window):
    h = c = np.zeros(model.n_units)
    for x in window:
        i, f, z, o = np.split(W_xh @ x + W_hh @ h + b_h, 4)
        c = expit(f) * c + expit(i) * np.tanh(z)
        h = expit(o) * np.tanh(c)
    return softmax(W_hy @ h + b_y)


windows = validation.X[::100]
by_hand = [probabilities(window) for window in windows]
assert np.allclose(by_hand, model.predict_proba(windows), atol=1e-5)

# %% [markdown]
# ## Training
#
# Training takes the windows `batch_size` at a time, and finds the gradient $g$ of their mean
# cross-entropy. *RMSprop* keeps a running mean $v$ of each weight's squared gradient, and divides
# the update by its root:
#
# $$ v \leftarrow \rho\, v + (1 - \rho)\, g^2 $$
#
# $$ w \leftarrow w - \mathrm{lr}\; \frac{g}{\sqrt{v} + 10^{-7}} $$
#
# So every weight moves by roughly the learning rate $\mathrm{lr}$ in each update, whatever the
# size of its gradient, and $\rho$ sets how long a large gradient is remembered. Here we apply that
# rule five times to one batch, and check that the package ends with the same weights.

# %%
learning_rate, rho = 0.005, 0.6
X, y = train.X[::20], train.y[::20]
classes, labels = np.unique(y, return_inverse=True)

network = LSTMNetwork(X.shape[2], len(classes), n_units=16, seed=0)
memory = dict.fromkeys(network.parameters(), 0)
for _ in range(5):
    logits = network(torch.tensor(X), lengths=torch.full([len(X)], X.shape[1]))
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels))
    for w, g in zip(memory, torch.autograd.grad(loss, list(memory)), strict=True):
        memory[w] = rho * memory[w] + (1 - rho) * g**2
        w.data -= learning_rate * g / (memory[w].sqrt() + 1e-7)

ours = LSTMClassifier(16, batch_size=len(X), learning_rate=learning_rate, rho=rho, n_epochs=5)
ours.set_params(random_state=0).fit(X, y)
for w, w_ours in zip(network.parameters(), ours.network_.parameters(), strict=True):
    assert torch.allclose(w, w_ours, atol=1e-4)

# %% [markdown]
# ## Do all four hyperparameters matter?
#
# We vary one hyperparameter at a time within the range that the searches will use, and leave the
# others at their starting values.


# %%
def sweep(dataset, seed, setting, values, n_epochs):
    _, validation, test = smart_homes.blocks(dataset)
    rows = []
    for value in values:
        model = smart_homes.trained_lstm(dataset, seed, n_epochs=n_epochs, **{setting: value})
        row = {"value": value, "validation_accuracy": model.score(validation.X, validation.y)}
        rows.append(row | smart_homes.outcome(test, model.predict(test.X)))
    return rows


# %%
VALUES = {
    "learning_rate": [0.001, 0.002, 0.005, 0.01],
    "rho": [0.5, 0.7, 0.9, 0.99],
    "n_units": [1, 8, 32, 128, 256],
    "batch_size": [16, 64, 200, 1000],
}
lines = [{"setting": setting, "values": values} for setting, values in VALUES.items()]
points = results.grid(lines, dataset=dataset_names, seed=range(seeds), n_epochs=n_epochs)
sweeps = results.run("lstm_sweeps", sweep, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
shown = sweeps.assign(percent=100 * sweeps.validation_accuracy).replace({"dataset": titles})
LABELS = {
    "learning_rate": "learning rate",
    "rho": "decay rate ρ",
    "n_units": "number of units",
    "batch_size": "batch size",
}
fig, axes = plt.subplots(2, 2, figsize=(5.8, 5), sharey=True)
for ax, (setting, values) in zip(axes.flat, VALUES.items(), strict=True):
    rows = shown[shown.setting == setting]
    lines = {"hue": "dataset", "style": "dataset", "markers": True, "errorbar": ("pi", 100)}
    sns.lineplot(rows, x="value", y="percent", ax=ax, **lines)
    ax.axvline(LSTMClassifier().get_params()[setting], color="#777777", ls=":", lw=1)
    ax.set(xlabel=LABELS[setting], ylabel="validation accuracy (%)")
    ax.set_xscale("linear" if setting == "rho" else "log")
    ax.set_xticks(values, [f"{value:g}" for value in values], rotation=45)
    ax.minorticks_off()
fig.align_xlabels()
plots.legend_below(fig)
means = shown.groupby(["setting", "dataset", "value"]).percent.mean()
spans = means.groupby(["setting", "dataset"]).agg(np.ptp).groupby("setting").mean()
report.figure(
    fig,
    None,
    f"""Validation accuracy as one hyperparameter is varied. A line is the mean over seeds, and its
    band their range. The vertical line marks the starting value. Over these ranges, the
    {LABELS[spans.idxmax()]} changes the accuracy most, and the {LABELS[spans.idxmin()]} least.""",
    alt="Validation accuracy against each hyperparameter, with a line for each dataset.",
)

# %% [markdown]
# For each hyperparameter, we pick the best and the worst value on the validation set. It matters on
# a dataset if the best value beats the worst on the test set, with the 95% interval of their
# [paired difference](../../book/protocols.md) above zero. The paper names no dataset here. So the
# claim is reproduced if each of the four matters on at least one dataset, and partly reproduced if
# only some of them do.


# %%
def effect(name, setting):
    rows = sweeps[(sweeps.dataset == name) & (sweeps.setting == setting)]
    means = rows.groupby("value").validation_accuracy.mean()
    best, worst = rows[rows.value == means.idxmax()], rows[rows.value == means.idxmin()]
    return smart_homes.compare(best, worst)


effects = {name: {setting: effect(name, setting) for setting in VALUES} for name in dataset_names}
is_clear = pd.DataFrame(effects).map(lambda gain: gain.low > 0)
matters = is_clear.any(axis="columns")  # on at least one dataset
outcome = report.judge(matters)

# %% tags=["remove-input"]
report.table(
    pd.DataFrame(effects).map("{:+z.1f}".format).rename(index=LABELS, columns=titles),
    None,
    """Test accuracy with each hyperparameter's best value minus that with its worst, in points (95%
    interval).""",
)
n_clear = report.on_each(
    titles, lambda name: f"{is_clear[name].sum()} of {len(VALUES)} hyperparameters"
)
nowhere = " or ".join(f"the {LABELS[setting]}" for setting in matters.index[~matters])
report.verdict(
    "lstm-settings-matter",
    outcome,
    f"""We vary one hyperparameter at a time. The best value gives a clearly higher test accuracy
    than the worst for {n_clear}.
    {f"We find no clear effect of {nowhere} on any dataset." if nowhere else ""}""",
    based_on=[sweeps],
)

# %% [markdown]
# ## Making thousands of fits affordable
#
# The searches that follow train this network thousands of times. Sensor logs repeat themselves, so
# `LSTMClassifier` runs PyTorch's LSTM once for each distinct window in a batch, and counts its loss
# once for every copy. The gradient is still that of the whole batch.
#
# [We time it](../beyond/speed.ipynb) beside the usual PyTorch loop.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/3_2_lstm ARGS="-p profile quick"
# ```
#
# That computes a small version in seconds.
