"""The four-node contexts that CoLA, ANEMONE and GRADATE contrast, drawn for all nodes at once."""

import numba
import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.ops.passes import or_loop
from gfdnb.ops.sparse import take

SLOTS = 4  # three other nodes, then the node itself


def draw_contexts(adjacency: ops.Adjacency, nodes: Tensor) -> Tensor:
    """For each of `nodes`, which must have neighbours, the four nodes of its context.

    The others are three distinct neighbours. A node with fewer takes them all, and fills up with
    neighbours of its neighbours.
    """

    def below(limit: Tensor) -> Tensor:
        return (torch.rand(limit.shape, dtype=torch.float64, device=limit.device) * limit).int()

    def neighbor(of: Tensor, position: Tensor) -> Tensor:
        return take(adjacency.indices, take(adjacency.indptr, of) + position).long()

    degrees = adjacency.indptr.diff()
    degree = take(degrees, nodes)
    # Without replacement: each draw has one choice fewer, and steps over the earlier ones.
    first, second, third = below(degree), below(degree - 1), below((degree - 2).clamp(min=0))
    second += second >= first
    third += third >= first.minimum(second)
    third += third >= first.maximum(second)
    slots = [neighbor(nodes, position % degree) for position in (first, second, third)]
    for slot in (1, 2):
        few = (degree <= slot).nonzero()[:, 0]
        via = neighbor(nodes[few], below(degree[few]))
        far = neighbor(via, below(degrees[via]))
        # A walk that returns to the node would show the features that the context hides.
        slots[slot][few] = torch.where(far == nodes[few], via, far)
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


def _find(out: np.ndarray, keys: np.ndarray, wanted: np.ndarray, starts: np.ndarray) -> None:
    for at in numba.prange(len(out)):
        row = wanted[at] // (len(starts) - 1)
        place, size = np.int64(starts[row]), starts[row + 1] - starts[row]
        while size > 1:  # halving without a branch, so that several searches can overlap
            place += size // 2 * (keys[place + size // 2] <= wanted[at])
            size -= size // 2
        out[at] = place if keys[place] == wanted[at] else len(keys) - 1


@or_loop(_find)
def find(out: Tensor, keys: Tensor, wanted: Tensor, starts: Tensor) -> None:
    """The place of each wanted key in a sorted table, or else that of its last, a blank."""
    torch.searchsorted(keys, wanted, out=out).masked_fill_(keys[out] != wanted, len(keys) - 1)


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
        keys = np.r_[low.astype(np.int64) * graph.n_nodes + high, graph.n_nodes**2]
        self.keys, self.starts = (torch.tensor(x, device=device) for x in (keys, linked.indptr))
        weights = []
        for view in views:
            degree = view.sum(axis=1)
            scale = (degree > 0) / np.sqrt(degree.clip(min=1))
            weights.append([view[low, high], view[high, low]] * (scale[low] * scale[high]))
        by_view = np.pad(weights, ((0, 0), (0, 0), (0, 1))).swapaxes(1, 2)
        self.weights = torch.tensor(by_view.reshape(len(views), -1), device=device)

    def draw(self) -> tuple[Tensor, Tensor]:
        """A context for each node with neighbours, in random order, and the blocks of each."""
        slots = draw_contexts(self.adjacency, self.connected)
        slots = slots.index_select(0, torch.randperm(len(slots), device=slots.device))
        return slots, self.blocks(slots)

    def blocks(self, slots: Tensor) -> Tensor:
        """(contexts, 4, 4, views): the block of D^-1/2 A D^-1/2 + I on each context's nodes."""
        rows, columns = self.upper
        one, other = slots.T.contiguous().index_select(0, self.upper.flatten()).chunk(2)
        keys = (one.minimum(other) * len(self.features) + one.maximum(other)).flatten()
        forward = 2 * find(torch.empty_like(keys), self.keys, keys, self.starts).view_as(one)
        forward += one > other
        is_same = (one == other)[..., None]
        blocks = self.weights.new_ones(SLOTS, SLOTS, len(slots), len(self.weights))
        for cells, at in (((rows, columns), forward), ((columns, rows), forward ^ 1)):
            found = [take(weights, at.flatten()).view_as(at) for weights in self.weights]
            blocks[cells] = torch.stack(found, dim=-1) + is_same
        return blocks.permute(2, 0, 1, 3)

    def propagate(self, slots: Tensor, blocks: Tensor) -> Tensor:
        """(4, views, contexts, features): P_S X_S, with the node's own features hidden."""
        weights = blocks[:, :, :-1].permute(1, 3, 0, 2)
        others = slots[:, :-1].expand_as(weights).flatten(end_dim=-2)
        mixed = F.embedding_bag(
            others, self.features, mode="sum", per_sample_weights=weights.reshape(others.shape)
        )
        return mixed.unflatten(0, weights.shape[:-1])
