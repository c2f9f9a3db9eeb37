"""Read a column's cells as words, numbers or booleans, and never by a silent guess.

Numbers and booleans come back as float64, with NaN for an empty cell.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb.tables.table import Table

EMPTY = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "-", "–", "—", "?", "")
TRUE, FALSE = ("1", "true", "yes", "t", "y"), ("0", "false", "no", "f", "n")
LARGEST = 1e30  # sums of such numbers still fit a float32
MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the thousands mark
UNITS = "$€£¥₹%"
# The cell that the reader is not sure of, and what would settle it.
TWO_NUMBERS = "could have a decimal mark or a thousands mark", "Give --decimal point or comma."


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


def read_words(table: Table, column: str) -> pd.Categorical:
    """Words that differ only in letter case, spacing or Unicode form are one word; 1.0 is 1."""
    words, places = distinct(table.columns[column])
    same = pd.Categorical(words.to_pandas())
    return pd.Categorical.from_codes(np.append(same.codes, -1)[places], same.categories)


def plain_words(text: pa.Array) -> pa.Array:
    words = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    words = pc.utf8_trim_whitespace(pc.replace_substring_regex(words, r"[\s\p{Cc}]+", " "))
    return pc.replace_substring_regex(words, r"^(-?\d+)[.,]00?$|(\pL)\.$", r"\1\2")


def read_booleans(table: Table, column: str) -> Reading:
    words, places = distinct(table.columns[column])
    values = np.select([among(words, TRUE), among(words, FALSE)], [1.0, 0.0], np.nan)
    return spread(values, words, places)


def read_numbers(table: Table, column: str) -> Reading:
    """1,234.5 or 1.234,5, with an optional currency sign, and an accountant's (12) or 12-."""
    cells = table.columns[column]
    if pa.types.is_duration(cells.type):  # in seconds
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if not is_text(cells) or not _may_group_thousands(cells):
        with suppress(pa.ArrowException):  # plain numbers, which is nearly always
            values = floats(cast(cells, pa.float64()))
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


def _may_group_thousands(cells: pa.Array) -> bool:
    """Whether points could be thousands marks. One cell such as 12.5 rules that out."""
    fits = pc.match_substring_regex(cells[:1000], r"^[+-]?(\d+|[1-9]\d{0,2}\.\d{3})$")
    return pc.all(fits, min_count=0).as_py() and pc.any(pc.match_substring(cells, ".")).as_py()


def _by_decimal_mark(cells: pa.Array) -> dict[str, Reading]:
    """The column as it reads with each decimal mark."""
    encoded = as_text(cells).dictionary_encode()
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
        values = floats(digits.cast(pa.float64()))
        readings[name] = spread(np.where(np.abs(values) > LARGEST, np.nan, values), words, places)
    return readings


def _decimal_mark(table: Table) -> str | None:
    """The one decimal mark that the table's other columns of numbers show, if there is one."""
    shown: set[str] = set()
    for cells in filter(is_text, table.columns.values()):
        readings = _by_decimal_mark(cells)
        fitting = [mark for mark, reading in readings.items() if not reading.stray.any()]
        shown.update(fitting if len(fitting) == 1 else ())
    return shown.pop() if len(shown) == 1 else None


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow words an error for every cell that fails, so a few are tried first."""
    cells[:: 1 + len(cells) // 100].cast(kind, safe=False)
    return cells.cast(kind, safe=False)


def as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowException):  # whole numbers, which would otherwise read 1.2e+10
            cells = cells.cast(pa.int64())
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:  # lists, records, raw bytes
        text = (None if cell is None else str(cell) for cell in cells.to_pylist())
        return pa.array(text, pa.large_string())


def distinct(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each distinct cell as plain words, and where each row finds its own (-1 if it is empty)."""
    encoded = as_text(cells).dictionary_encode()
    return plain_words(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy()


def spread(values: np.ndarray, words: pa.Array, places: np.ndarray) -> Reading:
    """From one value for each distinct cell to one for each row."""
    stray = np.isnan(values) & ~among(words, EMPTY)
    return Reading(np.append(values, np.nan)[places], np.append(stray, False)[places])


def among(words: pa.Array, choices: tuple[str, ...]) -> np.ndarray:
    return pc.is_in(words, pa.array(choices, words.type)).to_numpy(zero_copy_only=False)


def floats(numbers: pa.Array) -> np.ndarray:
    return numbers.to_numpy(zero_copy_only=False)
