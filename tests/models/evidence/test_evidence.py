"""The lines that a plain graph allows."""

import numpy as np
import pytest

import gfdnb
from gfdnb import metrics


def strangers(n=1500):
    random = np.random.default_rng(0)
    is_shop = np.arange(n) % 3 == 0
    spending = random.lognormal(np.where(is_shop, 8, 3), 0.3)
    return random.integers(n, size=(4 * n, 2)), np.c_[spending, random.random(n), is_shop, ~is_shop]


def assessed(edges, features):
    graph = gfdnb.Graph.from_edges(
        edges, features, feature_names=["spending", "x", "shop", "person"]
    )
    model = gfdnb.detector("evidence", epochs=10).fit(graph)
    found = model.assess(graph)
    return np.flatnonzero(found.scores >= model.threshold_), found, model.lines(graph)


def test_nothing_stands_out_among_strangers_and_contrast_is_quiet():
    flagged, _, lines = assessed(*strangers())
    assert not len(flagged) and lines.contrast.max() < 2


def test_a_person_who_spends_like_a_shop_is_extreme_only_among_peers():
    edges, features = strangers()
    features[1, 0] = np.exp(8)
    flagged, found, lines = assessed(edges, features)
    assert flagged.tolist() == [1] and lines.peers[1] > 10 > 2 * lines.extreme[1]
    assert found.explain([1]).idxmax(axis=1)[1] == ("peers", "spending")


def test_a_clique_is_flagged_as_a_ring():
    edges, features = strangers()
    flagged, found, _ = assessed([*edges, *((a, b) for a in range(9) for b in range(a))], features)
    assert flagged.tolist() == list(range(9))
    assert set(found.explain(flagged).idxmax(axis=1)) == {("structure", "ring")}


def test_it_finds_the_simulated_loners_by_contrast():
    graph = gfdnb.simulate(1500, ring_share=0, seed=7)
    model = gfdnb.detector("evidence").fit(graph)
    assert metrics.auroc(graph.labels, model.decision_function(graph)) > 0.9
    assert model.lines(graph)[graph.labels == 1].mean().idxmax() == "contrast"


@pytest.mark.parametrize(("name", "least"), [("facebook", 0.98), ("amazon", 0.92)])
def test_on_real_graphs(real_graph, name, least):
    graph = real_graph(name)
    assert metrics.auroc(graph.labels, gfdnb.detector("evidence").fit_assess(graph).scores) > least
