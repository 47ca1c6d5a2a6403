# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Which search is best?
#
# {cite:t}`lee2022` find that every optimiser beats their baseline, which is tuned by hand. On both
# datasets they rank successive halving (ASHA) first, then Bayesian optimisation (BO), and then
# population-based training (PBT). Their Table 4 gives one figure for each, with no measure of
# doubt.
#
# We repeat [the searches](4_7_search_spaces.ipynb) at the paper's budgets, where it gives them. It
# does not say how many configurations ASHA starts, so our small number may count against ASHA. Then
# we ask how much of a gain is the optimiser's doing, and how much is luck on the test subjects.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
bo_runs = None  # runs of five trials, for each seed
asha_configurations = None
pbt_members = None
random_trials = 0  # of random search, a control that the paper does not have
n_epochs = None  # at least 5, for PBT's generations
seeds = None
bo_seeds = 1  # BO costs more than all the other searches together
pbt_seeds = 1
strict_methods = ["ASHA"]  # those that also run under the strict protocol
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
asha_configurations = pick(asha_configurations, paper=64, quick=8)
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
# Each fold gets its own search, in the paper's space for that dataset.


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
# The paper's BO is the best of 25 independent runs. Under the
# [paper protocol](../../book/protocols.md) the best run is picked on the test set, so once one
# labels every test recording correctly, no later run can change the result. We stop there.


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
# The baseline's rows are those stored by [its own page](4_7_baseline.ipynb). They are left out if
# it trained for another number of epochs.

# %%
by_hand = results.read("baseline").assign(method="baseline").merge(pd.DataFrame(folds))
table = pd.concat([by_hand[by_hand.n_epochs == n_epochs], searches])

rows = dict(list(table.groupby(["dataset", "protocol", "method"])))
optimisers = [method for method, size in sizes.items() if size]
judged = [name for name in dataset_names if (name, "paper", "baseline") in rows]
published = report.published["lee_loo"]["table4"]

# %% [markdown]
# ## Table 4

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
paper_runs = report.published["lee_loo"]["optimisers"]["BO"]["runs"]
n_seeds = searches.groupby("method").seed.nunique()
bo_budget = f"BO has {sizes['BO']} of the paper's {paper_runs} runs."
if sizes["BO"] == paper_runs:
    bo_budget = f"BO has the paper's {paper_runs} runs."
counted = ", ".join(f"{n} for {method}" for method, n in n_seeds.items())
seed_budget = f"The number of seeds is {counted}."


def score(name, protocol, method):
    found = rows.get((name, protocol, method))
    return "–" if found is None else f"{evaluation.accuracy(found)}"


