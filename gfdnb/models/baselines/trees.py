"""Gradient-boosted trees, on a node's own features or with its neighbours' means beside them."""

import numpy as np
import torch
from scipy.special import expit

from gfdnb import ops
from gfdnb._utils.checks import Count, Positive, Whole
from gfdnb._utils.libraries import import_xgboost
from gfdnb.graph import FRAUD, Graph
from gfdnb.metrics import curves
from gfdnb.models.base import Classifier, with_settings

xgboost = import_xgboost()


def neighborhood_features(graph: Graph, hops: int) -> np.ndarray:
    """[X ‖ mean of X ‖ mean of that mean ‖ ...]. Each mean is over a node and its neighbours."""
    adjacency = ops.Adjacency(graph, loops=True)
    blocks = [torch.tensor(graph.features)]
    for _ in range(hops):
        blocks.append(ops.neighbor_mean(adjacency, blocks[-1]))
    return torch.cat(blocks, dim=1).numpy()


@with_settings
class XGBoost(Classifier):
    """XGBoost (Chen and Guestrin, KDD 2016) on each node's own features. It runs on the CPU.

    Parameters
    ----------
    rounds, lr, depth : the number of trees, the step that each takes, and their greatest depth.

    Attributes
    ----------
    booster_ : the fitted `xgboost.Booster`.
    threshold_ : the threshold with the best validation macro-F1.
    """

    rounds: Count = 100
    lr: Positive = 0.3
    depth: Count = 6

    def _table(self, graph: Graph) -> np.ndarray:
        return graph.features

    def _fit(self, graph: Graph) -> None:
        self.device_ = torch.device("cpu")
        table, train, val = self._table(graph), self.split_.train, self.split_.val
        is_fraud = graph.labels[train] == FRAUD
        weights = np.where(is_fraud, (~is_fraud).sum() / is_fraud.sum(), 1)
        threads = torch.get_num_threads()  # left alone, XGBoost would take every core
        rows = xgboost.DMatrix(table[train], is_fraud, weight=weights, nthread=threads)
        settings = {"eta": self.lr, "max_depth": self.depth, "seed": self.seed, "nthread": threads}
        self.booster_ = xgboost.train(
            {"objective": "binary:logistic", "tree_method": "hist"} | settings, rows, self.rounds
        )
        self.threshold_, _ = curves.best_threshold(graph.labels[val], self._probability(table[val]))

    def _score(self, graph: Graph) -> np.ndarray:
        return self._probability(self._table(graph))

    def _probability(self, table: np.ndarray) -> np.ndarray:
        self.booster_.set_param("nthread", str(torch.get_num_threads()))
        # In float32, confident predictions would all round to 1 and lose their order.
        return expit(self.booster_.inplace_predict(table, predict_type="margin").astype(np.float64))


@with_settings
class XGBGraph(XGBoost):
    """XGB-Graph (GADBench, NeurIPS 2023): `XGBoost` on `neighborhood_features`, `hops` deep."""

    hops: Whole = 2

    def _table(self, graph: Graph) -> np.ndarray:
        return neighborhood_features(graph, self.hops)
