"""Put a model's contributions into plain words: the columns, their values, the counterparties."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, printable, quoted
from gfdnb.graph import FRAUD, Graph
from gfdnb.graph.scaling import QuantileScaler
from gfdnb.models.reasons import VIA
from gfdnb.scoring.evidence import Evidence, evidence_of
from gfdnb.tables.features import Features
from gfdnb.tables.network import Network

MAX_CLAUSES = 3
MAX_DRIVERS = 15  # not every driver makes a clause
MINOR = 0.2  # a contribution below this share of an account's largest is not worth a clause
N_NAMED = 3  # counterparties in a clause
HIGH = 0.1  # the share of the list that counts as high scores
MAX_GO_BETWEENS = 10


def by_column(contributions: pd.DataFrame, features: Features) -> pd.DataFrame:
    """Add up the features that come from one column, such as its categories."""
    home = {name: column.name for column in features.columns for name in column.features}
    pairs = [
        (source, feature if source.startswith("structure") else home[feature])
        for source, feature in contributions.columns
    ]
    index = pd.MultiIndex.from_tuples(pairs, names=["source", "column"])
    return contributions.T.set_axis(index).groupby(level=["source", "column"]).sum().T


def strongest(contributions: pd.DataFrame) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each row's index, and the columns that are worth a clause, the largest first."""
    topics, sizes = list(contributions.columns), contributions.to_numpy()
    orders = np.argsort(-sizes, axis=1, kind="stable")[:, :MAX_DRIVERS]
    for index, row, order in zip(contributions.index, sizes, orders, strict=True):
        yield index, [topics[at] for at in order if row[at] > max(0, MINOR * row[order[0]])]


