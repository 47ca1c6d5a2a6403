# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.1–4.2.3 Tuning the LSTM three ways
#
# {cite:t}`tong2022` tune [their LSTM](3_2_lstm.ipynb) in three experiments, on
# [two smart-home datasets](4_2_smart_homes.ipynb). They name each experiment by the kind of
# hyperparameter that it optimises.
#
# | Name | Kind | Hyperparameters tuned |
# |---|---|---|
# | CHO | continuous | the learning rate and the decay rate $\rho$ |
# | IHO | integer | the number of units and the batch size |
# | MHO | mixed | all four |
#
# In each experiment, they report that cuckoo search raises the test accuracy on both datasets, and
# that it beats Optuna, a library for tuning. They show one run of each search, and do not say how
# many trials it had. We give every optimiser the same number of trials, and repeat each search with
# more than one seed.
#
# **In short:** tuning gains several points on adlnormal and little on Kasteren. In our short
# searches, cuckoo search does not beat Optuna.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["casas_adlnormal", "kasteren"]  # or ["simulated_home"]
seeds = None  # None takes the profile's value, below
controls = None  # further optimisers, with no verdict: "cuckoo" (our adaptive variant), "random"
n_trials = None
smallest_batch = 16  # the paper's range starts at 1
n_epochs = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
from optuna.distributions import FloatDistribution, IntDistribution

from soesn import CuckooSampler, evaluation, plots, report, results, smart_homes

plots.use_style()
optuna.logging.set_verbosity(optuna.logging.WARNING)
pick = results.picker(profile)
seeds = pick(seeds, paper=2, quick=1)
controls = pick(controls, paper=["cuckoo"], quick=[])
n_trials = pick(n_trials, paper=30, quick=6)
n_epochs = pick(n_epochs, paper=10, quick=1)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## The search
#
# The starting values and the ranges of the two integers are the paper's. Our copy of the paper
# lacks the ranges of the learning rate and $\rho$, so we take round ranges that contain every value
# that it reports.
#
# We narrow one range to save time: our batch sizes start at `smallest_batch`, and the paper's at 1.
# A batch size of 1 needs 200 times as many weight updates as the starting one. All four batch sizes
# that the paper found in these three experiments lie within our range.

# %%
START = {"learning_rate": 0.001, "rho": 0.9, "n_units": 128, "batch_size": 200}
SPACE = {
    "learning_rate": FloatDistribution(0.001, 0.01),
    "rho": FloatDistribution(0.5, 0.99),
    "n_units": IntDistribution(1, 256),
    "batch_size": IntDistribution(smallest_batch, 1000),
}
TUNED = {
    "initial": [],  # the untuned LSTM
    "CHO": ["learning_rate", "rho"],
    "IHO": ["n_units", "batch_size"],
    "MHO": ["learning_rate", "rho", "n_units", "batch_size"],
}

# %% [markdown]
# The verdicts are based on the paper's own algorithm, which is the `"tong_yu"` variant of our
# sampler. Our copy of the paper gives neither the number of nests, which are the settings that the
# search keeps, nor the step size α, which scales [their random moves](2_cuckoo_search.ipynb). We
# take five nests, and run both the usual α = 0.01 and α = 1. Each claim is judged on the step size
# whose test results are more favourable to it.
#
# The paper does not say which of Optuna's samplers it uses, so we take the default, the
# tree-structured Parzen estimator (TPE). We also show
# [our own adaptive cuckoo search](../../book/cuckoo.md), but no verdict depends on it. To run
# random search too, add `"random"` to `controls`.


# %%
def make_sampler(optimiser, seed):
    if optimiser == "cuckoo":  # our adaptive variant
        return CuckooSampler(n_nests=5, seed=seed)
    if optimiser == "cuckoo, textbook step":  # α = 0.01
        return CuckooSampler(n_nests=5, variant="tong_yu", seed=seed)
    if optimiser == "cuckoo, long step":
        return CuckooSampler(n_nests=5, variant="tong_yu", step_size=1.0, seed=seed)
    if optimiser == "TPE":
        return optuna.samplers.TPESampler(seed=seed)
    return optuna.samplers.RandomSampler(seed=seed)


