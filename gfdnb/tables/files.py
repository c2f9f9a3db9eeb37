"""Read a text file, Parquet, a workbook or a DataFrame into a `Table`."""

from collections.abc import Callable, Sequence
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from gfdnb._utils.messages import counted, quoted
from gfdnb._utils.threads import in_threads
from gfdnb.tables import limits
from gfdnb.tables.header import HEADER_ROWS, Rows, column_names, find_start, has_header
from gfdnb.tables.table import Spelling, Table
lazy from gfdnb.tables.text import read_text

type Source = str | PathLike[str] | pd.DataFrame
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_table(
    source: Source,
    role: str,
    required: Sequence[str],
    spelling: Spelling = Spelling(),  # noqa: B008 (it is frozen)
    *,
    only_required: bool = False,
    max_rows: int = limits.MAX_ACCOUNTS,
    may_be_empty: bool = False,
) -> Table:
    """Read `source`, which must have the `required` columns. `role` names a DataFrame in errors."""
    is_frame = isinstance(source, pd.DataFrame)
    if not is_frame and not isinstance(source, str | PathLike):
        raise TypeError(f"The {role} must be a path or a DataFrame, not {type(source).__name__}.")
    table = Table(f"The {role} table" if is_frame else str(source), [], {}, spelling)

    def choose(header: Sequence[object], n_rows: int = 0) -> dict[str, int]:
        """Check what is known before the cells are read, and give the positions to read."""
        limits.require_at_most(n_rows, max_rows, "rows", table.name)
        table.header = column_names(header, table)
        wanted = table.find_all(required)
        if not only_required:
            limits.require_at_most(len(header), limits.MAX_FEATURES, "columns", table.name)
        return {
            name: table.header.index(name) for name in (wanted if only_required else table.header)
        }

    def choose_by_rows(rows: Rows) -> tuple[dict[str, int], int]:
        """`choose` for a file that may have no header. Also gives how many rows that takes."""
        if has_header(rows, required, table):
            return choose(rows[0]), 1
        table.notes.append(f"{table.name} has no header, so its columns go by position.")
        return choose(range(1, len(rows[0]) + 1)), 0

    if isinstance(source, pd.DataFrame):
        columns = _read_frame(source, choose)
    elif (path := _checked_path(source)).suffix.lower() in (".parquet", ".pq"):
        columns = _read_parquet(path, choose)
    elif path.suffix.lower() in WORKBOOKS:
        columns = _read_workbook(path, required, table, choose_by_rows)
    else:
        columns = read_text(path, required, table, choose_by_rows)
    table.columns = dict(zip(columns, in_threads(_tidy, columns.values()), strict=True))
    del columns
    _drop_rows_without_data(table)
    if not len(table) and not may_be_empty:
        raise ValueError(f"{table.name} has a header but no rows.")
    limits.require_at_most(len(table), max_rows, "rows", table.name)
    return table


def _checked_path(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{source} is not a file." if path.exists() else f"No file {path}.")
    if not path.stat().st_size:
        raise ValueError(f"{source} is empty.")
    limits.require_file_size(path.stat().st_size, str(source))
    return path


def _read_frame(frame: pd.DataFrame, choose: Callable) -> dict[str, Any]:
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    chosen = choose(list(frame.columns), len(frame))
    return {name: _from_cells(frame.iloc[:, place]) for name, place in chosen.items()}


def _read_parquet(path: Path, choose: Callable) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            file = pq.ParquetFile(stream)
            names = file.schema_arrow.names
            chosen = choose(names, file.metadata.num_rows)
            has_twins = len(set(names)) < len(names)  # then only positions tell columns apart
            cells = file.read(None if has_twins else [names[place] for place in chosen.values()])
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    return {name: cells[place if has_twins else names[place]] for name, place in chosen.items()}


def _read_workbook(
    path: Path, required: Sequence[str], table: Table, choose: Callable
) -> dict[str, Any]:
    """The first sheet that has the required columns. So one workbook can hold every table."""
    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from None
    tops = {
        name: [[_as_text(cell) or "" for cell in row] for row in sheet.to_python(nrows=HEADER_ROWS)]
        for name, sheet in sheets.items()
    }
    starts = {name: find_start(rows, required) for name, rows in tops.items()}
    sheet = max(starts, key=lambda name: starts[name][:2])
    if not tops[sheet]:
        raise ValueError(f"{path} is empty.")
    if sum(start[:2] == starts[sheet][:2] for start in starts.values()) > 1:
        table.notes.append(f"Several sheets of {path} have the columns; {quoted(sheet)} was read.")
    chosen, n_header_rows = choose(tops[sheet][starts[sheet].row :])
    rows = sheets[sheet].to_python()[starts[sheet].row + n_header_rows :]
    return {
        name: _from_cells([None if row[place] == "" else row[place] for row in rows])
        for name, place in chosen.items()
    }


def _from_cells(cells: Any) -> Any:
    """Cells of one type keep it. A mixture, such as numbers and words, becomes text."""
    if isinstance(cells, list) or cells.dtype == object:
        cells = [None if pd.isna(cell) is True else cell for cell in cells]
        kinds = {type(cell) for cell in cells} - {type(None)}
        if len(kinds) > 1 and kinds != {int, float}:
            return pa.array(map(_as_text, cells), pa.large_string())
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return pa.array(map(_as_text, cells), pa.large_string())


def _as_text(cell: object) -> str | None:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))  # a workbook stores 123 as 123.0
    return None if cell is None else str(cell)


def _tidy(cells: Any) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    elif pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _drop_rows_without_data(table: Table) -> None:
    """Blank rows, and the header again, where files were joined end to end."""
    columns = table.columns
    if all(cells.null_count for cells in columns.values()):
        table.keep_rows(reduce(pc.or_, (cells.is_valid() for cells in columns.values())))
    named = {name: cells for name, cells in table.columns.items() if name[:8] != "unnamed "}
    if len(named) > 1 and all(cells.type == pa.large_string() for cells in named.values()):
        repeats = (
            pc.is_in(cells, pa.array([name, name.removesuffix(".1"), f"\ufeff{name}"]))
            for name, cells in named.items()
        )
        is_header = reduce(pc.and_, repeats)
        if is_header.true_count and not any(map(str.isdecimal, named)):
            table.notes.append(
                f"{table.name} repeats its header in {counted(is_header.true_count, 'row')}."
            )
            table.keep_rows(pc.invert(is_header))
