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
# We repeat [the searches](4_7_search_spaces.ipynb) with several seeds, under
# [both protocols](../../book/protocols.md), and add random search as a control. Then we ask how
# much of a gain is the optimiser's doing, and how much is luck on the test subjects.
#
# **In short:** who chooses the model matters far more than which optimiser searches for it.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
bo_runs = 5  # runs of five trials, for each seed
asha_configurations = 64
pbt_members = 10
random_trials = 10
n_epochs = 64  # at least 5, for PBT's generations
seeds = 3
extra_bo_seeds = 2  # under the paper protocol, to make up the paper's 25 runs
n_jobs = 1

# %% tags=["hide-input", "imports"]
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results, search

plots.use_style()
sizes = {"BO": bo_runs, "ASHA": asha_configurations, "PBT": pbt_members, "random": random_trials}
folds = results.folds(dataset_names)
if profile == "quick":
    dataset_names, folds = dataset_names[:1], results.folds(dataset_names[:1])[:1]
    sizes = {m: min(sizes[m], n) for m, n in {"BO": 1, "ASHA": 8, "PBT": 4, "random": 3}.items()}
    n_epochs, seeds, extra_bo_seeds = min(n_epochs, 5), min(seeds, 2), min(extra_bo_seeds, 1)

# %% [markdown]
# ## The experiment
#
# Each fold gets its own search, in the paper's space for that dataset. ASHA and PBT run at the
# paper's scale. Random search gets as many epochs as PBT.
#
# **One cut.** The paper's BO is 25 independent runs, which costs more than all the other methods
# together. We give each seed 5 runs, a fifth of that. Under the paper protocol BO has five seeds,
# so the best of them is one search at the paper's full scale, and we show that too.


# %%
def optimise(dataset, fold, protocol, seed, method, size, n_epochs):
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


