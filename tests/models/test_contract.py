"""What every detector promises. Each one's quality floor is tested beside its own equations."""

import functools

import numpy as np
import pytest
import torch
from helpers import awkward_graph
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import gfdnb
from gfdnb.models.base import Classifier, Detector
from gfdnb.models.registry import DETECTORS, SUPERVISED, name_of

GRAPH = awkward_graph(n_nodes=120)
SPLIT = gfdnb.split(GRAPH)


def quick(name, **settings):
    model = gfdnb.detector(name, device="cpu", **settings)
    return model.set_params(epochs=2) if "epochs" in model.get_params() else model


@functools.cache
def fitted(name):
    return quick(name).fit(GRAPH, SPLIT)


@pytest.mark.parametrize("name", DETECTORS)
def test_one_finite_score_a_node_here_and_on_unseen_graphs(name):
    pair_and_loner = gfdnb.Graph.from_edges([(0, 1)], np.zeros((3, GRAPH.n_features)))
    for graph in (GRAPH, awkward_graph(seed=1, n_nodes=50).with_labels(None), pair_and_loner):
        scores = fitted(name).decision_function(graph)
        assert scores.shape == (graph.n_nodes,) and np.isfinite(scores).all()
    assert np.ptp(fitted(name).decision_function(GRAPH)) > 0


@pytest.mark.parametrize("name", DETECTORS)
def test_the_seed_decides_the_scores_and_hidden_labels_do_not(name):
    model = fitted(name)
    hidden = SPLIT.test if model.supervised else np.arange(GRAPH.n_nodes)
    labels = GRAPH.labels.copy()
    labels[hidden] = np.where(hidden % 3, 1 - labels[hidden], -1)
    changed = GRAPH.with_labels(labels)
    torch.manual_seed(99)
    state = torch.get_rng_state()
    again = clone(model).fit(changed, SPLIT).decision_function(changed)
    assert np.array_equal(again, model.decision_function(GRAPH))
    assert torch.equal(state, torch.get_rng_state())
    assert name_of(model) == name


@pytest.mark.parametrize("name", SUPERVISED)
def test_probabilities_and_predictions(name):
    model = fitted(name)
    probabilities = model.predict_proba(GRAPH)
    assert (probabilities >= 0).all() and probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(model.predict(GRAPH), probabilities[:, 1] >= model.threshold_)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gfdnb.detector("hgue"), ValueError, "Did you mean 'huge'"),
        (lambda: gfdnb.detector("huge", epoch=3), ValueError, "Invalid parameter 'epoch'"),
        (lambda: gfdnb.HUGE(epochs=2.5).fit(GRAPH), ValueError, "epochs must be a whole number"),
        (lambda: gfdnb.HUGE(lr=0).fit(GRAPH), ValueError, "lr must be a number above 0"),
        (lambda: gfdnb.HUGE(device="gpu").fit(GRAPH), ValueError, "Unknown device"),
        (lambda: gfdnb.HUGE(device="cuda:99").fit(GRAPH), ValueError, "CUDA devices here"),
        (lambda: gfdnb.HUGE().fit(GRAPH.features), TypeError, "Expected a gfdnb.Graph"),
        (lambda: gfdnb.HUGE().decision_function(GRAPH), NotFittedError, "call fit first"),
        (lambda: gfdnb.NAAST().fit(GRAPH), ValueError, "learns from labels"),
        (lambda: fitted("huge").decision_function(gfdnb.simulate(50)), ValueError, "on 5 features"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("name", DETECTORS)
def test_relations_change_the_scores_only_of_those_that_know_them(name):
    kinds = np.arange(GRAPH.n_edges) % 2
    graph = gfdnb.Graph.from_edges(GRAPH.edges, GRAPH.features, GRAPH.labels, relations=kinds)
    model = quick(name).fit(graph, SPLIT)
    is_same = np.array_equal(model.decision_function(graph), fitted(name).decision_function(GRAPH))
    assert is_same != (name in ("stacked", "care-gnn", "h2-fdetector", "gdn", "gaga", "consisgad"))
    if not is_same:
        with pytest.raises(ValueError, match="fitted on the relations '0', '1'"):
            model.decision_function(GRAPH)


@pytest.mark.parametrize("parent", [Detector, Classifier])
def test_a_model_that_looks_for_hidden_labels_finds_none(parent):
    seen = []

    class Spy(parent):
        def _fit(self, graph):
            seen.append(graph.labels)

        def _score(self, graph):
            seen.append(graph.labels)
            return np.zeros(graph.n_nodes)

    graph = gfdnb.simulate(200, fraud_rate=0.2)
    split = gfdnb.split(graph)
    Spy().fit(graph, split).decision_function(graph)
    allowed = sorted([*split.train, *split.val]) if parent.supervised else []
    assert [np.flatnonzero(labels >= 0).tolist() for labels in seen] == [allowed, []]
