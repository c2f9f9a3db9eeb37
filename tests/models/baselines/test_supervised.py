"""Each baseline against DGL's layer or its dense formula, and on a graph that suits it."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import xgboost
from helpers import awkward_graph, graphs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import beta
from sklearn.base import clone
from torch.testing import assert_close

import gfdnb
from gfdnb import metrics, ops
from gfdnb.metrics import curves
from gfdnb.models.baselines import pc_gnn, spectral, trees
from gfdnb.models.supervised import Inputs, Target

GRAPH = awkward_graph()
SPLIT = gfdnb.split(GRAPH, train=0.6)
TARGET = Target.of(GRAPH, SPLIT.train)
X = torch.tensor(GRAPH.features)
A = torch.tensor(GRAPH.to_scipy().toarray())
EYE = torch.eye(GRAPH.n_nodes)


def fitted(name, **settings):
    """A model a few steps from its start, which reads the features as they are."""
    defaults = {"epochs": 4, "hidden": 8, "scaling": "none", "select_by": "loss", "device": "cpu"}
    return gfdnb.detector(name, **defaults | settings).fit(GRAPH, SPLIT)


def laplacian(adjacency):
    scale = adjacency.sum(1).clamp(min=1).rsqrt()
    return EYE - scale[:, None] * adjacency * scale


def bump(adjacency, p, order):
    """(L/2)^p (I - L/2)^(order - p)"""
    half = laplacian(adjacency) / 2
    return half.matrix_power(p) @ (EYE - half).matrix_power(order - p)


def assert_same_function(ours, theirs, weights):
    """Equal values, and equal gradients of a random mixture of them."""
    assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    mixture, weights = torch.randn_like(ours), list(weights)
    gradients = (torch.autograd.grad(result, weights, mixture) for result in (ours, theirs))
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def dgl_layer():
    """Run one of DGL's layers, with our weights in it, on the graph with self-loops."""
    dgl = pytest.importorskip("dgl")
    looped = dgl.add_self_loop(GRAPH.to_dgl())

    def run(kind, arguments, weights, h):
        layer = getattr(pytest.importorskip("dgl.nn.pytorch"), kind)(*arguments)
        return torch.func.functional_call(layer, weights, (looped, h))

    return run


def test_gcn_agrees_with_dgl(dgl_layer):
    network = fitted("gcn").network_
    h = X
    for layer in network.layers:
        weights = {"weight": layer.linear.weight.T, "bias": layer.linear.bias}
        h = dgl_layer("GraphConv", (h.shape[1], 8), weights, h).relu()
    ours = network(Inputs(GRAPH, GRAPH.features))
    assert_same_function(ours, network.output(h)[:, 0], network.parameters())


@pytest.mark.parametrize("aggregator", ["pool", "mean"])
def test_graphsage_agrees_with_dgl(dgl_layer, aggregator):
    network = fitted("graphsage", aggregator=aggregator).network_
    h = X
    for layer in network.layers:
        parts = {"fc_self": layer.own, "fc_neigh": layer.neighbors, "fc_pool": layer.pool}
        weights = dict(torch.nn.ModuleDict(parts).named_parameters())
        h = dgl_layer("SAGEConv", (h.shape[1], 8, aggregator), weights, h).relu()
    ours = network(Inputs(GRAPH, GRAPH.features))
    assert_same_function(ours, network.output(h)[:, 0], network.parameters())


