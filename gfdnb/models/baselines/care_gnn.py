"""CARE-GNN: keep the neighbours that look like the node, and learn how many in each relation.

docs/supervised-baselines.md has the citation and every departure.
"""

from typing import Any

import torch
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Weight
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.pc_gnn import SIMILARITY_WEIGHT, nearest
from gfdnb.models.baselines.relational import RelationalClassifier, RelationalInputs
from gfdnb.models.supervised import Target, weighted_cross_entropy

SHARE_STEP = 0.02


class Network(nn.Module):
    shares: Tensor  # p_r: the share of each relation's neighbours to keep, and its weight

    def __init__(self, n_in: int, hidden: int, n_relations: int) -> None:
        super().__init__()
        self.register_buffer("shares", torch.full([n_relations], 0.5))
        self.similarity = nn.Linear(n_in, 1)
        self.output = nn.Sequential(nn.Linear(n_in, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, data: RelationalInputs) -> Tensor:
        u, h, choices = self.similarity(data.x).squeeze(1), data.x, []
        for relation, share in zip(data.relations, self.shares.tolist(), strict=True):
            size, k = relation.indptr.diff(), (share * relation.degree).ceil().int()
            kept = nearest(relation, u.detach(), torch.where(size <= k + 1, size, k)).float()
            choices.append(kept / ops.at_centers(relation, ops.row_sum(relation, kept)))
            h = h + share * relation.multiply(data.x, choices[-1]).relu()
        data.seen = u, choices
        return self.output(h).squeeze(1)


@with_settings
class CAREGNN(RelationalClassifier):
    """CARE-GNN (Dou and others, CIKM 2020). The settings are `NeuralClassifier`'s."""

    weight_decay: Weight = 1e-3

    def _network(self, n_features: int) -> Network:
        self.distances_: list[Tensor] = []
        return Network(n_features, self.hidden, self.n_relations_)

    def _loss(self, logits: Tensor, data: RelationalInputs, target: Target) -> Tensor:
        (u, choices), frauds, distances = data.seen, target.nodes[target.labels == 1], []
        for relation, weights in zip(data.relations, choices, strict=True):
            gaps = (
                ops.at_centers(relation, u.detach()) - ops.at_neighbors(relation, u.detach())
            ).abs()
            distances.append(ops.row_sum(relation, gaps * weights)[frauds].mean())
        self.distances_.append(torch.stack(distances))
        return weighted_cross_entropy(logits, target) + SIMILARITY_WEIGHT * weighted_cross_entropy(
            u, target
        )

    def _feed_back(self, data: Any, logits: Tensor, threshold: float) -> None:
        """Keep more of a relation while its frauds' kept neighbours get no further away."""
        if len(self.distances_) > 1:
            steps = torch.where(self.distances_[-1] > self.distances_[-2], -SHARE_STEP, SHARE_STEP)
            self.network_.get_buffer("shares").add_(steps).clamp_(0.001, 0.999)
