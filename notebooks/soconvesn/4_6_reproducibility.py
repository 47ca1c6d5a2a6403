# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.6 The same states in every run?
#
# {cite:t}`lee2022` feed one recording of a two-hand wave to their reservoirs three times, building
# the reservoirs anew each time, and draw the echo states as heatmaps. The self-organizing
# reservoirs, grown by [SORN](3_2_1_sorn.ipynb), give the same picture in every run, and the random
# ones do not. The paper also observes that in the self-organizing reservoirs only a particular
# group of neurons is active at a time, and suggests that these neurons are specific to the task.
#
# We redraw the heatmaps, and put a number on each claim.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # the heatmaps show the first; None takes the profile's value, below
action = "two hand wave"  # of the heatmaps; a dataset without this one shows its first
n_frames = 40  # the heatmaps show the recording nearest to this length
reading = "main"  # or "literal"
seeds = None  # pairs of runs behind the numbers
n_jobs = 1

# %%
import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns

from soesn import EchoStateEncoder, Reservoir, datasets, evaluation, plots, report, results
from soesn.checks import check_choice
from soesn.skeleton import PARTS

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
seeds = pick(seeds, paper=10, quick=3)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
check_choice("reading", reading, ["main", "literal"])
if action == "two hand wave" and dataset_names[0] != "msr_action3d":  # It may lack this action.
    actions = datasets.load(dataset_names[0]).y
    action = str(actions[np.argmax(actions == action)])

# %% [markdown]
# ## Four ways to build a run
#
# A run builds five reservoirs from scratch, one for each body part. The paper's comparison holds
# everything fixed for SORN and changes the seed of the random reservoir. So we add the two opposite
# cases: a random reservoir whose seed stays fixed, and a SORN that sees the same training
# recordings in a different order in each run. Each random reservoir has SORN's number of neurons,
# input scaling and spectral radius.
#
# SORN grows on padded recordings. The paper's heatmaps show the frames of the action alone, so we
# leave the padding out of every picture and number on this page.

# %%
READINGS = {"main": {}, "literal": {"distance": "squared", "top_up": False, "pad_to": None}}
SORN, RANDOM = "self-organizing", "random"
SHUFFLED, SEEDED = "self-organizing, shuffled order", "random, fixed seed"


def run_states(train, test, reading, kind, seed):
    """Each body part's echo states for the test recordings, from newly built reservoirs."""
    rng = np.random.default_rng(0 if kind == SEEDED else seed)
    order = rng.permutation(len(train.X)) if kind == SHUFFLED else range(len(train.X))
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(train.name, 0.1)
    encoder = EchoStateEncoder(train.skeleton, input_scaling=scaling, random_state=seed)
    encoder.set_params(**READINGS[reading]).fit([train.X[i] for i in order])
    encoder.set_params(pad_to=None)  # we look at the action, and not at the padding after it
    states = {}
    for part, inputs in encoder.inputs(test.X).items():
        reservoir = encoder.reservoirs_[part]
        if kind in (RANDOM, SEEDED):
            n_neurons, n_inputs = reservoir.w_in.shape
            reservoir = Reservoir.random(n_inputs, n_neurons, scaling, random_state=rng)
        states[part] = reservoir.run_all(inputs)
    return states


# %% [markdown]
# ## The heatmaps
#
# We take the first fold whose test set contains the action, and a recording by one of its test
# subjects.


# %%
def heatmap(dataset, reading, action, n_frames, kind, seed):
    data = datasets.load(dataset)
    if action not in data.y:
        raise ValueError(f"action must be one of {sorted(set(data.y.tolist()))}, found {action!r}")
    train, test = next(split for split in data.splits() if action in data.y[split[1]])
    shown = min(test[data.y[test] == action], key=lambda i: abs(len(data.X[i]) - n_frames))
    states = run_states(data.subset(train), data.subset([shown]), reading, kind, seed)
    return [
        {"part": part, "recording": data.ids[shown], "states": sequence.astype(np.float32)}
        for part, (sequence,) in states.items()
    ]


# %%
points = results.grid(dataset=dataset_names[0], reading=reading, action=action, n_frames=n_frames)
points = results.grid(points, kind=[SORN, RANDOM, SHUFFLED], seed=range(3))
heatmaps = results.run("states_heatmaps", heatmap, points, n_jobs)


