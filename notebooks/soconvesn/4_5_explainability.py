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
# One random reservoir is one draw from a lottery. We draw many, and ask where the self-organizing
# reservoir stands among them. Then we ask what else moves these measures.
#
# **In short:** at a fixed threshold, the reservoir with the smaller states wins, and here that is
# usually the random one.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
body_part = "right_arm"  # of the plots, and of the last section
threshold = 1.0
other_thresholds = [0.1, 0.3, 3.0]
recurrence_rate = 0.05
pad_to = 100  # or the dataset's longest recording, if that is shorter
seeds = 40  # random reservoirs for each body part, and shuffles
n_jobs = 1

# %% tags=["hide-input", "imports"]
import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import EchoStateEncoder, Reservoir, datasets, evaluation, plots, report, results, rqa
from soesn.checks import check_count
from soesn.recurrence import recurrence_plot
from soesn.skeleton import PARTS

plots.use_style()
seeds = check_count("seeds", seeds, low=2)
if body_part not in PARTS:
    raise ValueError(f"body_part must be one of {PARTS}, found {body_part!r}")
if profile == "quick":
    dataset_names = [report.live_dataset(dataset_names[0]).name]
    other_thresholds, seeds = other_thresholds[:1], min(seeds, 5)

# %% [markdown]
# ## Two kinds of reservoir
#
# We grow SORN on the first fold's training recordings, with an input scaling of 0.1 and a spectral
# radius of 0.99. The paper does not describe its random reservoir. Ours has uniform weights, a
# tenth of all possible links, and the same scaling, radius and number of neurons as SORN reached.
# Each recording runs from the zero state, and we join the states end to end.
#
# The paper gives no threshold either. Its plots show "large black rectangles", which needs a large
# one, so we take $\tau = 1$ and report others too.


# %%
@functools.cache
def reservoir_and_inputs(dataset, part):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    encoder = EchoStateEncoder(data.skeleton).fit(train.X)
    return encoder.reservoirs_[part], encoder.inputs(train.X)[part]


def padded(inputs, length):
    return [np.pad(frames, [(0, max(length - len(frames), 0)), (0, 0)]) for frames in inputs]


def echo_states(dataset, part, kind, seed, length=0):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    if kind == "random":
        n_neurons, n_inputs = reservoir.w_in.shape
        reservoir = Reservoir.random(n_inputs, n_neurons, random_state=seed)
    return np.concatenate(reservoir.run_all(padded(inputs, length)))


# %%
def picture(dataset, part, kind, threshold):
    states = echo_states(dataset, part, kind, seed=0)
    return rqa(states, threshold).as_dict() | {
        "n_states": len(states),
        "whole": np.rint(100 * recurrence_plot(states, threshold, size=400)).astype(np.uint8),
        "start": recurrence_plot(states[:400], threshold).astype(bool),
    }


