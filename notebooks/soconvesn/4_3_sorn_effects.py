# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.3 Do SORN's settings matter?
#
# [SORN](3_2_1_sorn.ipynb) has four settings. The *vigilance* $V$ is how far a pose may lie from
# every node before it becomes a new node (Eq. 7). The *noise* $\eta$ shifts the first frames
# (Eq. 1). The *learning rate* $\epsilon$ moves a node towards the poses it wins (Eq. 8). And growth
# stops at $N$ nodes.
#
# {cite:t}`lee2022` find that the lowest vigilance and the highest noise give the best accuracy,
# that three neurons for each input are enough, and that the learning rate does not matter. We first
# look at what each setting does to the reservoirs, and then train on them.
#
# **In short:** what counts is how many neurons SORN ends with. The noise changes almost nothing.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
vigilances = [0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95]
noises = [0.0, 0.001, 0.01, 0.1]
learning_rates = [0.1, 0.3, 0.5, 0.7, 0.9]
neurons_per_input = [1, 2, 3, 6]
n_epochs = 64
seeds = 5
n_jobs = 1

# %% tags=["hide-input", "imports"]
import hashlib
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results
from soesn.skeleton import PARTS

plots.use_style()
if profile == "quick":
    dataset_names = [report.live_dataset(dataset_names[0]).name]
    vigilances, noises = vigilances[-1:], noises[:2]
    learning_rates, neurons_per_input = learning_rates[:1], neurons_per_input[-1:]
    n_epochs, seeds = min(n_epochs, 8), min(seeds, 2)

# %% [markdown]
# ## What the settings build
#
# Vigilance and noise form a full grid. The other two change one at a time, from the paper's
# settings. Our SORN prunes so often that it seldom reaches $N$, so we also vary $N$ with pruning
# switched off.

# %%
PAPER = {"vigilance": 0.05, "noise": 0.1, "rate": 0.5, "per_input": 3, "pruning": "idle"}
vigilances = sorted({*vigilances, PAPER["vigilance"]})
noises = sorted({*noises, PAPER["noise"], 0.0})
neurons_per_input = sorted({*neurons_per_input, PAPER["per_input"]})

changes = results.grid(vigilance=vigilances, noise=noises)
changes += results.grid(rate=learning_rates)
changes += results.grid(per_input=neurons_per_input, pruning=["idle", "off"])
settings = pd.DataFrame([PAPER | change for change in changes]).drop_duplicates()


# %%
def make_model(data, vigilance, noise, rate, per_input, pruning):
    n_inputs = 3 * max(len(joints) for joints in data.skeleton.parts.values())
    return SOConvESNClassifier.paper(
        data.skeleton,
        vigilance=vigilance,
        noise=noise,
        sorn_learning_rate=rate,
        n_neurons=per_input * n_inputs,
        pruning=None if pruning == "off" else pruning,
    )


def grow(dataset, fold, **setting):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[fold][0])
    encoder = make_model(data, **setting).make_encoder(seed=0).fit(train.X)
    weights = [w for r in encoder.reservoirs_.values() for w in (r.w_in, r.w_res)]
    rounded = str([np.rint(1e6 * w).astype(int).tolist() for w in weights])
    return {
        "nodes": [len(sorn.centroids_) for sorn in encoder.sorns_.values()],
        "edges": [sorn.edges_.sum() // 2 for sorn in encoder.sorns_.values()],
        "weights": hashlib.sha256(rounded.encode()).hexdigest()[:10],
    }


points = [fold | s for fold in results.folds(dataset_names) for s in settings.to_dict("records")]
grown = results.run("sorn_growth", grow, points, n_jobs)


# %% tags=["hide-input"]
def select(table, dataset, **changes):
    """The rows at the paper's settings, but for `changes`. A change to None takes every value."""
    wanted = {k: v for k, v in (PAPER | changes | {"dataset": dataset}).items() if v is not None}
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]


sizes = grown.assign(part=[PARTS] * len(grown)).explode(["part", "nodes", "edges"])
sizes = sizes.astype({"nodes": int, "edges": int})
fig, axes = plt.subplots(
    2, len(dataset_names), figsize=(7.5, 4.4), sharex=True, sharey="row", squeeze=False
)
for column, name in zip(axes.T, dataset_names, strict=True):
    by_part = select(sizes, name, vigilance=None).groupby("part", sort=False)
    for (part, rows), marker in zip(by_part, "os^vD", strict=True):
        style = {"marker": marker, "ms": 3.5, "color": plots.PART_COLOURS[part]}
        means = rows.groupby("vigilance")[["nodes", "edges"]].mean()
        for ax, count in zip(column, means, strict=True):
            ax.plot(means[count], label=part.replace("_", " "), **style)
            ax.set_ylabel(f"{count} reached")
            ax.label_outer()
    column[0].set_title(report.title(name), parse_math=False)
    column[1].set_xlabel("vigilance $V$ (m²)")
