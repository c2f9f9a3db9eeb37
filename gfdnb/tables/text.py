"""Read a delimited text file, packed or not. Every cell stays text until `values` reads it."""

import bz2
import csv
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import chardet
import duckdb

from gfdnb._utils.messages import listed, quoted
from gfdnb.tables import limits
from gfdnb.tables.header import HEADER_ROWS, find_start
from gfdnb.tables.table import Table

SEPARATORS = "\t;|, "  # where two fit equally well, the later one is more often part of a value
# Nothing is left to guess: a guessed comment sign or quote would swallow ids such as #12.
READ_CSV = """SELECT {wanted} FROM read_csv($path, auto_detect = false,
    columns = $columns, delim = $separator, header = false, quote = '"', escape = '"',
    new_line = '\\n', store_rejects = true, rejects_limit = 100)"""


def read_text(
    path: Path, required: Sequence[str], table: Table, choose: Callable
) -> dict[str, Any]:
    """The columns that `choose` picks, given the table's first rows."""
    text = _decoded(_unpacked(path), table).removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    top = text[: 1 << 22].split("\n")[:HEADER_ROWS]
    if not "".join(top).strip():
        raise ValueError(f"{path} is empty.")
    rows = {separator: [_split(line, separator) for line in top] for separator in SEPARATORS}
    starts = {separator: find_start(rows[separator], required) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: starts[separator][:2])
    first_rows = rows[separator][starts[separator].row :]
    chosen, n_header_rows = choose(first_rows)
    n_skipped = starts[separator].row + n_header_rows
    text = re.sub(r"\n[ \t]+(?=\n|$)", "\n", text[sum(len(line) + 1 for line in top[:n_skipped]) :])
    if separator == " ":  # any run of spaces parts two cells, unless it is in quotes
        text = re.sub(r'(?m)("[^"]*")|^ +| +$|( ) +', r"\1\2", text)
    table.semicolons = separator == ";"
    cells, rejects = _parsed(text, separator, len(first_rows[0]), list(chosen.values()), table)
    if rejects:
        line, content, cause = min(rejects)
        raise ValueError(
            f"{path}, line {line + n_skipped:,}: {quoted(content.strip())} does not fit the header "
            f"({cause}). Mend or delete the line; a value that holds the separator needs quotes."
        )
    return dict(zip(chosen, cells.columns, strict=True))


def _split(line: str, separator: str) -> list[str]:
    words = line.strip().removeprefix("# ") if separator == " " else line
    cells = next(csv.reader([words[:100_000]], delimiter=separator, skipinitialspace=True))
    return (
        [f"# {cells[0]}", *cells[1:]] if cells and separator == " " and line[:2] == "# " else cells
    )


def _parsed(text: str, separator: str, width: int, places: list[int], table: Table) -> Any:
    """The columns at `places`, and the lines that do not fit."""
    with TemporaryDirectory() as folder, duckdb.connect(config={"temp_directory": folder}) as db:
        (copy := Path(folder) / "table.csv").write_text(text, encoding="utf-8", newline="")
        columns = {f"c{place}": "VARCHAR" for place in range(width)}
        query = READ_CSV.format(wanted=", ".join(f"c{place}" for place in places))
        try:
            db.execute("SET enable_progress_bar = false")
            found = db.sql(
                query, params={"path": str(copy), "columns": columns, "separator": separator}
            )
            cells = found.to_arrow_table()
            return cells, db.sql(
                "SELECT line, csv_line, error_message FROM reject_errors"
            ).fetchall()
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(copy), table.name)
            raise ValueError(
                f"{table.name} cannot be read as a table: {cause} Look for a stray quote."
            ) from None


def _decoded(data: bytes, table: Table) -> str:
    options: dict[str, Any] = {
        "max_bytes": len(data) + 1,
        "encoding_era": chardet.EncodingEra.MODERN_WEB,
    }
    encoding = table.spelling.encoding or chardet.detect(data, **options)["encoding"] or "utf-8"
    if not table.spelling.encoding and not encoding.lower().startswith(("ascii", "utf")):
        table.notes.append(
            f"{table.name} is not UTF-8 and was read as {encoding}. "
            "If its accents look wrong, give --encoding."
        )
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise ValueError(
            f"{table.name} cannot be read as text ({error}). Save it as CSV in UTF-8, Parquet or "
            "xlsx, with the matching extension, or give its --encoding."
        ) from None


@contextmanager
def _open_zip(path: Path, mode: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if not re.search(r"(^|/)\.|/$|(?i:readme)", name)
        ]
        if len(names) != 1:
            raise ValueError(f"{path} should hold one table, but holds {listed(names) or 'none'}.")
        with archive.open(names[0]) as file:
            yield file


OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}
OPENERS[".zip"] = _open_zip


def _unpacked(path: Path) -> bytes:
    if path.suffix.lower() not in OPENERS:
        return path.read_bytes()
    parts, size = [], 0
    try:
        with OPENERS[path.suffix.lower()](path, "rb") as file:
            while part := file.read(1 << 26):
                parts.append(part)
                limits.require_file_size(size := size + len(part), f"{path}, unpacked,")
    except (
        *(OSError, EOFError, RuntimeError),
        *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile),
    ) as error:
        raise ValueError(f"{path} cannot be unpacked: {error}") from None
    return b"".join(parts)
