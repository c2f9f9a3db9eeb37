"""Give each case a process of its own, so that its peak memory is its own."""

import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil

Row = dict[str, Any]


def isolated(case: Callable[..., Row], *arguments: Any) -> Row:
    """The row of ``case(*arguments)``, with the peak of its whole process, input included."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()  # Windows cannot
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    context.set_forkserver_preload(
        ["benchmarks.large", "gfdnb.models.huge", "gfdnb.models.naast"]
    )  # import only once
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_with_peak, case, *arguments).result()


def _with_peak(case: Callable[..., Row], *arguments: Any) -> Row:
    return case(*arguments) | {"peak GB": peak_gigabytes()}


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    unit = 1 if sys.platform == "darwin" else 1024  # bytes on macOS, kibibytes on Linux
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
