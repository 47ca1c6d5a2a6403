# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.1 Finding a phone by WiFi
#
# The signal of a WiFi access point is weaker the further a phone is from it, so the list of signal
# strengths is a *fingerprint* of the phone's position. {cite:t}`tong2022` train
# [an LS-SVM](3_1_lssvm.ipynb) to turn fingerprints into positions, and tune its γ and σ by cuckoo
# search. They find that the longest search fits best, and that tuning cuts the error at new
# positions greatly.
#
# Their fingerprints are not public. We use a public survey of an underground garage instead
# {cite:p}`zhou2020`. So this page tests their method, and cannot test their numbers.
#
# **In short:** tuning helps, but the paper's starting values are very poor. Tuning on held-out
# positions instead of the training error helps more, and plain nearest neighbours does best.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_name = "wifi_garage"  # or "simulated_garage"
fold = 0  # the week of the survey, from 0 to 6
iterations = None  # None takes the profile's value, below
n_nests = 10
n_trials = None  # of the cross-validated search
seeds = None
position_seed = 0  # draws the test positions
within = 5.0  # metres: how near counts as located
n_jobs = 1

# %%
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from soesn import CuckooSampler, LSSVMRegressor, datasets, evaluation, plots, report, results
from soesn.checks import check_count

plots.use_style()
paper = report.published["tong_yu"]["positioning"]
pick = results.picker(profile)
iterations = sorted(pick(iterations, paper=[10, 100, 1000], quick=[1, 5, 50]))
n_trials = pick(n_trials, paper=100, quick=30)
seeds = pick(seeds, paper=5, quick=2)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_name = report.live_dataset(dataset_name).name
fold = check_count("fold", fold, low=0, high=datasets.n_folds(dataset_name) - 1)

# %% [markdown]
# ## The data
#
# We average the scans at each position into one fingerprint, and standardise each access point's
# signal by its mean and standard deviation over the training positions. No test position is also a
# training position. The paper's error is the distance between the true and the predicted position,
#
# $$
# e = \sqrt{(x - x_0)^2 + (y - y_0)^2}.
# $$ (position-error)


# %%
def radio_maps(dataset, fold):
    data = datasets.load(dataset)
    (X, places), (X_test, test_places) = (data.subset(i).radio_map() for i in data.splits()[fold])
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), places, scaler.transform(X_test), test_places


def distance(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1)


# %% [markdown]
# ## Which way round is γ?
#
# The paper starts from a very small γ, and its search leaves γ there. Its §3.1 makes γ the *weight*
# of the errors, and so small a weight tells the model to ignore the data. Much software has a
# *ridge* penalty instead, which is $1/\gamma$. The paper gives a starting γ and σ and a tuned pair,
# its optimum. We try both pairs under both readings of γ.


# %%
def lssvm(reading, gamma, sigma):
    return LSSVMRegressor(gamma=gamma if reading == "weight" else 1 / gamma, sigma=sigma)


def outcome(model, X, places, X_test, test_places):
    model.fit(X, places)
    return {
        "training_errors": distance(model.predict(X), places),
        "actual": test_places,
        "predicted": model.predict(X_test),
    }


def fixed(dataset, fold, setting, reading, gamma, sigma):
    return outcome(lssvm(reading, gamma, sigma), *radio_maps(dataset, fold))


# %%
survey = results.grid(dataset=[dataset_name], fold=[fold])
settings = [survey[0] | {"setting": name} | paper[name] for name in ["start", "optimum"]]
given = results.run("positioning_given", fixed, results.grid(settings, reading=["weight", "ridge"]))

# %% [markdown]
# The paper scores a fixed number of test positions, so we draw as many of ours.

# %%
actual = given.actual[0]
drawn = np.random.default_rng(position_seed).permutation(len(actual))[: paper["test_positions"]]


def with_errors(table):
    errors = [distance(predicted, actual)[drawn] for predicted in table.predicted]
    training = table.training_errors.map(np.mean)
    return table.assign(errors=errors, test=np.mean(errors, axis=1), training=training)


# %% tags=["hide-input"]
given_rows = with_errors(given).set_index(["reading", "setting"]).sort_index(ascending=False)
names = {"gamma": "γ", "sigma": "σ", "training": "training error (m)", "test": "test error (m)"}
report.table(
    given_rows[list(names)].round({"training": 2, "test": 1}).rename(columns=names),
    None,
    f"""The paper's own settings, scored at our {len(given.training_errors[0])} training and
    {len(drawn)} test positions. The paper's optimum is much better than its start only if γ is a
    ridge penalty.""",
)

