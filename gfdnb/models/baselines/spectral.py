"""Three fraud detectors that split the features into frequency bands: BWGNN, GHRN and AMNet.

P is the normalised adjacency matrix and L = I - P the Laplacian. docs/supervised-baselines.md has
the citations and every departure. The settings that are not described here are
`NeuralClassifier`'s.
"""

from math import comb
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from numpy.polynomial import Polynomial
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Dropout, Range, Weight
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.supervised import Inputs, NeuralClassifier, Target

FILTER_LR = 0.05  # AMNet's learning rate for the shapes of its filters


def bernstein_basis(order: int) -> Tensor:
    """Row p holds binom(order, p) (L/2)^p (I - L/2)^(order - p), as coefficients of I, P, P², ...

    Row 0 passes the lowest frequencies and the last row the highest. The rows add up to I.
    """
    high, low = Polynomial([0.5, -0.5]), Polynomial([0.5, 0.5])
    rows = [(comb(order, p) * high**p * low ** (order - p)).coef for p in range(order + 1)]
    return torch.tensor(np.array(rows), dtype=torch.float32)


def apply_filters(filters: Tensor, adjacency: ops.Adjacency, h: Tensor) -> Tensor:
    """(filters, nodes, width): each polynomial in P times h. They all share the powers of P."""
    powers = [h]
    for _ in range(filters.shape[1] - 1):
        powers.append(ops.propagate(adjacency, powers[-1]))
    return torch.tensordot(filters, torch.stack(powers), dims=1)


def _mlp(n_in: int, hidden: int, n_out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(n_in, hidden), nn.ReLU(), nn.Linear(hidden, n_out))


