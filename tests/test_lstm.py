"""The LSTM against PyTorch's own, and the classifier's handling of its input."""

import copy

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from torch.utils.data import DataLoader, TensorDataset

from soesn import LSTMClassifier, datasets, lstm, smart_homes
from soesn.lstm_network import LSTMNetwork


def events(n, seed=0, longest=8, n_sensors=3):
    """One-hot sequences of many lengths, of which many begin alike or repeat with other labels."""
    rng = np.random.default_rng(seed)
    sensors = np.eye(n_sensors, dtype=np.float32)
    X = [sensors[rng.integers(n_sensors, size=rng.integers(1, longest + 1))] for _ in range(n)]
    return X, np.arange(n) % 3


def small(**changes):
    return LSTMClassifier(6, batch_size=8, n_epochs=2, random_state=0).set_params(**changes)


def test_fit_equals_a_plain_pytorch_loop():
    train, validation, _ = smart_homes.blocks("simulated_home")
    model = LSTMClassifier(24, batch_size=50, learning_rate=0.004, rho=0.7, n_epochs=3)
    model.set_params(random_state=5).fit(train.X, train.y)

    network = LSTMNetwork(8, 4, 24, seed=5)
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.004, alpha=0.7, eps=1e-7)
    labels = np.unique(train.y, return_inverse=True)[1]
    pairs = TensorDataset(torch.tensor(train.X), torch.tensor(labels))
    for epoch in range(3):
        order = np.random.default_rng([5, epoch]).permutation(len(pairs)).tolist()
        for frames, targets in DataLoader(pairs, batch_size=50, sampler=order):
            optimiser.zero_grad()
            logits = network.output(network.lstm(frames)[0][:, -1])
            torch.nn.functional.cross_entropy(logits, targets).backward()
            optimiser.step()
    with torch.no_grad():
        expected = network.output(network.lstm(torch.tensor(validation.X))[0][:, -1]).softmax(1)
    np.testing.assert_allclose(model.predict_proba(validation.X), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("n_units", "batch_size", "n", "longest", "dense"),
    [
        (1, 1, 12, 5, False),
        (5, 4, 30, 1, False),  # no recurrent step at all
        (37, 7, 40, 8, False),
        (16, 9, 20, 6, True),
        (256, 300, 320, 16, False),  # a batch in several parts
        (3, 2, 3, 3000, False),  # long sequences of very unequal lengths
    ],
)
def test_fit_equals_running_each_sequence_alone(n_units, batch_size, n, longest, dense):
    X, y = events(n, longest=longest)
    if dense:
        X = [np.random.default_rng(i).normal(0, 3, x.shape).astype("f") for i, x in enumerate(X)]
    model = small(n_units=n_units, batch_size=batch_size, n_epochs=1).fit(X, y)

    network, total = LSTMNetwork(3, 3, n_units, seed=0), 0
    optimiser = torch.optim.RMSprop(network.parameters(), lr=0.001, alpha=0.9, eps=1e-7)
    for batch in torch.tensor(np.random.default_rng([0, 0]).permutation(n)).split(batch_size):
        states = torch.stack([network.lstm(torch.tensor(X[i]))[0][-1] for i in batch])
        loss = torch.nn.functional.cross_entropy(network.output(states), torch.tensor(y)[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.item() * len(batch)
    assert model.loss_curve_ == pytest.approx([total / n], rel=1e-5)
    for name, expected in network.state_dict().items():
        np.testing.assert_allclose(model.network_.state_dict()[name], expected, atol=5e-5)


@pytest.fixture
def shapes_run(monkeypatch):
    """The (sequences, frames) of each call of the network."""
    shapes, forward = [], LSTMNetwork.forward

    def noting(self, frames, lengths):
        shapes.append(frames.shape[:2])
        return forward(self, frames, lengths)

    monkeypatch.setattr(LSTMNetwork, "forward", noting)
    return shapes


def test_identical_windows_are_computed_once(shapes_run):
    X = np.tile(np.random.default_rng(0).normal(size=(3, 5, 2)), (20, 1, 1))
    small(batch_size=60, n_epochs=1).fit(X, np.arange(60) % 2).predict(X)
    assert shapes_run == [(3, 5), (3, 5)]


def test_a_long_sequence_does_not_pad_the_rest(shapes_run):
    X = [np.full((n, 1), i) for i, n in enumerate([*[5] * 99, 500])]
    small(batch_size=100, n_epochs=1).fit(X, np.arange(100) % 2)
    assert sum(np.prod(shape) for shape in shapes_run) < 2 * sum(map(len, X))


def test_a_batch_holds_no_more_states_at_once_than_the_limit(shapes_run, monkeypatch):
    monkeypatch.setattr(lstm, "MAX_STATES", 4 * 5 * 6)
    small(batch_size=10, n_epochs=1).fit(np.arange(50).reshape(10, 5, 1), np.arange(10) % 2)
    assert shapes_run == [(4, 5), (4, 5), (2, 5)]


def test_it_learns_what_only_the_order_of_events_tells():
    train, validation, _ = smart_homes.blocks("simulated_home")
    model = LSTMClassifier(32, batch_size=32, learning_rate=0.01, random_state=0)
    predicted = model.fit(train.X, train.y).predict(validation.X)
    twins = np.isin(validation.y, ["lay the table", "clean"])
    assert np.mean(predicted[twins] == validation.y[twins]) > 0.75
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 2


def test_a_seed_fixes_the_model_and_leaves_the_global_generator_alone():
    X, y = events(20)
    before = torch.get_rng_state()
    a, b, c = (small(random_state=seed).fit(X, y).predict_proba(X) for seed in (1, 1, 2))
    np.testing.assert_array_equal(a, b)
    assert np.abs(a - c).max() > 1e-3
    assert torch.equal(before, torch.get_rng_state())


def test_no_sequence_affects_another():
    X, y = events(40)
    model = small().fit(X, y)
    alone = np.vstack([model.predict_proba([x]) for x in X])
    np.testing.assert_allclose(model.predict_proba(X), alone, atol=1e-6)
    np.testing.assert_allclose(copy.deepcopy(model).predict_proba(X[::-1]), alone[::-1], atol=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.ndarray.tolist,
        np.asfortranarray,
        lambda X: X.astype(int),
        lambda X: X.astype(bool),
        lambda X: X.astype(np.float16),
        lambda X: X.reshape(12, 4, 2, 3),
        lambda X: (x for x in X),
    ],
)
def test_every_form_of_the_same_numbers_gives_the_same_model(form):
    X, y = np.random.default_rng(0).integers(2, size=(12, 4, 6)).astype(float), list("ab") * 6
    X.flags.writeable = False
    expected = small().fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(small().fit(form(X), y).predict_proba(form(X)), expected)


def test_it_works_inside_scikit_learn():
    data = datasets.load("simulated_home")
    search = GridSearchCV(
        small(n_units=16), {"learning_rate": [1e-6, 0.01]}, cv=data.splits("validation")
    )
    assert search.fit(data.X, data.y).best_params_ == {"learning_rate": 0.01}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(data.X[:1])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_units", 0),
        ("n_units", 2.5),
        ("n_units", 10**6),
        ("batch_size", 0),
        ("learning_rate", -1),
        ("rho", 1.0),
        ("rho", -0.1),
        ("rho", "0.9"),
        ("n_epochs", 0),
        ("device", "abacus"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        small(**{name: value}).fit(*events(6))


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "frame 2 holds NaN"), (np.inf, "frame 2 holds infinity"), (1e200, ".*too large")],
)
def test_a_bad_value_is_traced_to_its_sequence(value, message):
    X = np.zeros((4, 3, 2))
    X[1, 2, 0] = value
    with pytest.raises(ValueError, match=f"sequence 1: {message}"):
        small().fit(X, [0, 1, 0, 1])


def test_sizes_that_do_not_fit_are_both_given(monkeypatch):
    X, y = events(6)
    with pytest.raises(ValueError, match="4 values in each frame, but the training frames had 3"):
        small().fit(X, y).predict(np.zeros((1, 2, 4)))
    with pytest.raises(ValueError, match=r"6 sequences, but y has shape \(5,\)"):
        small().fit(X, y[:5])
    with pytest.raises(ValueError, match="weights; the limit is 100,000,000"):
        small(n_units=5000).fit(X, y)
    monkeypatch.setattr(lstm, "MAX_STATES", 100)
    with pytest.raises(ValueError, match="sequence 6: 50 frames times 6 units"):
        small().fit([*X, np.zeros((50, 3))], [*y, 0])


def test_divergence_is_an_error_and_leaves_the_model_unfitted():
    model = small(learning_rate=1e38)
    with pytest.raises(FloatingPointError, match="diverged"):
        model.fit(*events(30))
    assert not hasattr(model, "classes_")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    X, y = events(40)
    on_cuda = small(device="cuda").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(on_cuda, small().fit(X, y).predict_proba(X), atol=1e-4)
