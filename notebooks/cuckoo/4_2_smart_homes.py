# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2 Two smart homes
#
# {cite:t}`tong2022` tune their LSTM on two logs of household sensors. The task is to say, at every
# time step, what the person is doing.
#
# The paper gives the sizes of its training, validation and test sets, but not how the sensor events
# are encoded as the network's input. This page chooses the input on the validation set. Then it
# scores the untuned LSTM beside three simple models, so that we know what a good accuracy is before
# any search begins.
#
# **In short:** the choice of input matters more than any of the later tuning, and a logistic
# regression does as well as the untuned LSTM.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["casas_adlnormal", "kasteren"]  # or ["simulated_home"]
windows = None  # None takes the profile's value, below
seeds = None
n_trials = None  # of the LS-SVM's search
n_epochs = None
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from soesn import (
    CuckooSampler,
    LSSVMClassifier,
    LSTMClassifier,
    datasets,
    evaluation,
    plots,
    report,
    results,
    smart_homes,
)
from soesn.datasets import casas_adlnormal, kasteren

plots.use_style()
optuna.logging.set_verbosity(optuna.logging.WARNING)
pick = results.picker(profile)
windows = pick(windows, paper=[1, 5, 10, 15, 30], quick=[1, 5])
seeds = pick(seeds, paper=3, quick=2)
n_trials = pick(n_trials, paper=40, quick=8)
n_epochs = pick(n_epochs, paper=10, quick=2)
if profile == "quick":  # A dataset that cannot be found is replaced by a simulated one.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## The datasets
#
# In **CASAS adlnormal** {cite:p}`cook2009`, students take turns in one apartment. Each makes a
# phone call, washes their hands, cooks, eats and cleans up. A time step is one sensor event, such
# as a motion detector going off. We join the events in the dataset's own order, person after
# person. A sensor's name gives its kind: M detects motion, I the use of an item, D a cabinet door,
# and AD1 water or the burner. The sensor called "asterisk" is the phone.
#
# In **Kasteren** {cite:p}`kasteren2008`, one man lives in his own flat for four weeks, with
# switches on doors, cupboards and the toilet flush. A time step is one minute, as in the scripts of
# the dataset's authors. We call a minute with no label "idle". A minute with two labels gets the
# later one.
#
# We cut each log into three consecutive parts of the paper's sizes: a training, a validation and a
# test set. Shuffling first would leak data, by putting almost identical neighbouring time steps in
# both the training and the test set.

# %%
logs = {data.name: data for data in map(report.live_dataset, dataset_names)}
for data in logs.values():
    train, validation, test = (len(block.y) for block in smart_homes.blocks(data))
    print(f"{data.title}: {train:,} training, {validation:,} validation and {test:,} test steps")

