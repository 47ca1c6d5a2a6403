# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Which search is best?
#
# {cite:t}`lee2022` tune the convolutional network (CNN) of SO-ConvESN with
# [three optimisers](4_7_search_spaces.ipynb), and find that each beats
# [tuning by hand](4_7_baseline.ipynb). On both datasets they rank successive halving (ASHA) first,
# Bayesian optimisation (BO) second, and population-based training (PBT) third. Their Table 4 gives
# one accuracy for each, with no measure of uncertainty.
#
# We repeat the searches with the paper's budgets, where it gives them. It does not say how many
# configurations ASHA starts, and our small number may put ASHA at a disadvantage.
#
# We also ask how much of a gain is due to the optimiser, and how much to picking the best trial on
# the test set. Our *paper protocol* picks it there, as the paper appears to do. Our *strict
# protocol* picks it on [a separate validation set](../../book/protocols.md).

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
bo_runs = None  # independent runs of five trials each, for each seed
asha_configurations = None
pbt_members = None
random_trials = 0  # of random search, a control that the paper does not have
n_epochs = None  # at least 5, for PBT's generations
seeds = None
bo_seeds = 1  # BO costs more than all the other searches together
pbt_seeds = 1
strict_methods = ["ASHA"]  # the optimisers that also run under the strict protocol
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results, search

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
bo_runs = pick(bo_runs, paper=25, quick=1)
asha_configurations = pick(asha_configurations, paper=64, quick=4)
pbt_members = pick(pbt_members, paper=10, quick=3)
n_epochs = pick(n_epochs, paper=64, quick=5)
seeds = pick(seeds, paper=2, quick=1)
sizes = {"BO": bo_runs, "ASHA": asha_configurations, "PBT": pbt_members, "random": random_trials}
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## The experiment
#
# Each fold gets its own search, in the paper's search space for that dataset. `size` is the
# optimiser's budget: BO's runs, ASHA's configurations or PBT's networks.


# %%
def search_once(dataset, fold, protocol, seed, method, size, n_epochs):
    data = datasets.load(dataset)
    paper = report.published["lee_loo"]
    table = paper["search_spaces"].get(dataset, paper["search_spaces"]["msr_action3d"])
    space = table | {"learning_rate": tuple(table["learning_rate"])}
    scaling = paper["reservoir"]["input_scaling"].get(dataset, 0.1)
    model = SOConvESNClassifier.paper(data.skeleton, input_scaling=scaling, n_filters=256)
    optimiser = {
        "BO": search.BayesianOptimisation(n_runs=size, n_epochs=n_epochs),
        "ASHA": search.ASHA(n_configurations=size, n_epochs=n_epochs),
        "PBT": search.PBT(n_members=size, n_epochs=n_epochs),
        "random": search.RandomSearch(n_trials=size, n_epochs=n_epochs),
    }[method]
    return evaluation.evaluate(model, data, fold, protocol, seed, optimiser, space)


# %% [markdown]
# The paper's BO is the best of 25 independent runs. Under the paper protocol the best run is picked
# on the test set. Once a run labels every test recording correctly, no later run can beat it, so we
# skip the rest.


# %%
def optimise(dataset, fold, protocol, seed, method, size, n_epochs):
    if (method, protocol) != ("BO", "paper"):
        return search_once(dataset, fold, protocol, seed, method, size, n_epochs)
    runs = []
    for run_seed in range(seed * size, (seed + 1) * size):
        runs.append(search_once(dataset, fold, protocol, run_seed, method, 1, n_epochs))
        if runs[-1]["accuracy"] == 1:
            break
    trials = {
        column: [value for run in runs for value in run[column]]
        for column in ("trial_epochs", "trial_accuracy")
    }
    return max(runs, key=lambda run: run["accuracy"]) | trials


# %%
points = []
for method, size in sizes.items():
    protocols = ["paper", "strict"] if method in strict_methods else ["paper"]
    n_seeds = {"BO": bo_seeds, "PBT": pbt_seeds}.get(method, seeds)
    budget = {"method": method, "size": size, "n_epochs": n_epochs}
    if size:
        points += results.grid(folds, protocol=protocols, seed=range(n_seeds), **budget)
