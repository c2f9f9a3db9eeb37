"""Gather the alerts into cases, and fill in the page."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader

from gfdnb.scoring.page.dossiers import Parties, dossiers

MAX_LISTED, MAX_OPENED = 20_000, 3_000  # alerts on the page, and those with a dossier
WHEN_QUIET = 20  # the highest scores that are listed where there is no alert


@dataclass
class Desk:
    """What the page needs besides the report's words. Nothing is worked out until it is asked."""

    leads: pd.DataFrame  # the open rows, in the order of the ranking, with their `alert`
    parties: Callable[[], Parties]
    of_payments: bool = False  # then a row is a payment, and its payer gets the dossier
    verdicts: pd.DataFrame | None = None  # so far: the id, verdict, round and perhaps side


def render(desk: Desk, trust: str, sections: str) -> str:
    """`sections` is HTML, which follows the cases."""
    alerts = desk.leads[desk.leads.alert == 1]
    listed = alerts.head(MAX_LISTED) if len(alerts) else desk.leads.head(WHEN_QUIET)
    parties = desk.parties()
    table = _rows(listed, parties, desk.of_payments)
    cases = [
        {"alerts": [table[at] for at in places], "group": _group(parties, number)}
        for number, places in _gathered([parties.group[row["account"]] for row in table])
    ]
    opened = {row["account"] for row in table[:MAX_OPENED]} - {-1}
    earlier = [] if desk.verdicts is None else desk.verdicts.to_numpy().tolist()
    data: dict = dossiers(parties, np.array(sorted(opened), dtype=int)) | {
        "idName": str(listed.columns[0]),
        "alerts": [[row["id"], row["side"], row["account"]] for row in table],
        "earlier": earlier,
        "round": max((number for _, _, number, _ in earlier), default=0) + 1,
        "hasSides": parties.sides is not None,
    }
    # A browser keeps the marks under this key, so that another report does not inherit them.
    identity = json.dumps([data["idName"], sorted(data["alerts"]), earlier])
    data["key"] = hashlib.sha256(identity.encode()).hexdigest()
    folder = FileSystemLoader(Path(__file__).parent)
    templates = Environment(loader=folder, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("page.html").render(
        cases=cases,
        data=data,
        trust=trust,
        sections=sections,
        n_alerts=len(alerts),
        can_mark=not desk.of_payments,
    )


def _rows(listed: pd.DataFrame, parties: Parties, of_payments: bool) -> list[dict]:
    rows, paid = listed.index.to_numpy(), parties.payments
    money = paid.amount if of_payments else _money(parties)
    table = listed[["score", "rank", "reason"]].assign(
        id=listed.iloc[:, 0].astype(str),
        place=range(len(rows)),
        account=paid.source[rows] if of_payments else rows,
        money=np.nan if money is None else money[rows],
        side="" if parties.sides is None else parties.sides[rows],
    )
    return table.to_dict("records")


def _gathered(groups: list[int]) -> list[tuple[int, list[int]]]:
    """Each case's group, or 0, and its places in the list. A group stands at its first member's."""
    cases: dict[int, list[int]] = {}
    for place, number in enumerate(groups):
        cases.setdefault(number or -1 - place, []).append(place)
    return [(max(number, 0), places) for number, places in cases.items()]


def _money(parties: Parties) -> np.ndarray | None:
    """What each party sent and received."""
    paid = parties.payments
    if paid.amount is None:
        return None
    sizes = np.abs(np.nan_to_num(paid.amount))
    return np.bincount(np.r_[paid.source, paid.target], np.r_[sizes, sizes], len(parties.ids))


def _group(parties: Parties, number: int) -> dict | None:
    if not number or parties.groups is None:
        return None
    return parties.groups.loc[number].drop("members").to_dict() | {"number": number}
