import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import gfdnb
from gfdnb import metrics
from gfdnb.metrics import curves
from gfdnb.metrics.splits import Split, visible_labels

nodes = st.lists(st.tuples(st.integers(-1, 1), st.integers(0, 5)), max_size=40)


@given(nodes)
def test_metrics_equal_scikit_learns_on_the_labelled_nodes(extra):
    labels, scores = np.array([(0, 2), (1, 3), *extra]).T
    truth, known = labels[labels >= 0], scores[labels >= 0]
    ours = metrics.evaluate(labels, scores, threshold=3)
    assert ours["auroc"] == pytest.approx(reference.roc_auc_score(truth, known))
    assert ours["average_precision"] == pytest.approx(
        reference.average_precision_score(truth, known)
    )
    assert ours["macro_f1"] == pytest.approx(reference.f1_score(truth, known >= 3, average="macro"))


def test_ties_at_the_budget_share_the_alerts():
    labels, scores = [-1, 1, 1, 0, 0, 1], [9, 8, 5, 5, 1, 0]
    assert metrics.at_budget(labels, scores, 2) == (1.5 / 2, 1.5 / 3)
    assert metrics.at_budget(labels, scores, 100) == (3 / 5, 1)


@pytest.mark.parametrize("labels", [[0, 0, -1], [1, 1, 1], [-1, -1, -1]])
def test_one_class_gives_no_number(labels):
    assert np.isnan(list(metrics.evaluate(labels, [1, 2, 3], threshold=2).values())).all()


def test_the_best_threshold_lies_in_the_middle_of_the_gap():
    assert curves.best_threshold(np.array([0, 1]), np.array([0.1, 0.5])) == (
        pytest.approx(0.25),
        1,
    )  # odds of 1/9, 1/3 and 1


@given(st.floats(0.01, 0.9), st.integers(0, 100))
def test_splits_are_stratified_and_leave_out_unlabelled_nodes(train, seed):
    labels = np.repeat([0, 1, -1], [900, 100, 50])
    graph = gfdnb.Graph.from_edges([(0, 1)], np.ones((1050, 1)), labels)
    split = gfdnb.split(graph, train, seed)
    assert sorted(np.concatenate(split)) == list(range(1000))
    for part, share in zip(split, (train, (1 - train) / 3, 2 * (1 - train) / 3), strict=True):
        assert np.bincount(labels[part]) == pytest.approx([900 * share, 100 * share], abs=1)


def test_bad_splits_are_named():
    graph = gfdnb.simulate(400)
    with pytest.raises(ValueError, match="training set would hold no fraud"):
        gfdnb.split(graph, train=0.01)
    split = gfdnb.split(graph)
    with pytest.raises(ValueError, match="overlap"):
        visible_labels(graph, Split(split.train, split.val, split.train))


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=2, max_size=30))
def test_the_threshold_is_the_best_of_all_cuts_and_flags_somebody(nodes):
    labels, scores = np.array([*nodes, (0, 1e-6), (1, 2e-6)]).T
    threshold, quality = curves.best_threshold(labels.astype(int), scores)
    assert quality == pytest.approx(max(metrics.macro_f1(labels, scores >= cut) for cut in scores))
    assert quality == pytest.approx(metrics.macro_f1(labels, scores >= threshold))
    assert scores.max() >= threshold
