"""The low-pass and high-pass filters of the graph networks, for NumPy arrays."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from gfdnb import ops
from gfdnb.graph import Graph


def low_pass(graph: Graph, signal: ArrayLike, self_loops: bool = False) -> np.ndarray:
    """(I - L) x, for one value or one row a node. With `self_loops`, a graph convolution."""
    values = np.asarray(signal, dtype=np.float32)
    if values.shape[:1] != (graph.n_nodes,):
        raise ValueError(
            f"The signal has shape {values.shape}, but there are {graph.n_nodes} nodes."
        )
    columns = torch.tensor(values.reshape(graph.n_nodes, -1))
    filtered = ops.propagate(ops.Adjacency(graph, loops=self_loops), columns)
    return filtered.numpy().reshape(values.shape)


def high_pass(graph: Graph, signal: ArrayLike) -> np.ndarray:
    """L x: what `low_pass` removes. A node without neighbours keeps its value."""
    return np.asarray(signal, dtype=np.float32) - low_pass(graph, signal)
