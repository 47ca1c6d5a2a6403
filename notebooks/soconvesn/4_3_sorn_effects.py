# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.3 Do SORN's settings matter?
#
# [SORN](3_2_1_sorn.ipynb) has four settings. The *vigilance* $V$ is how far a pose may lie from
# every node before it becomes a new node (Eq. 7). The *noise* $\eta$ adds an offset to the first
# frames (Eq. 1). The *learning rate* $\epsilon$ sets how far the nearest node moves towards a pose
# that it matches (Eq. 8). And growth stops at $N$ nodes.
#
# {cite:t}`lee2022` find that the lowest vigilance and the highest noise give the best accuracy,
# that three neurons for each input are enough, and that the learning rate does not matter. We first
# look at what each setting does to the reservoirs, and then train the classifier on their echo
# states.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
vigilances = None
noises = None
learning_rates = None
neurons_per_input = None
n_epochs = None
seeds = None
n_jobs = 1

# %%
import hashlib

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results
from soesn.skeleton import PARTS

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
vigilances = pick(
    vigilances, paper=[0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95], quick=[0.95]
)
noises = pick(noises, paper=[0.0, 0.001, 0.01, 0.1], quick=[0.0, 0.001])
learning_rates = pick(learning_rates, paper=[0.1, 0.3, 0.5, 0.7, 0.9], quick=[0.1])
neurons_per_input = pick(neurons_per_input, paper=[1, 2, 3, 6], quick=[6])
n_epochs = pick(n_epochs, paper=64, quick=4)
seeds = pick(seeds, paper=2, quick=1)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## What the settings build
#
# We change the noise, the learning rate and $N$ one at a time, and keep the other settings at the
# paper's values.
#
# We also try every combination of vigilance and noise, as in the paper's Fig. 7. For that grid we
# switch off SORN's [top-up](3_2_1_sorn.ipynb#all-the-frames), which lowers the vigilance until the
# graph has $N$ nodes. It would turn every high vigilance into a low one, and hide the effect that
# we want to measure.

# %%
PAPER = {"vigilance": 0.05, "noise": 0.1, "rate": 0.5, "per_input": 3, "top_up": True}
vigilances = sorted({*vigilances, PAPER["vigilance"]})
noises = sorted({*noises, PAPER["noise"], 0.0})
neurons_per_input = sorted({*neurons_per_input, PAPER["per_input"]})

changes = results.grid(noise=noises) + results.grid(rate=learning_rates)
changes += results.grid(per_input=neurons_per_input)
changes += results.grid(vigilance=vigilances, noise=noises, top_up=False)
settings = pd.DataFrame([PAPER | change for change in changes]).drop_duplicates()


# %%
def make_model(data, vigilance, noise, rate, per_input, top_up):
    n_inputs = 3 * max(len(joints) for joints in data.skeleton.parts.values())
    return SOConvESNClassifier.paper(
        data.skeleton,
        input_scaling=report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1),
        vigilance=vigilance,
        noise=noise,
        sorn_learning_rate=rate,
        n_neurons=per_input * n_inputs,
        top_up=top_up,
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


# %%
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] < 2]
points = [fold | setting for fold in folds for setting in settings.to_dict("records")]
grown = results.run("sorn_growth", grow, points, n_jobs)


# %%
def select(table, dataset, **changes):
    """The rows at the paper's settings, apart from `changes`, where None allows every value."""
    wanted = PAPER | changes | {"dataset": dataset}
    fixed = {name: value for name, value in wanted.items() if value is not None}
    matches = table[list(fixed)] == pd.Series(fixed)
    return table[matches.all(axis=1)]


