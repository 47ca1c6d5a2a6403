# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 The hand-tuned baseline
#
# Before they try any optimiser, {cite:t}`lee2022` tune the convolutional network (CNN) of
# [SO-ConvESN](3_1_framework.ipynb) by hand, over 16 to 256 filters and learning rates from 0.001 to
# 0.003. The result is the Baseline column of their Table 4. It is our first test of whether the
# model, as they describe it, is as accurate as they report.
#
# We score it under [two protocols](../../book/protocols.md). The *paper protocol* picks the best
# setting and epoch on the test set, as the paper appears to do. The *strict protocol* picks them on
# a separate validation set.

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

from soesn import SOConvESNClassifier, datasets, evaluation, preprocessing, report, results, search

pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
n_filters = pick(n_filters, paper=[16, 32, 64, 128, 256], quick=[16, 32])
n_epochs = pick(n_epochs, paper=64, quick=6)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## Tuning by hand
#
# The paper does not list the settings that it tried, so we search a grid between its limits, at a
# batch size of 4. The best setting and epoch are picked separately for each fold. That is the most
# generous way to read the paper.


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
# For a point of reference, we also fit a logistic regression to the mean and the standard deviation
# of each joint coordinate. It ignores the order of the frames, and we do not tune it.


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

# %%
published = {name: row["baseline"] for name, row in report.published["lee_loo"]["table4"].items()}
tuned = dict(list(baseline.groupby(["dataset", "protocol"])))

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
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
between = f" The standard deviation between seeds is at most {spread:.1f} points." * (seeds > 1)
report.table(
    pd.DataFrame(column),
    "Table 4, Baseline column",
    f"""Accuracy in %, with 95% intervals over test subjects. We ran {seeds}
    seed{"s" * (seeds > 1)} under the paper protocol and {strict_seeds} under the strict
    one.{between}""",
)

# %% tags=["remove-input"]
optimism = {n: evaluation.compare(tuned[n, "paper"], tuned[n, "strict"]) for n in titles}
difference = report.on_each(titles, lambda name: f"{optimism[name]} points")
report.say(
    f"""Accuracy is higher under the paper protocol than under the strict one by {difference}.
    Picking on the test set makes the first too high. The second may be a little low, since its
    validation set has only two people."""
)

# %% [markdown]
# ## Are the echo states hard to learn from?
#
# Later pages ask whether we fall short of the paper because of
# [how we read its text](4_7_readings.ipynb), or because of
# [its self-organizing reservoirs](4_7_reservoirs.ipynb). Here we try a third explanation. The CNN's
# inputs are the *echo states*, the values of the reservoirs' neurons. With the paper's small input
# scaling they are small and strongly correlated, and a CNN learns slowly from such inputs.
#
# To test that, we normalise the size of the reservoirs' inputs, and *whiten* the states: we rotate
# and stretch them until they are uncorrelated and have equal variance. This adds no information,
# and the paper does not do it. We compare the result with our *main reading* of the paper, which is
# the model used above. In both, the CNN has 128 filters and a learning rate of 0.002.

# %%
variants = {"the main reading": {}, "whitened": {"normalise": True, "whiten": True}}


def ablation(dataset, fold, protocol, seed, variant, settings, n_epochs):
    data = datasets.load(dataset)
    model = paper_model(data, n_filters=128, learning_rate=0.002, n_epochs=n_epochs, **settings)
    return evaluation.evaluate(model, data, fold, protocol, seed)


# %%
points = []
for variant, settings in variants.items():
    points += results.grid(strict_runs, variant=variant, settings=settings)
ablations = results.run("ablations", ablation, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
columns = {}
ablated = dict(list(ablations.groupby(["dataset", "variant"])))
for name, title in titles.items():
    plain, whitened = ablated[name, "the main reading"], ablated[name, "whitened"]
    columns[title] = {
        "States as in the paper": f"{evaluation.accuracy(plain)}",
        "Whitened states": f"{evaluation.accuracy(whitened)}",
        "Gain from whitening": f"{evaluation.compare(whitened, plain):+z.1f}",
    }
report.table(
    pd.DataFrame(columns),
    None,
    """Accuracy in % under the strict protocol, and the paired gain in points, with 95% intervals
    over test subjects. We knew these two datasets when we chose to try whitening, so its gain may
    be a little optimistic.""",
)

# %% [markdown]
# ## All twenty actions at once
#
# The paper's figure for MSR-Action3D is a mean over three *action sets* of eight actions each. Many
# later papers classify all twenty actions at once, so we give that figure too. The CNN again has
# 128 filters and a learning rate of 0.002.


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
    {scores["strict"]:%} under the strict one. The brackets hold 95% intervals."""
)

# %% [markdown]
# ## Verdict
#
# Under the paper protocol, the hand-tuned model must be at most 2 points below the published
# accuracy. If it misses that on both datasets, the claim still counts as partly reproduced when
# [another reading of the paper](4_7_readings.ipynb) comes that close.

# %%
judged = [name for name in dataset_names if name in published]
ours = {name: evaluation.accuracy(tuned[name, "paper"]).mean for name in judged}

readings = results.read("readings").query("reservoir == 'sorn'")
choices = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
by_reading = 100 * readings.groupby(["dataset", *choices], dropna=False).accuracy.mean()
best_reading = by_reading.groupby("dataset").max()[judged]

outcome = report.judge_accuracy(ours, published, [best_reading]) if judged else None

# %% tags=["remove-input"]
if judged:
    report.verdict(
        "baseline-accuracy",
        outcome,
        f"""With the setting and the epoch picked on the test set, our hand-tuned SO-ConvESN scores
        {report.on_each(judged, lambda name: f"{ours[name]:.1f}%")}. Our most accurate reading of
        the paper, with an untuned CNN, scores
        {report.on_each(judged, lambda name: f"{best_reading[name]:.1f}%")}.""",
        based_on=[baseline],
    )

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment says how long it takes to compute from scratch. The quick profile
# trains small networks for a few epochs on one fold.
#
# ```bash
# make run NB=soconvesn/4_7_baseline ARGS="-p profile quick"
# ```
