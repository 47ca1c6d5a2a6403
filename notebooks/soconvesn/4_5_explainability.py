# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.5 Self-organizing and random reservoirs compared
#
# An ordinary reservoir has random weights. {cite:t}`lee2022` compare one with their self-organizing
# reservoir by [recurrence analysis](3_2_2_recurrence.ipynb), and find the self-organizing one ahead
# on all four measures (Eq. 20–23): the longest diagonal line ($L_\mathrm{max}$), laminarity (LAM),
# determinism (DET) and recurrence rate (RR). They conclude that it is more stable and less chaotic.
#
# Random reservoirs differ from one draw to the next. We draw many, and count how often the
# self-organizing reservoir (SORN) is ahead. Then we ask what else moves these measures.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
reading = "main"  # or "literal"
body_part = "right_arm"  # of the plots, and of the last section
threshold = 1.0  # of the verdicts
other_thresholds = None
plot_threshold = 0.3
recurrence_rate = 0.05
max_states = None  # in one recurrence plot, whose cost grows with the square
pad_to = "longest"  # in the last section; or a number of frames
seeds = None  # random reservoirs for each body part, and shuffles
n_jobs = 1

# %%
import copy
import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import EchoStateEncoder, Reservoir, datasets, evaluation, plots, report, results, rqa
from soesn.checks import check_choice, check_count
from soesn.recurrence import recurrence_plot
from soesn.skeleton import PARTS
from soesn.stability import spread_sample

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
other_thresholds = pick(other_thresholds, paper=[0.1, 0.3], quick=[0.1])
max_states = pick(max_states, paper=8000, quick=2000)
seeds = pick(seeds, paper=20, quick=3)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
seeds = check_count("seeds", seeds, low=2)
check_choice("body_part", body_part, PARTS)
check_choice("reading", reading, ["main", "literal"])

# %% [markdown]
# ## Two kinds of reservoir
#
# We grow SORN on the first fold's training recordings, at the paper's input scaling and spectral
# radius. The paper gives its random reservoir "the same hyperparameter configuration". So our
# random reservoirs have SORN's input scaling, spectral radius and number of neurons. The rest is
# our choice: the weights are drawn uniformly, and a tenth of the recurrent weights are not zero.
#
# Each recording runs from the zero state, and we join the states end to end. The padding is
# included, for a reason that the last section gives. If that makes more than `max_states` states,
# we take evenly spaced recordings.

# %%
READINGS = {"main": {}, "literal": {"distance": "squared", "top_up": False, "pad_to": None}}


@functools.cache
def grown(dataset, reading):
    """The fitted encoder, and its training recordings."""
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(dataset, 0.1)
    encoder = EchoStateEncoder(data.skeleton, input_scaling=scaling, **READINGS[reading])
    return encoder.fit(train.X), train.X


def echo_states(dataset, reading, part, kind, seed):
    """The joined states, and which of them are padding."""
    encoder, recordings = grown(dataset, reading)
    reservoir = encoder.reservoirs_[part]
    if kind == "random":
        n_neurons, n_inputs = reservoir.w_in.shape
        reservoir = Reservoir.random(n_inputs, n_neurons, encoder.input_scaling, random_state=seed)
    inputs = spread_sample(encoder.inputs(recordings)[part], max_states)
    return np.concatenate(reservoir.run_all(inputs)), ~np.concatenate(inputs).any(axis=1)


# %% [markdown]
# The paper does not give the threshold $\tau$ within which two states recur. Its laminarities are
# almost 1, which needs a large $\tau$, so the verdicts rest first on the large value in the
# parameter `threshold`. A large $\tau$ fills the plot in, so we draw the plots at the smaller
# `plot_threshold`.


# %%
def picture(dataset, reading, part, kind, threshold):
    states, is_padding = echo_states(dataset, reading, part, kind, seed=0)
    return rqa(states, threshold).as_dict() | {
        "n_states": len(states),
        "padding": is_padding.mean(),
        "whole": np.rint(100 * recurrence_plot(states, threshold, size=400)).astype(np.uint8),
        "start": recurrence_plot(states[:400], threshold).astype(bool),
    }


# %%
KINDS = ["self-organizing", "random"]
points = results.grid(
    dataset=dataset_names, reading=reading, part=body_part, kind=KINDS, threshold=plot_threshold
)
pictures = results.run("dynamics_plots", picture, points, n_jobs)