# %% tags=["hide-input"]
sizes = grown.assign(part=[PARTS] * len(grown)).explode(["part", "nodes", "edges"])
sizes = sizes.astype({"nodes": int, "edges": int})
fig, axes = plt.subplots(
    2, len(dataset_names), figsize=(6.3, 4.4), sharex=True, sharey="row", squeeze=False
)
for column, name in zip(axes.T, dataset_names, strict=True):
    rows = select(sizes, name, vigilance=None, top_up=False)
    rows = rows.assign(part=rows.part.str.replace("_", " "))
    style = {"palette": list(plots.PART_COLOURS.values()), "markers": True, "dashes": False}
    for ax, count in zip(column, ["nodes", "edges"], strict=True):
        sns.lineplot(
            rows, x="vigilance", y=count, hue="part", style="part", errorbar=None, ax=ax, **style
        )
        ax.set(xlabel="vigilance $V$", ylabel=count)
        ax.label_outer()
    column[0].set_title(report.title(name), parse_math=False)
plots.legend_below(fig, ncols=3)
swept = pd.concat(select(sizes, name, vigilance=None, top_up=False) for name in dataset_names)
lowest, highest = (swept[swept.vigilance == v] for v in (PAPER["vigilance"], vigilances[-1]))
report.figure(
    fig,
    None,
    f"""The size of the graphs at each vigilance, without the top-up, as means over the folds. At
    the paper's vigilance a reservoir has {lowest.nodes.min()} to {lowest.nodes.max()} neurons. At
    $V$ = {vigilances[-1]} it has {highest.nodes.min()} to {highest.nodes.max()} neurons, and
    {(highest.edges == 0).mean():.0%} of the reservoirs have no edge, and so no memory at all.""",
    alt="Nodes and edges against vigilance, with a line for each body part.",
)

# %% [markdown]
# ## Vigilance and noise
#
# Many settings give the same reservoir weights, to six decimals. For each seed we train one
# classifier on each distinct set of weights, and use its accuracy for all the settings that give
# that set. The classifier's convolutional network (CNN) has 128 filters, a learning rate of 0.001
# and batches of 4. Accuracy follows the [paper protocol](../../book/protocols.md), in which the
# best epoch is picked on the test set.


# %%
def train(dataset, fold, seed, n_epochs, **setting):
    data = datasets.load(dataset)
    model = make_model(data, **setting).set_params(n_epochs=n_epochs)
    return evaluation.evaluate(model, data, fold, protocol="paper", seed=seed)


# %%
same = ["dataset", "fold", "weights"]
distinct = grown.drop_duplicates(same)[[*same, *PAPER]]
points = distinct.drop(columns="weights").to_dict("records")
points = results.grid(points, n_epochs=n_epochs, seed=range(seeds))
trained = results.run("sorn_accuracy", train, points, n_jobs, varies=["accuracy"])
by_weights = trained.merge(distinct).drop(columns=[*PAPER, "seconds"])
scores = grown.merge(by_weights, on=same)  # every setting gets the accuracy of its weights

# %% tags=["hide-input"]
summary = evaluation.summarise(scores, by=["dataset", *PAPER])
by_seed = 100 * scores.groupby(["dataset", *PAPER, "seed"]).accuracy.mean()
fig, axes = plt.subplots(len(dataset_names), figsize=(6.3, 4.8), sharex=True, squeeze=False)
for ax, name in zip(axes.flat, dataset_names, strict=True):
    rows = select(by_seed.reset_index(), name, vigilance=None, noise=None, top_up=False)
    sns.pointplot(
        rows.assign(noise=rows.noise.map("$\\eta$ = {:g}".format)),
        x="vigilance",
        y="accuracy",
        hue="noise",
        errorbar=("pi", 100),
        markers=list("os^D" * len(noises))[: len(noises)],
        dodge=0.55,
        linestyle="none",
        linewidth=1.3,
        markersize=4,
        ax=ax,
    )
    ax.set(title=plots.literal(report.title(name)), xlabel="vigilance $V$", ylabel="accuracy (%)")
    ax.grid(axis="y")
plots.legend_below(fig)


def best_vigilance(name):
    line = select(summary, name, vigilance=None, top_up=False)
    return f"{line.vigilance[line.accuracy.idxmax()]:g}"


report.figure(
    fig,
    "Fig. 7",
    f"""Accuracy for each vigilance and noise level, without the top-up. Marks are means of {seeds}
    {"seed" if seeds == 1 else "seeds"}, and lines span the range of the seeds.
    At $\\eta$ = {PAPER["noise"]}, the best vigilance is
    {report.on_each(dataset_names, best_vigilance)}.""",
    alt="Accuracy against vigilance, with the noise levels side by side at each vigilance.",
)

