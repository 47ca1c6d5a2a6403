# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.4 Tuning a reservoir by its recurrences
#
# A reservoir has two settings. The *input scaling* $I_S$ sets how hard the input drives it, and the
# *spectral radius* $S_R$ how strongly it feeds back on itself:
#
# $$ x(t+1) = \tanh\big(W^{res} x(t) + W^{in} u(t+1)\big) \tag{15} $$
#
# Here $u$ is the input and $x$ the state. The weights are
# [rescaled](3_2_1_sorn.ipynb#from-graph-to-reservoir) so that $I_S$ is the largest absolute value
# in $W^{in}$, and $S_R$ is the largest eigenvalue of $W^{res}$.
#
# With too much feedback, the state depends for ever on the initial state. A reservoir that forgets
# its initial state has the *echo state property*.
#
# {cite:t}`lee2022` choose both settings by [$L_\mathrm{max}$](3_2_2_recurrence.ipynb), the longest
# diagonal line of the recurrence plot. They hold $S_R$ at 0.99 and take the $I_S$ with the highest
# $L_\mathrm{max}$, and then do the same for $S_R$. They apply this tuning to the reservoirs that
# [SORN](3_2_1_sorn.ipynb) grows, call the result SORN-E, and say that it guarantees the echo state
# property. We redraw their curves, and compare them with a direct test of that property.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
body_part = "right_arm"  # of Figs. 8 and 9
input_scalings = None
spectral_radii = None
thresholds = None
recurrence_rate = 0.05
max_states = None  # in one recurrence plot, whose cost grows with the square
n_random = None  # random reservoirs for each body part
trained_scalings = None  # at which we also train, beside the paper's settings
trained_radii = None
n_filters = 64
n_epochs = None
seeds = None
n_jobs = 1

# %%
import functools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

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
from soesn.stability import check_echo_state, spread_sample

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
input_scalings = pick(
    input_scalings, paper=[0.07, 0.08, 0.09, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5], quick=[0.07, 0.5]
)
spectral_radii = pick(
    spectral_radii,
    paper=[0.1, 0.5, 0.9, 0.99, 1.05, 1.1, 1.2, 1.5, 2.0, 3.0, 5.0, 10.0],
    quick=[0.5, 1.1, 10.0],
)
thresholds = pick(thresholds, paper=[0.03, 0.1, 0.3, 1.0, 3.0], quick=[0.03, 0.3, 3.0])
max_states = pick(max_states, paper=8000, quick=2000)
n_random = pick(n_random, paper=20, quick=3)
trained_scalings = pick(trained_scalings, paper=[0.07, 0.2, 0.5], quick=[0.5])
trained_radii = pick(trained_radii, paper=[0.1, 0.5, 0.9, 1.1, 2.0], quick=[2.0])
n_epochs = pick(n_epochs, paper=64, quick=4)
seeds = pick(seeds, paper=2, quick=1)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
if body_part not in PARTS:
    raise ValueError(f"body_part must be one of {PARTS}, found {body_part!r}")

# %% [markdown]
# ## The two sweeps
#
# Each body part's reservoir is grown on the first fold's training recordings. We run each recording
# from the zero state, and join the states end to end. We include the padding, because the paper's
# [diagonal lines of thousands of frames](4_5_explainability.ipynb) suggest that its authors did
# too. If that gives more than `max_states` states, we take evenly spaced recordings. The first
# sweep varies $I_S$, with $S_R$ at 0.99. The second varies $S_R$, with $I_S$ at the value that the
# paper chose for the dataset.
#
# The paper does not give the threshold $\tau$ within which two states recur, so we try several. We
# also try a fixed recurrence rate, which sets $\tau$ so that a given share of the pairs recur.
# There we leave out the padding, whose states are so alike that they would make up many of those
# pairs.
#
# The *direct test* of the echo state property, `check_echo_state`, drives six copies of the
# reservoir with the same 3,000 frames from different starting states. The reservoir passes if the
# six final states are within $10^{-6}$ of each other.

# %%
published = report.published["lee_loo"]["reservoir"]
best_scaling = {name: published["input_scaling"].get(name, 0.1) for name in dataset_names}
input_scalings = sorted({*input_scalings, *best_scaling.values()})
spectral_radii = sorted({*spectral_radii, 0.99})
fixed_rate = f"rate {recurrence_rate:g}, no padding"


