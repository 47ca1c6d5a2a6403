# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # A stronger model
#
# Our rebuild of SO-ConvESN [loses to MiniRocket](../soconvesn/4_7_comparison.ipynb) once its epoch
# is chosen on a validation set. Can a reservoir model earn the paper's figures on strict terms?
#
# This page describes `SOConvESNClassifier()` with its default settings, scores it, and takes it
# apart. It has one set of defaults for every dataset, and needs no search.
#
# **In short:** it scores above MiniRocket and MultiRocket on all four datasets, but falls short of
# the paper's best figures. The gain comes from what it measures and how it reads the states, not
# from the reservoirs.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d", "utkinect", "ui_prmd"]  # or paths of CSV files
development_names = ["msr_action3d", "utkinect", "ui_prmd"]  # for the ablations
settings = {}  # changes to the defaults, such as {"mirror": False}
seeds = 5
ablation_seeds = 1
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import (
    SOConvESNClassifier,
    covariance,
    datasets,
    evaluation,
    plots,
    preprocessing,
    report,
    results,
)

plots.use_style()
folds = results.folds(dataset_names)
if profile == "quick":
    dataset_names, folds, seeds = dataset_names[:1], folds[:1], min(seeds, 1)
    development_names, ablation_seeds = development_names[:1], min(ablation_seeds, 1)

# %% [markdown]
# ## The recipe
#
# The model keeps the paper's outline: a small [reservoir](../../book/glossary.md) for each body
# part, and a CNN that reads their echo states. But the reservoirs have random weights, as SORN's
# did no better. Four more things change.
#
# **It measures the body in several ways.** Each recording is stretched to one length, turned to
# face the front, and measured in its own bone lengths. So units, position and heading do not
# matter. Five *views* then each feed five reservoirs of 32 neurons.
#
# | View | What a part's reservoir is fed |
# |---|---|
# | `bones+motion` | the direction of each bone, and each joint's velocity as the camera sees it |
# | `offset+velocity` | each joint's offset from its mean place, and its velocity about the hips |
# | `distances+bones` | its joints' distances to the head, trunk, hands and feet; the bones |
# | `distances+velocity` | those distances, and the velocities |
# | `speed` | the velocities alone, at the pace of the recording before it was stretched |
#
# **It learns from more than it is given.** Copies of each recording are played at another pace,
# size and angle. Mirror images count almost fully if the training data shows people who use the
# other hand or leg, and otherwise a little. A doubtful new recording is also scored as its mirror
# image, so a left-hander is recognised even if training had none. Classes that mirror one another,
# such as "wave left" and "wave right", are found in the training data and left out of both steps.
#
# **Each view has its own small CNN**, and their scores are averaged.
#
# **A second readout needs no training loop.** It asks which neurons rise and fall together. Let
# $x(t)$ be the states of a part's $n$ neurons in frame $t$ of $T$. For each part, and for a sample
# of the neurons of both arms and of the whole body, it takes the covariance
#
# $$
# C = \frac{1}{T} \sum_{t=1}^{T} x(t)\, x(t)^\top .
# $$
#
# Covariances of joints describe actions well {cite:p}`hussein2013`, and are best compared by their
# logarithms {cite:p}`arsigny2006`. A short recording's $C$ is singular, so its logarithm does not
# exist. We use a soft one, $L$, made of matrix products and the identity $I$:
#
# $$
# Q = I - \frac{C}{\operatorname{tr} C + n},
# $$
#
# $$
# L = \sum_{k=0}^{12} \left(I - Q^{2^k}\right).
# $$
#
# Term $k$ adds about 1 to each eigenvalue above a threshold, and the threshold halves from term to
# term. So an eigenvalue of $L$ counts doublings, as $\log_2$ does.

# %%
data = report.live_dataset("florence3d")
model = SOConvESNClassifier(data.skeleton, n_epochs=1, augment=False, random_state=0)
encoder = model.fit(data.X[::4], data.y[::4]).encoder_
(states,) = encoder.transform(data.X[:1])

x = states[:, encoder.blocks_[0]].astype(float)  # the left arm's neurons in the first view
n, C = x.shape[1], x.T @ x / len(x)
Q = np.eye(n) - C / (np.trace(C) + n)
L = sum(np.eye(n) - np.linalg.matrix_power(Q, 2**k) for k in range(13))

(features,) = covariance.log_covariances([states], encoder.blocks_)
assert np.allclose(features[1:n], L[0, 1:], atol=0.01)

# %% [markdown]
# Ridge regression maps the entries of all these matrices to class scores. Each entry is first
# scaled by how well it separates the training classes. The prediction weights ridge regression by
# 0.6 and the CNNs by 0.4, and [the next page](confidence.ipynb) turns it into probabilities.
#
# ## Accuracy
#
# The model is fitted as it stands, and each test subject is scored once. No epoch or trial is
# chosen, so these are [strict](../../book/protocols.md) figures.


