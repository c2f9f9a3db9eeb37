"""Summaries of a ranking against known 0/1 labels, quick enough to run after every epoch.

Each is NaN where it is undefined. `gfdnb.metrics` checks inputs and leaves out unlabelled nodes.
"""

import numpy as np

THRESHOLDS = np.arange(1, 20) / 20  # 0.05 to 0.95, the grid of BWGNN and NAAST-GNN


def alert_counts(labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frauds and normals flagged as the threshold falls through each distinct score, from none."""
    order = np.argsort(scores)[::-1]
    last_of_tie = np.flatnonzero(np.r_[np.diff(scores[order]) != 0, True])
    frauds = np.cumsum(labels[order], dtype=np.int64)[last_of_tie]
    return np.r_[0, frauds], np.r_[0, last_of_tie + 1 - frauds]


def has_both_classes(labels: np.ndarray) -> bool:
    return 0 < int(np.count_nonzero(labels)) < len(labels)


def auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a fraud outranks a normal node; a tie counts as half."""
    if not has_both_classes(labels):
        return np.nan
    frauds, normals = alert_counts(labels, scores)
    return float(np.trapezoid(frauds / frauds[-1], normals / normals[-1]))


def average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """The mean precision at the ranks of the frauds, without interpolation."""
    if not has_both_classes(labels):
        return np.nan
    frauds, normals = alert_counts(labels, scores)
    return float(np.diff(frauds) @ (frauds[1:] / (frauds + normals)[1:]) / frauds[-1])


def macro_f1(labels: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The mean of the two classes' F1 scores, for each row of the boolean array `flagged`."""
    if not has_both_classes(labels):
        return np.full(flagged.shape[:-1], np.nan)
    is_fraud = labels.astype(bool)
    caught = (flagged & is_fraud).sum(axis=-1)
    wrong = (flagged != is_fraud).sum(axis=-1)
    cleared = len(labels) - caught - wrong
    return caught / (2 * caught + wrong) + cleared / (2 * cleared + wrong)


def best_threshold(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, float]:
    """The threshold of the grid with the highest macro-F1, and that macro-F1."""
    quality = macro_f1(labels, probabilities >= THRESHOLDS[:, None])
    ties = np.flatnonzero(quality == quality.max())
    best = ties[len(ties) // 2]  # the middle one leaves the most room on either side
    return float(THRESHOLDS[best]), float(quality[best])
