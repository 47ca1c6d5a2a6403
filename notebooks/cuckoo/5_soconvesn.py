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
# The model follows [the literal reading](../soconvesn/4_7_readings.ipynb) of Lee & Loo.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
n_trials = 10
n_epochs = 64
seeds = 1
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import pandas as pd

from soesn import (
    CuckooSampler,
    SOConvESNClassifier,
    datasets,
    evaluation,
    plots,
    report,
    results,
    search,
)

plots.use_style()
folds = results.folds(dataset_names)
if profile == "quick":
    dataset_names, folds = dataset_names[:1], results.folds(dataset_names[:1])[:1]
    n_trials, n_epochs, seeds = min(n_trials, 7), min(n_epochs, 3), min(seeds, 1)

# %% [markdown]
# ## At equal cost
#
# `SamplerSearch` lets any Optuna sampler tune the CNN. Ten trials of 64 epochs cost what
# population-based training (PBT) and random search cost there. With five nests, that is a random
# start and then five moves: a short search, but it is the budget that the others had.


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


points = results.grid(
    folds, protocol=["paper"], seed=range(seeds), n_trials=[n_trials], n_epochs=[n_epochs]
)
cuckoos = results.run("cuckoo_soconvesn", cuckoo, points, n_jobs, varies=["accuracy"])

# %%
stored = results.read("optimisers")
others = stored[stored.seed < seeds].merge(pd.DataFrame(folds))
bo = others.method == "BO"  # Each seed has only some of the paper's runs, and is named for them.
others.loc[bo, "method"] = "BO-" + others["size"][bo].astype(str)
table = pd.concat([others, cuckoos.assign(method="cuckoo")])
rows = dict(list(table.groupby(["dataset", "protocol", "method"], sort=False)))

# %% tags=["hide-input"]
titles = {name: report.title(name) for name in dataset_names}
for name, title in titles.items():
    report.table(
        pd.DataFrame(
            {
                "Method": method,
                "Epochs a fold": round(rows[name, "paper", method]["trial_epochs"].map(sum).mean()),
                "Paper protocol": f"{evaluation.accuracy(rows[name, 'paper', method])}",
                "Strict protocol": f"{evaluation.accuracy(rows[name, 'strict', method])}",
            }
            for method in table[table.dataset == name].method.unique()
        ),
        None,
        f"{report.literal(title)}: accuracy in %, with 95% intervals over test subjects.",
    )

# %% [markdown]
# The fair test is against the two optimisers that spend the same, paired on the same people.

# %% tags=["hide-input"]
leads = pd.DataFrame(
    {"against": f"{method}, {titles[name]}", "protocol": f"{protocol} protocol"}
    | evaluation.compare(rows[name, protocol, "cuckoo"], theirs)._asdict()
    for (name, protocol, method), theirs in rows.items()
    if method in ("random", "PBT")
)
if len(leads):
    fig, ax = plt.subplots(figsize=(7, 3))
    label = "points by which cuckoo search leads"
    plots.intervals(leads, "against", "protocol", ax, value="mean", xlabel=label)
    ax.axvline(0, color="black", lw=1)
    plots.legend_below(fig)
    report.figure(
        fig,
        None,
        f"""Of {len(leads)} paired 95% intervals, {(leads.low > 0).sum()} favour cuckoo search,
        {(leads.high < 0).sum()} favour the other method, and the rest include zero.""",
        alt="Cuckoo search's lead over random search and PBT, as dots with intervals.",
    )

# %% [markdown]
# Cuckoo search does about as well as random search here. The spaces are narrow and the budget is
# short, so there is little for any optimiser to learn.
#
# ## Rerun this page
#
# ```bash
# make run NB=cuckoo/5_soconvesn ARGS="-p n_trials 40 -p n_jobs 4"
# ```
