# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Your own data
#
# Give this notebook the path of your recordings. It scores the default model on people whom it has
# not seen, saves a model, and labels any new recordings with it.
#
# ```bash
# make run NB=beyond/own_data ARGS="-p path my_study.csv -p new_path next_week/"
# ```
#
# A path may be a CSV file, a folder with a file for each recording, or a `.ts` file.
# [Data](../../book/data.md#your-own-recordings) describes these, and there are cells for
# [JSON, TRC and Excel](#other-formats) below. With no path we use simulated bodies, which say
# nothing about real people.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
path = ""  # labelled recordings; empty for a simulated example
new_path = ""  # recordings to label with the saved model
layout = ""  # such as kinect_v2, coco, mediapipe or mediapipe_hand, if not clear from the columns
sequence_column = ""  # this and the next three: empty for the usual names
label_column = ""
subject_column = ""
frame_column = ""
options = {}  # more for the reader, such as pattern, joint, channels or encoding
new_options = {}  # options that differ for the new recordings
output_folder = ""  # empty for soesn-results/NAME, after your file
max_folds = None  # None takes the profile's value, below
seed = 0

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from soesn import results

pick = results.picker(profile)
max_folds = pick(max_folds, paper=10, quick=2)

given = {"sequence": sequence_column, "label": label_column, "subject": subject_column}
given |= {"frame": frame_column, "skeleton": layout}
reading = {option: value for option, value in given.items() if value != ""} | options

scratch = TemporaryDirectory()
usual_folder = f"soesn-results/{Path(str(path)).resolve().stem}" if path else scratch.name
folder = Path(str(output_folder or usual_folder)).expanduser()
folder.mkdir(parents=True, exist_ok=True)
# The simulated example must never overwrite a model of yours.
saving = bool(path) or not (folder / "model.soesn").exists()

# %% [markdown]
# ## Load, score, fit and save

# %%
from sklearn.model_selection import cross_validate

from soesn import SOConvESNClassifier, datasets

data = datasets.load(str(path), **reading) if path else datasets.simulate(4, 2)
assert data.y is not None, "found no labels: set label_column, or a pattern among the options"

model = SOConvESNClassifier(data.skeleton, progress=False, random_state=seed)
splits = data.splits()[:max_folds]
folds = cross_validate(model, data.X, data.y, cv=splits, return_estimator=True, error_score="raise")
tested_on = "unseen people" if "unseen_subjects" in data.protocols else "held-out recordings"
print(f"The accuracy is {folds['test_score'].mean():.1%} on {tested_on}.")

model.fit(data.X, data.y)
if saving:
    model.save(folder / "model.soesn")

# %% [markdown]
# That is the whole job. The saved model holds only numbers and text, so loading it runs no code.
# The rest of this page checks the result, and [labels new recordings](#label-new-recordings).
#
# ## What did we read?
#
# Check the table and figure below, and any warning above, before you trust the score.

# %%
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import plots, preprocessing, report
from soesn.recurrence import recurrence_plot

plots.use_style()

# %% tags=["hide-input"]
n_people = len(set(data.subjects)) if "unseen_subjects" in data.protocols else 0
recordings = pd.DataFrame(
    {
        "action": data.y,
        "subject": data.subjects,
        "frames": [len(x) for x in data.X],
        "missing": [100 * np.isnan(x).mean() for x in data.X],
    }
)
by_action = recordings.groupby("action")
inventory = pd.DataFrame(
    {
        "recordings": by_action.size(),
        "subjects": by_action.subject.nunique() if n_people else np.nan,
        "fewest frames": by_action.frames.min(),
        "most frames": by_action.frames.max(),
        "values missing (%)": by_action.missing.mean().round(1),
    }
)
shape = data.X[0].shape[1:]
kind = (
    f"a {'body' if data.skeleton.left_arm else 'hand'} of {shape[0]} joints in {shape[1]}-D"
    if data.skeleton
    else f"{np.prod(shape)} channels, with no body (if they are a body's joints, set `layout`)"
)
report.table(
    inventory.dropna(axis=1),
    None,
    f"We read {len(data):,} recordings from “{report.literal(data.title)}”. A frame is {kind}.",
)

# %% tags=["hide-input"]
actions = inventory.index[:8]
examples = {}  # For each action, the recording that has most values.
for action in actions:
    examples[action] = max(data.subset(data.y == action).X, key=lambda x: np.isfinite(x).sum())


