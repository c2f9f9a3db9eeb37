"""`gfdnb score`: the options of `score_tables` on the command line."""

from pathlib import Path
from typing import Annotated, Any

import typer

lazy from gfdnb.scoring.api import score_tables


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def score(
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="[ACCOUNTS] PAYMENTS",
            help="CSV, TSV, Parquet or xlsx files. The payments alone are enough.",
        ),
    ],
    out: Annotated[Path, _option("FILE", "The ranked accounts: .csv, .tsv, .parquet or .xlsx.")],
    id: Annotated[str | None, _option("COLUMN", "The account's id.", "--id")] = None,
    source: Annotated[
        str | None, _option("COLUMN", "Who pays. A column may go by its position: 1, 2 and so on.")
    ] = None,
    target: Annotated[str | None, _option("COLUMN", "Who is paid.")] = None,
    amount: Annotated[str | None, _option("COLUMN", "How much is paid.")] = None,
    time: Annotated[str | None, _option("COLUMN", "When: dates, or numbered steps.")] = None,
    relation: Annotated[str | None, _option("COLUMN", "The kind of each payment.")] = None,
    ids: Annotated[
        str | None,
        _option("shared|separate", "Whether an id in --source and --target is one party, or two."),
    ] = None,
    rank: Annotated[
        str | None,
        _option("WHAT", "What to list: accounts (default), sources, targets or payments."),
    ] = None,
    payment_id: Annotated[str | None, _option("COLUMN", "Each payment's own id.")] = None,
    link: Annotated[
        list[str] | None, _option("COLUMN", "A device, card or address. Repeatable.")
    ] = None,
    delay: Annotated[str | None, _option("7d", "How long a label takes to arrive.")] = None,
    test_from: Annotated[str | None, _option("TIME", "Backtest on what follows this.")] = None,
    train_from: Annotated[str | None, _option("TIME", "Learn from no earlier payment.")] = None,
    label: Annotated[
        str | None, _option("COLUMN", "Known frauds: 0/1, true/false or yes/no; blank is unknown.")
    ] = None,
    labels: Annotated[
        list[Path] | None,
        _option("FILE", "A table with the --id and --label columns. Repeat it; a later one wins."),
    ] = None,
    verdicts: Annotated[
        Path | None, _option("FILE", "Reviews so far: the id, and a verdict of fraud or normal.")
    ] = None,
    fraud_value: Annotated[
        list[str] | None, _option("VALUE", "A label that means fraud. Repeat for several.")
    ] = None,
    normal_value: Annotated[
        list[str] | None, _option("VALUE", 'A label that means normal; "" stands for blank.')
    ] = None,
    unknown_value: Annotated[
        list[str] | None, _option("VALUE", "A label that means unknown.")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("COLUMN", "Leave a column out. Repeat for several.")
    ] = None,
    keep: Annotated[
        list[str] | None, _option("COLUMN", "Use a column that looks like an id or the label.")
    ] = None,
    category: Annotated[
        list[str] | None, _option("COLUMN", "Read a column as categories, even if it has numbers.")
    ] = None,
    decimal: Annotated[
        str | None, _option("point|comma", "The decimal mark, where 1,234 could be either.")
    ] = None,
    dates: Annotated[
        str | None, _option("day-first|month-first", "The order, where 01/02/2025 could be either.")
    ] = None,
    encoding: Annotated[
        str | None, _option("NAME", "The encoding of files that are not UTF-8, such as cp1252.")
    ] = None,
    detector: Annotated[
        str | None,
        _option("NAME", "stacked (default with labels), evidence (without), fused, huge or naast."),
    ] = None,
    budget: Annotated[int | None, _option("N", "How many alerts you can look into.")] = None,
    groups: Annotated[Path | None, _option("FILE", "Also write the suspicious groups.")] = None,
    report: Annotated[Path | None, _option("FILE", "Also write the report as a web page.")] = None,
    save: Annotated[Path | None, _option("FILE", "Save the fitted model.")] = None,
    model: Annotated[
        Path | None, _option("FILE", "Score with a saved model, which remembers its columns.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed.")] = 0,
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where to train.")] = "auto",
) -> None:
    """Rank the accounts in your own tables, most suspicious first, each with a reason."""
    options = {name: value for name, value in locals().items() if name != "tables"}
    if len(tables) > 2:
        raise ValueError(
            f"Give the accounts and the payments, not {len(tables)} tables: "
            f"{', '.join(map(str, tables))}. To name several columns, repeat the option."
        )
    result = score_tables(tables[0], tables[1] if len(tables) == 2 else None, **options)
    typer.echo(result.report)
    for path in filter(None, (out, groups, report, save)):
        typer.echo(f"Wrote {path}")