def two_stages(dataset, scalings, radii):
    """The settings of both sweeps, each listed once."""
    first = [(scaling, 0.99) for scaling in scalings]
    second = [(best_scaling[dataset], radius) for radius in [*radii, 0.99]]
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
    sample = spread_sample(inputs, max_states)
    states = np.concatenate(reservoir.run_all(sample))
    unpadded = states[np.concatenate(sample).any(axis=1)]
    found = {f"τ = {value:g}": rqa(states, value) for value in thresholds}
    found[fixed_rate] = rqa(unpadded, recurrence_rate=recurrence_rate)
    shared = {"n_states": len(states), "echo_state": check_echo_state(reservoir, inputs).passed}
    return [shared | {"rule": rule, "l_max": measures.l_max} for rule, measures in found.items()]


# %%
settings = [s for name in dataset_names for s in two_stages(name, input_scalings, spectral_radii)]
sweep = results.run("tuning_sweep", measure, results.grid(settings, part=PARTS), n_jobs)


# %%
def along(table, setting):
    """The rows of the sweep over `setting`, in its order."""
    if setting == "input_scaling":
        return table[table.spectral_radius == 0.99].sort_values(setting)
    return table[table.input_scaling == table.dataset.map(best_scaling)].sort_values(setting)


# %% tags=["hide-input"]
AXES = {"input_scaling": "input scaling $I_S$", "spectral_radius": "spectral radius $S_R$"}


def draw_sweep(ax, rows, setting):
    """The values tried stand at equal distances, so that those near 1 can be told apart."""
    values = rows[setting].unique()
    names = {fixed_rate: f"recurrence rate {recurrence_rate:g},\nno padding"}
    sns.pointplot(
        rows.replace({"rule": names}),
        x=setting,
        y="l_max",
        hue="rule",
        hue_order=sweep.rule.replace(names).unique(),
        markers=list("os^vD" * len(thresholds))[: len(thresholds)] + ["X"],
        linestyles=["-"] * len(thresholds) + ["--"],
        errorbar=None,
        dodge=0.4,
        linewidth=1.2,
        ax=ax,
    )
    ax.axhline(rows.n_states.max() - 1, color="grey", ls=":", label="ceiling, $T-1$")
    for place in np.flatnonzero(np.isin(values, rows[~rows.echo_state][setting])):
        ax.axvspan(
            place - 0.5, place + 0.5, color="#e8e8e8", lw=0, zorder=0, label="fails the direct test"
        )
    ax.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    ax.set(yscale="log", xlabel=AXES[setting], ylabel=r"$L_\mathrm{max}$ (frames)")
    ax.set_xlim(-0.5, len(values) - 0.5)


for dataset in dataset_names:
    rows = sweep[(sweep.dataset == dataset) & (sweep.part == body_part)]
    fig, axes = plt.subplots(2, sharey=True, figsize=(6, 6.5))
    fig.get_layout_engine().set(hspace=0.08)
    held = ["(a) $S_R$ = 0.99", f"(b) $I_S$ = {best_scaling[dataset]}"]
    for ax, setting, heading in zip(axes, AXES, held, strict=True):
        draw_sweep(ax, along(rows, setting), setting)
        ax.set_title(heading)
    plots.legend_below(fig, ncols=3)
    at_paper = along(rows, "spectral_radius").query("spectral_radius == 0.99")
    at_paper = at_paper[at_paper.rule != fixed_rate].l_max
    report.figure(
        fig,
        {"msr_action3d": "Fig. 8", "florence3d": "Fig. 9"}.get(dataset),
        f"""{report.literal(report.title(dataset))}, {body_part.replace("_", " ")},
        $T$ = {rows.n_states.max():,} states including the padding. At the paper's settings,
        $L_\\mathrm{{max}}$ ranges from {at_paper.min():,} to {at_paper.max():,} frames, depending
        on $\\tau$. The dotted line is the ceiling, the largest value that $L_\\mathrm{{max}}$ can
        take.""",
        alt="""L_max against the input scaling and against the spectral radius, with a line for
        each threshold. Shading marks the reservoirs that fail the direct test.""",
    )

