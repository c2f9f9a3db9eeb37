"""What the label-free networks share: scaling, a graph convolution and a reconstruction error."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Positive, Whole
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.models.base import Detector, with_settings
from gfdnb.ops.layers import affine


@with_settings
class LabelFreeNetwork(Detector):
    """A subclass writes `_network`, `_train` and `_suspicion`, and gets graphs already scaled."""

    epochs: Whole = 100
    lr: Positive = 1e-3
    hidden: Count = 64
    scaling: str = "none"

    def _network(self, n_features: int) -> Any:
        raise NotImplementedError

    def _train(self, graph: Graph) -> None:
        raise NotImplementedError

    def _suspicion(self, graph: Graph) -> np.ndarray:
        raise NotImplementedError

    def _fit(self, graph: Graph) -> None:
        if not graph.n_edges:
            name = type(self).__name__
            raise ValueError(f"{graph.name} has no edges, so {name} has nothing to learn from.")
        self.scaler_ = make_scaler(self.scaling).fit(graph.features)
        self.network_ = self._network(graph.n_features).to(self.device_)
        self._train(self._scaled(graph))

    def _score(self, graph: Graph) -> np.ndarray:
        return self._suspicion(self._scaled(graph))

    def _scaled(self, graph: Graph) -> Graph:
        return graph.with_features(self.scaler_.transform(graph.features))


def descend(optimizer: ops.Adam, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


class Convolution(nn.Module):
    """P x W + b, where `propagate` multiplies by P. Xavier-uniform weights and a zero bias."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_in, n_out)))
        self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, x: Tensor, propagate: Callable[[Tensor], Tensor]) -> Tensor:
        n_in, n_out = self.weight.shape
        if n_out < n_in:  # either order gives the same result, so propagate the narrower matrix
            return propagate(affine(x, self.weight)) + self.bias
        return self.transform(propagate(x))

    def transform(self, propagated: Tensor) -> Tensor:
        return affine(propagated, self.weight, self.bias)


def structure_error(adjacency: ops.Adjacency, g: Tensor) -> Tensor:
    """The length of each row of G Gᵀ - A, without forming either matrix.

    Its square is g_iᵀ (GᵀG) g_i - 2 g_iᵀ (A G)_i + degree_i.
    """
    pulled = torch.add(affine(g, g.T @ g), ops.neighbor_sum(adjacency, g), alpha=-2)
    return (torch.linalg.vecdot(g, pulled) + adjacency.degree).clamp(min=1e-12).sqrt()


def reconstruction_error(
    adjacency: ops.Adjacency, features: Tensor, rebuilt: Tensor, g: Tensor, alpha: float
) -> Tensor:
    """For each node, the error in its features (weight alpha) plus that in its edges."""
    feature_error = torch.linalg.vector_norm(rebuilt - features, dim=1)
    return alpha * feature_error + (1 - alpha) * structure_error(adjacency, g)
