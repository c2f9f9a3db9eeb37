"""Give each case a process of its own, so that its peak memory is its own."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

Row = dict[str, Any]
RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes on macOS, kibibytes on Linux


def isolated(case: Callable[..., Row], *arguments: Any) -> Row:
    """The row of ``case(*arguments)``, with the peak of its whole process, input included."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.features", "torch._dynamo"])  # import only once
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_with_peak, case, *arguments).result()


def _with_peak(case: Callable[..., Row], *arguments: Any) -> Row:
    row = case(*arguments)
    return row | {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT / 1e9}


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
