# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 1–2 Cuckoo search
#
# A model's *hyperparameters* are the settings that training does not learn, such as a learning
# rate or a number of units. {cite:t}`tong2022` choose them by cuckoo search, a population-based
# optimiser that was designed for real numbers. Their §2 claims that rounding extends the search to
# whole numbers, and to a mixture of both.
#
# We write the search out, watch it move, and test that claim. Later pages use it to tune a model
# that [finds a phone by WiFi](4_1_positioning.ipynb), and one that
# [names what a person is doing at home](4_2_searches.ipynb).
#
# **In short:** rounding works. The result depends far more on the step size, which scales the
# search's random moves.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
function = "sphere"  # or Rosenbrock, ellipsoid, Rastrigin, Ackley, Griewank
n_params = 4  # of that function
n_trials = None  # None takes the profile's value, below
seeds = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns

from soesn import CuckooSampler, evaluation, plots, report, results
from soesn.search.cuckoo import levy_steps
from soesn.search.landscapes import KINDS, Landscape

plots.use_style()
optuna.logging.set_verbosity(optuna.logging.ERROR)
pick = results.picker(profile)
n_trials = pick(n_trials, paper=1000, quick=200)
seeds = pick(seeds, paper=10, quick=3)

# %% [markdown]
# ## The idea
#
# A cuckoo lays its eggs in other birds' nests. In the search {cite:p}`yang2009`, a *nest* is one
# setting of the hyperparameters, and an *egg* is a new setting to try. A better egg takes over its
# nest. With a probability $P_a$, the host bird finds the egg and abandons the nest, which is
# rebuilt elsewhere.

# %% tags=["remove-input"]
steps = [
    ("Step 1", "Draw $n$ nests at random, round them*, and score them", True),
    ("Step 2", "Find the best nest", False),
    ("Step 3", "Lay an egg near each nest, round it*, and keep it if better", True),
    ("Step 4", "With chance $P_a$, move each nest at random, and round it*", True),
    ("Step 5", "Score the nests, and remember the best so far", False),
    ("Step 6", "Out of iterations, or good enough?", False),
    ("Step 7", "Return the best nest", False),
]
fig, ax = plt.subplots(figsize=(5.8, 4))
arrow = {"arrowstyle": "-|>", "color": "#444444", "shrinkA": 0, "shrinkB": 0}
for row, (step, text, rounds) in enumerate(steps):
    colour = plots.COLOURS[1 if rounds else 0]
    ax.add_patch(plt.Rectangle((0, -row - 0.3), 7, 0.6, facecolor=(colour, 0.1), edgecolor=colour))
    ax.text(0.15, -row, step, va="center", weight="bold")
    ax.text(1.1, -row, text, va="center")
    if row:
        ax.annotate("", (3.5, 0.3 - row), (3.5, 0.7 - row), arrowprops=arrow)
ax.plot([0, -0.6, -0.6], [-5, -5, -2], color="#444444", lw=1)
ax.annotate("", (0, -2), (-0.6, -2), arrowprops=arrow)
ax.text(-0.7, -3.5, "no", ha="right", style="italic")
ax.text(3.65, -5.5, "yes", va="center", style="italic")
ax.set(xlim=(-1.2, 7.1), ylim=(-6.45, 0.45))
ax.set_axis_off()
report.figure(
    fig,
    "Fig. 1",
    """The search, drawn from the paper's seven steps. The starred rounding is the paper's addition:
    the traditional algorithm has none, Algorithm 1 rounds every parameter, and Algorithm 2 rounds
    only those that are whole numbers.""",
    alt="A flow chart of seven steps, with a loop from step 6 back to step 3.",
)

# %% [markdown]
# ## Lévy flights
#
# An egg $x'$ is laid one *Lévy flight* from its nest $x$. A Lévy flight is a random move that is
# usually short and occasionally very long. Our copy of the paper lacks its equations, so we take
# the usual ones, with the *step size* $\alpha = 0.01$ and $\beta = 1.5$:
#
# $$
# x' = x + \alpha\, \frac{s\, u}{\lvert v \rvert^{1/\beta}}\, (x - x_\mathrm{best}).
# $$ (levy-flight)
#
# Here $x_\mathrm{best}$ is the best nest so far. The numbers $u$ and $v$ are standard normal, drawn
# anew for each parameter, and $s \approx 0.70$ follows from $\beta$ {cite:p}`mantegna1994`. Now and
# then $v$ is nearly zero, and the flight is very long.

