"""`gfdnb course`, `gfdnb capstone` and `gfdnb mark`."""

from pathlib import Path
from typing import Annotated

import typer

from gfdnb.runner.sources import find_lessons
lazy from gfdnb.course.capstone import deal
lazy from gfdnb.course.kit import build_course
lazy from gfdnb.course.marking import mark_all, save_marks


def course(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to build the course.")],
    lessons: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LESSON]...", help="As for `gfdnb run`. Default: every lesson."),
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The run folder that the book shows. Default: outputs/paper."
        ),
    ] = None,
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Show the answers to the exercises in the book.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files in --out that someone has edited.")
    ] = False,
) -> None:
    """Build student copies, instructor copies and an offline book."""
    build_course(find_lessons(lessons or ()), out, run, solutions, overwrite, typer.echo)


def capstone(
    students: Annotated[
        list[str], typer.Argument(metavar="STUDENT...", help="A name or a number for each.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put students/ and answers/.")],
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Whoever knows it can work out the answers. Default: a random one."
        ),
    ] = None,
    accounts: Annotated[
        int | None, typer.Option(metavar="N", help="Accounts in each graph. Default: 3000.")
    ] = None,
    reviewed: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share that comes with a label. Default: 0.2."),
    ] = None,
) -> None:
    """Give each student a simulated payment network of their own."""
    new = deal(students, out, seed=seed, accounts=accounts, reviewed=reviewed)
    for student in students:
        typer.echo(f"{'Wrote' if student in new else 'Kept'} {out / 'students' / student}")
    typer.echo(f"Give each student their own folder. Keep {out / 'answers'} to yourself.")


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
