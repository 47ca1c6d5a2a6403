# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 What we found about SO-ConvESN
#
# SO-ConvESN recognises actions by feeding the states of reservoirs to a convolutional network
# (CNN). With it, {cite:t}`lee2022` make three contributions: an algorithm, SORN, that grows the
# reservoirs from the data; a way to tune and explain them by recurrence analysis; and a comparison
# of three optimisers for the CNN. This page says how each held up when we reran it.
# [The scorecard](../../book/scorecard.md) lists every claim with its evidence.
#
# ## The accuracy
#
# On Florence3D our best runs come near the published accuracy, provided that the epoch and the
# trial are picked on the test set, as they appear to be in the paper. On MSR-Action3D we fall short
# under [every reading of the paper](4_7_readings.ipynb) that we tried. A *reading* is one way of
# settling what the text leaves open. Our *main* reading follows fixed rules, and the *kindest* is
# the most accurate one.
#
# The table splits the gap into parts. It uses successive halving (ASHA), which is the paper's best
# optimiser but the weakest in our runs. We did not run our strongest, Bayesian optimisation (BO),
# under the kindest reading, and doing so might narrow the gap.

# %% tags=["remove-input"]
import pandas as pd

from soesn import evaluation, report, results

table4 = report.published["lee_loo"]["table4"]
NAMES = list(table4)


def mean_of(rows):
    return 100 * rows.groupby("dataset").accuracy.mean()[NAMES]


searches = results.read("optimisers")
asha = searches.query("method == 'ASHA'")
steps = {
    "Published, with ASHA": pd.Series({name: table4[name]["ASHA"] for name in NAMES}),
    "Our kindest reading": mean_of(results.read("reading_searches")),
    "Our main reading": mean_of(asha.query("protocol == 'paper'")),
    "Our main reading, selected on a validation set": mean_of(asha.query("protocol == 'strict'")),
}
ladder = pd.DataFrame(steps).T
out_of_reach = min(table4["msr_action3d"].values()) - report.TOLERANCE
assert ladder.msr_action3d.iloc[1:].max() < out_of_reach
crossed = ["distance", "pruning", "top_up", "pad_to", "rescale", "origin", "remove_mean_pose"]
for name, choices in {
    "readings": crossed,
    "reading_variants": ["settings", "parts", "shuffled"],
}.items():
    rows = results.read(name).query("dataset == 'msr_action3d'")
    by_reading = rows.accuracy.groupby([rows[choice].map(str) for choice in choices]).mean()
    assert 100 * by_reading.max() < out_of_reach
report.table(
    ladder.round(1).rename(columns=report.title).rename_axis(columns=None),
    None,
    """Accuracy in % after a search by ASHA. The drop from the first row to the second is what
    even our kindest reading leaves unexplained. The drop to the third is due to the reading, and
    the drop to the last is due to no longer selecting on the test set.""",
)
cited = report.published["lee_loo"]["table5"]["ConvESN"]
convesn = mean_of(results.read("convesn"))["msr_action3d"]
assert convesn < cited - report.TOLERANCE
report.say(
    f"""The unexplained part on MSR-Action3D may have nothing to do with SORN.
    [Our run of ConvESN](4_7_convesn.ipynb), the earlier model with random reservoirs, also falls
    short there. It scores {convesn:.1f}%, where the paper cites {cited}%."""
)

# %% [markdown]
# ## Self-organization
#
# SORN is fast, and it is deterministic: the same recordings in the same order give the same
# reservoir. However, fixing the seed does the same for a random reservoir. Two other properties
# count more in SORN's favour. With a spectral radius below 1, its reservoirs provably have the
# *echo state property*, which means that they forget their initial state. And reservoirs grown from
# differently ordered recordings [resemble each other](4_6_reproducibility.ipynb) more than random
# ones do.
#
# We find no clear gain in accuracy from SORN alone, and whether there is a loss depends on the
# reading. With the paper's tuning of the reservoirs (SORN-E), the mean accuracy is above that of
# random reservoirs in some tests, and below it in others.

# %% tags=["remove-input"]
others = results.read("reservoirs_other_splits")
others["fold"] = 3 * others.split + others.action_set
is_main = others.reading.map(len) == 0


def lead(rows, rival):
    sorn, other = (rows[rows.reservoirs == kind] for kind in ("SORN", rival))
    return evaluation.compare(sorn, other)


main, kindest = others[is_main], others[~is_main]
reservoirs = results.read("reservoirs").query("protocol == 'paper'")
means = {kind: mean_of(rows) for kind, rows in reservoirs.groupby("reservoirs")}
assert lead(main, "random").high < 0
assert lead(kindest, "random").low < 0 < lead(kindest, "random").high
assert set(means["SORN-E"] > means["random"]) == {True, False}
report.say(
    f"""Over [{others.split.nunique()} splits of MSR-Action3D](4_7_reservoirs.ipynb), using SORN in
    place of random reservoirs changes the accuracy by {lead(main, "random"):+z.1f} points under the
    main reading, and by {lead(kindest, "random"):+z.1f} under the kindest. Compared with the same
    CNN and no reservoir at all, the changes are {lead(main, "none"):+z.1f} and
    {lead(kindest, "none"):+z.1f} points. The brackets hold 95% intervals."""
)

# %% [markdown]
# ## Recurrence analysis
#
# Recurrence plots do show the order in a reservoir's states. But the length of their longest
# diagonal line, $L_\mathrm{max}$, which the paper maximises, is a poor measure of stability. It
# rises when the states shrink, when they saturate, and when recordings are
# [padded](4_5_explainability.ipynb). At some thresholds of the plot, maximising it
# [selects a reservoir](4_4_tuning.ipynb) that never forgets its initial state. It is safer to test
# the echo state property directly.