# %%
def default_model(dataset, fold, seed, settings):
    data = datasets.load(dataset)
    train, test = (data.subset(rows) for rows in data.splits()[fold])
    model = SOConvESNClassifier(data.skeleton, **settings).set_params(
        random_state=seed, progress=False
    )
    probabilities = model.fit(train.X, train.y).predict_proba(test.X)
    row = evaluation.outcome(test, model.classes_[probabilities.argmax(axis=1)])
    return row | {"confidence": probabilities.max(axis=1).round(3).tolist()}


points = results.grid(folds, seed=range(seeds), settings=[settings])
ours = results.run("default_model", default_model, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The peers are aeon's MiniRocket and MultiRocket, set up as in
# [§4.7](../soconvesn/4_7_comparison.ipynb). They get hip-centred coordinates, but none of our
# views, mirror images or copies, which might help them too. We aimed at the paper's best figures on
# its two benchmarks, and elsewhere at half the errors of the better peer.


# %% tags=["hide-input"]
def peer(dataset, fold, seed, method):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    (train, test), panel = data.splits()[fold], preprocessing.to_panel(data.X, data.skeleton)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    predicted = model.fit(panel[train], data.y[train]).predict(panel[test])
    return evaluation.outcome(data.subset(test), predicted)


peers = results.read("peers")  # §4.7 has run them on the two benchmarks
if others := [point for point in folds if point["dataset"] not in set(peers.dataset)]:
    methods = ["MiniRocket", "MultiRocket"]
    points = results.grid(others, seed=range(min(seeds, 3)), method=methods)
    more = results.run("skeleton_peers", peer, points, n_jobs, varies=["accuracy"])
    peers = pd.concat([peers, more])

# %% tags=["hide-input"]
published = {name: row["ASHA"] for name, row in report.published["lee_loo"]["table4"].items()}
runs = {
    name: {"Our default": ours[ours.dataset == name]}
    | dict(list(peers.merge(pd.DataFrame(folds)).query("dataset == @name").groupby("method")))
    for name in dataset_names
}
scores = {name: {m: evaluation.accuracy(rows) for m, rows in runs[name].items()} for name in runs}
table = pd.DataFrame({report.title(n): {m: f"{v}" for m, v in scores[n].items()} for n in scores}).T
table["The paper's best"] = [published.get(name, np.nan) for name in dataset_names]
report.table(
    table.rename_axis("Dataset"),
    None,
    f"""Accuracy in % on people that the model has not seen, with 95% intervals over them. Ours is
    a mean over {seeds} seed{"s" * (seeds > 1)}, and the peers' over at most three.""",
)

# %% tags=["remove-input"]
lines = []
for name, score in scores.items():
    mine = score["Our default"].mean
    rivals = ("MiniRocket", "MultiRocket")
    leads = {m: evaluation.compare(runs[name]["Our default"], runs[name][m]) for m in rivals}
    errors, theirs = 100 - mine, 100 - max(score[m].mean for m in rivals)
    if name in published:
        gap = mine - published[name]
        met, aim = gap >= 0, "the paper's figure"
        detail = f"by {abs(gap):.1f} points"
    else:
        met, aim = errors <= theirs / 2, "our aim of half the peer's errors"
        detail = f"with {errors:.2g}% wrong against {theirs:.2g}%"
    lines.append(
        f"- On {report.literal(report.title(name))}, {aim} is **{'met' if met else 'missed'}**, "
        f"{detail}. Our lead in points is "
        + " and ".join(f"{lead:+.1f} over {method}" for method, lead in leads.items())
        + "."
    )
report.say("\n".join(lines))

# %% [markdown]
# ### How far to trust these figures
#
# We developed the recipe on UTKinect, UI-PRMD and folds inside MSR-Action3D's training subjects. So
# the figures for UTKinect and UI-PRMD are optimistic, and no dataset here is new to us. We also
# chose the ingredients knowing the two benchmarks, and what the earlier chapters found on them.
#
# We scored the two benchmarks eight times in all: seven drafts, and this model. The pages on
# confidence, noise and explanations score the finished model again. One weak score sent us back to
# harder development folds, but development data decided every change. Some drafts scored up to a
# point higher on a benchmark than this model does. Going back to one of them would have let the
# test subjects choose.
#
# ## What each part buys
#
# We change one thing at a time, on the development data only. Every second person trains, and the
# others are scored; then they swap. That leaves two or three training people on MSR-Action3D, with
# all 20 actions, which is harder than the benchmark's task.


# %%
def ablation(dataset, fold, seed, settings):
    data = datasets.load(dataset)
    if dataset == "msr_action3d":
        data = data.subset(data.subjects % 2 == 1)  # the benchmark's test people stay out
    if dataset == "ui_prmd":
        data = data.subset(np.arange(len(data)) % 5 == 0)  # two of the ten repetitions
    trains = np.unique(data.subjects, return_inverse=True)[1] % 2 == fold
    split = np.flatnonzero(trains), np.flatnonzero(~trains)
    model = SOConvESNClassifier(data.skeleton, **settings)
    return evaluation.evaluate(model, data, split, "last", seed)


views = ["bones+motion", "offset+velocity", "distances+bones", "distances+velocity", "speed"]
variants = {
    "the defaults": {},
    "only the pose as a view": {"views": ["pose"]},
    "no views with distances": {"views": [views[0], views[1], views[4]]},
    "only views with distances": {"views": views[2:4]},
    "not turned to the front": {"face_front": False},
    "not resized": {"normalise": False},
    "no mirror images": {"mirror": False},
    "no distorted copies": {"augment": False},
    "the CNNs alone": {"cnn_share": 1.0},
    "the ridge alone": {"cnn_share": 0.0},
    "no reservoirs": {"reservoir": None},
    "no recurrence": {"spectral_radius": 0.0},
    "SORN's reservoirs": {"reservoir": "sorn"},
    "whitened states": {"whiten": True},
}
if profile == "quick":
    variants = {name: variants[name] for name in ("the defaults", "no reservoirs")}
changes = [settings | change for change in variants.values()]
points = results.grid(
    dataset=development_names, fold=[0, 1], seed=range(ablation_seeds), settings=changes
)
ablations = results.run("default_ablations", ablation, points, n_jobs, varies=["accuracy"])


# %% tags=["hide-input"]
def variant(name, dataset):
    chosen = ablations.settings.map(lambda used: used == settings | variants[name])
    return ablations[chosen & (ablations.dataset == dataset)]


effects = pd.DataFrame(
    {
        "variant": name,
        "dataset": report.title(dataset),
        **evaluation.compare(variant(name, dataset), variant("the defaults", dataset))._asdict(),
    }
    for name in list(variants)[1:]
    for dataset in development_names
)
table = effects.pivot_table("mean", "variant", "dataset", sort=False)
effect = table["Mean"] = table.mean(axis=1)
baseline = report.on_each(
    development_names,
    lambda name: f"{evaluation.accuracy(variant('the defaults', name)).mean:.1f}%",
)
report.table(
    table.map("{:+.1f}".format)
    .replace("-0.0", "+0.0")
    .replace("-", "−", regex=True)
    .rename_axis(index="With", columns=None),
    None,
    f"""Change in accuracy, in points, when one thing is changed. The defaults score {baseline}
    here.""",
)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7, 1.2 + 0.42 * len(table)))
plots.intervals(
    effects,
    "variant",
    "dataset",
    ax,
    value="mean",
    reference=0,
    reference_label="the defaults",
    xlabel="change in accuracy (percentage points)",
)
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""With so few people and {ablation_seeds} seed{"s" * (ablation_seeds > 1)}, nearly every
    interval holds zero, so read the means as hints. The 95% intervals are paired over the people
    scored.""",
    alt="The change in accuracy for each variant and dataset, as a dot on its interval.",
)

# %% tags=["remove-input"]
if profile != "quick":
    gain = (-effect).map("{:.1f} points".format).str.replace("-", "−")
    report.say(
        f"""On average over these datasets, though none of it is proven:

        - **The views and the ridge matter most.** Five views gain {gain["only the pose as a view"]}
          over the pose alone, and the ridge {gain["the CNNs alone"]} over the CNNs alone.
        - **The reservoirs buy nothing that we can measure**: {gain["no reservoirs"]} against
          feeding the views straight to the readouts. They stay because this is a reservoir model,
          and because they give the readouts one size for any number of channels.
        - **SORN does not help.** Random weights gain {gain["SORN's reservoirs"]} over it, so they
          are the default. Whitening is left out for the same reason.
        - **The other parts add little or nothing**: the CNNs add {gain["the ridge alone"]}. Turning
        and resizing are there to make heading and units irrelevant, which this test does not
        try."""
    )

# %% [markdown]
# ## Use it
#
# ```python
# import soesn
#
# data = soesn.datasets.load("simulated")  # or the path of your own CSV file
# model = soesn.SOConvESNClassifier(data.skeleton, random_state=0).fit(data.X, data.y)
# model.save("model.soesn")
# soesn.load("model.soesn").predict(data.X)
# ```
#
# - Set `face_front=False` if the way a person faces tells your classes apart, and `normalise=False`
#   if their size does.
# - Set `mirror=False` if you know that the side matters in every class, and raise `n_frames` to see
#   a fast tremor.
# - The model keeps the names of the columns, if a dataset or DataFrames gave it any. It puts those
#   of new recordings in order, and names any that are missing. Bare arrays go by position.
# - One view sees the true pace, so record new data at the frame rate of the training data.
# - It takes classes to be as common in new data as in training, unless `class_weight="balanced"`.
# - The model is built for hundreds of short recordings of one action each. Above about 200 it makes
#   fewer distorted copies, and thousands are [fitted in parts](../../book/limits.md), so that
#   memory stays level.
#
# The next pages ask [how sure it is](confidence.ipynb) and [why](explanations.ipynb), and try it
# [under noise](noise.ipynb), on [other time series](time_series.ipynb) and on
# [your own data](own_data.ipynb). Its speed is on [the benchmark page](speed.ipynb).
#
# ## Rerun this page
#
# The whole grid takes about 13 minutes on one core. A changed setting is a new experiment.
#
# ```bash
# make run NB=beyond/default_model ARGS="-p profile quick"
# make run NB=beyond/default_model ARGS="-p profile quick -y 'settings: {n_neurons: 48}'"
# ```
