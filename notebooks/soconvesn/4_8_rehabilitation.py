# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.8 Recognising rehabilitation exercises
#
# To finish, {cite:t}`lee2022` run [the whole framework](3_1_framework.ipynb) on four fitness
# exercises from AHA-3D. They split its 79 recordings at random into 39 for training, 20 for
# validation and 20 for testing, repeat that 100 times, and report near-perfect accuracy.
#
# We could not obtain AHA-3D. As a **stand-in**, we take 79 recordings of the four most similar
# exercises in another dataset, [UI-PRMD](../../book/data.md). Each of its recordings is a single
# repetition, far shorter than those of AHA-3D. Its ten subjects are all healthy; none is a patient.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "ui_prmd"  # or the path of your own CSV file or folder
exercises = []  # labels to keep; by default four of UI-PRMD's, or all of yours
n_recordings = 79  # at most this many; 0 for all
n_runs = None  # None takes the profile's value, below
n_recordings_all = None  # for the test on unseen people; 0 for all
seeds = 1  # for that test
n_configurations = None  # that ASHA starts
n_epochs = None
normalise = False  # True if your joints are not in metres
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import (
    RecurrenceTuner,
    SOConvESNClassifier,
    datasets,
    evaluation,
    plots,
    report,
    results,
    search,
)

plots.use_style()
pick = results.picker(profile)
n_runs = pick(n_runs, paper=100, quick=3)
n_recordings_all = pick(n_recordings_all, paper=120, quick=60)
n_configurations = pick(n_configurations, paper=64, quick=4)
n_epochs = pick(n_epochs, paper=64, quick=4)
if exercises and (unknown := set(exercises) - set(datasets.load(dataset).y)):
    raise ValueError(f"{dataset} has no recording labelled {sorted(unknown)}")
if dataset == "ui_prmd" and not exercises:
    exercises = ["sit to stand", "hurdle step", "straight leg raise", "inline lunge"]
folds = results.folds([dataset])
if profile == "quick":
    folds = folds[:2]

# %% [markdown]
# ## The paper's experiment
#
# Every run repeats the whole framework. [SORN](3_2_1_sorn.ipynb) grows a reservoir of 50 neurons
# for each of five body parts, and recurrence analysis [tunes each reservoir](4_4_tuning.ipynb).
# Then [successive halving](4_7_search_spaces.ipynb) (ASHA) tunes the convolutional network, in the
# search space of the paper's Table 3. It selects on the validation set, and the test set is scored
# once.


# %%
def choose(data, exercises, n_recordings):
    """A fixed random draw of recordings, as even across the exercises as they allow."""
    shuffled = pd.Series(data.y).sample(frac=1, random_state=0)
    shuffled = shuffled[shuffled.isin(exercises or set(data.y))]
    turn = shuffled.groupby(shuffled).cumcount().sort_values(kind="stable")
    return data.subset(np.sort(turn.index[: n_recordings or None]))


def framework(data, normalise, n_configurations, n_epochs):
    """Fig. 1: SORN, tuned by recurrence analysis, and a CNN for ASHA to tune."""
    paper = report.published["lee_loo"]
    table, n_neurons = paper["search_spaces"]["aha3d"], paper["sorn"]["n_neurons"]["aha3d"]
    settings = {"n_neurons": n_neurons, "tuner": RecurrenceTuner(), "normalise": normalise}
    model = SOConvESNClassifier.paper(data.skeleton, progress=False, **settings)
    space = table | {"learning_rate": tuple(table["learning_rate"])}
    return model, space, search.ASHA(n_configurations=n_configurations, n_epochs=n_epochs)


# %%
def deploy(dataset, seed, exercises, n_recordings, **settings):
    data = choose(datasets.load(dataset), exercises, n_recordings)
    order = np.random.default_rng(seed).permutation(len(data))
    cuts = np.round(len(data) * np.array([39, 59]) / 79).astype(int)
    train, validation, test = (data.subset(rows) for rows in np.split(order, cuts))
    result = search.tune(
        *framework(data, **settings),
        train=(train.X, train.y),
        validation=(validation.X, validation.y),
        seed=seed,
    )
    row = evaluation.outcome(test, result.best_model.predict(test.X))
    return row | {"fold": 0, "seen_people": np.isin(test.subjects, train.subjects).mean()}


