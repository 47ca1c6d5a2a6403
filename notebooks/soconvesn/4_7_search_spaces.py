# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Three ways to search
#
# {cite:t}`lee2022` tune three hyperparameters of the convolutional network (CNN) in
# [SO-ConvESN](3_1_framework.ipynb): the number of filters, the learning rate and the batch size.
# They compare three optimisers.
#
# - *Bayesian optimisation* (BO) tries one setting after another, guided by the scores so far.
# - The *asynchronous successive halving algorithm* (ASHA) starts many settings, and stops most of
#   them early.
# - *Population-based training* (PBT) trains several networks together, and replaces the worst by
#   copies of the best.
#
# This page shows the loop that they share, the spaces that they search, and one real search by
# each. [The next page](4_7_optimisers.ipynb) compares their results.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "msr_action3d"
fold = 0
n_epochs = None  # None takes the profile's value, below; PBT needs at least 5
seed = 0
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results, search
from soesn.checks import check_count

plots.use_style()
fold = check_count("fold", fold, low=0, high=datasets.n_folds(dataset) - 1)
pick = results.picker(profile)
n_epochs = pick(n_epochs, paper=64, quick=5)

# %% [markdown]
# ## The loop
#
# The CNN's inputs are the *echo states*, the values of the reservoirs' neurons. They do not depend
# on the CNN's settings, so they are computed once. After that, the optimisers differ only in which
# settings they propose, and in how long they train each one. One such training run is a *trial*.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(4.8, 3.8))
boxes = {
    "space": (0, 4, "search space"),
    "propose": (0, 3, "the optimiser\nproposes a setting"),
    "train": (0, 2, "train the CNN"),
    "score": (0, 1, "accuracy (Eq. 24)"),
    "best": (0, 0, "best model"),
    "training": (1, 2, "echo states of\nthe training set"),
    "validation": (1, 1, "echo states of\nthe validation set"),
}
drawn = {}
for key, (x, y, text) in boxes.items():
    colour = (plots.COLOURS[0], 0.2) if key in ("propose", "train", "score") else "#eceff1"
    frame = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": "#555555"}
    drawn[key] = ax.text(x, y, text, ha="center", va="center", bbox=frame)
links = [("space", "propose"), ("propose", "train"), ("train", "score"), ("score", "best")]
for start, end in [*links, ("training", "train"), ("validation", "score"), ("score", "propose")]:
    ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
    bend = "arc3,rad=-1.2" if (start, end) == ("score", "propose") else "arc3"
    style = {"arrowstyle": "->", "color": "#555555", "connectionstyle": bend, **ends}
    ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=style, zorder=4)
ax.text(-0.66, 2, "until the\nbudget\nis spent", ha="right", va="center", style="italic")
ax.set(xlim=(-1.1, 1.45), ylim=(-0.3, 4.3))
ax.axis("off")
report.figure(
    fig,
    "Fig. 6",
    """The search loop. The validation set decides which model is kept, so that model's validation
    accuracy is an optimistic estimate of its accuracy on new people.""",
    alt="Settings are proposed, a CNN is trained and scored, and the optimiser learns the score.",
)

# %% [markdown]
# ## The search spaces
#
# The paper's spaces are small. Each has two or three network sizes, two batch sizes, and learning
# rates that span a factor of three at most. That limits what any optimiser can gain.

# %% tags=["remove-input"]
spaces = report.published["lee_loo"]["search_spaces"]
names = {"msr_action3d": "MSR-Action3D", "florence3d": "Florence3D", "aha3d": "AHA-3D"}
tables = {
    f"Table {number}: {title}": {
        "Filters": ", ".join(map(str, spaces[name]["n_filters"])),
        "Learning rate": " to ".join(map(str, spaces[name]["learning_rate"])),
        "Batch size": ", ".join(map(str, spaces[name]["batch_size"])),
    }
    for number, (name, title) in enumerate(names.items(), start=1)
}
report.table(pd.DataFrame(tables).T, "Tables 1–3", "The paper's search spaces.")

# %% [markdown]
# In a search space of `soesn`, a list is a set of choices and a tuple is a range. We run one search
# by each optimiser in the space of Table 1. Two of the training subjects serve as the validation
# set, and the test subjects are not used.

# %%
space = {"n_filters": [128, 256], "learning_rate": (0.001, 0.003), "batch_size": [1, 4]}