KINDS = ["self-organizing", "random"]
points = results.grid(dataset=dataset_names, part=body_part, kind=KINDS, threshold=threshold)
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
        {report.literal(report.title(dataset))} at $\\tau$ = {threshold:g}, for SORN and for the
        first random draw. Against this draw, SORN leads on {(ours > theirs).sum()} of the 4
        measures.""",
        alt="""Recurrence plots of a self-organizing and a random reservoir, whole and enlarged.
        Black marks the pairs of frames that recur.""",
    )

# %% [markdown]
# ## SORN among many random reservoirs
#
# A single draw can fall either way, so we make many. The paper reports the same finding for all
# five body parts. So for each measure we take SORN's value minus a random reservoir's, averaged
# over the parts. Each draw of five random reservoirs gives one such difference. We report the
# median, since a few draws are extreme, and the middle 95%.
#
# A claim is reproduced if that interval lies above zero on both datasets. It is partly reproduced
# if it does on one, if only the medians are above zero, or if one of these holds under another
# reading: another threshold, a fixed recurrence rate, or recordings padded with zeros as in the
# paper's §4.2.

# %%
rules = {f"τ = {value:g}": {"threshold": value} for value in sorted({threshold, *other_thresholds})}
main, fixed_rate = f"τ = {threshold:g}", f"rate {recurrence_rate:g}"
rules[fixed_rate] = {"recurrence_rate": recurrence_rate}


def padded_length(dataset):
    return min(pad_to, max(map(len, datasets.load(dataset).X)))


def dynamics(dataset, part, kind, seed):
    states = echo_states(dataset, part, kind, seed)
    found = {name: rqa(states, **rule) for name, rule in rules.items()}
    with_padding = echo_states(dataset, part, kind, seed, padded_length(dataset))
    found[f"{main}, padded"] = rqa(with_padding, threshold)
    spread = np.sqrt(states.var(axis=0).sum())
    return [{"reading": name, "spread": spread} | m.as_dict() for name, m in found.items()]


parts = results.grid(dataset=dataset_names, part=PARTS)
points = results.grid(parts, kind="self-organizing", seed=0)
points += results.grid(parts, kind="random", seed=range(seeds))
measured = results.run("dynamics", dynamics, points, n_jobs)

# %%
MEASURES = {"l_max": "L_max", "lam": "LAM", "det": "DET", "rr": "RR"}
keys = ["dataset", "reading", "part"]
sorn = measured.query("kind == 'self-organizing'").set_index(keys).sort_index()
drawn = measured.query("kind == 'random'").set_index([*keys, "seed"]).sort_index()
differences = sorn[list(MEASURES)] - drawn[list(MEASURES)]

# %% tags=["hide-input"]
fig, axes = plt.subplots(
    len(dataset_names), 4, figsize=(7.5, 0.6 + 2 * len(dataset_names)), sharey=True, squeeze=False
)
jitter = np.random.default_rng(0).uniform(-0.25, 0.25, seeds)
for row, dataset in zip(axes, dataset_names, strict=True):
    for ax, (measure, label) in zip(row, MEASURES.items(), strict=True):
        for y, part in enumerate(PARTS):
            values = drawn[measure][dataset, main, part]
            (dots,) = ax.plot(values, y + jitter, ".", color=plots.COLOURS[-1], ms=3)
            value = sorn[measure][dataset, main, part]
            (mark,) = ax.plot(value, y, "D", color=plots.COLOURS[1], ms=5)
        ax.set_xlabel(r"$L_\mathrm{max}$ (frames)" if measure == "l_max" else label)
        ax.locator_params(axis="x", nbins=3)
        ax.ticklabel_format(axis="x", useOffset=False)
    row[0].set_ylabel(report.title(dataset), parse_math=False)
axes[0, 0].set_yticks(range(len(PARTS)), [part.replace("_", " ") for part in PARTS])
axes[0, 0].invert_yaxis()
fig.legend([mark, dots], KINDS, loc="outside lower center", ncols=2)
report.figure(
    fig,
    None,
    f"""All four measures at {main}, for SORN and {seeds} random reservoirs. The paper's finding
    would put every diamond to the right of its dots. Most dots lie on top of each other, at the
    highest value possible.""",
    alt="For each measure and body part, a diamond for SORN among grey dots for random reservoirs.",
)

readings = list(measured.reading.unique())
ahead = 50 + 50 * np.sign(differences).groupby(["dataset", "reading"]).mean()
ahead.loc[(slice(None), fixed_rate), "rr"] = np.nan  # equal by construction
report.table(
    ahead.loc[dataset_names, readings, :]
    .round()
    .rename(columns=MEASURES)
    .rename(index=report.title, level="dataset"),
    None,
    """The percentage of random reservoirs that SORN beats, over all body parts. A tie counts half,
    so 50 means no difference, and the paper's finding would be near 100.""",
)


# %% tags=["hide-input"]
def intervals(measure, reading):
    draws = differences[measure].groupby(["reading", "dataset", "seed"]).mean()[reading]
    return {n: evaluation.Interval(*draws[n].quantile([0.5, 0.025, 0.975])) for n in dataset_names}


