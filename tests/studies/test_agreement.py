import numpy as np
import pytest
from helpers import graphs
from hypothesis import given, settings
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from gfdnb import heterophily
from gfdnb.studies import agreement

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@settings(max_examples=10)
@given(graphs)
def test_the_grades_are_those_of_scipy_and_scikit_learn(graph):
    row = agreement.agreement_table(graph, ["none"]).set_index("measure").loc["euclidean"]
    edges = heterophily.edge_heterophily(graph, "euclidean")
    nodes = heterophily.node_heterophily(graph, "euclidean")
    rho = spearmanr(nodes, heterophily.true_node_heterophily(graph), nan_policy="omit").statistic
    crossing = np.ptp(graph.labels[graph.edges], axis=1)
    assert row.edge_auroc == pytest.approx(roc_auc_score(crossing, edges))
    assert row.node_correlation == pytest.approx(rho)
    assert row.fraud_auroc == pytest.approx(roc_auc_score(graph.labels, nodes))


def test_rank_correlation_skips_unknowns_and_is_undefined_for_a_constant():
    assert agreement.rank_correlation([1, 10, 1000, 0], [0, 1, 2, np.nan]) == pytest.approx(1)
    assert np.isnan(agreement.rank_correlation([1, 1, 1], [0, 1, 2]))
    assert np.isnan(agreement.rank_correlation([1, 2], [np.nan, np.nan]))
    with pytest.raises(ValueError, match="shape"):
        agreement.rank_correlation([1, 2], [1, 2, 3])


def test_deciles_keep_ties_together():
    table = agreement.by_decile([0, 0, 0, 1, 9], [0, 0, 1, 1, np.nan])
    np.testing.assert_allclose(table, [[37.5, 1 / 3], [87.5, 1]])
    assert len(agreement.by_decile([0] + [1] * 999, np.zeros(1000))) == 1


def test_the_interval_tells_a_worse_estimate_from_an_equal_one():
    truth, noise, other_noise = np.random.default_rng(0).normal(size=(3, 300))
    estimates = {"mine": truth + noise, "twin": np.exp(truth + noise), "blind": other_noise}
    table = agreement.correlation_differences(estimates, truth, "mine", 50).set_index("model")
    assert table.loc["twin"].tolist() == [0, 0, 0]
    assert table.low["blind"] < table.difference["blind"] < table.high["blind"] < -0.4


def test_an_audit_leaves_half_of_each_class_and_every_unlabelled_node():
    labels = np.repeat([1, 0, -1], [6, 50, 10])
    assert sorted(labels[agreement.audit(labels, frauds=10, normals=4)]) == [0] * 4 + [1] * 3
