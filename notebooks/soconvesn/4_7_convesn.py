# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 ConvESN, from its public recipe
#
# {cite:t}`lee2022` build on ConvESN {cite:p}`ma2017`, which has random reservoirs, and compare
# their accuracy with the one that its authors published. To compare the two on equal terms, we
# have to run ConvESN ourselves, on the same recordings and splits.
#
# We follow a public copy of its code {cite:p}`convesn_code`. It is a third party's copy, and
# nothing shows that Lee & Loo used it. Our code is our own, and takes only these settings from it.
#
# | | ConvESN's recipe | SO-ConvESN, as we read it |
# |---|---|---|
# | Each recording's mean pose | removed | kept |
# | The head | part of the trunk | left out |
# | Florence3D | in decimetres, not smoothed | in metres, smoothed |
# | Recurrent weights | random, positive, 30% not zero | the edges that SORN grows |
# | Spectral radius | 0.9 | 0.99 |
# | Filters for each kernel size | 16 | 128 to 512 |
# | After the pooling | a hidden layer, then a linear one | a linear layer |
# | Training | 300 epochs in batches of 8 | 64 epochs in batches of 1 or 4 |
#
# We depart from the recipe in two small ways. Lost frames are interpolated, as everywhere in this
# book, and our smoothing keeps the two frames at each end, which the recipe drops.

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
# ConvESN's CNN is [the paper's](3_3_network.ipynb) with one more layer. We put a hidden layer of
# rectified units in front of the output, and draw the initial weights as the recipe does.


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
# The recipe scores the test subjects after every epoch. We keep the best of those scores, as the
# [paper protocol](../../book/protocols.md) does. We also keep the last one, which no test subject
# has chosen.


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
# The paper's encoder does the preprocessing and draws the input weights. We then replace its
# recurrent weights by the recipe's. Coordinates in decimetres are the same as ten times the input
# scaling.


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
    f"ConvESN's accuracy in %, as a mean of {seeds} seeds, with 95% intervals over test subjects.",
)
if known := [name for name in dataset_names if name in cited]:
    short = {n: cited[n] - evaluation.accuracy(recipe[recipe.dataset == n]).mean for n in known}
    gaps = {
        n: f"{abs(gap):.1f} points {'below' if gap > 0 else 'above'} it" for n, gap in short.items()
    }
    report.say(
        f"""Against the cited figure, our best test epoch is {report.on_each(known, gaps.get)}.
        Where ConvESN falls short too, the cause may be something that both papers share and that we
        lack, such as their copy of the data, and not our reading of SORN."""
    )

# %% [markdown]
# ## A hidden layer for SO-ConvESN
#
# Lee & Loo's §3.3 speaks of "a fully connected layer followed by the softmax layer". We read that
# as one linear layer, but it could mean ConvESN's two. So we also give SO-ConvESN that network.
# [The page on readings](4_7_readings.ipynb) sets the result beside the other readings of the paper.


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
    f"""With no pruning, and under the paper protocol, SO-ConvESN with a hidden layer scores
    {report.on_each(dataset_names, lambda name: f"{scores[name]:%}")}."""
)

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment gives its cost from nothing. These networks are trained by plain
# PyTorch, so they are slower than the paper's own.
#
# ```bash
# make run NB=soconvesn/4_7_convesn ARGS="-p profile quick"
# ```