class WaveletNetwork(nn.Module):
    """An MLP, a fixed bank of Beta wavelets, and an MLP that reads all the bands."""

    wavelets: Tensor

    def __init__(self, n_in: int, hidden: int, wavelets: Tensor, dropout: float) -> None:
        super().__init__()
        self.register_buffer("wavelets", wavelets)
        self.encoder = _mlp(n_in, hidden, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = _mlp(len(wavelets) * hidden, hidden, 1)

    def forward(self, data: Inputs) -> Tensor:
        h = self.dropout(self.encoder(data.x).relu())
        bands = apply_filters(self.wavelets, data.adjacency.with_loops, h)
        return self.output(bands.transpose(0, 1).flatten(1)).squeeze(1)


@with_settings
class BWGNN(NeuralClassifier):
    """The Beta wavelet network (Tang, Li, Gao and Li, ICML 2022).

    Parameters
    ----------
    order : the hops that a filter reaches. There are order + 1 filters.
    """

    scaling: str = "normal"
    order: Count = 2

    def _filters(self) -> Tensor:
        return (self.order + 1) * bernstein_basis(self.order)  # that multiple makes a Beta wavelet

    def _network(self, n_features: int) -> nn.Module:
        return WaveletNetwork(n_features, self.hidden, self._filters(), self.dropout)


def prune(adjacency: ops.Adjacency, fraud: Tensor, share: float) -> Graph:
    """The graph less the `share` of its edges that most likely join different classes.

    `fraud` holds predicted probabilities. r = L [1 - fraud, fraud] says how each node departs from
    its neighbours, and an edge is suspect when r_i · r_j is low. Edges tied at the cut all stay.
    """
    graph = adjacency.graph
    n_dropped = int(share * graph.n_edges)
    if not n_dropped:
        return graph
    predicted = torch.stack([1 - fraud, fraud], dim=1)
    residual = predicted - ops.propagate(adjacency.with_loops, predicted)
    agreement = adjacency.pairs.sample_product(residual, residual).cpu().numpy()
    is_kept = agreement >= np.partition(agreement, n_dropped)[n_dropped]
    return Graph.from_edges(graph.edges[is_kept], graph.features)


class PrunedInputs(Inputs):
    """Inputs whose suspect edges are gone."""


class TwoNetworks(nn.Module):
    """One network for the graph as it is, and one for the pruned graph."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, data: Inputs) -> Tensor:
        return self.second(data) if isinstance(data, PrunedInputs) else self.first(data)


@with_settings
class GHRN(BWGNN):
    """GHRN (Gao and others, WWW 2023): one BWGNN prunes the graph, and a second learns on the rest.

    `history_` and `best_epoch_` describe the second.

    Parameters
    ----------
    prune_share : the share of edges to delete.
    """

    prune_share: Annotated[float, Range(0, 0.99)] = 0.015

    def _network(self, n_features: int) -> TwoNetworks:
        return TwoNetworks(super()._network(n_features), super()._network(n_features))

    def _train(self, graph: Graph, data: Inputs) -> None:
        super()._train(graph, data)
        super()._train(graph, self._pruned(data))

    def _logits(self, data: Inputs) -> Tensor:
        return self.network_(self._pruned(data))

    @torch.no_grad()
    def _pruned(self, data: Inputs) -> PrunedInputs:
        graph = prune(data.adjacency, self.network_(data).sigmoid(), self.prune_share)
        return PrunedInputs(graph, data.x.cpu().numpy(), self.device_)


class AttendedInputs(Inputs):
    attention: Tensor  # (2, nodes): what the latest forward pass gave to each filter


class AdaptiveNetwork(nn.Module):
    """Two learned filters, between which each node divides its attention."""

    basis: Tensor

    def __init__(self, n_in: int, hidden: int, order: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("basis", bernstein_basis(order))
        self.theta = nn.Parameter(torch.zeros(2, order + 1))
        self.encoder = _mlp(n_in, hidden, hidden)
        self.key, self.query = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, 1)

    def forward(self, data: AttendedInputs) -> Tensor:
        h = self.encoder(data.x)
        bands = apply_filters(self.theta.sigmoid() @ self.basis, data.adjacency, h)
        data.attention = (self.key(bands).tanh() * self.query(h).tanh()).sum(2).softmax(0)
        mixed = (data.attention[:, :, None] * bands).sum(0)
        return self.output(self.dropout(mixed)).squeeze(1)


@with_settings
class AMNet(NeuralClassifier):
    """The adaptive multi-frequency network (Chai and others, IJCAI 2022).

    Parameters
    ----------
    order : the hops that a filter reaches.
    beta : the weight of the loss that sends normal nodes to one filter and frauds to the other.
    """

    weight_decay: Weight = 1e-5
    dropout: Dropout = 0.3
    scaling: str = "normal"
    order: Count = 5
    beta: Weight = 1.0

    def _network(self, n_features: int) -> AdaptiveNetwork:
        return AdaptiveNetwork(n_features, self.hidden, self.order, self.dropout)

    def _inputs(self, graph: Graph) -> AttendedInputs:
        return AttendedInputs(graph, self.scaler_.transform(graph.features), self.device_)

    def _loss(self, logits: Tensor, data: AttendedInputs, target: Target) -> Tensor:
        for_normal, for_fraud = data.attention[:, target.nodes]
        lean = for_fraud - for_normal
        wrong_lean = torch.where(target.labels == 1, -lean, lean)
        # max(0, x), with a slope at 0. The filters start equal, so every lean is 0, and with ReLU
        # or clamp nothing would part them.
        hinge = wrong_lean * (wrong_lean >= 0)
        margin = 2 * target.weights @ hinge  # the mean over frauds plus the mean over normals
        cross_entropy = F.binary_cross_entropy_with_logits(logits[target.nodes], target.labels)
        return cross_entropy + self.beta * margin

    def _optimizer(self) -> "Together":
        others = dict(self.network_.named_parameters())
        filters = ops.Adam([others.pop("theta")], FILTER_LR)
        return Together([filters, ops.Adam(others.values(), self.lr, self.weight_decay)])


class Together(list[ops.Adam]):
    """Optimisers that step as one, each with its own rate."""

    def zero_grad(self) -> None:
        for optimizer in self:
            optimizer.zero_grad()

    def step(self) -> None:
        for optimizer in self:
            optimizer.step()
