# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.1–4.2.3 Three searches
#
# {cite:t}`tong2022` tune the LSTM three times: its two continuous settings (**CHO**), its two
# integer ones (**IHO**), and all four mixed (**MHO**). Each time, they report that cuckoo search
# raises the test accuracy on [both logs](4_2_smart_homes.ipynb), and that it beats Optuna, a
# library for tuning.
#
# The paper gives one run of each, and no budgets. We give every optimiser the same number of
# trials, repeat each search with several seeds, and add random search as a control.
#
# **In short:** tuning helps on one log and hardly on the other. Which optimiser does it makes
# little difference.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["casas_adlnormal", "kasteren"]  # or ["simulated_home"]
controls = ["random", "cuckoo, textbook step"]  # beside cuckoo search and TPE
seeds = 3
n_trials = 40
n_epochs = 10
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
from optuna.distributions import FloatDistribution, IntDistribution

from soesn import CuckooSampler, evaluation, plots, report, results, smart_homes

plots.use_style()
optuna.logging.set_verbosity(optuna.logging.WARNING)
if profile == "quick":
    dataset_names = [report.live_dataset(dataset_names[-1]).name]
    seeds, n_trials, n_epochs = min(seeds, 2), min(n_trials, 12), min(n_epochs, 1)

# %% [markdown]
# ## The search
#
# The starting point and the two integer ranges are the paper's. We could not recover its ranges for
# the learning rate and $\rho$, so we take round ones that hold every value it reports.

# %%
START = {"learning_rate": 0.001, "rho": 0.9, "n_units": 128, "batch_size": 200}
SPACE = {
    "learning_rate": FloatDistribution(0.001, 0.01),
    "rho": FloatDistribution(0.5, 0.99),
    "n_units": IntDistribution(1, 256),
    "batch_size": IntDistribution(1, 1000),
}
TUNED = {
    "initial": [],
    "CHO": ["learning_rate", "rho"],
    "IHO": ["n_units", "batch_size"],
    "MHO": ["learning_rate", "rho", "n_units", "batch_size"],
}

# %% [markdown]
# The paper does not give its number of nests or its step either. "Cuckoo" below is `CuckooSampler`
# with five nests and [our defaults](../../book/cuckoo.md), which are made for small budgets. The
# verdicts rest on it. "Textbook step" follows the paper's steps with Yang and Deb's short flight.
# TPE is Optuna's default sampler.


# %%
def make_sampler(optimiser, seed):
    if optimiser == "cuckoo":
        return CuckooSampler(n_nests=5, seed=seed)
    if optimiser == "cuckoo, textbook step":
        return CuckooSampler(n_nests=5, variant="tong_yu", seed=seed)
    if optimiser == "TPE":
        return optuna.samplers.TPESampler(seed=seed)
    return optuna.samplers.RandomSampler(seed=seed)


# %% [markdown]
# A trial trains on the first block and is scored on the second. The test block is used once, for
# the best trial. `trained_lstm` remembers its latest models, so a point that comes up again is not
# trained again.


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
if unknown := set(controls) - {"random", "cuckoo, textbook step"}:
    raise ValueError(f"controls holds the unknown optimisers {sorted(unknown)}")
OPTIMISERS = ["cuckoo", "TPE", *dict.fromkeys(controls)]
plans = results.grid(strategy="initial", optimiser="none", n_trials=1)
plans += results.grid(strategy=["CHO", "IHO", "MHO"], optimiser=OPTIMISERS, n_trials=n_trials)
runs = results.grid(seed=range(seeds), dataset=dataset_names, n_epochs=n_epochs)
points = [run | plan for run in runs for plan in plans]
searches = results.run(
    "lstm_searches", search, points, n_jobs, varies=["accuracy", "validation_accuracy"]
)

