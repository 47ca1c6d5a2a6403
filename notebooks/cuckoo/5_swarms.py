# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 Particle swarms and grey wolves
#
# {cite:t}`tong2022` end by proposing to carry their method over to two other optimisers, particle
# swarms and wolf packs. We do that here with particle swarm optimisation and the grey wolf
# optimiser, and ask whether either does better than cuckoo search. Their other proposal, tuning
# further activity models, is on [the previous page](5_soconvesn.ipynb).
#
# The paper reports no such experiment, so this page passes no verdict.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
functions = ["sphere", "Rosenbrock", "ellipsoid", "Rastrigin", "Ackley", "Griewank"]
sizes = None  # numbers of parameters; None takes the profile's value, below
n_trials = None  # on a test function
population = 10  # nests, particles or wolves
seeds = None
dataset_name = "wifi_garage"  # or "simulated_garage"
fold = 0  # the week of the WiFi survey
n_lssvm_trials = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
from sklearn.preprocessing import StandardScaler

from soesn import (
    CuckooSampler,
    GreyWolfSampler,
    LSSVMRegressor,
    ParticleSwarmSampler,
    datasets,
    plots,
    report,
    results,
)
from soesn.checks import check_count
from soesn.search.landscapes import Landscape

plots.use_style()
pick = results.picker(profile)
sizes = pick(sizes, paper=[4, 10], quick=[4])
n_trials = pick(n_trials, paper=500, quick=100)
seeds = pick(seeds, paper=10, quick=2)
n_lssvm_trials = pick(n_lssvm_trials, paper=100, quick=40)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_name = report.live_dataset(dataset_name).name
fold = check_count("fold", fold, low=0, high=datasets.n_folds(dataset_name) - 1)

# %% [markdown]
# ## Two more ways to move
#
# All three searches keep a population of settings and move it. So they share their code for
# rounding, bounds, resuming and parallel workers, and differ only in the rule that moves a setting
# $x$.
#
# A **particle** {cite:p}`kennedy1995` has a velocity $v$. It is pulled towards the best point $p$
# that it has seen and the best point $g$ that the swarm has seen:
#
# $$
# \begin{gathered}
# v \leftarrow w\, v + c\, r_1 (p - x) + c\, r_2 (g - x), \\
# x \leftarrow x + v.
# \end{gathered}
# $$ (particle-move)
#
# Here $r_1$ and $r_2$ are uniform on $[0, 1]$, and we use the common $w = 0.73$ and $c = 1.50$.
#
# A **grey wolf** {cite:p}`mirjalili2014` moves to a randomly perturbed mean of the three best
# points so far, $p_1$ to $p_3$:
#
# $$
# x \leftarrow \frac{1}{3} \sum_{k=1}^{3} \bigl( p_k - A_k\, \lvert C_k\, p_k - x \rvert \bigr).
# $$ (wolf-move)
#
# $C_k$ is uniform on $[0, 2]$ and $A_k$ on $[-a, a]$. The size $a$ of the perturbation falls from 2
# to 0 during the search, so the sampler must be told the number of trials in advance.
#
# We give all three searches the same population size and the same starting points. The cuckoo
# search is [our adaptive variant](2_cuckoo_search.ipynb), not the paper's algorithm.