def one_search(dataset, fold, seed, method, n_epochs):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[fold][0])
    validates = np.isin(train.subjects, evaluation.validation_subjects(train.subjects, seed))
    fitting, validation = train.subset(~validates), train.subset(validates)
    optimiser = {
        "BO": search.BayesianOptimisation(n_runs=1, n_epochs=n_epochs),
        "ASHA": search.ASHA(n_epochs=n_epochs),
        "PBT": search.PBT(n_epochs=n_epochs),
    }[method]
    result = search.tune(
        SOConvESNClassifier.paper(data.skeleton, n_filters=256, progress=False),
        space,
        optimiser,
        train=(fitting.X, fitting.y),
        validation=(validation.X, validation.y),
        seed=seed,
    )
    trials = result.trials.drop(columns=["seed", "best_loss", "last_loss"])
    trials["last_epoch"] = [max(trial.intermediate_values) for trial in result.study.trials]
    trials["ancestor"] = trials["number"].isin([trial.number for trial in result.lineage])
    return trials.to_dict("records")


# %%
points = results.grid(
    dataset=[dataset], fold=[fold], seed=[seed], method=["BO", "ASHA", "PBT"], n_epochs=[n_epochs]
)
trials = results.run("search_anatomy", one_search, points, n_jobs, varies=["value"])
bo, asha, pbt = (trials[trials.method == method] for method in ("BO", "ASHA", "PBT"))

# %% [markdown]
# ## Bayesian optimisation
#
# BO {cite:p}`snoek2012` fits a Gaussian process, its *surrogate*, to the trials so far. For any
# setting, the surrogate predicts the accuracy with a mean $\mu$ and a standard deviation $\sigma$.
# The next trial takes the setting with the largest *expected improvement* (EI) on the best accuracy
# so far, $y^*$:
#
# $$\mathrm{EI} = \sigma\,\big(z\,\Phi(z) + \varphi(z)\big), \qquad z = \frac{\mu - y^*}{\sigma}.$$
#
# Here $\Phi$ and $\varphi$ are the distribution function and the density of the standard normal
# distribution.
#
# One run of the paper's BO has five trials. We draw the first two at random, and let the surrogate
# choose the other three. Here we fit it to the first four trials, to see how it chose the fifth.

# %%
distributions = search.distributions(space)
seen = []
for trial in bo.head(4).to_dict("records"):
    outcome = {"params": {name: trial[name] for name in space}, "value": trial["value"]}
    seen.append(optuna.trial.create_trial(distributions=distributions, **outcome))
surrogate = search.Surrogate(distributions, seen)

rates = np.linspace(*space["learning_rate"], 100)
forecast = pd.DataFrame(results.grid(**space | {"learning_rate": rates}))
mean, sd, improvement = surrogate.predict(forecast.to_dict("list"))
forecast = forecast.assign(mean=100 * mean, sd=100 * sd, EI=100 * improvement)


# %% tags=["hide-input"]
def labelled(table):
    filters = [f"{n:.0f} filters" for n in table.n_filters]
    return table.assign(rate=1000 * table.learning_rate, filters=filters)


colours = {f"{n} filters": plots.COLOURS[i] for i, n in enumerate(space["n_filters"])}
look = {"x": "rate", "hue": "filters", "style": "filters", "palette": colours}
fig, axes = plt.subplots(2, 2, figsize=(5.8, 4.6), sharex=True, sharey="row", height_ratios=[2, 1])
for (top, bottom), batch in zip(axes.T, space["batch_size"], strict=True):
    curves = labelled(forecast[forecast.batch_size == batch])
    sns.lineplot(curves, y="mean", ax=top, **look)
    sns.lineplot(curves, y="EI", ax=bottom, **look)
    for filters, curve in curves.groupby("filters"):
        low, high = curve["mean"] - 2 * curve.sd, curve["mean"] + 2 * curve.sd
        top.fill_between(curve.rate, low, high, color=colours[filters], alpha=0.15, lw=0)
    for trial in labelled(bo[bo.batch_size == batch]).itertuples():
        at, is_fifth = (trial.rate, 100 * trial.value), trial.iteration == 4
        marker = {"marker": "*", "ms": 13} if is_fifth else {"marker": "o", "ms": 7}
        top.plot(*at, color=colours[trial.filters], mec="black", clip_on=False, **marker)
        offset = (-3, -17) if is_fifth else (-3, 8)
        top.annotate(f"{trial.iteration + 1:.0f}", at, offset, textcoords="offset points")
        if is_fifth:
            bottom.axvline(trial.rate, color="#333333", ls="--", lw=1)
    top.set(title=f"batch size {batch}", ylabel="validation accuracy (%)")
    bottom.set(xlabel="learning rate (× 0.001)", ylabel="EI (points)")
