"""A table in memory, and how its columns are named, found and blamed."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gfdnb._utils.messages import did_you_mean, listed, quoted


@dataclass(frozen=True)
class Spelling:
    """What the user says about files that could be read in two ways."""

    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise ValueError(f"--decimal is point or comma, not {self.decimal!r}.")
        if self.dates not in (None, "day-first", "month-first"):
            raise ValueError(f"--dates is day-first or month-first, not {self.dates!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"Unknown --encoding {self.encoding!r}. Try cp1252.") from None


@dataclass
class Table:
    """Columns of equal length. Text is trimmed, and an empty cell is null."""

    name: str
    header: list[str]  # every column of the source, read or not
    columns: dict[str, pa.Array]
    spelling: Spelling = Spelling()
    semicolons: bool = False  # a sign that the point may separate thousands
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def has(self, column: str) -> bool:
        return bool(_matches(column, self.header))

    def find(self, column: str) -> str:
        """The table's own name for `column`, which may also be a position, counted from 1."""
        matches = _matches(column, self.header)
        if len(matches) > 1:
            raise ValueError(
                f"In {self.name}, {column!r} could be {listed(matches)}. Spell it out."
            )
        if not matches:
            hint = did_you_mean(column, self.header)
            raise ValueError(
                f"{self.name} has no column {column!r}.{hint} Its columns are "
                f"{listed(self.header, 30)}."
            )
        return matches[0]

    def find_all(self, columns: Sequence[str]) -> list[str]:
        """`find` for each. A name that is given twice means its first and its second column."""
        found: list[str] = []
        for name in map(self.find, columns):
            if name in found and f"{name}.1" not in self.header:
                raise ValueError(f"One column of {self.name}, {name!r}, was given two parts.")
            found.append(f"{name}.1" if name in found else name)
        return found

    def keep_rows(self, rows: np.ndarray | pa.Array) -> None:
        self.columns = {name: cells.filter(rows) for name, cells in self.columns.items()}

    def fault(self, column: str, rows: np.ndarray, problem: str, advice: str) -> ValueError:
        """An error that names the table, the column and the first of the `rows` (a mask)."""
        row, count = int(rows.argmax()), int(rows.sum())
        value = self.columns[column][row].as_py()
        example = "an empty cell" if value is None else quoted(value)
        others = f" (and {count - 1:,} more)" if count > 1 else ""
        return ValueError(
            f"{self.name}, column {column!r}: {example} in data row {row + 1:,}{others} "
            f"{problem}. {advice}"
        )


def key(name: object) -> str:
    """What two spellings of a column's name share: "Account ID" is account_id."""
    return re.sub(r"^# (?=\w)|[\s_\-\"]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def _matches(column: str, header: list[str]) -> list[str]:
    """An exact name wins over another spelling, and that over a position."""
    if column in header:
        return [column]
    by_position = header[int(column) - 1 : int(column)] if is_position(column) else []
    return [name for name in header if key(name) == key(column)] or by_position


def is_position(column: str) -> bool:
    return column.isdecimal() and len(column) <= 4
