# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Where the errors fall
#
# {cite:t}`lee2022` show confusion matrices for their best model. They also offer two reasons why it
# is less accurate on MSR-Action3D than ConvESN, the earlier model with random reservoirs. The first
# is that some actions are alike: "draw circle" is often taken for "side boxing". The second is that
# the dataset's noisy recordings mislead [SORN](3_2_1_sorn.ipynb), the algorithm that grows their
# reservoirs from the data. We check both.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
method = "ASHA"  # whose stored predictions to show: "BO", "ASHA" or "PBT"
protocol = "paper"  # or "strict", which is stored for ASHA only
seeds = None  # None takes the profile's value, below
n_epochs = None  # for the experiment on corrupt recordings
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import SOConvESNClassifier, datasets, evaluation, plots, preprocessing, report, results

plots.use_style()
pick = results.picker(profile)
seeds = pick(seeds, paper=2, quick=1)
n_epochs = pick(n_epochs, paper=64, quick=4)
folds = results.folds(["msr_action3d"])
if profile == "quick":
    folds = folds[2:]  # one action set

# %% [markdown]
# ## Confusion matrices
#
# [The page on optimisers](4_7_optimisers.ipynb) stored every test prediction, so we need no
# training here. We pool the predictions of all folds and seeds. Like the paper, we show the model
# tuned by successive halving (ASHA), and we follow the [paper protocol](../../book/protocols.md),
# which picks the trial and the epoch on the test set.

# %%
searches = results.read("optimisers")
chosen = searches[(searches.method == method) & (searches.protocol == protocol)]
if chosen.empty:
    raise ValueError(f"the book stores no search by {method} under the {protocol} protocol")
msr = evaluation.predictions(chosen[chosen.dataset == "msr_action3d"])
florence = evaluation.predictions(chosen[chosen.dataset == "florence3d"])


def mistakes(lines):
    """The percentage of each action that is taken for each other one, largest first."""
    shares = lines.groupby("actual")["predicted"].value_counts(normalize=True)
    is_mistake = [actual != predicted for actual, predicted in shares.index]
    return 100 * shares[is_mistake].sort_values(ascending=False)


# %% tags=["hide-input"]
def draw(lines, ax):
    in_dataset_order = lines["actual"].unique()
    plots.confusion(lines["actual"], lines["predicted"], ax, labels=in_dataset_order)


def caption(lines, title):
    (actual, predicted), share = next(mistakes(lines).items())
    return f"""Confusion on {title}, for the model tuned by {method} under the {protocol} protocol.
    “{actual[0].upper()}{actual[1:]}” is taken for “{predicted}” {share:.0f}% of the time, and no
    other mistake is more frequent."""


ALT = "A confusion matrix has a row for each actual action and a column for each prediction."
fig, axes = plt.subplots(3, figsize=(4.6, 11.4))
for fold, lines in msr.groupby("fold"):
    draw(lines, axes[fold])
    axes[fold].set_title(f"action set AS{fold + 1}: {lines['correct'].mean():.0%} correct")
for ax in axes[:-1]:
    ax.set_xlabel(" ")  # leaves a gap above the next title
report.figure(fig, "Fig. 18", caption(msr, "MSR-Action3D's three action sets"), alt=ALT)

fig, ax = plt.subplots(figsize=(4.8, 4.5))
draw(florence, ax)
report.figure(fig, "Fig. 19", caption(florence, "Florence3D"), alt=ALT)

# %% [markdown]
# ## Is "draw circle" taken for "side boxing"?
#
# MSR-Action3D is divided into three action sets, and each has its own model. Two actions can
# therefore be confused only if they share a set, as "draw circle" and "side boxing" do in AS2.
#
# We count the paper's remark as reproduced if that mistake is among the five most frequent. It is
# partly reproduced if at least 5% of the "draw circle" recordings are taken for "side boxing".

# %%
shares = mistakes(msr)
share = shares.get(("draw circle", "side boxing"), 0.0)
rank = 1 + (shares > share).sum()

if share > 0 and rank <= 5:
    outcome = "reproduced"
elif share >= 5:
    outcome = "partly"
else:
    outcome = "not reproduced"

# %% tags=["remove-input"]
most_frequent = shares.head(5).round().astype(int).reset_index()
report.table(
    most_frequent.set_axis(["Action", "Taken for", "How often (%)"], axis=1),
    None,
    """The five most frequent mistakes on MSR-Action3D, which show the kinds of action that the
    model finds alike. An action that is in two sets is counted over both.""",
)
recognised = 100 * msr[msr.actual == "draw circle"]["correct"].mean()
confused = f"taken for “side boxing” {share:.0f}% of the time, which ranks {rank} among mistakes"
report.verdict(
    "draw-circle",
    outcome,
    f"""Tuned by {method} under the {protocol} protocol, our SO-ConvESN recognises “draw circle”
    {recognised:.0f}% of the time. That action is
    {confused if share else "never taken for “side boxing”"}.""",
    based_on=[searches],
)

