"""A table in memory, and how its columns are named, found and blamed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pyarrow as pa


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
        return key(column) in map(key, self.header)

    def find(self, column: str) -> str:
        """The table's own spelling of `column`."""
        return find(column, self.header, self.name)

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
    return re.sub(r"[\s_\-\"]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def find(column: str, header: list[str], table: str) -> str:
    matches = [name for name in header if key(name) == key(column)]
    if len(matches) > 1:
        raise ValueError(f"{table} has the same column twice: {listed(matches)}. Rename one.")
    if not matches:
        nearest = get_close_matches(str(column), header, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(
            f"{table} has no column {column!r}.{hint} Its columns are {listed(header, 30)}."
        )
    return matches[0]


def printable(text: object) -> str:
    """`text` on one line, without the control characters that would steer a terminal."""
    line = str(text)
    if not line.isprintable():
        line = "".join(char if char.isprintable() else " " for char in line)
    return line


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(values: Iterable[object], limit: int = 10) -> str:
    items = list(values)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + rest


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"
