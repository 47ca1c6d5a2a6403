# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # Recurrence analysis of a measured signal
#
# Lee & Loo apply [recurrence analysis](../soconvesn/3_2_2_recurrence.ipynb) to echo states. It
# works as well on a signal of your own, such as a joint angle or an accelerometer's axis. Here we
# turn one channel into states, measure their recurrences, and follow the measures through time to
# find where the signal changes its character.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
recurrence_rate = 0.05
window = 1500  # frames
step = None  # frames between windows; None takes the profile's value, below

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from soesn import plots, report, results

plots.use_style()
pick = results.picker(profile)
step = pick(step, paper=250, quick=window)

# %% [markdown]
# ## A signal whose answers we know
#
# The Lorenz system has three variables, and we keep only the first. It is chaotic when its
# parameter $\rho$ is 28, and periodic when it is 160. We join a stretch of each, scaled to the same
# variance, with a little measurement noise. For your own data, replace `chaotic` and `signal`.

# %%
from scipy.integrate import odeint
from scipy.stats import zscore


def lorenz(rho, time_step, n_frames=6000):
    def flow(state, _):
        x, y, z = state
        return [10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z]

    times = time_step * np.arange(2 * n_frames)
    x = odeint(flow, [-5, -7, 20], times)[n_frames:, 0]  # The first half lets it settle.
    return zscore(x) + np.random.default_rng(rho).normal(0, 0.005, n_frames)


chaotic, periodic = lorenz(28, time_step=0.02), lorenz(160, time_step=0.008)
signal = np.concatenate([chaotic, periodic])

# %% [markdown]
# ## Choose the delay and the dimension
#
# One value is not a state: the signal passes the same value on its way up and on its way down.
# *Delay embedding* makes a state from $m$ values of the signal $u$ that lie $d$ frames apart
# {cite:p}`marwan2007`:
#
# $$\mathbf{x}(t) = \big(u(t),\; u(t + d),\; \dots,\; u(t + (m - 1)\,d)\big).$$
#
# The delay $d$ should be long enough for each value to add something new. The usual choice is the
# first minimum of the mutual information between $u(t)$ and $u(t + d)$ {cite:p}`fraser1986`.
#
# The dimension $m$ should be high enough that states which look close really are. A state's nearest
# neighbour is *false* if one more dimension pulls the two far apart. We take the lowest dimension
# at which at most 1% of the nearest neighbours are false {cite:p}`kennel1992`.

# %%
from soesn.embedding import choose_delay, choose_dimension, false_neighbours, mutual_information

delay = choose_delay(chaotic)
dimension = choose_dimension(chaotic, delay)

information = {d: mutual_information(chaotic, d) for d in range(1, 4 * delay)}
false_share = {m: 100 * false_neighbours(chaotic, m, delay) for m in range(1, dimension + 4)}

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(6.5, 2.6))
sns.lineplot(pd.Series(information), ax=left)
sns.lineplot(pd.Series(false_share), marker="o", ax=right)
left.set(xlabel="delay (frames)", ylabel="mutual information (nats)")
right.set(xlabel="dimension", ylabel="false neighbours (%)", xticks=list(false_share))
for ax, chosen in [(left, delay), (right, dimension)]:
    ax.axvline(chosen, color="#333333", ls="--", lw=1)
report.figure(
    fig,
    None,
    f"""From the chaotic stretch, the rules choose a delay of {delay} frames and {dimension}
    dimensions (dashed). The system that made the signal has three.""",
    alt="Mutual information against the delay, and false neighbours against the dimension.",
)

# %% [markdown]
# Look at both curves before you trust the choice. Noise raises the dimension that is chosen. If no
# dimension brings the false neighbours down to 1%, `choose_dimension` asks you to smooth the signal
# or raise its `tolerance`.
#
# ## Measure the lines
#
# A *recurrence plot* marks each pair of moments whose states are close. A diagonal line in it is a
# stretch that repeats an earlier one, and a vertical line means that the signal stays near one
# state. The paper uses [four measures](../../book/glossary.md#recurrence-analysis) of the plot: the
# recurrence rate (RR), determinism (DET), laminarity (LAM) and the longest diagonal line (`l_max`).
# `rqa` gives four more:
#
# | Measure | What it is | It is high when |
# |---|---|---|
# | `l_mean` | the mean length of the diagonal lines | the signal stays predictable for long |
# | `entropy` | the Shannon entropy of those lengths, in nats | repeats come in many lengths |
# | `trapping_time` | the mean length of the vertical lines | the state lingers |
# | `v_max` | the longest vertical line | there is one long pause |
#
# Consecutive states are close simply because the signal is smooth, not because it has recurred. A
# *Theiler window* leaves pairs less than $m\,d$ frames apart out of the diagonal lines. A shuffled
# copy of the signal shows what chance alone gives.

