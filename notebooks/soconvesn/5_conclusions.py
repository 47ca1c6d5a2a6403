# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 What held of SO-ConvESN
#
# {cite:t}`lee2022` make three contributions: a reservoir that organizes itself (SORN), a way to
# tune and explain it by recurrence analysis, and a comparison of three optimisers. Here is where
# each stands after our reruns. [The scorecard](../../book/scorecard.md) has every claim with its
# evidence.
#
# ## The accuracy
#
# We come near the published accuracy on Florence3D, if the epoch and the trial are picked on the
# test set, as they appear to be in the paper. On MSR-Action3D a gap remains under [every reading of
# the paper](4_7_readings.ipynb) that we tried. The table shows how much of that gap each
# explanation covers. It uses ASHA, the weakest search in our runs. We did not run the strongest,
# Bayesian optimisation, under the kindest reading, and it might narrow the gap.

# %% tags=["remove-input"]
import pandas as pd

from soesn import evaluation, report, results

table4 = report.published["lee_loo"]["table4"]
NAMES = list(table4)


def mean_of(rows):
    return 100 * rows.groupby("dataset").accuracy.mean()[NAMES]


asha = results.read("optimisers").query("method == 'ASHA'")
steps = {
    "Published, with ASHA": pd.Series({name: table4[name]["ASHA"] for name in NAMES}),
    "Our kindest reading": mean_of(results.read("reading_searches")),
    "Our main reading": mean_of(asha.query("protocol == 'paper'")),
    "The same, picked on a validation set": mean_of(asha.query("protocol == 'strict'")),
}
ladder = pd.DataFrame(steps).T
report.table(
    ladder.round(1).rename(columns=report.title).rename_axis(columns=None),
    None,
    """Accuracy in % after a search by ASHA. From the first row to the second is what our six
    crossed choices leave unexplained. From the second to the third is the reading, and from the
    third to the last is the protocol.""",
)
cited = report.published["lee_loo"]["table5"]["ConvESN"]
report.say(
    f"""The unexplained part on MSR-Action3D may have nothing to do with SORN.
    [ConvESN, from its public recipe](4_7_convesn.ipynb), also falls short there: it scores
    {mean_of(results.read("convesn"))["msr_action3d"]:.1f}% where the paper cites {cited}%."""
)

# %% [markdown]
# ## Self-organization
#
# SORN is fast, and it is deterministic: the same recordings in the same order give the same
# reservoir. A seed does that for a random reservoir too. More to SORN's credit, a spectral radius
# below 1 provably makes its reservoirs forget their start. Reservoirs grown from shuffled
# recordings also [resemble each other](4_6_reproducibility.ipynb) more than random ones do.
#
# We find no clear gain in accuracy from SORN alone, and whether there is a loss depends on the
# reading. With the paper's tuning (SORN-E), its mean is above that of random reservoirs in some
# tests and below it in others.

# %% tags=["remove-input"]
others = results.read("reservoirs_other_splits")
others["fold"] = 3 * others.split + others.action_set
is_main = others.reading.map(len) == 0


def lead(rows, rival):
    sorn, other = (rows[rows.reservoirs == kind] for kind in ("SORN", rival))
    return f"{evaluation.compare(sorn, other):+z.1f} points"


main, kindest = others[is_main], others[~is_main]
report.say(
    f"""Over [{others.split.nunique()} splits of MSR-Action3D](4_7_reservoirs.ipynb), SORN minus
    random reservoirs is {lead(main, "random")} under the main reading, and
    {lead(kindest, "random")} under the kindest. SORN minus the same CNN with no reservoir at all is
    {lead(main, "none")} and {lead(kindest, "none")}. The brackets hold 95% intervals."""
)

# %% [markdown]
# ## Recurrence analysis
#
# Recurrence plots do show the order in a reservoir's states. But their longest line,
# $L_\mathrm{max}$, is a poor measure of stability. It rises when the states shrink, when they
# saturate, and when recordings are [padded](4_5_explainability.ipynb). At some thresholds, taking
# its highest value [picks](4_4_tuning.ipynb) a reservoir that never forgets its start. Test the
# echo state property directly.

# %% tags=["remove-input"]
reservoirs = results.read("reservoirs").query("protocol == 'paper'")
fixed, tuned = (mean_of(reservoirs[reservoirs.reservoirs == kind]) for kind in ("SORN", "SORN-E"))
moves = report.on_each(NAMES, lambda name: f"from {fixed[name]:.1f}% to {tuned[name]:.1f}%")
report.say(
    f"""With that direct test as a guard, [tuning the two scales](4_7_reservoirs.ipynb) (SORN-E)
    takes the accuracy {moves}."""
)

# %% [markdown]
# ## The optimisers
#
# We find only part of [the paper's ranking](4_7_optimisers.ipynb). Bayesian optimisation (BO), at
# its full budget, scores highest, and on Florence3D it reaches the published figure. It is also
# scored on the test set most often. Successive halving (ASHA), which the paper puts first, comes
# last of the three and is not clearly different from tuning by hand. It trains by far the fewest
# epochs, and the paper does not say how many configurations it was given. Picking on the test set
# is worth more than the choice of optimiser.
#
# ## What could make us wrong
#
# We had the paper's text, and not its code or images. The authors may have read
# [the gaps](../../book/gaps.md) in a way that we did not think of, and we ran most chapters under
# the main reading only. Most experiments have two seeds, and BO and PBT have one.
#
# Ten people are also few. Most differences of two or three points are within our intervals, and so
# are most of the differences that the paper reports.
#
# ## The paper's future work
#
# The paper ends with two proposals, and we take up both with
# [a stronger model](../beyond/default_model.ipynb) of the same outline.
#
# - **Time series in general.** On
#   [three problems with no skeleton](../beyond/time_series.ipynb), it is level with MiniRocket and
#   MultiRocket.
# - **Robustness to noise.** [It copes](../beyond/noise.ipynb) with jitter, lost frames, lost joints
#   and wrong labels better than the paper's model does.
#
# The paper explains its reservoirs, but not its decisions. We also
# [trace a prediction](../beyond/explanations.ipynb) to body parts and frames, and
# [find the actions](../beyond/untrimmed.ipynb) in recordings that nobody has cut into clips.
#
# ## If you use this model
#
# - Hold out whole people, and select nothing by their scores.
# - Start from the stronger model, `SOConvESNClassifier()`, and not from `paper(...)`.
#   [One notebook](../beyond/own_data.ipynb) runs it on your own recordings.
# - Run a simple baseline and MultiRocket beside it.
