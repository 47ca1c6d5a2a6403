# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # How fast is it?
#
# We time each feature of the package against its *peer*, the code that you would otherwise use.
# Each such comparison, or *race*, is run on one thread, on an input of the usual size and on one
# ten times as large. A feature's target is the speed that we aim for, as a multiple of its peer's.
# One figure shows [all the results](#speed-results).
#
# **In short:** on the skeletons that we time, the default model fits at least twice as fast as
# MultiRocket, but on a plain time series it is several times slower. Most of the papers' algorithms
# run several times faster than their peers. Our file readers are slower than bare pandas.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
features = None  # names from the figure; None takes the profile's value, below
scales = None  # times the usual size of each input
turns = None
thread_turns = None  # fits for each number of threads

# %%
import io
import math
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import seaborn as sns
import torch
from matplotlib.ticker import LogLocator, NullLocator
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from soesn import (
    SORN,
    CuckooSampler,
    EchoStateEncoder,
    LSSVMRegressor,
    LSTMClassifier,
    Reservoir,
    SOConvESNClassifier,
    datasets,
    plots,
    preprocessing,
    report,
    results,
    rqa,
    smart_homes,
    timing,
)
from soesn.lstm_network import LSTMNetwork
from soesn.network import MultiscaleCNN
from soesn.search.landscapes import Landscape
from soesn.training import Training

plots.use_style()
pick = results.picker(profile)
features = pick(features, paper=[], quick=["read_csv", "SORN"])  # An empty list means all.
scales = pick(scales, paper=[1, 10], quick=[1])
turns = pick(turns, paper=5, quick=1)
thread_turns = pick(thread_turns, paper=3, quick=1)

# %% [markdown]
# ## The races
#
# Each folded cell builds the input of a race, and one function for each side: ours and the peer.
#
# **Reading a file.** The peer is bare pandas, which parses the same numbers and checks nothing.
# Our target is that our readers take at most twice as long.


# %% tags=["hide-input"]
def draw(dataset, n_recordings):
    """Recordings in a random order, which begins again if there are too few."""
    data = datasets.load(dataset)
    rows = np.resize(np.random.default_rng(0).permutation(len(data)), round(n_recordings))
    return [data.X[row] for row in rows], data.y[rows], data.skeleton


def rounded_recordings(dataset, n_recordings):
    X, y, _ = draw(dataset, n_recordings)
    return [np.nan_to_num(x).reshape(len(x), -1).round(5) for x in X], pd.factorize(y)[0]


def race_read_csv(dataset, scale, turns):
    X, y = rounded_recordings(dataset, 100 * scale)
    tables = [
        pd.DataFrame(x).add_prefix("c").assign(sequence=i, label=y[i]) for i, x in enumerate(X)
    ]

    def peer():
        table = pd.read_csv(path)
        starts = np.flatnonzero(table["sequence"].diff())[1:]
        return np.split(table.drop(columns=["sequence", "label"]).to_numpy(), starts)

    with TemporaryDirectory() as folder:
        path = Path(folder, "own.csv")
        pd.concat(tables).to_csv(path, index=False)
        sides = {"soesn": lambda: datasets.read_csv(path).X, "pandas": peer}
        return f"{path.stat().st_size / 1e6:.2g} MB", timing.race(sides, 1e-12, turns)


def race_read_ts(dataset, scale, turns):
    X, y = rounded_recordings(dataset, 100 * scale)
    lines = ["@problemName own", "@timeStamps false", "@univariate false", "@equalLength false"]
    lines += [f"@classLabel true {' '.join(map(str, np.unique(y)))}", "@data"]
    for x, label in zip(X, y, strict=True):
        channels = [",".join(map(str, channel)) for channel in x.T.tolist()]
        lines.append(":".join([*channels, str(label)]))

    def peer():
        cases = path.read_text().partition("@data\n")[2].splitlines()
        values = ":".join(case.rpartition(":")[0] for case in cases)
        column = io.StringIO(values.replace(":", "\n").replace(",", "\n"))
        return pd.read_csv(column, header=None).to_numpy()

    with TemporaryDirectory() as folder:
        path = Path(folder, "own.ts")
        path.write_text("\n".join(lines))
        sides = {"soesn": lambda: [x.T for x in datasets.read_ts(path).X], "pandas": peer}
        return f"{path.stat().st_size / 1e6:.2g} MB", timing.race(sides, 1e-12, turns)