# %% [markdown]
# If the paper's γ is a weight, the model predicts the middle of the garage whatever the signals. If
# it is a ridge penalty, the paper's gain at the test positions appears. The starting σ is so small
# that the model memorises the training positions and cannot interpolate between them, and a larger
# σ repairs that. On our data, though, the paper's optimum fits the training positions less closely
# than its start. We take the ridge penalty as our main reading.
#
# ## The paper's search
#
# We search both parameters over the paper's range, on a linear scale, from its starting point. As
# in the paper, the search minimises the error at the *training* positions.
#
# The paper compares searches of three lengths. One run gives all three, because a short search is
# the beginning of a long one. The paper gives no number of nests, so that is our choice. Nor does
# it give the step size α of [a flight](2_cuckoo_search.ipynb), so we try 0.01 and 1, and judge each
# claim on the one that suits it best. We also run our adaptive search, but no verdict depends on
# it. If a search proposes the same γ and σ twice, we fit the model only once.


# %%
def search(
    dataset, fold, variant, reading, n_nests, iterations, start, bounds, seed, step_size=None
):
    maps = X, places, _, _ = radio_maps(dataset, fold)

    @cache
    def error(gamma, sigma):
        predicted = lssvm(reading, gamma, sigma).fit(X, places).predict(X)
        return round(distance(predicted, places).mean(), 6)  # so that all machines agree on ties

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = CuckooSampler(variant=variant, n_nests=n_nests, step_size=step_size, seed=seed)
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial(start)
    rows, done = [], 0
    for length in iterations:
        n_new = sampler.n_trials(length) - done
        study.optimize(lambda t: error(*(t.suggest_float(name, *bounds) for name in start)), n_new)
        done += n_new
        best = study.best_params
        counts = {"length": length, "trials": done, "solves": error.cache_info().misses}
        rows.append(counts | best | outcome(lssvm(reading, **best), *maps))
    return rows


# %%
SHORT, LONG = "paper's search, α = 0.01", "paper's search, α = 1"
WEIGHT = "paper's search, α = 0.01, γ as a weight"
SEARCHES = {
    SHORT: {"variant": "tong_yu", "reading": "ridge"},
    LONG: {"variant": "tong_yu", "reading": "ridge", "step_size": 1.0},
    WEIGHT: {"variant": "tong_yu", "reading": "weight"},
    "our adaptive search": {"variant": "adaptive", "reading": "ridge"},
}
points = results.grid(
    [survey[0] | settings for settings in SEARCHES.values()],
    n_nests=[n_nests],
    iterations=[iterations],
    start=[paper["start"]],
    bounds=[paper["search_range"]],
    seed=range(seeds),
)
searches = results.run("positioning_searches", search, points, n_jobs)
found = with_errors(searches).assign(search=np.repeat(list(SEARCHES), seeds * len(iterations)))

# %% tags=["hide-input"]
by_position = found.explode("training_errors").astype({"training_errors": float})
by_position["position"] = by_position.groupby(level=0).cumcount() + 1
by_position["iterations"] = by_position.length.map("{} iterations".format)
fig, axes = plt.subplots(2, 2, figsize=(8, 5.2), sharex=True, sharey=True)
for ax, (name, rows) in zip(axes.flat, by_position.groupby("search", sort=False), strict=True):
    lines = {"hue": "iterations", "size": "iterations", "sizes": (0.7, 4), "errorbar": None}
    colours = [plots.COLOURS[5], plots.COLOURS[1], "black", *plots.COLOURS[2:5]][: len(iterations)]
    medians = rows.groupby(["iterations", "position"], sort=False)[["training_errors"]].median()
    sns.lineplot(medians, x="position", y="training_errors", palette=colours, ax=ax, **lines)
    ax.set(title=name, xlabel="training position", ylabel="error (m)", yscale="log")
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 2",
    f"""The error at each training position after searches of each length (median of {seeds}
    seeds). Where a thin line runs inside a thick one, the longer search found nothing better. γ is
    a ridge penalty unless the title says otherwise.""",
    alt="""The error at each training position on a log scale, with a line for each length of
    search.""",
)

# %% tags=["hide-input"]
summary = found.groupby(["search", "length"], sort=False)[["trials", "solves", *names]].median()
summary = summary.round({"solves": 0, "training": 4, "test": 1})
summary[["gamma", "sigma"]] = summary[["gamma", "sigma"]].map("{:.3g}".format)
report.table(
    summary.rename(columns=names).rename_axis(["search", "iterations"]),
    None,
    f"""A lower training error need not mean a lower test error. These are medians of {seeds} seeds;
    “solves” counts the distinct pairs of γ and σ that were fitted.""",
)

