# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Does self-organization help?
#
# {cite:t}`lee2022` grow each reservoir from the training data, with a self-organizing network
# called SORN, instead of drawing its weights at random. They hope for a model that depends less on
# chance and is easier to explain. In [their model](../soconvesn/4_7_reservoirs.ipynb) we found no
# gain in accuracy from it. [Our default model](default_model.ipynb) uses SORN in another form. This
# page describes that form, and compares it with random weights.
#
# **In short:** at the default size, SORN is as accurate as random weights, and with very few
# neurons it is more accurate. It does not help with few examples, and it is not clearly steadier
# over seeds. Its neurons do lie close to real poses on average, but one neuron seldom explains a
# prediction.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
body_names = None  # datasets of skeletons, for the test of the poses
sizes = None  # neurons in a reservoir, beside the default of 32
examples = None  # training recordings of each class, beside all of them
seeds = None  # at least 2
n_jobs = 1

# %%
import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import cosine_similarity

from soesn import (
    SORN,
    SOConvESNClassifier,
    ViewEncoder,
    datasets,
    evaluation,
    plots,
    preprocessing,
    report,
    results,
)

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(
    dataset_names,
    paper=["msr_action3d", "utkinect", "ui_prmd", "natops", "handwriting", "racket_sports"],
    quick=["utkinect"],
)
body_names = pick(body_names, paper=["msr_action3d", "utkinect", "ui_prmd"], quick=["utkinect"])
sizes = pick(sizes, paper=[4, 8, 16], quick=[8])
examples = pick(examples, paper=[1, 2], quick=[1])
seeds = pick(seeds, paper=5, quick=2)

# %% [markdown]
# ## Our form of SORN
#
# [SORN](../soconvesn/3_2_1_sorn.ipynb) passes over the frames. A frame that is farther than the
# *vigilance* from every node becomes a new node, and each node later becomes a neuron. Learning
# stops when there are enough nodes, so with a small vigilance they all come from the first few
# frames. We change three things around SORN, and nothing inside it.
#
# 1. **The frames are shuffled and scaled to length 1**, so a slight movement counts as much as a
#    large one.
# 2. **The vigilance comes from the data.** It is the lower quartile of the squared distances
#    between frames. That is so wide that only a new kind of frame gets a node. If a pass ends with
#    too few nodes, later passes narrow it.
# 3. **Each neuron is driven as hard as a random one.** Its input weights point along its node, and
#    are scaled so that its input has the spread that random weights would give.
#
# As in the paper, the edges between the nodes become the recurrent weights. The cell below grows
# one reservoir in this way, from the right arm's pose.

# %%
data = report.live_dataset("utkinect")
encoder = ViewEncoder(data.skeleton, views=["pose"], reservoir=None).fit(data.X)
frames = np.concatenate(encoder.inputs(data.X)["pose/right_arm"])[:, :-1]  # less the bias input
frames = np.random.default_rng(0).permutation(frames)[:384]

directions = frames / np.linalg.norm(frames, axis=1, keepdims=True)
vigilance = np.quantile(pdist(directions[:64], "sqeuclidean"), 0.25)
sorn = SORN(n_nodes=32, vigilance=vigilance, pruning=None, top_up=True).fit(directions)

input_scaling = 0.6
spread_of_random = input_scaling * np.sqrt(np.mean(np.sum(frames**2, axis=1)) / 3)
spreads = np.sqrt(np.mean((frames @ sorn.centroids_.T) ** 2, axis=0))
w_in = sorn.centroids_ * (spread_of_random / spreads)[:, None]

# %% tags=["remove-cell"]
from soesn.models.multiview import wiring

assert np.allclose(wiring.from_directions(sorn, frames, input_scaling, 0.6).w_in, w_in)
assert np.isclose(wiring.choose_vigilance(directions), vigilance, rtol=0.02)

