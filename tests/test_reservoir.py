import numpy as np
import pytest

from soesn import SORN, Reservoir


def assert_equal_to_rounding(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-14)


def fitted_sorn(centroids, edges):
    sorn = SORN()
    sorn.centroids_, sorn.edges_ = np.array(centroids), np.array(edges)
    return sorn


def test_a_worked_example_of_equations_11_and_12():
    path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]  # its largest eigenvalue is the root of 2
    reservoir = Reservoir.from_sorn(fitted_sorn([[1.0, 2], [3, 4], [5, 3]], path), 0.2, 0.9)
    np.testing.assert_allclose(reservoir.w_in, [[-0.2, -0.1], [0, 0.1], [0.2, 0]], atol=1e-15)
    np.testing.assert_allclose(reservoir.w_res, 0.9 / np.sqrt(2) * np.array(path))


@pytest.mark.parametrize(
    ("rescale", "expected"),
    [
        ("matrix", [[-1, -0.5, 0], [0, 0, 0], [1, 0.5, 0]]),
        ("coordinate", [[-1, -1, 1], [0, 0, 1], [1, 1, 1]]),
        ("node", [[-1, 0, 1], [1, 1, 1], [1, 0, -1]]),
    ],
)
def test_each_reading_of_equation_11_on_a_worked_example(rescale, expected):
    sorn = fitted_sorn([[1.0, 2, 3], [3, 3, 3], [5, 4, 3]], np.zeros((3, 3)))
    reservoir = Reservoir.from_sorn(sorn, 0.2, rescale=rescale)
    np.testing.assert_allclose(reservoir.w_in, 0.2 * np.array(expected))


def test_a_graph_with_no_cycle_has_radius_zero_and_edges_of_the_weight_asked_for():
    order = np.random.default_rng(0).permutation(30)
    edges = np.triu(np.ones((30, 30), bool), 1)[order][:, order]
    reservoir = Reservoir.from_sorn(fitted_sorn(np.eye(30), edges), spectral_radius=0.9)
    assert reservoir.spectral_radius == 0
    assert reservoir.has_recurrence
    np.testing.assert_array_equal(reservoir.w_res, 0.9 * edges)
    np.testing.assert_array_equal(reservoir.rescaled(spectral_radius=0.5).w_res, 0.5 * edges)


def test_a_chain_of_cycles_is_scaled_by_its_true_radius():
    # Ten pairs, each feeding the next. The eigenvalue 1 is tenfold, which magnifies rounding.
    edges = np.kron(np.eye(10), [[0, 1], [1, 0]]) + np.eye(20, k=2)
    order = np.random.default_rng(0).permutation(20)
    edges = edges[order][:, order]
    reservoir = Reservoir.from_sorn(fitted_sorn(np.eye(20), edges), spectral_radius=0.9)
    np.testing.assert_allclose(reservoir.w_res, 0.9 * edges, rtol=1e-14)


def test_a_graph_with_no_edge_gives_no_recurrence_and_says_so():
    reservoir = Reservoir.from_sorn(fitted_sorn([[2.0]], [[False]]))
    assert not reservoir.has_recurrence
    assert "no recurrence" in repr(reservoir)
    np.testing.assert_allclose(reservoir.run([[1.0], [2.0]]), np.tanh([[0.1], [0.2]]))


@pytest.mark.parametrize("n_neurons", [1, 5, 36, 64, 65, 200])
def test_states_equal_reservoirpy(n_neurons):
    nodes = pytest.importorskip("reservoirpy.nodes")
    reservoir = Reservoir.random(12, n_neurons, input_scaling=0.5, random_state=n_neurons)
    sequence = np.random.default_rng(0).normal(size=(50, 12))
    peer = nodes.Reservoir(W=reservoir.w_res, Win=reservoir.w_in, bias=0.0)
    np.testing.assert_allclose(reservoir.run(sequence), peer.run(sequence), atol=1e-13)


def test_tanh_is_exact_to_rounding_at_every_scale():
    sizes = np.concatenate([[0], np.logspace(-300, 300, 601), np.linspace(0, 25, 5000)])
    x = np.concatenate([sizes, -sizes])[:, None]
    np.testing.assert_allclose(Reservoir([[1.0]], [[0.0]]).run(x), np.tanh(x), rtol=3e-15)


