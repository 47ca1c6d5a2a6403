# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 4.6 The same states in every run?
#
# {cite:t}`lee2022` feed one two-hand wave to their reservoirs three times, building them anew each
# time, and draw the echo states as heatmaps. The self-organizing reservoirs give the same picture
# in every run, and the random ones do not. The paper also sees that in the self-organizing ones
# only a particular group of neurons is active at a time, and suggests that these are specific to
# the task.
#
# We redraw the heatmaps, and put a number on each claim.
#
# **In short:** SORN repeats itself only if the recordings come in the same order. Even so, its
# reservoirs resemble each other far more than random ones do.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = ["msr_action3d", "florence3d"]  # the heatmaps show the first
action = "two hand wave"  # of the heatmaps; if a dataset lacks this one, its first
n_frames = 40  # they show the recording nearest to this length
seeds = 40  # runs behind the numbers
n_jobs = 1

# %% tags=["hide-input", "imports"]
import matplotlib.pyplot as plt
import numpy as np

from soesn import EchoStateEncoder, Reservoir, datasets, evaluation, plots, report, results
from soesn.skeleton import PARTS

plots.use_style()
if profile == "quick":
    dataset_names, seeds = [report.live_dataset(dataset_names[0]).name], min(seeds, 4)
if action == "two hand wave" and dataset_names[0] != "msr_action3d":
    actions = datasets.load(dataset_names[0]).y
    action = str(actions[np.argmax(actions == action)])

# %% [markdown]
# ## Four ways to build a run
#
# A run builds five reservoirs from nothing, one for each body part. The paper's comparison holds
# everything fixed for SORN and changes the seed of the random reservoir. So we add its mirror
# image: a random reservoir whose seed stays fixed, and a SORN that meets the same training
# recordings in another order. Each random reservoir has as many neurons as SORN reached for that
# part.

# %%
SORN, RANDOM = "self-organizing", "random"
SHUFFLED, SEEDED = "self-organizing, shuffled order", "random, fixed seed"


def run_states(train, test, kind, seed):
    """Each body part's echo states for the test recordings, from newly built reservoirs."""
    rng = np.random.default_rng(0 if kind == SEEDED else seed)
    order = rng.permutation(len(train.X)) if kind == SHUFFLED else range(len(train.X))
    encoder = EchoStateEncoder(train.skeleton, random_state=seed).fit([train.X[i] for i in order])
    states = {}
    for part, inputs in encoder.inputs(test.X).items():
        reservoir = encoder.reservoirs_[part]
        if kind in (RANDOM, SEEDED):
            n_neurons, n_inputs = reservoir.w_in.shape
            reservoir = Reservoir.random(n_inputs, n_neurons, random_state=rng)
        states[part] = reservoir.run_all(inputs)
    return states


# %% [markdown]
# ## The heatmaps
#
# We take the first fold that tests the action, and a recording by one of its test subjects.


# %%
def heatmap(dataset, action, n_frames, kind, seed):
    data = datasets.load(dataset)
    if action not in data.y:
        raise ValueError(f"action must be one of {sorted(set(data.y.tolist()))}, found {action!r}")
    train, test = next(split for split in data.splits() if action in data.y[split[1]])
    shown = min(test[data.y[test] == action], key=lambda i: abs(len(data.X[i]) - n_frames))
    states = run_states(data.subset(train), data.subset([shown]), kind, seed)
    return [
        {"part": part, "recording": data.ids[shown], "states": sequence.astype(np.float32)}
        for part, (sequence,) in states.items()
    ]


points = results.grid(dataset=dataset_names[0], action=action, n_frames=n_frames)
points = results.grid(points, kind=[SORN, RANDOM, SHUFFLED], seed=range(3))
heatmaps = results.run("states_heatmaps", heatmap, points, n_jobs)

# %% tags=["hide-input"]
peak = max(np.abs(states).max() for states in heatmaps.states)


def draw(kind):
    """A row of five heatmaps for each of three runs, all on one colour scale."""
    fig, axes = plt.subplots(3, len(PARTS), figsize=(7.8, 4.2), sharex=True)
    for seed, row in enumerate(axes):
        run = heatmaps[(heatmaps.kind == kind) & (heatmaps.seed == seed)]
        for ax, states in zip(row, run.states, strict=True):
            image = ax.imshow(
                states.T, cmap="RdBu_r", vmin=-peak, vmax=peak, aspect="auto", interpolation="none"
            )
            ax.set_yticks(sorted({0, states.shape[1] - 1}))
        row[0].set_ylabel(f"run {seed + 1}\nneuron")
    for top, bottom, part in zip(axes[0], axes[-1], PARTS, strict=True):
        top.set_title(part.replace("_", " "))
        bottom.set_xlabel("frame")
    fig.colorbar(image, ax=axes, label="activation", pad=0.015, aspect=30)
    return fig


def largest_change(kind):
    runs = heatmaps[heatmaps.kind == kind].groupby("part").states
    return max(np.ptp(states.tolist(), axis=0).max() for _, states in runs)


ALT = "Heatmaps of echo states over time, with a column for each body part and a row for each run."
shown = heatmaps.iloc[0]
report.figure(
    draw(SORN),
    "Figs. 12–14",
    f"""Self-organizing reservoirs: the largest difference between three runs is
    {largest_change(SORN):.2g}. The recording is {report.literal(shown.recording)},
    “{report.literal(action)}”. All heatmaps share one colour scale.""",
    alt=ALT,
)
report.figure(
    draw(RANDOM),
    "Figs. 15–17",
    f"""Random reservoirs, on the same recording: the largest difference between three runs is
    {largest_change(RANDOM):.2g}.""",
    alt=ALT,
)

