# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Beside other methods
#
# Tables 5 and 6 of {cite:t}`lee2022` set SO-ConvESN among published methods. It trails ConvESN on
# MSR-Action3D, beats it on Florence3D, and is called competitive.
#
# Figures from different papers rest on different recordings and protocols. So beside the cited rows
# we put rows that we ran ourselves, on the same splits: ConvESN, two general classifiers of time
# series that need no tuning, and [our default model](../beyond/default_model.ipynb).
#
# [The page on readings](4_7_readings.ipynb) defines the main reading of the paper, which we follow
# unless a row names the kindest.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
peer_names = None
n_frames = 40  # the peers need recordings of one length
seeds = None
n_jobs = 1

# %%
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
# ## The peers
#
# MiniRocket {cite:p}`dempster2021` and MultiRocket {cite:p}`tan2021` apply thousands of fixed
# convolutions and fit a ridge classifier. We use aeon's versions with their defaults, on the same
# preprocessed joints, stretched to one length. They choose nothing on the test subjects, so their
# scores are strict ones.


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
# The other rows of ours come from the pages on [the baseline](4_7_baseline.ipynb),
# [the optimisers](4_7_optimisers.ipynb), [the readings](4_7_readings.ipynb),
# [the reservoirs](4_7_reservoirs.ipynb) and [ConvESN](4_7_convesn.ipynb).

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
    "SORN-E, no search": reservoirs["SORN-E"],
    "The same CNN with no reservoir": reservoirs["none"],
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
        cited["SO-ConvESN" if method == "baseline" else f"SO-ConvESN-{method}"] = value
    lines = {("Cited", m): {"Cited": f"{cited[m]:.2f}"} for m in sorted(cited, key=cited.get)}
    for method in ours:
        runs = {f"{p.title()} protocol": select(method, name, p) for p in ("paper", "strict")}
        scores = {p: f"{evaluation.accuracy(rows)}" for p, rows in runs.items() if len(rows)}
        lines |= {("Our runs", method): scores} if scores else {}
    report.table(
        pd.DataFrame(lines).T.rename_axis(["", "Method"]),
        labels.get(name),
        f"""{report.literal(report.title(name))}, accuracy in %. The cited figures are copied from
        Lee & Loo's table, which gives each source. Ours have 95% intervals over test subjects.""",
    )

# %% [markdown]
# The default model is not the paper's, so it plays no part in the verdicts. We designed it knowing
# these two datasets, and its lead over the peers may be a little kind.
#
# ## Verdicts
#
# Both claims are about SO-ConvESN after a search, so we judge the paper's best form, ASHA, under
# the main reading and the paper protocol. Any other tuned form or reading can earn a "partly".
#
# For ConvESN the test is the paired difference, in the direction that the paper gives for each
# dataset. For "competitive", the model must come within two points of the median of the other
# methods in the paper's table. The paper does not name the Rockets, so they play no part in it.

# %%
judged = [name for name in dataset_names if name in rivals]
first, *other_forms = [method for method in ours if method.startswith("SO-ConvESN-")]


def lead_as_claimed(method):
    leads = {}
    for name in judged:
        pair = [select(method, name, "paper"), select("ConvESN", name, "paper")]
        leads[name] = evaluation.compare(*(pair if name == "florence3d" else reversed(pair)))
    return leads


def accuracies(method):
    return {name: evaluation.accuracy(select(method, name, "paper")).mean for name in judged}


medians = {name: pd.Series(rivals[name]).median() for name in judged}

# %% tags=["remove-input"]
if judged:
    scores, other_scores = accuracies(first), [accuracies(method) for method in other_forms]
    best, theirs = pd.DataFrame([scores, *other_scores]).max(), accuracies("ConvESN")
    lead = {
        name: evaluation.compare(select(first, name, "paper"), select("ConvESN", name, "paper"))
        for name in judged
    }
    report.verdict(
        "versus-convesn",
        report.judge_difference(lead_as_claimed(first), [lead_as_claimed(m) for m in other_forms]),
        f"""Under the main reading, SO-ConvESN with ASHA minus our run of ConvESN is
        {report.on_each(judged, lambda name: f"{lead[name]:+z.1f} points")}. The best form
        that we ran scores
        {report.on_each(judged, lambda name: f"{best[name]:.1f}%")}, where ConvESN scores
        {" and ".join(f"{value:.1f}%" for value in theirs.values())}.""",
        based_on=[peers, convesn, kindest],
    )
    report.verdict(
        "competitive",
        report.judge_accuracy(scores, medians, other_scores),
        f"""The median of the other methods in the paper's tables is
        {report.on_each(judged, lambda name: f"{medians[name]:.1f}%")}. Under the main reading,
        SO-ConvESN with ASHA scores {report.on_each(judged, lambda name: f"{scores[name]:.1f}%")}.
        The best form that we ran scores
        {report.on_each(judged, lambda name: f"{best[name]:.1f}%")}.""",
        based_on=[peers, kindest],
    )

# %% [markdown]
# ## Rerun this page
#
# The peers need aeon, which `make test` installs. It compiles for about half a minute on first use.
#
# ```bash
# make run NB=soconvesn/4_7_comparison ARGS="-p n_frames 64"
# ```
