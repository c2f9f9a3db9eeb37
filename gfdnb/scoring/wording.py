"""Put a model's contributions into plain words: the columns, their values, the counterparties."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, printable, quoted
from gfdnb.graph import FRAUD, Graph
from gfdnb.graph.scaling import QuantileScaler
from gfdnb.models.reasons import VIA
from gfdnb.patterns.activity import Group
from gfdnb.patterns.search import LINES, SUBJECT
from gfdnb.scoring.facts import Category, Facts, Quantity, facts_of
from gfdnb.tables.attributes import Features
from gfdnb.tables.network import Network

MAX_CLAUSES = 3
MAX_DRIVERS = 15  # not every driver makes a clause
MINOR = 0.2  # a contribution below this share of an account's largest is not worth a clause
N_NAMED = 3  # counterparties in a clause
HIGH = 0.1  # the share of the list that counts as high scores
MAX_GO_BETWEENS = 10
WEAK_SIGNS = {
    "ring": "deals again and again with accounts that also deal with one another",
    "look-alike": "looks like an account with which it deals or shares a partner",
    "flow": "is on a path along which an amount is passed on",
    "link": "shares a linked value with several accounts",
}
OF_ITSELF = ("own", "extreme", "peers", "unusual")
HEADINGS = {  # of the lines of `evidence`
    "extreme": "Extreme value",
    "peers": "Extreme among its peers",
    "unusual": "Unlike other accounts",
    "contrast": "Unlike its counterparties",
    "ring": "Ring",
    "look-alike": "Look-alikes",
    "flow": "Flow",
    "link": "Shared link",
}


def by_column(contributions: pd.DataFrame, features: Features) -> pd.DataFrame:
    """Add up the features that come from one column, such as its categories."""
    home = {name: column.name for column in features.columns for name in column.features}
    line_of = {column: line for line, column in LINES.items()}

    def topic(source: str, feature: str) -> tuple[str, str]:
        if feature in line_of:  # its neighbours' patterns make an account close to suspects
            return "structure", line_of[feature] if source == "own" else "suspects_nearby"
        return source, feature if source.startswith("structure") else home[feature]

    pairs = [topic(*pair) for pair in contributions.columns]
    index = pd.MultiIndex.from_tuples(pairs, names=["source", "column"])
    return contributions.T.set_axis(index).groupby(level=["source", "column"]).sum().T


def strongest(contributions: pd.DataFrame) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each row's index, and the columns that are worth a clause, the largest first."""
    topics, sizes = list(contributions.columns), contributions.to_numpy()
    orders = np.argsort(-sizes, axis=1, kind="stable")[:, :MAX_DRIVERS]
    ranked = np.take_along_axis(sizes, orders, axis=1)
    counts = (ranked > np.maximum(0, MINOR * ranked[:, :1])).sum(axis=1).tolist()
    for index, order, count in zip(contributions.index, orders.tolist(), counts, strict=True):
        yield index, [topics[at] for at in order[:count]]


