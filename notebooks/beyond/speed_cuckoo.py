# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Timing the searches
#
# A search is as slow as the model that it fits, plus the sampler that chooses each trial. We race
# Tong & Yu's two models and the cuckoo sampler against their nearest peers.
# [The speed page](speed.ipynb) gives the method, and sets every ratio beside our target.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
wifi = "wifi_garage"
home = "casas_adlnormal"
scales = [0.1, 1, 10]  # times the usual size of each input
turns = 5

# %% tags=["hide-input", "imports"]
import numpy as np
import optuna
import torch
from sklearn import preprocessing
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, PredefinedSplit

from soesn import (
    CuckooSampler,
    LSSVMRegressor,
    LSTMClassifier,
    datasets,
    report,
    results,
    smart_homes,
    timing,
)
from soesn.lstm_network import LSTMNetwork
from soesn.search.landscapes import Landscape

if profile == "quick":
    scales, turns = scales[:1], min(turns, 2)

sizes = results.grid(scale=scales, turns=[turns])
usual = [size for size in sizes if size["scale"] == 1]

# %% [markdown]
# ## Searching an LS-SVM
#
# The nearest model in scikit-learn is `KernelRidge`. It solves the same system without the bias
# $b$, so we centre the targets for it. We score four settings of γ and σ by cross-validation on
# WiFi scans, with folds that keep each position together.
#
# There are two ways to score ours: refit it in `GridSearchCV`, like the peer, or let
# [`cross_predict`](../cuckoo/3_1_lssvm.ipynb) hold out every fold after one factorisation.


# %%
def race_lssvm(dataset, scale, n_folds, **method):
    signals, places = datasets.load(dataset).scans()
    rows = np.random.default_rng(0).permutation(len(signals))[: round(400 * scale)]
    X, y = preprocessing.scale(signals[rows]), places[rows] - places[rows].mean(axis=0)
    folds = np.unique(y, axis=0, return_inverse=True)[1].ravel() % n_folds
    settings = [(gamma, sigma) for gamma in (1, 10) for sigma in (2, 5)]

    def refit(model, grid):
        search = GridSearchCV(model, grid, scoring="neg_mean_squared_error", refit=False)
        return (
            -search.set_params(cv=PredefinedSplit(folds)).fit(X, y).cv_results_["mean_test_score"]
        )

    def at_once(gamma, sigma):
        squares = (LSSVMRegressor(gamma, sigma).cross_predict(X, y, folds) - y) ** 2
        return np.mean([squares[folds == fold].mean() for fold in range(n_folds)])

    ours = [{"gamma": [gamma], "sigma": [sigma]} for gamma, sigma in settings]
    theirs = [{"alpha": [1 / gamma], "gamma": [0.5 / sigma**2]} for gamma, sigma in settings]
    sides = {
        "soesn, cross_predict": lambda: [at_once(*setting) for setting in settings],
        "soesn, refitted": lambda: refit(LSSVMRegressor(), ours),
        "KernelRidge": lambda: refit(KernelRidge(kernel="rbf"), theirs),
    }
    size = f"{len(X):,} scans, {n_folds} folds"
    return [row | {"input": size} for row in timing.race(sides, 0.2, **method)]


points = results.grid(sizes, n_folds=5) + results.grid(usual, n_folds=10)
lssvm = results.run("speed_lssvm", race_lssvm, results.grid(points, dataset=[wifi]), replay=False)

# %% tags=["remove-input"]
ratio = timing.ratios(lssvm).groupby("side").ratio.agg(["min", "max"])
at_once, refitted = (f"{low:.1f} to {high:.1f}" for low, high in ratio.to_numpy())
gap = lssvm.groupby("side").difference.max()
report.table(
    timing.side_by_side(lssvm),
    None,
    f"""`cross_predict` is {at_once} times as fast as `KernelRidge`, and refitting {refitted} times.
    Our two ways give the same errors to {gap["soesn, refitted"]:.0e}. Without a bias, the peer's
    differ by up to {gap["KernelRidge"]:.0%}.""",
)

# %% [markdown]
# Refitting gains less. On few scans its time goes to scikit-learn's bookkeeping, and on many to the
# Cholesky factorisation, which both models leave to LAPACK.
#
# ## Fitting an LSTM
#
# The peer is the usual PyTorch loop, from the same weights and in the same order. On a sensor log
# our kernel [shares the steps of windows that begin alike](../cuckoo/3_2_lstm.ipynb). For the
# "dense" input we add noise to every value, so that nothing can be shared. There we also time
# the matrix products alone, in numpy, since both sides must do them.


