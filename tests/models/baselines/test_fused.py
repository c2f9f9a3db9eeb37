import numpy as np
import pytest

import gfdnb
from gfdnb import metrics
from gfdnb.models import reasons
from gfdnb.models.baselines.fused import density


@pytest.mark.parametrize("ring_share", [0, 0.5, 1])
def test_fused_finds_loners_rings_and_both(ring_share):
    graph = gfdnb.simulate(1500, ring_share=ring_share, seed=7)
    model = gfdnb.detector("fused").fit(graph)
    scores = model.decision_function(graph)
    assert metrics.auroc(graph.labels, scores) > 0.85
    nodes = np.arange(graph.n_nodes)
    assert reasons.explain(model, graph, nodes).sum(axis=1).to_numpy() == pytest.approx(
        scores, 1e-4
    )


def test_density_of_a_clique_a_star_and_a_loner():
    clique = [(i, j) for i in range(6) for j in range(i)]
    graph = gfdnb.Graph.from_edges([*clique, (6, 7), (6, 8), (6, 9)], np.ones((11, 1)))
    assert density(graph, np.random.default_rng(0)).tolist() == [10 / (10 + 10)] * 6 + [0] * 5
