"""LSGNN: each node mixes low-pass and high-pass views by how like its neighbours it is.

docs/supervised-baselines.md has the citation and every departure.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Dropout, Weight
from gfdnb.graph import Graph
from gfdnb.heterophily import edge_heterophily, mean_over_edges
from gfdnb.models.base import with_settings
from gfdnb.models.supervised import Inputs, NeuralClassifier

GAMMA = 0.5  # how much of the earlier hops a hop leaves out


def filtered(adjacency: ops.Adjacency, x: Tensor, hops: int) -> Tensor:
    """(1 + 2 hops, nodes, features): x, then each hop of I + P (low-pass) and -P (high-pass)."""
    scale, views = (adjacency.degree[:, None] + 1).rsqrt(), [x]
    for own, sign in ((1, 1), (0, -1)):
        h, earlier = x, torch.zeros_like(x)
        for _ in range(hops):
            views.append(own * h + sign * scale * adjacency.multiply(scale * h))
            earlier = earlier + views[-1]
            h = (1 - GAMMA) * x - GAMMA * earlier
    return torch.stack(views)


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, hops: int, dropout: float) -> None:
        super().__init__()
        self.maps = nn.Parameter(torch.randn(1 + 2 * hops, n_in, hidden) / n_in**0.5)
        self.weights = nn.Sequential(nn.Linear(2, hidden), nn.SiLU(), nn.Linear(hidden, 3 * hops))
        self.output = nn.Sequential(nn.Dropout(dropout), nn.Linear((1 + hops) * hidden, 1))

    def forward(self, data: Any) -> Tensor:
        z = F.normalize(data.views @ self.maps, dim=2).relu()
        (low, high), (a, b, c) = z[1:].chunk(2), self.weights(data.distances).T[..., None].chunk(3)
        mixed = F.normalize(torch.cat([z[:1], a * z[0] + b * low + c * high]), dim=2)
        return self.output(mixed.transpose(0, 1).flatten(1)).squeeze(1)


@with_settings
class LSGNN(NeuralClassifier):
    """LSGNN (Chen and others, IJCAI 2023), reaching `hops` edges far."""

    hidden: Count = 16
    weight_decay: Weight = 5e-4
    dropout: Dropout = 0.5
    scaling: str = "normal"
    hops: Count = 5

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.hops, self.dropout)

    def _inputs(self, graph: Graph) -> Inputs:
        data: Any = super()._inputs(graph)
        x = F.normalize(data.x)
        lengths = edge_heterophily(graph.with_features(x.cpu().numpy()), "euclidean")
        means = np.nan_to_num([mean_over_edges(graph, lengths**power) for power in (1, 2)]).T
        data.views, data.distances = filtered(data.adjacency, x, self.hops), x.new_tensor(means)
        return data
