# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 3.2.2 Recurrence analysis
#
# A reservoir turns a movement into a long table of numbers, its *echo states*. To see what goes on
# in that table, {cite:t}`lee2022` ask one question of every pair of moments: was the reservoir in
# nearly the same state? The answers form a picture, the *recurrence plot*, and four numbers sum up
# the picture. That is recurrence quantification analysis (RQA) {cite:p}`marwan2007`.
#
# We build it from the equations and try it on signals whose answers we know. Then we apply it to a
# reservoir. The paper expects human actions to give echo states that change slowly and predictably.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
dataset_names = None  # the figure shows the first; None takes the profile's value, below
body_part = "right_arm"
threshold = 0.3  # of the figure
recurrence_rate = 0.05  # of the test
seeds = None  # shuffles in the test
n_jobs = 1

# %%
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.integrate import solve_ivp

from soesn import EchoStateEncoder, datasets, plots, report, results, rqa
from soesn.recurrence import recurrence_plot
from soesn.skeleton import PARTS

plots.use_style()
pick = results.picker(profile)
dataset_names = pick(dataset_names, paper=["msr_action3d", "florence3d"], quick=["msr_action3d"])
seeds = pick(seeds, paper=40, quick=5)
if profile == "quick":  # Simulated data stands in for any dataset that is absent.
    dataset_names = list(dict.fromkeys(report.live_dataset(name).name for name in dataset_names))
if body_part not in PARTS:
    raise ValueError(f"body_part must be one of {PARTS}, found {body_part!r}")

# %% [markdown]
# ## From states to a picture
#
# Two states $x(i)$ and $x(j)$ *recur* if they are closer than a threshold $\tau$:
#
# $$ R_{i,j} = \Theta\big(\tau - \lVert x(i) - x(j) \rVert\big) \tag{17} $$
#
# The step function $\Theta$ is 1 above zero and 0 otherwise. For a short series this is one line of
# numpy. Our example cycles twice through three values, and then stays at the last.

# %%
series = np.array([[0], [1], [2], [0], [1], [2], [2], [2]])
R = np.linalg.norm(series[:, None] - series, axis=-1) < 0.5
print(R.astype(int))

# %% [markdown]
# Two kinds of line carry the meaning. A **diagonal** line says that a stretch of the series was
# repeated later. A **vertical** line says that the state stayed where it was. $P(l)$ and $P(v)$
# count the diagonal lines of length $l$ and the vertical lines of length $v$. A line is a run of
# ones with a zero at both ends:
#
# $$ P(l) = \sum_{i,j} (1 - R_{i-1,j-1})(1 - R_{i+l,j+l}) \prod_{k=0}^{l-1} R_{i+k,j+k} \tag{18} $$
#
# $$ P(v) = \sum_{i,j} (1 - R_{i,j-1})(1 - R_{i,j+v}) \prod_{k=0}^{v-1} R_{i,j+k} \tag{19} $$
#
# The paper prints the first factor of Eq. 19 as $1 - R_{i,j}$, which would make the sum zero, so we
# use the standard form. We also leave the main diagonal out of $P(l)$, since every state equals
# itself.
#
# For a series of $T$ states, the four measures are:
#
# $$ L_\mathrm{max} = \max \{\, l : P(l) > 0 \,\} \tag{20} $$
#
# $$ \mathrm{LAM} = \frac{\sum_{v \ge 2} vP(v)}{\sum_v vP(v)} \tag{21} $$
#
# $$ \mathrm{DET} = \frac{\sum_{l \ge 2} lP(l)}{\sum_l lP(l)} \tag{22} $$
#
# $$ \mathrm{RR} = \frac{1}{T^2} \sum_{i,j} R_{i,j} \tag{23} $$
#
# | Measure | A high value says | The paper reads it as |
# |---|---|---|
# | longest diagonal, $L_\mathrm{max}$ | two stretches stay close for long | stability |
# | laminarity, LAM | the state changes slowly | a laminar phase |
# | determinism, DET | similar states have similar futures | time dependence |
# | recurrence rate, RR | many of the $T$ states are close | little chaos |
#
# We compute the measures straight from these definitions, and check them against the package's
# faster `rqa`.


