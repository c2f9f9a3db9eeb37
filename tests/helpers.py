"""Small graphs for the tests."""

import subprocess
import sys

import numpy as np
from hypothesis import strategies as st

from gfdnb import Graph


def awkward_graph(seed=0, n_nodes=40, n_features=5):
    """Isolated nodes, a hub, repeated edges, a self-loop, twins, a zero row, a constant column."""
    random = np.random.default_rng(seed)
    edges = random.integers(n_nodes - 3, size=(3 * n_nodes, 2))
    hub = [(0, node) for node in range(n_nodes // 2)]
    features = random.normal(size=(n_nodes, n_features))
    features[:, -1] = 2
    features[[2, 3, n_nodes - 3, n_nodes - 2]] = features[1]
    features[4] = 0
    twins = [(n_nodes - 3, n_nodes - 2)]  # alone together, so their heterophily ties
    labels = np.arange(n_nodes) % 4 == 1
    return Graph.from_edges(np.r_[edges, edges[:5], hub, twins], features, labels)


graphs = st.builds(awkward_graph, st.integers(0, 10_000), st.integers(8, 30), st.integers(2, 6))


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()
