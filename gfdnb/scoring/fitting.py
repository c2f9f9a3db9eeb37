"""Fit a detector so that no account's own label can lift its score, and judge the ranking."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from gfdnb import metrics
from gfdnb._utils.messages import counted
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.metrics import Split
from gfdnb.models.reasons import Assessment
from gfdnb.models.registry import SUPERVISED, detector, name_of
lazy from gfdnb.models.huge.batches import is_large

FOLDS = 5
MIN_LABELS = FOLDS  # of each class, so that every fold has both
MANY = 2000  # labels, from which stacked's network and its many small steps add nothing
DEFAULT_SHARE = 0.01  # of the rows reach a label-free threshold, unless a budget is given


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
        raise ValueError(f"{name} cannot be fitted. {shortage} Give --label, or drop --detector.")
    return "evidence", [f"{shortage} So the label-free detector was used."] * bool(
        n_fraud + n_normal
    )


def fit_detector(name: str, graph: Graph, seed: int, device: str) -> tuple[Any, Assessment]:
    model = detector(name, seed=seed, device=device)
    if name == "naast":
        return model, _cross_fit(model, graph)
    if not model.supervised:
        # The paper divides each row by its sum. Here that would add dates to money, and the
        # ranking would depend on the currency. Ranks have no unit.
        model.set_params(scaling="normal")
    if name == "fused":  # so that adding an idle account changes no other score
        model.set_params(count_isolated=False)
    if name == "huge" and is_large(graph):
        model.set_params(batch_size=2048, max_neighbors=10, max_steps=300)
    if name == "stacked":  # it scores each labelled account out of fold by itself
        model.set_params(use_validation=True, quick=bool(np.sum(graph.labels != UNKNOWN) >= MANY))
    return model, model.fit_assess(graph, deal(graph.labels, seed) if model.supervised else None)


def has_enough(labels: np.ndarray) -> bool:
    return bool(min(np.sum(labels == FRAUD), np.sum(labels == NORMAL)) >= MIN_LABELS)


def judge(
    model: Any, graph: Graph, scores: np.ndarray, n_alerts: int, with_rival: bool
) -> pd.DataFrame:
    """Metrics on the labelled accounts, beside a model that sees no neighbours."""
    known = np.flatnonzero(graph.labels != UNKNOWN)
    rankings = {name_of(model): scores[known]}
    if with_rival and model.supervised:
        labelled = graph.subgraph(known)
        found = rival_of(model).fit_assess(labelled, deal(labelled.labels, model.seed))
        rankings["features only"] = found.scores
    elif with_rival:
        forest = detector("isolation-forest", seed=model.seed)
        rankings["features only"] = forest.fit_assess(graph).scores[known]
    return compare(graph.labels[known], rankings, n_alerts)


def compare(labels: np.ndarray, rankings: dict[str, np.ndarray], n_alerts: int) -> pd.DataFrame:
    """A row of metrics for each ranking, and one for chance."""
    rankings = rankings | {"chance": np.zeros(len(labels))}
    rows = {name: metrics.evaluate(labels, scores, n_alerts) for name, scores in rankings.items()}
    order = ["precision_at_budget", "recall_at_budget", "average_precision", "auroc"]
    return pd.DataFrame(rows).T[order].rename_axis("ranking")


def labelled_budget(labels: np.ndarray, budget: int | None) -> int:
    """As deep into the labelled accounts as `budget` goes into the others; else the frauds."""
    if budget is None:
        return int(np.sum(labels == FRAUD))
    n_known, n_open = int(np.sum(labels != UNKNOWN)), int(np.sum(labels == UNKNOWN))
    return min(n_known, max(1, round(budget * n_known / n_open) if n_open > budget else budget))


def rival_of(model: Any) -> Any:
    """A supervised model with the same features, which sees no neighbours."""
    settings = {"seed": model.seed, "device": model.device, "quick": getattr(model, "quick", False)}
    return detector("stacked", use_graph=False, use_validation=True, **settings)


def deal(labels: np.ndarray, seed: int, val: int = 0, test: int | None = None) -> Split:
    """One fold of the labelled nodes to validate on, at most one to hold out, the rest to train."""
    known = np.flatnonzero(labels != UNKNOWN)
    dealer = StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32)
    folds = [known[part] for _, part in dealer.split(known, labels[known])]
    held_out = known[:0] if test is None else folds[test]
    return Split(np.setdiff1d(known, np.r_[folds[val], held_out]), folds[val], held_out)


def _cross_fit(model: Any, graph: Graph) -> Assessment:
    """Score each labelled account with a model that was fitted without its fold."""
    found = [model.fit_assess(graph, deal(graph.labels, model.seed))]
    scores, scorer = found[0].scores.copy(), np.zeros(graph.n_nodes, dtype=int)
    sorted_scores = np.sort(scores)
    for fold in range(FOLDS):
        split = deal(graph.labels, model.seed, val=(fold + 1) % FOLDS, test=fold)
        found.append(clone(model).fit_assess(graph, split))
        theirs, scorer[split.test] = found[-1].scores, 1 + fold
        # Each network has its own scale, so an account keeps its rank and takes the main one's.
        scores[split.test] = sorted_scores[np.searchsorted(np.sort(theirs), theirs[split.test])]

    def explain(nodes: np.ndarray) -> pd.DataFrame:
        parts = [found[at].explain(nodes[scorer[nodes] == at]) for at in np.unique(scorer[nodes])]
        return pd.concat(parts).loc[nodes]

    return Assessment(scores, explain)
