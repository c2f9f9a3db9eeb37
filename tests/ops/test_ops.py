import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import awkward_graph, graphs, run_python
from hypothesis import given
from torch.autograd import gradcheck
from torch.testing import assert_close

from gfdnb import ops
from gfdnb.models.baselines.classic import neighbor_max
from gfdnb.models.baselines.edge_products import edge_dot
from gfdnb.ops import layers, passes

GRAPH = awkward_graph(n_nodes=12)
ADJACENCY = ops.Adjacency(GRAPH)


def variable(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(*shape, dtype=torch.float64, generator=generator, requires_grad=True)


def dense(adjacency, values):
    matrix = torch.zeros(adjacency.n_nodes, adjacency.n_nodes, dtype=values.dtype)
    return matrix.index_put((adjacency.rows.long(), adjacency.indices.long()), values)


@given(graphs)
def test_operations_equal_their_dense_forms(graph):
    adjacency = ops.Adjacency(graph)
    a = torch.tensor(graph.to_scipy().toarray()).double()
    x, weights = variable(graph.n_nodes, 3), variable(2 * graph.n_edges)
    degree = a.sum(1, keepdim=True).clamp(min=1)
    assert_close(ops.neighbor_sum(adjacency, x, weights), dense(adjacency, weights) @ x)
    assert_close(ops.neighbor_mean(adjacency, x), a @ x / degree)
    assert_close(ops.row_sum(adjacency, weights), dense(adjacency, weights).sum(1))
    assert_close(dense(adjacency, edge_dot(adjacency, x, x**2)), a * (x @ (x**2).T))
    assert_close(dense(adjacency, weights[adjacency.reverse]), dense(adjacency, weights).T)
    largest = torch.where(a[:, :, None] > 0, x, -torch.inf).amax(1).nan_to_num(neginf=0)
    assert_close(neighbor_max(adjacency, x), largest)
    softmax = dense(adjacency, weights).masked_fill(a == 0, -torch.inf).softmax(1).nan_to_num()
    assert_close(dense(adjacency, ops.edge_softmax(adjacency, weights)), softmax)
    looped = a + torch.eye(graph.n_nodes)
    scale = looped.sum(1, keepdim=True).rsqrt()
    smoothed = ops.propagate(adjacency.with_loops, x)
    assert_close(smoothed, scale * looped @ (scale * x), atol=1e-6, rtol=1e-6)


@given(graphs)
def test_cosines_equal_the_dense_matrix(graph):
    x = torch.tensor(graph.features).double()
    cosine = F.normalize(x) @ F.normalize(x).T
    of_pairs, with_neighbors, with_all = ops.cosines(ops.Adjacency(graph), x)
    assert_close(of_pairs, cosine[tuple(torch.tensor(graph.edges.T).long())])
    assert_close(with_neighbors, (cosine * torch.tensor(graph.to_scipy().toarray())).sum(1))
    assert_close(with_all, cosine.sum(1))


@pytest.mark.parametrize(
    "operation",
    [
        lambda x, w: ops.neighbor_sum(ADJACENCY, x, w),  # the weights are not symmetric
        lambda x, w: ops.neighbor_mean(ADJACENCY, x),
        lambda x, w: neighbor_max(ADJACENCY, x),
        lambda x, w: ops.propagate(ADJACENCY.with_loops, x),
        lambda x, w: edge_dot(ADJACENCY, x, x.sin()),
        lambda x, w: ops.row_sum(ADJACENCY, w),
        lambda x, w: ops.edge_softmax(ADJACENCY, w),
        lambda x, w: ops.cosines(ADJACENCY, x),
        lambda x, w: layers.prelu(x, w[:1]),
        lambda x, w: layers.affine(x, w[:6].view(3, 2), w[6:8]),
    ],
)
def test_gradients(operation):
    assert gradcheck(operation, (variable(GRAPH.n_nodes, 3), variable(2 * GRAPH.n_edges)))


@pytest.mark.parametrize("density", [0.02, 1])
def test_dense_layers_equal_torchs_on_sparse_and_on_large_inputs(density):
    random = np.random.default_rng(0)
    shape = (layers.ONEDNN_ROWS, 70)
    values = (random.normal(size=shape) * (random.random(shape) < density)).astype(np.float32)
    features = layers.Features(values)
    assert features.is_sparse == (density < 1)
    torch.manual_seed(0)
    network = torch.nn.Sequential(layers.Dense(70, 64), layers.Dense(64, 80))
    expected = torch.tensor(values)
    for layer in network:
        torch.nn.init.normal_(layer.bias)
        expected = F.prelu(expected @ layer.weight + layer.bias, layer.slope)
    result = network(features)
    assert_close(result, expected)
    ours, theirs = (
        torch.autograd.grad(output.square().mean(), list(network.parameters()))
        for output in (result, expected)
    )
    assert_close(ours, theirs, atol=1e-5, rtol=1e-4)


def test_adam_takes_torchs_steps_and_skips_a_weight_without_a_gradient():
    start, found = torch.randn(2, 5, 3, generator=torch.Generator().manual_seed(0)), []
    for kind in (ops.Adam, torch.optim.Adam):
        weights = [part.clone().requires_grad_() for part in start]
        optimizer = kind(weights, lr=0.1, weight_decay=0.01)
        for step in range(6):
            optimizer.zero_grad()
            sum(weight.sin().sum() for weight in weights[: 1 + step % 2]).backward()
            optimizer.step()
        found.append(weights)
    assert_close(*found)


@given(graphs)
def test_the_compiled_loops_equal_the_torch_forms(graph):
    adjacency, found = ops.Adjacency(graph), []
    for large in (0, 2**62):
        x, weights, slope = (
            variable(*shape).detach().float().requires_grad_()
            for shape in ((graph.n_nodes, 19), (2 * graph.n_edges,), (1,))
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(passes, "LARGE", large)
            summed = ops.neighbor_sum(adjacency, layers.prelu(x, slope), weights)
            results = *ops.cosines(adjacency, summed + x), ops.row_sum(adjacency, weights)
            loss = sum(result.sin().sum() for result in results)
            found.append((results, torch.autograd.grad(loss, (x, weights, slope))))
    assert_close(*found, atol=1e-4, rtol=1e-4)


def test_a_lessons_graph_loads_no_compiler_and_a_large_one_keeps_torchs_threads():
    assert run_python(
        "import sys, gfdnb, torch; torch.set_num_threads(1); graph = gfdnb.simulate()\n"
        "for name in 'huge', 'naast', 'amnet', 'ada-gad':\n"
        "    gfdnb.detector(name, epochs=1, device='cpu').fit(graph, gfdnb.split(graph))\n"
        "print('numba' in sys.modules, 'torch._dynamo' in sys.modules)\n"
        "gfdnb.HUGE(epochs=1, device='cpu').fit(gfdnb.simulate(3000))\n"
        "print('numba' in sys.modules, torch.get_num_threads())"
    ) == ["False", "False", "True", "1"]


@pytest.mark.parametrize("operation", [ops.at_centers, ops.at_neighbors, ops.row_sum])
def test_too_few_values_are_refused_before_a_compiled_loop_reads_past_them(operation, monkeypatch):
    monkeypatch.setattr(passes, "LARGE", 0)
    with pytest.raises(RuntimeError, match="invalid for input of size 3"):
        operation(ADJACENCY, torch.ones(3))
