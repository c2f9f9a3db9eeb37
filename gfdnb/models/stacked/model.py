"""Members fitted on folds of the labels, and their blend.

The labelled nodes are dealt into folds. Each fold's *member* (boosted trees, a forest, a network,
counts of known frauds nearby, and their blend) is fitted without that fold's labels. A labelled
node is scored by its own fold's member alone, and any other node by all of them.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from gfdnb._utils.progress import progress
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.metrics import curves
from gfdnb.models.base import Classifier, with_settings
from gfdnb.models.matching import PLACE, fitted_relations
from gfdnb.models.reasons import VIA, Assessment
from gfdnb.models.stacked import learners
from gfdnb.models.stacked.blending import fit_blend, label_signals
from gfdnb.models.stacked.context import context_columns, context_table

FOLDS = 5
MAX_PER_CLASS = 20_000  # rows of each class that a member learns from
CHUNK_VALUES = 1 << 24
N_LEARNERS = 3
FOREST_SHRINK = 0.02  # a forest's rates are pulled this far towards the mean, so logits are finite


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
    def importances_(self) -> pd.Series:
        names = [tuple(pair) for pair in self.importance_names_]
        index = pd.MultiIndex.from_tuples(names, names=["source", "feature"])
        return pd.Series(self.importance_, index).sort_values(ascending=False)

    def _taught_by(self) -> np.ndarray:
        train, val, _ = self.split_
        return np.r_[train, val] if self.use_validation else train

    def _fit(self, graph: Graph) -> np.ndarray:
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
        sample = involved[:: 1 + len(involved) * table.shape[1] // CHUNK_VALUES]
        self.table_scaler_, self.tail_slope_ = make_scaler("standard").fit(table[sample]), 1.0
        self._fit_learners(table, order, random)

        graph = roster.by_position(graph.with_labels(None), np.arange(len(labels)))
        self.coverage_ = _coverage(graph)
        nearby = self._label_signals(graph)
        signals, folds = self._signals(graph, table, nearby, roster.nodes), self.folds_
        prior = (np.arange(signals.shape[1]) < N_LEARNERS - self.quick) / (N_LEARNERS - self.quick)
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
        return table

    def _fit_learners(self, table: np.ndarray, order: np.ndarray, random: Any) -> None:
        roster = self.roster_
        nodes, labels, folds = roster.nodes[order], roster.labels[order], self.folds_[order]
        self.n_columns_ = width = table.shape[1]
        self.width_ = width = learners.MAX_COLUMNS if width > learners.TOO_WIDE else width
        self.rate_, self.trees_, self.columns_ = _fraud_rate(labels), [], []
        self.network_ = self._network(self.n_columns_).to(self.device_)
        for fold in progress(range(FOLDS), "Stacked"):
            frauds, normals = (
                nodes[(labels == label) & (folds != fold)][: MAX_PER_CLASS // (1 + self.quick)]
                for label in (FRAUD, NORMAL)
            )
            x, seed = table[np.r_[frauds, normals]], int(random.integers(2**31))
            y = (np.arange(len(x)) < len(frauds)).astype(np.float32)
            self.columns_.append(kept := learners.useful_columns(x, y, width, self.quick, seed))
            self.trees_.append(learners.fit_trees(x[:, kept], y, self.rate_, seed, self.quick))
            if not self.quick:
                inputs = self._network_input(x[:, kept], kept)
                learners.fit_network(self.network_[fold], inputs, inputs.new_tensor(y), self.rate_)

    def _assess(self, graph: Graph, work: np.ndarray | None = None) -> Assessment:
        table = self._table(graph) if work is None else work
        nodes, nearby = np.arange(graph.n_nodes), self._label_signals(graph)
        signals, blend = self._signals(graph, table, nearby, nodes), self._blend_of(graph, nodes)
        scores = expit(np.vecdot(signals, blend[:, :-1]) + blend[:, -1])
        return Assessment(scores, partial(self._explain, graph, table, nearby))

    def _signals(
        self, graph: Graph, table: np.ndarray, nearby: list, nodes: np.ndarray
    ) -> np.ndarray:
        """For each node, the learners' logits and the label signals, averaged over its members."""
        signals = np.zeros((len(nodes), N_LEARNERS + nearby[0].shape[1]))
        for fold, share in enumerate(self._shares(graph, nodes, self.roster_.labels != UNKNOWN).T):
            boosted, forest = map(learners.open_trees, self.trees_[fold])
            for rows in self._chunks(share):
                x, network = self._rows(table, nodes[rows], fold), torch.zeros(len(rows))
                if not self.quick:
                    inputs = self._network_input(x, self.columns_[fold])
                    network = self.network_[fold](inputs).detach().squeeze(1).cpu()
                margin = boosted.inplace_predict(x, predict_type="margin")
                logits = [margin, self._forest_logit(forest.inplace_predict(x)), network]
                signals[rows, :N_LEARNERS] += share[rows, None] * np.column_stack(logits)
            signals[:, N_LEARNERS:] += share[:, None] * nearby[fold][nodes]
        return signals

    def _explain(
        self, graph: Graph, table: np.ndarray, nearby: list, nodes: np.ndarray
    ) -> pd.DataFrame:
        """What each (source, feature) adds to the logit of each of `nodes`."""
        weights = self._blend_of(graph, nodes)
        parts = np.zeros((len(nodes), self.n_columns_ + nearby[0].shape[1]), dtype=np.float32)
        for fold, share in enumerate(self._shares(graph, nodes, self.roster_.labels != UNKNOWN).T):
            for rows in self._chunks(share):
                found = self._contributions(fold, self._rows(table, nodes[rows], fold))
                blended = sum(weights[rows, k, None] * part for k, part in enumerate(found))
                parts[np.ix_(rows, self.columns_[fold])] += share[rows, None] * blended
            parts[:, self.n_columns_ :] += (
                share[:, None] * nearby[fold][nodes] * weights[:, N_LEARNERS:-1]
            )
        columns = context_columns(list(graph.feature_names), self.relations_)[: self.n_columns_]
        for via in np.repeat(["", *(VIA + name for name in self.relations_)], 2):
            columns = columns.insert(len(columns), (f"structure{via}", "fraud_neighbors"))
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
        found = [boosted[:, :-1], forest[:, :-1] * per_rate[:, None]]
        if not self.quick:
            with torch.enable_grad():
                inputs = self._network_input(x, self.columns_[fold]).requires_grad_()
                (gradient,) = torch.autograd.grad(self.network_[fold](inputs).sum(), inputs)
            found.append((gradient * inputs.detach()).cpu().numpy())
        return found

    def _rows(self, table: np.ndarray, nodes: np.ndarray, fold: int) -> np.ndarray:
        return table.take(nodes, axis=0).take(self.columns_[fold], axis=1)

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

    def _table(self, graph: Graph) -> np.ndarray:
        scaled = self.scaler_.transform(graph.features)
        relations = fitted_relations(graph, self.relations_)
        return context_table(graph, scaled, relations) if self.use_graph else scaled

    def _chunks(self, share: np.ndarray) -> Iterator[np.ndarray]:
        rows, step = np.flatnonzero(share), 1 + CHUNK_VALUES // 4 // self.n_columns_
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def _network(self, n_features: int) -> nn.ModuleList:
        return nn.ModuleList(
            learners.small_network(self.width_) for _ in range(FOLDS * (not self.quick))
        )

    def _network_input(self, x: np.ndarray, columns: np.ndarray) -> Tensor:
        scale = np.stack([self.table_scaler_.mean_, self.table_scaler_.scale_])[:, columns]
        mean, spread = torch.tensor(scale, device=self.device_).float()
        standard = torch.tensor(x, device=self.device_).sub_(mean).div_(spread)
        # Beyond five deviations a value grows like its logarithm: still apart, and never wild.
        inner = standard.clamp(-5, 5)
        return inner.add_(
            standard.sub_(inner).abs_().log1p_().copysign_(inner), alpha=self.tail_slope_
        )

    def _forest_logit(self, rate: np.ndarray) -> np.ndarray:
        return logit((1 - FOREST_SHRINK) * rate.clip(0, 1) + FOREST_SHRINK * self.rate_)


def _fraud_rate(labels: np.ndarray) -> float:
    return float((np.sum(labels == FRAUD) + 0.5) / (np.sum(labels != UNKNOWN) + 1))


def _coverage(graph: Graph) -> float:
    """The share of the edges' ends whose label is known."""
    return float(graph.degree[graph.labels != UNKNOWN].sum() / max(1, 2 * graph.n_edges))
