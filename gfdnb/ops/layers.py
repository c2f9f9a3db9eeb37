"""Small network parts, in forms that are faster than torch's general ones."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb.ops import Pattern, passes

SPARSE_BELOW = 0.1  # the share of non-zeros under which a sparse product beats a dense one
ONEDNN_ROWS, ONEDNN_WIDTH = 4096, 64  # from this size, oneDNN's product beats torch's default


class Features:
    """A constant input matrix, held sparse when most of it is zero."""

    def __init__(self, values: np.ndarray, device: torch.device | str = "cpu") -> None:
        self.is_sparse = np.count_nonzero(values) < SPARSE_BELOW * values.size
        if self.is_sparse:
            matrix = sp.csr_array(values)
            self.by_row, self.by_column = (
                (Pattern(form.indptr, form.indices, device), torch.tensor(form.data, device=device))
                for form in (matrix, matrix.tocsc())
            )
        else:
            self.dense = torch.tensor(values, device=device)


class Dense(nn.Module):
    """PReLU(x W + b), with Xavier-uniform weights, a zero bias and one slope."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(n_in, n_out)))
        self.bias = nn.Parameter(torch.zeros(n_out))
        self.slope = nn.Parameter(torch.tensor([0.25]))

    def forward(self, x: Tensor | Features) -> Tensor:
        return prelu(affine(x, self.weight, self.bias), self.slope)


def affine(x: Tensor | Features, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x W + b, for a matrix x and W of shape (inputs, outputs)."""
    if isinstance(x, Tensor):
        return _Affine.apply(x, weight, bias)
    if not x.is_sparse:
        return _Affine.apply(x.dense, weight, bias)
    product = _SparseProduct.apply(weight, x)
    return product if bias is None else product + bias


def prelu(x: Tensor, slope: Tensor) -> Tensor:
    """torch's PReLU with one slope, whose own backward pass is not vectorised on a CPU."""
    return _PReLU.apply(x, slope)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    has_onednn = x.is_cpu and x.dtype == torch.float32 and torch.backends.mkldnn.is_available()
    if not has_onednn or len(x) < ONEDNN_ROWS or min(weight.shape) < ONEDNN_WIDTH:
        return F.linear(x, weight.T, bias)
    # torch offers oneDNN's product as a 1 x 1 convolution, over an image one pixel wide.
    image = x.contiguous().view(1, len(x), 1, -1).permute(0, 3, 1, 2)
    kernel = weight.T.contiguous()[:, :, None, None]
    result = torch.mkldnn_convolution(image, kernel, bias, (0, 0), (1, 1), (1, 1), 1)
    return result.permute(0, 2, 3, 1).reshape(len(x), -1)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight, bias).detach()  # no longer a view, so it may change in place

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (grad,), (x, weight) = grads, ctx.saved_tensors
        wants_x, _, wants_bias = ctx.needs_input_grad
        grad_x = _product(grad, weight.T) if wants_x else None
        return grad_x, x.T @ grad, grad.sum(0) if wants_bias else None


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: Features) -> Tensor:
        ctx.features = features
        pattern, values = features.by_row
        return pattern.multiply(weight, values)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        pattern, values = ctx.features.by_column
        return pattern.multiply(grads[0], values), None


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return F.prelu(x, slope)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (grad,), (x, slope) = grads, ctx.saved_tensors
        out, sums = x.new_empty(x.shape), x.new_empty(len(x))
        return passes.unbend(out, sums, grad, x, slope), sums.sum()[None]