# %% [markdown]
# We test the claims with paired differences: both settings are scored on the same people, and the
# difference has a 95% interval over those people.


# %%
def contrasts(pairs):
    """Each dataset's paired difference A − B, for each `label: (settings A, settings B)`."""
    lines = []
    for name in dataset_names:
        for label, (a, b) in pairs.items():
            with_a, with_b = select(scores, name, **a), select(scores, name, **b)
            gain, low, high = evaluation.compare(with_a, with_b)
            lines.append([name, label, gain, low, high])
    return pd.DataFrame(lines, columns=["dataset", "label", "gain", "low", "high"])


def intervals(found):
    """Each dataset's intervals, of which `judge_difference` takes the weakest."""
    return {name: rows[["gain", "low", "high"]].values for name, rows in found.groupby("dataset")}


# %% [markdown]
# ### The lowest vigilance
#
# The claim is reproduced if $V = 0.05$ beats every other value, with each interval above zero. It
# is partly reproduced if that holds on one dataset, or if only the mean differences favour
# $V = 0.05$.

# %%
no_top_up = {"top_up": False}
higher = [v for v in vigilances if v != PAPER["vigilance"]]
leads = contrasts({v: (no_top_up, no_top_up | {"vigilance": v}) for v in higher})
outcome = report.judge_difference(intervals(leads)) if higher else None


# %% tags=["remove-input"]
def listing(found, by, setting=""):
    """On each dataset, the contrast for which `by` is largest, in words."""
    largest = found.loc[by.groupby(found.dataset).idxmax()].set_index("dataset")

    def points(name):
        row = largest.loc[name]
        if row.low == row.high == 0:
            return "zero"
        where = f" {setting} {row.label:g}" if found.label.nunique() > 1 else ""
        digits = 2 if min(abs(row.low), abs(row.high)) < 0.05 else 1  # to show a bound's sign
        return f"{evaluation.Interval(row.gain, row.low, row.high):+.{digits}f} points{where}"

    return report.on_each(dataset_names, points)


def report_no_effect(claim, outcome, found, change, setting):
    clear = (found.low > 0) | (found.high < 0)
    report.verdict(
        claim,
        outcome,
        f"""The largest change in accuracy {change} is {listing(found, found.gain.abs(), setting)}.
        Of the {len(found)} paired 95% intervals, {(~clear).sum()} include zero.""",
        based_on=[grown, trained],
    )


if higher:
    report.verdict(
        "vigilance",
        outcome,
        f"""The lowest vigilance has the higher mean accuracy in {(leads.gain > 0).sum()} of
        {len(leads)} comparisons with a higher vigilance, and the 95% interval of its lead is above
        zero in {(leads.low > 0).sum()} of them. Its smallest lead is
        {listing(leads, -leads.gain, "over a vigilance of")}. We test this without the extra passes
        that we add to bring each reservoir to its full size, so many reservoirs are smaller than
        the paper's.""",
        based_on=[grown, trained],
    )

# %% [markdown]
# ### The paper's noise
#
# The claim is reproduced if $\eta = 0.1$ beats no noise at $V = 0.05$, with each interval above
# zero. It is partly reproduced if that holds on one dataset or only for the mean differences,
# either with the top-up or without it (as in Fig. 7).

# %%
no_noise = {"noise": 0.0}
found = contrasts({PAPER["noise"]: ({}, no_noise)})
plain = contrasts({PAPER["noise"]: (no_top_up, no_top_up | no_noise)})
outcome = report.judge_difference(intervals(found), other_readings=[intervals(plain)])

# %% tags=["remove-input"]
report.verdict(
    "noise",
    outcome,
    f"""Compared with no noise, the paper's noise changes accuracy by {listing(found, found.gain)}.
    Without the extra passes that we add to bring each reservoir to its full size, the change is
    {listing(plain, plain.gain)}. We test Eq. 1 as printed, which adds a fixed offset and not random
    noise.""",
    based_on=[grown, trained],
)