# %% [markdown]
# ## The experiment
#
# We use development data only, which for the benchmarks and the time series means their training
# sets. We divide each dataset into two halves, by person where the people are known. Each half in
# turn trains the model, and the other is scored. Only the ridge regression reads the states, so
# that no CNN adds chance of its own.
#
# We chose our form of SORN on other splits of the same data, which favours it a little.


# %%
def halves(dataset, fold):
    """The training and the test half of a dataset's development data."""
    data = datasets.load(dataset)
    if dataset == "msr_action3d":
        data = data.subset(data.subjects % 2 == 1)  # the benchmark's test people stay out
    if dataset == "ui_prmd":
        data = data.subset(np.arange(len(data)) % 5 == 0)  # two of the ten repetitions
    if data.skeleton:
        turn = np.unique(data.subjects, return_inverse=True)[1]
    else:
        data = data.subset(data.splits()[0][0])
        turn = pd.Series(data.y).groupby(data.y).cumcount().to_numpy()
    return data.subset(turn % 2 == fold), data.subset(turn % 2 != fold)


def fitted(train, reservoir, seed, n_neurons=32):
    settings = {
        "our SORN": {},
        "random": {"reservoir": "random"},
        "the paper's SORN": {"vigilance": 0.05},
    }
    model = SOConvESNClassifier(train.skeleton, n_neurons=n_neurons, cnn_share=0, random_state=seed)
    return model.set_params(**settings[reservoir]).fit(train.X, train.y)


def score(dataset, fold, reservoir, n_neurons, per_class, seed):
    train, test = halves(dataset, fold)
    if per_class:  # Both kinds of reservoir get the same examples.
        shuffled = pd.Series(train.y).sample(frac=1, random_state=seed)
        train = train.subset(shuffled.groupby(shuffled).head(per_class).index.sort_values())
    with warnings.catch_warnings(action="ignore"):  # So few examples draw warnings.
        return evaluation.outcome(test, fitted(train, reservoir, seed, n_neurons).predict(test.X))


# %%
runs = results.grid(dataset=dataset_names, fold=[0, 1], seed=range(seeds))
pair = ["our SORN", "random"]
points = results.grid(runs, reservoir=[*pair, "the paper's SORN"], n_neurons=32, per_class=0)
points += results.grid(runs, reservoir=pair, n_neurons=sizes, per_class=0)
points += results.grid(runs, reservoir=pair, n_neurons=32, per_class=examples)
table = results.run("self_organization", score, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Is it as accurate?
#
# We required SORN to be at most 0.3 points behind random weights, on average over the datasets,
# before we made it the default. The paper's form, with a fixed vigilance and the weights of its
# Eq. 11, stands beside ours.


# %%
def lead(rows, reservoir):
    """For each dataset and seed, the points of accuracy by which a reservoir beats random ones."""
    accuracy = 100 * rows.pivot_table("accuracy", ["dataset", "seed"], "reservoir")
    return (accuracy[reservoir] - accuracy["random"]).unstack("dataset")[dataset_names]


def mean_lead(rows, reservoir="our SORN"):
    return evaluation.mean_interval(lead(rows, reservoir).mean(axis=1))


usual = table.query("n_neurons == 32 and per_class == 0")
is_level = mean_lead(usual).mean >= -0.3

# %% tags=["hide-input"]
kinds = ["random", "our SORN", "the paper's SORN"]
means = 100 * usual.pivot_table("accuracy", "dataset", "reservoir").loc[dataset_names, kinds]
means.loc["Mean"] = means.mean()
report.table(
    means.rename(index=lambda name: name if name == "Mean" else report.title(name))
    .rename_axis(index="Dataset", columns=None)
    .map("{:.1f}".format),
    None,
    f"Accuracy in % with 32 neurons, as a mean over both halves and {seeds} seeds.",
)
papers = mean_lead(usual, "the paper's SORN")
report.say(
    f"""**The requirement is {"met" if is_level else "missed"}.** Our form of SORN differs from
    random weights by {mean_lead(usual):+.1f} points, and the paper's form by {papers:+.1f}. The
    95% intervals here and in the next figure are over seeds, so they hold only for these people
    and recordings."""
)

# %% [markdown]
# ## Is it better with few neurons or few examples?
#
# Random weights may waste neurons on directions that the data never takes, which should matter most
# when there are few neurons. We also cut the training set down to a few recordings of each class.

# %%
conditions = {f"{n} neurons": f"n_neurons == {n} and per_class == 0" for n in [*sizes, 32]}
conditions |= {f"{n} per class": f"per_class == {n}" for n in examples}
leads = pd.DataFrame(
    {"condition": name, **mean_lead(table.query(query))._asdict()}
    for name, query in conditions.items()
)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5.6, 1.1 + 0.35 * len(leads)))
plots.intervals(
    leads,
    "condition",
    ax=ax,
    value="mean",
    reference=0,
    reference_label="level",
    xlabel="our SORN minus random weights (points of accuracy)",
)
plots.legend_below(fig)
ahead, behind = leads.condition[leads.low > 0], leads.condition[leads.high < 0]
report.figure(
    fig,
    None,
    f"""Each dot is a mean over the datasets, with that many neurons or training examples.
    SORN is clearly ahead with
    {" or ".join(ahead) or "none of these"}. It is
    {"clearly behind with " + " or ".join(behind) if len(behind) else "never clearly behind"}.""",
    alt="SORN's lead over random weights for each size of reservoir and of training set.",
)

