"""What was known about each payment's parties when it was made.

The history is in order of time, so "strictly before a moment" is a position in it. Sorted by key as
well, any window of one key's payments is two binary searches, and its total two running sums.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gfdnb.graph import FRAUD, NORMAL
from gfdnb.scoring.timing import TICKS, Timing
from gfdnb.tables.ledger import NOBODY

HOUR, DAY, WEEK, MONTH, EVER = 1 / 24, 1, 7, 30, np.inf  # in units, which for dates are days


class Signal(NamedTuple):
    view: str  # whose past it describes
    topic: str  # "amount", "pace", "partners", "frauds" or "nearby"
    measure: str
    window: float = EVER


class Past:
    """For each wanted payment, the history's rows that have its key."""

    def __init__(self, keys: np.ndarray, wanted_keys: np.ndarray, wanted: np.ndarray) -> None:
        self.rows = np.argsort(keys, kind="stable")[np.sum(keys < 0) :]
        self.keys = keys[self.rows]
        self.sorted = self.keys * len(keys) + self.rows
        self.order = np.argsort(wanted_keys * len(keys) + wanted)  # sorted searches are quicker
        self.wanted, self.base = wanted[self.order], wanted_keys[self.order] * len(keys)
        self.start = np.searchsorted(self.sorted, self.base)

    def until(self, positions: np.ndarray) -> np.ndarray:
        """The place in `rows` at which the key's payments reach each row's position."""
        return np.searchsorted(self.sorted, self.base + positions[self.wanted])

    def totals(self, values: np.ndarray, *places: np.ndarray) -> list[np.ndarray]:
        """The key's total of `values` before each of `places`."""
        if values.dtype == bool:
            counts = np.cumulative_sum(values[self.rows], dtype=np.int32, include_initial=True)
            earlier_keys = counts[self.start]
            return [counts[place] - earlier_keys for place in places]
        # Restarted for each key, so that no later payment can change even a rounding.
        sums = np.r_[0, pd.Series(values[self.rows]).groupby(self.keys).cumsum()]
        return [np.where(place > self.start, sums[place], 0) for place in places]

    def latest(self, chosen: np.ndarray, place: np.ndarray) -> np.ndarray:
        """The key's last `chosen` place before `place`, or the one before its first."""
        marks = np.where(chosen[self.rows], np.arange(len(self.rows)), -1)
        return np.maximum(np.r_[-1, np.maximum.accumulate(marks)][place], self.start - 1)


