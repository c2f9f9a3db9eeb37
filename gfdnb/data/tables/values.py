"""Read a column's cells as ids, words, numbers, booleans or dates, and never by a silent guess.

Numbers, booleans and dates (in days since 1970) come back as float64, with NaN for an empty cell.
"""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb.data.tables.table import Table

EMPTY = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "-", "–", "—", "?", "")
TRUE, FALSE = ("1", "true", "yes", "t", "y"), ("0", "false", "no", "f", "n")
LARGEST = 1e30  # sums of such numbers still fit a float32
MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the thousands mark
UNITS = "$€£¥₹%"
# The cell that the reader is not sure of, and what would settle it.
TWO_NUMBERS = "could have a decimal mark or a thousands mark", "Give --decimal point or comma."
TWO_DATES = "could start with the day or the month", "Give --dates day-first or month-first."
SHORT_DATE = r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d\d|\d{4})"
CLEAR_DATE = (
    r"\d{4}(?:-\d\d|\d{4}|[-/.]\d{1,2}[-/.]\d{1,2})"
    r"|(?=\D*\d+\D+\d+$).*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*"
)
DAY = 86_400e6  # in microseconds


class Reading(NamedTuple):
    """A column read as one kind of value."""

    values: np.ndarray
    stray: np.ndarray  # the cells that are neither empty nor of this kind
    doubt: ValueError | None = None  # to raise if the values are used

    @property
    def share(self) -> float:
        """The share of the filled cells that could be read."""
        n_read = int(np.count_nonzero(~np.isnan(self.values)))
        return n_read / max(1, n_read + int(self.stray.sum()))

    def checked(self, table: Table, column: str, kind: str, advice: str) -> np.ndarray:
        if self.stray.any():
            raise table.fault(column, self.stray, f"is not {kind}", advice)
        if self.doubt:
            raise self.doubt
        return self.values


def is_text(cells: pa.Array) -> bool:
    return cells.type == pa.large_string()


def read_ids(table: Table, column: str) -> pa.Array:
    """Ids as text, exactly as typed but for the spaces around them."""
    cells = table.columns[column]
    if pa.types.is_floating(cells.type):
        sizes = np.abs(cells.to_numpy(zero_copy_only=False))
        # A spreadsheet keeps 15 digits, and replaces the rest with zeros.
        if (rounded := sizes >= (1e15 if cells.type == pa.float64() else 2**24)).any():
            advice = "Export the ids as text (with pandas, read them with dtype=str)."
            raise table.fault(column, rounded, "is stored as a number and has lost digits", advice)
    return _as_text(cells)


def read_words(table: Table, column: str) -> pd.Categorical:
    """Words that differ only in letter case, spacing or Unicode form are one word; 1.0 is 1."""
    words, places = _distinct(table.columns[column])
    same = pd.Categorical(words.to_pandas())
    return pd.Categorical.from_codes(np.append(same.codes, -1)[places], same.categories)


def plain_words(text: pa.Array) -> pa.Array:
    words = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    words = pc.utf8_trim_whitespace(pc.replace_substring_regex(words, r"[\s\p{Cc}]+", " "))
    return pc.replace_substring_regex(words, r"^(-?\d+)[.,]00?$|(\pL)\.$", r"\1\2")


def read_booleans(table: Table, column: str) -> Reading:
    words, places = _distinct(table.columns[column])
    values = np.select([_among(words, TRUE), _among(words, FALSE)], [1.0, 0.0], np.nan)
    return _spread(values, words, places)


def read_numbers(table: Table, column: str) -> Reading:
    """1,234.5 or 1.234,5, with an optional currency sign, and an accountant's (12) or 12-."""
    cells = table.columns[column]
    if pa.types.is_duration(cells.type):  # in seconds
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if not is_text(cells) or not _may_group_thousands(cells):
        with suppress(pa.ArrowException):  # plain numbers, which is nearly always
            values = _floats(cells.cast(pa.float64(), safe=False))
            stray = np.abs(values) > LARGEST
            return Reading(np.where(stray, np.nan, values), stray)
    readings = _by_decimal_mark(cells)
    point, comma = readings["point"], readings["comma"]
    if point.share != comma.share:
        return max(point, comma, key=lambda reading: reading.share)
    differ = (point.values != comma.values) & ~np.isnan(point.values + comma.values)
    if not differ.any():
        return point
    if mark := table.spelling.decimal or _decimal_mark(table):
        return readings[mark]
    if table.semicolons or pc.any(pc.match_substring(cells, ",")).as_py():
        return point._replace(doubt=table.fault(column, differ, *TWO_NUMBERS))
    return point  # 1.234, with no sign of another convention anywhere


def read_dates(table: Table, column: str) -> Reading:
    """Dates with or without a time of day. A time without a zone counts as UTC."""
    cells = table.columns[column]
    if is_text(cells) or pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):  # ISO 8601, or a type of its own
                moments = cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
                days = _floats(moments.cast(pa.float64(), safe=False)) / DAY
                return Reading(days, np.zeros(len(days), dtype=bool))

    # Days and times of day repeat far more than moments do, so each is parsed on its own.
    words, places = _distinct(cells)
    parts = pc.extract_regex(words, r"^(?P<day>.*?)[ t,]*(?P<clock>\d{1,2}:\d\d.*)?$")
    day, clock = (parts.field(name).dictionary_encode() for name in ("day", "clock"))
    readings = _by_order(pd.Series(day.dictionary.to_pylist(), dtype=object))
    if all(np.isnan(days).all() for days in readings.values()):
        return _spread(np.full(len(words), np.nan), words, places)
    within_day = _parsed("1970-01-01 " + pd.Series(clock.dictionary.to_pylist(), dtype=object))
    within_day = within_day[clock.indices.to_numpy()]
    by_day, by_month = (
        _spread(days[day.indices.to_numpy()] + within_day, words, places)
        for days in readings.values()
    )
    if by_day.share != by_month.share:
        return max(by_day, by_month, key=lambda reading: reading.share)
    if table.spelling.dates:
        return by_day if table.spelling.dates == "day-first" else by_month
    differ = (by_day.values != by_month.values) & ~np.isnan(by_day.values + by_month.values)
    return by_day._replace(doubt=table.fault(column, differ, *TWO_DATES) if differ.any() else None)


