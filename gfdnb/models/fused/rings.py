"""How tightly a node's neighbours are linked to each other."""

import numpy as np

from gfdnb.graph import Graph

PAIRS = 32  # drawn for each node: counting them all takes the square of a hub's degree
PRIOR_UNLINKED_PAIRS = 10  # added to every count, so that one triangle is not a ring


def density(graph: Graph, random: np.random.Generator) -> np.ndarray:
    """The estimated share of linked pairs among each node's neighbours, shrunk towards 0."""
    nodes = np.flatnonzero(graph.degree > 1)
    start, degree = graph.indptr[nodes], graph.degree[nodes].astype(np.int64)
    adjacency, linked = graph.to_scipy(), np.zeros(len(nodes))
    for _ in range(PAIRS if len(nodes) else 0):
        one = random.integers(degree)
        other = (one + random.integers(1, degree)) % degree
        ends = graph.indices[start + one], graph.indices[start + other]
        # Look in the shorter of the two rows, so that a hub's is never searched.
        swap = graph.degree[ends[0]] > graph.degree[ends[1]]
        linked += adjacency[np.where(swap, *ends[::-1]), np.where(swap, *ends)]
    pairs = degree * (degree - 1) / 2
    result = np.zeros(graph.n_nodes)
    result[nodes] = linked / PAIRS * pairs / (pairs + PRIOR_UNLINKED_PAIRS)
    return result
