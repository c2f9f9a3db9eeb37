"""The review loop on tables: from a file of verdicts to the next alerts and their reasons."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, printable
from gfdnb.graph import FRAUD, UNKNOWN, Graph
from gfdnb.graph.arrays import stored_edges, symmetric_csr
from gfdnb.scoring.report import Block
from gfdnb.scoring.review import SHORTLIST, Review
from gfdnb.scoring.wording import N_NAMED
from gfdnb.tables.links import holders_of, linked_pairs
from gfdnb.tables.network import Network

USUAL_ROUND = 20  # alerts where there is no budget and fewer stand out
WORDS = np.array(["normal", "fraud", None], dtype=object)  # by label, so that unknown is the last


class Rounds:
    """`verdicts` has a row for each reviewed party, by its number: the verdict and the round."""

    def __init__(
        self, network: Network, graph: Graph, scores: np.ndarray, verdicts: pd.DataFrame, seed: int
    ) -> None:
        self.network, self.verdicts = network, verdicts
        self.review = Review(_with_ties(graph, network), scores, seed)
        self.review.record(verdicts.index.to_numpy(), verdicts.verdict.to_numpy())
        given = self.review.verdicts
        self.labels = np.where(given == UNKNOWN, graph.labels, given)
        self.is_open = network.is_subject & ~network.labels.is_settled & (given == UNKNOWN)
        self.words = WORDS[given]
        self.scores = self.review.scores * (network.is_subject | (given != UNKNOWN))

    def next(self, flagged: np.ndarray, budget: int | None) -> np.ndarray:
        """The budget's worth, or as many as the detector has `flagged` and nobody has reviewed."""
        waiting = np.setdiff1d(flagged, self.verdicts.index)
        return self.review.next(budget or max(USUAL_ROUND, len(waiting)), among=self.is_open)

    def reasons(self, nodes: np.ndarray, told: list[str], is_alert: np.ndarray) -> list[str]:
        """What the verdicts add, before the detector's own reason."""
        ids = self.network.ids.to_numpy(object)
        given, graph = self.review.verdicts, self.review.graph
        twins, reasons = self.review.closest_frauds(nodes), []
        # Every pick for its score is among this many at the top.
        trials = is_alert & (self.is_open[nodes].cumsum() > max(SHORTLIST, is_alert.sum()))
        for node, reason, twin, is_trial in zip(nodes, told, twins, trials, strict=True):
            others = graph.neighbors(node)
            frauds, parts = others[given[others] == FRAUD], []
            if given[node] != UNKNOWN:
                parts.append(f"Reviewed: {WORDS[given[node]]}")
            elif is_trial:
                parts.append("A trial, to learn what the ranking misses")
            elif len(frauds):
                names = ", ".join(ids[frauds[:N_NAMED]])
                parts.append(f"Tied to {counted(len(frauds), 'confirmed fraud')}: {names}")
            elif twin >= 0:
                parts.append(f"Resembles the confirmed fraud {ids[twin]}")
            reasons.append(printable("; ".join([*parts, reason])))
        return reasons

    def listing(self) -> pd.DataFrame:
        """As the page writes them back, with the new ones."""
        nodes, network = self.verdicts.index.to_numpy(), self.network
        columns = {"id": network.ids.to_numpy(object)[nodes], "verdict": self.words[nodes]}
        sides = network.sides[nodes] if network.schema.roles.ids == "separate" else ""
        return pd.DataFrame(columns | {"round": self.verdicts["round"].to_numpy(), "side": sides})

    def describe(self) -> list[Block]:
        table = self.verdicts.groupby("round").verdict.agg(reviewed="size", frauds="sum")
        rates = (table.frauds / table.reviewed).map("{:.0%}".format)
        shown = table.map("{:,}".format).assign(**{"hit rate": rates}).reset_index().astype(str)
        return [shown, "The verdicts have reordered the list, and no reviewed account is an alert."]

    def trust(self) -> str:
        latest = self.verdicts.verdict[self.verdicts["round"] == self.verdicts["round"].max()]
        return (
            f"In the latest round, {latest.sum():,} of {counted(len(latest), 'reviewed account')} "
            "turned out to be fraud. They were picked for being suspicious, so that says nothing "
            "about how much fraud is left."
        )


def _with_ties(graph: Graph, network: Network) -> Graph:
    """A shared device or a place in one group is as good a link as a payment."""
    n, activity = graph.n_nodes, network.activity
    groups = holders_of(n, np.arange(n), network.group_of - 1)
    pairs = [linked_pairs(holders, activity.crowd) for holders in activity.links.values()]
    ties = symmetric_csr(np.concatenate([*pairs, linked_pairs(groups, n)]), n)
    return replace(graph, **stored_edges(graph.to_scipy() + ties, ()))
