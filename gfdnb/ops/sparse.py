"""The few sparse operations that every model is built from.

An *entry* is one direction of an edge: row i (the centre) and column j (the neighbour). A *pair*
is the edge itself. Nothing here allocates nodes x nodes or edges x width.
"""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gfdnb.graph import Graph
from gfdnb.ops import passes


class Pattern:
    """Where the non-zeros of a CSR matrix are, on a device."""

    def __init__(self, indptr: np.ndarray, indices: np.ndarray, device: torch.device | str) -> None:
        self.indptr = torch.tensor(indptr, dtype=torch.int32, device=device)
        self.indices = torch.from_dlpack(indices).to(device, torch.int32)  # shared, on a CPU
        self.n_nodes = len(indptr) - 1
        self.device = self.indptr.device

    @cached_property
    def rows(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.indptr.diff(), output_size=len(self.indices))

    def multiply(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        """The matrix with these values (or ones) times x. No gradient."""
        return F.embedding_bag(
            self.indices,
            x.detach().contiguous(),
            self.indptr,
            mode="sum",
            per_sample_weights=None if values is None else values.detach().to(x.dtype).contiguous(),
            include_last_offset=True,
        )

    def sample_product(self, a: Tensor, b: Tensor) -> Tensor:
        """a_i · b_j for each entry (i, j). No gradient."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            wanted = torch.sparse_csr_tensor(
                self.indptr,
                self.indices,
                a.new_zeros(len(self.indices)),
                (self.n_nodes, len(b)),
                check_invariants=False,
            )
        return torch.sparse.sampled_addmm(wanted, a.detach(), b.detach().T, beta=0).values()


class Adjacency(Pattern):
    """A graph's symmetric edges on a device. What is derived from them is computed once."""

    def __init__(self, graph: Graph, device: torch.device | str = "cpu", loops: bool = False):
        indptr, indices = graph.indptr, graph.indices
        if loops:
            looped = _to_scipy(indptr, indices) + sp.eye_array(graph.n_nodes, dtype=bool)
            indptr, indices = looped.indptr, looped.indices
        super().__init__(indptr, indices, device)
        self.graph = graph
        self.degree = self.indptr.diff().float()

    @cached_property
    def with_loops(self) -> Adjacency:
        """The same graph, with every node as its own neighbour too."""
        return Adjacency(self.graph, self.device, loops=True)

    @cached_property
    def symmetric_weights(self) -> Tensor:
        """1 / sqrt(d_i d_j) for each entry."""
        scale = self.degree.rsqrt()
        return scale.repeat_interleave(self.indptr.diff()).mul_(at_neighbors(self, scale))

    @cached_property
    def reverse(self) -> Tensor:
        """For each entry (i, j), the position of (j, i)."""
        positions = np.arange(len(self.indices), dtype=np.int32)
        numbered = _to_scipy(self.indptr.cpu().numpy(), self.indices.cpu().numpy(), positions)
        return torch.from_numpy(numbered.tocsc().data).to(self.device)

    @cached_property
    def pairs(self) -> Pattern:
        """Each edge once, in the order of `Graph.edges`."""
        upper = self.graph.upper()
        return Pattern(upper.indptr, upper.indices, self.device)

    @cached_property
    def pair_of_entry(self) -> Tensor:
        """For each entry of an adjacency without loops, the position of its pair."""
        # Numbered from 1, because SciPy drops zeros when it adds matrices.
        numbers = np.arange(1, self.graph.n_edges + 1, dtype=np.int32)
        upper = _to_scipy(
            self.pairs.indptr.cpu().numpy(), self.pairs.indices.cpu().numpy(), numbers
        )
        return torch.from_numpy((upper + upper.T).data).sub_(1).to(self.device)


def _to_scipy(indptr: np.ndarray, indices: np.ndarray, values: Any = None) -> sp.csr_array:
    values = np.ones(len(indices), dtype=bool) if values is None else values
    return sp.csr_array((values, indices, indptr), shape=(len(indptr) - 1,) * 2)


def take(values: Tensor, positions: Tensor) -> Tensor:
    """The compiled form checks no position, so callers check the length of `values`."""
    if values.ndim > 1 or (values.requires_grad and torch.is_grad_enabled()):
        return values.index_select(0, positions)
    return passes.take(values.new_empty(len(positions)), values, positions)


def at_centers(pattern: Pattern, values: Tensor) -> Tensor:
    """For each entry (i, j), the value of node i."""
    return take(values.view(pattern.n_nodes, *values.shape[1:]), pattern.rows)


def at_neighbors(pattern: Pattern, values: Tensor) -> Tensor:
    """For each entry (i, j), the value of node j."""
    return take(values.view(pattern.n_nodes, *values.shape[1:]), pattern.indices)


def row_sum(pattern: Pattern, values: Tensor) -> Tensor:
    """For each node, the sum of its entries' values, which are one number each."""
    return _RowSum.apply(values.view(pattern.indices.shape), pattern)


def neighbor_sum(adjacency: Adjacency, x: Tensor, weights: Tensor | None = None) -> Tensor:
    """Σ_j w_ij x_j for each node i. The weights, one an entry, need not be symmetric."""
    return _NeighborSum.apply(x, weights, adjacency, weights is None)


def neighbor_mean(adjacency: Adjacency, x: Tensor) -> Tensor:
    """The mean of x over each node's neighbours; zero for a node without any."""
    return neighbor_sum(adjacency, x) / adjacency.degree.clamp(min=1)[:, None]


def propagate(adjacency: Adjacency, x: Tensor) -> Tensor:
    """D^-1/2 A D^-1/2 x: the low-pass filter I - L. On `adjacency.with_loops`, a GCN's."""
    return _NeighborSum.apply(x, adjacency.symmetric_weights, adjacency, True)


def edge_softmax(adjacency: Adjacency, logits: Tensor) -> Tensor:
    """The softmax of one value an entry, over each node's neighbours."""
    largest = torch.segment_reduce(logits.detach(), "max", offsets=adjacency.indptr, unsafe=True)
    weights = (logits - at_centers(adjacency, largest)).exp()
    return weights / at_centers(adjacency, row_sum(adjacency, weights))


def cosines(adjacency: Adjacency, embeddings: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Cosine similarities: of each pair, summed over a node's neighbours, and summed over all.

    "All" is every node, the node itself included. A zero embedding has cosine 0 with everything.
    """
    return _Cosines.apply(embeddings, adjacency)


def precise_cosine_sums(adjacency: Adjacency, unit: Tensor) -> tuple[Tensor, Tensor]:
    """In float64, each unit vector's cosines summed over its neighbours, and with itself.

    Where one feature dwarfs the rest, float32 rounds every cosine to 1. Distances between centred
    unit vectors stay precise, and cos = (|u|² + |v|² - |u - v|²) / 2.
    """
    itself = (torch.linalg.vector_norm(unit, dim=1) > 0.5).float()  # a zero vector stays zero
    center = unit[:: 1 + len(unit) // 1000].median(dim=0).values
    unit -= center  # in place, as this is the largest array that scoring holds
    squares = torch.linalg.vector_norm(unit, dim=1).square()
    their_squares, with_direction = adjacency.multiply(torch.stack([squares, itself], dim=1)).T
    products = sum(adjacency.multiply(part).mul_(part).sum(dim=1) for part in unit.split(32, 1))
    unit += center
    distances = adjacency.degree * squares + their_squares - 2 * products
    return ((adjacency.degree * itself + with_direction).double() - distances) / 2, itself.double()


class _RowSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, pattern: Pattern) -> Tensor:
        ctx.pattern = pattern
        return passes.add_rows(values.new_empty(pattern.n_nodes), values, pattern.indptr)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return at_centers(ctx.pattern, grads[0]), None


class _NeighborSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, adjacency: Adjacency, symmetric: bool) -> Any:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weights)
        ctx.adjacency, ctx.symmetric = adjacency, symmetric
        return adjacency.multiply(x, weights)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (grad,), (x, weights), adjacency = grads, ctx.saved_tensors, ctx.adjacency
        grad_x = grad_weights = None
        if ctx.needs_input_grad[0]:
            # The transposed matrix has the same pattern, with the weights of the reversed entries.
            transposed = weights if ctx.symmetric else take(weights, adjacency.reverse)
            grad_x = adjacency.multiply(grad, transposed)
        if ctx.needs_input_grad[1]:
            grad_weights = adjacency.sample_product(grad.contiguous(), x)
        return grad_x, grad_weights, None, None


class _Cosines(torch.autograd.Function):
    """All three results share one product over the pairs, and one neighbour sum going back."""

    @staticmethod
    def forward(ctx: Any, embeddings: Tensor, adjacency: Adjacency) -> tuple[Tensor, ...]:
        length = torch.linalg.vector_norm(embeddings, dim=1)
        # A zero vector has no direction: it gets no gradient rather than an enormous one.
        inverse_length = torch.where(length > 1e-12, length.reciprocal(), 0)
        unit = embeddings * inverse_length[:, None]
        total = unit.sum(0)
        of_pairs = adjacency.pairs.sample_product(unit, unit)
        ctx.save_for_backward(unit, inverse_length, total)
        ctx.adjacency = adjacency
        sums = row_sum(adjacency.pairs, of_pairs).index_add_(0, adjacency.pairs.indices, of_pairs)
        return of_pairs, sums, unit @ total

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        grad_pairs, grad_neighbors, grad_all = grads
        (unit, inverse_length, total), adjacency = ctx.saved_tensors, ctx.adjacency
        weights = at_centers(adjacency.pairs, grad_neighbors)
        weights.add_(at_neighbors(adjacency.pairs, grad_neighbors)).add_(grad_pairs)
        grad = adjacency.multiply(unit, take(weights, adjacency.pair_of_entry))
        # u_i · Σ_j u_j depends on u_i directly, and on every u_j through the total. Normalising
        # then discards whatever part of the gradient lies along the vector.
        rows = torch.stack([total, grad_all @ unit])
        return passes.across(grad, unit, inverse_length, grad_all, rows), None
