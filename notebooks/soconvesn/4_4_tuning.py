# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.4 Tuning a reservoir by its recurrences
#
# A reservoir has two dials. The *input scaling* $I_S$ sets how hard the input drives it, and the
# *spectral radius* $S_R$ how strongly it feeds back on itself:
#
# $$ x(t+1) = \tanh\big(W^{res} x(t) + W^{in} u(t+1)\big) \tag{15} $$
#
# $$ \max |W^{in}| = I_S \tag{11} $$
#
# $$ \lambda_\mathrm{max}(W^{res}) = S_R \tag{12} $$
#
# With too much feedback, the state depends for ever on where it started. A reservoir that forgets
# its start has the *echo state property*.
#
# {cite:t}`lee2022` set both dials by [$L_\mathrm{max}$](3_2_2_recurrence.ipynb), the longest
# diagonal line of the recurrence plot. They hold $S_R$ at 0.99 and take the $I_S$ with the highest
# $L_\mathrm{max}$, and then do the same for $S_R$. They call the result SORN-E, and say that this
# guarantees the echo state property. We redraw their curves, and set a direct test beside them.
#
# **In short:** $L_\mathrm{max}$ mostly measures how small the states are, and guarantees nothing.
# Tuning by it can still help, because it picks a smaller radius.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
body_part = "right_arm"  # of Figs. 8 and 9
input_scalings = [0.07, 0.08, 0.09, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5]
spectral_radii = [0.1, 0.5, 0.9, 0.99, 1.05, 1.1, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0]
thresholds = [0.03, 0.1, 0.3, 1.0, 3.0]
recurrence_rate = 0.05
n_random = 20  # random reservoirs for each body part
n_epochs = 64
seeds = 3
n_jobs = 1

# %% tags=["hide-input", "imports"]
import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import (
    EchoStateEncoder,
    RecurrenceTuner,
    Reservoir,
    SOConvESNClassifier,
    datasets,
    evaluation,
    plots,
    report,
    results,
    rqa,
)
from soesn.skeleton import PARTS
from soesn.stability import check_echo_state

plots.use_style()
if body_part not in PARTS:
    raise ValueError(f"body_part must be one of {PARTS}, found {body_part!r}")
if profile == "quick":
    dataset_names = [report.live_dataset(dataset_names[0]).name]
    input_scalings, spectral_radii = input_scalings[::8], spectral_radii[::4]
    thresholds, n_random = thresholds[::2], min(n_random, 3)
    n_epochs, seeds = min(n_epochs, 4), min(seeds, 1)

# %% [markdown]
# ## The two sweeps
#
# Each body part's reservoir is grown on the first fold's training recordings. We run each recording
# from the zero state, without padding, and join the states end to end. The second sweep holds the
# $I_S$ that the paper chose for the dataset.
#
# The paper does not give the threshold $\tau$ within which two states recur, so we try several, and
# also a fixed recurrence rate.
#
# The direct test, `check_echo_state`, drives six copies of the reservoir with the same 3,000 frames
# from different starting states. It passes if they end within $10^{-6}$ of each other.

# %%
published = report.published["lee_loo"]["reservoir"]
best_scaling = {name: published["input_scaling"].get(name, 0.1) for name in dataset_names}
input_scalings = sorted({*input_scalings, *best_scaling.values()})
spectral_radii = sorted({*spectral_radii, 0.99})
rules = {f"τ = {value:g}": {"threshold": value} for value in thresholds}
rules[f"rate {recurrence_rate:g}"] = {"recurrence_rate": recurrence_rate}


def two_stages(dataset):
    first = [(scaling, 0.99) for scaling in input_scalings]
    second = [(best_scaling[dataset], radius) for radius in spectral_radii]
    return [
        {"dataset": dataset, "input_scaling": scaling, "spectral_radius": radius}
        for scaling, radius in dict.fromkeys(first + second)
    ]


# %%
@functools.cache
def reservoir_and_inputs(dataset, part):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    encoder = EchoStateEncoder(data.skeleton).fit(train.X)
    return encoder.reservoirs_[part], encoder.inputs(train.X)[part]


def measure(dataset, part, input_scaling, spectral_radius):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    reservoir = reservoir.rescaled(input_scaling, spectral_radius)
    states = np.concatenate(reservoir.run_all(inputs))
    shared = {"n_states": len(states), "echo_state": check_echo_state(reservoir, inputs).passed}
    return [
        shared | {"rule": name, "l_max": rqa(states, **rule).l_max} for name, rule in rules.items()
    ]


