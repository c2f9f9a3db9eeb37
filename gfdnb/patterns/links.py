"""Devices, cards and addresses that more accounts share than a household would."""

import numpy as np
import scipy.sparse as sp

from gfdnb.patterns.activity import Activity, Finding, Group, components, members_of
from gfdnb.patterns.chance import bar, beyond_a_gap


def find_shared(activity: Activity) -> Finding:
    usual, line, columns = activity.is_subject, np.zeros(len(activity.usual)), {}
    for name, holders in activity.links.items():
        holders = sp.coo_array(holders * usual[:, None])
        holders.eliminate_zeros()
        size = np.bincount(holders.col, minlength=holders.shape[1])
        columns[name] = holders, size, _surprise(size, activity.crowd)[holders.col]
        np.maximum.at(line, holders.row, columns[name][2])
    height, groups = bar(line[activity.usual | (line > 0)]), []
    for name, (holders, size, surprise) in columns.items():
        account, value = holders.row[surprise >= height], holders.col[surprise >= height]
        if not len(account):
            continue
        typical = np.median(size[size > 0])
        # A farm may spread over several devices: join the accounts through their values.
        farm = components(len(line) + len(size), account, len(line) + value)
        n_values = np.bincount(farm[len(line) :], minlength=farm.max() + 1)
        for members in members_of(farm, np.bincount(account, minlength=len(line)) > 0):
            count = n_values[farm[members[0]]]
            what = f"one {name}" if count == 1 else f"{count:,} values of {name}"
            reason = f"{len(members):,} accounts share {what}, where {typical:,.0f} is typical"
            groups.append(Group(f"shared {name}", members, line[members].max(), reason))
    return Finding(line, groups)


def _surprise(size: np.ndarray, crowd: int) -> np.ndarray:
    """Of each value. A couple is nothing, and a crowd is the public."""
    sizes, counts = np.unique(size[(size > 0) & (size <= crowd)], return_counts=True)
    accounts = (sizes * counts)[::-1].cumsum()[::-1]  # on a value of each size or more
    by_size = np.zeros(size.max(initial=0) + 1)
    by_size[sizes] = (np.log(accounts[:1] / accounts) + beyond_a_gap(sizes, counts)) * (sizes > 2)
    return by_size[size]
