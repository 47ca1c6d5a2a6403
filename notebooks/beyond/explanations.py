# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Why this prediction?
#
# Lee & Loo [explain the reservoir](../soconvesn/4_5_explainability.ipynb), but not a single
# decision. The design of their CNN lets us explain a decision too. Its max-over-time pooling keeps,
# for each filter, only the window of echo states where the filter responds most. So a class score
# is a sum over a few windows of frames, and each neuron in a window belongs to one body part.
#
# `explain` splits that sum among the frames and the body parts, and we call each share *evidence*.
# We draw the evidence, and then test it: removing the frames with the most evidence must lower the
# accuracy more than removing others.
#
# **In short:** our default model's explanations pass that test. They name the body parts that set
# an action apart from the others, which are not always the parts that perform it.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_name = "msr_action3d"  # or the path of a CSV file
recording = 26  # which test recording of the last fold to draw
shares = [0.1, 0.2, 0.4]  # of the frames, to remove
seeds = None  # None takes the profile's value, below
n_jobs = 1

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results

plots.use_style()
warnings.filterwarnings("ignore", "recordings are unlike")  # we damage them on purpose
pick = results.picker(profile)
seeds = pick(seeds, paper=3, quick=1)
folds = results.folds([dataset_name])
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## One recording
#
# [The default model](default_model.ipynb) has a second readout, on the covariance of the states. A
# covariance is a mean over frames, so its score can be split the same way. `explain` adds up both
# readouts. The evidence is positive where it supports the class more than an average recording
# does.

# %%
data = report.live_dataset(dataset_name)
train, test = (data.subset(rows) for rows in data.splits()[-1])
model = SOConvESNClassifier(data.skeleton, random_state=0, progress=False).fit(train.X, train.y)

x, label = test.X[recording % len(test)], test.y[recording % len(test)]
explanation = model.explain(x)  # or explain(x, label), for a class that was not predicted
fig = plots.evidence(explanation, x, data.skeleton)
plt.close(fig)  # shown below, with its caption

# %% tags=["hide-input"]
strongest = max(explanation.by_part, key=explanation.by_part.get).replace("_", " ")
report.figure(
    fig,
    None,
    f"""The model calls this recording “{report.literal(explanation.label)}”, mostly because of the
    {strongest}. The true label is “{report.literal(label)}”. Red is evidence for the prediction,
    and blue is evidence against it.""",
    alt="A row of stick figures with limbs coloured by their evidence, above a map of the evidence "
    "by body part and frame.",
)

# %% [markdown]
# Read the figure with care. An echo state remembers earlier frames, so the evidence shows where the
# model *read* a movement, which can be a little after the movement itself. Some of the model's
# features also relate one part to another: the distance from a still foot to a moving hand counts
# as evidence in the leg. If the model classifies a left-hander by their mirror image, the evidence
# is mapped back to the side that really moved.
#
# ## Which parts, for which action?
#
# On MSR-Action3D, most of the evidence for a kick lies in the kicking leg, and for picking up it
# lies in the trunk. Evidence is what sets an action apart from the others. Many actions use the
# right arm, so the model recognises a tennis serve by the left arm. It may even recognise a throw
# by the parts that stay still, while the throwing arm is evidence for a serve or a swing. Negative
# shares in the table, such as that arm's, change with the seed.

# %% tags=["hide-input"]
by_part = pd.DataFrame(model.explain(x, y).by_part for x, y in zip(test.X, test.y, strict=True))
by_action = by_part.groupby(test.y).mean()
by_action = 100 * by_action.div(by_action.abs().sum(axis=1), axis=0)
report.table(
    by_action.round()
    .astype(int)
    .rename(columns=lambda p: p.replace("_", " "))
    .rename_axis("Action"),
    None,
    """Each part's share of the evidence for the true action, in %, over the test recordings of this
    fold. A negative share is evidence against the action. In each row the absolute values sum to
    100, apart from rounding.""",
)

