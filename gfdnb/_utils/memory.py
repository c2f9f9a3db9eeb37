"""How much memory this process may still take, and what to say when that is too little."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 of Linux's control groups leaves blank: the files of the limit and
# of the use, and the statistics of cached files, which count as used but give way to a job.
GROUP_FILES = {
    "": ("memory.max", "memory.current", r"^(?:in)?active_file (\d+)"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", r"^total_\w*active_file (\d+)"),
}
# How torch (on a CPU and on a GPU) and XGBoost word a failed allocation.
FAILED_ALLOCATION = re.compile("DefaultCPUAllocator|CUDA.*out of memory|bad.alloc")


class Refusal(MemoryError):
    """Too little memory, said in words that a user can act on."""


def available() -> int:
    """Free bytes: the least that the machine, a container and a process limit leave."""
    return max(0, min([psutil.virtual_memory().available, *_in_groups(), *_under_limits()]))


def require(needed: float, job: str, advice: str, free: int | None = None) -> None:
    """Stop now, with `advice`, rather than run out of memory later."""
    free = available() if free is None else free
    if needed > free:
        raise Refusal(
            f"{job} needs about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. {advice}"
        )


@contextmanager
def refusing(job: str, advice: str) -> Iterator[None]:
    """Turn a library's failed allocation, which an estimate can miss, into the same refusal."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or FAILED_ALLOCATION.search(str(error)):
            raise Refusal(f"{job} ran out of memory. {advice}") from None
        raise


def _in_groups() -> Iterator[int]:
    """What is left in the process's control group, and in each group above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit, used, cached = GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for folder in (GROUPS / controller / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # a group that is hidden, or whose limit is "max"
                left = int((folder / limit).read_text()) - int((folder / used).read_text())
                statistics = (folder / "memory.stat").read_text()
                yield left + sum(map(int, re.findall(cached, statistics, re.MULTILINE)))


def _under_limits() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
