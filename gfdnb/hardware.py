"""Choose a device, and refuse a job that cannot fit on it."""

import psutil
import torch


def resolve_device(name: str) -> torch.device:
    """The device called `name`; "auto" is CUDA where there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise ValueError(f'Unknown device {name!r}. Choose "auto", "cpu", "cuda" or "cuda:N".')
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"Device {name!r} was asked for, but torch finds {torch.cuda.device_count()} CUDA "
            'devices here. Use device="cpu" or "auto".'
        )
    return torch.device(name)


def free_memory(device: torch.device) -> int:
    """The bytes that a new job could use."""
    if device.type == "cpu":
        return psutil.virtual_memory().available
    held_but_idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held_but_idle


def require_memory(needed: float, device: torch.device, job: str, advice: str) -> None:
    """Stop now, with `advice`, rather than run out of memory later."""
    free = free_memory(device)
    if needed > free:
        raise MemoryError(
            f"{job} needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free on "
            f"{device}. {advice}"
        )
