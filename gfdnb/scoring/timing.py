"""When things happen: how long a label takes, where a backtest starts, and how both are told."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb.tables.schema import Schema
from gfdnb.tables.table import Table
from gfdnb.tables.times import Clock, read_times

TICKS = 86_400_000  # times are compared in whole ticks, this many to a unit
USUAL_DELAY = 7  # units, or a tenth of the period if that is less
SECONDS = {"s(ec(ond)?s?)?": 1, "min(ute)?s?": 60, "h((ou)?rs?)?": 3600, "d(ays?)?": 86_400}
SECONDS |= {"w(eeks?)?": 7 * 86_400}


@dataclass(frozen=True)
class Timing:
    """Times are days since 1970, or numbered steps. The `unit` is a day, or a round number."""

    is_date: bool
    unit: float
    delay: float
    train_from: float = -np.inf  # earlier payments are history, but teach nothing

    def ticks(self, time: np.ndarray | float) -> np.ndarray:
        return np.round(np.multiply(time, TICKS / self.unit))

    def has_arrived(self, time: np.ndarray, now: float) -> np.ndarray:
        """Whether the label of a payment at each `time` is older than the delay by `now`."""
        return self.ticks(time) < self.ticks(now) - self.ticks(self.delay)

    def moment(self, time: float) -> str:
        if not self.is_date:
            return f"step {time:,.10g}"
        return str(pd.Timestamp(round(time * 86_400), unit="s")).removesuffix(" 00:00:00")

    def length(self, time: float) -> str:
        return Clock(self.is_date, self.unit).length(time)


def read_timing(
    time: np.ndarray,
    schema: Schema,
    delay: object,
    test_from: object,
    train_from: object = None,
    saved: Timing | None = None,
) -> tuple[Timing, float | None]:
    """The timing of payments at these times, and the moment that `test_from` names."""
    assert schema.clock
    is_date, first, last = schema.clock.is_date, np.nanmin(time), np.nanmax(time)
    timing = saved or Timing(is_date, 1, 0)
    period = f"the payments run from {timing.moment(first)} to {timing.moment(last)}"

    def moment(option: str, text: object) -> float | None:
        at = None if text is None else _read_moment(option, str(text), schema)
        # A saved model has a past of its own. A fit needs one before the test.
        needs_past = option == "--test-from" and not saved
        if at is not None and not first - timing.unit * (not needs_past) < at <= last:
            raise ValueError(f"{option} {text} is outside the data's period: {period}.")
        return at

    start, taught = moment("--test-from", test_from), moment("--train-from", train_from)
    if start is not None and taught is not None and taught >= start:
        raise ValueError("--train-from must come before --test-from.")
    delay = f"{delay.total_seconds():f}s" if isinstance(delay, timedelta) else delay
    wait = None if delay is None else _read_length(str(delay), is_date)
    if saved and wait not in (None, saved.delay):
        raise ValueError(
            f"The saved model was fitted with a delay of {saved.length(saved.delay)}. "
            "Drop --delay, or drop --model to fit again."
        )
    if saved:
        return saved, start
    past = time[time < (np.inf if start is None else start)]  # nothing later may set the scale
    span = (last if start is None else start) - first
    if wait and wait >= span:
        before = "" if start is None else " before --test-from"
        raise ValueError(f"--delay {delay} is longer than the data's period{before}: {period}.")
    unit = 1.0 if is_date else schema.clock.learn(past, False).window
    unit = max(unit, 1.0) if (past % 1 == 0).all() else unit
    if wait is None:
        wait = min(USUAL_DELAY * unit, span // 10 or span / 10)
    return Timing(is_date, float(unit), float(wait), -np.inf if taught is None else taught), start


def _read_length(text: str, is_date: bool) -> float:
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z]*)", text.strip().lower())
    for unit, size in (SECONDS if is_date else {"(steps?)?": 1}).items():
        if match and (re.fullmatch(unit, match[2]) or not float(match[1])):
            return float(match[1]) * size / (86_400 if is_date else 1)
    wanted = "a length with its unit, such as 7d or 12h" if is_date else "a number of steps"
    raise ValueError(f"With this --time column, --delay is {wanted}, not {text!r}.")


def _read_moment(option: str, text: str, schema: Schema) -> float:
    cells = {"time": pa.array([text.strip()], pa.large_string())}
    try:
        (moment,), _ = read_times(Table("", ["time"], cells, schema.spelling), "time", schema.clock)
    except ValueError:
        wanted = "a date such as 2025-01-31" if schema.clock and schema.clock.is_date else "a step"
        raise ValueError(f"With this --time column, {option} is {wanted}, not {text!r}.") from None
    return float(moment)
