"""Share work among threads. That helps where NumPy, Arrow or a compiled loop does the work."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from joblib import cpu_count

CORES = cpu_count()  # within the limits of a container


def n_threads() -> int:
    """As many as torch is allowed, or would be if it were loaded."""
    if "torch" in sys.modules:
        return sys.modules["torch"].get_num_threads()
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or CORES)


def in_threads(work: Callable, items: Iterable, is_large: bool = True) -> list:
    """``work(item)`` for each, in order. Beyond four, threads mostly wait for Python's lock."""
    with ThreadPoolExecutor(min(4, n_threads()) if is_large else 1) as pool:
        return list(pool.map(work, items))
