# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.7 Does the result depend on how the paper is read?
#
# We rebuilt [SO-ConvESN](3_1_framework.ipynb) from the text of {cite:t}`lee2022`, and in several
# places that text can be read in two ways. Where our accuracy falls short of theirs, we may have
# chosen the wrong way. So on this page we run every combination of six such choices, and then try
# the remaining choices one at a time.
#
# We call one combination of choices a *reading* of the paper.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # None takes the profile's value, below
n_epochs = None
longer_epochs = None  # for the variant that trains as long as ConvESN
thresholds = [0.1, 0.3, 1.0]  # for the recurrence measures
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
asha_configurations = pick(asha_configurations, paper=64, quick=2)
seeds = pick(seeds, paper=2, quick=1)
folds = results.folds(dataset_names)
if profile == "quick":
    folds = [point for point in folds if point["fold"] == 0]

# %% [markdown]
# ## Six choices
#
# Three of the choices concern the preprocessing. The other three concern [SORN](3_2_1_sorn.ipynb),
# the algorithm that grows a graph of typical poses, whose $N$ nodes become the neurons of a
# reservoir.
#
# | Choice | The default | The alternative |
# |---|---|---|
# | SORN's distance | Euclidean | squared |
# | Pruning | unused nodes with no edge are removed | none |
# | Padding | zeros, up to the longest recording | none |
# | Rescaling (Eq. 11) | one range for all the weights | one range for each coordinate |
# | Origin | the hips in each frame | one point for the whole recording |
# | Mean pose | kept | removed |
#
# - **Distance.** The text calls it Euclidean, but Eq. 4 prints its square. With the square, far
#   fewer poses count as new, so SORN grows fewer nodes.
# - **Pruning.** SORN is said to remove nodes that have no edge, and also to stop at $N$ nodes. With
#   pruning it often fails to reach $N$.
# - **Padding.** §4.2 pads the recordings to one length. It does not say whether the convolutional
#   network (CNN) then reads the padding.
# - **Rescaling.** Eq. 11 turns the nodes into input weights, using a minimum and a maximum. It does
#   not say over which values they are taken.
# - **Origin.** §4.2 says that "for each skeleton sequence" the authors took the average of the
#   hips, and "set the origin of every frame in the skeleton sequence to this average point". That
#   may well mean one point for the whole recording. By default we centre each frame on its own
#   hips, as [the public code of ConvESN](4_7_convesn.ipynb), the paper's predecessor, does.
# - **Mean pose.** The paper never mentions subtracting each recording's mean pose. But ConvESN's
#   code does so, along with the steps that the paper lists.
#
# We name two of the readings.
#
# - The **main reading** takes the default in every row. It also adds a *top-up*: if the frames run
#   out before SORN has $N$ nodes, SORN passes over them again without pruning. This reading follows
#   from [three rules](../../book/gaps.md), none of which refers to accuracy, although we settled on
#   the top-up after seeing the scores of the other readings. It is what
#   `SOConvESNClassifier.paper(...)` does by default, and what the other pages use.
# - The **literal reading** takes Eq. 4 as it is printed, and has no padding and no top-up.
#
# The top-up is our own addition. So we run the 64 combinations without it, which shows which of
# them reach $N$ nodes by themselves. The main reading is a 65th.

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
# [paper protocol](../../book/protocols.md), in which the epoch is picked on the test set. As a
# control, we run the same model with random reservoirs in place of SORN's. Only the three
# preprocessing choices affect those, so they have eight readings.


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
# To tabulate the readings, we turn each choice into a flag that is true for the alternative. The
# table `curve` has a row for each dataset and reading, with the mean accuracy of SORN and of the
# random control.


# %%
def flagged(table):
    """The table with each choice as a flag: does the row take the alternative?"""
    present = [name for name in choices if name in table]
    flags = {name: [value == choices[name][1] for value in table[name]] for name in present}
    return table.assign(**flags)


def mean_accuracy(rows, by):
    return 100 * flagged(rows).groupby(["dataset", *by]).accuracy.mean()


grown, random = crossed.query("reservoir == 'sorn'"), crossed.query("reservoir == 'random'")
curve = mean_accuracy(grown, choices).reset_index()
curve = curve.join(mean_accuracy(random, inputs).rename("control"), on=["dataset", *inputs])
curve = curve.sort_values(["dataset", "accuracy"], ignore_index=True)
curve["place"] = curve.groupby("dataset").cumcount() + 1