# %% [markdown]
# Under the ridge reading the search ends with γ at the bottom of its range, as the paper's did.
# Under the weight reading γ ends at the top of its range, which gives the same model.
#
# A longer search can never end worse on the error that it minimises. So to test the paper's claim
# that the longest search fits best, we require a strictly lower mean training error than that of
# each shorter search. Here and below, a claim holds *in part* if it passes only under the weight
# reading.

# %%
training = found.groupby(["search", "length"]).training.mean()


def longest_is_best(name):
    *shorter, longest = training[name]
    return bool(shorter) and longest < min(shorter)


def on_stand_in(test):
    as_ridge = test(SHORT) or test(LONG)
    finding = "holds" if as_ridge else "holds in part" if test(WEIGHT) else "does not hold"
    return f"The paper's data is not public. On a stand-in, the garage, the claim {finding}."


# %% tags=["remove-input"]
def listed(name):
    return " / ".join(f"{error:.3g}" for error in training[name])


longest = found[found.length == iterations[-1]]
start_error = given_rows.training["ridge", "start"]
n_stuck = (longest.training[longest.search == SHORT] > start_error - 1e-6).sum()
report.verdict(
    "cuckoo-iterations",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(longest_is_best)} After {" / ".join(map(str, iterations))} iterations the mean
    training error is {listed(SHORT)} m at a step size of 0.01, where with {n_stuck} of {seeds}
    seeds the search never improves on its starting values. At a step size of 1 it is
    {listed(LONG)} m.""",
    based_on=[searches],
)

# %% [markdown]
# ## A search that holds positions out
#
# The training error rewards a model for memorising its examples. A sounder search uses
# leave-one-out cross-validation: it leaves out one training position at a time and scores the model
# there. It also uses log scales, since the range spans six powers of ten. We compare it with the
# usual method for fingerprints, which predicts the mean position of the $k$ nearest neighbours. We
# choose $k$ by the same cross-validation.


# %%
def validated(dataset, fold, method, n_trials, bounds, seed):
    maps = X, places, _, _ = radio_maps(dataset, fold)

    def neighbours_error(k):
        predicted = cross_val_predict(KNeighborsRegressor(k), X, places, cv=LeaveOneOut())
        return distance(predicted, places).mean()

    def lssvm_error(trial):
        setting = [trial.suggest_float(name, *bounds, log=True) for name in ["gamma", "sigma"]]
        predicted = LSSVMRegressor(*setting).cross_predict(X, places)
        return round(distance(predicted, places).mean(), 6)

    if method == "nearest neighbours":
        k = min(range(1, 11), key=neighbours_error)
        return {"k": k} | outcome(KNeighborsRegressor(k), *maps)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=CuckooSampler(seed=seed))
    study.optimize(lssvm_error, n_trials)
    return study.best_params | outcome(LSSVMRegressor(**study.best_params), *maps)


# %%
methods = results.grid(method=["LS-SVM"], seed=range(seeds))
methods += results.grid(method=["nearest neighbours"], seed=[0])  # It draws nothing at random.
points = results.grid(
    [survey[0] | method for method in methods], n_trials=[n_trials], bounds=[paper["search_range"]]
)
held_out = results.run("positioning_validated", validated, points, n_jobs)

# %% [markdown]
# ## At the test positions
#
# We compare the paper's starting values with those that its longest search found on our data. γ is
# a ridge penalty unless we say otherwise.

# %%
BEFORE, SOUND, NEIGHBOURS = "paper's start", "our search, positions held out", "nearest neighbours"
sound = with_errors(held_out)
models = {
    BEFORE: with_errors(given).query("reading == 'ridge' and setting == 'start'"),
    "paper's optimum": with_errors(given).query("reading == 'ridge' and setting == 'optimum'"),
    **dict(list(found[found.length == iterations[-1]].groupby("search", sort=False))),
    SOUND: sound[sound.method == "LS-SVM"],
    NEIGHBOURS: sound[sound.method == NEIGHBOURS],
}
errors = pd.DataFrame({name: np.mean(m.errors.tolist(), axis=0) for name, m in models.items()})
errors.index += 1
means = errors.mean()
kinder = means[[SHORT, LONG]].idxmin()

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(7.5, 3.5))
ax.vlines(errors.index, 0, errors[[BEFORE, kinder]].max(axis=1), color="#dddddd", lw=1, zorder=0)
sns.scatterplot(errors[[BEFORE, kinder, SOUND]], markers=["o", "s", "X"], ax=ax)
ax.set(xlabel="test position", ylabel="error (m)", ylim=(0, None))
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 3",
    f"""The error at each test position, averaged over {seeds} seeds. The paper's search lowers it
    at {(errors[kinder] < errors[BEFORE] - 0.01).sum()} of the {len(errors)} positions, and the
    search with positions held out at {(errors[SOUND] < errors[BEFORE] - 0.01).sum()}.""",
    alt="For each test position, its error before tuning and after each of two searches.",
)

# %% tags=["hide-input"]
comparison = {
    name: {
        f"{len(drawn)} positions (m)": f"{evaluation.mean_interval(errors[name]):.1f}",
        "range of seeds (m)": f"{m.test.min():.1f} to {m.test.max():.1f}" if len(m) > 1 else "–",
        f"all {len(actual)} (m)": round(distance(m.predicted.tolist(), actual).mean(), 1),
    }
    for name, m in models.items()
}
report.table(
    pd.DataFrame(comparison).T.rename_axis("γ and σ from"),
    None,
    f"""Mean test errors, with a 95% interval over positions. The searches on the training
    error ran {iterations[-1]} iterations, and the one with positions held out {n_trials} trials.
    Nearest neighbours, which has no γ or σ, chose k = {models[NEIGHBOURS].k.iloc[0]:.0f}.""",
)

# %% [markdown]
# The paper says that tuning *greatly* reduces the error. Our test is that the tuned error is less
# than half the starting one, and that the gain's interval lies above zero.


# %%
def halves_the_error(name):
    gain = evaluation.mean_interval(errors[BEFORE] - errors[name])
    return means[name] < means[BEFORE] / 2 and gain.low > 0


# %% tags=["remove-input"]
report.verdict(
    "cuckoo-positioning",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(halves_the_error)} The paper's search takes the mean error from
    {means[BEFORE]:.1f} m to {means[LONG]:.1f} m at a step size of 1, and to {means[SHORT]:.1f} m at
    0.01. Our search with positions held out reaches {means[SOUND]:.1f} m, and nearest neighbours
    {means[NEIGHBOURS]:.1f} m.""",
    based_on=[given, searches, held_out],
)

