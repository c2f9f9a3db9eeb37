"""TAM: make neighbours alike on graphs whose longest edges are cut, and see who stays unlike.

Qiao and Pang, "Truncated Affinity Maximization: One-class Homophily Modeling for Graph Anomaly
Detection", NeurIPS 2023.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Positive, Weight, Whole
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.heterophily import edge_heterophily, fill_isolated
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.label_free import LabelFreeNetwork
from gfdnb.ops.layers import Dense, affine, prelu


def surviving(edges: np.ndarray, lengths: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Which edges outlive one truncation, given a uniform draw from [0, 1) for each node.

    A node's limit lies between the mean length and its longest edge. An edge is cut if it is
    longer than the limits at both its ends.
    """
    positive = lengths[lengths > 0]
    # Rounding can put the mean of equal lengths below them all, which would cut every edge.
    mean = max(positive.mean(), positive.min()) if positive.size else 0
    longest = np.zeros(len(draws), dtype=lengths.dtype)
    for ends in edges.T:
        np.maximum.at(longest, ends, lengths)
    limit = mean + draws * np.maximum(longest - mean, 0)
    return (lengths <= limit[edges[:, 0]]) | (lengths <= limit[edges[:, 1]])


def truncations(graph: Graph, chains: int, cuts: int, seed: int) -> Iterator[Graph]:
    """Each chain starts from the whole graph, and yields it after each of its cuts."""
    random = np.random.default_rng(seed)
    whole = graph.edges, edge_heterophily(graph, "euclidean")
    for _ in range(chains):
        edges, lengths = whole
        for _ in range(cuts):
            kept = surviving(edges, lengths, random.random(graph.n_nodes))
            edges, lengths = edges[kept], lengths[kept]
            yield Graph.from_edges(edges, graph.features)


def mean_cosines(adjacency: ops.Adjacency, embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """A node's mean cosine with its neighbours and itself (its affinity), and with the rest."""
    _, with_neighbors, with_all = ops.cosines(adjacency, embeddings)
    near = with_neighbors + (embeddings.detach().norm(dim=1) > 1e-12)  # cos(e, e), 0 if e is 0
    n_near = adjacency.degree + 1
    return near / n_near, (with_all - near) / (adjacency.n_nodes - n_near).clamp(min=1)


class Member(nn.Module):
    """One network of the ensemble: two graph convolutions, and the regulariser's projection."""

    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.first, self.second = Dense(n_features, 2 * hidden), Dense(2 * hidden, hidden)
        self.projection = nn.Linear(hidden, 2 * hidden, bias=False)

    def forward(self, truncated: ops.Adjacency, propagated: Tensor) -> Tensor:
        """The embeddings, from P X. The second layer narrows first and propagates after."""
        narrow = affine(self.first(propagated), self.second.weight)
        return prelu(ops.propagate(truncated, narrow) + self.second.bias, self.second.slope)


@with_settings
class TAM(LabelFreeNetwork):
    """Scores a node by its low affinity with its neighbours, averaged over an ensemble.

    The defaults are the authors' for Amazon and YelpChi, but for a tenth of their 500 epochs at
    ten times their rate of 1e-5.

    Parameters
    ----------
    chains, cuts : T and K. There is one network for each cut of each chain.
    regularization : λ, the weight of the similarity to non-neighbours.
    accumulate : give Adam the sum of all gradients so far, as the authors' code does.
    """

    epochs: Whole = 50
    lr: Positive = 1e-4
    hidden: Count = 128
    scaling: str = "rows"
    chains: Count = 3
    cuts: Count = 4
    regularization: Weight = 0.0
    accumulate: bool = True

    def loss(self, member: Member, adjacency: ops.Adjacency, embeddings: Tensor) -> Tensor:
        loss = -mean_cosines(adjacency, embeddings)[0].sum()
        if self.regularization:
            _, with_others = mean_cosines(adjacency, member.projection(embeddings))
            loss = loss + self.regularization * with_others.sum()
        return loss

    def _network(self, n_features: int) -> nn.ModuleList:
        size = self.chains * self.cuts
        return nn.ModuleList(Member(n_features, self.hidden) for _ in range(size))

    def _train(self, graph: Graph) -> None:
        adjacency = ops.Adjacency(graph, self.device_)  # affinity is measured on the whole graph
        for member, *inputs in progress(self._members(graph), "TAM", len(self.network_)):
            optimizer = ops.Adam(member.parameters(), self.lr)
            for _ in range(self.epochs):
                if not self.accumulate:
                    optimizer.zero_grad()
                self.loss(member, adjacency, member(*inputs)).backward()
                optimizer.step()

    def _suspicion(self, graph: Graph) -> np.ndarray:
        if not graph.n_edges:
            return np.zeros(graph.n_nodes)
        adjacency = ops.Adjacency(graph, self.device_)
        affinities = [
            mean_cosines(adjacency, member(*inputs))[0] for member, *inputs in self._members(graph)
        ]
        affinity = fill_isolated(graph, torch.stack(affinities).double().mean(dim=0).cpu().numpy())
        return 1 - (affinity - affinity.min()) / (np.ptp(affinity) or 1)

    def _members(self, graph: Graph) -> Iterator[tuple[Member, ops.Adjacency, Tensor]]:
        """Each network with its truncated graph and P X. The seed gives the same cuts each time."""
        features = torch.tensor(graph.features, device=self.device_)
        graphs = truncations(graph, self.chains, self.cuts, self.seed)
        for member, cut in zip(self.network_, graphs, strict=True):
            truncated = ops.Adjacency(cut, self.device_, loops=True)
            yield member, truncated, ops.propagate(truncated, features)
