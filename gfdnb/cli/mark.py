"""`gfdnb mark`."""

from pathlib import Path
from typing import Annotated

import typer

lazy from gfdnb.course.marking import mark_all, save_marks


def mark(
    folder: Annotated[
        Path, typer.Argument(metavar="CAPSTONE", help="The folder that `gfdnb capstone` wrote.")
    ],
    handins: Annotated[
        list[Path],
        typer.Argument(metavar="ALERTS...", help="Alert lists: CSV, TSV, Parquet or xlsx."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the marks as CSV.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The encoding of files that are not UTF-8."),
    ] = None,
) -> None:
    """Score the alert lists that students hand in for the capstone."""
    marks, faults = mark_all(folder, handins, encoding)
    if len(marks):
        typer.echo(marks.to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
        if out:
            save_marks(marks, out)
    for fault in faults:
        typer.echo(f"Error: {fault}", err=True)
    if faults:
        raise typer.Exit(1)
