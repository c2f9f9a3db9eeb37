"""Read a column's cells as ids. An id is text, and what saving a file adds to it is no part."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb.tables.table import Table
from gfdnb.tables.values import EMPTY, among, as_text

PLACEHOLDERS = (
    *(*EMPTY, "--", "---", ".", "n.a.", "nil", "unknown", "undefined", "missing"),
    *("(blank)", "(null)", "<null>", "[null]", "#ref!", "#value!", "#null!"),
)
ALSO_NAMES = ("NA", "Na", "Nan", "Nil")  # placeholders, unless the table of accounts lists them
# A spreadsheet keeps 15 digits of a number, and shows fewer.
ROUNDED = r"^-?(\d([.,]\d+)?[eE]\+\d+|\d{16,}[.,]0+)$"
GUARDED = r"""^=?"(.*)"$|^'([\d+=@-].*[^']|\d)$"""  # how a cell is kept from being read as a number
# Ids whose letter case means nothing: hexadecimal, UUIDs and e-mail addresses.
CASELESS = r"(?i)^(0x[\da-f]+|[\da-f]{16,}|\{?[\da-f]{8}(-[\da-f]{4,12}){4}\}?|\S+@\S+\.\S+)$"


class Ids(NamedTuple):
    """A column of ids, with the work done once for each distinct cell."""

    spellings: pa.Array  # null for a placeholder
    keys: pa.Array  # equal for two spellings of one party
    places: np.ndarray  # where each row finds its own; -1 if the cell is empty

    def by_row(self, values: pa.Array) -> pa.Array:
        return values.take(pa.array(self.places, mask=self.places < 0))


def read_ids(table: Table, column: str, names: tuple[str, ...] = ALSO_NAMES) -> Ids:
    """`names` are ids here, though they look like placeholders."""
    cells = table.columns[column]
    if pa.types.is_floating(cells.type):
        sizes = np.abs(cells.to_numpy(zero_copy_only=False))
        _refuse_rounded(table, column, sizes >= (1e15 if cells.type == pa.float64() else 2**24))
    encoded = (cells if pa.types.is_integer(cells.type) else as_text(cells)).dictionary_encode()
    text, places = as_text(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy()
    if pa.types.is_integer(cells.type):
        return Ids(text, text, places)
    if pc.ascii_is_alnum(text).false_count:  # or there is nothing to take off
        text = _without_additions(text, places, table, column)
    text = pc.if_else(among(pc.utf8_lower(text), PLACEHOLDERS) & ~among(text, names), None, text)
    keys = pc.if_else(pc.match_substring_regex(text, CASELESS), pc.utf8_lower(text), text)
    return Ids(text, keys, places)


def _without_additions(text: pa.Array, places: np.ndarray, table: Table, column: str) -> pa.Array:
    text = pc.utf8_trim(pc.utf8_normalize(text, "NFC"), "\u200b\u200e\u200f\u202a\u202c\ufeff")
    text = pc.replace_substring_regex(text, GUARDED, r"\1\2")
    is_rounded = pc.match_substring_regex(text, ROUNDED).to_numpy(zero_copy_only=False)
    _refuse_rounded(table, column, np.append(is_rounded, False)[places])
    # One blank cell makes pandas write 187 as 187.0. Beside an id such as 187.1, it is a name.
    if pc.any(pc.match_substring_regex(text, r"^\d+[.,]0*[1-9]\d*$")).as_py():
        return text
    return pc.replace_substring_regex(text, r"^(-?\d+)[.,](00?|0{4,})$", r"\1")


def read_distinct_ids(table: Table, column: str, noun: str = "account") -> Ids:
    """The ids of a table with one row a party, in the order of its rows."""
    ids = read_ids(table, column)
    spellings, keys = ids.by_row(ids.spellings), ids.by_row(ids.keys)
    if keys.null_count:
        empty = keys.is_null().to_numpy(zero_copy_only=False)
        raise table.fault(column, empty, "is no id", "Give each row an id, or delete the row.")
    if len(keys.unique()) < len(keys):
        repeated = keys.to_pandas().duplicated().to_numpy()
        raise table.fault(column, repeated, "is a duplicate id", f"Keep one row for each {noun}.")
    return Ids(spellings, keys, np.arange(len(keys)))


def is_total(cell: object) -> bool:
    return bool(re.fullmatch(r"(?i)((grand ?)?totals?|sum):?", str(cell)))


def _refuse_rounded(table: Table, column: str, rounded: np.ndarray) -> None:
    if rounded.any():
        advice = "Export the ids as text (with pandas, read them with dtype=str)."
        raise table.fault(column, rounded, "is stored as a number and has lost digits", advice)
