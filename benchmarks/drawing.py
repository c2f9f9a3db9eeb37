"""Each general plot, drawn and saved."""

import io
from collections.abc import Iterator
from typing import Any

import matplotlib.pyplot as plt

import gfdnb
from benchmarks.isolation import Row, isolated, seconds
from gfdnb import plots
from gfdnb.studies.toy import toy_graph


def rows() -> Iterator[Row]:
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