# %%
rng = np.random.default_rng(1)
walks = {"Gaussian moves": rng.normal(size=(500, 2)), "Lévy flights": levy_steps(rng, (500, 2))}

# %% tags=["hide-input"]
moves = pd.concat(
    pd.DataFrame(each.cumsum(axis=0), columns=["x", "y"]).assign(
        length=np.linalg.norm(each, axis=1), walk=name
    )
    for name, each in walks.items()
).reset_index(drop=True)
fig, (path, tail) = plt.subplots(1, 2, figsize=(6, 3))
sns.lineplot(moves, x="x", y="y", hue="walk", sort=False, estimator=None, lw=0.9, ax=path)
sns.ecdfplot(moves, x="length", hue="walk", complementary=True, log_scale=True, ax=tail)
path.set(xlabel="first parameter", ylabel="second parameter")
path.set_aspect("equal", adjustable="datalim")
tail.set(xlabel="length of a move", ylabel="share of moves that are longer")
tail.set(ylim=(1e-3, 1.3), yscale="log")
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """Two random walks of 500 moves each. Most Lévy flights are as short as Gaussian moves, but a
    few are many times longer. So a Lévy walk searches one place closely and then leaves it.""",
    alt="Two random walks in a plane, beside the distribution of their moves' lengths.",
)

# %% [markdown]
# ## Three algorithms in one function
#
# The paper's three algorithms differ only in which parameters they round: none, all or some. So one
# function implements them all, with a mask `is_integer` that marks the parameters to round.


# %%
def cuckoo_search(cost, low, high, is_integer, rng, n_nests=25, p_abandon=0.25, iterations=100):
    def settle(x):
        return np.where(is_integer, x.round(), x).clip(low, high)

    def fly(nests):
        return settle(nests + 0.01 * levy_steps(rng, nests.shape) * (nests - best))

    nests = settle(rng.uniform(low, high, (n_nests, len(is_integer))))  # step 1
    best = min(nests, key=cost)  # step 2
    for _ in range(iterations):  # step 6
        eggs = fly(nests)  # step 3
        nests = np.where((cost(eggs) < cost(nests))[:, None], eggs, nests)
        found = rng.random((n_nests, 1)) < p_abandon  # step 4
        nests = np.where(found, fly(nests), nests)
        best = min([best, *nests], key=cost)  # step 5
    return best  # step 7


# %%
bowl = Landscape("sphere", n_params=2, seed=0)
print("the minimum:", bowl.minimum)
for name, mask in {"traditional": [0, 0], "Algorithm 1": [1, 1], "Algorithm 2": [0, 1]}.items():
    print(f"{name}:", cuckoo_search(bowl.height, 0, 200, mask, np.random.default_rng(0)).round(2))

# %% [markdown]
# All three return the right kinds of number. But after 100 iterations, none has reached the
# minimum of this simple bowl-shaped function. The step size is too small, as we show below.
#
# ## The same search in Optuna
#
# Optuna {cite:p}`akiba2019` is a library for tuning. A search in it is a *study*, each setting
# tried is a *trial*, and a *sampler* proposes the settings. `CuckooSampler` lays one egg in each
# trial, and learns from the `suggest_` calls which parameters to round. The search below has a real
# parameter on a log scale, a whole number and a category, and starts from a given point.
# [The sampler's reference page](../../book/cuckoo.md) covers resuming and parallel workers.


# %%
def objective(trial):
    rate = trial.suggest_float("rate", 1e-5, 1.0, log=True)
    units = trial.suggest_int("units", 1, 256)
    activation = trial.suggest_categorical("activation", ["relu", "tanh", "gelu"])
    return (np.log10(rate) + 3) ** 2 + (units - 100) ** 2 / 1000 + (activation != "tanh")


study = optuna.create_study(sampler=CuckooSampler(seed=0))
study.enqueue_trial({"rate": 0.1, "units": 128, "activation": "relu"})
study.optimize(objective, n_trials=200)
study.best_params

