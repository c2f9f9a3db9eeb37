"""SEC-GFD: BWGNN's wavelets, and beside them the high-pass filters L, L² and so on.

docs/supervised-baselines.md has the citation and every departure.
"""

from math import comb

import torch
from torch import Tensor

from gfdnb.models.baselines.spectral import BWGNN


class SECGFD(BWGNN):
    """SEC-GFD (Xu and others, AAAI 2024). The settings are `BWGNN`'s."""

    def _filters(self) -> Tensor:
        powers = range(self.order + 1)
        high_pass = [[comb(k, p) * (-1) ** p for p in powers] for k in powers[1:]]  # (I - P)^k
        return torch.cat([super()._filters(), torch.tensor(high_pass)])