# %% [markdown]
# **The default model.** The peer is aeon's MultiRocket {cite:p}`tan2021`. It needs recordings of
# one length, so we stretch skeleton recordings to 64 frames for it and do not count that time. Ours
# starts from the raw joints. [Another page](default_model.ipynb) compares their accuracy. We
# optimised the fit on UI-PRMD, which may flatter it there, so we also time it on MSR-Action3D, and
# on NATOPS as a plain time series. For a series the model trains larger CNNs, which take most of
# its time. A fit to skeletons takes longer than here if the model decides to
# [mirror every recording](default_model.ipynb).


# %% tags=["hide-input"]
def fit_default(X, y, skeleton):
    return SOConvESNClassifier(skeleton, progress=False, random_state=0).fit(X, y)


def fit_multirocket(panel, y):
    from aeon.classification.convolution_based import MultiRocketClassifier

    return MultiRocketClassifier(random_state=0).fit(panel, y)


def race_fit(dataset, scale, turns):
    X, y, skeleton = draw(dataset, 100 * scale)
    panel = preprocessing.to_panel(X, skeleton, 64) if skeleton else np.swapaxes(X, 1, 2).copy()
    sides = {
        "soesn": lambda: fit_default(X, y, skeleton).classes_,
        "MultiRocket": lambda: fit_multirocket(panel, y).classes_,
    }
    return f"{len(X):,} recordings", timing.race(sides, turns=turns, cold=scale == 1)


def race_predict(dataset, scale, turns):
    X, y, skeleton = draw(dataset, 100)
    ours = fit_default(X, y, skeleton)
    peer = fit_multirocket(preprocessing.to_panel(X, skeleton, 64), y)
    new, _, _ = draw(dataset, 100 * scale)
    panel = preprocessing.to_panel(new, skeleton, 64)
    sides = {"soesn": lambda: ours.predict(new), "MultiRocket": lambda: peer.predict(panel)}
    return f"{len(new):,} recordings", timing.race(sides, turns=turns)


# %% [markdown]
# **The paper's CNN.** The peer trains [the plain module](../soconvesn/3_3_network.ipynb) with
# PyTorch's Adam for four epochs, from the same weights and in the same order. The recordings are
# not padded.


# %% tags=["hide-input"]
def plain_training(network, states, labels, batch_size, n_epochs):
    adam, losses = torch.optim.Adam(network.parameters()), np.zeros(n_epochs)
    X, y = [torch.tensor(x) for x in states], torch.tensor(labels)
    lengths = torch.tensor([len(x) for x in X])
    for epoch in range(n_epochs):
        order = torch.tensor(np.random.default_rng([0, epoch]).permutation(len(X)))
        for batch in order.split(batch_size):
            padded = torch.nn.utils.rnn.pad_sequence([X[i] for i in batch], batch_first=True)
            loss = torch.nn.functional.cross_entropy(network(padded, lengths[batch]), y[batch])
            adam.zero_grad()
            loss.backward()
            adam.step()
            losses[epoch] += loss.item() * len(batch) / len(X)
    return losses


def race_cnn(dataset, scale, turns):
    X, y, skeleton = draw(dataset, 300 * scale)
    encoder = EchoStateEncoder(skeleton, reservoir="random", pad_to=None, random_state=0)
    # A recording shorter than the widest filter holds its last frame, as it does in `Training`.
    states = [
        np.pad(x, [(0, max(0, 4 - len(x))), (0, 0)], "edge") for x in encoder.fit_transform(X)
    ]
    classes, labels = np.unique(y, return_inverse=True)
    network = partial(MultiscaleCNN, encoder.group_sizes_, len(classes), 128)
    sides = {
        "soesn": lambda: Training(network(), states, labels, batch_size=4).run(4),
        "PyTorch": lambda: plain_training(network(), states, labels, batch_size=4, n_epochs=4),
    }
    return f"{len(X):,} recordings", timing.race(sides, 1e-2, turns)


