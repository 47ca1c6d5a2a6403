# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 The hand-tuned baseline
#
# Before they try any optimiser, {cite:t}`lee2022` tune the CNN by hand, over 16 to 256 filters and
# learning rates from 0.001 to 0.003. That is the Baseline column of their Table 4, and the first
# test of whether SO-ConvESN, as described, works as reported.
#
# We run it under [both protocols](../../book/protocols.md), beside a baseline that has no reservoir
# and no network.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
n_filters = None  # a list of the numbers to try
learning_rates = [0.001, 0.003]
n_epochs = None
seeds = None
strict_seeds = 1  # under the strict protocol, which decides no verdict
n_jobs = 1

# %%
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from soesn import (
    SOConvESNClassifier,
    datasets,
    evaluation,
    preprocessing,
    report,
    results,
    search,
)

pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
n_filters = pick(n_filters, paper=[16, 32, 64, 128, 256], quick=[16, 32])
n_epochs = pick(n_epochs, paper=64, quick=6)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] < 2]

# %% [markdown]
# ## Tuning by hand
#
# We stand in for the hand with a grid, at a batch size of 4. Every fold picks its own best setting
# and epoch, which is the reading most generous to the paper.


# %%
def paper_model(data, **settings):
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1)
    return SOConvESNClassifier.paper(data.skeleton, input_scaling=scaling, **settings)


def hand_tuned(dataset, fold, protocol, seed, n_filters, learning_rates, n_epochs):
    data = datasets.load(dataset)
    space = {"n_filters": n_filters, "learning_rate": learning_rates}
    grid = search.GridSearch(n_epochs=n_epochs)
    return evaluation.evaluate(paper_model(data), data, fold, protocol, seed, grid, space)