def are_packed_dates(numbers: np.ndarray) -> bool:
    """Whether every number spells a day, as 20250131 does."""
    filled = numbers[~np.isnan(numbers)]
    if not len(filled) or not ((filled > 1900_00_00) & (filled < 2100_00_00)).all():
        return False
    days = [f"{number:.10g}" for number in np.unique(filled)]
    return bool(pd.to_datetime(days, format="%Y%m%d", errors="coerce").notna().all())


def _may_group_thousands(cells: pa.Array) -> bool:
    """Whether points could be thousands marks. One cell such as 12.5 rules that out."""
    fits = pc.match_substring_regex(cells[:1000], r"^[+-]?(\d+|[1-9]\d{0,2}\.\d{3})$")
    return pc.all(fits, min_count=0).as_py() and pc.any(pc.match_substring(cells, ".")).as_py()


def _by_decimal_mark(cells: pa.Array) -> dict[str, Reading]:
    """The column as it reads with each decimal mark."""
    encoded = _as_text(cells).dictionary_encode()
    words = pc.utf8_lower(pc.utf8_normalize(encoded.dictionary, "NFKC"))
    places = encoded.indices.fill_null(-1).to_numpy()
    text = pc.replace_substring(words, "−", "-")
    units = [unit for unit in UNITS if pc.any(pc.match_substring(text, unit)).as_py()]
    if len(units) == 1:  # a mixture of currencies stays an error
        text = pc.replace_substring_regex(text, rf" ?[{units[0]}] ?", "")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    readings = {}
    for name, (decimal, thousands) in MARKS.items():
        between = f"[{thousands} '’]"
        whole = rf"(\d+|[1-9]\d{{0,2}}({between}\d{{2,3}})*{between}\d{{3}})"
        number = rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$"
        digits = pc.if_else(pc.match_substring_regex(text, number), text, None)
        digits = pc.replace_substring(pc.replace_substring_regex(digits, between, ""), decimal, ".")
        values = _floats(digits.cast(pa.float64()))
        readings[name] = _spread(np.where(np.abs(values) > LARGEST, np.nan, values), words, places)
    return readings


def _decimal_mark(table: Table) -> str | None:
    """The one decimal mark that the table's other columns of numbers show, if there is one."""
    shown: set[str] = set()
    for cells in filter(is_text, table.columns.values()):
        readings = _by_decimal_mark(cells)
        fitting = [mark for mark, reading in readings.items() if not reading.stray.any()]
        shown.update(fitting if len(fitting) == 1 else ())
    return shown.pop() if len(shown) == 1 else None


def _by_order(days: pd.Series) -> dict[str, np.ndarray]:
    """Each date as it reads day first and month first; NaN where it cannot be read so."""
    clear = _parsed(days.where(days.str.fullmatch(CLEAR_DATE)))
    short = days.where(days.str.fullmatch(SHORT_DATE)).str.replace(" ", "")
    first = short.str.extract(r"^(\d+)", expand=False).astype(float)
    readings = {}
    for part in ("day", "month"):
        parsed = _parsed(short, dayfirst=part == "day")
        # pandas swaps the two where it must, which would mix both orders in one column.
        as_told = getattr(pd.DatetimeIndex((parsed * DAY).astype("M8[us]")), part) == first
        readings[part] = np.where(as_told, parsed, clear)
    return readings


def _parsed(text: pd.Series, dayfirst: bool = False) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # about the order, which the caller checks
        moments = pd.to_datetime(
            text.str.upper(), format="mixed", dayfirst=dayfirst, utc=True, errors="coerce"
        )
    return (moments.dt.tz_localize(None).to_numpy("M8[us]") - np.datetime64(0, "us")) / (
        np.timedelta64(1, "D")
    )


def _as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowException):  # whole numbers, which would otherwise read 1.2e+10
            cells = cells.cast(pa.int64())
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:  # lists, records, raw bytes
        text = (None if cell is None else str(cell) for cell in cells.to_pylist())
        return pa.array(text, pa.large_string())


def _distinct(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each distinct cell as plain words, and where each row finds its own (-1 if it is empty)."""
    encoded = _as_text(cells).dictionary_encode()
    return plain_words(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy()


def _spread(values: np.ndarray, words: pa.Array, places: np.ndarray) -> Reading:
    """From one value for each distinct cell to one for each row."""
    stray = np.isnan(values) & ~_among(words, EMPTY)
    return Reading(np.append(values, np.nan)[places], np.append(stray, False)[places])


def _among(words: pa.Array, choices: tuple[str, ...]) -> np.ndarray:
    return pc.is_in(words, pa.array(choices, words.type)).to_numpy(zero_copy_only=False)


def _floats(numbers: pa.Array) -> np.ndarray:
    return numbers.to_numpy(zero_copy_only=False)
