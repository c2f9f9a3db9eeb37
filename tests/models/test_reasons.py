import numpy as np
import pytest
from helpers import awkward_graph

import gfdnb
from gfdnb.models import reasons


@pytest.mark.parametrize("name", ["fused", "huge", "naast", "stacked"])
def test_reasons_name_the_column_that_gives_fraud_away(name):
    graph = gfdnb.simulate(500, ring_share=0, mimicry=1)
    features = np.random.default_rng(0).gamma(20, size=(500, 4))
    features[graph.labels == 1, 2] += 60
    graph = graph.with_features(features, ["a", "b", "telling", "d"])
    model = gfdnb.detector(name, **{"epochs": 40} if name == "huge" else {})
    parts = reasons.explain(
        model.fit(graph, gfdnb.split(graph)), graph, np.flatnonzero(graph.labels)
    )
    by_feature = parts.T.groupby("feature").sum()
    assert (by_feature.loc[list(graph.feature_names)].idxmax() == "telling").mean() > 0.9


@pytest.mark.parametrize("name", ["fused", "huge", "naast", "stacked"])
def test_fitting_scoring_and_explaining_in_one_pass_gives_the_same(name):
    graph, nodes = awkward_graph(n_nodes=120), np.array([7, 0, 119])
    model = gfdnb.detector(name, **{} if name == "stacked" else {"epochs": 3})
    found = model.fit_assess(graph, gfdnb.split(graph))
    assert np.array_equal(found.scores, model.decision_function(graph))
    assert found.explain(nodes).equals(reasons.explain(model, graph, nodes))


def test_other_detectors_give_no_reasons():
    graph = awkward_graph()
    with pytest.raises(ValueError, match="Only evidence, fused, stacked, huge and naast"):
        reasons.explain(gfdnb.detector("degree").fit(graph), graph, [0])