# %% [markdown]
# A *trial* trains the LSTM with one setting of the hyperparameters, and scores it on the validation
# set. A search uses the test set only once, for its best trial. `trained_lstm` caches its latest
# models, so a setting that is proposed twice is trained only once.


# %%
def search(dataset, seed, strategy, optimiser, n_trials, n_epochs):
    _, validation, test = smart_homes.blocks(dataset)

    def model(params):
        return smart_homes.trained_lstm(dataset, seed, n_epochs=n_epochs, **START | params)

    study = optuna.create_study(direction="maximize", sampler=make_sampler(optimiser, seed))
    study.enqueue_trial({name: START[name] for name in TUNED[strategy]})
    for _ in range(n_trials):
        trial = study.ask({name: SPACE[name] for name in TUNED[strategy]})
        study.tell(trial, np.mean(model(trial.params).predict(validation.X) == validation.y))

    trials = [[*(START | trial.params).values(), trial.value] for trial in study.trials]
    return {
        **START | study.best_params,
        "validation_accuracy": study.best_value,
        "trials": np.array(trials),
        **smart_homes.outcome(test, model(study.best_params).predict(test.X)),
    }


# %% [markdown]
# ## Running the searches
#
# A seed fixes the optimiser's random choices, the network's initial weights and the order of its
# batches. We get the untuned LSTM from a search of one trial, at the starting values.

# %%
PAPER_SEARCHES = {
    "cuckoo, textbook step": "paper's cuckoo (α = 0.01)",
    "cuckoo, long step": "paper's cuckoo (α = 1)",
}
NAMES = {"none": "untuned", **PAPER_SEARCHES, "TPE": "Optuna (TPE)"}
EXTRAS = {"random": "random search", "cuckoo": "our adaptive cuckoo"}
if unknown := set(controls) - {*EXTRAS, *PAPER_SEARCHES}:
    raise ValueError(f"controls holds the unknown optimisers {sorted(unknown)}")
NAMES |= {name: label for name, label in EXTRAS.items() if name in controls}

# %%
STRATEGIES, OPTIMISERS = ["CHO", "IHO", "MHO"], [name for name in NAMES if name != "none"]
plans = results.grid(strategy="initial", optimiser="none", n_trials=1)
plans += results.grid(strategy=STRATEGIES, optimiser=OPTIMISERS, n_trials=n_trials)
runs = results.grid(seed=range(seeds), dataset=dataset_names, n_epochs=n_epochs)
points = [run | plan for run in runs for plan in plans]
searches = results.run(
    "lstm_searches", search, points, n_jobs, varies=["accuracy", "validation_accuracy"]
)

# %% tags=["remove-input"]
report.say(
    f"""Each search has {n_trials} trials of {n_epochs} epoch{"s" * (n_epochs != 1)}, and is run
    with {seeds} seed{"s" * (seeds != 1)}. A longer search might rank the optimisers differently."""
)

# %% [markdown]
# ## How we judge a gain
#
# The paper claims a gain over the untuned LSTM, so we judge that gain, and not the accuracy itself.
# Some people and some days are harder than others for every model. We remove that variation by
# comparing the two models on the same people (adlnormal) or days (Kasteren).
#
# A claim is reproduced if, on both datasets, the gain's 95% interval lies above zero and its mean
# is at most two points below the published gain. The interval covers the variation between test
# people or days. It does not cover the variation between seeds, which on Kasteren is as large as
# the gains.

# %%
rows_of = dict(list(searches.groupby(["dataset", "strategy", "optimiser"])))
published = pd.DataFrame(report.published["tong_yu"]["accuracy"]).reindex(columns=dataset_names)
published_gains = published - published.loc["initial"]


def gain(name, strategy, optimiser):
    return smart_homes.compare(rows_of[name, strategy, optimiser], rows_of[name, "initial", "none"])


