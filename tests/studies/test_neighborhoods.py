import networkx as nx
import numpy as np
import pytest
from helpers import graphs
from hypothesis import given

from gfdnb import Graph
from gfdnb.plots.heterophily import neighborhood_distributions
from gfdnb.studies import filters, neighborhoods
from gfdnb.studies.toy import toy_graph

TOY = toy_graph()
NORMAL_SHARES, FRAUD_SHARES = [0, 1 / 3, 1 / 4, 0, 1 / 3, 1 / 3], [1 / 4, 1 / 2]


def test_the_toy_graph_by_hand():
    shares = neighborhoods.fraud_shares(TOY)
    assert shares["normal"].tolist() == pytest.approx(NORMAL_SHARES)
    assert shares["fraud"].to_dict() == {6: 1 / 4, 7: 1 / 2}
    assert neighborhoods.overlap(TOY) == pytest.approx(1 / 6)  # node 2 looks like node 6
    expected = {"normal": np.std(NORMAL_SHARES), "fraud": 1 / 8}
    assert neighborhoods.dispersion(TOY) == pytest.approx(expected)
    row = neighborhoods.homophily_table([TOY]).loc["toy"]
    assert row.tolist() == pytest.approx([8 / 12, 10 / 16, 1 - np.mean(NORMAL_SHARES), 3 / 8])


def test_overlap_is_0_for_separate_classes_and_1_for_equal_surroundings():
    apart = Graph.from_edges([[0, 1], [2, 3]], np.eye(4), [0, 0, 1, 1])
    square = Graph.from_edges([[0, 1], [1, 2], [2, 3], [3, 0]], np.eye(4), [0, 0, 1, 1])
    assert (neighborhoods.overlap(apart), neighborhoods.overlap(square)) == (0, 1)


@pytest.mark.parametrize("frauds", range(10))
def test_a_share_on_a_boundary_falls_in_the_bin_that_it_starts(frauds):
    labels = [1] + [1] * frauds + [0] * (10 - frauds)
    star = Graph.from_edges([(0, leaf) for leaf in range(1, 11)], np.eye(11), labels)
    assert neighborhoods.histograms(star).fraud.iloc[2 * frauds] > 0


@pytest.mark.filterwarnings("error")
def test_unlabelled_and_isolated_nodes_count_nowhere():
    graph = Graph.from_edges([[0, 1], [1, 2], [2, 3]], np.eye(5), [0, 0, -1, 1, 1])
    shares = neighborhoods.fraud_shares(graph)
    assert (shares["normal"].to_dict(), shares["fraud"].to_dict()) == ({0: 0, 1: 0}, {})
    assert np.isnan(neighborhoods.overlap(graph))
    assert np.isnan(neighborhoods.dispersion(graph)["fraud"])
    assert neighborhoods.homophily_table([graph.with_labels(None)]).isna().all(axis=None)


def test_the_hatched_area_is_the_overlap():
    from matplotlib.figure import Figure

    ax = neighborhood_distributions(TOY, ax=Figure().subplots())
    areas = {patch.get_label(): patch.get_data().values.sum() for patch in ax.patches}
    assert areas == pytest.approx({"normal": 1, "fraud": 1, "overlap": 1 / 6})


@given(graphs)
def test_the_filters_follow_the_normalised_laplacian(graph):
    laplacian = nx.normalized_laplacian_matrix(graph.to_networkx()).toarray()
    np.fill_diagonal(laplacian, 1)  # NetworkX gives an isolated node 0
    x = graph.features
    np.testing.assert_allclose(filters.high_pass(graph, x), laplacian @ x, atol=1e-5)
    np.testing.assert_allclose(filters.low_pass(graph, x), x - laplacian @ x, atol=1e-5)


def test_a_graph_convolution_counts_the_node_itself():
    only_node_7 = np.eye(8)[7]
    expected = [0, 0, 0, 0, 0, 1 / np.sqrt(3 * 4), 1 / np.sqrt(3 * 5), 1 / 3]
    assert filters.low_pass(TOY, only_node_7, self_loops=True) == pytest.approx(expected)
    with pytest.raises(ValueError, match="there are 8 nodes"):
        filters.low_pass(TOY, np.ones(16))
