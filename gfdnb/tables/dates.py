"""Read a column's cells as moments, in days since 1970. A time without a zone counts as UTC."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb.tables.table import Table
from gfdnb.tables.values import Reading, cast, distinct, floats, is_text, spread

DAY = 86_400e6  # in microseconds
TWO_DATES = "could start with the day or the month", "Give --dates day-first or month-first."
SHORT_DATE = r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d\d|\d{4})"
CLEAR_DATE = (
    r"\d{4}(?:-\d\d|\d{4}|[-/.]\d{1,2}[-/.]\d{1,2})"
    r"|(?=\D*\d+\D+\d+$).*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*"
)
PARTS = r"^(?P<day>.*?)(?:(?:,? at |[ t,:_]+)(?P<clock>\d{1,2}:[\d:.,]*(?: ?[ap]\.?m\.?)?)"
PARTS += r" ?(?P<zone>.*?)(?P<year> \d{4})?)?$"
CLOCK = re.compile(r"(\d+):([0-5]\d)?(?::([0-5]\d(?:[.,]\d+)?)?)? ?(?:([ap])\.?m\.?)?")
OFFSET = re.compile(r"(?:utc|gmt)? ?([+\-−])(1[0-4]|0?\d):?([0-5]\d)?(?: [a-z]+)?")
# Hours east of Greenwich. CST and IST are missing because each names zones hours apart.
ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "msk": 3}
ZONES |= {"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
NO_DATE = r"^(?:[0/.\-: ]+|9{8,14})$"  # how some systems write that there is none


def days_of(*dates: str) -> np.ndarray:
    return np.array(dates, "M8[D]").astype(float)


def read_dates(table: Table, column: str) -> Reading:
    """Dates with or without a time of day and a zone."""
    cells = table.columns[column]
    if is_text(cells) or pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):  # ISO 8601, or a type of its own
                moments = cast(cells, pa.timestamp("us", zone)).cast(pa.int64())
                days = floats(moments.cast(pa.float64(), safe=False)) / DAY
                return Reading(days, np.zeros(len(days), dtype=bool))

    words, places = distinct(cells)
    words = pc.replace_substring_regex(words, NO_DATE, "")
    unpacked = pc.replace_substring_regex(
        words, r"^(\d{8})t?(\d\d)(\d\d)?(\d\d)?(z?)$", r"\1 \2:\3:\4\5"
    )
    parts = pc.extract_regex(unpacked, PARTS)
    # Days, times of day and zones repeat far more than moments do, so each is parsed on its own.
    day = pc.binary_join_element_wise(
        parts.field("day"), parts.field("year"), pa.scalar("", words.type)
    )
    day, clock, zone = (
        part.dictionary_encode() for part in (day, *map(parts.field, ("clock", "zone")))
    )
    readings = _by_order(pd.Series(day.dictionary.to_pylist(), dtype=object))
    if all(np.isnan(days).all() for days in readings):
        return spread(np.full(len(words), np.nan), words, places)
    zones = zone.dictionary.to_pylist()
    seconds = np.array(list(map(_seconds, clock.dictionary.to_pylist())))[clock.indices]
    seconds -= np.array([_offset(text, zones) for text in zones])[zone.indices]
    by_day, by_month = (
        spread((days[day.indices] * DAY + np.round(seconds * 1e6)) / DAY, words, places)
        for days in readings
    )
    if by_day.share != by_month.share:
        return max(by_day, by_month, key=lambda reading: reading.share)
    if table.spelling.dates:
        return by_day if table.spelling.dates == "day-first" else by_month
    differ = (by_day.values != by_month.values) & ~np.isnan(by_day.values + by_month.values)
    return by_day._replace(doubt=table.fault(column, differ, *TWO_DATES) if differ.any() else None)


def are_packed_dates(numbers: np.ndarray) -> bool:
    """Whether most numbers spell a day, as 20250131 does, perhaps with a time of day after it."""
    filled = numbers[numbers > 0]
    sample = np.sort(filled)[:: 1 + len(filled) // 1000]
    spelt = [
        re.fullmatch(r"((?:19|20|99)\d{6})(?:[0-2]\d(?:[0-5]\d){0,2})?\.0", str(n)) for n in sample
    ]
    days = pd.to_datetime([match and match[1] for match in spelt], format="%Y%m%d", errors="coerce")
    return bool(len(days)) and days.notna().mean() >= 0.5


def is_stand_in(days: np.ndarray) -> np.ndarray:
    """Whether each date only says "never" or "not known", as 1900-01-01 and 9999-12-31 do."""
    earliest, latest = days_of("1900-01-03", "2099-12-30")
    return (days < earliest) | (days > latest)


def _seconds(clock: str) -> float:
    if not (match := CLOCK.fullmatch(clock or "0:")) or int(match[1]) > (12 if match[4] else 24):
        return np.nan
    hour = int(match[1]) % 12 + 12 * (match[4] == "p") if match[4] else int(match[1])
    return 3600 * hour + 60 * int(match[2] or 0) + float((match[3] or "0").replace(",", "."))


def _offset(zone: str, others: list[str]) -> float:
    """Seconds east of Greenwich. pandas would read GMT-0500 as POSIX does, with the other sign."""
    zone = re.sub(r"(?<=.) ?[(\[].*", "", zone).strip("()")
    if match := OFFSET.fullmatch(zone):
        return (3600 * int(match[2]) + 60 * int(match[3] or 0)) * (1 if match[1] == "+" else -1)
    if zone == "cst" and {"cdt", "est", "pst"} & set(others):
        return -6 * 3600
    return 3600 * ZONES.get(zone, np.nan)


def _by_order(days: pd.Series) -> list[np.ndarray]:
    """Each date as it reads day first and month first; NaN where it cannot be read so."""
    clear = _parsed(days.where(days.str.fullmatch(CLEAR_DATE)))
    short = days.where(days.str.fullmatch(SHORT_DATE)).str.replace(" ", "")
    first = short.str.extract(r"^(\d+)", expand=False).astype(float)
    readings = []
    for part in ("day", "month"):
        parsed = _parsed(short, dayfirst=part == "day")
        # pandas swaps the two where it must, which would mix both orders in one column.
        as_told = getattr(pd.DatetimeIndex((parsed * DAY).astype("M8[us]")), part) == first
        readings.append(np.where(as_told, parsed, clear))
    return readings


def _parsed(text: pd.Series, dayfirst: bool = False) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # about the order, which the caller checks
        moments = pd.to_datetime(
            text.str.upper(), format="mixed", dayfirst=dayfirst, utc=True, errors="coerce"
        )
    since_1970 = moments.dt.tz_localize(None).to_numpy("M8[us]") - np.datetime64(0, "us")
    return since_1970 / np.timedelta64(1, "D")
