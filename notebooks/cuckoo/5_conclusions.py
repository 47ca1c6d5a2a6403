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
# Rounding works: each form of the search does about as well on whole numbers as on real ones. The
# length of a step matters far more. With the textbook's, the paper's algorithm
# [loses to random search](2_cuckoo_search.ipynb) on a plain bowl, so our `CuckooSampler` adapts its
# step as it goes.
#
# ## Tuning the LSTM

# %% tags=["remove-input"]
import pandas as pd

from soesn import report, results, smart_homes

published = report.published["tong_yu"]["accuracy"]
searches = results.read("lstm_searches").query("strategy in ['initial', 'MHO']")
lstm = smart_homes.summarise(searches, ["dataset", "optimiser"]).set_index(["dataset", "optimiser"])
simple = smart_homes.summarise(results.read("home_baselines"), ["dataset", "model"])
simple = simple.set_index(["dataset", "model"])
columns = {
    report.title(name): {
        ("Published", "LSTM, untuned"): theirs["initial"],
        ("Published", "LSTM, cuckoo search"): theirs["MHO"],
        ("Ours", "LSTM, untuned"): lstm.accuracy[name, "none"],
        ("Ours", "LSTM, cuckoo search"): lstm.accuracy[name, "cuckoo"],
        ("Ours", "LSTM, Optuna's TPE"): lstm.accuracy[name, "TPE"],
        ("Ours", "LSTM, random search"): lstm.accuracy[name, "random"],
        ("Ours", "LS-SVM, cuckoo search"): simple.accuracy[name, "tuned LS-SVM"],
        ("Ours", "Logistic regression"): simple.accuracy[name, "logistic"],
    }
    for name, theirs in published.items()
}
report.table(
    pd.DataFrame(columns).round(1),
    None,
    """Tuning helps most on adlnormal, whichever search does it. Test accuracy in %, with all four
    of the LSTM's settings tuned, and our adaptive cuckoo. [§4.2](4_2_searches.ipynb) gives the
    intervals, macro-F1 and the paper's own steps.""",
)

# %% [markdown]
# We pass the published accuracies even without tuning. That says little, since the paper does not
# state what its network is shown, and [that choice](4_2_smart_homes.ipynb) moves the score more
# than any search does.
#
# We do not find that cuckoo search beats Optuna here. At tens of trials it is level with TPE and
# with random search. It [pulls ahead](2_sampler_benchmark.ipynb) on test functions, at hundreds.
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
