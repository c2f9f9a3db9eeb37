"""NAAST-GNN: a supervised network whose message passing follows its own predictions.

"NAAST-GNN: Neighborhood Adaptive Aggregation and Spectral Tuning for Graph Anomaly Detection".
The equations are rebuilt from the paper's prose; docs/methods.md states them. ŷ is the previous
epoch's fraud probability and ξ the threshold between the classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.models.supervised import Inputs, NeuralClassifier, Stack

SPATIAL = ("adaptive", "uniform", "gat", "none")
SPECTRAL = ("tuned", "low", "high", "none")
VARIANTS: dict[str, dict[str, Any]] = {
    "full": {},
    "without NAA": {"spatial": "none"},
    "without ST": {"spectral": "none"},
    "with GAT": {"spatial": "gat"},
    "high-pass only": {"spectral": "high"},
    "low-pass only": {"spectral": "low"},
    "uniform weights": {"spatial": "uniform"},
    "literal": {"own_features": False},
}
FIRST_XI = 0.25  # where the threshold starts when scoring
PAPER_GRID = {"lr": [5e-4, 1e-3, 5e-3, 1e-2], "weight_decay": [1e-3, 1e-4, 1e-5]}


class Guidance:
    """What one set of predictions says about the graph. All layers share it; it has no gradient."""

    def __init__(self, adjacency: ops.Adjacency, y_hat: Tensor, xi: float) -> None:
        self.y_hat = y_hat
        is_fraud = y_hat >= xi
        y_neighbor = ops.at_neighbors(adjacency, y_hat)

        # Neighbourhood distribution ND_v1, and q: the share of neighbours in the centre's class.
        frauds = adjacency.multiply(is_fraud.to(y_hat.dtype)[:, None]).squeeze(1)
        self.fraud_share = torch.where(adjacency.degree > 0, frauds / adjacency.degree, 0.5)
        self.low_pass_share = torch.where(is_fraud, self.fraud_share, 1 - self.fraud_share)

        # w_vu is ŷ_v ŷ_u for a fraud centre, else (1 - ŷ_v)(1 - ŷ_u). A softmax ignores what is
        # constant for v, which leaves a slope times ŷ_u. Then α_vu = weights_vu / total_v.
        slope = torch.where(is_fraud, y_hat, y_hat - 1)
        self.weights = y_neighbor.mul_(ops.at_centers(adjacency, slope)).exp_()
        self.total = ops.row_sum(adjacency, self.weights).clamp(min=1e-12)


class GuidedInputs(Inputs):
    guidance: Guidance

    @cached_property
    def low_pass_x(self) -> Tensor:
        return ops.propagate(self.adjacency, self.x)


class Layer(nn.Module):
    """h = MLP([spatial ‖ spectral ‖ own]), each branch with its own linear map."""

    def __init__(self, n_in: int, hidden: int, spatial: str, spectral: str, own: bool) -> None:
        super().__init__()
        self.spatial, self.spectral = spatial, spectral
        used = {"spatial": spatial != "none", "spectral": spectral != "none", "own": own}
        maps = {name: nn.Linear(n_in, hidden, bias=False) for name in used if used[name]}
        self.maps = nn.ModuleDict(maps)
        self.mix = nn.Linear(len(self.maps) * hidden, hidden)
        if spatial == "gat":
            self.attention = nn.Linear(hidden, 2, bias=False)

    def edge_weights(self, h: Tensor, data: GuidedInputs) -> tuple[Tensor | None, Tensor]:
        """α, as a weight for each entry (None if all are 1) and each centre's total weight."""
        adjacency = data.adjacency
        if self.spatial == "adaptive":
            return data.guidance.weights, data.guidance.total
        if self.spatial == "gat":
            center, neighbor = self.attention(self.maps["spatial"](h)).T.contiguous()
            logits = ops.at_centers(adjacency, center) + ops.at_neighbors(adjacency, neighbor)
            return ops.edge_softmax(adjacency, F.leaky_relu(logits, 0.2)), torch.ones_like(center)
        return None, adjacency.degree.clamp(min=1)

    def low_pass_share(self, data: GuidedInputs) -> Tensor:
        """q for each node."""
        tuned = data.guidance.low_pass_share
        return tuned if self.spectral == "tuned" else torch.full_like(tuned, self.spectral == "low")

    def forward(self, h: Tensor, data: GuidedInputs) -> Tensor:
        return self.combine(self.gather(h, data))

    def gather(self, h: Tensor, data: GuidedInputs) -> dict[str, Tensor]:
        """What each branch reads from the graph."""
        branches = {"own": h}
        if "spatial" in self.maps:
            weights, total = self.edge_weights(h, data)
            branches["spatial"] = ops.neighbor_sum(data.adjacency, h, weights) / total[:, None]
        if "spectral" in self.maps:
            # (I - L) h, which for the raw features is the same in every epoch.
            low = data.low_pass_x if h is data.x else ops.propagate(data.adjacency, h)
            # q (I - L) h + (1 - q) L h
            branches["spectral"] = torch.lerp(h - low, low, self.low_pass_share(data)[:, None])
        return branches

    def combine(self, branches: dict[str, Tensor]) -> Tensor:
        # The MLP follows the branches' linear maps directly, so their small matrices are
        # multiplied first, and the nodes pass through one product instead of two.
        maps = torch.block_diag(*(linear.weight for linear in self.maps.values()))
        joined = torch.cat([branches[name] for name in self.maps], dim=1)
        return F.linear(joined, self.mix.weight @ maps, self.mix.bias).relu_()