# %% [markdown]
# The sampler has three variants. `"tong_yu"` is the paper's algorithm, and `"yang_deb"` follows the
# program of Yang and Deb, who invented cuckoo search. `"adaptive"` is ours and is the default. We
# made it for budgets of a few hundred trials, whereas the other two need thousands at their usual
# step size.
#
# | | `"tong_yu"` and `"yang_deb"` | `"adaptive"` |
# |---|---|---|
# | Nests | 25 | 5 |
# | $P_a$ | 0.25 | 0.5 |
# | Step 1: the first nests | random | random, and spread along each axis |
# | Step 3: an egg | the flight of Eq. {eq}`levy-flight` | a flight from halfway to the best nest |
# | The flights' scale | fixed | grows while they succeed, and shrinks while they fail |
# | A better egg replaces | its own nest | the worst nest |
# | A point that was tried before | is tried again | moves to an untried neighbour |
#
# The three variants also differ in step 4, which abandons nests.
#
# - In `"tong_yu"`, each nest makes one more flight with chance $P_a$, and moves there even if the
#   new point is worse.
# - In `"yang_deb"`, every nest tries a move along the difference between two other nests. Each
#   parameter stays where it is with chance $P_a$.
# - In `"adaptive"`, with chance $P_a$ the best nest is tried with one parameter drawn anew.
#
# Every variant updates its nests after each trial, not after each iteration, so that parallel
# workers never wait. Yang and Deb's program also multiplies each flight by another normal random
# number, which we leave out.
#
# ## Watching the nests
#
# We give each variant ten nests, and let it minimise Ackley's function, a funnel covered in
# ripples.

# %%
funnel = Landscape("Ackley", n_params=2, seed=3, kind="continuous")
snapshots = {}
for variant in ["tong_yu", "yang_deb", "adaptive"]:
    sampler = CuckooSampler(variant=variant, n_nests=10, seed=0)
    study = optuna.create_study(sampler=sampler)
    for so_far in [10, 60, 300]:
        study.optimize(funnel, n_trials=so_far - len(study.trials))
        snapshots[variant, so_far] = pd.DataFrame(sampler.population(study)), study.trials

# %% tags=["hide-input"]
LABELS = {"tong_yu": "the paper's", "yang_deb": "Yang and Deb's", "adaptive": "ours (adaptive)"}
fig, axes = plt.subplots(3, 3, figsize=(5.8, 7.4), sharex=True, sharey=True)
ticks = np.linspace(0, 200, 200)
height = funnel.height(np.stack(np.meshgrid(ticks, ticks), axis=-1))
for ax, ((variant, so_far), (nests, trials)) in zip(axes.flat, snapshots.items(), strict=True):
    ground = ax.contourf(ticks, ticks, height, levels=8, cmap="Greys_r", alpha=0.45)
    eggs = pd.DataFrame(trial.params for trial in trials)
    sns.scatterplot(eggs, x="x0", y="x1", s=9, linewidth=0, label="points tried", ax=ax)
    sns.scatterplot(nests, x="x0", y="x1", s=45, label="nests", ax=ax)
    ax.plot(*funnel.minimum, "+", color="black", ms=13, label="minimum")
    lowest = min(trial.value for trial in trials)
    ax.set_title(f"after {so_far} trials\nlowest value {lowest:.2g}")
    ax.set(
        xlabel="first parameter",
        ylabel=f"{LABELS[variant]}:\nsecond parameter",
        aspect="equal",
    )
    ax.label_outer()
bar = {"location": "top", "shrink": 0.6, "aspect": 30, "ticks": range(0, 25, 5)}
fig.colorbar(ground, ax=axes, label="value of the function", **bar)
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """Each row follows one variant. In the paper's algorithm (top) the nests creep, since at
    α = 0.01 a flight is about a hundredth of the distance to the best nest. Yang and Deb's step 4
    (middle) makes long moves. Ours (bottom) gathers the nests soonest; its points form a cross
    because its step 4 redraws one parameter at a time.""",
    alt="""Nine maps of one landscape, with the nests and the points tried by three variants at
    three moments.""",
)

# %% [markdown]
# ## Does rounding work?
#
# Rounding always gives a valid setting. But a flight shorter than half a unit rounds back to where
# it began, so the search may stand still.
#
# We run each search on one function, with parameters from 0 to 200 that are all real, all whole
# numbers, or a mixture. The function's minimum is 0, so a search's *error* is the lowest value that
# it finds. Our copy of the paper gives no step size α, so we try both 0.01 and 1.

