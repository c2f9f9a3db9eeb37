"""Check the CUDA path against the CPU, and time it. Needs neither DGL nor a network."""

import argparse
import copy
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

import gfdnb
from benchmarks.graphs import PAPERS_SIZES, usable
from benchmarks.large import MODELS, few_steps
from benchmarks.report import show
from gfdnb._utils.devices import resolve_device
from gfdnb.metrics import auroc
from gfdnb.models.huge.batches import Batch
from gfdnb.models.naast.layer import Guidance, GuidedInputs
from gfdnb.models.registry import DETECTORS
from gfdnb.models.saving import SAVABLE
from gfdnb.models.supervised import Target, weighted_cross_entropy
from gfdnb.studies.profiling import measure

GRAPH = gfdnb.simulate(relations=True)
SPLIT = gfdnb.split(GRAPH)
Rows = Iterator[dict[str, Any]]


def loss_and_gradients(name: str, network: Any, device: str) -> Tensor:
    network = copy.deepcopy(network).to(device)
    if name == "huge":
        connected = GRAPH.subgraph(GRAPH.degree > 0)
        loss = gfdnb.HUGE().losses(network, Batch(connected, gfdnb.halo(connected), device))["loss"]
    else:
        data = GuidedInputs(GRAPH, GRAPH.features, device)
        y_hat = torch.linspace(0, 1, GRAPH.n_nodes).to(device)
        data.guidance = Guidance(data.adjacency, y_hat, 0.5)
        loss = weighted_cross_entropy(network(data), Target.of(GRAPH, SPLIT.train, device))
    gradients = torch.autograd.grad(loss, list(network.parameters()))
    return torch.cat([part.flatten() for part in (loss.detach(), *gradients)]).cpu()


def agreement(device: str) -> Rows:
    for name in MODELS:
        network = gfdnb.detector(name)._network(GRAPH.n_features)
        on_cpu, on_device = (loss_and_gradients(name, network, where) for where in ("cpu", device))
        gap = (on_cpu - on_device).abs().max().item()
        passed = torch.allclose(on_cpu, on_device, rtol=1e-3, atol=1e-5)
        yield {"model": name, "largest gap": f"{gap:.1e}", "passed": passed}


def whole_fits(device: str, names: list[str]) -> Rows:
    for name in usable(names):
        row, quality = {"model": name}, []
        for label, where in (("CPU", "cpu"), ("device", device)):
            model = gfdnb.detector(name, device=where)
            cost = measure(lambda model=model: model.fit(GRAPH, SPLIT), where)
            scores = model.decision_function(GRAPH)
            quality.append(auroc(GRAPH.labels[SPLIT.test], scores[SPLIT.test]))
            row |= {f"{label} s": cost.seconds, f"{label} AUROC": quality[-1]}
        # The two devices draw different random numbers, so the fits differ as two seeds do.
        passed = abs(quality[0] - quality[1]) < 0.1
        if name in SAVABLE:
            with TemporaryDirectory() as folder:
                model.save(Path(folder, "model"))
                on_cpu = gfdnb.load_model(Path(folder, "model"), "cpu").decision_function(GRAPH)
            passed &= np.corrcoef(on_cpu, scores)[0, 1] > 0.999
        yield row | {"passed": bool(passed)}


def sizes(device: str, names: list[str]) -> Rows:
    for size in names:
        graph = PAPERS_SIZES[size]()
        for name in MODELS:
            model = gfdnb.detector(name, device=device, **few_steps(name, size))

            def job(model: Any = model, graph: gfdnb.Graph = graph) -> None:
                model.fit(graph, gfdnb.split(graph)).decision_function(graph)

            seconds, peak = measure(job, device)
            yield {"size of": size, "model": name, "fit and score s": seconds, "peak GB": peak}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_check", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--models", nargs="*", choices=DETECTORS, default=list(DETECTORS))
    parser.add_argument("--sizes", nargs="*", choices=PAPERS_SIZES, default=list(PAPERS_SIZES))
    options = parser.parse_args(arguments)
    try:
        device = resolve_device(options.device)
    except ValueError as error:
        parser.error(str(error))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}")
    checks = show("Loss and gradients against the CPU", agreement(options.device))
    checks += show("Whole fits", whole_fits(options.device, options.models))
    show("Three steps, then scoring", sizes(options.device, options.sizes))
    return 0 if all(row["passed"] for row in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