# %% [markdown]
# ## Are these the paper's curves?
#
# The paper describes the shape of each curve: a *plateau*, on which $L_\mathrm{max}$ stays at its
# highest, and then a fall. It names neither the body part of its figures nor their $\tau$, so a
# shape is reproduced if one body part and one $\tau$ give it on both datasets, and partly
# reproduced if they give it on one. We judge the two shapes separately, so they may hold for
# different body parts and thresholds, and not for the part that we draw. This test is lenient,
# since the paper's two panels show one reservoir.
#
# - **Input scaling:** $L_\mathrm{max}$ is at its highest for every $I_S$ up to the paper's choice,
#   and lower at the largest $I_S$.
# - **Spectral radius:** $L_\mathrm{max}$ is at its highest for every $S_R$ up to the first one
#   above 1, and lower at the largest $S_R$.


# %%
def plateau_end(rows, setting):
    """The last setting before L_max falls, if it starts at its highest value and ends lower."""
    at_top = (rows.l_max == rows.l_max.max()).to_numpy()
    if not at_top[0] or at_top[-1]:
        return np.nan
    first_lower = at_top.argmin()
    return rows[setting].iloc[first_lower - 1]


def plateau_ends(setting):
    """A row for each body part and threshold, and a column for each dataset."""
    curves = along(sweep[sweep.rule != fixed_rate], setting)
    return curves.groupby(["part", "rule", "dataset"]).apply(plateau_end, setting).unstack()


# %%
scaling_ends, radius_ends = plateau_ends("input_scaling"), plateau_ends("spectral_radius")

overshoot = scaling_ends - pd.Series(best_scaling)  # how far past the paper's choice each one ends
reaches_choice = overshoot >= 0
distance_from_paper = overshoot.where(reaches_choice, 1).sum(axis=1)  # falling short counts as 1
scaling_case = distance_from_paper.idxmin()
scaling_outcome = report.judge(reaches_choice.loc[scaling_case])

passes_one = radius_ends > 1
n_datasets_past_one = passes_one.sum(axis=1)
radius_case = n_datasets_past_one.idxmax()
radius_outcome = report.judge(passes_one.loc[radius_case])


# %% tags=["remove-input"]
def describe(ends, setting):
    part, rule = ends.name
    found = ends.map(lambda end: "no plateau" if np.isnan(end) else f"a plateau up to {end:g}")
    return f"""We judge the best case, the {part.replace("_", " ")} at the recurrence threshold
    {rule}. As the {setting} grows, its $L_\\mathrm{{max}}$ has
    {report.on_each(dataset_names, found.get)}."""


report.verdict(
    "input-scaling",
    scaling_outcome,
    f"""{describe(scaling_ends.loc[scaling_case], "input scaling")} Of {len(scaling_ends)}
    combinations of body part and threshold, {reaches_choice.all(axis=1).sum()} have a plateau that
    reaches the paper's input scaling on every dataset. The plateaus end exactly at the paper's
    values in {(overshoot == 0).all(axis=1).sum() or "none"} of the combinations.""",
    based_on=[sweep],
)
report.verdict(
    "spectral-radius",
    radius_outcome,
    f"""{describe(radius_ends.loc[radius_case], "spectral radius")} Of {len(radius_ends)}
    combinations of body part and threshold, {passes_one.all(axis=1).sum()} have a plateau that
    reaches past a spectral radius of 1 on every dataset.""",
    based_on=[sweep],
)

tops = along(sweep, "spectral_radius").groupby(["part", "rule", "dataset"])
on_ceiling = (tops.l_max.max() == tops.n_states.max() - 1).unstack().loc[passes_one.index]
report.say(
    f"""Counting each dataset separately, {passes_one.to_numpy().sum()} plateaus reach past a
    spectral radius of 1. Of those, {(on_ceiling & passes_one).to_numpy().sum()} lie at the ceiling,
    the largest possible $L_\\mathrm{{max}}$."""
)

