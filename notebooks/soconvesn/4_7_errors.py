# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Where the errors fall
#
# {cite:t}`lee2022` show confusion matrices for their best model, and offer two reasons why it does
# worse than ConvESN on MSR-Action3D. Some actions are alike: "draw circle" is often taken for "side
# boxing". And the dataset's corrupt recordings upset SORN. We check both.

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
    folds = folds[2:]

# %% [markdown]
# ## Confusion matrices
#
# [The searches](4_7_optimisers.ipynb) stored every prediction, so this needs no training. We pool
# the folds and seeds.

# %%
searches = results.read("optimisers")
chosen = searches[(searches.method == method) & (searches.protocol == protocol)]
if chosen.empty:
    raise ValueError(f"the book stores no search by {method} under the {protocol} protocol")
msr, florence = (
    evaluation.predictions(chosen[chosen.dataset == name])
    for name in ("msr_action3d", "florence3d")
)


def mistakes(lines):
    """The share of each action that is taken for each other one, largest first."""
    shares = lines.groupby("actual")["predicted"].value_counts(normalize=True)
    return 100 * shares[[a != b for a, b in shares.index]].sort_values(ascending=False)


# %% tags=["hide-input"]
def draw(lines, ax):
    in_dataset_order = lines["actual"].unique()
    plots.confusion(lines["actual"], lines["predicted"], ax, labels=in_dataset_order)


def caption(lines, title):
    (actual, predicted), share = next(mistakes(lines).items())
    return f"""{title}, tuned by {method} under the {protocol} protocol. No mistake is commoner than
    taking “{actual}” for “{predicted}”, which happens {share:.0f}% of the time."""


ALT = "A confusion matrix has a row for each actual action and a column for each prediction."
fig, axes = plt.subplot_mosaic([[0, 1], [2, "."]], figsize=(8, 8))
for fold, lines in msr.groupby("fold"):
    draw(lines, axes[fold])
    axes[fold].set_title(f"action set AS{fold + 1}: {lines['correct'].mean():.0%} correct")
report.figure(fig, "Fig. 18", caption(msr, "MSR-Action3D's three action sets"), alt=ALT)

fig, ax = plt.subplots(figsize=(5.5, 5))
draw(florence, ax)
report.figure(fig, "Fig. 19", caption(florence, "Florence3D"), alt=ALT)

# %% [markdown]
# On MSR-Action3D each action set has its own model, so two actions that share no set can never be
# confused. "Draw circle" and "side boxing" meet in AS2. The paper's wider point, that similar
# actions get confused, does hold in the matrices above.
#
# We count the paper's remark as reproduced if that mistake is among the five commonest, and as
# partly reproduced if at least one "draw circle" in twenty is taken for "side boxing".

# %%
shares = mistakes(msr)
share = shares.get(("draw circle", "side boxing"), 0.0)
n_commoner = (shares > share).sum()
fallback = "partly" if share >= 5 else "not reproduced"
outcome = "reproduced" if share and n_commoner < 5 else fallback

# %% tags=["remove-input"]
recognised = 100 * msr[msr.actual == "draw circle"]["correct"].mean()
confused = f"taken for “side boxing” {share:.0f}% of the time, the mistake of rank {n_commoner + 1}"
report.verdict(
    "draw-circle",
    outcome,
    f"""With {method} under the {protocol} protocol, “draw circle” is recognised {recognised:.0f}%
    of the time. It is {confused if share else "never taken for “side boxing”"}.""",
    based_on=[searches],
)

# %% [markdown]
# ## Do corrupt recordings hold SORN back?
#
# Cleaner data should help any model, so a gain alone would not show this. The claim is that *SORN*
# suffers. If so, cleaning should help self-organizing reservoirs more than random ones, which learn
# nothing from the data.
#
# We train both kinds on all 567 recordings, on the usual list of 557, and on
# [those with no lost frame](4_1_datasets.ipynb), with 128 filters and a learning rate of 0.002.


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
# The test is a difference of differences, for each test subject: what cleaning gives SORN, less
# what it gives random reservoirs. The claim is reproduced if that is clearly positive for the list
# of 557. If it is positive only on average, or only for the other cleaning, it is partly
# reproduced.

# %%
groups = cleaned[cleaned.protocol == protocol].groupby(["recordings", "reservoir"], sort=False)
by_subject = pd.DataFrame(
    {
        key: 100 * evaluation.predictions(rows).groupby("subject").correct.mean()
        for key, rows in groups
    }
)
lead = by_subject.xs("sorn", axis=1, level=1) - by_subject.xs("random", axis=1, level=1)
extra = {name: evaluation.mean_interval(lead[name] - lead["all"]) for name in lead.columns[1:]}

outcome = report.judge_difference(
    [extra["the 557 list"]], other_readings=[[extra["no empty frame"]]]
)

# %% tags=["remove-input"]
report.table(
    pd.DataFrame(
        {
            "Recordings": groups.n_recordings.first()[name, "sorn"],
            "SORN": round(by_subject[name, "sorn"].mean(), 1),
            "Random": round(by_subject[name, "random"].mean(), 1),
            "SORN minus random": f"{evaluation.mean_interval(lead[name]):+.1f}",
            "Change from cleaning": f"{extra[name]:+.1f}" if name in extra else "–",
        }
        for name in lead
    ),
    None,
    f"""Accuracy in % on MSR-Action3D under the {protocol} protocol. Here it is the mean over the
    test subjects, with 95% intervals.""",
)
report.verdict(
    "corrupt-recordings",
    outcome,
    f"""Under the {protocol} protocol, keeping only the usual 557 recordings changes SORN's lead
    over random reservoirs by {extra["the 557 list"]:+.1f} points. Dropping every recording with a
    lost frame changes it by {extra["no empty frame"]:+.1f} points.""",
    based_on=[cleaned],
)

# %% [markdown]
# The paper offers this only as an inference, about SORN-E and noise in general. We test SORN at
# fixed scales, and remove only the corrupt recordings. We also [fill lost
# frames](4_2_preprocessing.ipynb) before SORN sees them. If the authors fed them in as zeros, their
# SORN had more to cope with than ours.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_7_errors ARGS="-p protocol strict"
# ```