# %% tags=["hide-input"]
for data in logs.values():
    train = smart_homes.blocks(data)[0]
    names = [column.split()[0] if "casas" in data.name else column for column in data.columns]
    latest = train.X[:, -1]
    steps = pd.DataFrame({"sensor": np.take(names, latest.argmax(axis=1)), "activity": train.y})
    steps = steps[latest.any(axis=1)]
    shares = 100 * pd.crosstab(steps.sensor, steps.activity, normalize="columns")
    fig, ax = plt.subplots(figsize=(5.4, 1.4 + 0.21 * len(shares)))
    bar = {"label": "% of the activity's time steps", "shrink": 0.7}
    cells = {"annot": True, "fmt": ".0f", "linewidths": 0.5, "yticklabels": True}
    sns.heatmap(shares.where(shares >= 1), cmap="Blues", vmin=0, cbar_kws=bar, ax=ax, **cells)
    plt.setp(ax.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    ax.tick_params(axis="y", rotation=0)
    ax.set(title=data.title, ylabel="sensor that fired last")
    told = pd.crosstab(steps.sensor, steps.activity).max(axis=1).sum() / len(steps)
    report.figure(
        fig,
        None,
        f"""Which sensor fired last during each activity, in the training set of {data.title}. Cells
        under 1% are blank. A model that knew only this sensor could name the activity in at most
        {told:.0%} of these time steps.""",
        alt="A heat map with a row for each sensor and a column for each activity.",
    )

# %% [markdown]
# ## What the network sees
#
# Each time step becomes a row of zeros and ones, and the network reads a *window* of the latest
# rows. A window never looks ahead, and is not told where an activity begins.
#
# | Dataset | Encoding | A channel is 1 when… |
# |---|---|---|
# | adlnormal | sensor | its sensor fires |
# | | event | its sensor fires with this state, such as "M13 OFF" |
# | Kasteren | raw | its sensor is on in this minute |
# | | change | its sensor switches in this minute |
# | | last | its sensor was the last to switch |
#
# We try each encoding with several window lengths, and score the validation set only. Beside the
# untuned LSTM we fit a logistic regression. It sees the latest row, and how often each channel was
# 1 in the window, but not in what order.


# %%
def counts(X):
    return np.hstack([X[:, -1], X.sum(axis=1)])


def try_input(dataset, encoding, window, seed, n_epochs):
    loaders = {"casas_adlnormal": datasets.load_casas_adlnormal, "kasteren": datasets.load_kasteren}
    data = loaders[dataset](encoding) if dataset in loaders else datasets.load(dataset)
    train, validation, _ = smart_homes.blocks(datasets.with_window(data, window))
    lstm = LSTMClassifier(n_epochs=n_epochs, progress=False, random_state=seed)
    logistic = LogisticRegression(max_iter=5000).fit(counts(train.X), train.y)
    return {
        "lstm": lstm.fit(train.X, train.y).score(validation.X, validation.y),
        "logistic": logistic.score(counts(validation.X), validation.y),
    }


# %%
ENCODINGS = {"casas_adlnormal": ["event", "sensor"], "kasteren": ["last", "change", "raw"]}
inputs = [
    {"dataset": name, "encoding": encoding}
    for name in dataset_names
    for encoding in ENCODINGS.get(name, ["sensor"])
]
points = results.grid(inputs, window=windows, seed=range(seeds), n_epochs=n_epochs)
tried = results.run("home_inputs", try_input, points, n_jobs, varies=["lstm", "logistic"])

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
used = {"casas_adlnormal": casas_adlnormal.WINDOW, "kasteren": kasteren.WINDOW}
means = 100 * tried.groupby(["dataset", "encoding", "window"])[["lstm", "logistic"]].mean()
curves = means.rename(columns={"lstm": "LSTM"}).rename_axis(columns="model").stack()
curves = curves.reset_index(name="percent")
fig, axes = plt.subplots(len(titles), figsize=(5.8, 2.7 * len(titles)), sharey=True, squeeze=False)
fig.get_layout_engine().set(hspace=0.08)
choices = []
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    encodings = ENCODINGS.get(name, ["sensor"])
    lines = {"hue": "encoding", "hue_order": encodings, "style": "model", "markers": True}
    sns.lineplot(curves[curves.dataset == name], x="window", y="percent", ax=ax, **lines)
    ax.set(title=title, xlabel="window (time steps)", ylabel="validation accuracy (%)")
    ax.set_xticks(windows)
    lstm = means.loc[name].lstm
    if (ours := (encodings[0], used.get(name))) in lstm:
        ax.plot(ours[1], lstm[ours], "o", ms=11, mfc="none", color="black")
        best = lstm.idxmax()
        choices.append(
            f"""On {title} we take the “{ours[0]}” encoding with a window of {ours[1]} time steps,
            which has a validation accuracy of {lstm[ours]:.1f}%."""
        )
        choices.append(
            "No input that we tried gives the LSTM more."
            if best == ours
            else f"The highest is {lstm[best]:.1f}%, with “{best[0]}” and a window of {best[1]}."
        )
    sns.move_legend(ax, "center left", bbox_to_anchor=(1, 0.5))
report.figure(
    fig,
    None,
    f"""The choice of input changes the LSTM's accuracy by up to
    {means.lstm.groupby("dataset").agg(np.ptp).max():.0f} points. Solid lines are the untuned LSTM,
    as a mean over {seeds} seeds, and dashed lines the logistic regression. A ring marks our
    choice.""",
    alt="Validation accuracy against the window's length, with a line for each encoding.",
)
report.say(
    " ".join(" ".join(choices).split())
    + " A fit's cost grows with its window, and the searches need thousands of fits, so we keep"
    " the windows short. These are the inputs that `datasets.load` gives."
)

# %% [markdown]
# ## The untuned LSTM, and three baselines
#
# The first baseline always predicts the most common training activity. The second is the
# logistic regression. The third is the paper's other model, an [LS-SVM](3_1_lssvm.ipynb), with the
# same inputs as the logistic regression. Our adaptive cuckoo search tunes its $\gamma$ and $\sigma$
# on the validation set.


# %%
def tuned_lssvm(train, validation, n_trials, seed):
    def fitted(params):
        return LSSVMClassifier(**params).fit(counts(train.X), train.y)

    def objective(trial):
        params = {p: trial.suggest_float(p, 0.001, 1000, log=True) for p in ("gamma", "sigma")}
        return fitted(params).score(counts(validation.X), validation.y)

    study = optuna.create_study(direction="maximize", sampler=CuckooSampler(n_nests=5, seed=seed))
    study.optimize(objective, n_trials)
    return fitted(study.best_params)


def baseline(dataset, model, seed, n_trials, n_epochs):
    train, validation, test = smart_homes.blocks(dataset)
    if model == "untuned LSTM":
        predicted = smart_homes.trained_lstm(dataset, seed, n_epochs=n_epochs).predict(test.X)
    elif model == "tuned LS-SVM":
        predicted = tuned_lssvm(train, validation, n_trials, seed).predict(counts(test.X))
    else:
        simple = LogisticRegression(max_iter=5000) if model == "logistic" else DummyClassifier()
        predicted = simple.fit(counts(train.X), train.y).predict(counts(test.X))
    return smart_homes.outcome(test, predicted)


# %%
points = results.grid(
    dataset=dataset_names,
    model=["majority class", "logistic", "tuned LS-SVM", "untuned LSTM"],
    seed=range(seeds),
    n_trials=n_trials,
    n_epochs=n_epochs,
)
baselines = results.run("home_baselines", baseline, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# Accuracy rewards the common activities. So we also give *macro-F1*, which scores each activity on
# its own and weighs them all alike.
#
# Time steps that follow each other are far from independent, and treating them as independent would
# give confidence intervals that are much too narrow. So we use jackknife intervals, which leave out
# one whole participant (adlnormal) or one whole day (Kasteren) at a time.

# %% tags=["remove-input"]
published = report.published["tong_yu"]["accuracy"]
summary = smart_homes.summarise(baselines, ["dataset", "model"])
of = dict(list(baselines.groupby(["dataset", "model"])))
for name, title in titles.items():
    rows = summary[summary.dataset == name].set_index("model")
    bounds = rows[["accuracy", "low", "high"]].to_numpy()
    stated = {"untuned LSTM": published.get(name, {}).get("initial", np.nan)}
    shown = {
        "accuracy (95% interval)": [f"{evaluation.Interval(*row):.1f}" for row in bounds],
        "SD over seeds": rows.seed_sd.round(1),
        "macro-F1": rows.macro_f1.round(1),
        "published": pd.Series(stated).reindex(rows.index),
    }
    logistic, lssvm = (
        smart_homes.compare(of[name, model], of[name, "untuned LSTM"])
        for model in ("logistic", "tuned LS-SVM")
    )
    n_groups = len(set(of[name, "logistic"].steps.iloc[0][2]))
    report.table(
        pd.DataFrame(shown).rename({"logistic": "logistic regression"}),
        None,
        f"""{title}: test scores in %, over {n_groups} {"days" if name == "kasteren" else "people"}.
        On the same time steps, the accuracy of logistic regression differs from the untuned LSTM's
        by {logistic:+.1f} points, and that of the LS-SVM by {lssvm:+.1f} points.""",
    )

# %% [markdown]
# The paper states the accuracy of its untuned LSTM. We reproduce it on a dataset if ours is higher,
# or at most two points lower.

# %%
lstm = smart_homes.summarise(baselines[baselines.model == "untuned LSTM"], ["dataset"])
untuned = lstm.set_index("dataset").accuracy
stated = pd.DataFrame(report.published["tong_yu"]["accuracy"]).loc["initial"]
outcome = report.CANNOT_BE_TESTED  # The paper has no accuracy for simulated data.
if untuned.index.isin(stated.index).all():
    outcome = report.judge_accuracy(untuned, stated)

# %% tags=["remove-input"]
report.verdict(
    "lstm-initial",
    outcome,
    f"""Our untuned LSTM scores {report.on_each(untuned.index, lambda n: f"{untuned[n]:.1f}%")}.
    The encoding of its input and the window length are our own choices, and others can lower these
    accuracies by many points.""",
    based_on=[baselines],
)

# %% [markdown]
# ## Where the errors are

# %% tags=["hide-input"]
fig, axes = plt.subplots(len(titles), figsize=(5, 3.8 * len(titles)), squeeze=False)
fig.get_layout_engine().set(hspace=0.06)
findings = []
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    steps = evaluation.predictions(smart_homes.expand(of[name, "untuned LSTM"]))
    plots.confusion(steps.actual, steps.predicted, ax).set_title(title)
    recall = steps.groupby("actual").correct.mean()
    findings.append(f"{(recall < 0.5).sum()} of the {len(recall)} activities in {title}")
report.figure(
    fig,
    None,
    f"""The untuned LSTM on the test set, with all seeds pooled. It gets less than half of the
    time steps right for {" and ".join(findings)}. Accuracy hides this, and macro-F1 does not.""",
    alt="A confusion matrix of the activities for each dataset.",
)

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/4_2_smart_homes ARGS="-p profile quick"
# ```
#
# That computes a small version in under a minute. [The data page](../../book/data.md) says where
# the datasets come from.