searches = results.run("optimisers", optimise, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The baseline is tuning by hand, for which we search [a grid of settings](4_7_baseline.ipynb). To
# be a fair comparison it must train for as many epochs as the optimisers do. We use the book's
# stored results where they fit, and otherwise run the grid here.


# %%
def tune_by_hand(dataset, fold, protocol, seed, n_epochs):
    data = datasets.load(dataset)
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(dataset, 0.1)
    model = SOConvESNClassifier.paper(data.skeleton, input_scaling=scaling)
    space = {"n_filters": [16, 32, 64, 128, 256], "learning_rate": [0.001, 0.003]}
    grid = search.GridSearch(n_epochs=n_epochs)
    return evaluation.evaluate(model, data, fold, protocol, seed, grid, space)


# %%
same_epochs = pd.DataFrame(results.grid(folds, n_epochs=n_epochs))
by_hand = results.read("baseline").merge(same_epochs)
if lacking := [point for point in folds if point["dataset"] not in set(by_hand.dataset)]:
    points = results.grid(lacking, protocol="paper", seed=range(seeds), n_epochs=n_epochs)
    points += results.grid(lacking, protocol="strict", seed=0, n_epochs=n_epochs)
    computed = results.run("baseline_for_searches", tune_by_hand, points, n_jobs)
    by_hand = pd.concat([by_hand, computed])

table = pd.concat([by_hand.assign(method="baseline"), searches])
rows = dict(list(table.groupby(["dataset", "protocol", "method"])))
optimisers = [method for method, size in sizes.items() if size]
published = report.published["lee_loo"]["table4"]

# %% [markdown]
# ## Table 4

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
paper_runs = report.published["lee_loo"]["optimisers"]["BO"]["runs"]
n_seeds = searches.groupby("method", sort=False).seed.nunique()
NAMES = {"baseline": "tuning by hand", "random": "random search"}


def listed(items):
    return f"{', '.join(items[:-1])}{' and ' * (len(items) > 1)}{items[-1]}"


def seeds_of(methods):
    counts = [f"{n_seeds[m]} seed{'s' * int(n_seeds[m] > 1)} of {NAMES.get(m, m)}" for m in methods]
    return f"We ran {listed(counts)}."


bo_budget = f"BO makes {bo_runs} of the paper's {paper_runs} runs."
if bo_runs == paper_runs:
    bo_budget = f"BO makes {paper_runs} runs, as in the paper."


def score(name, protocol, method):
    found = rows.get((name, protocol, method))
    return "–" if found is None else f"{evaluation.accuracy(found)}"


for name, title in titles.items():
    lines = [
        {
            "Method": NAMES.get(method, method),
            "Published": published.get(name, {}).get(method),
            "Ours, paper protocol": score(name, "paper", method),
            "Ours, strict protocol": score(name, "strict", method),
        }
        for method in ["baseline", *optimisers]
    ]
    report.table(
        pd.DataFrame(lines),
        "Table 4",
        f"""{report.literal(title)}: accuracy in %, with 95% intervals over test subjects.
        {bo_budget} {seeds_of(optimisers)} A dash marks what we did not run.""",
    )

# %% [markdown]
# ## At equal cost
#
# The optimisers differ greatly in cost, which we count in epochs of training. To compare them at
# equal cost, we follow the best accuracy that each has found so far.


# %%
def best_so_far(row, budgets):
    """One search's best accuracy in %, among the trials that finish within each budget."""
    n_finished = np.searchsorted(np.cumsum(row.trial_epochs), budgets, side="right")
    running_best = np.fmax.accumulate([np.nan, *row.trial_accuracy])
    return 100 * running_best[n_finished]


curves = []
on_test = searches[searches.protocol == "paper"]
for (name, method), searched in on_test.groupby(["dataset", "method"], sort=False):
    spent = searched.trial_epochs.map(sum).max()
    budgets = np.geomspace(min(n_epochs, spent), spent, 60)
    best = np.mean([best_so_far(row, budgets) for row in searched.itertuples()], axis=0)
    curve = pd.DataFrame({"epochs": budgets, "best": best})
    curves.append(curve.assign(dataset=name, method=method))
curves = pd.concat(curves, ignore_index=True)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(titles), figsize=(6, 3.2), squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    some = curves[curves.dataset == name]
    sns.lineplot(some, x="epochs", y="best", hue="method", style="method", errorbar=None, ax=ax)
    ax.set(xscale="log", xlabel="epochs trained on one fold", ylabel="best accuracy so far (%)")
    ax.set_title(title, parse_math=False)
    ax.grid()
plots.legend_below(fig)
cost = curves.groupby("method").epochs.max().sort_values()
report.figure(
    fig,
    None,
    f"""The best test accuracy so far, as a mean over folds and seeds, under the paper protocol. A
    whole search trains at most
    {listed([f"{epochs:,.0f} epochs with {method}" for method, epochs in cost.items()])}.""",
    alt="The best accuracy so far against the epochs trained, with a line for each optimiser.",
)

# %% [markdown]
# ## How much comes from selecting on the test set?
#
# Under the paper protocol, a search scores the test set after every epoch of every trial, and
# reports the highest score. That maximum rises with the number of trials, even if no model is
# better than another. The strict protocol runs the same search, but selects on a validation set.
# The difference between the two protocols estimates how optimistic the first is.


# %% tags=["hide-input"]
def optimism(name, method):
    return evaluation.compare(rows[name, "paper", method], rows[name, "strict", method])


under_both = ["baseline", *(method for method in optimisers if method in strict_methods)]
gaps = {
    title: {NAMES.get(method, method): f"{optimism(name, method):+.1f}" for method in under_both}
    for name, title in titles.items()
}
report.table(
    pd.DataFrame(gaps).rename_axis("Method"),
    None,
    """Accuracy under the paper protocol minus that under the strict protocol, in percentage points,
    with 95% intervals over test subjects.""",
)

# %% [markdown]
# ## Do the optimisers beat tuning by hand?
#
# We compare each optimiser with the baseline under the same protocol, on the same test subjects.


# %%
def lead(name, method, other, protocol="paper"):
    return evaluation.compare(rows[name, protocol, method], rows[name, protocol, other])


gains = []
for name, protocol, method in searches.groupby(["dataset", "protocol", "method"]).groups:
    gain = lead(name, method, "baseline", protocol)
    gains.append({"dataset": name, "protocol": protocol, "method": method, **gain._asdict()})
gains = pd.DataFrame(gains)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(titles), figsize=(6, 2.8), sharex=True, sharey=True, squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    some = gains[gains.dataset == name].assign(protocol=lambda some: some.protocol + " protocol")
    plots.intervals(some, "method", "protocol", ax, value="mean", xlabel="gain (percentage points)")
    ax.axvline(0, color="#333333", lw=1)
    ax.set_title(title, parse_math=False)
plots.legend_below(fig)
counts = [
    f"""Under the {protocol} protocol, the mean gain is positive in {(some["mean"] > 0).sum()} of
    {len(some)} comparisons, and the whole interval in {(some.low > 0).sum() or "none"}."""
    for protocol, some in gains.groupby("protocol")
]
report.figure(
    fig,
    None,
    f"""Each optimiser's gain in accuracy over tuning by hand, with 95% intervals over test
    subjects. {" ".join(counts)}""",
    alt="Each optimiser's gain over the baseline under both protocols, as dots with intervals.",
)

# %% [markdown]
# ## Verdicts
#
# All verdicts use the paper protocol. Three claims are published accuracies, and our mean on the
# same splits must be at most 2 points below each. The intervals in Table 4 play no part in that,
# since they say how the score might change with other test subjects.
#
# We have also run ASHA under the [*kindest* reading](4_7_readings.ipynb) of the paper, the most
# accurate one that we found. If only that run comes close enough, the claim is partly reproduced.

# %%
judged = [name for name in dataset_names if name in published]
same_runs = results.grid(folds, n_epochs=n_epochs, n_configurations=asha_configurations)
kindest_runs = results.read("reading_searches").merge(pd.DataFrame(same_runs))
kindest = 100 * kindest_runs.groupby("dataset", sort=False).accuracy.mean()


def accuracies(method):
    return {name: evaluation.accuracy(rows[name, "paper", method]).mean for name in judged}


def judge_accuracy(method):
    theirs = {name: published[name][method] for name in judged}
    other_readings = [kindest] if method == "ASHA" and len(kindest) else []
    return report.judge_accuracy(accuracies(method), theirs, other_readings)


# %% [markdown]
# The other three claims say that one method beats another. Where a claim covers several pairs of
# methods, it holds on a dataset only if it holds for every pair. That is a hard test for the claim
# that every optimiser beats tuning by hand, which one pair can fail however much the others gain.
# Our baseline is also a strong one, since it is the best of a whole grid for each fold.

# %%
PAIRS = {
    "search-beats-baseline": [("BO", "baseline"), ("ASHA", "baseline"), ("PBT", "baseline")],
    "asha-is-best": [("ASHA", "BO"), ("ASHA", "PBT")],
    "bo-beats-pbt": [("BO", "PBT")],
}


def judge_pairs(pairs):
    leads = {name: [lead(name, *pair) for pair in pairs] for name in judged}
    return report.judge_difference(leads)


# %% tags=["remove-input"]
BUDGETS = {
    "BO": bo_budget,
    "ASHA": f"ASHA starts {asha_configurations} configurations; the paper gives no number.",
}


def percentages(values):
    return report.on_each(judged, lambda name: f"{values[name]:.1f}%")


def difference(method, other):
    points = report.on_each(judged, lambda name: f"{lead(name, method, other):+.1f} points")
    return f"Compared with {NAMES.get(other, other)}, {method} changes the accuracy by {points}."


for method in optimisers:
    if judged and method != "random":
        evidence = f"""With the trial and the epoch picked on the test set, {method} scores
        {percentages(accuracies(method))}. {BUDGETS.get(method, "")}"""
        if n_seeds[method] == 1:
            evidence += " We ran one seed."
        if method == "ASHA" and len(kindest):
            evidence += f" Our most accurate reading of the paper gives {percentages(kindest)}."
        claim = f"{method.lower()}-accuracy"
        report.verdict(claim, judge_accuracy(method), evidence, based_on=[searches])
for claim, pairs in PAIRS.items():
    compared = [method for method in sizes if any(method in pair for pair in pairs)]
    if judged and set(compared) <= set(optimisers):
        sentences = [difference(*pair) for pair in pairs]
        sentences += [BUDGETS[pairs[0][0]], seeds_of(compared)]
        report.verdict(claim, judge_pairs(pairs), " ".join(sentences), based_on=[searches])

# %% [markdown]
# ## Rerun this page
#
# The line under the experiment says how long it takes to compute from scratch. BO takes most of
# that time. This command gives BO a second seed, and adds a random search with as many epochs as
# PBT.
#
# ```bash
# make run NB=soconvesn/4_7_optimisers ARGS="-p bo_seeds 2 -p random_trials 10 -p n_jobs 4"
# ```