# %%
def new_study(method, population, n_trials, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    samplers = {
        "cuckoo": CuckooSampler(n_nests=population, seed=seed),
        "particle swarm": ParticleSwarmSampler(n_particles=population, seed=seed),
        "grey wolf": GreyWolfSampler(n_wolves=population, n_trials=n_trials, seed=seed),
        "random": optuna.samplers.RandomSampler(seed=seed),
    }
    return optuna.create_study(sampler=samplers[method])


# %%
methods = ["cuckoo", "particle swarm", "grey wolf", "random"]
runs = results.grid(method=methods, population=[population], seed=range(seeds))

# %% [markdown]
# ## On the test functions
#
# These are the problems of [the benchmark](2_sampler_benchmark.ipynb). Each has a minimum of 0, so
# a search's *error* is the lowest value that it finds.


# %%
def minimise(method, population, seed, function, n_params, n_trials):
    study = new_study(method, population, n_trials, seed)
    study.optimize(Landscape(function, n_params, seed), n_trials=n_trials)
    return {"error": study.best_value}


# %%
points = results.grid(runs, function=functions, n_params=sizes, n_trials=[n_trials])
on_functions = results.run("swarm_functions", minimise, points, n_jobs)

# %% tags=["hide-input"]
medians = on_functions.pivot_table(
    "error", ["function", "n_params"], "method", "median", sort=False
)
report.table(
    medians.map(lambda x: f"{float(f'{x:.2g}'):g}").rename_axis(["function", "parameters"]),
    None,
    f"Median errors of {seeds} seeds after {n_trials} trials, with a population of {population}.",
)

# %% tags=["remove-input"]
wins = medians.eq(medians.min(axis=1), axis=0).sum()
beats_random = medians.lt(medians.random, axis=0).sum()
report.say(
    f"""Cuckoo search has the lowest error on {wins["cuckoo"] or "none"} of the {len(medians)}
    problems, the particle swarm on {wins["particle swarm"] or "none"} and the grey wolf optimiser
    on {wins["grey wolf"] or "none"}. A tie counts for each tied method. Random search is beaten by
    cuckoo search on {beats_random["cuckoo"]} of the problems, by the particle swarm on
    {beats_random["particle swarm"]} and by the grey wolf optimiser on
    {beats_random["grey wolf"]}."""
)

# %% [markdown]
# The comparison is not quite fair. We tuned our cuckoo search for budgets like this one, on other
# functions, while the other two methods are as published. A wolf's perturbation also grows with the
# distance from the middle of the ranges, because $C_k$ multiplies a position. That helps the grey
# wolf optimiser when the minimum lies in the middle, which it does not here.

# %% [markdown]
# ## On the LS-SVM
#
# Now we turn to a real problem: tuning γ and σ of the
# [WiFi positioning model](4_1_positioning.ipynb), on log scales. Each search minimises the
# *validation error*, from leave-one-out cross-validation over the training positions.


# %%
def tune(method, population, seed, dataset, fold, n_trials):
    data = datasets.load(dataset)
    (X, places), (X_test, test_places) = (data.subset(i).radio_map() for i in data.splits()[fold])
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)

    def objective(trial):
        gamma, sigma = (trial.suggest_float(n, 0.001, 1000, log=True) for n in ["gamma", "sigma"])
        predicted = LSSVMRegressor(gamma, sigma).cross_predict(X, places)
        return round(np.linalg.norm(predicted - places, axis=1).mean(), 6)

    study = new_study(method, population, n_trials, seed)
    study.optimize(objective, n_trials=n_trials)
    predicted = LSSVMRegressor(**study.best_params).fit(X, places).predict(X_test)
    return {
        "best": np.minimum.accumulate([trial.value for trial in study.trials]),
        "test": np.linalg.norm(predicted - test_places, axis=1).mean(),
    }


# %%
points = results.grid(runs, dataset=[dataset_name], fold=[fold], n_trials=[n_lssvm_trials])
on_lssvm = results.run("swarm_lssvm", tune, points, n_jobs)

# %% tags=["hide-input"]
progress = on_lssvm.explode("best").astype({"best": float})
progress["trial"] = progress.groupby(level=0).cumcount() + 1
progress = progress[progress.trial >= min(population, n_lssvm_trials)].reset_index()
fig, ax = plt.subplots(figsize=(5.8, 3.4))
lines = {"hue": "method", "style": "method", "palette": [*plots.COLOURS[:3], plots.COLOURS[-1]]}
sns.lineplot(progress, x="trial", y="best", estimator="median", errorbar=("pi", 50), ax=ax, **lines)
ax.set(xlabel="trials", ylabel="lowest validation error so far (m)")
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""The searches' progress on the LS-SVM. A line is the median of {seeds} seeds, and its band
    the interquartile range. The lines begin once the starting population has been scored.""",
    alt="The lowest validation error so far against the trial, with a line for each method.",
)

# %% tags=["hide-input"]
final = on_lssvm.assign(validation=on_lssvm.best.str[-1]).groupby("method", sort=False)
summary = {
    "validation error, median": final.validation.median(),
    "validation error, worst seed": final.validation.max(),
    "test error, median": final.test.median(),
}
report.table(
    pd.DataFrame(summary).round(3),
    None,
    f"""Errors in metres after {n_lssvm_trials} trials, over {seeds} seeds. The test error is the
    mean over all test positions, which no search saw.""",
)
if on_lssvm.attrs["book_grid"]:  # What the text below says.
    assert final.validation.median().idxmax() == "random"
    assert np.ptp(final.test.median()) < 0.05

# %% [markdown]
# With only two parameters, all three searches reach nearly the same validation error, which is
# lower than that of random search. The grey wolf optimiser reaches it soonest. At the test
# positions, the lead over random search disappears. On a problem this small, the choice of
# optimiser matters far less than [the choice of what it minimises](4_1_positioning.ipynb).
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/5_swarms ARGS="-p population 5 -p n_trials 200"
# ```
