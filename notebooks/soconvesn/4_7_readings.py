# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Does the result depend on how the paper is read?
#
# We rebuilt SO-ConvESN from the text of {cite:t}`lee2022`, and in several places that text can be
# read in two ways. If our accuracy falls short of theirs, the cause may be that we chose the wrong
# way. So on this page we do not choose. We run every combination of the six choices that matter
# most, and then try the other choices one at a time.
#
# We call one combination a *reading* of the paper.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
n_epochs = None
longer_epochs = None  # for the variant that trains as long as ConvESN
thresholds = None  # for the recurrence measures
asha_configurations = None
seeds = None
n_jobs = 1

# %%
from dataclasses import replace
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import SOConvESNClassifier, datasets, evaluation, plots, report, results, rqa, search

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["florence3d"])
n_epochs = pick(n_epochs, paper=64, quick=2)
longer_epochs = pick(longer_epochs, paper=300, quick=4)
thresholds = pick(thresholds, paper=[0.1, 0.3, 1.0], quick=[1.0])
asha_configurations = pick(asha_configurations, paper=64, quick=2)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] < 2]

# %% [markdown]
# ## Six choices
#
# | Choice | First way | Second way |
# |---|---|---|
# | Distance | Euclidean | squared |
# | Pruning | idle nodes are pruned | none |
# | Padding | zeros, up to the longest recording | none |
# | Eq. 11 | one range for all the weights | one range for each coordinate |
# | Origin | the hips in each frame | one point for the whole recording |
# | Mean pose | kept | removed |
#
# The text calls [SORN's](3_2_1_sorn.ipynb) distance Euclidean, but Eq. 4 prints a square, with
# which the same vigilance allows far fewer nodes. SORN is said to prune nodes that have no edge,
# and also to stop at $N$ nodes, which pruning often keeps it from reaching. §4.2 pads the
# recordings, and does not say whether the CNN then reads the padding.
#
# Eq. 11 rescales the nodes by a minimum and a maximum, without saying over what they are taken.
# The paper never mentions the mean pose, but [the public code of ConvESN](4_7_convesn.ipynb)
# removes it beside the steps that the paper lists.
#
# Of the origin, §4.2 says that "for each skeleton sequence" the authors took the average of the
# hips, and "set the origin of every frame in the skeleton sequence to this average point". That can
# well mean one point for the whole recording. Our two named readings centre each frame on its own
# hips, as ConvESN's code does.
#
# Two readings have names from the start.
#
# - The **main reading** takes the first way in every row. Where the frames run out before SORN has
#   $N$ nodes, it *tops the graph up* by passing over them again without pruning. This reading
#   follows from [three rules](../../book/gaps.md), none of which speaks of accuracy, though we
#   settled on the top-up after seeing the scores of the other readings. It is what
#   `SOConvESNClassifier.paper(...)` does by default, and what the other pages use.
# - The **literal reading** takes Eq. 4 as it is printed, and has no padding and no top-up.
#
# We cross the six choices without the top-up, which is our own addition, so as to see which
# readings reach $N$ unaided. The main reading is one more beside those.

# %%
options = {
    "distance": ["euclidean", "squared"],
    "pruning": ["idle", None],
    "pad_to": ["longest", None],
    "rescale": ["matrix", "coordinate"],
    "origin": ["frame", "recording"],
    "remove_mean_pose": [False, True],
}
choices = options | {"top_up": [True, False]}
main = {name: ways[0] for name, ways in choices.items()}
literal = main | {"distance": "squared", "pad_to": None, "top_up": False}

# %% [markdown]
# ## Every combination
#
# The CNN has one fixed setting from the paper's range. Scores follow the
# [paper protocol](../../book/protocols.md), in which the epoch is picked on the test set. Random
# reservoirs are the control. Only the padding, the origin and the mean pose affect them, so they
# have eight readings.


# %%
def paper_model(data, **settings):
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(data.name, 0.1)
    fixed = {"input_scaling": scaling, "n_filters": 128, "learning_rate": 0.002}
    return SOConvESNClassifier.paper(data.skeleton, **fixed | settings)


