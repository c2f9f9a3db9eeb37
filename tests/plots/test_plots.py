import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from gfdnb import Graph, metrics, plots
from gfdnb.experiments import paired_differences, published
from gfdnb.studies.toy import toy_graph

LABELS = np.array([1, 0, 1, 0, 0, -1])
SCORES = np.array([0.9, 0.8, 0.7, 0.2, 0.1, 5.0])
AWKWARD = r"_cost $\oops^$"


@pytest.fixture(autouse=True)
def house_style():
    plt.switch_backend("agg")
    with plt.rc_context():
        plots.use_style()
        yield
    plt.close("all")


def runs(graph="g", **aurocs):
    rows = [
        {"model": model, "graph": graph, "seed": seed, "auroc": value, "cpu_seconds": 1.0 + seed}
        for model, values in aurocs.items()
        for seed, value in enumerate(values)
    ]
    return pd.DataFrame(rows)


def drawn(ax, label):
    (artist,) = (item for item in (*ax.lines, *ax.collections) if item.get_label() == label)
    return artist


def rows_of(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def star(n_nodes):
    edges = np.column_stack([np.zeros(n_nodes - 1, dtype=int), np.arange(1, n_nodes)])
    return Graph.from_edges(edges, np.ones((n_nodes, 1)), np.arange(n_nodes) % 2)


RESULTS = runs(AWKWARD, **{"a": [0.6, 0.8], AWKWARD: [0.9, 0.7]})
EVERY_PLOT = {
    "draw_graph": (toy_graph(), {"node_labels": [AWKWARD] * 8, "title": AWKWARD}),
    "draw_neighborhood": (toy_graph(), 6, {"node_values": range(8), "value_name": AWKWARD}),
    "compare": (RESULTS, {}),
    "differences": (paired_differences(RESULTS, "a"), {"reference": AWKWARD}),
    "curve": (RESULTS, "cpu_seconds", {"log_x": True}),
    "against_time": (RESULTS, {}),
    "history": (pd.DataFrame({AWKWARD: [2, 1]}), {}),
    "score_distributions": (LABELS, SCORES, {"xlabel": AWKWARD}),
    "roc": (LABELS, {AWKWARD: SCORES}, {}),
    "precision_recall": (LABELS, {AWKWARD: SCORES}, {}),
    "budget_curve": (LABELS, SCORES, 2, {"title": AWKWARD}),
    "embedding": (np.column_stack([SCORES, SCORES]), LABELS, {"title": AWKWARD}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EVERY_PLOT)
def test_draws_on_the_given_axes_and_keeps_names_as_text(name):
    *arguments, options = EVERY_PLOT[name]
    (ax,) = plots.panels()
    assert getattr(plots, name)(*arguments, **options, ax=ax) is ax
    assert len(plt.get_fignums()) == 1
    assert ax.get_xlabel() or not ax.axison
    picture = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    assert AWKWARD in picture.getvalue()


def test_panels_removes_spare_axes():
    axes = plots.panels(5)
    assert axes.shape == (5,) and len(axes[0].figure.axes) == 5
    with pytest.raises(ValueError, match="at least one panel"):
        plots.panels(0)


def test_chance_ignores_unlabelled_nodes():
    assert plots.chance_level(LABELS, "val_average_precision") == 0.4
    assert plots.chance_level(LABELS, "auroc") == 0.5
    assert np.isnan(plots.chance_level(LABELS, "macro_f1"))


def test_compare_shows_every_seed_the_mean_and_chance():
    ax = plots.compare(runs(a=[0.6, 0.8], b=[0.9, 0.7]), sort=True, published={"a": 0.65})
    assert rows_of(ax) == ["b", "a"]
    np.testing.assert_allclose(drawn(ax, "mean").get_xydata(), [[0.8, 0], [0.7, 1]])
    assert drawn(ax, "one seed").get_xydata().tolist() == [[0.6, 1], [0.8, 1], [0.9, 0], [0.7, 0]]
    np.testing.assert_array_equal(drawn(ax, "published").get_xdata(), [np.nan, 0.65])
    assert drawn(ax, "chance").get_xdata()[0] == 0.5


def test_compare_does_not_average_away_a_failed_run():
    ax = plots.compare(runs(a=[0.6, np.nan], b=[0.9, 0.7]))
    assert np.isnan(drawn(ax, "mean").get_xdata()[0])
    assert [text.get_text() for text in ax.texts] == ["no result"]


def test_published_marks_belong_to_their_graph_and_metric():
    results = pd.concat([runs("amazon", huge=[0.8]), runs("toy", huge=[0.7])])
    results = results.rename(columns={"auroc": "average_precision"})
    options = {"graphs": [toy_graph()], "published": published("Table 2")}
    amazon, toy = plots.by_graph(plots.compare, results, "average_precision", **options)
    assert drawn(amazon, "published").get_xydata().tolist() == [[0.6672, 0]]
    assert "published" not in [line.get_label() for line in toy.lines]
    assert drawn(toy, "chance").get_xdata()[0] == 0.25


def test_panels_with_different_models_keep_their_own_names():
    results = pd.concat([runs("g", a=[0.6], b=[0.7]), runs("h", b=[0.8])])
    assert [rows_of(ax) for ax in plots.by_graph(plots.compare, results)] == [["a", "b"], ["b"]]


def test_differences_fills_only_marks_whose_interval_leaves_out_zero():
    results = runs(a=[0.5, 0.6, 0.7], b=[0.6, 0.71, 0.79], c=[0.6, 0.5, 0.7])
    ax = plots.differences(paired_differences(results, "a"))
    np.testing.assert_allclose(drawn(ax, "beyond noise").get_xydata(), [[0.1, 0]])
    np.testing.assert_allclose(drawn(ax, "unclear").get_xydata(), [[0, 1]], atol=1e-12)


def test_curve_sorts_the_setting_and_spans_the_seeds():
    ax = plots.curve(runs(a=[0.6, 0.8, 0.7, 0.9]).assign(alpha=[2, 2, 1, 1]), "alpha")
    np.testing.assert_allclose(drawn(ax, "a").get_xydata(), [[1, 0.8], [2, 0.7]])
    corners = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert corners == {(1, 0.7), (1, 0.9), (2, 0.6), (2, 0.8)}


def test_names_of_fifteen_equal_models_do_not_overlap():
    ax = plots.against_time(runs(**{f"model {index}": [0.9, 0.9] for index in range(15)}))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == 15
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_each_of_twenty_models_is_found_by_the_mark_beside_its_name():
    means = {f"model {index}": 0.5 + index / 100 for index in range(20)}
    ax = plots.against_time(runs(**{name: [mean, mean] for name, mean in means.items()}))
    marks = [line for line in ax.lines if line.get_marker() != "None"]
    in_key = {line.get_ydata()[0]: line for line in marks if not line.get_clip_on()}
    points = {(m.get_marker(), m.get_color()): m.get_ydata()[0] for m in marks if m.get_clip_on()}
    assert [text.get_text() for text in ax.texts] == list(means)[::-1]
    for text in ax.texts:
        key = in_key[text.get_position()[1]]
        assert points[key.get_marker(), key.get_color()] == pytest.approx(means[text.get_text()])


def test_areas_under_the_curves_are_the_metrics():
    random = np.random.default_rng(0)
    labels = random.integers(-1, 2, 300)
    scores = (labels + random.normal(size=300)).round(1)  # with ties
    x, y = drawn(plots.roc(labels, scores), "scores").get_data()
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(metrics.auroc(labels, scores))
    x, y = drawn(plots.precision_recall(labels, scores), "scores").get_data()
    assert np.diff(x) @ y[1:] == pytest.approx(metrics.average_precision(labels, scores))


def test_budget_curve_by_hand():
    ax = plots.budget_curve(LABELS, SCORES)
    np.testing.assert_allclose(drawn(ax, "precision").get_ydata(), [1, 1 / 2, 2 / 3, 2 / 4, 2 / 5])
    np.testing.assert_allclose(drawn(ax, "recall").get_ydata(), [0.5, 0.5, 1, 1, 1])


def test_distributions_are_shares_of_each_class():
    ax = plots.score_distributions([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, np.nan], bins=2)
    for name, peak in (("normal", 0.75), ("fraud", 1)):
        assert drawn(ax, name).get_paths()[0].vertices[:, 1].max() == peak
        assert to_hex(drawn(ax, name).get_facecolor()[0]).upper() == plots.COLORS[name]


def test_a_million_nodes_make_small_pictures():
    random = np.random.default_rng(0)
    labels, points = random.integers(0, 2, 1_000_000), random.random((1_000_000, 2))
    assert len(drawn(plots.roc(labels, points[:, 0]), "scores").get_xdata()) <= 2000
    scatter = plots.embedding(points, labels)
    assert sum(len(dots.get_offsets()) for dots in scatter.collections) == 5000


def test_draw_graph_puts_each_class_at_its_positions():
    ax = plots.draw_graph(toy_graph(), positions={node: (node, -node) for node in range(8)})
    assert drawn(ax, "fraud").get_offsets().tolist() == [[6, -6], [7, -7]]
    assert to_hex(drawn(ax, "fraud").get_facecolor()[0]).upper() == plots.COLORS["fraud"]


def test_a_hub_is_sampled_and_edge_values_follow_their_neighbours():
    hub = star(100_000)
    ax = plots.draw_neighborhood(hub, 0, edge_values=hub.labels[hub.neighbors(0)])
    assert ax.get_title() == "node 0: 24 of 99,999 neighbours"
    spokes = ax.collections[0]
    ends = np.array(spokes.get_segments())[:, 1]
    thick = ends[np.array(spokes.get_linewidth()) > 1]
    assert 0 < len(thick) < 24
    np.testing.assert_allclose(thick, drawn(ax, "fraud").get_offsets())


@pytest.mark.filterwarnings("error")
def test_an_isolated_node_can_be_drawn():
    graph = Graph.from_edges([(0, 1)], np.ones((3, 1)))
    assert plots.draw_neighborhood(graph, 2, edge_values=[]).get_title() == "node 2: 0 neighbours"
    ax = plots.draw_graph(graph, node_values=[1, 1, np.nan])
    assert to_hex(drawn(ax, "unknown").get_facecolor()[2]) == "#ffffff"


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.draw_graph(star(501)), "too many"),
        (lambda: plots.draw_graph(toy_graph(), edge_values=[1]), "needs 12 values"),
        (lambda: plots.draw_graph(toy_graph(), node_labels=["a"]), "needs 8 labels"),
        (lambda: plots.draw_neighborhood(toy_graph(), 8), "no node 8"),
        (lambda: plots.compare(pd.concat([runs("g", a=[1]), runs("h", a=[1])])), "2 graphs"),
        (lambda: plots.compare(RESULTS, "auc"), "No column 'auc'"),
        (lambda: plots.compare(RESULTS[:0]), "no rows"),
        (lambda: plots.roc([0, 0], [1, 2]), "undefined"),
        (lambda: plots.score_distributions([0, 1], [1]), "one value a node"),
        (lambda: plots.embedding(np.ones((6, 3)), LABELS), r"shape \(6, 2\)"),
    ],
)
def test_bad_input_names_its_cause(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
