"""An epoch of each model, against the literal DGL form and against the floor.

The floor is the matrix and sparse products that an epoch cannot avoid, and nothing else. The three
take turns, so that a busy moment on the machine slows them all.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from statistics import median
from typing import Any

import torch
from torch import Tensor, nn

import gfdnb
from benchmarks.graphs import available
from benchmarks.isolation import Row, isolated, seconds
from gfdnb import Graph, ops
from gfdnb._utils.libraries import NO_DGL
from gfdnb.models.supervised import Inputs
from gfdnb.ops import layers
from gfdnb.studies.literal.comparison import huge_losses

TURNS, EPOCHS = 3, 20
Timer = Callable[[], float]  # gives the seconds of one epoch


def rows() -> Iterator[Row]:
    if not find_spec("dgl"):
        yield {"not run": NO_DGL}
        return
    plans = {"huge": (huge, ["facebook", "amazon"]), "naast": (naast, ["amazon", "tolokers"])}
    for model, (timers_for, names) in plans.items():
        for name, graph in available(["simulated", *names]):
            timers = timers_for(graph)
            turns = [[timer() for timer in timers] for _ in range(TURNS)]
            ours, literal, floor = (1000 * median(times) for times in zip(*turns, strict=True))
            times = {"epoch ms": ours, "literal DGL ms": literal, "floor ms": floor}
            ratios = {"x faster than DGL": literal / ours, "x the floor": ours / floor}
            ratios["x DGL, default memory"] = literal_by_default(model, name) / ours
            yield {"model": model, "graph": name} | times | ratios | isolated(fit, model, name)


def literal_by_default(model: str, name: str) -> float:
    """The literal epoch's ms in a Python without gfdnb's settings for memory, which help it too."""
    code = f"import gfdnb, benchmarks.epochs as e; timer = e.{model}(gfdnb.load({name!r}))[1]; "
    code += "print(min(timer(), timer()))"
    environment = os.environ | {"THP_MEM_ALLOC_ENABLE": "0"}
    return 1000 * float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def fit(model: str, name: str) -> Row:
    graph = gfdnb.load(name)
    detector = gfdnb.detector(model, device="cpu")
    return {"whole fit s": seconds(lambda: detector.fit(graph, gfdnb.split(graph)))}


def repeated(call: Callable[[], object], times: int = EPOCHS) -> Timer:
    return lambda: median(seconds(call) for _ in range(times))


def huge(graph: Graph) -> list[Timer]:
    graph = graph.subgraph(graph.degree > 0)
    encoder, losses = huge_losses(graph)
    optimizer = ops.Adam(encoder.parameters(), gfdnb.HUGE.lr)

    def step(loss: Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    h = torch.randn(graph.n_nodes, gfdnb.HUGE.hidden, requires_grad=True)
    features, adjacency = layers.Features(graph.features), ops.Adjacency(graph)
    weights = adjacency.symmetric_weights

    def products() -> None:
        layers.affine(features, encoder.first.weight).backward(h)
        for layer in (encoder.second, encoder.convolution):
            torch.autograd.grad(layers.affine(h, layer.weight), (h, layer.weight), h)
        for _ in range(2):
            adjacency.pairs.sample_product(h, h)  # a branch's cosines
            adjacency.multiply(h, weights)  # their gradient
            adjacency.multiply(h, weights)  # the convolution, forwards or back

    return [
        repeated(lambda: step(losses["gfdnb"]())),
        repeated(lambda: step(losses["DGL"]()), 1 if graph.n_nodes > 5000 else 5),
        repeated(products),
    ]


class LiteralNetwork(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, data: Any) -> Tensor:
        from gfdnb.studies.literal.naast import logits

        return logits(self.network, data.dgl, data.y_hat, data.xi)


@dataclass(kw_only=True, eq=False, repr=False)
class LiteralNAAST(gfdnb.NAAST):
    """The same training loop and validation, around the literal network."""

    def _network(self, n_features: int) -> Any:
        return LiteralNetwork(super()._network(n_features))

    def _inputs(self, graph: Graph) -> Any:
        data: Any = Inputs(graph, graph.features)
        data.dgl = graph.with_features(self.scaler_.transform(graph.features)).to_dgl()
        data.y_hat, data.xi = torch.rand(graph.n_nodes), 0.5
        return data

    def _feed_back(self, data: Any, logits: Tensor, threshold: float) -> None:
        data.y_hat, data.xi = logits.sigmoid(), threshold


def naast(graph: Graph) -> list[Timer]:
    split = gfdnb.split(graph)

    def through_fit(kind: type) -> Timer:
        def fit_seconds(epochs: int) -> float:
            return seconds(lambda: kind(epochs=epochs, device="cpu").fit(graph, split))

        fit_seconds(1)  # warm up
        return lambda: (fit_seconds(1 + EPOCHS) - fit_seconds(1)) / EPOCHS

    adjacency, width = ops.Adjacency(graph), gfdnb.NAAST.hidden
    weights = adjacency.symmetric_weights
    x, h = (torch.randn(graph.n_nodes, d) for d in (graph.n_features, width))
    first, second = (torch.randn(graph.n_nodes, 3 * d) for d in (graph.n_features, width))

    def products() -> None:
        adjacency.multiply(x, weights)
        for _ in range(4):  # two branches of the second layer, forwards and back
            adjacency.multiply(h, weights)
        first @ (first.T @ h)
        gradient = second.T @ h
        second @ gradient
        h @ gradient.T

    return [through_fit(gfdnb.NAAST), through_fit(LiteralNAAST), repeated(products)]
