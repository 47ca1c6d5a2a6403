# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.1 Finding a phone by WiFi
#
# A phone hears each WiFi access point more weakly the further away it is, so the list of signal
# strengths is a *fingerprint* of its place. {cite:t}`tong2022` train
# [an LS-SVM](3_1_lssvm.ipynb) to turn fingerprints into positions, and tune its γ and σ by cuckoo
# search. They find that the longest search fits best, and that tuning cuts the error at new
# positions greatly.
#
# Their fingerprints are not public. We use a public survey of an underground garage instead
# {cite:p}`zhou2020`. So this page tests their method, and cannot test their numbers.
#
# **In short:** tuning helps, from a very poor start. Tuning on held-out positions helps more, and
# plain nearest neighbours does best.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_name = "wifi_garage"  # or "simulated_garage"
fold = 0  # the week of the survey, from 0 to 6
iterations = [10, 100, 1000]
n_nests = 10
n_trials = 100  # of the cross-validated search
seeds = 5
position_seed = 0  # draws the test positions
within = 5.0  # metres: how near counts as located
n_jobs = 1

# %% tags=["hide-input", "imports"]
from functools import cache
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from soesn import CuckooSampler, LSSVMRegressor, datasets, evaluation, plots, report, results
from soesn.checks import check_count

