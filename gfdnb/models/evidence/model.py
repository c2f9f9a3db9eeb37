"""Separate lines of evidence, each measured by how unlikely it is by chance.

A line's *bar* is the surprise from which a node stands out, and is lower where that line finds
many. The score adds up the lines' odds against their bars, so a quiet line adds next to nothing.
"""

__lazy_modules__ = ["gfdnb.models.huge.batches", "gfdnb.models.huge.model"]

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from gfdnb._utils.checks import Whole
from gfdnb.graph import Graph
from gfdnb.models.base import Detector, with_settings
from gfdnb.models.evidence.extremes import Line, extreme_lines, homophily
from gfdnb.models.huge.batches import is_large
from gfdnb.models.huge.model import quick_huge
from gfdnb.models.reasons import Assessment, contributions, divide
from gfdnb.patterns.activity import Activity
from gfdnb.patterns.chance import FALSE_ALARMS, bar, surprise
from gfdnb.patterns.rings import find_rings
from gfdnb.patterns.search import LINES, SUBJECT

LEAD = 1.3  # short of the bar, a contrast is a better lead than an outlier of equal surprise
ALIKE = 0.05  # how much closer than strangers neighbours must be for the contrast to count in full


@with_settings
class Evidence(Detector):
    """The recommended detector where there are no labels. Scores compare nodes of one graph.

    `epochs` and `scaling` are for the HUGE inside, as in `Fused`. A node whose score reaches
    `threshold_` stands out, and in a quiet graph none does.
    """

    uses_torch = False  # the HUGE inside, where there is one, sees to that

    epochs: Whole = 80
    scaling: str = "rows"

    def lines(self, graph: Graph) -> pd.DataFrame:
        """Each node's surprise on each line."""
        with self._scoring(graph) as unlabelled:
            return self._look(unlabelled, *_unpack(unlabelled)[:2])[0]

    def _fit(self, graph: Graph) -> None:
        plain, usual, _ = _unpack(graph)
        judged = plain.subgraph(usual)
        # Being unlike one's neighbours means something only where neighbours are alike as a rule.
        alike = homophily(judged, self.seed) if judged.n_edges else 0
        self.contrast_weight_ = min(alike / ALIKE, 1) if alike > ALIKE / 5 else 0
        self.huge_ = None
        if self.contrast_weight_:
            is_batched = judged.n_nodes > 15_000 or is_large(judged)
            self.huge_ = quick_huge(self, judged, 512 if is_batched else None)
        self.threshold_ = float(np.log1p(1 / FALSE_ALARMS))  # just at one line's bar

    def _assess(self, graph: Graph, work: None = None) -> Assessment:
        plain, usual, is_subject = _unpack(graph)
        lines, claims = self._look(graph, plain, usual)
        bars = lines[usual].apply(bar)
        bars[["extreme", "peers"]] = bar(np.zeros(usual.sum()))  # many outliers are just long tails
        for name in lines.columns.intersection(["ring", "look-alike"]):
            lines[name] *= (lines[name] / bars[name]).clip(upper=1)  # a weak one is just a family
        odds = lines - bars - np.log(FALSE_ALARMS)
        scores = np.logaddexp(0, logsumexp(odds, axis=1)) * is_subject

        def explain(nodes: np.ndarray) -> pd.DataFrame:
            """Each line's share of the score. Its leading column, if it has any, gets all that."""
            shares = dict(zip(odds, softmax(odds.to_numpy()[nodes], axis=1).T, strict=True))
            parts = {name: divide(np.ones(len(nodes)), ask(nodes)) for name, ask in claims.items()}
            for name, part in parts.items():
                part *= (shares.pop(name) / part.max(axis=1))[:, None]
            return contributions(plain, nodes, shares, **parts)

        return Assessment(scores, explain)

    def _look(
        self, graph: Graph, plain: Graph, usual: np.ndarray
    ) -> tuple[pd.DataFrame, dict[str, Callable]]:
        found = extreme_lines(plain.features, usual, self.seed) | self._contrast(plain, usual)
        lines = {name: values for name, (values, _) in found.items()}
        for name, column in LINES.items():
            if column in graph.feature_names:
                lines[name] = graph.features[:, graph.feature_names.index(column)]
        if "ring" not in lines:
            lines["ring"] = find_rings(Activity.of(graph)).surprise
        table = pd.DataFrame(lines, dtype=float).clip(lower=0)
        # Nothing is known of how an idle node deals, so on those lines it counts as typical.
        of_dealings = table.columns.difference(["extreme", "peers", "link"])
        table.loc[~usual, of_dealings] = table.loc[usual, of_dealings].median().to_numpy()
        return table, {name: claims for name, (_, claims) in found.items()}

    def _contrast(self, graph: Graph, usual: np.ndarray) -> dict[str, Line]:
        """HUGE's score plus its mean two steps away, among the ordinary nodes."""
        if not self.huge_ or not (judged := graph.subgraph(usual)).n_edges:
            return {"contrast": (np.zeros(len(usual)), lambda nodes: 0 * graph.features[nodes])}
        place = (usual.cumsum() - 1).clip(0)
        huge, is_linked = self.huge_.assess(judged), judged.degree > 0
        unlike = (1 + huge.scores).clip(1e-12)  # one less the mean cosine
        unlike += judged.neighbor_mean(judged.neighbor_mean(unlike))
        line = surprise(np.log(unlike), np.log(unlike[is_linked])) * is_linked
        line = np.maximum(line, np.minimum(LEAD * line, bar(line) - 1))[place]
        line *= self.contrast_weight_
        return {"contrast": (line, lambda nodes: huge.explain(place[nodes])["contrast"].to_numpy())}


def _unpack(graph: Graph) -> tuple[Graph, np.ndarray, np.ndarray]:
    """The graph without the columns that tables add, its ordinary nodes, and those to judge.

    A `Graph` has no direction, time or amount, so tables bring their patterns as columns.
    """
    names = np.array(graph.feature_names)
    is_own = ~np.isin(names, [*LINES.values(), SUBJECT])
    is_subject = graph.features[:, names == SUBJECT].all(axis=1)
    usual = is_subject & (graph.degree > 0)
    plain = graph.with_features(graph.features[:, is_own], names[is_own].tolist())
    return plain, usual if usual.any() else is_subject, is_subject
