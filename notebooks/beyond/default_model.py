# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # A stronger model
#
# Our rebuild of SO-ConvESN [loses to MiniRocket](../soconvesn/4_7_comparison.ipynb) once its epoch
# is chosen on a validation set. Can a reservoir model reach the paper's accuracies when nothing is
# selected on the test set?
#
# This page describes `SOConvESNClassifier()` with its default settings, scores it, and measures
# what each part contributes. The model uses the same defaults on every dataset, and needs no
# hyperparameter search.
#
# **In short:** its mean accuracy is higher than MiniRocket's and MultiRocket's on all four
# datasets, though some of those leads have intervals that include zero, and two of the datasets
# were development data. It falls short of the paper's best accuracies. Our ablations suggest, but
# do not prove, that the gain comes from its input features and its readout, not from the
# reservoirs.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # or paths of CSV files; None takes the profile's value, below
development_names = None  # for the ablations
settings = {}  # changes to the defaults, such as {"mirror": False}
seeds = None
ablation_seeds = None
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
pick = results.picker(profile)
dataset_names = pick(
    dataset_names,
    paper=["msr_action3d", "florence3d", "utkinect", "ui_prmd"],
    quick=["msr_action3d"],
)
development_names = pick(
    development_names, paper=["msr_action3d", "utkinect", "ui_prmd"], quick=["msr_action3d"]
)
seeds = pick(seeds, paper=5, quick=1)
ablation_seeds = pick(ablation_seeds, paper=3, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## The recipe
#
# The model keeps the paper's outline. A self-organizing network, SORN, grows a small
# [reservoir](../../book/glossary.md) for each body part, and CNNs read their echo states.
# [The next page](self_organization.ipynb) describes our form of SORN. Four more things change.
#
# **It measures the body in several ways.** Each recording is stretched to one length, turned to
# face the front, and measured in its own bone lengths. So units, position and heading do not
# matter. The model then computes four sets of features, which we call *views*. Each view feeds five
# reservoirs of 32 neurons, one for each body part.
#
# | View | What a part's reservoir is fed |
# |---|---|
# | `offset+bones+motion` | joints' offsets from their mean positions; bone directions; velocities |
# | `distances+bones` | its joints' distances to the head, trunk, hands and feet; the bones |
# | `distances+velocity` | those distances, and the velocities relative to the hips |
# | `speed` | the velocities alone, at the pace of the recording before it was stretched |
#
# **It learns from mirror images** of the training recordings. These get almost full weight if the
# training data shows people who use the other hand or leg, and a small weight otherwise. To save
# time, it mirrors only a third of a large class. It mirrors the rest too if people use either side
# and errors remain on held-out training data. If the model is unsure of a new recording, it also
# scores that recording's mirror image, so a left-hander is recognised even if training had none.
# Classes that mirror one another, such as "wave left" and "wave right", are detected in the
# training data, and are mirrored neither in training nor in prediction.
#
# **Each view has its own CNN**, and their scores are averaged. For a body these CNNs are very small
# and train for a few epochs, because larger ones take most of the time and gain nothing that we can
# measure. [Other time series](time_series.ipynb) get larger ones.
#
# **A second readout does most of the work.** It is a ridge regression, which needs no training
# loop. Its input says which neurons rise and fall together. Let $x(t)$ be the states of a part's
# $n$ neurons in frame $t$ of $T$. For each part, and for a sample of the neurons of both arms and
# of the whole body, it takes the covariance
#
# $$
# C = \frac{1}{T} \sum_{t=1}^{T} x(t)\, x(t)^\top .
# $$
#
# Covariances of joints describe actions well {cite:p}`hussein2013`, and are best compared by their
# logarithms {cite:p}`arsigny2006`. A short recording's $C$ is singular, so its logarithm does not
# exist. We use a smooth approximation of it, $L$, made of matrix products and the identity $I$:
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
model = SOConvESNClassifier(data.skeleton, random_state=0)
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
# 0.9 and the CNNs by 0.1, and [a later page](confidence.ipynb) explains how that score becomes a
# probability.
#
# ## Accuracy
#
# The model is fitted with its defaults, and each test subject is scored once. No epoch or trial is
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


# %%
points = results.grid(folds, seed=range(seeds), settings=[settings])
ours = results.run("default_model", default_model, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# We compare it with two strong general classifiers of time series, its *peers*. They are MiniRocket
# and MultiRocket from the aeon library, set up as in [§4.7](../soconvesn/4_7_comparison.ipynb).
# They get hip-centred coordinates, but none of our views or mirror images, which might help them
# too. On MSR-Action3D and Florence3D, the paper's two benchmarks, our target was the paper's best
# accuracy. On the other datasets it was half the error rate of the better peer.


# %%
def peer(dataset, fold, seed, method):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    (train, test), panel = data.splits()[fold], preprocessing.to_panel(data.X, data.skeleton)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    predicted = model.fit(panel[train], data.y[train]).predict(panel[test])
    return evaluation.outcome(data.subset(test), predicted)


# %%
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
    f"""Accuracy in % on people that the model has not seen, with 95% intervals over those people.
    Our accuracy is a mean over {seeds} seed{"s" * (seeds > 1)}, and each peer's a mean over at most
    three.""",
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
# We developed the recipe on UTKinect, UI-PRMD, clips of PRECOG, hand gestures and folds inside
# MSR-Action3D's training subjects. So the figures for UTKinect and UI-PRMD are optimistic, and no
# dataset here is new to us. We also chose the ingredients knowing the two benchmarks, and what the
# earlier chapters found on them.
#
# We scored the test sets of the two benchmarks ten times in all: for nine drafts, and for this
# model. The pages on confidence, noise and explanations score this model again, as they did some
# drafts. Twice, a weak test score prompted us to develop on harder data: once on folds with fewer
# people, and once on recordings that we mirrored at random. But development data decided the
# recipe, except for two changes to [its repairs of damaged recordings](noise.ipynb). Some drafts
# scored up to a point higher on a benchmark than this model does. Going back to one of them would
# have meant selecting the model on the test set.
#
# ## What each part contributes
#
# In these ablations we change one thing at a time, on the development data only. We train on every
# second person and score the others, and then swap the two halves. That leaves two or three
# training people on MSR-Action3D, with all 20 actions, which is harder than the benchmark's task.
# Any `cnn_share` above 0.1 also selects the large CNNs. *Distorted copies* repeat each training
# recording at another pace, size and angle, and *whitened* states are made uncorrelated.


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


# %%
variants = {
    "the defaults": {},
    "only the pose as a view": {"views": ["pose"]},
    "no views with distances": {"views": ["offset+bones+motion", "speed"]},
    "only views with distances": {"views": ["distances+bones", "distances+velocity"]},
    "not turned to the front": {"face_front": False},
    "not resized": {"normalise": False},
    "no mirror images": {"mirror": False},
    "the ridge alone": {"cnn_share": 0.0},
    "no reservoirs": {"reservoir": None},
    "no recurrence": {"spectral_radius": 0.0},
    "whitened states": {"whiten": True},
    "large CNNs": {"cnn_share": 0.4},
    "large CNNs, distorted copies": {"cnn_share": 0.4, "augment": True},
    "large CNNs alone": {"cnn_share": 1.0},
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
fig, ax = plt.subplots(figsize=(6, 1.2 + 0.42 * len(table)))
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
    interval includes zero, so read the means as hints. The 95% intervals are paired over the people
    scored.""",
    alt="The change in accuracy for each variant and dataset, as a dot on its interval.",
)

# %% tags=["remove-input"]
if profile != "quick":
    gain = (-effect).map("{:z.1f} points".format).str.replace("-", "−")
    report.say(
        f"""On average over these datasets, though none of it is proven:

        - **The views and ridge regression matter most.** Four views gain
          {gain["only the pose as a view"]} over the pose alone, and the default gains
          {gain["large CNNs alone"]} over large CNNs alone.
        - **The reservoirs add little.** They gain {gain["no reservoirs"]} over feeding the views
          straight to the readouts, and their recurrence gains {gain["no recurrence"]}.
        - **The CNNs add nothing that we can measure**, whether they are small or large. The default
          keeps small ones, which cost little time. For the ridge regression alone, set
          `cnn_share=0`.
        - **Turning and resizing** change little here. They make heading and units irrelevant, and
          these datasets vary little in either."""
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
# - Set `mirror=False` if you know that left and right matter in every class. Raise `n_frames` if
#   the model must resolve fast movement, such as a tremor.
# - The model keeps the names of the columns, if a dataset or DataFrames gave it any. It matches the
#   columns of new recordings by name, and reports any that are missing. The columns of plain arrays
#   are matched by position.
# - One view sees the true pace, so record new data at the frame rate of the training data.
# - The model assumes that each class is as common in new data as in training, unless you set
#   `class_weight="balanced"`.
# - `n_jobs=-1` shares the work among all cores, and gives the same result.
# - The model is built for hundreds of short recordings of one action each. Thousands are
#   [fitted in parts](../../book/limits.md), so that its memory use stays bounded.
#
# The next pages ask [what self-organization adds](self_organization.ipynb),
# [how sure the model is](confidence.ipynb) and [why](explanations.ipynb). They try it
# [under noise](noise.ipynb), on [other time series](time_series.ipynb) and on
# [your own data](own_data.ipynb). [The speed page](speed.ipynb) times it.
#
# ## Rerun this page
#
# The whole grid takes about 11 minutes on one core. A changed setting is a new experiment.
#
# ```bash
# make run NB=beyond/default_model ARGS="-p profile quick"
# make run NB=beyond/default_model ARGS="-p profile quick -y 'settings: {n_neurons: 48}'"
# ```
