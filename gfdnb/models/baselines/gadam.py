"""GADAM: first find nodes unlike their neighbours, then nodes unlike the clearly normal ones.

Chen, Zhu, Yuan and Huang, "Boosting Graph Anomaly Detection with Adaptive Message Passing",
ICLR 2024.
"""

from math import inf

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.linalg import vecdot

from gfdnb import ops
from gfdnb._utils.checks import Weight, Whole
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.heterophily import fill_isolated
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.label_free import LabelFreeNetwork, descend
from gfdnb.ops.layers import Dense, Features

NORMAL_SHARE, ODD_SHARE = 0.3, 0.05


class Encoder(Dense):
    """One layer, whose output has unit length."""

    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__(n_features, hidden)
        nn.init.xavier_normal_(self.weight)

    def with_neighbors(self, adjacency: ops.Adjacency, features: Features) -> tuple[Tensor, Tensor]:
        """Each node's embedding, and the mean of its neighbours'."""
        embeddings = self(features)
        length = torch.linalg.vector_norm(embeddings, dim=1, keepdim=True)
        # A zero vector has no direction: it gets no gradient rather than an enormous one.
        own = embeddings * ((length > 1e-12) / length.clamp(min=1e-12))
        return own, ops.neighbor_mean(adjacency, own)


class Stages(nn.Module):
    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.first, self.second = Encoder(n_features, hidden), Encoder(n_features, hidden)
        self.center = nn.Parameter(torch.zeros(hidden), requires_grad=False)


def separation_loss(high: Tensor, low: Tensor) -> Tensor:
    """Binary cross-entropy on logits, with target 1 for `high` and 0 for `low`."""
    return F.softplus(-high).mean() + F.softplus(low).mean()


def pseudo_labels(adjacency: ops.Adjacency, agreement: Tensor) -> tuple[Tensor, Tensor]:
    """Of the nodes with neighbours, those that agree with them the most, and the least."""
    connected = adjacency.degree.nonzero()[:, 0]
    order = connected[agreement[connected].argsort(stable=True)]
    n_normal, n_odd = (max(1, int(share * len(order))) for share in (NORMAL_SHARE, ODD_SHARE))
    return order[-n_normal:], order[:n_odd]


def prior_attention(adjacency: ops.Adjacency, agreement: Tensor, normal: Tensor) -> Tensor:
    """Low where agreement differs from the neighbours' by more than it does for normal nodes."""
    gaps = (ops.at_centers(adjacency, agreement) - ops.at_neighbors(adjacency, agreement)).abs()
    gap = ops.row_sum(adjacency, gaps) / adjacency.degree.clamp(min=1)
    spread, mean = torch.std_mean(gap[normal], correction=0)
    return 1 - torch.sigmoid((gap - mean) / spread.clamp(min=1e-12))


def closeness(own: Tensor, around: Tensor, center: Tensor, prior: Tensor, epoch: int) -> Tensor:
    """How near the centre a node is, once mixed with as much of its neighbours as it trusts."""
    prior_weight = 0.9**epoch if 0.9**epoch >= 0.1 else 0
    attention = prior_weight * prior + (1 - prior_weight) * vecdot(own, around)
    return torch.lerp(own @ center, around @ center, attention)


@with_settings
class GADAM(LabelFreeNetwork):
    """Adds a local score to a global one. The settings are the authors'.

    Parameters
    ----------
    epochs, lr : of the first, local stage.
    global_epochs, global_lr : of the second stage.
    """

    global_epochs: Whole = 50
    global_lr: Weight = 5e-4

    def _network(self, n_features: int) -> Stages:
        return Stages(n_features, self.hidden)

    def _train(self, graph: Graph) -> None:
        network = self.network_
        adjacency, features = self._inputs(graph)
        best_embeddings = self._train_locally(adjacency, features)
        with torch.no_grad():
            agreement = vecdot(*network.first.with_neighbors(adjacency, features))
            normal, odd = pseudo_labels(adjacency, agreement)
            prior = prior_attention(adjacency, agreement, normal)
            network.center.copy_(best_embeddings[normal].mean(dim=0))
        optimizer = ops.Adam(network.second.parameters(), self.global_lr)
        for epoch in progress(range(self.global_epochs), "GADAM, global"):
            own, around = network.second.with_neighbors(adjacency, features)
            near = closeness(own, around, network.center, prior, epoch)
            descend(optimizer, separation_loss(near[normal], near[odd]))

    def _train_locally(self, adjacency: ops.Adjacency, features: Features) -> Tensor:
        """Tell a node's neighbours from another's. Returns the embeddings with the lowest loss."""
        encoder = self.network_.first
        optimizer = ops.Adam(encoder.parameters(), self.lr)
        best = encoder.with_neighbors(adjacency, features)[0].detach()
        lowest = best.new_tensor(inf)
        shifts = torch.randint(1, adjacency.n_nodes, (self.epochs,)).tolist()
        for shift in progress(shifts, "GADAM, local"):
            own, around = encoder.with_neighbors(adjacency, features)
            loss = separation_loss(vecdot(own, around), vecdot(own, around.roll(-shift, dims=0)))
            best = torch.where(loss < lowest, own.detach(), best)
            lowest = lowest.minimum(loss.detach())
            descend(optimizer, loss)
        return best

    def _suspicion(self, graph: Graph) -> np.ndarray:
        if not graph.n_edges:
            return np.zeros(graph.n_nodes)
        network = self.network_
        adjacency, features = self._inputs(graph)
        agreement = vecdot(*network.first.with_neighbors(adjacency, features))
        prior = prior_attention(adjacency, agreement, pseudo_labels(adjacency, agreement)[0])
        own, around = network.second.with_neighbors(adjacency, features)
        near = closeness(own, around, network.center, prior, max(0, self.global_epochs - 1))
        return fill_isolated(graph, -(agreement + near).cpu().numpy())

    def _inputs(self, graph: Graph) -> tuple[ops.Adjacency, Features]:
        return ops.Adjacency(graph, self.device_), Features(graph.features, self.device_)
