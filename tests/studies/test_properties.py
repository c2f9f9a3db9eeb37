import numpy as np
import pytest

from gfdnb import Graph
from gfdnb.heterophily import MEASURES, euclidean_distance, halo_distance
from gfdnb.studies import properties


def test_the_search_gives_table_1_except_for_halos_starred_monotonicity():
    expected = properties.PUBLISHED.copy()
    expected.loc["halo", "monotonicity"] = False
    assert properties.property_table(MEASURES).equals(expected)


@pytest.mark.parametrize("values", [range(-4, 5), range(5)])
def test_a_counterexample_to_monotonicity_is_one(values):
    found = properties.counterexample(halo_distance, "monotonicity", values)
    gap_before, gap_after = (np.abs(a - b) for a, b in (found.before, found.after))
    assert sorted(gap_after - gap_before) == [0, 1]
    assert halo_distance(*found.after) == pytest.approx(found.value_after)
    assert found.value_after < halo_distance(*found.before) - 0.1


def test_a_counterexample_reads_as_a_sentence():
    found = properties.counterexample(MEASURES["cosine"], "minimal agreement")
    assert str(found) == "h([0, 1], [0, 1]) = -1, and h([0, 1], [0, 2]) = -1"


@pytest.mark.parametrize(
    ("measure", "broken"),
    [
        (lambda a, b: np.log1p(euclidean_distance(a, b)), ["boundedness"]),
        (lambda a, b: 1 - 1 / (1 + euclidean_distance(a, b)), []),
        (lambda a, b: -euclidean_distance(a, b), list(properties.PROPERTIES)[:3]),
        (properties.after_row_scaling(halo_distance), list(properties.PROPERTIES)[1:]),
    ],
)
def test_other_measures_get_the_verdicts_worked_by_hand(measure, broken):
    row = properties.property_table({"mine": measure}).loc["mine"]
    assert row.index[~row].tolist() == broken


def test_an_unknown_property_lists_the_known():
    with pytest.raises(ValueError, match="Choose from boundedness"):
        properties.counterexample(halo_distance, "bounded")


def test_edge_pairs_leave_out_ends_that_scaling_made_equal():
    graph = Graph.from_edges([[0, 1], [1, 2]], [[1, 1], [2, 2], [1, 3]])
    assert properties.edge_pairs(graph).shape == (2, 2, 2)
    assert properties.edge_pairs(graph, "rows").tolist() == [[[0.5, 0.5]], [[0.25, 0.75]]]


@pytest.mark.parametrize(
    ("of_distance", "rises"),
    [
        (lambda d: 1 - np.exp(-(d**2)), True),
        (lambda d: np.tanh(5 * d), True),
        (np.arctan, True),
        (lambda d: np.minimum(d, 3), False),
        (lambda d: np.tanh(np.ceil(d)), False),
    ],
)
def test_levelling_off_is_told_from_stopping(of_distance, rises):
    table = properties.property_table({"mine": lambda a, b: of_distance(np.hypot.reduce(a - b, 1))})
    assert table.loc["mine"].all() == table.monotonicity["mine"] == rises
