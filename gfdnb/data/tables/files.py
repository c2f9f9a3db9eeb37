"""Read CSV, TSV, Parquet, xlsx or a DataFrame into a `Table`.

Libraries work out the encoding and the dialect. The header is the row that holds the columns
which the user named, so a title above it does no harm. Text stays text until `values` reads it.
"""

import gzip
import re
from collections.abc import Callable, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import charset_normalizer
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from gfdnb.data.tables import limits
from gfdnb.data.tables.table import Spelling, Table, find, key, printable, quoted

type Source = str | PathLike[str] | pd.DataFrame
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
HEADER_ROWS = 100  # how far down the header may be
# Only the separator is left open: a guessed comment sign or quote would swallow ids such as #12.
READ_CSV = """FROM read_csv($path, header = true, skip = 0, all_varchar = true, quote = '"',
    escape = '"', comment = '', store_rejects = true, rejects_limit = 100)"""


def read_table(
    source: Source,
    role: str,
    required: Sequence[str],
    spelling: Spelling = Spelling(),  # noqa: B008 (it is frozen)
    *,
    only_required: bool = False,
    max_rows: int = limits.MAX_ACCOUNTS,
) -> Table:
    """Read `source`, which must have the `required` columns. `role` names a DataFrame in errors."""
    is_frame = isinstance(source, pd.DataFrame)
    if not is_frame and not isinstance(source, str | PathLike):
        raise TypeError(f"The {role} must be a path or a DataFrame, not {type(source).__name__}.")
    table = Table(f"The {role} table" if is_frame else str(source), [], {}, spelling)

    def choose(header: Sequence[object], n_rows: int = 0) -> dict[str, int]:
        """Check what is known before the cells are read, and give the positions to read."""
        limits.require_at_most(n_rows, max_rows, "rows", table.name)
        names = [printable(name).strip() for name in header]
        table.header = [name or f"unnamed {place}" for place, name in enumerate(names, 1)]
        wanted = [find(name, table.header, table.name) for name in required]
        if not only_required:
            limits.require_at_most(len(names), limits.MAX_FEATURES, "columns", table.name)
            wanted = [find(name, table.header, table.name) for name in table.header]
        return {name: table.header.index(name) for name in wanted}

    if isinstance(source, pd.DataFrame):
        columns = _read_frame(source, choose)
    else:
        path = _checked_path(source)
        if path.suffix.lower() in (".parquet", ".pq"):
            columns = _read_parquet(path, choose)
        elif path.suffix.lower() in WORKBOOKS:
            columns = _read_workbook(path, choose, required, table)
        else:
            columns = _read_text(path, choose, required, table)
    table.columns = _without_blank_rows({name: _tidy(cells) for name, cells in columns.items()})
    if not len(table):
        raise ValueError(f"{table.name} has a header but no rows.")
    limits.require_at_most(len(table), max_rows, "rows", table.name)
    return table


def _checked_path(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"{source} is not a file." if path.exists() else f"No file {path}.")
    size = path.stat().st_size
    if not size:
        raise ValueError(f"{source} is empty.")
    limits.require_at_most(size, limits.MAX_FILE_BYTES, "bytes", str(source))
    limits.require_free(3 * size, f"Reading {source}")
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
            cells = file.read([names[place] for place in chosen.values()])
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    return {name: cells[names[place]] for name, place in chosen.items()}


