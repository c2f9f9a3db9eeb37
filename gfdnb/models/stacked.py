"""This project's own supervised detector: trees and a small network over each node's context.

The labelled nodes are dealt into folds. Each fold's *member* (boosted trees, a forest, a network,
counts of known frauds nearby, and their blend) is fitted without that fold's labels. A labelled
node is scored by its own fold's member alone, and any other node by all of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from gfdnb import curves
from gfdnb.graph import FRAUD, NORMAL, Graph
from gfdnb.models import learners
from gfdnb.models.base import Classifier
from gfdnb.models.blending import fit_blend, label_signals
from gfdnb.models.context import context_columns, context_table
from gfdnb.progress import progress
from gfdnb.scaling import make_scaler

FOLDS = 5
MAX_PER_CLASS = 20_000  # rows of each class that a member learns from
CHUNK_VALUES = 1 << 24
N_LEARNERS = 3
PRIOR = np.array([1 / 3, 1 / 3, 1 / 3, 0, 0])  # the learners, then the two label signals
FOREST_SHRINK = 0.02  # a forest's rates are pulled this far towards the mean, so logits are finite


@dataclass(kw_only=True, eq=False, repr=False)
class Stacked(Classifier):
    """The recommended detector where there are labels. Its probabilities are calibrated.

    Known frauds nearby count only on the graph that it was fitted on.

    Parameters
    ----------
    use_graph : False gives the features-only model.
    use_label_signals : False ignores the labels of other nodes.
    use_validation : learn from the validation labels too, instead of only blending on them.

    Attributes
    ----------
    blend_ : for each member, the weights of its five signals and an intercept.
    importances_ : the mean absolute contribution of each (source, feature).
    """

    use_graph: bool = True
    use_label_signals: bool = True
    use_validation: bool = False

    @property
    def importances_(self) -> pd.Series:
        names = [tuple(pair) for pair in self.importance_names_]
        index = pd.MultiIndex.from_tuples(names, names=["source", "feature"])
        return pd.Series(self.importance_, index).sort_values(ascending=False)

    def explain(self, graph: Graph, nodes: np.ndarray) -> pd.DataFrame:
        """What each (source, feature) adds to the logit of each of `nodes`."""
        with self._scoring(graph) as unlabelled:
            return self._explain(unlabelled, self._table(unlabelled), nodes)

    def _fit(self, graph: Graph) -> None:
        random = np.random.default_rng(self.seed)
        self.nodes_ = random.permutation(np.r_[self.split_.train, self.split_.val])
        teaches = self.use_validation | np.isin(self.nodes_, self.split_.train)
        # Dealt in turn from this order, every fold gets its share of each class and part.
        order = np.lexsort((teaches, graph.labels[self.nodes_]))
        self.nodes_, self.teaches_ = self.nodes_[order], teaches[order]
        self.labels_, self.fingerprint_ = graph.labels[self.nodes_], graph.fingerprint
        self.scaler_ = make_scaler("normal").fit(graph.features)
        table = self._table(graph)
        self.table_scaler_ = make_scaler("standard").fit(table[:: 1 + len(table) // 100_000])
        self._fit_learners(table, random)

        signals = self._signals(graph, table, self.nodes_)
        folds = np.arange(len(self.nodes_)) % FOLDS
        self.blend_, self.blend_elsewhere_ = (
            np.stack(
                [fit_blend(x[folds != k], self.labels_[folds != k], PRIOR) for k in range(FOLDS)]
            )
            for x in (signals, signals * (PRIOR > 0))
        )
        probability = expit(np.vecdot(signals, self.blend_[folds, :-1]) + self.blend_[folds, -1])
        self.threshold_, _ = curves.best_threshold(self.labels_, probability)
        sample = np.r_[self.nodes_[:100], self.nodes_[-100:]]  # normal nodes, then frauds
        importance = self._explain(graph, table, sample).abs().mean()
        self.importance_ = importance.to_numpy()
        self.importance_names_ = [list(pair) for pair in importance.index]

    def _fit_learners(self, table: np.ndarray, random: np.random.Generator) -> None:
        self.n_columns_ = table.shape[1]
        self.network_ = self._network(self.n_columns_).to(self.device_)
        self.rate_ = float(np.mean(np.r_[self.labels_[self.teaches_], 0.5]))
        self.trees_ = []
        for fold in progress(range(FOLDS), "Stacked"):
            frauds, normals = (nodes[:MAX_PER_CLASS] for nodes in self._known_to(fold))
            x = table[np.r_[frauds, normals]]
            y = (np.arange(len(x)) < len(frauds)).astype(np.float32)
            self.trees_.append(learners.fit_trees(x, y, self.rate_, int(random.integers(2**31))))
            targets = torch.tensor(y, device=self.device_)
            learners.fit_network(self.network_[fold], self._network_input(x), targets, self.rate_)

    def _score(self, graph: Graph) -> np.ndarray:
        nodes = np.arange(graph.n_nodes)
        signals = self._signals(graph, self._table(graph), nodes)
        blend = self._blend_of(graph, nodes)
        return expit(np.vecdot(signals, blend[:, :-1]) + blend[:, -1])

    def _signals(self, graph: Graph, table: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """For each node, the learners' logits and the label signals, averaged over its members."""
        signals = np.zeros((len(nodes), len(PRIOR)))
        for fold, share in enumerate(self._shares(graph, nodes, self.teaches_).T):
            boosted, forest = map(learners.open_trees, self.trees_[fold])
            for rows in self._chunks(share):
                x = table[nodes[rows]]
                with torch.no_grad():
                    network = self.network_[fold](self._network_input(x)).squeeze(1).cpu()
                margin = boosted.inplace_predict(x, predict_type="margin")
                logits = [margin, self._forest_logit(forest.inplace_predict(x)), network]
                signals[rows, :N_LEARNERS] += share[rows, None] * np.column_stack(logits)
            signals[:, N_LEARNERS:] += share[:, None] * self._label_signals(graph, fold)[nodes]
        return signals

    def _explain(self, graph: Graph, table: np.ndarray, nodes: np.ndarray) -> pd.DataFrame:
        nodes = np.asarray(nodes)
        weights = self._blend_of(graph, nodes)
        parts = np.zeros((len(nodes), self.n_columns_ + 1), dtype=np.float32)
        for fold, share in enumerate(self._shares(graph, nodes, self.teaches_).T):
            for rows in self._chunks(share):
                for learner, values in enumerate(self._contributions(fold, table[nodes[rows]])):
                    parts[rows, :-1] += (share * weights[:, learner])[rows, None] * values
            nearby = self._label_signals(graph, fold)[nodes]
            parts[:, -1] += share * np.vecdot(nearby, weights[:, N_LEARNERS:-1])
        columns = context_columns(list(graph.feature_names))[: self.n_columns_]
        columns = columns.insert(len(columns), ("structure", "fraud_neighbors"))
        by_column = pd.DataFrame(parts.T, columns, nodes)
        return by_column.groupby(level=["source", "feature"], sort=False).sum().T

    def _contributions(self, fold: int, x: np.ndarray) -> list[np.ndarray]:
        """Each learner's logit, shared among the columns: along tree paths, or by gradient."""
        rows = learners.xgboost.DMatrix(x, nthread=torch.get_num_threads())
        boosted, forest = (
            learners.open_trees(trees).predict(rows, pred_contribs=True, approx_contribs=True)
            for trees in self.trees_[fold]
        )
        rate, usual = forest.sum(axis=1), forest[:, -1]
        rise = self._forest_logit(rate) - self._forest_logit(usual)
        per_rate = np.divide(rise, rate - usual, out=np.zeros_like(rise), where=rate != usual)
        with torch.enable_grad():
            inputs = self._network_input(x).requires_grad_()
            (gradient,) = torch.autograd.grad(self.network_[fold](inputs).sum(), inputs)
        network = (gradient * inputs.detach()).cpu().numpy()
        return [boosted[:, :-1], forest[:, :-1] * per_rate[:, None], network]

    def _shares(self, graph: Graph, nodes: np.ndarray, held_out: Any) -> np.ndarray:
        """(nodes, folds): each member's share, which for `held_out` nodes is one member's alone."""
        fold = np.full(graph.n_nodes, FOLDS)
        if graph.fingerprint == self.fingerprint_:
            fold[self.nodes_] = np.where(held_out, np.arange(len(self.nodes_)) % FOLDS, FOLDS)
        return np.vstack([np.eye(FOLDS), np.full(FOLDS, 1 / FOLDS)])[fold[nodes]]

    def _blend_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        blend = self.blend_ if graph.fingerprint == self.fingerprint_ else self.blend_elsewhere_
        return self._shares(graph, nodes, held_out=True) @ blend

    def _known_to(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The frauds and the normal nodes that a fold's member learns from."""
        known = self.teaches_ & (np.arange(len(self.nodes_)) % FOLDS != fold)
        frauds, normals = (self.nodes_[known & (self.labels_ == y)] for y in (FRAUD, NORMAL))
        return frauds, normals

    def _label_signals(self, graph: Graph, fold: int) -> np.ndarray:
        if self.use_graph and self.use_label_signals and graph.fingerprint == self.fingerprint_:
            return label_signals(graph, *self._known_to(fold))
        return np.zeros((graph.n_nodes, 2))

    def _table(self, graph: Graph) -> np.ndarray:
        scaled = self.scaler_.transform(graph.features)
        return context_table(graph, scaled) if self.use_graph else scaled

    def _chunks(self, share: np.ndarray) -> Iterator[np.ndarray]:
        rows, step = np.flatnonzero(share), 1 + CHUNK_VALUES // self.n_columns_
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _network(self, n_features: int) -> nn.ModuleList:
        return nn.ModuleList(learners.small_network(self.n_columns_) for _ in range(FOLDS))

    def _network_input(self, x: np.ndarray) -> Tensor:
        mean, spread = torch.tensor(self.table_scaler_.learned, device=self.device_).float()
        return torch.tensor(x, device=self.device_).sub_(mean).div_(spread).clamp_(-5, 5)

    def _forest_logit(self, rate: np.ndarray) -> np.ndarray:
        return logit((1 - FOREST_SHRINK) * rate.clip(0, 1) + FOREST_SHRINK * self.rate_)