@pytest.mark.parametrize("heads", [1, 2, 4])
def test_gat_agrees_with_dgl(dgl_layer, heads):
    network = fitted("gat", heads=heads).network_
    first, *blocks = network.layers
    h = F.gelu(first.linear(X))
    for block in blocks:
        center, neighbor = torch.stack([head.attention.weight for head in block.heads], dim=1)
        weights = {"attn_r": center[None], "attn_l": neighbor[None], "bias": torch.zeros(8)}
        weights["fc.weight"] = torch.cat([head.linear.weight for head in block.heads])
        h = h + block.mix(dgl_layer("GATConv", (8, 8 // heads, heads), weights, h).flatten(1))
    ours = network(Inputs(GRAPH, GRAPH.features))
    assert_same_function(ours, network.output(h)[:, 0], network.parameters())


def test_the_mlp_reads_no_edge():
    model = fitted("mlp")
    first, second = (layer.linear for layer in model.network_.layers)
    expected = model.network_.output(second(first(X).relu()).relu()).sigmoid()[:, 0].detach()
    rewired = gfdnb.Graph.from_edges([(0, 1)], GRAPH.features)
    assert model.decision_function(rewired) == pytest.approx(expected.numpy(), abs=1e-6)


def dense_bwgnn(network, adjacency, order=2):
    h = network.encoder(X).relu()
    wavelets = [
        bump(adjacency + EYE, p, order) / beta(p + 1, order - p + 1) for p in range(order + 1)
    ]
    return network.output(torch.cat([wavelet @ h for wavelet in wavelets], dim=1))[:, 0]


@pytest.mark.parametrize("order", [1, 2, 5])
def test_bwgnn_agrees_with_its_dense_formula(order):
    network = fitted("bwgnn", order=order).network_
    ours = network(Inputs(GRAPH, GRAPH.features))
    assert_same_function(ours, dense_bwgnn(network, A, order), network.parameters())


def test_ghrn_prunes_with_its_first_network_and_scores_with_its_second():
    model = fitted("ghrn", prune_share=0.2)
    with torch.no_grad():
        fraud = dense_bwgnn(model.network_.first, A).sigmoid()
        residual = laplacian(A + EYE) @ torch.stack([1 - fraud, fraud], dim=1)
        i, j = torch.tensor(GRAPH.edges).T
        lowest = (residual @ residual.T)[i, j].argsort()[: int(0.2 * GRAPH.n_edges)]
        pruned = A.clone()
        pruned[i[lowest], j[lowest]] = pruned[j[lowest], i[lowest]] = 0
        expected = dense_bwgnn(model.network_.second, pruned).sigmoid()
    assert model.decision_function(GRAPH) == pytest.approx(expected.numpy(), abs=1e-5)


def test_the_first_network_of_ghrn_is_a_trained_bwgnn():
    first, bwgnn = fitted("ghrn").network_.first, fitted("bwgnn").network_
    assert_close(first.state_dict(), bwgnn.state_dict())


def test_pruning_cuts_the_bridge_between_two_classes():
    triangles = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
    adjacency = ops.Adjacency(gfdnb.Graph.from_edges([*triangles, (2, 3)], np.eye(6)))
    fraud = torch.tensor([0.0, 0, 0, 1, 1, 1])
    assert spectral.prune(adjacency, fraud, 0.15).edges.tolist() == list(map(list, triangles))
    assert spectral.prune(adjacency, fraud, 0.1).n_edges == 7


def test_amnet_and_its_loss_agree_with_their_dense_formulas():
    model = fitted("amnet", beta=0.5)
    network, data = model.network_, model._inputs(GRAPH)
    torch.nn.init.normal_(network.theta, std=2)
    h = network.encoder(X)
    bands = [
        sum(theta[m].sigmoid() * math.comb(5, m) * bump(A, m, 5) for m in range(6)) @ h
        for theta in network.theta
    ]
    omega = [(network.key(z).tanh() * network.query(h).tanh()).sum(1) for z in bands]
    a = torch.stack(omega, dim=1).softmax(1)
    logits = network.output(a[:, :1] * bands[0] + a[:, 1:] * bands[1])[:, 0]
    normals, frauds = (TARGET.nodes[TARGET.labels == label] for label in (0, 1))
    margin = (a[normals, 1] - a[normals, 0]).relu().mean()
    margin += (a[frauds, 0] - a[frauds, 1]).relu().mean()
    loss = F.binary_cross_entropy(logits[TARGET.nodes].sigmoid(), TARGET.labels) + 0.5 * margin
    ours = network(data)
    assert_close(ours, logits)
    assert_same_function(model._loss(ours, data, TARGET), loss, network.parameters())


def test_the_margin_loss_parts_the_two_equal_filters_of_amnet():
    model = fitted("amnet", epochs=0)
    data = model._inputs(GRAPH)
    model._loss(model.network_(data), data, TARGET).backward()
    one, other = model.network_.theta.grad
    assert (one - other).abs().max() > 0.1 * one.abs().max()


def literal_choice(graph, u, frauds, oversampling):
    """PC-GNN's chosen nodes, one centre at a time."""
    means = []
    for node in range(graph.n_nodes):
        distance = (u - u[node]).abs().tolist()
        around = sorted([node, *graph.neighbors(node)], key=distance.__getitem__)
        k = math.ceil(len(around) / 2)
        limit = distance[around[-1] if len(around) <= k + 1 else around[k - 1]]
        chosen = {int(other) for other in around if distance[other] <= limit}
        if node in frauds:
            chosen |= set(sorted(frauds, key=distance.__getitem__)[: int(oversampling * k)])
        means.append(graph.features[list(chosen)].mean(axis=0))
    return torch.tensor(np.array(means))


@given(graphs, st.sampled_from([0, 0.5, 1, 3]), st.sampled_from([0, 1, 4, 8]), st.integers(0, 999))
def test_pc_gnn_chooses_as_a_loop_over_the_nodes_does(graph, oversampling, n_frauds, seed):
    torch.manual_seed(seed)
    u, frauds = torch.randn(graph.n_nodes), torch.randperm(graph.n_nodes)[:n_frauds]
    adjacency, x = ops.Adjacency(graph, loops=True), torch.tensor(graph.features)
    ours = pc_gnn.chosen_mean(adjacency, x, u, frauds, oversampling)
    assert_close(ours, literal_choice(graph, u, frauds.tolist(), oversampling))


def test_pc_gnn_scores_by_its_formula_without_oversampling():
    model = fitted("pc-gnn")
    network = model.network_.requires_grad_(False)
    chosen = literal_choice(GRAPH, network.similarity(X)[:, 0], [], 0.5)
    h = network.aggregate(torch.cat([X, chosen], dim=1)).relu()
    expected = network.output(network.combine(torch.cat([X, h], dim=1)).relu()).sigmoid()[:, 0]
    assert model.decision_function(GRAPH) == pytest.approx(expected.numpy(), abs=1e-6)


def test_pc_gnn_oversamples_the_training_frauds_and_no_others():
    frauds = fitted("pc-gnn")._inputs(GRAPH).frauds
    assert frauds.tolist() == TARGET.nodes[TARGET.labels == 1].tolist()


def test_pc_gnn_picks_by_degree_over_class_frequency():
    target = Target(torch.arange(4), torch.tensor([1.0, 0, 0, 0]), None)
    picks = [pc_gnn.pick(target, torch.tensor([2.0, 4, 4, 16])) for _ in range(1500)]
    assert len(picks[0]) == 2
    shares = torch.cat(picks).bincount() / 3000
    assert_close(shares, torch.tensor([2, 1, 1, 4]) / 8, atol=0.03, rtol=0)


def dense_pmp(network, x, known):
    def phi(maps, s):
        return maps.linear(s * maps.shape(x))

    fraud, normal, unknown = (
        A[:, known == c] @ x[known == c] / A.sum(1).mean() for c in (1, 0, -1)
    )
    alpha = network.gate(x).sigmoid()
    h = network.own(x) + phi(network.fraud, fraud) + phi(network.normal, normal)
    h += alpha * phi(network.fraud, unknown) + (1 - alpha) * phi(network.normal, unknown)
    return network.output(network.mix(h.relu())).sigmoid()[:, 0].detach().numpy()


def test_pmp_reads_the_training_labels_of_the_nodes_that_it_recognises():
    model = fitted("pmp")
    known = torch.full([GRAPH.n_nodes], -1.0)
    strangers = gfdnb.Graph.from_edges(
        GRAPH.edges, GRAPH.features, node_data={"id": np.arange(40) + 99}
    )
    named = clone(model).fit(replace(GRAPH, node_data={"id": np.arange(40) + 1}), SPLIT)
    expected = dense_pmp(named.network_, X, known)
    assert named.decision_function(strangers) == pytest.approx(expected, abs=1e-6)
    known[TARGET.nodes] = TARGET.labels
    expected = dense_pmp(model.network_, X, known)
    assert model.decision_function(GRAPH) == pytest.approx(expected, abs=1e-6)


def test_neighborhood_features_agree_with_their_dense_formula():
    mean = (A + EYE) / (A + EYE).sum(1, keepdim=True)
    expected = torch.cat([X, mean @ X, mean @ mean @ X], dim=1)
    assert_close(torch.tensor(trees.neighborhood_features(GRAPH, 2)), expected)


@pytest.mark.parametrize(("name", "hops"), [("xgboost", 0), ("xgb-graph", 2)])
def test_trees_are_xgboost_at_its_defaults_with_balanced_classes(name, hops):
    graph = gfdnb.simulate(600)
    train, val, _ = split = gfdnb.split(graph)
    table, labels = trees.neighborhood_features(graph, hops), graph.labels[train]
    weights = np.where(labels == 1, (labels == 0).sum() / labels.sum(), 1)
    plain = xgboost.XGBClassifier(n_jobs=1).fit(table[train], labels, sample_weight=weights)
    expected = plain.predict_proba(table)[:, 1]
    model = gfdnb.detector(name).fit(graph, split)
    assert model.decision_function(graph) == pytest.approx(expected, abs=1e-6)
    assert model.threshold_ == pytest.approx(
        curves.best_threshold(graph.labels[val], expected[val])[0]
    )


def test_trees_keep_to_the_thread_limit(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    model = gfdnb.detector("xgboost", rounds=1).fit(GRAPH, SPLIT)
    assert '"nthread":"3"' in model.booster_.save_config()


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("graphsage", "aggregator", "lstm"),
        ("gat", "heads", 0),
        ("gat", "heads", 5),
        ("bwgnn", "order", 0),
        ("ghrn", "prune_share", 1.0),
        ("amnet", "beta", -1.0),
        ("pc-gnn", "oversampling", -1.0),
        ("xgboost", "depth", 0),
        ("xgb-graph", "hops", -1),
    ],
)
def test_a_bad_setting_is_named(name, setting, value):
    with pytest.raises(ValueError, match=f"^(Unknown )?{setting} "):
        gfdnb.detector(name, **{setting: value}).fit(GRAPH, SPLIT)


def quality(name, graph):
    split = gfdnb.split(graph)
    model = gfdnb.detector(name)
    model.set_params(**{"epochs": 80} if hasattr(model, "epochs") else {})
    scores = model.fit(graph, split).decision_function(graph)
    return metrics.auroc(graph.labels[split.test], scores[split.test])


@pytest.mark.parametrize("name", ["mlp", "xgboost"])
def test_models_without_edges_find_fraud_that_shows_in_the_features(name):
    assert quality(name, gfdnb.simulate(1500, mimicry=0.2, fraud_rate=0.1)) > 0.9


@pytest.mark.parametrize(
    "name", ["gcn", "graphsage", "gat", "bwgnn", "ghrn", "amnet", "pc-gnn", "pmp", "xgb-graph"]
)
def test_graph_models_beat_the_mlp_where_frauds_keep_together(name):
    graph = gfdnb.simulate(1500, camouflage=0.2, fraud_rate=0.1)
    assert quality(name, graph) > max(0.9, quality("mlp", graph) + 0.03)