# %% tags=["hide-input"]
STRATEGIES = ["CHO", "IHO", "MHO"]
titles = {name: report.title(name) for name in dataset_names}
published = report.published["tong_yu"]["accuracy"]
of = dict(list(searches.groupby(["dataset", "strategy", "optimiser"])))
summary = smart_homes.summarise(searches, ["dataset", "strategy", "optimiser"])
summary = summary.set_index(["dataset", "strategy", "optimiser"])
baselines = results.read("home_baselines").query("model != 'untuned LSTM'")
simple = smart_homes.summarise(baselines, ["dataset", "model"]).set_index(["dataset", "model"])
gains = {
    (name, strategy): smart_homes.compare(of[name, strategy, "cuckoo"], of[name, "initial", "none"])
    for name in titles
    for strategy in STRATEGIES
}


def show_experiment(strategy, label, claim):
    keys = {"untuned": ("initial", "none")} | {name: (strategy, name) for name in OPTIMISERS}
    fig, axes = plt.subplots(1, len(titles), figsize=(8, 2.9), sharey=True, squeeze=False)
    for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
        lines = summary.loc[[(name, *key) for key in keys.values()]].assign(line=list(keys))
        plots.intervals(lines, "line", ax=ax, xlabel="test accuracy (%)").set_title(title)
        ax.locator_params(axis="x", integer=True, nbins=5)
        for height, key in enumerate(keys.values()):
            each = 100 * of[name, *key].accuracy
            ax.plot(each, [height + 0.22] * len(each), "|", c="#555555", label="one seed")
        if name in published:
            theirs = [published[name]["initial"], published[name][strategy]]
            ax.plot(theirs, [-0.22, 0.78], "v", c=plots.COLOURS[1], label="published")
            logistic = simple.accuracy[name, "logistic"]
            ax.axvline(logistic, c="#333333", ls="--", lw=1, label="logistic regression")
    plots.legend_below(fig)
    report.figure(
        fig,
        label,
        f"""Against the untuned LSTM, cuckoo search ({strategy}) changes the accuracy by
        {report.on_each(titles, lambda n: f"{gains[n, strategy]:+.1f} points")}. Lines are 95%
        intervals over participants or days.""",
        alt="Test accuracy of the untuned LSTM and of each optimiser, beside the published values.",
    )
    ours, *textbook = (
        {name: summary.accuracy[name, strategy, optimiser] for name in titles}
        for optimiser in OPTIMISERS
        if optimiser.startswith("cuckoo")
    )
    evidence = f"Cuckoo search gives {report.on_each(titles, lambda n: f'{ours[n]:.1f}%')}."
    for other in textbook:
        scores = " and ".join(f"{value:.1f}%" for value in other.values())
        evidence += f" With the textbook step it gives {scores}."
    theirs = {name: published.get(name, {}).get(strategy, 100) for name in titles}
    if all(summary.accuracy[name, "initial", "none"] >= theirs[name] for name in titles):
        evidence += " But our LSTM passes the paper's figures even untuned."
    report.verdict(
        claim,
        report.judge_accuracy(ours, theirs, other_readings=textbook),
        evidence,
        based_on=[searches],
    )


report.say(f"Each search has {n_trials} trials of {n_epochs} epochs, and runs with {seeds} seeds.")

# %% [markdown]
# ## 4.2.1 The continuous settings
#
# The search moves the learning rate and $\rho$. These need no rounding.

# %% tags=["remove-input"]
show_experiment("CHO", "Fig. 5", "lstm-continuous")

# %% [markdown]
# ## 4.2.2 The integer settings
#
# Now it moves the number of units and the batch size, and rounds every egg, as in the paper's
# Algorithm 1.

# %% tags=["remove-input"]
show_experiment("IHO", "Fig. 6", "lstm-integer")

# %% [markdown]
# ## 4.2.3 All four at once
#
# As in the paper's Algorithm 2, the search rounds the two integers and leaves the others alone.

# %% tags=["remove-input"]
show_experiment("MHO", "Fig. 7", "lstm-mixed")

# %% [markdown]
# ## Does cuckoo search beat Optuna?
#
# The intervals above are wide mostly because some people and some days are harder than others, and
# that is the same for every optimiser. A paired difference takes it out. Our test: cuckoo search
# must beat TPE in all three experiments, on both logs.