settings = [setting for name in dataset_names for setting in two_stages(name)]
sweep = results.run("tuning_sweep", measure, results.grid(settings, part=PARTS), n_jobs)

# %% tags=["hide-input"]
DIALS = {"input_scaling": "input scaling $I_S$", "spectral_radius": "spectral radius $S_R$"}
TICKS = {"input_scaling": [0.1, 0.2, 0.5], "spectral_radius": [0.1, 0.3, 1, 3, 10]}
shades = plt.cm.viridis(np.linspace(0.85, 0, len(thresholds)))
colours = dict(zip(rules, [*shades, plots.COLOURS[1]], strict=True))
*fixed_thresholds, fixed_rate = rules


def along(table, dial):
    """The rows of the sweep that turns `dial`, in its order."""
    if dial == "input_scaling":
        return table[table.spectral_radius == 0.99].sort_values(dial)
    return table[table.input_scaling == table.dataset.map(best_scaling)].sort_values(dial)


def dial_axis(ax, dial):
    ax.set_xscale("log")
    ax.set_xticks(TICKS[dial], [f"{tick:g}" for tick in TICKS[dial]])
    ax.set_xticks([], minor=True)


def draw_sweep(ax, rows, dial):
    rows = along(rows, dial)
    ax.axhline(rows.n_states.max() - 1, color="grey", ls=":", label="ceiling, $T-1$")
    for rule, line in rows.groupby("rule"):
        style = "--" if rule == fixed_rate else "-"
        ax.plot(line[dial], line.l_max, style, marker=".", color=colours[rule], lw=1.2, label=rule)
    failed = rows[~rows.echo_state][dial].unique()
    ax.plot(failed, [0.03] * len(failed), "kx", ms=4, transform=ax.get_xaxis_transform())
    ax.set_yscale("log")
    ax.margins(y=0.1)
    dial_axis(ax, dial)


def sweep_legend(fig, ax):
    ax.plot([], "kx", ms=4, label="fails the direct test")
    handles = {line.get_label(): line for line in ax.get_legend_handles_labels()[0]}
    order = [*reversed(fixed_thresholds), fixed_rate, "ceiling, $T-1$", "fails the direct test"]
    fig.legend([handles[name] for name in order], order, loc="outside lower center", ncols=4)


for dataset in dataset_names:
    rows = sweep[(sweep.dataset == dataset) & (sweep.part == body_part)]
    fig, axes = plt.subplots(1, 2, sharey=True, figsize=(7.5, 3.8))
    held = ["(a) $S_R$ = 0.99", f"(b) $I_S$ = {best_scaling[dataset]}"]
    for ax, dial, heading in zip(axes, DIALS, held, strict=True):
        draw_sweep(ax, rows, dial)
        ax.set(xlabel=DIALS[dial], title=heading)
    axes[0].set_ylabel(r"$L_\mathrm{max}$ (frames)")
    sweep_legend(fig, axes[0])
    at_paper = along(rows, "spectral_radius").query("spectral_radius == 0.99").l_max
    report.figure(
        fig,
        {"msr_action3d": "Fig. 8", "florence3d": "Fig. 9"}.get(dataset),
        f"""{report.literal(report.title(dataset))}, {body_part.replace("_", " ")},
        {rows.n_states.max():,} states. At the paper's settings, $L_\\mathrm{{max}}$ is anything
        from {at_paper.min():,} to {at_paper.max():,}, depending on $\\tau$.""",
        alt="""L_max against the input scaling and against the spectral radius, with a line for
        each threshold. Crosses mark the reservoirs that fail the direct test.""",
    )

# %% [markdown]
# ## Are these the paper's curves?
#
# We test the two shapes that the paper describes. Its figures are for one body part, and it leaves
# $\tau$ open, so a shape counts as reproduced if one $\tau$ gives it on both datasets.
#
# - **Input scaling:** $L_\mathrm{max}$ is at its highest for every $I_S$ up to the paper's choice,
#   and lower beyond. If the plateau ends at another value, that counts as partly.
# - **Spectral radius:** $L_\mathrm{max}$ is at its highest for every $S_R$ up to the first one
#   above 1, and lower at the largest $S_R$.


# %% tags=["hide-input"]
def plateau_end(rows, dial):
    """The last value of a sweep's opening stretch at its highest L_max, if the sweep ends lower."""
    at_top = (rows.l_max == rows.l_max.max()).to_numpy()
    return rows[dial].iloc[at_top.argmin() - 1] if at_top[0] and not at_top[-1] else np.nan


