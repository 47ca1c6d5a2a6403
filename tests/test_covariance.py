import numpy as np
import pytest
from sklearn.linear_model import Ridge

from soesn.models.multiview import covariance
from soesn.models.multiview.covariance import (
    CovarianceReadout,
    leans_both_ways,
    log_covariances,
    mirror_harm,
)


def soft_logarithm(states):
    """By eigenvectors, in float64."""
    values, axes = np.linalg.eigh(states.T @ states / len(states))
    q = 1 - values / (values.sum() + len(values))
    return axes * sum(1 - q**2**k for k in range(covariance.N_SQUARINGS)) @ axes.T


@pytest.mark.parametrize("sizes", [(1,), (3, 5), (32, 30), (33, 16, 70)])
def test_the_kernel_equals_the_form_with_eigenvectors(sizes):
    rng = np.random.default_rng(len(sizes))
    states = [rng.normal(size=(n, 70)).astype(np.float32) for n in (24, 1, 100)]
    blocks = [rng.permutation(70)[:size] for size in sizes]
    for found, sequence in zip(log_covariances(states, blocks), states, strict=True):
        expected = []
        for block in blocks:
            log = soft_logarithm(sequence[:, block].astype(float))
            log[np.diag_indices(len(block))] /= np.sqrt(2)
            expected.append(log[np.triu_indices(len(block))])
        np.testing.assert_allclose(found, np.concatenate(expected), atol=3e-3)


def test_doubling_a_variance_adds_about_one():
    states = [np.full((4, 1), np.sqrt(v), np.float32) for v in (0.005, 0.01, 0.02)]
    logs = log_covariances(states, [np.arange(1)]).ravel() * np.sqrt(2)
    np.testing.assert_allclose(np.diff(logs), 1, atol=0.03)


def test_a_block_outside_the_states_is_refused():
    with pytest.raises(IndexError):
        log_covariances([np.ones((3, 2), np.float32)], [np.array([0, 2])])


def problem(n=90, width=40):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 3
    return (rng.normal(size=(n, width)) + rng.normal(size=(3, width))[labels]).astype("f4"), labels


@pytest.mark.parametrize("tie", [0.0, 0.25, 1.0])
def test_the_readout_equals_scikit_learns_ridge_on_shared_and_own_features(tie):
    features, labels = problem()
    sides = (np.arange(90) >= 45).astype(int)
    readout = CovarianceReadout.fit(features.copy(), labels, sides, tie)

    centred = features - features.mean(axis=0)
    between = np.var([centred[:45][labels[:45] == c].mean(axis=0) for c in range(3)], axis=0)
    scaled = centred * between / centred.var(axis=0)
    scaled /= np.sqrt((scaled**2).sum(axis=1).mean())

    def tasks(side):
        own = [np.sqrt(1 - tie) * scaled * (side == s)[:, None] for s in (0, 1)]
        return np.hstack([np.sqrt(tie) * scaled, *own])

    peer = Ridge(covariance.PENALTY, fit_intercept=False)
    peer.fit(tasks(sides), np.eye(3)[labels] - 1 / 3)
    expected = peer.predict(tasks(np.zeros(90)))
    np.testing.assert_allclose(readout.scores(features), expected, atol=1e-4)


def test_sweeping_over_shards_comes_close_to_one_solve(monkeypatch):
    features, labels = problem(width=2000)
    sides = np.arange(90) // 45
    whole = CovarianceReadout.fit(features.copy(), labels, sides, 0.5)
    monkeypatch.setattr(covariance, "SHARD", 30)
    swept = CovarianceReadout.fit(features.copy(), labels, sides, 0.5)
    np.testing.assert_allclose(swept.scores(features), whole.scores(features), atol=0.05)


def test_leaning_both_ways_needs_people_who_differ():
    features, labels = problem()
    assert not leans_both_ways(features, features[:, ::-1], labels)
    mixed = np.where((np.arange(90) < 12)[:, None], features[:, ::-1], features)
    assert leans_both_ways(mixed, mixed[:, ::-1], labels)


def test_the_harm_of_mirroring_equals_leaving_each_pair_out_in_turn():
    features, labels = problem(n=12)
    rows, sides = np.vstack([features, features[:, ::-1]]), np.repeat([0, 1], 12)
    covariance._standardise(rows, np.tile(labels, 2), sides)
    targets = np.eye(3)[np.tile(labels, 2)] - 1 / 3

    def error(tie):
        products, total = rows @ rows.T * np.where(sides[:, None] == sides, 1, tie), 0
        for i in range(12):
            kept = np.arange(24) % 12 != i
            system = products[kept][:, kept] + covariance.PENALTY * np.eye(22)
            predicted = products[i, kept] @ np.linalg.solve(system, targets[kept])
            total += np.sum((predicted - targets[i]) ** 2)
        return total

    found = mirror_harm(features, features[:, ::-1], labels, 0.9)
    assert found == pytest.approx(error(0.9) / error(0), rel=1e-4)
