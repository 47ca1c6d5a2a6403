# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.1 The datasets
#
# A depth camera such as the Kinect finds a person's joints in every frame. A *recording* is one
# person doing one action, as a few dozen such frames, and the task is to name the action.
#
# {cite:t}`lee2022` test on two public benchmarks, MSR-Action3D {cite:p}`li2010` and Florence3D
# {cite:p}`seidenari2013`, and apply their model to fitness exercises from a third dataset, AHA-3D.
# We could not obtain that one, so the physiotherapy exercises of UI-PRMD {cite:p}`vakanski2018`
# take its place. We add UTKinect {cite:p}`xia2012`, so that ideas can be tried without using the
# benchmarks. The [data page](../../book/data.md) gives each dataset's terms of use, and says where
# the files go.
#
# Here we look at the recordings, compare their counts with the paper's, and find their faults.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # we draw the first; None takes the profile's value, below
action = "tennis serve"  # to draw; a dataset without this action shows its first
n_jobs = 1

# %%
import math
import textwrap
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML

from soesn import datasets, plots, preprocessing, report, results

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(
    dataset_names,
    paper=["msr_action3d", "florence3d", "utkinect", "ui_prmd"],
    quick=["msr_action3d"],
)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))

# %% [markdown]
# ## One recording
#
# `data.X` is a list of arrays of shape (frames, joints, 3), in metres, with y pointing up.
# `data.y` holds the actions, and `data.subjects` the people.

# %%
data = report.live_dataset(dataset_names[0])
index = np.argmax(data.y == action)
recording = data.X[index]
print(f"{data.ids[index]}: {data.y[index]} by subject {data.subjects[index]}, {recording.shape}")

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(3.4, 3.8))
animation = plots.animate(recording[:100], data.skeleton, ax)
ax.set(xlabel="x (m)", ylabel="y (m)")
with TemporaryDirectory() as folder:
    animation.save(Path(folder, "body.gif"), writer="pillow", dpi=100)
    gif = b64encode(Path(folder, "body.gif").read_bytes()).decode()
plt.close(fig)
HTML(f'<img src="data:image/gif;base64,{gif}" alt="A stick figure performs the action.">')

# %% [markdown]
# The colours are the five body parts that the model treats separately: left limbs in blues, right
# limbs in oranges, and the trunk in green. The head, in grey, is left out. Below is one recording
# of each action. We draw the pose that differs most from the first frame, with some earlier poses
# faded behind it.

# %% tags=["hide-input"]
actions = list(dict.fromkeys(data.y))[:20]
n_columns = min(len(actions), 5)
n_rows = math.ceil(len(actions) / n_columns)
fig, axes = plt.subplots(n_rows, n_columns, figsize=(6, 1.9 * n_rows), squeeze=False)
for ax, name in zip(axes.flat, actions, strict=False):
    frames = preprocessing.preprocess(data.X[np.argmax(data.y == name)], data.skeleton)
    peak = np.linalg.norm(frames - frames[0], axis=2).sum(axis=1).argmax()
    for frame in np.linspace(0, peak, 4, endpoint=False, dtype=int):
        plots.skeleton(frames[frame], data.skeleton, ax, alpha=0.15)
    plots.skeleton(frames[peak], data.skeleton, ax)
    ax.set(adjustable="box", xlim=(-0.8, 0.8), ylim=(-1.25, 1.25))
    ax.set_title(textwrap.fill(str(name), 14), pad=0, parse_math=False)
for ax in axes.flat:
    ax.set_axis_off()
report.figure(
    fig,
    None,
    f"""The actions of {report.literal(data.title)}, from the front and to one scale. A single
    pose is often not enough to tell them apart: the model has to see how the body moves.""",
    alt="A grid of stick figures, one for each action.",
)

# %% [markdown]
# ## The counts
#
# We take an inventory with a row for each recording. A frame is *lost* if the camera found nobody
# in it. A *jump* is how far a joint moves from one frame to the next.


# %%
def inventory(dataset):
    data = datasets.load(dataset)
    rows = []
    for x, name, action, subject in zip(data.X, data.ids, data.y, data.subjects, strict=True):
        jumps = np.linalg.norm(np.diff(x, axis=0), axis=2)
        rows.append(
            {"id": name, "action": action, "subject": subject, "joints": x.shape[1]}
            | {"frames": len(x), "lost": np.flatnonzero(preprocessing.lost_frames(x))}
            | {"largest_jump": round(np.nanmax(jumps, initial=0), 3)}
        )
    return rows