def plateau_ends(dial):
    curves = along(sweep[sweep.rule.isin(fixed_thresholds)], dial)
    ends = curves.groupby(["part", "rule", "dataset"]).apply(plateau_end, dial)
    return ends.unstack().loc[body_part, dataset_names]


def describe(ends):
    found = ends.map(lambda end: "no plateau" if np.isnan(end) else f"a plateau up to {end:g}")
    return f"At the threshold {ends.name} there is {report.on_each(dataset_names, found.get)}."


ends = plateau_ends("input_scaling")
exact, has_plateau = ends == pd.Series(best_scaling), ends > input_scalings[0]
best = (2 * exact.all(axis=1) + has_plateau.mean(axis=1)).idxmax()
outcome = "partly" if has_plateau.loc[best].any() else "not reproduced"
report.verdict(
    "input-scaling",
    "reproduced" if exact.loc[best].all() else outcome,
    describe(ends.loc[best]),
    based_on=[sweep],
)

ends = plateau_ends("spectral_radius")
best = (ends > 1).sum(axis=1).idxmax()
report.verdict(
    "spectral-radius",
    report.judge(ends.loc[best] > 1),
    f"{describe(ends.loc[best])} The shape appears at {(ends > 1).any(axis=1).sum()} of our "
    f"{len(ends)} thresholds.",
    based_on=[sweep],
)

# %% [markdown]
# Only the largest threshold gives both shapes, and look at where their plateau lies: on the
# ceiling. For $T$ states, $L_\mathrm{max} = T - 1$ says only that no step, not even the jump from
# one recording to the next, is as long as $\tau$. A larger $I_S$ or $S_R$ makes the states larger,
# until some step is. The plateau ends wherever $\tau$ puts it.
#
# Below the ceiling, the jump back to zero breaks the line at the end of each recording. That is why
# so many of MSR-Action3D's curves lie on one shelf. It is the length of the longest recording,
# a [broken file](4_1_datasets.ipynb), once its lost frames are trimmed.
#
# At a fixed recurrence rate the size of the states drops out, and small radii lose their advantage.
# The other body parts tell the same story.

# %% tags=["hide-input"]
panels = [(name, dial) for name in dataset_names for dial in DIALS]
fig, axes = plt.subplots(len(PARTS), len(panels), sharex="col", sharey=True, figsize=(7.5, 7.8))
for row, part in zip(axes, PARTS, strict=True):
    for ax, (name, dial) in zip(row, panels, strict=True):
        draw_sweep(ax, sweep[(sweep.dataset == name) & (sweep.part == part)], dial)
    row[0].set_ylabel(f"{part.replace('_', ' ')}\n$L_\\mathrm{{max}}$ (frames)")
for top, bottom, (name, dial) in zip(axes[0], axes[-1], panels, strict=True):
    top.set_title(report.title(name), parse_math=False)
    bottom.set_xlabel(DIALS[dial])
sweep_legend(fig, axes[0, 0])
report.figure(
    fig,
    None,
    r"""Both sweeps for all five body parts. $L_\mathrm{max}$ drops at a radius that depends on
    the threshold, while the direct test fails from a radius that does not.""",
    alt="Twenty small plots of L_max: five body parts, two sweeps and two datasets.",
)

# %% [markdown]
# ## Does a radius below 1 ensure the echo state property?
#
# For reservoirs in general it need not. For SORN's it does, because their weights are symmetric:
# [§3.2.1](3_2_1_sorn.ipynb#why-this-reservoir-forgets-its-start) has the proof. This is a real
# merit of SORN, and it needs no tuning. We check that every SORN reservoir of the sweeps with
# $S_R < 1$ passes the direct test, and try random reservoirs of the same sizes for contrast.


# %%
def random_passes(dataset, part, seed):
    sorn, inputs = reservoir_and_inputs(dataset, part)
    n_neurons, n_inputs = sorn.w_in.shape
    reservoir = Reservoir.random(n_inputs, n_neurons, spectral_radius=0.99, random_state=seed)
    return {"echo_state": check_echo_state(reservoir, inputs).passed}


def forgetting(dataset, part, spectral_radius):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    test = check_echo_state(reservoir.rescaled(spectral_radius=spectral_radius), inputs)
    return {"gaps": test.gaps[:200].round(10)}


