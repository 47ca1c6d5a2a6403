# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 2 How good is the cuckoo sampler?
#
# {cite:t}`tong2022` compare cuckoo search with Optuna on one model. Before we repeat that, we
# compare [our sampler](2_cuckoo_search.ipynb) with Optuna's own on functions whose minimum is
# known. These functions cost almost nothing to evaluate, so we can afford many seeds.
#
# This experiment is ours, not the paper's, so the page passes no verdict.
#
# **In short:** in a search of hundreds of trials, our sampler beats Optuna's default. In a search
# of 50 to 100 trials, it does not.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
functions = ["sphere", "Rosenbrock", "ellipsoid", "Rastrigin", "Ackley", "Griewank"]
sizes = None  # numbers of parameters; None takes the profile's value, below
n_trials = None
early = 50  # we also read each search after this many trials, if it is that long
seeds = None
n_jobs = 1

# %%
import math
import warnings

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
from optuna.samplers import CmaEsSampler, RandomSampler, TPESampler
from scipy.stats import rankdata

from soesn import CuckooSampler, plots, report, results
from soesn.search.landscapes import Landscape

plots.use_style()
pick = results.picker(profile)
sizes = pick(sizes, paper=[4, 10], quick=[4])
n_trials = pick(n_trials, paper=500, quick=80)
seeds = pick(seeds, paper=10, quick=2)
early = min(early, n_trials)

# %% [markdown]
# ## The problems
#
# Three functions are smooth and three have many local minima. In each group, one function has real
# parameters, one has whole numbers, and one has both. Every seed moves the minimum to a new place,
# so a sampler gains nothing by favouring the centre. Two functions are rotated, so that their
# parameters cannot be tuned one at a time. A *problem* is one function with a given number of
# parameters. Every minimum is 0, so a search's *error* is the lowest value that it has found.

# %% tags=["hide-input"]
n_rows = math.ceil(len(functions) / 2)
fig, axes = plt.subplots(n_rows, 2, figsize=(5.2, 0.3 + 2 * n_rows), sharex=True, sharey=True)
panels = axes.flatten(order="F")
ticks = np.linspace(0, 200, 201)
for ax, name in zip(panels, functions, strict=False):
    landscape = Landscape(name, n_params=2, seed=0)
    height = landscape.height(np.stack(np.meshgrid(ticks, ticks), axis=-1))
    percentile = 100 * rankdata(height).reshape(height.shape) / height.size
    ground = ax.contourf(ticks, ticks, percentile, levels=[0, 1, 3, 10, 20, 40, 60, 80, 100])
    ax.plot(*landscape.minimum, "+", color="white", ms=9, mew=1.5)
    ax.set(title=f"{name} ({landscape.kind})", aspect="equal")
fig.colorbar(ground, ax=axes, label="percentile of the function's values", shrink=0.6)
for ax in panels[len(functions) :]:
    ax.set_axis_off()
fig.supxlabel("first parameter", size=9.5)
fig.supylabel("second parameter", size=9.5)
report.figure(
    fig,
    None,
    """Each function, drawn for two parameters. A panel's title says whether the function's
    parameters are real numbers (continuous), whole numbers (integer) or both (mixed). A cross marks
    the minimum.""",
    alt="""Six contour maps: a bowl, a curved valley, a straight valley, a grid of dips, a narrow
    funnel and a rippled bowl.""",
)

# %% [markdown]
# ## The samplers
#
# The tree-structured Parzen estimator, TPE, is Optuna's default, and models which values have done
# well so far. The evolution strategy CMA-ES learns the shape of the valley that it is in. Both keep
# Optuna's settings, except that we turn on CMA-ES's option for integers. We also run random search,
# and Yang and Deb's cuckoo search with its usual 25 nests.
#
# We chose our sampler's defaults on other functions, with 2, 4 and 8 parameters, before we ran this
# benchmark. We run each search once, and read its error after several numbers of trials.


# %%
def make_sampler(name, seed):
    if name == "TPE":
        return TPESampler(seed=seed)
    if name == "CMA-ES":
        with warnings.catch_warnings(action="ignore"):  # The margin for integers is experimental.
            return CmaEsSampler(seed=seed, with_margin=True)
    if name == "random":
        return RandomSampler(seed=seed)
    variant = {"cuckoo": "adaptive", "textbook cuckoo": "yang_deb"}[name]
    return CuckooSampler(variant=variant, seed=seed)


def search(sampler, function, n_params, seed, checkpoints):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=make_sampler(sampler, seed))
    study.optimize(Landscape(function, n_params, seed), n_trials=checkpoints[-1])
    best = np.minimum.accumulate([trial.value for trial in study.get_trials(deepcopy=False)])
    return {"errors": best[np.subtract(checkpoints, 1)]}


# %%
between = [n for n in (10, 20, 100, 200, 350) if n < n_trials]
checkpoints = sorted({early, n_trials, *between})
problems = results.grid(
    function=functions, n_params=sizes, seed=range(seeds), checkpoints=[checkpoints]
)
points = results.grid(problems, sampler=["cuckoo", "textbook cuckoo"])
ours = results.run("cuckoo_benchmark", search, points, n_jobs)
points = results.grid(problems, sampler=["random", "CMA-ES", "TPE"])
peers = results.run("peer_samplers", search, points, n_jobs, replay=False)

