# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Hand gestures
#
# Lee & Loo give a reservoir to each of a body's five parts. A hand has five parts too. Given the
# layout of a hand's joints, both our default model and the paper's model give each finger its own
# reservoirs, and measure its position from the wrist. Their explanations then name fingers.
#
# The hands on this page are simulated. They show how to use the package, and say nothing about its
# accuracy on real hands.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
n_people = None  # None takes the profile's value, below
gesture = "pinch"  # to explain
seed = 0

# %%
import matplotlib.pyplot as plt

from soesn import plots, report, results

plots.use_style()
pick = results.picker(profile)
n_people = pick(n_people, paper=8, quick=4)

# %% [markdown]
# ## A tracker's table
#
# The hand tracker MediaPipe reports 21 points of a hand: the wrist, and then four along each finger
# from the thumb to the little finger. In our gestures some fingers curl, or the whole hand moves
# sideways. Each recording has its own size, pace and position.

# %%
import numpy as np

GESTURES = {  # The fingers that curl, from the thumb on, and the metres moved sideways.
    "fist": ([1, 1, 1, 1, 1], 0),
    "point": ([1, 0, 1, 1, 1], 0),
    "victory": ([1, 0, 0, 1, 1], 0),
    "pinch": ([1, 1, 0, 0, 0], 0),
    "swipe left": ([0, 0, 0, 0, 0], -0.2),
    "swipe right": ([0, 0, 0, 0, 0], 0.2),
}


def perform(curls, sideways, rng):
    """One simulated recording of shape (frames, 21, 3), in metres."""
    progress = np.linspace(0, 1, rng.integers(20, 40))[:, None] ** rng.uniform(0.7, 1.4)
    joints = [np.zeros((len(progress), 1, 3))]
    spreads = np.radians([-50, -15, 0, 14, 30]) + rng.normal(0, 0.03, 5)
    for curl, spread, length in zip(curls, spreads, [0.65, 0.95, 1, 0.95, 0.8], strict=True):
        bend = (curl + rng.normal(0, 0.1)) * progress * np.arange(4)
        flat = np.cos(bend)
        directions = np.stack([flat * np.sin(spread), flat * np.cos(spread), -np.sin(bend)], -1)
        bones = length * np.array([[0.09], [0.045], [0.027], [0.023]]) * directions
        joints.append(bones.cumsum(axis=1))
    hand = np.concatenate(joints, axis=1) * rng.uniform(0.85, 1.15)
    hand[..., 0] += sideways * progress
    return hand + rng.normal([0, 0, 0.5], 0.1) + rng.normal(0, 0.001, hand.shape)


# %% [markdown]
# We write the recordings into a table with MediaPipe's column names, such as `index_finger_tip_x`.
# The package recognises a hand by such names. For a file, call `datasets.read_csv(path)`, and add
# `skeleton="mediapipe_hand"` if the columns are only numbered.

# %%
from itertools import product

import pandas as pd

from soesn import datasets
from soesn.joint_names import JOINT_NAMES

rng = np.random.default_rng(seed)
columns = [f"{joint}_{axis}" for joint in JOINT_NAMES["mediapipe_hand"] for axis in "xyz"]
tables = []
for number, (person, label) in enumerate(product(range(n_people), GESTURES)):
    frames = pd.DataFrame(perform(*GESTURES[label], rng).reshape(-1, 63), columns=columns)
    tables.append(frames.assign(sequence=number, label=label, subject=person))

data = datasets.from_frame(pd.concat(tables))
data.skeleton.parts

# %% tags=["hide-input"]
panels = [["fist", "point", "victory", "pinch"], 2 * ["swipe left"] + 2 * ["swipe right"]]
fig, axes = plt.subplot_mosaic(panels, figsize=(5.5, 3.4))
for label, ax in axes.items():
    x = data.subset(data.y == label).X[0]
    x = x - x[0, 0]  # from the wrist's first position
    if label.startswith("swipe"):
        plots.skeleton(x[0], data.skeleton, ax, alpha=0.25)
    plots.skeleton(x[-1], data.skeleton, ax)
    ax.set(title=label, adjustable="box", ylim=(-0.02, 0.21))  # All share one scale.
    ax.set_axis_off()
