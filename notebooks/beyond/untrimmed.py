# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Untrimmed recordings
#
# Lee & Loo classify clips that hold one action each. In a rehabilitation session nobody cuts the
# recording into clips first. `ActionSegmenter` takes the whole recording, and says what happened,
# from when to when, and so how many times. It also works live, one frame at a time.
#
# We set two targets beforehand: an F1 score of 96 on PRECOG, and half as many errors as MiniRocket
# makes in the same windows. The measures are defined [below](#how-we-score-it).
#
# **In short:** it finds nearly all of PRECOG's actions, and does as well live, but it just misses
# the first target. It halves MiniRocket's errors only on PRECOG, and only if MiniRocket's labels
# are not smoothed as ours are. Recordings with a busy background remain hard.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["precog", "utkinect_uncut"]  # or paths of CSV files with a column frame_label
with_minirocket = True  # in the paper profile
seeds = 3
minutes = [6, 60]  # the lengths of the recordings that are timed
n_jobs = 1

# %%
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.patches import Patch
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from soesn import ActionSegmenter, datasets, evaluation, plots, preprocessing, report, results
from soesn.segments import Phases, runs
from soesn.timing import race

plots.use_style()
if profile == "quick":
    dataset_names, seeds, minutes = dataset_names[:1], min(seeds, 1), [min(*minutes, 1)]

# %% [markdown]
# ## Use it
#
# In [PRECOG](../../book/data.md#untrimmed-recordings), each of twelve people does five kicks and
# punches in a row. Every frame has a label, and the frames between the actions have the
# *background* label `"rest"`. We train on six people, and ask for the *segments* in a recording of
# another.

# %%
data = report.live_dataset("precog")
train, test = map(data.subset, data.splits()[0])

model = ActionSegmenter(data.skeleton, background="rest", random_state=0)
model.fit(train.X, train.frame_labels)
recording = test.X[-1]
segments = model.segments(recording)
report.table(segments.round(2), None, "The segments of one recording. `stop` is exclusive.")

# %% [markdown]
# `predict` gives a label for every frame instead. To count repetitions, count the segments. Here we
# play the first action eight times over, with no pause in between.

# %%
first = segments.iloc[0]
repeated = np.concatenate([recording[first.start : first.stop]] * 8)
print(model.segments(repeated).label.value_counts().to_dict())

# %% [markdown]
# A *stream* takes one frame at a time. Each `push` returns the label of the frame that came `delay`
# frames earlier, and `flush` returns the last few when the recording ends.


# %%
def live(model, x):
    stream = model.stream()
    answers = [stream.push(frame) for frame in x]
    return np.array(answers[stream.delay :] + stream.flush())


same = np.mean(live(model, recording) == model.predict([recording])[0])
print(f"With a delay of {model.stream().delay} frames, {same:.0%} of the labels equal predict's.")

