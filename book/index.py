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
    - **Lee & Loo's self-organizing network comes close on one benchmark of two.** They report
      {stated} accuracy. We get {on_both(asha.query("protocol == 'paper'"))} with the tuning that
      they rank first, and {on_both(bo)} with the one that they rank second.
    - **Tong & Yu's cuckoo search helps, but does not beat Optuna,** the usual tool for tuning,
      in our short searches.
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
settled = states[4:]  # The first frames only show the reservoirs waking.
moving = settled - settled.mean(axis=0)

fig, (bodies, heat) = plt.subplots(2, figsize=(7.8, 3.8), height_ratios=[1, 1.1])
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
heat.set_yticks(ends - np.diff(ends, prepend=0) / 2, parts, size=8)
heat.set_xlabel("frame")
report.figure(
    fig,
    None,
    f"""A “{report.literal(data.y[index])}”, and its echo in five untrained networks, or
    *reservoirs*, one for each body part. Each row is a neuron, red above its mean and blue below.
    A classifier learns to name the action from such echoes.""",
    alt="A row of stick figures in motion, above a heatmap of the neurons' activity over time.",
)

# %% [markdown]
# ## Naming actions from skeletons
#
# {cite:t}`lee2022` grow the reservoirs from the data, tune them by their recurrences, and read them
# with a small convolutional network. They call it **SO-ConvESN**.
#
# The paper's text can be read in many ways, and the accuracy depends on
# [the reading](../notebooks/soconvesn/4_7_readings.ipynb). Our *main* reading keeps as close to the
# text as we can. The *kindest* is the most accurate of all that we crossed.

# %% tags=["remove-input"]
choices = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
crossed = results.read("readings").query("reservoir == 'sorn'")
by_reading = 100 * crossed.groupby(["dataset", *choices], dropna=False).accuracy.mean()
spans = {name: f"{by_reading[name].min():.1f}% to {by_reading[name].max():.1f}%" for name in table4}
report.say(
    f"""Over {len(by_reading) // len(table4)} readings, and before any search, our rebuild scores
    {report.on_each(table4, spans.get)}. The paper appears to pick its best epoch and trial on the
    test set, and those figures do too. Picked on a separate validation set, accuracy is lower."""
)

sorn_e = results.read("reservoirs").query("reservoirs == 'SORN-E' and protocol == 'paper'")
peers = results.read("peers")
PAPER, STRICT = "Picked on the test set", "Not picked on it"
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
    """Accuracy in % on two benchmarks, with [95% intervals over people](protocols.md). ASHA and BO
    are two of the paper's searches for the network's settings, and SORN-E is its tuning of the
    reservoirs.
    MiniRocket and MultiRocket are general classifiers that need no tuning. The
    [comparison](../notebooks/soconvesn/4_7_comparison.ipynb) has more methods.""",
)

# %% [markdown]
# The package's default is [a stronger reservoir model](../notebooks/beyond/default_model.ipynb) of
# our own, which we designed knowing these datasets. It needs no tuning, and does not quite reach
# the published figures. Its mean is above both Rockets', though on Florence3D its lead over
# MiniRocket could be chance. Its gain seems to come from how it measures the body and reads the
# echoes, and not from the reservoirs themselves.

# %% [markdown]
# ## Tuning by cuckoo search
#
# {cite:t}`tong2022` extend **cuckoo search** to settings that are whole numbers, and use it to tune
# two models of a smart home.

# %% tags=["remove-input"]
lstm = results.read("lstm_searches").query("strategy in ['initial', 'MHO']")
score = 100 * lstm.groupby(["optimiser", "dataset"]).accuracy.mean()
logs, theirs = lstm.dataset.unique(), "cuckoo, long step"
gains = {n: f"from {score['none', n]:.1f}% to {score[theirs, n]:.1f}%" for n in logs}
report.say(
    f"""Their search handles whole numbers as they say, and it helps. Tuning all four settings of a
    recurrent network with it raises the accuracy {report.on_each(logs, gains.get)}. But we do not
    find it ahead of its rival, the Optuna library, which reaches
    {" and ".join(f"{score['TPE', name]:.1f}%" for name in logs)} in the same
    {lstm.n_trials.max()} trials. Our own variant
    [passes Optuna on test functions](../notebooks/cuckoo/2_sampler_benchmark.ipynb), once it gets
    hundreds of trials."""
)

# %% [markdown]
# ## What held
#
# <!-- generated: tally -->
#
# The [scorecard](scorecard.md) gives each claim with its evidence. A claim that we could not
# reproduce is not thereby false: both papers [leave details open](gaps.md).
#
# The conclusions on [SO-ConvESN](../notebooks/soconvesn/5_conclusions.ipynb) and on
# [cuckoo search](../notebooks/cuckoo/5_conclusions.ipynb) each take a few minutes to read. Pages
# carry the section numbers of their paper, and [figures](figures.md) its figure numbers.
# [The glossary](glossary.md) explains the terms.
#
# ## Rerun and copy
#
# Each page is a notebook over a small Python package, `soesn`. To
# [install it](installing.md):
#
# <!-- generated: install -->
#
# The long experiments are stored, so a page takes seconds. If you change a parameter, the results
# that depend on it are computed afresh. [Rerunning](rerunning.md) has the details.
#
# ```bash
# make run NB=soconvesn/4_3_sorn_effects ARGS="-p profile quick"
# ```
#
# Each cell has a copy button, and the download button at the top of a page gives it as a notebook.
# This scores our default model on a public dataset, or on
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