# %% tags=["hide-input"]
for dataset, pair in pictures.groupby("dataset", sort=False):
    fig, axes = plt.subplots(2, 2, figsize=(5.8, 7))
    style = {"cmap": "Greys", "origin": "lower", "vmin": 0, "vmax": 100}
    for (whole, start), letter, row in zip(axes.T, "ab", pair.itertuples(), strict=True):
        image = whole.imshow(row.whole, extent=[0, row.n_states] * 2, **style)
        whole.set_title(
            f"({letter}) {row.kind}\n$L_\\mathrm{{max}}$ {row.l_max:,}, RR {row.rr:.2f}\n"
            f"LAM {row.lam:.4f}, DET {row.det:.4f}"
        )
        start.imshow(100 * row.start, **style)
        start.set(title=f"the first {len(row.start)} frames", xlabel="frame")
    for ax in axes[:, 0]:
        ax.set_ylabel("frame")
    fig.colorbar(image, ax=axes, location="bottom", shrink=0.5, label="pairs that recur (%)")
    ours, theirs = pair[["l_max", "lam", "det", "rr"]].to_numpy()
    report.figure(
        fig,
        {"msr_action3d": "Fig. 10", "florence3d": "Fig. 11"}.get(dataset),
        f"""Recurrence plots of the {body_part.replace("_", " ")} on
        {report.literal(report.title(dataset))} at $\\tau$ = {plot_threshold:g}, for SORN and for
        the first random draw. SORN has the higher value on {(ours > theirs).sum()} of the 4
        measures. Padding makes up {pair.padding.max():.0%} of the frames.""",
        alt="""Recurrence plots of a self-organizing and a random reservoir, whole and enlarged.
        A dot marks each pair of frames that recurs.""",
    )

# %% [markdown]
# The paper reads large filled rectangles as stretches in which the state changes slowly. Padding
# draws such rectangles too, since every padded stretch fades to the same state.
#
# ## SORN among many random reservoirs
#
# We measure all five body parts, since the paper reports the same finding for each. Besides the
# fixed thresholds we try a fixed recurrence rate, which sets $\tau$ so that a given share of the
# pairs recur. The amplitude of the states then plays no part in the comparison. At the fixed rate
# we leave out the padding, whose states would make up many of the recurring pairs. We also record
# the *spread* of the states: their root mean square distance from their mean.

# %%
thresholds = sorted({threshold, *other_thresholds})


def dynamics(dataset, reading, part, kind, seed):
    states, is_padding = echo_states(dataset, reading, part, kind, seed)
    found = {f"τ = {value:g}": rqa(states, value) for value in thresholds}
    found["a fixed rate"] = rqa(states[~is_padding], recurrence_rate=recurrence_rate)
    spread = np.sqrt(states.var(axis=0).sum())
    return [{"rule": rule, "spread": spread} | m.as_dict() for rule, m in found.items()]


# %%
parts = results.grid(dataset=dataset_names, reading=reading, part=PARTS)
points = results.grid(parts, kind="self-organizing", seed=0)
points += results.grid(parts, kind="random", seed=range(seeds))
measured = results.run("dynamics", dynamics, points, n_jobs)

# %% [markdown]
# One draw gives five comparisons of SORN with a random reservoir, one for each body part. We take
# the percentage of these comparisons in which SORN has the higher value. A tie counts as half a
# win, so 50% means no difference. We average that percentage over the draws, and give its 95%
# interval. The figure and the verdicts both use this one statistic.

# %%
MEASURES = {"l_max": "L_max", "lam": "LAM", "det": "DET", "rr": "RR"}
keys = ["dataset", "rule", "part"]
sorn = measured.query("kind == 'self-organizing'").set_index(keys).sort_index()
drawn = measured.query("kind == 'random'").set_index([*keys, "seed"]).sort_index()

difference = sorn[list(MEASURES)] - drawn[list(MEASURES)]
won = 50 + 50 * np.sign(difference)  # 100 for a win, 50 for a tie and 0 for a loss
won = won.melt(var_name="measure", ignore_index=False).reset_index()
won = won.query("not (measure == 'rr' and rule == 'a fixed rate')")  # equal by construction

