"""The contract that every detector keeps.

A detector is a dataclass of settings with scikit-learn's habits. A subclass writes `_fit` and
`_score`, or `_assess` if it can explain itself. The public methods check inputs, seed the run, and
hide every label that the model may not read, so that no model can use one by mistake.
"""

__lazy_modules__ = ["torch"]

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gfdnb._utils import memory
from gfdnb._utils.checks import Whole, check_setting
from gfdnb._utils.devices import check_device, resolve_device, seeded
from gfdnb.graph import Graph
from gfdnb.metrics.splits import Split, visible_labels
from gfdnb.models.matching import Roster, with_fitted_columns
from gfdnb.models.reasons import Assessment
from gfdnb.models.saving import save_model


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings[Model](cls: type[Model]) -> type[Model]:
    """Make a class's annotated attributes its keyword settings. `fit` checks each one's type."""
    return dataclass(cls, kw_only=True, eq=False, repr=False)


@with_settings
class Detector(BaseEstimator):
    """Gives each node a score; higher is more suspicious."""

    supervised: ClassVar[bool] = False
    uses_known_labels: ClassVar[bool] = False  # those of other nodes, when it scores
    uses_torch: ClassVar[Any] = True  # a model that does not is spared the seconds of loading it

    seed: Whole = 0
    device: str = "auto"

    @cached_property
    def device_(self) -> "torch.device":
        return resolve_device(self.device)

    def fit(self, graph: Graph, split: Split | None = None) -> Self:
        """Learn from `graph`. Only supervised models use `split`, and never its test labels."""
        self._learn(graph, split)
        return self

    def decision_function(self, graph: Graph, known: ArrayLike | None = None) -> np.ndarray:
        """One finite score per node, for the fitted graph or another with the same columns.

        `known` holds a label for each node, or -1. A model that uses the labels of neighbours adds
        these to the ones that it learnt from. The graph's own labels are never read.
        """
        return self.assess(graph, known).scores

    def scores_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """The scores of these nodes alone, which some models find sooner than those of all."""
        return self.decision_function(graph)[nodes]

    def assess(self, graph: Graph, known: ArrayLike | None = None) -> Assessment:
        """The scores of `decision_function`, and a way to explain any of them."""
        return self._assessed(graph, known)

    def fit_assess(self, graph: Graph, split: Split | None = None) -> Assessment:
        """`fit`, then `assess` the same graph, without doing any work twice."""
        return self._assessed(graph, None, self._learn(graph, split))

    def save(self, path: str | Path) -> None:
        """Write the fitted model to one file, which `gfdnb.load_model` reads."""
        save_model(self, path)

    def _fit(self, graph: Graph) -> Any:
        """Learn. `graph` carries the labels of `self.split_.train` and `.val`, or none.

        It may return work on this graph that `_assess` would otherwise repeat.
        """

    def _score(self, graph: Graph) -> np.ndarray:
        raise NotImplementedError

    def _assess(self, graph: Graph, work: Any = None) -> Assessment:
        return Assessment(self._score(graph))

    def _taught_by(self) -> np.ndarray:
        """The nodes whose labels a model that `uses_known_labels` remembers."""
        return self.split_.train

    def _learn(self, graph: Graph, split: Split | None) -> Any:
        _require_graph(graph)
        self._check_settings()
        check_device(self.device)
        self.__dict__.pop("device_", None)
        self.__dict__.pop("n_features_in_", None)  # a fit that fails must not pass for fitted
        labels = None
        if self.supervised:
            if split is None:
                name = type(self).__name__
                raise ValueError(f"{name} learns from labels: call fit(graph, gfdnb.split(graph)).")
            self.split_ = Split(*map(np.asarray, (split.train, split.val, split.test)))
            labels = visible_labels(graph, self.split_)
        if self.uses_known_labels:
            nodes = np.r_[self.split_.train, self.split_.val]
            self.roster_ = Roster.of(graph, nodes, self._taught_by())
        with self._running(graph.name, learns=True):
            work = self._fit(replace(graph.with_labels(labels), node_data={}))
        self.feature_names_in_, self.n_features_in_ = list(graph.feature_names), graph.n_features
        return work

    def _assessed(self, graph: Graph, known: ArrayLike | None, work: Any = None) -> Assessment:
        with self._scoring(graph, known) as visible:
            found = self._assess(visible, work)
        if not np.isfinite(found.scores).all():
            raise FloatingPointError(
                f"{type(self).__name__} overflowed. Scale the features or lower the learning rate."
            )

        def explain(nodes: ArrayLike) -> pd.DataFrame:
            with self._running(graph.name):
                return found.explain(np.asarray(nodes))

        return Assessment(np.asarray(found.scores, dtype=np.float64), explain)

    @contextmanager
    def _scoring(self, graph: Graph, known: ArrayLike | None = None) -> Iterator[Graph]:
        """Check that `graph` can be scored, and yield as much of it as the model may see."""
        _require_graph(graph)
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        graph = with_fitted_columns(graph, self.feature_names_in_).with_labels(known)
        if self.uses_known_labels:
            graph = self.roster_.recognize(graph)
        else:
            graph = replace(graph.with_labels(None), node_data={})
        with self._running(graph.name):
            yield graph

    @contextmanager
    def _running(self, graph_name: str, learns: bool = False) -> Iterator[None]:
        job, advice = f"{type(self).__name__} on {graph_name}", "Use a smaller model or graph."
        with memory.refusing(job, advice), ExitStack() as stack:
            if self.uses_torch:
                stack.enter_context(seeded(self.seed, self.device_))
                stack.enter_context(torch.set_grad_enabled(learns))
            yield

    def _check_settings(self) -> None:
        for setting in fields(self):
            check_setting(setting.name, getattr(self, setting.name), setting.type)


@with_settings
class Classifier(Detector):
    """A detector that learns from labels. Its score is the probability of fraud."""

    supervised: ClassVar[bool] = True

    def predict_proba(self, graph: Graph, known: ArrayLike | None = None) -> np.ndarray:
        """(n, 2): the probabilities of normal and of fraud, as in scikit-learn."""
        fraud = self.decision_function(graph, known)
        return np.column_stack([1 - fraud, fraud])

    def predict(self, graph: Graph, known: ArrayLike | None = None) -> np.ndarray:
        """1 where the probability of fraud reaches `threshold_`, which validation chose."""
        self.threshold_: float
        return (self.decision_function(graph, known) >= self.threshold_).astype(np.int8)


def _require_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"Expected a gfdnb.Graph, not {type(graph).__name__}. Build one with gfdnb.load or "
            "Graph.from_edges, from_scipy, from_networkx or from_dgl."
        )
