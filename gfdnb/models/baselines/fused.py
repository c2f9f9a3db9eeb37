"""Three views of each node, added up.

Each view is turned into *surprise*, minus the log of the share of nodes that score as high, so
that views in any unit can be added and only their tails matter.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gfdnb._utils.checks import Whole
from gfdnb.graph import Graph
from gfdnb.graph.scaling import make_scaler
from gfdnb.heterophily import node_heterophily
from gfdnb.models.base import Detector, with_settings
from gfdnb.models.huge.batches import is_large
from gfdnb.models.huge.model import quick_huge
from gfdnb.models.reasons import Assessment, contributions, divide
from gfdnb.patterns.chance import rank_surprise

TOP = 0.1  # the share of nodes on which two views are compared
MIN_WEIGHT = 0.25  # of the outlier view, which may see fraud that HUGE cannot
RING_TOP = 0.2  # a ring member is within this share for both density and likeness
PAIRS = 32  # drawn for each node: counting them all takes the square of a hub's degree
PRIOR_UNLINKED_PAIRS = 10  # added to every count, so that one triangle is not a ring


class Look(NamedTuple):
    """What is measured on a graph, once."""

    huge: Assessment
    own_and_peers: np.ndarray  # HUGE's score, and its mean two steps away, both less the median
    deviations: np.ndarray  # standard deviations from each column's median
    halo: np.ndarray
    contrast: np.ndarray  # unlike its neighbours, or sharing partners with nodes that are
    outlier: np.ndarray  # unlike the typical node, whoever its neighbours are


@with_settings
class Fused(Detector):
    """HUGE, outliers and tight groups in one score, without labels. It compares nodes of one graph.

    Parameters
    ----------
    epochs, scaling : for the HUGE inside, which trains briefly at a high learning rate.
    count_isolated : False leaves nodes without neighbours out of what others are compared with.

    Attributes
    ----------
    huge_ : that HUGE.
    outlier_weight_ : the share of the two views' top nodes' overlap that chance does not explain.
    """

    epochs: Whole = 80
    scaling: str = "rows"
    count_isolated: bool = True

    def views(self, graph: Graph) -> pd.DataFrame:
        """Each view's share of each node's score: "contrast", "outlier" and "ring"."""
        with self._scoring(graph) as unlabelled:
            return self._views(unlabelled, self._look(unlabelled))

    def _fit(self, graph: Graph) -> Look:
        self.huge_ = quick_huge(self, graph, 2048 if is_large(graph) else None)
        usual = self._compared_with(graph)
        self.scaler_ = make_scaler("standard").fit(graph.features[usual])
        self.median_ = np.median(self.scaler_.transform(graph.features[usual]), axis=0)
        look = self._look(graph, self.huge_.heterophily_)
        top = [view[usual] >= -np.log(TOP) for view in (look.contrast, look.outlier)]
        overlap, by_chance = np.mean(top[0] & top[1]), top[0].mean() * top[1].mean()
        self.outlier_weight_ = max(MIN_WEIGHT, 1 - by_chance / overlap if overlap else 0)
        return look

    def _assess(self, graph: Graph, work: Look | None = None) -> Assessment:
        look = work or self._look(graph)
        views = self._views(graph, look)

        def explain(nodes: np.ndarray) -> pd.DataFrame:
            """Each view's share of the score, divided among what made it."""
            contrast, outlier, ring = views.to_numpy()[nodes].T
            itself, peers = divide(contrast, look.own_and_peers[nodes]).T
            return contributions(
                graph,
                nodes,
                {"ring": ring, "suspects_nearby": peers},
                own=divide(outlier, look.deviations[nodes] ** 2),
                contrast=divide(itself, look.huge.explain(nodes)["contrast"].to_numpy()),
            )

        return Assessment(views.sum(axis=1).to_numpy(), explain)

    def _look(self, graph: Graph, halo: np.ndarray | None = None) -> Look:
        huge, usual = self.huge_.assess(graph), self._compared_with(graph)
        own = huge.scores - np.median(huge.scores[usual])
        peers = graph.neighbor_mean(graph.neighbor_mean(own))
        deviations = self.scaler_.transform(graph.features) - self.median_
        if halo is None:
            halo = node_heterophily(
                graph.with_features(self.huge_.scaler_.transform(graph.features))
            )
        contrast, outlier = (
            rank_surprise(x, x[usual]) for x in (own + peers, np.linalg.norm(deviations, axis=1))
        )
        return Look(huge, np.column_stack([own, peers]), deviations, halo, contrast, outlier)

    def _views(self, graph: Graph, look: Look) -> pd.DataFrame:
        # A tight group of look-alikes is what the contrast view takes for the most normal.
        tight = density(graph, np.random.default_rng(self.seed))
        tight, usual = tight + graph.neighbor_mean(tight), self._compared_with(graph)
        both = np.minimum(*(rank_surprise(x, x[usual]) for x in (tight, -look.halo)))
        ring = 2 * np.maximum(both + np.log(RING_TOP), 0)  # twice, since it takes two tails
        outlier = self.outlier_weight_ * look.outlier
        return pd.DataFrame({"contrast": look.contrast, "outlier": outlier, "ring": ring})

    def _compared_with(self, graph: Graph) -> np.ndarray:
        return (graph.degree > 0) | (self.count_isolated or not graph.n_edges)


def density(graph: Graph, random: np.random.Generator) -> np.ndarray:
    """The estimated share of linked pairs among each node's neighbours, shrunk towards 0."""
    nodes = np.flatnonzero(graph.degree > 1)
    start, degree = graph.indptr[nodes], graph.degree[nodes].astype(np.int64)
    adjacency, linked = graph.to_scipy(), np.zeros(len(nodes))
    for _ in range(PAIRS if len(nodes) else 0):
        one = random.integers(degree)
        other = (one + random.integers(1, degree)) % degree
        ends = graph.indices[start + one], graph.indices[start + other]
        # Look in the shorter of the two rows, so that a hub's is never searched.
        swap = graph.degree[ends[0]] > graph.degree[ends[1]]
        linked += adjacency[np.where(swap, *ends[::-1]), np.where(swap, *ends)]
    pairs = degree * (degree - 1) / 2
    result = np.zeros(graph.n_nodes)
    result[nodes] = linked / PAIRS * pairs / (pairs + PRIOR_UNLINKED_PAIRS)
    return result
