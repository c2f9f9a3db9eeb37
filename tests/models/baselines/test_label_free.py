"""The label-free baselines against their dense formulas, and on graphs that suit them."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import awkward_graph
from scipy import stats
from torch.testing import assert_close

import gfdnb
from gfdnb import Graph, metrics, ops
from gfdnb.models.baselines import ada_gad, contexts, contrastive, gadam, tam
from gfdnb.models.baselines.label_free import structure_error

GRAPH = awkward_graph()
N = GRAPH.n_nodes
CONNECTED = GRAPH.degree > 0
X = torch.tensor(GRAPH.features)
A = torch.tensor(GRAPH.to_scipy().toarray())
LOOPED = A + torch.eye(N)
CLOSE = {"rtol": 1e-4, "atol": 1e-4}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def fitted(name, graph=GRAPH, **settings):
    return gfdnb.detector(name, device="cpu", **settings).fit(graph)


def scores(model):
    return torch.tensor(model.decision_function(GRAPH)).float()


def sym(matrix):
    scale = matrix.sum(1).rsqrt().nan_to_num(posinf=0)
    return scale[:, None] * matrix * scale


def convolve(layer, matrix, x):
    return matrix @ x @ layer.weight + layer.bias


def dense_layer(layer, x):
    return F.prelu(x @ layer.weight + layer.bias, layer.slope)


def assert_same_gradients(fast, literal, parameters):
    assert_close(fast, literal, **CLOSE)
    parameters = list(parameters)
    gradients = (
        torch.autograd.grad(loss.sum(), parameters, materialize_grads=True)
        for loss in (fast, literal)
    )
    assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_structure_error_is_the_row_length_of_the_dense_difference():
    g = torch.randn(N, 7, requires_grad=True)
    fast = structure_error(ops.Adjacency(GRAPH, loops=True), g)
    assert_same_gradients(fast, (g @ g.T - LOOPED).norm(dim=1), [g])


@pytest.mark.parametrize("hidden", [3, 16])  # narrower and wider than the features
def test_dominant_scores_by_the_dense_formula(hidden):
    model = fitted("dominant", epochs=3, hidden=hidden)
    net, p = model.network_, sym(LOOPED)
    z = convolve(net.encode2, p, convolve(net.encode1, p, X).relu()).relu()
    rebuilt = convolve(net.decode2, p, convolve(net.decode1, p, z).relu()).relu()
    g = convolve(net.structure, p, z).relu()
    expected = 0.8 * (rebuilt - X).norm(dim=1) + 0.2 * (g @ g.T - LOOPED).norm(dim=1)
    assert_close(scores(model), expected, **CLOSE)


def test_a_context_is_three_distinct_neighbors_drawn_uniformly():
    star = Graph.from_edges([(0, leaf) for leaf in range(1, 6)], np.ones((6, 1)))
    slots = contexts.draw_contexts(ops.Adjacency(star), torch.zeros(6000, dtype=torch.long))
    counts = Counter(map(tuple, slots.tolist()))
    assert set(counts) == {(*three, 0) for three in permutations(range(1, 6), 3)}
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_a_node_with_few_neighbors_takes_them_all_and_fills_up_two_hops_away():
    path = Graph.from_edges([(node, node + 1) for node in range(5)], np.ones((6, 1)))
    for node, reach in ((0, {1, 2}), (2, {0, 1, 3, 4})):
        others = contexts.draw_contexts(ops.Adjacency(path), torch.full((200,), node))[:, :3]
        assert set(others.flatten().tolist()) == reach  # so never the node itself
        assert all(set(path.neighbors(node)) <= set(row) for row in others.tolist())


def test_the_second_view_moves_a_tenth_of_the_entries_to_any_empty_place():
    moved, reached = int(0.1 * A.sum()), np.zeros((N, N), dtype=bool)
    for seed in range(1000):
        change = contexts.perturbed(GRAPH.to_scipy(), 0.1, seed).toarray() - A.numpy()
        assert (change == 1).sum() == (change == -1).sum() == moved
        reached |= change == 1
    np.testing.assert_array_equal(reached, LOOPED == 0)


def literal_branch(branch, p, slots):
    """Summaries and logits for one view, with a context at a time."""
    summaries = []
    for nodes in slots:
        hidden = torch.cat([X[nodes[:3]], torch.zeros(1, GRAPH.n_features)])
        rows = dense_layer(branch.encoder, p[nodes][:, nodes] @ hidden)
        summaries.append(rows[3] if branch.patch else rows.mean(0))
    z = dense_layer(branch.encoder, X[slots[:, 3]])
    table = z @ branch.bilinear @ torch.stack(summaries).T + branch.bias
    own = torch.arange(len(slots))
    logits = torch.stack([table[own, own - shift] for shift in range(branch.negatives + 1)])
    targets = torch.zeros_like(logits).index_fill(0, torch.tensor(0), 1)
    weight = torch.tensor(branch.negatives)
    loss = F.binary_cross_entropy_with_logits(logits, targets, pos_weight=weight)
    return summaries, loss, logits[1:].sigmoid().mean(0) - logits[0].sigmoid()


@pytest.mark.parametrize(
    ("name", "settings", "weights"),  # a weight for each branch and view
    [
        ("cola", {}, [[1]]),
        ("anemone", {}, [[0.8], [0.2]]),
        ("gradate", {"beta": 0.3}, [[0.3 * 0.1, 0.3 * 0.9], [0.7 * 0.1, 0.7 * 0.9]]),
    ],
)
def test_contrastive_losses_and_scores_match_dense_blocks(name, settings, weights):
    model = fitted(name, epochs=5, lr=0.02, hidden=8, scaling="none", **settings)
    views = model._views(GRAPH)
    sampler = contexts.Contexts(GRAPH, views, "cpu")
    slots, blocks = sampler.draw()
    assert sorted(slots[:, 3].tolist()) == np.flatnonzero(CONNECTED).tolist()
    own, context = X[slots[:, 3]], sampler.propagate(slots, blocks)
    contrasts = [branch(branch.target(own), context) for branch in model.network_]

    loss, score, units = 0, 0, []
    for branch, row in zip(model.network_, weights, strict=True):
        for view, weight in zip(views, row, strict=True):
            p = sym(torch.tensor(view.toarray())) + torch.eye(N)
            summaries, view_loss, view_score = literal_branch(branch, p, slots)
            loss, score = loss + weight * view_loss, score + weight * view_score
            units.append(F.normalize(torch.stack(summaries)))
    if name == "gradate":
        u, v = units[:2]
        for i in range(len(u)):
            below = (u[i] @ v[i - 1]).exp() + (u[i] @ u[i - 1]).exp() + (v[i] @ v[i - 1]).exp()
            loss = loss - 0.1 * ((u[i] @ v[i]).exp() / below).log() / len(u)
    assert_close(model._blend([contrast.score() for contrast in contrasts]), score, **CLOSE)
    assert_same_gradients(model.loss(contrasts), loss, model.network_.parameters())


@pytest.mark.parametrize(("name", "spread"), [("cola", 0), ("anemone", 1), ("gradate", 1)])
def test_rounds_give_their_mean_and_for_some_models_their_spread(name, spread, monkeypatch):
    model, values = fitted(name, epochs=0, rounds=3), [0.1, -0.5, 0.7]
    rounds = iter(values)
    monkeypatch.setattr(model, "_blend", lambda _: torch.tensor(next(rounds)))
    expected = np.mean(values) + spread * np.std(values)
    assert model.decision_function(GRAPH) == pytest.approx(np.full(N, expected))


def test_contrastive_training_keeps_its_best_epoch_and_loses_patience(monkeypatch):
    real_loss, seen = contrastive.CoLA.loss, []

    def lowest_in_second_epoch(model, contrasts):
        seen.append(model)
        return real_loss(model, contrasts) + (0 if len(seen) == 2 else 100)

    monkeypatch.setattr(contrastive.CoLA, "loss", lowest_in_second_epoch)
    two_epochs = fitted("cola", epochs=2, lr=0.05)
    seen.clear()
    longer = fitted("cola", epochs=50, lr=0.05, patience=3)
    assert len(seen) == 5
    assert not torch.equal(longer.network_[0].bias, torch.zeros(1))
    assert_close(longer.network_.state_dict(), two_epochs.network_.state_dict())


def test_roughness_is_two_rayleigh_quotients():
    adjacency = ops.Adjacency(GRAPH, loops=True)
    kept = (torch.rand(len(adjacency.indices)) < 0.8).float()
    a = torch.zeros(N, N).index_put((adjacency.rows, adjacency.indices), kept)
    laplacian = a.sum(1).diag() - a
    expected = sum(v @ laplacian @ v / (v @ v) for v in (X.sum(1), a.sum(1)))
    assert_close(ada_gad.roughness(adjacency, X.sum(1), kept), expected, **CLOSE)


def test_the_smoothest_corruption_is_chosen():
    candidates = [(torch.tensor(g), torch.tensor([k])) for k, g in enumerate([3.0, 1.0, 4.0, 2.0])]
    assert ada_gad.smoothest(iter(candidates)).item() == 1


def test_corruptions_touch_a_hundredth_and_walks_follow_edges():
    adjacency = ops.Adjacency(gfdnb.simulate(1000), loops=True)
    sources = ada_gad.draw_sources(adjacency)
    assert (sources == 1000).sum() == 5
    assert (sources != torch.arange(1000)).sum() == 10
    steps = ada_gad.draw_walks(adjacency).view(3, -1)
    assert steps.shape[1] == 3 * np.ceil(len(adjacency.indices) / 100)
    assert torch.equal(adjacency.indices[steps[:-1]], adjacency.rows[steps[1:]])


def test_ada_gad_edge_loss_matches_the_masked_dense_loss():
    model = fitted("ada-gad", epochs=1, candidates=2)
    net, adjacency = model.network_.edge, ops.Adjacency(GRAPH, loops=True)
    dropped, probes = torch.arange(0, len(adjacency.indices), 3), model._probes(GRAPH)
    fast = model._edge_loss(net, adjacency, X, lambda _: dropped, probes)
    mask = torch.zeros(N, N)
    mask[adjacency.rows[dropped], adjacency.indices[dropped]] = 1
    p = sym(LOOPED - mask.fill_diagonal_(0))
    g = convolve(net.decoder, p, net.bridge(convolve(net.encoder, p, X)))
    mask[probes[0].rows, probes[0].indices] += 1
    assert_same_gradients(fast, (mask * (g @ g.T - LOOPED) ** 2).mean(), net.parameters())


def test_ada_gad_scores_by_the_dense_formula():
    model = fitted("ada-gad", epochs=2, candidates=2)
    net, p = model.network_, sym(LOOPED)
    codes = [convolve(net[level].encoder, p, X) for level in ("node", "edge", "walk")]
    weights = net.decoder.attention(torch.cat(codes, 1)).view(N, 3, -1).softmax(1)
    h = sum(weights[:, m] * code for m, code in enumerate(codes))
    rebuilt, g = convolve(net.decoder.features, p, h), convolve(net.decoder.structure, p, h)
    errors = 0.9 * (rebuilt - X).norm(dim=1) + 0.1 * (g @ g.T - LOOPED).norm(dim=1)
    shares = F.normalize((errors * LOOPED + 1e-6).sqrt(), p=1)
    assert_close(scores(model), errors + (shares * shares.log()).sum(1), **CLOSE)


@pytest.mark.parametrize(("global_epochs", "prior_weight"), [(3, 0.81), (22, 0.9**21), (23, 0)])
def test_gadam_scores_by_the_dense_formula(global_epochs, prior_weight):
    model = fitted("gadam", epochs=3, global_epochs=global_epochs)
    net, mean = model.network_, F.normalize(A, p=1)
    h = F.normalize(dense_layer(net.first, X))
    local = (h * (mean @ h)).sum(1)
    normal = local.masked_fill(A.sum(1) == 0, -2).topk(int(0.3 * CONNECTED.sum())).indices
    gap = (mean * (local[:, None] - local).abs()).sum(1)
    prior = 1 - ((gap - gap[normal].mean()) / gap[normal].std(correction=0)).sigmoid()
    h = F.normalize(dense_layer(net.second, X))
    attention = (prior_weight * prior + (1 - prior_weight) * (h * (mean @ h)).sum(1))[:, None]
    expected = -local - (attention * (mean @ h) + (1 - attention) * h) @ net.center
    assert_close(scores(model)[CONNECTED], expected[CONNECTED], **CLOSE)


def test_gadam_pseudo_labels_leave_out_isolated_nodes():
    ring = Graph.from_edges([(node, (node + 1) % 20) for node in range(20)], np.ones((22, 1)))
    normal, odd = gadam.pseudo_labels(ops.Adjacency(ring), torch.arange(22.0))
    assert (normal.tolist(), odd.tolist()) == ([14, 15, 16, 17, 18, 19], [0])


def test_truncation_follows_the_dense_rule():
    random, distance = np.random.default_rng(5), torch.pdist(X.double()).numpy()
    lengths = np.zeros((N, N))
    lengths[np.triu_indices(N, 1)] = distance
    for number, cut in enumerate(tam.truncations(GRAPH, chains=2, cuts=3, seed=5)):
        if number % 3 == 0:
            current = A.numpy() > 0
        present = (lengths + lengths.T) * current
        mean, longest = present[present > 0].mean(), present.max(axis=1)
        limit = mean + random.random(N) * (longest - mean)
        marked = (present > limit[:, None]) & (longest > mean)[:, None]
        current = current & ~(marked & marked.T)
        np.testing.assert_array_equal(cut.to_scipy().toarray(), current)
    assert number == 5
    assert cut.n_edges < GRAPH.n_edges


@pytest.mark.parametrize("length", [0, 0.1, 2**0.5])
def test_edges_of_equal_length_are_never_cut(length):
    for n in range(1, 60):
        edges = np.column_stack([np.arange(n), np.arange(n) + 1])
        assert tam.surviving(edges, np.full(n, float(length)), np.zeros(n + 1)).all()


def test_tam_loss_and_score_match_the_dense_formulas():
    model = fitted("tam", epochs=2, hidden=8, chains=2, cuts=2, regularization=0.5, scaling="none")
    cuts, affinities = tam.truncations(GRAPH, 2, 2, model.seed), []
    for (member, *inputs), cut in zip(model._members(GRAPH), cuts, strict=True):
        p = sym(torch.tensor(cut.to_scipy().toarray()) + torch.eye(N))
        h = dense_layer(member.second, p @ dense_layer(member.first, p @ X))
        unit, u = F.normalize(h), F.normalize(member.projection(h))
        affinities.append((unit @ unit.T * F.normalize(LOOPED, p=1)).sum(1))
        literal = -affinities[-1].sum() + 0.5 * (u @ u.T * F.normalize(1 - LOOPED, p=1)).sum()
        fast = model.loss(member, ops.Adjacency(GRAPH), member(*inputs))
        assert_same_gradients(fast, literal, member.parameters())
    affinity = torch.stack(affinities).mean(0)[CONNECTED]
    expected = 1 - (affinity - affinity.min()) / (affinity.max() - affinity.min())
    assert_close(scores(model)[CONNECTED], expected, **CLOSE)


@pytest.mark.parametrize("self_loops", [True, False])
def test_freegad_scores_by_the_dense_formula(self_loops):
    model = fitted("freegad", anchors=8, self_loops=self_loops)
    p = sym(LOOPED if self_loops else A)
    hops = [p.matrix_power(power) @ X for power in range(1, 5)]
    gates = torch.stack([F.cosine_similarity(hop, X) for hop in hops]).softmax(0)[:, :, None]
    h = sum((1 - gate) * hop + gate * X for gate, hop in zip(gates, hops, strict=True)) / 4
    order = F.cosine_similarity(h, X).argsort()
    typical, odd = ((h[:, None] - h[anchors]).norm(dim=2) for anchors in (order[-8:], order[:8]))
    far = [d.amin(1) + d.mean(1) + d.amax(1) for d in (typical, odd)]
    assert_close(scores(model), 0.1 * far[0] - 0.9 * far[1], **CLOSE)


def planted(kind, n=400):
    """Eight communities with a topic each. One node in twenty is odd in the way `kind` says."""
    random, community = np.random.default_rng(0), np.arange(n) % 8
    one = random.integers(n, size=6 * n)
    edges = np.column_stack([one, (one + 8 * random.integers(n // 8, size=len(one))) % n])
    odd = np.isin(np.arange(n), random.choice(n, n // 20, replace=False))
    topic = np.where(odd, community + random.integers(1, 8, n), community) % 8
    features = np.eye(8)[topic if kind == "misplaced" else community].repeat(2, axis=1)
    features += 0.3 * random.random(features.shape)
    if kind == "alien":
        features = np.column_stack([features * ~odd[:, None], 4 * odd])
    return Graph.from_edges(edges, features, odd)


QUICK_CONTRAST = {"epochs": 40, "batch_size": 100, "lr": 0.01, "rounds": 16}


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("dominant", "misplaced", {}),
        ("cola", "misplaced", QUICK_CONTRAST),
        ("anemone", "misplaced", QUICK_CONTRAST),
        ("gradate", "misplaced", QUICK_CONTRAST),
        ("ada-gad", "alien", {"candidates": 3}),
        ("gadam", "misplaced", {}),
        ("tam", "misplaced", {"chains": 1, "cuts": 2}),
        ("freegad", "alien", {"anchors": 10}),
    ],
)
def test_quality_floor(name, kind, settings):
    graph = planted(kind)
    model = fitted(name, graph, **settings)
    assert metrics.auroc(graph.labels, model.decision_function(graph)) > 0.9


NETWORKS = ["dominant", "cola", "anemone", "gradate", "ada-gad", "gadam", "tam"]


@pytest.mark.parametrize("name", NETWORKS)
def test_one_edge_is_enough_to_fit_and_none_to_score(name):
    pair = Graph.from_edges([(0, 1)], [[1, 2], [3, 1], [0, 1]])
    model = fitted(name, pair, epochs=1, hidden=4)
    assert np.isfinite(model.decision_function(pair)).all()
    assert np.isfinite(model.decision_function(pair.subgraph([0, 2]))).all()
    with pytest.raises(ValueError, match="no edges"):
        model.fit(pair.subgraph([0, 2]))


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("dominant", "alpha", 1.5),
        ("dominant", "dropout", 1),
        ("cola", "batch_size", 1),
        ("anemone", "patch_negatives", 0),
        ("gradate", "beta", -0.1),
        ("ada-gad", "candidates", 0),
        ("gadam", "global_epochs", -1),
        ("tam", "cuts", 0),
        ("freegad", "anchors", 0),
    ],
)
def test_a_setting_out_of_range_is_named(name, setting, value):
    with pytest.raises(ValueError, match=f"^{setting} must be"):
        fitted(name, **{setting: value})


def test_the_compiled_look_up_of_edges_equals_torchs(monkeypatch):
    views = gfdnb.detector("gradate")._views(GRAPH)
    sampler = contexts.Contexts(GRAPH, views, "cpu")
    slots = torch.randint(N, (3000, 4), generator=torch.Generator().manual_seed(0))
    expected = sampler.blocks(slots)
    monkeypatch.setattr("gfdnb.ops.passes.LARGE", 0)
    assert torch.equal(sampler.blocks(slots), expected)