# %% [markdown]
# ### Smaller amounts of noise
#
# The paper finds that less noise has no noticeable effect. Such a claim is reproduced if every mean
# difference stays within 2 percentage points, the book's tolerance. It is partly reproduced if at
# least one dataset meets that test, or has only intervals that include zero.


# %%
def judge_no_effect(found):
    is_small = (found.gain.abs() <= report.TOLERANCE).groupby(found.dataset).all()
    includes_zero = ((found.low <= 0) & (found.high >= 0)).groupby(found.dataset).all()
    if is_small.all():
        return "reproduced"
    return "partly" if (is_small | includes_zero).any() else "not reproduced"


# %%
smaller = [noise for noise in noises if 0 < noise < PAPER["noise"]]
found = contrasts({noise: ({"noise": noise}, no_noise) for noise in smaller})
outcome = judge_no_effect(found) if smaller else None

# %% tags=["remove-input"]
if smaller:
    report_no_effect("small-noise", outcome, found, "from a small amount of noise", "at a noise of")

# %% [markdown]
# Noise has little chance to act. The offset in Eq. 1 fades with $t^{-2}$, so by the tenth frame it
# is a hundredth of its first size.
#
# ## Size and learning rate
#
# We compare each size and each learning rate with the paper's settings. The top-up is on, so every
# reservoir has the size that we ask for.

# %% tags=["hide-input"]
sides = {f"neurons per input: {n:g}": {"per_input": n} for n in neurons_per_input}
sides |= {f"learning rate: {rate:g}": {"rate": rate} for rate in learning_rates}
changed = {label: (change, {}) for label, change in sides.items() if PAPER | change != PAPER}
lines = contrasts(changed)
if changed:
    fig, ax = plt.subplots(figsize=(6, 1.2 + 0.2 * len(lines)))
    ax.axvspan(-report.TOLERANCE, report.TOLERANCE, color="grey", alpha=0.15, lw=0)
    ax.axvline(0, color="black", lw=0.8)
    titled = lines.assign(dataset=lines.dataset.map(report.title))
    plots.intervals(
        titled, "label", "dataset", ax, value="gain", xlabel="change in accuracy (points)"
    )
    plots.legend_below(fig)
    report.figure(
        fig,
        None,
        f"""Paired differences from the paper's settings, which are {PAPER["per_input"]} neurons per
        input and a learning rate of {PAPER["rate"]}. Marks are means over the seeds, with 95%
        intervals over subjects. The grey band marks the book's tolerance of {report.TOLERANCE:g}
        points.""",
        alt="The change in accuracy for each size and learning rate, as dots with intervals.",
    )

# %% [markdown]
# Three neurons per input are enough on a dataset if no larger reservoir gains more than 2 points of
# accuracy. The learning rates are judged by the test for no noticeable effect, given above.

# %%
more_neurons = [n for n in neurons_per_input if n > PAPER["per_input"]]
larger = contrasts({n: ({"per_input": n}, {}) for n in more_neurons})
is_enough = larger.groupby("dataset").gain.max() <= report.TOLERANCE

other_rates = [rate for rate in learning_rates if rate != PAPER["rate"]]
found = contrasts({rate: ({"rate": rate}, {}) for rate in other_rates})
outcome = judge_no_effect(found) if other_rates else None

# %% tags=["remove-input"]
if more_neurons:
    report.verdict(
        "neurons-per-input",
        report.judge(is_enough),
        f"""With up to {neurons_per_input[-1]:g} neurons for each input in place of three, accuracy
        changes by {listing(larger, larger.gain, "at a ratio of")}.""",
        based_on=[grown, trained],
    )
if other_rates:
    change = "from another learning rate"
    report_no_effect("sorn-learning-rate", outcome, found, change, "at a rate of")

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_3_sorn_effects ARGS="-p seeds 4 -p n_jobs 4"
# ```
#
# Each further seed takes about six minutes on one core. To save time we train with two seeds, keep
# the CNN's settings fixed, and vary size and learning rate at the paper's vigilance only.