# %% [markdown]
# **Reservoirs, SORN and recurrence analysis.** A reservoir has the paper's 36 neurons, and
# reservoirpy gets the same weights. No library has SORN, the paper's method of growing a reservoir,
# so its peer is [its equations](../soconvesn/3_2_1_sorn.ipynb) as a numpy loop. `rqa` and pyunicorn
# analyse states of 36 values at a recurrence rate of 5%.


# %% tags=["hide-input"]
def arm_inputs(dataset, n_recordings):
    X, _, skeleton = draw(dataset, n_recordings)
    encoder = EchoStateEncoder(skeleton, reservoir=None, pad_to=None)
    return encoder.fit(X).inputs(X)["right_arm"]


def race_reservoir(dataset, scale, turns):
    inputs = arm_inputs(dataset, 500 * scale)
    reservoir = Reservoir.random(inputs[0].shape[1], 36, random_state=0)
    w_in, w_res = reservoir.w_in, reservoir.w_res

    def peer():
        from reservoirpy import nodes

        return nodes.Reservoir(W=w_res, Win=w_in, bias=0.0).run(inputs)

    sides = {"soesn": lambda: Reservoir(w_in, w_res).run_all(inputs), "reservoirpy": peer}
    return f"{sum(map(len, inputs)):,} frames", timing.race(sides, 1e-9, turns)


def plain_sorn(frames, n_nodes, vigilance=0.05, learning_rate=0.5, noise=0.1):
    nodes, edges, winners = frames[:0], np.zeros((0, 0), bool), []
    for t, frame in enumerate(frames, start=1):
        z = frame + noise / t**2
        distances = ((nodes - z) ** 2).sum(axis=1)
        near = distances.argsort()[:2]
        if len(near) == 0 or distances[best := near[0]] > vigilance:
            best, grown = len(nodes), np.zeros((len(nodes) + 1,) * 2, bool)
            grown[:-1, :-1] = edges
            nodes, edges = np.vstack([nodes, z]), grown
        else:
            nodes[best] += learning_rate * (z - nodes[best])
            if len(near) == 2 and distances[second := near[1]] <= vigilance:
                reach = ((nodes - nodes[best]) ** 2).sum(axis=1)
                edges[best] &= reach < reach[second]
                edges[best, second] = True
                edges[:, best] = edges[best]
        winners.append(best)
        if len(nodes) == n_nodes:
            break
        if t % math.ceil(n_nodes / 10) == 0:
            kept = edges.any(axis=1)
            kept[winners], winners = True, []
            if not kept.all():
                nodes, edges = nodes[kept], edges[kept][:, kept]
    return nodes, edges, t


def race_sorn(dataset, scale, turns):
    frames = np.concatenate(arm_inputs(dataset, 300 * scale))
    # Learning stops if the graph fills up, and the frames after that would flatter both sides.
    frames = frames[: SORN(300).fit(frames).n_frames_seen_]

    def ours():
        sorn = SORN(300).fit(frames)
        return sorn.centroids_, sorn.edges_, sorn.n_frames_seen_

    sides = {"soesn": ours, "numpy": lambda: plain_sorn(frames, 300)}
    return f"{len(frames):,} frames", timing.race(sides, 1e-12, turns)


def embedded_states(dataset, n_states):
    """Windows of 36 frames of the arm's first channel, in pyunicorn's precision."""
    signal = np.concatenate(arm_inputs(dataset, n_states / 5))[:, 0].astype(np.float32)
    return np.lib.stride_tricks.sliding_window_view(signal, 36)[: round(n_states)].copy()