plots.use_style()
paper = report.published["tong_yu"]["positioning"]
iterations = sorted(iterations)
if profile == "quick":
    iterations = sorted({max(1, n // 20) for n in iterations})
    n_trials, seeds = min(n_trials, 30), min(seeds, 2)
    dataset_name = report.live_dataset(dataset_name).name
fold = check_count("fold", fold, low=0, high=datasets.n_folds(dataset_name) - 1)

# %% [markdown]
# ## The data
#
# We average the scans at each position into one fingerprint, and standardise each access point by
# the training positions. The test positions are other places. The paper's error is the distance
# between the true and the predicted position,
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
# *ridge* penalty instead, which is $1/\gamma$. We try the paper's two settings under both readings.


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
    {len(drawn)} test positions. Its optimum improves much on its start only if γ is a ridge.""",
)

# %% [markdown]
# As a weight, the paper's γ predicts the middle of the garage whatever the signals. As a ridge, its
# story makes sense. The starting σ is so narrow that the model recalls the training positions and
# knows nothing between them, and a wider σ repairs that. We take the ridge as our main reading.
#
# ## The paper's search
#
# We search both parameters over the paper's range, on a linear scale, from its starting point. As
# in the paper, the search minimises the error at the *training* positions.
#
# One run gives all three lengths, because a short search is the beginning of a long one. The paper
# gives no number of nests, so that is our choice. A point that comes up twice is solved once.


# %%
def search(dataset, fold, variant, reading, n_nests, iterations, start, bounds, seed):
    maps = X, places, _, _ = radio_maps(dataset, fold)

    @cache
    def error(gamma, sigma):
        predicted = lssvm(reading, gamma, sigma).fit(X, places).predict(X)
        return round(distance(predicted, places).mean(), 6)  # so that all machines agree on ties

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = CuckooSampler(variant=variant, n_nests=n_nests, seed=seed)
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
SEARCHES = {
    ("tong_yu", "ridge"): "paper's steps, ridge",
    ("tong_yu", "weight"): "paper's steps, weight",
    ("adaptive", "ridge"): "our steps, ridge",
}
points = results.grid(
    [survey[0] | {"variant": variant, "reading": reading} for variant, reading in SEARCHES],
    n_nests=[n_nests],
    iterations=[iterations],
    start=[paper["start"]],
    bounds=[paper["search_range"]],
    seed=range(seeds),
)
searches = results.run("positioning_searches", search, points, n_jobs)

# %% tags=["hide-input"]
found = with_errors(searches).assign(
    search=[SEARCHES[key] for key in zip(searches.variant, searches.reading, strict=True)]
)

fig, axes = plt.subplots(3, 1, figsize=(7.5, 5.6), sharex=True, sharey=True)
for ax, (name, rows) in zip(axes, found.groupby("search", sort=False), strict=True):
    for (length, runs), style in zip(rows.groupby("length"), cycle(["-", "--", ":"])):
        errors = np.median(runs.training_errors.tolist(), axis=0)
        ax.semilogy(np.arange(len(errors)) + 1, errors, style, lw=1.2, label=f"{length} iterations")
    ax.set(title=name, ylabel="error (m)")
ax.set_xlabel("training position")
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 2",
    f"""The error at each training position after searches of each length (median of {seeds}
    seeds). With the paper's steps, only the longest search gets far. Ours is nearly done after the
    shortest.""",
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
    “solves” counts the distinct points.""",
)

# %% [markdown]
# Under the ridge reading the search ends with γ at the bottom of its range, as the paper's did.
# Under the weight reading it runs to the top, which is the same model.
#
# A longer search can never end worse on the error that it minimises. So our test of the paper's
# first claim is that the longest search is strictly better than each shorter one, over the seeds.
# Here and below, a claim holds *in part* if it passes only under the weight reading.

# %% tags=["remove-input"]


RIDGE, WEIGHT = SEARCHES["tong_yu", "ridge"], SEARCHES["tong_yu", "weight"]


def on_stand_in(test):
    finding = "holds" if test(RIDGE) else "holds in part" if test(WEIGHT) else "does not hold"
    return f"The paper's data is not public. On a stand-in, the garage, the claim {finding}."


training = found.pivot(index=["search", "seed"], columns="length", values="training")


def longest_is_best(name):
    runs = training.loc[name]
    gains = [evaluation.mean_interval(runs[n] - runs[iterations[-1]]) for n in iterations[:-1]]
    return bool(gains) and all(gain.low > 0 for gain in gains)


def listed(name):
    return " / ".join(f"{error:.3g}" for error in training.loc[name].mean())


n_stuck = (training.loc[RIDGE][iterations[-1]] > given_rows.training["ridge", "start"] - 1e-6).sum()
report.verdict(
    "cuckoo-iterations",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(longest_is_best)} After {" / ".join(map(str, iterations))} iterations the mean
    training error is {listed(RIDGE)} m with γ as a ridge, where {n_stuck} of {seeds} seeds never
    improve on the start. With γ as a weight it is {listed(WEIGHT)} m.""",
    based_on=[searches],
)

# %% [markdown]
# ## A search that holds positions out
#
# The training error rewards a model for recalling its examples. A sounder search leaves out one
# training position at a time and scores the model there. It also uses log scales, since the range
# spans six powers of ten. Beside it we put the usual method for fingerprints, the mean position of
# the nearest neighbours, with their number chosen in the same way.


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


methods = results.grid(method=["LS-SVM"], seed=range(seeds))
methods += results.grid(method=["nearest neighbours"], seed=[0])  # It draws nothing at random.
points = results.grid(
    [survey[0] | method for method in methods], n_trials=[n_trials], bounds=[paper["search_range"]]
)
held_out = results.run("positioning_validated", validated, points, n_jobs)

# %% [markdown]
# ## At the test positions
#
# We set the paper's start beside what its longest search found. Our test of the claim is that the
# tuned error is less than half the starting one, and that the gain's interval lies above zero.

# %% tags=["hide-input"]
longest = found[found.length == iterations[-1]]
sound = with_errors(held_out)
BEFORE = "paper's start"
SOUND, NEIGHBOURS = "our steps, positions held out", "nearest neighbours"
models = {
    BEFORE: given_rows.loc[[("ridge", "start")]],
    "paper's optimum, ridge": given_rows.loc[[("ridge", "optimum")]],
    **dict(list(longest.groupby("search", sort=False))),
    SOUND: sound[sound.method == "LS-SVM"],
    NEIGHBOURS: sound[sound.method == NEIGHBOURS],
}
errors = pd.DataFrame({name: np.mean(m.errors.tolist(), axis=0) for name, m in models.items()})
errors.index += 1

fig, ax = plt.subplots(figsize=(7.5, 3.5))
ax.vlines(errors.index, 0, errors[[BEFORE, RIDGE]].max(axis=1), color="#dddddd", lw=1)
ax.plot(errors[BEFORE], "o", mfc="white", color=plots.COLOURS[1], label=BEFORE)
ax.plot(errors[RIDGE], "*", ms=9, color=plots.COLOURS[0], label=f"tuned: {RIDGE}")
ax.plot(errors[SOUND], ".", color=plots.COLOURS[2], label=f"tuned: {SOUND}")
ax.set(xlabel="test position", ylabel="error (m)", ylim=(0, None))
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 3",
    f"""The error at each test position, averaged over {seeds} seeds. The paper's search lowers it
    at {(errors[RIDGE] < errors[BEFORE] - 0.01).sum()} of the {len(errors)} positions, and the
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
    f"""Mean test errors, with a 95% interval over positions. The three searches on the training
    error ran {iterations[-1]} iterations, and the one with positions held out {n_trials} trials.
    Nearest neighbours, which has no γ or σ, chose k = {models[NEIGHBOURS].k.iloc[0]:.0f}.""",
)

# %% tags=["remove-input"]
means = errors.mean()


def halves_the_error(name):
    gain = evaluation.mean_interval(errors[BEFORE] - errors[name])
    return means[name] < means[BEFORE] / 2 and gain.low > 0


report.verdict(
    "cuckoo-positioning",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(halves_the_error)} The paper's search takes the mean error from
    {means[BEFORE]:.1f} m to {means[RIDGE]:.1f} m with γ as a ridge, counting the {n_stuck} seeds
    that never leave the start, and to {means[WEIGHT]:.1f} m with γ as a weight. A search that
    holds positions out reaches {means[SOUND]:.1f} m, and nearest neighbours
    {means[NEIGHBOURS]:.1f} m.""",
    based_on=[given, searches, held_out],
)

# %% [markdown]
# ## On the map
#
# The paper maps its first few test positions, and counts those that are located accurately. It
# gives no distance for that, so we choose one. The claim holds if tuning locates them all, and the
# start does not.

# %% tags=["hide-input"]
mapped = drawn[: paper["mapped_positions"]]
fig, axes = plt.subplots(1, 3, figsize=(7.8, 3.3), sharex=True, sharey=True)
panels = {BEFORE: "before tuning", RIDGE: "the paper's search", SOUND: "positions held out"}
predictions = {name: np.array(m.predicted.tolist())[:, mapped] for name, m in models.items()}
located = {n: (distance(p, actual[mapped]) <= within).sum(axis=1) for n, p in predictions.items()}
for ax, (name, title) in zip(axes, panels.items(), strict=True):
    runs = predictions[name]
    ax.plot(*actual.T, ".", color="#d5d5d5", ms=3, label="other test positions")
    ax.plot(*np.stack([actual[mapped], runs[0]]).transpose(2, 0, 1), color="#999999", lw=0.8)
    ax.plot(*actual[mapped].T, "+", color="black", ms=8, label="true position")
    ax.plot(*runs[0].T, "o", color=plots.COLOURS[0], ms=5, label="prediction")
    ax.set(title=f"{title}: {located[name][0]} located", xlabel="x (m)", aspect="equal")
axes[0].set_ylabel("y (m)")
axes[0].margins(0.13)
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 4",
    f"""The first {len(mapped)} test positions, each joined to its prediction (first seed). Located
    means within {within:g} m. Before tuning, every prediction is the mean training position.""",
    alt="Three maps of the garage, with a line from each true position to its prediction.",
)

# %% tags=["remove-input"]
counts = {name: np.median(each) for name, each in located.items()}
report.verdict(
    "cuckoo-map",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(lambda name: counts[BEFORE] < counts[name] == len(mapped))} Within
    {within:g} m, the start locates {counts[BEFORE]:g} of {len(mapped)} positions, and the paper's
    search {counts[RIDGE]:g} with γ as a ridge or {counts[WEIGHT]:g} as a weight (medians of {seeds}
    seeds). A search that holds positions out locates {counts[SOUND]:g}, and nearest neighbours
    {counts[NEIGHBOURS]:g}.""",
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
# To keep the searches short we use few nests, and one averaged fingerprint for each position in
# place of its scans.
