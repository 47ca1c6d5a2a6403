# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Untrimmed recordings
#
# Lee & Loo classify clips that hold one action each. In a rehabilitation session, nobody cuts the
# recording into clips first. `ActionSegmenter` takes such an *untrimmed* recording, and says which
# actions it holds and when each starts and stops. It also works live, one frame at a time.
#
# We set two targets beforehand. The first is an [F1 score](#how-we-score-it) of 96 on PRECOG, a
# dataset of kicks and punches. The second is half the error of MiniRocket, a general classifier of
# time series, applied to a sliding window.
#
# **In short:** the segmenter finds nearly all of PRECOG's actions, also live, but it just misses
# the first target. It meets the second only on PRECOG, and only if MiniRocket's labels are not
# smoothed over time as ours are. It is much less accurate where people keep moving between actions.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
seeds = None  # None takes the profile's value, below
dataset_names = None  # or paths of CSV files with a column frame_label; the first is timed
with_minirocket = None  # computing its results needs the library aeon
with_live = None  # also score the segmenter one frame at a time
minutes = None  # the lengths of the recordings that are timed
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
pick = results.picker(profile)
seeds = pick(seeds, paper=3, quick=1)
dataset_names = pick(dataset_names, paper=["precog", "utkinect_uncut"], quick=["precog"])
with_minirocket = pick(with_minirocket, paper=True, quick=False)
with_live = pick(with_live, paper=True, quick=False)
minutes = pick(minutes, paper=[6, 60], quick=[1])
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## Use it
#
# In [PRECOG](../../book/data.md#untrimmed-recordings), each of twelve people does five kicks and
# punches in a row. Every frame has a label, and the frames between the actions have the
# *background* label `"rest"`. We train on six people, and then ask for the actions, or *segments*,
# in a recording of someone else.

# %%
data = report.live_dataset("precog")
train, test = map(data.subset, data.splits()[0])

model = ActionSegmenter(data.skeleton, background="rest", random_state=0)
model.fit(train.X, train.frame_labels)
recording = test.X[-1]
segments = model.segments(recording)

# %% tags=["hide-input"]
report.table(segments.round(2), None, "One recording's segments, in frames. `stop` is exclusive.")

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
print(f"The delay is {model.stream().delay} frames, and {same:.0%} of the labels match predict().")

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
# 1. **Reservoirs turn the recording into echo states.** As in
#    [the default model](default_model.ipynb), each body part has several reservoirs, which are fed
#    different measurements of it. Here their weights are random. In each frame, we first normalise
#    the body's size and the direction that it faces.
# 2. **Each frame is described by a window around it.** By default, the window is 1.4 times as long
#    as the median action. The features are the mean echo states in four parts of the window.
# 3. **Linear discriminant analysis scores each frame.** We cut each action into six *phases* of
#    equal length. A frame gets a score for every phase of every action, and one for the background.
# 4. **The Viterbi algorithm finds the best sequence of phases.** A sequence $z$ must go through an
#    action's phases in order, and pays a cost $c$ (`switch_cost`) for each of its $n(z)$ actions:
#
# $$
# \hat{z} = \arg\max_z \; \sum_t s_t(z_t) \; - \; c \, n(z).
# $$
#
# Here $s_t$ holds the scores of frame $t$. A few stray frames do not outweigh the cost, so they
# make no segment. A stream must wait half a window before it can score a frame. By default it waits
# another half, since later frames may still change the best sequence.
#
# PRECOG's actions come in only six orders, and a model that learnt those orders would score well
# here and fail elsewhere. So the switch cost is the same whichever action came before. A window
# also shows the neighbouring actions, so `fit` first shuffles the actions within each recording.
#
# ## How we score it
#
# The *overlap* of two segments (their intersection over union) is the number of frames in both,
# divided by the number in either. A predicted segment is a *hit* if it overlaps a true segment of
# the same label by at least a threshold, 0.25 or 0.5. Each true segment can be hit once.
#
# | Measure | Definition |
# |---|---|
# | F1 score | twice the hits, as a percentage of all true and predicted segments |
# | Count error | the absolute error in an action's number of segments, summed over the actions |
# | Frame accuracy | the share of frames with the right label, background frames included |


# %%
def hits(actual, found, threshold):
    # Each pair of a true segment (_x) and a predicted one (_y) that have the same label.
    pairs = actual.reset_index().merge(found.reset_index(), on="label")
    starts, stops = pairs[["start_x", "start_y"]], pairs[["stop_x", "stop_y"]]
    overlap = (stops.min(axis=1) - starts.max(axis=1)) / (stops.max(axis=1) - starts.min(axis=1))
    matched_true, matched_found = set(), set()
    # We match them greedily, from the largest overlap down.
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


# A worked example: one kick of six frames is predicted as two kicks, of two frames and of one.
example = outcome(["kick"] * 6, ["kick", "kick", "rest", "rest", "rest", "kick"])
assert [example[name] for name in ("segments", "hits_25", "hits_50", "count_error")] == [3, 1, 0, 1]