def _read_workbook(
    path: Path, choose: Callable, required: Sequence[str], table: Table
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
    fits = {
        name: _header_row(sheet.to_python(nrows=HEADER_ROWS), required)
        for name, sheet in sheets.items()
    }
    sheet = max(fits, key=lambda name: fits[name][0])
    rows = sheets[sheet].to_python()[fits[sheet][1] :]
    if not rows:
        raise ValueError(f"{path} is empty.")
    if sum(found == len(required) for found, _ in fits.values()) > 1:
        table.notes.append(f"Several sheets of {path} have the columns; {quoted(sheet)} was read.")
    return {
        name: _from_cells([None if row[place] == "" else row[place] for row in rows[1:]])
        for name, place in choose(rows[0]).items()
    }


def _read_text(
    path: Path, choose: Callable, required: Sequence[str], table: Table
) -> dict[str, Any]:
    with TemporaryDirectory() as folder, duckdb.connect(config={"temp_directory": folder}) as db:
        db.execute("SET enable_progress_bar = false")
        copy = Path(folder) / "table.csv"
        n_skipped, header = _copy_as_utf8(path, copy, required, table)
        try:
            query = READ_CSV.replace("$path", "'" + str(copy).replace("'", "''") + "'")
            rows = db.sql(query)
            if len(rows.columns) == 1 < len(_cells(header)):
                raise duckdb.InvalidInputException("Its lines cannot be split into columns.")
            # DuckDB makes up names for blank and repeated ones. Undo that, to report them.
            names = [
                name if name in header else re.sub(r"^column\d+$|_\d+$", "", name)
                for name in rows.columns
            ]
            chosen = choose(names)
            cells = pa.table(rows.select(", ".join(f"#{place + 1}" for place in chosen.values())))
            rejects = db.sql("SELECT line, csv_line, error_message FROM reject_errors").fetchall()
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(copy), str(path))
            raise ValueError(
                f"{path} cannot be read as a table: {cause} Look for a stray quote."
            ) from None
    if rejects:
        line, text, cause = min(rejects)
        raise ValueError(
            f"{path}, line {line + n_skipped:,}: {quoted(text.strip())} does not fit the header "
            f"({cause}). Mend or delete the line; a value that holds the separator needs quotes."
        )
    table.semicolons = ";" in header
    return dict(zip(chosen, cells.columns, strict=True))


def _copy_as_utf8(path: Path, copy: Path, required: Sequence[str], table: Table) -> tuple[int, str]:
    """Copy from the header on, with one kind of line end. Gives the header's place and text."""
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open

    def write(encoding: str) -> tuple[int, str]:
        with opener(path, "rt", encoding=encoding) as lines, copy.open("w", encoding="utf-8") as to:
            top = [line.lstrip("\ufeff") for line in islice(lines, HEADER_ROWS)]
            if not "".join(top).strip():
                raise ValueError(f"{path} is empty.")
            start = _header_row([_cells(line) for line in top], required)[1]
            for part in (top[start:], lines):
                to.writelines("\n" if line.isspace() else line for line in part)
        return start, top[start]

    try:
        try:
            return write(table.spelling.encoding or "utf-8")
        except UnicodeDecodeError:
            with opener(path, "rb") as stream:
                guess = charset_normalizer.from_fp(stream).best()
            if table.spelling.encoding or guess is None:
                raise
            table.notes.append(
                f"{path} is not UTF-8 and was read as {guess.encoding}. "
                "If its accents look wrong, give --encoding."
            )
            return write(guess.encoding)
    except (UnicodeError, EOFError, gzip.BadGzipFile) as error:
        raise ValueError(
            f"{path} cannot be read as text ({error}). Save it as CSV in UTF-8, Parquet or xlsx, "
            "with the matching extension, or give its --encoding."
        ) from None


def _cells(line: str) -> list[str]:
    return re.split(r"[,;\t|]", line)


def _header_row(rows: Sequence[Sequence[object]], required: Sequence[str]) -> tuple[int, int]:
    """The number of `required` names in the row that has most of them, and that row's place."""
    wanted = set(map(key, required))
    found = [len(wanted & set(map(key, row))) for row in rows]
    if not any(found):  # the error for a missing column will list the first full row
        return 0, next((place for place, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    return max(found), found.index(max(found))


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


def _without_blank_rows(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    if not all(cells.null_count for cells in columns.values()):
        return columns
    filled = pa.scalar(False)
    for cells in columns.values():
        filled = pc.or_(filled, cells.is_valid())
    return {name: cells.filter(filled) for name, cells in columns.items()}