# %% [markdown]
# As in the paper, SORN repeats itself and the random reservoirs do not. A heatmap with a single row
# is a reservoir in which SORN grew only one neuron. Now we shuffle SORN's training order.

# %% tags=["hide-input"]
report.figure(
    draw(SHUFFLED),
    None,
    """SORN grown on the same recordings in three other orders. The heatmaps change, and so does the
    number of neurons.""",
    alt=ALT,
)

# %% [markdown]
# ## Two claims, in numbers
#
# We now use every test recording of the first fold, and many runs. Each run is compared with one
# more run of its own kind.
#
# - **Identical:** are the two runs' states equal, bit for bit?
# - **Similarity:** heatmaps can differ merely because the neurons are numbered differently. Centred
#   kernel alignment (CKA) ignores that. It is 1 if one run's states are the other's, rotated or
#   scaled, and 0 if they are unrelated.
# - **Active share:** $(\sum_i |x_i|)^2 / (N \sum_i x_i^2)$, averaged over frames. If $k$ of $N$
#   neurons are equally active and the rest silent, this is $k/N$.
# - **Same leader:** the share of recordings whose most active neuron is the most common one.
#   Neurons that are specific to actions would make it low.
#
# The first claim holds if all of SORN's pairs are identical and no random pair is. The second holds
# if SORN's active share, averaged over the body parts, is below that of the middle 95% of random
# runs.


# %%
def alignment(a, b):
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return np.linalg.norm(a.T @ b) ** 2 / (np.linalg.norm(a.T @ a) * np.linalg.norm(b.T @ b))


def active_share(states):
    states = states[states.any(axis=1)]
    return np.mean(np.abs(states).mean(axis=1) ** 2 / (states**2).mean(axis=1))


def compare_runs(dataset, kind, seed):
    data = datasets.load(dataset)
    train, test = map(data.subset, data.splits()[0])
    first, second = (run_states(train, test, kind, 2 * seed + i) for i in range(2))
    rows = []
    for part in PARTS:
        states, others = np.concatenate(first[part]), np.concatenate(second[part])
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


KINDS = [SORN, RANDOM, SHUFFLED, SEEDED]
points = results.grid(dataset=dataset_names, kind=KINDS, seed=range(seeds))
runs = results.run("states_runs", compare_runs, points, n_jobs)


# %% tags=["hide-input"]
columns = ["identical", "similarity", "active_share", "same_leader"]
means = runs.groupby(["dataset", "kind"], sort=False)[columns].mean()
report.table(
    means.round(2)
    .rename(index=report.title, level="dataset")
    .rename(columns=lambda c: c.replace("_", " ")),
    None,
    f"""Either kind repeats itself when its order or its seed is fixed. These are means over five
    body parts and {seeds} pairs of runs, and every column runs from 0 to 1.""",
)

overall, identical = runs.groupby("kind")[columns].mean(), means.identical.unstack()
report.verdict(
    "reproducible-states",
    report.judge((identical[SORN] == 1) & (identical[RANDOM] == 0)),
    f"""{overall.identical[SORN]:.0%} of SORN's pairs are identical, and
    {overall.identical[RANDOM]:.0%} of the random ones. The controls reverse that:
    {overall.identical[SHUFFLED]:.0%} for SORN in shuffled orders, and
    {overall.identical[SEEDED]:.0%} for random reservoirs with a fixed seed.""",
    based_on=[runs],
)
report.say(
    f"""
    So the training order is SORN's seed. Still, the paper has a point that its figures do not
    show. Two SORNs from different orders have a similarity of {overall.similarity[SHUFFLED]:.2f},
    and two random reservoirs only {overall.similarity[RANDOM]:.2f}. SORN finds much the same
    view of the data each time.
    """
)

shares = runs.groupby(["dataset", "kind", "seed"]).active_share.mean().unstack("kind")
fewer = {
    name: evaluation.Interval(gap.mean(), *gap.quantile([0.025, 0.975]))
    for name, gap in (shares[RANDOM] - shares[SORN]).groupby("dataset")
}
found = report.on_each(dataset_names, lambda name: f"{fewer[name]:.2f}")
report.verdict(
    "specific-neurons",
    report.judge_difference(fewer),
    f"""The share of neurons that is active is {overall.active_share[SORN]:.2f} for SORN and
    {overall.active_share[RANDOM]:.2f} for random reservoirs. Random minus SORN, which the claim
    needs to be positive, is {found}.""",
    based_on=[runs],
)
report.say(
    f"""
    Nor does the leading neuron depend much on the action: in SORN's reservoirs it is the same one
    in {overall.same_leader[SORN]:.0%} of the recordings, against {overall.same_leader[RANDOM]:.0%}
    in random ones.
    """
)

# %% [markdown]
# SORN's neurons rise and fall together for two reasons. Their input weights are poses of one body
# part, which resemble each other, and their links are all positive. And that a body part activates
# its own group of neurons is true of both kinds by construction: each part has its own reservoir.
#
# Our reservoirs are [smaller than the paper's](3_2_1_sorn.ipynb), so its heatmaps may hold
# detail that ours cannot.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/4_6_reproducibility ARGS="-p action jogging -p seeds 10"
# ```
#
# That takes a few seconds.
