# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.5 Grown against random reservoirs
#
# An ordinary reservoir has random weights. {cite:t}`lee2022` compare one with their self-organizing
# reservoir by [recurrence analysis](3_2_2_recurrence.ipynb), and find the self-organizing one ahead
# on all four measures: $L_\mathrm{max}$, laminarity (LAM), determinism (DET) and recurrence rate
# (RR), Eq. 20–23. They conclude that it is more stable and less chaotic.
#
# Random reservoirs differ from one draw to the next. We draw many, and count how often the
# self-organizing reservoir (SORN) is ahead. Then we ask what else moves these measures.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
reading = "full-size"  # or "literal": the one that is drawn, and judged first
body_part = "right_arm"  # of the plots, and of the last section
threshold = 1.0
other_thresholds = [0.1, 0.3]
plot_threshold = 0.3
recurrence_rate = 0.05
max_states = 6000  # in one recurrence plot, whose cost grows with the square
pad_to = 100  # in the last section; or the dataset's longest recording, if that is shorter
seeds = 20  # random reservoirs for each body part, and shuffles
n_jobs = 1

# %% tags=["hide-input", "imports"]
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
seeds = check_count("seeds", seeds, low=2)
check_choice("body_part", body_part, PARTS)
check_choice("reading", reading, ["literal", "full-size"])
if profile == "quick":
    dataset_names = [report.live_dataset(dataset_names[0]).name]
    other_thresholds, seeds, max_states = other_thresholds[:1], min(seeds, 3), min(max_states, 2000)

# %% [markdown]
# ## Two kinds of reservoir
#
# We grow SORN on the first fold's training recordings, at the paper's input scaling and spectral
# radius, under [both readings of the paper](3_2_1_sorn.ipynb#how-large-do-the-graphs-get). The
# paper gives its random reservoir "the same hyperparameter configuration". So ours has SORN's
# scaling, radius and number of neurons. We chose its uniform weights and its density of 0.1.
#
# Each recording runs from the zero state, and we join the states end to end. Where padding would
# make them more than `max_states`, we take evenly spaced recordings.

# %%
READINGS = {
    "literal": {"distance": "squared", "pruning": "idle", "pad_to": None},
    "full-size": {"distance": "euclidean", "pruning": None, "pad_to": "longest"},
}


@functools.cache
def grown(dataset, reading):
    """The reservoirs and their training inputs, each by body part."""
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(dataset, 0.1)
    encoder = EchoStateEncoder(data.skeleton, input_scaling=scaling, **READINGS[reading])
    return encoder.fit(train.X).reservoirs_, encoder.inputs(train.X)


def echo_states(dataset, reading, part, kind, seed):
    reservoirs, inputs = grown(dataset, reading)
    reservoir = reservoirs[part]
    if kind == "random":
        n_neurons, n_inputs = reservoir.w_in.shape
        scaling = reservoir.input_scaling
        reservoir = Reservoir.random(n_inputs, n_neurons, scaling, random_state=seed)
    return np.concatenate(reservoir.run_all(spread_sample(inputs[part], max_states)))


# %% [markdown]
# The paper does not give the threshold $\tau$ within which two states recur. Its laminarities are
# almost 1, which needs a large one, so we judge at `threshold` first. Nearly every pair recurs
# there, which leaves a plot solid black, so we draw the plots at the smaller `plot_threshold`.


