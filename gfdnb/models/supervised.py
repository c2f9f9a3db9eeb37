"""The training loop that every supervised network shares."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Dropout, Positive, Weight, Whole
from gfdnb._utils.devices import require_memory
from gfdnb._utils.progress import progress
from gfdnb.graph import UNKNOWN, Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.metrics import auroc, average_precision, curves
from gfdnb.models.base import Classifier, with_settings

Criterion = Literal["auroc", "average_precision", "macro_f1", "loss"]
MAX_TRACKED = 1000


class Inputs:
    """What a network reads: scaled features and edges, on a device."""

    def __init__(self, graph: Graph, features: np.ndarray, device: torch.device | str = "cpu"):
        self.graph = graph
        self.x = torch.tensor(features, device=device)

    @cached_property
    def adjacency(self) -> ops.Adjacency:
        return ops.Adjacency(self.graph, self.x.device)


class Stack(nn.Module):
    """Layers one after another, then a linear map to one fraud logit a node."""

    def __init__(self, layers: Sequence[nn.Module], hidden: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, 1)

    def forward(self, data: Inputs) -> Tensor:
        h = data.x
        for layer in self.layers:
            h = self.dropout(layer(h, data))
        return self.output(h).squeeze(1)


class Target(NamedTuple):
    """The training nodes, their labels, and class weights that sum to 1."""

    nodes: Tensor
    labels: Tensor
    weights: Tensor

    @classmethod
    def of(cls, graph: Graph, nodes: np.ndarray, device: torch.device | str = "cpu") -> "Target":
        labels = torch.tensor(graph.labels[nodes], dtype=torch.float32, device=device)
        # A fraud weighs normals / frauds, which gives each class half of the total.
        weights = torch.where(labels == 1, 0.5 / labels.sum(), 0.5 / (1 - labels).sum())
        return cls(torch.tensor(nodes, dtype=torch.long, device=device), labels, weights)


def weighted_cross_entropy(logits: Tensor, target: Target) -> Tensor:
    return F.binary_cross_entropy_with_logits(
        logits.index_select(0, target.nodes), target.labels, target.weights, reduction="sum"
    )


@with_settings
class NeuralClassifier(Classifier):
    """Whole-graph training with Adam. The best validation epoch and its threshold are kept.

    A subclass writes `_network`: a module that maps `Inputs` to one fraud logit per node.

    Parameters
    ----------
    epochs, patience : train at most `epochs`, and stop `patience` epochs after the best one.
    select_by : the validation "auroc", "average_precision", "macro_f1" or "loss".
    scaling : how features are scaled; see `gfdnb.graph.scaling`.

    Attributes
    ----------
    history_ : a DataFrame with each epoch's loss, threshold and validation scores.
    best_epoch_, threshold_ : the epoch that was kept, and its best macro-F1 threshold.
    tracked_ : a DataFrame of fraud probabilities, epochs by (at most 1,000) validation nodes.
    """

    epochs: Whole = 200
    lr: Positive = 0.01
    weight_decay: Weight = 0.0
    hidden: Count = 32
    dropout: Dropout = 0.0
    patience: Count | None = 50
    select_by: Criterion = "average_precision"
    scaling: str = "standard"

    def _network(self, n_features: int) -> nn.Module:
        raise NotImplementedError

    def _inputs(self, graph: Graph) -> Inputs:
        return Inputs(graph, self.scaler_.transform(graph.features), self.device_)

    def _loss(self, logits: Tensor, data: Any, target: Target) -> Tensor:
        return weighted_cross_entropy(logits, target)

    def _optimizer(self) -> Any:
        return ops.Adam(self.network_.parameters(), self.lr, self.weight_decay)

    def _feed_back(self, data: Any, logits: Tensor, threshold: float) -> None:
        """Called after each epoch with its predictions, for a network that reads them."""

    def _fit(self, graph: Graph) -> Any:
        self._check_job(graph)
        self.scaler_ = make_scaler(self.scaling).fit(graph.features)
        self.network_ = self._network(graph.n_features).to(self.device_)
        labels = np.full(graph.n_nodes, UNKNOWN)
        labels[self.split_.train] = graph.labels[self.split_.train]
        self._train(graph, self._inputs(graph.with_labels(labels)))  # no validation label goes in

    def _train(self, graph: Graph, data: Inputs) -> None:
        network, optimizer = self.network_, self._optimizer()
        target = Target.of(graph, self.split_.train, self.device_)
        val_nodes = torch.tensor(self.split_.val, dtype=torch.long, device=self.device_)
        val_labels = graph.labels[self.split_.val]
        tracked = slice(None, None, 1 + (len(val_nodes) - 1) // MAX_TRACKED)
        rows, predictions = [], []
        best, best_weights = -np.inf, _snapshot(network)
        self.best_epoch_, self.threshold_ = 0, 0.5
        for epoch in progress(range(1, self.epochs + 1), type(self).__name__):
            optimizer.zero_grad()
            logits = network.train()(data)
            loss = self._loss(logits, data, target)
            loss.backward()
            # The weights are judged before the step, so one forward pass serves both purposes.
            with torch.no_grad():
                logits = network.eval()(data) if self.dropout else logits.detach()
                on_host = torch.cat([loss[None], logits[val_nodes]]).cpu().double()
            if not on_host.isfinite().all():
                raise FloatingPointError("Training diverged. Scale the features or lower lr.")
            probability = on_host[1:].sigmoid().numpy()
            threshold, macro_f1 = self._threshold(val_labels, probability)
            row = {"loss": on_host[0].item(), "threshold": threshold, "val_macro_f1": macro_f1}
            row |= validate(val_labels, probability)
            rows.append(row)
            predictions.append(probability[tracked].copy())
            quality = -row["val_loss"] if self.select_by == "loss" else row[f"val_{self.select_by}"]
            # A small validation set is soon ranked perfectly: keep the latest of equal epochs.
            if quality >= best:
                best, best_weights = quality, _snapshot(network)
                self.best_epoch_, self.threshold_ = epoch, threshold
            elif self.patience is not None and epoch - self.best_epoch_ >= self.patience:
                break
            optimizer.step()
            self._feed_back(data, logits, threshold)
        network.eval().load_state_dict(best_weights)
        epochs = pd.RangeIndex(1, len(rows) + 1, name="epoch")
        self.history_ = pd.DataFrame(rows, index=epochs)
        self.tracked_ = pd.DataFrame(predictions, index=epochs, columns=self.split_.val[tracked])

    def _threshold(self, labels: np.ndarray, probability: np.ndarray) -> tuple[float, float]:
        return curves.best_threshold(labels, probability)

    def _score(self, graph: Graph) -> np.ndarray:
        return probabilities(self._logits(self._inputs(graph)))

    def _logits(self, data: Any) -> Tensor:
        return self.network_(data)

    def _check_job(self, graph: Graph) -> None:
        # A step holds about 22 activations, 5 copies of the features and 60 bytes an edge.
        needed = 22 * 4 * self.hidden * graph.n_nodes + 5 * graph.features.nbytes
        advice = f"Use a narrower network, such as hidden={max(1, self.hidden // 3)}."
        job = f"{type(self).__name__} on {graph.name}"
        require_memory(needed + 60 * graph.n_edges, self.device_, job, advice)


def probabilities(logits: Tensor) -> np.ndarray:
    # In float32, confident predictions would all round to 1 and lose their order.
    return logits.cpu().double().sigmoid().numpy()


def validate(labels: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    is_fraud = labels == 1
    surprise = -np.log(np.where(is_fraud, probability, 1 - probability).clip(min=1e-12))
    return {
        "val_auroc": auroc(labels, probability),
        "val_average_precision": average_precision(labels, probability),
        "val_loss": (surprise[is_fraud].mean() + surprise[~is_fraud].mean()) / 2,
    }


def _snapshot(network: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