def score(dataset, fold, seed, **settings):
    data = datasets.load(dataset)
    return evaluation.evaluate(paper_model(data, **settings), data, fold, "paper", seed)


# %%
inputs = {name: options[name] for name in ["pad_to", "origin", "remove_mean_pose"]}
sorn_readings = [main, *results.grid(top_up=False, **options)]
readings = results.grid(sorn_readings, reservoir="sorn")
readings += results.grid(reservoir="random", **inputs)
runs = results.grid(folds, seed=range(seeds), n_epochs=n_epochs)
points = [run | reading for reading in readings for run in runs]
crossed = results.run("readings", score, points, n_jobs, varies=["accuracy"])

# %% [markdown]
# We describe a reading by a flag for each choice, which is true where it takes the second way.
# `curve` has a row for each dataset and reading, with its mean accuracy and that of its control.


# %%
def flagged(table):
    """The table with each choice as a flag: does the row take the second way?"""
    present = [name for name in choices if name in table]
    return table.assign(**{c: [way == choices[c][1] for way in table[c]] for c in present})


def mean_accuracy(rows, by):
    return 100 * flagged(rows).groupby(["dataset", *by]).accuracy.mean()


grown, random = crossed.query("reservoir == 'sorn'"), crossed.query("reservoir == 'random'")
curve = mean_accuracy(grown, choices).reset_index()
curve = curve.join(mean_accuracy(random, inputs).rename("control"), on=["dataset", *inputs])
curve = curve.sort_values(["dataset", "accuracy"], ignore_index=True)
curve["place"] = curve.groupby("dataset").cumcount() + 1

# %% tags=["hide-input"]
SECOND_WAYS = {
    "distance": "squared distance",
    "pruning": "no pruning",
    "pad_to": "no padding",
    "rescale": "Eq. 11 by coordinate",
    "origin": "one origin a recording",
    "remove_mean_pose": "mean pose removed",
}
table4 = report.published["lee_loo"]["table4"]
curves = {name: curve[curve.dataset == name] for name in dataset_names}


def matching(table, reading):
    """The rows of a flagged table that follow a reading."""
    flags = flagged(pd.DataFrame([reading], dtype=object))
    return table.merge(flags[[name for name in flags if name in table]])


def draw_curve(name):
    rows = curves[name]
    fig, (top, bottom) = plt.subplots(2, figsize=(7.5, 4.6), sharex=True, height_ratios=[2.2, 1])
    kinds = {"accuracy": "SORN", "control": "random reservoirs"}
    dots = rows.melt("place", list(kinds), "reservoir", "score").replace({"reservoir": kinds})
    look = {"palette": [plots.COLOURS[0], plots.COLOURS[-1]], "markers": ["o", "X"], "s": 24}
    sns.scatterplot(dots, x="place", y="score", hue="reservoir", style="reservoir", ax=top, **look)
    if name in table4:
        line = {"color": "#333333", "lw": 1}
        top.axhline(table4[name]["baseline"], ls="--", label="published, by hand", **line)
        top.axhline(table4[name]["ASHA"], ls=":", label="published, with ASHA", **line)
    named = {"literal reading": (literal, 3), "main reading": (main, 2)}
    for label, (reading, colour) in named.items():
        place = matching(rows, reading).place.item()
        for ax in (top, bottom):
            ax.axvline(place, color=plots.COLOURS[colour], lw=5, alpha=0.4, zorder=0, label=label)
    taken = rows.melt("place", list(options), "choice").query("value")
    taken["choice"] = pd.Categorical(taken.choice.map(SECOND_WAYS), SECOND_WAYS.values())
    sns.scatterplot(taken, x="place", y="choice", marker="s", s=26, color="#333333", ax=bottom)
    top.set(ylabel="accuracy (%)", title=plots.literal(report.title(name)))
    bottom.set(
        xlabel="readings, from the least accurate to the most", ylabel=None, ylim=(5.6, -0.6)
    )
    plots.legend_below(fig, ncols=3)
    report.figure(
        fig,
        None,
        f"""A specification curve for {report.literal(report.title(name))}. Each column is one
        reading, and its squares mark the choices that it makes in the second way. Only the main
        reading tops its reservoirs up.
        The accuracy runs from {rows.accuracy.min():.1f}% to {rows.accuracy.max():.1f}%.""",
        alt="The accuracy of every reading in rising order, above a grid that marks its choices.",
    )


