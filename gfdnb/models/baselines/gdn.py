"""GDN: pull a fraud's telling columns towards other frauds, and the rest towards its neighbours.

docs/supervised-baselines.md has the citation and every departure.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Weight
from gfdnb.graph import FRAUD, NORMAL
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.relational import RelationalClassifier, RelationalInputs
from gfdnb.models.supervised import Target


def divergence(a: Tensor, x: Tensor, columns: Tensor) -> Tensor:
    """The mean over x's rows of KL(softmax(a) ‖ softmax(x)), on some columns."""
    log_a, log_x = a[..., columns].log_softmax(-1), x[:, columns].log_softmax(-1)
    return (log_a.exp() * (log_a - log_x)).sum(-1).mean()


def prototype(x: Tensor) -> Tensor:
    return (F.cosine_similarity(x, x.mean(0)[None]) / 5).softmax(0) @ x


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, n_relations: int) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(n_in, n_in))
        self.maps = nn.ModuleList(nn.Linear(2 * n_in, hidden) for _ in range(n_relations))
        self.output = nn.Sequential(
            nn.Linear(n_in + n_relations * hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, data: RelationalInputs) -> Tensor:
        x = data.x + data.x @ self.change  # learnt as a map, so that it reaches unseen nodes
        data.seen = x, [ops.neighbor_mean(relation, x) for relation in data.relations]
        pairs = zip(self.maps, data.seen[1], strict=True)
        by_relation = [linear(torch.cat([x, mean], dim=1)).relu() for linear, mean in pairs]
        return self.output(torch.cat([x, *by_relation], dim=1)).squeeze(1)


@with_settings
class GDN(RelationalClassifier):
    """GDN (Gao and others, WSDM 2023), with `telling` columns and constraints of weight `beta`."""

    weight_decay: Weight = 1e-3
    telling: Count = 10
    beta: Weight = 0.1

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.n_relations_)

    def _loss(self, logits: Tensor, data: RelationalInputs, target: Target) -> Tensor:
        x, means = data.seen
        loss = F.binary_cross_entropy_with_logits(logits[target.nodes], target.labels)
        (gradient,) = torch.autograd.grad(loss, x, retain_graph=True)
        order = gradient.abs().mean(0).argsort(descending=True)
        telling, rest = order.tensor_split([min(self.telling, (len(order) + 1) // 2)])
        normals, frauds = (target.nodes[target.labels == label] for label in (NORMAL, FRAUD))
        like, unlike = (
            divergence(prototype(x[n].detach()), x[frauds], telling) for n in (frauds, normals)
        )
        strangers = divergence(x[torch.randint(len(x), frauds.shape).to(x.device)], x[frauds], rest)
        structure = torch.stack(
            [divergence(mean[frauds], x[frauds], rest) - strangers for mean in means]
        )
        return loss + self.beta * ((like - unlike).exp() + structure.sum().exp())
