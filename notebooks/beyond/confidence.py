# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # How sure is it?
#
# A probability is useful only if it means what it says. Of all the predictions that
# [the default model](default_model.ipynb) makes with a probability of 80%, four in five should be
# right. A model that achieves this is *calibrated*. It should also be less sure of a recording that
# is unlike its training data, and notice an action that it was never taught.
#
# We aimed at a calibration error under 0.05 on every dataset that is large enough to measure it,
# and at a mean area under the ROC curve (AUROC) of 0.9 for detecting a new action in the UTKinect
# dataset. Both measures are defined below.
#
# **In short:** the target for new actions is met. The calibration target is missed on one dataset,
# Handwriting, where the model is underconfident. A fault that does much harm lowers the confidence
# and brings a warning, though the confidence does not always fall as far as the accuracy.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
body_names = None  # or paths of CSV files; None takes the profile's value, below
series_names = None  # or folders of .ts files
novelty_names = None
seeds = None
n_jobs = 1

# %%
import math
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.metrics import roc_auc_score

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results

plots.use_style()
pick = results.picker(profile)
body_names = pick(body_names, paper=["msr_action3d", "utkinect"], quick=["utkinect"])
series_names = pick(
    series_names,
    paper=["basic_motions", "japanese_vowels", "racket_sports", "natops", "handwriting"],
    quick=["basic_motions"],
)
novelty_names = pick(novelty_names, paper=["utkinect", "florence3d"], quick=["utkinect"])
seeds = pick(seeds, paper=2, quick=1)

# %% [markdown]
# ## How the model calibrates itself
#
# `fit` splits the people in the training set into five folds. For each fold it solves a small ridge
# regression on the other four, and scores the people who were held out. No CNN is trained again, so
# this adds little to the time of a fit. The held-out scores $s$ are then used to fit two numbers,
# $a$ and $b$, in the probability of a class $c$:
#
# $$
# p(c) \propto \exp\bigl(\tau \, (a \, s_c + b \log f_c)\bigr),
# $$
#
# where $f_c$ is the share of class $c$ in the training data. For a new recording, $s$ blends the
# ridge regression with the CNNs. If the scores do no better than chance, $a$ stays near zero and
# the model answers with those shares. In comparing them with chance, `fit` does not take one
# person's repetitions of an action to be independent.
#
# Recordings that come from `soesn.datasets` carry their subject with them. With arrays of your own,
# pass the subjects to `fit` as `groups=`. Otherwise single recordings are held out, and the
# probabilities are calibrated only for the people in the training data.
#
# The factor $\tau$, which we call the *trust*, is 1 for a typical recording. It falls, and so
# flattens the probabilities, when a recording lies farther from its predicted class than most
# held-out recordings did. That distance is measured on the level, spread and speed of the echo
# states. The trust changes the probabilities, but never the label.
#
# ## The experiment
#
# We fit the model once, and let it predict the test recordings as they are and with several faults.
# The fault "noise" replaces a whole recording by noise. On the skeleton datasets we train on every
# second person, with all actions, and test on the others.


# %%
def spoil(x, fault, skeleton, rng):
    """One recording, as a mistake or a left-handed person would deliver it."""
    if fault == "noise":
        return rng.normal(np.nanmean(x), np.nanstd(x), x.shape)
    if fault == "divided by 9.81":
        return x / 9.81
    if fault == "y down":
        return x * [1, -1, 1]
    if fault == "z up":
        return x[:, :, [0, 2, 1]] * [1, -1, 1]
    if fault == "mirrored":
        left, right = skeleton.left_arm + skeleton.left_leg, skeleton.right_arm + skeleton.right_leg
        image = x * [-1, 1, 1]
        image[:, left + right] = image[:, right + left]
        return image
    return x


def by_halves(data):
    trains = np.unique(data.subjects, return_inverse=True)[1] % 2 == 0
    return np.flatnonzero(trains), np.flatnonzero(~trains)


def with_faults(dataset, seed, faults):
    data = datasets.load(dataset)
    split = by_halves(data) if data.skeleton else data.splits()[0]
    train, test = (data.subset(rows) for rows in split)
    model = SOConvESNClassifier(data.skeleton, random_state=seed, progress=False)
    model.fit(train.X, train.y)
    rng, rows = np.random.default_rng(seed), []
    for fault in ["none", *faults]:
        with warnings.catch_warnings(record=True, action="always") as messages:
            probabilities = model.predict_proba(
                [spoil(x, fault, data.skeleton, rng) for x in test.X]
            )
        row = evaluation.outcome(test, model.classes_[probabilities.argmax(axis=1)])
        confidence = probabilities.max(axis=1).round(3).tolist()
        rows.append(row | {"fault": fault, "confidence": confidence, "warned": bool(messages)})
    return rows