# %% tags=["remove-input"]
fixed, tuned = means["SORN"], means["SORN-E"]
moves = report.on_each(NAMES, lambda name: f"from {fixed[name]:.1f}% to {tuned[name]:.1f}%")
report.say(
    f"""Our SORN-E includes that direct test. Its
    [tuning of the input scaling and the spectral radius](4_7_reservoirs.ipynb) takes the accuracy
    {moves}."""
)

# %% [markdown]
# ## The optimisers
#
# The paper ranks ASHA first, BO second, and population-based training (PBT) third. We find
# [only part of that ranking](4_7_optimisers.ipynb). With the paper's full budget, BO scores
# highest, and on Florence3D it reaches its published figure. But it also has the most chances to be
# lucky, since it scores the test set most often.
#
# ASHA comes last of the three, and is not clearly different from tuning by hand. It trains the
# fewest epochs, and the paper does not say how many configurations it started.

# %% tags=["remove-input"]
runs = pd.concat([searches, results.read("baseline").assign(method="baseline")])
on_test = dict(list(runs.query("protocol == 'paper'").groupby("method")))
scores = pd.DataFrame({method: mean_of(rows) for method, rows in on_test.items()})
optimisers = scores[["ASHA", "BO", "PBT"]]
epochs = searches.trial_epochs.map(sum).groupby(searches.method).mean()


def gain_over_hand(name, method):
    pair = [on_test[each].query(f"dataset == '{name}'") for each in (method, "baseline")]
    return evaluation.compare(*pair)


gains = {(name, method): gain_over_hand(name, method) for name in NAMES for method in optimisers}
assert set(optimisers.idxmax(axis=1)) == {"BO"} and set(optimisers.idxmin(axis=1)) == {"ASHA"}
assert scores.BO["florence3d"] >= table4["florence3d"]["BO"]
assert all(gains[name, "ASHA"].low < 0 < gains[name, "ASHA"].high for name in NAMES)
assert (epochs.idxmin(), epochs.idxmax()) == ("ASHA", "BO")

optimism = scores.ASHA - mean_of(asha.query("protocol == 'strict'"))
spread = optimisers.max(axis=1) - optimisers.min(axis=1)
assert (optimism > spread).all()
report.say(
    f"""Selecting on the test set matters more than the choice of optimiser. It raises ASHA's
    accuracy by {report.on_each(NAMES, lambda name: f"{optimism[name]:.1f} points")}. The best
    optimiser and the worst are only {" and ".join(f"{points:.1f}" for points in spread)} points
    apart."""
)

# %% [markdown]
# ## What could make us wrong
#
# We had the paper's text, but not its code or its images. The authors may have filled
# [the gaps in the text](../../book/gaps.md) in a way that we did not think of, and we ran most
# chapters under the main reading only. Most experiments have two seeds, and BO and PBT have one.

# %% tags=["remove-input"]
margins = pd.Series({key: gain.high - gain.mean for key, gain in gains.items()})
claimed = pd.Series({(name, m): table4[name][m] - table4[name]["baseline"] for name, m in gains})
report.say(
    f"""Each dataset also has only ten people, so small differences cannot be detected. When we
    compare an optimiser with tuning by hand, the margin of error of the 95% interval is
    {margins.min():.1f} to {margins.max():.1f} points. Of the {len(claimed)} such gains that the
    paper reports, {(claimed < margins).sum()} are smaller than our margin."""
)

# %% [markdown]
# ## The paper's future work
#
# The paper ends with two proposals: to classify time series in general, and to cope better with
# noise. We take up both with [our default model](../beyond/default_model.ipynb), which also trains
# a classifier on the states of reservoirs.

# %% tags=["remove-input"]
series = results.read("series_default").query("groups.isna()")
multirocket = results.read("series_peers").query("method == 'MultiRocket'")
by_setup = multirocket.pivot_table("accuracy", "dataset", "setup")
damaged = results.read("noise").query("kind != 'none'")
under_damage = damaged.pivot_table("accuracy", "dataset", "model").mean()
papers_model = under_damage["the paper's model"]
report.say(
    f"""
    - **Time series in general.** On
      [{series.dataset.nunique()} problems with no skeleton](../beyond/time_series.ipynb), our
      default model averages {series.groupby("dataset").accuracy.mean().mean():.1%}. MultiRocket, a
      strong general classifier, averages {by_setup.max(axis=1).mean():.1%}. The test sets are
      small, and that page gives the uncertainty.
    - **Robustness to noise.** We [damage the data](../beyond/noise.ipynb) with jitter, lost frames,
      lost joints, rotations and wrong labels. Averaged over all of these, our default model scores
      {under_damage["our default"]:.1%}, and the paper's model, untuned, scores
      {papers_model:.1%}. We built repairs for several of these faults into ours.
    """
)

# %% [markdown]
# The paper explains its reservoirs, but not its predictions. We
# [trace a prediction](../beyond/explanations.ipynb) back to body parts and frames. We also
# [find the actions](../beyond/untrimmed.ipynb) in long recordings that have not been cut into
# clips.
#
# ## If you use this model
#
# - Hold out whole people as the test set, and select nothing by their scores.
# - Start from our default model, `SOConvESNClassifier()`, rather than the paper's,
#   `SOConvESNClassifier.paper()`. [§4.7](4_7_comparison.ipynb) compares their accuracy, and
#   [another page](../beyond/own_data.ipynb) runs ours on your own recordings.
# - Run a simple baseline and MultiRocket beside it.
