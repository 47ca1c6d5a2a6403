# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.1–4.2.3 Three searches
#
# {cite:t}`tong2022` tune the LSTM three times: its two continuous hyperparameters (**CHO**), its
# two integer ones (**IHO**), and all four mixed (**MHO**). Each time, they report that cuckoo
# search raises the test accuracy on [both smart-home datasets](4_2_smart_homes.ipynb), and that it
# beats Optuna, a library for tuning.
#
# The paper gives one run of each, and no budgets. We give every optimiser the same number of
# trials, and repeat each search with more than one seed.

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
# The starting point and the two integer ranges are the paper's. We could not recover its ranges for
# the learning rate and $\rho$, so we take round ones that hold every value it reports.
#
# We make one cut to save time: our batches start at `smallest_batch`, and the paper's at 1. A trial
# with batches of 1 takes about 30 times as long as one at the starting point. All four batch sizes
# that the paper chose in these three experiments lie within our range.

# %%
START = {"learning_rate": 0.001, "rho": 0.9, "n_units": 128, "batch_size": 200}
SPACE = {
    "learning_rate": FloatDistribution(0.001, 0.01),
    "rho": FloatDistribution(0.5, 0.99),
    "n_units": IntDistribution(1, 256),
    "batch_size": IntDistribution(smallest_batch, 1000),
}
TUNED = {
    "initial": [],
    "CHO": ["learning_rate", "rho"],
    "IHO": ["n_units", "batch_size"],
    "MHO": ["learning_rate", "rho", "n_units", "batch_size"],
}

# %% [markdown]
# The verdicts rest on the paper's own algorithm, which is the sampler's `"tong_yu"` variant. Our
# copy of the paper gives neither its number of nests nor its step size α, which scales
# [a Lévy flight](2_cuckoo_search.ipynb). We take five nests, run the usual α = 0.01 and a long
# α = 1, and judge a claim on the one that suits it better.
#
# For "Optuna" we take its default sampler, the tree-structured Parzen estimator (TPE).
# [Our own adaptive cuckoo](../../book/cuckoo.md) stands beside them, and decides nothing. Adding
# `"random"` to `controls` runs random search too.


# %%
def make_sampler(optimiser, seed):
    if optimiser == "cuckoo":
        return CuckooSampler(n_nests=5, seed=seed)
    if optimiser == "cuckoo, textbook step":
        return CuckooSampler(n_nests=5, variant="tong_yu", seed=seed)
    if optimiser == "cuckoo, long step":
        return CuckooSampler(n_nests=5, variant="tong_yu", step_size=1.0, seed=seed)
    if optimiser == "TPE":
        return optuna.samplers.TPESampler(seed=seed)
    return optuna.samplers.RandomSampler(seed=seed)


# %% [markdown]
# A trial trains on the training set and is scored on the validation set. The test set is used
# once, for the best trial. `trained_lstm` remembers its latest models, so a point that comes up
# again is not trained again.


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
# ## Running them
#
# A seed fixes the optimiser, the network's first weights and the order of its batches. The untuned
# LSTM is a search that tunes nothing.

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
    f"""Each search has {n_trials} trials of {n_epochs} epochs, and runs with {seeds} seeds. The
    paper does not give its number of trials, and a longer search might rank the optimisers
    differently."""
)

# %% [markdown]
# ## The test
#
# The paper claims a gain over the untuned LSTM, so we judge the gain. Some people and some days are
# harder than others for every model, and a paired difference takes that out. The claim holds on a
# dataset if the gain's 95% interval lies above zero, and its mean is at most two points short of
# the published gain. The interval is over test people or days. It leaves out the scatter between
# seeds, which on Kasteren is as large as the gains.

# %%
of = dict(list(searches.groupby(["dataset", "strategy", "optimiser"])))
published = pd.DataFrame(report.published["tong_yu"]["accuracy"]).reindex(columns=dataset_names)
published_gains = published - published.loc["initial"]


def gains(strategy, optimiser):
    return {
        name: smart_homes.compare(of[name, strategy, optimiser], of[name, "initial", "none"])
        for name in dataset_names
    }


