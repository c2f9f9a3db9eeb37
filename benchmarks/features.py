"""Each loader and model, through the calls that users make."""

from collections.abc import Callable, Iterator
from typing import Any

import gfdnb
from benchmarks.graphs import PAPERS_SIZES, SHAPES, available, usable
from benchmarks.isolation import Row, isolated, seconds
from benchmarks.large import fit_and_score
from gfdnb import Graph
from gfdnb.models.registry import DETECTORS

ONE_OF_EACH_FORMAT = ("facebook", "amazon", "reddit", "tolokers", "fdcompcn")
FEW_STEPS = {"epochs": 1}


def loading() -> Iterator[Row]:
    for name, _ in available(ONE_OF_EACH_FORMAT):
        yield {"call": f"load {name}"} | isolated(make_and_measure, gfdnb.load, name)
    for size in (10_000, 100_000, 1_000_000):
        yield {"call": f"simulate {size:,}"} | isolated(make_and_measure, gfdnb.simulate, size)


def make_and_measure(make: Callable[[Any], Graph], argument: Any) -> Row:
    made: list[Graph] = []
    making = seconds(lambda: made.append(make(argument)))
    return {"s": making, "then HALO s": seconds(lambda: gfdnb.halo(made[0]))}


def models() -> Iterator[Row]:
    """A default fit on the simulated graph; then a few steps at the full YelpChi's size."""
    for name in usable(DETECTORS):
        small = isolated(fit_and_score, gfdnb.simulate, name, {})
        large = isolated(fit_and_score, PAPERS_SIZES["YelpChi"], name, FEW_STEPS)
        yield {"model": name} | small | {f"large: {key}": value for key, value in large.items()}


def shapes() -> Iterator[Row]:
    for shape, make in SHAPES.items():
        for name in usable(["halo", "huge", "naast", "fused", "evidence", "stacked"]):
            yield {"graph": shape, "model": name} | isolated(fit_and_score, make, name, FEW_STEPS)


def reviews() -> Iterator[Row]:
    for size in (10_000, 100_000):
        yield {"nodes": f"{size:,}"} | isolated(review_rounds, size)


def review_rounds(size: int) -> Row:
    graph, made = gfdnb.simulate(size), []
    start = seconds(lambda: made.append(gfdnb.Review(graph, graph.features[:, 0])))

    def one_round() -> None:
        nodes = made[0].next(20)
        made[0].record(nodes, graph.labels[nodes])

    return {"start s": start, "slowest of ten rounds s": max(seconds(one_round) for _ in range(10))}
