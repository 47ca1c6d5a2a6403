# ---
# jupyter:
#   kernelspec: {name: python3, display_name: Python 3, language: python}
# ---

# %% [markdown]
# # 5 What held of cuckoo search
#
# {cite:t}`tong2022` extend cuckoo search to whole numbers, tune two models with it, and find that
# it beats both the usual settings and Optuna. Here is where each part stands after our reruns.
# [The scorecard](../../book/scorecard.md) has every claim with its evidence.
#
# ## Rounding
#
# Rounding works: the search does about as well on whole numbers as on real ones. Its step size
# matters far more, and our copy of the paper does not give it. On a plain bowl, the paper's
# algorithm [beats random search](2_cuckoo_search.ipynb) at a step size of 1, and loses to it at the
# usual 0.01. So our own variant adapts its step size as it goes.
#
# ## Tuning the LSTM

# %% tags=["remove-input"]
import pandas as pd

from soesn import report, results, smart_homes

published = report.published["tong_yu"]["accuracy"]
searches = results.read("lstm_searches")
by_paper = searches[searches.optimiser.str.startswith("cuckoo, ")]
kinder = by_paper.groupby("optimiser").accuracy.mean().idxmax()
of = dict(list(searches.groupby(["dataset", "strategy", "optimiser"])))
lstm = {key: 100 * rows.accuracy.mean() for key, rows in of.items()}
simple = smart_homes.summarise(results.read("home_baselines"), ["dataset", "model"])
simple = simple.set_index(["dataset", "model"])
columns = {
    report.title(name): {
        ("Published", "LSTM, untuned"): theirs["initial"],
        ("Published", "LSTM, cuckoo search"): theirs["MHO"],
        ("Our runs", "LSTM, untuned"): lstm[name, "initial", "none"],
        ("Our runs", "LSTM, the paper's cuckoo search"): lstm[name, "MHO", kinder],
        ("Our runs", "LSTM, Optuna (TPE)"): lstm[name, "MHO", "TPE"],
        ("Our runs", "LSTM, our adaptive cuckoo"): lstm[name, "MHO", "cuckoo"],
        ("Our runs", "LS-SVM, our adaptive cuckoo"): simple.accuracy[name, "tuned LS-SVM"],
        ("Our runs", "Logistic regression"): simple.accuracy[name, "logistic"],
    }
    for name, theirs in published.items()
}
report.table(
    pd.DataFrame(columns).map("{:.1f}".format),
    None,
    """Test accuracy in %, with all four of the LSTM's hyperparameters tuned. The paper's search
    has the better of the two step sizes that we ran.
    [§4.2](4_2_searches.ipynb) gives the intervals, macro-F1 and the other two experiments.""",
)

gains = {n: smart_homes.compare(of[n, "MHO", kinder], of[n, "initial", "none"]) for n in published}
leads = [
    smart_homes.compare(rows, of[name, strategy, "TPE"])
    for (name, strategy, optimiser), rows in of.items()
    if optimiser == kinder
]
stated = " and ".join(f"{theirs['MHO'] - theirs['initial']:+.1f}" for theirs in published.values())
report.say(
    f"""
    Tuning all four with the paper's search gains
    {report.on_each(gains, lambda name: f"{gains[name]:+z.1f} points")}, with 95% intervals in
    brackets. The published gains are {stated}.

    The paper finds its search ahead of Optuna in all {len(leads)} comparisons. At
    {by_paper.n_trials.max()} trials each, its mean is ahead in
    {sum(lead.mean > 0 for lead in leads) or "none"} of ours, and
    {sum(lead.low > 0 or lead.high < 0 for lead in leads) or "none"} of the differences are clear.
    """
)

# %% [markdown]
# We compare gains, because the accuracies themselves say little. The paper does not state what its
# network is shown, and [that choice](4_2_smart_homes.ipynb) moves the score more than any search
# does.
#
# Our adaptive variant is no part of the paper. It [passes Optuna](2_sampler_benchmark.ipynb) on
# test functions, once it has a few hundred trials.
#
# ## Tuning the LS-SVM
#
# The paper's WiFi data is not public. [On a stand-in](4_1_positioning.ipynb), tuning cuts the error
# at new positions, as the paper says. But the paper tunes on the training error, and a search that
# holds positions out does better in far fewer trials.
#
# ## If you use cuckoo search
#
# - Score each trial on data that the model did not train on.
# - Run random search beside it, with the same number of trials and several seeds.
# - Choose it when trials are cheap and many. [The reference page](../../book/cuckoo.md) has its
#   settings and limits.