def judge_tuning(claim, strategy):
    theirs = published_gains.loc[strategy]
    outcomes, evidence = [], []
    for optimiser, label in PAPER_SEARCHES.items():
        ours = gains(strategy, optimiser)
        outcomes.append(report.judge_gain(ours, theirs))
        points = {name: f"{gain:+z.1f} points" for name, gain in ours.items()}
        evidence.append(f"The {label} gains {report.on_each(ours, points.get)}.")
    stated = " and ".join(f"{gain:+.1f}" for gain in theirs)
    evidence.append(f"The published gains are {stated}.")
    tuned = searches[(searches.strategy == strategy) & searches.optimiser.isin(PAPER_SEARCHES)]
    by_seed = tuned.groupby(["dataset", "optimiser"]).accuracy.std().groupby("dataset").max()
    if seeds > 1:
        scatter = " and ".join(f"{100 * by_seed[name]:.1f}" for name in dataset_names)
        evidence.append(
            f"The intervals leave out a standard deviation over seeds of up to {scatter}."
        )
    if "batch_size" in TUNED[strategy] and smallest_batch > 1:
        evidence.append(f"We searched batch sizes from {smallest_batch}, and the paper from 1.")
    kinder = min(outcomes, key=report.OUTCOMES.index)
    report.verdict(claim, kinder, " ".join(evidence), based_on=[searches])


# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
scores = searches.assign(method=searches.optimiser.map(NAMES), percent=100 * searches.accuracy)


def draw(strategy, label, what):
    fig, axes = plt.subplots(1, len(titles), figsize=(8, 3.2), sharey=True, squeeze=False)
    for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
        ours = scores[(scores.dataset == name) & scores.strategy.isin(["initial", strategy])]
        theirs = published[name][["initial", strategy]].set_axis(["untuned", "cuckoo"]).dropna()
        means = pd.concat(
            {
                "published": theirs.add_prefix("published: "),
                "our run, mean": ours.groupby("method", sort=False).percent.mean(),
            },
            names=["source", "method"],
        ).reset_index(name="percent")
        palette = {"published": plots.COLOURS[3], "our run, mean": plots.COLOURS[0]}
        dots = {"x": "percent", "y": "method", "jitter": False, "ax": ax}
        sns.stripplot(means, hue="source", palette=palette, size=7, zorder=4, **dots)
        sns.stripplot(ours, color="#555555", marker="|", linewidth=1, label="one seed", **dots)
        for row in means.itertuples():
            value = f"{row.percent:.1f}"
            ax.text(1.01, row.Index, value, va="center", transform=ax.get_yaxis_transform())
        ax.set(title=title, xlabel="test accuracy (%)", ylabel=None)
        ax.locator_params(axis="x", integer=True, nbins=6)
        ax.grid(axis="y")
    fig.suptitle(f"{strategy}: tuning {what}", size="medium", weight="bold")
    fig.get_layout_engine().set(wspace=0.08)
    plots.legend_below(fig)
    report.figure(
        fig,
        label,
        f"""Test accuracy before and after tuning {what}. The paper's text gives no values for
        Optuna, so only ours are drawn.""",
        alt="Test accuracy of the untuned LSTM and of each optimiser, below the published values.",
    )


# %% [markdown]
# ## 4.2.1 The continuous hyperparameters
#
# The search moves the learning rate and $\rho$. These need no rounding.

# %% tags=["remove-input"]
draw("CHO", "Fig. 5", "the learning rate and ρ")

# %%
judge_tuning("lstm-continuous", "CHO")

# %% [markdown]
# ## 4.2.2 The integer hyperparameters
#
# Now it moves the number of units and the batch size, and rounds every egg, as in the paper's
# Algorithm 1.

# %% tags=["remove-input"]
draw("IHO", "Fig. 6", "the number of units and the batch size")

# %%
judge_tuning("lstm-integer", "IHO")

# %% [markdown]
# ## 4.2.3 All four at once
#
# As in the paper's Algorithm 2, the search rounds the two integers and leaves the others alone.

# %% tags=["remove-input"]
draw("MHO", "Fig. 7", "all four hyperparameters")

# %%
judge_tuning("lstm-mixed", "MHO")

# %% [markdown]
# ## Does cuckoo search beat Optuna?
#
# The paper says that it does in all three experiments. So the claim holds on a dataset if the
# paper's search is ahead of TPE in each of them.


# %%
def leads(name, optimiser):
    return [smart_homes.compare(of[name, s, optimiser], of[name, s, "TPE"]) for s in STRATEGIES]


outcomes = {
    optimiser: report.judge_difference({name: leads(name, optimiser) for name in dataset_names})
    for optimiser in PAPER_SEARCHES
}
kinder = min(outcomes.values(), key=report.OUTCOMES.index)

