"""DOMINANT: a node is suspicious if an autoencoder cannot rebuild its features and edges.

Ding, Li, Bhanushali and Liu, "Deep Anomaly Detection on Attributed Networks", SDM 2019.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Dropout, Positive, Share
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.label_free import (
    Convolution,
    LabelFreeNetwork,
    descend,
    reconstruction_error,
)


class Autoencoder(nn.Module):
    """Five graph convolutions: two encode, two rebuild the features and one the edges."""

    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.encode1, self.encode2 = Convolution(n_features, hidden), Convolution(hidden, hidden)
        self.decode1, self.decode2 = Convolution(hidden, hidden), Convolution(hidden, n_features)
        self.structure = Convolution(hidden, hidden)
        for parameter in self.parameters():
            limit = parameter.shape[-1] ** -0.5
            nn.init.uniform_(parameter, -limit, limit)

    def forward(
        self, adjacency: ops.Adjacency, propagated: Tensor, dropout: float = 0
    ) -> tuple[Tensor, Tensor]:
        """From P X, the rebuilt features and the G whose G Gᵀ is the rebuilt adjacency matrix."""

        def activate(x: Tensor) -> Tensor:
            if dropout:  # faster on a CPU than torch's own dropout
                x = x * torch.rand_like(x).ge_(dropout).div_(1 - dropout)
            return x.relu()

        propagate = partial(ops.propagate, adjacency)
        code = self.encode2(activate(self.encode1.transform(propagated)), propagate).relu()
        shared = propagate(code)  # both decoders start with this product
        rebuilt = self.decode2(activate(self.decode1.transform(shared)), propagate).relu()
        return rebuilt, activate(self.structure.transform(shared))


@with_settings
class DOMINANT(LabelFreeNetwork):
    """Scores a node by its reconstruction error. The settings are the authors'.

    Parameters
    ----------
    alpha : the weight of the features' error; the edges' error gets the rest.
    dropout : the share of activations dropped in training.
    """

    lr: Positive = 5e-3
    alpha: Share = 0.8
    dropout: Dropout = 0.3

    def _network(self, n_features: int) -> Autoencoder:
        return Autoencoder(n_features, self.hidden)

    def _train(self, graph: Graph) -> None:
        inputs, optimizer = self._inputs(graph), ops.Adam(self.network_.parameters(), self.lr)
        for _ in progress(range(self.epochs), "DOMINANT"):
            descend(optimizer, self._errors(*inputs, self.dropout).mean())

    def _suspicion(self, graph: Graph) -> np.ndarray:
        return self._errors(*self._inputs(graph), 0).cpu().numpy()

    def _inputs(self, graph: Graph) -> tuple[ops.Adjacency, Tensor, Tensor]:
        adjacency = ops.Adjacency(graph, self.device_, loops=True)
        features = torch.tensor(graph.features, device=self.device_)
        return adjacency, features, ops.propagate(adjacency, features)

    def _errors(
        self, adjacency: ops.Adjacency, features: Tensor, propagated: Tensor, dropout: float
    ) -> Tensor:
        rebuilt, g = self.network_(adjacency, propagated, dropout)
        return reconstruction_error(adjacency, features, rebuilt, g, self.alpha)
