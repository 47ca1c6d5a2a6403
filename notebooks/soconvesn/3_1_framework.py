# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.1 The whole method on one page
#
# SO-ConvESN {cite:p}`lee2022` recognises an action from the movement of a person's joints. It has
# two halves.
#
# The first half needs no labels. For each body part it grows a *reservoir*, a small recurrent
# network with fixed weights, which turns the joints' positions into *echo states*: numbers that
# mix the present pose with the recent past. The second half is a small convolutional network (CNN)
# that learns to read the action from those states.
#
# We draw the workflow, and then run all of it once, with a small search. Later pages explain each
# step. In the diagram, SORN is the *self-organizing reservoir network* that grows a reservoir, and
# SORN-E is SORN followed by tuning for stability.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_name = "florence3d"  # or the path of your own recordings
fold = 0
n_configurations = None  # that the search tries; None takes the profile's value, below
n_epochs = None  # at most, for one configuration
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import (
    EchoStateEncoder,
    RecurrenceTuner,
    SOConvESNClassifier,
    evaluation,
    plots,
    preprocessing,
    report,
    results,
    search,
)
from soesn.checks import check_count

plots.use_style()
pick = results.picker(profile)
n_configurations = pick(n_configurations, paper=16, quick=4)
n_epochs = pick(n_epochs, paper=64, quick=16)

# %% tags=["remove-input"]
lanes = {
    "Prepare the data": [
        ("Recordings", "joints in each frame\n§4.1"),
        ("Preprocessing", "centre, smooth and pad\n§4.2"),
        ("Five body parts", "two arms, two legs,\nand the trunk"),
    ],
    "SORN-E, for each part (no labels)": [
        ("SORN", "grow a graph of poses\n§3.2.1"),
        ("Reservoir", "weights from the graph;\ngives the echo states"),
        ("Recurrence analysis", "are the states stable?\n§3.2.2"),
    ],
    "SO-ConvESN (with labels)": [
        ("Multiscale CNN", "reads the echo states\n§3.3"),
        ("Search", "tune the CNN\n§4.7"),
        ("Deployment", "name the action\n§4.8"),
    ],
}
fig, ax = plt.subplots(figsize=(6.2, 4.6))
line = {"color": "#444444", "lw": 1.2}
arrow = line | {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}


def route(xs, ys, label=""):
    ax.plot(xs[:-1], ys[:-1], **line)
    ax.annotate("", (xs[-1], ys[-1]), (xs[-2], ys[-2]), arrowprops=arrow)
    ax.text(np.mean(xs), min(ys) - 0.1, label, ha="center", va="top", size=9, style="italic")


for lane, (title, boxes) in enumerate(lanes.items()):
    y, colour = -2.1 * lane, plots.COLOURS[(0, 2, 1)[lane]]
    ax.text(0.2, y + 0.58, title, color=colour, weight="bold")
    for column, (name, detail) in enumerate(boxes):
        x = 3 * column
        corner = (x - 1.3, y - 0.47)
        ax.add_patch(plt.Rectangle(corner, 2.6, 0.94, facecolor=(colour, 0.1), edgecolor=colour))
        ax.text(x, y + 0.25, name, ha="center", va="center", weight="bold")
        ax.text(x, y - 0.15, detail, ha="center", va="center", size=9)
        if column:
            route([x - 1.7, x - 1.3], [y, y])
    if lane:
        route([7.3, 7.5, 7.5, 0, 0], [y + 2.1, y + 2.1, y + 0.98, y + 0.98, y + 0.47])
route([6, 6, 3, 3], [-2.57, -2.78, -2.78, -2.57], "if not, rescale the weights")
route([3, 3, 0, 0], [-4.67, -4.88, -4.88, -4.67], "try other hyperparameters")
ax.set(xlim=(-1.4, 7.6), ylim=(-5.3, 0.85))
ax.set_axis_off()
report.figure(
    fig,
    "Fig. 1",
    """The workflow, drawn from the paper's description. It has two loops: one tunes each
    reservoir for stability, and one tunes the CNN for accuracy.""",
    alt="A flow chart from recordings, through SORN and recurrence analysis, to the CNN.",
)

# %% [markdown]
# ## Split the people
#
# A model should work on someone it has never seen, so we split by person. Some people, or
# *subjects*, form the training set. Two form the validation set, on which we choose the
# hyperparameters, and the rest are kept for one final test. One split into training and test
# subjects is a *fold*.

# %%
data = report.live_dataset(dataset_name)
fold = check_count("fold", fold, low=0, high=len(data.splits()) - 1)
known, test = (data.subset(rows) for rows in data.splits()[fold])
validation_subjects = evaluation.validation_subjects(known.subjects, seed)
is_validation = np.isin(known.subjects, validation_subjects)
train, validation = known.subset(~is_validation), known.subset(is_validation)

for role, group in {"training": train, "validation": validation, "test": test}.items():
    print(f"{role:10}{len(group):4} recordings of subjects {np.unique(group.subjects).tolist()}")

