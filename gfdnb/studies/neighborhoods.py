"""What surrounds each class: the neighbourhood distributions of NAAST-GNN's Fig. 1, measured.

A node counts if it is labelled and has a labelled neighbour. A figure for a class without any such
node is NaN.
"""

import numpy as np
import pandas as pd

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.heterophily import edge_homophily, neighbor_fraud_share

BINS = 20


def fraud_shares(graph: Graph) -> dict[str, pd.Series]:
    """For the "normal" and the "fraud" nodes, by node id, the share of neighbours that is fraud."""
    shares = pd.Series(neighbor_fraud_share(graph), dtype=float)
    return {
        "normal": shares[graph.labels == NORMAL].dropna(),
        "fraud": shares[graph.labels == FRAUD].dropna(),
    }


def histograms(graph: Graph, bins: int = BINS) -> pd.DataFrame:
    """The share of each class (columns) in equal bins of `fraud_shares` (rows, by left edge)."""
    edges = np.linspace(0, 1, bins + 1)
    # Rounding keeps a share such as 3/10, which float32 cannot hold, in the bin that it starts.
    counts = {
        name: np.histogram(shares.round(6), edges.round(6))[0]
        for name, shares in fraud_shares(graph).items()
    }
    table = pd.DataFrame(counts, index=edges[:-1])
    return table / table.sum()


def overlap(graph: Graph, bins: int = BINS) -> float:
    """The area that the two classes' histograms share: 0 if they are apart, 1 if they are equal."""
    return float(histograms(graph, bins).min(axis=1, skipna=False).sum(skipna=False))


def dispersion(graph: Graph) -> dict[str, float]:
    """The standard deviation of `fraud_shares` within each class, from 0 to 0.5."""
    return {name: float(shares.std(ddof=0)) for name, shares in fraud_shares(graph).items()}


def chance_homophily(graph: Graph) -> float:
    """The edge homophily to expect if every labelled edge kept its ends but was paired afresh."""
    ends = graph.labels[graph.edges]
    ends = ends[(ends != UNKNOWN).all(axis=1)]
    fraud_ends = float(ends.mean()) if ends.size else np.nan
    return fraud_ends**2 + (1 - fraud_ends) ** 2


def homophily_table(graphs: list[Graph]) -> pd.DataFrame:
    """A row a graph: edge homophily, its chance level, and each class's mean node homophily."""
    rows = []
    for graph in graphs:
        shares = fraud_shares(graph)
        rows.append(
            {
                "edges": edge_homophily(graph),
                "edges by chance": chance_homophily(graph),
                "normal nodes": 1 - shares["normal"].mean(),
                "fraud nodes": shares["fraud"].mean(),
            }
        )
    return pd.DataFrame(rows, index=pd.Index([graph.name for graph in graphs], name="graph"))