# %% [markdown]
# ## The removal test
#
# We mark a share of each test recording's frames as lost, and predict again. The *named* frames are
# those with the most evidence. The model fills a gap by linear interpolation, so losing scattered
# frames does little harm, whereas the named frames tend to be consecutive. Doing more harm than
# *random* frames is therefore a weak test. The stronger control is *shifted*: the same pattern of
# frames, moved to a random place in the recording.


# %%
def without(x, explanation, choice, share, rng):
    """A copy of the recording in which a share of the frames is lost."""
    named = explanation.frames[: round(share * len(x))]
    frames = {
        "named": named,
        "shifted": (named + rng.integers(len(x))) % len(x),
        "random": rng.choice(len(x), len(named), replace=False),
    }
    damaged = x.copy()
    damaged[frames[choice]] = np.nan
    return damaged


def removal(dataset, fold, seed, model, shares):
    data = datasets.load(dataset)
    train, test = (data.subset(rows) for rows in data.splits()[fold])
    make = SOConvESNClassifier if model == "our default" else SOConvESNClassifier.paper
    fitted = make(data.skeleton, random_state=seed, progress=False).fit(train.X, train.y)
    pairs = [(x, fitted.explain(x)) for x in test.X]
    rng, rows = np.random.default_rng([seed, fold]), []
    for share in [0.0, *shares]:
        for choice in ("named", "shifted", "random"):
            predicted = fitted.predict([without(*pair, choice, share, rng) for pair in pairs])
            rows.append({"share": share, "choice": choice, **evaluation.outcome(test, predicted)})
    return rows


# %%
models = ["our default", "the paper's model"]
points = results.grid(folds, seed=range(seeds), model=models, shares=[shares])
table = results.run("explanation_removal", removal, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
summary = evaluation.summarise(table, by=["model", "choice", "share"])
summary = summary.assign(percent=100 * summary.share, frames=summary.choice + " frames")
order = ["named frames", "shifted frames", "random frames"]
fig, axes = plt.subplots(1, 2, figsize=(5.6, 3.2), sharey=True)
for ax, name in zip(axes, models, strict=True):
    rows = summary[summary.model == name].sort_values("percent")
    lines = {"hue": "frames", "style": "frames", "hue_order": order, "style_order": order}
    sns.lineplot(rows, x="percent", y="accuracy", markers=True, ax=ax, **lines)
    for frames, colour in zip(order, plots.COLOURS, strict=False):
        band = rows[rows.frames == frames]
        ax.fill_between(band.percent, band.low, band.high, color=colour, alpha=0.12, lw=0)
    ax.set(title=name, xlabel="frames removed (%)", ylabel="accuracy (%)")
    ax.grid(axis="y")
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""On {report.literal(report.title(dataset_name))}, accuracy falls fastest when the named
    frames are removed. The bands are 95% intervals over test subjects.""",
    alt="Accuracy against the share of frames removed, for named, shifted and random frames.",
)


# %% tags=["hide-input"]
def extra_harm(name, share, control):
    rows = table[(table.model == name) & (table.share == share)]
    return evaluation.compare(rows[rows.choice == control], rows[rows.choice == "named"])


harm = pd.DataFrame(
    {
        f"than {control} frames": {
            (name, f"{share:.0%}"): f"{extra_harm(name, share, control):+.1f}"
            for name in models
            for share in shares
        }
        for control in ("random", "shifted")
    }
)
report.table(
    harm.rename_axis(["Model", "Removed"]),
    None,
    """How many more points of accuracy are lost by removing the named frames than by removing
    others, with paired 95% intervals.""",
)

# %% [markdown]
# For our default model, removing the named frames does clearly more harm once a fifth or more are
# removed. For the paper's model the difference is clear only when two fifths are removed.
#
# ## Rerun this page
#
# The whole grid takes about three minutes on one core.
#
# ```bash
# make run NB=beyond/explanations ARGS="-p recording 70"
# make run NB=beyond/explanations ARGS="-p dataset_name florence3d -p seeds 1"
# ```
