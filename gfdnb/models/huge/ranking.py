"""HUGE's pairwise ranking loss (Eq. 5), without forming a single pair.

With d = s_i - s_j, log(1 + e^-d) = -d/2 + log 2cosh(d/2), and the d/2 terms cancel over all pairs.
What is left is a term linear in the scores, which takes one sort, and the mean of log 2cosh(d/2).
Scores lie in [-1, 1], where a polynomial in d matches that function to float32 precision, and the
mean of a polynomial over all pairs is a small quadratic form in the moments of the scores.
"""

from functools import cache
from math import comb

import numpy as np
import torch
from torch import Tensor

from gfdnb.patterns.chance import rank_spans

DEGREE = 12


def rank_balance(heterophily: np.ndarray) -> np.ndarray:
    """For each node, the share of nodes with higher heterophily, less the share with lower."""
    lower, no_higher = rank_spans(heterophily).T
    return (len(heterophily) - no_higher - lower) / len(heterophily)


def pairwise_ranking_loss(scores: Tensor, balance: Tensor) -> Tensor:
    """Eq. 5 for scores in [-1, 1], given the `rank_balance` of the same nodes."""
    constant = scores.detach()
    powers = torch.linalg.vander(constant.double(), N=DEGREE + 1)
    moments = powers.mean(0)
    pulls = moment_form(scores.device) @ moments
    exponents = torch.arange(1, DEGREE + 1, device=scores.device)
    slopes = (powers[:, :-1] @ (2 * exponents * pulls[1:])).to(scores.dtype)  # k s^(k - 1)
    # The second product is zero, and gives the quadratic form its gradient in one step.
    linear = scores @ balance + (scores - constant) @ slopes
    return (moments @ pulls).to(scores.dtype) + linear / len(scores)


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
