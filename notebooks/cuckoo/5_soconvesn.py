# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 Cuckoo search on SO-ConvESN
#
# {cite:t}`tong2022` close by proposing cuckoo search for other models of activity recognition. We
# have one at hand. So we add it to [Lee & Loo's comparison](../soconvesn/4_7_optimisers.ipynb) of
# optimisers, with the same spaces, folds and seeds. The search here is
# [our adaptive cuckoo](2_cuckoo_search.ipynb), not the paper's algorithm, and it gets no verdict.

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
# ## At equal cost
#
# `SamplerSearch` lets any Optuna sampler tune the CNN. Ten trials of 64 epochs cost what
# population-based training (PBT) costs there. With five nests, that is a random
# start and then five moves: a short search, but it is the budget that PBT had.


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

# %%
stored = results.read("optimisers")
others = stored[stored.seed < seeds].merge(pd.DataFrame(folds))
table = pd.concat([others[others.protocol == "paper"], cuckoos.assign(method="cuckoo")])
rows = dict(list(table.groupby(["dataset", "method"], sort=False)))

# %% tags=["hide-input"]
for name in dataset_names:
    lines = [
        {
            "Method": method,
            "Epochs a fold": round(runs["trial_epochs"].map(sum).mean()),
            "Accuracy": f"{evaluation.accuracy(runs)}",
            "Cuckoo search's lead": f"{evaluation.compare(rows[name, 'cuckoo'], runs):+z.1f}"
            if method != "cuckoo"
            else "–",
        }
        for (dataset, method), runs in rows.items()
        if dataset == name
    ]
    report.table(
        pd.DataFrame(lines),
        None,
        f"""{report.literal(report.title(name))}: accuracy in % under the paper protocol, and paired
        differences in points, with 95% intervals over test subjects. Every method is shown for
        {seeds} seed{"s" * (seeds > 1)}.""",
    )

# %% [markdown]
# The fair comparison is with PBT, which spends the same. The spaces are narrow and the budget is
# short, so there is little for any optimiser to learn. Under this protocol a search also gains
# simply by being scored on the test set more often.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/5_soconvesn ARGS="-p n_trials 40 -p n_jobs 4"
# ```
