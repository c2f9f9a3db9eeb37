"""The top of the stack: a few non-negative weights that turn signals into a probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gfdnb.graph import Graph

PULL = 3.0  # how strongly the weights keep to their prior; it matters only with few labels


def label_signals(graph: Graph, frauds: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(n, 2): the log of known over expected frauds, among neighbours and two steps away."""
    rate = (len(frauds) + 0.5) / (len(frauds) + len(normals) + 1)
    counts = np.zeros((graph.n_nodes, 2), dtype=np.float32)
    counts[frauds], counts[normals] = (1, rate), (0, rate)
    adjacency = graph.to_scipy()
    near = adjacency @ counts
    far = adjacency @ (near / np.maximum(graph.degree, 1)[:, None])
    return np.column_stack([np.log1p(hop[:, 0]) - np.log1p(hop[:, 1]) for hop in (near, far)])


def fit_blend(signals: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A logistic regression's weights, then its intercept. No signal may count against fraud."""
    n_frauds = np.count_nonzero(labels)
    # Platt's soft targets keep a perfect separation of few labels from giving certainty.
    targets = np.where(labels, (n_frauds + 1) / (n_frauds + 2), 1 / (len(labels) - n_frauds + 2))
    center = signals.mean(axis=0)
    design = np.column_stack([signals - center, np.ones(len(labels))])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, offset = design @ weights, weights[:-1] - prior
        loss = (np.logaddexp(0, logits) - targets * logits).sum() + PULL * offset @ offset
        return loss, design.T @ (expit(logits) - targets) + np.r_[2 * PULL * offset, 0]

    # The floor keeps the learners' order even where the labels show no skill in any of them.
    bounds = [*((weight / 20, None) for weight in prior), (None, None)]
    weights = minimize(loss_and_gradient, np.r_[prior, 0], jac=True, bounds=bounds).x
    weights[-1] -= center @ weights[:-1]
    return weights
