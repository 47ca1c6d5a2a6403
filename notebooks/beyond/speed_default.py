# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Timing a whole analysis
#
# With recordings of your own, you read a file, fit the default model and predict. We race each step
# against what you would otherwise use. [The speed page](speed.ipynb) gives the method, and sets
# every ratio beside our target.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "ui_prmd"
scales = [0.1, 1, 10]  # times the usual size of each input
turns = 5

# %% tags=["hide-input", "imports"]
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from soesn import SOConvESNClassifier, datasets, preprocessing, report, results, timing

if profile == "quick":
    scales, turns = scales[:1], min(turns, 1)

sizes = results.grid(dataset=[dataset], scale=scales, turns=[turns])
# The first race of each kind also times a call that has to compile.
from_cold = [sizes[0] | {"cold": profile == "paper"}, *sizes[1:]]

# %% [markdown]
# ## The inputs
#
# The usual input is 100 recordings from the first fold's training subjects, with the actions in
# equal numbers. We begin again if we need more recordings than there are.


# %%
def draw(data, rows, n_recordings):
    shuffled = np.random.default_rng(0).permutation(rows)
    turn = pd.Series(shuffled).groupby(data.y[shuffled]).cumcount()
    chosen = np.resize(shuffled[np.argsort(turn, kind="stable")], round(n_recordings))
    return [data.X[row] for row in chosen], data.y[chosen]


# %% [markdown]
# ## Reading a file
#
# We write the recordings to one file, with five decimals, and read them back as a list of arrays.
# The peers are aeon's reader for `.ts` files and pandas for CSV tables.


# %% tags=["hide-input"]
def write_ts(path, X, y):
    lines = ["@problemName own", "@timeStamps false", "@univariate false", "@equalLength false"]
    lines += [f"@classLabel true {' '.join(map(str, np.unique(y)))}", "@data"]
    for x, label in zip(X, y, strict=True):
        lines.append(":".join([*(",".join(map(str, row)) for row in x.T.tolist()), str(label)]))
    path.write_text("\n".join(lines))


def write_csv(path, X, y):
    tables = [
        pd.DataFrame(x).add_prefix("c").assign(sequence=i, label=y[i]) for i, x in enumerate(X)
    ]
    pd.concat(tables).to_csv(path, index=False)


def with_aeon(path):
    from aeon.datasets import load_from_ts_file

    return [case.T for case in load_from_ts_file(str(path))[0]]


def with_pandas(path):
    table = pd.read_csv(path)
    starts = np.flatnonzero(table["sequence"].diff())[1:]
    return np.split(table.drop(columns=["sequence", "label"]).to_numpy(), starts)


# %%
def race_reader(dataset, scale, kind, **method):
    write, ours, name, peer = {
        "ts": (write_ts, datasets.read_ts, "aeon", with_aeon),
        "csv": (write_csv, datasets.read_csv, "pandas", with_pandas),
    }[kind]
    data = datasets.load(dataset)
    X, y = draw(data, data.splits()[0][0], 100 * scale)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"own.{kind}")
        write(path, [np.nan_to_num(x).reshape(len(x), -1).round(5) for x in X], pd.factorize(y)[0])
        size = f".{kind}, {path.stat().st_size / 1e6:.2g} MB"
        sides = {"soesn": lambda: ours(path).X, name: lambda: peer(path)}
        return [row | {"input": size} for row in timing.race(sides, 1e-12, **method)]


points = results.grid(from_cold, kind="ts") + results.grid(from_cold, kind="csv")
readers = results.run("speed_readers", race_reader, points, replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(readers).groupby("kind").ratio.agg(["min", "max"])
span = {kind: f"{low:.3g} to {high:.3g}" for kind, low, high in ratio.itertuples()}
report.table(
    timing.side_by_side(readers),
    None,
    f"""`read_ts` is {span["ts"]} times as fast as aeon, and `read_csv` {span["csv"]} times as fast
    as pandas. They return the same numbers.""",
)

# %% [markdown]
# ## Fitting
#
# The peer is aeon's MultiRocket {cite:p}`tan2021`, with its defaults. It needs recordings of one
# length, so we preprocess and stretch them to 64 frames for it, and do not count that time. Ours
# starts from the raw joints.


# %%
def fits(dataset, n_recordings):
    data = datasets.load(dataset)
    X, y = draw(data, data.splits()[0][0], n_recordings)
    skeleton, panel = data.skeleton, preprocessing.to_panel(X, data.skeleton, 64)

    def peer():
        from aeon.classification.convolution_based import MultiRocketClassifier

        return MultiRocketClassifier(random_state=0).fit(panel, y)

    return {
        "soesn": lambda: SOConvESNClassifier(skeleton, progress=False, random_state=0).fit(X, y),
        "MultiRocket": peer,
    }


# %%
def race_fit(dataset, scale, **method):
    ours, peer = timing.race(fits(dataset, 100 * scale), **method)
    data = datasets.load(dataset)
    test = data.subset(data.splits()[0][1])
    ours["accuracy"] = 100 * ours.pop("answer").score(test.X, test.y)
    panel = preprocessing.to_panel(test.X, data.skeleton, 64)
    peer["accuracy"] = 100 * peer.pop("answer").score(panel, test.y)
    return [row | {"input": f"{round(100 * scale):,} recordings"} for row in (ours, peer)]


fitting = results.run("speed_fit", race_fit, from_cold, replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(fitting).ratio
shown = timing.side_by_side(fitting).assign(**{"Accuracy (%)": fitting.accuracy.round(1)})
report.table(
    shown.drop(columns="Relative time"),
    None,
    f"""Ours is the slower to fit in {(ratio < 1).sum()} of these {len(ratio)} races: MultiRocket
    takes {ratio.min():.2g} to {ratio.max():.2g} times as long. The accuracy
    is for one seed on one fold's held-out subjects: it shows that both learnt, and ranks nothing.
    [The default model](default_model.ipynb) has the real comparison.""",
)

# %% [markdown]
# ## Predicting
#
# Both models are fitted to the usual input. A live system asks about one recording at a time, so we
# time that too.


# %%
@cache
def fitted(dataset):
    return [fit() for fit in fits(dataset, 100).values()]


def race_predict(dataset, scale, **method):
    data, (ours, peer) = datasets.load(dataset), fitted(dataset)
    X, y = draw(data, data.splits()[0][1], 100 * scale)
    panel = preprocessing.to_panel(X, data.skeleton, 64)
    sides = {"soesn": lambda: ours.predict(X), "MultiRocket": lambda: peer.predict(panel)}
    rows = timing.race(sides, **method)
    for row in rows:
        row["accuracy"] = 100 * np.mean(row.pop("answer") == y)
    return [row | {"input": f"{len(X):,} recording{'s' * (len(X) > 1)}"} for row in rows]


points = [sizes[0] | {"scale": 0.01}, *sizes[1:]]
predicting = results.run("speed_predict", race_predict, points, replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(predicting).ratio
report.table(
    timing.side_by_side(predicting),
    None,
    f"MultiRocket takes {ratio.min():.2g} to {ratio.max():.2g} times as long to predict.",
)

# %% [markdown]
# ## Rerun this page
#
# The timings are stored ones. Change a parameter to time your own machine; aeon comes with
# `make test`.
#
# ```bash
# make run NB=beyond/speed_default ARGS="-p turns 3"
# ```
