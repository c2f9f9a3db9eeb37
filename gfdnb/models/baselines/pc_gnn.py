"""PC-GNN: *pick* a balanced sample of nodes to learn from, and *choose* neighbours like them.

Two nodes are alike when a linear classifier gives them nearly the same logit u.
docs/supervised-baselines.md has the citation and every departure.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Weight
from gfdnb.graph import FRAUD, Graph
from gfdnb.models.base import with_settings
from gfdnb.models.supervised import Inputs, NeuralClassifier, Target

SIMILARITY_WEIGHT = 2  # of the linear classifier's loss
KEEP_ALL_UP_TO = 3  # a neighbourhood as small as this is not halved


def nearest(adjacency: ops.Adjacency, u: Tensor, n_kept: Tensor) -> Tensor:
    """For each entry: is the neighbour among its centre's `n_kept` nearest, or tied with them?"""
    distance = (ops.at_centers(adjacency, u) - ops.at_neighbors(adjacency, u)).abs_()
    # Floats that are not negative sort as their bits do, so one sort orders every neighbourhood.
    keys = adjacency.rows.long() << 32 | distance.view(torch.int32)
    farthest_kept = keys.sort().values[adjacency.indptr[:-1] + n_kept - 1]
    return keys <= ops.at_centers(adjacency, farthest_kept)


def nearer_half(adjacency: ops.Adjacency, u: Tensor) -> Tensor:
    size = adjacency.indptr.diff()
    return nearest(adjacency, u, torch.where(size <= KEEP_ALL_UP_TO, size, (size + 1) // 2))


def nearest_window(rising: Tensor, count: Tensor) -> Tensor:
    """For each of the sorted values, where the run of its `count` nearest values starts."""
    low, high = torch.zeros_like(count), len(rising) - count
    for _ in range(len(rising).bit_length()):  # one bisection for all the values at once
        middle = (low + high) // 2
        first, beyond = rising[torch.stack([middle, middle + count]).clamp(max=len(rising) - 1)]
        slides_right = (middle < high) & (beyond - rising < rising - first)
        low = torch.where(slides_right, middle + 1, low)
        high = torch.where(slides_right, high, middle)
    return low


def chosen_mean(
    adjacency: ops.Adjacency, x: Tensor, u: Tensor, frauds: Tensor, oversampling: float
) -> Tensor:
    """The mean of x over the nearer half of each neighbourhood.

    Each of `frauds` also takes in the nearest of `frauds`, whether they are its neighbours or not.
    """
    is_kept = nearer_half(adjacency, u)
    rising, order = u[frauds].sort()
    frauds = frauds[order]
    count = (oversampling * (adjacency.degree[frauds] / 2).ceil()).long().clamp(max=len(frauds))
    first = nearest_window(rising, count)

    # A fraud that is in the window and is a kept neighbour too must count once.
    rank, start, stop = torch.full((3, len(u)), -1, dtype=torch.int32, device=u.device)
    rank[frauds] = torch.arange(len(frauds), dtype=torch.int32, device=u.device)
    start[frauds], stop[frauds] = first.int(), (first + count).int()
    rank = ops.at_neighbors(adjacency, rank)
    is_kept &= (rank < ops.at_centers(adjacency, start)) | (rank >= ops.at_centers(adjacency, stop))

    weights = is_kept.to(x.dtype)
    total, size = adjacency.multiply(x, weights), ops.row_sum(adjacency, weights)
    running = F.pad(x[frauds].double().cumsum(0), (0, 0, 1, 0))
    total[frauds] += (running[first + count] - running[first]).to(x.dtype)
    size[frauds] += count
    return total / size[:, None]


def pick(target: Target, degree: Tensor) -> Tensor:
    """Positions in `target`: twice as many as it has frauds, which are favoured, as are hubs."""
    n_frauds = int(target.labels.sum())
    frequency = torch.where(target.labels == 1, n_frauds, len(target.nodes))
    return torch.multinomial(degree[target.nodes] / frequency, 2 * n_frauds, replacement=True)


class ChoiceInputs(Inputs):
    frauds: Tensor  # the training frauds while fitting, and none when scoring
    u: Tensor  # from the latest forward pass


class Network(nn.Module):
    def __init__(self, n_in: int, hidden: int, dropout: float, oversampling: float) -> None:
        super().__init__()
        self.oversampling = oversampling
        self.similarity = nn.Linear(n_in, 1)
        self.aggregate = nn.Linear(2 * n_in, hidden)
        self.combine = nn.Linear(n_in + hidden, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, 1)

    def forward(self, data: ChoiceInputs) -> Tensor:
        x, adjacency = data.x, data.adjacency.with_loops
        data.u = self.similarity(x).squeeze(1)
        chosen = chosen_mean(adjacency, x, data.u.detach(), data.frauds, self.oversampling)
        h = self.aggregate(torch.cat([x, chosen], dim=1)).relu()
        z = self.combine(torch.cat([x, h], dim=1)).relu()
        return self.output(self.dropout(z)).squeeze(1)


@with_settings
class PCGNN(NeuralClassifier):
    """PC-GNN (Liu and others, WWW 2021), for one relation.

    Parameters
    ----------
    oversampling : the other training frauds that a training fraud takes in, for each neighbour
        that it keeps.

    The other settings and the attributes are `NeuralClassifier`'s.
    """

    weight_decay: Weight = 1e-3
    scaling: str = "normal"
    oversampling: Weight = 0.5

    def _network(self, n_features: int) -> Network:
        return Network(n_features, self.hidden, self.dropout, self.oversampling)

    def _inputs(self, graph: Graph) -> ChoiceInputs:
        data = ChoiceInputs(graph, self.scaler_.transform(graph.features), self.device_)
        # Only fitting sees labels. With one layer, a label reaches no node's logit but its own.
        frauds = np.intersect1d(np.flatnonzero(graph.labels == FRAUD), self.split_.train)
        data.frauds = torch.tensor(frauds, dtype=torch.long, device=self.device_)
        return data

    def _loss(self, logits: Tensor, data: ChoiceInputs, target: Target) -> Tensor:
        picked = pick(target, data.adjacency.with_loops.degree)
        nodes, labels = target.nodes[picked], target.labels[picked]
        of_network = F.binary_cross_entropy_with_logits(logits.index_select(0, nodes), labels)
        of_similarity = F.binary_cross_entropy_with_logits(data.u.index_select(0, nodes), labels)
        return of_network + SIMILARITY_WEIGHT * of_similarity