cases = ["measure", "rule", "dataset"]
by_draw = won.groupby([*cases, "seed"]).value.mean()
intervals = by_draw.groupby(cases).apply(evaluation.mean_interval)
wins = pd.DataFrame(intervals.tolist(), intervals.index)  # columns: mean, low and high

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(dataset_names), figsize=(6, 2.7), sharey=True, squeeze=False)
for ax, name in zip(axes[0], dataset_names, strict=True):
    cells = wins.xs(name, level="dataset").unstack("measure").loc[measured.rule.unique()]
    means, lows = cells["mean"][list(MEASURES)], cells["low"][list(MEASURES)]
    sns.heatmap(
        means,
        annot=means.map("{:.0f}".format) + np.where(lows > 50, "*", ""),
        fmt="",
        cmap="RdBu",
        vmin=0,
        vmax=100,
        linewidths=1,
        xticklabels=list(MEASURES.values()),
        yticklabels=[rule.replace("a fixed rate", "fixed RR") for rule in means.index],
        cbar=False,
        ax=ax,
    )
    ax.set(xlabel="", ylabel="", title=plots.literal(report.title(name)))
    ax.tick_params(rotation=0, length=0)
report.figure(
    fig,
    None,
    f"""The percentage of comparisons in which SORN scores higher than a random reservoir, over five
    body parts and {seeds} draws. Blue is above 50% and red below, so the paper's finding would make
    every cell blue. A star marks a cell whose 95% interval lies above 50%. Of the {len(wins)}
    cells, {(wins.low > 50).sum()} have one. In the last row RR is fixed, so it is not compared.""",
    alt="A heatmap of SORN's share of wins, by measure and threshold, for each dataset.",
)

# %% [markdown]
# The paper makes one claim for each measure. A claim is reproduced if, in the row where $\tau$
# equals `threshold`, the measure's cell has a star on both datasets. It is partly reproduced if, in
# any row, the cell has a star on one dataset or is above 50% on both.

# %%
judged = f"τ = {threshold:g}"


def leads(measure):
    """For each threshold, each dataset's interval of the wins above 50."""
    above_half = wins.loc[measure, ["mean", "low", "high"]] - 50
    return {rule: rows.values for rule, rows in above_half.groupby("rule")}


outcomes = {}
for measure in MEASURES:
    by_rule = leads(measure)
    outcomes[measure] = report.judge_difference(by_rule[judged], list(by_rule.values()))

# %% tags=["remove-input"]
NAMES = {
    "l_max": "$L_\\mathrm{max}$",
    "lam": "laminarity",
    "det": "determinism",
    "rr": "recurrence rate",
}


def in_words(rules):
    *first, last = [
        rule.replace("fixed rate", "fixed recurrence rate")
        for rule in measured.rule.unique()
        if rule in set(rules)
    ]
    return f"{', '.join(first)} and {last}" if first else last


def clear_leads(measure):
    cases = wins.loc[measure]
    starred = cases.query("low > 50").reset_index().groupby("dataset").rule
    places = [f"on {report.title(name)} at {in_words(rules)}" for name, rules in starred]
    counts = f"""Of {len(cases)} combinations of dataset and threshold, SORN is clearly ahead in
        {(cases.low > 50).sum() or "none"} and clearly behind in
        {(cases.high < 50).sum() or "none"}."""
    return f"{counts} It is ahead {', and '.join(places)}." if places else counts


for measure, outcome in outcomes.items():
    shares = {
        name: f"{evaluation.Interval(*row):.0f%}"
        for name, row in wins.loc[measure, judged][["mean", "low", "high"]].iterrows()
    }
    report.verdict(
        f"{measure.replace('_', '-')}-higher",
        outcome,
        f"""At the recurrence threshold {judged}, the share of comparisons in which SORN has a
        higher {NAMES[measure]} than a random reservoir is
        {report.on_each(dataset_names, shares.get)}. {clear_leads(measure)}""",
        based_on=[measured],
    )

# %% [markdown]
# At a fixed threshold, states that lie closer together should recur more often, whatever their
# dynamics. So we check how RR depends on the spread, and whether the two kinds of reservoir differ
# in spread.

# %%
random = drawn.xs(judged, level="rule")
ranks = random[["spread", "rr"]].groupby(["dataset", "part"]).rank(pct=True)
correlation = ranks.spread.corr(ranks.rr)
spread_ratio = sorn.xs(judged, level="rule").spread / random.spread
median_ratio = spread_ratio.groupby("dataset").median()

# %% tags=["remove-input"]
report.say(
    f"""
    At {judged}, among the random reservoirs of one dataset and body part, the rank correlation of
    spread with RR is ${correlation:.2f}$. At the same input scaling and spectral radius, the median
    ratio of SORN's spread to a random reservoir's is
    {report.on_each(dataset_names, lambda name: f"{median_ratio[name]:.1f}")}. Where the spreads
    differ, a comparison at a fixed threshold is partly a comparison of amplitudes.
    """
)

