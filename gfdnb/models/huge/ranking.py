"""HUGE's pairwise ranking loss (Eq. 5), without forming a single pair.

With d = s_i - s_j, log(1 + e^-d) = -d/2 + log 2cosh(d/2), and the d/2 terms cancel over all pairs.
What is left is a term linear in the scores, which takes one sort, and the mean of log 2cosh(d/2).
Scores lie in [-1, 1], where a polynomial in d matches that function to float32 precision, and the
mean of a polynomial over all pairs is a small quadratic form in the moments of the scores.
"""

from functools import cache
from math import comb
from typing import Any

import numpy as np
import torch
from torch import Tensor

DEGREE = 12


def rank_balance(heterophily: np.ndarray) -> np.ndarray:
    """For each node, the share of nodes with higher heterophily, less the share with lower."""
    _, position, ties = np.unique(heterophily, return_inverse=True, return_counts=True)
    lower = ties.cumsum() - ties
    higher = len(heterophily) - ties.cumsum()
    return ((higher - lower) / len(heterophily))[position]


def pairwise_ranking_loss(scores: Tensor, balance: Tensor) -> Tensor:
    """Eq. 5 for scores in [-1, 1], given the `rank_balance` of the same nodes."""
    return (scores * balance).mean() + _MeanLogCosh.apply(scores)


@cache
def moment_form(device: torch.device) -> Tensor:
    """C, such that log 2cosh((a - b) / 2) is close to Σ_kl C_kl a^k b^l on [-1, 1]."""
    series = np.polynomial.Chebyshev.interpolate(
        lambda d: np.log(2 * np.cosh(d / 2)), DEGREE, domain=[-2, 2]
    )
    form = np.zeros((DEGREE + 1, DEGREE + 1))
    for power, weight in enumerate(
        series.convert(kind=np.polynomial.Polynomial).coef.astype(float)
    ):
        for k in range(power + 1):  # the binomial expansion of (a - b)^power
            form[k, power - k] = weight * comb(power, k) * (-1) ** (power - k)
    return torch.tensor(form, device=device)


class _MeanLogCosh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        powers = torch.linalg.vander(scores.double(), N=DEGREE + 1)
        moments = powers.mean(0)
        half_gradient = moment_form(scores.device) @ moments
        ctx.save_for_backward(powers, half_gradient)
        return (moments @ half_gradient).to(scores.dtype)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        (grad,), (powers, half_gradient) = grads, ctx.saved_tensors
        exponents = torch.arange(1, DEGREE + 1, device=grad.device)
        slopes = powers[:, :-1] @ (exponents * half_gradient[1:])  # d s^k / ds = k s^(k - 1)
        return slopes.to(grad.dtype) * (2 * grad / len(powers))
