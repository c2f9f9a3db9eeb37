"""ConsisGAD: learn from unlabelled nodes too, by agreeing with itself when channels are masked.

docs/supervised-baselines.md has the citation and every departure.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Dropout, Weight
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.relational import RelationalClassifier, RelationalInputs
from gfdnb.models.supervised import Target

SURE_NORMAL, SURE_FRAUD = 0.07, 0.88
MASKED, UNLABELLED_BATCH, AGREEMENT_WEIGHT = 0.2, 2048, 1.5


def block(n_in: int, hidden: int, n_out: int, dropout: float) -> nn.Sequential:
    inner = nn.Linear(n_in, hidden), nn.ELU(), nn.Dropout(dropout), nn.LayerNorm(hidden)
    return nn.Sequential(*inner, nn.Linear(hidden, n_out))


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, n_relations: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.output = (
            block(n_in, hidden, hidden, dropout),
            block(2 * hidden, hidden, 1, dropout),
        )
        self.messages = nn.ModuleList(
            block(2 * hidden, hidden, hidden, dropout) for _ in range(n_relations)
        )
        self.mix, self.norm = nn.Linear(hidden, hidden), nn.LayerNorm(hidden)
        self.augmenter = nn.Linear(hidden, hidden)

    def forward(self, data: RelationalInputs) -> Tensor:
        own = F.elu(self.encoder(data.x))
        pairs = zip(self.messages, data.relations, strict=True)
        heard = sum(
            F.elu(mlp(torch.cat([ops.neighbor_mean(r, own), own], dim=1))) for mlp, r in pairs
        )
        data.seen = own, F.selu(self.norm(self.mix(heard) + own))
        return self.output(torch.cat(data.seen, dim=1)).squeeze(1)

    def mask(self, h: Tensor) -> Tensor:
        """Near 0 for the fifth of the channels that the augmenter rates highest, else 1 / 0.8."""
        rating = self.augmenter(h.detach())
        cut = rating.detach().quantile(1 - MASKED, dim=1, keepdim=True)
        return (10 * (cut - rating)).sigmoid() / (1 - MASKED)


@with_settings
class ConsisGAD(RelationalClassifier):
    """ConsisGAD (Chen and others, ICLR 2024). The settings are `NeuralClassifier`'s."""

    weight_decay: Weight = 1e-5
    dropout: Dropout = 0.3

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.n_relations_, self.dropout)

    def _feed_back(self, data: Any, logits: Tensor, threshold: float) -> None:
        data.believed = logits.sigmoid()

    def _loss(self, logits: Tensor, data: Any, target: Target) -> Tensor:
        loss = F.binary_cross_entropy_with_logits(logits[target.nodes], target.labels)
        if not hasattr(data, "believed"):
            return loss
        network: Any = self.network_
        batch = torch.randperm(len(logits))[:UNLABELLED_BATCH]
        own, h, believed = (values[batch] for values in (*data.seen, data.believed))
        is_sure, mask = (believed <= SURE_NORMAL) | (believed >= SURE_FRAUD), network.mask(h)

        def disagreement(*parts: Tensor) -> Tensor:
            masked = network.output(torch.cat(parts, dim=1)).squeeze(1)
            return F.binary_cross_entropy_with_logits(masked, believed.round(), is_sure.float())

        # The augmenter seeks a large change that keeps the class. Only its own weights learn that.
        change = 1 - F.cosine_similarity(h.detach(), h.detach() * mask).mean()
        (AGREEMENT_WEIGHT * disagreement(own.detach(), h.detach() * mask) - change).backward(
            inputs=list(network.augmenter.parameters())
        )
        return loss + disagreement(own, h * mask.detach())