for name, title in titles.items():
    lines = [
        {
            "Method": method,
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
        {bo_budget} {seed_budget} A dash marks what we did not run.""",
    )

# %% [markdown]
# ## At equal cost
#
# The optimisers spend very different amounts. Here is the best accuracy that each has seen so far,
# against the epochs that it has trained.


# %%
def best_so_far(row, budgets):
    finished = np.searchsorted(np.cumsum(row.trial_epochs), budgets, side="right")
    return np.fmax.accumulate([np.nan, *row.trial_accuracy])[finished]


# %% tags=["hide-input"]
curves = []
for name in dataset_names:
    for method in optimisers:
        searched = rows[name, "paper", method]
        spent = searched["trial_epochs"].map(sum).max()
        budgets = np.geomspace(min(n_epochs, spent), spent, 60)
        best = 100 * np.mean([best_so_far(row, budgets) for row in searched.itertuples()], axis=0)
        curves += [
            pd.DataFrame({"dataset": name, "method": method, "epochs": budgets, "best": best})
        ]
curves = pd.concat(curves, ignore_index=True)

fig, axes = plt.subplots(1, len(titles), figsize=(8, 3.5), squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    some = curves[curves.dataset == name]
    sns.lineplot(some, x="epochs", y="best", hue="method", style="method", errorbar=None, ax=ax)
    ax.set(xscale="log", xlabel="epochs trained, for one fold", ylabel="best accuracy so far (%)")
    ax.set_title(title, parse_math=False)
    ax.grid()
plots.legend_below(fig)
cost = curves.groupby(["method", "dataset"]).epochs.max().groupby("method").mean().sort_values()
report.figure(
    fig,
    None,
    f"""Means over folds and seeds, under the paper protocol. A whole search trains up to about
    {", ".join(f"{epochs:,.0f} epochs with {method}" for method, epochs in cost.items())}.""",
    alt="The best accuracy so far against the epochs trained, with a line for each optimiser.",
)

# %% [markdown]
# ## How much comes from selecting on the test set?
#
# Under the paper protocol, a search reports the highest of hundreds of scores on the test subjects.
# That highest score rises with the number of trials, even if no model is better than another. The
# strict protocol runs the same search, but selects on a validation set.


# %% tags=["hide-input"]
def optimism(name, method):
    return evaluation.compare(rows[name, "paper", method], rows[name, "strict", method])


both = [
    method for method in ["baseline", *optimisers] if (dataset_names[0], "strict", method) in rows
]
gap = pd.DataFrame({titles[n]: {m: f"{optimism(n, m):+.1f}" for m in both} for n in titles})
report.table(
    gap, None, "Points that a method gains by selecting on the test set, with 95% intervals."
)

# %% [markdown]
# What is left for the optimisers is their gain over tuning by hand, on the same people.

# %% tags=["hide-input"]
gains = pd.DataFrame(
    {"dataset": name, "protocol": f"{protocol} protocol", "method": method}
    | evaluation.compare(rows[name, protocol, method], rows[name, protocol, "baseline"])._asdict()
    for name in judged
    for method in optimisers
    for protocol in ("paper", "strict")
    if (name, protocol, method) in rows
)
if judged:
    fig, axes = plt.subplots(
        1, len(judged), figsize=(8, 3), sharex=True, sharey=True, squeeze=False
    )
    for ax, name in zip(axes.flat, judged, strict=True):
        some, label = gains[gains.dataset == name], "points gained over the baseline"
        plots.intervals(some, "method", "protocol", ax, value="mean", xlabel=label)
        ax.axvline(0, color="black", lw=1)
        ax.set_title(titles[name])
    plots.legend_below(fig)
    clear = (gains.low > 0).groupby(gains.protocol).agg(["sum", "size"])
    counts = [f"{n} of {total} under the {protocol}" for protocol, (n, total) in clear.iterrows()]
    report.figure(
        fig,
        None,
        f"""Gains over tuning by hand. The 95% interval lies above zero for
        {", and for ".join(counts)}.""",
        alt="Each optimiser's gain over the baseline under both protocols, as dots with intervals.",
    )

# %% [markdown]
# ## Verdicts
#
# All are under the paper protocol, with BO at its full number of runs. On each dataset, a claim
# about several pairs of methods is as strong as its weakest pair. That is hard on the claim that
# every search beats the baseline, since most of our mean gains are positive. Our baseline is also a
# strong one: the best of a whole grid, for each fold. A published accuracy is compared with our
# mean on the same splits. Table 4's intervals play no part in that, since they say how the score
# might change with other test subjects. ASHA has also been run under [the kindest
# reading](4_7_readings.ipynb), which can earn its accuracy a "partly".

# %%
asha = results.read("reading_searches").query("protocol == 'paper'")
by_reading = 100 * asha.pivot_table("accuracy", "dataset", "reading")
other_readings = {"ASHA": [by_reading[reading][judged] for reading in by_reading]}


def accuracies(method):
    return {name: evaluation.accuracy(rows[name, "paper", method]).mean for name in judged}


def judge_accuracy(method):
    theirs = {name: published[name][method] for name in judged}
    return report.judge_accuracy(accuracies(method), theirs, other_readings.get(method, []))


def lead(name, method, other):
    return evaluation.compare(rows[name, "paper", method], rows[name, "paper", other])


def judge_pairs(pairs):
    return report.judge_difference({name: [lead(name, *pair) for pair in pairs] for name in judged})


# %% tags=["remove-input"]
PAIRS = {
    "search-beats-baseline": [("BO", "baseline"), ("ASHA", "baseline"), ("PBT", "baseline")],
    "asha-is-best": [("ASHA", "BO"), ("ASHA", "PBT")],
    "bo-beats-pbt": [("BO", "PBT")],
}
BUDGETS = {
    "BO": bo_budget,
    "ASHA": f"ASHA starts {sizes['ASHA']} configurations, a number that the paper does not give.",
}


def difference(method, other):
    leads = {name: lead(name, method, other) for name in judged}
    points = report.on_each(judged, lambda name: f"{leads[name]:+.1f} points")
    return f"{method} minus {other} is {points}."


if judged:
    for method in ("BO", "ASHA", "PBT"):
        percent = {name: f"{value:.1f}%" for name, value in accuracies(method).items()}
        evidence = f"We get {report.on_each(judged, percent.get)}. {BUDGETS.get(method, '')}"
        if n_seeds[method] == 1:
            evidence += " We ran one seed."
        if method == "ASHA":
            kindest = report.on_each(judged, lambda name: f"{by_reading.kindest[name]:.1f}%")
            evidence += f" Under the kindest reading we get {kindest}."
        claim = f"{method.lower()}-accuracy"
        report.verdict(claim, judge_accuracy(method), evidence, based_on=[searches])
    for claim, pairs in PAIRS.items():
        sentences = [difference(*pair) for pair in pairs] + [BUDGETS[pairs[0][0]], seed_budget]
        report.verdict(claim, judge_pairs(pairs), " ".join(sentences), based_on=[searches])

# %% [markdown]
# ## Rerun this page
#
# The line under the experiment gives its cost from nothing. BO takes most of it. To give BO a
# second seed, and add random search with as many epochs as PBT:
#
# ```bash
# make run NB=soconvesn/4_7_optimisers ARGS="-p bo_seeds 2 -p random_trials 10 -p n_jobs 4"
# ```