# %%
body_faults, series_faults = ["mirrored", "noise", "y down", "z up"], ["noise", "divided by 9.81"]
points = results.grid(dataset=body_names, seed=range(seeds), faults=[body_faults])
points += results.grid(dataset=series_names, seed=range(seeds), faults=[series_faults])
faulty = results.run("confidence_faults", with_faults, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Calibration
#
# A *reliability diagram* sorts the predictions into ten bins by their confidence, which is the
# probability of the predicted class. It then shows how many in each bin were right. The *expected
# calibration error* is the gap between a bin's mean confidence and its accuracy, averaged over all
# predictions. For the skeleton datasets we take the runs of
# [the default model's page](default_model.ipynb), on the standard splits.


# %%
def reliability(rows):
    """For each bin of confidence: its mean, the share that was right, and the count."""
    lines = evaluation.predictions(rows).assign(confidence=np.concatenate(rows.confidence.tolist()))
    bins = lines.groupby(np.minimum(10 * lines.confidence, 9).astype(int))
    return bins[["confidence", "correct"]].mean().assign(count=bins.size())


def calibration_error(bins):
    return np.average(abs(bins.confidence - bins.correct), weights=bins["count"])


series = faulty[(faulty.fault == "none") & faulty.dataset.isin(series_names)].assign(fold=0)
runs = pd.concat([results.read("default_model"), series])
diagrams = {name: reliability(rows) for name, rows in runs.groupby("dataset", sort=False)}

# %% tags=["hide-input"]
bins = pd.concat({report.title(name): bins for name, bins in diagrams.items()}, names=["dataset"])
bins["share"] = bins["count"] / bins.groupby("dataset")["count"].transform("sum")
n_rows = math.ceil(len(diagrams) / 3)
fig, axes = plt.subplots(n_rows, 3, figsize=(5.6, 1.9 * n_rows), sharey=True, squeeze=False)
dots = {"x": "confidence", "y": "correct", "size": "share", "sizes": (10, 150), "size_norm": (0, 1)}
for ax, (title, rows) in zip(axes.flat, bins.groupby("dataset", sort=False), strict=False):
    ax.axline((0, 0), slope=1, color="0.6", lw=0.8, zorder=0)
    sns.scatterplot(rows.reset_index(drop=True), legend=False, ax=ax, **dots)
    ax.set(title=title, ylabel="share right", xlim=(-0.05, 1.1), ylim=(-0.05, 1.1))
    ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    ax.label_outer()
for ax in axes.flat[len(diagrams) :]:
    ax.remove()
report.figure(
    fig,
    None,
    """A calibrated model lies on the diagonal. Above it, the model is underconfident. A larger dot
    holds more predictions; the smallest hold a handful, and scatter widely.""",
    alt="For each dataset, the share of right predictions against their confidence.",
)

# %% tags=["hide-input"]
calibration = pd.DataFrame(
    {
        "Test recordings": bins["count"].sum() // runs[runs.dataset == name].seed.nunique(),
        "Accuracy (%)": 100 * np.average(bins.correct, weights=bins["count"]),
        "Mean confidence (%)": 100 * np.average(bins.confidence, weights=bins["count"]),
        "Calibration error": calibration_error(bins),
    }
    for name, bins in diagrams.items()
).set_axis(pd.Index(map(report.title, diagrams), name="Dataset"))
report.table(
    calibration.map("{:.1f}".format).assign(
        **{
            "Test recordings": calibration["Test recordings"],
            "Calibration error": calibration["Calibration error"].map("{:.3f}".format),
        }
    ),
    None,
    """All folds and seeds are pooled, so the accuracies differ slightly from the means on other
    pages. With few test recordings, chance alone makes the error larger.""",
)
errors = calibration.loc[calibration["Test recordings"] >= 150, "Calibration error"]
report.say(
    f"""The target is **{"met" if errors.max() < 0.05 else "missed"}**: among the {len(errors)}
    datasets with at least 150 test recordings, the largest calibration error is {errors.max():.3f},
    on {report.literal(errors.idxmax())}."""
)

# %% [markdown]
# Handwriting has only about six training examples of each letter. The held-out fits get fewer
# still, so they are less accurate than the final model, which probably explains its low confidence.
#
# ## Recordings unlike the training data

# %% tags=["hide-input"]
faulty["mean"] = faulty.confidence.map(np.mean)
means = faulty.groupby(["dataset", "fault"], sort=False)[["accuracy", "mean", "warned"]].mean()
report.table(
    pd.DataFrame(
        {
            "Accuracy (%)": (100 * means.accuracy).map("{:.1f}".format),
            "Mean confidence (%)": 100 * means["mean"],
            "Warning": means.warned.map({0: "no", 1: "yes"}).fillna("at some seeds"),
        }
    )
    .rename(index=report.title, level="dataset")
    .rename_axis(["Dataset", "Fault"]),
    None,
    """The fault affects only the test recordings. The warning names the likely cause: noise,
    another unit, another vertical axis, or a great distance from every class.""",
)

# %% [markdown]
# Mirrored recordings, which imitate left-handers, are recognised about as well as the originals.
# When the z axis points up instead of y, the body is only rotated, and the model turns it upright
# again. When y points down, the body is also reflected, so its front and back change places.
#
# The confidence stays too high where a fault makes one class look like another. For example,
# accelerations from running resemble a gentler activity once they are divided by 9.81, as in a
# change of unit. The probabilities cannot reveal this, because each recording is scored on its own.
# The warning is based on all the recordings that are passed to one call of `predict`, so heed it
# even if the probabilities look sound.
#
# ## An action that was not taught
#
# The model's `novelty` method gives a score that is high when a recording is unlike every training
# class. We withhold each action in turn, train on half of the people, and score the other half. The
# AUROC is the chance that a recording of the withheld action gets a higher score than one of a
# known action: 0.5 is guessing. The CNNs take no part in `novelty`, so we leave them untrained.


# %%
def withheld_actions(dataset, fold, seed):
    data = datasets.load(dataset)
    halves = by_halves(data)
    train, test, rows = data.subset(halves[fold]), data.subset(halves[1 - fold]), []
    for action in np.unique(data.y).tolist():
        known = train.subset(train.y != action)
        model = SOConvESNClassifier(data.skeleton, cnn_share=0, random_state=seed)
        novelty = model.fit(known.X, known.y).novelty(test.X)
        rows.append({"action": action, "auroc": roc_auc_score(test.y == action, novelty)})
    return rows


# %%
both_halves = [0] if profile == "quick" else [0, 1]
points = results.grid(dataset=novelty_names, fold=both_halves, seed=[0])
novel = results.run("novelty", withheld_actions, points, n_jobs, varies=["auroc"])

# %% tags=["hide-input"]
n_panels = len(novelty_names)
fig, axes = plt.subplots(n_panels, figsize=(5.2, 2.5 * n_panels), sharex=True, squeeze=False)
for ax, name in zip(axes.flat, novelty_names, strict=True):
    rows = novel[novel.dataset == name]
    order = rows.groupby("action").auroc.mean().sort_values(ascending=False).index
    sns.stripplot(rows, x="auroc", y="action", order=order, jitter=False, ax=ax)
    ax.axvline(rows.auroc.mean(), color="0.6", lw=0.8)
    ax.set(title=report.title(name), xlabel="AUROC", ylabel=None)
report.figure(
    fig,
    None,
    """How well each withheld action is detected, with a dot for each half of the people. The line
    is the mean.""",
    alt="The AUROC for each withheld action, from the easiest to find to the hardest.",
)

# %% tags=["remove-input"]
auroc = novel.groupby("dataset").auroc.mean()
outcome = "met" if auroc.get("utkinect", 0) >= 0.9 else "missed"
judged = f" Our target on UTKinect is **{outcome}**."
report.say(
    f"""The mean AUROC is {report.on_each(novelty_names, lambda name: f"{auroc[name]:.2f}")}."""
    + judged * ("utkinect" in auroc)
)

# %% [markdown]
# A new action is hard to find if a known one differs from it only in detail, as pulling does from
# pushing. We chose the form of `novelty` on UTKinect and on clips of kicks and punches, so the
# figure for UTKinect is optimistic. Florence3D had no part in that choice.
#
# ## Use it
#
# ```python
# import numpy as np
#
# from soesn import SOConvESNClassifier, datasets
#
# data = datasets.load("simulated")
# is_known, is_new_person = data.y != data.y[0], data.subjects >= np.median(data.subjects)
# train, check = data.subset(is_known & ~is_new_person), data.subset(is_known & is_new_person)
# model = SOConvESNClassifier(data.skeleton).fit(train.X, train.y, groups=train.subjects)
# threshold = np.quantile(model.novelty(check.X), 0.95)
# is_unknown = model.novelty(data.X) > threshold
# ```
#
# - The model assumes that each class is as common in new data as in training. With
#   `class_weight="balanced"` it assumes that all are equally likely, so a rare class is predicted
#   more often.
# - With fewer than 12 recordings to hold out, or with `cnn_share=1`, the probabilities are not
#   calibrated. Nor are those of the paper's model, or of a model saved by version 0.2.0.
# - A recording that holds only NaN or zeros gets the training frequencies of the classes as its
#   probabilities. There is one exception. If most series of some training class are all zeros, as
#   when no sensor of a home fires, a series of zeros is classified like any other.
#
# ## Rerun this page
#
# The whole grid takes about two minutes on one core.
#
# ```bash
# make run NB=beyond/confidence ARGS="-p profile quick"
# ```