# %% [markdown]
# ## On the map
#
# The paper maps its first few test positions, and counts those that are located accurately. It does
# not say how near counts as accurate, so we choose a distance. The claim holds if the tuned model
# locates all of these positions, and the untuned model does not.

# %%
mapped = drawn[: paper["mapped_positions"]]
predictions = {name: np.array(m.predicted.tolist())[:, mapped] for name, m in models.items()}
located = {n: (distance(p, actual[mapped]) <= within).sum(axis=1) for n, p in predictions.items()}
counts = {name: np.median(each) for name, each in located.items()}


def locates_all(name):
    return counts[BEFORE] < counts[name] == len(mapped)


# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(8, 3.6), sharex=True, sharey=True)
for ax, name in zip(axes, [BEFORE, kinder, SOUND], strict=True):
    true, predicted = actual[mapped], predictions[name][0]
    ax.plot(*actual.T, ".", color="#d5d5d5", ms=3, label="other test positions")
    ax.plot(*np.stack([true, predicted]).transpose(2, 0, 1), color="#999999", lw=0.8)
    ax.plot(*predicted.T, "o", color=plots.COLOURS[0], ms=5, label="prediction")
    ax.plot(*true.T, "+", color="black", ms=8, label="true position")
    for number, place in enumerate(true, start=1):
        outwards = (place - actual.mean(axis=0)) / distance(place, actual.mean(axis=0))
        spot = place + (3 + 3 * (number % 2)) * outwards  # staggered, as neighbours are close
        ax.text(*spot, number, ha="center", va="center", weight="bold")
    ax.set(title=f"{name}\n{located[name][0]} located", xlabel="x (m)", aspect="equal")
axes[0].set_ylabel("y (m)")
axes[0].margins(0.28)
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 4",
    f"""The first {len(mapped)} test positions, numbered as in Fig. 3 and each joined to its
    prediction (first seed). Located means within {within:g} m. Before tuning, every prediction is
    the mean training position.""",
    alt="Three maps of the garage, with a line from each true position to its prediction.",
)

# %% tags=["remove-input"]
report.verdict(
    "cuckoo-map",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(locates_all)} Within {within:g} m, the untuned model locates {counts[BEFORE]:g}
    of {len(mapped)} positions. The paper's search locates {counts[LONG]:g} at a step size of 1, and
    {counts[SHORT]:g} at 0.01 (medians of {seeds} seeds). Our search with positions held out locates
    {counts[SOUND]:g}, and nearest neighbours {counts[NEIGHBOURS]:g}.""",
    based_on=[given, searches, held_out],
)

# %% [markdown]
# Tuning does help, as the paper says, though from a start that is no better than always guessing
# the middle. Two simple changes help more. Holding positions out gives a better model in about a
# hundredth of the trials. And in this garage, plain nearest neighbours beats every LS-SVM.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_1_positioning ARGS="-p fold 3 -p n_nests 25"
# ```
#
# To keep the searches short, we use few nests, and we average each position's scans into one
# fingerprint.