# %% tags=["remove-input"]
over_optuna = pd.DataFrame(
    {"optimiser": optimiser, "dataset": title, "search": strategy, "lead": f"{lead:+z.1f}"}
    | lead._asdict()
    for optimiser in OPTIMISERS
    if optimiser != "TPE"
    for name, title in titles.items()
    for strategy, lead in zip(STRATEGIES, leads(name, optimiser), strict=True)
)
by_optimiser = over_optuna.pivot(index=["dataset", "search"], columns="optimiser", values="lead")
by_optimiser = by_optimiser.loc[list(titles.values()), over_optuna.optimiser.unique()]
report.table(
    by_optimiser.rename(columns=NAMES),
    None,
    """Each optimiser's test accuracy minus Optuna's, in points (95% interval). The intervals cover
    the choice of people or days, and not the scatter between seeds.""",
)
evidence = [
    f"""Each search has {n_trials} trials, which is only a few iterations of cuckoo search, and
    batch sizes start at {smallest_batch}. The paper gives no budget, so this verdict is about short
    searches only. The rival is Optuna's default sampler."""
]
for optimiser, label in PAPER_SEARCHES.items():
    rows = over_optuna[over_optuna.optimiser == optimiser]
    average = rows["mean"].mean()
    evidence.append(
        f"""The {label} is on average {abs(average):.1f} points
        {"ahead" if average > 0 else "behind"}. Of its {len(rows)} comparisons, it clearly wins
        {(rows.low > 0).sum() or "none"} and clearly loses {(rows.high < 0).sum() or "none"}."""
    )
report.verdict("cuckoo-beats-optuna", kinder, " ".join(evidence), based_on=[searches])

# %% [markdown]
# ## All the scores, beside the baselines

# %% tags=["remove-input"]
keys = ["dataset", "strategy", "optimiser"]
summary = smart_homes.summarise(searches, keys).set_index(keys)
summary["validation"] = 100 * searches.groupby(keys).validation_accuracy.mean()
baselines = results.read("home_baselines").query("model != 'untuned LSTM'")
simple = smart_homes.summarise(baselines, ["dataset", "model"]).set_index(["dataset", "model"])
for name, title in titles.items():
    rows = summary.loc[name]
    rows.index = [NAMES[o] if s == "initial" else f"{s}: {NAMES[o]}" for s, o in rows.index]
    if name in simple.index:
        rows = pd.concat([simple.loc[name], rows])
    bounds = rows[["accuracy", "low", "high"]].to_numpy()
    rows["test"] = [f"{evaluation.Interval(*row):.1f}" for row in bounds]
    report.table(
        rows[["validation", "test", "seed_sd", "macro_f1"]]
        .round(1)
        .set_axis(["validation", "test (95% interval)", "SD over seeds", "test macro-F1"], axis=1),
        None,
        f"""{title}, in %. The highest test accuracy is that of “{rows.accuracy.idxmax()}”, and the
        highest macro-F1 that of “{rows.macro_f1.idxmax()}”.""",
    )

# %% [markdown]
# ## How the searches went
#
# An optimiser can only be asked to raise the score that it sees. So here is the best validation
# accuracy so far, trial by trial.

# %%
tuned = searches[searches.strategy != "initial"]
progress = tuned.assign(
    method=tuned.optimiser.map(NAMES),
    trial=[range(1, n_trials + 1)] * len(tuned),
    best=[100 * np.maximum.accumulate(trials[:, -1]) for trials in tuned.trials],
).explode(["trial", "best"], ignore_index=True)

# %% tags=["hide-input"]
fig, axes = plt.subplots(
    len(titles), 3, figsize=(8, 0.7 + 2.2 * len(titles)), sharex=True, sharey="row", squeeze=False
)
panels = progress.groupby(["dataset", "strategy"], sort=False)
for ax, ((name, strategy), rows) in zip(axes.flat, panels, strict=True):
    sns.lineplot(rows, x="trial", y="best", hue="method", style="method", errorbar=None, ax=ax)
    ax.set(title=f"{titles[name]}, {strategy}", ylabel="best validation\naccuracy (%)")
plots.legend_below(fig)
final = progress[progress.trial == n_trials].groupby("method").best.mean()
ranking = ", ".join(f"{value:.1f}% for {name}" for name, value in final.sort_values().items())
report.figure(
    fig,
    None,
    f"""The best validation accuracy so far, as a mean over seeds. Averaged over all searches, the
    optimisers end at {ranking}.""",
    alt="The best validation accuracy so far against the trial, with a line for each optimiser.",
)


def mean_gain(name, column):
    untuned = of[name, "initial", "none"][column].mean()
    gain = 100 * (tuned[tuned.dataset == name][column].mean() - untuned)
    return f"{gain:+z.1f} points".replace("-", "−")


report.say(
    f"""
    Averaged over all optimisers, tuning changes the validation accuracy by
    {report.on_each(titles, lambda n: mean_gain(n, "validation_accuracy"))}. It changes the test
    accuracy by {report.on_each(titles, lambda n: mean_gain(n, "accuracy"))}. The best of many
    trials is partly the luckiest, so the optimiser that leads here need not lead on other people or
    days.
    """
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_searches ARGS="-p profile quick"
# ```
#
# That computes a small version on both datasets in under a minute.
# With `-p seeds 3` in its place, only the new seed is run.