# %% tags=["hide-input"]
def draw(kind, first_figure=None):
    """A column of heatmaps for each of three runs, with a colour scale for each body part."""
    fig, axes = plt.subplots(len(PARTS), 3, figsize=(6, 6), sharex=True, sharey=True)
    for row, part in zip(axes, PARTS, strict=True):
        runs = heatmaps[(heatmaps.kind == kind) & (heatmaps.part == part)].states
        # The few largest activations would leave all the others white.
        limit = np.quantile(np.abs(np.hstack(runs.tolist())), 0.95)
        style = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "interpolation": "none"}
        for ax, states in zip(row, runs, strict=True):
            image = ax.imshow(states.T, aspect="auto", **style)
        row[0].set_ylabel(f"{part.replace('_', ' ')}\nneuron")
        bar = {"aspect": 8, "pad": 0.02, "extend": "both", "format": "%.2f"}
        fig.colorbar(image, ax=row, label="activation", ticks=[-limit, limit], **bar)
    for run, (top, bottom) in enumerate(zip(axes[0], axes[-1], strict=True)):
        number = f"Fig. {first_figure + run}: " if first_figure else ""
        top.set_title(f"{number}run {run + 1}")
        bottom.set_xlabel("frame")
    return fig


def largest_change(kind):
    runs = heatmaps[heatmaps.kind == kind].groupby("part").states
    return max(np.ptp(states.tolist(), axis=0).max() for _, states in runs)


ALT = "Heatmaps of echo states over time, with a row for each body part and a column for each run."
shown = heatmaps.iloc[0]
report.figure(
    draw(SORN, first_figure=12),
    "Figs. 12–14",
    f"""Self-organizing reservoirs: the largest difference in activation between three runs is
    {largest_change(SORN):.2g}. The recording is {report.literal(shown.recording)},
    “{report.literal(action)}”. Each body part has its own colour scale.""",
    alt=ALT,
)
report.figure(
    draw(RANDOM, first_figure=15),
    "Figs. 15–17",
    f"""Random reservoirs, on the same recording: the largest difference in activation between three
    runs is {largest_change(RANDOM):.2g}.""",
    alt=ALT,
)

# %% [markdown]
# Now we shuffle the order in which SORN sees its training recordings.

# %% tags=["hide-input"]
shuffled = heatmaps[heatmaps.kind == SHUFFLED].groupby("part").states
n_changed = sum(len({states.tobytes() for states in runs}) > 1 for _, runs in shuffled)
report.figure(
    draw(SHUFFLED),
    None,
    f"""SORN grown on the same recordings in three other orders. The states change for {n_changed}
    of the {len(PARTS)} body parts.""",
    alt=ALT,
)

# %% [markdown]
# ## Two claims, in numbers
#
# We now use every test recording of the first fold, and many runs. The runs come in pairs of the
# same kind, and we take four measures of each pair. The last two use only its first run.
#
# - **Identical:** are the two runs' states equal, bit for bit?
# - **Similarity:** heatmaps can differ merely because the neurons are numbered differently. Centred
#   kernel alignment (CKA) ignores the numbering. It is 1 if one run's states are the other's,
#   rotated or scaled, and 0 if they are unrelated.
# - **Active share:** the share of the neurons that are active at a time. We measure it by the
#   participation ratio of the activations $x_i$, $(\sum_i |x_i|)^2 / (N \sum_i x_i^2)$, averaged
#   over frames. If $k$ of $N$ neurons are equally active and the rest silent, this is $k/N$.
# - **Same most active neuron:** in each recording we find the neuron with the largest mean absolute
#   activation. This measure is the largest share of recordings in which that is one and the same
#   neuron. It would be low if different actions activated different neurons.


# %%
def alignment(a, b):
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return np.linalg.norm(a.T @ b) ** 2 / (np.linalg.norm(a.T @ a) * np.linalg.norm(b.T @ b))


def active_share(states):
    states = states[states.any(axis=1)]
    return np.mean(np.abs(states).mean(axis=1) ** 2 / (states**2).mean(axis=1))


def compare_runs(dataset, reading, kind, seed):
    data = datasets.load(dataset)
    train, test = map(data.subset, data.splits()[0])
    first, second = (run_states(train, test, reading, kind, 2 * seed + i) for i in range(2))
    rows = []
    for part in PARTS:
        states, others = np.concatenate(first[part]), np.concatenate(second[part])
        # The most active neuron in each recording.
        leaders = [np.abs(sequence).mean(axis=0).argmax() for sequence in first[part]]
        row = {
            "part": part,
            "neurons": states.shape[1],
            "identical": np.array_equal(states, others),
            "similarity": alignment(states, others),
            "active_share": active_share(states),
            "same_leader": np.bincount(leaders).max() / len(leaders),
        }
        rows.append(row)
    return rows


# %%
KINDS = [SORN, RANDOM, SHUFFLED, SEEDED]
points = results.grid(dataset=dataset_names, reading=reading, kind=KINDS, seed=range(seeds))
runs = results.run("states_runs", compare_runs, points, n_jobs)