# %% [markdown]
# For $T$ states, the ceiling $L_\mathrm{max} = T - 1$ says only that each state is within $\tau$ of
# the next, even across the jump from one recording to another. A larger $I_S$ or $S_R$ makes the
# states larger, until two successive states are $\tau$ or more apart. So the choice of $\tau$
# decides where such a plateau ends.
#
# At a small $\tau$, the start or the end of a recording breaks the diagonal line. The longest lines
# then run through the padding, where the state is nearly still at any setting. Curves for several
# thresholds can then coincide, with $L_\mathrm{max}$ at about the length of one or two padded
# recordings.
#
# The direct test does not depend on $\tau$. The table compares it with $L_\mathrm{max}$ for every
# body part.

# %% tags=["hide-input"]
radii = along(sweep, "spectral_radius")
passing = radii[radii.echo_state].groupby(["dataset", "part"]).spectral_radius.max()
limits = radius_ends.stack().unstack("rule").swaplevel().assign(**{"direct test": passing})
limits = limits.loc[[(name, part) for name in dataset_names for part in PARTS]]
report.table(
    limits.rename(index=report.title, level="dataset").rename(
        index=lambda part: part.replace("_", " "), level="part"
    ),
    None,
    """The spectral radius at which the initial plateau of $L_\\mathrm{max}$ ends, for each
    threshold, and the largest radius that passes the direct test. A dash means that there is no
    such plateau: $L_\\mathrm{max}$ does not start at its highest value, or is also at that value
    when the sweep ends.""",
)

# %% [markdown]
# ## Does a radius below 1 ensure the echo state property?
#
# For reservoirs in general, a spectral radius below 1 does not ensure the property. For SORN's
# reservoirs it does, because their weights are symmetric:
# [§3.2.1](3_2_1_sorn.ipynb#why-this-reservoir-forgets-its-start) has the proof. This is a real
# merit of SORN, and it needs no tuning. We check that every SORN reservoir of the sweeps with
# $S_R < 1$ passes the direct test, and try random reservoirs of the same sizes for contrast.


# %%
def random_passes(dataset, part, seed):
    sorn, inputs = reservoir_and_inputs(dataset, part)
    n_neurons, n_inputs = sorn.w_in.shape
    scales = {"input_scaling": best_scaling[dataset], "spectral_radius": 0.99}
    reservoir = Reservoir.random(n_inputs, n_neurons, **scales, random_state=seed)
    return {"echo_state": check_echo_state(reservoir, inputs).passed}


def forgetting(dataset, part, spectral_radius):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    test = check_echo_state(reservoir.rescaled(best_scaling[dataset], spectral_radius), inputs)
    return {"gaps": test.gaps[:600].round(10)}


# %%
points = results.grid(dataset=dataset_names, part=PARTS, seed=range(n_random))
randoms = results.run("tuning_random", random_passes, points, n_jobs)
points = results.grid(dataset=dataset_names[0], part=body_part, spectral_radius=[0.5, 0.99, 1.1, 2])
traces = results.run("tuning_forgetting", forgetting, points)

# %% tags=["hide-input"]
gaps = traces.explode("gaps").astype({"gaps": float})
gaps["frame"] = gaps.groupby("spectral_radius").cumcount() + 1
gaps["radius"] = gaps.spectral_radius.map("$S_R$ = {:g}".format)
fig, ax = plt.subplots(figsize=(6, 3.4))
sns.lineplot(gaps.reset_index(), x="frame", y="gaps", hue="radius", style="radius", ax=ax)
ax.axhline(1e-6, color="grey", ls=":", label="tolerance of the test")
ax.set(yscale="log", ylabel="largest gap between the runs", ylim=(1e-8, 5))
plots.legend_below(fig, ncols=3)
report.figure(
    fig,
    None,
    f"""The direct test on the {body_part.replace("_", " ")} of
    {report.literal(report.title(dataset_names[0]))}, on padded recordings. A reservoir has
    forgotten its initial state once the gap between its runs from different initial states falls
    below the horizontal line.""",
    alt="The gap between runs against time, on a log scale, for four spectral radii.",
)

# %%
tested = sweep[sweep.rule == fixed_rate]  # one row for each reservoir
below, above = tested[tested.spectral_radius < 1], tested[tested.spectral_radius > 1]
outcome = report.judge(below.groupby("dataset").echo_state.all())

