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
# We come near the published accuracy only on Florence3D, and only when the test subjects choose the
# model. On people who [choose nothing](../../book/protocols.md), the model does far worse.

# %% tags=["remove-input"]
import pandas as pd

from soesn import evaluation, report, results

NAMES = ["msr_action3d", "florence3d"]
ablations = results.read("ablations").query("protocol == 'strict'")
asha = results.read("optimisers").query("method == 'ASHA'")
by_hand = results.read("baseline")


def lead(rows, others):
    return {
        report.title(name): format(
            evaluation.compare(rows[rows.dataset == name], others[others.dataset == name]), "+.1f"
        )
        for name in NAMES
    }


def variant(name):
    return lead(ablations[ablations.variant == name], ablations.query("variant == 'as published'"))


strict, paper = "protocol == 'strict'", "protocol == 'paper'"
changes = {
    "The test subjects choose": lead(asha.query(paper), asha.query(strict)),
    "ASHA, not tuning by hand": lead(asha.query(strict), by_hand.query(strict)),
    "SORN never prunes": variant("no pruning"),
    "The mean pose is removed": variant("mean pose removed"),
    "Random reservoirs": variant("random reservoirs"),
    "No reservoir": variant("no reservoir"),
}
report.table(
    pd.DataFrame(changes).T.rename_axis("One change"),
    None,
    """The protocol and the reservoirs move the score, and the optimiser hardly does. Points of
    accuracy gained over the paper's model under the strict protocol, with 95% intervals. The first
    two rows come from [the searches](4_7_optimisers.ipynb), and the rest from
    [one fixed setting](4_7_baseline.ipynb).""",
)

# %% [markdown]
# ## Self-organization
#
# SORN is fast, and it is deterministic: the same recordings in the same order give the same
# reservoir. A seed does that for a random reservoir too. More to SORN's credit, reservoirs grown
# from shuffled recordings still [resemble each other](4_6_reproducibility.ipynb) far more than
# random ones do, and a spectral radius below 1 provably makes them forget their start.
#
# At the paper's settings it buys no accuracy. Random reservoirs do clearly better on
# MSR-Action3D, and the same CNN with no reservoir at all does better on both datasets.
#
# ## Recurrence analysis
#
# Recurrence plots do show the order in a reservoir's states. But their longest line,
# $L_\mathrm{max}$, is not a measure of stability. It rises when the states shrink, when they
# saturate, and when recordings are [padded](4_5_explainability.ipynb). Taking its highest value
# [can pick](4_4_tuning.ipynb) a reservoir that never forgets its start. Test the echo state
# property directly.

# %% tags=["remove-input"]
tuned = evaluation.summarise(results.read("tuning_sorn_e"), ["dataset"]).set_index("dataset")
report.say(
    f"""Tuning the two scales is still worth doing. With that direct test as a guard, the tuned
    model scores {report.on_each(NAMES, lambda name: f"{tuned.accuracy[name]:.1f}%")} under the
    paper protocol. On MSR-Action3D that is well above the paper's fixed scales, whose spectral
    radius is too high for these reservoirs."""
)

# %% [markdown]
# ## The optimisers
#
# We do not find the paper's ranking. Letting the test subjects choose is worth far more than the
# choice of optimiser. The real merit of successive halving (ASHA) here is its cost: it
# [trains the fewest epochs](4_7_optimisers.ipynb) by far, and on new people it does about as well
# as the others.
#
# ## What could make us wrong
#
# We had the paper's text, and not its code or images. [Our readings](../../book/gaps.md) of the
# gaps may differ from the authors'. The two that matter most are in the table above: how SORN
# prunes, and whether each recording's mean pose was removed.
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
# - **Robustness to noise.** [It copes](../beyond/noise.ipynb) with lost frames, lost joints and
#   wrong labels. Under heavy jitter it loses more than the paper's model does.
#
# The paper explains its reservoirs, but not its decisions. We also
# [trace a prediction](../beyond/explanations.ipynb) to body parts and frames.
#
# ## If you use this model
#
# - Hold out whole people, and let them choose nothing.
# - Start from the stronger model, `SOConvESNClassifier()`, and not from `paper(...)`.
#   [One notebook](../beyond/own_data.ipynb) runs it on your own recordings.
# - Run a simple baseline and MultiRocket beside it.