class Narrator:
    """Writes the reasons for one network. Every figure in them is read from the user's tables."""

    def __init__(
        self, network: Network, features: Features, graph: Graph, order: np.ndarray
    ) -> None:
        self.network, self.features, self.graph, self.order = network, features, graph, order
        self.dealings, self.is_listed = network.payments.dealings, network.is_listed
        # `order` lists the ranked nodes from the highest score down. Any others come after them.
        self.rank = np.full(graph.n_nodes, len(order) + 1)
        self.rank[order] = np.arange(1, len(order) + 1)
        self.ids, self.degree = network.ids.to_numpy(object), graph.degree
        self.columns: dict[str, Evidence] = {
            column.name: evidence_of(column, features.values[column.name], self.ids, "accounts")
            for column in features.columns
        }

    def reasons(self, contributions: pd.DataFrame) -> list[str]:
        """A reason for each row of `by_column`'s table, whose index holds the nodes."""
        return [self._reason(node, drivers) for node, drivers in strongest(contributions)]

    def _reason(self, node: int, drivers: list[tuple[str, str]]) -> str:
        others, is_low = self.graph.neighbors(node), self.rank[node] > (len(self.order) + 1) / 2
        clauses: dict[str, str] = {}  # one for each column
        names_others = False
        # The counterparties' columns tend to repeat each other, so all but the first wait.
        repeats = [driver for driver in drivers if driver[0].startswith("neighbors")][1:]
        for source, name in sorted(drivers, key=lambda driver: driver in repeats):
            if name not in clauses and (clause := self._clause(source, name, node, others)):
                clauses[name] = clause
                names_others |= source != "own" and name != "degree"
                if len(clauses) == (1 if is_low else MAX_CLAUSES):
                    break
        parts = list(clauses.values()) or ["no single column or counterparty stands out"]
        if not len(others):
            parts.append("it deals with no other account")
        elif not names_others:
            parts.append(f"deals most with {self._most(others, self._dealings(node))}")
        if not self.is_listed[node]:
            parts.append("it is missing from the accounts table")
        return printable("Low score: " * bool(is_low) + "; ".join(parts))

    def _clause(self, source: str, name: str, node: int, others: np.ndarray) -> str | None:
        source, _, relation = source.partition(VIA)
        if relation:
            narrator = self._by_relation.get(relation)
            clause = narrator and narrator._clause(
                source, name, node, narrator.graph.neighbors(node)
            )
            return f"by {quoted(relation)} links, {clause}" if clause else None
        if source == "own":
            return self.columns[name].own(node)
        if not len(others):
            return None
        if source == "neighbors":
            return self.columns[name].among(others)
        if source == "contrast":
            return self.columns[name].against(node, others)
        return getattr(self, f"_{name}")(node, others)

    def _degree(self, node: int, others: np.ndarray) -> str | None:
        if len(others) == self._typical_degree:
            return None
        return f"deals with {counted(len(others), 'account')} (typical {self._typical_degree:,})"

    def _neighbor_degree(self, node: int, others: np.ndarray) -> str:
        mean = self.degree[others].mean()
        busiest = self.degree[others] * (1 if mean >= self._typical_neighbor_degree else -1)
        return (
            f"its counterparties deal with {mean:,.0f} accounts on average (typical "
            f"{self._typical_neighbor_degree:,.0f}), such as {self._most(others, busiest, 2)}"
        )

    def _ring(self, node: int, others: np.ndarray) -> str:
        closest = self._most(others, -self._distances(node, others))
        return f"is in a tight group of look-alikes, with {closest}"

    def _heterophily(self, node: int, others: np.ndarray) -> str | None:
        distances = self._distances(node, others)
        excess = distances.mean() / self._typical_distance - 1
        if abs(excess) < 0.05:
            return None
        words, way = ("is unlike", "more") if excess > 0 else ("resembles", "less")
        return (
            f"{words} its counterparties overall (it differs {abs(excess):.0%} {way} than is "
            f"typical), above all {self._most(others, distances * excess)}"
        )

    def _fraud_neighbors(self, node: int, others: np.ndarray) -> str | None:
        is_fraud = self.graph.labels[others] == FRAUD
        if is_fraud.any():
            return (
                f"deals with {counted(is_fraud.sum(), 'known fraud')} among "
                f"{counted(len(others), 'counterparty', 'counterparties')}: "
                f"{self._most(others[is_fraud], self._dealings(node)[is_fraud])}"
            )
        beyond = self._frauds_nearby[others] - (self.graph.labels[node] == FRAUD)
        if beyond.any():
            through = self._most(others[beyond > 0], beyond[beyond > 0])
            return f"is two steps from known fraud, through {through}"
        return None

    def _suspects_nearby(self, node: int, others: np.ndarray) -> str | None:
        """The highest scorers among its counterparties, and among those of the least busy ones."""
        go_betweens = others[np.argsort(self.degree[others], kind="stable")[:MAX_GO_BETWEENS]]
        way_to: dict[int, str] = {}
        for via in go_betweens:
            for suspect in self._suspects_among(self.graph.neighbors(via)):
                way_to.setdefault(suspect, f", through {self.ids[via]}")
        way_to |= dict.fromkeys(self._suspects_among(others), "")
        way_to.pop(node, None)
        named = sorted(way_to, key=lambda suspect: self.rank[suspect])[:2]
        words = [f"{self.ids[at]} (rank {self.rank[at]:,}{way_to[at]})" for at in named]
        return f"is close to other high scores: {', '.join(words)}" if words else None

    def _suspects_among(self, nodes: np.ndarray) -> list[int]:
        high = nodes[self.rank[nodes] <= HIGH * len(self.order)]
        return high[np.argsort(self.rank[high])[:N_NAMED]].tolist()

    def _most(self, others: np.ndarray, amounts: np.ndarray, count: int = N_NAMED) -> str:
        """The ids of the `others` with the largest `amounts`."""
        return ", ".join(self.ids[others[np.argsort(-amounts, kind="stable")[:count]]])

    def _dealings(self, node: int) -> np.ndarray:
        row = slice(*self.dealings.indptr[node : node + 2])
        return self.dealings.data[row][
            self.dealings.indices[row].searchsorted(self.graph.neighbors(node))
        ]

    def _distances(self, node: int | np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(self._ranks[others] - self._ranks[node]).mean(axis=1)

    @cached_property
    def _by_relation(self) -> dict[str, Narrator]:
        """For each relation, a narrator that sees only its edges."""
        graphs = {name: self.graph.relation(name) for name in self.graph.relations}
        return {
            name: Narrator(self.network, self.features, graph, self.order)
            for name, graph in graphs.items()
        }

    @cached_property
    def _ranks(self) -> np.ndarray:
        return QuantileScaler().fit_transform(self.graph.features)

    @cached_property
    def _typical_distance(self) -> float:
        entries = np.arange(0, len(self.graph.indices), 1 + self.graph.n_edges // 50_000)
        nodes = np.searchsorted(self.graph.indptr, entries, side="right") - 1
        return float(self._distances(nodes, self.graph.indices[entries]).mean()) or 1.0

    @cached_property
    def _typical_degree(self) -> int:
        return round(np.median(self.degree))

    @cached_property
    def _typical_neighbor_degree(self) -> float:
        return float(np.median(self.graph.neighbor_mean(self.degree)[self.degree > 0]))

    @cached_property
    def _frauds_nearby(self) -> np.ndarray:
        return self.graph.to_scipy() @ (self.graph.labels == FRAUD)
