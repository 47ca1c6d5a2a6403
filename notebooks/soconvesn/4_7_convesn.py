# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 ConvESN, from its public recipe
#
# {cite:t}`lee2022` build SO-ConvESN on ConvESN {cite:p}`ma2017`. Both feed the states of reservoirs
# to a convolutional network (CNN). ConvESN's reservoirs are random, while SO-ConvESN's are grown
# from the data by [SORN](3_2_1_sorn.ipynb). Lee & Loo compare their own accuracy with the one that
# ConvESN's authors published. To compare the two on equal terms, we run ConvESN ourselves, on the
# same recordings and splits.
#
# We follow a public copy of its code {cite:p}`convesn_code`, and call its settings the *recipe*.
# The copy was put online by a third party, and nothing shows that Lee & Loo used it. We wrote our
# own code, and took only the settings. They differ from SO-ConvESN's as follows.
#
# | | ConvESN's recipe | SO-ConvESN, as we read it |
# |---|---|---|
# | Each recording's mean pose | removed | kept |
# | The head joint | part of the trunk | left out |
# | Florence3D | in decimetres, not smoothed | in metres, smoothed |
# | Recurrent weights | random, positive, 30% not zero | the edges that SORN grows |
# | Spectral radius | 0.9 | 0.99 |
# | Filters for each kernel size | 16 | 128 to 512 |
# | After the pooling | a hidden layer, then a linear one | a linear layer |
# | Training | 300 epochs in batches of 8 | 64 epochs in batches of 1 or 4 |
#
# We depart from the recipe in two small ways. Lost frames are interpolated, as everywhere in this
# book, and our smoothing keeps the two frames at each end of a recording, which the recipe drops.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
n_epochs = None  # of ConvESN
hidden_epochs = None  # of SO-ConvESN with a hidden layer
seeds = None
n_jobs = 1

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import nn

from soesn import EchoStateEncoder, Reservoir, datasets, evaluation, report, results
from soesn.network import MultiscaleCNN, seeded

pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
n_epochs = pick(n_epochs, paper=300, quick=10)
hidden_epochs = pick(hidden_epochs, paper=64, quick=2)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## The network
#
# ConvESN's CNN is [SO-ConvESN's](3_3_network.ipynb) with one more layer. We put a hidden layer of
# rectified linear units (ReLU) before the output layer, and draw the initial weights as the recipe
# does.


# %%
def with_hidden_layer(encoder, n_classes, n_filters, seed):
    network = MultiscaleCNN(encoder.group_sizes_, n_classes, n_filters)
    width = 3 * n_filters
    with seeded(seed):
        hidden = nn.Linear(network.output.in_features, width)
        network.output = nn.Sequential(hidden, nn.ReLU(), nn.Linear(width, n_classes))
        for name, weights in network.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(weights)
            else:
                nn.init.kaiming_uniform_(weights, nonlinearity="linear")  # LeCun's uniform
    return network


# %% [markdown]
# The recipe scores the test set after every epoch. We keep the best of those scores, as our
# [paper protocol](../../book/protocols.md) does, although it is optimistic. We also keep the score
# after the last epoch, which involves no selection on the test set.


# %%
def best_test_epoch(network, encoder, train, test, n_epochs, batch_size, learning_rate, seed):
    classes, labels = np.unique(train.y, return_inverse=True)
    X_train, X_test = (
        nn.utils.rnn.pad_sequence([torch.tensor(x) for x in encoder.transform(part.X)], True)
        for part in (train, test)
    )

    def logits(states):
        return network(states, lengths=torch.full([len(states)], states.shape[1]))

    adam = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    rng, outcomes = np.random.default_rng(seed), []
    for _ in range(n_epochs):
        for batch in torch.tensor(rng.permutation(len(labels))).split(batch_size):
            loss = nn.functional.cross_entropy(logits(X_train[batch]), torch.tensor(labels)[batch])
            adam.zero_grad()
            loss.backward()
            adam.step()
        with torch.no_grad():
            outcomes.append(evaluation.outcome(test, classes[logits(X_test).argmax(dim=1).numpy()]))
    best = max(outcomes, key=lambda outcome: outcome["accuracy"])
    return best | {"last_epoch_accuracy": outcomes[-1]["accuracy"]}


# %% [markdown]
# ## The experiment
#
# `EchoStateEncoder` preprocesses the recordings and draws random input weights. We then replace its
# recurrent weights by the recipe's. For Florence3D we multiply the input scaling by ten, which has
# the same effect as giving the coordinates in decimetres.


