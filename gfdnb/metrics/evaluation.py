"""Judge scores against labels. Unlabelled nodes count in no metric; an undefined one is NaN."""

import numpy as np
from numpy.typing import ArrayLike

from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.metrics import curves

NAMES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "precision_at_budget": "Precision at the budget",
    "recall_at_budget": "Recall at the budget",
    "macro_f1": "Macro-F1",
}


def labelled(labels: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The labels and scores of the labelled nodes, checked."""
    truth, values = np.asarray(labels), np.asarray(scores, dtype=np.float64)
    if truth.ndim != 1 or truth.shape != values.shape:
        raise ValueError(f"Labels {truth.shape} and scores {values.shape} need one value a node.")
    if not np.isin(truth, (UNKNOWN, NORMAL, FRAUD)).all():
        raise ValueError("Labels must be 1 (fraud), 0 (normal) or -1 (unknown); they come first.")
    known = truth != UNKNOWN
    if not np.isfinite(values[known]).all():
        raise ValueError("Scores must be finite, but some are NaN or infinite.")
    return truth[known].astype(np.int8), values[known]


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a fraud outranks a normal node. A tie counts as half, and chance is 0.5."""
    frauds, normals = curves.alert_counts(*labelled(labels, scores))
    n_pairs = frauds[-1] * normals[-1]
    return float(np.trapezoid(frauds, normals) / n_pairs) if n_pairs else np.nan


def average_precision(labels: ArrayLike, scores: ArrayLike) -> float:
    """The mean precision at the ranks of the frauds. Chance level is the fraud rate."""
    frauds, normals = curves.alert_counts(*labelled(labels, scores))
    if not frauds[-1] or not normals[-1]:
        return np.nan
    return float(np.diff(frauds) @ (frauds[1:] / (frauds + normals)[1:]) / frauds[-1])


def macro_f1(labels: ArrayLike, predictions: ArrayLike) -> float:
    """The mean of the two classes' F1 scores, for 0/1 predictions."""
    truth, flagged = labelled(labels, predictions)
    if not np.isin(flagged, (0, 1)).all():
        raise ValueError("Macro-F1 needs 0/1 predictions: apply a threshold to the scores first.")
    return float(curves.macro_f1(truth, flagged.astype(bool)))


def at_budget(
    labels: ArrayLike, scores: ArrayLike, budget: int | None = None
) -> tuple[float, float]:
    """Precision and recall among the top `budget` labelled nodes (default: as many as are fraud).

    Nodes tied at the cut-off share the remaining alerts, so their order cannot matter.
    """
    truth, values = labelled(labels, scores)
    if budget is not None and (budget < 1 or budget != int(budget)):
        raise ValueError(f"The budget is a number of alerts, at least 1, not {budget}.")
    if not curves.has_both_classes(truth):
        return np.nan, np.nan
    frauds, normals = curves.alert_counts(truth, values)
    alerts = min(budget or frauds[-1], len(truth))
    caught = np.interp(alerts, frauds + normals, frauds)
    return float(caught / alerts), float(caught / frauds[-1])


def evaluate(
    labels: ArrayLike, scores: ArrayLike, budget: int | None = None, threshold: float | None = None
) -> dict[str, float]:
    """AUROC, average precision, precision and recall at `budget`, and macro-F1 at `threshold`."""
    precision, recall = at_budget(labels, scores, budget)
    results = {
        "auroc": auroc(labels, scores),
        "average_precision": average_precision(labels, scores),
        "precision_at_budget": precision,
        "recall_at_budget": recall,
    }
    if threshold is not None:
        results["macro_f1"] = macro_f1(labels, np.asarray(scores) >= threshold)
    return results
