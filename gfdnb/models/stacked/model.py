"""Members fitted on folds of the labels, and their blend.

The labelled nodes are dealt into folds. Each fold's *member* (boosted trees, a forest, a network,
counts of known frauds nearby, and their blend) is fitted without that fold's labels. A labelled
node is scored by its own fold's member alone, and any other node by all of them.
"""

__lazy_modules__ = ["gfdnb.models.stacked.network"]

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from gfdnb._utils.progress import progress
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.metrics import curves
from gfdnb.models.base import Classifier, with_settings
from gfdnb.models.matching import PLACE, fitted_relations
from gfdnb.models.reasons import VIA, Assessment
from gfdnb.models.stacked import learners
from gfdnb.models.stacked.blending import fit_blend, label_signals
from gfdnb.models.stacked.context import Context, context_columns
from gfdnb.models.stacked.network import Network, small_networks

FOLDS = 5
MAX_PER_CLASS = 20_000  # rows of each class that a member learns from
CHUNK_VALUES = 1 << 24
N_LEARNERS = 3


@with_settings
class Stacked(Classifier):
    """The recommended detector where there are labels. Its probabilities are calibrated.

    Parameters
    ----------
    use_graph : False gives the features-only model.
    use_label_signals : False ignores the labels of other nodes.
    use_validation : learn from the validation labels too, instead of only blending on them.
    quick : for thousands of labels: no network, and fewer trees on the columns that matter.

    Attributes
    ----------
    blend_ : for each member, the weights of its learners and label signals, and an intercept.
    importances_ : the mean absolute contribution of each (source, feature).
    """

    uses_known_labels: ClassVar[bool] = True

    use_graph: bool = True
    use_label_signals: bool = True
    use_validation: bool = False
    quick: bool = False

    @property
    def uses_torch(self) -> bool:
        return not self.quick

    @property
    def importances_(self) -> pd.Series:
        names = [tuple(pair) for pair in self.importance_names_]
        index = pd.MultiIndex.from_tuples(names, names=["source", "feature"])
        return pd.Series(self.importance_, index).sort_values(ascending=False)

    def _taught_by(self) -> np.ndarray:
        train, val, _ = self.split_
        return np.r_[train, val] if self.use_validation else train

    def _fit(self, graph: Graph) -> tuple[Any, list]:
        random, roster = np.random.default_rng(self.seed), self.roster_
        labels, is_taught = graph.labels[roster.nodes], roster.labels != UNKNOWN
        # Dealt in turn from this order, every fold gets its share of each class and part.
        shuffled = random.permutation(len(labels))
        order = shuffled[np.lexsort((is_taught[shuffled], labels[shuffled]))]
        self.folds_ = np.argsort(order) % FOLDS
        # A node without a neighbour or a label takes no part, so adding one changes nothing.
        involved = np.flatnonzero((graph.degree > 0) | (graph.labels != UNKNOWN))
        self.scaler_ = make_scaler("normal").fit(graph.features[involved])
        self.relations_ = list(graph.relations) if self.use_graph else []
        table = self._table(graph)
        self.n_columns_ = width = table.shape[1]
        self.width_ = learners.MAX_COLUMNS if width > learners.TOO_WIDE else width
        if self.uses_torch:
            sample = table[involved[:: 1 + len(involved) * width // CHUNK_VALUES]]
            self.table_scaler_, self.tail_slope_ = make_scaler("standard").fit(sample), 1.0
            self.network_ = self._network(width).to(self.device_)
        self._fit_learners(table, order, random)

        graph = roster.by_position(graph.with_labels(None), np.arange(len(labels)))
        self.coverage_ = _coverage(graph)
        nearby = self._label_signals(graph)
        signals, folds = self._signals(graph, table, nearby, roster.nodes), self.folds_
        n_learners = len(self._learners(0))
        prior = (np.arange(signals.shape[1]) < n_learners) / n_learners
        self.blend_, self.blend_elsewhere_ = (
            np.stack([fit_blend(x[folds != k], labels[folds != k], prior) for k in range(FOLDS)])
            for x in (signals, signals * (prior > 0))
        )
        probability = expit(np.vecdot(signals, self.blend_[folds, :-1]) + self.blend_[folds, -1])
        self.threshold_, _ = curves.best_threshold(labels, probability)
        sample = roster.nodes[np.r_[order[:100], order[-100:]]]  # normal nodes, then frauds
        importance = self._explain(graph, table, nearby, sample).abs().mean()
        self.importance_ = importance.to_numpy()
        self.importance_names_ = [list(pair) for pair in importance.index]
        return table, nearby

    def _fit_learners(self, table: Any, order: np.ndarray, random: Any) -> None:
        roster, most = self.roster_, MAX_PER_CLASS // (1 + self.quick)
        nodes, labels, folds = roster.nodes[order], roster.labels[order], self.folds_[order]
        self.rate_, self.trees_, self.columns_ = _fraud_rate(labels), [], []
        for fold in progress(range(FOLDS), "Stacked"):
            frauds, normals = (
                nodes[(labels == label) & (folds != fold)][:most] for label in (FRAUD, NORMAL)
            )
            x, seed = table[np.r_[frauds, normals]], int(random.integers(2**31))
            y = (np.arange(len(x)) < len(frauds)).astype(np.float32)
            self.columns_.append(learners.useful_columns(x, y, self.width_, self.quick, seed))
            x = x.take(self.columns_[fold], axis=1)
            self.trees_.append(learners.fit_trees(x, y, self.rate_, seed, self.quick))
            for network in self._learners(fold)[2:]:
                network.fit(x, y, self.rate_)

    def _assess(self, graph: Graph, work: Any = None, nodes: Any = slice(None)) -> Assessment:
        table, nearby = work or (self._table(graph), self._label_signals(graph))
        nodes = np.arange(graph.n_nodes)[nodes]
        signals, blend = self._signals(graph, table, nearby, nodes), self._blend_of(graph, nodes)
        scores = expit(np.vecdot(signals, blend[:, :-1]) + blend[:, -1])
        return Assessment(scores, partial(self._explain, graph, table, nearby))

    def scores_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        with self._scoring(graph) as visible:
            return self._assess(visible, None, nodes).scores

    def _signals(self, graph: Graph, table: Any, nearby: list, nodes: np.ndarray) -> np.ndarray:
        """For each node, the learners' logits and the label signals, averaged over its members."""
        signals = np.zeros((len(nodes), N_LEARNERS + nearby[0].shape[1]))
        for fold, member, rows, share, x in self._by_member(graph, table, nodes):
            logits = np.column_stack([learner.logits(x) for learner in member])
            signals[rows, : len(member)] += share * logits
            signals[rows, N_LEARNERS:] += share * nearby[fold][nodes[rows]]
        return signals

    def _explain(self, graph: Graph, table: Any, nearby: list, nodes: np.ndarray) -> pd.DataFrame:
        """What each (source, feature) adds to the logit of each of `nodes`."""
        blend = self._blend_of(graph, nodes).astype(np.float32)
        parts = np.zeros((self.n_columns_ + nearby[0].shape[1], len(nodes)), dtype=np.float32)
        for fold, member, rows, share, x in self._by_member(graph, table, nodes):
            weights = share * blend[rows]
            blended = sum(weights[:, k] * one.contributions(x).T for k, one in enumerate(member))
            parts[np.ix_(self.columns_[fold], rows)] += blended
            signals = weights[:, N_LEARNERS:-1] * nearby[fold][nodes[rows]]
            parts[self.n_columns_ :, rows] += signals.T
        columns = context_columns(list(graph.feature_names), self.relations_)[: self.n_columns_]
        for via in np.repeat(["", *(VIA + name for name in self.relations_)], 2):
            columns = columns.insert(len(columns), (f"structure{via}", "fraud_neighbors"))
        by_column = pd.DataFrame(parts, columns, nodes)
        return by_column.groupby(level=["source", "feature"], sort=False).sum().T

    def _by_member(self, graph: Graph, table: Any, nodes: np.ndarray) -> Iterator[tuple]:
        """A chunk at a time: a fold, its learners, their places in `nodes`, shares and inputs."""
        shares = self._shares(graph, nodes, self.roster_.labels != UNKNOWN)
        members = [self._learners(fold) for fold in range(FOLDS)]
        for start in range(0, len(nodes), step := 1 + CHUNK_VALUES // 4 // self.n_columns_):
            x, chunk = table[nodes[start : start + step]], shares[start : start + step]
            for fold, member in enumerate(members):
                if len(rows := np.flatnonzero(chunk[:, fold])):
                    inputs = x.take(self.columns_[fold], axis=1)[rows]
                    yield fold, member, start + rows, chunk[rows, fold, None], inputs

    def _learners(self, fold: int) -> list:
        boosted, forest = self.trees_[fold]
        found: list = [learners.Boosted(boosted, self.rate_), learners.Forest(forest, self.rate_)]
        if self.uses_torch:
            scale = np.stack([self.table_scaler_.mean_, self.table_scaler_.scale_])
            found += [Network(self.network_[fold], scale[:, self.columns_[fold]], self.tail_slope_)]
        return found

    def _fold_of(self, graph: Graph, held_out: Any = True) -> np.ndarray:
        """Each node's fold, or FOLDS if it is not one of the roster's `held_out` nodes."""
        return np.r_[np.where(held_out, self.folds_, FOLDS), FOLDS][graph.node_data[PLACE]]

    def _shares(self, graph: Graph, nodes: np.ndarray, held_out: Any) -> np.ndarray:
        """(nodes, folds): each member's share, which for `held_out` nodes is one member's alone."""
        shares = np.vstack([np.eye(FOLDS), np.full(FOLDS, 1 / FOLDS)])
        return shares[self._fold_of(graph, held_out)[nodes]]

    def _blend_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        # Where far fewer labels are known than in the fit, the learners have to make up for them.
        trust = min(1, 2 * _coverage(graph) / max(self.coverage_, 1e-12))
        blend = trust * self.blend_ + (1 - trust) * self.blend_elsewhere_
        return self._shares(graph, nodes, held_out=True) @ blend

    def _label_signals(self, graph: Graph) -> list[np.ndarray]:
        """For each member, the signals from the known labels outside its fold."""
        if not self.use_graph or not self.use_label_signals:
            return [np.zeros((graph.n_nodes, 2 + 2 * len(self.relations_)))] * FOLDS
        known = np.where(self._fold_of(graph) == np.arange(FOLDS)[:, None], UNKNOWN, graph.labels)
        rates = [_fraud_rate(self.roster_.labels[self.folds_ != fold]) for fold in range(FOLDS)]
        views = graph, *fitted_relations(graph, self.relations_)
        return list(np.dstack([label_signals(view, known, np.array(rates)) for view in views]))

    def _table(self, graph: Graph) -> Context | np.ndarray:
        scaled = self.scaler_.transform(graph.features)
        relations = fitted_relations(graph, self.relations_)
        return Context(graph, scaled, relations) if self.use_graph else scaled

    def _network(self, n_features: int) -> Any:
        return small_networks(self.width_, FOLDS)


def _fraud_rate(labels: np.ndarray) -> float:
    return float((np.sum(labels == FRAUD) + 0.5) / (np.sum(labels != UNKNOWN) + 1))


def _coverage(graph: Graph) -> float:
    """The share of the edges' ends whose label is known."""
    return float(graph.degree[graph.labels != UNKNOWN].sum() / max(1, 2 * graph.n_edges))