class Inspection(NamedTuple):
    """What the first layer did in the last round of scoring."""

    nodes: pd.DataFrame  # probability, y_hat (the round before), fraud_share (ND_v1), q
    edges: pd.DataFrame  # center, neighbor, alpha: both directions of each edge


@dataclass(kw_only=True, eq=False, repr=False)
class NAAST(NeuralClassifier):
    """NAAST-GNN. `VARIANTS` holds the settings of the ablations, and `PAPER_GRID` the paper's grid.

    Parameters
    ----------
    spatial : edge weights: "adaptive" (NAA), "uniform", "gat", or "none" for no such branch.
    spectral : the filter: "tuned" (ST), "low", "high", or "none" for no such branch.
    own_features : add a branch for the node itself. The paper's equations have none.
    rounds : forward passes when scoring, each guided by the one before.

    The other settings and the attributes are `NeuralClassifier`'s; ξ is the threshold.
    """

    epochs: int = 300
    weight_decay: float = 1e-3
    select_by: str = "auroc"
    scaling: str = "normal"
    layers: int = 2
    spatial: str = "adaptive"
    spectral: str = "tuned"
    own_features: bool = True
    rounds: int = 5

    def inspect(self, graph: Graph) -> Inspection:
        """Edge weights, predicted neighbourhood distributions and the filter mix on `graph`."""
        with self._scoring(graph) as unlabelled:
            data = self._inputs(unlabelled)
            probability = self._logits(data).double().sigmoid()
            adjacency, guidance = data.adjacency, data.guidance
            layer = next(part for part in self.network_.modules() if isinstance(part, Layer))
            weights, total = layer.edge_weights(data.x, data)
            alpha = (1 if weights is None else weights) / ops.at_centers(adjacency, total)
            nodes = {"probability": probability, "y_hat": guidance.y_hat}
            nodes |= {"fraud_share": guidance.fraud_share, "q": layer.low_pass_share(data)}
        edges = {"center": adjacency.rows, "neighbor": adjacency.indices, "alpha": alpha}
        return Inspection(
            *(pd.DataFrame({k: v.cpu().numpy() for k, v in t.items()}) for t in (nodes, edges))
        )

    def _network(self, n_features: int) -> Stack:
        for name, choices in (("spatial", SPATIAL), ("spectral", SPECTRAL)):
            if (choice := getattr(self, name)) not in choices:
                raise ValueError(f"{name} is one of {', '.join(choices)}, not {choice!r}.")
        if self.spatial == self.spectral == "none" and not self.own_features:
            raise ValueError("With all three branches switched off, the network has no input.")
        layers = [
            Layer(n_in, self.hidden, self.spatial, self.spectral, self.own_features)
            for n_in in [n_features] + [self.hidden] * (self.layers - 1)
        ]
        return Stack(layers, self.hidden, self.dropout)

    def _inputs(self, graph: Graph) -> GuidedInputs:
        data = GuidedInputs(graph, self.scaler_.transform(graph.features), self.device_)
        data.guidance = Guidance(data.adjacency, torch.rand(graph.n_nodes).to(self.device_), 0.5)
        return data

    def _feed_back(self, data: GuidedInputs, logits: Tensor, threshold: float) -> None:
        # Training labels are never written into ŷ: a node's label would reach its own filters.
        data.guidance = Guidance(data.adjacency, logits.sigmoid(), threshold)

    def _logits(self, data: GuidedInputs) -> Tensor:
        # Start from "everyone is normal", so that scores depend on neither chance nor node order.
        # A node taken for normal is filtered like one and tends to stay so, so ξ starts low and
        # rises to its fitted value. It can cycle, so the number of rounds is fixed.
        logits = torch.full_like(data.adjacency.degree, -torch.inf)
        rising = np.linspace(self.threshold_, min(self.threshold_, FIRST_XI), self.rounds - 1)[::-1]
        for xi in [self.threshold_, *rising]:
            self._feed_back(data, logits, xi)
            logits = self.network_(data)
        return logits
