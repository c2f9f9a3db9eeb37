"""A later graph: its columns by name, and its labelled nodes by id or by position."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gfdnb
from gfdnb import metrics
from gfdnb.models.base import Classifier
from gfdnb.models.stacked import Stacked

N = 600
IDS = np.array([f"a{number}" for number in range(N)])


def guilt_by_link(seed):
    """Features say nothing. Frauds deal with one another, and have the usual degree."""
    random = np.random.default_rng(seed)
    labels = random.random(N) < 0.15
    ends = [
        random.choice(np.flatnonzero(labels == y), (4 * np.sum(labels == y), 2)) for y in (0, 1)
    ]
    edges = np.r_[*ends, random.integers(N, size=(N, 2))]
    return gfdnb.Graph.from_edges(edges, random.normal(size=(N, 3)), labels)


GRAPH = guilt_by_link(0)
NAMED = replace(GRAPH, node_data={"id": IDS})
SPLIT = gfdnb.split(GRAPH)


@pytest.fixture(scope="module", params=["stacked", "pmp", "gaga"])
def model(request):
    return gfdnb.detector(request.param, device="cpu").fit(NAMED, SPLIT)


def test_one_more_edge_keeps_the_known_labels(model):
    later = gfdnb.Graph.from_edges(np.r_[GRAPH.edges, [[0, N - 1]]], GRAPH.features)
    before, after = (model.decision_function(graph)[SPLIT.test] for graph in (GRAPH, later))
    blind = model.decision_function(replace(GRAPH, node_data={"id": np.char.add("new ", IDS)}))
    assert np.abs(before - after).mean() < np.abs(before - blind[SPLIT.test]).mean() / 20


def test_ids_find_the_labels_in_any_order(model):
    order = np.random.default_rng(0).permutation(N)
    expected = model.decision_function(NAMED)[order]
    assert model.decision_function(NAMED.subgraph(order)) == pytest.approx(expected, abs=1e-3)


def test_another_graph_gets_no_label_by_position_but_can_be_given_its_own(model):
    other = guilt_by_link(1)
    strangers = replace(other, node_data={"id": np.char.add("new ", IDS)})
    blind = model.decision_function(other)
    assert np.array_equal(blind, model.decision_function(strangers))
    told = model.decision_function(strangers, known=np.where(np.arange(N) % 2, other.labels, -1))
    assert np.mean(blind != told) > 0.9
    if isinstance(model, Stacked):  # the others read the neighbours' features, which are noise here
        hidden = other.labels[::2]
        assert metrics.auroc(hidden, told[::2]) > metrics.auroc(hidden, blind[::2]) + 0.15


@pytest.mark.parametrize("part", ["train", "val", "test"])
def test_a_nodes_own_label_never_reaches_its_score(model, part):
    node, scores = getattr(SPLIT, part)[0], []
    for label in (0, 1):
        known = GRAPH.labels.copy()
        known[node] = label
        scores.append(model.decision_function(NAMED, known))
    assert scores[0][node] == scores[1][node]
    assert not np.array_equal(*scores)


def test_a_repeated_id_is_refused(model):
    with pytest.raises(ValueError, match="has the id .*a0.* twice"):
        model.decision_function(replace(GRAPH, node_data={"id": np.r_[IDS[:-1], ["a0"]]}))


def test_a_detector_sees_neither_node_data_nor_a_hidden_label():
    seen = []

    class Spy(Classifier):
        def _fit(self, graph):
            seen.append(graph)

        def _score(self, graph):
            seen.append(graph)
            return np.zeros(graph.n_nodes)

    graph = gfdnb.simulate(300)
    split = gfdnb.split(graph)
    Spy().fit(graph, split).decision_function(graph, known=graph.labels)
    assert graph.node_data and [view.node_data for view in seen] == [{}, {}]
    assert (seen[0].labels[split.test] == -1).all() and not seen[1].has_labels


def test_columns_are_matched_by_name_where_there_are_names():
    table = pd.DataFrame(GRAPH.features, columns=["a", "b", "c"])
    model = gfdnb.detector("xgboost").fit(GRAPH.with_features(table), SPLIT)
    expected = model.decision_function(GRAPH.with_features(table))
    for same in (table[["c", "a", "b"]], table.assign(extra=1).iloc[:, ::-1], table.to_numpy()):
        assert np.array_equal(model.decision_function(GRAPH.with_features(same)), expected)
    with pytest.raises(ValueError, match="fitted on the features 'b'"):
        model.decision_function(GRAPH.with_features(table.rename(columns={"b": "z"})))
    assert GRAPH.with_features(table).with_features(GRAPH.features).feature_names[0] == "x0"
