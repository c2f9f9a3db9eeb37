"""How unlike its neighbours a node is: estimated from features, or counted from labels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from gfdnb._utils.messages import unknown
from gfdnb._utils.threads import in_threads
from gfdnb.graph import FRAUD, UNKNOWN, Graph
from gfdnb.graph.scaling import make_scaler

EPSILON = 1e-6
CHUNK_VALUES = 1 << 16  # edges are measured a cacheful at a time, so memory stays flat

# Each measure compares two vectors, or two matrices (dense or sparse) row by row.


def halo_distance(a: Any, b: Any, epsilon: float = EPSILON) -> np.ndarray:
    """HUGE Eq. 2. With x̂ = |a - b| ⊙ x, the numerator ‖â - b̂‖ is ‖(a - b)²‖."""
    squared_gap = (a - b) ** 2
    scale = _dot(squared_gap, a * a + b * b) + epsilon
    return np.sqrt(_dot(squared_gap, squared_gap) / scale)


def euclidean_distance(a: Any, b: Any) -> np.ndarray:
    gap = a - b
    return np.sqrt(_dot(gap, gap))


def cosine_distance(a: Any, b: Any) -> np.ndarray:
    """Minus the cosine, as in HUGE's Table 1. A zero vector has cosine 0 with everything."""
    lengths = np.sqrt(_dot(a, a)) * np.sqrt(_dot(b, b))
    return np.clip(-_dot(a, b) / np.where(lengths > 0, lengths, 1), -1, 1)


def attribute_heterophily_rate(a: Any, b: Any) -> np.ndarray:
    """The share of features that differ at all (AHR)."""
    return (a != b).sum(axis=-1) / a.shape[-1]


def _dot(a: Any, b: Any) -> np.ndarray:
    return (a * b).sum(axis=-1) if sp.issparse(a) else np.einsum("...k,...k", a, b)


MEASURES: dict[str, Callable[[Any, Any], np.ndarray]] = {
    "halo": halo_distance,
    "euclidean": euclidean_distance,
    "cosine": cosine_distance,
    "ahr": attribute_heterophily_rate,
}


def edge_heterophily(graph: Graph, measure: str = "halo", scaling: str = "none") -> np.ndarray:
    """A label-free measure for each edge of `graph.edges`."""
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    features: Any = make_scaler(scaling).fit_transform(graph.features)
    rows_of, step = partial(features.take, axis=0), CHUNK_VALUES // graph.n_features + 1
    if np.count_nonzero(features) < 0.05 * features.size:
        rows_of, step = sp.csr_array(features).__getitem__, 20 * step
    ends, values = graph.upper().tocoo(copy=False).coords, np.empty(graph.n_edges)

    def measure_from(start: int) -> None:
        a, b = (rows_of(end[start : start + step]) for end in ends)
        # Fourth powers of ordinary amounts overflow float32.
        values[start : start + step] = MEASURES[measure](a.astype(float), b.astype(float))

    in_threads(measure_from, range(0, graph.n_edges, step), graph.n_edges > 100_000)
    return values


def node_heterophily(graph: Graph, measure: str = "halo", scaling: str = "none") -> np.ndarray:
    """HUGE Eq. 3: the mean over a node's edges. A node without any gets the median."""
    return fill_isolated(graph, mean_over_edges(graph, edge_heterophily(graph, measure, scaling)))


def halo(graph: Graph, scaling: str = "none") -> np.ndarray:
    """HALO for each node, on the features as they are. HUGE is guided by ``scaling="rows"``."""
    return node_heterophily(graph, "halo", scaling)


def true_edge_heterophily(graph: Graph) -> np.ndarray:
    """1 for each edge that joins two classes, 0 within a class, NaN where a label is unknown."""
    a, b = graph.labels[graph.edges.T]
    return np.where((a == UNKNOWN) | (b == UNKNOWN), np.nan, a != b)


def true_node_heterophily(graph: Graph) -> np.ndarray:
    """The share of a node's labelled neighbours in the other class; NaN where undefined."""
    return mean_over_edges(graph, true_edge_heterophily(graph))


def edge_homophily(graph: Graph) -> float:
    """The share of edges between labelled nodes that stay within a class; NaN without any."""
    crossing = true_edge_heterophily(graph)
    known = crossing[~np.isnan(crossing)]
    return float(1 - known.mean()) if known.size else np.nan


def neighbor_fraud_share(graph: Graph) -> np.ndarray:
    """NAAST-GNN's ND_v1: the share of frauds among a node's labelled neighbours, or NaN."""
    adjacency = graph.to_scipy()
    with np.errstate(invalid="ignore"):
        return (adjacency @ (graph.labels == FRAUD)) / (adjacency @ (graph.labels != UNKNOWN))


def mean_over_edges(graph: Graph, values: np.ndarray) -> np.ndarray:
    """For each node, the mean of its edges' values, leaving out NaN; NaN if nothing is left."""
    known, matrix, sums = ~np.isnan(values), graph.upper(), []
    for part in (np.where(known, values, 0), known.astype(float)):
        matrix.data = part
        sums.append(matrix.sum(axis=0) + matrix.sum(axis=1))
    with np.errstate(invalid="ignore"):
        return sums[0] / sums[1]


def fill_isolated(graph: Graph, scores: np.ndarray) -> np.ndarray:
    """Give nodes without neighbours the median score: there is no evidence either way."""
    connected = graph.degree > 0
    return np.where(connected, scores, np.median(scores[connected]) if connected.any() else 0)
