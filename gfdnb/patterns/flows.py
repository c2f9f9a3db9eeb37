"""Money that is passed on: round a cycle, down a chain, or split and merged again.

A *pass* is a payment in that is soon followed by one out, of nearly the same amount. Its chance is
the number of the account's payments that would be so close in time and amount anyway. One pass is
nothing, since people do forward money; several that fit together are a flow.
"""

from collections.abc import Iterator

import numba
import numpy as np
import pandas as pd

from gfdnb.patterns.activity import Activity, Finding, Group, distinct
from gfdnb.patterns.chance import bar, rank_spans, together

NEXT = 32  # of the payee's later payments are looked at
LEAST, MOST = 0.8, 1.05  # of the amount is passed on
PASS = 3.0  # the least surprise of a pass
LONGEST = 12  # payments in one path
FEWEST_LEGS = 3
REASONS = {
    "cycle": "{sum:,.2f} goes round {accounts} accounts and comes back almost whole",
    "chain": "{sum:,.2f} is handed down a chain of {accounts} accounts almost whole",
    "split and merge": "{sum:,.2f} is split {legs:,} ways and collected again by one account",
}
# A kind, each leg's first payment and length, and the surprise.
Flow = tuple[str, list[tuple[int, int]], float]


def find_flows(activity: Activity) -> Finding:
    n_accounts = len(activity.usual)
    line = np.zeros(n_accounts)
    source, target, amount, time = activity.timed
    rows = np.flatnonzero((amount > 0) & ~np.isnan(time) & (source != target))
    times = rank_spans(time[rows])
    order = np.argsort(source[rows].astype(np.int64) * len(rows) + times[:, 0])
    rows, times = rows[order], times[order]  # by payer, then time
    source, target, amount = source[rows], target[rows], amount[rows]
    sent, received = (np.bincount(end, minlength=n_accounts) for end in (source, target))
    starts = np.r_[0, sent.cumsum()]
    following, strength = _passes(starts, target, times, rank_spans(amount), amount)

    def trace(kind: str, legs: list[tuple[int, int]], surprise: float) -> Group:
        steps = []
        for step, length in legs:
            for _ in range(length):
                steps.append(step)
                step = following[step]
        members = np.union1d(source[steps], target[steps])
        total = sum(amount[first] for first, _ in legs)
        reason = REASONS[kind].format(sum=total, accounts=len(members), legs=len(legs))
        return Group(kind, members, surprise, reason, np.unique(rows[steps]))

    paths = _paths(source, target, following, strength)
    paths["closing"] = -np.log(received[paths.end] / len(rows))  # a payment's going just there
    tries = np.log(max(1, len(rows) / activity.usual.sum()))  # that each account has
    found = *_single(paths), *_splits(paths, sent)
    flows = distinct([trace(kind, legs, s - tries) for kind, legs, s in found if s - tries >= PASS])
    for flow in reversed(flows):
        line[flow.members] = flow.surprise
    height = bar(line[activity.usual])
    return Finding(line, [flow for flow in flows if flow.surprise >= height])


@numba.njit(cache=True, nogil=True)
def _passes(
    starts: np.ndarray, target: np.ndarray, times: np.ndarray, sizes: np.ndarray, amount: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each payment, the one that passes it on, or -1, and how surprising that is."""
    n = len(target)
    following, strength = np.full(n, -1), np.zeros(n)
    for payment in range(n):
        first, end = starts[target[payment]], starts[target[payment] + 1]
        soonest = first + np.searchsorted(times[first:end, 0], times[payment, 0])
        best, least = -1, np.inf
        for out in range(soonest, min(soonest + NEXT, end)):
            if soonest + NEXT < end and times[out, 0] == times[soonest + NEXT, 0]:
                break  # payments of one moment have no order, so look at all of them or none
            if not LEAST <= amount[out] / amount[payment] <= MOST:
                continue
            soon = (times[out, 1] - times[payment, 0]) / n
            near = (
                max(sizes[payment, 1], sizes[out, 1]) - min(sizes[payment, 0], sizes[out, 0])
            ) / n
            near *= 1 if amount[out] <= amount[payment] else 4  # a cut is what one expects
            expected = (end - first) * soon * near
            if expected < least or (expected == least and target[out] < target[best]):
                best, least = out, expected
        # Many ways of being soon and near give one product; the log counts them.
        chance = least * (1 - np.log(least)) if least < 1 else 1.0
        if -np.log(chance) >= PASS:
            following[payment], strength[payment] = best, -np.log(chance)
    return following, strength


def _paths(
    source: np.ndarray, target: np.ndarray, following: np.ndarray, strength: np.ndarray
) -> pd.DataFrame:
    """Every run of passes, up to where it first comes back to an account."""
    first = last = np.flatnonzero(following >= 0)
    seen, total, parts = [source[first], target[first]], np.zeros(len(first)), []
    for length in range(2, LONGEST + 1):
        total, last = total + strength[last], following[last]
        is_new = ~np.equal(seen, target[last]).any(axis=0)
        columns = {"first": first, "length": length, "total": total, "via": seen[1]}
        part = pd.DataFrame(columns | {"start": seen[0], "end": target[last]})
        parts.append(part[is_new | (part.start == part.end)])
        goes_on = is_new & (following[last] >= 0)
        seen = [accounts[goes_on] for accounts in (*seen, target[last])]
        first, last, total = first[goes_on], last[goes_on], total[goes_on]
    return pd.concat(parts, ignore_index=True)


def _single(paths: pd.DataFrame) -> Iterator[Flow]:
    """The best cycle or chain from each first payment. There and back is only a refund."""
    kind = np.where(paths.start == paths.end, "cycle", "chain")
    surprise = together(paths.total, paths.length - 1) + paths.closing * (kind == "cycle")
    table = paths.assign(kind=kind, surprise=surprise)
    table = table[table.length >= np.where(kind == "cycle", 3, 4)].sort_values(
        "surprise", kind="stable"
    )
    for row in table.drop_duplicates("first", keep="last").itertuples():
        yield row.kind, [(row.first, row.length)], row.surprise


def _splits(paths: pd.DataFrame, sent: np.ndarray) -> Iterator[Flow]:
    """Paths from one account to another, through different hands."""
    # A busy payer has many tries at a leg, and a popular payee is easy to meet at.
    luck = np.log(sent[paths.start]) - paths.closing + PASS * (paths.length - 2)
    legs = paths.assign(total=paths.total - luck).query("start != end and total >= @PASS")
    legs = legs.sort_values("total").drop_duplicates(["start", "end", "via"], keep="last")
    legs = legs[legs.groupby(["start", "end"]).via.transform("size") >= FEWEST_LEGS]
    for _, own in legs.groupby(["start", "end"]):
        surprise = together(own.total.sum(), len(own)) - own.closing.iloc[0]
        yield "split and merge", list(zip(own["first"], own.length, strict=True)), surprise
