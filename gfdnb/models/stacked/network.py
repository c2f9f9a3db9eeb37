"""The small network that `Stacked` blends with its trees, unless it is `quick`."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gfdnb.ops import Adam

STEPS = 60


def small_networks(width: int, count: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 1))
        for _ in range(count)
    )


class Network(NamedTuple):
    layers: Any
    scale: np.ndarray  # the mean and the standard deviation of each column
    tail_slope: float

    def fit(self, x: np.ndarray, y: np.ndarray, rate: float) -> None:
        inputs = self._inputs(x)
        labels, optimizer = inputs.new_tensor(y), Adam(self.layers.parameters(), 0.005, 2e-3)
        nn.init.constant_(self.layers[-1].bias, np.log(rate / (1 - rate)))
        for _ in range(STEPS):
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(self.layers(inputs).squeeze(1), labels).backward()
            optimizer.step()
        self.layers.eval()

    def logits(self, x: np.ndarray) -> np.ndarray:
        return self.layers(self._inputs(x)).squeeze(1).detach().cpu().numpy()

    @torch.enable_grad()
    def contributions(self, x: np.ndarray) -> np.ndarray:
        inputs = self._inputs(x).requires_grad_()
        (gradient,) = torch.autograd.grad(self.layers(inputs).sum(), inputs)
        return (gradient * inputs).detach().cpu().numpy()

    def _inputs(self, x: np.ndarray) -> Tensor:
        mean, spread = self.layers[0].weight.new_tensor(self.scale)
        standard = mean.new_tensor(x).sub_(mean).div_(spread)
        # Beyond five deviations a value grows like its logarithm: still apart, and never wild.
        inner = standard.clamp(-5, 5)
        tail = standard.sub_(inner).abs_().log1p_().copysign_(inner)
        return inner.add_(tail, alpha=self.tail_slope)
