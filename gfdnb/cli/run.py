"""`gfdnb run`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from gfdnb.course.runs import CELL_TIMEOUT, run_lessons
from gfdnb.lesson.sources import Source, find_lessons


class WithPairs(TyperCommand):
    """Reads papermill's ``-p NAME VALUE``: typer has no repeatable option of two words."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, joined = iter(args), []
        for word in words:
            if word in ("-p", "--parameter"):
                pair = next(words, "")
                if "=" not in pair and (value := next(words, None)) is not None:
                    pair = f"{pair}={value}"
                joined += [word, pair]
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def run(
    lessons: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LESSON]...",
            help="A number (04), a range (01-04), a name (huge) or a notebook's path. "
            "Default: every lesson.",
        ),
    ] = None,
    profile: Annotated[
        str,
        typer.Option(
            metavar="demo|paper",
            help="demo: the simulated graph, offline. paper: real graphs, the papers' settings.",
        ),
    ] = "demo",
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            "-p",
            "--parameter",
            metavar="NAME VALUE",
            help="Set a parameter in the lessons that have it, such as -p dataset amazon or "
            "-p seeds [0,1]. Repeat for several.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: a new one under outputs/."),
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Replace notebooks in --out that are paper results, or no run's."
        ),
    ] = False,
    timeout: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="The time limit of each cell.")
    ] = CELL_TIMEOUT,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Lessons to run at a time. Default: one, or up to four of a demo without -p.",
        ),
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="List the lessons and their parameters; run nothing.")
    ] = False,
) -> None:
    """Execute lessons through papermill into a run folder."""
    sources = find_lessons(lessons or ())
    if listing:
        typer.echo("\n\n".join(map(_describe, sources)))
        return
    given = {}
    for pair in parameter or ():
        name, separator, value = pair.partition("=")
        if not separator:
            raise ValueError(f"-p needs a name and a value, as in -p epochs 100; got -p {pair}")
        given[name.replace("-", "_")] = value
    records = run_lessons(sources, profile, given, out, timeout, overwrite, typer.echo, jobs)
    if any(record["error"] for record in records.values()):
        raise typer.Exit(1)


def _describe(source: Source) -> str:
    lines = [f"{source.name}: {source.title.removeprefix(source.name[:2] + '. ')}"]
    paper = source.profiles.get("paper", {})
    for name, parameter in source.parameters.items():
        line = f"    {name} = {parameter.default!r}"
        if paper.get(name, parameter.default) != parameter.default:
            line += f"  (paper: {paper[name]!r})"
        lines.append(f"{line}  # {parameter.comment}" if parameter.comment else line)
    return "\n".join(lines)
