"""The two models at the papers' sizes, and from one size to ten times that size."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gfdnb
from benchmarks.graphs import PAPERS_SIZES, sized
from benchmarks.isolation import Row, isolated, seconds
from gfdnb import Graph

MODELS = ("huge", "naast")


def fit_and_score(make: Callable[[], Graph], name: str, settings: dict[str, Any]) -> Row:
    """`settings` that the model does not have are left out."""
    graph, model = make(), gfdnb.detector(name, device="cpu")
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params().keys()})
    split = gfdnb.split(graph) if model.supervised else None
    fit = seconds(lambda: model.fit(graph, split))
    return {"fit s": fit, "score s": seconds(lambda: model.decision_function(graph))}


def few_steps(model: str, size: str) -> dict[str, Any]:
    """Three steps, with the settings that docs/performance.md gives for this size."""
    if size != "T-Social":
        return {"epochs": 3}
    if model == "huge":
        return {"batch_size": 8192, "max_neighbors": 10, "max_steps": 3}
    return {"epochs": 3, "hidden": 10}


def papers_sizes() -> Iterator[Row]:
    for size, make in PAPERS_SIZES.items():
        for model in MODELS:
            row = isolated(fit_and_score, make, model, few_steps(model, size))
            yield {"size of": size, "model": model} | row
    yield {"size of": "T-Finance", "model": "both"} | isolated(both, PAPERS_SIZES["T-Finance"])


def both(make: Callable[[], Graph]) -> Row:
    graph = make()
    rows = [fit_and_score(lambda: graph, model, {"epochs": 3}) for model in MODELS]
    return {key: sum(row[key] for row in rows) for key in rows[0]}


def after_warming_up(make: Callable[[], Graph], model: str) -> Row:
    """Loading the compiled loops would otherwise be much of the smaller size's time."""
    fit_and_score(partial(sized, 15_000, 300_000, 12), model, {"epochs": 1})
    return fit_and_score(make, model, {"epochs": 3})


def growth() -> Iterator[Row]:
    for model in MODELS:
        for n_nodes in (40_000, 400_000):
            make = partial(sized, n_nodes, 10 * n_nodes, 12)
            row = isolated(after_warming_up, make, model)
            yield {"model": model, "nodes": f"{n_nodes:,}", "edges": f"{10 * n_nodes:,}"} | row
