"""Each loader, model and plot, through the calls that users make."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.pyplot as plt

import gfdnb
from benchmarks.graphs import PAPERS_SIZES, SHAPES, available
from benchmarks.isolation import Row, isolated, seconds
from benchmarks.large import fit_and_score
from gfdnb import Graph, plots
from gfdnb.data.toy import toy_graph
from gfdnb.models.registry import DETECTORS

ONE_OF_EACH_FORMAT = ("facebook", "amazon", "reddit", "tolokers", "fdcompcn")
FEW_STEPS = {"epochs": 1, "rounds": 5}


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
    for name in DETECTORS:
        small = isolated(fit_and_score, gfdnb.simulate, name, {})
        large = isolated(fit_and_score, PAPERS_SIZES["YelpChi"], name, FEW_STEPS)
        yield {"model": name} | small | {f"large: {key}": value for key, value in large.items()}


def shapes() -> Iterator[Row]:
    for shape, make in SHAPES.items():
        for name in ("halo", "huge", "naast", "fused", "stacked"):
            yield {"graph": shape, "model": name} | isolated(fit_and_score, make, name, FEW_STEPS)


def drawing() -> Iterator[Row]:
    for size in (2000, 200_000):
        graph = gfdnb.simulate(size)
        scores = gfdnb.halo(graph)
        calls: dict[str, tuple[Any, ...]] = {
            "draw_neighborhood": (graph, int(graph.degree.argmax())),
            "embedding": (graph.features[:, :2], graph.labels),
        }
        for name in ("score_distributions", "roc", "precision_recall", "budget_curve"):
            calls[name] = (graph.labels, scores)
        if size == 2000:  # these draw summaries, whatever the graph's size
            results = gfdnb.sweep(["degree", "halo"], graph)
            calls |= {"compare": (results,), "against_time": (results,), "curve": (results, "seed")}
            calls["differences"] = (gfdnb.experiments.paired_differences(results, "halo"),)
            calls["history"] = (gfdnb.HUGE(epochs=10).fit(graph).history_,)
            calls["draw_graph"] = (toy_graph(),)
        for name, arguments in calls.items():
            yield {"plot": name, "nodes": f"{size:,}"} | isolated(draw, name, arguments)


def draw(name: str, arguments: tuple[Any, ...]) -> Row:
    plt.switch_backend("agg")
    plots.use_style()
    return {"s": seconds(lambda: getattr(plots, name)(*arguments).figure.savefig(io.BytesIO()))}
