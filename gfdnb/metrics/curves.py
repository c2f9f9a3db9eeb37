"""Counts and cuts of a ranking against known 0/1 labels, quick enough to run after every epoch.

Each is NaN where it is undefined. `gfdnb.metrics` checks inputs and leaves out unlabelled nodes.
"""

import numpy as np
from scipy.special import expit, logit


def alert_counts(labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frauds and normals flagged as the threshold falls through each distinct score, from none."""
    order = np.argsort(scores)[::-1]
    last_of_tie = np.flatnonzero(np.diff(scores[order], append=np.nan) != 0)
    frauds = np.cumsum(labels[order], dtype=np.int64)[last_of_tie]
    return np.r_[0, frauds], np.r_[0, last_of_tie + 1 - frauds]


def has_both_classes(labels: np.ndarray) -> bool:
    return 0 < int(np.count_nonzero(labels)) < len(labels)


def macro_f1(labels: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The mean of the two classes' F1 scores, for each row of the boolean array `flagged`."""
    if not has_both_classes(labels):
        return np.full(flagged.shape[:-1], np.nan)
    is_fraud = labels.astype(bool)
    return _macro_f1((flagged & is_fraud).sum(-1), (flagged != is_fraud).sum(-1), len(labels))


def best_threshold(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, float]:
    """The cut among the probabilities with the highest macro-F1, and that macro-F1."""
    frauds, normals = (counts[1:] for counts in alert_counts(labels, probabilities))
    quality = _macro_f1(frauds, normals + frauds[-1] - frauds, len(labels))
    best = int(quality.argmax())
    last_in, first_out = np.unique(probabilities)[::-1].take([best, best + 1], mode="clip")
    # Halfway between the two in log-odds leaves the most room for nodes that come later.
    halfway = expit(logit(np.clip([last_in, first_out], 1e-15, 1 - 1e-15)).mean())
    return float(halfway if first_out < halfway < last_in else last_in), float(quality[best])


def _macro_f1(caught: np.ndarray, wrong: np.ndarray, n_nodes: int) -> np.ndarray:
    cleared = n_nodes - caught - wrong
    return caught / (2 * caught + wrong) + cleared / (2 * cleared + wrong)