def our_rqa(states):
    found = rqa(states, recurrence_rate=0.05)
    return found.rr, found.det, found.lam, found.l_max


def race_rqa(dataset, scale, turns):
    states = embedded_states(dataset, 760 * scale)

    def peer():
        from pyunicorn.timeseries import RecurrencePlot

        plot = RecurrencePlot(states, metric="euclidean", recurrence_rate=0.05, silence_level=2)
        return plot.recurrence_rate(), plot.determinism(), plot.laminarity(), plot.max_diaglength()

    sides = {"soesn": lambda: our_rqa(states), "pyunicorn": peer}
    return f"{len(states):,} states", timing.race(sides, 1e-6, turns)


# %% [markdown]
# **Tong & Yu's models and search.** The LS-SVM predicts five held-out folds with `cross_predict`,
# while scikit-learn's `KernelRidge`, which is the same model without the bias term, is refitted for
# each fold. The LSTM races the usual PyTorch loop, on a sensor log whose windows repeat and on
# dense input, where no window repeats. The cuckoo sampler races Optuna's CMA-ES over a whole study
# of a test function.


# %% tags=["hide-input"]
def race_lssvm(dataset, scale, turns):
    signals, places = datasets.load(dataset).scans()
    rows = np.random.default_rng(0).permutation(len(signals))[: round(400 * scale)]
    X, y = StandardScaler().fit_transform(signals[rows]), places[rows] - places[rows].mean(axis=0)
    folds = np.unique(y, axis=0, return_inverse=True)[1].ravel() % 5
    ours = LSSVMRegressor(gamma=10, sigma=5)
    peer = KernelRidge(alpha=1 / ours.gamma, kernel="rbf", gamma=0.5 / ours.sigma**2)

    def error(predicted):
        return np.mean((predicted - y) ** 2)

    sides = {
        "soesn": lambda: error(ours.cross_predict(X, y, folds)),
        "KernelRidge": lambda: error(cross_val_predict(peer, X, y, cv=PredefinedSplit(folds))),
    }
    return f"{len(X):,} scans", timing.race(sides, 0.2, turns)


def plain_fit(X, labels, n_units, batch_size, n_epochs):
    network, losses = LSTMNetwork(X.shape[2], labels.max() + 1, n_units, seed=0), np.zeros(n_epochs)
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.001, alpha=0.9, eps=1e-7)
    pairs = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(labels))
    for epoch in range(n_epochs):
        order = np.random.default_rng([0, epoch]).permutation(len(X)).tolist()
        for windows, targets in torch.utils.data.DataLoader(pairs, batch_size, sampler=order):
            logits = network.output(network.lstm(windows)[0][:, -1])
            loss = torch.nn.functional.cross_entropy(logits, targets)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses[epoch] += loss.item() * len(targets) / len(X)
    return losses


def race_lstm(dataset, scale, turns, noise=0):
    X, y, _ = smart_homes.blocks(dataset)[0]
    rng = np.random.default_rng(0)
    rows = np.resize(rng.permutation(len(X)), round(2000 * scale))
    X, labels = X[rows], np.unique(y[rows], return_inverse=True)[1]
    X += rng.normal(0, noise, X.shape)
    model = LSTMClassifier(128, batch_size=200, n_epochs=2, progress=False, random_state=0)
    sides = {
        "soesn": lambda: model.fit(X, labels).loss_curve_,
        "PyTorch": lambda: plain_fit(X, labels, n_units=128, batch_size=200, n_epochs=2),
    }
    return f"{len(X):,} windows", timing.race(sides, 1e-2, turns)


def race_dense_lstm(dataset, scale, turns):
    return race_lstm(dataset, scale, turns, noise=0.1)


def race_sampler(scale, turns):
    n_trials, landscape = round(200 * scale), Landscape("Rosenbrock", 5, seed=0)

    def study(sampler):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        optuna.create_study(sampler=sampler(seed=0)).optimize(landscape, n_trials)

    sides = {
        "soesn": lambda: study(CuckooSampler),
        "CMA-ES": lambda: study(optuna.samplers.CmaEsSampler),
    }
    return f"{n_trials:,} trials", timing.race(sides, turns=turns)