# %%
def picture(dataset, reading, part, kind, threshold):
    states = echo_states(dataset, reading, part, kind, seed=0)
    return rqa(states, threshold).as_dict() | {
        "n_states": len(states),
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
    fig, axes = plt.subplots(2, 2, figsize=(7, 6.4))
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
    fig.colorbar(image, ax=axes, shrink=0.5, label="pairs that recur (%)")
    ours, theirs = pair[["l_max", "lam", "det", "rr"]].to_numpy()
    report.figure(
        fig,
        {"msr_action3d": "Fig. 10", "florence3d": "Fig. 11"}.get(dataset),
        f"""Recurrence plots of the {body_part.replace("_", " ")} on
        {report.literal(report.title(dataset))} at $\\tau$ = {plot_threshold:g} under the {reading}
        reading, for SORN and for the first random draw. Against this draw, SORN leads on
        {(ours > theirs).sum()} of the 4 measures.""",
        alt="""Recurrence plots of a self-organizing and a random reservoir, whole and enlarged.
        Black marks the pairs of frames that recur.""",
    )

# %% [markdown]
# ## SORN among many random reservoirs
#
# We measure all five body parts, since the paper reports the same finding for each. Beside the
# fixed thresholds we try a fixed recurrence rate, which takes the size of the states out of the
# comparison. Padding can make too many states equal for that, so it is for the literal reading
# only. We also record the *spread* of the states: their root mean square distance from their mean.

# %%
thresholds = sorted({threshold, *other_thresholds})


def dynamics(dataset, reading, part, kind, seed):
    states = echo_states(dataset, reading, part, kind, seed)
    found = {f"τ = {value:g}": rqa(states, value) for value in thresholds}
    if READINGS[reading]["pad_to"] is None:
        found["a fixed rate"] = rqa(states, recurrence_rate=recurrence_rate)
    spread = np.sqrt(states.var(axis=0).sum())
    return [{"rule": rule, "spread": spread} | m.as_dict() for rule, m in found.items()]


# %%
parts = results.grid(dataset=dataset_names, reading=list(READINGS), part=PARTS)
points = results.grid(parts, kind="self-organizing", seed=0)
points += results.grid(parts, kind="random", seed=range(seeds))
measured = results.run("dynamics", dynamics, points, n_jobs)

# %% [markdown]
# One draw gives five comparisons of SORN with a random reservoir, one for each body part. We count
# the percentage that SORN wins, with a tie as half, so 50 means no difference. Its mean over the
# draws has a 95% interval. The figure and the verdicts both use this one statistic.

# %%
MEASURES = {"l_max": "L_max", "lam": "LAM", "det": "DET", "rr": "RR"}
keys = ["dataset", "reading", "rule", "part"]
sorn = measured.query("kind == 'self-organizing'").set_index(keys).sort_index()
drawn = measured.query("kind == 'random'").set_index([*keys, "seed"]).sort_index()

won = 50 + 50 * np.sign(sorn[list(MEASURES)] - drawn[list(MEASURES)])
won = won.melt(var_name="measure", ignore_index=False).reset_index()
won = won.query("not (measure == 'rr' and rule == 'a fixed rate')")  # equal by construction
cases = ["measure", "reading", "rule", "dataset"]
by_draw = won.groupby([*cases, "seed"]).value.mean()
wins = by_draw.groupby(cases).apply(
    lambda draws: pd.Series(evaluation.mean_interval(draws)._asdict())
)
wins = wins.unstack()

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(dataset_names), figsize=(7.5, 3.4), sharey=True, squeeze=False)
lines = pd.MultiIndex.from_frame(measured[["reading", "rule"]].drop_duplicates())
for ax, name in zip(axes[0], dataset_names, strict=True):
    cells = wins.xs(name, level="dataset").unstack("measure").loc[lines]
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
        yticklabels=[", ".join(line) for line in lines],
        cbar=name == dataset_names[-1],
        cbar_kws={"label": "comparisons that SORN wins (%)"},
        ax=ax,
    )
    ax.set(xlabel="", ylabel="", title=plots.literal(report.title(name)))
report.figure(
    fig,
    None,
    f"""How often SORN scores higher than a random reservoir, over five body parts and {seeds}
    draws. The paper's finding would make every cell blue. A star marks a 95% interval above 50,
    which {(wins.low > 50).sum()} of the {len(wins)} cells have.""",
    alt="A heatmap of SORN's share of wins, by measure, reading and threshold, for each dataset.",
)

# %% [markdown]
# We judge the row of `reading` and `threshold` first. A claim is reproduced if its cell there has a
# star on both datasets. It is partly reproduced if, in any row, its cell has a star on one dataset
# or is above 50 on both.

# %%
main = reading, f"τ = {threshold:g}"


def leads(measure):
    """For each reading and threshold, each dataset's interval of the wins above 50."""
    above_half = wins.loc[measure, ["mean", "low", "high"]] - 50
    return {case: rows.values for case, rows in above_half.groupby(["reading", "rule"])}


outcomes = {
    measure: report.judge_difference(leads(measure)[main], list(leads(measure).values()))
    for measure in MEASURES
}

# %% tags=["remove-input"]
for measure, outcome in outcomes.items():
    shares = {
        name: f"{evaluation.Interval(*row):.0f%}"
        for name, row in wins.loc[(measure, *main)][["mean", "low", "high"]].iterrows()
    }
    each = {case: report.judge_difference(lead) for case, lead in leads(measure).items()}
    others = pd.Series(each).rename_axis(["reading", "rule"]).drop(main)
    on_both = others[others == "reproduced"].reset_index().groupby("reading").rule
    where = " and ".join(f"the {name} reading ({'; '.join(rules)})" for name, rules in on_both)
    elsewhere = (
        f"It is clearly ahead on every dataset under {where}."
        if where
        else f"""Of the {len(others)} other combinations of reading and threshold,
        {(others == "partly").sum()} meet the test for “partly”, and none gives a clear lead on
        every dataset."""
    )
    report.verdict(
        f"{measure.replace('_', '-')}-higher",
        outcome,
        f"""Under the {reading} reading at {main[1]}, SORN's share of wins against random reservoirs
        is {report.on_each(dataset_names, shares.get)}. {elsewhere}""",
        based_on=[measured],
    )

sorn_spread = sorn.xs(main[1], level="rule").spread
random = drawn.xs(main[1], level="rule")
ratios = (sorn_spread / random.spread).groupby(["reading", "dataset"]).median()
ranks = random[["spread", "rr"]].groupby(["dataset", "reading", "part"]).rank(pct=True)
report.say(
    f"""
    At a fixed threshold, states that spread less recur more. Among the random reservoirs alone, the
    rank correlation of spread with RR is ${ranks.spread.corr(ranks.rr):.2f}$. The same input
    scaling and spectral radius do not give the same spread. The median ratio of SORN's spread to a
    random reservoir's is {report.on_each(dataset_names, lambda n: f"{ratios['literal', n]:.1f}")}
    under the literal reading, and
    {report.on_each(dataset_names, lambda n: f"{ratios['full-size', n]:.1f}")} under the full-size
    one.
    """
)

