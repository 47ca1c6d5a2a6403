import math

import numpy as np
import pytest

from soesn import SORN


def literal_sorn(frames, n_nodes, vigilance, learning_rate, noise, pruning, **reading):
    """Eq. 1-10 with a dictionary of nodes and a set of edges."""
    nodes, edges, winners = {}, set(), []
    period = math.ceil(n_nodes / 10)

    def k(a, b):
        return math.dist(a, b) if reading.get("distance") == "euclidean" else np.sum((a - b) ** 2)

    edge = tuple if reading.get("directed") else frozenset

    n = len(frames)
    for t, u in enumerate([*frames] * (21 if reading.get("top_up") else 1), start=1):
        n_passes, place = divmod(t - 1, n)
        if n_passes > 1 and place == 0:
            vigilance /= 2
        z = u + noise * (place + 1) ** -2.0
        nearest = sorted(nodes, key=lambda j: k(z, nodes[j]))
        if not nearest or k(z, nodes[nearest[0]]) > vigilance:
            nodes[b := t] = z
        else:
            b = nearest[0]
            nodes[b] = nodes[b] + learning_rate * (z - nodes[b])
            if len(nearest) > 1 and k(z, nodes[s := nearest[1]]) <= vigilance:
                edges.add(edge([b, s]))
                for other in set(nodes) - {s}:
                    if k(nodes[b], nodes[s]) <= k(nodes[b], nodes[other]):
                        edges.discard(edge([b, other]))
        winners.append(b)
        if len(nodes) == n_nodes:
            break
        if pruning and t % period == 0 and t <= n:
            kept = set().union(*edges, winners[-period:] if pruning == "idle" else []) or {b}
            nodes = {j: w for j, w in nodes.items() if j in kept}
    adjacency = [[edge([i, j]) in edges for j in nodes] for i in nodes]
    return np.array(list(nodes.values())), np.array(adjacency), t


@pytest.mark.parametrize("pruning", ["idle", "all", None])
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "reading",
    [
        {},
        {"distance": "euclidean"},
        {"directed": True},
        {"top_up": True},
        {"top_up": True, "distance": "euclidean"},
    ],
    ids=str,
)
def test_equals_the_literal_equations(seed, pruning, reading):
    rng = np.random.default_rng(seed)
    frames = np.sin(np.cumsum(rng.normal(scale=0.15, size=(300, 3)), axis=0))
    settings = (int(rng.integers(5, 60)), rng.uniform(0.05, 0.6), rng.random(), rng.random() / 5)
    centroids, edges, n_seen = literal_sorn(frames, *settings, pruning, **reading)
    sorn = SORN(*settings, pruning=pruning, **reading).fit(frames)
    np.testing.assert_allclose(sorn.centroids_, centroids, atol=1e-12)
    np.testing.assert_array_equal(sorn.edges_, edges)
    assert sorn.n_frames_seen_ == n_seen


@pytest.mark.parametrize("pruning", ["idle", None])
def test_a_large_graph_equals_the_literal_equations(pruning):
    frames = np.random.default_rng(0).random((700, 2))
    settings = (1000, 0.003, 0.5, 0.1, pruning)
    centroids, edges, _ = literal_sorn(frames, *settings)
    sorn = SORN(*settings).fit(frames)
    assert edges[:64, 64:].any()
    np.testing.assert_allclose(sorn.centroids_, centroids, atol=1e-12)
    np.testing.assert_array_equal(sorn.edges_, edges)


def test_a_top_up_lowers_the_vigilance_only_after_a_second_pass():
    # 0.3 joins node 0 at V = 1 twice, and at 0.5. At 0.25 it is a node of its own.
    sorn = SORN(2, 1.0, learning_rate=0.0, noise=0.0, distance="euclidean", top_up=True)
    sorn.fit([[0.0], [0.3]])
    assert (sorn.centroids_.ravel().tolist(), sorn.n_passes_) == ([0.0, 0.3], 4)


def test_a_top_up_ends_on_frames_that_are_all_alike():
    assert len(SORN(5, noise=0.0, top_up=True).fit(np.ones((50, 3))).centroids_) == 1


def test_a_worked_example_rewires_an_edge():
    # Nodes at 0, 1.5 and -1.2. Frame 0.7 links 0 to 1.5; frame -0.5 replaces that by 0 to -1.2.
    frames = np.array([[0.0], [1.5], [-1.2], [0.7], [-0.5]])
    sorn = SORN(n_nodes=100, vigilance=1.0, learning_rate=0.0, noise=0.0)
    assert np.argwhere(np.triu(sorn.fit(frames[:4]).edges_)).tolist() == [[0, 1]]
    assert np.argwhere(np.triu(sorn.fit(frames).edges_)).tolist() == [[0, 2]]


def test_a_directed_edge_is_cut_only_by_the_node_that_it_leaves():
    # Frame 0.8 links 1.5 to 0. Frame -0.5 links 0 to -1.2, which would cut an undirected edge.
    frames = np.array([[0.0], [1.5], [-1.2], [0.8], [-0.5]])
    sorn = SORN(n_nodes=100, vigilance=1.0, learning_rate=0.0, noise=0.0, directed=True)
    assert np.argwhere(sorn.fit(frames).edges_).tolist() == [[0, 2], [1, 0]]


def test_a_euclidean_vigilance_includes_its_boundary():
    sorn = SORN(vigilance=5, noise=0, distance="euclidean")
    assert len(sorn.fit([[0, 0], [3, 4]]).centroids_) == 1
    assert len(sorn.fit([[0, 0], [3, 4.01]]).centroids_) == 2


def test_vigilance_bounds_the_squared_distance():
    frames = [[0.0], [0.2]]
    assert len(SORN(vigilance=0.05, noise=0).fit(frames).centroids_) == 1
    assert len(SORN(vigilance=0.03, noise=0).fit(frames).centroids_) == 2


def test_only_random_noise_uses_the_seed():
    frames = np.random.default_rng(0).normal(size=(2, 3))

    def centroids(**settings):
        return SORN(**settings).fit(frames).centroids_.tolist()

    assert centroids(random_state=0) == centroids(random_state=1)
    first, again, other = (centroids(random_noise=True, random_state=seed) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("settings", "frames", "message"),
    [
        ({"n_nodes": 0}, [[1.0]], "n_nodes"),
        ({"n_nodes": 10**6}, [[1.0]], "from 1 to 5,000"),
        ({"vigilance": np.nan}, [[1.0]], "vigilance"),
        ({"learning_rate": 2}, [[1.0]], "at most 1"),
        ({"pruning": "lru"}, [[1.0]], "pruning"),
        ({"distance": "cosine"}, [[1.0]], "'squared', 'euclidean'"),
        ({"directed": "no"}, [[1.0]], "directed must be True or False"),
        ({}, [[1.0], [np.nan]], "frame 1 holds NaN"),
        ({}, [[np.inf]], "frame 0 holds infinity"),
        ({}, np.empty((0, 3)), "is empty"),
    ],
)
def test_bad_input_names_its_cause(settings, frames, message):
    with pytest.raises(ValueError, match=message):
        SORN(**settings).fit(frames)
