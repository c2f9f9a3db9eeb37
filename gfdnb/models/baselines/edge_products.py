"""Products along the edges, with their gradient, for ADA-GAD."""

from typing import Any

import torch
from torch import Tensor

from gfdnb.ops import Adjacency


def edge_dot(adjacency: Adjacency, a: Tensor, b: Tensor) -> Tensor:
    """a_i · b_j for each entry (i, j)."""
    return _EdgeDot.apply(a, b, adjacency)


class _EdgeDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, adjacency: Adjacency) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.adjacency = adjacency
        return adjacency.sample_product(a, b)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (grad,), (a, b), adjacency = grads, ctx.saved_tensors, ctx.adjacency
        transposed = grad.index_select(0, adjacency.reverse)
        return adjacency.multiply(b, grad), adjacency.multiply(a, transposed), None