for name in dataset_names:
    draw_curve(name)


# %% tags=["remove-input"]
def on_each(finding):
    return report.on_each(dataset_names, finding)


def accuracy_of(reading):
    return on_each(lambda name: f"{matching(curves[name], reading).accuracy.item():.1f}%")


between_seeds = flagged(grown).groupby(["dataset", *choices, "seed"]).accuracy.mean()
seed_sd = 100 * np.sqrt(
    between_seeds.groupby(["dataset", *choices]).var().groupby("dataset").mean()
)
ahead = (curve.accuracy > curve.control).groupby(curve.dataset).sum()
report.say(
    f"""The literal reading scores {accuracy_of(literal)}. The main reading scores
    {accuracy_of(main)}. Counted from the least accurate, it is in place
    {on_each(lambda name: matching(curves[name], main).place.item())}. SORN is more accurate
    than its random control in
    {on_each(lambda name: f"{ahead[name]} of {len(curves[name])} readings")}."""
)
if seeds > 1:
    report.say(
        f"""Each dot is a mean of {seeds} seeds. The standard deviation between seeds is
        {on_each(lambda name: f"{seed_sd[name]:.1f} points")}, so neighbouring readings cannot be
        told apart."""
    )

# %% [markdown]
# A reading that suits one dataset need not suit the other. The slider goes from the reading that is
# least accurate on average to the one that is most accurate, in steps of four places.

# %% tags=["hide-input"]
side_by_side = curve.pivot(index=list(choices), columns="dataset", values="accuracy")
ranked = side_by_side.mean(axis=1).sort_values().index[::4]
titled_curve = curve.assign(title=curve.dataset.map(report.title).map(plots.literal))
figures = {}
for flags in ranked:
    fig, ax = plt.subplots(figsize=(6.5, 1.7))
    dots = {"x": "accuracy", "y": "title", "jitter": False, "ax": ax}
    sns.stripplot(titled_curve, color=plots.COLOURS[-1], alpha=0.4, **dots)
    chosen = titled_curve[(titled_curve[list(choices)] == flags).all(axis=1)]
    sns.stripplot(chosen, color=plots.COLOURS[1], size=10, zorder=4, **dots)
    ax.set(xlabel="accuracy (%)", ylabel=None)
    ways = [SECOND_WAYS[choice] for choice, taken in zip(options, flags, strict=False) if taken]
    scores = " and ".join(f"{row.accuracy:.1f}% on {row.title}" for row in chosen.itertuples())
    name = ", ".join(ways) or ("the first ways, no top-up" if flags[-1] else "the main reading")
    figures[f"{name[0].upper()}{name[1:]}: {scores}."] = fig
report.slider(figures, "The large dots are one reading, and the grey ones are all the others.")

# %% [markdown]
# ## Which choices matter?
#
# For each choice we compare the half of the readings that take the second way with the half that
# take the first. The two halves agree in everything else, and are scored on the same people.


# %%
def effect(rows, choice):
    runs = flagged(rows).assign(seed=range(len(rows)))  # every run counts as a repeat of its fold
    return evaluation.compare(runs[runs[choice]], runs[~runs[choice]])


unaided = grown[flagged(grown).top_up]  # the flag marks the second way: no top-up
effects = pd.DataFrame(
    {"dataset": name, "choice": choice, **effect(rows, choice)._asdict()}
    for choice in options
    for name, rows in unaided.groupby("dataset", sort=False)
)

# %% tags=["hide-input"]
titled = effects.assign(
    dataset=effects.dataset.map(report.title), way=effects.choice.map(SECOND_WAYS)
)
fig, ax = plt.subplots(figsize=(7, 3.3))
plots.intervals(titled, "way", "dataset", ax, value="mean", xlabel="change in accuracy (points)")
ax.axvline(0, color="#333333", lw=1)
plots.legend_below(fig)
largest = titled.loc[titled["mean"].abs().groupby(effects.dataset, sort=False).idxmax()]
report.figure(
    fig,
    None,
    "What the second way changes, on average over the other five choices, with 95% intervals over "
    "the test subjects. "
    + " ".join(
        f"On {report.literal(row.dataset)} the largest effect is that of “{row.way}”, which "
        f"{'gains' if row.mean > 0 else 'loses'} {abs(row.mean):.1f} points."
        for row in largest.itertuples()
    ),
    alt="The effect of each of six choices on each dataset, as a dot on its interval.",
)

