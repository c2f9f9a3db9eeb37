"""torch's fused Adam. Its own class first imports the compiler, which takes seconds."""

from collections.abc import Iterable

import torch
from torch import Tensor, zeros_like


class Adam:
    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        self.settings: dict = {"lr": lr, "weight_decay": weight_decay, "beta1": 0.9, "beta2": 0.999}
        self.settings |= {"eps": 1e-8, "amsgrad": False, "maximize": False}
        # For each weight, the running means of its gradient and of the square, and its steps.
        self.state = {w: (zeros_like(w), zeros_like(w), w.new_zeros(())) for w in weights}

    def zero_grad(self) -> None:
        for weight in self.state:
            weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        used = [(w, w.grad, *state) for w, state in self.state.items() if w.grad is not None]
        *tensors, steps = map(list, zip(*used, strict=True))
        torch._foreach_add_(steps, 1)
        torch._fused_adam_(*tensors, [], steps, **self.settings)  # type: ignore[call-overload]
