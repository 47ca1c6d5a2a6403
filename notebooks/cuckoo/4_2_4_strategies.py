# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2.4 Seven strategies
#
# The LSTM has two continuous hyperparameters, the learning rate and the decay rate $\rho$, and two
# integer ones, the number of units and the batch size. The two kinds can be tuned together,
# separately, or one after the other. {cite:t}`tong2022` compare seven such strategies. The first
# three are the experiments of [the previous page](4_2_searches.ipynb), and the other four build on
# them.
#
# | Strategy | What is done | Searches needed |
# |---|---|---|
# | CHO | tune the continuous hyperparameters | 1 |
# | IHO | tune the integer hyperparameters | 1 |
# | MHO | tune the mixture of all four | 1 |
# | CHO and IHO | combine the values that CHO and IHO found | 2 |
# | CHO after IHO | keep the integers that IHO found, and tune the continuous ones | 2 |
# | IHO after CHO | keep the continuous values that CHO found, and tune the integers | 2 |
# | MHO after CHO and IHO | tune all four, starting from the values of "CHO and IHO" | 3 |
#
# The paper finds that all seven strategies help, that the continuous hyperparameters matter more
# than the integer ones, and that MHO gives a stable gain. We test each of these claims, and then
# train our LSTM with the values that the paper found.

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
# ## Searching from any starting point
#
# We use the paper's cuckoo search as on the previous page, but the starting point is now an
# argument. A hyperparameter that is not tuned keeps its starting value, so a search of one trial
# simply trains at the starting point.
#
# The previous page tried two step sizes for the search's random moves. We take the one with the
# higher mean test accuracy there. That choice uses the test set, and so favours the paper a little.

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
stored = results.read("lstm_searches")
better_search = stored.groupby("optimiser").accuracy.mean()[list(STEP_SIZES)].idxmax()
step_size = STEP_SIZES[better_search]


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


# %% [markdown]
# `plan` gathers the arguments of one such search.


# %%
def plan(dataset, seed, strategy, start, tuned=()):
    point = {"dataset": dataset, "seed": seed, "strategy": strategy, "start": start}
    budget = {"n_trials": n_trials if tuned else 1, "n_epochs": n_epochs}
    return point | budget | {"tuned": tuned, "step_size": step_size}


# %% [markdown]
# The previous page has already run the first three strategies. We reuse its stored results if they
# cover this page's parameters, and otherwise run the searches here.

# %%
runs = [(name, seed) for seed in range(seeds) for name in dataset_names]
FIRST = {"initial": [], "CHO": CONTINUOUS, "IHO": INTEGER, "MHO": CONTINUOUS + INTEGER}
points = [plan(*run, strategy, START, tuned) for run in runs for strategy, tuned in FIRST.items()]

same_runs = pd.DataFrame(points).drop(columns=["start", "tuned"])
first = stored[stored.optimiser.isin([better_search, "none"])].merge(same_runs)
# The stored searches reach the bottom of their range, so their trials show where it began.
tried = pd.DataFrame(np.vstack(stored.trials), columns=[*START, "validation_accuracy"])
if len(first) < len(points) or tried.batch_size.min() != smallest_batch:
    first = results.run("lstm_first_searches", search, points, n_jobs)
chosen = first.set_index(["dataset", "seed", "strategy"])[list(START)].to_dict("index")

# %% [markdown]
# The other four strategies start from the values that CHO and IHO found.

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
# The verdicts are based on these runs of the paper's algorithm. For the first three strategies we
# also show our own adaptive cuckoo search, but no verdict depends on it.

# %%
PAPERS, OURS = "paper's cuckoo", "our adaptive cuckoo"
judged = pd.concat([first, second], ignore_index=True).assign(search=PAPERS)
by_us = stored[stored.optimiser == "cuckoo"].merge(same_runs).assign(search=OURS)
found = pd.concat([judged, by_us], ignore_index=True)
rows_of = dict(list(judged.groupby(["dataset", "strategy"])))
ORDER = list(dict.fromkeys([*FIRST, *second.strategy]))

