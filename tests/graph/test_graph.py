import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfdnb import Graph
from gfdnb.studies.toy import toy_graph

EDGES, FEATURES = [[0, 1], [1, 2]], np.eye(3)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7))))
def test_direction_duplicates_and_self_loops_are_dropped(pairs):
    pairs = [*pairs, (1, 0)]
    graph = Graph.from_edges(pairs, np.ones((9, 1)))
    expected = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    assert list(map(tuple, graph.edges)) == expected
    assert graph.n_edges == len(expected)
    for node in range(9):
        around = sorted(sum(pair) - node for pair in expected if node in pair)
        assert graph.neighbors(node).tolist() == around
        assert graph.degree[node] == len(around)


def test_an_edge_repeated_256_times_is_still_an_edge():
    assert Graph.from_edges([[0, 1]] * 256, FEATURES).n_edges == 1


@pytest.mark.parametrize(
    ("edges", "features", "labels", "cause"),
    [
        (EDGES, [[0], [np.nan], [1]], None, "node 1, column 0 is NaN"),
        (EDGES, [[0], [1], [np.inf]], None, "node 2, column 0 is infinite"),
        (EDGES, [[0], [1], [1e300]], None, "too large for float32"),
        (EDGES, [["a"], ["b"], ["c"]], None, "table of numbers"),
        (EDGES, [1, 2, 3], None, r"shape \(nodes, columns\)"),
        (EDGES, np.empty((0, 2)), None, "empty"),
        ([], FEATURES, None, "no edges"),
        ([[1, 1]], FEATURES, None, "self-loops"),
        ([[0, 3]], FEATURES, None, "id 3 is out of range"),
        ([[0, -1]], FEATURES, None, "id -1 is out of range"),
        ([[0, 2**32 + 1]], FEATURES, None, "out of range"),
        ([[0, 1.5]], FEATURES, None, "whole-number"),
        ([[0, np.nan]], FEATURES, None, "whole-number"),
        ([[0, 1, 2], [1, 2, 0]], FEATURES, None, r"shape \(m, 2\)"),
        (EDGES, FEATURES, [0, 1], "3 nodes need one each"),
        (EDGES, FEATURES, [0, 1, 2], "not 2"),
    ],
)
def test_bad_input_names_its_cause(edges, features, labels, cause):
    with pytest.raises(ValueError, match=cause):
        Graph.from_edges(edges, features, labels)


def test_an_adjacency_matrix_must_match_the_features():
    with pytest.raises(ValueError, match=r"need \(3, 3\)"):
        Graph.from_scipy(np.ones((2, 2)), FEATURES)


def test_a_graph_neither_shares_nor_gives_up_its_arrays():
    features, labels = np.eye(3, dtype=np.float32), np.zeros(3, dtype=np.int8)
    graph = Graph.from_edges(EDGES, features, labels)
    features[0, 0], labels[0] = 9, 1
    assert (graph.features[0, 0], graph.labels[0]) == (1, 0)
    with pytest.raises(ValueError, match="read-only"):
        graph.features[0, 0] = 9


def test_feature_names_come_from_a_data_frame_and_go_with_its_columns():
    graph = Graph.from_edges(EDGES, pd.DataFrame({"age": [1, 2, 3], "debt": [0, -1, 0]}))
    assert graph.feature_names == ("age", "debt")
    assert graph.with_features(graph.features[:, ::-1]).feature_names == ("x0", "x1")
    assert graph.with_features(FEATURES).feature_names == ("x0", "x1", "x2")
    with pytest.raises(ValueError, match="2 feature rows for 3 nodes"):
        graph.with_features(np.eye(2))


def test_subgraph_renumbers_in_the_order_given():
    part = toy_graph().subgraph([7, 0, 6, 1])
    assert part.edges.tolist() == [[0, 2], [1, 3], [2, 3]]
    assert part.labels.tolist() == [1, 0, 1, 0]
    assert part.features[2].tolist() == [1, 1, 4]


def test_the_fingerprint_follows_edges_and_features_but_not_labels():
    graph = Graph.from_edges(EDGES, FEATURES)
    assert graph.with_labels([0, 0, 1]).fingerprint == graph.fingerprint
    assert graph.with_features(2 * FEATURES).fingerprint != graph.fingerprint
    assert Graph.from_edges([[0, 1], [0, 2]], FEATURES).fingerprint != graph.fingerprint


def test_repr():
    assert repr(toy_graph()) == "Graph(toy: 8 nodes, 12 edges, 3 features, 2 fraud)"
    assert repr(toy_graph().with_labels(None)).endswith("no labels)")
