# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Beside other methods
#
# In their Tables 5 and 6, {cite:t}`lee2022` compare SO-ConvESN with published methods. The closest
# is ConvESN, the earlier model with random reservoirs. They find that SO-ConvESN is less accurate
# than ConvESN on MSR-Action3D, more accurate on Florence3D, and competitive overall.
#
# Accuracies from different papers rest on different recordings and protocols. So beside the
# published figures we give our own runs, all on the same splits. They include ConvESN, two general
# classifiers of time series, and [our default model](../beyond/default_model.ipynb).

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
peer_names = None
n_frames = 40  # MiniRocket and MultiRocket need recordings of one length
seeds = None
n_jobs = 1

# %%
from itertools import product

import pandas as pd

from soesn import datasets, evaluation, preprocessing, report, results

pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
peer_names = pick(peer_names, paper=["MiniRocket", "MultiRocket"], quick=["MiniRocket"])
seeds = pick(seeds, paper=3, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## Two general classifiers
#
# MiniRocket {cite:p}`dempster2021` and MultiRocket {cite:p}`tan2021` apply thousands of fixed
# convolutions to a time series, and fit a ridge classifier to the results. They need no tuning. We
# use the versions in the aeon library, with their default settings. They get the same preprocessed
# joint coordinates as SO-ConvESN, resampled to one length.


# %%
def peer(dataset, fold, seed, method, n_frames):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    panel = preprocessing.to_panel(data.X, data.skeleton, n_frames)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    predicted = model.fit(panel[train], data.y[train]).predict(panel[test])
    return evaluation.outcome(data.subset(test), predicted)


# %%
points = results.grid(folds, seed=range(seeds), method=peer_names, n_frames=[n_frames])
peers = results.run("peers", peer, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Tables 5 and 6
#
# Our other results come from the pages on [tuning by hand](4_7_baseline.ipynb),
# [the optimisers](4_7_optimisers.ipynb), [the readings of the paper](4_7_readings.ipynb),
# [the reservoirs](4_7_reservoirs.ipynb) and [ConvESN](4_7_convesn.ipynb). The names in the tables
# mean the following.
#
# - **ASHA, BO and PBT** are the three optimisers that tune SO-ConvESN's convolutional network
#   (CNN).
# - **The kindest reading** is the most accurate of the ways in which we read the paper's text. All
#   other rows use our main reading.
# - **SORN-E** tunes each reservoir by recurrence analysis.
# - **The [paper protocol](../../book/protocols.md)** picks the trial and the epoch on the test set.
#   **The strict protocol** selects nothing on the test set, so it also covers the methods that need
#   no tuning.

# %%
searches = dict(list(results.read("optimisers").groupby("method")))
kindest = results.read("reading_searches")
reservoirs = dict(list(results.read("reservoirs").groupby("reservoirs")))
convesn = results.read("convesn")

ours = {
    "SO-ConvESN-ASHA": searches["ASHA"],
    "SO-ConvESN-BO": searches["BO"],
    "SO-ConvESN-PBT": searches["PBT"],
    "SO-ConvESN-ASHA, kindest reading": kindest,
    "SO-ConvESN by hand": results.read("baseline"),
    "SORN-E with an untuned CNN": reservoirs["SORN-E"],
    "An untuned CNN with no reservoir": reservoirs["none"],
    "ConvESN": convesn.assign(protocol="paper"),
    **{name: rows.assign(protocol="strict") for name, rows in peers.groupby("method")},
    "Logistic regression": results.read("simple_baseline").assign(protocol="strict"),
    "Our default model": results.read("default_model").assign(protocol="strict"),
}


def select(method, dataset, protocol):
    rows = ours[method].merge(pd.DataFrame(folds))
    return rows[(rows.dataset == dataset) & (rows.protocol == protocol)]


# %%
paper = report.published["lee_loo"]
rivals = {"msr_action3d": paper["table5"], "florence3d": paper["table6"]}

# %% tags=["hide-input"]
labels = {"msr_action3d": "Table 5", "florence3d": "Table 6"}
for name in dataset_names:
    cited = dict(rivals.get(name, {}))
    for method, value in paper["table4"].get(name, {}).items():
        cited["SO-ConvESN by hand" if method == "baseline" else f"SO-ConvESN-{method}"] = value
    lines = {
        method: {"Published": f"{cited[method]:.2f}"} for method in sorted(cited, key=cited.get)
    }
    for method, protocol in product(ours, ["paper", "strict"]):
        if len(rows := select(method, name, protocol)):
            lines.setdefault(method, {})[f"Ours, {protocol} protocol"] = (
                f"{evaluation.accuracy(rows)}"
            )
    report.table(
        pd.DataFrame(lines).T.rename_axis("Method"),
        labels.get(name),
        f"""Accuracy in % on {report.literal(report.title(name))}. The published figures are copied
        from Lee & Loo's table, which gives each source. Ours have 95% intervals over test subjects.
        The rows with no published figure are our additions.""",
    )

# %% [markdown]
# Our default model is not the paper's, so it plays no part in the verdicts. We knew these two
# datasets when we designed it, so its scores on them may be a little optimistic.
#
# ## Verdicts
#
# Both claims are about SO-ConvESN after a search. We judge them on ASHA, the paper's best
# optimiser, under the main reading and the paper protocol. A claim that fails there is still partly
# reproduced if it holds with another optimiser or with the kindest reading.
#
# The first claim is that SO-ConvESN beats ConvESN on Florence3D, and loses to it on MSR-Action3D.
# We test the paired difference on each dataset, in the direction that the paper gives.

# %%
judged = [name for name in dataset_names if name in rivals]
ASHA, *other_forms = [method for method in ours if method.startswith("SO-ConvESN-")]


def lead(method, other, name):
    return evaluation.compare(select(method, name, "paper"), select(other, name, "paper"))


def lead_as_claimed(method):
    winner_first = {"florence3d": (method, "ConvESN"), "msr_action3d": ("ConvESN", method)}
    return {name: lead(*winner_first[name], name) for name in judged}


if judged:
    other_leads = [lead_as_claimed(method) for method in other_forms]
    versus_convesn = report.judge_difference(lead_as_claimed(ASHA), other_leads)

# %% [markdown]
# The second claim is that SO-ConvESN is "competitive". We take that to mean no more than 2 points
# below the median of the other methods in the paper's table. The paper does not mention MiniRocket
# or MultiRocket, so they play no part in this test.


# %%
def accuracies(method):
    return {name: evaluation.accuracy(select(method, name, "paper")).mean for name in judged}


medians = {name: pd.Series(rivals[name]).median() for name in judged}
if judged:
    other_scores = [accuracies(method) for method in other_forms]
    competitive = report.judge_accuracy(accuracies(ASHA), medians, other_scores)


# %% tags=["remove-input"]
def percentages(values):
    return report.on_each(judged, lambda name: f"{values[name]:.1f}%")


if judged:
    best = pd.DataFrame([accuracies(ASHA), *other_scores]).max()
    leads = report.on_each(judged, lambda name: f"{lead(ASHA, 'ConvESN', name):+z.1f} points")
    at_best = (
        f"With the best optimiser and reading for each dataset, it scores {percentages(best)}."
    )
    report.verdict(
        "versus-convesn",
        versus_convesn,
        f"""Our run of ConvESN scores {percentages(accuracies("ConvESN"))}. Tuned by ASHA,
        SO-ConvESN differs from that by {leads}. {at_best}""",
        based_on=[peers, convesn, kindest],
    )
    report.verdict(
        "competitive",
        competitive,
        f"""The median of the other methods in the paper's tables is {percentages(medians)}. Tuned
        by ASHA, our SO-ConvESN scores {percentages(accuracies(ASHA))}. {at_best}""",
        based_on=[peers, kindest],
    )

# %% [markdown]
# ## Rerun this page
#
# MiniRocket and MultiRocket need aeon, which `make test` installs. On first use it compiles its
# code, which can take a minute.
#
# ```bash
# make run NB=soconvesn/4_7_comparison ARGS="-p n_frames 64"
# ```