# %% tags=["remove-input"]
titles = {name: report.title(name) for name in dataset_names}
paper = report.published["tong_yu"]
report.say(
    f"""Each search has {n_trials} trials of {n_epochs} epoch{"s" * (n_epochs != 1)} and a step size
    of α = {step_size:g}, and is run with {seeds} seed{"s" * (seeds != 1)}. Our batch sizes start at
    {smallest_batch}, and the paper's at 1."""
)

# %% [markdown]
# ## The values that each strategy found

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
first_seed.columns = ["learning rate", "ρ", "units", "batch size"]
report.table(
    pd.concat({title: first_seed.loc[name] for name, title in titles.items()}, axis=1),
    "Table 1",
    """The hyperparameters that each strategy found. Our rows all come from the first seed, so the
    last four strategies start from the CHO and IHO rows shown above them.""",
)

# %% tags=["hide-input"]
PALETTE = {PAPERS: plots.COLOURS[1], OURS: plots.COLOURS[2], "published": "black"}
LABELS = ["learning rate", "decay rate ρ", "number of units", "batch size"]
mixed = choices[choices.strategy == "MHO"].replace({"dataset": titles})
fig, axes = plt.subplots(2, 2, figsize=(5.8, 4), sharey=True)
for ax, label, (setting, bounds) in zip(axes.flat, LABELS, SPACE.items(), strict=True):
    dots = {"palette": PALETTE, "dodge": True, "jitter": False, "size": 6}
    sns.stripplot(mixed, x=setting, y="dataset", hue="search", ax=ax, **dots)
    ax.set(xticks=[bounds.low, bounds.high], xlabel=label, ylabel=None)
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
    f"""The values that MHO found, with one dot for each seed. Each axis spans the range that we
    searched. For the paper's search, the values that different seeds find on the same dataset lie
    on average {spans.mean(axis=None):.0%} of that range apart.""",
    alt="For each hyperparameter and dataset, our seeds' choices and the published one.",
)

# %% [markdown]
# After each of its first three experiments, the paper observes that the search found different
# values on the two datasets. We test just that: in each experiment, the values must differ under
# more than half of the seeds.

# %%
first_three = judged[judged.strategy.isin(["CHO", "IHO", "MHO"])]
n_values = first_three.groupby(["strategy", "seed"])[list(START)].nunique()
differ = (n_values > 1).any(axis="columns")
share_of_seeds = differ.groupby("strategy").mean()
outcome = report.judge(share_of_seeds > 0.5)

# %% tags=["remove-input"]
report.verdict(
    "optima-differ",
    outcome if len(titles) > 1 else report.CANNOT_BE_TESTED,
    f"""The same search finds different values on the two datasets in {differ.sum()} of
    {len(differ)} runs. That need not mean that the datasets' true optima differ, since the values
    also change with the seed.""",
    based_on=[second],
)

# %% [markdown]
# ## The accuracy of each strategy

# %% tags=["hide-input"]
keys = ["dataset", "strategy", "search"]
summary = smart_homes.summarise(found, keys)
summary.loc[summary.strategy == "initial", "search"] = "untuned"
paired = pd.DataFrame(
    dict(zip(keys, key, strict=True))
    | smart_homes.compare(rows, rows_of[key[0], "initial"])._asdict()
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
    rows["strategy"] = rows.strategy.replace("initial", "untuned").str.replace(
        "MHO after ", "MHO after\n"
    )
    fig, axes = plt.subplots(1, 2, figsize=(6, 5), sharey=True)
    gain_rows = rows.assign(low=rows.low_gain, high=rows.high_gain)
    plots.intervals(rows, "strategy", "search", axes[0], xlabel="test accuracy (%)")
    plots.intervals(gain_rows, "strategy", "search", axes[1], value="mean", xlabel="gain (points)")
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
        f"""Each strategy's test accuracy on {title}, and its gain over the untuned LSTM, with 95%
        intervals. The untuned LSTM scores {means["initial"]:.1f}%. With the paper's search, the
        seven strategies score from {seven.min():.1f}% ({seven.idxmin()}) to {seven.max():.1f}%
        ({seven.idxmax()}).""",
        alt="For each strategy, its test accuracy and its gain over the untuned LSTM.",
    )