# %% [markdown]
# ## Do corrupt recordings hold SORN back?
#
# Removing corrupt recordings should help any model, so a gain from it would not prove the claim,
# which is that *SORN* suffers from them. If it does, removing them should help SORN's reservoirs
# more than random reservoirs, which learn nothing from the data.
#
# We train both kinds on three versions of the dataset: all 567 recordings, the 557 that other
# papers commonly keep, and only [those in which the tracker lost no frame](4_1_datasets.ipynb). The
# convolutional network has 128 filters and a learning rate of 0.002.


# %%
def on_subset(dataset, fold, protocol, seed, recordings, reservoir, n_epochs):
    data = datasets.load(dataset)
    keep = {
        "all": np.ones(len(data), dtype=bool),
        "the 557 list": ~np.isin(data.ids, datasets.MSR_NOT_IN_557),
        "no empty frame": [not preprocessing.lost_frames(x).any() for x in data.X],
    }[recordings]
    settings = {"reservoir": reservoir, "learning_rate": 0.002, "n_epochs": n_epochs}
    model = SOConvESNClassifier.paper(data.skeleton, **settings)
    row = evaluation.evaluate(model, data.subset(keep), fold, protocol, seed)
    return row | {"n_recordings": int(np.sum(keep))}


# %%
points = results.grid(
    folds,
    protocol=[protocol],
    seed=range(seeds),
    recordings=["all", "the 557 list", "no empty frame"],
    reservoir=["sorn", "random"],
    n_epochs=[n_epochs],
)
cleaned = results.run("corrupt_recordings", on_subset, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# For each test subject, we take SORN's lead in accuracy over random reservoirs, and ask how much
# that lead grows when recordings are removed. The claim is reproduced if, for the list of 557, the
# 95% interval of that growth lies above zero. It is partly reproduced if the growth is positive
# only on average, or only when every recording with a lost frame is removed.

# %%
groups = cleaned.groupby(["reservoir", "recordings"], sort=False)
by_subject = pd.DataFrame(
    {key: evaluation.predictions(rows).groupby("subject").correct.mean() for key, rows in groups}
)
lead = 100 * (by_subject["sorn"] - by_subject["random"])
usual_list = evaluation.mean_interval(lead["the 557 list"] - lead["all"])
no_lost_frame = evaluation.mean_interval(lead["no empty frame"] - lead["all"])

outcome = report.judge_difference([usual_list], other_readings=[[no_lost_frame]])

# %% tags=["remove-input"]
versions = {
    "all": ("all", "–"),
    "the 557 list": ("the usual list", f"{usual_list:+.1f}"),
    "no empty frame": ("no lost frame", f"{no_lost_frame:+.1f}"),
}
report.table(
    pd.DataFrame(
        {
            "Recordings": f"{title} ({groups.n_recordings.first()['sorn', name]})",
            "SORN": round(100 * by_subject["sorn", name].mean(), 1),
            "Random": round(100 * by_subject["random", name].mean(), 1),
            "SORN's lead": f"{evaluation.mean_interval(lead[name]):+.1f}",
            "Change in the lead": change,
        }
        for name, (title, change) in versions.items()
    ),
    None,
    f"""Accuracy in % on MSR-Action3D under the {protocol} protocol, and differences in points with
    95% intervals. These are means over test subjects, so they differ slightly from the means over
    action sets on other pages.""",
)
report.verdict(
    "corrupt-recordings",
    outcome,
    f"""If corrupt recordings held SORN back, removing them would raise its accuracy relative to
    that of random reservoirs. Under the {protocol} protocol, keeping only the usual 557 recordings
    changes that difference by {usual_list:+.1f} points. Removing every recording with a lost frame
    changes it by {no_lost_frame:+.1f} points.""",
    based_on=[cleaned],
)

# %% [markdown]
# Our test is narrower than the paper's remark. The paper offers it only as an inference, about
# noise in general, and about SORN-E, which also [tunes each reservoir](4_4_tuning.ipynb). We test
# SORN without that tuning, and remove only the corrupt recordings. We also
# [interpolate lost frames](4_2_preprocessing.ipynb) before SORN sees them. If the authors left them
# as zeros, their SORN had more noise to cope with than ours.
#
# ## Rerun this page
#
# This command picks the trial and the epoch on a validation set instead.
#
# ```bash
# make run NB=soconvesn/4_7_errors ARGS="-p protocol strict"
# ```
