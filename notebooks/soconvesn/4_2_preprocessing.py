# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.2 Preprocessing and protocols
#
# Before a model sees a recording, {cite:t}`lee2022` centre it on the hips, smooth it, and pad it
# with zeros. We follow one damaged recording through those steps. Then we split the subjects into
# training and test sets. Last, we check the paper's timing of [SORN](3_2_1_sorn.ipynb), the network
# that grows the reservoirs.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # the live cells use the first; None takes the profile's value, below
window = 5  # frames in the smoothing filter; odd
seed = 0  # picks the validation subjects in the figure
n_jobs = 1

# %%
import time
from timeit import Timer

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap
from scipy.signal import savgol_filter
from sklearn.base import clone

from soesn import EchoStateEncoder, datasets, evaluation, plots, preprocessing, report, results

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## Four steps
#
# We pick the recording that is broken into the most pieces by [lost frames](4_1_datasets.ipynb).

# %%
data = report.live_dataset(dataset_names[0])
breaks = [np.diff(preprocessing.lost_frames(x)).sum() for x in data.X]
index = np.argmax(breaks)
raw, body = data.X[index], data.skeleton
print(f"{data.ids[index]}: {preprocessing.lost_frames(raw).sum()} of {len(raw)} frames are lost")

# %% [markdown]
# 1. **Fill.** Lost frames at either end are dropped, and those in between are interpolated
#    linearly. This step is ours: the paper keeps lost frames, and does not say what it does with
#    them.
# 2. **Centre.** The mean of the hip joints becomes the origin of each frame.
# 3. **Smooth.** A Savitzky–Golay filter replaces each value by a parabola fitted to its neighbours.
#    The paper gives no window length. Our default is five frames, since some recordings are very
#    short.
# 4. **Split** the joints into two arms, two legs and the trunk, and drop the head.

# %%
filled = preprocessing.fill_missing(preprocessing.trim(raw))
centred = filled - filled[:, body.hips].mean(axis=1, keepdims=True)
smoothed = savgol_filter(centred, window, polyorder=min(2, window - 1), axis=0)

assert np.allclose(smoothed, preprocessing.preprocess(raw, body, window))
{part: series.shape for part, series in preprocessing.body_parts(smoothed, body).items()}

