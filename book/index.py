# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Two papers on activity recognition, rerun
#
# We rebuilt two papers from their text, reran their experiments on public data, and gave each claim
# a verdict. You need not have read either paper.

# %% tags=["remove-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import EchoStateEncoder, evaluation, plots, preprocessing, report, results

table4 = report.published["lee_loo"]["table4"]
asha = results.read("optimisers").query("method == 'ASHA'")
bo = results.read("optimisers").query("method == 'BO'")
kindest = results.read("reading_searches")


def on_both(rows):
    means = rows.groupby("dataset").accuracy.mean()
    return " and ".join(f"{means[name]:.0%}" for name in table4)


stated = " and ".join(f"{row['ASHA']:.0f}%" for row in table4.values())
report.say(
    f"""
    - **Lee & Loo's self-organizing network nears its published accuracy on one of two datasets.**
      They report {stated}. We get {on_both(asha.query("protocol == 'paper'"))} with the tuning
      method that they rank first, and {on_both(bo)} with the one that they rank second.
    - **Tong & Yu's cuckoo search improves the models that it tunes,** but in our short searches it
      does not beat Optuna, the usual tool for tuning.
    """
)

# %% [markdown]
# ::::{grid} 3
# :gutter: 2
# :padding: 0
# :class-container: ways-in
#
# :::{grid-item-card} See the verdicts
# :link: /book/scorecard
# :link-type: doc
# :::
#
# :::{grid-item-card} Learn the method
# :link: /notebooks/soconvesn/3_1_framework
# :link-type: doc
# :::
#
# :::{grid-item-card} Use your own data
# :link: /notebooks/beyond/own_data
# :link-type: doc
# :::
# ::::

# %% tags=["remove-input"]
plots.use_style()
data = report.live_dataset("msr_action3d")
index = np.argmax(data.y == "two hand wave")
poses = preprocessing.preprocess(data.X[index], data.skeleton)
encoder = EchoStateEncoder(data.skeleton).fit(data.X)
(padded,) = encoder.transform([data.X[index]])
states = padded[: len(poses)]
settled = states[4:]  # The first frames only show the start from the zero state.
moving = settled - settled.mean(axis=0)

fig, (bodies, heat) = plt.subplots(2, figsize=(6.4, 3.3), height_ratios=[1, 1.1])
for place, frame in enumerate(np.linspace(4, len(poses) - 1, 15).astype(int)[1::2]):
    plots.skeleton(poses[frame] + [1.6 * place, 0, 0], data.skeleton, bodies)
bodies.set(adjustable="box", xlim=(-0.8, 10.4))
bodies.set_axis_off()
peak = np.quantile(np.abs(moving), 0.98)
extent = (4, len(states), states.shape[1], 0)
style = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "nearest"}
heat.imshow(moving.T, vmin=-peak, vmax=peak, extent=extent, **style)
ends = np.cumsum([reservoir.n_neurons for reservoir in encoder.reservoirs_.values()])
parts = [part.replace("_", " ") for part in encoder.reservoirs_]
heat.set_yticks(ends - np.diff(ends, prepend=0) / 2, parts)
heat.set_xlabel("frame")
report.figure(
    fig,
    None,
    f"""A recording of a “{report.literal(data.y[index])}”, and the response of five fixed
    recurrent networks, or *reservoirs*, one for each body part. Each row is a neuron, red above its
    mean and blue below. A classifier learns to name the action from these *echo states*.""",
    alt="A row of stick figures in motion, above a heatmap of the neurons' activity over time.",
)

# %% [markdown]
# ## Naming actions from skeletons
#
# A reservoir's weights are usually random. {cite:t}`lee2022` grow them from the data instead, tune
# them by recurrence analysis, and classify the echo states with a small convolutional network. They
# call the model **SO-ConvESN**.
#
# The paper's text can be implemented in many ways, which we call
# [readings](../notebooks/soconvesn/4_7_readings.ipynb). Our *main* reading keeps as close to the
# text as we can. The *kindest* is the most accurate of those that we tried, before any search.

# %% tags=["remove-input"]
choices = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
crossed = results.read("readings").query("reservoir == 'sorn'")
by_reading = 100 * crossed.groupby(["dataset", *choices], dropna=False).accuracy.mean()
spans = {name: f"{by_reading[name].min():.1f}% to {by_reading[name].max():.1f}%" for name in table4}
report.say(
    f"""Across {len(by_reading) // len(table4)} readings, and before any hyperparameter search, our
    implementation scores {report.on_each(table4, spans.get)}. The paper appears to pick its best
    epoch and hyperparameters on the test set, so for these figures we picked the epoch there too.
    When we pick on a separate validation set instead, the accuracy is lower."""
)

