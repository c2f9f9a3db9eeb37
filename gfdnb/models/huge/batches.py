"""The part of a graph that one training step of HUGE sees (Algorithm 1, lines 5 to 9)."""

from collections.abc import Iterator

import numpy as np
import torch

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.models.huge.ranking import rank_balance
from gfdnb.ops.layers import Features


def is_large(graph: Graph) -> bool:
    """Whether steps on sampled batches are quicker than steps on the whole graph."""
    return graph.n_nodes > 30_000 or graph.n_edges > 3_000_000


class Batch:
    """A graph whose first `size` nodes enter the losses; the others are only their neighbours.

    `heterophily` holds one value for each of those first nodes, and each has a neighbour.
    """

    def __init__(self, graph: Graph, heterophily: np.ndarray, device: torch.device | str = "cpu"):
        self.size = len(heterophily)
        self.features = Features(graph.features, device)
        self.adjacency = ops.Adjacency(graph, device)
        self.balance = torch.tensor(rank_balance(heterophily), dtype=torch.float32, device=device)
        # Eq. 10 is a mean over nodes of a mean over neighbours, so an edge counts from both ends.
        share = 1 / (self.size * self.adjacency.degree)
        share[self.size :] = 0
        pairs = self.adjacency.pairs
        self.pair_weights = ops.at_centers(pairs, share) + ops.at_neighbors(pairs, share)


def mini_batches(
    graph: Graph,
    heterophily: np.ndarray,
    size: int,
    max_neighbors: int | None,
    random: np.random.Generator,
    device: torch.device,
) -> Iterator[Batch]:
    """One epoch: random batches, each with its neighbours and the edges among them all."""
    order = random.permutation(graph.n_nodes)
    for start in range(0, graph.n_nodes, size):
        centers = order[start : start + size]
        others = np.setdiff1d(sample_neighbors(graph, centers, max_neighbors, random), centers)
        yield Batch(graph.subgraph(np.r_[centers, others]), heterophily[centers], device)


def sample_neighbors(
    graph: Graph, nodes: np.ndarray, limit: int | None, random: np.random.Generator
) -> np.ndarray:
    """The neighbours of `nodes`, end to end. A node with more than `limit` draws that many."""
    degree = graph.indptr[nodes + 1] - graph.indptr[nodes]
    count = degree if limit is None else np.minimum(degree, limit)
    owner = np.repeat(np.arange(len(nodes)), count)
    slot = np.arange(len(owner)) - (count.cumsum() - count)[owner]
    slot = np.where((count < degree)[owner], random.integers(degree[owner]), slot)
    return graph.indices[graph.indptr[nodes][owner] + slot]