# %% tags=["hide-input"]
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


def products(n_steps, n_inputs, n_units):
    """A step's multiplications: forwards, for the weights' gradient, and back to the last state."""
    inputs = np.ones((500, n_inputs + n_units), np.float32)
    weights = np.ones((n_inputs + n_units, 4 * n_units), np.float32)
    for _ in range(n_steps // len(inputs)):
        gates = inputs @ weights
        inputs.T @ gates, gates @ weights[:n_units].T


# %%
def race_lstm(dataset, scale, kind, n_units, batch_size, n_epochs=4, **method):
    X, y, _ = smart_homes.blocks(dataset)[0]
    rng = np.random.default_rng(0)
    rows = np.resize(rng.permutation(len(X)), round(2000 * scale))
    X, labels = X[rows], np.unique(y[rows], return_inverse=True)[1]
    if kind == "dense":
        X = X + rng.normal(0, 0.1, X.shape).astype(np.float32)
    model = LSTMClassifier(n_units, batch_size=batch_size, n_epochs=n_epochs, random_state=0)
    sides = {
        "soesn": lambda: model.set_params(progress=False).fit(X, labels).loss_curve_,
        "PyTorch": lambda: plain_fit(X, labels, n_units, batch_size, n_epochs),
    }
    if kind == "dense":
        n_steps, n_inputs = n_epochs * len(X) * X.shape[1], X.shape[2]
        sides["products alone"] = lambda: products(n_steps, n_inputs, n_units)
    size = f"{len(X):,} windows ({kind}), {n_units} units, batch {batch_size}"
    return [row | {"input": size} for row in timing.race(sides, 1e-2, **method)]


points = results.grid(sizes, kind="dense", n_units=128, batch_size=200)
points += results.grid(usual, kind="dense", n_units=256, batch_size=1000)
points += results.grid(usual, kind="log", n_units=128, batch_size=200)
points += results.grid(usual, kind="log", n_units=32, batch_size=16)
points[0]["cold"] = profile == "paper"  # also time a call that has to compile
lstm = results.run("speed_lstm", race_lstm, results.grid(points, dataset=[home]), replay=False)

# %% tags=["remove-input"]
pairs = timing.ratios(lstm).set_index("side_peer").ratio
ratio, floor = pairs[["PyTorch"]], 1 / pairs[["products alone"]]
report.table(
    timing.side_by_side(lstm),
    None,
    f"""Ours is {ratio.min():.1f} to {ratio.max():.1f} times as fast as PyTorch, over four epochs.
    On dense input it takes at most {floor.max():.2f} times as long as the products alone.
    The losses differ by at most {lstm.difference.max():.0e} of their size.""",
)

# %% [markdown]
# ## Choosing a trial
#
# A sampler's own time matters when the objective is quick. We time whole studies of a test function
# with five parameters, so the figures include Optuna's bookkeeping and the function. TPE and CMA-ES
# read all earlier trials for each new one. The cuckoo reads each trial once.


# %%
def race_sampler(scale, **method):
    n_trials, landscape = round(200 * scale), Landscape("Rosenbrock", 5, seed=0)

    def study(sampler):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        search = optuna.create_study(sampler=sampler(seed=0))
        search.optimize(landscape, n_trials)
        return search.best_value

    sides = {
        "soesn": lambda: study(CuckooSampler),
        "TPE": lambda: study(optuna.samplers.TPESampler),
        "CMA-ES": lambda: study(optuna.samplers.CmaEsSampler),
    }
    size = {"input": f"{n_trials:,} trials", "n_trials": n_trials}
    return [row | size for row in timing.race(sides, **method)]


samplers = results.run("speed_sampler", race_sampler, sizes, replay=False)

# %% tags=["remove-input"]
ms = (1000 * samplers.best / samplers.n_trials).groupby(samplers.side).agg(["first", "last"])
report.table(
    timing.side_by_side(samplers),
    None,
    f"""From the shortest study to the longest, a trial of ours goes from
    {ms["first"]["soesn"]:.2f} to {ms["last"]["soesn"]:.2f} ms, and one of TPE's from
    {ms["first"]["TPE"]:.2f} to {ms["last"]["TPE"]:.2f} ms. The samplers try different points;
    [the benchmark](../cuckoo/2_sampler_benchmark.ipynb) compares what they find.""",
)

# %% [markdown]
# ## Rerun this page
#
# The timings are stored ones. Change a parameter to time your own machine.
#
# ```bash
# make run NB=beyond/speed_cuckoo ARGS="-p turns 3"
# ```
