"""A network without edges, and three general-purpose graph networks, shaped as in GADBench.

docs/supervised-baselines.md has the citations and every departure. The settings that are not
described here, and the attributes, are `NeuralClassifier`'s.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count
from gfdnb._utils.devices import require_memory
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.supervised import Inputs, NeuralClassifier, Stack


class OwnLayer(nn.Module):
    """activation(W h_i + b), which reads no neighbour."""

    def __init__(self, n_in: int, n_out: int, activation: Callable = F.relu) -> None:
        super().__init__()
        self.linear, self.activation = nn.Linear(n_in, n_out), activation

    def forward(self, h: Tensor, data: Inputs) -> Tensor:
        return self.activation(self.linear(h))


class GCNLayer(nn.Module):
    """ReLU(W Σ_j h_j / sqrt(d_i d_j) + b), where node i is one of its own neighbours."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_in, n_out)

    def forward(self, h: Tensor, data: Inputs) -> Tensor:
        return self.linear(ops.propagate(data.adjacency.with_loops, h)).relu()


class SAGELayer(nn.Module):
    """ReLU(W_s h_i + W_n m_i + b), where m_i is max_j ReLU(W_p h_j + b_p), or else mean_j h_j."""

    def __init__(self, n_in: int, n_out: int, aggregator: str) -> None:
        super().__init__()
        self.pool = nn.Linear(n_in, n_in) if aggregator == "pool" else None
        self.own = nn.Linear(n_in, n_out)
        self.neighbors = nn.Linear(n_in, n_out, bias=False)

    def forward(self, h: Tensor, data: Inputs) -> Tensor:
        adjacency = data.adjacency.with_loops
        if self.pool is None:
            message = ops.neighbor_mean(adjacency, h)
        else:
            message = neighbor_max(adjacency, self.pool(h).relu())
        return (self.own(h) + self.neighbors(message)).relu()


class AttentionHead(nn.Module):
    """Σ_j α_ij z_j, with z = W h and α_ij = softmax_j LeakyReLU(a · z_i + b · z_j)."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_in, n_out, bias=False)
        self.attention = nn.Linear(n_out, 2, bias=False)

    def forward(self, h: Tensor, adjacency: ops.Adjacency) -> Tensor:
        z = self.linear(h)
        center, neighbor = self.attention(z).T.contiguous()
        logits = ops.at_centers(adjacency, center) + ops.at_neighbors(adjacency, neighbor)
        alpha = ops.edge_softmax(adjacency, F.leaky_relu(logits, 0.2))
        return ops.neighbor_sum(adjacency, z, alpha)


class GATLayer(nn.Module):
    """h + MLP([head 1 ‖ head 2 ‖ ...]). The residual keeps a node's own features in view."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(AttentionHead(width, width // heads) for _ in range(heads))
        self.mix = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, h: Tensor, data: Inputs) -> Tensor:
        heads = [head(h, data.adjacency.with_loops) for head in self.heads]
        return h + self.mix(torch.cat(heads, dim=1))


@with_settings
class StackClassifier(NeuralClassifier):
    """A classifier made of `layers` layers of one kind."""

    scaling: str = "normal"
    layers: Count = 2

    def _stack(self, layer: Callable[[int, int], nn.Module], n_features: int) -> Stack:
        widths = [n_features] + [self.hidden] * (self.layers - 1)
        return Stack([layer(n_in, self.hidden) for n_in in widths], self.hidden, self.dropout)


class MLP(StackClassifier):
    """A multilayer perceptron on each node's own features: the control that ignores the edges."""

    def _network(self, n_features: int) -> Stack:
        return self._stack(OwnLayer, n_features)


class GCN(StackClassifier):
    """The graph convolutional network (Kipf and Welling, ICLR 2017)."""

    def _network(self, n_features: int) -> Stack:
        return self._stack(GCNLayer, n_features)


@with_settings
class GraphSAGE(StackClassifier):
    """GraphSAGE (Hamilton, Ying and Leskovec, NeurIPS 2017), over whole neighbourhoods.

    Parameters
    ----------
    aggregator : "pool" takes the maximum of learned features of the neighbours; "mean" is quicker.
    """

    aggregator: Literal["pool", "mean"] = "pool"

    def _network(self, n_features: int) -> Stack:
        return self._stack(partial(SAGELayer, aggregator=self.aggregator), n_features)


@with_settings
class GAT(StackClassifier):
    """The graph attention network (Veličković and others, ICLR 2018), in residual blocks.

    Parameters
    ----------
    heads : the attention heads of a layer, which share its `hidden` channels equally.
    """

    heads: Count = 2

    def _network(self, n_features: int) -> Stack:
        if self.hidden % self.heads:
            raise ValueError(f"heads must divide hidden={self.hidden}, but is {self.heads}.")
        blocks = [GATLayer(self.hidden, self.heads) for _ in range(self.layers)]
        first = OwnLayer(n_features, self.hidden, F.gelu)
        return Stack([first, *blocks], self.hidden, self.dropout)

    def _check_job(self, graph: Graph) -> None:
        super()._check_job(graph)
        # Each head keeps four numbers an entry for the backward pass, which is 32 bytes an edge.
        needed = (32 * self.heads * self.layers + 80) * graph.n_edges
        require_memory(needed, self.device_, f"GAT on {graph.name}", "Use fewer heads or layers.")


def neighbor_max(adjacency: ops.Adjacency, x: Tensor) -> Tensor:
    """The element-wise maximum of x over each node's neighbours; zero for a node without any."""
    return F.embedding_bag(
        adjacency.indices, x, adjacency.indptr, mode="max", include_last_offset=True
    )