def judge_tuning(strategy):
    outcomes = []
    for optimiser in PAPER_SEARCHES:
        gains = {name: gain(name, strategy, optimiser) for name in dataset_names}
        outcomes.append(report.judge_gain(gains, published_gains.loc[strategy]))
    return min(outcomes, key=report.OUTCOMES.index)  # the more favourable one


# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
scores = searches.assign(method=searches.optimiser.map(NAMES), percent=100 * searches.accuracy)


def draw(strategy, label, what):
    fig, axes = plt.subplots(len(titles), figsize=(5.6, 0.6 + 2.2 * len(titles)), squeeze=False)
    for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
        ours = scores[(scores.dataset == name) & scores.strategy.isin(["initial", strategy])]
        theirs = published[name][["initial", strategy]].set_axis(["untuned", "cuckoo"]).dropna()
        means = pd.concat(
            {
                "published": theirs.add_prefix("published: "),
                "ours, mean over seeds": ours.groupby("method", sort=False).percent.mean(),
            },
            names=["source", "method"],
        ).reset_index(name="percent")
        palette = {"published": plots.COLOURS[3], "ours, mean over seeds": plots.COLOURS[0]}
        dots = {"x": "percent", "y": "method", "jitter": False, "ax": ax}
        sns.stripplot(means, hue="source", palette=palette, size=7, zorder=4, **dots)
        sns.stripplot(
            ours, color="#555555", marker="|", linewidth=1, size=9, label="ours, one seed", **dots
        )
        for row in means.itertuples():
            value = f"{row.percent:.1f}"
            ax.text(1.01, row.Index, value, va="center", transform=ax.get_yaxis_transform())
        ax.set(title=title, xlabel="test accuracy (%)", ylabel=None)
        ax.locator_params(axis="x", integer=True, nbins=6)
        ax.grid(axis="y")
    fig.suptitle(f"{strategy}: tuning {what}", size="medium", weight="bold")
    fig.get_layout_engine().set(hspace=0.08)
    plots.legend_below(fig)
    report.figure(
        fig,
        label,
        f"""Test accuracy before and after tuning {what}. The paper's text gives no values for
        Optuna, so only ours are drawn.""",
        alt="Test accuracy of the untuned LSTM and of each optimiser, below the published values.",
    )


STEP_SIZES = dict(zip(PAPER_SEARCHES, ["0.01", "1"], strict=True))


def evidence(strategy):
    def gains(optimiser):
        return report.on_each(
            titles, lambda name: f"{gain(name, strategy, optimiser):+z.1f} points"
        )

    sentences = [
        f"With a step size of {step_size}, the paper's search gains {gains(optimiser)}."
        for optimiser, step_size in STEP_SIZES.items()
    ]
    stated = " and ".join(f"{value:+.1f}" for value in published_gains.loc[strategy])
    sentences.append(f"The published gains are {stated} points.")
    if seeds > 1:
        tuned = searches[(searches.strategy == strategy) & searches.optimiser.isin(PAPER_SEARCHES)]
        spread = 100 * tuned.groupby(["dataset", "optimiser"]).accuracy.std()
        largest = report.on_each(titles, lambda name: f"{spread[name].max():.1f} points")
        sentences.append(
            f"""Our 95% intervals do not cover the variation between seeds, whose standard deviation
            is up to {largest}."""
        )
    if "batch_size" in TUNED[strategy] and smallest_batch > 1:
        sentences.append(f"Our batch sizes start at {smallest_batch}, and the paper's at 1.")
    return " ".join(sentences)


# %% [markdown]
# ## 4.2.1 The continuous hyperparameters
#
# The first search tunes the learning rate and $\rho$. These are real numbers, and need no rounding.

# %% tags=["remove-input"]
draw("CHO", "Fig. 5", "the learning rate and ρ")
report.verdict("lstm-continuous", judge_tuning("CHO"), evidence("CHO"), based_on=[searches])

