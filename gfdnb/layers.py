"""Small network parts, in forms that are faster than torch's general ones."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb.ops import Pattern

SPARSE_BELOW = 0.1  # the share of non-zeros under which a sparse product beats a dense one


def xavier_linear(n_in: int, n_out: int, bias: bool = True) -> nn.Linear:
    """A linear layer with Xavier-uniform weights and a zero bias."""
    layer = nn.Linear(n_in, n_out, bias=bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class PReLU(nn.PReLU):
    """torch's PReLU with one slope, whose own backward pass is not vectorised on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        return _PReLU.apply(input, self.weight)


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

    def through(self, layer: nn.Linear) -> Tensor:
        """The result of ``layer(values)``."""
        if not self.is_sparse:
            return layer(self.dense)
        product = _SparseProduct.apply(layer.weight.T, self)
        return product if layer.bias is None else product + layer.bias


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
        grad_slope = grad.flatten() @ x.clamp(max=0).flatten()
        where_positive = torch.ops.aten.threshold_backward(grad, x, 0)  # ReLU's backward pass
        return where_positive.lerp_(grad, slope), grad_slope[None]
