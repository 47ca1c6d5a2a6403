# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.4 Seven strategies
#
# With two kinds of hyperparameter, there is more than one way to tune them. {cite:t}`tong2022`
# compare seven. Three are [the last page's searches](4_2_searches.ipynb), and four build on those:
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
# The paper finds that all seven help, that the continuous hyperparameters matter more than the
# integer ones, and that MHO gives a stable gain. We test each of these, and then train with the
# paper's own values.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["casas_adlnormal", "kasteren"]  # or ["simulated_home"]
seeds = None  # None takes the profile's value, below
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
n_trials = pick(n_trials, paper=30, quick=6)
n_epochs = pick(n_epochs, paper=10, quick=1)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## Searching from any start
#
# This is the last page's search by the paper's algorithm, with the starting point as an argument. A
# hyperparameter that is not tuned keeps its starting value. A "search" of one trial just trains at
# the start. Of the last page's two step sizes, we take the one that scored higher there.

# %%
START = {"learning_rate": 0.001, "rho": 0.9, "n_units": 128, "batch_size": 200}
SPACE = {
    "learning_rate": FloatDistribution(0.001, 0.01),
    "rho": FloatDistribution(0.5, 0.99),
    "n_units": IntDistribution(1, 256),
    "batch_size": IntDistribution(smallest_batch, 1000),
}
CONTINUOUS, INTEGER = ["learning_rate", "rho"], ["n_units", "batch_size"]

STEP_SIZES = {"cuckoo, textbook step": 0.01, "cuckoo, long step": 1.0}
stored, STORED_SMALLEST_BATCH = results.read("lstm_searches"), 16
kinder = stored.groupby("optimiser").accuracy.mean()[list(STEP_SIZES)].idxmax()


