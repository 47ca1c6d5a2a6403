# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Your own data
#
# Give this notebook the path of your recordings. It tells you how well the default model does on
# people whom it has not seen, which actions it confuses and how orderly each movement is, and it
# saves a model for later use.
#
# ```bash
# make run NB=beyond/own_data ARGS="-p path my_study.csv"
# ```
#
# The path may be a CSV file with a row for each frame, a folder with a file for each recording, or
# a `.ts` file. [Data](../../book/data.md#your-own-recordings) describes the formats.

# %% tags=["parameters"]
profile = "paper"  # or "quick", which scores two folds only
path = ""  # empty for a made-up example
layout = ""  # kinect_v1, kinect_v2, mediapipe or coco, if the joints' names do not tell
sequence_column = "sequence"
label_column = "label"
subject_column = "subject"
frame_column = "frame"
options = {}  # more for the reader, such as channels, decimal, encoding or min_confidence
output_folder = ""  # empty for soesn-results/NAME, after your file
seed = 0

# %% tags=["hide-input", "imports"]
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import soesn
from soesn import SOConvESNClassifier, datasets, evaluation, plots, preprocessing, report, rqa
from soesn.joint_names import JOINT_NAMES
from soesn.recurrence import recurrence_plot
from soesn.stability import check_echo_state

plots.use_style()

# %% [markdown]
# ## The recordings
#
# With no path, we write a small file of simulated bodies and read that. Two of its labels are wrong
# on purpose, so that there is something to find. Its scores say nothing about real people. The
# folded code shows how to turn arrays of your own into such a file.


# %% tags=["hide-input"]
def write_example(file):
    bodies = datasets.simulate(n_subjects=4, n_repetitions=2)
    labels = np.where(np.isin(bodies.ids, ["wave_s02_e01", "wave_s04_e02"]), "punch", bodies.y)
    names = [f"{joint}_{axis}" for joint in JOINT_NAMES["kinect_v1"] for axis in "xyz"]
    tables = {
        (name, label, subject): pd.DataFrame(x.reshape(len(x), -1), columns=names)
        for x, name, label, subject in zip(
            bodies.X, bodies.ids, labels, bodies.subjects, strict=True
        )
    }
    pd.concat(tables, names=["sequence", "label", "subject", "frame"]).round(4).to_csv(file)


if not path:
    scratch = TemporaryDirectory()
    path, output_folder = Path(scratch.name, "example.csv"), output_folder or scratch.name
    write_example(path)
    report.table(pd.read_csv(path, nrows=3).iloc[:, :7], None, "The first cells of the example.")

# %%
columns = {
    "sequence": sequence_column,
    "label": label_column,
    "subject": subject_column,
    "frame": frame_column,
}
given = {role: str(name) for role, name in columns.items() if name != role}
given |= {"skeleton": layout} if layout else {}
data = datasets.load(str(path), **given | options)

# %% [markdown]
# Check that we read what you meant before you trust any score.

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
    f"a body of {shape[0]} joints in {shape[1]}-D"
    if data.skeleton
    else f"{np.prod(shape)} channels, with no body (if they are joints, set `layout`)"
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
    n_columns = len(actions) if len(actions) <= 6 else 4
    n_rows = -(-len(actions) // n_columns)
    size = (min(7.5, 2.2 * n_columns), 1.9 * n_rows)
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
        upright = np.sign(poses[:, body.left_arm[0], 1].mean()) or 1  # In pictures, y points down.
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
    alt="A row of small panels, each with one recording of an action.",
)

# %% [markdown]
# ## How well does it work?
#
# A model that has seen a person finds that person's other recordings easy. So we hold out whole
# subjects, each once. To know what a score is worth, we also fit a logistic regression to the mean
# and the spread of each channel. Neither model chooses anything on the held-out recordings.


# %%
def statistics(X, skeleton):
    clean = [
        preprocessing.preprocess(x, skeleton) if skeleton else preprocessing.fill_missing(x)
        for x in X
    ]
    return np.array([np.ravel([x.mean(axis=0), x.std(axis=0)]) for x in clean])


features = FunctionTransformer(statistics, kw_args={"skeleton": data.skeleton})
models = {
    "Default model": SOConvESNClassifier(data.skeleton, progress=False, random_state=seed),
    "Logistic regression": make_pipeline(
        features, StandardScaler(), LogisticRegression(max_iter=1000)
    ),
}

# %%
protocol = "stratified" if n_people == 1 else next(iter(data.protocols))
splits = data.splits(protocol)[: 2 if profile == "quick" else None]
for train, test in splits:
    if len(set(data.y[train])) < 2:
        held_out = sorted(set(data.subjects[test].tolist()))[:5]
        raise ValueError(f"without {held_out}, fewer than two actions are left to learn from")

people = data if n_people > 1 else replace(data, subjects=data.ids)  # The intervals' units.
scores = {
    name: pd.DataFrame(
        evaluation.evaluate(model, people, split, "last", seed) | {"fold": fold, "seed": seed}
        for fold, split in enumerate(splits)
    )
    for name, model in models.items()
}

# %% tags=["hide-input"]
ours, baseline = scores.values()
summary = {name: f"{evaluation.accuracy(rows)}" for name, rows in scores.items()}
difference = evaluation.Interval(*np.clip(evaluation.compare(ours, baseline), -100, 100))
summary["Difference (points)"] = f"{difference:+.1f}"
design = {
    "unseen_subjects": f"on unseen subjects, in {len(splits)} folds",
    "stratified": f"in {len(splits)} stratified folds",
    "official": "on the test file",
}
report.table(
    pd.Series(summary, name="Accuracy (%)").rename_axis("Model"),
    None,
    f"""Accuracy {design[protocol]}, with 95% intervals over
    {"subjects" if n_people > 1 else "recordings"}.""",
)
unlearnable = {y for train, test in splits for y in set(data.y[test]) - set(data.y[train])}
if protocol == "stratified":
    report.say(
        """**This is not a cross-subject score.** The data do not name two or more subjects, so the
        folds divide the recordings of each action, and one person may stand on both sides. Expect
        less on new people."""
    )
