"""Put what raised a payment's score into plain words. Every figure was known at its time."""

import re

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, printable
from gfdnb.scoring.facts import facts_of
from gfdnb.scoring.payments.model import Inputs
from gfdnb.scoring.payments.signals import DAY, EVER, HOUR, MONTH, WEEK, Signal
from gfdnb.scoring.timing import Timing
from gfdnb.scoring.wording import MAX_CLAUSES, strongest
from gfdnb.tables.columns import number

FEW = 5  # earlier payments, up to which a party counts as new
TOPICS = {
    "amount": "usual amounts",
    "pace": "pace of payments",
    "partners": "new partners",
    "frauds": "known frauds",
    "nearby": "frauds two steps away",
}


class Narrator:
    """Writes the reasons. Parties go by their columns' names: `card_id` is "this card"."""

    def __init__(self, inputs: Inputs, timing: Timing, source: str, target: str) -> None:
        self.signals, self.timing, own = inputs.signals, timing, inputs.own
        self.columns = {
            column.name: facts_of(column, own.values[column.name], np.zeros(0), "payments")
            for column in own.columns
        }
        payer, payee = _noun(source, "payer"), _noun(target, "payee")
        # For each view, how to speak of its payments, and what its partners are.
        self.views = {
            "source": (f"by this {payer}", payee),
            "target": (f"to this {payee}", payer),
            "received": (f"to this {payer}", "payer"),
            "paid": (f"by this {payee}", "payee"),
            "pair": (f"between this {payer} and {payee}", ""),
        }
        for view in (name.view for name in self.signals if name.view.startswith("link ")):
            self.views[view] = f"with this {_noun(view.removeprefix('link '), 'link')}", payer

    def name(self, view: str, topic: str) -> str:
        return topic if view == "own" else f"({TOPICS[topic]}, {self.views[view][0]})"

    def reasons(self, contributions: pd.DataFrame) -> list[str]:
        reasons = []
        for row, drivers in strongest(contributions):
            clauses = (
                self.columns[topic].own(row) if view == "own" else self._clause(view, topic, row)
                for view, topic in drivers
            )
            found = list(dict.fromkeys(filter(None, clauses)))[:MAX_CLAUSES]
            reasons.append(printable("; ".join(found) or "nothing stands out"))
        return reasons

    def _clause(self, view: str, topic: str, row: int) -> str | None:
        def value(measure: str, window: float = EVER, topic: str = topic) -> float:
            return float(self.signals[Signal(view, topic, measure, window)][row])

        def span(window: float) -> str:
            length = self.timing.length(window * self.timing.unit) if window < EVER else ""
            return f"in the last {length.removeprefix('1 ')}" if length else "so far"

        whose, partner = self.views[view]
        n_earlier = value("payments", topic="pace")
        if not n_earlier > 0:
            return f"no earlier payment {whose}" if n_earlier == 0 else None
        if topic == "amount" and (ratio := value("ratio")) > 0 and not 0.8 < ratio < 1.25:
            return f"{number(ratio)} times the usual amount {whose} ({number(value('mean'))})"
        if topic == "pace":
            window = max((HOUR, DAY), key=lambda window: value("burst", window))
            if value("burst", window):
                count = counted(value("payments", window), "earlier payment")
                return f"{count} {whose} {span(window)}"
            if n_earlier <= FEW:
                return f"only {counted(n_earlier, 'earlier payment')} {whose}"
        if topic == "frauds" and value("count"):
            window = next(w for w in (WEEK, MONTH, EVER) if value("count", w))
            late = " with labels" * (window < EVER)
            frauds = counted(value("count", window), "known fraud")
            return f"{frauds} among payments {whose} {span(window)}{late}"
        if topic == "partners" and value("new", WEEK):
            return (
                f"{counted(value('new', WEEK), f'new {partner}')} in payments {whose} {span(WEEK)}"
            )
        if topic == "nearby" and value("count", MONTH):
            payments = counted(value("count", MONTH), "recent payment")
            return f"{payments} {whose} had a {partner} known for fraud with others"
        return None


def _noun(column: str, otherwise: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", column).lower().strip()
    words = re.sub(r" (id|no|num|number)$", "", words)
    return words if len(words) > 2 and not re.match(r"\d|(from|to)\b", words) else otherwise
