"""Look for every pattern, and list the groups that stand out."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gfdnb.graph import Graph
from gfdnb.patterns.activity import Activity, Finding, distinct
from gfdnb.patterns.flows import find_flows
from gfdnb.patterns.links import find_shared
from gfdnb.patterns.lookalikes import find_lookalikes
from gfdnb.patterns.rings import find_rings

# The columns in which a graph made from tables carries each line, and whom it is to judge.
LINES = {line: f"({line} evidence)" for line in ("ring", "look-alike", "flow", "link")}
SUBJECT = "(in the accounts table)"
COLUMNS = ["kind", "size", "members", "money", "first", "last", "surprise", "reason"]


def search(activity: Activity) -> dict[str, Finding]:
    """Each line of evidence that this activity allows."""
    finders = {"ring": find_rings, "look-alike": find_lookalikes}
    if activity.amount is not None and activity.time is not None:
        finders["flow"] = find_flows
    if activity.links:
        finders["link"] = find_shared
    return {name: find(activity) for name, find in finders.items()}


def find_groups(data: Any) -> pd.DataFrame:
    """The suspicious groups of a `Graph` or a `Network`, the most surprising first.

    Members are a graph's nodes, or a network's ids. The money and the period are those of a flow's
    or a ring's own payments, and for other kinds those of all that the members send.
    """
    if not isinstance(data, Graph):
        return data.groups
    return list_groups(activity := Activity.of(data), search(activity))


def list_groups(activity: Activity, findings: dict[str, Finding]) -> pd.DataFrame:
    groups = distinct([group for found in findings.values() for group in found.groups])
    is_member = np.zeros(len(activity.usual), dtype=bool)
    is_member[[member for group in groups for member in group.members]] = True
    theirs = np.flatnonzero(is_member[activity.source])
    shape = len(is_member), len(activity.source)
    sent = sp.csr_array((np.ones(len(theirs)), (activity.source[theirs], theirs)), shape=shape)
    rows = []
    for kind, members, surprise, reason, payments in groups:
        payments = sent[members].indices if payments is None else payments
        if kind == "ring":
            payments = payments[np.isin(activity.target[payments], members)]
        amounts, times = (
            pd.Series(() if values is None else np.sort(values[payments]), dtype=float)
            for values in (activity.amount, activity.time)
        )
        facts = amounts.sum(min_count=1), times.min(), times.max()
        rows.append((kind, len(members), members.tolist(), *facts, surprise, reason))
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="group"), COLUMNS)
