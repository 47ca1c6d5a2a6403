# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Does self-organization help?
#
# ConvESN feeds the states of random reservoirs to a convolutional network (CNN). {cite:t}`lee2022`
# replace those reservoirs by self-organizing ones, which [SORN](3_2_1_sorn.ipynb) grows from the
# data. They then [tune each reservoir](4_4_tuning.ipynb) by recurrence analysis, and call the
# result SORN-E. They never run the same network with and without these steps. We do, and ask three
# questions:
#
# 1. Are SORN's reservoirs more accurate than random ones?
# 2. Are they more accurate than no reservoir at all?
# 3. Is SORN-E more accurate than SORN with the paper's fixed input scaling and spectral radius?
#
# MSR-Action3D's standard split tests only five people, which is too few to settle such questions.
# So we add other splits of its ten people, and a third dataset, UTKinect. The model follows
# [our main reading](4_7_readings.ipynb) of the paper, except where we name another.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
reading = {}  # settings of the paper's model that replace those of the main reading
kind_reading = {  # the most accurate reading on MSR-Action3D
    "distance": "squared",
    "pruning": None,
    "top_up": False,
    "pad_to": None,
    "rescale": "coordinate",
    "remove_mean_pose": True,
}
n_splits = None  # other splits of MSR-Action3D's people
n_epochs = None
seeds = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import RecurrenceTuner, SOConvESNClassifier, datasets, evaluation, plots, report, results

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(
    dataset_names, paper=["msr_action3d", "florence3d", "utkinect"], quick=["msr_action3d"]
)
n_splits = pick(n_splits, paper=10, quick=1)
n_epochs = pick(n_epochs, paper=64, quick=3)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## Four models
#
# The models differ only in their reservoirs. All four have the same CNN, at one fixed setting from
# the paper's range.
#
# - **SORN** has the input scaling and the spectral radius that the paper states.
# - **SORN-E** tunes those two values for each body part, on the training recordings.
# - **Random reservoirs** have the paper's number of neurons, input scaling and spectral radius.
# - With **no reservoir**, the CNN reads the joint coordinates directly.


# %%
def make_model(data, reservoirs, **settings):
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1)
    fixed = {"input_scaling": scaling, "n_filters": 128, "learning_rate": 0.002}
    kinds = {
        "SORN": {"reservoir": "sorn"},
        "SORN-E": {"reservoir": "sorn", "tuner": RecurrenceTuner()},
        "random": {"reservoir": "random"},
        "none": {"reservoir": None},
    }
    return SOConvESNClassifier.paper(data.skeleton, **fixed | kinds[reservoirs] | settings)


def standard_split(dataset, fold, protocol, seed, reservoirs, reading, n_epochs):
    data = datasets.load(dataset)
    model = make_model(data, reservoirs, n_epochs=n_epochs, **reading)
    return evaluation.evaluate(model, data, fold, protocol, seed)


# %% [markdown]
# Every dataset is run under the [paper protocol](../../book/protocols.md), in which the epoch is
# picked on the test set. The paper's two benchmarks are also run under the strict protocol, in
# which it is picked on a validation set.

