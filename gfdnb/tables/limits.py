"""How large a job may be. Each limit is checked as soon as the size is known."""

from gfdnb._utils import memory

MAX_ACCOUNTS = 20_000_000
MAX_PAYMENTS = 200_000_000
MAX_FEATURES = 2_000
MAX_FILE_BYTES = 20 * 10**9
ADVICE = "Score a shorter period or fewer columns at a time, or use a larger machine."


def require_at_most(size: int, limit: int, unit: str, table: str) -> None:
    if size > limit:
        raise ValueError(
            f"{table} has {size:,} {unit}; the limit is {limit:,}. "
            "Score a shorter period, one region or fewer columns at a time."
        )


def require_free(needed: float, job: str) -> None:
    memory.require(needed, job, ADVICE)


def require_file_size(size: int, name: str) -> None:
    require_at_most(size, MAX_FILE_BYTES, "bytes", name)
    require_free(4 * size, f"Reading {name}")