# %% tags=["hide-input"]
hand = body.right_arm[-1]
lost = preprocessing.lost_frames(raw)
kept = np.argmin(lost) + np.arange(len(filled))
fig, (before, after) = plt.subplots(2, figsize=(6, 4.8), sharex=True)
before.plot(kept, filled[:, hand, 1], "--", color=plots.COLOURS[1], label="filled")
before.plot(raw[:, hand, 1], ".-", color=plots.COLOURS[0], label="recorded")
before.set(title="As recorded, and filled", ylabel="above the camera (m)")
after.plot(kept, centred[:, hand, 1], ".", color=plots.COLOURS[-1], label="centred")
after.plot(kept, smoothed[:, hand, 1], color=plots.COLOURS[2], label="smoothed")
after.set(title="Centred, and smoothed", xlabel="frame", ylabel="above the hips (m)")
for ax in (before, after):
    for frame in np.flatnonzero(lost):
        ax.axvspan(frame - 0.5, frame + 0.5, color="#eeeeee", lw=0, zorder=0)
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""The height of the right hand in “{report.literal(data.y[index])}”. Any lost frames are
    shaded. Filling bridges them, and smoothing rounds off the jitter, but neither can bring back a
    movement that the camera missed.""",
    alt="""The hand's height over time, with a gap bridged by a straight line, and the same curve
    centred and smoothed.""",
)

# %% [markdown]
# People stand a few metres from the camera, each in a slightly different place. Without centring,
# the largest numbers in a pose would only say where the person stands.

# %% tags=["hide-input"]
_, first_of_each = np.unique(data.subjects, return_index=True)
view = "side" if raw.shape[2] == 3 else "front"
fig, ax = plt.subplots(figsize=(6, 3.5))
colours = {"as recorded": plots.COLOURS[-1], "centred": plots.COLOURS[0]}
for i in first_of_each[:10]:
    recorded = preprocessing.fill_missing(data.X[i])
    versions = recorded, preprocessing.centre_on_hips(recorded, body)
    for frames, colour in zip(versions, colours.values(), strict=True):
        plots.skeleton(frames[0], body, ax, view=view, colour=colour, alpha=0.5)
for label, colour in colours.items():
    ax.plot([], color=colour, label=label)
ax.plot(0, 0, "+", color=plots.COLOURS[1], ms=14, mew=2, zorder=4, label="origin")
ax.set(xlabel=f"{'z' if view == 'side' else 'x'} (m)", ylabel="y (m)")
plots.legend_below(fig)
report.figure(
    fig,
    None,
    f"""The first frame of {len(first_of_each[:10])} people, seen from the {view}. As recorded, the
    origin is the camera. Centring moves each person's hips there. It does not change a person's
    size or the direction that they face.""",
    alt="""Stick figures at different distances from the camera, and the same figures centred on
    their hips.""",
)

# %% [markdown]
# ## Padding
#
# The paper pads every recording with zeros to the length of the longest. We take the longest
# *training* recording, and pad after the four steps above.

# %%
train = data.subset(data.splits()[0][0])
encoder = EchoStateEncoder(body, smoothing_window=window).fit(train.X)
padded = np.stack(encoder.inputs(train.X)["right_arm"])
is_padding = ~padded.any(axis=2)

# %% tags=["remove-input"]
report.say(
    f"""In the first fold of {report.literal(data.title)}, the longest training recording has
    {padded.shape[1]} frames, and padding makes up {is_padding.mean():.0%} of all training frames.
    SORN learns from those frames too. The reservoir runs on through them, and the CNN sees its
    states fade towards zero."""
)

# %% [markdown]
# `pad_to=None` leaves the recordings as they are, and [§4.7](4_7_readings.ipynb) measures what that
# changes. If your own recordings are already padded, that padding is trimmed off first, so it never
# changes a prediction.

# %%
zeros = np.zeros((50, *raw.shape[1:]))
already_padded = np.concatenate([raw, zeros])
assert np.allclose(preprocessing.preprocess(already_padded, body, window), smoothed)

# %% [markdown]
# ## Training and test subjects
#
# Both benchmarks test on people whom the model has never seen. MSR-Action3D is cut into three
# *action sets* of eight actions, AS1 to AS3. In each, the odd-numbered subjects train and the even
# ones are tested, and the score is the mean of the three. For Florence3D we read the paper's
# "ten-fold" as the protocol of the dataset's authors: each of the ten subjects is the test set in
# turn. Each such split into training and test subjects is a *fold*.


# %%
def split_sizes(dataset, fold):
    data = datasets.load(dataset)
    train, test = (data.subset(rows) for rows in data.splits()[fold])
    return {
        "actions": len(set(train.y)),
        "training recordings": len(train),
        "test recordings": len(test),
        "training subjects": np.unique(train.subjects),
        "test subjects": np.unique(test.subjects),
    }


# %%
splits = results.run("split_sizes", split_sizes, results.folds(dataset_names), n_jobs)

# %% tags=["remove-input"]
titles = {name: report.title(name) for name in dataset_names}


def span(values):
    return str(min(values)) if min(values) == max(values) else f"{min(values)} to {max(values)}"


by_dataset = splits.groupby("dataset", sort=False)
overview = by_dataset[["actions", "training recordings", "test recordings"]].agg(span)
overview.insert(0, "folds", by_dataset.size())
report.table(
    overview.rename(index=titles),
    None,
    f"""The folds are small. In the smallest test set, one recording is worth
    {100 / splits["test recordings"].min():.1f} percentage points of accuracy.""",
)

# %% [markdown]
# ## Two protocols
#
# The number of filters, the learning rate and the epoch to stop at must be chosen by their accuracy
# on some set of recordings. As we read the paper, it chooses them on the test subjects, and reports
# its accuracy on the same subjects. We call that the *paper protocol*. It is optimistic, so we also
# run a *strict protocol*, which holds out two training subjects as a validation set and chooses on
# them. [How we measure](../../book/protocols.md) gives both in full.

# %% tags=["hide-input"]
ROLES = np.array(["training", "validation", "validation + test", "test"])
colours = ListedColormap(["#cfd8dc", plots.COLOURS[3], plots.COLOURS[1], plots.COLOURS[0]])
fig, axes = plt.subplots(1, len(titles), figsize=(3.2 * len(titles), 3.6), squeeze=False)
for ax, (name, title) in zip(axes.flat, titles.items(), strict=True):
    first = splits[splits.dataset == name].iloc[0]
    people = sorted(first["training subjects"] + first["test subjects"])
    tested = np.isin(people, first["test subjects"])
    validating = np.isin(people, evaluation.validation_subjects(first["training subjects"], seed))
    roles = pd.DataFrame(
        {"paper protocol": 2 * tested, "strict protocol": 3 * tested + validating},
        index=[plots.literal(person) for person in people],
    )
    style = {"cmap": colours, "vmin": 0, "vmax": 3, "linewidths": 2, "cbar": False}
    sns.heatmap(roles, annot=ROLES[roles.to_numpy()], fmt="", ax=ax, **style)
    ax.set(title=plots.literal(f"{title}, first fold"), ylabel="subject")
    ax.tick_params(length=0, rotation=0)
report.figure(
    fig,
    None,
    """Each subject's role. The hyperparameters and the epoch are chosen on the validation subjects.
    Under the paper protocol these are the test subjects. Under the strict protocol they are two
    training subjects, who change with the seed, and who rejoin the training set for the final
    training.""",
    alt="A grid of the subjects' roles under each protocol: training, validation or test.",
)

# %% [markdown]
# ## How fast is SORN?
#
# The paper gives SORN's time in milliseconds a frame. We divide our time, on one thread, by the
# frames that SORN visits until its graph is full. Those include the padding, and any second pass.
# The paper's time may be for one reservoir or for all five, so we apply the harder test: our five
# together must take no longer than the paper's time.


# %%
def sorn_time(dataset, fold):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[fold][0])
    encoder = EchoStateEncoder(data.skeleton).fit(train.X)
    rows = []
    for part, inputs in encoder.inputs(train.X).items():
        sorn = clone(encoder.sorns_[part])
        frames = np.concatenate([u for u in inputs if u.any()])
        needed = frames[: sorn.fit(frames).n_frames_seen_]
        timer = Timer("sorn.fit(needed)", timer=time.process_time, globals=locals())
        ms = 1000 * np.median(timer.repeat(repeat=5, number=5)) / 5
        rows.append({"part": part, "visited": sorn.n_frames_seen_, "ms": ms})
    return rows


# %%
times = results.run("sorn_time", sorn_time, results.folds(dataset_names), replay=False)

# %%
times["ms_per_frame"] = times.ms / times.visited
five_parts = times.groupby(["dataset", "fold"]).ms_per_frame.sum()
ours = five_parts.groupby("dataset").mean()

paper = report.published["lee_loo"]["sorn"]
benchmarks = [name for name in dataset_names if name in paper["ms_per_frame"]]
speedups = [paper["ms_per_frame"][name] / ours[name] for name in benchmarks]
fast_enough = [speedup >= 1 for speedup in speedups]

# %% tags=["remove-input"]
speed = ours[dataset_names].to_frame("ours, five parts (ms a frame)")
speed.insert(0, "paper (ms a frame)", speed.index.map(paper["ms_per_frame"]).astype(float))
report.table(
    speed.round(5).rename(index=titles),
    None,
    f"""SORN's learning time: the median of five timings, averaged over the folds. The paper used an
    {paper["processor"]}. Our loop is compiled, and the few seconds that compiling takes after
    installing are not counted.""",
)
if benchmarks:
    ratio = float(f"{min(speedups):.2g}")
    our_times = report.on_each(benchmarks, lambda name: f"{1000 * ours[name]:.1f} µs")
    report.verdict(
        "sorn-speed",
        report.judge(fast_enough),
        f"""For all five body parts together, our SORN's time per frame is {our_times}. That is
        about {ratio:,g} times as fast as the paper's, or more. The machines and the code differ, so
        this shows only that the paper's time is easy to meet.""",
        based_on=[times],
    )

# %% [markdown]
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_2_preprocessing ARGS="-p window 11 -p seed 1"
# ```
#
# That takes a few seconds. The timings are stored ones: call `sorn_time("florence3d", 0)` to time
# your own machine.
