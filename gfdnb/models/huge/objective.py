"""The network and the losses of `equations.py`, in a form whose cost grows only with the edges."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb.models.huge.batches import Batch
from gfdnb.models.huge.equations import LOG_GUARD
from gfdnb.models.huge.ranking import pairwise_ranking_loss
from gfdnb.ops.layers import Dense, Features


class Encoder(nn.Module):
    """A two-layer MLP, and one graph convolution on top of it."""

    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.first = Dense(n_features, hidden)
        self.second = Dense(hidden, hidden)
        self.convolution = Dense(hidden, hidden)

    def mlp(self, features: Features) -> Tensor:
        return self.second(self.first(features))

    def gnn(self, embeddings: Tensor, adjacency: ops.Adjacency) -> Tensor:
        return self.convolution(ops.propagate(adjacency.with_loops, embeddings))  # Eq. 9


class Inconsistency(NamedTuple):
    local: Tensor  # s, Eq. 4: against a node's neighbours
    distant: Tensor  # s⁻, Eq. 7: against everyone else
    pair_cosines: Tensor


def inconsistency(embeddings: Tensor, adjacency: ops.Adjacency, self_loops: bool) -> Inconsistency:
    """Minus the mean cosine with neighbours and with non-neighbours."""
    pair_cosines, with_neighbors, with_all = ops.cosines(adjacency, embeddings)
    n_neighbors = adjacency.degree
    if self_loops:
        with_neighbors = with_neighbors + embeddings.detach().any(dim=1)  # cos(e, e), 0 if e is 0
        n_neighbors = n_neighbors + 1
    n_others = adjacency.n_nodes - n_neighbors
    return Inconsistency(
        local=with_neighbors / -n_neighbors.clamp(min=1),
        distant=(with_neighbors - with_all) / n_others.clamp(min=1),
        pair_cosines=pair_cosines,
    )


def ranking_losses(scores: Inconsistency, batch: Batch) -> tuple[Tensor, Tensor]:
    """Eq. 5: rank nodes as heterophily does. Eq. 6: be closer to neighbours than to others."""
    local, distant = scores.local[: batch.size], scores.distant[: batch.size]
    # Eq. 6's d + log(1 + e^-d) is softplus(d).
    return pairwise_ranking_loss(local, batch.balance), F.softplus(local - distant).mean()


def alignment_loss(mlp: Inconsistency, gnn: Inconsistency, batch: Batch) -> Tensor:
    """Eq. 10: pull the MLP's similarities towards the GNN's, and never the other way."""
    student, teacher = (  # twice the similarities, which leaves their ratio as it is
        F.threshold(cosine + 1, 2 * LOG_GUARD, 2 * LOG_GUARD, inplace=True)
        for cosine in (mlp.pair_cosines, gnn.pair_cosines.detach())
    )
    return (batch.pair_weights * teacher) @ student.log().sub_(teacher.log_()) / -2
