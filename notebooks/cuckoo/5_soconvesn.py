# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 Cuckoo search on SO-ConvESN
#
# {cite:t}`tong2022` end by proposing cuckoo search for other models of activity recognition. This
# book has one: SO-ConvESN {cite:p}`lee2022`, which recognises actions from the movement of a
# skeleton. Its authors, Lee and Loo, tune its convolutional network with
# [three optimisers](../soconvesn/4_7_optimisers.ipynb): Bayesian optimisation (BO), asynchronous
# successive halving (ASHA) and population-based training (PBT). We add cuckoo search as a fourth,
# with the same search spaces, folds and seeds.
#
# We use [our adaptive variant](2_cuckoo_search.ipynb), not Tong and Yu's algorithm. Neither paper
# has this experiment, so the page passes no verdict.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d"]  # or "florence3d" too
n_trials = None  # None takes the profile's value, below
n_epochs = None
seeds = 1
n_jobs = 1

# %%
import pandas as pd

from soesn import (
    CuckooSampler,
    SOConvESNClassifier,
    datasets,
    evaluation,
    report,
    results,
    search,
)

pick = results.picker(profile)
n_trials = pick(n_trials, paper=10, quick=7)
n_epochs = pick(n_epochs, paper=64, quick=3)
folds = results.folds(dataset_names)
if profile == "quick":  # One fold of each dataset, or of a simulated one if it cannot be found.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
    folds = results.grid(dataset=dataset_names, fold=0)

# %% [markdown]
# ## The search
#
# `SamplerSearch` lets any Optuna sampler tune the network. We give cuckoo search ten trials of 64
# epochs, which is as much training as PBT has. That is a very short search: its first five trials
# are the random starting nests, and only the other five are moves.
#
# We follow the [paper protocol](../../book/protocols.md), under which the best trial and epoch are
# picked on the test set. So all accuracies on this page are optimistic.


# %%
def cuckoo(dataset, fold, protocol, seed, n_trials, n_epochs):
    data = datasets.load(dataset)
    paper = report.published["lee_loo"]
    table = paper["search_spaces"].get(dataset, paper["search_spaces"]["msr_action3d"])
    space = table | {"learning_rate": tuple(table["learning_rate"])}
    scaling = paper["reservoir"]["input_scaling"].get(dataset, 0.1)
    model = SOConvESNClassifier.paper(data.skeleton, input_scaling=scaling)
    optimiser = search.SamplerSearch(CuckooSampler, n_trials=n_trials, n_epochs=n_epochs)
    return evaluation.evaluate(model, data, fold, protocol, seed, optimiser, space)


# %%
points = results.grid(
    folds, protocol=["paper"], seed=range(seeds), n_trials=[n_trials], n_epochs=[n_epochs]
)
cuckoos = results.run("cuckoo_soconvesn", cuckoo, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Beside the other optimisers
#
# We read the other optimisers' stored results on the same folds. A comparison is fair only if their
# trials had the same limit on epochs as ours, so we keep only those that did.

# %%
stored = results.read("optimisers")
comparable = (stored.protocol == "paper") & (stored.seed < seeds) & (stored.n_epochs == n_epochs)
others = stored[comparable].merge(pd.DataFrame(folds))
table = pd.concat([others, cuckoos.assign(method="cuckoo search")])
rows_of = dict(list(table.groupby(["dataset", "method"], sort=False)))
leads = {
    (name, method): evaluation.compare(rows_of[name, "cuckoo search"], rows)
    for (name, method), rows in rows_of.items()
    if method != "cuckoo search"
}

# %% tags=["hide-input"]
for name in dataset_names:
    title = report.literal(report.title(name))
    lines = [
        {
            "optimiser": method,
            "accuracy": f"{evaluation.accuracy(rows)}",
            "lead of cuckoo search": f"{leads[name, method]:+z.1f}"
            if (name, method) in leads
            else "–",
            "epochs per fold": round(rows["trial_epochs"].map(sum).mean()),
            "seeds": rows.seed.nunique(),
        }
        for (dataset, method), rows in rows_of.items()
        if dataset == name
    ]
    report.table(
        pd.DataFrame(lines),
        None,
        f"""Accuracy on {title} in %, and the lead of cuckoo search over each optimiser in points.
        Brackets give 95% intervals over test subjects. The epochs are summed over all trials.""",
    )
    if lead := leads.get((name, "PBT")):
        report.say(
            f"""On {title}, the accuracy of cuckoo search minus that of PBT is {lead:+z.1f} points,
            which is {"no" if lead.low <= 0 <= lead.high else "a"} clear difference."""
        )
    else:
        report.say(f"No other optimiser is stored for {title} with {n_epochs} epochs a trial.")

# %% [markdown]
# The comparison with PBT is the fairest, since both train equally long. The search spaces are
# narrow and the searches short, so there is little for any optimiser to learn. Under the paper
# protocol, a longer search also gains simply because it is scored on the test set more often.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/5_soconvesn ARGS="-p n_trials 40 -p n_jobs 4"
# ```
#
# That gives cuckoo search four times as many trials. `-p profile quick` runs a short search on one
# fold instead, with too few epochs to compare it with the other optimisers.