report.figure(
    fig,
    None,
    """The last frame of each gesture, and for a swipe also the first (faint). We see the hand from
    the front, so a curled finger looks short.""",
    alt="Six hands as stick figures, with a colour for each finger.",
)

# %% [markdown]
# For another tracker, list each finger's joints from its base to its tip:
#
# ```python
# from soesn import Skeleton
#
# hand = Skeleton.hand(
#     wrist=0, thumb=[1, 2, 3], index=[4, 5, 6, 7], middle=[8, 9, 10, 11],
#     ring=[12, 13, 14, 15], little=[16, 17, 18, 19],
# )
# ```
#
# ## Fit, and try the other hand
#
# We train on half of the people, who all use the same hand. The other hand is its mirror image, so
# we can test that too. A mirrored swipe to the left goes to the right, and gets that label.

# %%
from soesn import SOConvESNClassifier


def other_hand(X, y):
    opposite = {"swipe left": "swipe right", "swipe right": "swipe left"}
    return [x * [-1, 1, 1] for x in X], [opposite.get(label, label) for label in y]


def fit(X, y):
    return SOConvESNClassifier(data.skeleton, progress=False, random_state=seed).fit(X, y)


train, test = data.subset(data.subjects % 2 == 0), data.subset(data.subjects % 2 == 1)
mirrored_X, mirrored_y = other_hand(train.X, train.y)
models = {
    "one hand": fit(train.X, train.y),
    "both hands": fit([*train.X, *mirrored_X], [*train.y, *mirrored_y]),
}

# %%
hands = {"same hand": (test.X, test.y), "other hand": other_hand(test.X, test.y)}
kinds = np.where(np.char.startswith(test.y, "swipe"), "swipes", "finger gestures")
accuracy = {}
for trained_on, tested_on in product(models, hands):
    X, y = hands[tested_on]
    is_correct = pd.Series(models[trained_on].predict(X) == y)
    accuracy[trained_on, tested_on] = 100 * is_correct.groupby(kinds).mean()

# %% tags=["hide-input"]
report.table(
    pd.DataFrame(accuracy).T.round().astype(int).rename_axis(["Trained on", "Tested on"]),
    None,
    f"Accuracy (%) on {len(test)} simulated recordings that the models have not seen.",
)
report.say(
    f"""The model that was trained on one hand labels
    {accuracy["one hand", "other hand"]["swipes"]:.0f}% of the other hand's swipes correctly."""
)

# %% [markdown]
# Our swipe is easy, since it is only a flat hand that slides. A real swipe also turns the hand. A
# model trained on one hand can then mistake the other hand's swipe to the right for its mirror
# image, a swipe to the left. So **if a gesture's direction matters, train on both hands**, recorded
# or mirrored as above.

# %% [markdown]
# ## Which finger?
#
# [An explanation](explanations.ipynb) splits the score of a class among the frames and the fingers.

# %%
x = test.subset(test.y == gesture).X[0]
explanation = models["one hand"].explain(x)
fig = plots.evidence(explanation, x, data.skeleton, n_poses=5)
plt.close(fig)  # shown below, with its caption

# %% tags=["hide-input"]
strongest = max(explanation.by_part, key=explanation.by_part.get)
report.figure(
    fig,
    None,
    f"""The model calls this recording “{explanation.label}”, with most evidence in the
    {strongest}{"" if strongest == "thumb" else " finger"}. Red is evidence for the prediction, and
    blue is evidence against it.""",
    alt="A row of hands with fingers coloured by their evidence, above a map by finger and frame.",
)

# %% [markdown]
# ## On your own gestures
#
# - [Your own data](own_data.ipynb) scores, saves and applies a model for hands as it does for
#   bodies.
# - A skeleton holds one hand. If a table holds both hands, pick one hand's columns with
#   `channels=[...]`.
# - The default model turns each hand so that its palm faces one way. If only the way that the palm
#   faces tells two of your gestures apart, pass `face_front=False`.
# - To mirror a hand, the model reverses the x axis, which it takes to run from side to side.
# - The paper's model has settings meant for a body, and centres every frame on the wrist, which
#   hides the path of a swipe. For hands, start from `whiten=True`, `origin="recording"` and
#   `pad_to=None`.
#
# ## Rerun this page
#
# ```bash
# make run NB=beyond/hands ARGS="-p gesture victory -p seed 1"
# ```
