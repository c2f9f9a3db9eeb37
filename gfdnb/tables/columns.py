"""Decide what each column of the accounts is, and turn it into features."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb._utils.messages import quoted
from gfdnb.tables.dates import are_packed_dates, is_stand_in, read_dates
from gfdnb.tables.table import Table
from gfdnb.tables.values import Reading, is_text, read_booleans, read_numbers, read_words

READERS = {
    "boolean": (read_booleans, "true or false"),
    "date": (read_dates, "a date"),
    "number": (read_numbers, "a number"),
}
MAX_LEVELS = 32  # categories with a feature of their own
MAX_REMEMBERED = 1000  # categories whose frequency a model keeps
CODE_NAME = re.compile(r"(^|[\W_])(id|code|zip|zipcode|postcode|mcc|phone|iban)$", re.IGNORECASE)
MOMENT_NAME = re.compile(r"time|date|created|opened|_at$", re.IGNORECASE)  # seconds since 1970
ROW_NUMBER_NAME = re.compile(r"unnamed.*|index|row|__index_level_\d+__", re.IGNORECASE)


@dataclass
class Column:
    """How one column becomes features. A saved model keeps these, so later tables read alike."""

    name: str
    kind: str  # "number", "date", "boolean" or "category"
    derived: bool = False  # made from the payments
    fill: float = 0.0  # stands in for an empty cell
    flag_empty: bool = False
    shares: dict[str, float] = field(default_factory=dict)  # of each category, commonest first
    keeps_stand_ins: bool = False  # models of format 1 learnt from 9999-12-31 as a date

    @classmethod
    def learn(
        cls, name: str, kind: str, values: pd.Series, derived: bool = False, flag: bool = False
    ) -> Column:
        flag = flag and bool(values.isna().any())
        if kind != "category":
            fill = float(values.median()) if values.notna().any() else 0.0
            return cls(name, kind, derived, fill, flag)
        counts = values.value_counts(sort=False).sort_index()
        counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
        # A value that only one account has says nothing general, and a model should not hold it.
        shares = (counts[counts > 1].head(MAX_REMEMBERED) / len(values)).to_dict()
        return cls(name, kind, derived, 0.0, flag, shares)

    def to_json(self) -> dict[str, Any]:
        """With the shares as pairs, because JSON does not promise to keep an order."""
        return vars(self) | {"shares": [list(pair) for pair in self.shares.items()]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Column:
        return replace(cls(**saved), shares=dict(saved["shares"]))

    @property
    def features(self) -> list[str]:
        names = [self.name]
        if self.kind == "category":
            names = [f"{self.name} = {level}" for level in list(self.shares)[:MAX_LEVELS]]
            names += [f"{self.name} (how common)"] * self._has_rare_levels
        return names + [f"{self.name} (empty)"] * self.flag_empty

    def show(self, value: float) -> str:
        return str(np.datetime64(int(value // 1), "D")) if self.kind == "date" else number(value)

    def encode(self, values: pd.Series) -> np.ndarray:
        """(n, len(features)). A category that was never seen belongs to none, and is rare."""
        if self.kind != "category":
            parts = [values.fillna(self.fill)]
        else:
            parts = [values == level for level in list(self.shares)[:MAX_LEVELS]]
            if self._has_rare_levels:
                parts.append(values.map(self.shares).astype(float).fillna(0))
        parts += [values.isna()] * self.flag_empty
        return np.column_stack([part.to_numpy(np.float32) for part in parts])

    @property
    def _has_rare_levels(self) -> bool:
        return not 0 < len(self.shares) <= MAX_LEVELS


def number(value: float) -> str:
    """Whole from 100 up, and three digits below that."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:z.3g}"


def read_as(table: Table, column: str, kind: str) -> pd.Series:
    """A column whose kind is settled: a Categorical, or floats with NaN for the empty cells."""
    if kind == "category":
        return pd.Series(read_words(table, column))
    read, noun = READERS[kind]
    return pd.Series(read(table, column).checked(table, column, noun, "Correct or empty the cell."))


def without_stand_ins(kind: str, values: pd.Series) -> pd.Series:
    return values.mask(is_stand_in(values.to_numpy())) if kind == "date" else values


def infer(table: Table, column: str) -> tuple[str, pd.Series]:
    """A column's kind and values. A few stray cells among numbers or dates are an error."""
    cells = table.columns[column]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return "date", read_as(table, column, "date")
    if cells.type == pa.bool_():
        return "boolean", read_as(table, column, "boolean")
    advice = (
        f"Correct or empty the cell, read the column as words with --category {column!r}, "
        f"or leave it out with --exclude {column!r}."
    )
    for kind in ("number", "boolean", "date"):
        read, noun = READERS[kind]
        reading = read(table, column)
        if not _fits(kind, cells, reading):
            continue
        if _are_codes(column, cells, kind, reading.values, reading.stray):
            break
        return kind, pd.Series(reading.checked(table, column, noun, advice))
    return "category", read_as(table, column, "category")


def why_unusable(column: str, kind: str, values: pd.Series) -> str | None:
    """Why a model can learn nothing general from this column, or None if it can."""
    filled = values.dropna()
    n_distinct = filled.nunique()
    if not n_distinct:
        return "empty"
    if n_distinct == 1 and len(filled) == len(values):
        return "the same in every row"
    if kind == "category":
        levels = filled.cat.categories
        is_prose = np.mean([level.count(" ") for level in levels[:1000]]) >= 4
        if n_distinct > max(2, len(filled) / 2) or (is_prose and n_distinct > MAX_LEVELS):
            return f"{'free text' if is_prose else 'id-like'}, such as {quoted(levels[0])}"
    elif kind == "number" and n_distinct >= max(20, 0.95 * len(filled)) and (filled % 1 == 0).all():
        low, high = filled.min(), filled.max()
        counts_rows = high - low < 1.1 * n_distinct or ROW_NUMBER_NAME.fullmatch(column)
        is_reference = low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
        if counts_rows or (is_reference and not MOMENT_NAME.search(column)):
            return f"id-like, such as {low:.0f}"
    return None


def _fits(kind: str, cells: pa.Array, reading: Reading) -> bool:
    """Whether a column is meant to be of this kind, whatever its stray cells."""
    if kind == "boolean":
        return reading.share == 1  # yes, no and maybe are three categories
    if kind == "number" and are_packed_dates(reading.values):
        return False
    if reading.share >= 0.5:
        return True
    # A word or two may fill most of a column of numbers, as "unknown" does.
    n_values = len(np.unique(reading.values[~np.isnan(reading.values)]))
    return n_values >= 10 and len(cells.filter(reading.stray).unique()) <= 2


def _are_codes(
    column: str, cells: pa.Array, kind: str, values: np.ndarray, stray: np.ndarray
) -> bool:
    """Whether cells that look like numbers or dates only name things, as postcodes do."""
    has_code_name = CODE_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column))
    if kind == "date":
        return bool(has_code_name)
    if kind != "number" or (values[~np.isnan(values)] % 1 != 0).any():
        return False
    if has_code_name or not is_text(cells):
        return bool(has_code_name)
    has_leading_zeros = pc.any(pc.match_substring_regex(cells, r"^0\d{3,}$")).as_py()
    return has_leading_zeros or (stray.mean() > 0.1 and len(cells.filter(stray).unique()) > 20)