# %% [markdown]
# ## Is it steadier over seeds?
#
# With SORN, the seed still shuffles the frames and draws the biases. We measure the standard
# deviation of the accuracy over seeds, and how often two seeds give one recording different labels.


# %%
def disagreement(rows):
    """The share of recordings, in %, on which two seeds disagree."""
    return 100 * np.mean([np.not_equal(a, b).mean() for a, b in combinations(rows.predicted, 2)])


by_half = usual[usual.reservoir.isin(pair)].groupby(["reservoir", "dataset", "fold"])
steadiness = pd.DataFrame(
    {"sd": 100 * by_half.accuracy.std(), "disagreement": by_half.apply(disagreement)}
)
change = steadiness.loc["our SORN"] - steadiness.loc["random"]
fewer_disagreements = evaluation.mean_interval(-change.disagreement)

# %% tags=["hide-input"]
columns = {"sd": "Standard deviation (points)", "disagreement": "Labels that differ (%)"}
report.table(
    steadiness.groupby("reservoir")
    .mean()
    .map("{:.1f}".format)
    .rename(columns=columns)
    .rename_axis("Reservoir"),
    None,
    f"Variation over {seeds} seeds with 32 neurons, as a mean over all halves of all datasets.",
)
report.say(
    f"""**SORN is {"steadier" if fewer_disagreements.low > 0 else "not clearly steadier"}.** With
    it, the share of recordings on which two seeds disagree is lower by {fewer_disagreements:.1f}
    percentage points. This interval is over the {len(change)} halves."""
)

# %% [markdown]
# ## Which pose does a neuron stand for?
#
# A neuron responds most to frames that point along its input weights. To draw it, we find the
# training frame that points most nearly that way, as measured by the cosine of the angle between
# the two. A cosine near 1 means that the neuron really stands for that pose.
#
# To explain a prediction, we take the neuron that adds most to the ridge regression's score for the
# predicted class, and look up its pose.