# %% [markdown]
# These averages are small beside the range of the curves, because the choices interact: what one
# gains depends on how the others are made.
#
# ## Which readings agree with the paper's other facts?
#
# The paper reports more than accuracies. Its reservoirs have $N$ neurons, and §4.5 gives the
# longest diagonal line $L_\mathrm{max}$ and the laminarity LAM of one body part's
# [recurrence plot](3_2_2_recurrence.ipynb). The authors' own reading must give all three.
#
# We count the neurons in every fold. For the recurrence measures we take the right arm in the first
# fold's training recordings, joined end to end. The paper does not state its threshold, so we try
# several.


# %%
def reservoir_sizes(dataset, fold, **reading):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[fold][0])
    graphs = paper_model(data, **reading).make_encoder(seed=0).fit(train.X).sorns_.values()
    return {
        "stated": max(sorn.n_nodes for sorn in graphs),
        "neurons": [len(sorn.centroids_) for sorn in graphs],
        "edges": [sorn.edges_.sum() // 2 for sorn in graphs],
    }


def recurrences(dataset, thresholds, **reading):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    encoder = paper_model(data, **reading).make_encoder(seed=0).fit(train.X)
    inputs = encoder.inputs(train.X)["right_arm"]
    states = np.concatenate(encoder.reservoirs_["right_arm"].run_all(inputs))
    return [{"n_states": len(states), **rqa(states, tau).as_dict()} for tau in thresholds]


# %%
graphs = [name for name in choices if name != "rescale"]  # Eq. 11 acts on the finished graph
graph_readings = [reading for reading in sorn_readings if reading["rescale"] == "matrix"]
points = [fold | {name: each[name] for name in graphs} for each in graph_readings for fold in folds]
sizes = results.run("reading_sizes", reservoir_sizes, points, n_jobs)

points = results.grid(sorn_readings, dataset=dataset_names, thresholds=[thresholds])
measures = results.run("reading_recurrences", recurrences, points, n_jobs)

# %% [markdown]
# A reading agrees on $N$ if every reservoir of every fold reaches it. It agrees on $L_\mathrm{max}$
# if that is at least the published value at some threshold, since a lower threshold could then
# bring it down to that value. It agrees on LAM if that comes within 0.0001 of the published value,
# or passes it.

# %%
stated = report.published["lee_loo"]["reservoir"]
sizes["N"] = sizes.neurons.map(min) == sizes.stated
measures["L_max"] = measures.l_max >= measures.dataset.map(stated["l_max"])
measures["LAM"] = measures.lam >= measures.dataset.map(stated["lam"]) - 0.0001

on_size = flagged(sizes).groupby(["dataset", *graphs])["N"].all()
on_plot = flagged(measures).groupby(["dataset", *choices])[["L_max", "LAM"]].any()
facts = curve.join(on_size, on=["dataset", *graphs]).join(on_plot, on=["dataset", *choices])
facts["all three"] = facts[["N", "L_max", "LAM"]].all(axis=1)

# %% tags=["remove-input"]
agreeing = facts[facts["all three"]]
counts = (
    facts.groupby("dataset", sort=False)[["N", "L_max", "LAM", "all three"]]
    .sum()
    .loc[dataset_names]
)
spans = agreeing.groupby("dataset").accuracy.agg(
    lambda each: f"{each.min():.1f} to {each.max():.1f}"
)
report.table(
    counts.assign(**{"Accuracy of those (%)": spans})
    .rename(index=report.title)
    .rename_axis("Dataset"),
    None,
    f"How many of the {len(facts) // len(dataset_names)} readings agree with each reported fact.",
)


def shared_ways(rows):
    """The choices on which all these readings agree, in words."""
    ways = {
        "distance": ["the Euclidean distance", "the squared distance"],
        "pruning": ["pruning", "no pruning"],
        "pad_to": ["padding", "no padding"],
    }
    agreed = [choice for choice in ways if rows[choice].nunique() == 1]
    return " and ".join(ways[choice][int(rows[choice].iloc[0])] for choice in agreed)


unaided_facts = facts[facts.top_up]
needs = {fact: shared_ways(unaided_facts[unaided_facts[fact]]) for fact in ("N", "L_max")}
symbols = {"N": "$N$", "L_max": "$L_\\mathrm{max}$"}
sentences = [
    f"Without the top-up, every reading that agrees on {symbols[fact]} has {ways}."
    for fact, ways in needs.items()
    if ways
]
of_main = matching(facts, main).set_index("dataset")[["N", "L_max", "LAM"]].sum(axis=1)
agreed = on_each(lambda name: f"{of_main[name]} of the three facts")
sentences.append(f"The main reading agrees with {agreed}.")
report.say(" ".join(sentences))

# %% [markdown]
# ## The other choices, one at a time
#
# We try each remaining choice on two readings. One is the main reading. The other is the
# *kindest*: the most accurate of the curve above, on each dataset.

# %%
best = curve.groupby("dataset").tail(1).set_index("dataset")
kindest = {
    name: {choice: ways[int(best[choice][name])] for choice, ways in choices.items()}
    for name in dataset_names
}


# %%
def rearranged(body, parts):
    """The skeleton under another reading of the body parts."""
    if parts == "three joints a limb":
        limbs = ["left_arm", "right_arm", "left_leg", "right_leg"]
        return replace(body, **{limb: getattr(body, limb)[:3] for limb in limbs})
    if parts == "head in the trunk":
        return replace(body, trunk=body.trunk + body.head, head=())
    if parts == "three hips":
        return replace(body, hips=sorted({*body.hips, body.trunk[0]}))
    return body


def score_variant(dataset, fold, seed, settings, parts="usual", shuffled=False):
    data = datasets.load(dataset)
    train, test = data.splits()[fold]
    if shuffled:
        train = np.random.default_rng(seed).permutation(train)
    n_neurons = 9 * len(data.skeleton.left_arm)  # N stays as the paper states it
    data = replace(data, skeleton=rearranged(data.skeleton, parts))
    model = paper_model(data, n_neurons=n_neurons, **settings)
    return evaluation.evaluate(model, data, (train, test), "paper", seed)


# %%
longer = {"n_epochs": longer_epochs}
variants = {
    "Eq. 11 takes one range for each node": {"settings": {"rescale": "node"}},
    "Every node with no edge is pruned": {"settings": {"pruning": "all"}},
    "Edges have a direction": {"settings": {"directed": True}},
    "SORN sees the recordings shuffled": {"shuffled": True},
    "The head is part of the trunk": {"parts": "head in the trunk"},
    "The spine is a third hip": {"parts": "three hips"},
    "A limb has three joints": {"parts": "three joints a limb"},
    "Training is as long as ConvESN's": {"settings": longer},
}
already_so = [("msr_action3d", "three hips"), ("florence3d", "three joints a limb")]
bases = {"main": dict.fromkeys(dataset_names, main), "kindest": kindest}

labels, points = [], []
for base, (label, variant) in product(bases, variants.items()):
    for run in results.grid(folds, seed=range(seeds)):
        if (run["dataset"], variant.get("parts")) not in already_so:
            usual = bases[base][run["dataset"]] | {"n_epochs": n_epochs}
            points.append(run | variant | {"settings": usual | variant.get("settings", {})})
            labels.append({"base": base, "variant": label})
single = results.run("reading_variants", score_variant, points, n_jobs, varies=["accuracy"])
single = single.join(pd.DataFrame(labels))

# %% tags=["hide-input"]
HIDDEN = "The CNN has a hidden layer"
deeper = results.read("hidden_layer").merge(pd.DataFrame(runs))
changed = pd.concat([single, deeper.assign(base="main", variant=HIDDEN)])
changes = {label: {} for label in changed.variant}
for (name, base, label), rows in changed.groupby(["dataset", "base", "variant"], sort=False):
    unpruned = main | {"pruning": None, "top_up": False}
    reading = unpruned if label == HIDDEN else bases[base][name]
    reference = matching(flagged(grown[grown.dataset == name]), reading)
    changes[label][report.title(name), base] = f"{evaluation.compare(rows, reference):+z.1f}"
in_order = list(product(map(report.title, dataset_names), bases))
report.table(
    pd.DataFrame(changes).T[in_order].rename_axis("Change"),
    None,
    """Points gained over each of the two readings, with 95% intervals over the test subjects. A
    dataset has no entry for a choice that it follows already. The hidden layer is trained on
    [ConvESN's page](4_7_convesn.ipynb), and measured against the main reading with no pruning.""",
)
by_variant = 100 * changed.groupby(["dataset", "base", "variant"]).accuracy.mean()
report.say(
    f"""The most accurate of all these variants scores
    {on_each(lambda name: f"{by_variant[name].max():.1f}%")}, with no search."""
)

# %% [markdown]
# ## What gap remains?
#
# The paper's best figures come from a search by ASHA. [A later page](4_7_optimisers.ipynb) runs it
# on the main reading, and here we run it on the kindest.
#
# The kindest reading was picked on the test set, and so are the trial and the epoch.
# Its score is thus generous, and no estimate for new people.


# %%
def tune_by_asha(dataset, fold, protocol, seed, reading, settings, n_configurations, n_epochs):
    """`reading` is only the name under which the table lists these settings."""
    data = datasets.load(dataset)
    spaces = report.published["lee_loo"]["search_spaces"]
    space = spaces.get(dataset, spaces["msr_action3d"])
    space = space | {"learning_rate": tuple(space["learning_rate"])}
    asha = search.ASHA(n_configurations=n_configurations, n_epochs=n_epochs)
    model = paper_model(data, **settings)
    return evaluation.evaluate(model, data, fold, protocol, seed, asha, space)


# %%
points = [
    run | {"reading": "kindest", "settings": kindest[run["dataset"]], "protocol": "paper"}
    for run in results.grid(runs, n_configurations=asha_configurations)
]
searches = results.run("reading_searches", tune_by_asha, points, n_jobs, varies=["accuracy"])
on_main = results.read("optimisers").query("method == 'ASHA' and dataset in @dataset_names")
searches = pd.concat([on_main.assign(reading="main"), searches])

# %% tags=["remove-input"]
tuned = {
    key: evaluation.accuracy(rows)
    for key, rows in searches.groupby(["dataset", "reading", "protocol"], sort=False)
}
columns = {}
for name in dataset_names:
    published = {"Published": f"{table4[name]['ASHA']:.2f}"} if name in table4 else {}
    columns[report.title(name)] = published | {
        f"The {reading} reading, {protocol} protocol": f"{interval}"
        for (dataset, reading, protocol), interval in tuned.items()
        if dataset == name
    }
report.table(
    pd.DataFrame(columns),
    None,
    f"""Accuracy in % after a search by ASHA, as a mean of {seeds} seeds. The intervals say how far
    it might move with other people. The published figures are for these same people, so it is the
    means that should be compared with them.""",
)
lines = []
for name in dataset_names:
    ways = [f"“{SECOND_WAYS[choice]}”" for choice in options if best[choice][name]]
    line = f"""- On {report.literal(report.title(name))}, the kindest reading departs from the
        main one in {len(ways)} of the six choices{": " * bool(ways)}{", ".join(ways)}."""
    if name in table4:
        gap = table4[name]["ASHA"] - tuned[name, "kindest", "paper"].mean
        side = "below" if gap > 0 else "above"
        line += f" With ASHA it ends {abs(gap):.1f} points {side} the published figure."
    if not matching(facts[facts.dataset == name], kindest[name])["N"].item():
        line += " Some of its reservoirs have fewer neurons than the paper states."
    lines.append(" ".join(line.split()))
report.say("\n".join(lines))

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment gives its cost from nothing. The quick profile runs every reading
# on two folds, for two epochs.
#
# ```bash
# make run NB=soconvesn/4_7_readings ARGS="-p profile quick"
# ```
