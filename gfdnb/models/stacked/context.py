"""A node's context as table columns: its own features beside summaries of its neighbours'."""

import numpy as np
import pandas as pd
import torch

from gfdnb import ops
from gfdnb.graph import Graph
from gfdnb.heterophily import halo

SUMMARIES = {  # each block of columns, and the source that a reason names for it
    "own": "own",
    "mean": "neighbors",
    "two-hop mean": "neighbors",
    "spread": "neighbors",
    "max": "neighbors",
    "min": "neighbors",
    "difference": "contrast",
}


def context_table(graph: Graph, scaled: np.ndarray) -> np.ndarray:
    """A block for each of `SUMMARIES`, over the `scaled` features, log degree and HALO."""
    adjacency = ops.Adjacency(graph)
    structure = [np.log1p(graph.degree), halo(graph, "rows")]
    x = torch.tensor(np.column_stack([scaled, *structure]), dtype=torch.float32)
    table = torch.empty(graph.n_nodes, len(SUMMARIES), x.shape[1])
    own, mean, two_hop, spread, largest, smallest, difference = table.unbind(1)
    own[:] = x
    mean[:] = ops.neighbor_mean(adjacency, x)
    two_hop[:] = ops.neighbor_mean(adjacency, mean)
    spread[:] = (ops.neighbor_mean(adjacency, x**2) - mean**2).clamp_(min=0).sqrt_()
    largest[:] = ops.neighbor_max(adjacency, x)
    smallest[:] = -ops.neighbor_max(adjacency, -x)
    difference[:] = (x - mean) * (adjacency.degree > 0)[:, None]
    return table.flatten(1).numpy()


def context_columns(feature_names: list[str]) -> pd.MultiIndex:
    """The (source, feature) that each column of `context_table` speaks of."""
    columns = []
    for summary, source in SUMMARIES.items():
        columns += [(source, name) for name in feature_names]
        degree = "degree" if summary == "own" else "neighbor_degree"
        columns += [("structure", degree), ("structure", "heterophily")]
    return pd.MultiIndex.from_tuples(columns, names=["source", "feature"])