# %% [markdown]
# (speed-results)=
# ## The results

# %% tags=["hide-input"]
RACES = {
    "read_csv": race_read_csv,
    "read_ts": race_read_ts,
    "default fit": race_fit,
    "default fit, MSR": race_fit,
    "default fit, series": race_fit,
    "default predict": race_predict,
    "CNN training": race_cnn,
    "reservoir states": race_reservoir,
    "SORN": race_sorn,
    "rqa": race_rqa,
    "LS-SVM": race_lssvm,
    "LSTM on a log": race_lstm,
    "LSTM on dense input": race_dense_lstm,
    "CuckooSampler": race_sampler,
}
DATASETS = {
    **dict.fromkeys(["read_csv", "read_ts", "default fit", "default predict"], "ui_prmd"),
    **dict.fromkeys(["CNN training", "reservoir states", "SORN", "rqa"], "msr_action3d"),
    "default fit, MSR": "msr_action3d",
    "default fit, series": "natops",
    "LS-SVM": "wifi_garage",
    "LSTM on a log": "kasteren",
    "LSTM on dense input": "casas_adlnormal",
}


def race(feature, **settings):
    size, rows = RACES[feature](**settings)
    for row in rows:
        row.pop("answer", None)
    return [row | {"input": f"{feature}, {size}", "amount": size} for row in rows]


def data_of(feature):
    if feature not in DATASETS:
        return {}
    name = DATASETS[feature]
    return {"dataset": report.live_dataset(name).name if profile == "quick" else name}


if unknown := [feature for feature in features if feature not in RACES]:
    raise ValueError(f"features holds {unknown}, but the races are {list(RACES)}")
points = results.grid(feature=features or list(RACES), scale=scales, turns=turns)
points = [point | data_of(point["feature"]) for point in points]
times = results.run("speed", race, points, replay=False)

# %% tags=["hide-input"]
TARGETS = dict.fromkeys(RACES, 2) | {
    "read_csv": 0.5,
    "read_ts": 0.5,
    "CNN training": 7,
    "reservoir states": 10,
    "rqa": 10,
    "LSTM on a log": 1,
    "LSTM on dense input": 1,
}
races = timing.ratios(times)
races["target"] = races.feature.map(TARGETS)
# The target of rqa is for long series, where the time matters.
judged = races[(races.feature != "rqa") | (races.scale >= 10)]
missed = judged[judged.ratio < judged.target]

races["race"] = races.feature + "\nvs " + races.side_peer
races["size"] = ["usual size" if scale == 1 else f"{scale:g} × that size" for scale in races.scale]

