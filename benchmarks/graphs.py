"""The benchmarks' inputs."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

import gfdnb
from gfdnb import Graph


def sized(n_nodes: int, n_edges: int, n_features: int) -> Graph:
    return gfdnb.simulate(n_nodes, mean_degree=2 * n_edges / n_nodes, n_features=n_features)


def hub() -> Graph:
    graph = gfdnb.simulate(1_000_001, mean_degree=2)
    spokes = np.column_stack([np.zeros(1_000_000, dtype=int), np.arange(1, 1_000_001)])
    return Graph.from_edges(np.r_[graph.edges, spokes], graph.features, graph.labels)


def sparse_features() -> Graph:
    graph = gfdnb.simulate(10_000)
    return graph.with_features(np.random.default_rng(0).random((10_000, 2000), np.float32) < 0.01)


def mostly_isolated() -> Graph:
    graph = gfdnb.simulate(200_000)
    return Graph.from_edges(graph.edges[:5000], graph.features, graph.labels)


SHAPES: dict[str, Callable[[], Graph]] = {
    "hub of a million": hub,
    "2,000 sparse features": sparse_features,
    "mostly isolated": mostly_isolated,
}
PAPERS_SIZES: dict[str, Callable[[], Graph]] = {
    "YelpChi": partial(sized, 45_954, 3_846_979, 32),
    "T-Finance": partial(sized, 39_357, 21_222_543, 10),
    "T-Social": partial(sized, 5_781_065, 73_105_508, 10),
}


def available(names: Iterable[str]) -> Iterator[tuple[str, Graph]]:
    """The real graphs that can be had. The others are named on standard error."""
    for name in names:
        try:
            yield name, gfdnb.load(name)
        except (OSError, ImportError) as error:
            print(f"Leaving out {name}: {error}", file=sys.stderr)


def usable(detectors: Iterable[str]) -> Iterator[str]:
    """The detectors whose libraries are installed. The others are named on standard error."""
    for name in detectors:
        try:
            gfdnb.detector(name)
        except ImportError as error:
            print(f"Leaving out {name}: {error}", file=sys.stderr)
        else:
            yield name