# %%
table4 = report.published["lee_loo"]["table4"]
kinds = ["SORN", "SORN-E", "random", "none"]
models = {"reservoirs": kinds, "reading": [reading], "n_epochs": n_epochs}
benchmarks = [fold for fold in folds if fold["dataset"] in table4]
runs = results.grid(folds, protocol="paper") + results.grid(benchmarks, protocol="strict")
points = results.grid(runs, seed=range(seeds), **models)
standard = results.run("reservoirs", standard_split, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Other splits of MSR-Action3D
#
# We divide the ten people at random into two groups of five. Each group is tested once while the
# other trains, so that after every two splits everyone has been tested equally often. Each split
# has its own seed, and is run on all three of the dataset's action sets.
#
# To be fair to SORN, we also run these splits under the *kindest* reading of the paper, the one
# that was most accurate on the standard split. Under that reading, some of SORN's reservoirs have
# fewer neurons than the random ones.


# %%
def other_split(dataset, split, action_set, seed, reservoirs, reading, n_epochs):
    data = datasets.load(dataset)
    members = np.union1d(*data.splits()[action_set])
    people = np.random.default_rng(split // 2).permutation(np.unique(data.subjects))
    tested = np.isin(data.subjects[members], people[split % 2 :: 2])
    model = make_model(data, reservoirs, n_epochs=n_epochs, **reading)
    return evaluation.evaluate(model, data, (members[~tested], members[tested]), "paper", seed)


# %%
splits = [{"split": split, "seed": split} for split in range(n_splits)]
both_readings = models | {"reading": [reading, kind_reading]}
points = results.grid(splits, dataset="msr_action3d", action_set=range(3), **both_readings)
others = results.run("reservoirs_other_splits", other_split, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## The accuracies

# %%
OTHER, KINDEST = "MSR-Action3D, other splits", "MSR-Action3D, other splits, kindest reading"
standard_tests = standard.assign(test=standard.dataset.map(report.title))
other_tests = others.assign(
    test=[OTHER if used == reading else KINDEST for used in others.reading],
    fold=3 * others.split + others.action_set,  # a number for each pair of split and action set
    protocol="paper",
)
tidy = pd.concat([standard_tests, other_tests])
rows = dict(list(tidy.groupby(["protocol", "test", "reservoirs"], sort=False)))
accuracies = {key: evaluation.accuracy(group) for key, group in rows.items()}

# %% tags=["remove-input"]
lines = {
    (protocol, test): {kind: f"{accuracies[protocol, test, kind]}" for kind in kinds}
    for protocol, test, _ in sorted(rows, key=lambda key: key[0])
}
by_test = pd.DataFrame(lines).T.rename(columns={"random": "Random", "none": "No reservoir"})
report.table(
    by_test.rename_axis(["Protocol", "Tested on"]),
    None,
    "Accuracy in % with each kind of reservoir, with 95% intervals over the test subjects.",
)

# %% [markdown]
# ## The differences
#
# The intervals above are wide because some people's actions are much harder to recognise than
# others'. That affects all four models alike, so it largely cancels when we compare two models on
# the same people.

# %%
questions = [("SORN", "random"), ("SORN", "none"), ("SORN-E", "SORN")]
tests = tidy.test.unique()
leads = {}
for first, second in questions:
    for test in tests:
        pair = rows["paper", test, first], rows["paper", test, second]
        leads[test, first, second] = evaluation.compare(*pair)

# %% tags=["hide-input"]
names = {"random": "random reservoirs", "none": "no reservoir"}
differences = pd.DataFrame(
    {"test": test, "question": f"{first} minus {names.get(second, second)}", **lead._asdict()}
    for (test, first, second), lead in leads.items()
)
fig, ax = plt.subplots(figsize=(5.6, 4.4))
wrapped = differences.assign(question=differences.question.str.replace(" minus ", " minus\n"))
label = "difference in accuracy (percentage points)"
plots.intervals(wrapped, "question", "test", ax, value="mean", xlabel=label)
ax.axvline(0, color="#333333", lw=1)
plots.legend_below(fig, ncols=2)
report.figure(
    fig,
    None,
    """Paired differences in accuracy under the paper protocol, with 95% intervals over the test
    subjects. To the right of zero, the first model is the more accurate one.""",
    alt="For each of three comparisons, a dot on an interval for each dataset, around a zero line.",
)


# %% tags=["remove-input"]
def listed(items):
    return f"{', '.join(items[:-1])}{' and ' * (len(items) > 1)}{items[-1]}"


def answer(first, second):
    places = {
        "MSR-Action3D": "the standard split of MSR-Action3D",
        OTHER: "the other splits of MSR-Action3D",
        KINDEST: "the other splits under the kindest reading",
    }
    better, worse, unclear = [], [], []
    for test in tests:
        lead = leads[test, first, second]
        finding = better if lead.low > 0 else worse if lead.high < 0 else unclear
        finding.append(f"on {places.get(test, report.literal(test))}")
    sentences = [
        f"{first} is clearly {how} accurate {listed(where)}."
        for how, where in [("more", better), ("less", worse)]
        if where
    ]
    if unclear:
        where = "the other tests" if sentences else "any of these tests"
        sentences.append(f"There is no clear difference in {where}.")
    return f"**{first} against {names.get(second, second)}.** {' '.join(sentences)}"


report.say("We call a difference *clear* if its interval excludes zero. The answers are these.")
report.say("\n".join(f"{n}. {answer(*question)}" for n, question in enumerate(questions, start=1)))
numbers = differences.assign(lead=[f"{lead:+z.1f}" for lead in leads.values()])
numbers = numbers.pivot(index="test", columns="question", values="lead")
report.table(
    numbers.loc[tests, differences.question.unique()].rename_axis("Tested on"),
    None,
    "The differences of the figure above, in percentage points, with their 95% intervals.",
)

# %% [markdown]
# ## How much does the split matter?
#
# The published accuracy on MSR-Action3D comes from one split of its people. Here is how much ours
# varies from split to split.

# %% tags=["hide-input"]
on_msr = tidy[
    (tidy.dataset == "msr_action3d") & (tidy.protocol == "paper") & (tidy.test != KINDEST)
]
by_split = on_msr.fillna({"split": -1}).groupby(["reservoirs", "split"], sort=False).accuracy.mean()
by_split = (100 * by_split).reset_index().replace({"reservoirs": names})
by_split["split"] = np.where(by_split.split < 0, "the standard split", "another split")
fig, ax = plt.subplots(figsize=(5.8, 2.9))
order = ["the standard split", "another split"]
sns.stripplot(
    by_split,
    x="accuracy",
    y="reservoirs",
    hue="split",
    hue_order=order,
    dodge=True,
    jitter=False,
    ax=ax,
)
ax.axvline(table4["msr_action3d"]["baseline"], color="#333333", ls="--", lw=1, label="published")
ax.set(xlabel="accuracy (%)", ylabel=None)
plots.legend_below(fig)
grown = by_split.query("reservoirs == 'SORN' and split == 'another split'").accuracy
report.figure(
    fig,
    None,
    f"""Accuracy on MSR-Action3D for each split of its people, as a mean over the action sets. On
    the other splits, the model with SORN scores from {grown.min():.1f}% to {grown.max():.1f}%. The
    published figure is that of the hand-tuned model on the standard split.""",
    alt="For each kind of reservoir, a row of dots with one dot for each split.",
)

# %% [markdown]
# ## Verdict
#
# The paper's own claim about SORN-E is an accuracy, the Baseline column of its Table 4. The authors
# ran SORN-E's tuning once, and then fixed the input scaling and the spectral radius.
# [The baseline's page](4_7_baseline.ipynb) judges the model with those fixed values. Here we judge
# the model that runs the tuning itself, for every fold and body part.
#
# It must be at most 2 points below the published accuracy, on the standard splits and under the
# paper protocol. The paper also tuned its CNN by hand, while ours has one fixed setting.

# %%
judged = [name for name in dataset_names if name in table4]
ours = {name: accuracies["paper", report.title(name), "SORN-E"].mean for name in judged}
published = {name: table4[name]["baseline"] for name in judged}
outcome = report.judge_accuracy(ours, published) if judged else None

# %% tags=["remove-input"]
if judged:
    report.verdict(
        "sorn-e-accuracy",
        outcome,
        f"""With reservoirs tuned by SORN-E, an untuned CNN, and the epoch picked on the test
        set, our SO-ConvESN scores
        {report.on_each(judged, lambda name: f"{ours[name]:.1f}%")}.""",
        based_on=[standard],
    )

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment says how long it takes to compute from scratch. `reading` takes any
# settings of the paper's model, so the second command asks the same questions without padding.
#
# ```bash
# make run NB=soconvesn/4_7_reservoirs ARGS="-p profile quick"
# make run NB=soconvesn/4_7_reservoirs ARGS="-p profile quick -y 'reading: {pad_to: null}'"
# ```