# %%
from soesn import rqa
from soesn.recurrence import recurrence_plot

settings = {"dimension": dimension, "delay": delay, "recurrence_rate": recurrence_rate}
theiler = dimension * delay

examples = {"chaotic": chaotic[:window], "periodic": periodic[:window]}
examples["shuffled"] = np.random.default_rng(0).permutation(examples["chaotic"])
images = {name: recurrence_plot(x, **settings) for name, x in examples.items()}
measures = pd.DataFrame(
    [rqa(x, theiler=theiler, **settings).as_dict(extended=True) for x in examples.values()],
    index=list(examples),
)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(6.5, 2.5), sharey=True)
extent = 2 * (0, window - (dimension - 1) * delay)
for ax, (name, image) in zip(axes, images.items(), strict=True):
    ax.imshow(image, cmap="Greys", origin="lower", extent=extent, vmin=0, vmax=1)
    ax.set(title=name, xlabel="frame")
axes[0].set_ylabel("frame")
report.figure(
    fig,
    None,
    f"Each plot marks the closest {recurrence_rate:.0%} of the pairs of states.",
    alt="Three recurrence plots: short diagonal dashes, unbroken diagonals, and an even grey.",
)
shown = measures.drop(columns=["rr", "threshold"]).rename(columns={"det": "DET", "lam": "LAM"})
shown = shown.map(lambda value: f"{value:.2f}" if isinstance(value, float) else value)
report.table(shown.T, None, "The measures of those plots. Lengths are in frames.")

# %% [markdown]
# DET tells a smooth signal from noise, but it is near 1 for any smooth signal. The lengths of the
# diagonal lines are what tell chaos from a cycle.
#
# ## Follow the measures through time
#
# `sliding_rqa` returns a row for each window. Its time grows only in proportion to the length of
# the signal, so it also serves for recordings that are [too long](../../book/limits.md) for `rqa`.

# %%
from soesn.recurrence import sliding_rqa

windows = sliding_rqa(signal, window, step, theiler=theiler, **settings)
windows["frame"] = (windows.start + windows.stop) / 2

# %% tags=["hide-input"]
fig, axes = plt.subplots(3, figsize=(6.5, 4.4), sharex=True)
axes[0].plot(signal, lw=0.5)
axes[0].set_ylabel("signal")
lines = {"l_mean": "mean diagonal\nline (frames)", "l_max": "longest diagonal\nline (frames)"}
for ax, measure in zip(axes[1:], lines, strict=True):
    sns.lineplot(windows, x="frame", y=measure, marker="o", markersize=4, ax=ax)
    ax.set(ylabel=lines[measure], ylim=(0, None))
for ax in axes:
    ax.axvline(len(chaotic), color="#333333", ls="--", lw=1)
before = windows.l_mean[windows.stop <= len(chaotic)]
after = windows.l_mean[windows.start >= len(chaotic)]
report.figure(
    fig,
    None,
    f"""Windows of {window:,} frames, each drawn at its middle. The mean diagonal line is
    {before.min():.0f} to {before.max():.0f} frames long before the change (dashed), and
    {after.min():.0f} to {after.max():.0f} after it.""",
    alt="The signal, above two measures that rise where it turns from chaotic to periodic.",
)

# %% [markdown]
# Keep the delay, the dimension, the window and the recurrence rate the same for all that you
# compare, and report them. Our tests check that the embedded plots and all eight measures, for
# whole signals and in windows, equal those of [pyunicorn](https://github.com/pik-copan/pyunicorn).
# Where there is no line to measure, pyunicorn returns 0 and we return NaN.
#
# ## Rerun this page
#
# ```bash
# make run NB=beyond/recurrence ARGS="-p window 800 -p recurrence_rate 0.02"
# ```