# %% [markdown]
# For your own table, name the column that labels each frame. With no skeleton, the same lines work
# on any time series, such as a smart watch's.
#
# ```python
# import numpy as np
# import pandas as pd
#
# from soesn import ActionSegmenter, datasets, load
#
# frames = np.arange(1200)
# is_moving = frames % 120 < 40
# wrist = is_moving * np.sin(frames / 3) + np.random.default_rng(0).normal(0, 0.1, len(frames))
# table = pd.DataFrame({"sequence": frames // 600, "wrist": wrist})
# table["exercise"] = np.where(is_moving, "curl", "rest")
#
# own = datasets.from_frame(table, frame_label="exercise")  # or read_csv(path, frame_label=...)
# ActionSegmenter(own.skeleton).fit(own.X, own.frame_labels).save("segmenter.soesn")
# model = load("segmenter.soesn")
# ```
#
# ## How it works
#
# 1. **Reservoirs run once along the recording.** As in [the default model](default_model.ipynb),
#    each body part has a reservoir in each of several views. A body is measured in its own size
#    and heading, frame by frame.
# 2. **A window describes each frame.** It is centred on the frame, and by default 1.4 times as long
#    as a usual action. The features are the mean echo states in four spans of the window.
# 3. **Linear discriminant analysis scores the hidden states.** Each action is cut into six *phases*
#    of equal length. A hidden state is one phase of one action, or the background.
# 4. **Viterbi's algorithm finds the best path through them.** A path $z$ must take an action's
#    phases in order, and pays `switch_cost` for each action that it begins:
#
# $$
# \hat{z} = \arg\max_z \; \sum_t s_t(z_t) \; - \; \text{switch cost} \times \text{actions in } z,
# $$
#
# where $s_t$ holds the scores of frame $t$. A brief flicker cannot pay that cost, so it makes no
# segment. A stream waits half a window for the scores of a frame, and by default another half for
# the path to settle.
#
# PRECOG's actions come in only six orders, and a model that learnt them would score well here and
# fail elsewhere. So the cost is the same whichever action came before. A window could still learn
# an action's usual neighbours, so `fit` first shuffles the actions within each recording.
#
# ## How we score it
#
# The *overlap* of two segments is the number of frames in both, divided by the number in either. A
# found segment is a hit if it overlaps a true one of the same label by at least a threshold, and
# each true segment can be hit once. The *F1 score* is twice the hits, divided by the number of true
# and found segments together. The *count error* adds up, over the actions of one recording, how far
# the number of found segments is from the true number. The background counts only in the *frame
# accuracy*.


# %%
def hits(actual, found, threshold):
    pairs = actual.reset_index().merge(found.reset_index(), on="label")
    starts, stops = pairs[["start_x", "start_y"]], pairs[["stop_x", "stop_y"]]
    overlap = (stops.min(axis=1) - starts.max(axis=1)) / (stops.max(axis=1) - starts.min(axis=1))
    matched_true, matched_found = set(), set()
    for pair in pairs.loc[overlap[overlap >= threshold].sort_values().index[::-1]].itertuples():
        if pair.index_x not in matched_true and pair.index_y not in matched_found:
            matched_true.add(pair.index_x)
            matched_found.add(pair.index_y)
    return len(matched_true)


def outcome(labels, predicted):
    """The counts that score one recording, and its segments."""
    actual, found = (runs(each).query("label != 'rest'") for each in (labels, predicted))
    surplus = found.label.value_counts().sub(actual.label.value_counts(), fill_value=0)
    return {
        "frames": len(labels),
        "accuracy": np.mean(np.equal(labels, predicted)),
        "segments": len(actual) + len(found),
        "hits_25": hits(actual, found, 0.25),
        "hits_50": hits(actual, found, 0.5),
        "count_error": surplus.abs().sum(),
        "actual": actual.to_numpy().tolist(),
        "found": found.to_numpy().tolist(),
    }


# One kick of six frames is found as two segments, of two frames and of one.
example = outcome(["kick"] * 6, ["kick", "kick", "rest", "rest", "rest", "kick"])
assert [example[name] for name in ("segments", "hits_25", "hits_50", "count_error")] == [3, 1, 0, 1]

# %% [markdown]
# ## The experiment
#
# The second dataset is UTKinect as it was recorded, before it was cut into clips. Its background is
# harder, because people walk about and handle things between the labelled actions.
#
# In both datasets the odd-numbered people train and the even-numbered ones test. Two of PRECOG's
# test recordings hold only zeros, and we leave them out. We chose the design and every setting by
# holding out one training person at a time. The test people had scored one rough prototype on
# PRECOG, from which we set the target, and the clips of both datasets had served to develop the
# default model, whose signals we use. We scored the final model once, and changed nothing after.
#
# We score the segmenter on whole recordings, live, and on recordings whose actions we have put in
# reverse order. If it had learnt the order, the last score would fall. It may rise a little,
# because the joins leave jumps that hint at where an action begins.


# %%
def split(dataset):
    data = datasets.load(dataset)
    train, test = map(data.subset, data.splits()[0])
    return train, test.subset([not np.isnan(x).all() for x in test.X])