# %%
SEARCHES = {
    "the paper's steps": {"variant": "tong_yu"},
    "the paper's steps, α = 1": {"variant": "tong_yu", "step_size": 1.0},
    "Yang and Deb's": {"variant": "yang_deb"},
    "adaptive (our default)": {},
}


def search(method, kind, function, n_params, n_trials, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if method == "random search":
        sampler = optuna.samplers.RandomSampler(seed=seed)
    else:
        sampler = CuckooSampler(**SEARCHES[method], seed=seed)
    study = optuna.create_study(sampler=sampler)
    study.optimize(Landscape(function, n_params, seed, kind), n_trials=n_trials)
    distinct = {tuple(trial.params.values()) for trial in study.get_trials(deepcopy=False)}
    return {"error": study.best_value, "repeats": 100 * (1 - len(distinct) / n_trials)}


# %%
points = results.grid(
    method=["random search", *SEARCHES],
    kind=KINDS,
    function=[function],
    n_params=[n_params],
    n_trials=[n_trials],
    seed=range(seeds),
)
rounding = results.run("cuckoo_rounding", search, points, n_jobs)

# %% tags=["hide-input"]
NAMES = {
    "the paper's steps": "the paper's, α = 0.01",
    "the paper's steps, α = 1": "the paper's, α = 1",
}
shown = rounding.replace({"method": NAMES}).rename(columns={"method": "search"})
medians = shown.groupby(["search", "kind"], sort=False)[["error", "repeats"]].median()
in_order = shown.search.unique(), shown.kind.unique()
columns = {
    "median error": medians.error.map("{:.2g}".format).unstack().loc[in_order],
    "repeated trials (%)": medians.repeats.round().unstack().loc[in_order],
}
report.table(
    pd.concat(columns, axis=1),
    None,
    f"""Each search's error after {n_trials:,} trials on the {function} function of {n_params}
    parameters, and the share of trials that repeated an earlier point. All are medians of {seeds}
    seeds. The “integer” columns test the paper's Algorithm 1, and the “mixed” ones its
    Algorithm 2.""",
)

# %% [markdown]
# The paper says only that its search *can optimise* such parameters. So our test is that Algorithms
# 1 and 2 each beat random search in the same number of trials, with the 95% interval of the
# difference above zero. The verdict takes the step size that is more favourable to the paper.

# %%
errors = rounding.pivot(index="seed", columns=["method", "kind"], values="error")


def beats_random(method):
    gains = errors["random search"] - errors[method]
    leads = [evaluation.mean_interval(gains[kind]) for kind in ["integer", "mixed"]]
    return report.judge_difference({function: leads})


outcomes = [beats_random("the paper's steps"), beats_random("the paper's steps, α = 1")]
outcome = min(outcomes, key=report.OUTCOMES.index)  # the more favourable one

# %% tags=["remove-input"]
short, long, random = (medians.error[name] for name in [*NAMES.values(), "random search"])
report.verdict(
    "cuckoo-integers",
    outcome,
    f"""We minimise a test function whose minimum is 0. With a step size of 1, the paper's search
    reaches a median of {long["integer"]:.2g} on whole numbers, against {random["integer"]:.2g} for
    random search. On a mixture of whole and real numbers it reaches {long["mixed"]:.2g}, against
    {random["mixed"]:.2g}. With a step size of 0.01 it reaches {short["integer"]:.2g} on whole
    numbers, {short["mixed"]:.2g} on the mixture and {short["continuous"]:.2g} on real numbers,
    which need no rounding.""",
    based_on=[rounding],
)
if rounding.attrs["book_grid"]:  # What the text below says.
    assert (long < medians.error["Yang and Deb's"]).all()
    assert (medians.error["Yang and Deb's"] < random).all() and (random < short).all()

# %% [markdown]
# So the paper's idea works: rounding adds little to any search's error, though it wastes some
# trials on repeated points. The step size matters far more. With the usual α = 0.01, the paper's
# algorithm loses to random search even on real numbers, so the authors' own step size may well have
# been larger. Yang and Deb's algorithm beats random search on this simple function despite the same
# small α, because their step 4 does not depend on it.
#
# [The next page](2_sampler_benchmark.ipynb) compares our adaptive variant with Optuna's own
# samplers.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/2_cuckoo_search ARGS="-p function Rastrigin -p n_params 10"
# ```
