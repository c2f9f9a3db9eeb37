"""Find where a table starts among its first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gfdnb._utils.messages import listed, printable
from gfdnb.tables.table import Table, is_position, key

HEADER_ROWS = 100  # how far down the header may be
NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*")
COMMENT = re.compile(r"[#%](?!\w)")  # but #12 is an id
type Rows = Sequence[Sequence[str]]


class Start(NamedTuple):
    """A table's first row. Of several ways to read a file, the one with the greatest is right."""

    names_found: int
    regularity: float  # the share of the later rows that are as wide as this one
    row: int


def find_start(rows: Rows, required: Sequence[str]) -> Start:
    """The row with most of the `required` names, or else the first of the usual width."""
    wanted = {key(name) for name in required if not is_position(name)}
    found = [len(wanted & {key(cell) for cell in row}) for row in rows]
    filled = [place for place, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if any(found):
        start = max(filled, key=lambda place: (found[place], _width(rows[place]) > 1, -place))
    else:
        filled = [place for place in filled if not COMMENT.match(rows[place][0])] or filled
        widths = Counter(_width(rows[place]) for place in reversed(filled))
        usual = max(widths, key=widths.__getitem__, default=0)
        start = next((place for place in filled if _width(rows[place]) >= min(usual, 2)), 0)
    alike = [len(rows[place]) == len(rows[start]) for place in filled if place >= start]
    is_table = any(found) or (alike and len(rows[start]) > 1)
    return Start(max(found, default=0), sum(alike) / len(alike) if is_table else 0, start)


def has_header(rows: Rows, required: Sequence[str], table: Table) -> bool:
    """Whether the first of `rows` holds names, judged by how its cells look beside the others."""
    first = [cell.strip() for cell in rows[0]]
    rest = [row for row in rows[1:] if len(row) == len(first) and row != rows[0] and any(row)]
    below = [{_shape(row[place]) for row in rest} - {""} for place in range(len(first))]
    pairs = [(_shape(cell), shapes) for cell, shapes in zip(first, below, strict=True) if cell]
    n_like_data = sum(shape in shapes for shape, shapes in pairs)
    if not all(map(is_position, required)):
        if n_like_data == len(pairs) and any(shape == "9" for shape, _ in pairs):
            raise ValueError(
                f"{table.name} has no header: it starts with {listed(first, 5)}. Name its columns "
                "by position, as in --source 1 --target 2."
            )
        return True
    n_like_names = sum(
        "9" not in shape and all("9" in other for other in shapes)
        for shape, shapes in pairs
        if shapes
    )
    if list(filter(None, first)) == list(map(str, range(len(pairs)))):  # as pandas numbers columns
        if "0" in required or not all(cell.isdecimal() for row in rest for cell in row if cell):
            return True
        n_like_names = n_like_data * set(required).issubset(first)
    if rest and n_like_names == n_like_data:
        raise ValueError(
            f"The first row of {table.name}, {listed(first, 5)}, could be a header or data. "
            "Give the file a header of words, and name the columns by it."
        )
    return n_like_names > n_like_data


def column_names(header: Sequence[object], table: Table) -> list[str]:
    """Distinct names. As in pandas, the second column called Account is Account.1."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = typed = printable(cell).strip() or f"unnamed {place}"
        repeats = 0
        while name in names:
            name = f"{typed}.{(repeats := repeats + 1)}"
        if repeats:
            table.notes.append(f"{table.name} has {typed!r} twice, so column {place} is {name!r}.")
        names[name] = None
    return list(names)


def _width(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _shape(cell: str) -> str:
    """What cells of one column tend to share: A017 and A4 are both A9."""
    text = cell.strip()
    return "9" if NUMBER.fullmatch(text) else re.sub(r"(?i)[\da-f]{12,}|\d+", "9", text)