# %%
def nearest_frames(model, train):
    """For each neuron: its best training recording, the place in it from 0 to 1, and the cosine."""
    found = []
    for name, inputs in model.encoder_.inputs(train.X).items():
        frames, w_in = np.array(inputs)[..., :-1], model.encoder_.reservoirs_[name].w_in[:, :-1]
        _, n_frames, n_channels = frames.shape
        cosines = cosine_similarity(w_in, frames.reshape(-1, n_channels))
        recording, frame = np.divmod(cosines.argmax(axis=1), n_frames)
        place, cosine = frame / (n_frames - 1), cosines.max(axis=1)
        columns = {"reservoir": name, "recording": recording, "place": place, "cosine": cosine}
        found.append(pd.DataFrame(columns))
    return pd.concat(found, ignore_index=True)


def strongest_neuron(model, x, label):
    (states,) = model.encoder_.transform([x])
    direction = (model.classes_ == label) - 1 / len(model.classes_)
    return model.ridge_.trace(states, model.encoder_.blocks_, direction).sum(axis=0).argmax()


def poses(dataset, fold, reservoir, seed):
    train, test = halves(dataset, fold)
    model = fitted(train, reservoir, seed)
    neurons, predicted = nearest_frames(model, train), model.predict(test.X)
    strongest = [strongest_neuron(model, *pair) for pair in zip(test.X, predicted, strict=True)]
    shown = train.y[neurons.recording[strongest]]
    return {
        "cosine": neurons.cosine.mean(),
        "same_action": np.mean(shown == predicted),
        "chance": 1 / len(model.classes_),
    }


# %%
points = results.grid(dataset=body_names, fold=[0, 1], reservoir=pair, seed=0)
pose_table = results.run("neuron_poses", poses, points, n_jobs, varies=["cosine", "same_action"])

# %% tags=["hide-input"]
found = pose_table.groupby("reservoir")[["cosine", "same_action"]].mean()
shown = {
    "Cosine to the nearest frame": found.cosine.map("{:.2f}".format),
    "Pose is from the predicted action": found.same_action.map("{:.0%}".format),
}
report.table(
    pd.DataFrame(shown).rename_axis("Reservoir"),
    None,
    f"""Means over the skeleton datasets. The cosine is over all neurons. The last column is for the
    strongest neuron of each prediction, and would be {pose_table.chance.mean():.0%} by chance.""",
)

# %% [markdown]
# Here are three explanations of that kind, for the first test recording of three actions.

# %%
train, test = halves(data.name, fold=0)
model = fitted(train, "our SORN", seed=0)
neurons = nearest_frames(model, train)
chosen = np.unique(test.y, return_index=True)[1][-3:]
labels = model.predict(test.subset(chosen).X)
strongest = [strongest_neuron(model, test.X[i], y) for i, y in zip(chosen, labels, strict=True)]

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(5.6, 3.2))
for ax, label, neuron in zip(axes, labels, neurons.loc[strongest].itertuples(), strict=True):
    x, part = train.X[neuron.recording], neuron.reservoir.split("/")[1]
    pose = preprocessing.fill_missing(x)[round(neuron.place * (len(x) - 1))]
    plots.skeleton(pose, data.skeleton, ax, colour="0.55")
    ax.plot(*pose[list(data.skeleton.parts[part]), :2].T, "o-", color=plots.COLOURS[1], ms=4)
    ax.set_title(f"predicted: {label}\npose from: {train.y[neuron.recording]}", fontsize=9)
    ax.set_axis_off()
report.figure(
    fig,
    None,
    """The training pose behind the strongest neuron of each prediction. The coloured body part is
    the one that the neuron reads. The neuron also sees how that part moves.""",
    alt="Three stick figures, each with one body part highlighted.",
)

# %% [markdown]
# So SORN's neurons lie much closer to real poses than random ones. But the strongest neuron's pose
# usually comes from another action than the predicted one. Many actions share a pose of one limb,
# and the ridge regression reads pairs of neurons, of which there are thousands. The
# [evidence by body part and frame](explanations.ipynb) remains the better explanation.
#
# ## Rerun this page
#
# The whole grid takes about 7 minutes on one core.
#
# ```bash
# make run NB=beyond/self_organization ARGS="-p profile quick"
# ```