# %% tags=["remove-input"]
report.verdict(
    "radius-below-one",
    outcome,
    f"""The claim can be proved for SORN, and {below.echo_state.sum()} of our {len(below)} SORN
    reservoirs with a spectral radius below 1 forget their initial state in a direct test. At a
    spectral radius above 1, {above.echo_state.sum()} of {len(above)} still have the echo state
    property. So do {randoms.echo_state.sum()} of {len(randoms)} random reservoirs with a spectral
    radius of 0.99.""",
    based_on=[sweep, randoms],
)

# %% [markdown]
# ## Does the paper's tuning guarantee the echo state property?
#
# `RecurrenceTuner(require_echo_state=False)` is the paper's tuning rule as written. We run it over
# the input scalings and spectral radii of the two sweeps, for every body part and every $\tau$, on
# a sample of 3,000 frames. The claim is reproduced if every reservoir that the rule returns passes
# the direct test, and partly reproduced if that is so at some values of $\tau$ only. A guarantee
# must hold at every $\tau$, so this test is harder than those of the curves' shapes. Ties go to the
# paper's own values, which favours the claim where $L_\mathrm{max}$ is at its ceiling.
#
# The danger is *saturation*. Strong feedback pins the neurons near $\pm 1$, the state stops moving,
# and long diagonal lines appear. To see how the padding affects the rule's choices, we also run the
# rule on unpadded recordings.


# %%
def choose(dataset, part, threshold, padded):
    reservoir, inputs = reservoir_and_inputs(dataset, part)
    if not padded:
        inputs = [frames[frames.any(axis=1)] for frames in inputs if frames.any()]
    tuner = RecurrenceTuner(input_scalings=input_scalings, spectral_radii=spectral_radii)
    tuner.set_params(threshold=threshold, require_echo_state=False)
    tuning = tuner.tune(reservoir, inputs)
    return {
        "input_scaling": tuning.input_scaling,
        "spectral_radius": tuning.spectral_radius,
        "echo_state": check_echo_state(tuning.reservoir, inputs).passed,
    }


# %%
points = results.grid(dataset=dataset_names, part=PARTS, threshold=thresholds, padded=[True, False])
choices = results.run("tuning_choices", choose, points, n_jobs)

# %%
as_written, unpadded = choices[choices.padded], choices[~choices.padded]
failed = as_written[~as_written.echo_state]
always_passes = as_written.groupby("threshold").echo_state.all()
outcome = report.judge(always_passes)


# %% tags=["hide-input"]
def picks(rows):
    radii = rows.spectral_radius.agg(["min", "max"]).unique()
    return {
        "median input scaling": f"{rows.input_scaling.median():g}",
        "spectral radii": " to ".join(f"{radius:g}" for radius in radii),
        "fail the direct test": f"{(~rows.echo_state).sum()} of {len(rows)}",
    }


summary = {
    (padding, f"{threshold:g}"): picks(rows)
    for padding, group in {"included": as_written, "left out": unpadded}.items()
    for threshold, rows in group.groupby("threshold")
}
report.table(
    pd.DataFrame(summary).T.rename_axis(["padding", "threshold"]),
    None,
    f"""What the paper's rule chooses, over all body parts and datasets. With the padding,
    {len(failed)} of its {len(as_written)} choices fail the direct test, and without the padding
    {(~unpadded.echo_state).sum()} fail.""",
)
safe = " or ".join(f"{value:g}" for value in always_passes.index[always_passes])
exceptions = f"""Over all thresholds, {len(failed)} of the {len(as_written)} reservoirs that it
    chooses do not forget. Those all have a spectral radius of {failed.spectral_radius.min():g} or
    more, and the paper does not say how large a radius it tried."""
report.verdict(
    "tuning-guarantees-esp",
    outcome,
    f"""At {f"a recurrence threshold of {safe}" if safe else "no recurrence threshold"}, the paper's
    tuning always chooses a reservoir that forgets its initial state.
    {exceptions if len(failed) else ""} The spectral radius that the paper chose is below 1, which
    does ensure the echo state property.""",
    based_on=[choices],
)

# %% [markdown]
# By default, `RecurrenceTuner` rejects any setting that fails the direct test. The book's SORN-E
# uses it that way, on the padded recordings.
#
# ## What do the two settings do to accuracy?
#
# The paper chooses the input scaling and the spectral radius for stability, and makes no claim
# about their effect on accuracy. We train the classifier at a few settings of both sweeps, on all
# folds, under the [paper protocol](../../book/protocols.md), which picks the best epoch on the test
# set.


