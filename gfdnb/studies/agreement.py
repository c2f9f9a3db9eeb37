"""How well the label-free heterophily measures agree with the heterophily that labels give."""

from collections.abc import Iterable, Mapping
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from gfdnb import heterophily, metrics
from gfdnb._utils.checks import Range
from gfdnb.graph import FRAUD, NORMAL, Graph


def rank_correlation(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Spearman's ρ where `truth` is not NaN. It is NaN if either side is constant."""
    estimate, truth = _known(estimate, truth)
    if not truth.size or np.ptp(estimate) == 0 or np.ptp(truth) == 0:
        return np.nan
    return float(np.corrcoef(rankdata(estimate), rankdata(truth))[0, 1])


def agreement_table(graph: Graph, scalings: Iterable[str] = ("rows",)) -> pd.DataFrame:
    """A row for each scaling and measure, with three grades.

    `edge_auroc` is for telling cross-class edges from the others, `node_correlation` is with true
    node heterophily, and `fraud_auroc` is for the node measure used as a fraud score.
    """
    true_edges = heterophily.true_edge_heterophily(graph)
    true_nodes = heterophily.true_node_heterophily(graph)
    rows = []
    for scaling, measure in product(scalings, heterophily.MEASURES):
        edges = heterophily.edge_heterophily(graph, measure, scaling)
        nodes = heterophily.fill_isolated(graph, heterophily.mean_over_edges(graph, edges))
        rows.append(
            {
                "graph": graph.name,
                "scaling": scaling,
                "measure": measure,
                "edge_auroc": metrics.auroc(*_known(edges, true_edges)[::-1]),
                "node_correlation": rank_correlation(nodes, true_nodes),
                "fraud_auroc": metrics.auroc(graph.labels, nodes),
            }
        )
    return pd.DataFrame(rows)


def by_decile(estimate: ArrayLike, truth: ArrayLike) -> pd.DataFrame:
    """The mean `percentile` and `truth` in each tenth of the estimate's ranks. Ties stay together.

    Items whose truth is NaN are left out, and so are the slivers of under 1% that ties can leave.
    """
    estimate, truth = _known(estimate, truth)
    percentile = 100 * (rankdata(estimate) - 0.5) / max(1, len(truth))
    items = pd.DataFrame({"percentile": percentile, "truth": truth})
    groups = items.groupby(percentile // 10)
    return groups.mean()[groups.size() >= 0.01 * len(items)].reset_index(drop=True)


def correlation_differences(
    estimates: Mapping[str, np.ndarray],
    truth: np.ndarray,
    reference: str,
    resamples: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """Each estimate's rank correlation less the reference's, with a 95% bootstrap interval.

    The columns (model, difference, low, high) are those that `plots.differences` draws.
    """

    Range(20, whole=True).check(resamples=resamples)  # fewer cannot show a 95% interval

    def differences(items: np.ndarray) -> pd.Series:
        rho = {name: rank_correlation(x[items], truth[items]) for name, x in estimates.items()}
        return pd.Series(rho).drop(reference) - rho[reference]

    known, random = np.flatnonzero(~np.isnan(truth)), np.random.default_rng(seed)
    draws = pd.DataFrame([differences(random.choice(known, len(known))) for _ in range(resamples)])
    interval = {"low": draws.quantile(0.025), "high": draws.quantile(0.975)}
    return pd.DataFrame({"difference": differences(known), **interval}).reset_index(names="model")


def audit(labels: np.ndarray, frauds: int, normals: int, seed: int = 0) -> np.ndarray:
    """A mask of random labelled nodes: as many of each class as asked, but at most half of it."""
    random, chosen = np.random.default_rng(seed), np.zeros(len(labels), dtype=bool)
    for label, count in ((FRAUD, frauds), (NORMAL, normals)):
        nodes = np.flatnonzero(labels == label)
        chosen[random.choice(nodes, min(count, len(nodes) // 2), replace=False)] = True
    return chosen


def _known(estimate: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    estimate, truth = np.asarray(estimate, dtype=float), np.asarray(truth, dtype=float)
    if estimate.shape != truth.shape:
        raise ValueError(f"The estimate has shape {estimate.shape}, but the truth {truth.shape}.")
    known = ~np.isnan(truth)
    return estimate[known], truth[known]
