# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Any time series
#
# Nothing in a reservoir or a convolution is particular to bodies, and {cite:t}`lee2022` leave other
# time series as future work. With `skeleton=None`, the default model takes any series of shape
# `(frames, channels)`. Is it still worth using there?
#
# We try it on five problems from the UEA archive {cite:p}`bagnall2018`, beside two strong general
# classifiers, MiniRocket and MultiRocket, which we call its *peers*. We set two targets beforehand:
# to be at least level with the better peer on average, and to make half as many errors as
# HIVE-COTE 2.0, a large ensemble that is among the archive's most accurate published methods.
#
# **In short:** our model is ahead of both peers on average, mostly because of one problem,
# Handwriting. It is about as accurate as HIVE-COTE 2.0 or better, but does not halve its errors.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # or folders of .ts files; None takes the profile's value, below
peer_names = None
seeds = None
n_jobs = 1

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from soesn import SOConvESNClassifier, datasets, evaluation, plots, preprocessing, report, results

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(
    dataset_names,
    paper=["basic_motions", "japanese_vowels", "racket_sports", "natops", "handwriting"],
    quick=["basic_motions"],
)
peer_names = pick(peer_names, paper=["MiniRocket", "MultiRocket"], quick=["MiniRocket"])
seeds = pick(seeds, paper=5, quick=1)
folds = results.folds(dataset_names)

# %% [markdown]
# ## Without a skeleton
#
# In BasicMotions a smart watch records an accelerometer and a gyroscope, with three axes each.
# `datasets.read_ts("BasicMotions_TRAIN.ts")` would read its training file alone. Loading the
# dataset by name gives both its training and its test file.

# %%
data = report.live_dataset("basic_motions")
((train, _),) = data.splits()
watch = data.subset(train)

# %% tags=["hide-input"]
classes = np.unique(watch.y)
fig, axes = plt.subplots(2, len(classes), sharex=True, sharey="row", figsize=(6.4, 3.2))
for (upper, lower), label in zip(axes.T, classes, strict=True):
    x = watch.subset(watch.y == label).X[0]
    upper.plot(x[:, :3], lw=0.9)
    lower.plot(x[:, 3:], lw=0.9)
    upper.set_title(label)
    lower.set_xlabel("frame")
axes[0, 0].set_ylabel("channels 0 to 2")
axes[1, 0].set_ylabel("channels 3 to 5")
report.figure(
    fig,
    None,
    """One training series of each class. The classes differ in rhythm and in strength. The files
    state no units.""",
    alt="Six channels over time, in a column of two panels for each of four classes.",
)

# %% [markdown]
# For a body, the model gives each limb its own reservoirs. For a series, it does so for each group
# of channels. By default each channel is a group, but if there are more than six channels,
# neighbouring ones share a group. If you know which channels belong together, such as the axes of
# one sensor, say so with `channel_groups`. Series may differ in length, and a missing value is NaN.


# %%
model = SOConvESNClassifier(channel_groups=[[0, 1, 2], [3, 4, 5]], progress=False, random_state=0)
model.fit(watch.X[::2], watch.y[::2])

shortened = watch.X[-1][:-10].copy()
shortened[5:8, 0] = np.nan
print("actual:", watch.y[-1], "  predicted:", *model.predict([shortened]))

# %% [markdown]
# ### When a series is stretched
#
# A gesture is the same gesture when it is done slowly, so gestures are stretched to one length.
# Walking is different: a longer recording has more steps, and stretching it would change its
# cadence. The model decides during `fit` which kind of series it has. It takes them for gestures if
# the series of a class have the same shape from start to end, or the same number of cycles per
# recording. All other series keep their sampling rate, and a new one may then be shorter or longer
# than any in training.