# %% [markdown]
# ## Grow and tune the reservoirs
#
# `EchoStateEncoder` cleans and pads each recording, splits its joints into five body parts, and
# [grows a reservoir](3_2_1_sorn.ipynb) for each. Its tuner then picks two scales by
# [recurrence analysis](3_2_2_recurrence.ipynb): the *input scaling*, which sets how strongly the
# joints drive the reservoir, and the *spectral radius*, which sets how long it remembers.

# %%
encoder = EchoStateEncoder(data.skeleton, tuner=RecurrenceTuner()).fit(train.X)

reservoirs = pd.DataFrame(
    {
        "body part": part.replace("_", " "),
        "neurons": reservoir.n_neurons,
        "input scaling": reservoir.input_scaling,
        "spectral radius": reservoir.spectral_radius,
    }
    for part, reservoir in encoder.reservoirs_.items()
)
report.table(reservoirs.round(2), None, "The five reservoirs, and the scales chosen for each.")

# %% [markdown]
# ## Look at the echo states
#
# A recording is now a table with a row for each frame and a column for each neuron. That is all the
# CNN will see. Every recording is padded with zeros to the length of the longest one in training.

# %%
(states,) = encoder.transform(train.X[:1])
print(f"{states.shape[0]} frames, {states.shape[1]} neurons")

# %% tags=["hide-input"]
fig, (body, heat) = plt.subplots(1, 2, figsize=(6.3, 3.1), width_ratios=[1, 1.8])
for pose in train.X[0][:: max(1, len(train.X[0]) // 12)]:
    plots.skeleton(pose, data.skeleton, body, alpha=0.35)
body.set(xlabel="x (m)", ylabel="y (m)")
peak = np.quantile(np.abs(states), 0.98)  # The few largest values would leave the others white.
image = heat.imshow(
    states.T, cmap="RdBu_r", vmin=-peak, vmax=peak, aspect="auto", interpolation="nearest"
)
ends = reservoirs["neurons"].cumsum()
heat.set_yticks(ends - (reservoirs["neurons"] + 1) / 2, reservoirs["body part"])
heat.hlines(ends[:-1] - 0.5, -0.5, len(states) - 0.5, color="black", lw=0.8)
n_recorded = len(preprocessing.preprocess(train.X[0], data.skeleton))
heat.axvline(n_recorded - 0.5, color="black", ls="--", lw=1)
heat.set_xlabel("frame")
heat.locator_params(axis="x", integer=True)
fig.colorbar(image, label="activation", extend="both")
report.figure(
    fig,
    None,
    f"""A recording of “{report.literal(train.y[0])}”, and its echo states with a row for each
    neuron. Any padding begins at the dashed line. From there on the input is zero, so the states
    show only the reservoirs' memory of the earlier frames.""",
    alt="Overlaid poses of a stick figure, beside a heatmap of each neuron's activation over time.",
)

# %% [markdown]
# ## Search for the CNN's hyperparameters
#
# `SOConvESNClassifier.paper` is the encoder followed by [the CNN](3_3_network.ipynb). The search
# trains this model with several settings of the number of filters, the learning rate and the batch
# size, and keeps the setting that is most accurate on the validation subjects. We use asynchronous
# successive halving (ASHA), which drops poor settings after a few epochs.

# %%
model = SOConvESNClassifier.paper(data.skeleton, tuner=RecurrenceTuner(), progress=False)
space = {"n_filters": [128, 256], "learning_rate": (0.001, 0.003), "batch_size": [1, 4]}
asha = search.ASHA(
    n_configurations=n_configurations, n_epochs=n_epochs, min_epochs=min(4, n_epochs)
)
result = search.tune(
    model,
    space,
    asha,
    train=(train.X, train.y),
    validation=(validation.X, validation.y),
    seed=seed,
)
result.best_trial.params

# %% [markdown]
# ## Test it, once
#
# We train the chosen model again on the training and validation subjects together, and score it on
# the test recordings. The result is an ordinary scikit-learn classifier.

# %%
final = result.refit(known.X, known.y)
predicted = final.predict(test.X)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(5, 4.2))
plots.confusion(test.y, predicted, ax, normalise=False)
report.figure(
    fig,
    None,
    f"""The model classifies {(predicted == test.y).sum()} of the {len(test)} test recordings of
    {report.literal(data.title)} correctly ({np.mean(predicted == test.y):.0%}). Always guessing the
    commonest action would get {pd.Series(test.y).value_counts().max()} right.""",
    alt="A confusion matrix of the test recordings.",
)

# %% [markdown]
# One fold and one seed say little, since another test person can give a very different score. So
# this page passes no verdict. [§4.7](4_7_optimisers.ipynb) repeats the search over every fold and
# several seeds, at the paper's input scaling and spectral radius, and compares the accuracy with
# the paper's.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/3_1_framework ARGS="-p dataset_name msr_action3d -p fold 2"
# ```
#
# Everything here is computed on the spot, in well under a minute.
