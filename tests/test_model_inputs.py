"""What reaches a model with the numbers: names, masks and the order of the axes."""

import copy
import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_validate

import soesn
from soesn import SOConvESNClassifier, datasets, search

SMALL = {"n_neurons": 8, "n_filters": 4, "n_epochs": 2, "random_state": 0}
BODIES = datasets.load("simulated").subset(np.arange(0, 60, 3))
BODIES = replace(BODIES, columns=tuple(f"joint {j}" for j in range(20)))
Y = np.arange(12) % 2
SERIES = np.random.default_rng(0).normal(size=(12, 30, 3)).cumsum(axis=1) * [1, 5, 25]
TABLES = [pd.DataFrame(x, columns=["a", "b", "c"]) for x in SERIES]


@pytest.fixture(params=[SOConvESNClassifier, SOConvESNClassifier.paper], ids=["ours", "paper"])
def make(request):
    return lambda skeleton=None: request.param(skeleton, **SMALL)


def test_reordered_joints_are_put_right_however_they_travel(make, tmp_path):
    model = make(BODIES.skeleton).fit([x[:-1] for x in BODIES.X], BODIES.y)
    model.save(tmp_path / "model")
    model, expected = soesn.load(tmp_path / "model"), model.predict_proba(BODIES.X[:3])
    new = replace(BODIES, X=[x[:, ::-1] for x in BODIES.X], columns=BODIES.columns[::-1])
    for X in (
        new.subset([0, 1, 2]).X,
        [x[0:].copy() * 1.0 for x in new.X[:3]],
        pickle.loads(pickle.dumps(new.X[:3])),
        copy.deepcopy(new.X[:3]),
        [x[:, ::-1] for x in new.X[:3]],  # put right by hand, so not to be reordered again
        [x.take(np.arange(20)[::-1], axis=1) for x in new.X[:3]],
    ):
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    evidence = [model.explain(data.X[0]).evidence for data in (new, BODIES)]
    np.testing.assert_allclose(*evidence, atol=1e-6)


def test_names_reach_the_models_of_cross_validation_and_of_a_search():
    model, halves = SOConvESNClassifier(BODIES.skeleton, **SMALL), [(range(10), range(10, 20))]
    found = cross_validate(model, BODIES.X, BODIES.y, cv=halves, return_estimator=True)
    assert found["estimator"][0].columns_ == BODIES.columns
    model, backwards = SOConvESNClassifier(**SMALL), [table.iloc[:, ::-1] for table in TABLES]
    result = search.tune(
        model, {}, search.GridSearch(n_epochs=1), train=(TABLES, Y), validation=(backwards, Y)
    )
    assert result.best_trial.value == result.best_model.score(backwards, Y) == 1


def test_tables_are_matched_by_name_and_a_missing_column_is_named(make):
    mixed = [table[["c", "a", "b"]] if i % 3 else table for i, table in enumerate(TABLES)]
    model, expected = make().fit(mixed, Y), make().fit(SERIES, Y).predict_proba(SERIES)
    with_text = [table.assign(note="text") for table in mixed]
    np.testing.assert_allclose(model.predict_proba(with_text), expected, atol=1e-5)
    renamed = TABLES[0].rename(columns={"b": "B"})
    with pytest.raises(ValueError, match=r"sequence 0: lacks the columns \['b'\].*\['B'\]"):
        model.predict([renamed])
    np.testing.assert_allclose(model.predict_proba([np.asarray(renamed)]), expected[:1], atol=1e-5)


def test_a_datasets_recording_reduces_to_plain_numbers():
    x = BODIES.X[0]
    assert (type(x.sum()), type(x.max(axis=0)), type(x[0])) == (np.float64, np.ndarray, np.ndarray)


def test_cases_by_time_is_one_channel(make):
    expected = make().fit(SERIES[:, :, :1], Y).predict_proba(SERIES[:, :, :1])
    flat = SERIES[:, :, 0]
    for X in (flat, flat.tolist(), pd.DataFrame(flat), [pd.Series(x) for x in flat]):
        np.testing.assert_allclose(make().fit(X, Y).predict_proba(X), expected, atol=1e-6)


def test_time_as_the_last_axis_is_pointed_out(make):
    swapped, advice = SERIES.swapaxes(1, 2), r"pass \[x.T for x in X\]"
    with pytest.warns(UserWarning, match=f"3 frames of 30 channels.*{advice}"):
        make().fit(swapped, Y)
    with pytest.raises(ValueError, match=advice):
        make().fit([x[:, i:] for i, x in enumerate(swapped)], Y)
    model = make().fit([x.T for x in swapped], Y)
    with pytest.raises(ValueError, match=advice):
        model.predict(swapped)
    with pytest.raises(ValueError, match=r"pass \[x\]"):
        model.predict(SERIES[0])


def test_short_series_of_many_channels_are_not_taken_for_swapped_ones():
    with warnings.catch_warnings(action="error"):
        SOConvESNClassifier(**SMALL).fit([x[:12].reshape(12, 60) for x in BODIES.X], BODIES.y)


def test_a_masked_value_is_missing(make):
    hidden = np.random.default_rng(0).random(SERIES.shape) < 0.1
    masked = np.ma.masked_equal(np.where(hidden, 40, SERIES), 40)
    with_nan = np.where(hidden, np.nan, SERIES)
    found, expected = (make().fit(X, Y).predict_proba(X) for X in (masked, with_nan))
    np.testing.assert_array_equal(found, expected)


def test_scores_as_labels_get_scikit_learns_warning(make):
    with pytest.warns(UserWarning, match="number of unique classes"):
        make().fit(np.tile(SERIES, (3, 1, 1))[:30], np.arange(30) + 50)
