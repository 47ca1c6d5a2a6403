# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.4 Seven strategies
#
# With two kinds of setting, there is more than one way to tune them. {cite:t}`tong2022` compare
# seven. Three are [the searches of the last page](4_2_searches.ipynb), and four build on those:
#
# | Strategy | What is done | Searches |
# |---|---|---|
# | CHO | tune the learning rate and $\rho$ | 1 |
# | IHO | tune the units and the batch size | 1 |
# | MHO | tune all four | 1 |
# | CHO and IHO | put the results of CHO and IHO together | 2 |
# | CHO after IHO | keep IHO's integers, and tune the other two | 2 |
# | IHO after CHO | keep CHO's two values, and tune the integers | 2 |
# | MHO after CHO and IHO | tune all four, starting from "CHO and IHO" | 3 |
#
# The paper finds that all seven help, that the continuous settings matter more than the integer
# ones, and that MHO gives a steady gain. We test each of these, and then train with the paper's own
# values.
#
# **In short:** all seven help on adlnormal, and none clearly does on Kasteren. We cannot rank them.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["casas_adlnormal", "kasteren"]  # or ["simulated_home"]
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
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
    seeds, n_trials, n_epochs = min(seeds, 2), min(n_trials, 8), min(n_epochs, 1)

# %% [markdown]
# ## Searching from any start
#
# This is the last page's cuckoo search, with the starting point as an argument. A setting that is
# not tuned keeps its starting value. A "search" of one trial just trains at the start.

# %%
START = {"learning_rate": 0.001, "rho": 0.9, "n_units": 128, "batch_size": 200}
SPACE = {
    "learning_rate": FloatDistribution(0.001, 0.01),
    "rho": FloatDistribution(0.5, 0.99),
    "n_units": IntDistribution(1, 256),
    "batch_size": IntDistribution(1, 1000),
}
CONTINUOUS, INTEGER = ["learning_rate", "rho"], ["n_units", "batch_size"]


def search(dataset, seed, strategy, start, tuned, n_trials, n_epochs):
    _, validation, test = smart_homes.blocks(dataset)

    def model(params):
        return smart_homes.trained_lstm(dataset, seed, n_epochs=n_epochs, **start | params)

    study = optuna.create_study(direction="maximize", sampler=CuckooSampler(n_nests=5, seed=seed))
    study.enqueue_trial({name: start[name] for name in tuned})
    for _ in range(n_trials):
        trial = study.ask({name: SPACE[name] for name in tuned})
        study.tell(trial, np.mean(model(trial.params).predict(validation.X) == validation.y))
    return {
        **start | study.best_params,
        "validation_accuracy": study.best_value,
        **smart_homes.outcome(test, model(study.best_params).predict(test.X)),
    }


def plan(dataset, seed, strategy, start, tuned=()):
    point = {"dataset": dataset, "seed": seed, "strategy": strategy, "start": start}
    return point | {"tuned": tuned, "n_trials": n_trials if tuned else 1, "n_epochs": n_epochs}


# %% [markdown]
# We take the first three strategies from the last page's table, and compute them only if this
# page's parameters ask for other runs.

# %%
runs = [(name, seed) for seed in range(seeds) for name in dataset_names]
FIRST = {"initial": [], "CHO": CONTINUOUS, "IHO": INTEGER, "MHO": CONTINUOUS + INTEGER}
points = [plan(*run, strategy, START, tuned) for run in runs for strategy, tuned in FIRST.items()]

stored = results.read("lstm_searches").query("optimiser in ['cuckoo', 'none']")
first = stored.merge(pd.DataFrame(points).drop(columns=["start", "tuned"]))
if len(first) < len(points):
    first = results.run("lstm_first_searches", search, points, n_jobs)
chosen = first.set_index(["dataset", "seed", "strategy"])[list(START)].to_dict("index")