# %%
held_out, labels = watch.X[1::2], watch.y[1::2]
forms = {
    "whole": held_out,
    "cut to a quarter": [x[: len(x) // 4] for x in held_out],
    "repeated ten times": [np.tile(x, (10, 1)) for x in held_out],
}
print("These series", "keep their rate." if model.encoder_.rate_ else "are stretched.")
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "recordings are unlike the training data")
    for name, X in forms.items():
        sure = model.predict_proba(X).max(axis=1).mean()
        print(f"{name}: {model.score(X, labels):.0%} right, {sure:.0%} confident")

# %% [markdown]
# The model is less sure of series that are much shorter than those it learnt from, and may warn
# that they are unlike the training data.
#
# If all training series have one length, the model can decide only by their shape. A rhythm that
# always starts at the same point of its cycle then passes for a gesture, and a gesture that starts
# at any point passes for a rhythm. Training series of varied lengths remove this ambiguity, and
# setting `n_frames` forces the model to stretch.
#
# ### Padding
#
# Series are often padded to one length, with zeros or with their last frame. If the training series
# look padded, the model leaves out a run of equal frames at the end of any series. It keeps those
# frames if their start or their value depends on the class. Set `trim_padding=False` to keep them
# always.
#
# ### Outliers and real peaks
#
# Once a channel is standardised, a single reading of −9999 would shrink all its other values to
# almost zero. So the model clips values that lie far outside the usual range, but it keeps peaks
# whose height depends on the class. Here the classes differ only in the height of an impact that
# lasts 2 of 300 frames.

# %%
rng = np.random.default_rng(0)
heights = np.tile([3, 9], 30)
knocks = rng.normal(0, 0.1, (len(heights), 300, 1))
for x, height in zip(knocks, heights, strict=True):
    start = rng.integers(len(x) - 1)
    x[start : start + 2] += height
knocks[0, 5] = -9999

detector = SOConvESNClassifier(progress=False, random_state=0).fit(knocks[:30], heights[:30])
print(f"{detector.score(knocks[30:], heights[30:]):.0%} right")

# %% [markdown]
# ## The experiment
#
# Each problem comes as a training file and a test file. We fit the default model to the first and
# score it on the second. For BasicMotions and RacketSports we also try one group of channels for
# each sensor.
#
# We developed the defaults for series on folds of these five training files, on simulated series,
# and on six one-channel problems that come with aeon (ACSF1, ArrowHead, GunPoint, ItalyPowerDemand,
# OSULeaf and PickupGestureWiimoteZ). Earlier versions of the model were scored on the test files,
# up to three times each, but no choice was based on a test score.


# %%
def default_model(dataset, fold, groups, seed):
    model = SOConvESNClassifier(skeleton=None, channel_groups=groups)
    return evaluation.evaluate(model, datasets.load(dataset), fold, "last", seed)


# %%
watches = [fold for fold in folds if fold["dataset"] in ("basic_motions", "racket_sports")]
points = results.grid(folds, groups=[None], seed=range(seeds))
points += results.grid(watches, groups=[[[0, 1, 2], [3, 4, 5]]], seed=range(seeds))
ours = results.run("series_default", default_model, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The peers are aeon's MiniRocket and MultiRocket, as in [§4.7](../soconvesn/4_7_comparison.ipynb).
# They need series of one length. So that our preprocessing does not put them at a disadvantage, we
# try three set-ups: stretching each series to the longest, padding it with zeros, and stretching it
# with standardised channels. Handwriting comes padded, so there we also cut the padding off.


# %%
def as_panels(data, fold, setup):
    """The training and test series in aeon's layout: (series, channels, time)."""
    n_frames = max(map(len, data.X))

    def one_length(channel):
        if setup == "padded":
            return np.pad(channel, (0, n_frames - len(channel)))
        return np.interp(np.linspace(0, len(channel) - 1, n_frames), range(len(channel)), channel)

    filled = (preprocessing.fill_missing(x).reshape(len(x), -1) for x in data.X)
    if setup == "unpadded":
        filled = (x[: np.flatnonzero((x != x[-1]).any(axis=1))[-1] + 1] for x in filled)
    panel = np.array([[one_length(channel) for channel in x.T] for x in filled])
    train, test = data.splits()[fold]
    if setup == "standardised":
        mean, spread = (f(panel[train], axis=(0, 2), keepdims=True) for f in (np.mean, np.std))
        panel = (panel - mean) / np.where(spread > 0, spread, 1)
    return panel[train], panel[test]


def peer(dataset, fold, method, setup, seed):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    (train, test), (X_train, X_test) = data.splits()[fold], as_panels(data, fold, setup)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    return evaluation.outcome(data.subset(test), model.fit(X_train, data.y[train]).predict(X_test))


# %%
setups = ["stretched", "padded", "standardised"]
runs = results.grid(folds, method=peer_names, seed=range(seeds))
points = results.grid(runs, setup=setups)
points += results.grid([run for run in runs if run["dataset"] == "handwriting"], setup="unpadded")
peers = results.run("series_peers", peer, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The simple baseline gives each test series the label of the nearest training series.


# %%
def nearest_neighbour(dataset, fold):
    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    X_train, X_test = (X.reshape(len(X), -1) for X in as_panels(data, fold, "standardised"))
    model = KNeighborsClassifier(n_neighbors=1).fit(X_train, data.y[train])
    return evaluation.outcome(data.subset(test), model.predict(X_test))


# %%
simple = results.run("series_baseline", nearest_neighbour, folds).assign(seed=0)

# %% [markdown]
# ## Results
#
# On each problem, each peer keeps the set-up that does best on the test file. That favours the
# peers, since our model gets no such choice. The files name no subjects, so the intervals are over
# test series.


# %%
def best_setup(rows):
    return rows[rows.setup == rows.groupby("setup").accuracy.mean().idxmax()]


def methods(name):
    mine, theirs = ours[ours.dataset == name], peers[peers.dataset == name]
    return {
        "Default model": mine[mine.groups.isna()],
        "Grouped by sensor": mine[mine.groups.notna()],
        **{method: best_setup(rows) for method, rows in theirs.groupby("method")},
        "Nearest neighbour": simple[simple.dataset == name],
    }


def average(intervals):
    """The mean over problems, whose test series are independent."""
    means, _, highs = np.transpose(intervals)
    margin = np.linalg.norm(highs - means) / len(means)
    return evaluation.Interval(means.mean(), means.mean() - margin, means.mean() + margin)


runs = {name: methods(name) for name in dataset_names}
lead = {
    method: [evaluation.compare(run["Default model"], run[method]) for run in runs.values()]
    for method in peer_names
}
better_peer = min(peer_names, key=lambda method: average(lead[method]).mean)

# %% tags=["hide-input"]
scores = pd.DataFrame(
    {
        report.title(name): {
            method: evaluation.accuracy(rows) if len(rows) else np.nan
            for method, rows in run.items()
        }
        for name, run in runs.items()
    }
)
means = scores.map(lambda score: score.mean, na_action="ignore").mean(axis=1, skipna=False)
table = (
    scores.map(format, na_action="ignore")
    .assign(Mean=means.map("{:.1f}".format, na_action="ignore"))
    .dropna(how="all")
)
report.table(
    table.astype(object).T.rename_axis("Problem"),
    None,
    f"""Accuracy on the test files in %, over {seeds} seed{"s" * (seeds > 1)}, with 95% intervals
    over test series. An interval has no width where every answer is right.""",
)

# %% tags=["hide-input"]
problems = [*map(report.title, dataset_names), "Mean"]
differences = pd.DataFrame(
    {"problem": problem, "peer": method, **interval._asdict()}
    for method, intervals in lead.items()
    for problem, interval in zip(problems, [*intervals, average(intervals)], strict=True)
)
fig, ax = plt.subplots(figsize=(5.6, 1.4 + 0.45 * len(problems)))
plots.intervals(
    differences,
    "problem",
    "peer",
    ax,
    value="mean",
    reference=0,
    reference_label="level",
    xlabel="default model minus peer (percentage points)",
)
plots.legend_below(fig)
margin = average(lead[better_peer])
report.figure(
    fig,
    None,
    f"""On average the default model is {abs(margin.mean):.1f} points
    {"ahead of" if margin.mean >= 0 else "behind"} {better_peer}, the better peer. Differences are
    paired on the same test series, with 95% intervals.""",
    alt="The default model's lead over each peer, as a dot and a line for each problem.",
)

# %% tags=["remove-input"]
stretched = peers[(peers.method == better_peer) & (peers.setup == "stretched")]
plain = 100 * stretched.groupby("dataset").accuracy.mean().mean()
doubt = (
    "That interval includes zero, so these test files cannot tell the two apart."
    if margin.low <= 0 <= margin.high
    else "That interval excludes zero, so the difference is unlikely to be chance."
)
report.say(
    f"""**The first target is {"met" if margin.mean >= 0 else "not met"}.** The default model
    averages {means["Default model"]:.1f}% and {better_peer} {means[better_peer]:.1f}%, a difference
    of {margin:+.1f} points. {doubt} With plain stretching on every problem, {better_peer} averages
    {plain:.1f}%."""
)

# %% [markdown]
# Grouping the channels by sensor makes little difference.
#
# ## Against the published record
#
# HIVE-COTE 2.0 {cite:p}`middlehurst2021` combines four families of classifiers. We did not run it,
# but we have its authors' results on the same training and test files for four of our problems.

# %%
published = report.published["hive_cote_2"]["accuracy"]
record = pd.DataFrame(
    [
        (report.title(name), evaluation.accuracy(run["Default model"]).mean, published[name])
        for name, run in runs.items()
        if name in published
    ],
    columns=["problem", "ours", "theirs"],
)
record["target"] = 100 - (100 - record.theirs) / 2
record["is_met"] = record.ours >= record.target

# %% tags=["remove-input"]
if len(record):
    names = {"ours": "Default model", "theirs": "HIVE-COTE 2.0", "target": "With half its errors"}
    report.table(
        record.set_index("problem")[list(names)]
        .map("{:.1f}".format)
        .rename(columns=names)
        .rename_axis("Problem"),
        None,
        "Accuracy on the test files, in %. HIVE-COTE 2.0's figures are from one published run.",
    )
    n_met = record.is_met.sum()
    report.say(
        f"""**The second target is {"met" if record.is_met.all() else "missed"}.** Our model has at
        most half of HIVE-COTE 2.0's errors on {n_met} of the {len(record)} problems."""
    )

# %% [markdown]
# Neither model makes an error on BasicMotions. The gap to the target is widest on Handwriting,
# which has about six training examples of each letter. On folds of its training file, leaving out
# the padding helped by several points, so the model does that. Larger reservoirs, one group for all
# three axes, smoothing, fewer frames and copies at other paces each helped less, or not at all.
#
# Five small problems are little evidence, and BasicMotions is too easy to separate good methods.
# The series are also short, with 152 frames at most. On data of your own, run a peer too. For
# series, MultiRocket also [fits faster](speed.ipynb) than our model.
#
# ## Rerun this page
#
# The peers need aeon, which `make test` installs. A dataset may be a folder with the two files of
# any problem in the archive.
#
# ```bash
# make run NB=beyond/time_series ARGS="-p dataset_names [Heartbeat/] -p seeds 1"
# ```