class History:
    """Payments in order of time, of which those at the positions `wanted` are to be described."""

    def __init__(self, rows: pd.DataFrame, wanted: np.ndarray, timing: Timing) -> None:
        self.wanted, self.delay = wanted, timing.ticks(timing.delay)
        self.ticks = timing.ticks(rows.time.to_numpy())
        self.is_fraud, self.is_normal = (rows.label.to_numpy() == y for y in (FRAUD, NORMAL))
        keys = rows.filter(like="key").to_numpy().T
        self.keys = np.where(keys == NOBODY, -1, pd.factorize(keys.ravel())[0].reshape(keys.shape))
        self.size = np.nan_to_num(np.abs(rows.amount.to_numpy()))
        self.log_size = np.log(self.size, out=np.zeros(len(rows)), where=self.size > 0)
        lengths = TICKS * np.array([0, HOUR, DAY, WEEK, MONTH])
        # For each payment, the positions at which its windows of payments, and of labels, start.
        self.ago = [self._at(n) for n in lengths]
        self.known = [self._at(n + self.delay) for n in np.delete(lengths, 1)]

    def signals(self, links: Sequence[str], shared: bool) -> dict[Signal, np.ndarray]:
        source, target, *linked = self.keys
        views = {"source": (source, source, target), "target": (target, target, source)}
        views |= {f"link {n}": (keys, keys, source) for n, keys in zip(links, linked, strict=True)}
        if shared:  # what the payer has received, and what the payee has paid
            views |= {"received": (target, source, source), "paid": (source, target, target)}
        pair = _pairs(source, target)
        signals = {}
        for view, (keys, asked, others) in (views | {"pair": (pair, pair, None)}).items():
            past = Past(keys, asked[self.wanted], self.wanted)
            back, is_blank = np.argsort(past.order), asked[self.wanted] < 0
            places = [*map(past.until, self.ago), past.start]
            found = [self._habits(past, places), self._frauds(past)]
            if others is not None:
                found += [
                    self._partners(past, places, keys, others),
                    self._nearby(past, keys, asked, others),
                ]
            with np.errstate(divide="ignore", invalid="ignore"):  # a mean of nothing is NaN
                for *name, values in (entry for part in found for entry in part):
                    if name[1] != "surprise" or view not in (
                        "received",
                        "paid",
                        "pair",
                    ):
                        values = values.astype(np.float32)[back]
                        signals[Signal(view, *name)] = np.where(is_blank, np.nan, values)
        return signals

    def _at(self, earlier: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.ticks, self.ticks - earlier).astype(np.int32)

    def _habits(self, past: Past, places: list[np.ndarray]) -> Iterator[tuple]:
        """How often and how much the key usually pays, and how far this payment is from that."""
        now, *starts = places
        (n, *counts), (spent, *earlier) = (
            past.totals(x, *places) for x in (self.size > 0, self.size)
        )
        windows = (HOUR, DAY, WEEK, MONTH, EVER)
        for window, start, count, before in zip(windows, starts, counts, earlier, strict=True):
            yield "pace", "payments", window, now - start
            yield "amount", "ratio", window, self.size[past.wanted] * (n - count) / (spent - before)
            if DAY <= window <= WEEK:
                yield "amount", "drift", window, (spent - before) / (n - count) * n / spent
        yield "amount", "mean", EVER, spent / n
        yield "pace", "since last", EVER, self._age(past, now - 1, now)
        yield "pace", "since first", EVER, (age := self._age(past, past.start, now))

        # Student's t on the logarithm. Everyone's habits count as two payments of the key's own.
        logs = self.log_size
        n_all, sum_all, squares_all = (
            np.r_[0, np.cumsum(x)][self.ago[0][past.wanted]] for x in (self.size > 0, logs, logs**2)
        )
        (total,), (squares,) = past.totals(logs, now), past.totals(logs**2, now)
        spread_all = (squares_all - sum_all**2 / n_all + 2) / (n_all + 2)
        spread = (squares - total**2 / np.maximum(n, 1) + 2 * spread_all) / (n + 2)
        t = (logs[past.wanted] - (total + sum_all / n_all) / (n + 1)) / np.sqrt(spread)
        t[self.size[past.wanted] == 0] = np.nan
        yield "amount", "deviation", EVER, np.where(n, t, np.nan)
        yield "amount", "surprise", EVER, 2.5 * np.log1p(np.fmax(t, 0) ** 2 / 4)
        bursts = []
        for window, start in zip((HOUR, DAY), starts, strict=False):
            # Poisson's deviance against the key's earlier pace. One repeat is no burst.
            expected, count = (start - past.start + 1) * window / (age + DAY), now - start - 1
            deviance = count * np.log(count / expected) - count + expected
            bursts.append(np.where(count > expected, deviance, 0))
            yield "pace", "burst", window, bursts[-1]
        yield "pace", "surprise", EVER, np.log1p(np.maximum(*bursts))  # damped: real pace is uneven

    def _frauds(self, past: Past) -> Iterator[tuple]:
        """The key's labels that have arrived."""
        places = [*map(past.until, self.known), past.start]
        frauds, normals = (past.totals(x, *places) for x in (self.is_fraud, self.is_normal))
        for window, *before in zip((DAY, WEEK, MONTH, EVER), frauds[1:], normals[1:], strict=True):
            yield "frauds", "count", window, (count := frauds[0] - before[0])
            yield "frauds", "share", window, count / (count + normals[0] - before[1])
        end = places[0]
        last_fraud, last_normal = (past.latest(x, end) for x in (self.is_fraud, self.is_normal))
        yield "frauds", "since fraud", EVER, self._age(past, last_fraud, end)
        yield "frauds", "since normal", EVER, self._age(past, last_normal, end)
        run = frauds[0] - past.totals(self.is_fraud, last_normal + 1)[0]
        yield "frauds", "run", EVER, run
        yield "frauds", "age of run", EVER, self._age(past, last_normal + 1, np.where(run, end, 0))

    def _partners(
        self, past: Past, places: list[np.ndarray], keys: np.ndarray, others: np.ndarray
    ) -> Iterator[tuple]:
        """How many partners were new to the key, and the share that were new to everyone."""
        now, _, _, week, _, start = places
        for measure, values in (("new", _pairs(keys, others)), ("newcomers", others)):
            is_first = ~pd.Series(values).duplicated().to_numpy() & (values >= 0)
            ever, earlier = past.totals(is_first, now, week)
            for window, count, n in ((WEEK, ever - earlier, now - week), (EVER, ever, now - start)):
                yield "partners", measure, window, count if measure == "new" else count / n

    def _nearby(
        self, past: Past, keys: np.ndarray, asked: np.ndarray, others: np.ndarray
    ) -> Iterator[tuple]:
        """Two steps away: the key's recent payments whose partner had a fraud with another key.

        This changes whenever any partner's label arrives, so it is worked out once a day.
        """
        pairs = _pairs(keys, others)
        found, days = np.zeros((2, len(keys))), self.ticks // TICKS
        frauds = np.flatnonzero(self.is_fraud & (others >= 0))
        # Slates, wiped after each day. An empty key is -1, so it takes the spare last place.
        by_partner, exposed, busy = np.zeros((3, self.keys.max() + 2), dtype=np.int64)
        by_pair = np.zeros(len(keys) + 1, dtype=np.int64)
        for day in np.unique(days[self.wanted]):
            begin, today, end = np.searchsorted(days, [day - MONTH, day, day + 1])
            arrived = np.searchsorted(self.ticks, TICKS * np.r_[day - MONTH, day] - self.delay)
            known = frauds[slice(*np.searchsorted(frauds, arrived))]
            recent, now = slice(begin, today), asked[today:end]
            np.add.at(by_partner, others[known], 1)
            np.add.at(by_pair, pairs[known], 1)
            np.add.at(exposed, keys[recent][by_partner[others[recent]] > by_pair[pairs[recent]]], 1)
            np.add.at(busy, keys[recent], 1)
            found[:, today:end] = exposed[now], exposed[now] / busy[now]
            by_partner[others[known]] = by_pair[pairs[known]] = 0
            exposed[keys[recent]] = busy[keys[recent]] = 0
        yield "nearby", "count", MONTH, found[0, past.wanted]
        yield "nearby", "share", MONTH, found[1, past.wanted]

    def _age(self, past: Past, place: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Units since the key's payment at `place`; NaN unless it is its own, before `end`."""
        then = np.r_[self.ticks[past.rows], np.nan][place]
        is_own = (place >= past.start) & (place < end)
        return np.where(is_own, self.ticks[past.wanted] - then, np.nan) / TICKS


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A key for each combination of two keys, or -1 where either is empty."""
    codes = pd.factorize(first * (second.max() + 2) + second)[0]
    return np.where((first < 0) | (second < 0), -1, codes)
