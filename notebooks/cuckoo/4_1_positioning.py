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
# **In short:** tuning helps, but the paper's starting values are very poor. Tuning by
# cross-validation helps more than tuning on the training error, and plain nearest neighbours does
# best.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_name = "wifi_garage"  # or "simulated_garage"
fold = 0  # the week of the survey, from 0 to 6
iterations = None  # None takes the profile's value, below
n_nests = 10
n_trials = None  # of the cross-validated search
seeds = None
position_seed = 0  # draws the test positions
within = 5.0  # metres; a smaller error counts as locating the phone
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
# ## Is γ a weight or a penalty?
#
# The paper starts from a very small γ, and its search leaves γ there. Its §3.1 makes γ the *weight*
# of the errors, and so small a weight tells the model to ignore the data. Much software has a
# *ridge* penalty instead, which is the inverse of that weight, so the paper's γ may be such a
# penalty. The paper gives a starting pair of γ and σ, and the optimum that its search found. We try
# both pairs under both readings of γ.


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
# The garage has more test positions than the paper uses, so we draw a random sample of the same
# size.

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
    given_rows[list(names)]
    .round({"training": 2, "test": 1})
    .rename(columns=names)
    .rename_axis(["γ read as", "the paper's values"]),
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
# claim on the one that is more favourable to it. We also run our adaptive search, but no verdict
# depends on it. If a search proposes the same γ and σ twice, we fit the model only once.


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
fig, axes = plt.subplots(2, 2, figsize=(6, 5.2), sharex=True, sharey=True)
for ax, (name, rows) in zip(axes.flat, by_position.groupby("search", sort=False), strict=True):
    lines = {"hue": "iterations", "size": "iterations", "sizes": (0.7, 4), "errorbar": None}
    colours = [plots.COLOURS[5], plots.COLOURS[1], "black", *plots.COLOURS[2:5]][: len(iterations)]
    medians = rows.groupby(["iterations", "position"], sort=False)[["training_errors"]].median()
    sns.lineplot(medians, x="position", y="training_errors", palette=colours, ax=ax, **lines)
    ax.set(xlabel="training position", ylabel="error (m)", yscale="log")
    ax.set_title(name.replace(", γ", ",\nγ"))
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
    summary.rename(columns=names | {"solves": "fits"}).rename_axis(["search", "iterations"]),
    None,
    f"""A lower training error need not mean a lower test error. All values are medians of {seeds}
    seeds. A search makes one fit for each distinct pair of γ and σ that it tries.""",
)

# %% [markdown]
# With γ read as a ridge penalty, the search ends with γ at the bottom of its range, as the paper's
# did. Read as a weight, γ ends near the top of its range, which gives nearly the same model.
#
# A longer search can never end worse on the error that it minimises. So to test the paper's claim
# that the longest search fits best, we require a strictly lower mean training error than that of
# each shorter search. Here and below, a claim holds *in part* if it passes only with γ read as a
# weight.

# %%
training = found.groupby(["search", "length"]).training.mean()


def longest_is_best(name):
    *shorter, longest = training[name]
    return bool(shorter) and longest < min(shorter)


def on_stand_in(test):
    as_ridge = test(SHORT) or test(LONG)
    finding = "holds" if as_ridge else "holds in part" if test(WEIGHT) else "does not hold"
    return f"The paper's data is not public. On a public stand-in for it, the claim {finding}."


# %% tags=["remove-input"]
def listed(values):
    *first, last = values
    return f"{', '.join(first)} and {last}" if first else last


