"""PMP: messages from known frauds, known normal nodes and the rest pass through different maps.

docs/supervised-baselines.md has the citation and every departure.
"""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb._utils.checks import Dropout
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models.base import with_settings
from gfdnb.models.supervised import Inputs, NeuralClassifier, Target


class PartitionedInputs(Inputs):
    sums: dict[int, Tensor]  # for each label, the sum of x over the neighbours that have it


class NodeMap(nn.Module):
    """φ(s; x) = Lin(s ⊙ Lin′(x)): a linear map of s that the node's own features x shape."""

    def __init__(self, n_in: int, hidden: int) -> None:
        super().__init__()
        self.shape, self.linear = nn.Linear(n_in, n_in), nn.Linear(n_in, hidden)

    def forward(self, x: Tensor, known: Tensor, unknown: Tensor, share: Tensor) -> Tensor:
        """φ(known) + share φ(unknown)."""
        shape = self.shape(x)
        return self.linear(known * shape) + share * self.linear(unknown * shape)


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.own = nn.Linear(n_in, hidden)
        self.fraud, self.normal = NodeMap(n_in, hidden), NodeMap(n_in, hidden)
        self.gate = nn.Sequential(nn.Linear(n_in, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        self.mix = nn.Linear(hidden, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, 1)

    def forward(self, data: PartitionedInputs) -> Tensor:
        x, sums = data.x, data.sums
        alpha = self.gate(x).sigmoid()  # how far to treat unknown neighbours as frauds
        from_fraud = self.fraud(x, sums[FRAUD], sums[UNKNOWN], alpha)
        from_normal = self.normal(x, sums[NORMAL], sums[UNKNOWN], 1 - alpha)
        h = (self.own(x) + from_fraud + from_normal).relu()
        return self.output(self.dropout(self.mix(h))).squeeze(1)


@with_settings
class PMP(NeuralClassifier):
    """Partitioning message passing (Zhuo and others, ICLR 2024), for one relation.

    It reads the known labels of a node's neighbours when it scores. The settings are
    `NeuralClassifier`'s.
    """

    uses_known_labels: ClassVar[bool] = True

    dropout: Dropout = 0.4
    scaling: str = "normal"

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.dropout)

    def _fit(self, graph: Graph) -> None:
        self.mean_degree_ = max(1.0, float(graph.degree.mean()))
        super()._fit(graph)

    def _inputs(self, graph: Graph) -> PartitionedInputs:
        data = PartitionedInputs(graph, self.scaler_.transform(graph.features), self.device_)
        labels = torch.tensor(graph.labels, device=self.device_)[:, None]
        # One constant keeps the sums near the size of x. No self-loop shows a node its own label.
        data.sums = {
            label: data.adjacency.multiply(data.x * (labels == label)) / self.mean_degree_
            for label in (FRAUD, NORMAL, UNKNOWN)
        }
        return data

    def _loss(self, logits: Tensor, data: PartitionedInputs, target: Target) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits[target.nodes], target.labels)