# %%
strict_runs = results.grid(folds, protocol="strict", seed=range(strict_seeds), n_epochs=n_epochs)
runs = results.grid(folds, protocol="paper", seed=range(seeds), n_epochs=n_epochs) + strict_runs
points = results.grid(runs, n_filters=[n_filters], learning_rates=[learning_rates])
baseline = results.run("baseline", hand_tuned, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# To know what a score is worth, we also fit a logistic regression to the mean and the spread of
# each coordinate. It knows nothing of the order of frames, and chooses nothing.


# %%
def pose_statistics(X, skeleton):
    poses = [preprocessing.preprocess(x, skeleton) for x in X]
    return np.array([np.ravel([pose.mean(axis=0), pose.std(axis=0)]) for pose in poses])


def simple_baseline(dataset, fold, seed):
    data = datasets.load(dataset)
    features = FunctionTransformer(pose_statistics, kw_args={"skeleton": data.skeleton})
    model = make_pipeline(features, StandardScaler(), LogisticRegression(max_iter=1000))
    return evaluation.evaluate(model, data, fold, "last", seed)


# %%
points = results.grid(folds, seed=[0])
simple = results.run("simple_baseline", simple_baseline, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
published = {name: row["baseline"] for name, row in report.published["lee_loo"]["table4"].items()}
tuned = dict(list(baseline.groupby(["dataset", "protocol"])))
column = {
    title: {
        "Published": f"{published[name]:.2f}" if name in published else "–",
        "Ours, paper protocol": f"{evaluation.accuracy(tuned[name, 'paper'])}",
        "Ours, strict protocol": f"{evaluation.accuracy(tuned[name, 'strict'])}",
        "Logistic regression": f"{evaluation.accuracy(simple[simple.dataset == name])}",
    }
    for name, title in titles.items()
}
spread = evaluation.summarise(baseline, by=["dataset", "protocol"])["seed_sd"].max()
report.table(
    pd.DataFrame(column),
    "Table 4, Baseline column",
    f"""Accuracy in %, with 95% intervals over test subjects. The number of seeds is
    {seeds} under the paper protocol, where their standard deviation is at most {spread:.1f} points,
    and {strict_seeds} under the strict one.""",
)

# %% tags=["remove-input"]
optimism = {n: evaluation.compare(tuned[n, "paper"], tuned[n, "strict"]) for n in titles}
worth = report.on_each(titles, lambda name: f"{optimism[name]} points")
report.say(
    f"""The paper protocol scores higher than the strict one by {worth}. It picks on the test set,
    which flatters it. The strict protocol picks on only two people, which may cost it a little."""
)

# %% [markdown]
# ## Are the states hard to read?
#
# Later pages ask whether the distance from the paper comes from
# [how we read it](4_7_readings.ipynb), or from [self-organization](4_7_reservoirs.ipynb). Here we
# try another explanation. With so small an input scaling, the echo states are small and strongly
# correlated, and a CNN learns slowly from such inputs.
#
# So we scale the inputs to one size, and *whiten* the states: we rotate and stretch them to be
# uncorrelated and equally large. That adds no information, and it is no part of the paper. The CNN
# has 128 filters and a learning rate of 0.002.

# %%
variants = {"the main reading": {}, "whitened": {"normalise": True, "whiten": True}}


def ablation(dataset, fold, protocol, seed, variant, settings, n_epochs):
    data = datasets.load(dataset)
    model = paper_model(data, n_filters=128, learning_rate=0.002, n_epochs=n_epochs, **settings)
    return evaluation.evaluate(model, data, fold, protocol, seed)


# %%
points = [run | {"variant": v, "settings": variants[v]} for v in variants for run in strict_runs]
ablations = results.run("ablations", ablation, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
columns = {}
ablated = dict(list(ablations.groupby(["dataset", "variant"])))
for name, title in titles.items():
    plain, whitened = ablated[name, "the main reading"], ablated[name, "whitened"]
    columns[title] = {
        "The main reading's states": f"{evaluation.accuracy(plain)}",
        "Whitened states": f"{evaluation.accuracy(whitened)}",
        "Gain": f"{evaluation.compare(whitened, plain):+z.1f}",
    }
report.table(
    pd.DataFrame(columns),
    None,
    """Accuracy in % under the strict protocol, and the paired gain in points, with 95% intervals
    over test subjects. We thought of whitening knowing these two datasets, so its gain may be a
    little kind.""",
)

# %% [markdown]
# ## All twenty actions at once
#
# MSR-Action3D's three action sets have eight actions each. Many later papers use all twenty
# together, so we give that figure too, at the same fixed setting.


# %%
def all_actions(dataset, fold, protocol, seed, n_epochs):
    data = datasets.load(dataset)
    model = paper_model(data, n_filters=128, learning_rate=0.002, n_epochs=n_epochs)
    return evaluation.evaluate(model, data, data.splits("all_actions")[fold], protocol, seed)


# %%
points = results.grid(
    dataset=["msr_action3d"],
    fold=[0],
    protocol=["paper", "strict"],
    seed=range(seeds),
    n_epochs=[n_epochs],
)
twenty = results.run("all_actions", all_actions, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
scores = {protocol: evaluation.accuracy(rows) for protocol, rows in twenty.groupby("protocol")}
report.say(
    f"""On all twenty actions, SO-ConvESN scores {scores["paper"]:%} under the paper protocol, and
    {scores["strict"]:%} under the strict one."""
)

# %% [markdown]
# ## Verdict
#
# The hand-tuned model decides. Any [other reading](4_7_readings.ipynb) of the paper can earn a
# "partly".

# %% tags=["remove-input"]
if judged := [name for name in dataset_names if name in published]:
    ours = {name: evaluation.accuracy(tuned[name, "paper"]).mean for name in judged}
    crossed = results.read("readings").query("reservoir == 'sorn'")
    choices = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
    by_reading = crossed.groupby(["dataset", *choices], dropna=False).accuracy.mean()
    kindest = 100 * by_reading.groupby("dataset").max()[judged]
    report.verdict(
        "baseline-accuracy",
        report.judge_accuracy(ours, published, [kindest]),
        f"Under the paper protocol we get {report.on_each(ours, lambda n: f'{ours[n]:.1f}%')}."
        " With no tuning, the most accurate reading gives "
        f"{report.on_each(ours, lambda n: f'{kindest[n]:.1f}%')}.",
        based_on=[baseline],
    )

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment gives its cost from nothing. The quick profile trains small
# networks for a few epochs on two folds.
#
# ```bash
# make run NB=soconvesn/4_7_baseline ARGS="-p profile quick"
# ```
