"""Accounts that deal with one another far more than the table's other close circles do."""

import numba
import numpy as np

from gfdnb.patterns.activity import Activity, Finding, Group, components, members_of
from gfdnb.patterns.chance import bar, beyond_a_gap, rank_surprise, surprise

CLOSEST = 24  # partners that count for each account, so a hub costs no more than anyone else
PEELS = 3


def find_rings(activity: Activity) -> Finding:
    dealings, usual = activity.dealings, activity.usual
    partner, count = _closest(dealings.indptr, dealings.indices, dealings.data, dealings.sum(1))
    strength = _strength(partner, count)
    # A couple has one strong tie. A ring's member has two, to accounts that have two themselves.
    level = np.full(len(partner), strength.max())
    for _ in range(PEELS):
        level = np.sort(np.minimum(strength, level[partner]), axis=1)[:, -2]
    levels, counts = np.unique(level[usual].clip(1), return_counts=True)
    by_gap = rank_surprise(level, level[usual]) + np.interp(
        level, levels, beyond_a_gap(levels, counts)
    )
    line = np.maximum(surprise(level, level[usual]), by_gap) * (level > 1)

    stands_out = line >= bar(line[usual])
    one, place = np.nonzero(2 * strength >= np.where(stands_out, level, np.inf)[:, None])
    other = partner[one, place]
    is_close = 2 * level[other] >= level[one]
    one, other = one[is_close], other[is_close]
    ring, groups = components(len(level), one, other), []
    for members in members_of(ring, np.isin(ring, ring[stands_out])):
        theirs = dealings[members]
        among = theirs.data[np.isin(theirs.indices, members)].sum()
        reason = (
            f"{len(members):,} accounts deal with one another {among // 2:,} times, "
            f"which is {among / theirs.sum():.0%} of all that they do"
        )
        groups.append(Group("ring", members, line[members].max(), reason))
    return Finding(line, groups)


@numba.njit(cache=True, nogil=True)
def _closest(
    starts: np.ndarray, others: np.ndarray, counts: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each account's partners to whom it matters most, and the payments with each; 0 for none."""
    partner = np.zeros((len(totals), CLOSEST), np.int32)
    count, weight = np.zeros_like(partner), np.zeros(CLOSEST)
    for account in range(len(totals)):
        weight[:], weakest = 0, 0
        for entry in range(starts[account], starts[account + 1]):
            own = float(counts[entry]) ** 2 / totals[others[entry]]
            if own > weight[weakest]:
                partner[account, weakest], count[account, weakest] = others[entry], counts[entry]
                weight[weakest] = own
                weakest = int(weight.argmin())
    return partner, count


@numba.njit(cache=True, nogil=True)
def _strength(partner: np.ndarray, count: np.ndarray) -> np.ndarray:
    """For each mutual tie, its payments plus those that each triangle on it has on all sides."""
    strength, with_me = np.zeros_like(count), np.zeros(len(count), np.int32)
    for me in range(len(count)):
        for place in range(CLOSEST):
            with_me[partner[me, place]] += count[me, place]
        for place in range(CLOSEST):
            you, ours, closed, is_mutual = partner[me, place], count[me, place], 0, False
            for third in range(CLOSEST if ours else 0):
                if not count[you, third]:
                    break
                closed += min(ours, count[you, third], with_me[partner[you, third]])
                is_mutual |= partner[you, third] == me
            strength[me, place] = (ours + closed) * is_mutual
        for place in range(CLOSEST):
            with_me[partner[me, place]] = 0
    return strength