plots.legend_below(fig, ncols=5)
lowest = sizes[sizes.vigilance == PAPER["vigilance"]]
lowest = pd.concat(select(lowest, name) for name in dataset_names)
highest = sizes[sizes.vigilance == vigilances[-1]]
report.figure(
    fig,
    None,
    f"""The graphs shrink as vigilance rises (means over folds). At the paper's settings a reservoir
    has {lowest.nodes.min()} to {lowest.nodes.max()} neurons. At $V$ = {vigilances[-1]},
    {(highest.edges == 0).mean():.0%} of the reservoirs have no edge, and so no memory at all.""",
    alt="Nodes and edges against vigilance, with a falling line for each body part.",
)

# %% [markdown]
# ## Vigilance and noise
#
# Many settings give the same weights, to six decimals. We train each distinct set once a seed, and
# share the result. The CNN has 128 filters, a learning rate of 0.001 and batches of 4. Accuracy
# follows the [paper protocol](../../book/protocols.md), in which the test subjects choose the
# epoch.


# %%
def train(dataset, fold, seed, n_epochs, **setting):
    data = datasets.load(dataset)
    model = make_model(data, **setting).set_params(n_epochs=n_epochs)
    return evaluation.evaluate(model, data, fold, protocol="paper", seed=seed)


same = ["dataset", "fold", "weights"]
distinct = grown.drop_duplicates(same)[[*same, *PAPER]]
points = distinct.drop(columns="weights").to_dict("records")
points = results.grid(points, n_epochs=n_epochs, seed=range(seeds))
trained = results.run("sorn_accuracy", train, points, n_jobs, varies=["accuracy"])
scores = grown.merge(trained.merge(distinct).drop(columns=[*PAPER, "seconds"]), on=same)

# %% tags=["hide-input"]
summary = evaluation.summarise(scores, by=["dataset", *PAPER])
fig, axes = plt.subplots(1, len(dataset_names), sharey=True, squeeze=False)
for ax, name in zip(axes[0], dataset_names, strict=True):
    band = select(summary, name, vigilance=None).sort_values("vigilance")
    ax.fill_between(band.vigilance, band.low, band.high, color="grey", alpha=0.15, lw=0)
    for noise, marker in zip(noises, itertools.cycle("o^x+")):
        line = select(summary, name, vigilance=None, noise=noise).sort_values("vigilance")
        style = {"marker": marker, "fillstyle": "none", "lw": 1}
        ax.plot(line.vigilance, line.accuracy, label=f"$\\eta$ = {noise:g}", **style)
    ax.set_title(report.title(name), parse_math=False)
    ax.set(xlabel="vigilance $V$ (m²)", xticks=vigilances[::2])
    ax.grid(axis="y")
axes[0, 0].set_ylabel("accuracy (%)")
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 7",
    f"""Accuracy falls as vigilance rises, and the noise levels lie on top of each other. Each point
    is the mean of {seeds} seeds. The band is the 95% interval over subjects at
    $\\eta$ = {PAPER["noise"]}. Seeds alone move a point by
    {summary.seed_sd.median():.1f} (the median standard deviation).""",
    alt="Accuracy against vigilance, with four overlapping lines for the noise levels.",
)

# %% [markdown]
# The band is wide because people differ. Comparisons are sharper, since both sides are scored on
# the same people. We test the three claims with paired differences, each given with its 95%
# interval:
#
# - **Vigilance:** $V = 0.05$ must beat every other value. If only the means agree, that is partly.
# - **Noise:** $\eta = 0.1$ must beat no noise, at $V = 0.05$.
# - **No noticeable effect:** the mean difference must stay within 2 points, the book's tolerance.
#   It counts as partly if, on one dataset, that holds or every interval includes zero.


# %% tags=["hide-input"]
def gain(dataset, change, over):
    return evaluation.compare(select(scores, dataset, **change), select(scores, dataset, **over))


def contrasts(pairs):
    """Each dataset's paired difference for each `label: (change, over)`."""
    return pd.DataFrame(
        {"dataset": name, "label": label, **gain(name, *pair)._asdict()}
        for name in dataset_names
        for label, pair in pairs.items()
    ).rename(columns={"mean": "gain"})


def listing(found, by):
    """On each dataset, the contrast for which `by` is largest, in words."""
    largest = found.loc[by.groupby(found.dataset).idxmax()].set_index("dataset")

    def points(name):
        row = largest.loc[name]
        setting = f" at {row.label:g}" if found.label.nunique() > 1 else ""
        return f"{evaluation.Interval(row.gain, row.low, row.high):+.1f} points{setting}"

    return report.on_each(dataset_names, points)


