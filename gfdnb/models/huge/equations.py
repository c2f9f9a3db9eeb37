"""HUGE as its paper prints it, in plain torch, with the paper's symbols and equation numbers.

"A Label-Free Heterophily-Guided Approach for Unsupervised Graph Fraud Detection".

X holds a row of features for each node, and A is the adjacency matrix: A[i, j] is 1 if j is a
neighbour of i. Every node has a neighbour. These matrices are nodes x nodes, so this page is for
reading and for small graphs; the tests hold the fast form equal to it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

EPSILON = 1e-6
LOG_GUARD = 1e-6  # the least similarity whose logarithm is taken


def mean_over(A: Tensor, values: Tensor) -> Tensor:
    """For each node i, the mean of values[i, j] over the nodes j that A marks."""
    return (A * values).sum(dim=1) / A.sum(dim=1).clamp(min=1)


def halo(X: Tensor, A: Tensor) -> Tensor:
    """h: the guide, which says how unlike its neighbours a node looks."""
    x_i, x_j = X[:, None], X[None, :]
    x_hat_i, x_hat_j = (x_i - x_j).abs() * x_i, (x_i - x_j).abs() * x_j
    scale = x_hat_i.square().sum(dim=2) + x_hat_j.square().sum(dim=2) + EPSILON
    of_edges = (x_hat_i - x_hat_j).norm(dim=2) / scale.sqrt()  # Eq. 2
    return mean_over(A, of_edges)  # Eq. 3


def dense(layer: Any, H: Tensor) -> Tensor:
    """One layer: multiply by its weights, add its bias, and bend the result."""
    return F.prelu(H @ layer.weight + layer.bias, layer.slope)


def mlp(network: Any, X: Tensor) -> Tensor:
    """E: each node's embedding, from its own features alone."""
    return dense(network.second, dense(network.first, X))


def cosines(E: Tensor) -> Tensor:
    """cos(e_i, e_j) for every two nodes."""
    unit = F.normalize(E, dim=1)
    return unit @ unit.T


def score(E: Tensor, A: Tensor) -> Tensor:
    """s: the local inconsistency, which is the fraud score."""
    return -mean_over(A, cosines(E))  # Eq. 4


def follow_guide(s: Tensor, h: Tensor) -> Tensor:
    """L+: of any two nodes, the one with more heterophily should have the higher score."""
    gap = s[:, None] - s[None, :]  # s_i - s_j
    return ((h[None, :] > h[:, None]) * gap + torch.log(1 + torch.exp(-gap))).mean()  # Eq. 5


def prefer_neighbors(E: Tensor, A: Tensor) -> Tensor:
    """L-: a node should be closer to its neighbours than to everyone else."""
    s, s_minus = score(E, A), score(E, 1 - A)  # Eq. 7
    return (s - s_minus + torch.log(1 + torch.exp(-(s - s_minus)))).mean()  # Eq. 6


def ranking_loss(E: Tensor, A: Tensor, h: Tensor) -> Tensor:
    return (follow_guide(score(E, A), h) + prefer_neighbors(E, A)) / 2  # Eq. 8


def gnn(network: Any, E: Tensor, A: Tensor) -> Tensor:
    """Ē: the embeddings after one graph convolution."""
    looped = A + torch.eye(len(A))
    degree = looped.sum(dim=1)
    return dense(network.convolution, looped / degree.outer(degree).sqrt() @ E)  # Eq. 9


def alignment_loss(E: Tensor, E_bar: Tensor, A: Tensor) -> Tensor:
    """The GNN's similarities teach the MLP's. `detach` is the paper's sg, the stop-gradient."""
    s = ((1 + cosines(E)) / 2).clamp(min=LOG_GUARD)
    s_bar = ((1 + cosines(E_bar)) / 2).clamp(min=LOG_GUARD).detach()
    return mean_over(A, s_bar * (s_bar.log() - s.log())).mean()  # Eq. 10


def objective(network: Any, X: Tensor, A: Tensor, h: Tensor, alpha: float) -> Tensor:
    E = mlp(network, X)
    E_bar = gnn(network, E, A)
    ranking = ranking_loss(E, A, h) + ranking_loss(E_bar, A, h)
    return ranking + alpha * alignment_loss(E, E_bar, A)  # Eq. 11
