import tracemalloc

import numpy as np
import pytest
from helpers import awkward_graph
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import gfdnb
from gfdnb import heterophily
from gfdnb.graph.scaling import SCALERS, make_scaler
from gfdnb.heterophily import halo_distance

numbers = st.floats(-1e3, 1e3, width=32)
pairs = st.integers(1, 6).flatmap(lambda d: arrays(np.float64, (2, d), elements=numbers))


def eq_2(a, b):
    a_hat, b_hat = np.abs(a - b) * a, np.abs(a - b) * b
    return np.linalg.norm(a_hat - b_hat) / np.sqrt(a_hat @ a_hat + b_hat @ b_hat + 1e-6)


@given(pairs)
def test_halo_is_eq_2_symmetric_and_bounded(pair):
    a, b = pair
    assert halo_distance(a, b) == pytest.approx(eq_2(a, b), abs=1e-7)
    assert halo_distance(a, b) == halo_distance(b, a)
    assert halo_distance(a, a) == 0
    assert 0 <= halo_distance(a, b) <= np.sqrt(2) + 1e-12
    assert halo_distance(np.abs(a), np.abs(b)) <= 1 + 1e-12


@given(pairs, numbers)
def test_halo_ignores_an_equal_attribute(pair, shared):
    a, b = pair
    assert halo_distance(np.r_[a, shared], np.r_[b, shared]) == pytest.approx(halo_distance(a, b))


def test_hand_worked_measures():
    a, b = np.array([1.0, 2, 0]), np.array([3.0, 2, 1])
    values = {name: measure(a, b) for name, measure in heterophily.MEASURES.items()}
    expected = {"halo": (17 / 41) ** 0.5, "euclidean": 5**0.5, "cosine": -7 / 70**0.5, "ahr": 2 / 3}
    assert values == pytest.approx(expected)


@pytest.mark.parametrize("measure", heterophily.MEASURES)
@pytest.mark.parametrize("density", [0.03, 1])
def test_edges_and_nodes_follow_the_measure(measure, density):
    graph = awkward_graph(n_nodes=200, n_features=300)
    kept = np.random.default_rng(0).random(graph.features.shape) < density
    graph = graph.with_features(graph.features * kept)
    x, compare = graph.features.astype(float), heterophily.MEASURES[measure]
    per_edge = [compare(x[i], x[j]) for i, j in graph.edges]
    assert heterophily.edge_heterophily(graph, measure) == pytest.approx(per_edge)
    connected = np.flatnonzero(graph.degree)
    per_node = [np.mean([compare(x[i], x[j]) for j in graph.neighbors(i)]) for i in connected]
    result = heterophily.node_heterophily(graph, measure)
    assert result[connected] == pytest.approx(per_node)
    assert result[-1] == pytest.approx(np.median(per_node))


def test_halo_of_huge_amounts_does_not_overflow():
    graph = gfdnb.Graph.from_edges([(0, 1)], [[3e30], [1e30]])
    assert gfdnb.halo(graph) == pytest.approx([0.4**0.5] * 2)


def test_memory_does_not_grow_with_edges_times_features():
    random = np.random.default_rng(0)
    graph = gfdnb.Graph.from_edges(
        random.integers(500, size=(40_000, 2)), random.random((500, 400))
    )
    tracemalloc.start()
    gfdnb.halo(graph)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < graph.n_edges * graph.n_features * 4 / 5


def test_label_based_measures_leave_out_unknown_nodes():
    graph = gfdnb.Graph.from_edges([(0, 1), (0, 2), (0, 3)], np.eye(5), [0, 0, 1, -1, 1])
    nan = np.nan
    np.testing.assert_equal(heterophily.true_edge_heterophily(graph), [0, 1, nan])
    np.testing.assert_equal(heterophily.true_node_heterophily(graph), [0.5, 0, 1, nan, nan])
    np.testing.assert_equal(heterophily.neighbor_fraud_share(graph), [0.5, 0, 0, 0, nan])
    assert heterophily.edge_homophily(graph) == 0.5


@pytest.mark.parametrize("name", SCALERS)
def test_scalers_stay_finite_on_later_wild_values(name):
    scaler = make_scaler(name).fit(awkward_graph().features)
    scaled = scaler.transform(np.float32([[3e38, -3e38, 0, 1, 5], [0] * 5]))
    assert scaled.dtype == np.float32 and np.isfinite(scaled).all()


def test_hand_worked_scalings():
    x = np.float32([[1, -3], [0, 0], [1, 3], [2, 6]])
    assert make_scaler("rows").fit_transform(x)[:2].tolist() == [[0.25, -0.75], [0, 0]]
    assert make_scaler("standard").fit_transform(x)[:, 0] == pytest.approx(
        [0, -(2**0.5), 0, 2**0.5]
    )
    assert make_scaler("quantile").fit_transform(x)[:, 0].tolist() == [0.5, 0.125, 0.5, 0.875]
