"""Carry out runs through joblib: in this process, in local processes or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from typing import Any

import joblib

from gfdnb.experiments.runs import Outcome, Run, execute
from gfdnb.hardware import resolve_device


def carry_out(
    runs: dict[str, Run], jobs: int | None, cluster: str | None
) -> Iterator[tuple[str, Outcome | str]]:
    """Yield each run's key and outcome (or error text) as soon as it ends."""
    if not runs:
        return
    waiting = dict(runs)
    with ExitStack() as stack:
        if cluster:
            stack.enter_context(_dask_client(cluster))
            stack.enter_context(joblib.parallel_config("dask"))
        n_jobs = -1 if cluster else _local_jobs(list(runs.values()), jobs)
        try:
            for key, outcome in _in_parallel(runs, n_jobs):
                del waiting[key]
                yield key, outcome
        except BrokenProcessPool:
            # A worker was killed and took the pool with it. One at a time shows which run it was.
            for key, run in waiting.items():
                try:
                    yield from _in_parallel({key: run}, n_jobs)
                except BrokenProcessPool:
                    yield key, "The process of this run was killed, most often for lack of memory."


def _in_parallel(runs: dict[str, Run], n_jobs: int) -> Iterator[tuple[str, Outcome | str]]:
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return parallel(joblib.delayed(execute)(key, run) for key, run in runs.items())


def _local_jobs(runs: list[Run], jobs: int | None) -> int:
    if jobs is None:
        uses_gpu = resolve_device("auto").type == "cuda" and runs[0].model.device != "cpu"
        # Starting a worker takes longer than a few runs on a small graph do.
        is_small = sum(run.graph.n_nodes for run in runs) < 20_000
        is_huge = max(run.graph.n_nodes + run.graph.n_edges / 50 for run in runs) > 200_000
        jobs = 1 if uses_gpu or is_small or is_huge else len(runs)
    return max(1, min(jobs, joblib.cpu_count() // runs[0].threads))


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError('A cluster needs Dask: pip install "dask[distributed]".') from error
    return Client(address)