# %% [markdown]
# ## The experiment
#
# Our second dataset is UTKinect as it was recorded, before it was cut into clips. Its background is
# harder, because people walk about and handle things between the labelled actions.
#
# In both datasets, we train on the odd-numbered people and test on the even-numbered ones. Two of
# PRECOG's test recordings hold only zeros, and we leave them out.
#
# We chose the design and every setting by cross-validation over the training people. We then scored
# the final model once on the test people, and changed nothing afterwards. But the test people were
# not entirely unseen. We had scored one rough prototype on PRECOG's, and set the target from that
# score. We had also used clips of both datasets to develop the default model, whose measurements of
# the body the segmenter shares.
#
# We score the segmenter in three ways: on whole recordings, live, and on recordings whose actions
# we have put in reverse order. If it had learnt the order, the last score would fall. That score
# may rise a little instead, because the joins leave jumps that hint at where an action begins.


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
# We compare it with MiniRocket {cite:p}`dempster2021`, from the library aeon, followed by ridge
# regression. MiniRocket sees the joints' positions relative to the hips, in windows as long as
# ours. It labels each window separately, so its labels flicker. We therefore also run it with our
# phases and the Viterbi algorithm.
#
# We chose its ridge penalty, its switch cost and the weight of its background class on the training
# people too. It learns from the actions in their true order, and so may profit from that order.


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

    # It trains on every fourth window, to predict the phase of the frame at the window's centre.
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


# %% [markdown]
# We run both experiments for each dataset and seed.

# %%
methods = ["ours", "ours, order reversed"] + (["ours, live"] if with_live else [])
points = results.grid(dataset=dataset_names, method=methods, seed=range(seeds))
table = results.run("untrimmed", segmenter, points, n_jobs, varies=["accuracy"])
is_book_run = table.attrs["book_grid"] and with_minirocket
if with_minirocket:
    points = results.grid(dataset=dataset_names, seed=range(seeds))
    peers = results.run("untrimmed_minirocket", minirocket, points, n_jobs, varies=["accuracy"])
    table = pd.concat([table, peers]).sort_values("dataset", kind="stable")

# %% [markdown]
# We pool the recordings and seeds of each test person, and then take the mean over the people.


# %%
def measures(rows):
    return pd.Series(
        {
            "F1 at 0.5": 200 * rows.hits_50.sum() / rows.segments.sum(),
            "F1 at 0.25": 200 * rows.hits_25.sum() / rows.segments.sum(),
            "Count error": rows.count_error.mean(),
            "Frame accuracy (%)": 100 * np.average(rows.accuracy, weights=rows.frames),
        }
    )


columns = ["frames", "accuracy", "segments", "hits_25", "hits_50", "count_error"]
people = table.groupby(["dataset", "method", "subject"], sort=False)[columns].apply(measures)


# %% tags=["hide-input"]
def with_interval(values):
    mean, low, high = evaluation.mean_interval(values)
    if values.name == "Count error":
        return f"{evaluation.Interval(mean, np.maximum(low, 0), high):.2f}"
    return f"{evaluation.Interval(mean, np.maximum(low, 0), np.minimum(high, 100)):.1f}"


cells = people.groupby(["dataset", "method"], sort=False).agg(with_interval)
report.table(
    cells.rename(index=report.title, level="dataset").rename_axis(["Dataset", "Method"]),
    None,
    f"""Means over the test people and {seeds} seed{"s" * (seeds > 1)}, with 95% intervals over the
    people. The F1 score is given at two overlaps. The count error is in segments per recording.""",
)

# %% [markdown]
# Both targets are judged on the F1 score at an overlap of 0.5. A method's *error* is 100 minus that
# score.

# %%
f1 = people["F1 at 0.5"].unstack("method")  # a row for each dataset and test person
mean_f1 = f1.groupby("dataset").mean()
errors = 100 - mean_f1

reaches_96 = mean_f1["ours"] >= 96
halves_error = errors.ge(2 * errors["ours"], axis="index")  # by dataset and rival method

# %% tags=["hide-input"]
if "precog" in dataset_names:
    report.say(
        f"""On PRECOG our F1 score is {mean_f1["ours"]["precog"]:.1f}, so the target of 96 is
        **{"met" if reaches_96["precog"] else "missed"}**."""
    )


def difference(method, other):
    """How far `method` is above `other` on each dataset, paired by test person."""
    gaps = f1[method] - f1[other]
    return report.on_each(
        dataset_names, lambda name: f"{evaluation.mean_interval(gaps[name]):+.1f} points"
    )


def against(peer, description):
    def both_errors(name):
        return f"{errors['ours'][name]:.1f} against its {errors[peer][name]:.1f}"

    halved = [report.title(name) for name in dataset_names if halves_error[peer][name]]
    judged = f"met on {' and '.join(map(report.literal, halved))}" if halved else "missed"
    only = " only" if 0 < len(halved) < len(dataset_names) else ""
    report.say(
        f"""Our lead over {description} is {difference("ours", peer)}. Our error is
        {report.on_each(dataset_names, both_errors)}. The target of half its error is
        **{judged}{only}**."""
    )


