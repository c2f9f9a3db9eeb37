"""Judge a ranking on what came after the labels that it was fitted on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from gfdnb import metrics
from gfdnb._utils.messages import counted
from gfdnb.graph import FRAUD, UNKNOWN, Graph
from gfdnb.models.registry import name_of
from gfdnb.scoring import report
from gfdnb.scoring.fitting import MIN_LABELS, compare, deal, has_enough, rival_of
from gfdnb.scoring.timing import TICKS, Timing
from gfdnb.tables.attributes import Features
from gfdnb.tables.features import derive_features, derive_graph
from gfdnb.tables.network import Network

MAX_PERIODS = 31


@dataclass
class Trial:
    """Labelled payments or accounts from after a fit, and how each model scored them."""

    time: np.ndarray
    labels: np.ndarray
    rankings: dict[str, np.ndarray]
    noun: str

    def judge(
        self, timing: Timing, n_alerts: int | None, budget: int | None
    ) -> tuple[pd.DataFrame | None, pd.DataFrame | None, list[report.Block]]:
        """The metrics at `n_alerts`, each period's precision at `budget`, and both in words."""
        delay = f"a delay of {timing.length(timing.delay)} (--delay)"
        if not has_enough(self.labels):
            lack = (
                f"This ranking is unvalidated, and nothing is promised: the data is too short or "
                f"has too few labels for a backtest, which takes {MIN_LABELS} of each class to "
                f"learn from, and as many after {delay}. A high score is a lead, not a finding."
            )
            return None, None, [lack]
        n_frauds = int(np.sum(self.labels == FRAUD))
        n_alerts = min(n_alerts or n_frauds, len(self.labels))
        quality, periods = (
            compare(self.labels, self.rankings, n_alerts),
            self._periods(timing, budget),
        )
        depth = f"its top {budget:,}" if budget else "as many alerts as it has frauds"
        lines: list[report.Block] = [
            f"Backtest: fitted on the past, and tested on {counted(len(self.labels), self.noun)} "
            f"({counted(n_frauds, 'fraud')}) from {timing.moment(self.time.min())} to "
            f"{timing.moment(self.time.max())}, with {delay}.",
            *report.describe_quality(quality, n_alerts, self.noun),
            f"Precision in each period, among {depth}:",
            periods.map(lambda x: f"{x:,}" if isinstance(x, int) else f"{x:.2f}", "ignore")
            .fillna("–")
            .reset_index(),
        ]
        return quality, periods, lines

    def _periods(self, timing: Timing, budget: int | None) -> pd.DataFrame:
        """Days, or as few weeks at a time as keep the table short."""
        days = timing.ticks(self.time) // TICKS
        n_days = np.ptp(days) + 1
        length = 1 if n_days <= MAX_PERIODS else 7 * np.ceil(n_days / 7 / MAX_PERIODS)
        starts, rows = days - (days - days.min()) % length, {}
        for start in np.unique(starts):
            labels = self.labels[within := starts == start]
            row = {f"{self.noun}s": len(labels), "frauds": int(labels.sum())}
            rows[timing.moment(start * timing.unit)] = row | {
                name: metrics.at_budget(labels, scores[within], budget)[0]
                for name, scores in self.rankings.items()
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("from")


def try_accounts(
    model: Any,
    network: Network,
    features: Features,
    is_ranked: np.ndarray,
    timing: Timing,
    start: float | None,
) -> Trial:
    """Fit on the earlier payments and score the later ones, as a saved model would be used.

    The fit knows the labels of accounts that were seen at least the delay before `start`. Of those
    that go on paying it is told only half, so that the other half can test it.
    """
    payments, labels = network.payments, network.labels.classes
    time = np.asarray(payments.time)
    if start is None:  # totals grow with the period, so the two are equally long
        start = float(np.nanmin(time) + np.nanmax(time)) / 2
    first, last = np.full((2, len(labels)), np.nan)
    for ends in (payments.source, payments.target):
        np.fmin.at(first, ends, time)
        np.fmax.at(last, ends, time)
    is_told, goes_on = timing.has_arrived(first, start) & (labels != UNKNOWN), last >= start
    both = np.random.default_rng(model.seed).permutation(np.flatnonzero(is_told & goes_on))
    is_told[both[np.argsort(labels[both], kind="stable")][::2]] = False
    known = np.where(is_told, labels, UNKNOWN)
    tested = np.flatnonzero(is_ranked & goes_on & ~is_told & (labels != UNKNOWN))
    if not has_enough(known) or not has_enough(labels[tested]):
        return Trial(last[:0], labels[:0], {}, "account")

    def graph_of(rows: np.ndarray) -> Graph:
        part = replace(network, payments=payments.select(rows))
        part.schema = replace(network.schema, columns=features.columns)
        return derive_graph(part, derive_features(part), with_links=model.uses_known_labels)

    past, later = graph_of(time < start).with_labels(known), graph_of(time >= start)
    scores = clone(model).fit(past, deal(known, model.seed)).scores_of(later, tested)
    past, later = (
        past.subgraph(known != UNKNOWN),
        later.subgraph(tested),
    )  # all that the rival reads
    rival = rival_of(model).fit(past, deal(past.labels, model.seed))
    rankings = {name_of(model): scores, "features only": rival.decision_function(later)}
    return Trial(last[tested], labels[tested], rankings, "account")
