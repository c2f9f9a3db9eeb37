"""Read when each payment was made: as dates, as a count since 1970, or as numbered steps."""

from dataclasses import dataclass

import numpy as np

from gfdnb._utils.messages import counted
from gfdnb.tables.dates import DAY, are_packed_dates, days_of, is_stand_in, read_dates
from gfdnb.tables.table import Table
from gfdnb.tables.values import read_numbers

WINDOWS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0}  # for bursts, in days
SECONDS_SINCE_1970 = 3e8, 4.2e9  # from 1979 to 2103; milliseconds are a thousand times that
# Where clocks start or overflow. Far from all the other payments, these stand for "not known".
DEFAULT_DAYS = days_of("1901-01-01", "1904-01-01", "1970-01-01", "1980-01-01", "2000-01-01")
DEFAULT_DAYS = np.r_[DEFAULT_DAYS, days_of("2001-01-01", "2038-01-19", "2049-12-31", "2079-06-06")]
ADVICE = "Correct or empty it."


@dataclass(frozen=True)
class Clock:
    """How the time column reads: as dates (in days), or as plain numbers."""

    is_date: bool
    window: float

    @classmethod
    def learn(cls, times: np.ndarray, is_date: bool) -> Clock:
        """A burst's window is the round length nearest to a hundredth of the period."""
        first, last = np.nanpercentile(times, [1, 99])
        wanted = (last - first) / 100 or 1.0
        if is_date and np.nanmax(times % 1) == 0:
            wanted = max(wanted, 1.0)  # days without a time of day
        lengths = np.array(list(WINDOWS.values())) if is_date else 10.0 ** np.arange(-6, 19)
        return cls(is_date, float(lengths[np.abs(np.log(lengths / wanted)).argmin()]))

    def length(self, time: float) -> str:
        if not self.is_date:
            return f"{time:,.10g} step{'s' * (time != 1)}"
        sizes = {"day": 1, "hour": 24, "minute": 1440, "second": 86_400}
        name = next((name for name in sizes if time * sizes[name] >= 1 or not time), "second")
        return counted(round(time * sizes[name]), name)

    @property
    def period(self) -> str:
        if self.is_date:
            return next(name for name, days in WINDOWS.items() if days == self.window)
        return "time step" if self.window == 1 else f"{self.window:g} time steps"


def read_times(table: Table, column: str, saved: Clock | None) -> tuple[np.ndarray, bool]:
    """Each row's time or NaN, and whether those are days since 1970 rather than steps."""
    sample = table.columns[column].drop_null()[:: 1 + len(table) // 1000]
    numbers = read_numbers(Table(table.name, [column], {column: sample}), column)
    wants_steps = saved is not None and not saved.is_date
    if not wants_steps and (numbers.share < 0.5 or are_packed_dates(numbers.values)):
        advice = f"{ADVICE} Write a time zone as its offset, such as -06:00."
        days = read_dates(table, column).checked(table, column, "a date", advice)
    else:
        steps = read_numbers(table, column).checked(table, column, "a number", ADVICE)
        per_second = _per_second(steps)
        if wants_steps or np.count_nonzero(per_second) <= np.sum(steps > 0) / 2:
            if saved and saved.is_date:
                raise table.fault(
                    column, ~np.isnan(steps), "is no date", "The saved model needs dates."
                )
            table.notes.append(f"{column!r} holds numbers, not dates, so it is read as time steps.")
            return steps, False
        usual = np.quantile(per_second[per_second > 0], 0.5, method="lower")
        days = np.round(steps * (1e6 / np.where(per_second, per_second, usual))) / DAY
    return _without_stand_ins(days, table, column), True


def _per_second(numbers: np.ndarray) -> np.ndarray:
    """For a count since 1970 in seconds, ms, µs or ns, its units in a second; else 0."""
    earliest, latest = SECONDS_SINCE_1970
    units = [1, 1e3, 1e6, 1e9]
    return np.select(
        [(numbers > earliest * unit) & (numbers < latest * unit) for unit in units], units
    )


def _without_stand_ins(days: np.ndarray, table: Table, column: str) -> np.ndarray:
    stands_in = is_stand_in(days)
    is_default = np.isin(np.round(days), DEFAULT_DAYS) | np.isin(np.floor(days), DEFAULT_DAYS)
    if is_default.any() and len(real := days[~stands_in & ~is_default & ~np.isnan(days)]):
        stands_in |= is_default & ((days < real.min() - 365) | (days > real.max() + 365))
    if stands_in.any():
        example = table.columns[column][int(stands_in.argmax())]
        table.notes.append(
            f"{column!r} has a stand-in such as {example} in "
            f"{counted(stands_in.sum(), 'payment')}, whose time counts as unknown."
        )
    return np.where(stands_in, np.nan, days)
