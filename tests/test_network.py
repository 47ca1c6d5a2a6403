"""The plain network against the equations, and the CPU kernel against the plain network."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from soesn._cpu.cnn import BETA_1, KernelEngine
from soesn.network import MultiscaleCNN
from soesn.training import AutogradEngine, Training


def problem(seed):
    """Sizes that fall on every side of the kernel's blocks of filters, windows and weights."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(1, 40, rng.integers(1, 4)).tolist()
    kernels = [(2, 3, 4), (1,), (1, 7)][seed % 3]
    n_classes = int(rng.integers(2, 21))
    network = MultiscaleCNN(groups, n_classes, int(rng.integers(1, 30)), kernels, seed)
    with torch.no_grad():
        for name, weights in network.named_parameters():
            if name.endswith("bias"):
                weights += torch.tensor(rng.normal(size=len(weights)))
    lengths = max(kernels) + np.array([0, 1, 15, 16, 31, 32, 48, 100, rng.integers(60)])
    sequences = [rng.normal(size=(n, sum(groups))).astype(np.float32) for n in lengths]
    return network, sequences, rng.integers(n_classes, size=len(lengths))


def padded(sequences, fill=0.0):
    tensors = [torch.tensor(sequence) for sequence in sequences]
    batch = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=fill)
    return batch, torch.tensor([len(sequence) for sequence in sequences])


def test_features_equal_the_literal_convolution_whatever_the_padding():
    network = MultiscaleCNN([4, 2], n_classes=3, n_filters=2, kernel_sizes=(2, 3))
    sequences = [np.random.default_rng(n).normal(size=(n, 6)).astype(np.float32) for n in (5, 9)]
    features = network.features(*padded(sequences, fill=100.0)).detach().numpy()
    for x, found in zip(sequences, features, strict=True):
        expected = [
            max(
                0,
                *(np.sum(w.T * group[t : t + w.shape[1]]) for t in range(len(x) - w.shape[1] + 1)),
            )
            for layer, group in zip(
                network.convolutions, [x[:, :4]] * 2 + [x[:, 4:]] * 2, strict=True
            )
            for w in layer.weight.detach().numpy()
        ]
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(15))
def test_kernel_logits_loss_and_gradients_equal_autograd(seed):
    network, sequences, labels = problem(seed)
    logits = network(*padded(sequences))
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels))
    loss.backward()

    engine = KernelEngine(network)
    data = engine.pack(sequences)
    np.testing.assert_allclose(engine.logits(data), logits.detach(), atol=2e-5)
    found = engine.train(data, labels, np.arange(len(labels)), len(labels), 0.001)
    assert found == pytest.approx(loss.item(), rel=1e-5)
    state = engine.state()
    for name, weights in network.named_parameters():
        gradient = state[f"exp_avg/{name}"] / (1 - BETA_1)  # Adam's first mean is just this
        np.testing.assert_allclose(gradient, weights.grad, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("batch_size", [1, 4, 100])
def test_kernel_follows_torch_adam_and_states_pass_between_engines(batch_size):
    network, sequences, labels = problem(0)
    kernel, autograd = KernelEngine(network), AutogradEngine(network)

    def train_both():
        order = np.arange(len(labels))[::-1].copy()
        for engine in (kernel, autograd):
            engine.train(engine.pack(sequences), labels, order, batch_size, 0.002)
        ours, theirs = kernel.state(), autograd.state()
        assert ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_allclose(ours[name], theirs[name], atol=3e-5, err_msg=name)
        return ours, theirs

    ours, theirs = train_both()
    kernel, autograd = KernelEngine(network), AutogradEngine(network)
    kernel.restore(theirs)
    autograd.restore(ours)
    train_both()


def test_pausing_changes_nothing():
    network, sequences, labels = problem(1)
    whole, first, second = (Training(network, sequences, labels, seed=5) for _ in range(3))
    losses = whole.run(5)
    resumed = first.run(2)
    second.restore(first.state())
    assert resumed + second.run(3) == losses
    np.testing.assert_equal(second.state(), whole.state())


def test_building_a_network_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    MultiscaleCNN([3], n_classes=2, seed=1)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_seed_fixes_the_weights_among_threads():
    def weights(_):
        return MultiscaleCNN([30, 30], n_classes=2, seed=0).output.weight.detach().numpy().tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(weights, range(100))) == {weights(0)}


def test_the_kernel_is_never_given_what_it_cannot_index():
    network, sequences, labels = problem(0)
    with pytest.raises(ValueError, match="class indices"):
        Training(network, sequences, labels + 100)
    with pytest.raises(ValueError, match="9 sequences, but labels"):
        Training(network, sequences, labels[1:])
    with pytest.raises(ValueError, match="sequence 0: expected"):
        Training(network, [sequence[:, 1:] for sequence in sequences], labels)


def test_divergence_is_an_error():
    network, sequences, labels = problem(0)
    with pytest.raises(FloatingPointError, match="learning_rate=1e"):
        Training(network, sequences, labels, learning_rate=1e30).run(3)