# %% tags=["hide-input"]
COLUMNS = {
    "identical": "identical",
    "similarity": "similarity (CKA)",
    "active_share": "active share",
    "same_leader": "same most active neuron",
}
means = runs.groupby("kind", sort=False)[list(COLUMNS)].mean()
report.table(
    means.round(2).rename(columns=COLUMNS).rename_axis("reservoir"),
    None,
    f"""Means over the datasets, five body parts and {seeds} pairs of runs. Every column runs from 0
    to 1.""",
)

# %% [markdown]
# ### The same states
#
# The first claim is that only SORN gives the same states in every run. It holds on a dataset if the
# two runs are identical in every pair for SORN, and in no pair for random reservoirs.

# %%
identical = runs.groupby(["kind", "dataset"]).identical.mean()
outcome = report.judge((identical[SORN] == 1) & (identical[RANDOM] == 0))

# %% tags=["remove-input"]
report.verdict(
    "reproducible-states",
    outcome,
    f"""Two runs give identical states in {identical[SORN].mean():.0%} of the pairs for SORN, and in
    {identical[RANDOM].mean():.0%} for random reservoirs. With the training recordings shuffled,
    SORN's states are identical in {identical[SHUFFLED].mean():.0%} of the pairs. With a fixed seed,
    a random reservoir's are identical in {identical[SEEDED].mean():.0%}.""",
    based_on=[runs],
)
similarity = means.similarity
finding = (
    """Still, the paper has a point that its figures do not show: SORNs grown from different orders
    are more alike than random reservoirs are."""
    if similarity[SHUFFLED] > similarity[RANDOM]
    else "SORNs grown from different orders are no more alike than random reservoirs are."
)
report.say(
    f"""SORN depends on the order of its training recordings, just as a random reservoir depends on
    its seed. {finding} Their similarity (CKA) is {similarity[SHUFFLED]:.2f}, against
    {similarity[RANDOM]:.2f} for random reservoirs."""
)

# %% [markdown]
# ### Particular neurons
#
# The second claim is that only a particular group of SORN's neurons is active at a time. The paper
# gives no measure, and we read it as a smaller group than in a random reservoir. It holds on a
# dataset if SORN's active share, averaged over the body parts, is below a random reservoir's, and
# the 95% interval of the difference over the runs excludes zero.

# %%
shares = runs.groupby(["dataset", "seed", "kind"]).active_share.mean().unstack()
gaps = shares[RANDOM] - shares[SORN]
fewer = {name: evaluation.mean_interval(gaps[name]) for name in dataset_names}
outcome = report.judge_difference(fewer)

# %% tags=["hide-input"]
compared = runs[runs.kind.isin([SORN, RANDOM])]
compared = compared.assign(part=compared.part.str.replace("_", " "))
fig, axes = plt.subplots(
    1, len(dataset_names), figsize=(6, 3.3), sharex=True, sharey=True, squeeze=False
)
for ax, (name, rows) in zip(axes.flat, compared.groupby("dataset", sort=False), strict=True):
    sns.stripplot(rows, x="active_share", y="part", hue="kind", dodge=True, size=4, ax=ax)
    ax.set(title=plots.literal(report.title(name)), xlabel="active share", ylabel="")
    for row in range(1, len(PARTS)):
        ax.axhline(row - 0.5, color="#dddddd", lw=0.8)
plots.legend_below(fig)
report.figure(
    fig,
    None,
    """The share of a reservoir's neurons that is active at a time, with a dot for each run. If
    the paper's claim holds, the self-organizing reservoirs lie to the left of the random ones.""",
    alt="The active share of each body part's reservoir, for both kinds and each dataset.",
)

# %% tags=["remove-input"]
report.verdict(
    "specific-neurons",
    outcome,
    f"""We test whether a smaller share of the neurons is active at a time in SORN than in a random
    reservoir. On a scale of 0 to 1, the random reservoirs' share minus SORN's is
    {report.on_each(dataset_names, lambda name: f"{fewer[name]:+.3f}")}. A positive difference
    supports the claim.""",
    based_on=[runs],
)
meaning = """That fits the paper's “signature neurons” of a body part, but not neurons that are
    specific to an action."""
report.say(
    f"""Within a body part, the same neuron is the most active in {means.same_leader[SORN]:.0%} of
    the recordings for SORN, and in {means.same_leader[RANDOM]:.0%} for random reservoirs.
    {meaning if means.same_leader[SORN] > 0.5 else ""}"""
)

# %% [markdown]
# The paper adds that each body part activates its own group of neurons. That is true by
# construction, for random reservoirs as well as SORN's, since each part has its own reservoir.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_6_reproducibility ARGS="-p action jogging -p reading literal"
# ```
#
# That runs the page under [the literal reading](3_2_1_sorn.ipynb#how-large-do-the-graphs-get), in
# about half a minute.
