# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Three ways to search
#
# {cite:t}`lee2022` tune three settings of the CNN with three optimisers. Bayesian optimisation (BO)
# tries one setting after another. Asynchronous successive halving (ASHA) starts many, and stops
# most of them early. Population-based training (PBT) lets good networks replace bad ones as they
# train.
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

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results, search
from soesn.checks import check_count

plots.use_style()
fold = check_count("fold", fold, low=0, high=datasets.n_folds(dataset) - 1)
pick = results.picker(profile)
n_epochs = pick(n_epochs, paper=64, quick=8)

# %% [markdown]
# ## The loop
#
# The reservoirs do not depend on the CNN's settings, so the echo states are computed once. After
# that the optimisers differ only in what they propose, and in how long they let it train.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(8, 2.7))
boxes = {
    "space": (0, 1, "search space"),
    "propose": (1, 1, "the optimiser\nproposes settings"),
    "train": (2, 1, "train the CNN"),
    "score": (3, 1, "accuracy\n(Eq. 24)"),
    "best": (4, 1, "best model"),
    "training": (2, 2, "echo states,\ntraining subjects"),
    "validation": (3, 2, "echo states,\nvalidation subjects"),
}
drawn = {}
for key, (x, y, text) in boxes.items():
    colour = (plots.COLOURS[0], 0.2) if key in ("propose", "train", "score") else "#eceff1"
    frame = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": "#555555"}
    drawn[key] = ax.text(x, y, text, ha="center", va="center", size=9, bbox=frame)
links = [("space", "propose"), ("propose", "train"), ("train", "score"), ("score", "best")]
for start, end in [*links, ("training", "train"), ("validation", "score"), ("score", "propose")]:
    ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
    bend = "arc3,rad=-0.35" if (start, end) == ("score", "propose") else "arc3"
    style = {"arrowstyle": "->", "color": "#555555", "connectionstyle": bend, **ends}
    ax.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=style, zorder=4)
ax.text(2, 0.22, "until the budget is spent", ha="center", style="italic")
ax.set(xlim=(-0.5, 4.5), ylim=(0.1, 2.35))
ax.axis("off")
report.figure(
    fig,
    "Fig. 6",
    "The search loop. Whoever supplies the validation states chooses the model.",
    alt="Settings are proposed, a CNN is trained and scored, and the optimiser learns the score.",
)

# %% [markdown]
# ## The spaces
#
# The spaces are small: a few network sizes, two batch sizes, and a learning rate within a factor of
# three. That limits what any optimiser can gain.

# %% tags=["remove-input"]
spaces = report.published["lee_loo"]["search_spaces"]
names = {"msr_action3d": "MSR-Action3D", "florence3d": "Florence3D", "aha3d": "AHA-3D"}
tables = {
    f"Table {number}: {title}": {
        "Filters": " or ".join(map(str, spaces[name]["n_filters"])),
        "Learning rate": " to ".join(map(str, spaces[name]["learning_rate"])),
        "Batch size": " or ".join(map(str, spaces[name]["batch_size"])),
    }
    for number, (name, title) in enumerate(names.items(), start=1)
}
report.table(pd.DataFrame(tables).T, "Tables 1–3", "The paper's search spaces.")

# %% [markdown]
# In `soesn`, a list is a set of choices and a tuple is a range. Here is one search by each
# optimiser in the space of Table 1. Two training subjects validate, and the test subjects play no
# part.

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
# BO {cite:p}`snoek2012` fits a Gaussian process to the trials so far. For any setting this gives a
# mean $\mu$ and a deviation $\sigma$. The next trial goes where the *expected improvement* on the
# best accuracy $y^*$ is largest:
#
# $$\mathrm{EI} = \sigma\,\big(z\,\Phi(z) + \varphi(z)\big), \qquad z = \frac{\mu - y^*}{\sigma}.$$
#
# Here $\Phi$ and $\varphi$ are the normal distribution function and its density.
#
# The paper's runs have five trials. We draw two at random and let the Gaussian process, or
# *surrogate*, choose three. This is what it believed before the fifth.

# %%
distributions = search.distributions(space)
seen = [
    optuna.trial.create_trial(params=params, distributions=distributions, value=value)
    for params, value in zip(bo[list(space)][:4].to_dict("records"), bo["value"][:4], strict=True)
]
surrogate = search.Surrogate(distributions, seen)

