"""The time and the peak memory of a call."""

import ctypes
import platform
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

import psutil
import torch

from gfdnb._utils.devices import resolve_device


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the whole process on a CPU; torch's tensors on a GPU


def measure(call: Callable[[], object], device: str = "cpu") -> Cost:
    """Run `call` once. On a CPU, memory is sampled, so a peak of under 5 ms can be missed."""
    if platform.libc_ver()[0] == "glibc":  # or memory kept from an earlier call would count
        ctypes.CDLL(None).malloc_trim(0)
    target = resolve_device(device)
    if target.type == "cuda":
        torch.cuda.synchronize(target)
        torch.cuda.reset_peak_memory_stats(target)
        started = time.perf_counter()
        call()
        torch.cuda.synchronize(target)  # kernels run on after the call returns
        return Cost(time.perf_counter() - started, torch.cuda.max_memory_allocated(target) / 1e9)
    done = Event()
    with ThreadPoolExecutor(1) as pool:
        peak, started = pool.submit(_peak_until, done), time.perf_counter()
        try:
            call()
        finally:
            seconds = time.perf_counter() - started
            done.set()
    return Cost(seconds, peak.result() / 1e9)


def _peak_until(done: Event) -> int:
    process = psutil.Process()
    peak = process.memory_info().rss
    while not done.wait(0.005):
        peak = max(peak, process.memory_info().rss)
    return peak
