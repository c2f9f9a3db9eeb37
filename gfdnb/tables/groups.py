"""Complete a group's reason with what only the tables know: ids, columns' values and times."""

from typing import Any

import numpy as np

from gfdnb.patterns.activity import Group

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
