import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import awkward_graph, graphs
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import gfdnb
from gfdnb import metrics
from gfdnb._utils import devices
from gfdnb.models.huge import equations
from gfdnb.models.huge import model as huge
from gfdnb.models.huge.batches import Batch, mini_batches, sample_neighbors
from gfdnb.models.huge.ranking import pairwise_ranking_loss, rank_balance

GRAPH = awkward_graph()


@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(0, 4)), min_size=1, max_size=30))
def test_ranking_loss_without_pairs_is_eq_5(nodes):
    scores, h = torch.tensor(nodes, dtype=torch.float64).T
    scores = scores.clone().requires_grad_()
    literal = equations.follow_guide(scores, h)
    fast = pairwise_ranking_loss(scores, torch.tensor(rank_balance(h.numpy())))
    assert_close(fast, literal, atol=2e-7, rtol=0)
    assert_close(*(torch.autograd.grad(x, scores) for x in (fast, literal)), atol=2e-6, rtol=0)


def encoder_for(graph):
    torch.manual_seed(0)
    encoder = huge.Encoder(graph.n_features, 16)
    for layer in encoder.children():
        torch.nn.init.normal_(layer.bias, std=0.1)
    return encoder


def assert_same_loss_and_gradients(one, other, encoder):
    assert_close(one, other)
    weights = list(encoder.parameters())
    gradients = (torch.autograd.grad(x, weights, materialize_grads=True) for x in (one, other))
    assert_close(*gradients, atol=1e-6, rtol=1e-4)


def dense(graph):
    return torch.tensor(graph.features), torch.tensor(graph.to_scipy().toarray())


def test_the_equations_on_a_hand_worked_path():
    X = torch.tensor([[1.0, 0], [1, 0], [0, 1]])
    A = torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert equations.halo(X, A).tolist() == pytest.approx([0, 0.5, 1], abs=1e-5)
    assert equations.score(X, A).tolist() == [-1, -0.5, 0]
    in_order = equations.follow_guide(torch.tensor([0.0, 1]), torch.tensor([0, 1]))
    assert in_order.item() == pytest.approx((np.log(2) + np.log1p(np.exp(-1))) / 2)
    # The teacher has 1 on both edges, and the student has 1/2 on one: half of node 1's, all of 2's.
    teacher = torch.ones(3, 2, requires_grad=True)
    aligned = equations.alignment_loss(X.clone().requires_grad_(), teacher, A)
    assert aligned.item() == pytest.approx(1.5 * np.log(2) / 3)
    assert torch.autograd.grad(aligned, teacher, allow_unused=True) == (None,)


@given(graphs, st.sampled_from([0, 0.5, 2]))
def test_the_fast_form_is_the_equations(graph, alpha):
    graph = graph.subgraph(graph.degree > 0)
    (X, A), guide, encoder = dense(graph), gfdnb.halo(graph), encoder_for(graph)
    assert equations.halo(X.double(), A).numpy() == pytest.approx(guide)
    fast = gfdnb.HUGE(alpha=alpha).losses(encoder, Batch(graph, guide))["loss"]
    printed = equations.objective(encoder, X, A, torch.tensor(guide), alpha)
    assert_same_loss_and_gradients(fast, printed, encoder)


def test_without_the_gnn_the_fast_form_is_eq_8():
    graph = GRAPH.subgraph(GRAPH.degree > 0)
    (X, A), guide, encoder = dense(graph), gfdnb.halo(graph), encoder_for(graph)
    fast = gfdnb.HUGE(use_gnn=False).losses(encoder, Batch(graph, guide))["loss"]
    printed = equations.ranking_loss(equations.mlp(encoder, X), A, torch.tensor(guide))
    assert_same_loss_and_gradients(fast, printed, encoder)


def in_dgl(model, graph, guide, encoder, chosen=None):
    pytest.importorskip("dgl")
    from gfdnb.studies.literal.huge import LiteralHUGE

    settings = (model.alpha, model.use_gnn, model.self_loops, chosen)
    return LiteralHUGE(graph.to_dgl(), torch.tensor(guide), *settings).loss(encoder)


def test_the_dgl_form_is_the_equations():
    graph = GRAPH.subgraph(GRAPH.degree > 0)
    guide, encoder = gfdnb.halo(graph), encoder_for(graph)
    printed = equations.objective(encoder, *dense(graph), torch.tensor(guide), 0.5)
    assert_same_loss_and_gradients(in_dgl(gfdnb.HUGE(), graph, guide, encoder), printed, encoder)


@pytest.mark.parametrize("measure", ["halo", "ahr"])  # AHR is full of ties
@pytest.mark.parametrize("settings", [{}, {"alpha": 2}, {"self_loops": True}, {"use_gnn": False}])
def test_every_ablation_agrees_with_dgl(measure, settings):
    model = gfdnb.HUGE(epochs=1, measure=measure, scaling="none", device="cpu", **settings)
    (_, batch), encoder = next(model.fit(GRAPH)._steps(GRAPH)), encoder_for(GRAPH)
    literal = in_dgl(model, GRAPH, model.heterophily_, encoder)
    assert_same_loss_and_gradients(model.losses(encoder, batch)["loss"], literal, encoder)


