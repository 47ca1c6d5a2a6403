# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # How fast is it?
#
# We raced every feature against what you would otherwise use, on a small input, a usual one, and
# one ten times that. This page gives every ratio, whether or not it meets our target. The races
# themselves are on three more pages: [a whole analysis](speed_default.ipynb),
# [the parts of SO-ConvESN](speed_soconvesn.ipynb) and [the searches](speed_cuckoo.ipynb).
#
# **In short:** once it is running, soesn is ahead of its peer in every race that has a target,
# though not always by as much as we aimed for. The default model can take longer to fit than
# MultiRocket. And since soesn loads a compiler, a small job holds more memory than it would with
# most peers.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset = "ui_prmd"
turns = 5

# %% tags=["hide-input", "imports"]
import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.stats import gmean

from soesn import LSTMClassifier, SOConvESNClassifier, datasets, report, results, timing

model_names = ["default", "paper", "LSTM"]
if profile == "quick":
    model_names, turns = model_names[:1], min(turns, 1)

# %% tags=["hide-input"]
# A feature's stored table, its two sides there, and how many times as fast we aim to be.
TARGETS = [
    ("read_ts", "readers", "soesn", "aeon", 2),
    ("read_csv", "readers", "soesn", "pandas", 2),
    ("default fit", "fit", "soesn", "MultiRocket", np.nan),
    ("default predict", "predict", "soesn", "MultiRocket", 2),
    ("CNN training", "cnn", "soesn", "PyTorch", 7),
    ("reservoir", "reservoir", "soesn", "reservoirpy", 10),
    ("SORN", "sorn", "soesn", "numpy loop", 20),
    ("rqa", "rqa", "soesn", "pyunicorn", 10),
    ("rqa", "rqa", "soesn", "AccRQA", 10),
    ("LS-SVM search", "lssvm", "soesn, cross_predict", "KernelRidge", 2),
    ("LS-SVM refitted", "lssvm", "soesn, refitted", "KernelRidge", 2),
    ("LSTM fit", "lstm", "soesn", "PyTorch", 2),
    ("CuckooSampler", "sampler", "soesn", "TPE", 5),
    ("CuckooSampler", "sampler", "soesn", "CMA-ES", 2),
]
races = pd.concat(
    timing.ratios(results.read(f"speed_{name}"))
    .query("side == @side and side_peer == @peer")
    .assign(feature=feature, pair=f"{feature}, {peer}", target=target)
    for feature, name, side, peer, target in TARGETS
).reset_index(drop=True)
SIZES = ["Small", "Usual", "Ten times"]
races["size"] = [SIZES[int(np.sign(scale - 1)) + 1] for scale in races.scale]
races["times"] = [f"{r:.{2 if r < 2.1 else 1 if r < 10 else 0}f}" for r in races.ratio]

# %% tags=["remove-input"]
summary = []
for (feature, pair), race in races.groupby(["feature", "pair"], sort=False):
    cells = race.sort_values("ratio").groupby("size").times.agg(", ".join)
    target = race.target.iloc[0]
    # The CNN's target is for the geometric mean, and every other one for each race.
    met = np.atleast_1d((gmean(race.ratio) if feature == "CNN training" else race.ratio) >= target)
    outcome = "met" if met.all() else f"missed in {(~met).sum()} of {len(met)}"
    aim = "none" if np.isnan(target) else f"{target:.0f}×, {outcome}"
    summary.append({"Feature, against": pair, **cells[SIZES], "Target": aim})
summary = pd.DataFrame(summary)
aims = summary.Target[summary.Target != "none"]
report.table(
    summary,
    None,
    f"""How many times as fast as its peer each feature is: {aims.str.endswith("met").sum()} of the
    {len(aims)} targets are met in full. A cell has one figure for each race at that size. The CNN's
    target is for the geometric mean of its races.""",
)

# %% [markdown]
# ## Where we fall short

# %% tags=["remove-input"]
missed = races[(races.ratio < races.target) & (races.feature != "CNN training")]
shown = {"Feature, against": missed.pair, "Input": missed.input, "Times": missed.times}
report.table(pd.DataFrame(shown), None, "The races below their target.")

# %% [markdown]
# - **`read_csv`** checks every row, which pandas does not.
# - **A wide LSTM on dense input** is nearly all matrix products, which PyTorch must do too. Ours
#   takes little longer than those products alone, so there is little left to save.
# - **Refitting an LS-SVM** pays for scikit-learn's bookkeeping and a Cholesky factorisation in
#   every fold, as the peer does. "LS-SVM search" uses `cross_predict`, which pays once.
# - **`rqa` on a hundred states** takes microseconds, many of them Python's. At a fixed recurrence
#   rate it also measures every distance twice, so that it never has to hold them all.
# - **A large reservoir** is limited by how fast its weights and states come from the cache, most of
#   all on one long recording, whose frames must be taken one at a time.
#
# ## The method
#
# `timing.race` starts a new Python process for each side, with one thread, and lets the sides take
# turns. We count processor time and keep each side's best call, which other work on the machine
# disturbs least. A race has five turns, or fewer once its slowest side has had two seconds.
#
# Both sides get the same input through their public interfaces. Where they should give the same
# answer, the race fails unless they do.
#
# The processor, named on [the status page](../../book/status.md), has 512-bit vector registers,
# which numpy and PyTorch were free to use too. With narrower ones, or more threads, expect other
# ratios. We have timed nothing on a GPU.
#
# ## The first call
#
# The best call hides what you wait for in a new process: Python imports the libraries, and loads
# our compiled kernels from numba's cache. After installing, it must also compile them, once.