# %%
leads = {}
tuned = searches[searches.strategy != "initial"]
for (name, strategy), rows in tuned.groupby(["dataset", "strategy"]):
    for rival in OPTIMISERS[1:]:
        cuckoo, other = rows[rows.optimiser == "cuckoo"], rows[rows.optimiser == rival]
        leads[name, strategy, rival] = smart_homes.compare(cuckoo, other)

# %% tags=["remove-input"]
differences = pd.Series({key: f"{gain:+.1f}" for key, gain in leads.items()}).unstack()
report.table(
    differences[OPTIMISERS[1:]]
    .rename(index=titles, columns=lambda rival: f"minus {rival.removeprefix('cuckoo, ')}")
    .rename_axis(["log", "search"]),
    None,
    """Cuckoo search's test accuracy minus each rival's, in points (95% interval). The intervals
    cover the choice of people or days. The luck of the seeds comes on top: see the next tables.""",
)
against_tpe = {key[:2]: gain for key, gain in leads.items() if key[2] == "TPE"}
report.verdict(
    "cuckoo-beats-optuna",
    report.judge_difference(against_tpe),
    f"""Of {len(against_tpe)} comparisons with Optuna's default, TPE, cuckoo search is clearly ahead
    in {sum(gain.low > 0 for gain in against_tpe.values())} and clearly behind in
    {sum(gain.high < 0 for gain in against_tpe.values())}. Its mean is the lower one in
    {sum(gain.mean < 0 for gain in against_tpe.values())}, and the difference over all of them is
    {np.mean([gain.mean for gain in against_tpe.values()]):+.1f} points.""".replace("-", "−"),
    based_on=[searches],
)

# %% [markdown]
# ## All the scores, beside the baselines

# %% tags=["remove-input"]
validated = 100 * searches.groupby(summary.index.names).validation_accuracy.mean()
for name, title in titles.items():
    rows = summary.assign(validation=validated).loc[name]
    rows.index = ["untuned" if s == "initial" else f"{s}: {o}" for s, o in rows.index]
    if name in published:
        rows = pd.concat([simple.loc[name], rows])
    rows["test"] = [f"{evaluation.Interval(*row):.1f}" for row in rows.iloc[:, :3].to_numpy()]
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

# %% tags=["hide-input"]
fig, axes = plt.subplots(
    len(titles), 3, figsize=(8, 0.7 + 2.2 * len(titles)), sharex=True, sharey="row", squeeze=False
)
for row, (name, title) in zip(axes, titles.items(), strict=True):
    for ax, strategy in zip(row, STRATEGIES, strict=True):
        for optimiser, style in zip(OPTIMISERS, ["-", "--", ":", "-."], strict=False):
            scores = 100 * np.stack(of[name, strategy, optimiser].trials)[:, :, -1]
            best = np.maximum.accumulate(scores, axis=1).mean(axis=0)
            ax.step(range(1, n_trials + 1), best, style, where="post", label=optimiser)
        ax.set_title(f"{title}, {strategy}")
    row[0].set_ylabel("best validation\naccuracy (%)")
for ax in axes[-1]:
    ax.set_xlabel("trial")
plots.legend_below(fig)

curves = np.maximum.accumulate(np.stack(tuned.trials)[:, :, -1], axis=1).mean(axis=0)
early = (curves[n_trials // 4 - 1] - curves[0]) / (curves[-1] - curves[0] or 1)
final = 100 * tuned.groupby("optimiser").validation_accuracy.mean().sort_values(ascending=False)
report.figure(
    fig,
    None,
    f"""The first {n_trials // 4} trials bring {early:.0%} of the gain (means over seeds). Over all
    the searches, the optimisers end at
    {", ".join(f"{value:.1f}% ({name})" for name, value in final.items())}.""",
    alt="The best validation accuracy so far against the trial, with a line for each optimiser.",
)


def mean_gain(name, column):
    untuned = of[name, "initial", "none"][column].mean()
    gain = 100 * (tuned[tuned.dataset == name][column].mean() - untuned)
    return f"{gain:+.1f} points".replace("-", "−")


report.say(
    f"""
    On average, tuning changes the validation accuracy by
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
# That computes a small version in about 20 seconds. With `-p seeds 4`, only the new seed is run.