# %% [markdown]
# ## Where do lines of thousands of frames come from?
#
# No recording is anywhere near as long as the paper's $L_\mathrm{max}$, so the authors must have
# joined recordings too. They probably kept the padding as well, since
# [all of Florence3D](4_1_datasets.ipynb) has fewer frames than the $L_\mathrm{max}$ that they
# report for that dataset.

# %%
published = report.published["lee_loo"]["reservoir"]
lengths = results.read("dataset_inventory").groupby("dataset").frames
for name, stated in published["l_max"].items():
    assert lengths.max()[name] < stated / 5
assert lengths.sum()["florence3d"] < published["l_max"]["florence3d"]

# %% [markdown]
# We join the states of all the training recordings, with the padding and without. As a control we
# also shuffle the frames within each unpadded recording, which destroys the movement.


# %%
def joining(dataset, reading, part, threshold, pad_to, shuffle):
    encoder, recordings = grown(dataset, reading)
    inputs = copy.copy(encoder).set_params(pad_to=pad_to).inputs(recordings)[part]
    if shuffle:
        rng = np.random.default_rng(shuffle)
        inputs = [rng.permutation(frames) for frames in inputs]
    states = np.concatenate(encoder.reservoirs_[part].run_all(inputs))
    padding = 1 - np.concatenate(inputs).any(axis=1).mean()
    return rqa(states, threshold).as_dict() | {"n_states": len(states), "padding": padding}


# %%
base = results.grid(dataset=dataset_names, reading=reading, part=body_part, threshold=threshold)
points = results.grid(base, pad_to=pad_to, shuffle=0)
points += results.grid(base, pad_to=None, shuffle=range(seeds + 1))  # 0 keeps the frames' order
joined = results.run("dynamics_joining", joining, points, n_jobs)


# %% tags=["hide-input"]
def describe(rows):
    low, high = rows.l_max.min(), rows.l_max.max()
    return {
        "states": f"{rows.n_states.max():,}",
        "padding": f"{rows.padding.max():.0%}",
        "L_max": f"{low:,}" if low == high else f"{low:,} to {high:,}",
        "LAM": rows.lam.median(),
    }


changes = np.select(
    [joined.shuffle > 0, joined.pad_to.isna()], ["unpadded, shuffled", "unpadded"], "padded"
)
labelled = joined.assign(change=changes)
lines = {}
for name in dataset_names:
    if name in published["l_max"]:
        stated = {"L_max": f"{published['l_max'][name]:,}", "LAM": published["lam"][name]}
        lines[report.title(name), "published"] = stated
    for change, rows in labelled[labelled.dataset == name].groupby("change", sort=False):
        lines[report.title(name), change] = describe(rows)
comparison = pd.DataFrame(
    lines.values(), pd.MultiIndex.from_tuples(lines, names=["dataset", "source"])
)
report.table(
    comparison[["states", "padding", "L_max", "LAM"]].round({"LAM": 6}),
    None,
    f"""The self-organizing reservoir ({body_part.replace("_", " ")}, {judged}) beside the paper's
    values. Shuffled rows give the range of $L_\\mathrm{{max}}$ and the median LAM of {seeds}
    shuffles.""",
)
medians = labelled.groupby(["change", "dataset"]).l_max.median()


def l_max(change):
    return report.on_each(dataset_names, lambda name: f"{medians[change, name]:,.0f}")


report.say(
    f"""
    Without padding, $L_\\mathrm{{max}}$ is {l_max("unpadded")}. With padding it is
    {l_max("padded")}. Its largest possible value is one less than the number of states. Padding
    lets the state decay towards zero, which shortens the jump to the first state of the next
    recording, so that a diagonal line can run on through many recordings.

    With the unpadded frames shuffled, the median $L_\\mathrm{{max}}$ is
    {l_max("unpadded, shuffled")}. A line that stays long after shuffling says little about the
    movement. [§3.2.2](3_2_2_recurrence.ipynb) repeats the shuffle at a small, fixed recurrence
    rate.
    """
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_5_explainability ARGS="-p reading literal -p body_part trunk"
# ```
#
# That measures everything again under
# [the literal reading](3_2_1_sorn.ipynb#how-large-do-the-graphs-get), in about a minute.
