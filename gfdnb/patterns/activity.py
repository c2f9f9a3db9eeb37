"""What the patterns are looked for in, and what a search finds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gfdnb.graph import Graph


@dataclass(frozen=True)
class Activity:
    """Payments between numbered accounts. A plain graph has one for each edge, and no more."""

    dealings: sp.csr_array  # the number of payments between two accounts, in either direction
    traits: np.ndarray  # (accounts, columns): the numbers in which accounts can look alike
    is_subject: np.ndarray  # the accounts to judge; the others are only partners
    timed: tuple[np.ndarray, ...] = ()  # source, target, amount and time, if the payments have all
    links: dict[str, sp.csr_array] = field(default_factory=dict)  # accounts x a column's values

    @classmethod
    def of(cls, graph: Graph) -> "Activity":
        everyone = np.ones(graph.n_nodes, dtype=bool)
        return cls(graph.to_scipy().astype(np.int32), graph.features, everyone)

    @cached_property
    def usual(self) -> np.ndarray:
        """The accounts that set what is ordinary, so that adding an idle one changes nothing."""
        is_active = self.is_subject & (np.diff(self.dealings.indptr) > 0)
        return is_active if is_active.any() else self.is_subject

    @property
    def crowd(self) -> int:
        """More accounts than this are the public, or several groups, rather than one group."""
        return max(20, int(2 * np.sqrt(self.usual.sum())))


class Group(NamedTuple):
    kind: str
    members: np.ndarray
    surprise: float
    reason: str
    payments: np.ndarray | None = None  # that make a flow


class Finding(NamedTuple):
    surprise: np.ndarray  # of each account
    groups: list[Group]  # those that clear the bar


def components(n_accounts: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each account's component, given the two ends of each tie."""
    ties = sp.coo_array((np.ones(len(one), dtype=bool), (one, other)), shape=(n_accounts,) * 2)
    return connected_components(ties, directed=False)[1]


def members_of(group: np.ndarray, is_wanted: np.ndarray) -> list[np.ndarray]:
    """The wanted accounts, gathered by their `group`."""
    accounts = np.flatnonzero(is_wanted)
    return [accounts[at] for at in pd.Series(accounts).groupby(group[accounts]).indices.values()]


def distinct(groups: list[Group]) -> list[Group]:
    """The strongest first. One that is mostly part of a stronger one joins it, or gives way."""
    kept: list[Group] = []
    home: dict[int, int] = {}
    for group in sorted(groups, key=lambda group: (-group.surprise, group.members.tolist())):
        places = Counter(home[member] for member in group.members.tolist() if member in home)
        at, count = places.most_common(1)[0] if places else (0, 0)
        if 2 * count <= len(group.members):
            at = len(kept)
            kept.append(group)
        elif kept[at].kind == group.kind and group.payments is not None:  # a flow that goes on
            members = np.union1d(kept[at].members, group.members)
            payments = np.union1d(np.asarray(kept[at].payments), group.payments)
            kept[at] = kept[at]._replace(members=members, payments=payments)
        else:
            continue
        for member in group.members.tolist():
            home.setdefault(member, at)
    return kept
