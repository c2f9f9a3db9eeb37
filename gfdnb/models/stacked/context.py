"""A node's context as table columns: its own features beside summaries of its neighbours'."""

from collections.abc import Sequence

import numba
import numpy as np
import pandas as pd

from gfdnb._utils.threads import in_threads
from gfdnb.graph import Graph
from gfdnb.heterophily import halo
from gfdnb.models.reasons import VIA

SUMMARIES = {  # each block of columns, and the source that a reason names for it
    "own": "own",
    "mean": "neighbors",
    "two-hop mean": "neighbors",
    "spread": "neighbors",
    "max": "neighbors",
    "min": "neighbors",
    "difference": "contrast",
}


class Context:
    """Blocks over the `scaled` features, log degree and HALO: `SUMMARIES`, then two a relation.

    Rows are made when they are asked for, since a table of all would be the largest thing held.
    """

    def __init__(self, graph: Graph, scaled: np.ndarray, relations: Sequence[Graph] = ()) -> None:
        structure = [np.log1p(graph.degree), halo(graph, "rows")]
        self.graph, self.relations = graph, relations
        self.x = np.concatenate([scaled, np.transpose(structure)], axis=1, dtype=np.float32)
        self.mean = _summaries(graph, self.x, np.arange(graph.n_nodes), 1)[:, 0]
        self.shape = graph.n_nodes, (len(SUMMARIES) + 2 * len(relations)) * self.x.shape[1]

    def __getitem__(self, nodes: np.ndarray) -> np.ndarray:
        own, degree = self.x[nodes], self.graph.degree[nodes, None]
        mean, squares, largest, smallest = _summaries(self.graph, self.x, nodes, 4).swapaxes(0, 1)
        two_hop = _summaries(self.graph, self.mean, nodes, 1)[:, 0]
        spread = np.sqrt(np.maximum(squares - mean**2, 0))
        blocks = [own, mean, two_hop, spread, largest, smallest, (own - mean) * (degree > 0)]
        for relation in self.relations:
            mean, degree = _summaries(relation, self.x, nodes, 1)[:, 0], relation.degree[nodes]
            blocks += [mean, (own - mean) * (degree > 0)[:, None]]
            blocks[-1][:, -2] = np.log1p(degree)  # of more use here than a gap in degree
        return np.hstack(blocks)


def _summaries(graph: Graph, x: np.ndarray, nodes: np.ndarray, count: int) -> np.ndarray:
    """Over each node's neighbours: the mean, and if `count` is 4, the mean square, max and min."""
    out = np.zeros((len(nodes), count, x.shape[1]), dtype=np.float32)
    parts = zip(np.array_split(nodes, 4), np.array_split(out, 4), strict=True)
    in_threads(lambda part: _sweep(graph.indptr, graph.indices, x, *part), parts)
    return out


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    starts: np.ndarray, others: np.ndarray, x: np.ndarray, nodes: np.ndarray, out: np.ndarray
) -> None:
    for at, node in enumerate(nodes):
        first, end, found = starts[node], starts[node + 1], out[at]
        for entry in range(first, end):
            row = x[others[entry]]
            for k in range(len(row)):
                found[0, k] += row[k]
            for k in range(len(row) if len(found) > 1 else 0):
                found[1, k] += row[k] * row[k]
                found[2, k] = row[k] if entry == first else max(found[2, k], row[k])
                found[3, k] = row[k] if entry == first else min(found[3, k], row[k])
        for k in range(x.shape[1]):
            for mean in range(min(2, len(found))):
                found[mean, k] /= max(end - first, 1)


def context_columns(feature_names: list[str], relations: Sequence[str] = ()) -> pd.MultiIndex:
    """The (source, feature) that each column of a `Context` speaks of."""
    blocks = [(source, "", summary == "own") for summary, source in SUMMARIES.items()]
    for name in relations:
        blocks += [("neighbors", VIA + name, False), ("contrast", VIA + name, True)]
    columns = []
    for source, via, has_own_degree in blocks:
        columns += [(source + via, name) for name in feature_names]
        degree = "degree" if has_own_degree else "neighbor_degree"
        columns += [("structure" + via, degree), ("structure" + via, "heterophily")]
    return pd.MultiIndex.from_tuples(columns, names=["source", "feature"])