def reverse_order(x, labels):
    """Cut a recording in the middle of each pause, and join the pieces from last to first."""
    actions = runs(labels).query("label != 'rest'")
    cuts = (actions.stop.to_numpy()[:-1] + actions.start.to_numpy()[1:]) // 2
    order = np.concatenate(np.split(np.arange(len(x)), cuts)[::-1])
    return x[order], labels[order]


def segmenter(dataset, method, seed):
    train, test = split(dataset)
    model = ActionSegmenter(train.skeleton, random_state=seed).fit(train.X, train.frame_labels)
    rows = []
    for name, x, labels in zip(test.ids, test.X, test.frame_labels, strict=True):
        if method == "ours, order reversed":
            x, labels = reverse_order(x, labels)
        predicted = live(model, x) if method == "ours, live" else model.predict([x])[0]
        rows.append({"recording": name, "subject": x.person} | outcome(labels, predicted))
    return rows


# %% [markdown]
# The peer is aeon's MiniRocket {cite:p}`dempster2021` with ridge regression. It sees the joints'
# positions from the hips, in windows of the same length as ours. On its own it labels each window
# by itself, and its labels flicker. So we also give it our phases and Viterbi's algorithm. We chose
# its penalty, its switch cost and the weight of its background on the training people too. It
# learns from the recordings in their true order, and so may profit from that order.


