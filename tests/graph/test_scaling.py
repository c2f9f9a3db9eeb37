import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gfdnb
from gfdnb import metrics
from gfdnb.graph.scaling import make_scaler

RANKED = pytest.mark.parametrize("name", ["quantile", "normal"])


@RANKED
@given(st.integers(0, 100), st.integers(1, 30), st.sampled_from([0.0, 0.5, 0.999]))
def test_rare_values_keep_their_order(name, seed, n_rare, share_of_zeros):
    random = np.random.default_rng(seed)
    column = random.integers(1, 2000, 5000) * (random.random(5000) > share_of_zeros)
    column[:n_rare] = 2000 + random.integers(3, size=n_rare)
    scaled = make_scaler(name).fit_transform(np.float32(column)[:, None])[:, 0]
    _, first = np.unique(column, return_index=True)
    assert (np.diff(scaled[first]) > 0).all()


@RANKED
def test_a_200_fold_outlier_stays_far_from_the_largest_ordinary_value(name):
    usual = np.random.default_rng(0).lognormal(3, 0.5, (400, 1)).astype(np.float32)
    extremes = np.float32([[usual.max()], [200 * np.median(usual)]])
    for fitted_on in (usual, np.r_[usual, extremes]):  # in a later graph, and in the fitted one
        largest, outlier = make_scaler(name).fit(fitted_on).transform(extremes)[:, 0]
        assert outlier > largest + 3


def rare_signal(column):
    random = np.random.default_rng(0)
    labels, features = np.arange(20_000) < 18, random.random((20_000, 5))
    features[:, 2] = column(labels, features[:, 2])
    return gfdnb.Graph.from_edges(random.integers(20_000, size=(60_000, 2)), features, labels)


@pytest.mark.parametrize("name", ["stacked", "naast"])
def test_a_flag_that_18_of_20000_nodes_have_is_found_and_flagged(name):
    graph = rare_signal(lambda labels, noise: labels)
    model = gfdnb.detector(name).fit(graph, gfdnb.split(graph))
    assert metrics.average_precision(graph.labels, model.decision_function(graph)) == 1
    assert np.array_equal(model.predict(graph), graph.labels)


def test_the_trees_bins_keep_the_top_18_of_20000_values_apart():
    graph = rare_signal(lambda labels, noise: noise + 2 * labels)
    scores = gfdnb.detector("stacked").fit_assess(graph, gfdnb.split(graph)).scores
    assert metrics.average_precision(graph.labels, scores) > 0.8  # chance is 0.001