# %%
def convesn(dataset, fold, seed, n_epochs):
    data = datasets.load(dataset)
    train, test = (data.subset(rows) for rows in data.splits()[fold])
    body = data.skeleton
    body = replace(body, trunk=body.trunk + body.head, hips=sorted({*body.hips, body.trunk[0]}))
    window, scaling = (1, 1.0) if dataset == "florence3d" else (5, 0.1)
    steps = {"smoothing_window": window, "remove_mean_pose": True, "pad_to": "longest"}
    encoder = EchoStateEncoder(body, reservoir="random", random_state=seed, **steps).fit(train.X)
    rng = np.random.default_rng([seed, 1])
    for part, drawn in encoder.reservoirs_.items():
        weights, chances = rng.uniform(size=(2, *drawn.w_res.shape))
        wired = Reservoir(drawn.w_in, weights * (chances < 0.3))
        encoder.reservoirs_[part] = wired.rescaled(scaling, spectral_radius=0.9)
    network = with_hidden_layer(encoder, len(set(train.y)), n_filters=16, seed=seed)
    training = {"n_epochs": n_epochs, "batch_size": 8, "learning_rate": 0.001, "seed": seed}
    return best_test_epoch(network, encoder, train, test, **training)


# %%
points = results.grid(folds, seed=range(seeds), n_epochs=n_epochs)
recipe = results.run("convesn", convesn, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
paper = report.published["lee_loo"]
cited = {"msr_action3d": paper["table5"]["ConvESN"], "florence3d": paper["table6"]["ConvESN"]}
columns = {
    report.title(name): {
        "Cited by Lee & Loo": f"{cited[name]:.2f}" if name in cited else "–",
        "Our run, best test epoch": f"{evaluation.accuracy(rows)}",
        "Our run, last epoch": f"{100 * rows.last_epoch_accuracy.mean():.1f}",
    }
    for name, rows in recipe.groupby("dataset", sort=False)
}
report.table(
    pd.DataFrame(columns),
    None,
    f"""ConvESN's accuracy in %, from {seeds} seed{"s" * (seeds > 1)}, with 95% intervals over test
    subjects.""",
)


def against_cited(name):
    gap = evaluation.accuracy(recipe[recipe.dataset == name]).mean - cited[name]
    return f"{abs(gap):.1f} points {'above' if gap > 0 else 'below'} the cited figure"


if known := [name for name in dataset_names if name in cited]:
    report.say(
        f"""At its best test epoch, our ConvESN is {report.on_each(known, against_cited)}. ConvESN
        does not use SORN. So where both models fall short of their published accuracy, the cause
        may not be our reading of SORN. It may be something that both papers had and we lack, such
        as their copy of the data."""
    )

# %% [markdown]
# ## A hidden layer for SO-ConvESN
#
# Lee & Loo's §3.3 speaks of "a fully connected layer followed by the softmax layer". We read that
# as one linear layer, but it could mean ConvESN's two. So we also train SO-ConvESN with the hidden
# layer. In this run SORN prunes no nodes, so that its reservoirs reach their stated size in one
# pass. [The page on readings](4_7_readings.ipynb) compares the result with the same model without
# the layer.


# %%
def hidden_layer(dataset, fold, seed, n_epochs):
    data = datasets.load(dataset)
    train, test = (data.subset(rows) for rows in data.splits()[fold])
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(dataset, 0.1)
    reading = {"distance": "euclidean", "pruning": None, "pad_to": "longest"}
    encoder = EchoStateEncoder(data.skeleton, input_scaling=scaling, **reading).fit(train.X)
    network = with_hidden_layer(encoder, len(set(train.y)), n_filters=128, seed=seed)
    training = {"n_epochs": n_epochs, "batch_size": 4, "learning_rate": 0.002, "seed": seed}
    return best_test_epoch(network, encoder, train, test, **training)


# %%
points = results.grid(folds, seed=range(seeds), n_epochs=hidden_epochs)
deeper = results.run("hidden_layer", hidden_layer, points, n_jobs, varies=["accuracy"])

# %% tags=["remove-input"]
scores = {name: evaluation.accuracy(rows) for name, rows in deeper.groupby("dataset")}
report.say(
    f"""At its best test epoch, SO-ConvESN with a hidden layer scores
    {report.on_each(dataset_names, lambda name: f"{scores[name]:%}")}."""
)

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment says how long it takes to compute from scratch. These networks are
# trained by a plain PyTorch loop, which is slower than the one that `soesn` uses for the paper's
# model.
#
# ```bash
# make run NB=soconvesn/4_7_convesn ARGS="-p profile quick"
# ```