# %% tags=["hide-input"]
rates = np.linspace(*space["learning_rate"], 100)
fig, axes = plt.subplots(2, 4, figsize=(8, 4), sharex=True, sharey="row", height_ratios=[2, 1])
corners = [(f, b) for f in space["n_filters"] for b in space["batch_size"]]
for (top, bottom), (filters, batch) in zip(axes.T, corners, strict=True):
    line = {"n_filters": [filters] * 100, "batch_size": [batch] * 100, "learning_rate": rates}
    mean, deviation, improvement = 100 * np.array(surrogate.predict(line))
    top.fill_between(1000 * rates, mean - 2 * deviation, mean + 2 * deviation, alpha=0.2, lw=0)
    top.plot(1000 * rates, mean)
    bottom.plot(1000 * rates, improvement, color=plots.COLOURS[2])
    for trial in bo[(bo.n_filters == filters) & (bo.batch_size == batch)].itertuples():
        at = 1000 * trial.learning_rate, 100 * trial.value
        fifth = trial.iteration == 4
        top.plot(*at, "*" if fifth else "o", color=plots.COLOURS[1] if fifth else "black", ms=8)
        top.annotate(f"{trial.iteration + 1:.0f}", at, (0, 6), textcoords="offset points")
        if fifth:
            bottom.axvline(at[0], color=plots.COLOURS[1], ls="--")
    top.set_title(f"{filters} filters, batch {batch}")
axes[0, 0].set_ylabel("validation accuracy (%)")
axes[1, 0].set_ylabel("EI (points)")
fig.supxlabel("learning rate (× 0.001)", size="medium")
report.figure(
    fig,
    None,
    """BO's surrogate after four trials (dots), with a band of two deviations. The fifth trial
    (star) goes to the peak of the expected improvement. Four points say little about four
    curves.""",
    alt="""Predicted accuracy and expected improvement against the learning rate, for four pairs of
    filters and batch size.""",
)

# %% [markdown]
# ## Successive halving
#
# ASHA {cite:p}`li2020` gives every configuration one epoch. One that stands in the top quarter goes
# on to 4 epochs, then 16, then 64. These stages are its *rungs*. It never waits for a rung to fill,
# so an early arrival can get promoted that a later look would have stopped.
#
# The paper gives no number of configurations. We start 64, which is sure to send one to the top.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7, 3.6))
for _, path in asha.groupby("configuration"):
    wins = path["ancestor"].any()
    look = (
        {"color": plots.COLOURS[1], "zorder": 3}
        if wins
        else {"color": plots.COLOURS[0], "alpha": 0.4, "lw": 1}
    )
    ax.plot(path["last_epoch"], 100 * path["last_accuracy"], ".-", **look)
counts = asha.groupby("last_epoch").size()
ax.set(
    xscale="log",
    xlabel="epochs (configurations that got this far)",
    ylabel="validation accuracy (%)",
)
ax.set_xticks(counts.index, [f"{epoch} ({count})" for epoch, count in counts.items()])
ax.minorticks_off()
report.figure(
    fig,
    None,
    f"""ASHA's rungs, with the winner in orange. The search costs {asha["epochs_spent"].sum()}
    epochs, where training every configuration to the end would cost
    {counts.iloc[0] * n_epochs:,}.""",
    alt="The accuracy of each configuration at each rung. Fewer lines reach each later rung.",
)

# %% [markdown]
# ## Population-based training
#
# PBT {cite:p}`jaderberg2017` trains ten networks side by side, in five generations. Between
# generations, each of the worst two becomes a copy of one of the best two, with its weights and
# Adam's memory, and multiplies the learning rate by 0.8 or 1.2.
#
# The paper fixes the number of filters for PBT, and does not say at what. We use 256, the one value
# that all three tables hold.

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7, 3.8))
by_job = pbt.set_index("job")
for child in by_job[by_job.generation > 0].itertuples():
    parent = by_job.loc[child.parent]
    ax.plot(
        [parent.last_epoch, child.last_epoch],
        [1000 * parent.learning_rate, 1000 * child.learning_rate],
        color=plots.COLOURS[1] if child.ancestor else plots.COLOURS[-1],
        lw=3 if child.ancestor else 1,
        ls="-" if parent.member == child.member else "--",
    )
dots = ax.scatter(pbt.last_epoch, 1000 * pbt.learning_rate, c=100 * pbt.last_accuracy, zorder=3)
fig.colorbar(dots, label="validation accuracy (%)")
ax.set(xlabel="epoch", ylabel="learning rate (× 0.001)", xticks=pbt.last_epoch.unique())
report.figure(
    fig,
    None,
    f"""PBT's family tree. A dashed line is a copy with a changed learning rate, and a line that
    stops is a member that was replaced. The best model, in orange, came from generation
    {pbt[pbt.ancestor].generation.max() + 1:.0f} of 5.""",
    alt="The learning rate of each member against the epoch, as a branching tree.",
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_7_search_spaces ARGS="-p dataset florence3d -p seed 1"
# ```
#
# The three searches take a few minutes. [Searching](../../book/search.md) shows how to bring your
# own space and data, resume a study, and share it between machines.
