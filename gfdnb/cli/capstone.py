"""`gfdnb capstone`."""

from pathlib import Path
from typing import Annotated

import typer

lazy from gfdnb.course.capstone import deal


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