def panels():
    """A figure with a panel for each example, under its action's name."""
    n_columns = len(actions) if len(actions) <= 4 else -(-len(actions) // 2)
    n_rows = -(-len(actions) // n_columns)
    size = (min(6.5, 1.9 * n_columns), 1.9 * n_rows)
    fig, axes = plt.subplots(n_rows, n_columns, figsize=size, squeeze=False)
    for ax in axes.flat[len(actions) :]:
        ax.remove()
    for ax, action in zip(axes.flat, actions, strict=False):
        ax.set_title(plots.literal(fill(action, 16)))
    return fig, dict(zip(actions, axes.flat, strict=False))


fig, axes = panels()
for action, x in examples.items():
    if body := data.skeleton:
        poses = preprocessing.preprocess(x, body)
        heights = poses[..., 1].mean(axis=0)  # In pictures, y points down.
        below = (body.left_leg or body.left_arm[:2] or body.hips)[-1]  # A hand's is its wrist.
        upright = np.sign(heights[body.shoulders[0]] - heights[below]) or 1
        for pose, alpha in [(poses[0], 0.25), (poses[len(poses) // 2], 1)]:
            plots.skeleton(pose * [1, upright, 1][: shape[1]], body, axes[action], alpha=alpha)
        axes[action].set_axis_off()
    else:
        axes[action].plot(x.reshape(len(x), -1)[:, :3], lw=1)
        axes[action].set_xlabel("frame")
if not data.skeleton:
    fig.supylabel("value (your unit)", size="medium")
report.figure(
    fig,
    None,
    "One recording of each action, at its start (faint) and half way. A tangle in place of a body "
    "would mean that the layout does not fit the columns."
    if data.skeleton
    else "The first channels of one recording of each action.",
    alt="Small panels, each with one recording of an action.",
)

# %% [markdown]
# ## What is the score worth?
#
# A model that has seen a person finds that person's other recordings easy. So where the data name
# their subjects, each fold holds out whole people. For comparison, we fit a logistic regression to
# the mean and the spread of each channel. Neither model is tuned or selected on the held-out
# recordings.

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from soesn import evaluation, preprocessing


def statistics(x):
    body = data.skeleton
    clean = preprocessing.preprocess(x, body) if body else preprocessing.fill_missing(x)
    return np.ravel([clean.mean(axis=0), clean.std(axis=0)])


features = np.array([statistics(x) for x in data.X])
simple = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

# %%
# The intervals are taken over people. If the data names none, each recording counts as a person.
units = data if tested_on == "unseen people" else replace(data, subjects=data.ids)
rows = {"Default model": [], "Logistic regression": []}
for fold, (train, test) in enumerate(splits):
    held_out = units.subset(test)
    guesses = [
        folds["estimator"][fold].predict(held_out.X),
        simple.fit(features[train], data.y[train]).predict(features[test]),
    ]
    for name, predicted in zip(rows, guesses, strict=True):
        rows[name].append(evaluation.outcome(held_out, predicted) | {"fold": fold, "seed": seed})
scores = {name: pd.DataFrame(outcomes) for name, outcomes in rows.items()}


# %% tags=["hide-input"]
def written(interval, spec=".1f"):
    """If everyone has the same score, the interval has no width, and would only mislead."""
    has_width = not np.isclose(interval.low, interval.high)
    return format(interval, spec) if has_width else f"{interval.mean:.1f}"


ours, baseline = scores.values()
summary = {name: written(evaluation.accuracy(rows)) for name, rows in scores.items()}
difference = evaluation.Interval(*np.clip(evaluation.compare(ours, baseline), -100, 100))
summary["Difference (points)"] = written(difference, "+.1f")
protocol = next(iter(data.protocols))
design = {
    "unseen_subjects": f"on unseen subjects, in {len(splits)} folds",
    "stratified": f"in {len(splits)} stratified folds",
    "official": "on the test file",
}
report.table(
    pd.Series(summary, name="Accuracy (%)").rename_axis("Model"),
    None,
    f"""Accuracy {design[protocol]}, with 95% intervals over
    {"subjects" if n_people > 1 else "recordings"} wherever their scores differ.""",
)
unlearnable = {y for train, test in splits for y in set(data.y[test]) - set(data.y[train])}
if protocol == "stratified":
    report.say(
        """**This is not a cross-subject score.** The data do not name two or more subjects, so the
        folds divide the recordings of each action, and one person may be in both the training and
        the test set. Expect a lower accuracy on new people."""
    )
elif 0 < n_people < 5:
    report.say(f"With only {n_people} subjects, these figures are rough guides at best.")
if unlearnable:
    report.say(
        f"""Some folds test an action that their training recordings lack, and every model gets
        those wrong: {", ".join(map(report.literal, sorted(unlearnable)))}."""
    )

# %% [markdown]
# ## What does it confuse?

# %% tags=["hide-input"]
answers = evaluation.predictions(ours)
side = min(3 + 0.25 * len(inventory), 12)
fig, ax = plt.subplots(figsize=(side, side))
plots.confusion(answers.actual, answers.predicted, ax, normalise=False)

mistakes = answers[~answers.correct].value_counts(["actual", "predicted"])
finding = "It gets every one right."
if len(mistakes):
    actual, predicted = map(report.literal, mistakes.index[0])
    finding = f"""It disagrees with {mistakes.sum()} of the labels. In the commonest error
    ({mistakes.iloc[0]} of them), it takes “{actual}” for “{predicted}”. `predictions.csv`, below,
    names the recordings."""
report.figure(
    fig,
    None,
    f"The default model's answers on {len(answers):,} held-out recordings. {finding}",
    alt="A confusion matrix, with the right answers on its diagonal.",
)

# %% [markdown]
# ## What do the reservoirs see?
#
# We look inside the final model's reservoirs. These are the small recurrent networks that turn a
# recording into *echo states*. First we check that each has the *echo state property*, which means
# that it forgets its initial state. If one did not, its states would depend on that initial state
# as well as on your data.

# %%
from soesn.stability import check_echo_state

encoder = model.encoder_
first_of_each_action = pd.Series(data.y).groupby(data.y).head(20).index
sample = data.subset(first_of_each_action)
memory = {
    name: check_echo_state(encoder.reservoirs_[name], inputs).frames_to_forget
    for name, inputs in encoder.inputs(sample.X).items()
}

# %% tags=["remove-input"]
if stuck := [name for name, n_frames in memory.items() if n_frames is None]:
    report.say(
        f"""**Not every reservoir forgets its initial state** ({report.literal(", ".join(stuck))}).
        Read the plots below with care, or give the model a smaller `spectral_radius`."""
    )
else:
    report.say(
        f"""All {len(memory)} reservoirs forget their initial state, to within a millionth, in at
        most {max(memory.values()):,} frames."""
    )

# %% [markdown]
# A [recurrence plot](../soconvesn/3_2_2_recurrence.ipynb) marks the pairs of frames whose states
# are alike, here the closest 30%. A line beside the diagonal is a movement that repeats, a line
# across it is one that goes back the way it came, and a block is a pause. A clip of one movement
# holds few lines. In a long recording you can [measure them](recurrence.ipynb).

# %% tags=["hide-input"]
fig, axes = panels()
for action, x in zip(examples, encoder.transform(list(examples.values())), strict=True):
    image, extent = recurrence_plot(x, recurrence_rate=0.3), (0, len(x), 0, len(x))
    axes[action].imshow(image, cmap="Greys", origin="lower", extent=extent, vmin=0, vmax=1)
fig.supxlabel("frame", size="medium")
fig.supylabel("frame", size="medium")
report.figure(
    fig,
    None,
    "The recurrence plots of the recordings drawn above, after the model has resampled them.",
    alt="A square for each action, marked where two frames have similar echo states.",
)

# %% [markdown]
# ## Label new recordings
#
# For each recording we give the predicted action, its probability and its novelty, a score that is
# high when the recording is unlike every action in training. A spreadsheet would run a name like
# `=1+1` as a formula, so in a CSV file such a name gets an apostrophe in front.


# %%
def label(model, data):
    probabilities = model.predict_proba(data.X)
    return pd.DataFrame(
        {
            "recording": data.ids,
            "predicted": model.classes_[probabilities.argmax(axis=1)],
            "probability": probabilities.max(axis=1),
            "novelty": model.novelty(data.X),
        }
    )


def export(table, file):
    safe = table.replace(r"^(?![+-]?[\d.]+$)(?=[=+\-@])", "'", regex=True)
    safe.to_csv(file, index=False, float_format="%.4g", encoding="utf-8-sig")


# %% [markdown]
# The held-out recordings come first, each labelled by the model of its fold. They show how novel a
# known action can look, and the most novel are worth checking for a wrong label or bad tracking.

# %%
by_fold = []
for fold, (_, test) in enumerate(splits):
    labelled = label(folds["estimator"][fold], data.subset(test))
    by_fold.append(labelled.assign(actual=data.y[test], fold=fold))
known = pd.concat(by_fold)
if saving:
    export(known, folder / "predictions.csv")

# %% tags=["remove-input"]
report.table(
    known.nlargest(5, "novelty")[["recording", "actual", "predicted", "probability", "novelty"]],
    None,
    f"The most novel held-out recordings. The median novelty is {known.novelty.median():.2g}.",
)

# %% [markdown]
# New files need no labels, and their columns may be in any order: the model matches them by name,
# and says if one is missing.

# %%
import soesn

if new_path:
    unlabelled = {"label": None, "subject": None, "pattern": None}
    new = datasets.load(str(new_path), **reading | unlabelled | new_options)
    labels = label(soesn.load(folder / "model.soesn"), new)
    export(labels, folder / "new_labels.csv")

# %% tags=["remove-input"]
place = "a temporary folder" if folder == Path(scratch.name) else report.literal(folder)
if saving:
    report.say(
        f"""We wrote `model.soesn` ({(folder / "model.soesn").stat().st_size / 1e6:.1f} MB) and the
        held-out `predictions.csv` to {place}. Running again with a `path` replaces these files."""
    )
if new_path:
    report.table(
        labels.head(10),
        None,
        f"The first of the {len(labels):,} rows that we wrote to `new_labels.csv` in {place}.",
    )
if new_path and saving:
    n_strange = (labels.novelty > known.novelty.quantile(0.95)).sum()
    report.say(
        f"""Of the new recordings, {n_strange:,} of {len(labels):,} are more novel than 95% of the
        held-out ones. Those may show an action that the model does not know."""
    )

# %% [markdown]
# ## Other formats
#
# Each function below returns a table with a row for each frame. Pass it to `datasets.from_frame`,
# or save it with `.to_csv("my_study.csv", index=False)` and give this notebook that path.
#
# **JSON** has no standard form for movements. This reads a list of recordings, such as
# `[{"label": "wave", "subject": "Ann", "frames": [{"left_elbow": {"x": 0.1, "y": 0.4}}]}]`.

# %%
import json


def read_json(file):
    tables = []
    for number, recording in enumerate(json.loads(Path(file).read_bytes())):
        frames = pd.json_normalize(recording.pop("frames"))
        tables.append(frames.assign(**{"sequence": number} | recording))
    return pd.concat(tables, ignore_index=True)


# %% [markdown]
# **TRC** files hold the markers of motion capture. This reads a folder with a subfolder for each
# action. The unit stays that of the files, which is usually the millimetre.


# %%
def read_trc(folder):
    tables = []
    for file in sorted(Path(folder).glob("*/*.trc")):
        header = file.read_text("utf-8").splitlines()[3].split("\t")
        markers = [name for name in header[2:] if name.strip()]
        names = ["frame", "time"] + [f"{marker}_{axis}" for marker in markers for axis in "xyz"]
        table = pd.read_csv(file, sep="\t", skiprows=5, names=names, usecols=range(len(names)))
        keys = {"sequence": f"{file.parent.name}/{file.stem}", "label": file.parent.name}
        tables.append(table.drop(columns="time").assign(**keys))
    return pd.concat(tables, ignore_index=True)


# %% [markdown]
# **Excel** needs `pip install openpyxl`. For one sheet, `pd.read_excel(file)` is enough. This reads
# a workbook with a sheet for each recording.


# %%
def read_workbook(file):
    sheets = pd.read_excel(file, sheet_name=None)
    tables = [sheet.assign(sequence=name) for name, sheet in sheets.items()]
    return pd.concat(tables, ignore_index=True)


# %% [markdown]
# ## Rerun this page
#
# The model is fitted once for each fold, up to `max_folds`, and once more on all recordings. The
# last command labels new files with the model that the one before it saved.
#
# ```bash
# make run NB=beyond/own_data ARGS="-p path poses/ -p layout mediapipe -p subject_column athlete"
# make run NB=beyond/own_data ARGS="-p path study.csv -y 'options: {encoding: cp1252}'"
# make run NB=beyond/own_data ARGS="-p output_folder soesn-results/study -p new_path monday.csv"
# ```
