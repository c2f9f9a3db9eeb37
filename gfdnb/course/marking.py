"""Score the capstone's alert lists against the teacher's answers."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb import metrics
from gfdnb._utils.messages import inert
from gfdnb._utils.paths import atomic_write
from gfdnb.data.simulator.population import KINDS
from gfdnb.tables.files import read_table
from gfdnb.tables.ids import read_ids
from gfdnb.tables.table import Spelling, Table
from gfdnb.tables.values import read_numbers

ID = "account_id"


def mark_all(
    folder: Path, handins: Sequence[Path], encoding: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each hand-in that can be marked, and a message for each that cannot."""
    answers = {_folded(path.stem): path for path in (folder / "answers").glob("*.csv")}
    if not answers:
        raise ValueError(f"{folder} has no answers/. Name the folder that `gfdnb capstone` wrote.")
    spelling, rows, faults = Spelling(encoding=encoding), [], []
    for path in handins:
        try:
            rows.append(_mark(read_table(path, "alerts", [ID], spelling), answers))
        except (ValueError, OSError) as error:
            faults.append(str(error))
    return pd.DataFrame(rows), faults


def save_marks(marks: pd.DataFrame, out: Path) -> None:
    """Write CSV, but never over anything other than earlier marks."""
    header = ",".join(marks.columns).encode()
    if out.exists() and not out.read_bytes().startswith(header):
        raise ValueError(f"{out} exists and holds something else. Choose another file for --out.")
    with atomic_write(out) as draft:
        marks.assign(file=marks.file.map(inert)).to_csv(draft, index=False)  # students name files


def _mark(table: Table, answers: dict[str, Path]) -> dict[str, Any]:
    column = table.find(ID)
    cells = read_ids(table, column)
    ids = pd.Series(cells.by_row(cells.spellings).to_pylist()).fillna("").map(_folded)
    owners = ids.str.rpartition("_")[0]
    if not (in_class := owners.isin(answers)).any():
        advice = "Use the ids in accounts.csv, and the capstone folder of the student's class."
        raise table.fault(column, ~in_class.to_numpy(), "is no account of this class", advice)
    key = answers[owners[in_class].mode()[0]]
    truth = pd.read_csv(key)
    truth.index = truth[ID].map(_folded)
    for rows, problem, advice in [
        (~ids.isin(truth.index), f"is no account of {key.stem}", "Mend or delete the row."),
        (ids.duplicated(), "is listed twice", "List each account once."),
    ]:
        if rows.any():
            raise table.fault(column, rows.to_numpy(), problem, advice)
    _check_order(table)

    hidden = truth[~truth.reviewed]
    budget = int(hidden.is_fraud.sum())
    ranked = ids[ids.isin(hidden.index)]
    alerts = hidden.loc[ranked.iloc[:budget]]
    caught = int(alerts.is_fraud.sum())
    return {
        "student": key.stem,
        "file": table.name,
        "alerts": len(alerts),
        "caught": caught,
        "frauds": budget,
        "recall": caught / budget,
        "halo_recall": metrics.at_budget(hidden.is_fraud, hidden.halo, budget)[1],
        "chance": budget / len(hidden),
        **{
            f"{kind}_caught": f"{(alerts.kind == kind).sum()} of {(hidden.kind == kind).sum()}"
            for kind in KINDS[1:]
        },
    }


def _folded(text: str) -> str:
    """The same for either letter case, and for either way of storing an accent."""
    return unicodedata.normalize("NFC", text).casefold()


def _check_order(table: Table) -> None:
    """The rows' order is the ranking. Refuse a rank, or else a score, that says otherwise."""
    for name, direction in (("rank", 1), ("score", -1)):
        if not table.has(name):
            continue
        column = table.find(name)
        values = direction * read_numbers(table, column).values
        if (backwards := values < np.fmax.accumulate(values)).any():
            advice = "Sort the rows with the most suspicious first, or delete this column."
            raise table.fault(column, backwards, "is out of order", advice)
        return