class Narrator:
    """Writes the reasons for one network. Every figure in them is read from the user's tables."""

    def __init__(
        self, network: Network, features: Features, graph: Graph, order: np.ndarray, name: str = ""
    ) -> None:
        self.detector, self.deals = name, "deals with"
        if name == "stacked" and network.activity.links:  # a neighbour may only share a device
            self.deals = "is tied to"
        self.network, self.features, self.graph, self.order = network, features, graph, order
        self.dealings, self.is_listed = network.payments.dealings, network.is_listed
        # `order` lists the ranked nodes from the highest score down. Any others come after them.
        self.rank = np.full(graph.n_nodes, len(order) + 1)
        self.rank[order] = np.arange(1, len(order) + 1)
        self.ids, self.degree = network.ids.to_numpy(object), graph.degree
        self.columns: dict[str, Facts] = {
            column.name: facts_of(column, features.values[column.name], self.ids, "accounts")
            for column in features.columns
        }

    def reasons(self, contributions: pd.DataFrame, stands_out: np.ndarray) -> list[str]:
        """A reason for each row of `by_column`'s table, whose index holds the nodes."""
        found = strongest(contributions)
        return [self._reason(node, drivers, stands_out[node]) for node, drivers in found]

    def _reason(self, node: int, drivers: list[tuple[str, str]], stands_out: bool) -> str:
        others, is_low = self.graph.neighbors(node), self.rank[node] > (len(self.order) + 1) / 2
        if self.detector == "evidence" and not self.network.is_subject[node]:
            return "Not judged: it is missing from the accounts table"
        clauses: dict[str, str] = {}  # one for each column
        names_others, heading = False, "Low score" * bool(is_low)
        # The counterparties' columns tend to repeat each other, so all but the first wait.
        repeats = [driver for driver in drivers if driver[0].startswith("neighbors")][1:]
        for source, name in [*(driver for driver in drivers if driver not in repeats), *repeats]:
            if name not in clauses and (clause := self._clause(source, name, node, others)):
                clauses[name] = clause
                is_vague = name in ("degree", SUBJECT) or clause in WEAK_SIGNS.values()
                names_others |= source not in OF_ITSELF and not is_vague
                if self.detector == "evidence" and not heading:
                    heading = HEADINGS[name if source == "structure" else source]
                    heading += "" if stands_out else ", but within chance"
                if len(clauses) == (1 if is_low else MAX_CLAUSES):
                    break
        parts = list(clauses.values()) or ["no single column or counterparty stands out"]
        start, end = self.dealings.indptr[node : node + 2]
        if start == end:
            parts.append("it deals with no other account")
        elif not names_others:
            most = self._most(self.dealings.indices[start:end], self.dealings.data[start:end])
            parts.append(f"deals most with {most}")
        if not self.is_listed[node]:
            parts.append("it is missing from the accounts table")
        return printable(f"{heading}: " * bool(heading) + "; ".join(parts))

    def _clause(self, source: str, name: str, node: int, others: np.ndarray) -> str | None:
        source, _, relation = source.partition(VIA)
        if relation:
            narrator = self._by_relation.get(relation)
            clause = narrator and narrator._clause(
                source, name, node, narrator.graph.neighbors(node)
            )
            return f"by {quoted(relation)} links, {clause}" if clause else None
        if name == SUBJECT:
            return self._outsiders(others) if source == "neighbors" else None
        if source == "peers":
            return self._among_peers(name, node)
        if source in OF_ITSELF:
            return self.columns[name].own(node)
        if source == "structure" and name in LINES and self.detector != "fused":
            return self._pattern(name, node)
        if not len(others):
            return None
        if source == "neighbors":
            return self.columns[name].among(others)
        if source == "contrast":
            return self.columns[name].against(node, others)
        return getattr(self, f"_{name}")(node, others)

    def _pattern(self, line: str, node: int) -> str | None:
        """The facts of its group on this line, or else what a weaker sign rests on."""
        group = self._groups[line].get(node)
        if group is None:
            if self.network.findings[line].surprise[node] < 1:
                return None
            return WEAK_SIGNS[line]
        first = group.members[: N_NAMED + 1]
        mates = ", ".join(self.ids[first[first != node][:N_NAMED]])
        rest = len(group.members) - 1 - N_NAMED
        number = self.network.group_of[node]
        is_listed = number and self.network.numbered_groups.reason[number] == group.reason
        where = f"group {number}, " * bool(is_listed)
        return f"{group.reason} ({where}with {mates}{f' and {rest:,} more' * (rest > 0)})"

    def _among_peers(self, name: str, node: int) -> str | None:
        """Its value, beside that of the category of its own from which it is furthest."""
        column = self.columns[name]
        kinds = [kind for kind in self.columns.values() if isinstance(kind, Category)]
        if not isinstance(column, Quantity) or not kinds or np.isnan(value := column.values[node]):
            return column.own(node)
        typical = [column.typical_of(kind)[kind.codes[node]] for kind in kinds]
        at = int(np.nanargmax(np.abs(np.arcsinh(typical) - np.arcsinh(value))))
        return (
            f"{name} is {column.show(value)}, against a typical {column.show(typical[at])} "
            f"where {kinds[at].says(kinds[at].codes[node])}"
        )

    def _outsiders(self, others: np.ndarray) -> str:
        count = np.sum(self.is_listed[others])
        return f"{count:,} of its {len(others):,} counterparties are in the accounts table"

    def _degree(self, node: int, others: np.ndarray) -> str | None:
        if len(others) == self._typical_degree:
            return None
        return f"{self.deals} {counted(len(others), 'account')} (typical {self._typical_degree:,})"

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
                f"{self.deals} {counted(is_fraud.sum(), 'known fraud')} among "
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
        go_betweens = others[self.degree[others].argsort(kind="stable")[:MAX_GO_BETWEENS]]
        ways = np.append(node, go_betweens)
        ranks = self._suspects_ranks[ways].ravel().tolist()
        named = sorted(set(ranks) - {0, self.rank.item(node)})[:2]
        words = []
        for rank in named:
            via = ways[ranks.index(rank) // N_NAMED]
            through = f", through {self.ids[via]}" if via != node else ""
            words.append(f"{self.ids[self.order[rank - 1]]} (rank {rank:,}{through})")
        return f"is close to other high scores: {', '.join(words)}" if words else None

    def _most(self, others: np.ndarray, amounts: np.ndarray, count: int = N_NAMED) -> str:
        """The ids of the `others` with the largest `amounts`."""
        return ", ".join(self.ids[others[(-amounts).argsort(kind="stable")[:count]]])

    def _dealings(self, node: int) -> np.ndarray:
        """The number of payments with each neighbour, which is 0 for one that only a link ties."""
        row, others = slice(*self.dealings.indptr[node : node + 2]), self.graph.neighbors(node)
        partners, counts = self.dealings.indices[row], self.dealings.data[row]
        if len(partners) == len(others) and (partners == others).all():
            return counts
        with_each = dict(zip(partners.tolist(), counts.tolist(), strict=True))
        return np.array([with_each.get(other, 0) for other in others.tolist()])

    def _distances(self, node: int | np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(self._ranks[others] - self._ranks[node]).mean(axis=1)

    @cached_property
    def _groups(self) -> dict[str, dict[int, Group]]:
        return {
            line: {int(node): group for group in reversed(found.groups) for node in group.members}
            for line, found in self.network.findings.items()
        }

    @cached_property
    def _suspects_ranks(self) -> np.ndarray:
        """For each node, the ranks of its few highest neighbours with a high score, or 0."""
        high = self.graph.to_scipy()[self.order[: int(HIGH * len(self.order))]].T.tocsr()
        places = high.indptr[:-1, None] + np.arange(N_NAMED)
        ranks = np.append(high.indices + 1, 0)
        return ranks[np.where(places < high.indptr[1:, None], places, -1)]

    @cached_property
    def _by_relation(self) -> dict[str, Narrator]:
        """For each relation, a narrator that sees only its edges."""
        graphs = {name: self.graph.relation(name) for name in self.graph.relations}
        return {
            name: Narrator(self.network, self.features, graph, self.order, self.detector)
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