fig, ax = plt.subplots(figsize=(5.6, 1.2 + 0.42 * races.race.nunique()))
ax.axvline(1, color="#999999", lw=1, zorder=0.9)
ax.scatter(races.target, races.race, s=330, marker="|", color="black", label="target")
sns.scatterplot(races, x="ratio", y="race", hue="size", style="size", s=55, ax=ax)
ax.set(xscale="log", xlabel="our speed ÷ the peer's (right of 1 is faster)", ylabel=None)
ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
ax.xaxis.set(major_formatter="{x:g}×", minor_locator=NullLocator())
ax.set_ylim(races.race.nunique() - 0.5, -0.5)
ax.grid()
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""Ours is at least a tenth faster than its peer in {(races.ratio > 1.1).sum()} of the
    {len(races)} races, and meets its target in {len(judged) - len(missed)} of the {len(judged)}
    that have one. The target of `rqa` applies only at ten times the usual size.""",
    alt="Each feature's speed as a multiple of its peer's at each size, with its target marked.",
)


# %% tags=["remove-input"]
def in_words(ratio):
    return f"{ratio:.2f} times as fast" if ratio >= 1 else f"{1 / ratio:.2f} times slower"


if len(missed):
    shortfalls = {
        "Race": missed.input,
        "Ours is": missed.ratio.map(in_words),
        "Target speed": missed.target.map("{:g}×".format),
    }
    report.table(pd.DataFrame(shortfalls), None, "These races miss their target.")

# %% [markdown]
# ## More cores
#
# With `n_jobs`, the default model shares its recordings and its CNNs among threads, and gives the
# same result. Here we count elapsed time, and keep the fastest of several fits.


# %%
def threaded_fit(dataset, n_recordings, threads, turns):
    data = datasets.load(dataset)
    data = data.subset(np.resize(np.arange(len(data)), n_recordings))
    model = SOConvESNClassifier(data.skeleton, n_jobs=threads, progress=False, random_state=0)
    with threadpool_limits(1):  # Otherwise numpy would start threads of its own.
        return {"best": min(repeat(partial(model.fit, data.X, data.y), number=1, repeat=turns))}


# %%
names = ["simulated"] if profile == "quick" else ["ui_prmd", "natops"]
n_recordings = round(100 * max(scales))
points = results.grid(dataset=names, n_recordings=n_recordings, threads=[1, 2], turns=thread_turns)
threaded = results.run("speed_threads", threaded_fit, points, replay=False)

# %% tags=["remove-input"]
seconds = threaded.pivot_table("best", "dataset", "threads")
gain = report.on_each(
    names, lambda name: f"{seconds[1][name] / seconds[2][name]:.1f} times as fast"
)
report.say(f"With two threads, a fit to {n_recordings:,} recordings is {gain}.")

# %% [markdown]
# ## Memory of recurrence analysis
#
# Recurrence analysis compares all pairs of states, but `rqa` should need memory only in proportion
# to their number. If so, each doubling of the series adds twice the memory that the last one added.
# Holding all pairs would add four times as much.


# %% tags=["hide-input"]
def rqa_memory(dataset, n_states):
    (row,) = timing.race({"soesn": partial(our_rqa, embedded_states(dataset, n_states))}, turns=1)
    return {"peak": row["peak"]}


lengths = [round(760 * max(scales)) * factor for factor in (1, 2, 4)]
points = results.grid(n_states=lengths, **data_of("rqa"))
memory = results.run("speed_rqa_memory", rqa_memory, points, replay=False)

# %% tags=["remove-input"]
added = memory.peak.diff()
report.say(
    f"""On {lengths[0]:,} states, the whole process peaks at {memory.peak[0]:.0f} MB. Doubling the
    series adds {added[1]:.0f} MB, and doubling it again adds {added[2]:.0f} MB."""
)

# %% [markdown]
# ## How the races are timed
#
# `timing.race` starts a new Python process for each side, with one thread, and lets the sides take
# turns. We count processor time and keep each side's fastest call, which other work on the machine
# disturbs least. A race ends early once its slowest side has had two seconds. Where both sides
# should give the same answer, the race fails unless they do.
#
# [The status page](../../book/status.md) names the processor. On another one, or with more threads,
# expect other ratios. We have timed nothing on a GPU.
#
# The fastest call leaves out the start-up time of a new process, in which Python must import the
# libraries. On the first run after installing, Numba must also compile our loops.

# %% tags=["remove-input"]
for fit in races.query("feature == 'default fit' and scale == 1").itertuples():
    report.say(
        f"""The default model fits {fit.amount} in {fit.best:.1f} s. Counted from starting Python,
        that takes {fit.first:.1f} s, and {fit.first_cold:.0f} s on the first run after
        installing."""
    )

# %% [markdown]
# ## All the timings

# %% tags=["remove-input"]
report.table(
    timing.side_by_side(times),
    None,
    "Both sides of every race. The peak memory is that of the side's whole process.",
)

# %% [markdown]
# ## Rerun this page
#
# The timings above are read from the stored results. Change a parameter to time your own machine,
# which takes about a quarter of an hour. `make test` installs the peers.
#
# ```bash
# make run NB=beyond/speed ARGS="-p turns 3"
# ```
