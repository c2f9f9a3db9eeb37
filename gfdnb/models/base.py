"""The contract that every detector keeps.

A detector is a dataclass of settings with scikit-learn's habits. A subclass writes `_fit` and
`_score`. The public methods check inputs, seed the run, and hide every label that the model may
not read, so that no model can use one by mistake.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from gfdnb._utils import memory
from gfdnb._utils.devices import resolve_device, seeded
from gfdnb.graph import Graph
from gfdnb.splits import Split, visible_labels

POSITIVE_SETTINGS = ("lr", "hidden", "layers", "batch_size", "max_neighbors", "patience", "rounds")


@dataclass(kw_only=True, eq=False, repr=False)
class Detector(BaseEstimator):
    """Gives each node a score; higher is more suspicious."""

    supervised: ClassVar[bool] = False

    seed: int = 0
    device: str = "auto"

    def fit(self, graph: Graph, split: Split | None = None) -> Self:
        """Learn from `graph`. Only supervised models use `split`, and never its test labels."""
        _require_graph(graph)
        self._check_settings()
        self.device_ = resolve_device(self.device)
        self.__dict__.pop("n_features_in_", None)  # a fit that fails must not pass for fitted
        labels = None
        if self.supervised:
            if split is None:
                name = type(self).__name__
                raise ValueError(f"{name} learns from labels: call fit(graph, gfdnb.split(graph)).")
            self.split_ = Split(
                *(np.asarray(part) for part in (split.train, split.val, split.test))
            )
            labels = visible_labels(graph, self.split_)
        with self._running(graph), torch.enable_grad():
            self._fit(graph.with_labels(labels))
        self.n_features_in_ = graph.n_features
        return self

    def decision_function(self, graph: Graph) -> np.ndarray:
        """One finite score per node, for the fitted graph or another with the same columns."""
        with self._scoring(graph) as unlabelled:
            scores = np.asarray(self._score(unlabelled), dtype=np.float64)
        if not np.isfinite(scores).all():
            raise FloatingPointError(
                f"{type(self).__name__} overflowed. Scale the features or lower the learning rate."
            )
        return scores

    def save(self, path: str | Path) -> None:
        """Write the fitted model to one file, which `gfdnb.load_model` reads."""
        from gfdnb.models.saving import save_model

        save_model(self, path)

    def _fit(self, graph: Graph) -> None:
        """Learn. `graph` carries the labels of `self.split_.train` and `.val`, or none."""

    def _score(self, graph: Graph) -> np.ndarray:
        raise NotImplementedError

    @contextmanager
    def _scoring(self, graph: Graph) -> Iterator[Graph]:
        """Check that `graph` can be scored, and yield it without labels."""
        _require_graph(graph)
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        if graph.n_features != self.n_features_in_:
            raise ValueError(
                f"The model was fitted on {self.n_features_in_} features, "
                f"but {graph.name} has {graph.n_features}."
            )
        with self._running(graph), torch.no_grad():
            yield graph.with_labels(None)

    @contextmanager
    def _running(self, graph: Graph) -> Iterator[None]:
        job, advice = f"{type(self).__name__} on {graph.name}", "Use a smaller model or graph."
        with seeded(self.seed, self.device_), memory.refusing(job, advice):
            yield

    def _check_settings(self) -> None:
        kinds: dict[Any, tuple[Any, str]] = {
            int: (Integral, "a whole number"),
            int | None: (Integral | None, "a whole number or None"),
            float: (Real, "a number"),
            bool: (bool | np.bool_, "True or False"),
        }
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            kind, wording = kinds.get(setting.type, (object, ""))
            if not isinstance(value, kind):
                raise ValueError(f"{name} must be {wording}, not {value!r}.")
            if isinstance(value, Real) and not np.isfinite(float(value)):
                raise ValueError(f"{name} must be finite, not {value}.")
            if name in POSITIVE_SETTINGS and value is not None and value <= 0:
                raise ValueError(f"{name} must be above 0, not {value}.")
            if name in ("epochs", "alpha", "weight_decay", "seed") and value < 0:
                raise ValueError(f"{name} must not be negative, but is {value}.")


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(Detector):
    """A detector that learns from labels. Its score is the probability of fraud."""

    supervised: ClassVar[bool] = True

    def predict_proba(self, graph: Graph) -> np.ndarray:
        """(n, 2): the probabilities of normal and of fraud, as in scikit-learn."""
        fraud = self.decision_function(graph)
        return np.column_stack([1 - fraud, fraud])

    def predict(self, graph: Graph) -> np.ndarray:
        """1 where the probability of fraud reaches `threshold_`, which validation chose."""
        self.threshold_: float
        return (self.decision_function(graph) >= self.threshold_).astype(np.int8)


def _require_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"Expected a gfdnb.Graph, not {type(graph).__name__}. Build one with gfdnb.load or "
            "Graph.from_edges, from_scipy, from_networkx or from_dgl."
        )