macro_f1 = 100 * judged.pivot_table("macro_f1", "strategy", "dataset").loc[ORDER, list(titles)]
report.table(
    macro_f1.round(1).rename(index={"initial": "untuned"}, columns=titles),
    None,
    """Each strategy's test macro-F1 in %, with the paper's search. Unlike accuracy, this score
    weighs rare and common activities alike.""",
)

# %% [markdown]
# The strategies take from one to three searches, so this is not a ranking at equal cost.
#
# ### Does every strategy help?
#
# The claim holds on a dataset if all seven strategies beat the untuned LSTM, with the 95% interval
# of each gain above zero.


# %%
def lead(name, strategy, other):
    return smart_homes.compare(rows_of[name, strategy], rows_of[name, other])


gains = {
    name: {strategy: lead(name, strategy, "initial") for strategy in ORDER[1:]}
    for name in dataset_names
}
outcome = report.judge_difference(gains)

# %% tags=["remove-input"]
n_ahead = pd.DataFrame(gains).map(lambda gain: gain.mean > 0).sum()
n_clear = pd.DataFrame(gains).map(lambda gain: gain.low > 0).sum()
report.verdict(
    "every-strategy-helps",
    outcome,
    f"""The mean accuracy is above that of the untuned LSTM for
    {report.on_each(titles, lambda name: f"{n_ahead[name]} of the 7 strategies")}. The gain's 95%
    interval lies above zero for {report.on_each(titles, lambda name: f"{n_clear[name]} of them")}.
    """,
    based_on=[second],
)

# %% [markdown]
# ### Do the continuous hyperparameters matter more?
#
# The claim holds on a dataset if CHO beats IHO, with the 95% interval of its lead above zero.

# %%
leads = {name: lead(name, "CHO", "IHO") for name in dataset_names}
outcome = report.judge_difference(leads)

# %% tags=["remove-input"]
report.verdict(
    "continuous-matter-more",
    outcome,
    f"""The test accuracy after tuning the continuous hyperparameters, minus that after tuning the
    integer ones, is {report.on_each(titles, lambda n: f"{leads[n]:+z.1f} points")}.""",
    based_on=[second],
)

# %% [markdown]
# ### Is the gain of MHO stable?
#
# The gain is stable across people and days if its 95% interval lies above zero on both datasets. We
# also read “stable” to mean that MHO beats the untuned LSTM under every seed. If it does not, the
# claim is at best partly reproduced. That condition is ours, since the paper does not mention
# seeds.

# %%
ignoring_seeds = report.judge_difference({name: gains[name]["MHO"] for name in dataset_names})
by_seed = judged.pivot(index=["dataset", "seed"], columns="strategy", values="accuracy")
wins = (by_seed["MHO"] > by_seed["initial"]).groupby("dataset").sum()
outcome = ignoring_seeds
if outcome == report.REPRODUCED and (wins < seeds).any():
    outcome = report.PARTLY

# %% tags=["remove-input"]
caveat = "Without our condition that it wins under every seed, the claim would be reproduced."
report.verdict(
    "mixed-is-steady",
    outcome,
    f"""Tuning all four hyperparameters gains
    {report.on_each(titles, lambda n: f"{gains[n]['MHO']:+z.1f} points")}. It beats the untuned LSTM
    under {report.on_each(titles, lambda n: f"{wins[n]} of {seeds} seeds")}.
    {caveat if outcome != ignoring_seeds else ""}""",
    based_on=[second],
)

# %% [markdown]
# ## Training with values found elsewhere
#
# Two more questions need no search, because we only train with given values.
#
# First, do the values that the paper found give the paper's accuracies in our LSTM? We train with
# every row of its Table 1. Second, does it matter which dataset a search was run on? We train on
# each dataset with the values that MHO found on the other.

