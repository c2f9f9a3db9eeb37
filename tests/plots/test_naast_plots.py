import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import gfdnb
from gfdnb.plots import naast_attention as attention
from gfdnb.plots import naast_training as training
from gfdnb.studies.toy import toy_graph


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fitted():
    graph = gfdnb.simulate(n_nodes=200, fraud_rate=0.2)
    return graph, gfdnb.NAAST(epochs=6, device="cpu").fit(graph, gfdnb.split(graph))


def tables(graph, y_hat):
    return attention.guidance_tables(graph, y_hat, 0.5)


def star(labels):
    """Node 0 joined to every other node but the last, which has no neighbours."""
    edges = [(0, leaf) for leaf in range(1, len(labels) - 1)]
    return gfdnb.Graph.from_edges(edges, np.ones((len(labels), 1)), labels)


def texts_along(ax, node):
    """What is written on the way from the centre out to a neighbour's name."""
    end = next(np.array(t.get_position()) for t in ax.texts if t.get_text() == f"#{node}")
    placed = [(np.array(t.get_position(), dtype=float), t.get_text()) for t in ax.texts]
    on_ray = [
        (np.linalg.norm(point), text)
        for point, text in placed
        if np.isclose(point @ end, np.linalg.norm(point) * np.linalg.norm(end))
    ]
    return [text for _, text in sorted(on_ray)]


def test_guidance_tables_agree_with_inspect(fitted):
    graph, model = fitted
    view = model.inspect(graph)
    nodes, edges = attention.guidance_tables(graph, view.nodes.y_hat, model.xi_)
    pd.testing.assert_frame_equal(edges, view.edges, check_dtype=False)
    pd.testing.assert_frame_equal(nodes, view.nodes[nodes.columns])


def test_each_spoke_shows_its_own_weight_and_prediction():
    toy = toy_graph()
    (ax,) = attention.neighborhoods(toy, *tables(toy, [0, 0, 0, 0, 0.6, 0, 1, 1]), [6])
    # The weights are 1, 1, e^0.6 and e, over their sum of 6.54.
    assert texts_along(ax, 7) == ["1.00", "0.42", "1.00", "#7"]
    assert texts_along(ax, 4) == ["1.00", "0.28", "0.60", "#4"]
    assert texts_along(ax, 1) == ["1.00", "0.15", "0.00", "#1"]
    assert ax.get_title() == "centre #6 (fraud)\nfraud neighbours: predicted 50%, true 25%"


def test_a_hub_keeps_its_heaviest_and_lightest_neighbours_and_says_how_many_it_has():
    graph = star([0] * 102)
    y_hat = np.full(102, 0.2)
    y_hat[[40, 41]] = 0, 1
    (ax,) = attention.neighborhoods(graph, *tables(graph, y_hat), [0])
    names = {text.get_text() for text in ax.texts if text.get_text().startswith("#")}
    assert len(names) == 10 and {"#40", "#41"} <= names
    assert "10 of 100 neighbours" in ax.get_title()


def test_unknown_labels_and_lone_nodes_are_named():
    graph = star([1, -1, -1, 0])
    hub, alone = attention.neighborhoods(graph, *tables(graph, [0.9, 0.9, 0.1, 0.1]), [0, 3])
    assert hub.get_title().endswith("predicted 50%, true unknown")
    assert alone.get_title().endswith("no neighbours")


@pytest.mark.parametrize("node", [-1, 8])
def test_a_node_outside_the_graph_is_refused(node):
    toy = toy_graph()
    with pytest.raises(ValueError, match=f"no node {node}"):
        attention.neighborhoods(toy, *tables(toy, toy.labels), [node])


def test_edge_weights_put_each_kind_in_its_row_and_leave_a_missing_kind_empty():
    edges = pd.DataFrame(
        [(0, True, 1.0), (0, True, 1.2), (0, False, 0.4), (1, False, 0.9)],
        columns=["center_label", "same_class", "relative"],
    )
    (ax,) = attention.edge_weights({"g": edges})
    means = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "D"]
    np.testing.assert_allclose(means, [(1.1, 0), (0.4, 1), (0.9, 3)])
    assert ax.get_yticklabels()[2].get_text() == "fraud centre,\nsame-class\n(n = 0)"


def test_distributions_put_the_truth_across_and_scale_each_class_to_one():
    nodes = pd.DataFrame(
        [(0, 0.1, 0.2, 0.85), (0, 0.0, 0.0, 1.0), (1, 0.5, 0.25, 0.25)],
        columns=["label", "true_share", "fraud_share", "q"],
    )
    first, second, below, _ = attention.neighborhood_distributions({"a": nodes, "b": nodes})
    assert (first.get_title(), second.get_title()) == ("a", "b")
    assert first.collections[1].get_offsets().tolist() == [[0.5, 0.25]]
    assert [outline.get_xy()[:, 1].max() for outline in below.patches] == [0.5, 1]


def test_training_runs_draw_the_history_the_kept_epoch_and_each_class(fitted):
    graph, model = fitted
    ((losses, choices, predictions),) = training.training_runs({"g": model}, {"g": graph})
    np.testing.assert_allclose(losses.lines[1].get_ydata(), model.history_.val_loss)
    np.testing.assert_allclose(choices.lines[0].get_ydata(), model.history_.threshold)
    frauds = model.split_.val[graph.labels[model.split_.val] == 1]
    _, fraud_line, kept = predictions.lines
    np.testing.assert_allclose(fraud_line.get_ydata(), model.tracked_[frauds].median(axis=1))
    assert kept.get_xdata()[0] == model.best_epoch_


def test_branch_values_centre_their_colours_on_zero():
    ax = training.branch_values(pd.DataFrame([[-1.0, 3.0]], ["own"]), np.array([0, 1]), "refunds")
    assert ax.collections[0].get_clim() == (-3, 3)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0\nnormal", "1\nfraud"]


def test_the_label_bill_stacks_the_labelled_nodes():
    sizes = {"training": [60], "validation": [180], "test": [360]}
    (ax,) = training.label_bill(pd.DataFrame({"graph": "g", "train": 0.1} | sizes))
    spans = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    np.testing.assert_allclose(spans, [(0, 60), (60, 180), (240, 360)], atol=1e-12)
    assert ax.get_yticklabels()[0].get_text() == "10%"
