"""Carry out runs through joblib: in this process, in local processes or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

import joblib

from gfdnb._utils.devices import resolve_device
from gfdnb.experiments.runs import Outcome, Run, execute, trainer_of
from gfdnb.models.base import Detector


@contextmanager
def connected(cluster: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at this address, which joblib then uses; else None."""
    if not cluster:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError('A cluster needs Dask: pip install "dask[distributed]".') from error
    with Client(cluster) as client, joblib.parallel_config("dask"):
        yield client


def trainers(model: Detector, client: Any) -> list[str]:
    """`trainer_of` in each process that might be given the model."""
    return sorted(set(client.run(trainer_of, model).values())) if client else [trainer_of(model)]


def carry_out(
    runs: dict[int, Run], jobs: int | None, client: Any
) -> Iterator[tuple[int, Outcome | str]]:
    """Yield each run's number and outcome (or error text) as soon as it ends."""
    if not runs:
        return
    if client and sum(client.nthreads().values()) == 1:  # joblib would train in this process
        yield from (client.submit(execute, *item, pure=False).result() for item in runs.items())
        return
    waiting = dict(runs)
    n_jobs = -1 if client else _local_jobs(list(runs.values()), jobs)
    try:
        for number, outcome in _in_parallel(runs, n_jobs):
            del waiting[number]
            yield number, outcome
    except BrokenProcessPool:
        # A worker was killed and took the pool with it. One at a time shows which run it was.
        for number, run in waiting.items():
            try:
                yield from _in_parallel({number: run}, n_jobs)
            except BrokenProcessPool:
                yield number, "The process of this run was killed, most often for lack of memory."


def _in_parallel(runs: dict[int, Run], n_jobs: int) -> Iterator[tuple[int, Outcome | str]]:
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return parallel(joblib.delayed(execute)(number, run) for number, run in runs.items())


def _local_jobs(runs: list[Run], jobs: int | None) -> int:
    if jobs is None:
        off_cpu = any(run.model.device != "cpu" for run in runs)
        uses_gpu = off_cpu and resolve_device("auto").type == "cuda"
        # Starting a worker takes longer than a few runs on a small graph do.
        is_small = sum(run.graph.n_nodes for run in runs) < 20_000
        is_huge = max(run.graph.n_nodes + run.graph.n_edges / 50 for run in runs) > 200_000
        jobs = 1 if uses_gpu or is_small or is_huge else len(runs)
    return max(1, min(jobs, joblib.cpu_count() // runs[0].threads))
