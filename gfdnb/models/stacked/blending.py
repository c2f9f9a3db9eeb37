"""The top of the stack: a few non-negative weights that turn signals into a probability."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gfdnb.graph import FRAUD, UNKNOWN, Graph

RIDGE_PENALTY = 3.0  # holds the weights near their prior; it matters only with few labels
ENOUGH = 10_000  # rows of a class, for so few weights


def label_signals(graph: Graph, known: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The log of known over expected frauds, among neighbours and two steps away.

    `known` has a row of labels for each member, and the result is (members, nodes, 2).
    """
    counts = np.vstack([known == FRAUD, rates[:, None] * (known != UNKNOWN)]).T
    adjacency, degree = graph.to_scipy(), np.maximum(graph.degree, 1)[:, None]
    near = adjacency @ counts
    # Two steps can lead back to the start, so take out what a node's own label adds that way.
    far = (adjacency @ (near / degree) - counts * (adjacency @ (1 / degree))).round(9)
    found, expected = np.split(np.log1p(np.dstack([near.T, far.T])), 2)
    return found - expected


def fit_blend(signals: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """A logistic regression's weights, then its intercept. No signal may count against fraud."""
    n_frauds = np.count_nonzero(labels)
    # Platt's soft targets keep a perfect separation of few labels from giving certainty.
    targets = np.where(labels, (n_frauds + 1) / (n_frauds + 2), 1 / (len(labels) - n_frauds + 2))
    # Of a larger class, every so many rows stand for those between.
    steps = 1 + np.where(labels, n_frauds, len(labels) - n_frauds) // ENOUGH
    kept = np.where(labels, np.cumsum(labels), np.cumsum(labels == 0)) % steps == 0
    center, targets, counts = signals.mean(axis=0), targets[kept], steps[kept]
    design = np.column_stack([signals[kept] - center, np.ones(len(targets))])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, offset = design @ weights, weights[:-1] - prior
        loss = np.sum(counts * (np.logaddexp(0, logits) - targets * logits))
        gradient = design.T @ (counts * (expit(logits) - targets))
        return loss + RIDGE_PENALTY * offset @ offset, gradient + np.r_[
            2 * RIDGE_PENALTY * offset, 0
        ]

    # The floor keeps the learners' order even where the labels show no skill in any of them.
    bounds = [*((weight / 20, None) for weight in prior), (None, None)]
    weights = minimize(loss_and_gradient, np.r_[prior, 0], jac=True, bounds=bounds).x
    weights[-1] -= center @ weights[:-1]
    return weights
