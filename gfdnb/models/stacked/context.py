"""A node's context as table columns: its own features beside summaries of its neighbours'."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

import numpy as np
import pandas as pd
import torch

from gfdnb import ops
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


def context_table(graph: Graph, scaled: np.ndarray, relations: Sequence[Graph] = ()) -> np.ndarray:
    """Blocks over the `scaled` features, log degree and HALO: `SUMMARIES`, then two a relation."""
    adjacency = ops.Adjacency(graph)
    structure = [np.log1p(graph.degree), halo(graph, "rows")]
    x = torch.tensor(np.column_stack([scaled, *structure]), dtype=torch.float32)
    table = torch.empty(graph.n_nodes, len(SUMMARIES) + 2 * len(relations), x.shape[1])
    own, mean, two_hop, spread, largest, smallest, difference, *by_relation = table.unbind(1)
    with ThreadPoolExecutor() as pool:  # torch takes a maximum on one thread
        highest, lowest = pool.map(partial(ops.neighbor_max, adjacency), (x, -x))
    own[:], mean[:], largest[:], smallest[:] = x, ops.neighbor_mean(adjacency, x), highest, -lowest
    two_hop[:] = ops.neighbor_mean(adjacency, mean)
    spread[:] = (ops.neighbor_mean(adjacency, x**2) - mean**2).clamp_(min=0).sqrt_()
    difference[:] = (x - mean) * (adjacency.degree > 0)[:, None]
    for relation, (mean, difference) in zip(relations, batched(by_relation, 2), strict=True):
        adjacency = ops.Adjacency(relation)
        mean[:] = ops.neighbor_mean(adjacency, x)
        difference[:] = (x - mean) * (adjacency.degree > 0)[:, None]
        difference[:, -2] = adjacency.degree.log1p()  # of more use here than a gap in degree
    return table.flatten(1).numpy()


def context_columns(feature_names: list[str], relations: Sequence[str] = ()) -> pd.MultiIndex:
    """The (source, feature) that each column of `context_table` speaks of."""
    blocks = [(source, "", summary == "own") for summary, source in SUMMARIES.items()]
    for name in relations:
        blocks += [("neighbors", VIA + name, False), ("contrast", VIA + name, True)]
    columns = []
    for source, via, has_own_degree in blocks:
        columns += [(source + via, name) for name in feature_names]
        degree = "degree" if has_own_degree else "neighbor_degree"
        columns += [("structure" + via, degree), ("structure" + via, "heterophily")]
    return pd.MultiIndex.from_tuples(columns, names=["source", "feature"])