def test_no_run_remembers_another_unless_given_its_state():
    reservoir = Reservoir.random(3, 20, random_state=0)
    a, b = np.random.default_rng(0).normal(size=(2, 9, 3))
    alone = reservoir.run(b)
    assert_equal_to_rounding(reservoir.run_all([a, b])[1], alone)
    continued = reservoir.run(b, initial_state=reservoir.run(a)[-1])
    assert_equal_to_rounding(continued, reservoir.run(np.vstack([a, b]))[9:])


@pytest.mark.parametrize(("n_neurons", "density"), [(1, 1), (36, 0.1), (70, 1), (600, 0.01)])
def test_a_batch_equals_the_equation_and_each_sequence_alone(n_neurons, density):
    rng = np.random.default_rng(n_neurons)
    reservoir = Reservoir.random(3, n_neurons, 0.5, density=density, random_state=0)
    lengths = rng.permutation([*rng.integers(1, 12, 75), *[12] * 40, 300])
    sequences = [rng.normal(size=(length, 3)) for length in lengths]
    for sequence, states in zip(sequences, reservoir.run_all(sequences), strict=True):
        assert_equal_to_rounding(states, reservoir.run(sequence))
        before = np.vstack([np.zeros(n_neurons), states[:-1]])
        expected = np.tanh(before @ reservoir.w_res.T + sequence @ reservoir.w_in.T)
        assert_equal_to_rounding(states, expected)
    stack = np.array([sequence for sequence in sequences if len(sequence) == 12])
    assert_equal_to_rounding(reservoir.run_stack(stack), [*map(reservoir.run, stack)])
    assert_equal_to_rounding(reservoir.run_stack(stack[:1]), reservoir.run_stack(stack)[:1])
    assert_equal_to_rounding(reservoir.run_all(stack[:1]), reservoir.run_stack(stack)[:1])


def test_no_sequences_give_no_states():
    reservoir = Reservoir.random(3, 10, random_state=0)
    assert reservoir.run_all([]) == []
    assert reservoir.run_stack(np.empty((0, 5, 3))).shape == (0, 5, 10)


def test_tiny_sparse_reservoirs_reach_the_radius():
    for seed in range(100):
        reservoir = Reservoir.random(2, 5, spectral_radius=0.9, density=0.04, random_state=seed)
        assert np.abs(np.linalg.eigvals(reservoir.w_res)).max() == pytest.approx(0.9)
    with pytest.raises(ValueError, match=r"500 neurons at density 1e-09"):
        Reservoir.random(2, 500, density=1e-9, random_state=1)


def test_a_seed_gives_identical_bits_at_the_density_asked_for():
    first, again = (Reservoir.random(4, 200, random_state=3) for _ in range(2))
    assert first.w_res.tobytes() == again.w_res.tobytes()
    assert first.w_in.tobytes() == again.w_in.tobytes()
    assert np.count_nonzero(first.w_res) == 4000


def test_rescaling_keeps_the_wiring():
    reservoir = Reservoir.random(4, 20, 0.1, 0.5, random_state=0)
    rescaled = reservoir.rescaled(0.3, 1.0)
    np.testing.assert_allclose(rescaled.w_in, 3 * reservoir.w_in)
    np.testing.assert_allclose(rescaled.w_res, 2 * reservoir.w_res)


def test_bad_input_names_its_cause():
    reservoir = Reservoir.random(3, 10, random_state=0)
    with pytest.raises(ValueError, match="sequence 1: has 4 channels, but the reservoir takes 3"):
        reservoir.run_all([np.ones((5, 3)), np.ones((5, 4))])
    with pytest.raises(ValueError, match="10 finite numbers"):
        reservoir.run(np.ones((5, 3)), initial_state=np.ones(9))
    with pytest.raises(ValueError, match=r"2 neurons, but w_res has shape \(3, 3\)"):
        Reservoir(np.ones((2, 1)), np.eye(3))
    with pytest.raises(ValueError, match="'matrix', 'coordinate', 'node'., found 'row'"):
        Reservoir.from_sorn(fitted_sorn([[2.0]], [[False]]), rescale="row")
    with pytest.raises(ValueError, match="read-only"):
        reservoir.w_res[0, 0] = 1
