# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 What we found about cuckoo search
#
# Cuckoo search is an optimiser for real numbers. {cite:t}`tong2022` extend it to whole numbers by
# rounding, and use it to tune the hyperparameters of two models. They report that it improves both,
# and that it beats Optuna, a library for tuning. This page sums up what we found when we repeated
# their experiments. [The scorecard](../../book/scorecard.md) lists every claim with its evidence.
#
# ## Rounding
#
# Rounding works: the search does about as well on whole numbers as on real ones. The step size,
# which scales the search's random moves, matters far more, and our copy of the paper does not give
# it. On a simple bowl-shaped function, the paper's algorithm
# [beats random search](2_cuckoo_search.ipynb) with a step size of 1, and loses to it with the usual
# 0.01. That is why we also made a variant that adapts its step size during the search.
#
# ## Tuning the LSTM
#
# The paper's main experiment tunes a recurrent network, [an LSTM](3_2_lstm.ipynb), that recognises
# a person's activity from the sensors in their home. It uses two datasets, adlnormal and Kasteren.

# %% tags=["remove-input"]
import pandas as pd

from soesn import report, results, smart_homes

published = report.published["tong_yu"]["accuracy"]
searches = results.read("lstm_searches")
by_paper = searches[searches.optimiser.str.startswith("cuckoo, ")]
better_search = by_paper.groupby("optimiser").accuracy.mean().idxmax()
of = dict(list(searches.groupby(["dataset", "strategy", "optimiser"])))
lstm = {key: 100 * rows.accuracy.mean() for key, rows in of.items()}
simple = smart_homes.summarise(results.read("home_baselines"), ["dataset", "model"])
simple = simple.set_index(["dataset", "model"])
columns = {
    report.title(name): {
        ("Published", "LSTM, untuned"): theirs["initial"],
        ("Published", "LSTM, cuckoo search"): theirs["MHO"],
        ("Our runs", "LSTM, untuned"): lstm[name, "initial", "none"],
        ("Our runs", "LSTM, the paper's cuckoo search"): lstm[name, "MHO", better_search],
        ("Our runs", "LSTM, Optuna (TPE)"): lstm[name, "MHO", "TPE"],
        ("Our runs", "LSTM, our adaptive cuckoo search"): lstm[name, "MHO", "cuckoo"],
        ("Our runs", "LS-SVM, our adaptive cuckoo search"): simple.accuracy[name, "tuned LS-SVM"],
        ("Our runs", "Logistic regression"): simple.accuracy[name, "logistic"],
    }
    for name, theirs in published.items()
}
report.table(
    pd.DataFrame(columns).map("{:.1f}".format),
    None,
    """Test accuracy in %. Each search on the LSTM tunes all four of its hyperparameters. For the
    paper's search we ran two step sizes, and show the one with the higher mean test accuracy. The
    last two rows are simpler models, for comparison. [§4.2](4_2_searches.ipynb) gives the
    confidence intervals, and the experiments that tune only two hyperparameters.""",
)

gains = {
    name: smart_homes.compare(of[name, "MHO", better_search], of[name, "initial", "none"])
    for name in published
}
leads = [
    smart_homes.compare(rows, of[name, strategy, "TPE"])
    for (name, strategy, optimiser), rows in of.items()
    if optimiser == better_search
]
stated = " and ".join(f"{theirs['MHO'] - theirs['initial']:+.1f}" for theirs in published.values())
report.say(
    f"""
    Tuning all four hyperparameters with the paper's search gains
    {report.on_each(gains, lambda name: f"{gains[name]:+z.1f} points")}, with 95% intervals in
    brackets. The published gains are {stated} points.

    The paper compares its search with Optuna {len(leads)} times, and finds it ahead every time. We
    gave each optimiser {by_paper.n_trials.max()} trials. The paper's search then has the higher
    mean accuracy in {sum(lead.mean > 0 for lead in leads) or "none"} of the {len(leads)}
    comparisons. In {sum(lead.low > 0 or lead.high < 0 for lead in leads) or "none"} of them does
    the 95% interval exclude zero.
    """
)

# %% [markdown]
# We compare gains, because our accuracies and the paper's are not directly comparable. The paper
# does not say how it encodes the sensor events as the network's input, or how many it reads at
# once, and [those choices](4_2_smart_homes.ipynb) change the accuracy more than any search does.
#
# Our adaptive variant is not part of the paper. On test functions it
# [beats Optuna's default sampler](2_sampler_benchmark.ipynb) once it has a few hundred trials.
#
# ## Tuning the LS-SVM
#
# The paper's other model, [a least squares support vector machine](3_1_lssvm.ipynb), locates a
# phone from WiFi signals. The paper's WiFi data is not public, so we use
# [a public dataset instead](4_1_positioning.ipynb). There, tuning reduces the error at new
# positions, as the paper says. But the paper's search minimises the training error, and a search
# that minimises the cross-validation error does better in far fewer trials.
#
# ## If you use cuckoo search
#
# - Score each trial on data that the model did not train on.
# - Run random search beside it, with the same number of trials and several seeds.
# - Choose it when you can afford a few hundred trials.
#   [The sampler's reference page](../../book/cuckoo.md) gives its settings and limits.
