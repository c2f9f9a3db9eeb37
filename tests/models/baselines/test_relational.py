"""The seven networks that complete NAAST-GNN's Table 2, against dense or looped formulas."""

import functools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import awkward_graph
from torch.testing import assert_close

import gfdnb
from gfdnb import metrics, ops
from gfdnb.models.baselines import consisgad, gaga, gdn, lsgnn
from gfdnb.models.baselines.spectral import apply_filters
from gfdnb.models.supervised import Target

NAMES = ["care-gnn", "h2-fdetector", "gdn", "gaga", "consisgad", "sec-gfd", "lsgnn"]
PLAIN = awkward_graph()
GRAPH = gfdnb.Graph.from_edges(
    PLAIN.edges, PLAIN.features, PLAIN.labels, relations=np.arange(PLAIN.n_edges) % 2
)
X, EYE, A = torch.tensor(GRAPH.features), torch.eye(40), torch.tensor(GRAPH.to_scipy().toarray())
LOOPED = [torch.tensor(GRAPH.relation(name).to_scipy().toarray()) + EYE for name in GRAPH.relations]


@functools.cache
def fitted(name):
    model = gfdnb.detector(name, epochs=4, scaling="none", select_by="loss", device="cpu")
    return model.fit(GRAPH, gfdnb.split(GRAPH))


def assert_scores(name, logits):
    assert fitted(name).decision_function(GRAPH) == pytest.approx(
        logits.sigmoid().detach().flatten(), abs=1e-5
    )


def test_care_gnn_keeps_the_nearest_share_of_each_relation():
    network, h = fitted("care-gnn").network_, X.clone()
    u = network.similarity(X).flatten()
    for looped, share in zip(LOOPED, network.shares.tolist(), strict=True):
        for node, row in enumerate(looped):
            others = row.nonzero().flatten()
            gaps, k = (u[others] - u[node]).abs(), int(np.ceil(np.float32(share) * len(others)))
            kept = others if len(others) <= k + 1 else others[gaps <= gaps.sort().values[k - 1]]
            h[node] += share * X[kept].mean(0).relu()
    assert_scores("care-gnn", network.output(h))


def test_care_gnn_keeps_more_while_the_distance_falls():
    model = gfdnb.detector("care-gnn", epochs=1).fit(GRAPH, gfdnb.split(GRAPH))
    model.distances_ = [torch.tensor([1.0, 1.0]), torch.tensor([0.9, 1.1])]
    model._feed_back(None, None, 0.5)
    assert model.network_.shares.tolist() == pytest.approx([0.52, 0.48])


def test_h2_fdetector_subtracts_the_messages_of_edges_between_classes():
    network, h = fitted("h2-fdetector").network_, X
    for layer in network.layers:
        (center, neighbor), messages = layer.judge(h).T, []
        sign = (center[:, None] + neighbor).tanh().sign()
        for looped, linear in zip(LOOPED, layer.maps, strict=True):
            own, theirs = layer.attention(linear(h)).T
            logits = F.leaky_relu(own[:, None] + sign * theirs).masked_fill(looped == 0, -torch.inf)
            messages.append(logits.softmax(1) * sign @ linear(h))
        h = layer.mix(torch.hstack(messages)).relu()
    assert_scores("h2-fdetector", network.output(h))


def test_gdn_and_its_divergence():
    network = fitted("gdn").network_
    x = X + X @ network.change
    means = [F.normalize(looped, p=1) @ x for looped in LOOPED]
    hidden = [
        linear(torch.hstack([x, m])).relu() for linear, m in zip(network.maps, means, strict=True)
    ]
    assert_scores("gdn", network.output(torch.hstack([x, *hidden])))
    a, rows = torch.tensor([1.0, 9, 3]).log(), torch.zeros(2, 3)
    assert gdn.divergence(a, rows, [0, 2]).item() == pytest.approx(
        0.25 * np.log(0.5) + 0.75 * np.log(1.5)
    )


def test_gagas_groups_count_the_centre_as_unknown():
    labels = torch.arange(40) % 3 - 1
    tokens = gaga.group_means(ops.Adjacency(GRAPH, loops=True), X, labels)
    seen = torch.where(EYE == 1, -1, labels)  # by each centre
    walks = [A + EYE, (A + EYE) @ (A + EYE)]
    means = [F.normalize(walk * (seen == label), p=1) @ X for walk in walks for label in (0, 1, -1)]
    assert_close(tokens, torch.stack([X, *means], dim=1))


def test_consisgad_masks_the_fifth_of_the_channels_that_it_rates_highest():
    network, h = consisgad.Network(3, 10, 1, 0), 100 * torch.arange(10.0)[None]
    network.augmenter = torch.nn.Identity()
    assert network.mask(h)[0].tolist() == pytest.approx([1.25] * 8 + [0] * 2)


def test_consisgads_network_learns_only_from_the_beliefs_that_it_is_sure_of():
    model = gfdnb.detector("consisgad", epochs=0, device="cpu").fit(GRAPH, gfdnb.split(GRAPH))
    data, target, network = (
        model._inputs(GRAPH),
        Target.of(GRAPH, model.split_.train),
        model.network_,
    )
    supervised, extra = model._loss(network(data), data, target), {}
    for belief in (0.5, 0.01, 0.99):
        data.believed = torch.full([40], belief)
        network.zero_grad()
        extra[belief] = (model._loss(network(data), data, target) - supervised).item()
        assert network.augmenter.weight.grad.any() and network.mix.weight.grad is None
    masked = network.output(torch.hstack([data.seen[0], data.seen[1] * network.mask(data.seen[1])]))
    expected = [0, *(F.softplus(sign * masked).mean().item() for sign in (1, -1))]
    assert list(extra.values()) == pytest.approx(expected, abs=1e-6)


def test_sec_gfd_adds_the_powers_of_the_laplacian():
    degree = (A + EYE).sum(1)
    L = EYE - (A + EYE) / degree.outer(degree).sqrt()
    bands = apply_filters(fitted("sec-gfd").network_.wavelets, ops.Adjacency(GRAPH, loops=True), X)
    assert_close(bands[2:], torch.stack([0.75 * L @ L @ X, L @ X, L @ L @ X]))


def test_lsgnns_filters():
    P = A / (A.sum(1) + 1).outer(A.sum(1) + 1).sqrt()
    views = [view for F_ in (EYE + P, -P) for view in (F_ @ X, F_ @ (X - F_ @ X) / 2)]
    assert_close(lsgnn.filtered(ops.Adjacency(GRAPH), X, 2), torch.stack([X, *views]))


@pytest.mark.parametrize("name", NAMES)
def test_each_learns_plain_fraud(name):
    graph = gfdnb.simulate(600, mimicry=0.4, fraud_rate=0.15, relations=True)
    split = gfdnb.split(graph)
    scores = gfdnb.detector(name, epochs=60).fit_assess(graph, split).scores
    assert metrics.auroc(graph.labels[split.test], scores[split.test]) > 0.9