# %%
def search(dataset, seed, strategy, start, tuned, step_size, n_trials, n_epochs):
    _, validation, test = smart_homes.blocks(dataset)

    def model(params):
        return smart_homes.trained_lstm(dataset, seed, n_epochs=n_epochs, **start | params)

    sampler = CuckooSampler(n_nests=5, variant="tong_yu", step_size=step_size, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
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
    budget = {"n_trials": n_trials if tuned else 1, "n_epochs": n_epochs}
    return point | budget | {"tuned": tuned, "step_size": STEP_SIZES[kinder]}


# %% [markdown]
# We take the first three strategies from the last page's table, and compute them only if this
# page's parameters ask for other runs.

# %%
runs = [(name, seed) for seed in range(seeds) for name in dataset_names]
FIRST = {"initial": [], "CHO": CONTINUOUS, "IHO": INTEGER, "MHO": CONTINUOUS + INTEGER}
points = [plan(*run, strategy, START, tuned) for run in runs for strategy, tuned in FIRST.items()]

same_runs = pd.DataFrame(points).drop(columns=["start", "tuned"])
first = stored[stored.optimiser.isin([kinder, "none"])].merge(same_runs)
if len(first) < len(points) or smallest_batch != STORED_SMALLEST_BATCH:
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
# The verdicts rest on those runs. The figures also show the last page's three searches by our own
# adaptive cuckoo, which decide nothing.

# %%
PAPERS, OURS = "paper's cuckoo", "our adaptive cuckoo"
judged = pd.concat([first, second], ignore_index=True).assign(search=PAPERS)
by_us = stored[stored.optimiser == "cuckoo"].merge(same_runs).assign(search=OURS)
found = pd.concat([judged, by_us], ignore_index=True)
of = dict(list(judged.groupby(["dataset", "strategy"])))
ORDER = list(dict.fromkeys([*FIRST, *second.strategy]))

# %% tags=["remove-input"]
titles = {name: report.title(name) for name in dataset_names}
paper = report.published["tong_yu"]
report.say(
    f"""Each search has {n_trials} trials of {n_epochs} epochs at a step size of
    α = {STEP_SIZES[kinder]:g}, and runs with {seeds} seeds. As on the last page, batch sizes start
    at {smallest_batch}, where the paper's start at 1."""
)

# %% [markdown]
# ## What each strategy chose

# %% tags=["remove-input"]
stated = pd.DataFrame(
    {"search": "published", "dataset": name, "strategy": strategy, "seed": 0}
    | dict(zip(START, values, strict=True))
    for name in titles
    for strategy, values in paper["table1"].get(name, {}).items()
)
choices = pd.concat([stated, found]).query("strategy != 'initial'")
choices = choices.astype({"n_units": int, "batch_size": int})
first_seed = choices[choices.seed == 0].set_index(["dataset", "search", "strategy"])[list(START)]
first_seed = first_seed.round({"learning_rate": 4, "rho": 2})
first_seed.columns = ["lr", "ρ", "units", "batch"]
report.table(
    pd.concat({title: first_seed.loc[name] for name, title in titles.items()}, axis=1),
    "Table 1",
    """The hyperparameters that each strategy chose; “lr” is the learning rate. Our rows all come
    from the first seed, so a later strategy starts from the rows of the same search above it.""",
)

# %% tags=["hide-input"]
PALETTE = {PAPERS: plots.COLOURS[1], OURS: plots.COLOURS[2], "published": "black"}
mixed = choices[choices.strategy == "MHO"].replace({"dataset": titles})
fig, axes = plt.subplots(1, len(SPACE), figsize=(8, 2.6), sharey=True)
for ax, (setting, bounds) in zip(axes, SPACE.items(), strict=True):
    dots = {"palette": PALETTE, "dodge": True, "jitter": False, "size": 6}
    sns.stripplot(mixed, x=setting, y="dataset", hue="search", ax=ax, **dots)
    ax.set(xticks=[bounds.low, bounds.high], ylabel=None)
    ax.update_datalim([(bounds.low, 0), (bounds.high, 0)])
    ax.autoscale(axis="x")
    ax.grid(axis="x")
    ax.axhline(0.5, color="#cccccc", lw=1)
fig.get_layout_engine().set(wspace=0.08)
plots.legend_below(fig)
widths = pd.Series({setting: bounds.high - bounds.low for setting, bounds in SPACE.items()})
spans = judged[judged.strategy == "MHO"].groupby("dataset")[list(SPACE)].agg(np.ptp) / widths
report.figure(
    fig,
    None,
    f"""The values that MHO chose within each range, with one dot for each seed. On one dataset, the
    seeds' choices span {spans.mean(axis=None):.0%} of a range on average.""",
    alt="For each hyperparameter and dataset, our seeds' choices and the published one.",
)

# %% [markdown]
# After each of its first three experiments, the paper observes that the two datasets ended with
# different values. We test just that: in each experiment, the two choices must differ under most
# seeds.

# %%
single = judged[judged.strategy.isin(["CHO", "IHO", "MHO"])]
differ = single.groupby(["strategy", "seed"])[list(START)].nunique().max(axis=1) > 1
outcome = report.judge(differ.groupby("strategy").mean() > 0.5)

# %% tags=["remove-input"]
report.verdict(
    "optima-differ",
    outcome if len(titles) > 1 else report.CANNOT_BE_TESTED,
    f"""The two datasets end with different values in {differ.sum()} of {len(differ)} pairs of
    searches. That need not mean that their true optima differ, since
    a search's choice also changes with its seed.""",
    based_on=[second],
)

# %% [markdown]
# ## How well they do

# %% tags=["hide-input"]
keys = ["dataset", "strategy", "search"]
summary = smart_homes.summarise(found, keys)
summary.loc[summary.strategy == "initial", "search"] = "untuned"
paired = pd.DataFrame(
    dict(zip(keys, key, strict=True)) | smart_homes.compare(rows, of[key[0], "initial"])._asdict()
    for key, rows in found[found.strategy != "initial"].groupby(keys)
)
summary = summary.merge(paired, on=keys, how="left", suffixes=("", "_gain"))
for name, title in titles.items():
    rows = summary[summary.dataset == name].sort_values(
        "strategy", key=lambda names: names.map(ORDER.index), kind="stable"
    )
    theirs = pd.Series(paper["accuracy"].get(name, {}), dtype=float)
    published = pd.DataFrame({"accuracy": theirs, "mean": theirs - theirs.get("initial", 0)})
    rows = pd.concat([rows, published.assign(search="published").reset_index(names="strategy")])
    rows = rows.assign(mean=rows["mean"].where(rows.strategy != "initial"))
    fig, axes = plt.subplots(1, 3, figsize=(8, 4.4), sharey=True, width_ratios=[3, 3, 2])
    gain_rows = rows.assign(low=rows.low_gain, high=rows.high_gain)
    f1_rows = rows.assign(low=np.nan, high=np.nan)
    plots.intervals(rows, "strategy", "search", axes[0], xlabel="test accuracy (%)")
    plots.intervals(gain_rows, "strategy", "search", axes[1], value="mean", xlabel="gain (points)")
    plots.intervals(f1_rows, "strategy", "search", axes[2], value="macro_f1", xlabel="macro-F1 (%)")
    axes[1].axvline(0, color="#333333", lw=1)
    for ax in axes:
        ax.set_yticks(np.arange(len(ORDER) - 1) + 0.5, minor=True)
        ax.tick_params(axis="y", which="minor", length=0)
        ax.grid(axis="y", which="minor")
    fig.suptitle(title, size="medium", weight="bold")
    plots.legend_below(fig)
    means = 100 * judged[judged.dataset == name].groupby("strategy").accuracy.mean()
    seven = means.drop("initial")
    report.figure(
        fig,
        {"casas_adlnormal": "Fig. 8", "kasteren": "Fig. 9"}.get(name),
        f"""{title}, with 95% intervals; a gain is over the untuned LSTM, which scores
        {means["initial"]:.1f}%. With the paper's search, the seven strategies score from
        {seven.min():.1f}% ({seven.idxmin()}) to {seven.max():.1f}% ({seven.idxmax()}).""",
        alt="""For each strategy: its test accuracy, its gain over the untuned LSTM, and its
        macro-F1.""",
    )

# %% [markdown]
# The strategies do not cost the same, since the last one has three searches behind it. So their
# order should not be read as a ranking.
#
# *Every strategy helps* on a dataset if all seven paired gains lie above zero.

# %%
gains = {
    name: {s: smart_homes.compare(of[name, s], of[name, "initial"]) for s in ORDER[1:]}
    for name in dataset_names
}
outcome = report.judge_difference(gains)

# %% tags=["remove-input"]
report.verdict(
    "every-strategy-helps",
    outcome,
    f"""Of the seven strategies, the gain is clearly above zero for
    {report.on_each(titles, lambda n: sum(gain.low > 0 for gain in gains[n].values()))}. Its mean is
    above zero for {report.on_each(titles, lambda n: sum(g.mean > 0 for g in gains[n].values()))}.
    """,
    based_on=[second],
)

# %% [markdown]
# *The continuous hyperparameters matter more* if CHO beats IHO.

# %%
leads = {name: smart_homes.compare(of[name, "CHO"], of[name, "IHO"]) for name in dataset_names}
outcome = report.judge_difference(leads)

# %% tags=["remove-input"]
report.verdict(
    "continuous-matter-more",
    outcome,
    f"""Tuning the continuous hyperparameters leads tuning the integer ones by
    {report.on_each(titles, lambda n: f"{leads[n]:+z.1f} points")}.""",
    based_on=[second],
)

# %% [markdown]
# *MHO gives a stable gain* if it beats the untuned LSTM on both datasets. The paired interval tells
# whether the gain is stable across people and days. It must also appear under every seed, or else
# the claim is only partly reproduced. That condition is our reading of “stable”. The paper does not
# mention seeds, and without the condition the claim would be reproduced.

# %%
outcome = report.judge_difference({name: gains[name]["MHO"] for name in dataset_names})
by_seed = judged.pivot(index=["dataset", "seed"], columns="strategy", values="accuracy")
wins = (by_seed["MHO"] > by_seed["initial"]).groupby("dataset").sum()
if outcome == "reproduced" and (wins < seeds).any():
    outcome = "partly"

# %% tags=["remove-input"]
report.verdict(
    "mixed-is-steady",
    outcome,
    f"""Tuning all four hyperparameters gains
    {report.on_each(titles, lambda n: f"{gains[n]['MHO']:+z.1f} points")}. It beats the untuned LSTM
    under {report.on_each(titles, lambda n: f"{wins[n]} of {seeds} seeds")}.""",
    based_on=[second],
)

# %% [markdown]
# ## Borrowed settings
#
# Two more questions need no search, only a training at given values.
#
# First, do the paper's own settings give the paper's accuracies in our LSTM? We train with every
# row of its Table 1. Second, does it matter which dataset a search ran on? We train each dataset
# with the values that MHO chose for the other.

# %%
table1 = report.published["tong_yu"]["table1"]
points = []
for name, seed in runs:
    for strategy, values in table1.get(name, table1["kasteren"]).items():
        points.append(plan(name, seed, strategy, dict(zip(START, values, strict=True))))
    other = dataset_names[dataset_names.index(name) - 1]
    points.append(plan(name, seed, "swapped", chosen[other, seed, "MHO"]))
borrowed = results.run("lstm_borrowed", search, points, n_jobs, varies=["accuracy"])
given = smart_homes.summarise(borrowed, ["dataset", "strategy"]).set_index(["dataset", "strategy"])

# %% tags=["remove-input"]
for name, title in titles.items():
    rows = given.loc[name].loc[ORDER]
    shown = {
        "published": pd.Series(paper["accuracy"].get(name, {}), dtype=float).reindex(ORDER),
        "its settings in our LSTM": [
            f"{evaluation.Interval(row.accuracy, row.low, row.high):.1f}"
            for row in rows.itertuples()
        ],
        "macro-F1": rows.macro_f1.round(1),
    }
    report.table(
        pd.DataFrame(shown).rename_axis("strategy"),
        None,
        f"{title}: test accuracy in % (95% interval) with the settings of the paper's Table 1.",
    )
    losses = rows.accuracy["initial"] - rows.accuracy
    if len(losses := losses[losses > report.TOLERANCE]):
        sizes = borrowed.query("dataset == @name and seed == 0").set_index("strategy")
        listed = "; ".join(
            f"“{s}” by {loss:.1f} (`n_units` = {sizes.n_units[s]}, "
            f"`batch_size` = {sizes.batch_size[s]})"
            for s, loss in losses.items()
        )
        report.say(
            f"""On {title}, our LSTM does more than {report.TOLERANCE:g} points *worse* than untuned
            with {len(losses)} of the paper's seven tuned settings: {listed}."""
        )

# %% [markdown]
# A large batch leaves few updates in ten epochs, and a few units can hold little. The paper found
# its settings for its own inputs, which it does not describe, so they need not suit ours.
#
# The paper's text states the accuracy of three tuned settings on each dataset. The claim holds on a
# dataset if ours is at most two points lower for all three.

# %%
published = pd.DataFrame(report.published["tong_yu"]["accuracy"]).drop("initial")
shortfall = published.reindex(columns=dataset_names) - given.accuracy.unstack("dataset")
outcome = report.judge(shortfall.max() <= report.TOLERANCE)

# %% tags=["remove-input"]
reached = (shortfall <= report.TOLERANCE).sum()
report.verdict(
    "table1-settings",
    outcome,
    f"""In our LSTM, the paper's tuned settings reach
    {report.on_each(titles, lambda n: f"{reached[n]} of the {len(published)} stated accuracies")}.
    Our accuracies differ from the paper's by {-shortfall.max(axis=None):+.1f} to
    {-shortfall.min(axis=None):+.1f} points.""".replace("-", "−"),
    based_on=[borrowed],
)
if len(titles) > 1:
    own = judged[judged.strategy == "MHO"].groupby("dataset")
    swapped = borrowed[borrowed.strategy == "swapped"].groupby("dataset")
    home_lead = {n: smart_homes.compare(own.get_group(n), swapped.get_group(n)) for n in titles}
    report.say(
        f"""The second question is ours, and gets no verdict. A dataset's own
        settings lead those of the other dataset by
        {report.on_each(titles, lambda n: f"{home_lead[n]:+z.1f} points")}."""
    )

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_4_strategies ARGS="-p profile quick"
# ```
#
# That computes a small version in under a minute.