points = results.grid(dataset=dataset_names, part=PARTS, seed=range(n_random))
randoms = results.run("tuning_random", random_passes, points, n_jobs)
points = results.grid(dataset=dataset_names[0], part=body_part, spectral_radius=[0.5, 0.99, 1.1, 2])
traces = results.run("tuning_forgetting", forgetting, points)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.5, 3.1))
for trace, style in zip(traces.itertuples(), ["-", "--", "-.", "-"], strict=True):
    ax.semilogy(range(1, 201), trace.gaps, style, label=f"$S_R$ = {trace.spectral_radius:g}")
ax.axhline(1e-6, color="grey", ls=":", label="counts as met")
ax.set(xlabel="frame", ylabel="largest gap between the runs", ylim=(1e-8, 5))
plots.legend_below(fig, ncols=5)
report.figure(
    fig,
    None,
    f"""The direct test on the {body_part.replace("_", " ")} of
    {report.literal(report.title(dataset_names[0]))}. A strong input can pull the runs together
    somewhat past a radius of 1. Further on, they settle in different states for good.""",
    alt="The gap between runs against time, on a log scale, for four spectral radii.",
)

tested = sweep[sweep.rule == fixed_rate]
below, above = tested[tested.spectral_radius < 1], tested[tested.spectral_radius > 1]
report.verdict(
    "radius-below-one",
    report.judge(below.groupby("dataset").echo_state.all()),
    f"""It is provable for SORN, and {below.echo_state.sum()} of our {len(below)} reservoirs with a
    radius below 1 forget their start in a direct test. Above 1, {above.echo_state.sum()} of
    {len(above)} do. Of {len(randoms)} random reservoirs at 0.99, {randoms.echo_state.sum()} do.""",
    based_on=[sweep, randoms],
)

# %% [markdown]
# ## Does the paper's rule guarantee it?
#
# `RecurrenceTuner(require_echo_state=False)` is the paper's rule as written. We give it the two
# grids above, for every body part and every $\tau$. A guarantee must hold each time: every
# reservoir that it returns at a fixed $\tau$ must pass the direct test.
#
# The danger is *saturation*. Strong feedback pins the neurons near $\pm 1$, the state stops moving,
# and long lines appear. Very small radii can hide that by scoring higher still, so we also run the
# rule on the radii from 0.9 up. By default, our tuner passes over whatever fails the test.


# %%
def choose(dataset, part, rule, radii, require_echo_state):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    tuner = RecurrenceTuner(input_scalings=input_scalings, spectral_radii=radii, **rules[rule])
    tuner.set_params(require_echo_state=require_echo_state, max_frames=10_000)
    tuning = tuner.tune(reservoir, inputs)
    return {
        "input_scaling": tuning.input_scaling,
        "spectral_radius": tuning.spectral_radius,
        "echo_state": check_echo_state(tuning.reservoir, inputs).passed,
    }


points = results.grid(dataset=dataset_names, part=PARTS, rule=list(rules))
grids = [spectral_radii, [radius for radius in spectral_radii if radius >= 0.9]]
points = results.grid(points, radii=grids, require_echo_state=[False, True])
choices = results.run("tuning_choices", choose, points, n_jobs)

# %% tags=["hide-input"]
literal = choices[~choices.require_echo_state].assign(lowest=lambda rows: rows.radii.map(min))
summary = literal.groupby(["lowest", "rule"], sort=False).apply(
    lambda rows: pd.Series(
        {
            "median scaling": f"{rows.input_scaling.median():g}",
            "radii chosen": " to ".join(
                f"{radius:g}" for radius in rows.spectral_radius.agg(["min", "max"]).unique()
            ),
            "fail the direct test": f"{(~rows.echo_state).sum()} of {len(rows)}",
        }
    )
)
report.table(
    summary.sort_index(level=0, sort_remaining=False).rename_axis(["radii from", "threshold"]),
    None,
    "What the paper's rule chooses, over all body parts and datasets. It goes wrong at small "
    "thresholds and at a fixed rate, where saturation scores well.",
)
as_written = literal[literal.rule.isin(fixed_thresholds)]
guarded = choices[choices.require_echo_state]
report.verdict(
    "tuning-guarantees-esp",
    report.judge(as_written.groupby("dataset").echo_state.all()),
    f"""At a fixed threshold, {(~as_written.echo_state).sum()} of the rule's {len(as_written)}
    choices do not forget their start. With our tuner's check, {(~guarded.echo_state).sum()} of
    {len(guarded)} fail. The paper's own choices are safe, with a radius below 1.""",
    based_on=[choices],
)

