"""ADA-GAD: pretrain encoders on graphs made less anomalous, then rebuild the real one.

He, Xu, Jiang, Wang and Huang, "ADA-GAD: Anomaly-Denoised Autoencoders for Graph Anomaly
Detection", AAAI 2024. Every adjacency here has self-loops.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil, cos, log, pi

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb import ops
from gfdnb._utils.checks import Count, Share, Whole
from gfdnb._utils.progress import progress
from gfdnb.graph import Graph
from gfdnb.models.base import with_settings
from gfdnb.models.baselines.edge_products import edge_dot
from gfdnb.models.baselines.label_free import (
    Convolution,
    LabelFreeNetwork,
    descend,
    reconstruction_error,
)

CORRUPTED_SHARE = 0.01
WALKS, WALK_LENGTH = 3, 3
PROBED_SHARE = 0.1  # random pairs that the edge-level loss also checks, as a share of the entries
WEIGHT_DECAY = 2e-4
GUARD = 1e-6


def roughness(adjacency: ops.Adjacency, values: Tensor, kept: Tensor) -> Tensor:
    """G: vᵀ(D - A)v / vᵀv for v = `values`, plus the same for the degrees. A is 1 where `kept`."""
    degree = ops.row_sum(adjacency, kept)
    v = torch.stack([values, degree], dim=1)
    laplacian_v = degree[:, None] * v - adjacency.multiply(v, kept)
    return ((v * laplacian_v).sum(dim=0) / v.square().sum(dim=0).clamp(min=1e-30)).sum()


def smoothest(candidates: Iterator[tuple[Tensor, Tensor]]) -> Tensor:
    """Of pairs (G, corruption), the corruption with the lowest G, chosen on the device."""
    lowest, best = next(candidates)
    for level, candidate in candidates:
        lowest, best = lowest.minimum(level), torch.where(level < lowest, candidate, best)
    return best


def draw_sources(adjacency: ops.Adjacency) -> Tensor:
    """Whose features each node shows: mostly its own, else another's or (as n) the token."""
    n, device = adjacency.n_nodes, adjacency.device
    chosen = torch.randperm(n, device=device)[: ceil(CORRUPTED_SHARE * n)]
    swapped = chosen[: len(chosen) // 2]
    sources = torch.arange(n, device=device).index_fill_(0, chosen, n)
    return sources.index_copy_(0, swapped, torch.randint_like(swapped, n))


def draw_entries(adjacency: ops.Adjacency) -> Tensor:
    n_entries = len(adjacency.indices)
    return torch.randint(n_entries, (ceil(CORRUPTED_SHARE * n_entries),), device=adjacency.device)


def draw_walks(adjacency: ops.Adjacency) -> Tensor:
    """The entries that short random walks pass along, from the centres of random entries."""
    nodes, walked = adjacency.rows[draw_entries(adjacency)].repeat(WALKS), []
    for _ in range(WALK_LENGTH):
        degree = adjacency.degree.index_select(0, nodes)
        step = (torch.rand_like(degree) * degree).minimum(degree - 1).int()
        walked.append(adjacency.indptr.index_select(0, nodes) + step)
        nodes = adjacency.indices.index_select(0, walked[-1])
    return torch.cat(walked).long()


def neighborhood_entropy(adjacency: ops.Adjacency, errors: Tensor) -> Tensor:
    """The entropy of p_ij ∝ sqrt(e_j [j is i's neighbour] + GUARD) over all nodes j.

    Every non-neighbour has the same mass, so together they are one term.
    """
    mass, far_mass = (errors + GUARD).sqrt(), GUARD**0.5
    near, near_logs = ops.neighbor_sum(adjacency, torch.stack([mass, mass * mass.log()], 1)).T
    far = (adjacency.n_nodes - adjacency.degree) * far_mass
    return (near + far).log() - (near_logs + far * log(far_mass)) / (near + far)


class Autoencoder(nn.Module):
    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.encoder = Convolution(n_features, hidden)
        self.bridge = nn.Linear(hidden, hidden, bias=False)
        self.decoder = Convolution(hidden, n_features)
        self.token = nn.Parameter(torch.zeros(1, n_features))

    def forward(self, x: Tensor, propagate: Callable[[Tensor], Tensor]) -> Tensor:
        return self.decoder(self.bridge(self.encoder(x, propagate)), propagate)


class Decoder(nn.Module):
    """Mixes the three encoders' outputs, channel by channel, and rebuilds features and edges."""

    def __init__(self, n_features: int, hidden: int) -> None:
        super().__init__()
        self.attention = nn.Linear(3 * hidden, 3 * hidden)
        self.features = Convolution(hidden, n_features)
        self.structure = Convolution(hidden, n_features)

    def forward(self, adjacency: ops.Adjacency, codes: Tensor) -> tuple[Tensor, Tensor]:
        """`codes` is (nodes, 3, hidden)."""
        weights = self.attention(codes.flatten(start_dim=1)).view_as(codes).softmax(dim=1)
        shared = ops.propagate(adjacency, (weights * codes).sum(dim=1))
        return self.features.transform(shared), self.structure.transform(shared)


@with_settings
class ADAGAD(LabelFreeNetwork):
    """Scores a node by its reconstruction error, less the entropy of its neighbours' errors.

    The settings are the authors' for Reddit.

    Parameters
    ----------
    epochs, lr : of each stage.
    alpha : the weight of the features' error; the edges' error gets the rest.
    entropy_weight : w, the weight of the entropy in the loss and the score.
    candidates : corruptions drawn in each epoch of pretraining, of which the smoothest is used.
    """

    epochs: Whole = 20
    hidden: Count = 32
    alpha: Share = 0.9
    entropy_weight: float = -1.0
    candidates: Count = 30

    def _network(self, n_features: int) -> nn.ModuleDict:
        levels = {name: Autoencoder(n_features, self.hidden) for name in ("node", "edge", "walk")}
        return nn.ModuleDict({**levels, "decoder": Decoder(n_features, self.hidden)})

    def _train(self, graph: Graph) -> None:
        adjacency, features = self._inputs(graph)
        losses: dict[str, Callable[..., Tensor]] = {
            "node": self._node_loss,
            "edge": partial(self._edge_loss, draw=draw_entries, probes=self._probes(graph)),
            "walk": partial(self._edge_loss, draw=draw_walks, probes=None),
        }
        for level, loss in losses.items():
            optimizer = ops.Adam(self.network_[level].parameters(), self.lr, WEIGHT_DECAY)
            for epoch in progress(range(self.epochs), f"ADA-GAD, {level} level"):
                optimizer.settings["lr"] = self.lr * (1 + cos(pi * epoch / self.epochs)) / 2
                descend(optimizer, loss(self.network_[level], adjacency, features))
        codes = self._encode(adjacency, features).detach()  # the encoders are now frozen
        optimizer = ops.Adam(self.network_.decoder.parameters(), self.lr)
        for _ in progress(range(self.epochs), "ADA-GAD, decoder"):
            descend(optimizer, self._errors(adjacency, features, codes).mean())

    def _node_loss(self, network: Autoencoder, adjacency: ops.Adjacency, x: Tensor) -> Tensor:
        """Rebuild every node's features, when a few nodes show others' or the token."""
        rows = torch.cat([x, network.token])
        sums, kept = rows.detach().sum(dim=1), x.new_ones(len(adjacency.indices))
        drawn = (draw_sources(adjacency) for _ in range(self.candidates))
        sources = smoothest((roughness(adjacency, sums[s], kept), s) for s in drawn)
        shown = rows.index_select(0, sources)
        return F.mse_loss(network(shown, partial(ops.propagate, adjacency)), x)

    def _edge_loss(
        self,
        network: Autoencoder,
        adjacency: ops.Adjacency,
        x: Tensor,
        draw: Callable[[ops.Adjacency], Tensor],
        probes: tuple[ops.Adjacency, Tensor] | None,
    ) -> Tensor:
        """Rebuild the entries that `draw` drops, and those of `probes`."""
        sums, is_loop = x.sum(dim=1), (adjacency.rows == adjacency.indices).float()

        def without(dropped: Tensor) -> Tensor:
            return torch.ones_like(is_loop).index_copy_(0, dropped, is_loop[dropped])

        drawn = (draw(adjacency) for _ in range(self.candidates))
        kept = without(smoothest((roughness(adjacency, sums, without(d)), d) for d in drawn))
        scale = ops.row_sum(adjacency, kept).rsqrt()
        weights = kept * ops.at_centers(adjacency, scale) * ops.at_neighbors(adjacency, scale)
        g = network(x, partial(ops.neighbor_sum, adjacency, weights=weights))
        loss = (1 - kept) @ (edge_dot(adjacency, g, g) - 1).square()
        if probes:
            pairs, is_edge = probes
            loss = loss + (edge_dot(pairs, g, g) - is_edge).square().sum()
        return loss / adjacency.n_nodes**2

    def _probes(self, graph: Graph) -> tuple[ops.Adjacency, Tensor]:
        """A fixed set of random pairs, and whether each of its entries is an edge."""
        n, random = graph.n_nodes, np.random.default_rng(self.seed)
        one = random.integers(n, size=ceil(PROBED_SHARE * (graph.n_edges + n / 2)))
        other = (one + random.integers(1, n, size=len(one))) % n
        pairs = Graph.from_edges(np.column_stack([one, other]), graph.features)
        is_edge = graph.to_scipy()[pairs.to_scipy().nonzero()]
        return ops.Adjacency(pairs, self.device_), torch.tensor(is_edge, device=self.device_)

    def _suspicion(self, graph: Graph) -> np.ndarray:
        adjacency, features = self._inputs(graph)
        return self._errors(adjacency, features, self._encode(adjacency, features)).cpu().numpy()

    def _inputs(self, graph: Graph) -> tuple[ops.Adjacency, Tensor]:
        features = torch.tensor(graph.features, device=self.device_)
        return ops.Adjacency(graph, self.device_, loops=True), features

    def _encode(self, adjacency: ops.Adjacency, features: Tensor) -> Tensor:
        propagated = ops.propagate(adjacency, features)
        levels = self.network_.node, self.network_.edge, self.network_.walk
        return torch.stack([level.encoder.transform(propagated) for level in levels], dim=1)

    def _errors(self, adjacency: ops.Adjacency, features: Tensor, codes: Tensor) -> Tensor:
        rebuilt, g = self.network_.decoder(adjacency, codes)
        errors = reconstruction_error(adjacency, features, rebuilt, g, self.alpha)
        return errors + self.entropy_weight * neighborhood_entropy(adjacency, errors)