# %%
points = []
for run in runs:
    cho, iho = chosen[*run, "CHO"], chosen[*run, "IHO"]
    merged = cho | {name: iho[name] for name in INTEGER}
    points += [
        plan(*run, "CHO and IHO", merged),
        plan(*run, "CHO after IHO", iho, CONTINUOUS),
        plan(*run, "IHO after CHO", cho, INTEGER),
        plan(*run, "MHO after CHO and IHO", merged, CONTINUOUS + INTEGER),
    ]
second = results.run("lstm_strategies", search, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## What each strategy chose
#
# Our values are those of the seed with the median validation accuracy, so two rows may come from
# different seeds. The figure after the tables shows every seed.

# %% tags=["remove-input"]
titles = {name: report.title(name) for name in dataset_names}
paper = report.published["tong_yu"]
both = pd.concat([first, second], ignore_index=True)
ORDER = list(dict.fromkeys([*FIRST, *second.strategy]))
of = dict(list(both.groupby(["dataset", "strategy"])))
report.say(f"Each search has {n_trials} trials of {n_epochs} epochs, and runs with {seeds} seeds.")


def typical(rows):
    """The seed with the median validation accuracy."""
    return rows.sort_values(["validation_accuracy", "seed"]).iloc[len(rows) // 2][list(START)]


def settings(lines):
    frame = pd.DataFrame(map(list, lines), index=ORDER, columns=["lr", "rho", "units", "batch"])
    return frame.round({"lr": 4, "rho": 2})


for name, title in titles.items():
    halves = {"ours": settings(typical(of[name, strategy]) for strategy in ORDER)}
    if name in paper["table1"]:
        halves = {"published": settings(map(paper["table1"][name].get, ORDER))} | halves
    report.table(
        pd.concat(halves, axis=1),
        {"casas_adlnormal": "Table 1a", "kasteren": "Table 1b"}.get(name),
        f"The settings that each strategy chose on {title}; “lr” is the learning rate.",
    )

# %% tags=["hide-input"]
TUNES = FIRST | dict(zip(second.strategy, second.tuned, strict=True))
fig, axes = plt.subplots(1, 4, figsize=(8, 3.2), sharey=True)
searched = [strategy for strategy in ORDER if TUNES[strategy]]
for ax, (setting, bounds) in zip(axes, SPACE.items(), strict=True):
    for k, (name, title) in enumerate(titles.items()):
        for height, strategy in enumerate(searched):
            if setting in TUNES[strategy]:
                values, y = of[name, strategy][setting], height + 0.3 * k - 0.15
                style = {"color": plots.COLOURS[k], "clip_on": False, "ls": ""}
                ax.plot(values, [y] * len(values), marker="os"[k % 2], ms=4, label=title, **style)
                if name in paper["table1"]:
                    theirs = paper["table1"][name][strategy][list(SPACE).index(setting)]
                    ax.plot(theirs, y, marker="x+"[k % 2], label=f"{title}, published", **style)
    ax.set(xlabel=setting, xlim=(bounds.low, bounds.high), xticks=[bounds.low, bounds.high])
    ax.grid(axis="y")
fig.get_layout_engine().set(wspace=0.08)
axes[0].set_yticks(range(len(searched)), searched)
axes[0].set_ylim(len(searched) - 0.5, -0.5)
plots.legend_below(fig)
spans = [
    np.ptp(of[name, strategy][setting]) / (SPACE[setting].high - SPACE[setting].low)
    for name in titles
    for strategy in searched
    for setting in TUNES[strategy]
]
report.figure(
    fig,
    None,
    f"""The chosen values, one dot for each seed. On one log and with one strategy, the seeds'
    choices span {np.mean(spans):.0%} of a setting's range on average, so a single run's choice says
    little about the best value.""",
    alt="For each strategy and setting, the values that our seeds chose and the published one.",
)

# %% [markdown]
# ## How well they do

# %% tags=["hide-input"]
summary = smart_homes.summarise(both, ["dataset", "strategy"]).set_index(["dataset", "strategy"])
baselines = results.read("home_baselines").query("model != 'untuned LSTM'")
simple = smart_homes.summarise(baselines, ["dataset", "model"]).set_index(["dataset", "model"])
gains = {
    (name, strategy): smart_homes.compare(of[name, strategy], of[name, "initial"])
    for name in titles
    for strategy in ORDER[1:]
}
for name, title in titles.items():
    rows = summary.loc[name].loc[ORDER]
    rows = pd.concat([rows, simple.loc[name]]) if name in paper["accuracy"] else rows
    rows = rows.drop("majority class", errors="ignore").rename_axis("line")
    fig, (left, middle, right) = plt.subplots(
        1, 3, figsize=(8, 3.7), sharey=True, width_ratios=[2, 1.5, 1]
    )
    paired = pd.DataFrame([gains[name, strategy] for strategy in ORDER[1:]])
    middle.hlines(paired.index + 1, paired.low, paired.high)
    middle.plot(paired["mean"], paired.index + 1, "o", ms=5)
    middle.axvline(0, color="#333333", lw=1)
    middle.set_xlabel("gain over initial (points)")
    right.plot(rows.macro_f1, range(len(rows)), "o", ms=5)
    right.set_xlabel("macro-F1 (%)")
    right.margins(x=0.15)
    plots.intervals(rows, "line", ax=left, xlabel="test accuracy (%)")
    for height, strategy in enumerate(ORDER):
        each = 100 * of[name, strategy].accuracy
        left.plot(each, [height + 0.27] * len(each), "|", c="#555555", label="one seed")
    majority = ""
    if theirs := paper["accuracy"].get(name):
        heights = [ORDER.index(strategy) - 0.27 for strategy in theirs]
        left.plot(theirs.values(), heights, "v", c=plots.COLOURS[1], label="published")
        floor = simple.loc[name, "majority class"]
        majority = f"""The majority class, not drawn, scores {floor.accuracy:.1f}% with a macro-F1
            of {floor.macro_f1:.1f}%."""
    for ax in (middle, right):
        ax.grid(axis="x")
    plots.legend_below(fig)
    seven = summary.accuracy[name][ORDER[1:]]
    report.figure(
        fig,
        {"casas_adlnormal": "Fig. 8", "kasteren": "Fig. 9"}.get(name),
        f"""{title}, with 95% intervals. The seven strategies score from {seven.min():.1f}%
        ({seven.idxmin()}) to {seven.max():.1f}% ({seven.idxmax()}), and the initial settings
        {summary.accuracy[name, "initial"]:.1f}%. {majority}""",
        alt="""For each strategy: its test accuracy, its gain over the initial settings, and its
        macro-F1.""",
    )

# %% [markdown]
# The strategies do not cost the same: the last one has three searches behind it. And one seed's
# accuracy can stray far from the mean, so the order of the seven should not be read as a ranking.
#
# We test the paper's three findings like this. *Every strategy helps* if each paired gain lies
# above zero. *The continuous settings matter more* if CHO beats IHO. *MHO is steady* if it beats
# the initial settings under every seed.

# %% tags=["remove-input"]
report.verdict(
    "every-strategy-helps",
    report.judge_difference(gains),
    f"""Of the seven, the gain is clearly above zero for
    {report.on_each(titles, lambda n: sum(gains[n, s].low > 0 for s in ORDER[1:]))}. Its mean is
    above zero for
    {report.on_each(titles, lambda n: sum(gains[n, s].mean > 0 for s in ORDER[1:]))}.""",
    based_on=[second],
)
leads = {name: smart_homes.compare(of[name, "CHO"], of[name, "IHO"]) for name in titles}
report.verdict(
    "continuous-matter-more",
    report.judge_difference(leads),
    f"""Tuning the continuous ones leads tuning the integers by
    {report.on_each(titles, lambda n: f"{leads[n]:+.1f} points")}.""",
    based_on=[second],
)
by_seed = both.pivot(index=["dataset", "seed"], columns="strategy", values="accuracy")
wins = (by_seed["MHO"] > by_seed["initial"]).groupby("dataset").sum()
report.verdict(
    "mixed-is-steady",
    report.judge(wins == seeds),
    f"""It beats the initial settings under
    {report.on_each(titles, lambda n: f"{wins[n]} of {seeds} seeds")}.""",
    based_on=[second],
)

# %% [markdown]
# ## Borrowed settings
#
# Two more questions need no search, only a training at given values.
#
# First, do the paper's own settings give the paper's accuracies in our LSTM? We train with every
# row of its Table 1. Its text states the accuracy of four of them.
#
# Second, the paper notes that the two logs end with different settings. So do two seeds on one log,
# as we saw. Our test asks more: each log's own MHO result must beat the other log's.

# %%
table1 = report.published["tong_yu"]["table1"]
points = []
for name, seed in runs:
    for strategy, values in table1.get(name, table1["kasteren"]).items():
        points.append(plan(name, seed, strategy, dict(zip(START, values, strict=True))))
    other = dataset_names[dataset_names.index(name) - 1]
    points.append(plan(name, seed, "swapped", chosen[other, seed, "MHO"]))
borrowed = results.run("lstm_borrowed", search, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
given = smart_homes.summarise(borrowed, ["dataset", "strategy"]).set_index(["dataset", "strategy"])
for name, title in titles.items():
    rows = given.loc[name].loc[ORDER]
    shown = {
        "published": pd.Series(paper["accuracy"].get(name, {}), dtype=float).reindex(ORDER),
        "its settings in our LSTM": [
            f"{evaluation.Interval(row.accuracy, row.low, row.high):.1f}"
            for row in rows.itertuples()
        ],
        "macro-F1": rows.macro_f1.round(1),
        "our own settings": summary.accuracy[name][ORDER].round(1),
    }
    weakest = rows.accuracy.idxmin()
    weak = borrowed.query("dataset == @name and strategy == @weakest").iloc[0]
    report.table(
        pd.DataFrame(shown).rename_axis("strategy"),
        None,
        f"""{title}: test accuracy in % (95% interval) with the settings of the paper's Table 1.
        The weakest row is “{weakest}”, with `n_units` = {weak.n_units} and `batch_size` =
        {weak.batch_size}.""",
    )

stated = [(name, strategy) for name in titles for strategy in ("CHO", "IHO", "MHO")]
ours = pd.Series({key: given.accuracy[key] for key in stated})
theirs = pd.Series({(n, s): paper["accuracy"].get(n, {}).get(s, 100) for n, s in stated})
report.verdict(
    "table1-settings",
    report.judge_accuracy(ours.tolist(), theirs.tolist()),
    f"""Of the {len(stated)} tuned accuracies that the paper states, its settings reach
    {(theirs - ours <= report.TOLERANCE).sum()} in our LSTM. Ours minus theirs runs from
    {(ours - theirs).min():+.1f} to {(ours - theirs).max():+.1f} points.""".replace("-", "−"),
    based_on=[borrowed],
)

swapped = dict(list(borrowed[borrowed.strategy == "swapped"].groupby("dataset")))
home_lead = {name: smart_homes.compare(of[name, "MHO"], swapped[name]) for name in titles}
report.verdict(
    "optima-differ",
    report.judge_difference(home_lead) if len(titles) > 1 else report.CANNOT_BE_TESTED,
    f"""A log's own best settings lead those of the other log by
    {report.on_each(titles, lambda n: f"{home_lead[n]:+.1f} points")}.""",
    based_on=[borrowed],
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_4_strategies ARGS="-p profile quick"
# ```
#
# That computes a small version in about 20 seconds.