# %% [markdown]
# ## Do longer lines go with higher accuracy?
#
# The paper does not claim so, but it is what one would tune for. We train the classifier at every
# setting of both sweeps, on all folds, under the [paper protocol](../../book/protocols.md). We also
# train SORN-E, in which each body part is tuned on each fold by `RecurrenceTuner`'s defaults.


# %%
def accuracy(dataset, fold, seed, n_epochs, **settings):
    data = datasets.load(dataset)
    model = SOConvESNClassifier.paper(data.skeleton, n_epochs=n_epochs, **settings)
    return evaluation.evaluate(model, data, fold, protocol="paper", seed=seed)


def tuned_accuracy(dataset, fold, seed, n_epochs):
    return accuracy(dataset, fold, seed, n_epochs, tuner=RecurrenceTuner())


runs = results.grid(results.folds(dataset_names), n_epochs=n_epochs, seed=range(seeds))
points = [run | setting for run in runs for setting in two_stages(run["dataset"])]
scores = results.run("tuning_accuracy", accuracy, points, n_jobs, varies=["accuracy"])
tuned = results.run("tuning_sorn_e", tuned_accuracy, runs, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
summary = evaluation.summarise(scores, by=["dataset", *DIALS])
fig, axes = plt.subplots(
    len(dataset_names),
    2,
    figsize=(7.5, 0.7 + 2 * len(dataset_names)),
    sharex="col",
    sharey="row",
    squeeze=False,
)
for row, name in zip(axes, dataset_names, strict=True):
    for ax, dial in zip(row, DIALS, strict=True):
        line = along(summary[summary.dataset == name], dial)
        ax.fill_between(line[dial], line.low, line.high, alpha=0.15, lw=0)
        ax.plot(line[dial], line.accuracy, marker=".")
        dial_axis(ax, dial)
        ax.grid(axis="y")
    row[0].set_ylabel(f"{report.title(name)}\naccuracy (%)", parse_math=False)
for ax, label in zip(axes[-1], DIALS.values(), strict=True):
    ax.set_xlabel(label)
report.figure(
    fig,
    None,
    f"""The input scaling hardly matters, and a radius well above 1 is ruinous. Each point is the
    mean of {seeds} seeds, with a 95% interval over subjects.""",
    alt="Accuracy against the input scaling and against the spectral radius, on each dataset.",
)

typical = sweep.assign(log_l_max=np.log1p(sweep.l_max)).groupby(["dataset", *DIALS, "rule"])
both = typical.log_l_max.mean().unstack().reset_index().merge(summary)
correlations = {
    (report.title(name), dial.replace("_", " ")): along(both[both.dataset == name], dial)[
        [*rules, "accuracy"]
    ]
    .corr("spearman")
    .accuracy[list(rules)]
    for name in dataset_names
    for dial in DIALS
}
report.table(
    pd.DataFrame(correlations).T.round(2).rename_axis(["dataset", "sweep"]),
    None,
    """Rank correlation of accuracy with $L_\\mathrm{max}$ (its geometric mean over the body parts)
    along each sweep. Tuning by $L_\\mathrm{max}$ helps only where this is positive.""",
)

fixed = along(scores, "spectral_radius").query("spectral_radius == 0.99")
gains = {
    name: evaluation.compare(tuned[tuned.dataset == name], fixed[fixed.dataset == name])
    for name in dataset_names
}
report.say(
    f"""Against the paper's fixed settings, SORN-E changes accuracy by
    {report.on_each(dataset_names, lambda name: f"{gains[name]:+.1f} points")}."""
)

# %% [markdown]
# So the answer is yes for the spectral radius at a large threshold, and there the paper's method
# earns its keep. For the input scaling the two datasets disagree even on the sign.
#
# SORN-E's gain is about what a fixed radius of 0.5 gives in the figure. On MSR-Action3D the paper's
# 0.99 is already well down the slope, at least for reservoirs as small as ours.
#
# ## Tune your own
#
# ```python
# tuning = RecurrenceTuner().tune(reservoir, sequences)  # .reservoir, .table
# model = SOConvESNClassifier.paper(skeleton, tuner=RecurrenceTuner())  # each body part
# check_echo_state(reservoir, sequences).passed
# ```
#
# To know whether a reservoir forgets, ask the direct test. To get accuracy, search the two dials on
# validation subjects, as [§4.7](4_7_optimisers.ipynb) does for the CNN.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_4_tuning ARGS="-p body_part trunk -p recurrence_rate 0.1"
# ```
#
# That takes about a minute, and a new grid for a dial some minutes more, to train. To save time we
# measure $L_\mathrm{max}$ on one fold, and train with three seeds.