# %%
def line_lengths(lines):
    """The length of every run of ones."""
    changes = [np.flatnonzero(np.diff(np.r_[0, line, 0])) for line in lines]
    return np.concatenate([places[1::2] - places[::2] for places in changes])


lags = [lag for lag in range(1 - len(R), len(R)) if lag != 0]
diagonal = line_lengths(R.diagonal(lag) for lag in lags)
vertical = line_lengths(R.T)

measures = rqa(series, threshold=0.5)
assert measures.l_max == diagonal.max()
assert measures.lam == vertical[vertical >= 2].sum() / vertical.sum()
assert measures.det == diagonal[diagonal >= 2].sum() / diagonal.sum()
assert measures.rr == R.mean()
print(f"L_max {measures.l_max}, LAM {measures.lam}, DET {measures.det}, RR {measures.rr}")

# %% [markdown]
# ## Signals with known answers
#
# A point that circles every 25 steps repeats itself from step 25 to the end, so $L_\mathrm{max}$
# must be $T - 25$. In noise, a point of the plot has a diagonal neighbour on either side only by
# chance, with probability RR, so DET must be near $1 - (1 - \mathrm{RR})^2$. Chaos lies in between:
# close states stay close for a few steps, then part. A constant recurs everywhere, and a ramp never
# does.

# %%
T = 200
angle = 2 * np.pi * np.arange(T) / 25
logistic = [0.4]
while len(logistic) < T:
    logistic.append(4 * logistic[-1] * (1 - logistic[-1]))
signals = {
    "circle": np.column_stack([np.sin(angle), np.cos(angle)]),
    "chaos": logistic,
    "noise": np.random.default_rng(0).random(T),
    "constant": np.ones(T),
    "ramp": np.arange(T),
}
known = pd.DataFrame({name: rqa(x, threshold=0.05).as_dict() for name, x in signals.items()}).T

assert known.l_max["circle"] == T - 25
by_chance = 1 - (1 - known.rr["noise"]) ** 2
assert abs(known.det["noise"] - by_chance) < 0.03
assert known.l_max["noise"] < known.l_max["chaos"] < known.l_max["circle"]
assert known.rr["constant"] == 1 and known.l_max["ramp"] == 0

# %% tags=["hide-input"]
LABELS = {"rr": "RR", "det": "DET", "lam": "LAM", "l_max": "L_max"}