elif 0 < n_people < 5:
    report.say(f"With only {n_people} subjects, the intervals are rough guides at best.")
if unlearnable:
    report.say(
        f"""Some folds test an action that their training recordings lack, and every model gets
        those wrong: {", ".join(map(report.literal, sorted(unlearnable)))}."""
    )

# %% [markdown]
# ## What does it confuse?

# %% tags=["hide-input"]
tested = np.concatenate([test for _, test in splits])
answers = evaluation.predictions(ours).assign(recording=data.ids[tested])
side = min(3 + 0.25 * len(inventory), 12)
fig, ax = plt.subplots(figsize=(side, side))
plots.confusion(answers.actual, answers.predicted, ax, normalise=False)

mistakes = answers[~answers.correct].value_counts(["actual", "predicted"])
finding = "It gets every one right."
if len(mistakes):
    actual, predicted = map(report.literal, mistakes.index[0])
    finding = f"""It differs from {mistakes.sum()} of the labels, most often ({mistakes.iloc[0]}) by
        taking “{actual}” for “{predicted}”. `predictions.csv`, below, names the recordings."""
report.figure(
    fig,
    None,
    f"The default model's answers on {len(answers):,} held-out recordings. {finding}",
    alt="A confusion matrix, with the right answers on its diagonal.",
)

# %% [markdown]
# ## How orderly are the movements?
#
# We now fit the final model to all recordings, and look inside its reservoirs. First we check that
# each forgets the state that it started from. If one did not, its states would tell of that start
# as well as of your data.

# %%
model = models["Default model"].fit(data.X, data.y)
encoder = model.encoder_
sample = data.subset(recordings.groupby("action").head(20).index)
memory = {
    name: check_echo_state(encoder.reservoirs_[name], inputs).frames_to_forget
    for name, inputs in encoder.inputs(sample.X).items()
}

# %% tags=["remove-input"]
if stuck := [name for name, n_frames in memory.items() if n_frames is None]:
    report.say(
        f"""**Not every reservoir forgets its start** ({report.literal(", ".join(stuck))}).
        Read the measures below with care, or give the model a smaller `spectral_radius`."""
    )
else:
    report.say(
        f"""All {len(memory)} reservoirs forget their start, to within a millionth, in at most
        {max(memory.values()):,} frames."""
    )

# %% [markdown]
# A [recurrence plot](../soconvesn/3_2_2_recurrence.ipynb) marks the pairs of frames whose states
# are alike, here the closest 30%. A line beside the diagonal is a movement that repeats, a line
# across it is one that goes back the way it came, and a block is a pause. DET is the share of marks
# that lie on lines along the diagonal, and LAM the share on vertical ones. Noise lowers both.

# %%
states = encoder.transform(sample.X)
measures = pd.DataFrame(rqa(x, recurrence_rate=0.3).as_dict() for x in states)
typical = measures.groupby(sample.y)[["det", "lam", "l_max"]].median()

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
    f"""The recurrence plots of the recordings drawn above, which the model brings to a length of
    {encoder.n_frames_} frames.""",
    alt="A square for each action, black where two frames have similar echo states.",
)
report.table(
    typical.round(2)
    .set_axis(["DET", "LAM", "longest line (frames)"], axis=1)
    .rename_axis("action"),
    None,
    """Medians over up to 20 recordings of each action. Compare the actions with each other: one
    that falls well below the rest is jerky, nearly still or badly tracked.""",
)

# %% [markdown]
# ## A model to keep
#
# The final model's file holds only numbers and text, so loading it runs no code. We load it again,
# and check that nothing changed.

# %%
folder = Path(output_folder or Path("soesn-results", Path(path).resolve().stem)).expanduser()
folder.mkdir(parents=True, exist_ok=True)
model.save(folder / "model.soesn")

loaded = soesn.load(folder / "model.soesn")
assert np.array_equal(loaded.predict_proba(sample.X), model.predict_proba(sample.X))

# %% [markdown]
# Beside it we put the held-out answers. A spreadsheet would run a name like `=1+1` as a formula, so
# such a name gets an apostrophe in front.

# %%
exported = answers[["recording", "fold", "actual", "predicted"]]
exported = exported.replace(r"^(?![+-]?[\d.]+$)(?=[=+\-@])", "'", regex=True)
exported.to_csv(folder / "predictions.csv", index=False, encoding="utf-8-sig")

# %% tags=["remove-input"]
place = "a temporary folder" if "scratch" in vars() and folder == path.parent else folder
report.say(
    f"""We wrote `model.soesn` ({(folder / "model.soesn").stat().st_size / 1e6:.1f} MB)
    and `predictions.csv` to {report.literal(place)}. Another run replaces them."""
)

# %% [markdown]
# New recordings must have the same joints or channels, in the same order:
#
# ```python
# new = datasets.load("next_week.csv")  # its label column may hold any word, such as "unknown"
# model = soesn.load("soesn-results/my_study/model.soesn")
# assert new.skeleton == model.skeleton
# model.predict(new.X)
# ```
#
# ## Rerun this page
#
# The model is fitted once for each fold, of which there are at most ten, and once more at the end.
#
# ```bash
# make run NB=beyond/own_data ARGS="-p path poses/ -p layout mediapipe -p subject_column patient"
# make run NB=beyond/own_data ARGS="-p path study.csv -y 'options: {encoding: cp1252}'"
# ```
