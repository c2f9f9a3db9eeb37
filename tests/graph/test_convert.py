import sys

import networkx as nx
import numpy as np
import pytest
import torch

from gfdnb import Graph
from gfdnb.studies.toy import toy_graph

TOY = toy_graph().with_labels([0, -1, 0, 0, 0, 0, 1, 1])


def test_networkx_round_trip():
    back = Graph.from_networkx(TOY.to_networkx())
    assert back.fingerprint == TOY.fingerprint
    assert back.labels.tolist() == TOY.labels.tolist()
    assert (back.name, back.feature_names) == (TOY.name, TOY.feature_names)


def test_networkx_with_named_nodes_scalar_attributes_and_parallel_edges():
    network = nx.MultiDiGraph()
    network.add_node("0123", age=3, balance=-1.5, fraud=True)
    network.add_node((1, 2), age=4, balance=2)
    network.add_node("idle", age=5, balance=0, fraud=float("nan"))
    network.add_edges_from([("0123", (1, 2)), ("0123", (1, 2)), ((1, 2), "0123"), ("idle", "idle")])
    graph = Graph.from_networkx(network, features=["age", "balance"], label="fraud")
    assert graph.edges.tolist() == [[0, 1]]
    assert graph.features.tolist() == [[3, -1.5], [4, 2], [5, 0]]
    assert graph.feature_names == ("age", "balance")
    assert graph.labels.tolist() == [1, -1, -1]
    assert graph.node_data["id"].tolist() == ["0123", (1, 2), "idle"]


def test_networkx_features_may_change_width_on_the_way():
    network = TOY.to_networkx()
    nx.set_node_attributes(network, {node: [node, 1] for node in network}, "features")
    assert Graph.from_networkx(network).feature_names == ("x0", "x1")


def test_networkx_attributes_may_mix_numbers_and_vectors():
    network = TOY.to_networkx()
    nx.set_node_attributes(network, 9, "age")
    assert Graph.from_networkx(network, ["features", "age"]).features[6].tolist() == [1, 1, 4, 9]


def test_networkx_errors_name_the_cause():
    with pytest.raises(ValueError, match="Node 0 has no attribute 'features'"):
        Graph.from_networkx(nx.path_graph(3))
    with pytest.raises(ValueError, match="empty"):
        Graph.from_networkx(nx.Graph())


def test_dgl_round_trip_keeps_a_last_isolated_node():
    pytest.importorskip("dgl")
    graph = TOY.subgraph([0, 1, 2, 7])
    converted = graph.to_dgl()
    assert (converted.num_nodes(), converted.num_edges()) == (4, 6)
    back = Graph.from_dgl(converted)
    assert back.fingerprint == graph.fingerprint
    assert back.labels.tolist() == [0, -1, 0, 1]


def test_dgl_relations_are_merged_unless_homo_is_there():
    dgl = pytest.importorskip("dgl")
    relations = {("n", "pays", "n"): ([0], [1]), ("n", "owns", "n"): ([2], [1])}
    for extra, edges in [({}, [[0, 1], [1, 2]]), ({("n", "homo", "n"): ([0], [2])}, [[0, 2]])]:
        network = dgl.heterograph(relations | extra)
        network.ndata["feature"] = torch.eye(3)
        graph = Graph.from_dgl(network)
        assert graph.edges.tolist() == edges
        assert not graph.has_labels


def test_dgl_errors_name_the_cause():
    dgl = pytest.importorskip("dgl")
    with pytest.raises(ValueError, match="no node field 'feat'"):
        Graph.from_dgl(TOY.to_dgl(), features="feat")
    with pytest.raises(ValueError, match="one type of node"):
        Graph.from_dgl(dgl.heterograph({("user", "buys", "item"): ([0], [0])}))


def test_without_dgl_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(ImportError, match="gfdnb install-dgl"):
        TOY.to_dgl()


def test_scipy_round_trip_ignores_weights_and_stored_zeros():
    weighted = TOY.to_scipy().copy() * -2.5
    assert Graph.from_scipy(weighted, TOY.features).fingerprint == TOY.fingerprint
    weighted.data[np.isin(weighted.indices, 0) | (np.arange(weighted.nnz) < 2)] = 0
    assert Graph.from_scipy(weighted, TOY.features).degree[0] == 0