# %% [markdown]
# ## 4.2.2 The integer hyperparameters
#
# The second search tunes the number of units and the batch size. It rounds every value that it
# proposes, as in the paper's Algorithm 1.

# %% tags=["remove-input"]
draw("IHO", "Fig. 6", "the number of units and the batch size")
report.verdict("lstm-integer", judge_tuning("IHO"), evidence("IHO"), based_on=[searches])

# %% [markdown]
# ## 4.2.3 All four at once
#
# The third search tunes all four hyperparameters. It rounds only the two integers, as in the
# paper's Algorithm 2.

# %% tags=["remove-input"]
draw("MHO", "Fig. 7", "all four hyperparameters")
report.verdict("lstm-mixed", judge_tuning("MHO"), evidence("MHO"), based_on=[searches])

# %% [markdown]
# ## Does cuckoo search beat Optuna?
#
# The paper says that it does in all three experiments. So the claim holds on a dataset if the
# paper's search beats TPE in each of them, with the 95% interval of its lead above zero.


# %%
def leads(name, optimiser):
    return [
        smart_homes.compare(rows_of[name, strategy, optimiser], rows_of[name, strategy, "TPE"])
        for strategy in STRATEGIES
    ]


outcomes = [
    report.judge_difference({name: leads(name, optimiser) for name in dataset_names})
    for optimiser in PAPER_SEARCHES
]
outcome = min(outcomes, key=report.OUTCOMES.index)

# %% tags=["remove-input"]
over_optuna = pd.DataFrame(
    {"optimiser": optimiser, "dataset": title, "experiment": strategy, "lead": f"{lead:+z.1f}"}
    | lead._asdict()
    for optimiser in OPTIMISERS
    if optimiser != "TPE"
    for name, title in titles.items()
    for strategy, lead in zip(STRATEGIES, leads(name, optimiser), strict=True)
)
by_optimiser = over_optuna.pivot(
    index=["dataset", "experiment"], columns="optimiser", values="lead"
)
by_optimiser = by_optimiser.loc[list(titles.values()), over_optuna.optimiser.unique()]
report.table(
    by_optimiser.rename(columns=NAMES),
    None,
    """Each optimiser's test accuracy minus that of Optuna, in points (95% interval). The intervals
    cover the variation between people or days, but not that between seeds.""",
)
sentences = []
for optimiser, step_size in STEP_SIZES.items():
    rows = over_optuna[over_optuna.optimiser == optimiser]
    average = rows["mean"].mean()
    sentences.append(
        f"""With a step size of {step_size}, the paper's search is on average {abs(average):.1f}
        points {"ahead of" if average > 0 else "behind"} Optuna's default sampler. It clearly wins
        {(rows.low > 0).sum() or "none"} of the {len(rows)} comparisons, and clearly loses
        {(rows.high < 0).sum() or "none"}."""
    )
sentences.append(
    f"""This verdict is about short searches only. The paper does not give its number of trials, and
    our {n_trials} allow only a few iterations of cuckoo search. Our batch sizes start at
    {smallest_batch}."""
)
report.verdict("cuckoo-beats-optuna", outcome, " ".join(sentences), based_on=[searches])

# %% [markdown]
# ## All the scores, beside the baselines
#
# The first three rows of each table are the baselines of
# [the previous page](4_2_smart_homes.ipynb). Macro-F1 is a score that weighs rare and common
# activities alike, and SD is the standard deviation of the test accuracy over seeds.

