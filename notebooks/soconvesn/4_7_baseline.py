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
# We run it under [both protocols](../../book/protocols.md). Then we change one thing at a time, to
# see what explains the distance from the paper.
#
# This page rests on [the literal reading](4_7_readings.ipynb) of the paper. Under it we reach the
# published figure on Florence3D, and fall far short on MSR-Action3D.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
n_filters = [16, 32, 64, 128, 256]
learning_rates = [0.001, 0.003]
n_epochs = 64
seeds = 2
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from soesn import (
    SOConvESNClassifier,
    datasets,
    evaluation,
    plots,
    preprocessing,
    report,
    results,
    search,
)

plots.use_style()
folds = results.folds(dataset_names)
if profile == "quick":
    dataset_names, folds = dataset_names[:1], results.folds(dataset_names[:1])[:2]
    n_filters, n_epochs, seeds = n_filters[:2], min(n_epochs, 6), min(seeds, 1)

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


runs = results.grid(folds, protocol=["paper", "strict"], seed=range(seeds), n_epochs=[n_epochs])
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
    f"""Accuracy in %, with 95% intervals over test subjects; the mean of {seeds} seeds. The
    standard deviation between seeds is at most {spread:.1f} points.""",
)

# %% tags=["remove-input"]
optimism = {n: evaluation.compare(tuned[n, "paper"], tuned[n, "strict"]) for n in titles}
worth = report.on_each(titles, lambda name: f"{optimism[name]} points")
report.say(f"Letting the test subjects choose is worth {worth}.")

# %% [markdown]
# ## What explains the distance?
#
# We fix 128 filters and a learning rate of 0.002, and change the reservoirs or their input.
#
# | Variant | What it asks |
# |---|---|
# | random reservoirs | Does self-organization matter? These have the full 36 or 27 neurons. |
# | no reservoir | Does any reservoir matter? The CNN reads the coordinates. |
# | mean pose removed | Would a step that the paper does not mention close the gap? |
# | random, mean pose removed | Would it, with ConvESN's kind of reservoir? |
# | padding | Do we lose by not padding? Inputs are padded with zeros to 100 frames. |
# | no pruning | Do we lose because [pruning](3_2_1_sorn.ipynb) keeps SORN below its stated size? |
# | no pruning, whitened | Are the states too small and too alike? |
#
# The last scales the inputs to one size, and *whitens* the states: it rotates and stretches them to
# be uncorrelated and equally large. It is not tuned, but we picked those steps knowing these two
# datasets, so its score may be a little kind.

# %%
variants = {"the main reading": {}, "whitened": {"normalise": True, "whiten": True}}


def ablation(dataset, fold, protocol, seed, variant, settings, n_epochs):
    data = datasets.load(dataset)
    model = paper_model(data, n_filters=128, learning_rate=0.002, n_epochs=n_epochs, **settings)
    return evaluation.evaluate(model, data, fold, protocol, seed)


# %%
strict_runs = [run for run in runs if run["protocol"] == "strict"]
points = [run | {"variant": v, "settings": variants[v]} for v in variants for run in strict_runs]
ablations = results.run("ablations", ablation, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
summary = evaluation.summarise(ablations, by=["dataset", "variant", "protocol"])
fig, axes = plt.subplots(1, len(titles), figsize=(8, 4), sharey=True, squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    rows = summary[summary.dataset == name].assign(protocol=summary.protocol + " protocol")
    plots.intervals(rows, "variant", "protocol", ax, reference=published.get(name))
    ax.set_title(title, parse_math=False)
plots.legend_below(fig)
best = summary[summary.protocol == "strict"].groupby("variant")["accuracy"].mean().idxmax()
report.figure(
    fig,
    None,
    f"""Under the strict protocol, the best variant on average is “{best}”. Lines are 95% intervals
    over test subjects.""",
    alt="""The accuracy of eight variants under both protocols, beside a line at the published
    value.""",
)

# %% [markdown]
# Those intervals are wide because people differ. Paired on the same people, the changes are
# sharper.

# %% tags=["hide-input"]
ablated = dict(list(ablations.groupby(["dataset", "protocol", "variant"])))


def change(name, variant):
    before, after = ablated[name, "strict", "the literal reading"], ablated[name, "strict", variant]
    return f"{evaluation.compare(after, before):+.1f}"


report.table(
    pd.DataFrame(
        {titles[n]: {v: change(n, v) for v in ablations.variant.unique()[1:]} for n in titles}
    ),
    None,
    "Points gained over the literal reading, under the strict protocol, with 95% intervals.",
)

# %% [markdown]
# - **The reservoirs cost accuracy.** The same CNN does better on the bare coordinates, on both
#   datasets.
# - **Under this reading, self-organization does not help.** On MSR-Action3D random reservoirs are
#   clearly better than SORN's, and switching off the pruning closes about half of that gap. On
#   Florence3D we cannot tell them apart. [A later page](4_7_reservoirs.ipynb) asks this question of
#   more people, and under other readings.
# - **The information is there, but hard to read.** The states are small and nearly collinear.
#   Whitening the unpruned reservoirs wins most of the loss back.
# - **Mean pose and padding cut both ways.** Each helps on MSR-Action3D, and neither on Florence3D.
#
# The paper's spectral radius is a further cost on MSR-Action3D, which [§4.4](4_4_tuning.ipynb)
# measures.
#
# No variant reaches the published figure on MSR-Action3D, even under the paper protocol.
# [Our default model](../beyond/default_model.ipynb) changes much more, and comes closer.
#
# ## All twenty actions at once
#
# MSR-Action3D's three action sets have eight actions each. Many later papers use all twenty
# together, so we give that figure too, at the same fixed setting.


# %%
def all_actions(dataset, fold, protocol, seed, n_epochs):
    data = datasets.load(dataset)
    model = paper_model(data, n_filters=128, learning_rate=0.002, n_epochs=n_epochs)
    return evaluation.evaluate(model, data, data.splits("all_actions")[fold], protocol, seed)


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
    f"""It scores {scores["paper"]:%} under the paper protocol, and {scores["strict"]:%} under the
    strict one."""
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
    choices = ["distance", "pruning", "pad_to", "rescale", "origin", "remove_mean_pose"]
    by_reading = crossed.groupby(["dataset", *choices], dropna=False).accuracy.mean()
    kindest = 100 * by_reading.groupby("dataset").max()[judged]
    report.verdict(
        "baseline-accuracy",
        report.judge_accuracy(ours, published, [kindest]),
        f"Under the paper protocol we get {report.on_each(ours, lambda n: f'{ours[n]:.1f}%')}."
        " This rests on the literal reading. With no tuning, the most accurate reading gives "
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