# %% [markdown]
# The functions have different scales. So on each problem we rank the five samplers by their median
# error, and average those ranks.

# %%
NAMES = {"cuckoo": "our cuckoo", "textbook cuckoo": "Yang and Deb's"}
rows = pd.concat([ours, peers]).explode(["checkpoints", "errors"]).replace({"sampler": NAMES})
rows = rows.astype({"checkpoints": int, "errors": float})
by = ["checkpoints", "function", "n_params"]
medians = rows.pivot_table("errors", by, "sampler", "median", sort=False)
ranks = medians.rank(axis=1).stack().reset_index(name="rank")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.8, 3.6))
lines = {"hue": "sampler", "style": "sampler", "markers": True, "errorbar": None}
sns.lineplot(ranks, x="checkpoints", y="rank", ax=ax, **lines)
ax.set(xscale="log", xlabel="trials", ylabel="mean rank (1 is best)", ylim=(5.2, 0.8))
ax.set_xticks(checkpoints, checkpoints)
ax.minorticks_off()
plots.legend_below(fig, ncols=3)
n_problems = len(functions) * len(sizes)
report.figure(
    fig,
    None,
    f"""The samplers' mean rank over {n_problems} problems as the search goes on. On each problem
    they are ranked by their median error over {seeds} seeds.""",
    alt="The mean rank of five samplers against the number of trials.",
)
wins = (medians["our cuckoo"] < medians.TPE).groupby("checkpoints").sum()
report.table(
    pd.DataFrame({"trials": wins.index, "problems where ours beats TPE": wins.to_numpy()}),
    None,
    f"On how many of the {n_problems} problems our sampler has a lower median error than TPE.",
)


# %% tags=["remove-input"]
def show(length):
    errors = medians.loc[length]
    cuckoo = errors["our cuckoo"]
    ratio = cuckoo / errors.TPE
    table = errors.assign(**{"ours ÷ TPE": ratio}).map(lambda x: f"{float(f'{x:.2g}'):g}")
    report.table(
        table.replace("nan", "–").rename_axis(["function", "parameters"]),
        None,
        f"Median errors after {length} trials. A ratio below 1 (last column) favours our sampler.",
    )
    at_most_half = (cuckoo <= errors.TPE / 2) & (errors.TPE > 0)
    report.say(
        f"""After {length} trials our sampler has a lower error than TPE on
        {(cuckoo < errors.TPE).sum()} of the {len(errors)} problems, and at most half of TPE's error
        on {at_most_half.sum() or "none"} of them. It beats CMA-ES on
        {(cuckoo < errors["CMA-ES"]).sum()} of the problems and random search on
        {(cuckoo < errors.random).sum()}. Yang and Deb's cuckoo search beats random search on
        {(errors[NAMES["textbook cuckoo"]] < errors.random).sum()} of them."""
    )


for length in sorted({early, n_trials}):
    show(length)

if ours.attrs["book_grid"]:  # What this page's text and the sampler's reference page say.
    assert (wins.loc[50:100] <= n_problems / 2).all() and (wins.loc[200:] > n_problems / 2).all()
    assert wins[n_trials] == n_problems
    leader_early, leader_late = (medians.loc[n].idxmin(axis=1) for n in (early, n_trials))
    assert set(leader_early[["sphere", "Rosenbrock", "ellipsoid"]]) == {"TPE"}
    assert set(leader_late[["Rosenbrock", "ellipsoid"]]) == {"CMA-ES"}
    assert set(leader_late["Rastrigin"]) == {"our cuckoo"}

# %% [markdown]
# In a short search TPE leads on the smooth functions, and our sampler beats it on most of the
# others. In a long search our sampler beats TPE on every problem. Its margin is smallest where the
# minimum lies in a narrow valley, as in Rosenbrock's function and the ellipsoid. CMA-ES learns the
# direction of such a valley, and is the best sampler there.
#
# In a long search our sampler is far ahead of both on Rastrigin's function, which can be minimised
# one parameter at a time. That suits its step 4, which redraws one parameter of the best nest. On
# Ackley's function, which is rotated, it is level with CMA-ES.
#
# Yang and Deb's search is no better than random search at these budgets. One of its iterations
# costs two trials for each of the 25 nests, so it completes few iterations.
#
# ## When to choose it
#
# Choose our sampler when you can afford a few hundred trials, above all if the objective has many
# local minima. For 50 to 100 trials, keep TPE. For one smooth, narrow valley, take CMA-ES.
#
# ## What a trial costs
#
# With one worker, the sampler's [time per trial](../beyond/speed.ipynb) is the same however long
# the study is. With several workers, it must ask the storage for the other workers' trials. Optuna
# then lists every trial of the study, so the time per trial grows.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/2_sampler_benchmark ARGS="-p n_trials 200 -p seeds 5"
# ```
