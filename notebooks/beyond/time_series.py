# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Any time series
#
# Nothing in a reservoir or a convolution is particular to bodies. With `skeleton=None`, the default
# model takes any series of shape `(frames, channels)`. Is it still worth using there?
#
# We try it on three problems from the UEA archive {cite:p}`bagnall2018`, beside two strong general
# classifiers. Our target, set beforehand, is to be at least level with the better of them on
# average.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["basic_motions", "japanese_vowels", "racket_sports"]  # or folders of .ts files
peer_names = ["MiniRocket", "MultiRocket"]
seeds = 5
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from soesn import SOConvESNClassifier, datasets, evaluation, plots, preprocessing, report, results

plots.use_style()
if profile == "quick":
    dataset_names, peer_names, seeds = dataset_names[:1], peer_names[:1], min(seeds, 1)
folds = results.folds(dataset_names)

# %% [markdown]
# ## The peers
#
# MiniRocket {cite:p}`dempster2021` and MultiRocket {cite:p}`tan2021` apply thousands of fixed
# convolutions and fit a ridge classifier. We use aeon's versions with their defaults. They need
# series of one length, so we stretch each to the longest. In case that holds them back, we also try
# padding with zeros, and standardising the channels.


# %%
def as_panels(data, fold, setup):
    """The training and test series in aeon's layout: (series, channels, time)."""
    n_frames = max(map(len, data.X))

    def one_length(channel):
        if setup == "padded":
            return np.pad(channel, (0, n_frames - len(channel)))
        return np.interp(np.linspace(0, len(channel) - 1, n_frames), range(len(channel)), channel)

    filled = (preprocessing.fill_missing(x).reshape(len(x), -1) for x in data.X)
    panel = np.array([[one_length(channel) for channel in x.T] for x in filled])
    train, test = data.splits()[fold]
    if setup == "standardised":
        mean, spread = (f(panel[train], axis=(0, 2), keepdims=True) for f in (np.mean, np.std))
        panel = (panel - mean) / np.where(spread > 0, spread, 1)
    return panel[train], panel[test]


def peer(dataset, fold, method, setup, seed):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    (train, test), (X_train, X_test) = data.splits()[fold], as_panels(data, fold, setup)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    return evaluation.outcome(data.subset(test), model.fit(X_train, data.y[train]).predict(X_test))


setups = ["stretched", "padded", "standardised"]
points = results.grid(folds, method=peer_names, setup=setups, seed=range(seeds))
peers = results.run("series_peers", peer, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# The simple baseline gives each test series the label of the nearest training series.


# %%
def nearest_neighbour(dataset, fold):
    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    X_train, X_test = (X.reshape(len(X), -1) for X in as_panels(data, fold, "standardised"))
    model = KNeighborsClassifier(n_neighbors=1).fit(X_train, data.y[train])
    return evaluation.outcome(data.subset(test), model.predict(X_test))


simple = results.run("series_baseline", nearest_neighbour, folds).assign(seed=0)
