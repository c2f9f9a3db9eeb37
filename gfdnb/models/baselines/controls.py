"""Simple label-free scores. A model that cannot beat them has learnt nothing worth its cost."""

import numpy as np
from sklearn import ensemble

from gfdnb._utils.checks import Count
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.heterophily import node_heterophily
from gfdnb.models.base import Detector, with_settings


@with_settings
class Degree(Detector):
    """Few neighbours is suspicious, or many with ``low=False``. The features play no part."""

    low: bool = True

    def _score(self, graph: Graph) -> np.ndarray:
        return -graph.degree if self.low else graph.degree


@with_settings
class Halo(Detector):
    """The heterophily that guides HUGE, used as the score itself."""

    measure: str = "halo"
    scaling: str = "rows"

    def _fit(self, graph: Graph) -> None:
        self.scaler_ = make_scaler(self.scaling).fit(graph.features)

    def _score(self, graph: Graph) -> np.ndarray:
        scaled = graph.with_features(self.scaler_.transform(graph.features))
        return node_heterophily(scaled, self.measure)


@with_settings
class IsolationForest(Detector):
    """Liu, Ting and Zhou (ICDM 2008), on the features alone. The edges play no part."""

    uses_torch = False

    trees: Count = 200

    def _fit(self, graph: Graph) -> None:
        forest = ensemble.IsolationForest(n_estimators=self.trees, random_state=self.seed)
        self.forest_ = forest.fit(graph.features)

    def _score(self, graph: Graph) -> np.ndarray:
        return -self.forest_.score_samples(graph.features)
