"""NAAST-GNN as a detector: feed its predictions back while it trains, and when it scores."""

from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gfdnb import ops
from gfdnb._utils.checks import Count, Weight, Whole
from gfdnb.graph import Graph
from gfdnb.metrics import curves
from gfdnb.models.base import with_settings
from gfdnb.models.naast.layer import Guidance, GuidedInputs, Layer
from gfdnb.models.reasons import Assessment, contributions
from gfdnb.models.supervised import Criterion, NeuralClassifier, Stack, probabilities, validate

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
FIRST_XI = 0.25  # where ξ starts when scoring
XI_GRID = np.arange(1, 20) / 20  # 0.05 to 0.95, as in BWGNN, whose search the paper follows
SOURCE_OF_BRANCH = {"own": "own", "spatial": "neighbors", "spectral": "contrast"}
PAPER_GRID = {"lr": [5e-4, 1e-3, 5e-3, 1e-2], "weight_decay": [1e-3, 1e-4, 1e-5]}


class Inspection(NamedTuple):
    """What the first layer did in the last round of scoring."""

    nodes: pd.DataFrame  # probability, y_hat (the round before), fraud_share (ND_v1), q
    edges: pd.DataFrame  # center, neighbor, alpha: both directions of each edge


@with_settings
class NAAST(NeuralClassifier):
    """NAAST-GNN. `VARIANTS` holds the settings of the ablations, and `PAPER_GRID` the paper's grid.

    Parameters
    ----------
    spatial : edge weights: "adaptive" (NAA), "uniform", "gat", or "none" for no such branch.
    spectral : the filter: "tuned" (ST), "low", "high", or "none" for no such branch.
    own_features : add a branch for the node itself. The paper's equations have none.
    rounds : forward passes when scoring, each guided by the one before.

    The other settings and attributes are `NeuralClassifier`'s. `xi_` is the kept epoch's ξ, and
    `threshold_` is chosen afterwards, on the validation nodes as scoring leaves them.
    """

    epochs: Whole = 300
    weight_decay: Weight = 1e-3
    select_by: Criterion = "auroc"
    scaling: str = "normal"
    layers: Count = 2
    spatial: Literal["adaptive", "uniform", "gat", "none"] = "adaptive"
    spectral: Literal["tuned", "low", "high", "none"] = "tuned"
    own_features: bool = True
    rounds: Count = 5

    def inspect(self, graph: Graph) -> Inspection:
        """Edge weights, predicted neighbourhood distributions and the filter mix on `graph`."""
        with self._scoring(graph) as unlabelled:
            data = self._inputs(unlabelled)
            probability = self._logits(data).cpu().double().sigmoid()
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

    def _threshold(self, labels: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
        quality = curves.macro_f1(labels, probability >= XI_GRID[:, None])
        ties = np.flatnonzero(quality == quality.max())
        best = ties[len(ties) // 2]  # the middle one leaves the most room on either side
        return float(XI_GRID[best]), float(quality[best])

    def _fit(self, graph: Graph) -> Assessment:
        super()._fit(graph)
        self.xi_, val = self.threshold_, self.split_.val
        labels, unlabelled = graph.labels[val], graph.with_labels(None)

        @torch.no_grad()
        def scored(suspects_all: bool) -> tuple[Assessment, dict[str, float]]:
            self.suspects_all_ = suspects_all
            found = self._assess(unlabelled)
            return found, validate(labels, found.scores[val])

        # A network that leans on its own suspicions may never leave "everyone is normal".
        found, trusting = scored(False)
        if self.epochs and trusting["val_loss"] > 2 * self.history_.val_loss[self.best_epoch_]:
            other, wary = scored(True)
            ranks_as_well = wary["val_average_precision"] >= trusting["val_average_precision"]
            self.suspects_all_ = bool(ranks_as_well and 2 * wary["val_loss"] < trusting["val_loss"])
            found = other if self.suspects_all_ else found
        self.threshold_, _ = curves.best_threshold(labels, found.scores[val])
        return found

    def _assess(self, graph: Graph, work: Assessment | None = None) -> Assessment:
        if work:
            return work
        data = self._inputs(graph)
        return Assessment(probabilities(self._logits(data)), partial(self._explain, data))

    def _logits(self, data: GuidedInputs) -> Tensor:
        # Start from "everyone is normal", so that scores depend on neither chance nor node order.
        # A node taken for normal is filtered like one and tends to stay so, so ξ starts low and
        # rises to its fitted value. It can cycle, so the number of rounds is fixed.
        self._feed_back(data, torch.full_like(data.adjacency.degree, -torch.inf), self.xi_)
        first_xi = min(self.xi_, FIRST_XI)
        if self.suspects_all_:  # or filter each node as a lone fraud, and let the suspicion fade
            data.guidance.low_pass_share.zero_()
            first_xi = self.xi_
        logits = self.network_(data)
        for xi in np.linspace(self.xi_, first_xi, self.rounds - 1)[::-1]:
            self._feed_back(data, logits, xi)
            logits = self.network_(data)
        return logits

    def _explain(self, data: GuidedInputs, nodes: np.ndarray) -> pd.DataFrame:
        """Gradient times input for what each layer gathered, with the rest of the graph fixed."""
        network: Any = self.network_
        everyone, gathered = data.x, []
        for layer in network.layers:
            branches = layer.gather(everyone, data)
            gathered.append({name: branches[name][nodes].requires_grad_() for name in layer.maps})
            everyone = layer.combine(branches)
        with torch.enable_grad():
            own: dict[str, Any] = {}
            for layer, branches in zip(network.layers, gathered, strict=True):
                own = {"own": layer.combine(branches | own)}
            inputs = [value for branches in gathered for value in branches.values()]
            logits = network.output(own["own"]).sum()
            gradients = torch.autograd.grad(logits, inputs, materialize_grads=True)
        parts = [(g * x.detach()).cpu().numpy() for g, x in zip(gradients, inputs, strict=True)]
        first = {SOURCE_OF_BRANCH[name]: parts.pop(0) for name in gathered[0]}
        later = sum((part.sum(axis=1) for part in parts), np.zeros(len(nodes)))
        return contributions(data.graph, nodes, {"suspects_nearby": later}, **first)