# %% tags=["remove-input"]
keys = ["dataset", "strategy", "optimiser"]
summary = smart_homes.summarise(searches, keys).set_index(keys)
summary["validation"] = 100 * searches.groupby(keys).validation_accuracy.mean()
baselines = results.read("home_baselines").query("model != 'untuned LSTM'")
simple = smart_homes.summarise(baselines, ["dataset", "model"]).set_index(["dataset", "model"])
for name, title in titles.items():
    rows = summary.loc[name]
    rows.index = ["untuned LSTM" if s == "initial" else f"{s}: {NAMES[o]}" for s, o in rows.index]
    if name in simple.index:
        rows = pd.concat([simple.loc[name].rename({"logistic": "logistic regression"}), rows])
    bounds = rows[["accuracy", "low", "high"]].to_numpy()
    rows["test"] = [f"{evaluation.Interval(*row):.1f}" for row in bounds]
    headers = {
        "validation": "validation",
        "test": "test",
        "seed_sd": "SD",
        "macro_f1": "macro-F1",
    }
    report.table(
        rows[list(headers)].round(1).rename(columns=headers),
        None,
        f"""Validation accuracy, test accuracy (95% interval) and test macro-F1 on {title}, in %.
        The highest test accuracy is that of “{rows.accuracy.idxmax()}”, and the highest macro-F1
        that of “{rows.macro_f1.idxmax()}”.""",
    )

# %% [markdown]
# ## How the searches progressed
#
# An optimiser sees only the validation accuracy, so that is the fairest measure of how well it
# searches. We follow the best validation accuracy so far, trial by trial.

# %%
tuned = searches[searches.strategy != "initial"]
progress = tuned.assign(
    method=tuned.optimiser.map(NAMES),
    trial=[range(1, n_trials + 1)] * len(tuned),
    # A row of `trials` holds a trial's four hyperparameters, and then its validation accuracy.
    best=[100 * np.maximum.accumulate(trials[:, -1]) for trials in tuned.trials],
).explode(["trial", "best"], ignore_index=True)

# %% tags=["hide-input"]
size = (1 + 2.5 * len(titles), 6.4)
fig, axes = plt.subplots(3, len(titles), figsize=size, sharex=True, sharey="col", squeeze=False)
colours = [plots.COLOURS[i] for i in (0, 1, 2, 4, 6)][: len(OPTIMISERS)]
lines = {"hue": "method", "style": "method", "palette": colours}
panels = progress.groupby(["dataset", "strategy"], sort=False)
for ax, ((name, strategy), rows) in zip(axes.T.flat, panels, strict=True):
    sns.lineplot(rows, x="trial", y="best", errorbar=None, ax=ax, **lines)
    ax.set(title=f"{titles[name]}, {strategy}", ylabel=None)
    ax.locator_params(integer=True, nbins=5)
fig.supylabel("best validation accuracy so far (%)", size="medium")
plots.legend_below(fig, ncols=2)
final = progress[progress.trial == n_trials].groupby("method").best.mean()
*others, last = [f"{value:.1f}% for {name}" for name, value in final.sort_values().items()]
report.figure(
    fig,
    None,
    f"""The best validation accuracy so far, as a mean over seeds. Averaged over all panels, the
    final value is {", ".join(others)} and {last}.""",
    alt="The best validation accuracy so far against the trial, with a line for each optimiser.",
)


def mean_gain(name, column):
    untuned = rows_of[name, "initial", "none"][column].mean()
    return 100 * (tuned[tuned.dataset == name][column].mean() - untuned)


def mean_gains(column):
    return report.on_each(
        titles, lambda n: f"{mean_gain(n, column):+z.1f} points".replace("-", "−")
    )


report.say(
    f"""
    Averaged over all optimisers, tuning changes the validation accuracy by
    {mean_gains("validation_accuracy")}. It changes the test accuracy by {mean_gains("accuracy")}.
    The best of many trials owes part of its score to luck, so the optimiser that leads on the
    validation set need not lead on the test set.
    """
)
if searches.attrs["book_grid"]:  # What the top of the page says.
    assert (
        mean_gain("casas_adlnormal", "accuracy") > 3 and 0 < mean_gain("kasteren", "accuracy") < 1
    )
    assert outcome == report.NOT_REPRODUCED

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_searches ARGS="-p profile quick"
# ```
#
# That computes a small version on both datasets in under a minute. It trains for only one epoch, so
# its gains on adlnormal are larger, and its searches are too short to rank the optimisers. To add a
# seed to the full run, use `ARGS="-p seeds 3"`, which computes only the new seed.