fig, axes = plt.subplot_mosaic(
    [["circle", "chaos", "noise"], ["constant", "ramp", "."]], figsize=(6, 4.3)
)
for name, signal in signals.items():
    image = recurrence_plot(signal, threshold=0.05)
    axes[name].imshow(image, cmap="Greys", vmin=0, vmax=1, origin="lower")
    axes[name].set(title=name, xticks=[0, T // 2], yticks=[0, T // 2])
fig.supxlabel("step", size="medium")
fig.supylabel("step", size="medium")
report.figure(
    fig,
    None,
    "Repetition draws long diagonals, chaos short ones, and noise scattered dots.",
    alt="""Five recurrence plots: stripes for the circle, short dashes for chaos, speckle for
    noise, a filled square for a constant, and one diagonal for a ramp.""",
)
report.table(
    known[list(LABELS)].round(3).rename(columns=LABELS).rename_axis("signal"),
    None,
    "The measures of those plots. The ramp has no recurrence off the main diagonal, so its DET is "
    "undefined, and `rqa` returns NaN.",
)

# %% [markdown]
# RR is higher for the chaotic signal than for the circle, so a low RR is no sign of chaos by
# itself. And the constant signal, in which nothing happens, is at or next to the top of every
# measure.

# %%
assert known.rr["chaos"] > known.rr["circle"]
four = known[["rr", "det", "lam", "l_max"]]
assert np.allclose(four.loc["constant"], four.max(), atol=0.001)

# %% [markdown]
# ## Two traps
#
# **Smooth signals all look orderly.** Sample anything finely enough, and each state lies within
# $\tau$ of the next. The diagonal beside the main one is then unbroken, and $L_\mathrm{max}$ is
# $T - 1$, its largest possible value. We try a circle and Lorenz's chaotic system, both finely
# sampled. The usual remedy is a *Theiler window* of $w$ steps, which leaves out the pairs that are
# fewer than $w$ steps apart.


# %%
def lorenz(_, point):
    x, y, z = point
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


times = 10 + 0.005 * np.arange(6000)
smooth = {
    "circle": np.column_stack([np.sin(8 * times), np.cos(8 * times)]),
    "Lorenz": solve_ivp(lorenz, (0, 40), [1, 1, 1], t_eval=times, rtol=1e-8).y.T,
}
windows = pd.DataFrame(
    {"signal": name, "Theiler window": w} | rqa(x, recurrence_rate=0.05, theiler=w).as_dict()
    for name, x in smooth.items()
    for w in (1, 50)
)

longest = windows.pivot(index="signal", columns="Theiler window", values="l_max")
assert (longest[1] == len(times) - 1).all()
assert longest.loc["Lorenz", 50] < longest.loc["circle", 50] / 2
assert (windows.det > 0.999).all()

# %% tags=["remove-input"]
report.table(
    windows[["signal", "Theiler window", "det", "l_max"]].round(4).rename(columns=LABELS),
    None,
    f"""Over {len(times):,} small time steps, only $L_\\mathrm{{max}}$ with a wide Theiler window
    tells chaos from a circle. A window of 1 leaves out just the main diagonal. DET stays near 1
    with either window.""",
)

# %% [markdown]
# **At a fixed threshold, the measures depend on the signal's amplitude.** Shrink a signal, and its
# states all move closer, although its dynamics are the same. A *fixed recurrence rate* removes that
# effect: we set $\tau$ so that a given share of the pairs recur.

# %%
shrunk = {divisor: np.divide(logistic, divisor) for divisor in (1, 4, 16, 32)}
at_threshold = [rqa(x, threshold=0.05).l_max for x in shrunk.values()]
at_rate = [rqa(x, recurrence_rate=0.1).l_max for x in shrunk.values()]

assert at_threshold[0] < at_threshold[-1] == T - 1
assert len(set(at_rate)) == 1

# %% tags=["remove-input"]
scales = {
    "chaotic signal divided by": list(shrunk),
    "L_max at threshold 0.05": at_threshold,
    "L_max at recurrence rate 0.1": at_rate,
}
report.table(
    pd.DataFrame(scales),
    None,
    """At a fixed threshold, the chaotic signal looks perfectly stable once it is small enough. At a
    fixed recurrence rate, its size makes no difference.""",
)

# %% [markdown]
# Both traps matter in [§4.4](4_4_tuning.ipynb), where the paper tunes reservoirs by
# $L_\mathrm{max}$.
#
# ## On a reservoir
#
# We grow the reservoirs on the first fold's training recordings. Each recording runs from the zero
# state, and we join their echo states end to end. The figure uses six recordings, spread over the
# training set.
#
# The paper pads its recordings with zeros. In the padding the state only fades towards zero, which
# looks orderly whatever the action was. Our question here is about the actions, so we leave those
# states out. [§4.5](4_5_explainability.ipynb) shows how they change the measures.


# %%
def reservoir_and_inputs(dataset, part):
    data = datasets.load(dataset)
    train = data.subset(data.splits()[0][0])
    scaling = report.published["lee_loo"]["reservoir"]["input_scaling"].get(dataset, 0.1)
    encoder = EchoStateEncoder(data.skeleton, input_scaling=scaling).fit(train.X)
    encoder.set_params(pad_to=None)
    return encoder.reservoirs_[part], encoder.inputs(train.X)[part], train.y


def workflow(dataset, part, threshold):
    reservoir, inputs, actions = reservoir_and_inputs(dataset, part)
    chosen = np.linspace(0, len(inputs) - 1, 6, dtype=int)
    states = np.concatenate([reservoir.run(inputs[i]) for i in chosen])
    measures = rqa(states, threshold)
    return measures.as_dict() | {
        "actions": actions[chosen],
        "lengths": [len(inputs[i]) for i in chosen],
        "states": states.astype(np.float16),
        "image": recurrence_plot(states, threshold).astype(np.float16),
        "diagonal_lines": np.trim_zeros(measures.diagonal_lines, "b"),
        "vertical_lines": np.trim_zeros(measures.vertical_lines, "b"),
    }


# %%
points = results.grid(dataset=dataset_names[0], part=body_part, threshold=threshold)
example = results.run("recurrence_workflow", workflow, points).iloc[0]

# %% tags=["hide-input"]
fig, ax = plt.subplot_mosaic(
    [["states", "states"], ["plot", "diagonal"], ["plot", "vertical"]],
    figsize=(6.4, 6),
    width_ratios=[1.25, 1],
    height_ratios=[0.9, 1, 1],
)
ends, peak = np.cumsum(example.lengths), float(np.abs(example.states).max())
heat = ax["states"].imshow(
    example.states.T, aspect="auto", cmap="RdBu_r", vmin=-peak, vmax=peak, interpolation="nearest"
)
fig.colorbar(heat, label="activation", pad=0.01)
for end in ends[:-1]:
    ax["states"].axvline(end - 0.5, color="black", lw=0.6)
top = ax["states"].secondary_xaxis("top")
names = [textwrap.fill(str(action), 7, break_long_words=False) for action in example.actions]
top.set_xticks(ends - np.array(example.lengths) / 2, names, size=9, parse_math=False)
ax["states"].set(title="1. Echo states (Eq. 16)", xlabel="frame", ylabel="neuron")
ax["plot"].imshow(example.image, cmap="Greys", origin="lower", extent=[0, ends[-1]] * 2)
ax["plot"].set(title="2. Recurrence plot (Eq. 17)", xlabel="frame", ylabel="frame")
titles = {
    "diagonal": f"3. Diagonal lines\nDET {example.det:.3f}, $L_\\mathrm{{max}}$ {example.l_max}",
    "vertical": f"4. Vertical lines\nLAM {example.lam:.3f}",
}
for kind, title in titles.items():
    lines = pd.DataFrame({"number": example[f"{kind}_lines"]}).reset_index(names="length")
    if len(lines):
        sns.histplot(lines, x="length", weights="number", discrete=True, lw=0, ax=ax[kind])
    ax[kind].set(title=title, xlabel="length (frames)", ylabel="lines")
    ax[kind].set(yscale="log", ylim=(0.7, None))
report.figure(
    fig,
    "Fig. 3",
    f"""From echo states to measures, for the {body_part.replace("_", " ")} in six recordings of
    {report.literal(report.title(example.dataset))}, without their padding. At
    $\\tau$ = {threshold}, RR is {example.rr:.3f}. Blocks on the main diagonal are stretches in
    which the state barely moves. Blocks elsewhere are states that the reservoir returns to.""",
    alt="""A heatmap of echo states, their recurrence plot, and histograms of the lengths of its
    diagonal and vertical lines.""",
)

# %% [markdown]
# Every one of those measures depends on the threshold. As it grows, the plot fills in. Once it
# exceeds the largest distance between two states, every pair recurs, and any states get the same
# measures as a constant signal.


# %% tags=["hide-input"]
def draw_at(tau, states, curves):
    fig, (left, right) = plt.subplots(1, 2, figsize=(6, 3.1))
    left.imshow(recurrence_plot(states, tau), cmap="Greys", vmin=0, vmax=1, origin="lower")
    left.set(xlabel="frame", ylabel="frame")
    sns.lineplot(curves, x="threshold", y="value", hue="measure", style="measure", ax=right)
    right.axvline(tau, color="#333333", lw=1)
    right.set(xscale="log", ylabel=None)
    plots.legend_below(fig)
    return fig


states = example.states.astype(float)
thresholds = [0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 3]
swept = pd.DataFrame([rqa(states, tau).as_dict() for tau in thresholds])
shares = swept.assign(l_max=swept.l_max / len(states)).rename(
    columns=LABELS | {"l_max": "L_max / T"}
)
curves = shares.melt("threshold", ["RR", "DET", "LAM", "L_max / T"], "measure")
texts = [
    f"Threshold {row.threshold:g}: RR {row.rr:.2f}, DET {row.det:.2f}, LAM {row.lam:.2f}, "
    f"longest line {row.l_max}."
    for row in swept.itertuples()
]
report.slider(
    {text: draw_at(tau, states, curves) for text, tau in zip(texts, thresholds, strict=True)},
    """Move the slider to change the threshold for the same echo states. On the right, the longest
    line is given as a share of the $T$ frames.""",
    start=5,
)

# %% [markdown]
# ## Do actions leave orderly states?
#
# The paper expects "significant" laminarity and determinism, but does not say what to compare them
# with. As a control we feed the same reservoir each recording's frames in a random order. The claim
# is reproduced if that lowers both measures in at least 95% of the shuffles. We use all of the
# fold's training recordings, and a fixed recurrence rate. We also measure the joint coordinates
# themselves, with no reservoir.


# %%
def orderliness(dataset, part, recurrence_rate, source, seed):
    reservoir, inputs, _ = reservoir_and_inputs(dataset, part)
    if source == "echo states of shuffled frames":
        rng = np.random.default_rng(seed)
        inputs = [rng.permutation(frames) for frames in inputs]
    sequences = inputs if source == "joint coordinates" else reservoir.run_all(inputs)
    return rqa(np.concatenate(sequences), recurrence_rate=recurrence_rate).as_dict()


# %%
settings = results.grid(dataset=dataset_names, part=body_part, recurrence_rate=recurrence_rate)
points = results.grid(settings, source=["joint coordinates", "echo states"], seed=0)
points += results.grid(settings, source="echo states of shuffled frames", seed=range(seeds))
order = results.run("recurrence_order", orderliness, points, n_jobs)

# %%
real = order.query("source == 'echo states'").set_index("dataset")[["det", "lam"]]
shuffled = order[order.source.str.contains("shuffled")].set_index("dataset")[["det", "lam"]]
both_lower = (shuffled < real.loc[shuffled.index]).all(axis=1)  # one value for each shuffle
outcome = report.judge(both_lower.groupby("dataset").mean() >= 0.95)

# %% tags=["hide-input"]
means = order.groupby(["dataset", "source"], sort=False)[["det", "lam"]].mean()
report.table(
    means.loc[dataset_names].round(3).rename(columns=LABELS, index=report.title),
    None,
    f"""Determinism and laminarity of the {body_part.replace("_", " ")} at a recurrence rate of
    {recurrence_rate}. The rows for shuffled frames are means over {seeds} shuffles.""",
)
raw = means.xs("joint coordinates", level="source")
report.verdict(
    "orderly-states",
    outcome,
    f"""Shuffling the frames lowers both determinism (DET) and laminarity (LAM) in
    {both_lower.sum()} of {len(both_lower)} shuffles. With the frames in their true order, the echo
    states have a mean DET of {real.det.mean():.2f} and LAM of {real.lam.mean():.2f}. With no
    reservoir, the joint coordinates have a DET of {raw.det.mean():.2f} and LAM of
    {raw.lam.mean():.2f}.""",
    based_on=[order],
)

# %% [markdown]
# ## On your own reservoir
#
# `rqa` takes any `(frames, channels)` array, from any library:
#
# ```python
# import matplotlib.pyplot as plt
# import numpy as np
#
# from soesn import Reservoir, rqa
# from soesn.recurrence import recurrence_plot
#
# inputs = np.sin(np.arange(500) / 8)[:, None]
# states = Reservoir.random(n_inputs=1, n_neurons=36, random_state=0).run(inputs)
# measures = rqa(states, recurrence_rate=0.05, theiler=10)
# plt.imshow(recurrence_plot(states, measures.threshold), cmap="Greys")
# ```
#
# - To compare reservoirs, fix the recurrence rate. If many states are equal, as in padding, check
#   `measures.rr`. It can fall short of the rate that you asked for, because pairs at a distance of
#   exactly $\tau$ do not recur.
# - Make the Theiler window longer than the time that the state takes to move by $\tau$.
# - Report $T$, $\tau$ and which recordings were joined. $L_\mathrm{max}$ means little without them.
# - Measure the input too, and a shuffled copy. Any structure that they share with the echo states
#   does not come from the reservoir.
#
# The usual implementation holds all $T^2$ distances in memory. `rqa` computes a band of rows at a
# time, and counts the lines as it goes. Time still grows with $T^2$, so there is
# [a limit](../../book/limits.md) on $T$. [The speed page](../beyond/speed.ipynb) times it.
# [Another page](../beyond/recurrence.ipynb) adds delay embedding, more measures and windows.
#
# ## Rerun this page
#
# ```bash
# make run NB=soconvesn/3_2_2_recurrence ARGS="-p body_part left_leg -p threshold 0.1"
# ```
#
# That takes about a quarter of a minute.
