"""Choose a device, seed it, and refuse a job that cannot fit on it."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from gfdnb._utils import memory


def resolve_device(name: str) -> torch.device:
    """The device called `name`; "auto" is a GPU that works, or else the CPU."""
    check_device(name)
    return _automatic() if name == "auto" else torch.device(name)


def check_device(name: str) -> None:
    kind, _, number = str(name).partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or not (number or "0").isdigit()):
        raise ValueError(f'Unknown device {name!r}. Choose "auto", "cpu", "cuda" or "cuda:N".')
    if kind == "cuda" and (fault := _gpu_fault(name, int(number or 0))):
        raise ValueError(f'Device {name!r} was asked for, but {fault}. Use device="cpu" or "auto".')


@cache
def _automatic() -> torch.device:
    if not torch.cuda.device_count():
        return torch.device("cpu")
    if fault := _gpu_fault("cuda", 0):
        warnings.warn(f"Running on the CPU, because {fault}.", stacklevel=1)
    return torch.device("cpu" if fault else "cuda")


def _gpu_fault(name: str, number: int) -> str | None:
    """torch counts a GPU even if its driver is too old or it has no kernels for it, so try one."""
    if number >= torch.cuda.device_count():
        return f"torch finds {torch.cuda.device_count()} CUDA devices here"
    try:
        torch.ones(1, device=name).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot use this GPU ({cause})"
    return None


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the CPU and `device` for the block, then give the caller's random state back."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(int(seed))  # torch.manual_seed reaches every GPU
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def free_memory(device: torch.device) -> int:
    """The bytes that a new job could use."""
    if device.type == "cpu":
        return memory.available()
    held_but_idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held_but_idle


def require_memory(needed: float, device: torch.device, job: str, advice: str) -> None:
    """Stop now, with `advice`, rather than run out of memory later."""
    memory.require(needed, f"{job}, on {device},", advice, free_memory(device))