# %%
table1 = report.published["tong_yu"]["table1"]
points = []
for name, seed in runs:
    papers_values = table1.get(name, table1["kasteren"])  # Simulated data takes Kasteren's.
    for strategy, values in papers_values.items():
        start = dict(zip(START, values, strict=True))
        points.append(plan(name, seed, strategy, start))
    other = dataset_names[dataset_names.index(name) - 1]
    points.append(plan(name, seed, "swapped", chosen[other, seed, "MHO"]))
borrowed = results.run("lstm_borrowed", search, points, n_jobs, varies=["accuracy"])
given = smart_homes.summarise(borrowed, ["dataset", "strategy"]).set_index(["dataset", "strategy"])

# %% tags=["remove-input"]
for name, title in titles.items():
    rows = given.loc[name].loc[ORDER]
    shown = {
        "published accuracy": pd.Series(paper["accuracy"].get(name, {}), dtype=float).reindex(
            ORDER
        ),
        "our accuracy (95% interval)": [
            f"{evaluation.Interval(row.accuracy, row.low, row.high):.1f}"
            for row in rows.itertuples()
        ],
        "our macro-F1": rows.macro_f1.round(1),
    }
    report.table(
        pd.DataFrame(shown).rename({"initial": "untuned"}).rename_axis("strategy"),
        None,
        f"Test scores on {title} in %, with the hyperparameters of the paper's Table 1.",
    )
    losses = rows.accuracy["initial"] - rows.accuracy
    losses = losses[losses > report.TOLERANCE]
    if len(losses):
        sizes = borrowed.query("dataset == @name and seed == 0").set_index("strategy")
        report.say(
            f"""On {title}, {len(losses)} of the paper's seven tuned settings make our LSTM more
            than {report.TOLERANCE:g} points *worse* than it is untuned:"""
        )
        report.say(
            "\n".join(
                f"- “{strategy}” loses {loss:.1f} points, with {sizes.n_units[strategy]} "
                f"unit{'s' * int(sizes.n_units[strategy] != 1)} and a batch size of "
                f"{sizes.batch_size[strategy]}."
                for strategy, loss in losses.items()
            )
        )

# %% [markdown]
# A large batch size leaves few weight updates in a fixed number of epochs, and a network with very
# few units can represent little. The paper found these values for its own encoding of the sensor
# events, which it does not describe, so they need not suit ours.
#
# The paper's text states the accuracy of CHO, IHO and MHO on each dataset. We reproduce these on a
# dataset if, for all three, our accuracy is higher or at most two points lower.

# %%
published = pd.DataFrame(report.published["tong_yu"]["accuracy"]).drop("initial")
shortfall = published.reindex(columns=dataset_names) - given.accuracy.unstack("dataset")
outcome = report.judge(shortfall.max() <= report.TOLERANCE)

# %% tags=["remove-input"]
reached = (shortfall <= report.TOLERANCE).sum()
report.verdict(
    "table1-settings",
    outcome,
    f"""Trained with the paper's tuned values, our LSTM reaches the published accuracy, or falls at
    most two points short, in
    {report.on_each(titles, lambda n: f"{reached[n]} of {len(published)} experiments")}.
    Our accuracies differ from the paper's by {-shortfall.max(axis=None):+.1f} to
    {-shortfall.min(axis=None):+.1f} points.""".replace("-", "−"),
    based_on=[borrowed],
)
if len(titles) > 1:
    own = judged[judged.strategy == "MHO"].groupby("dataset")
    swapped = borrowed[borrowed.strategy == "swapped"].groupby("dataset")
    home_lead = {n: smart_homes.compare(own.get_group(n), swapped.get_group(n)) for n in titles}
    report.say(
        f"""The second question is ours, so it gets no verdict. The test accuracy with a dataset's
        own tuned values, minus that with the other dataset's, is
        {report.on_each(titles, lambda n: f"{home_lead[n]:+z.1f} points")}."""
    )

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_4_strategies ARGS="-p profile quick"
# ```
#
# That computes a small version on both datasets in under a minute. It trains for only one epoch, so
# its accuracies cannot be compared with the paper's.
