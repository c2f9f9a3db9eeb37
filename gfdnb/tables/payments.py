"""What the payments say about each account.

A `Graph` keeps only who is linked to whom. Direction, amounts and times live on as features.
"""

from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import call

import numpy as np
import pandas as pd
import scipy.sparse as sp

from gfdnb._utils.threads import in_threads
from gfdnb.tables.times import Clock

SIGNED_ONLY = ("negative amounts sent", "negative amounts received", "smallest payment")
EXTRA = ("smallest payment", "most payments with one partner")  # for evidence and stacked
TICKS = 86_400  # times are compared in whole ticks, this many to a window


@dataclass(frozen=True)
class Payments:
    """One entry a payment. Accounts go by number, and an unknown amount or time is NaN."""

    n_accounts: int
    source: np.ndarray
    target: np.ndarray
    amount: np.ndarray | None = None
    time: np.ndarray | None = None
    kind: pd.Categorical | None = None
    links: dict[str, np.ndarray] = field(default_factory=dict)  # the payer's device and the like

    @cached_property
    def counts(self) -> sp.csr_array:
        """How often the row's account paid the column's. Self-payments are left out."""
        apart = self.source != self.target
        ends = self.source[apart], self.target[apart]
        shape = (self.n_accounts, self.n_accounts)
        return sp.csr_array((np.ones(len(ends[0]), dtype=np.int32), ends), shape=shape)

    @cached_property
    def dealings(self) -> sp.csr_array:
        """The number of payments between two accounts, in either direction."""
        return (self.counts + self.counts.T).sorted_indices()

    @cached_property
    def is_active(self) -> np.ndarray:
        return self._total(self.source) + self._total(self.target) > 0

    def select(self, rows: np.ndarray) -> Payments:
        parts = self.source, self.target, self.amount, self.time, self.kind
        links = {name: values[rows] for name, values in self.links.items()}
        return Payments(self.n_accounts, *(x if x is None else x[rows] for x in parts), links)  # type: ignore[arg-type,call-arg]

    def features(self, clock: Clock | None, signed: bool = True) -> dict[str, np.ndarray]:
        """Named values for each account; NaN where one is undefined, as a mean of nothing is."""
        features = {
            "payments sent": self._total(self.source),
            "payments received": self._total(self.target),
            "accounts paid": np.diff(self.counts.indptr).astype(float),
            "accounts paid by": self._total(self.counts.indices),
            "most payments with one partner": self.dealings.max(axis=1).toarray().astype(float),
        }
        jobs = []
        if self.amount is not None:
            jobs += [partial(self._amounts, self.amount if signed else abs(self.amount))]
        if self.time is not None and clock is not None:
            jobs += [partial(self._times, self.time, clock)]
        for part in in_threads(call, jobs):
            features |= part
        return features

    def _total(self, accounts: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(accounts, weights, self.n_accounts).astype(float)

    def _amounts(self, amount: np.ndarray) -> dict[str, np.ndarray]:
        # Added from the smallest up, so that the order of the rows cannot change a last digit.
        known = np.argsort(amount)[: np.count_nonzero(~np.isnan(amount))]
        amount, ends = amount[known], {"sent": self.source[known], "received": self.target[known]}
        features, (largest, smallest) = {}, np.full((2, self.n_accounts), np.nan)
        for way, accounts in ends.items():
            total = features[f"amount {way}"] = self._total(accounts, amount)
            features[f"mean amount {way}"] = _ratio(total, self._total(accounts))
            np.fmax.at(largest, accounts, amount)
            np.fmin.at(smallest, accounts, amount)
        sent, received = (self._total(accounts, np.abs(amount)) for accounts in ends.values())
        features["largest payment"] = largest
        features["outgoing share of money"] = _ratio(sent, sent + received)
        for way, accounts in ends.items():  # a refund and its payment leave nothing in the total
            features[f"negative amounts {way}"] = self._total(accounts[amount < 0])
        return features | {"smallest payment": smallest}

    def _times(self, time: np.ndarray, clock: Clock) -> dict[str, np.ndarray]:
        known = ~np.isnan(time)
        unit = "days" if clock.is_date else "time steps"
        burst, span, gap = np.zeros(self.n_accounts), *np.full((2, self.n_accounts), np.nan)
        if known.any():
            # One sorted integer holds the account and the time, so that a search finds each window.
            stride = 2**62 // self.n_accounts
            ticks = np.round((time[known] - np.nanmedian(time)) / clock.window * TICKS)
            ticks = ticks.clip(-stride // 4, stride // 4).astype(np.int64) + stride // 2
            source, target = self.source[known], self.target[known]
            sent = source.astype(np.int64) * stride + ticks
            received = (target.astype(np.int64) * stride + ticks)[source != target]
            events = np.sort(np.concatenate([sent, received]))
            bounds = np.searchsorted(events, np.arange(self.n_accounts + 1) * stride)
            active = np.flatnonzero(np.diff(bounds))
            first, last = bounds[active], bounds[active + 1] - 1
            in_window = np.searchsorted(events, events + TICKS) - np.arange(len(events))
            burst[active] = np.maximum.reduceat(in_window, first)
            span[active] = (events[last] - events[first]) * (clock.window / TICKS)
            gap[active] = _ratio(span[active], last - first)
        return {
            f"peak payments per {clock.period}": burst,
            f"{unit} from first to last payment": span,
            f"mean {unit} between payments": gap,
        }


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