def no_effect(claim, pairs):
    found = contrasts(pairs)
    small = (found.gain.abs() <= report.TOLERANCE).groupby(found.dataset).all()
    clear = (found.low > 0) | (found.high < 0)
    unclear = ~clear.groupby(found.dataset).any()
    report.verdict(
        claim,
        "reproduced" if small.all() else "partly" if (small | unclear).any() else "not reproduced",
        f"""The largest change is {listing(found, found.gain.abs())}. Intervals that exclude zero:
        {clear.sum()} of {len(found)}.""",
        based_on=[grown, trained],
    )


if rivals := {v: ({}, {"vigilance": v}) for v in vigilances if v != PAPER["vigilance"]}:
    leads = contrasts(rivals)
    report.verdict(
        "vigilance",
        report.judge_difference(leads.groupby("dataset")[["gain", "low", "high"]].min().values),
        f"""Its smallest lead over a higher vigilance is {listing(leads, -leads.gain)}. Of all
        {len(leads)} leads,
        {(leads.low > 0).sum()} have an interval above zero.""",
        based_on=[grown, trained],
    )

found = contrasts({PAPER["noise"]: ({}, {"noise": 0.0})})
by_noise = pd.concat(select(grown, name, vigilance=None, noise=None) for name in dataset_names)
unchanged = by_noise.groupby(["dataset", "fold", "vigilance"]).weights.nunique() == 1
report.verdict(
    "noise",
    report.judge_difference(found[["gain", "low", "high"]].values),
    f"""Noise changes accuracy by {listing(found, found.gain)}. In {unchanged.mean():.0%} of the
    folds and vigilances, all noise levels give the same weights.""",
    based_on=[grown, trained],
)
if faint := {v: ({"noise": v}, {"noise": 0.0}) for v in noises if 0 < v < PAPER["noise"]}:
    no_effect("small-noise", faint)

# %% [markdown]
# Noise has little chance to act. Eq. 1 fades with $t^{-2}$, so by the tenth frame it is a hundredth
# of its first size, and the nodes that it touched are moved again or pruned.
#
# ## Size and learning rate
#
# Three neurons per input are enough if no larger limit gains more than 2 points, with pruning and
# without; partly, if that holds in some cases. For the learning rate we compare each value with
# 0.5, by the rule for no noticeable effect.

# %% tags=["hide-input"]
sides = [(f"{n:g} per input", {"per_input": n}) for n in neurons_per_input]
sides += [(f"{label}, no pruning", change | {"pruning": "off"}) for label, change in sides]
sides += [(f"learning rate {rate:g}", {"rate": rate}) for rate in learning_rates]
lines = [
    {
        "setting": label,
        "dataset": report.title(name),
        "neurons": select(sizes, name, **change).nodes.mean(),
        **gain(name, change, {})._asdict(),
    }
    for label, change in sides
    for name in dataset_names
]
lines = pd.DataFrame(lines)
reached = lines.groupby("setting").neurons.transform("mean").round().astype(int)
lines["setting"] += " (" + reached.astype(str) + " neurons)"
fig, ax = plt.subplots(figsize=(7.5, 1 + 0.3 * len(sides)))
ax.axvspan(-report.TOLERANCE, report.TOLERANCE, color="grey", alpha=0.15, lw=0)
plots.intervals(
    lines,
    y="setting",
    hue="dataset",
    ax=ax,
    value="mean",
    reference=0,
    reference_label="paper's settings",
    xlabel="change in accuracy (points)",
)
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """Larger reservoirs do better, and the learning rate shows no trend. These are paired
    differences from the paper's settings, with 95% intervals over subjects. In brackets is the mean
    size that a reservoir reached. The band is the tolerance of 2 points.""",
    alt="The change in accuracy for each size limit and learning rate, as dots with intervals.",
)

if larger := [n for n in neurons_per_input if n > PAPER["per_input"]]:
    pruned, unpruned = (
        contrasts({n: ({"per_input": n, "pruning": p}, {"pruning": p}) for n in larger})
        for p in ("idle", "off")
    )
    report.verdict(
        "neurons-per-input",
        report.judge(pd.concat([pruned, unpruned]).gain <= report.TOLERANCE),
        f"""A larger limit gains {listing(pruned, pruned.gain)}. Without pruning, it gains
        {listing(unpruned, unpruned.gain)}.""",
        based_on=[grown, trained],
    )
if others := {r: ({"rate": r}, {}) for r in learning_rates if r != PAPER["rate"]}:
    no_effect("sorn-learning-rate", others)

# %% [markdown]
# Each learning rate grows a different graph, and some graphs are luckier than others. Low
# vigilance, a higher limit and no pruning all help, and all three give more neurons.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_3_sorn_effects ARGS="-p seeds 8 -p n_jobs 4"
# ```
#
# Each further seed takes about two minutes on one core. To save time we keep the CNN's settings
# fixed, and vary size and learning rate at the paper's vigilance only.
