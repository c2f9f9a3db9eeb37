"""This project's own label-free detector: three views that fail in different ways.

Each view is turned into *surprise*, minus the log of the share of nodes that score as high, so
that views in any unit can be added and only their tails matter.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gfdnb.graph import Graph
from gfdnb.heterophily import halo
from gfdnb.models.base import Detector
from gfdnb.models.huge import HUGE
from gfdnb.models.rings import density
from gfdnb.scaling import make_scaler

TOP = 0.1  # the share of nodes on which two views are compared
MIN_WEIGHT = 0.25  # of the outlier view, which may see fraud that HUGE cannot
RING_TOP = 0.2  # a ring member is within this share for both density and likeness
LARGE_NODES, LARGE_EDGES = 30_000, 3_000_000  # above either, HUGE trains on sampled batches


@dataclass(kw_only=True, eq=False, repr=False)
class Fused(Detector):
    """The recommended detector where there are no labels. Scores compare nodes of one graph.

    Parameters
    ----------
    epochs, scaling : for the HUGE inside, which trains briefly at a high learning rate.

    Attributes
    ----------
    huge_ : that HUGE.
    outlier_weight_ : the share of the two views' top nodes' overlap that chance does not explain.
    """

    epochs: int = 80
    scaling: str = "rows"

    def views(self, graph: Graph) -> pd.DataFrame:
        """Each view's share of each node's score: "contrast", "outlier" and "ring"."""
        with self._scoring(graph) as unlabelled:
            return self._views(unlabelled)

    def deviations(self, graph: Graph) -> np.ndarray:
        """How many standard deviations each value lies from its column's median."""
        return self.scaler_.transform(graph.features) - self.median_

    def _fit(self, graph: Graph) -> None:
        huge = HUGE(epochs=self.epochs, lr=2e-3, scaling=self.scaling)
        if graph.n_nodes > LARGE_NODES or graph.n_edges > LARGE_EDGES:
            huge.set_params(batch_size=2048, max_neighbors=10, max_steps=self.epochs)
        self.huge_ = huge.set_params(seed=self.seed, device=self.device).fit(graph)
        self.scaler_ = make_scaler("standard").fit(graph.features)
        self.median_ = np.median(self.scaler_.transform(graph.features), axis=0)
        top = [view >= -np.log(TOP) for view in (self._contrast(graph), self._outlier(graph))]
        overlap, by_chance = np.mean(top[0] & top[1]), top[0].mean() * top[1].mean()
        self.outlier_weight_ = max(MIN_WEIGHT, 1 - by_chance / overlap if overlap else 0)

    def _score(self, graph: Graph) -> np.ndarray:
        return self._views(graph).sum(axis=1).to_numpy()

    def _views(self, graph: Graph) -> pd.DataFrame:
        outlier = self.outlier_weight_ * self._outlier(graph)
        return pd.DataFrame(
            {"contrast": self._contrast(graph), "outlier": outlier, "ring": self._ring(graph)}
        )

    def _contrast(self, graph: Graph) -> np.ndarray:
        """Unlike its neighbours, or dealing with the same partners as nodes that are."""
        own, peers = with_peers(graph, self.huge_.decision_function(graph))
        return surprise(own + peers)

    def _outlier(self, graph: Graph) -> np.ndarray:
        """Unlike the typical node, whoever its neighbours are."""
        return surprise(np.linalg.norm(self.deviations(graph), axis=1))

    def _ring(self, graph: Graph) -> np.ndarray:
        """In a tight group of look-alikes, which the contrast view takes for the most normal."""
        tight = density(graph, np.random.default_rng(self.seed))
        tight += mean_over_neighbors(graph, tight)
        both = np.minimum(surprise(tight), surprise(-halo(graph, self.scaling)))
        return 2 * np.maximum(both + np.log(RING_TOP), 0)  # twice, since it takes two tails


def surprise(scores: np.ndarray) -> np.ndarray:
    return -np.log(rankdata(-scores.astype(np.float64), "max") / len(scores))


def with_peers(graph: Graph, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's score and the mean of its peers', two steps away, both less the median."""
    own = scores - np.median(scores)
    return own, mean_over_neighbors(graph, mean_over_neighbors(graph, own))


def mean_over_neighbors(graph: Graph, values: np.ndarray) -> np.ndarray:
    return graph.to_scipy() @ values / np.maximum(graph.degree, 1)
