import numpy as np
import pytest
from helpers import awkward_graph, graphs, run_python
from hypothesis import given

import gfdnb
from gfdnb import metrics
from gfdnb.models.stacked.blending import fit_blend, label_signals
from gfdnb.models.stacked.context import Context, context_columns


@pytest.fixture(scope="module")
def stacked():
    graph = gfdnb.simulate(1500, fraud_rate=0.1)
    split = gfdnb.split(graph)
    return graph, split, gfdnb.detector("stacked").fit(graph, split)


def test_hand_worked_context_and_label_signals():
    graph = gfdnb.Graph.from_edges([(0, 1), (0, 2)], [[1], [2], [6], [9]])
    table, columns = Context(graph, graph.features)[np.arange(4)], context_columns(["x"])
    of_x = table[:, columns.get_level_values("feature") == "x"]
    assert of_x[0].tolist() == [1, 4, 1, 2, 6, 2, -3] and of_x[3].tolist() == [9] + [0] * 6
    signals = label_signals(graph, known=np.array([[-1, 1, -1, 0]]), rates=np.array([0.5]))[0]
    assert np.exp(signals) == pytest.approx(np.array([[2 / 1.5, 1], [1, 1], [1, 1.2], [1, 1]]))


def test_the_blend_recovers_true_weights_and_never_turns_a_signal_round():
    random = np.random.default_rng(0)
    signals = random.normal(size=(20_000, 3))
    labels = random.logistic(size=20_000) < signals @ [1.5, 0, 0] - 2
    signals[:, 2] -= 0.2 * labels
    assert fit_blend(signals, labels, np.zeros(3)) == pytest.approx([1.5, 0, 0, -2], abs=0.08)


def test_stacked_is_calibrated_and_gains_from_the_graph(stacked):
    graph, split, model = stacked
    truth, scores = graph.labels[split.test], model.decision_function(graph)[split.test]
    blind = gfdnb.detector("stacked", use_graph=False).fit(graph, split).decision_function(graph)
    assert metrics.auroc(truth, scores) > max(0.95, metrics.auroc(truth, blind[split.test]))
    for part in (scores < 0.5, scores >= 0.5):
        assert scores[part].mean() == pytest.approx(truth[part].mean(), abs=0.1)


def test_stacked_keeps_its_skill_on_an_unseen_graph(stacked):
    unseen = gfdnb.simulate(1000, fraud_rate=0.1, seed=1)
    assert metrics.auroc(unseen.labels, stacked[2].decision_function(unseen)) > 0.9


def test_a_label_never_lifts_its_own_node():
    graph = gfdnb.simulate(600)
    noise = graph.with_labels(np.random.default_rng(0).random(600) < 0.3)
    split = gfdnb.split(noise, train=0.9)
    model = gfdnb.detector("stacked", use_validation=True).fit(noise, split)
    scores = model.decision_function(noise)[split.train]
    assert metrics.auroc(noise.labels[split.train], scores) < 0.58


def test_stacked_works_with_one_training_fraud():
    graph = awkward_graph(n_nodes=200)
    model = gfdnb.detector("stacked").fit(graph, gfdnb.split(graph, train=0.02))
    assert np.ptp(model.decision_function(graph)) > 0


def test_a_few_telling_edges_do_not_drown_among_many(tmp_path):
    random = np.random.default_rng(0)
    labels = random.random(1500) < 0.2
    pairs = np.vstack(
        [random.choice(np.flatnonzero(labels == y), (np.sum(labels == y), 2)) for y in (0, 1)]
    )
    edges, kinds = (
        np.r_[pairs, random.integers(1500, size=(60_000, 2))],
        ["same user"] * 1500 + ["noise"] * 60_000,
    )
    graph = gfdnb.Graph.from_edges(edges, random.normal(size=(1500, 2)), labels, relations=kinds)
    split, model = gfdnb.split(graph), gfdnb.detector("stacked")
    merged, found = (model.fit_assess(g, split) for g in (graph.merged(), graph))
    quality = [metrics.auroc(labels[split.test], s.scores[split.test]) for s in (merged, found)]
    assert quality[1] > quality[0] + 0.15
    assert model.importances_.index[0] == ("structure via same user", "fraud_neighbors")
    model.save(tmp_path / "model")
    assert np.array_equal(
        gfdnb.load_model(tmp_path / "model").decision_function(graph), found.scores
    )


@pytest.mark.parametrize("width", [20, 750])
def test_quick_and_wide_fits_find_the_column_that_matters_and_can_be_saved(width, tmp_path):
    world = gfdnb.simulate(900, fraud_rate=0.15)
    features = np.random.default_rng(0).normal(size=(900, width))
    features[:, 7] += 4 * world.labels
    graph, split = world.with_features(features), gfdnb.split(world)
    model = gfdnb.detector("stacked", quick=width == 20).fit(graph, split)
    assert len(model.columns_[0]) <= {20: 96, 750: 1000}[width] < model.n_columns_
    assert model.importances_.index[0][1] == "x7"
    model.save(tmp_path / "model")
    scores = gfdnb.load_model(tmp_path / "model").decision_function(graph)
    assert (scores == model.decision_function(graph)).all()
    assert gfdnb.metrics.auroc(graph.labels[split.test], scores[split.test]) > 0.98


@given(graphs)
def test_any_rows_of_the_context_equal_their_definitions(graph):
    context, nodes = Context(graph, graph.features), np.arange(graph.n_nodes)[::-2]
    x, means = context.x, graph.neighbor_mean(context.x)
    for node, row in zip(nodes, context[nodes], strict=True):
        own, *summaries = row.reshape(7, -1)
        expected = np.zeros_like(summaries)
        if len(others := graph.neighbors(node)):
            theirs = x[others]
            expected[:3] = theirs.mean(0), means[others].mean(0), theirs.std(0)
            expected[3:] = theirs.max(0), theirs.min(0), x[node] - theirs.mean(0)
        assert (own == x[node]).all() and summaries == pytest.approx(expected, abs=5e-3)


def test_some_nodes_get_the_scores_that_they_have_among_all():
    graph, later, nodes = gfdnb.simulate(400), gfdnb.simulate(400, seed=1), np.array([7, 399, 0])
    model = gfdnb.detector("stacked", quick=True).fit(graph, gfdnb.split(graph))
    for scored in (graph, later):
        expected = model.decision_function(scored)[nodes]
        assert model.scores_of(scored, nodes) == pytest.approx(expected)


def test_the_blend_stays_calibrated_where_a_large_class_is_thinned():
    random = np.random.default_rng(0)
    signals = random.normal(size=(100_000, 1))
    labels = random.random(len(signals)) < 1 / (1 + np.exp(4 - signals[:, 0]))
    assert fit_blend(signals, labels, np.zeros(1)) == pytest.approx([1, -4], abs=0.06)


def test_thousands_of_labels_are_scored_saved_and_opened_without_torch(tmp_path):
    assert run_python(
        "import sys, gfdnb; from gfdnb.data.simulator import simulate_tables\n"
        f"accounts, payments = simulate_tables(); path = {str(tmp_path / 'model')!r}\n"
        "gfdnb.score_tables(accounts, payments, id='account_id', source='payer', target='payee',"
        " label='is_fraud', exclude='kind', save=path)\n"
        "print(len(gfdnb.score_tables(accounts, payments, model=path).alerts))\n"
        "print('torch' in sys.modules)"
    ) == ["2000", "False"]
