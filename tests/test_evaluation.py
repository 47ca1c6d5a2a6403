from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from soesn import (
    EchoStateEncoder,
    LSTMClassifier,
    SOConvESNClassifier,
    datasets,
    evaluation,
    search,
)

DATA = datasets.load("simulated")
MODEL = SOConvESNClassifier.paper(DATA.skeleton, n_filters=8, n_epochs=6, learning_rate=0.003)
TRAIN, TEST = (DATA.subset(rows) for rows in DATA.splits()[0])


def row(fold, right, subjects, seed=0):
    predicted = [0 if hit else 1 for hit in right]
    labels = {"classes": ["a", "b"], "actual": [0] * len(right), "predicted": predicted}
    return {"fold": fold, "seed": seed, "accuracy": np.mean(right), "subjects": subjects, **labels}


def one_subject_a_fold(seed):
    rng = np.random.default_rng(seed)
    sizes = [20, 25, 18, 30, 22, 27]
    return pd.DataFrame(row(f, rng.random(n) < 0.6, [f] * n) for f, n in enumerate(sizes))


def fitted_for(n_epochs, seed):
    return clone(MODEL).set_params(n_epochs=n_epochs, random_state=seed).fit(TRAIN.X, TRAIN.y)


def test_the_paper_protocol_reports_the_best_of_all_epochs():
    scores = [fitted_for(n, seed=1).score(TEST.X, TEST.y) for n in range(1, 7)]
    found = evaluation.evaluate(MODEL, DATA, 0, "paper", seed=1)
    assert found["accuracy"] == max(scores) == scores[found["epoch"] - 1]
    assert found["last_epoch_accuracy"] == scores[-1]
    assert evaluation.evaluate(MODEL, DATA, 0, "last", seed=1)["accuracy"] == scores[-1]


def test_the_strict_protocol_refits_on_all_training_subjects():
    found = evaluation.evaluate(MODEL, DATA, 0, "strict", seed=1)
    expected = fitted_for(found["epoch"], seed=1).predict(TEST.X)
    assert np.take(found["classes"], found["predicted"]).tolist() == expected.tolist()


def test_test_subjects_choose_under_the_paper_protocol_only():
    test = DATA.splits()[0][1]
    labels = DATA.y.copy()
    labels[test] = np.roll(labels[test], 7)
    X = [x[::-1] * 1.5 if i in test else x for i, x in enumerate(DATA.X)]
    searching = search.RandomSearch(n_trials=3, n_epochs=4), {"learning_rate": (0.001, 0.01)}

    def choices(data, protocol):
        found = evaluation.evaluate(MODEL, data, 0, protocol, 0, *searching)
        return found["params"], found["epoch"], found["trial_accuracy"]

    tampered = replace(DATA, X=X, y=labels)
    assert choices(tampered, "strict") == choices(DATA, "strict")
    assert choices(tampered, "paper") != choices(DATA, "paper")


def test_intervals_equal_scipys_with_one_subject_a_fold():
    a, b = one_subject_a_fold(0), one_subject_a_fold(1)
    single = stats.ttest_1samp(100 * a["accuracy"], 0).confidence_interval()
    assert evaluation.accuracy(a) == pytest.approx([100 * a["accuracy"].mean(), *single])
    paired = stats.ttest_rel(100 * a["accuracy"], 100 * b["accuracy"]).confidence_interval()
    assert evaluation.compare(a, b)[1:] == pytest.approx(paired)


def test_subjects_that_share_folds_count_once_and_more_seeds_narrow_nothing():
    right = np.repeat([1, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1, 0], 2)
    subjects = np.repeat(range(6), 4).tolist()
    rows = pd.DataFrame(row(f, right, subjects, seed) for f in range(3) for seed in range(4))
    by_subject = 100 * right.reshape(6, 4).mean(axis=1)
    expected = stats.ttest_1samp(by_subject, 0).confidence_interval()
    assert evaluation.accuracy(rows)[1:] == pytest.approx([expected.low, min(expected.high, 100)])


def test_an_interval_reads_as_text():
    assert f"{evaluation.Interval(80.14, 75, 85.2):%}" == "80.1% (75.0 to 85.2)"
    assert f"{evaluation.Interval(1, -2, 4):+.0f}" == "+1 (−2 to +4)"
    assert f"{evaluation.Interval(0.5, 0.02, 0.98):+.1f}" == "+0.50 (+0.02 to +0.98)"
    assert f"{evaluation.Interval(0.5, 0.06, 0.94):+.1f}" == "+0.5 (+0.1 to +0.9)"
    assert f"{evaluation.accuracy(pd.DataFrame([row(0, [1, 0], [7, 7])]))}" == "50.0"


def test_summaries_refuse_to_mix_settings():
    table = pd.concat(one_subject_a_fold(i).assign(model=i, protocol="paper") for i in range(2))
    summary = evaluation.summarise(table, by=["model"])
    assert summary["accuracy"].tolist() == pytest.approx(
        (100 * table.groupby("model")["accuracy"].mean()).tolist()
    )
    with pytest.raises(ValueError, match="mix several settings"):
        evaluation.summarise(table, by=["protocol"])
    with pytest.raises(ValueError, match="same folds"):
        evaluation.compare(one_subject_a_fold(0), one_subject_a_fold(1)[1:])


def test_the_seed_reaches_every_step_of_a_pipeline():
    encoder = EchoStateEncoder(DATA.skeleton, reservoir="random", n_neurons=3)
    model = make_pipeline(encoder, LSTMClassifier(4, n_epochs=1))
    first, again, other = (evaluation.evaluate(model, DATA, 0, "last", seed) for seed in (0, 0, 1))
    assert first == again != other


def test_bad_requests_name_their_cause():
    with pytest.raises(ValueError, match="not LSTMClassifier"):
        evaluation.evaluate(LSTMClassifier(), DATA, 0)
    with pytest.raises(ValueError, match=r"lacks the columns \['seed'\]"):
        evaluation.accuracy(one_subject_a_fold(0).drop(columns="seed"))
    with pytest.raises(ValueError, match="protocol must be"):
        evaluation.evaluate(MODEL, DATA, 0, "Strict")
    with pytest.raises(ValueError, match="fold must be a whole number from 0 to 2"):
        evaluation.evaluate(MODEL, DATA, 3)
    with pytest.raises(ValueError, match="3 training subjects or more, found 2"):
        evaluation.validation_subjects([1, 1, 2], seed=0)


@pytest.mark.parametrize("n", [2, 5, 40])
def test_the_interval_of_a_mean_equals_scipys(n):
    values = np.random.default_rng(n).normal(3, 2, n)
    expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
    assert evaluation.mean_interval(values) == pytest.approx(expected)
