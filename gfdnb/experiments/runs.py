"""One run: fit a model, score the graph, and time both."""

import time
import traceback
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from gfdnb._utils.devices import resolve_device
from gfdnb.experiments.code_version import code_version
from gfdnb.graph import Graph
from gfdnb.metrics.splits import Split
from gfdnb.models.base import Detector

Outcome = dict[str, np.ndarray]


@dataclass(frozen=True)
class Run:
    model: Detector
    graph: Graph
    split: Split | None
    threads: int
    embeddings: bool


def trainer_of(model: Detector) -> str:
    """The device, the code and the libraries with which this process would train `model`."""
    device = resolve_device("auto").type if model.device == "auto" else model.device
    return f"{device} {code_version(type(model))}"


def execute(number: int, run: Run) -> tuple[int, Outcome | str]:
    """The run's number, with its arrays or else the traceback of its failure."""
    threads_before = torch.get_num_threads()
    try:
        # Sums are split by thread, so a fixed count gives the same digits wherever a run lands.
        with threadpool_limits(run.threads):
            torch.set_num_threads(run.threads)
            return number, _fit_and_score(run)
    except Exception:
        return number, traceback.format_exc()
    finally:
        torch.set_num_threads(threads_before)


def _fit_and_score(run: Run) -> Outcome:
    started, cpu_started = time.perf_counter(), time.process_time()
    model = clone(run.model).fit(run.graph, run.split)
    fit_seconds = time.perf_counter() - started
    outcome = {
        "scores": model.decision_function(run.graph),
        "threshold": getattr(model, "threshold_", np.nan),
        "fit_seconds": fit_seconds,
        "cpu_seconds": time.process_time() - cpu_started,
        "device": str(model.device_),
        "trainer": trainer_of(run.model),  # a cluster's worker may differ from the caller
    }
    if run.embeddings:
        outcome |= {f"embeddings/{k}": v for k, v in model.embeddings(run.graph).items()}
    return {name: np.asarray(value) for name, value in outcome.items()}
