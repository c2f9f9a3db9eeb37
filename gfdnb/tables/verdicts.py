"""Read what investigators have decided so far."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gfdnb._utils.messages import quoted
from gfdnb.graph import FRAUD, NORMAL
from gfdnb.tables.files import Source, read_table
from gfdnb.tables.ids import read_ids
from gfdnb.tables.network import Network
from gfdnb.tables.parties import SOURCE, TARGET, in_listed_case, on_side
from gfdnb.tables.table import Table, key
from gfdnb.tables.values import FALSE, TRUE, as_text, read_numbers, read_words

WORDS = dict.fromkeys(("fraud", *TRUE), FRAUD) | dict.fromkeys(("normal", *FALSE), NORMAL)


def read_verdicts(source: Source, network: Network) -> pd.DataFrame:
    """The last verdict on each party, by its number, with its round. A blank is no verdict."""
    wanted = [network.id_name, "verdict"]
    table = read_table(source, "verdicts", wanted, network.schema.spelling, may_be_empty=True)
    id_name, name = table.find_all(wanted)

    def refuse(column: str, rows: np.ndarray, problem: str) -> None:
        if rows.any():
            cell = table.columns[column][int(rows.argmax())].as_py()
            what = "An empty cell" if cell is None else quoted(cell)
            more = f" Lines like it: {rows.sum() - 1:,} more." * bool(rows.sum() > 1)
            line = _line_of(int(rows.argmax()), table, source)
            raise ValueError(f"{table.name}, line {line:,}: {what} {problem}{more}")

    words = pd.Series(read_words(table, name)).astype(object)
    is_given = words.notna().to_numpy()
    refuse(name, is_given & ~words.isin(WORDS).to_numpy(), "is no verdict. Write fraud or normal.")
    as_payer, as_payee = _parties(table, id_name, network)
    party = np.maximum(as_payer, as_payee)
    refuse(id_name, is_given & (party < 0), "is no id of these tables. Correct or delete the line.")
    roles = network.schema.roles
    sides = f"{roles.source} or {roles.target}"
    is_both = is_given & (as_payer >= 0) & (as_payee >= 0)
    refuse(id_name, is_both, f"names two parties. Add a column side that says {sides}.")
    rounds = np.ones(len(table))
    if table.has("round"):
        reading = read_numbers(table, column := table.find("round"))
        refuse(column, reading.stray | (reading.values % 1 > 0), "is no round. Write 1, 2, 3.")
        rounds = pd.Series(reading.values).ffill().fillna(1).to_numpy()
    found = pd.DataFrame({"verdict": words.map(WORDS).to_numpy(), "round": rounds}, party)[is_given]
    found = found.astype(int).sort_values("round", kind="stable")
    return found[~found.index.duplicated("last")]


def _parties(table: Table, column: str, network: Network) -> np.ndarray:
    """Each row's party among the payers and among the payees, or -1. Shared ids are all payers."""
    parties, roles = network.parties, network.schema.roles
    typed, ids = as_text(table.columns[column]), read_ids(table, column)
    found = np.full((2, len(table)), -1)
    for row, side in enumerate((SOURCE, TARGET) if roles.ids == "separate" else ("",)):
        own = in_listed_case(on_side(ids, side), parties.keys, table)
        # An id as the alerts spell it comes first: alone in a file, 187.0 would pass for 187.
        spelt = pc.if_else(parties.is_target == (side == TARGET), parties.spellings, None)
        exact, unguarded = (
            pc.index_in(cells, spelt, skip_nulls=True)
            for cells in (typed, pc.replace_substring_regex(typed, "^'", ""))
        )
        numbers = parties.numbers(own)
        found[row] = pc.coalesce(exact, pa.array(numbers, mask=numbers < 0), unguarded).fill_null(
            -1
        )
    if roles.ids == "separate":
        named = [roles.rank] * len(table)
        if table.has("side"):
            named = as_text(table.columns[table.find("side")]).to_pylist()
        for row, other in enumerate(((roles.target, "targets"), (roles.source, "sources"))):
            found[row, np.isin([key(side) for side in named], [key(word) for word in other])] = -1
    return found


def _line_of(row: int, table: Table, source: Source) -> int:
    """Counted from the end, since a text file may have a title, and blank lines anywhere."""
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() in (
        ".csv",
        ".tsv",
        ".txt",
    ):
        lines = Path(source).expanduser().read_bytes().splitlines()
        filled = [at for at, line in enumerate(lines, 1) if line.strip(b' \t,;|"\0')]
        return filled[max(row - len(table), -len(filled))]
    return row + 2
