"""What the page shows of an account when its case is opened: partners, payments and links."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb.graph import FRAUD
from gfdnb.tables.ledger import NOBODY, Ledger
from gfdnb.tables.network import Network
from gfdnb.tables.payments import Payments
from gfdnb.tables.values import as_text

MAX_PARTNERS, MAX_PAYMENTS = 15, 60  # for each account, which keeps a dossier near 3 kB
PLAIN, ALERT, KNOWN_FRAUD = range(3)  # a party's standing


@dataclass
class Parties:
    """Everyone whom a dossier may name, by number."""

    ids: np.ndarray
    payments: Payments
    standing: np.ndarray
    is_date: bool
    group: np.ndarray
    groups: pd.DataFrame | None = None
    sides: np.ndarray | None = None  # where one id can name two parties
    marked: set[int] = field(default_factory=set)  # the payments to show in orange


def parties_of(network: Network, labels: np.ndarray, alerts: pd.DataFrame) -> Parties:
    standing, schema = np.where(labels == FRAUD, KNOWN_FRAUD, PLAIN), network.schema
    standing[alerts.index[alerts.alert == 1]] = ALERT
    flows = network.findings["flow"].groups if "flow" in network.findings else []
    return Parties(
        network.ids.to_numpy(object),
        network.payments,
        standing,
        bool(schema.clock and schema.clock.is_date),
        network.group_of,
        network.groups,
        network.sides if schema.roles.ids == "separate" else None,
        {row for flow in flows for row in np.asarray(flow.payments).tolist()},
    )


def parties_of_ledger(ledger: Ledger, is_date: bool) -> Parties:
    """Here it is payments that have labels, so the timeline marks those that were fraud."""
    rows, typed = ledger.rows, list(ledger.typed.columns.values())[:2]
    ends, keys = pd.factorize(np.r_[rows["key 0"], rows["key 1"]])
    spelt = pa.concat_arrays([as_text(cells) for cells in typed])
    ids = spelt.take(np.unique(ends, return_index=True)[1]).to_numpy(zero_copy_only=False)
    source, target = np.where(keys[ends] == NOBODY, -1, ends).reshape(2, -1)
    amount = rows.amount.to_numpy() if rows.amount.notna().any() else None
    nobody = np.zeros(len(ids), dtype=int)
    payments = Payments(len(ids), source, target, amount, rows.time.to_numpy())
    return Parties(
        ids, payments, nobody, is_date, nobody, marked=set(np.flatnonzero(rows.label == FRAUD))
    )


def dossiers(parties: Parties, accounts: np.ndarray) -> dict[str, Any]:
    """Plain lists for JSON. Partners go by their place in "names"."""
    paid, sides = parties.payments, []
    is_wanted = np.zeros(len(parties.ids), dtype=bool)
    is_wanted[accounts] = True
    for way, own, other in ((-1, paid.source, paid.target), (1, paid.target, paid.source)):
        rows = np.flatnonzero(is_wanted[own] & (own >= 0) & (other >= 0))
        side = {"account": own[rows], "other": other[rows], "way": way, "row": rows}
        for name, values in (("amount", paid.amount), ("time", paid.time)):
            side[name] = np.nan if values is None else values[rows]
        sides.append(pd.DataFrame(side))
    events = pd.concat(sides, ignore_index=True).sort_values(["time", "other", "amount"])
    events["size"], events["is_marked"] = events.amount.abs(), events.row.isin(parties.marked)

    partners = _partners(parties, events)
    timed = events.dropna(subset="time").sort_values(["is_marked", "size"], kind="stable")
    shown = timed.groupby("account").tail(MAX_PAYMENTS).sort_values("time", kind="stable")
    named = np.unique(np.r_[accounts, partners.other, shown.other])
    for table in (partners, shown):
        table["name"] = named.searchsorted(table.other)
    seconds = (shown.time * 86_400).round().astype(int) if parties.is_date else shown.time
    shown = shown.assign(time=seconds, is_marked=shown.is_marked * 1)
    lists = {
        "partners": _lists(partners, ["name", "n_out", "out", "n_in", "in"]),
        "payments": _lists(shown, ["time", "way", "amount", "name", "is_marked"]),
    }
    counts = events.groupby("account").agg(n=("way", "size"), others=("other", "nunique"))
    counts = counts.reindex(accounts, fill_value=0).to_numpy().tolist()
    return {
        "names": parties.ids[named].tolist(),
        "standing": parties.standing[named].tolist(),
        "isDate": parties.is_date,
        "hasAmounts": paid.amount is not None,
        "accounts": {
            account: {part: of.get(account, []) for part, of in lists.items()}
            | {"name": int(named.searchsorted(account)), "counts": count}
            for account, count in zip(accounts.tolist(), counts, strict=True)
        },
    }


def _partners(parties: Parties, events: pd.DataFrame) -> pd.DataFrame:
    """Known frauds come first, then the account's group and other alerts, then the most money."""
    is_out = events.way < 0
    parts = {"n_out": is_out * 1, "out": events.amount * is_out, "n_in": ~is_out * 1}
    parts |= {"in": events.amount * ~is_out, "size": events["size"]}
    table = pd.DataFrame(parts).groupby([events.account, events.other]).sum().reset_index()
    group = parties.group[table.account]
    is_mate = (group > 0) & (group == parties.group[table.other])
    table["weight"] = parties.standing[table.other] * 2 + is_mate
    table["n"] = table.n_out + table.n_in
    table = table.sort_values(["weight", "size", "n"], ascending=False, kind="stable")
    return table.groupby("account").head(MAX_PARTNERS).copy()


def _lists(table: pd.DataFrame, columns: list[str]) -> dict[Any, list]:
    values = table[columns].round(8)
    rows = values.astype(object).where(np.isfinite(values), None).to_numpy()
    return {key: rows[at].tolist() for key, at in table.groupby("account").indices.items()}