# %% [markdown]
# ## Where do lines of thousands of frames come from?
#
# No recording is anywhere near as long as the paper's $L_\mathrm{max}$, so the authors must have
# joined recordings too, presumably with their padding. We take the literal reading's reservoir,
# and change only what is joined:
#
# - **Padded** with zeros to the longest recording, or to `pad_to` frames if that is less. We find
#   the longest line, and count how many of its points involve a padded frame.
# - **Recordings shuffled:** the very same states, joined in another order.
# - **Frames shuffled** within each recording, which destroys the movement.
#
# A last row gives the full-size reading, on all of its padded training recordings.


# %%
def longest_line(states, threshold, l_max):
    """The two stretches of frames that the first line of `l_max` points pairs up."""
    for lag in range(1, len(states)):
        apart = np.linalg.norm(states[lag:] - states[:-lag], axis=1) >= threshold
        breaks = np.flatnonzero(np.r_[True, apart, True])
        if np.diff(breaks).max() > l_max:
            frames = breaks[np.diff(breaks).argmax()] + np.arange(l_max)
            return frames, frames + lag
    raise ValueError(f"no line of {l_max} points")


def joining(dataset, part, threshold, change, seed):
    reservoirs, all_inputs = grown(dataset, "full-size" if change == "full-size" else "literal")
    reservoir, inputs = reservoirs[part], all_inputs[part]
    rng = np.random.default_rng(seed)
    if change == "recordings shuffled":
        inputs = [inputs[i] for i in rng.permutation(len(inputs))]
    if change == "frames shuffled":
        inputs = [rng.permutation(frames) for frames in inputs]
    if change == "padded":
        length = min(pad_to, max(map(len, datasets.load(dataset).X)))
        inputs = [np.pad(frames, [(0, max(length - len(frames), 0)), (0, 0)]) for frames in inputs]
    states = np.concatenate(reservoir.run_all(inputs))
    row = rqa(states, threshold).as_dict() | {"n_states": len(states)}
    if change == "padded" and row["l_max"]:
        is_padding = ~np.concatenate(inputs).any(axis=1)
        first, second = longest_line(states, threshold, row["l_max"])
        row["padding"] = np.mean(is_padding[first] | is_padding[second])
    return row


# %%
base = results.grid(dataset=dataset_names, part=body_part, threshold=threshold)
points = results.grid(base, change=["unpadded", "padded"], seed=0)
points += results.grid(base, change=["recordings shuffled", "frames shuffled"], seed=range(seeds))
points += results.grid(base, change="full-size", seed=0)
joined = results.run("dynamics_joining", joining, points, n_jobs)


# %% tags=["hide-input"]
def describe(rows):
    low, high, padding = rows.l_max.min(), rows.l_max.max(), rows.get("padding", np.nan)
    return {
        "states": f"{rows.n_states.max():,}",
        "L_max": f"{low:,}" if low == high else f"{low:,} to {high:,}",
        "of it padding (%)": np.round(100 * np.mean(padding)),
        "LAM": rows.lam.median(),
    }


published = report.published["lee_loo"]["reservoir"]
lines = {}
for name in dataset_names:
    if name in published["l_max"]:
        stated = {"L_max": f"{published['l_max'][name]:,}", "LAM": published["lam"][name]}
        lines[report.title(name), "published"] = stated
    for change, rows in joined[joined.dataset == name].groupby("change", sort=False):
        lines[report.title(name), change] = describe(rows)
comparison = pd.DataFrame(
    lines.values(), pd.MultiIndex.from_tuples(lines, names=["dataset", "joined"])
)
report.table(
    comparison[["states", "L_max", "of it padding (%)", "LAM"]].round({"LAM": 6}),
    None,
    f"""The self-organizing reservoir ({body_part.replace("_", " ")}, {main[1]}) beside the paper's
    values. Shuffled rows give the range of $L_\\mathrm{{max}}$ and the median LAM of {seeds}
    shuffles.""",
)
medians = joined.groupby(["change", "dataset"])[["l_max", "padding"]].median()


def l_max(change):
    return report.on_each(dataset_names, lambda name: f"{medians.l_max[change, name]:,.0f}")


report.say(
    f"""
    Without padding, $L_\\mathrm{{max}}$ is {l_max("unpadded")}. With padding it is
    {l_max("padded")}, and {medians.padding["padded"].mean():.0%} of those lines is padding. Padding
    lets the state sink towards zero, which shortens the jump to the next recording.

    With the frames shuffled, the median is {l_max("frames shuffled")}. A line that survives the
    shuffle says little about the movement. [§3.2.2](3_2_2_recurrence.ipynb) repeats the shuffle at
    a small, fixed recurrence rate.
    """
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_5_explainability ARGS="-p reading literal -p body_part trunk"
# ```
#
# That takes a few seconds. Another threshold takes about a minute.
