"""Look for every pattern, and list the groups that stand out."""

from typing import Any

import pandas as pd

from gfdnb._utils.threads import in_threads
from gfdnb.graph import Graph
from gfdnb.patterns.activity import Activity, Finding, Group, distinct
from gfdnb.patterns.flows import find_flows
from gfdnb.patterns.links import find_shared
from gfdnb.patterns.lookalikes import find_lookalikes
from gfdnb.patterns.rings import find_rings

# The columns in which a graph made from tables carries each line, and whom it is to judge.
LINES = {line: f"({line} evidence)" for line in ("ring", "look-alike", "flow", "link")}
SUBJECT = "(in the accounts table)"


def search(activity: Activity) -> dict[str, Finding]:
    """Each line of evidence that this activity allows."""
    finders = {"look-alike": find_lookalikes, "ring": find_rings}
    if activity.timed:
        finders["flow"] = find_flows
    if activity.links:
        finders["link"] = find_shared
    found = in_threads(lambda find: find(activity), finders.values())
    return dict(zip(finders, found, strict=True))


def find_groups(data: Any) -> pd.DataFrame:
    """The suspicious groups of a `Graph`, by node, or of a `Network`, by id and with money."""
    if not isinstance(data, Graph):
        return data.groups
    return list_groups(search(Activity.of(data))).drop(columns="payments")


def list_groups(findings: dict[str, Finding]) -> pd.DataFrame:
    groups = distinct([group for found in findings.values() for group in found.groups])
    table = pd.DataFrame(groups, pd.RangeIndex(1, len(groups) + 1, name="group"), Group._fields)
    table.insert(1, "size", [len(group.members) for group in groups])
    return table.assign(members=[group.members.tolist() for group in groups])