plots.legend_below(fig)
remark = "Four trials are very few from which to estimate four curves."
if bo["value"].head(4).nunique() == 1:
    remark = """Here all four trials scored the same. So the prediction is flat, and BO simply tries
    the setting about which it is least certain."""
report.figure(
    fig,
    None,
    f"""The accuracy that BO's surrogate predicts after four trials (dots), and the expected
    improvement below it. The bands span two standard deviations each way, and are not capped at
    100%. The fifth trial (star) is placed where the expected improvement is largest. {remark}""",
    alt="""Predicted accuracy and expected improvement against the learning rate, for two numbers of
    filters and two batch sizes.""",
)

# %% [markdown]
# ## Successive halving
#
# ASHA {cite:p}`li2020` trains every setting, or *configuration*, for one epoch. A configuration in
# the best quarter is promoted to train up to 4 epochs, and in the same way up to 16 and then 64.
# These stages are the *rungs*. ASHA promotes without waiting for the other configurations to finish
# a rung. So it may promote an early one that would not be in the best quarter of them all.
#
# The paper does not say how many configurations it starts. We start 64, which ensures that at least
# one reaches the top rung.

# %% tags=["hide-input"]
paths = asha.assign(accuracy=100 * asha.last_accuracy)
is_best = paths.groupby("configuration").ancestor.transform("any")
fig, ax = plt.subplots(figsize=(5.8, 3.4))
look = {"x": "last_epoch", "y": "accuracy", "units": "configuration", "estimator": None, "ax": ax}
sns.lineplot(paths[~is_best], color=plots.COLOURS[0], alpha=0.4, lw=1, marker=".", mew=0, **look)
sns.lineplot(paths[is_best], color=plots.COLOURS[1], marker="o", **look)
counts = asha.groupby("last_epoch").size()
ax.set(
    xscale="log",
    xlabel="epochs trained (and configurations that got this far)",
    ylabel="validation accuracy (%)",
)
ax.set_xticks(counts.index, [f"{epoch} ({count})" for epoch, count in counts.items()])
ax.minorticks_off()
report.figure(
    fig,
    None,
    f"""Each configuration's accuracy at ASHA's rungs, with the best in orange. The search trains
    {asha["epochs_spent"].sum()} epochs in all. Training every configuration to the end would take
    {counts.iloc[0] * n_epochs:,}.""",
    alt="The accuracy of each configuration at each rung. Fewer lines reach each later rung.",
)

# %% [markdown]
# ## Population-based training
#
# PBT {cite:p}`jaderberg2017` trains ten networks side by side, and divides their training into five
# *generations*. Between generations, each of the worst two networks is replaced by a copy of one of
# the best two. The copy keeps the weights and the state of the Adam optimiser, and its learning
# rate is multiplied by 0.8 or 1.2.
#
# The paper fixes the number of filters for PBT, but does not give it. We use 256, the only number
# that all three search spaces share.

# %% tags=["hide-input"]
networks = pbt.assign(rate=1000 * pbt.learning_rate, accuracy=100 * pbt.last_accuracy)
by_job = networks.set_index("job")
fig, ax = plt.subplots(figsize=(5.8, 3.8))
for child in by_job[by_job.generation > 0].itertuples():
    parent = by_job.loc[child.parent]
    ax.plot(
        [parent.last_epoch, child.last_epoch],
        [parent.rate, child.rate],
        color=plots.COLOURS[1] if child.ancestor else plots.COLOURS[-1],
        lw=3 if child.ancestor else 1,
        ls="-" if parent.member == child.member else "--",
    )
dots = {"palette": "Blues", "edgecolor": "#333333", "zorder": 3, "ax": ax}
sns.scatterplot(networks, x="last_epoch", y="rate", hue="accuracy", **dots)
sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5), title="validation\naccuracy (%)")
ax.set(xlabel="epoch", ylabel="learning rate (× 0.001)", xticks=pbt.last_epoch.unique())
report.figure(
    fig,
    None,
    f"""PBT's networks at the end of each generation. A dashed line leads to a copy with a changed
    learning rate, and a line that ends early is a network that was replaced. The orange line leads
    to the best model, which came from generation {pbt[pbt.ancestor].generation.max() + 1:.0f} of
    5.""",
    alt="The learning rate of each network against the epoch, as a branching tree.",
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_7_search_spaces ARGS="-p dataset florence3d -p seed 1"
# ```
#
# The line under the experiment says how long the three searches take.
# [The page on searching](../../book/search.md) shows how to bring your own space and data, resume a
# study, and share it between machines.