# %%
def accuracy(dataset, fold, seed, n_epochs, **settings):
    data = datasets.load(dataset)
    model = SOConvESNClassifier.paper(data.skeleton, n_epochs=n_epochs, **settings)
    model.set_params(n_filters=n_filters, learning_rate=0.002)
    return evaluation.evaluate(model, data, fold, protocol="paper", seed=seed)


# %%
points = [
    run | setting
    for run in results.grid(results.folds(dataset_names), n_epochs=n_epochs, seed=range(seeds))
    for setting in two_stages(run["dataset"], trained_scalings, trained_radii)
]
scores = results.run("tuning_accuracy", accuracy, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
summary = evaluation.summarise(scores, by=["dataset", *AXES])
fig, axes = plt.subplots(
    len(dataset_names),
    2,
    figsize=(6.2, 0.4 + 2.2 * len(dataset_names)),
    width_ratios=[3, 4],
    sharey="row",
    squeeze=False,
)
for row, name in zip(axes, dataset_names, strict=True):
    for ax, setting in zip(row, AXES, strict=True):
        line = along(summary[summary.dataset == name], setting)
        line = line.assign(value=line[setting].map("{:g}".format))
        sns.lineplot(line, x="value", y="accuracy", marker="o", ax=ax)
        ax.fill_between(line.value, line.low, line.high, alpha=0.15, lw=0)
        ax.set_xlabel(AXES[setting])
        ax.grid(axis="y")
    row[0].set_ylabel(f"{report.title(name)}\naccuracy (%)", parse_math=False)


def accuracy_range(setting):
    spans = along(summary, setting).groupby("dataset").accuracy.agg(np.ptp)
    return report.on_each(dataset_names, lambda name: f"{spans[name]:.1f} points")


report.figure(
    fig,
    None,
    f"""The input scaling moves accuracy by up to {accuracy_range("input_scaling")}. The spectral
    radius moves it by up to {accuracy_range("spectral_radius")}. To save time, each point is the
    mean of {seeds} seeds with {n_filters} filters. The band is a 95% interval over subjects.""",
    alt="Accuracy against the input scaling and against the spectral radius, on each dataset.",
)


def gain_of_best(name):
    rows = along(scores[scores.dataset == name], "spectral_radius")
    best = rows.groupby("spectral_radius").accuracy.mean().idxmax()
    lead = evaluation.compare(*(rows[rows.spectral_radius == radius] for radius in (best, 0.99)))
    return "nothing" if best == 0.99 else f"{lead:+.1f} points at a radius of {best:g}"


report.say(
    f"""Compared with the paper's spectral radius of 0.99, the most accurate of these radii gains
    {report.on_each(dataset_names, gain_of_best)}. [§4.7](4_7_reservoirs.ipynb) measures whether
    SORN-E, which tunes each body part on each fold, is more accurate than the paper's fixed
    settings."""
)

# %% [markdown]
# ## Tune your own
#
# The tuner takes any `Reservoir`, and a list of `(frames, channels)` arrays to drive it:
#
# ```python
# import numpy as np
#
# from soesn import RecurrenceTuner, Reservoir
# from soesn.stability import check_echo_state
#
# sequences = list(np.random.default_rng(0).normal(size=(5, 100, 3)).cumsum(axis=1))
# reservoir = Reservoir.random(n_inputs=3, n_neurons=36, random_state=0)
# tuning = RecurrenceTuner().tune(reservoir, sequences)
# tuning.table, check_echo_state(tuning.reservoir, sequences).passed
# ```
#
# `SOConvESNClassifier.paper(skeleton, tuner=RecurrenceTuner())` does this for each body part.
#
# To find out whether a reservoir has the echo state property, use the direct test. For the best
# accuracy, tune the two settings on validation subjects, as [§4.7](4_7_optimisers.ipynb) does for
# the CNN.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_4_tuning ARGS="-p body_part trunk -p recurrence_rate 0.1"
# ```
#
# That takes about two minutes. To save time we measure $L_\mathrm{max}$ on one fold.
