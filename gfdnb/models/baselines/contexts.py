"""The four-node contexts that CoLA, ANEMONE and GRADATE contrast, drawn for all nodes at once."""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gfdnb import ops
from gfdnb.graph import Graph

SLOTS = 4  # three other nodes, then the node itself


def draw_contexts(adjacency: ops.Adjacency, nodes: Tensor) -> Tensor:
    """For each of `nodes`, which must have neighbours, the four nodes of its context.

    The others are three distinct neighbours. A node with fewer takes them all, and fills up with
    neighbours of its neighbours.
    """

    def below(limit: Tensor) -> Tensor:
        return torch.randint(1 << 62, limit.shape, device=limit.device) % limit.clamp(min=1)

    def neighbor(of: Tensor, position: Tensor) -> Tensor:
        return adjacency.indices[adjacency.indptr[of] + position].long()

    degrees = adjacency.indptr.diff()
    degree = degrees[nodes]
    # Without replacement: each draw has one choice fewer, and steps over the earlier ones.
    first, second, third = below(degree), below(degree - 1), below(degree - 2)
    second += second >= first
    third += third >= first.minimum(second)
    third += third >= first.maximum(second)
    slots = []
    for slot, position in enumerate((first, second, third)):
        near = neighbor(nodes, position % degree)
        if slot:
            via = neighbor(nodes, below(degree))
            far = neighbor(via, below(degrees[via]))
            # A walk that returns to the node would show the features that the context hides.
            near = torch.where(degree > slot, near, torch.where(far == nodes, via, far))
        slots.append(near)
    return torch.stack([*slots, nodes], dim=1)


def perturbed(adjacency: sp.csr_array, share: float, seed: int) -> sp.csr_array:
    """GRADATE's second view: a share of the entries moves to empty places, one direction only."""
    random = np.random.default_rng(seed)
    n = adjacency.shape[0]
    rows, columns = adjacency.nonzero()
    present = rows.astype(np.int64) * n + columns
    n_moved = int(share * len(present))
    # Choose among the empty places by rank: gaps[k] of them lie before the k-th taken place.
    taken = np.sort(np.r_[present, np.arange(n) * (n + 1)])
    gaps, n_empty = taken - np.arange(len(taken)), n * n - len(taken)
    ranks = np.sort(random.choice(n_empty, min(n_moved, n_empty), replace=False))
    added = ranks + np.searchsorted(gaps, ranks, side="right")
    places = np.r_[random.permutation(present)[n_moved:], added]
    return sp.csr_array((np.ones(len(places), np.float32), np.divmod(places, n)), shape=(n, n))


class Contexts:
    """Draws contexts on a graph, and propagates features within them on each view of it."""

    def __init__(self, graph: Graph, views: list[sp.csr_array], device: torch.device | str) -> None:
        self.adjacency = ops.Adjacency(graph, device)
        self.features = torch.tensor(graph.features, device=device)
        self.connected = self.adjacency.degree.nonzero()[:, 0]
        self.upper = torch.triu_indices(SLOTS, SLOTS, offset=1, device=device)
        # A sorted table of the linked pairs, with each view's weight in each direction.
        linked = sp.csr_array(sp.triu(sum(view + view.T for view in views)))
        linked.sort_indices()
        low, high = linked.nonzero()
        self.keys = torch.tensor(low.astype(np.int64) * graph.n_nodes + high, device=device)
        weights = []
        for view in views:
            degree = view.sum(axis=1)
            scale = (degree > 0) / np.sqrt(degree.clip(min=1))
            weights.append([view[low, high], view[high, low]] * (scale[low] * scale[high]))
        self.weights = torch.tensor(np.stack(weights, axis=-1), device=device)

    def draw(self) -> tuple[Tensor, Tensor]:
        """A context for each node with neighbours, in random order, and the blocks of each."""
        slots = draw_contexts(self.adjacency, self.connected)
        order = torch.randperm(len(slots), device=slots.device)
        return slots[order], self.blocks(slots)[order]

    def blocks(self, slots: Tensor) -> Tensor:
        """(contexts, 4, 4, views): the block of D^-1/2 A D^-1/2 + I on each context's nodes."""
        rows, columns = self.upper
        one, other = slots[:, rows], slots[:, columns]
        keys = one.minimum(other) * len(self.features) + one.maximum(other)
        position = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        linked, flipped = (self.keys[position] == keys)[..., None], (one > other).long()
        blocks = self.weights.new_zeros(len(slots), SLOTS, SLOTS, self.weights.shape[-1])
        blocks[:, rows, columns] = self.weights[flipped, position] * linked
        blocks[:, columns, rows] = self.weights[1 - flipped, position] * linked
        return blocks + (slots[:, :, None] == slots[:, None, :])[..., None]

    def propagate(self, slots: Tensor, blocks: Tensor) -> Tensor:
        """(4, views, contexts, features): P_S X_S, with the node's own features hidden."""
        weights = blocks[:, :, :-1].permute(1, 3, 0, 2)
        others = slots[:, :-1].expand_as(weights).flatten(end_dim=-2)
        mixed = F.embedding_bag(
            others, self.features, mode="sum", per_sample_weights=weights.reshape(others.shape)
        )
        return mixed.unflatten(0, weights.shape[:-1])