# %% tags=["remove-input"]
starts = races[races["size"] == "Small"].drop_duplicates("feature")
columns = {
    "feature": "Feature",
    "first": "soesn (s)",
    "first_cold": "if it must compile (s)",
    "first_peer": "Peer (s)",
}
report.table(
    starts[list(columns)].round(1).rename(columns=columns),
    None,
    f"""From starting Python to the first answer on the small input, ours takes at most
    {starts["first"].max():.1f} s, or {starts.first_cold.max():.0f} s the very first time. The peer
    answers sooner in {(starts.first_peer < starts["first"]).sum()} of the {len(starts)} cases. A
    dash means that the feature has no kernel, or shares one that is listed.""",
)

# %% [markdown]
# `import soesn` itself loads nothing. Each name brings in its own libraries when you first use it.


# %%
def import_time(statement, turns):
    command = [sys.executable, "-c", f"{statement}; import time; print(time.process_time())"]
    return {"best": min(float(subprocess.check_output(command)) for _ in range(turns))}


names = ["CuckooSampler", "rqa", "datasets", "SOConvESNClassifier"]
statements = ["import soesn", *(f"from soesn import {name}" for name in names)]
points = results.grid(statement=statements, turns=min(turns, 2))
imports = results.run("speed_import", import_time, points, replay=False)

# %% tags=["remove-input"]
report.table(
    pd.DataFrame({"Statement": imports.statement, "Time (s)": imports.best.round(2)}),
    None,
    f"`import soesn` takes {imports.best[0]:.2f} s, with Python's own start included.",
)

# %% [markdown]
# ## Growth
#
# Ten times the input should take about ten times as long. Recurrence analysis compares all pairs,
# so it should take a hundred times as long, and an LS-SVM up to a thousand.

# %% tags=["remove-input"]
# A feature's first race at each size has the same settings.
by_size = races.drop_duplicates(["feature", "size"]).set_index(["size", "feature"])
small, usual, large = (by_size.loc[size] for size in SIZES)
growth = pd.DataFrame(
    {
        "Time grows by": (large.best / usual.best).round(1),
        "Peak, small (MB)": small.peak.round(),
        "usual": usual.peak.round(),
        "ten times": large.peak.round(),
    }
)
linear = growth["Time grows by"].filter(regex="^(?!rqa|LS-SVM)")
report.table(
    growth.rename_axis("Feature"),
    None,
    f"""From the usual input to ten times that, the time of the linear features grows by a factor of
    {linear.min():.0f} to {linear.max():.0f}. The peak memory is the whole process's, so on a small
    input it is mostly that of Python and the libraries.""",
)

# %% [markdown]
# ## One very long recording
#
# Padding every recording to the longest would make one long recording cost as much as a whole
# dataset of them. We fit and predict on 200 recordings. Then we join half of them into one, which
# leaves the number of frames as it was.


# %%
def race_lengths(dataset, model_name, turns):
    data = datasets.load(dataset)
    rows = np.random.default_rng(0).permutation(len(data))[:200]
    X, y, half = [np.nan_to_num(data.X[row]) for row in rows], data.y[rows], len(rows) // 2
    joined, labels = [*X[:half], np.concatenate(X[half:])], y[: half + 1]
    model = {
        "default": SOConvESNClassifier(data.skeleton),
        "paper": SOConvESNClassifier.paper(data.skeleton, n_epochs=4),
        "LSTM": LSTMClassifier(n_epochs=2),
    }[model_name].set_params(random_state=0, progress=False)
    sides = {
        "soesn, as recorded": lambda: len(model.fit(X, y).predict(X)),
        "half of them joined": lambda: len(model.fit(joined, labels).predict(joined)),
    }
    facts = {"input": f"{model_name} model", "longest": len(joined[-1])}
    return [row | facts for row in timing.race(sides, turns=turns)]


points = results.grid(dataset=[dataset], model_name=model_names, turns=turns)
lengths = results.run("speed_lengths", race_lengths, points, replay=False)

# %% tags=["remove-input"]
pairs = timing.ratios(lengths)
report.table(
    timing.side_by_side(lengths)
    .replace("soesn, ", "", regex=True)
    .set_axis(["Model", "Recordings", "Time (ms)", "Relative time", "Peak (MB)"], axis=1),
    None,
    f"""With one recording of {lengths.longest[0]:,} frames among short ones, the time changes by a
    factor of at most {pairs.ratio.max():.1f}, and the peak memory by at most
    {(pairs.peak_peer / pairs.peak).max():.1f}.""",
)

# %% [markdown]
# The LSTM pays most, because the long recording's own steps cannot be batched with any other's.
#
# ## Rerun this page
#
# The timings are stored ones, and the first tables always show the book's. Change a parameter to
# time the imports and the long recording on your own machine.
#
# ```bash
# make run NB=beyond/speed ARGS="-p turns 1"
# ```
