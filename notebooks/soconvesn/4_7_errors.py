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
method = "ASHA"  # whose stored predictions to show: "BO", "ASHA", "PBT" or "random"
protocol = "paper"  # or "strict"
n_epochs = 64  # for the experiment on corrupt recordings
seeds = 3
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from soesn import SOConvESNClassifier, datasets, evaluation, plots, preprocessing, report, results

plots.use_style()
folds = results.folds(["msr_action3d"])
if profile == "quick":
    folds, n_epochs, seeds = folds[2:], min(n_epochs, 4), min(seeds, 1)

# %% [markdown]
# ## Confusion matrices
#
# [The searches](4_7_optimisers.ipynb) stored every prediction, so this needs no training. We pool
# the folds and seeds.

# %%
searches = results.read("optimisers")
chosen = searches[(searches.method == method) & (searches.protocol == protocol)]
msr, florence = (
    evaluation.predictions(chosen[chosen.dataset == name])
    for name in ("msr_action3d", "florence3d")
)


def mistakes(lines):
    """The share of each action that is taken for each other one, largest first."""
    shares = lines.groupby("actual")["predicted"].value_counts(normalize=True)
    return 100 * shares[[a != b for a, b in shares.index]].sort_values(ascending=False)


# %% tags=["hide-input"]
for lines, label, title, size in [
    (msr, "Fig. 18", "MSR-Action3D", 7.5),
    (florence, "Fig. 19", "Florence3D", 5.5),
]:
    fig, ax = plt.subplots(figsize=(size, 0.9 * size))
    plots.confusion(lines["actual"], lines["predicted"], ax)
    (actual, predicted), share = next(mistakes(lines).items())
    report.figure(
        fig,
        label,
        f"""{title}, tuned by {method} under the {protocol} protocol. The commonest mistake is to
        take “{actual}” for “{predicted}”, {share:.0f}% of the time.""",
        alt="""A confusion matrix, with a row for each actual action and a column for each
        prediction.""",
    )

# %% [markdown]
# On MSR-Action3D each action set has only eight actions, so two actions that share no set can never
# be confused. "Draw circle" and "side boxing" meet in the second set.
#
# We count the paper's remark as reproduced if that mistake is among the five commonest, and as
# partly so if it befalls at least one "draw circle" in twenty.

# %% tags=["remove-input"]
shares = mistakes(msr)
share = shares.get(("draw circle", "side boxing"), 0.0)
rank = 1 + (shares > share).sum()
recognised = 100 * msr[msr.actual == "draw circle"]["correct"].mean()
report.verdict(
    "draw-circle",
    "reproduced" if share and rank <= 5 else "partly" if share >= 5 else "not reproduced",
    f"""With {method} under the {protocol} protocol, “draw circle” is recognised {recognised:.0f}%
    of the time, and taken for “side boxing” {share:.0f}% of the time. {rank - 1} other mistakes
    are commoner.""",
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


points = results.grid(
    folds,
    protocol=["paper", "strict"],
    seed=range(seeds),
    recordings=["all", "the 557 list", "no empty frame"],
    reservoir=["sorn", "random"],
    n_epochs=[n_epochs],
)
cleaned = results.run("corrupt_recordings", on_subset, points, n_jobs, varies=["accuracy"])

# %% tags=["hide-input"]
rows = cleaned[cleaned.protocol == protocol]
subsets = {
    name: dict(list(some.groupby("reservoir")))
    for name, some in rows.groupby("recordings", sort=False)
}
report.table(
    pd.DataFrame(
        {
            "Recordings": kinds["sorn"].n_recordings.iloc[0],
            "Self-organizing": f"{evaluation.accuracy(kinds['sorn'])}",
            "Random": f"{evaluation.accuracy(kinds['random'])}",
            "Difference": f"{evaluation.compare(kinds['sorn'], kinds['random']):+.1f}",
        }
        for kinds in subsets.values()
    ),
    None,
    f"""Cleaning leaves most of the gap to random reservoirs. Accuracy in % on MSR-Action3D under
    the {protocol} protocol, with 95% intervals.""",
)

# %% [markdown]
# The test is a difference of differences, for each test subject: what cleaning gives SORN, less
# what it gives random reservoirs.


# %%
def extra_gain(kinds_before, kinds_after):
    def lead(kinds):
        right = {
            k: evaluation.predictions(kinds[k]).groupby("subject")["correct"].mean() for k in kinds
        }
        return 100 * (right["sorn"] - right["random"])

    return evaluation.mean_interval(lead(kinds_after) - lead(kinds_before))


extra = {name: extra_gain(subsets["all"], subsets[name]) for name in list(subsets)[1:]}

# %% tags=["remove-input"]
report.verdict(
    "corrupt-recordings",
    report.judge_difference(extra),
    f"""Under the {protocol} protocol, keeping only the usual 557 recordings helps SORN by
    {extra["the 557 list"]:+.1f} points more than it helps random reservoirs. Dropping every
    recording with a lost frame helps it by {extra["no empty frame"]:+.1f} more.""",
    based_on=[cleaned],
)

# %% [markdown]
# So the corrupt recordings may cost SORN a little, but they do not explain why it trails random
# reservoirs: it does so on clean recordings too.
#
# One caveat is in the paper's favour. We [fill lost frames](4_2_preprocessing.ipynb) before SORN
# sees them. If the authors fed them in as zeros, their SORN had more to cope with than ours.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_7_errors ARGS="-p protocol strict -p method BO"
# ```