for measure in MEASURES:
    others = [r for r in readings if r != main and (measure, r) != ("rr", fixed_rate)]
    kinder = [
        r for r in others if report.judge_difference(intervals(measure, r)) != "not reproduced"
    ]
    outcome = report.judge_difference(intervals(measure, main))
    digits = {"l_max": ",.0f", "rr": ".2f"}.get(measure, ".4f")
    gaps = {name: f"{gap:{digits}}" for name, gap in intervals(measure, main).items()}
    elsewhere = f"It partly holds at {' and at '.join(kinder)}."
    report.verdict(
        f"{measure.replace('_', '-')}-higher",
        "partly" if kinder and outcome == "not reproduced" else outcome,
        f"At the threshold {main}, SORN minus random is {report.on_each(gaps, gaps.get)}. "
        + (elsewhere if kinder else "No other reading favours SORN."),
        based_on=[measured],
    )

# %% tags=["remove-input"]
at_main = drawn.xs(main, level="reading")
ratio = (sorn.xs(main, level="reading").spread / at_main.spread).median()
ranks = at_main[["spread", "rr"]].groupby(["dataset", "part"]).rank(pct=True)
report.say(
    f"""
    Why is SORN behind? Its states spread {ratio:.1f} times as widely as a random reservoir's
    (the median ratio of root mean square distances from the mean state). At a fixed threshold,
    that is most of what the measures see. Among the random reservoirs alone, the rank correlation
    of spread with RR is ${ranks.spread.corr(ranks.rr):.2f}$. A fixed rate takes size out of the
    comparison, and SORN is then level or a little ahead.

    This also means that the result hangs on how the random reservoir is scaled, which the paper
    does not say. One with larger states would lose to SORN, for no better reason.
    """
)

# %% [markdown]
# ## Where do lines of thousands of frames come from?
#
# No recording is anywhere near as long as the paper's $L_\mathrm{max}$, so the authors must have
# joined recordings too, presumably with their padding. We keep SORN's reservoir fixed, and change
# only what is joined:
#
# - **Padded** with zeros to the longest recording, or to `pad_to` frames if that is less. We find
#   the longest line, and count how many of its points involve a padded frame.
# - **Recordings shuffled:** the very same states, joined in another order.
# - **Frames shuffled** within each recording, which destroys the movement.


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
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    rng = np.random.default_rng(seed)
    if change == "recordings shuffled":
        inputs = [inputs[i] for i in rng.permutation(len(inputs))]
    if change == "frames shuffled":
        inputs = [rng.permutation(frames) for frames in inputs]
    if change == "padded":
        inputs = padded(inputs, padded_length(dataset))
    states = np.concatenate(reservoir.run_all(inputs))
    row = rqa(states, threshold).as_dict() | {"n_states": len(states)}
    if change == "padded" and row["l_max"]:
        is_padding = ~np.concatenate(inputs).any(axis=1)
        first, second = longest_line(states, threshold, row["l_max"])
        row["padding"] = np.mean(is_padding[first] | is_padding[second])
    return row


base = results.grid(dataset=dataset_names, part=body_part, threshold=threshold)
points = results.grid(base, change=["unpadded", "padded"], seed=0)
points += results.grid(base, change=["recordings shuffled", "frames shuffled"], seed=range(seeds))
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
    f"""One self-organizing reservoir ({body_part.replace("_", " ")}, {main}) beside the paper's
    values. Shuffled rows give the range of $L_\\mathrm{{max}}$ and the median LAM of {seeds}
    shuffles.""",
)

# %% [markdown]
# With padding we reach values of the paper's size, and half or more of that line is padding.
# Padding lets the state sink back towards zero, so the jump to the next recording no longer breaks
# the line.
#
# Without padding, scrambling the frames leaves $L_\mathrm{max}$ as high as it was, and LAM near 1.
# At a threshold this large, neither says much about the movement. At a small, fixed recurrence rate
# [LAM and DET do notice the shuffle](3_2_2_recurrence.ipynb).
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_5_explainability ARGS="-p threshold 0.5 -p body_part trunk"
# ```
#
# That takes under a minute.
