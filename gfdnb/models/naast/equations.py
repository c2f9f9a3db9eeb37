"""NAAST-GNN as its paper describes it, in plain torch, with the paper's symbols.

"NAAST-GNN: Neighborhood Adaptive Aggregation and Spectral Tuning for Graph Anomaly Detection".

Our copy has lost its equations, so these are rebuilt from the prose, and numbered by counting the
gaps from the one that the text names, Eq. 5. A[v, u] is 1 if u is a neighbour of the centre v, ŷ is
the previous epoch's fraud probability, and ξ the threshold between the classes. The matrices are
nodes x nodes, so this page is for reading; the tests hold the fast form equal to it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def edge_weights(A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """α: a centre listens most to the neighbours that are likely to be of its own class."""
    y_v, y_u = y_hat[:, None], y_hat[None, :]
    w = torch.where(y_v >= xi, y_v * y_u, (1 - y_v) * (1 - y_u))  # Eq. 4
    return F.normalize(A * w.exp(), p=1, dim=1)  # Eq. 5: a softmax over the neighbours


def spatial_branch(H: Tensor, A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """Neighbourhood adaptive aggregation."""
    return edge_weights(A, y_hat, xi) @ H  # Eq. 6


def low_pass_share(A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """q: the share of a centre's neighbours that are predicted to be of its own class."""
    is_fraud, degree = y_hat >= xi, A.sum(dim=1)
    ND_1 = torch.where(degree > 0, (A * is_fraud).sum(dim=1) / degree, 0.5)  # Eq. 7
    return torch.where(is_fraud, ND_1, 1 - ND_1)


def spectral_branch(H: Tensor, A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """Spectral tuning: smooth a node among its own kind, and set it off from strangers."""
    degree, identity = A.sum(dim=1).clamp(min=1), torch.eye(len(A))
    L = identity - A / degree.outer(degree).sqrt()  # the normalised Laplacian
    q = low_pass_share(A, y_hat, xi)[:, None]
    return q * ((identity - L) @ H) + (1 - q) * (L @ H)  # Eq. 8


def layer(weights: Any, H: Tensor, A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """The next layer's H. Each branch has a learnt matrix; the own branch is our addition."""
    branches = {
        "spatial": spatial_branch(H, A, y_hat, xi),
        "spectral": spectral_branch(H, A, y_hat, xi),
        "own": H,
    }
    joined = torch.cat([W(branches[name]) for name, W in weights.maps.items()], dim=1)
    return F.relu(weights.mix(joined))  # Eq. 9


def predict(network: Any, X: Tensor, A: Tensor, y_hat: Tensor, xi: float) -> Tensor:
    """This epoch's ŷ, which guides the next."""
    H = X
    for weights in network.layers:
        H = layer(weights, H, A, y_hat, xi)
    return torch.sigmoid(network.output(H)).squeeze(1)  # Eq. 10


def loss(y_hat: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy over the training nodes, in which a fraud counts γ times."""
    gamma = (y == 0).sum() / (y == 1).sum()
    surprise = -(gamma * y * y_hat.log() + (1 - y) * (1 - y_hat).log())  # Eq. 11
    return surprise.sum() / (gamma * y + 1 - y).sum()
