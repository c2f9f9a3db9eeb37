"""H²-FDetector: guess whether an edge joins two classes, and if so subtract its message.

docs/supervised-baselines.md has the citation and every departure.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Weight, Whole
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.relational import RelationalClassifier, RelationalInputs
from gfdnb.models.supervised import Target, weighted_cross_entropy


class Layer(nn.Module):
    def __init__(self, n_in: int, hidden: int, n_relations: int) -> None:
        super().__init__()
        # A linear map of [g_j ‖ g_i ‖ g_j - g_i] is one term for each end of the edge.
        self.judge, self.attention = nn.Linear(n_in, 2), nn.Linear(hidden, 2)
        self.maps = nn.ModuleList(nn.Linear(n_in, hidden) for _ in range(n_relations))
        self.mix = nn.Linear(n_relations * hidden, hidden)

    def forward(self, h: Tensor, relations: list[ops.Adjacency]) -> tuple[Tensor, Tensor]:
        ends, messages = self.judge(h), []
        center, neighbor = ends.detach().T.contiguous()
        for relation, linear in zip(relations, self.maps, strict=True):
            sign = (ops.at_centers(relation, center) + ops.at_neighbors(relation, neighbor)).sign_()
            own, theirs = self.attention(z := linear(h)).T.contiguous()
            logits = ops.at_centers(relation, own) + sign * ops.at_neighbors(relation, theirs)
            alpha = ops.edge_softmax(relation, F.leaky_relu(logits))
            messages.append(ops.neighbor_sum(relation, z, alpha * sign))
        return self.mix(torch.cat(messages, dim=1)), ends


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, n_relations: int, layers: int) -> None:
        super().__init__()
        widths = [n_in] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(Layer(width, hidden, n_relations) for width in widths)
        self.output = nn.Linear(hidden, 1)

    def forward(self, data: RelationalInputs) -> Tensor:
        h, data.seen = data.x, []
        for layer in self.layers:
            data.seen.append(layer(h, data.relations))
            h = data.seen[-1][0].relu()
        return self.output(h).squeeze(1)


@with_settings
class H2FDetector(RelationalClassifier):
    """H²-FDetector (Shi and others, WWW 2022), with the weights of its two further losses."""

    epochs: Whole = 100
    layers: Count = 2
    edge_weight: Weight = 1.2
    prototype_weight: Weight = 2.0

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.n_relations_, self.layers)

    def _train(self, graph: Graph, data: Any) -> None:
        train = graph.subgraph(self.split_.train)
        centers, neighbors = train.to_scipy().nonzero()
        is_same = train.labels[centers] == train.labels[neighbors]
        weights = 0.5 / np.bincount(is_same, minlength=2)[is_same.astype(int)]  # both kinds alike
        parts = self.split_.train[centers], self.split_.train[neighbors], 2 * is_same - 1, weights
        data.taught_edges = [torch.tensor(part, device=self.device_) for part in parts]
        super()._train(graph, data)

    def _loss(self, logits: Tensor, data: Any, target: Target) -> Tensor:
        loss, (centers, neighbors, same, weights) = (
            weighted_cross_entropy(logits, target),
            data.taught_edges,
        )
        for h, ends in data.seen:
            guess = (
                ends[:, 0].index_select(0, centers) + ends[:, 1].index_select(0, neighbors)
            ).tanh()
            loss = loss + self.edge_weight * weights.float() @ (1 - same * guess).relu()
            normal, fraud = (
                (h - h[target.nodes[target.labels == y]].mean(0)).norm(dim=1) for y in (0, 1)
            )
            loss = loss + self.prototype_weight * weighted_cross_entropy(normal - fraud, target)
        return loss