# %%
settings = {"normalise": normalise, "n_configurations": n_configurations, "n_epochs": n_epochs}
points = results.grid(
    dataset=[dataset],
    seed=range(n_runs),
    exercises=[exercises],
    n_recordings=[n_recordings],
    **settings,
)
runs = results.run("rehabilitation", deploy, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
paper = report.published["lee_loo"]["rehabilitation"]
title = report.literal(datasets.TITLES.get(dataset, "your recordings"))
source = f"the stand-in ({title})" if dataset == "ui_prmd" else title
scores = 100 * runs["accuracy"]
lines = evaluation.predictions(runs)
commonest = lines.groupby("seed")["actual"].agg(lambda y: y.value_counts(normalize=True).max())
summary = {
    "Mean (%)": (paper["mean"], f"{evaluation.accuracy(runs)}"),
    "Median (%)": (paper["median"], f"{scores.median():.1f}"),
    "Standard deviation (points)": ("–", f"{scores.std():.1f}"),
    "Worst run (%)": ("–", f"{scores.min():.0f}"),
    "Runs with no mistake": (
        f"over {paper['perfect_runs_more_than']} of {paper['runs']}",
        f"{(scores == 100).sum()} of {n_runs}",
    ),
    "Mean of an earlier method (%)": (paper["baseline"], "–"),
    "Always guessing the commonest exercise (%)": ("–", f"{100 * commonest.mean():.1f}"),
}
report.table(
    pd.DataFrame(summary, index=["Published, AHA-3D", "Ours"]).T,
    None,
    f"""Our test accuracy over {n_runs} runs on {source}, beside the paper's on AHA-3D. Our mean has
    a 95% interval over people. The earlier method is the one that the paper compares itself
    with.""",
)

# %% tags=["hide-input"]
counts = pd.DataFrame(paper["confusion"], paper["exercises"], paper["exercises"]).stack()
published_pairs = counts.index.repeat(counts).to_frame()
fig, (theirs, ours) = plt.subplots(2, figsize=(3.7, 6.4))
plots.confusion(published_pairs[0], published_pairs[1], theirs, labels=paper["exercises"])
plots.confusion(lines["actual"], lines["predicted"], ours)
theirs.set(title="Published: AHA-3D", xlabel=" ")
ours.set_title(f"Ours: {datasets.TITLES.get(dataset, 'your recordings')}")
recall = 100 * lines.groupby("actual")["correct"].mean()
report.figure(
    fig,
    "Fig. 20",
    f"""Confusion matrices summed over all runs. The paper's is drawn from the counts in its text.
    Ours is from {n_runs} runs on {source}, so the two show different exercises. We are least
    accurate on “{report.literal(recall.idxmin())}”, at {recall.min():.0f}%. The paper's lowest
    accuracy on an exercise is {min(paper["class_accuracy"])}%.""",
    alt="The paper's confusion matrix of four exercises, beside ours on other recordings.",
)

fig, ax = plt.subplots(figsize=(5, 2.4))
sns.histplot(x=scores.round(), bins=np.arange(2.5 + 5 * (scores.min() // 5 - 1), 105, 5), ax=ax)
ax.set(xlabel="test accuracy (%)", ylabel="runs")
report.figure(
    fig,
    None,
    f"The test accuracies of our {n_runs} runs on {source}.",
    alt="A histogram of the runs' test accuracies.",
)

# %% [markdown]
# ## Verdicts
#
# The paper's three claims are about AHA-3D, so a stand-in can neither confirm nor refute them.

# %% tags=["remove-input"]
findings = {
    "rehabilitation": f"""On {source}, our mean accuracy is {scores.mean():.1f}% and the median
        {scores.median():.0f}%.""",
    "rehabilitation-perfect-runs": f"""On {source}, {(scores == 100).sum()} of our {n_runs} runs
        make no mistake.""",
    "rehabilitation-baseline": "We have not run the earlier method on the stand-in.",
}
if dataset == "ui_prmd":
    for claim, finding in findings.items():
        evidence = f"AHA-3D was not available. {finding}"
        report.verdict(claim, "cannot be tested", evidence, based_on=[runs])

# %% [markdown]
# ## All exercises, new people

# %% tags=["remove-input"]
report.say(
    f"""A random split of the recordings can put the same person in both the training and the test
    set. In the runs above, {100 * runs["seen_people"].mean():.0f}% of the test recordings are of
    someone whom the model saw in training."""
)

# %% [markdown]
# A clinic needs a model that works on its next patient. So we now hold out whole people, under the
# [strict protocol](../../book/protocols.md), which selects nothing on the test set. We also take
# all the exercises, which makes the task harder in a second way.


# %%
def all_exercises(dataset, fold, seed, n_recordings, **settings):
    data = choose(datasets.load(dataset), [], n_recordings)
    model, space, asha = framework(data, **settings)
    return evaluation.evaluate(model, data, fold, "strict", seed, asha, space)


# %%
points = results.grid(folds, seed=range(seeds), n_recordings=[n_recordings_all], **settings)
held_out = results.run("all_exercises", all_exercises, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
lines = evaluation.predictions(held_out)
fig, ax = plt.subplots(figsize=(5.4, 5))
plots.confusion(lines["actual"], lines["predicted"], ax)
report.figure(
    fig,
    None,
    f"""Confusion among all the exercises, on people who were not in the training set. The model
    scores {evaluation.accuracy(held_out):%}, where guessing would give
    {100 / lines["actual"].nunique():.0f}%. We test {len(lines) // seeds:,} recordings, and run each
    fold with {seeds} seed{"s" * (seeds > 1)}.""",
    alt="A confusion matrix of all the exercises, on unseen people.",
)

# %% [markdown]
# Only a test on unseen people says what to expect for a new patient. To save time, ours uses a
# small sample of the recordings, and the model may well score higher with more.
# `n_recordings_all = 0` uses them all.
#
# ## Rerun this page
#
# To run it on your own recordings, or on AHA-3D if you have it, save them as
# [a CSV file, or a folder of them](../../book/data.md#your-own-recordings). They need a subject
# column, and at least four people.
#
# ```bash
# make run NB=soconvesn/4_8_rehabilitation ARGS="-p dataset /path/to/recordings.csv -p n_runs 10"
# ```
