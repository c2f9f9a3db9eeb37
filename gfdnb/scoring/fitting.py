"""Fit a detector so that no account's own label can lift its score, and judge the ranking."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gfdnb import metrics
from gfdnb.data.tables.table import counted
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models import reasons
from gfdnb.models.registry import SUPERVISED, detector, name_of
from gfdnb.splits import Split

FOLDS = 5
MIN_LABELS = FOLDS  # of each class, so that every fold has both
LARGE_NODES, LARGE_EDGES = 30_000, 3_000_000  # above either, HUGE trains on sampled batches


@dataclass
class Fit:
    """A model and its scores. A stand-in is a model that scored accounts it never learnt from."""

    model: Any
    scores: np.ndarray
    stand_ins: list[tuple[Any, np.ndarray]] = field(default_factory=list)

    def explain(self, graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
        """What pushed each score up, according to the model that gave it."""
        parts, rest = [], nodes
        for model, scored in self.stand_ins:
            if len(own := np.intersect1d(nodes, scored)):
                parts.append(reasons.explain(model, graph, own).set_axis(own))
            rest = np.setdiff1d(rest, scored)
        if len(rest):
            parts.append(reasons.explain(self.model, graph, rest).set_axis(rest))
        return pd.concat(parts).loc[nodes]


def choose_detector(name: str | None, labels: np.ndarray) -> tuple[str, list[str]]:
    """The detector to fit, and a note if it is not the one that labels would suggest."""
    n_fraud, n_normal = (int(np.sum(labels == label)) for label in (FRAUD, NORMAL))
    if min(n_fraud, n_normal) >= MIN_LABELS or (name and name not in SUPERVISED):
        return name or "stacked", []
    shortage = (
        f"Learning from labels takes at least {MIN_LABELS} of each class, and there are "
        f"{counted(n_fraud, 'fraud')} and {counted(n_normal, 'normal account')}."
    )
    if n_fraud and not n_normal:
        shortage += ' If every account without a label is normal, give --normal-value "".'
    if name:
        raise ValueError(f"{name} cannot be fitted. {shortage} Give --label, or --detector fused.")
    return "fused", [f"{shortage} So the label-free detector was used."] * bool(n_fraud + n_normal)


def fit_detector(name: str, graph: Graph, seed: int, device: str) -> Fit:
    model = detector(name, seed=seed, device=device)
    if name == "naast":
        return _cross_fit(model, graph)
    if not model.supervised:
        # The paper divides each row by its sum. Here that would add dates to money, and the
        # ranking would depend on the currency. Ranks have no unit.
        model.set_params(scaling="normal")
    if name == "huge" and (graph.n_nodes > LARGE_NODES or graph.n_edges > LARGE_EDGES):
        model.set_params(batch_size=2048, max_neighbors=10, max_steps=300)
    if name == "stacked":  # it scores each labelled account out of fold by itself
        model.set_params(use_validation=True)
    model.fit(graph, _split(graph.labels, seed) if model.supervised else None)
    return Fit(model, model.decision_function(graph))


def judge(fit: Fit, graph: Graph, budget: int | None, with_rival: bool) -> pd.DataFrame | None:
    """Metrics on the labelled accounts, beside a model that sees no neighbours, and chance."""
    known = np.flatnonzero(graph.labels != UNKNOWN)
    labels = graph.labels[known]
    if not (labels == FRAUD).any() or not (labels == NORMAL).any():
        return None
    rankings = {name_of(fit.model): fit.scores[known]}
    if with_rival:
        rankings["features only"] = _features_only(fit.model, graph, known)
    rankings["chance"] = np.zeros(len(known))
    n_alerts = labelled_budget(graph.labels, budget)
    rows = {name: metrics.evaluate(labels, scores, n_alerts) for name, scores in rankings.items()}
    order = ["precision_at_budget", "recall_at_budget", "average_precision", "auroc"]
    return pd.DataFrame(rows).T[order].rename_axis("ranking")


def labelled_budget(labels: np.ndarray, budget: int | None) -> int:
    """The labelled accounts' share of `budget` alerts; by default, as many as are fraud."""
    if budget is None:
        return int(np.sum(labels == FRAUD))
    return max(1, round(min(budget, len(labels)) * float(np.mean(labels != UNKNOWN))))


def _features_only(model: Any, graph: Graph, known: np.ndarray) -> np.ndarray:
    """Scores of the `known` nodes by a rival that uses labels if `model` does."""
    if not model.supervised:
        return (
            detector("isolation-forest", seed=model.seed).fit(graph).decision_function(graph)[known]
        )
    labelled = graph.subgraph(known)
    rival = detector(
        "stacked", use_graph=False, use_validation=True, seed=model.seed, device=model.device
    )
    return rival.fit(labelled, _split(labelled.labels, model.seed)).decision_function(labelled)


def _folds(labels: np.ndarray, seed: int) -> np.ndarray:
    """A fold for each labelled node, with both classes in each fold; -1 for the others."""
    random, folds = np.random.default_rng(seed), np.full(len(labels), -1)
    for label in (FRAUD, NORMAL):
        nodes = random.permutation(np.flatnonzero(labels == label))
        folds[nodes] = np.arange(len(nodes)) % FOLDS
    return folds


def _split(labels: np.ndarray, seed: int, val: int = 0, test: int | None = None) -> Split:
    """One fold to validate on, at most one to hold out, and the rest to train on."""
    folds = _folds(labels, seed)
    is_val, is_test = folds == val, np.isin(folds, [] if test is None else [test])
    return Split(*map(np.flatnonzero, ((folds >= 0) & ~is_val & ~is_test, is_val, is_test)))


def _cross_fit(model: Any, graph: Graph) -> Fit:
    """Score each labelled account with a model that was fitted without its fold."""
    scores = model.fit(graph, _split(graph.labels, model.seed)).decision_function(graph)
    fit, ladder = Fit(model, scores), np.sort(scores)
    for fold in range(FOLDS):
        split = _split(graph.labels, model.seed, val=(fold + 1) % FOLDS, test=fold)
        stand_in = type(model)(**model.get_params()).fit(graph, split)
        theirs = stand_in.decision_function(graph)
        # Each network has its own scale, so an account keeps its rank and takes the main one's.
        scores[split.test] = ladder[np.searchsorted(np.sort(theirs), theirs[split.test])]
        fit.stand_ins.append((stand_in, split.test))
    return fit