def test_a_mini_batch_agrees_with_dgl():
    graph = GRAPH.subgraph(np.flatnonzero(GRAPH.degree))
    model, guide, encoder = gfdnb.HUGE(), gfdnb.halo(graph), encoder_for(graph)
    literal = in_dgl(model, graph, guide, encoder, torch.arange(graph.n_nodes) < 10)
    fast = model.losses(encoder, Batch(graph, guide[:10]))["loss"]
    assert_same_loss_and_gradients(fast, literal, encoder)


def test_mini_batches_cover_every_node_once_with_all_its_neighbours():
    graph = GRAPH.subgraph(np.flatnonzero(GRAPH.degree))
    graph = graph.with_features(1 + np.arange(graph.n_nodes)[:, None])
    random, seen = np.random.default_rng(0), []
    for batch in mini_batches(graph, gfdnb.halo(graph), 7, None, random, "cpu"):
        nodes = batch.features.dense[: batch.size, 0].int().numpy() - 1
        assert batch.adjacency.degree[: batch.size].tolist() == graph.degree[nodes].tolist()
        seen += nodes.tolist()
    assert sorted(seen) == list(range(graph.n_nodes))


def test_a_hub_gives_only_a_sample_of_its_neighbours():
    drawn = sample_neighbors(GRAPH, np.array([0]), 3, np.random.default_rng(0))
    assert len(drawn) == 3 and set(drawn) <= set(GRAPH.neighbors(0))


def test_scores_are_eq_4_of_the_embeddings_in_any_chunks(monkeypatch):
    model = gfdnb.HUGE(epochs=3).fit(GRAPH)
    unit = F.normalize(torch.tensor(model.embeddings(GRAPH)["mlp"])).numpy()
    connected = np.flatnonzero(GRAPH.degree)
    expected = [-(unit[GRAPH.neighbors(i)] @ unit[i]).mean() for i in connected]
    monkeypatch.setattr(huge, "SCORING_ROWS", 7)
    scores = model.decision_function(GRAPH)
    assert scores[connected] == pytest.approx(expected, abs=1e-6)
    assert scores[-1] == pytest.approx(np.median(expected), abs=1e-6)


@pytest.mark.parametrize("settings", [{}, {"batch_size": 256, "max_neighbors": 5}])
def test_training_lowers_the_loss_and_finds_fraud(settings):
    graph = gfdnb.simulate(1000, ring_share=0)
    model = gfdnb.HUGE(epochs=30, **settings).fit(graph)
    assert list(model.history_.index) == list(range(1, 31))
    assert model.history_.loss.iloc[-1] < model.history_.loss.iloc[0]
    assert metrics.auroc(graph.labels, model.decision_function(graph)) > 0.8


def test_max_steps_stops_within_an_epoch():
    assert len(gfdnb.HUGE(batch_size=10, max_steps=6).fit(GRAPH).history_) == 2


def test_a_job_that_cannot_fit_is_refused_with_the_setting_that_would(monkeypatch):
    for free, advice in ((200_000, "batch_size=8192"), (40_000, "hidden=9")):
        for module in (devices, huge):
            monkeypatch.setattr(module, "free_memory", lambda device, free=free: free)
        with pytest.raises(MemoryError, match=f"needs about .* {advice}"):
            gfdnb.HUGE().fit(GRAPH)
    gfdnb.HUGE(hidden=9, epochs=1).fit(GRAPH)


@pytest.mark.parametrize("self_loops", [False, True])
def test_scores_keep_their_order_when_one_column_dwarfs_the_rest(self_loops):
    graph = gfdnb.simulate(300)
    graph = graph.with_features(np.c_[graph.features, np.full(300, 1e5)])
    model = gfdnb.HUGE(epochs=2, self_loops=self_loops).fit(graph)
    unit = F.normalize(torch.tensor(model.embeddings(graph)["mlp"]).double()).numpy()
    connected = np.flatnonzero(graph.degree)
    around = (np.r_[graph.neighbors(i), [i] * self_loops].astype(int) for i in connected)
    gaps = [1 - (unit[nodes] @ unit[i]).mean() for i, nodes in zip(connected, around, strict=True)]
    assert np.median(gaps) < 1e-7  # which float32 cannot tell from 0
    assert 1 + model.decision_function(graph)[connected] == pytest.approx(gaps, rel=0.02)


def test_facebook_reaches_the_papers_result(real_graph):
    graph = real_graph("facebook")
    assert metrics.auroc(graph.labels, gfdnb.HUGE().fit(graph).decision_function(graph)) > 0.975


@pytest.mark.filterwarnings("error")
def test_the_memory_estimate_does_not_overflow():
    with pytest.raises(MemoryError, match=r"needs about 1\d{3}\.\d GB"):
        gfdnb.HUGE(hidden=10**9, batch_size=1, max_neighbors=1).fit(GRAPH)