# %%
points = results.grid(dataset=dataset_names)
recordings = results.run("dataset_inventory", inventory, points, n_jobs)
recordings["n_lost"] = recordings.lost.map(len)
by_dataset = recordings.groupby("dataset", sort=False)

# %% [markdown]
# A dataset's size is reproduced if every count that the paper gives for it equals ours.

# %%
counts = by_dataset.agg(
    sequences=("id", "size"),
    frames=("frames", "sum"),
    actions=("action", "nunique"),
    subjects=("subject", "nunique"),
    joints=("joints", "max"),
)
paper = report.published["lee_loo"]["datasets"]
benchmarks = [name for name in dataset_names if name in paper]
differences = {
    name: [key for key in counts if key in paper[name] and paper[name][key] != ours[key]]
    for name, ours in counts.loc[benchmarks].iterrows()
}
agrees = [not keys for keys in differences.values()]

# %% tags=["remove-input"]
TITLES = datasets.TITLES | {"aha3d": "AHA-3D"}
rows = {}
for name in [*dataset_names, "aha3d"]:
    for source, values in {"paper": paper.get(name), "ours": counts.T.get(name)}.items():
        if values is not None:
            cells = {key: f"{values[key]:,}" if key in values else "–" for key in counts}
            rows[TITLES.get(name, name), source] = cells
report.table(
    pd.DataFrame(rows)
    .T.rename(columns={"sequences": "recordings"})
    .rename_axis(["dataset", "count"]),
    None,
    "The size of each dataset, in the paper and by our count. A dash means that none is given.",
)

if benchmarks:
    found = " ".join(
        f"{TITLES[name]} has {counts.loc[name, key]:,} {key} in our copy, and "
        f"{paper[name][key]:,} in the paper."
        for name, keys in differences.items()
        for key in keys
    )
    report.verdict(
        "dataset-sizes",
        report.judge(agrees),
        f"{found} Every other count agrees." if found else "Every count agrees.",
        based_on=[recordings],
    )

# %% [markdown]
# The paper also says that, in both benchmarks, every subject performs every action two or three
# times. We count the recordings of each pair of subject and action.

# %%
per_pair = {name: pd.crosstab(rows.action, rows.subject).stack() for name, rows in by_dataset}
repetitions = pd.DataFrame({name: n.value_counts() for name, n in per_pair.items()})
repetitions = repetitions.sort_index().fillna(0).astype(int).T

# %% tags=["remove-input"]
report.table(
    repetitions.rename(index=TITLES, columns="{}×".format).rename_axis("dataset"),
    None,
    "How many pairs of subject and action were recorded never (0×), once (1×), and so on.",
)
if benchmarks:
    irregular = repetitions.drop(columns=[2, 3], errors="ignore").sum(axis=1)[benchmarks]
    exceptions = " and ".join(
        f"{n} of {repetitions.loc[name].sum()} pairs in {TITLES[name]}"
        for name, n in irregular.items()
    )
    report.say(
        f"""In the paper's two benchmarks, each subject performs each action two or three times,
        except for {exceptions}."""
    )

# %% [markdown]
# ## The defects
#
# Real recordings are not clean. Besides lost frames, we count jumps of over half a metre. A fast
# hand can make one, and so can a tracker that puts a joint in the wrong place.

# %%
flagged = recordings.assign(has_lost=recordings.n_lost > 0, has_jump=recordings.largest_jump > 0.5)
defects = flagged.groupby("dataset", sort=False).agg(
    fewest_frames=("frames", "min"),
    median_frames=("frames", "median"),
    most_frames=("frames", "max"),
    lost_frames=("n_lost", "sum"),
    recordings_with_lost_frames=("has_lost", "sum"),
    recordings_with_a_jump=("has_jump", "sum"),
)

# %% tags=["remove-input"]
report.table(
    defects.rename(index=TITLES, columns=lambda column: column.replace("_", " ")),
    None,
    f"""Of {len(recordings):,} recordings, {flagged.has_lost.sum()} have lost frames, and
    {flagged.has_jump.sum()} have a jump of over half a metre.""",
)