if with_minirocket:
    against("MiniRocket", "MiniRocket on its own")
    against("MiniRocket with Viterbi", "MiniRocket with the Viterbi algorithm")
report.say(
    f"""Reversing the order of the actions changes our F1 score by
    {difference("ours, order reversed", "ours")}."""
)

if is_book_run:  # The summary at the top of the page says so.
    assert mean_f1.loc["precog", ["ours", "ours, live"]].min() > 94 and not reaches_96["precog"]
    assert halves_error["MiniRocket"].to_dict() == {"precog": True, "utkinect_uncut": False}
    assert not halves_error["MiniRocket with Viterbi"].any()
    assert mean_f1["ours"]["utkinect_uncut"] < 80

# %% [markdown]
# ## Timelines
#
# For each dataset we draw two test recordings, as segmented with the first seed. One has our median
# frame accuracy, and the other our lowest.

# %% tags=["hide-input"]
for name in dataset_names:
    rows = table[(table.dataset == name) & (table.seed == 0)]
    rows = rows[rows.method != "ours, order reversed"]
    ranked = rows[rows.method == "ours"].sort_values("accuracy")
    chosen = {"Median": ranked.iloc[len(ranked) // 2], "Worst": ranked.iloc[0]}
    actions = sorted({label for found in [*rows.actual, *rows.found] for label, _, _ in found})
    palette = [*plots.COLOURS, "#7B52C7", "#882255", *sns.color_palette("husl", len(actions))]
    colours = dict(zip(actions, palette, strict=False))
    fig, axes = plt.subplots(2, figsize=(6.5, 2.6 + 0.45 * rows.method.nunique()))
    for ax, (kind, shown) in zip(axes, chosen.items(), strict=True):
        own = rows[rows.recording == shown.recording]
        lines = {"truth": shown.actual} | dict(zip(own.method, own.found, strict=True))
        for height, found in enumerate(lines.values()):
            spans = [(start, stop - start) for _, start, stop in found]
            faces = [colours[label] for label, _, _ in found]
            ax.broken_barh(spans, (height - 0.38, 0.76), facecolors=faces)
        ax.set(yticks=range(len(lines)), yticklabels=lines, ylim=(len(lines) - 0.5, -0.5))
        ax.set(title=plots.literal(f"{kind} recording ({shown.recording})"), xlim=(0, shown.frames))
    axes[-1].set_xlabel("frame")
    handles = [Patch(color=colour, label=plots.literal(label)) for label, colour in colours.items()]
    fig.legend(handles=handles, loc="outside lower center", ncols=4)
    report.figure(
        fig,
        None,
        f"""The true and the predicted segments in {report.literal(report.title(name))}. The gaps
        between them are the background.""",
        alt=f"Timelines of two recordings of {report.title(name)}: the truth above each method.",
    )

# %% [markdown]
# ## Time and memory
#
# Our targets are under 5 ms to label a live frame, and under 2 GB of memory for an hour's recording
# at 30 frames a second. To make a long recording, we repeat the training recordings end to end. We
# measure `fit` and `segments` each in a process of its own, on one thread.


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
    "side": "Method",
    "minutes": "Minutes recorded",
    "best": "Seconds",
    "peak": "Peak memory (MB)",
}
shown = speed.sort_values(["side", "minutes"])[list(names)].round({"best": 1, "peak": 0})
report.table(
    shown.rename(columns=names).set_index(["Method", "Minutes recorded"]),
    None,
    "CPU time, and the peak memory of the whole process, including Python and the recording.",
)
push, delay = speed.push_ms.mean(), speed.delay.iloc[0]
report.say(
    f"""A live frame takes {push:.1f} ms on average, and 99% of frames take under
    {np.ceil(10 * speed.slow_ms.max()) / 10:.1f} ms, so the target of 5 ms is
    **{"met" if speed.slow_ms.max() < 5 else "missed"}**. A frame's label comes {delay} frames
    later, which is {delay / 30:.1f} seconds at 30 frames a second."""
)
if speed.minutes.max() >= 60:
    report.say(f"The target of 2 GB is **{'met' if speed.peak.max() < 2000 else 'missed'}**.")

# %% [markdown]
# ## What to keep in mind
#
# - Label each repetition in training as a segment of its own, with at least one background frame
#   between two of the same action. The model takes one run of a label for one action.
# - Neither dataset repeats an action within a recording. The count error therefore measures missed
#   and false actions, and not how well a long set of repetitions is counted.
# - An action that is not in the training data is taken for the background or for a known action.
#   Put such movements into the training recordings, labelled as background.
# - The training data is not mirrored, so a model that saw only right kicks does not know left ones.
# - A segment's `probability` is useful for ranking segments, but it is not calibrated.
#
# On the training people we also tried the default model's covariance features, a small temporal
# CNN, larger reservoirs, and augmenting the data with faster, slower, rotated and mirrored copies.
# None was clearly better on both datasets. Training on the actions in their true order did score
# better, but we gave up that gain so that the model would not depend on the order.
#
# ## Rerun this page
#
# The line under each experiment says how long it takes to compute from scratch.
#
# ```bash
# make run NB=beyond/untrimmed ARGS="-p profile quick"
# ```