lengths = listed(f"{n:,}" for n in iterations)
short_errors, long_errors = (listed(f"{e:.3g}" for e in training[name]) for name in (SHORT, LONG))
longest = found[found.length == iterations[-1]]
start_error = given_rows.training["ridge", "start"]
n_stuck = (longest.training[longest.search == SHORT] > start_error - 1e-6).sum()
report.verdict(
    "cuckoo-iterations",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(longest_is_best)} With a step size of 0.01, the training error after {lengths}
    iterations is {short_errors} m as a mean over seeds, and {n_stuck} of the {seeds} runs never
    improve on the starting values. With a step size of 1 it is {long_errors} m.""",
    based_on=[searches],
)

# %% [markdown]
# ## A cross-validated search
#
# The training error rewards a model for memorising its examples. Our search instead uses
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
methods += results.grid(method=["nearest neighbours"], seed=[0])  # It needs only one seed.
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
BEFORE, NEIGHBOURS = "paper's starting values", "nearest neighbours"
VALIDATED = "our cross-validated search"
as_ridge = with_errors(given).query("reading == 'ridge'")
longest = found[found.length == iterations[-1]]
cross_validated = with_errors(held_out)
models = {
    BEFORE: as_ridge[as_ridge.setting == "start"],
    "paper's optimum": as_ridge[as_ridge.setting == "optimum"],
    **{name: longest[longest.search == name] for name in SEARCHES},
    VALIDATED: cross_validated[cross_validated.method == "LS-SVM"],
    NEIGHBOURS: cross_validated[cross_validated.method == NEIGHBOURS],
}
# A row for each test position and a column for each model, averaged over seeds.
errors = pd.DataFrame({name: np.mean(m.errors.tolist(), axis=0) for name, m in models.items()})
errors.index += 1
means = errors.mean()
better_step = means[[SHORT, LONG]].idxmin()

# %% tags=["hide-input"]
shown = errors[[BEFORE, better_step, VALIDATED]]
fig, ax = plt.subplots(figsize=(6, 3.6))
ax.vlines(shown.index, 0, shown.max(axis=1), color="#dddddd", lw=1, zorder=0)
sns.scatterplot(shown, markers=["o", "s", "X"], ax=ax)
ax.set(xlabel="test position", ylabel="error (m)", ylim=(0, None))
plots.legend_below(fig, ncols=2)
n_lower = shown.lt(shown[BEFORE] - 0.01, axis=0).sum()
report.figure(
    fig,
    "Fig. 3",
    f"""The error at each test position, averaged over {seeds} seeds. The paper's search lowers it
    at {n_lower[better_step]} of the {len(shown)} positions, and our cross-validated search at
    {n_lower[VALIDATED]} of them.""",
    alt="For each test position, its error before tuning and after each of two searches.",
)

# %% tags=["hide-input"]
comparison = {
    name: {
        f"at {len(drawn)} positions": f"{evaluation.mean_interval(errors[name]):.1f}",
        "range over seeds": f"{m.test.min():.1f} to {m.test.max():.1f}" if len(m) > 1 else "–",
        f"at all {len(actual)} positions": round(distance(m.predicted.tolist(), actual).mean(), 1),
    }
    for name, m in models.items()
}
report.table(
    pd.DataFrame(comparison).T.rename_axis("model"),
    None,
    f"""Mean test errors in metres, with a 95% interval over positions. All rows but the last are
    the LS-SVM, named by where its γ and σ come from. The searches on the training error ran
    {iterations[-1]:,} iterations, and the cross-validated one {n_trials} trials. For nearest
    neighbours, cross-validation chose k = {models[NEIGHBOURS].k.iloc[0]:.0f}.""",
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
    f"""{on_stand_in(halves_the_error)} The paper's search takes the mean test error from
    {means[BEFORE]:.1f} m to {means[LONG]:.1f} m with a step size of 1, and to {means[SHORT]:.1f} m
    with 0.01. Our cross-validated search reaches {means[VALIDATED]:.1f} m, and nearest neighbours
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
predictions, located = {}, {}
for name, rows in models.items():
    predictions[name] = np.stack(rows.predicted)[:, mapped]  # (seeds, positions, 2)
    located[name] = (distance(predictions[name], actual[mapped]) <= within).sum(axis=1)
counts = {name: np.median(by_seed) for name, by_seed in located.items()}


def locates_all(name):
    return counts[BEFORE] < counts[name] == len(mapped)


# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 2, figsize=(5.6, 6.6), sharex=True, sharey=True)
for ax, name in zip(axes.flat, [BEFORE, better_step, VALIDATED, NEIGHBOURS], strict=True):
    true, predicted = actual[mapped], predictions[name][0]
    ax.plot(*actual.T, ".", color="#d5d5d5", ms=3, label="other test positions")
    ax.plot(*np.stack([true, predicted]).transpose(2, 0, 1), color="#999999", lw=0.8)
    ax.plot(*predicted.T, "o", color=plots.COLOURS[0], ms=5, label="prediction")
    ax.plot(*true.T, "+", color="black", ms=8, label="true position")
    for number, place in enumerate(true, start=1):
        outwards = (place - actual.mean(axis=0)) / distance(place, actual.mean(axis=0))
        spot = place + (3 + 3 * (number % 2)) * outwards  # staggered, as neighbours are close
        ax.text(*spot, number, ha="center", va="center", weight="bold")
    ax.set_title(f"{name}\n{located[name][0]} of {len(mapped)} located")
    ax.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    ax.label_outer()
axes[0, 0].margins(0.22)
plots.legend_below(fig)
report.figure(
    fig,
    "Fig. 4",
    f"""The first {len(mapped)} test positions, numbered as in Fig. 3 and each joined to its
    prediction (first seed). A position counts as located if the error is at most {within:g} m.
    With the starting values, every prediction is the mean training position.""",
    alt="Four maps of the garage, with a line from each true position to its prediction.",
)

# %% tags=["remove-input"]
report.verdict(
    "cuckoo-map",
    report.CANNOT_BE_TESTED,
    f"""{on_stand_in(locates_all)} The untuned model locates {counts[BEFORE]:g} of the {len(mapped)}
    positions to within {within:g} m. After the paper's search it locates {counts[LONG]:g} of them
    with a step size of 1, and {counts[SHORT]:g} with 0.01. Our cross-validated search locates
    {counts[VALIDATED]:g}, and nearest neighbours {counts[NEIGHBOURS]:g}. The searches' counts are
    medians of {seeds} seeds, so they can differ from the figure, which shows one.""",
    based_on=[given, searches, held_out],
)
if searches.attrs["book_grid"] and held_out.attrs["book_grid"]:  # What the text says.
    by_all = {name: distance(m.predicted.tolist(), actual).mean() for name, m in models.items()}
    assert sorted(by_all, key=by_all.get)[:2] == [NEIGHBOURS, VALIDATED]
    assert np.ptp(predictions[BEFORE], axis=1).max() < 0.01
    assert 100 * n_trials < models[LONG].trials.min()

# %% [markdown]
# Tuning does help, as the paper says, though its starting values do no better than always guessing
# the middle of the garage. Two simple changes help more. Cross-validation gives a better model in
# less than a hundredth of the trials. And in this garage, plain nearest neighbours beats every
# LS-SVM that we tried.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_1_positioning ARGS="-p fold 3 -p n_nests 25"
# ```
#
# That searches another week's survey with the usual 25 nests. To keep the searches short, this page
# uses fewer nests, and averages each position's scans into one fingerprint.