damaged = recordings[(recordings.dataset == dataset_names[0]) & (recordings.n_lost > 0)]
damaged = damaged.nlargest(30, "n_lost").sort_values("id")
if len(damaged):
    WIDTH = 100  # frames
    fig, ax = plt.subplots(figsize=(6.2, 1 + 0.2 * len(damaged)))
    ax.barh(
        range(len(damaged)), damaged.frames.clip(upper=WIDTH), color="#cfd8dc", label="body found"
    )
    for line, row in enumerate(damaged.itertuples()):
        lost = [frame for frame in row.lost if frame < WIDTH]
        label = "lost" if line == 0 else None
        ax.barh(line, 1, left=lost, color=plots.COLOURS[1], linewidth=0, label=label)
        note = f"{row.n_lost} of {row.frames}"
        ax.text(min(row.frames, WIDTH) + 1, line, note, va="center", size=9)
    names = damaged.id + "  " + damaged.action
    ax.set_yticks(range(len(damaged)), names, size=9, parse_math=False)
    ax.set(xlabel=f"frame (the first {WIDTH})", xlim=(0, 1.25 * WIDTH), ylim=(len(damaged), -1))
    ax.set_xticks(range(0, WIDTH + 1, 20))
    plots.legend_below(fig)
    worst = damaged.action.value_counts().head(2)
    report.figure(
        fig,
        None,
        f"""The recordings of {report.literal(report.title(dataset_names[0]))} that have lost
        frames, with the number lost beside each bar. Of these {len(damaged)} recordings,
        {worst.sum()} are {" or ".join(f"“{report.literal(name)}”" for name in worst.index)}.""",
        alt="A bar for each damaged recording, with its lost frames marked.",
    )

# %% [markdown]
# The files write a lost frame as zeros. Taken at face value, that is a body which collapses to a
# point inside the camera, and a model could learn the action from the fault. Our data loaders mark
# such frames as NaN, and [preprocessing](4_2_preprocessing.ipynb) fills them from their neighbours.
#
# ## Which recordings to keep
#
# Many studies use a list that leaves out ten of MSR-Action3D's recordings. The paper keeps them
# all, to test how its model copes with noise, and so do we.

# %% tags=["remove-input"]
if "msr_action3d" in dataset_names:
    msr = by_dataset.get_group("msr_action3d")
    empty, longest = msr.loc[(msr.n_lost == msr.frames).idxmax()], msr.loc[msr.frames.idxmax()]
    listed = msr[~msr.id.isin(datasets.MSR_NOT_IN_557)]
    assert len(msr) - len(listed) == 10 and empty.n_lost == empty.frames
    assert empty.subject % 2 == 1  # as the text below says
    report.say(f"""
        Dropping those ten would not make the data clean: {(listed.n_lost > 0).sum()} of the other
        {len(listed)} recordings have lost frames too.

        Two files stand out. `{longest.id}` runs for {longest.frames} frames, of which
        {longest.frames - longest.n_lost} show a body. The next longest recording has
        {msr.frames.nlargest(2).min()} frames. `{empty.id}` is labelled “{empty.action}” and has
        lost all of its {empty.frames} frames. There is nothing to fill it from, so it becomes one
        motionless frame of zeros.
    """)

# %%
nothing = np.full_like(recording, np.nan)
filled = preprocessing.preprocess(nothing, data.skeleton)
assert len(filled) == 1 and not filled.any()

# %% [markdown]
# That frame is not a real pose, so we do not show it to [SORN](3_2_1_sorn.ipynb), which grows the
# reservoirs. The classifier does train on the recording, padded like any other, as one example with
# no information. The standard splits test only even-numbered subjects, and this subject's number is
# odd, so it is never a test recording. [§4.7](4_7_errors.ipynb) measures how much accuracy the
# damaged recordings cost.
#
# ## Smaller things to know
#
# - **MSR-Action3D** does not list its joints in the Kinect's usual order. The dataset also comes in
#   a version with screen coordinates, whose files look much the same. Our loader refuses that
#   version.
# - **Florence3D** has no hands, no feet and no hip centre, and its neck is only the midpoint of the
#   shoulders. People use either hand for the same action.
# - **UTKinect** comes as long recordings of several actions, which we cut at the labelled frame
#   numbers. One label is blank, a few segments overlap, and some frame numbers repeat. We keep the
#   labels as published.
# - **UI-PRMD** stores bones and angles, from which we compute positions. In five of its exercises,
#   two subjects use the left limb and the others the right.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_1_datasets ARGS="-p action 'golf swing'"
# ```
#
# That takes a few seconds. `dataset_names` may also hold the path of
# [your own recordings](../../book/data.md#your-own-recordings).