# %% tags=["hide-input"]
ALTERNATIVES = {
    "distance": "squared distance",
    "pruning": "no pruning",
    "pad_to": "no padding",
    "rescale": "rescaled by coordinate",
    "origin": "one origin per recording",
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
    fig, (top, bottom) = plt.subplots(2, figsize=(6.6, 4.8), sharex=True, height_ratios=[2.2, 1])
    kinds = {"accuracy": "SORN", "control": "random reservoirs"}
    dots = rows.melt("place", list(kinds), "reservoir", "score").replace({"reservoir": kinds})
    look = {"palette": [plots.COLOURS[0], plots.COLOURS[-1]], "markers": ["o", "X"], "s": 20}
    sns.scatterplot(dots, x="place", y="score", hue="reservoir", style="reservoir", ax=top, **look)
    if name in table4:
        line = {"color": "#333333", "lw": 1}
        top.axhline(table4[name]["baseline"], ls="--", label="published, tuned by hand", **line)
        top.axhline(table4[name]["ASHA"], ls=":", label="published, best search", **line)
    named = {"literal reading": (literal, 3), "main reading": (main, 2)}
    for label, (reading, colour) in named.items():
        place = matching(rows, reading).place.item()
        for ax in (top, bottom):
            ax.axvline(place, color=plots.COLOURS[colour], lw=5, alpha=0.4, zorder=0, label=label)
    taken = rows.melt("place", list(options), "choice").query("value")
    taken["choice"] = pd.Categorical(taken.choice.map(ALTERNATIVES), ALTERNATIVES.values())
    sns.scatterplot(taken, x="place", y="choice", marker="s", s=20, color="#333333", ax=bottom)
    top.set(ylabel="accuracy (%)", title=plots.literal(report.title(name)))
    bottom.set(
        xlabel="readings, from the least accurate to the most", ylabel=None, ylim=(5.6, -0.6)
    )
    plots.legend_below(fig, ncols=3)
    report.figure(
        fig,
        None,
        f"""The accuracy of every reading on {report.literal(report.title(name))}, as a
        specification curve. Each column is one reading, and the squares below it mark where it
        takes the alternative. Only the main reading has the top-up. With SORN, the accuracy runs
        from {rows.accuracy.min():.1f}% to {rows.accuracy.max():.1f}%.""",
        alt="The accuracy of every reading in rising order, above a grid that marks its choices.",
    )


for name in dataset_names:
    draw_curve(name)


# %% tags=["remove-input"]
def on_each(finding):
    return report.on_each(dataset_names, finding)


def accuracy_of(reading):
    return on_each(lambda name: f"{matching(curves[name], reading).accuracy.item():.1f}%")


by_seed = 100 * flagged(grown).groupby(["dataset", *choices, "seed"]).accuracy.mean()
seed_variance = by_seed.groupby(["dataset", *choices]).var()
seed_sd = np.sqrt(seed_variance.groupby("dataset").mean())
ahead = (curve.accuracy > curve.control).groupby(curve.dataset).sum()
places = matching(curve, main).set_index("dataset").place
rank_of_main = len(sorn_readings) + 1 - places
report.say(
    f"""The literal reading scores {accuracy_of(literal)}. The main reading scores
    {accuracy_of(main)}. Among the {len(sorn_readings)} readings, it ranks
    {on_each(rank_of_main.get)}, where 1 is the most accurate. SORN beats random reservoirs under
    {on_each(lambda name: f"{ahead[name] or 'none'} of the readings")}."""
)
if seeds > 1:
    report.say(
        f"""Each dot is a mean of {seeds} seeds. The standard deviation between seeds is
        {on_each(lambda name: f"{seed_sd[name]:.1f} points")}, so neighbouring readings cannot be
        told apart."""
    )

# %% [markdown]
# A reading that suits one dataset need not suit the other. The slider steps through every fourth
# reading, from the least accurate on average to the most accurate.

# %% tags=["hide-input"]
side_by_side = curve.pivot(index=list(choices), columns="dataset", values="accuracy")
ranked = side_by_side.mean(axis=1).sort_values().index[::4]
titled_curve = curve.assign(title=curve.dataset.map(report.title).map(plots.literal))
figures = {}
for flags in ranked:
    fig, ax = plt.subplots(figsize=(5.5, 1.6))
    dots = {"x": "accuracy", "y": "title", "jitter": False, "ax": ax}
    sns.stripplot(titled_curve, color=plots.COLOURS[-1], alpha=0.4, **dots)
    chosen = titled_curve[(titled_curve[list(choices)] == flags).all(axis=1)]
    sns.stripplot(chosen, color=plots.COLOURS[1], size=10, zorder=4, **dots)
    ax.set(xlabel="accuracy (%)", ylabel=None)
    ways = [ALTERNATIVES[choice] for choice, taken in zip(options, flags, strict=False) if taken]
    scores = " and ".join(f"{row.accuracy:.1f}% on {row.title}" for row in chosen.itertuples())
    name = ", ".join(ways) or (
        "the main reading with no top-up" if flags[-1] else "the main reading"
    )
    figures[f"{name[0].upper()}{name[1:]}: {scores}."] = fig
report.slider(figures, "The large dots mark the chosen reading. The grey dots are all the others.")

# %% [markdown]
# ## Which choices matter?
#
# For each choice, we compare the 32 readings that take the alternative with the 32 that take the
# default. The two halves agree in everything else, and are scored on the same people.


# %%
def effect(rows, choice):
    runs = flagged(rows).assign(seed=range(len(rows)))  # every run counts as a repeat of its fold
    return evaluation.compare(runs[runs[choice]], runs[~runs[choice]])


unaided = grown[flagged(grown).top_up]  # the flag marks the alternative: no top-up
effects = pd.DataFrame(
    {"dataset": name, "choice": choice, **effect(rows, choice)._asdict()}
    for choice in options
    for name, rows in unaided.groupby("dataset", sort=False)
)

# %% tags=["hide-input"]
titled = effects.assign(
    dataset=effects.dataset.map(report.title), way=effects.choice.map(ALTERNATIVES)
)
fig, ax = plt.subplots(figsize=(6, 3.3))
plots.intervals(titled, "way", "dataset", ax, value="mean", xlabel="change in accuracy (points)")
ax.axvline(0, color="#333333", lw=1)
plots.legend_below(fig)
largest = titled.loc[titled["mean"].abs().groupby(effects.dataset, sort=False).idxmax()]
report.figure(
    fig,
    None,
    "The change in accuracy from taking each alternative, averaged over the other five choices, "
    "with 95% intervals over test subjects. "
    + " ".join(
        f"On {report.literal(row.dataset)} the largest effect is that of “{row.way}”, which "
        f"{'gains' if row.mean > 0 else 'loses'} {abs(row.mean):.1f} points."
        for row in largest.itertuples()
    ),
    alt="The effect of each of six choices on each dataset, as a dot on its interval.",
)

# %% tags=["remove-input"]
# In a balanced design, a choice with effect e adds (e / 2)² to the variance between readings.
additive = (effects["mean"] ** 2 / 4).groupby(effects.dataset).sum()
explained = additive / curve[curve.top_up].groupby("dataset").accuracy.var(ddof=0)
report.say(
    f"""Of the variance in accuracy between readings, these six average effects explain
    {on_each(lambda name: f"{explained[name]:.0%}")}. The rest is due to the seeds, and to
    interactions: what one choice gains depends on how the others are made."""
)

# %% [markdown]
# ## Which readings agree with the paper's other results?
#
# The paper reports three other things that the authors' own reading must produce. Its reservoirs
# have $N$ neurons. And §4.5 gives two measures of one body part's
# [recurrence plot](3_2_2_recurrence.ipynb): the length $L_\mathrm{max}$ of its longest diagonal
# line, and its laminarity, LAM.
#
# We count the neurons in every fold. For the two measures we take the states of the right arm's
# reservoir over the first fold's training recordings, joined end to end. The paper does not state
# the plot's threshold, so we try several.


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
points = []
for reading in graph_readings:
    points += results.grid(folds, **{name: reading[name] for name in graphs})
sizes = results.run("reading_sizes", reservoir_sizes, points, n_jobs)

points = results.grid(sorn_readings, dataset=dataset_names, thresholds=[thresholds])
measures = results.run("reading_recurrences", recurrences, points, n_jobs)

# %% [markdown]
# A reading agrees on $N$ if every reservoir of every fold has $N$ neurons. It agrees on
# $L_\mathrm{max}$ if that reaches the published value at some threshold, since a lower threshold
# could then bring it down to that value. Likewise, it agrees on LAM if that is at most 0.0001 below
# the published value at some threshold.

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
counts = facts.groupby("dataset")[["N", "L_max", "LAM", "all three"]].sum().loc[dataset_names]
spans = agreeing.groupby("dataset").accuracy.agg(lambda x: f"{x.min():.1f} to {x.max():.1f}")
counts["Accuracy of those (%)"] = spans
report.table(
    counts.rename(index=report.title, columns={"all three": "All three"}).rename_axis("Dataset"),
    None,
    f"""How many of the {len(sorn_readings)} readings agree with each of the paper's results, and
    the range of accuracy among those that agree with all three.""",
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
in_words = ["none of the three", "one of the three", "two of the three", "all three"]
agreed = on_each(lambda name: in_words[of_main[name]])
if len(of_main) > 1 and of_main.nunique() == 1:
    agreed = f"{in_words[of_main.iloc[0]]} on each dataset"
sentences.append(f"Of the paper's results, the main reading agrees with {agreed}.")
report.say(" ".join(sentences))

# %% [markdown]
# ## The other choices, one at a time
#
# We apply each remaining choice to two readings. One is the main reading. The other is the
# **kindest reading**, our name for the most accurate of the 65 on each dataset.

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
    "Eq. 11 rescales each node separately": {"settings": {"rescale": "node"}},
    "Every node with no edge is pruned": {"settings": {"pruning": "all"}},
    "Edges have a direction": {"settings": {"directed": True}},
    "SORN sees the recordings shuffled": {"shuffled": True},
    "The head is part of the trunk": {"parts": "head in the trunk"},
    "The origin averages the hips and the spine": {"parts": "three hips"},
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
    """The change in accuracy, in points, when one more choice is altered in the main reading or in
    the kindest one, with 95% intervals over test subjects. A choice that changes nothing on a
    dataset has a dash. The hidden layer is trained on [ConvESN's page](4_7_convesn.ipynb), for the
    main reading only, and with no pruning on either side of the comparison.""",
)
by_variant = 100 * changed.groupby(["dataset", "base", "variant"]).accuracy.mean()
report.say(
    f"""With its CNN still untuned, the most accurate of all these variants scores
    {on_each(lambda name: f"{by_variant[name].max():.1f}%")}."""
)

# %% [markdown]
# ## What gap remains?
#
# The paper's best figures come from tuning the CNN by successive halving (ASHA).
# [The page on optimisers](4_7_optimisers.ipynb) runs that search under the main reading. Here we
# run it under the kindest reading.
#
# We picked that reading on the test set, and the search picks its trial and epoch there too. The
# score is therefore generous to the paper, and overestimates the accuracy on new people.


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

same_budget = pd.DataFrame(results.grid(runs, method="ASHA", size=asha_configurations))
on_main = results.read("optimisers").merge(same_budget)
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
    """Accuracy in % after a search by ASHA. The strict protocol picks the trial and the epoch on a
    validation set. The 95% intervals say how far the accuracy might move with other people. The
    published figures are for these same people, so compare them with our means.""",
)
lines = []
for name in dataset_names:
    ways = [f"“{ALTERNATIVES[choice]}”" for choice in options if best[choice][name]]
    line = f"""- On {report.literal(report.title(name))}, the kindest reading takes
        {len(ways)} of the {len(options)} alternatives{": " * bool(ways)}{", ".join(ways)}."""
    if name in table4:
        gap = table4[name]["ASHA"] - tuned[name, "kindest", "paper"].mean
        side = "below" if gap > 0 else "above"
        line += f" With ASHA it scores {abs(gap):.1f} points {side} the published figure."
    if not matching(facts[facts.dataset == name], kindest[name])["N"].item():
        line += " Some of its reservoirs have fewer neurons than the paper states."
    lines.append(" ".join(line.split()))
report.say("\n".join(lines))

# %% [markdown]
# ## Rerun this page
#
# The line under each experiment says how long it takes to compute from scratch. The quick profile
# runs every reading on one fold, for two epochs.
#
# ```bash
# make run NB=soconvesn/4_7_readings ARGS="-p profile quick"
# ```
