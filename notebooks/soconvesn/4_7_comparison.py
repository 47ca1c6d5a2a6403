# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Beside other methods
#
# Tables 5 and 6 of {cite:t}`lee2022` set SO-ConvESN among published methods. It trails ConvESN on
# MSR-Action3D, beats it on Florence3D, and is called competitive.
#
# Figures from different papers rest on different recordings and protocols. So beside the cited rows
# we put rows that we ran ourselves, on the same splits: ConvESN, two general classifiers of time
# series that need no tuning, and [our default model](../beyond/default_model.ipynb).
#
# **In short:** when the test subjects choose nothing, the general classifiers beat every published
# form of SO-ConvESN, as we rebuilt it. Our default model scores above them, and below the paper's
# best figures.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]
peer_names = ["MiniRocket", "MultiRocket"]
n_frames = 40  # the peers need recordings of one length
seeds = 3
n_jobs = 1

# %% tags=["hide-input", "imports"]
import pandas as pd

from soesn import datasets, evaluation, preprocessing, report, results

folds = results.folds(dataset_names)
if profile == "quick":
    dataset_names, folds = dataset_names[:1], results.folds(dataset_names[:1])[:1]
    peer_names, seeds = peer_names[:1], min(seeds, 1)

# %% [markdown]
# ## The peers
#
# MiniRocket {cite:p}`dempster2021` and MultiRocket {cite:p}`tan2021` apply thousands of fixed
# convolutions and fit a ridge classifier. We use aeon's versions with their defaults, on the same
# preprocessed joints, stretched to one length. They choose nothing on the test subjects, so their
# scores are strict ones.


# %%
def peer(dataset, fold, seed, method, n_frames):
    from aeon.classification import convolution_based

    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    panel = preprocessing.to_panel(data.X, data.skeleton, n_frames)
    model = getattr(convolution_based, f"{method}Classifier")(random_state=seed)
    predicted = model.fit(panel[train], data.y[train]).predict(panel[test])
    return evaluation.outcome(data.subset(test), predicted)


points = results.grid(folds, seed=range(seeds), method=peer_names, n_frames=[n_frames])
peers = results.run("peers", peer, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# ## Tables 5 and 6
#
# The other rows of ours come from [the baseline](4_7_baseline.ipynb) and
# [the optimisers](4_7_optimisers.ipynb). Our ConvESN is SO-ConvESN with random reservoirs and
# nothing else changed, so we show both at the same fixed setting. It is not the code of
# {cite:t}`ma2017`.

# %%
searches, ablations = results.read("optimisers"), results.read("ablations")
searches = searches[searches.seed <= searches[searches.method == "ASHA"].seed.max()]
variants = dict(list(ablations.groupby("variant")))
ours = {
    "SO-ConvESN": results.read("baseline"),
    **{f"SO-ConvESN-{m}": searches[searches.method == m] for m in ("PBT", "BO", "ASHA")},
    "SO-ConvESN, fixed setting": variants["as published"],
    "ConvESN": variants["random reservoirs"],
    "The CNN with no reservoir": variants["no reservoir"],
    **{name: rows.assign(protocol="strict") for name, rows in peers.groupby("method")},
    "Logistic regression": results.read("simple_baseline").assign(protocol="strict"),
    "Our default model": results.read("default_model").assign(protocol="strict"),
}


def select(method, dataset, protocol):
    rows = ours[method].merge(pd.DataFrame(folds))
    return rows[(rows.dataset == dataset) & (rows.protocol == protocol)]


# %% tags=["hide-input"]
paper = report.published["lee_loo"]
titles = {name: report.title(name) for name in dataset_names}
labels = {"msr_action3d": "Table 5", "florence3d": "Table 6"}
citations = {"msr_action3d": paper["table5"], "florence3d": paper["table6"]}
for name, title in titles.items():
    cited = dict(citations.get(name, {}))
    for method, value in paper["table4"].get(name, {}).items():
        cited["SO-ConvESN" if method == "baseline" else f"SO-ConvESN-{method}"] = value
    table = pd.DataFrame({"Cited": pd.Series(cited, dtype=float).sort_values()})
    for method in ours:
        for protocol in ("paper", "strict"):
            if len(rows := select(method, name, protocol)):
                table.loc[method, f"Ours, {protocol} protocol"] = f"{evaluation.accuracy(rows)}"
    report.table(
        table.rename_axis("Method"),
        labels.get(name),
        f"""{report.literal(title)}, accuracy in %. “Cited” is copied from Lee & Loo's table, which
        gives each source; we did not run those. Ours have 95% intervals over test subjects.""",
    )

# %% [markdown]
# Our ConvESN is below its cited figures too, so part of the distance may lie in details that we do
# not know. On Florence3D, the choice of protocol moves a score further than the choice of optimiser
# does.
#
# The default model is not the paper's, so it plays no part in the verdicts. We designed it knowing
# these two datasets, and its lead over the peers may be a little kind.
#
# ## Verdicts
#
# For ConvESN, the test is the paired difference at the fixed setting, under the paper protocol, in
# the direction that the paper gives for each dataset.
#
# We call SO-ConvESN competitive on a dataset if its best published form, tuned by ASHA, comes
# within two points of the better peer. It gets the paper protocol, and the peers do not, which
# favours it.

# %% tags=["remove-input"]
if judged := [name for name in dataset_names if name in labels]:
    pair = ["SO-ConvESN, fixed setting", "ConvESN"]
    lead, claimed, asha, rival = {}, {}, {}, {}
    for name in judged:
        sorn, random = (select(method, name, "paper") for method in pair)
        lead[name] = evaluation.compare(sorn, random)
        claimed[name] = lead[name] if name == "florence3d" else evaluation.compare(random, sorn)
        asha[name] = evaluation.accuracy(select("SO-ConvESN-ASHA", name, "paper")).mean
        rival[name] = max(evaluation.accuracy(select(p, name, "strict")).mean for p in peer_names)
    report.verdict(
        "versus-convesn",
        report.judge_difference(claimed),
        f"""SO-ConvESN minus ConvESN is
        {report.on_each(judged, lambda name: f"{lead[name]:+.1f} points")}.""",
        based_on=[peers, ablations],
    )
    report.verdict(
        "competitive",
        report.judge_accuracy(asha, rival),
        f"""Tuned by ASHA on the test subjects, it scores
        {report.on_each(judged, lambda name: f"{asha[name]:.1f}%")}. With no tuning, the better of
        {" and ".join(peer_names)} scores
        {report.on_each(judged, lambda name: f"{rival[name]:.1f}%")}.""",
        based_on=[peers, searches],
    )

# %% [markdown]
# ## Rerun this page
#
# The peers need aeon, which `make test` installs. It compiles for about half a minute on first use.
#
# ```bash
# make run NB=soconvesn/4_7_comparison ARGS="-p n_frames 64"
# ```
