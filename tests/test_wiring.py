import numpy as np
import pytest

from soesn import SORN, Reservoir, SOConvESNClassifier, ViewEncoder, datasets
from soesn.models.multiview import wiring
from soesn.reservoir import run_together

DATA = datasets.load("simulated")


def test_a_worked_example_of_the_weights():
    sorn = SORN()
    sorn.centroids_, sorn.edges_ = np.array([[2.0, 0], [0, 1]]), ~np.eye(2, dtype=bool)
    frames = np.array([[3.0, 4], [-3, -4]])
    reservoir = wiring.from_directions(sorn, frames, input_scaling=3**0.5, spectral_radius=0.6)
    np.testing.assert_allclose(reservoir.w_in, [[5 / 3, 0], [0, 5 / 4]])
    np.testing.assert_allclose(reservoir.w_res, [[0, 0.6], [0.6, 0]])


def test_grown_neurons_are_driven_as_hard_as_random_ones():
    frames = np.random.default_rng(0).normal(size=(500, 8)) * np.arange(1, 9)
    sorn = SORN(20, 0.5, top_up=True).fit(wiring.directions(frames))
    grown = wiring.from_directions(sorn, frames, 0.6, 0.6)
    random = Reservoir.random(8, 1000, input_scaling=0.6, density=0.002, random_state=0)
    expected = np.sqrt(np.mean((frames @ random.w_in.T) ** 2))
    np.testing.assert_allclose((frames @ grown.w_in.T).std(axis=0), expected, rtol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_vigilance_finds_a_rare_pose_that_a_narrow_one_misses(seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(0, 0.05, (200, 6)) + np.eye(6)[0]
    frames[100] = np.eye(6)[1]
    frames = wiring.directions(frames)

    def has_a_node_there(vigilance):
        sorn = SORN(24, vigilance, noise=0, pruning=None, top_up=True).fit(frames)
        return sorn.centroids_[:, 1].max() > 0.9

    assert has_a_node_there(wiring.choose_vigilance(frames))
    assert not has_a_node_there(1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_short_events_of_rare_classes_are_learnt(seed):
    def events(rng):
        y, X = np.repeat([0, 1, 2], [64, 8, 8]), np.zeros((80, 300, 1))
        for x, label, start in zip(X, y, rng.integers(10, 280, 80), strict=True):
            x[start : start + 3] = [0, 1, -1][label]
        return X + 1, y

    model = SOConvESNClassifier(cnn_share=0, views=["value+change1"], random_state=seed)
    rng = np.random.default_rng(seed)
    assert model.fit(*events(rng)).score(*events(rng)) == 1


def test_a_peak_that_the_sample_misses_is_shown_to_sorn_first():
    frames = np.random.default_rng(0).normal(size=(10_000, 2))
    frames[777] = 0, 50
    assert wiring.choose_frames(frames, 4, np.random.default_rng(0))[0].tolist() == [0, 50]


def test_the_default_grows_every_reservoir_to_its_size():
    encoder = ViewEncoder(DATA.skeleton, random_state=0).fit(DATA.X)
    assert encoder.sorns_.keys() == encoder.reservoirs_.keys()
    for name, reservoir in encoder.reservoirs_.items():
        assert reservoir.n_neurons == 32
        assert reservoir.spectral_radius == pytest.approx(0.6)
        np.testing.assert_array_equal(reservoir.w_res > 0, encoder.sorns_[name].edges_)


def test_a_fixed_vigilance_gives_the_weights_of_the_paper():
    encoder = ViewEncoder(DATA.skeleton, views=["pose"], vigilance=0.05).fit(DATA.X[:9])
    papers = Reservoir.from_sorn(encoder.sorns_["pose/trunk"], 0.6, 0.6)
    np.testing.assert_array_equal(encoder.reservoirs_["pose/trunk"].w_in[:, :-1], papers.w_in)


def test_reservoirs_of_different_sizes_run_together_as_they_do_alone():
    rng = np.random.default_rng(0)
    reservoirs = [Reservoir.random(c, n, 1.0, random_state=rng) for c, n in [(3, 7), (5, 12)]]
    stacks = [rng.normal(size=(4, 9, 3)), rng.normal(size=(4, 9, 5))]
    together = run_together(reservoirs, stacks)
    for reservoir, stack, states in zip(reservoirs, stacks, together, strict=True):
        np.testing.assert_allclose(states, [*map(reservoir.run, stack)], atol=1e-12)