# %%
def windows(x, skeleton, length):
    """`(frames, channels, length)`: the window around each frame."""
    x = preprocessing.fill_missing(x)
    if skeleton:
        parts = preprocessing.body_parts(preprocessing.centre_on_hips(x, skeleton), skeleton)
        x = np.hstack(list(parts.values()))
    padded = np.pad(x.reshape(len(x), -1), [(length // 2, (length - 1) // 2), (0, 0)], "edge")
    return sliding_window_view(padded, length, axis=0).astype(np.float32)


def minirocket(dataset, seed):
    from aeon.transformations.collection.convolution_based import MiniRocket

    train, test = split(dataset)
    ours = ActionSegmenter(train.skeleton, random_state=seed).fit(train.X, train.frame_labels)
    classes, background = ours.classes_, ours.phases_.background
    phases = Phases(len(classes), background, ours.phases_.n_phases, cost=2)

    panel = np.concatenate([windows(x, train.skeleton, ours.window_)[::4] for x in train.X])
    states = [phases.of(np.searchsorted(classes, labels))[::4] for labels in train.frame_labels]
    rocket, ridge = MiniRocket(random_state=seed), make_pipeline(StandardScaler(), Ridge(alpha=1e4))
    ridge.fit(rocket.fit_transform(panel), np.eye(len(phases.owners))[np.concatenate(states)])

    rows = []
    for name, x, labels in zip(test.ids, test.X, test.frame_labels, strict=True):
        scores = ridge.predict(rocket.transform(windows(x, test.skeleton, ours.window_)))
        weighted = (scores.clip(0) + 0.02) * np.where(phases.owners == background, 0.25, 1)
        paths = {
            "MiniRocket": (scores @ np.eye(len(classes))[phases.owners]).argmax(axis=1),
            "MiniRocket with Viterbi": phases.decode(np.log(weighted)),
        }
        for method, path in paths.items():
            row = {"method": method, "recording": name, "subject": x.person}
            rows.append(row | outcome(labels, classes[path]))
    return rows


# %%
methods = ["ours", "ours, order reversed"] + ["ours, live"] * (profile != "quick")
points = results.grid(dataset=dataset_names, method=methods, seed=range(seeds))
table = results.run("untrimmed", segmenter, points, n_jobs, varies=["accuracy"])
has_peer = with_minirocket and profile != "quick"
if has_peer:
    points = results.grid(dataset=dataset_names, seed=range(seeds))
    peers = results.run("untrimmed_minirocket", minirocket, points, n_jobs, varies=["accuracy"])
    table = pd.concat([table, peers]).sort_values("dataset", kind="stable")

# %% [markdown]
# We pool the recordings and seeds of each test person, and then take the mean over the people.


# %%
def measures(rows):
    return pd.Series(
        {
            "Frame accuracy (%)": 100 * np.average(rows.accuracy, weights=rows.frames),
            "F1 at 0.25": 200 * rows.hits_25.sum() / rows.segments.sum(),
            "F1 at 0.5": 200 * rows.hits_50.sum() / rows.segments.sum(),
            "Count error": rows.count_error.mean(),
        }
    )


columns = ["frames", "accuracy", "segments", "hits_25", "hits_50", "count_error"]
people = table.groupby(["dataset", "method", "subject"], sort=False)[columns].apply(measures)
means = people.groupby(["dataset", "method"], sort=False).mean()


# %% tags=["hide-input"]
def with_interval(values):
    mean, low, high = evaluation.mean_interval(values)
    if values.name == "Count error":
        return f"{evaluation.Interval(mean, np.maximum(low, 0), high):.2f}"
    return f"{evaluation.Interval(mean, np.maximum(low, 0), np.minimum(high, 100)):.1f}"


def f1(dataset, method):
    return people["F1 at 0.5"].xs(dataset).xs(method)


cells = people.groupby(["dataset", "method"], sort=False).agg(with_interval)
report.table(
    cells.rename(index=report.title, level="dataset").rename_axis(["Dataset", "Method"]),
    None,
    f"""Means over the test people and {seeds} seed{"s" * (seeds > 1)}, with 95% intervals over the
    people. The count error is for one recording.""",
)
if "precog" in dataset_names:
    reached = f1("precog", "ours").mean()
    report.say(
        f"""On PRECOG the F1 score at an overlap of 0.5 is {reached:.1f}, so our target of 96 is
        **{"met" if reached >= 96 else "missed"}**."""
    )


def against(peer, description):
    def lead(name):
        return f"{evaluation.mean_interval(f1(name, 'ours') - f1(name, peer)):.1f}"

    errors = 100 - means["F1 at 0.5"].unstack()
    share = errors["ours"] / errors[peer]
    halved = [report.literal(report.title(name)) for name in dataset_names if share[name] <= 0.5]
    judged = f"met on {' and '.join(halved)}" if halved else "missed"
    report.say(
        f"""Against {description}, our lead in that score is {report.on_each(dataset_names, lead)}.
        Our error, which is 100 less the score, is
        {report.on_each(dataset_names, lambda name: f"{share[name]:.2f} of its error")}. The target
        of a half is **{judged}**{" only" * (0 < len(halved) < len(dataset_names))}."""
    )


if has_peer:
    against("MiniRocket", "MiniRocket on its own")
    against("MiniRocket with Viterbi", "MiniRocket with Viterbi's algorithm")
changes = {
    name: evaluation.mean_interval(f1(name, "ours, order reversed") - f1(name, "ours"))
    for name in dataset_names
}
report.say(
    f"""Reversing the order of the actions changes our score by
    {report.on_each(dataset_names, lambda name: f"{changes[name]:+.1f}")}."""
)

# %% [markdown]
# ## Timelines
#
# For each dataset we draw two test recordings at the first seed: the one where our frame accuracy
# is the median, and the one where it is lowest.

# %% tags=["hide-input"]
for name in dataset_names:
    rows = table[(table.dataset == name) & (table.seed == 0)]
    rows = rows[rows.method != "ours, order reversed"]
    ranked = rows[rows.method == "ours"].sort_values("accuracy")
    chosen = {"median": ranked.iloc[len(ranked) // 2], "worst": ranked.iloc[0]}
    actions = sorted({label for found in [*rows.actual, *rows.found] for label, _, _ in found})
    palette = [*plots.COLOURS, "#F0E442", "#882255", *sns.color_palette("husl", len(actions))]
    colours = dict(zip(actions, palette, strict=False))
    fig, axes = plt.subplots(2, figsize=(8, 2.4 + 0.45 * rows.method.nunique()))
    for ax, (kind, shown) in zip(axes, chosen.items(), strict=True):
        own = rows[rows.recording == shown.recording]
        lines = {"truth": shown.actual} | dict(zip(own.method, own.found, strict=True))
        for height, found in enumerate(lines.values()):
            spans = [(start, stop - start) for _, start, stop in found]
            faces = [colours[label] for label, _, _ in found]
            ax.broken_barh(spans, (height - 0.38, 0.76), facecolors=faces)
        ax.set(yticks=range(len(lines)), yticklabels=lines, ylim=(len(lines) - 0.5, -0.5))
        ax.set(title=plots.literal(f"{shown.recording}, the {kind}"), xlim=(0, shown.frames))
    axes[-1].set_xlabel("frame")
    handles = [Patch(color=colour, label=plots.literal(label)) for label, colour in colours.items()]
    fig.legend(handles=handles, loc="outside lower center", ncols=4 + (len(actions) > 8))
    report.figure(
        fig,
        None,
        f"{report.literal(report.title(name))}: the true and the found segments. Gaps are rest.",
        alt=f"Timelines of two recordings of {report.title(name)}: the truth above each method.",
    )

# %% [markdown]
# ## Time and memory
#
# Our targets are under 5 ms for a live frame, and under 2 GB for an hour at 30 frames a second. We
# join training recordings into one long one, and measure each job in a process of its own, on one
# thread.


# %%
def timed(dataset, minutes):
    train, _ = split(dataset)
    model = ActionSegmenter(train.skeleton, random_state=0).fit(train.X, train.frame_labels)
    x, labels = np.concatenate(train.X), np.concatenate(train.frame_labels)
    frames = np.arange(minutes * 60 * 30) % len(x)
    jobs = {
        "fit": lambda: ActionSegmenter(model.skeleton).fit([x[frames]], [labels[frames]]).window_,
        "segments": lambda: len(model.segments(x[frames])),
    }
    stream, pushes = model.stream(), []
    for frame in x[:1000]:
        start = time.process_time()
        stream.push(frame)
        pushes.append(1000 * (time.process_time() - start))
    stream_facts = {
        "delay": stream.delay,
        "push_ms": np.mean(pushes),
        "slow_ms": np.percentile(pushes, 99),
    }
    return [row | stream_facts for row in race(jobs, turns=1)]


# %%
points = results.grid(dataset=dataset_names[:1], minutes=minutes)
speed = results.run("untrimmed_speed", timed, points, replay=False)

# %% tags=["hide-input"]
names = {
    "side": "Job",
    "minutes": "Minutes recorded",
    "best": "Seconds",
    "peak": "Peak memory (MB)",
}
shown = speed.sort_values(["side", "minutes"])[list(names)].round({"best": 1, "peak": 0})
report.table(
    shown.rename(columns=names).set_index(["Job", "Minutes recorded"]),
    None,
    "Processor time, and the peak memory of the whole process, with Python and the recording.",
)
push, delay = speed.push_ms.mean(), speed.delay.iloc[0]
report.say(
    f"""A live frame takes {push:.1f} ms on average, and 99 in 100 take under
    {np.ceil(10 * speed.slow_ms.max()) / 10:.1f} ms, so that target is
    **{"met" if speed.slow_ms.max() < 5 else "missed"}**. Its label comes {delay} frames later,
    which is {delay / 30:.1f} seconds at 30 frames a second."""
    + f" The target for memory is **{'met' if speed.peak.max() < 2000 else 'missed'}**."
    * (max(minutes) >= 60)
)

# %% [markdown]
# ## What to keep in mind
#
# - Label each repetition in training as a segment of its own, with at least one background frame
#   between two of the same action. The model takes one run of a label for one action.
# - Neither dataset repeats an action within a recording. The count error therefore measures missed
#   and false actions, and not how well a long set of repetitions is counted.
# - An action that was never taught is taken for the background or for a known action. Put such
#   movements into the training recordings, labelled as background.
# - Nothing is mirrored, so the model knows an action only on the side that it was taught.
# - A segment's `probability` ranks it among others, and is not calibrated.
#
# On the training people we also tried the default model's covariance features, a small temporal
# CNN, copies at other paces and angles, mirror images, and larger reservoirs. None was clearly
# better on both datasets. Training on the true order was better, but that is the gain that we
# chose to give up.
#
# ## Rerun this page
#
# The whole grid takes about four minutes on one core.
#
# ```bash
# make run NB=beyond/untrimmed ARGS="-p profile quick"
# ```
