"""`gfdnb course`."""

from pathlib import Path
from typing import Annotated

import typer

from gfdnb.lesson.sources import find_lessons
lazy from gfdnb.course.kit import build_course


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