runs = results.grid(folds, protocol=["paper", "strict"], seed=range(seeds))
extra = results.grid(folds, protocol=["paper"], seed=range(seeds, seeds + extra_bo_seeds))
points = [
    run | {"method": method, "size": size, "n_epochs": n_epochs}
    for method, size in sizes.items()
    for run in runs + (extra if method == "BO" else [])
]
searches = results.run("optimisers", optimise, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The baseline's rows are those stored by [its own page](4_7_baseline.ipynb).

# %%
by_hand = results.read("baseline").assign(method="baseline").merge(pd.DataFrame(folds))
table = pd.concat([by_hand, searches[searches.seed < seeds]], ignore_index=True)
rows = dict(list(table.groupby(["dataset", "protocol", "method"])))
methods = [method for method in ["baseline", *sizes] if method in set(table.method)]

# %% [markdown]
# ## Table 4

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
published = report.published["lee_loo"]["table4"]
every_bo = searches[(searches.method == "BO") & (searches.protocol == "paper")]
full_bo = every_bo.loc[every_bo.groupby(["dataset", "fold"])["accuracy"].idxmax()].assign(seed=0)
n_runs = sizes["BO"] * every_bo["seed"].nunique()


def line(method, theirs, paper, strict):
    return {
        "Method": method,
        "Published": theirs,
        "Ours, paper protocol": f"{evaluation.accuracy(paper)}",
        "Ours, strict protocol": "–" if strict is None else f"{evaluation.accuracy(strict)}",
    }


for name, title in titles.items():
    theirs = published.get(name, {})
    lines = [
        line(m, theirs.get(m), rows[name, "paper", m], rows[name, "strict", m]) for m in methods
    ]
    pooled = full_bo[full_bo.dataset == name]
    lines.append(line(f"BO, all {n_runs} runs", theirs.get("BO"), pooled, None))
    report.table(
        pd.DataFrame(lines),
        "Table 4",
        f"{report.literal(title)}: accuracy in %, with 95% intervals over test subjects.",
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
fig, axes = plt.subplots(1, len(titles), figsize=(8, 3.5), squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    spent = {m: rows[name, "paper", m]["trial_epochs"].map(sum).mean() for m in sizes}
    for (method, end), marker in zip(spent.items(), "osD^", strict=True):
        budgets = np.geomspace(min(n_epochs, end), end, 60)
        searched = rows[name, "paper", method].itertuples()
        curve = 100 * np.mean([best_so_far(row, budgets) for row in searched], axis=0)
        ax.plot(budgets, curve, marker=marker, markevery=[-1], label=method)
    ax.set(xscale="log", xlabel="epochs trained, for one fold")
    ax.set_title(title, parse_math=False)
    ax.grid()
axes[0, 0].set_ylabel("best accuracy so far (%)")
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """At equal cost, no method gets far ahead of random search. ASHA and PBT start behind, since
    their first trials are short. Lines are means over folds and seeds, under the paper
    protocol.""",
    alt="The best accuracy so far against the epochs trained, with a line for each optimiser.",
)

# %% [markdown]
# ## Does the ranking survive a change of seed?
#
# If ASHA > BO > PBT > baseline is a fact about the optimisers, it should hold for each seed.

# %% tags=["hide-input"]
order = [method for method in ["ASHA", "BO", "PBT", "baseline"] if method in methods]
by_seed = 100 * table.groupby(["dataset", "protocol", "seed", "method"])["accuracy"].mean()
by_seed = by_seed.unstack()[order].dropna()
holds = np.all([by_seed[a] > by_seed[b] for a, b in pairwise(order)], axis=0)
rankings = by_seed.apply(lambda row: ", ".join(row.sort_values(ascending=False).index), axis=1)
report.table(
    rankings.unstack("seed").add_prefix("seed ").loc[dataset_names].rename(index=titles),
    None,
    f"The paper's order comes up {holds.sum()} times in {len(holds)}. Cells list the best first.",
)

# %% [markdown]
# ## How much is selection on the test subjects?
#
# Under the paper protocol, a search reports the highest of hundreds of scores on the test subjects.
# That highest score rises with the number of looks, even if no model is better than another. The
# strict protocol takes the looks away and keeps the search.


# %% tags=["hide-input"]
def optimism(name, method):
    return evaluation.compare(rows[name, "paper", method], rows[name, "strict", method])


gap = pd.DataFrame({titles[n]: {m: f"{optimism(n, m):+.1f}" for m in methods} for n in titles})
report.table(
    gap, None, "Points that a method gains when the test subjects choose, with 95% intervals."
)

# %% [markdown]
# What is left for the optimisers is their gain over tuning by hand, on the same people.

# %% tags=["hide-input"]
judged = [name for name in dataset_names if (name, "paper", "baseline") in rows]
gains = pd.DataFrame(
    {"dataset": name, "protocol": f"{protocol} protocol", "method": method}
    | evaluation.compare(rows[name, protocol, method], rows[name, protocol, "baseline"])._asdict()
    for name in judged
    for method in sizes
    for protocol in ("paper", "strict")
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
    clear = (gains.low > 0).groupby(gains.protocol).sum()
    report.figure(
        fig,
        None,
        f"""Of {len(gains) // 2} gains over tuning by hand, the 95% interval lies above zero for
        {clear["paper protocol"]} under the paper protocol, and for {clear["strict protocol"]} under
        the strict one.""",
        alt="Each optimiser's gain over the baseline under both protocols, as dots with intervals.",
    )

# %% [markdown]
# The paper protocol ranks the optimisers much as their budgets do. BO looks at the test subjects
# most often and comes first. ASHA looks least and comes last. Once the test subjects choose
# nothing, those gains are gone.
#
# ## Verdicts
#
# All are under the paper protocol. BO's accuracy is judged with all its runs, as in the paper. Its
# comparisons use the seeds' own searches.


# %% tags=["remove-input"]
def judge_accuracy(method):
    scored = (
        full_bo if method == "BO" else table[(table.method == method) & (table.protocol == "paper")]
    )
    ours = {name: evaluation.accuracy(scored[scored.dataset == name]).mean for name in judged}
    theirs = {name: published[name][method] for name in judged}
    outcome = report.judge_accuracy(ours, theirs)
    evidence = f"We get {report.on_each(judged, lambda name: f'{ours[name]:.1f}%')}."
    report.verdict(f"{method.lower()}-accuracy", outcome, evidence, based_on=[searches])


def judge_pairs(claim, pairs):
    differences = {
        (a, b): [evaluation.compare(rows[n, "paper", a], rows[n, "paper", b]) for n in judged]
        for a, b in pairs
    }
    # On each dataset, a claim about several pairs is as strong as its weakest pair.
    weakest = np.min(list(differences.values()), axis=0)
    evidence = []
    for (a, b), each in differences.items():
        points = {name: f"{gap:+.1f} points" for name, gap in zip(judged, each, strict=True)}
        evidence.append(f"{a} minus {b} is {report.on_each(judged, points.get)}.")
    report.verdict(claim, report.judge_difference(weakest), " ".join(evidence), based_on=[searches])


if judged:
    for method in ("BO", "ASHA", "PBT"):
        judge_accuracy(method)
    judge_pairs("search-beats-baseline", [(m, "baseline") for m in ("BO", "ASHA", "PBT")])
    judge_pairs("asha-is-best", [("ASHA", "BO"), ("ASHA", "PBT")])
    judge_pairs("bo-beats-pbt", [("BO", "PBT")])

# %% [markdown]
# ## Rerun this page
#
# The line under the experiment gives its cost from nothing. To give every seed the paper's 25 runs,
# which makes BO's share five times as long:
#
# ```bash
# make run NB=soconvesn/4_7_optimisers ARGS="-p bo_runs 25 -p extra_bo_seeds 0 -p n_jobs 4"
# ```
