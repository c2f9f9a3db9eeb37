"""GAGA: sum up the neighbours by label, hop and relation, and let a Transformer read the groups.

docs/supervised-baselines.md has the citation and every departure.
"""

from math import gcd
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Weight
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.relational import RelationalClassifier
from gfdnb.models.supervised import Target

BATCH = 1024
GROUPS = (NORMAL, FRAUD, UNKNOWN)


def group_means(relation: ops.Adjacency, x: Tensor, labels: Tensor) -> Tensor:
    """(nodes, 7, features): a node's own, then each group's mean over walks of one step and two."""
    own, groups = F.pad(x, (0, 1), value=1).double(), []  # the ones count a group's members
    for hops in (1, 2):
        for label in GROUPS:
            members = total = own * (labels == label)[:, None]
            for _ in range(hops):
                total = relation.multiply(total)
            # The walks that end where they began count as unknown, whatever the node's label.
            returns = relation.degree[:, None] ** (hops - 1)
            total = total + returns * (own * (label == UNKNOWN) - members)
            groups.append((total[:, :-1] / total[:, -1:].clamp(min=1)).float())
    return torch.stack([x, *groups], dim=1)


class Network(nn.Module):
    def __init__(
        self, n_in: int, hidden: int, n_relations: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.embed, self.output = nn.Linear(n_in, hidden), nn.Linear(n_relations * hidden, 1)
        self.hop, self.group = (nn.Parameter(0.1 * torch.randn(3, hidden)) for _ in range(2))
        self.relation = nn.Parameter(0.1 * torch.randn(n_relations, 1, hidden))
        layer = nn.TransformerEncoderLayer(
            hidden, gcd(hidden, 4), 4 * hidden, dropout, batch_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)

    def read(self, tokens: Tensor) -> Tensor:
        places = self.hop[[0, 1, 1, 1, 2, 2, 2]] + self.group[[2, 0, 1, 2, 0, 1, 2]] + self.relation
        h = self.encoder((self.embed(tokens).relu() + places).flatten(1, 2))
        return self.output(h[:, ::7].flatten(1)).squeeze(1)

    def forward(self, data: Any) -> Tensor:
        logits = data.x.new_zeros(len(data.x))
        with torch.no_grad():
            for nodes in data.judged.split(BATCH):
                logits[nodes] = self.read(data.tokens[nodes])
        return logits


@with_settings
class GAGA(RelationalClassifier):
    """GAGA (Wang and others, WWW 2023). An epoch is one step on 1,024 random training nodes."""

    uses_known_labels: ClassVar[bool] = True

    hidden: Count = 16
    layers: Count = 2
    weight_decay: Weight = 1e-4

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.n_relations_, self.layers, self.dropout)

    def _inputs(self, graph: Graph) -> Any:
        data: Any = super()._inputs(graph)
        labels = torch.tensor(graph.labels, device=self.device_)
        data.tokens = torch.stack([group_means(r, data.x, labels) for r in data.relations], dim=1)
        data.judged = torch.arange(graph.n_nodes, device=self.device_)
        return data

    def _train(self, graph: Graph, data: Any) -> None:
        data.judged = data.judged[self.split_.val]
        super()._train(graph, data)

    def _loss(self, logits: Tensor, data: Any, target: Target) -> Tensor:
        network: Any = self.network_
        batch = torch.randperm(len(target.nodes))[:BATCH]
        predicted = network.read(data.tokens[target.nodes[batch]])
        return F.binary_cross_entropy_with_logits(predicted, target.labels[batch])
