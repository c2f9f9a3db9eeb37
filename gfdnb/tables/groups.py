"""Complete a group with what only the tables know: ids, columns' values, money and times."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gfdnb.patterns.activity import Group
from gfdnb.tables.payments import Payments

N_TRAITS = 2


def told(network: Any, group: Group) -> Group:
    if group.payments is not None:
        length = network.schema.clock.length(float(np.ptp(network.payments.time[group.payments])))
        when = "all at one recorded time" if length.startswith("0 ") else f"over {length}"
        return group._replace(reason=f"{group.reason}, {when}")
    if group.kind == "look-alikes":
        facts = [*_ranges(network, group.members), *_partner(network, group.members)]
        return group._replace(
            reason=f"{len(group.members):,} accounts look alike: {', '.join(facts)}"
        )
    return group


def with_money(groups: pd.DataFrame, paid: Payments) -> pd.DataFrame:
    """The sum and period of a flow's or a ring's own payments, or else of all that members send."""
    is_member = np.zeros(paid.n_accounts, dtype=bool)
    is_member[[member for members in groups.members for member in members]] = True
    theirs = np.flatnonzero(is_member[paid.source])
    shape = paid.n_accounts, len(paid.source)
    sent, facts = sp.csr_array((np.ones(len(theirs)), (paid.source[theirs], theirs)), shape), []
    for group in groups.itertuples():
        rows = sent[group.members].indices if group.payments is None else group.payments
        if group.kind == "ring":
            rows = rows[np.isin(paid.target[rows], group.members)]
        amounts, times = (
            pd.Series(() if values is None else np.sort(values[rows]), dtype=float)
            for values in (paid.amount, paid.time)
        )
        facts.append((amounts.sum(min_count=1), times.min(), times.max()))
    money = pd.DataFrame(facts, groups.index, ["money", "first", "last"], float)
    return groups[["kind", "size", "members"]].join([money, groups[["surprise", "reason"]]])


def _ranges(network: Any, members: np.ndarray) -> list[str]:
    """The columns in which the members lie closest together, as a share of all the accounts."""
    values = network.activity.traits[members]
    low, high = values.min(axis=0), values.max(axis=0)
    shares = [
        column.searchsorted(most, "right") - column.searchsorted(least)
        for column, least, most in zip(network.sorted_traits, low, high, strict=True)
    ]
    words = []
    for at in np.argsort(shares, kind="stable")[:N_TRAITS]:
        column = network.traits[at]
        ends = dict.fromkeys([column.show(low[at]), column.show(high[at])])
        words.append(f"{column.name} is {' to '.join(ends)}")
    return words


def _partner(network: Any, members: np.ndarray) -> list[str]:
    """The partner that they have most to themselves."""
    dealings = network.payments.dealings
    partners, counts = np.unique(dealings[members].indices, return_counts=True)
    at = np.argmax(
        counts**2 * (counts > 1) / (dealings.indptr[partners + 1] - dealings.indptr[partners])
    )
    name = network.parties.spellings[partners[at]].as_py()
    return [f"and {counts[at]:,} of them deal with {name}"]