sorn_e = results.read("reservoirs").query("reservoirs == 'SORN-E' and protocol == 'paper'")
peers = results.read("peers")
PAPER, STRICT = "Selected on the test set", "Test set kept apart"
methods = {
    (PAPER, "Main reading, with ASHA"): asha.query("protocol == 'paper'"),
    (PAPER, "Main reading, with BO"): bo,
    (PAPER, "Main reading, with SORN-E"): sorn_e,
    (PAPER, "Kindest reading, with ASHA"): kindest,
    (STRICT, "Main reading, with ASHA"): asha.query("protocol == 'strict'"),
    (STRICT, "Our default model"): results.read("default_model"),
    (STRICT, "MiniRocket"): peers.query("method == 'MiniRocket'"),
    (STRICT, "MultiRocket"): peers.query("method == 'MultiRocket'"),
}
headlines = {
    report.title(name): {("Published", "SO-ConvESN, with ASHA"): f"{published['ASHA']:.1f}"}
    | {
        method: f"{evaluation.accuracy(rows[rows.dataset == name])}"
        for method, rows in methods.items()
    }
    for name, published in table4.items()
}
report.table(
    pd.DataFrame(headlines),
    None,
    """Accuracy in % on the paper's two datasets, with [95% intervals over people](protocols.md).
    ASHA (asynchronous successive halving) and BO (Bayesian optimisation) are two of the paper's
    hyperparameter searches, and SORN-E is its tuning of the reservoirs. MiniRocket and MultiRocket
    are general classifiers of time series that need no tuning. The
    [comparison](../notebooks/soconvesn/4_7_comparison.ipynb) has more methods.""",
)

# %% [markdown]
# The package's default is [a stronger reservoir model](../notebooks/beyond/default_model.ipynb) of
# our own, whose drafts we also scored on these test sets. It needs no tuning, and does not quite
# reach the published figures. Its mean accuracy is above MiniRocket's and MultiRocket's, though its
# lead over MiniRocket could be chance. Its gain seems to come from the features that it takes from
# the body and from the echo states. Its self-organized reservoirs are
# [as accurate as random ones](../notebooks/beyond/self_organization.ipynb), but no more so.

# %% [markdown]
# ## Tuning by cuckoo search
#
# **Cuckoo search** is an optimiser that keeps several candidate solutions, and moves them by random
# steps that are mostly short and sometimes very long. {cite:t}`tong2022` extend it to integer
# hyperparameters. They use it to tune a model that locates a person by WiFi, and a recurrent
# network (an LSTM) that recognises activities from the sensors of a smart home.

# %% tags=["remove-input"]
lstm = results.read("lstm_searches").query("strategy in ['initial', 'MHO']")
score = 100 * lstm.groupby(["optimiser", "dataset"]).accuracy.mean()
logs, theirs = lstm.dataset.unique(), "cuckoo, long step"
gains = {n: f"from {score['none', n]:.1f}% to {score[theirs, n]:.1f}%" for n in logs}
report.say(
    f"""Their search handles integers as they say, and it helps. On their two smart-home datasets,
    tuning all four hyperparameters of the LSTM raises its accuracy
    {report.on_each(logs, gains.get)}, as a mean over the {lstm.seed.nunique()} seeds that we
    searched. But the paper also finds it ahead of the Optuna library, and
    we do not: Optuna reaches {" and ".join(f"{score['TPE', name]:.1f}%" for name in logs)} in the
    same {lstm.n_trials.max()} trials. Our own variant of cuckoo search
    [overtakes Optuna on test functions](../notebooks/cuckoo/2_sampler_benchmark.ipynb), but only
    after hundreds of trials."""
)

# %% [markdown]
# ## What held
#
# <!-- generated: tally -->
#
# The [scorecard](scorecard.md) gives each claim with its evidence. A claim that we could not
# reproduce may still be true, since both papers [leave details open](gaps.md).
#
# The conclusions on [SO-ConvESN](../notebooks/soconvesn/5_conclusions.ipynb) and on
# [cuckoo search](../notebooks/cuckoo/5_conclusions.ipynb) each take a few minutes to read. Our
# pages and [figures](figures.md) are numbered as the papers' sections and figures are.
# [The glossary](glossary.md) explains the terms.
#
# ## Rerun and copy
#
# Each experiment is a notebook that uses a small Python package, `soesn`. To
# [install it](installing.md):
#
# <!-- generated: install -->
#
# The results of the long experiments are stored, so a notebook runs in seconds. If you change a
# parameter, the results that depend on it are [computed afresh](rerunning.md). In a copy of the
# repository, this runs a small version of one experiment:
#
# ```bash
# make run NB=soconvesn/4_3_sorn_effects ARGS="-p profile quick"
# ```
#
# Each cell has a copy button, and the download button at the top of a page gives it as a notebook.
# The code below scores our default model on a public dataset, or on
# [your own recordings](data.md#your-own-recordings):
#
# ```python
# from sklearn.model_selection import cross_val_score
#
# from soesn import SOConvESNClassifier, datasets
#
# data = datasets.load("florence3d")  # or the path of your own CSV file
# model = SOConvESNClassifier(data.skeleton, random_state=0)
# print(cross_val_score(model, data.X, data.y, cv=data.splits()).mean())
# ```
