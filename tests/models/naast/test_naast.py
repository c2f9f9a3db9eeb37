import numpy as np
import pytest
import torch
from helpers import awkward_graph, graphs
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import gfdnb
from gfdnb import metrics, ops
from gfdnb.models.naast import VARIANTS, equations
from gfdnb.models.naast.layer import Guidance, GuidedInputs
from gfdnb.models.supervised import Target, weighted_cross_entropy


@pytest.fixture(scope="module")
def fitted():
    graph = gfdnb.simulate(1500)
    split = gfdnb.split(graph)
    return graph, split, gfdnb.NAAST(epochs=100).fit(graph, split)


def three_forms(graph, variant):
    """A network, and its loss in each form, as functions."""
    torch.manual_seed(0)
    network = gfdnb.NAAST(**VARIANTS[variant])._network(graph.n_features)
    y_hat, xi = torch.rand(graph.n_nodes), 0.4
    y_hat[:3] = xi  # a prediction on the threshold counts as fraud
    data = GuidedInputs(graph, graph.features)
    data.guidance = Guidance(data.adjacency, y_hat, xi)
    target = Target.of(graph, np.arange(1, graph.n_nodes, 2))

    def printed():
        A = torch.tensor(graph.to_scipy().toarray())
        predicted = equations.predict(network, data.x, A, y_hat, xi)
        return equations.loss(predicted[target.nodes], target.labels)

    def in_dgl():
        pytest.importorskip("dgl")
        from gfdnb.studies.literal.naast import logits

        predicted = logits(network, graph.to_dgl(), y_hat, xi).sigmoid()
        return equations.loss(predicted[target.nodes], target.labels)

    return network, lambda: weighted_cross_entropy(network(data), target), printed, in_dgl


def assert_same_loss_and_gradients(network, *forms):
    losses, weights = [form() for form in forms], list(network.parameters())
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss, weights) for loss in losses), atol=1e-7, rtol=1e-4)


@given(graphs, st.sampled_from(["full", "literal", "without NAA", "without ST"]))
def test_the_fast_form_is_the_equations(graph, variant):
    network, fast, printed, _ = three_forms(graph, variant)
    assert_same_loss_and_gradients(network, fast, printed)


def test_the_dgl_form_is_the_equations():
    network, _, printed, in_dgl = three_forms(awkward_graph(), "full")
    assert_same_loss_and_gradients(network, in_dgl, printed)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_ablation_agrees_with_dgl(variant):
    network, fast, _, in_dgl = three_forms(awkward_graph(), variant)
    assert_same_loss_and_gradients(network, fast, in_dgl)


def test_hand_worked_guidance():
    adjacency = ops.Adjacency(gfdnb.Graph.from_edges([(0, 1), (0, 2), (0, 3)], np.eye(5)))
    guidance = Guidance(adjacency, torch.tensor([0.8, 0.9, 0.1, 0.2, 0.3]), 0.5)
    assert_close(
        guidance.weights[:3] / guidance.total[0], torch.tensor([0.72, 0.08, 0.16]).softmax(0)
    )
    assert_close(guidance.fraud_share, torch.tensor([1 / 3, 1, 1, 1, 0.5]))
    assert_close(guidance.low_pass_share, torch.tensor([1 / 3, 1, 0, 0, 0.5]))


def test_the_best_validation_epoch_and_its_threshold_are_kept(fitted):
    graph, split, model = fitted
    best = model.history_.loc[model.best_epoch_]
    assert best.val_auroc == model.history_.val_auroc.max()
    assert model.xi_ == best.threshold
    val = graph.labels[split.val], model.decision_function(graph)[split.val]
    reached = metrics.macro_f1(val[0], val[1] >= model.threshold_)
    assert reached == max(metrics.macro_f1(val[0], val[1] >= cut) for cut in val[1])
    stopped = gfdnb.NAAST(epochs=model.best_epoch_).fit(graph, split)
    assert np.array_equal(stopped.decision_function(graph), model.decision_function(graph))


def test_iterated_scoring_matches_the_epochs_own_output(fitted):
    graph, split, model = fitted
    iterated = metrics.auroc(graph.labels[split.val], model.decision_function(graph)[split.val])
    assert iterated == pytest.approx(model.history_.val_auroc.max(), abs=0.02)


def test_scores_do_not_depend_on_the_order_of_the_nodes(fitted):
    graph, _, model = fitted
    order = np.random.default_rng(0).permutation(graph.n_nodes)
    expected = model.decision_function(graph)[order]
    assert model.decision_function(graph.subgraph(order)) == pytest.approx(expected, abs=1e-4)


def test_inspection_shows_the_weights_that_scoring_used(fitted):
    graph, _, model = fitted
    nodes, edges = model.inspect(graph)
    assert np.array_equal(nodes.probability, model.decision_function(graph))
    alpha = edges.groupby("center").alpha
    assert alpha.sum().to_numpy() == pytest.approx(1, abs=1e-5)
    assert 1 < (alpha.max() / alpha.min()).max() <= np.e


@pytest.mark.parametrize("seed", [2, 4])  # with ξ fixed at 0.95, scoring lost 0.13 macro-F1 here
def test_on_amazon_scoring_keeps_the_kept_epochs_quality(real_graph, seed):
    graph = real_graph("amazon")
    split = gfdnb.split(graph, seed=seed)
    model = gfdnb.NAAST(seed=seed).fit(graph, split)
    val = metrics.macro_f1(graph.labels[split.val], model.predict(graph)[split.val])
    assert val > model.history_.val_macro_f1[model.best_epoch_] - 0.05
    assert (
        metrics.auroc(graph.labels[split.test], model.decision_function(graph)[split.test]) > 0.95
    )
