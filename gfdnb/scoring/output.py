"""Write the results: whole or not at all, never over an input, and with text kept as text."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell

from gfdnb._utils.messages import inert, printable

FORMATS = (".csv", ".tsv", ".parquet", ".xlsx")
SHEET_ROWS = 1_048_575  # below the header
CELL_LENGTH = 32_767


def check_targets(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, what could not be written or would destroy something."""
    taken = dict.fromkeys(inputs, "an input")
    for target in targets:
        for other, part in taken.items():
            both_exist = target.exists() and other.exists()
            if target.resolve() == other.resolve() or (both_exist and target.samefile(other)):
                raise ValueError(f"{target} is also {part}. Choose another name for this output.")
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} is a folder or a device. Give the name of a file to write.")
        if not (folder := next(up for up in target.absolute().parents if up.exists())).is_dir():
            raise ValueError(f"{target} cannot be written, because {folder} is not a folder.")
        taken[target] = "another output"


def check_format(path: Path, n_rows: int = 0) -> None:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"The name of {path} must end in one of {', '.join(FORMATS)}.")
    if path.suffix.lower() == ".xlsx" and n_rows > SHEET_ROWS:
        raise ValueError(f"A sheet holds {SHEET_ROWS:,} rows, not {n_rows:,}. Write .csv instead.")


def write_groups(groups: pd.DataFrame, path: Path) -> None:
    """Parquet keeps each group's members as a list. In text, they are a row of CSV with spaces."""
    table = groups.reset_index()
    if path.suffix.lower() != ".parquet":
        table["members"] = table.members.map(lambda ids: " ".join(map(_one_word, ids)))
        if path.suffix.lower() == ".xlsx" and (table.members.map(len) > CELL_LENGTH).any():
            raise ValueError("A group has too many members for a sheet's cell. Write .csv instead.")
    write_table(table, path, "groups")


def _one_word(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search(r'[\s"]', text) else text


def write_table(table: pd.DataFrame, path: Path, title: str) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        table.to_parquet(path, index=False)
    elif suffix == ".xlsx":
        _write_sheet(table, path, title)
    else:
        safe = table.apply(lambda c: c if c.dtype.kind in "biufM" else _inert(c))
        options = {"sep": "\t" if suffix == ".tsv" else ",", "lineterminator": "\n"}
        safe.rename(columns=inert).to_csv(path, index=False, **options)


def _inert(cells: pd.Series) -> pd.Series:
    suspects = cells.astype(str).str.match(r"\W")  # quick, and few cells are left to look at
    return cells.mask(suspects, cells[suspects].map(inert)) if suspects.any() else cells


def _write_sheet(table: pd.DataFrame, path: Path, title: str) -> None:
    """Text goes into text cells, where 0123 keeps its zero and =1+1 is no formula."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, printable(value))
        text.data_type, text.number_format = "s", "@"
        return text

    sheet.append([cell(name) for name in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
