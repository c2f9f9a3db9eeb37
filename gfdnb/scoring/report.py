"""What a run says about itself, as text for a terminal or as a page."""

import textwrap
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from gfdnb.data.tables.leaks import frauds_given_away
from gfdnb.data.tables.network import Network
from gfdnb.data.tables.table import counted, listed, printable
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.metrics import NAMES

N_COLUMNS = 8
N_ALERTS = {"text": 5, "page": 30}
SUSPECT = 0.2  # a column that alone gives away this share of the frauds gets a warning
STRUCTURE = {
    "degree": "number of counterparties",
    "neighbor_degree": "how busy the counterparties are",
    "ring": "tight groups of look-alikes",
    "heterophily": "overall likeness to counterparties",
    "fraud_neighbors": "links to known frauds",
    "suspects_nearby": "suspicious accounts nearby",
}
STYLE = (
    ".gfdnb-report { font-family: sans-serif; max-width: 64em; line-height: 1.4 }"
    ".gfdnb-report table { border-collapse: collapse; table-layout: auto; margin-left: 0 }"
    ".gfdnb-report th, .gfdnb-report td { border-bottom: 1px solid #ccc; padding: .3em .8em;"
    " text-align: left !important; vertical-align: top; max-width: none }"
)
type Block = str | pd.DataFrame


@dataclass(repr=False)
class Report:
    """Titled sections of sentences and tables. ``print`` it, or show it in a notebook."""

    sections: dict[str, list[Block]]
    leads: pd.DataFrame  # the first accounts to look at
    leads_title: str

    def __str__(self) -> str:
        lines = []
        for title, blocks in self.sections.items():
            lines += ["", title]
            for block in blocks:
                lines.append(_wrapped(block) if isinstance(block, str) else _aligned(block))
        lines += ["", self.leads_title]
        for account, score, rank, *_, reason in self.leads.head(N_ALERTS["text"]).to_numpy():
            lines.append(_wrapped(f"{rank}. {account} (score {score:.3f}): {reason}"))
        return "\n".join(lines[1:])

    __repr__ = __str__

    def page(self) -> str:
        """A web page that needs no other file."""
        head = '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>Alerts</title>'
        return f"{head}\n<h1>Alerts</h1>\n{self._repr_html_()}\n</html>\n"

    def _repr_html_(self) -> str:
        leads = self.leads.head(N_ALERTS["page"]).dropna(axis=1, how="all").round({"score": 3})
        # The two ignore classes keep Jupyter from reading $5 and $6 as a formula.
        parts = [f'<div class="gfdnb-report tex2jax_ignore mathjax_ignore"><style>{STYLE}</style>']
        for title, blocks in (self.sections | {self.leads_title: [leads]}).items():
            parts.append(f"<h3>{escape(title)}</h3>")
            for block in blocks:
                is_text = isinstance(block, str)
                parts.append(f"<p>{escape(block)}</p>" if is_text else _html_table(block))
        return "\n".join([*parts, "</div>"])


def reliance(weights: pd.Series, network: Network) -> pd.DataFrame:
    """Each column's share of `weights` by (source, column), and the frauds it alone gives away."""
    names = [
        f"({STRUCTURE[name]})" if source == "structure" else name for source, name in weights.index
    ]
    shares = weights.groupby(np.array(names, dtype=object)).sum() / (weights.sum() or 1)
    table = shares.sort_values(ascending=False, kind="stable").to_frame("share")
    labels, values = network.graph.labels[network.listed], network.features.values
    if (labels == FRAUD).any() and (labels == NORMAL).any():
        own = [column.name for column in network.schema.columns if not column.derived]
        given = {name: frauds_given_away(values[name][network.listed], labels) for name in own}
        table["frauds_given_away"] = pd.Series(given, dtype=int).reindex(table.index, fill_value=0)
    return table.rename_axis("column")


def describe_data(network: Network) -> list[Block]:
    labels = network.graph.labels
    counts = dict(network.counts)
    if network.known is not None:
        for label, name in ((FRAUD, "known frauds"), (NORMAL, "known normal accounts")):
            counts[name] = int(np.sum(labels == label))
        counts["accounts without a label"] = int(np.sum(labels == UNKNOWN))
    return [pd.DataFrame({"": list(counts), "count": [f"{n:,}" for n in counts.values()]})]


def describe_columns(network: Network) -> list[Block]:
    columns = network.schema.columns
    own = [f"{column.name} ({column.kind})" for column in columns if not column.derived]
    lines: list[Block] = [f"From the accounts: {', '.join(own)}."] * bool(own)
    lines.append(f"From the payments: {', '.join(c.name for c in columns if c.derived)}.")
    lines += [f"Left out: {name!r} ({why})." for name, why in network.features.left_out.items()]
    if network.unused:
        lines.append(
            f"Unused columns of the payments: {listed(network.unused, 100)}. "
            "Only --source, --target, --amount and --time are read."
        )
    return lines


def describe_quality(quality: pd.DataFrame | None, n_alerts: int, held_out: bool) -> list[Block]:
    if quality is None:
        return [
            "This ranking is unvalidated: these tables have no labels of both classes to check it "
            "against. A high score is a lead, not a finding."
        ]
    lines: list[Block] = [
        "Held out: no labelled account was scored with the help of its own label."
        if held_out
        else "Not held out: the saved model may have learnt from some of these labels.",
        f"The alert budget is the top {counted(n_alerts, 'labelled account')}.",
        quality.rename(columns=NAMES).map("{:.3f}".format).reset_index(),
    ]
    precision = quality["average_precision"]
    if precision.iloc[0] <= precision["chance"]:
        lines.append("On these labels the ranking is no better than chance.")
    elif precision.iloc[0] <= precision.get("features only", 0):
        lines.append("On these labels the graph adds nothing to each account's own features.")
    return lines


def describe_reliance(table: pd.DataFrame, n_frauds: int) -> list[Block]:
    shown = table["share"].head(N_COLUMNS).map("{:.0%}".format).reset_index()
    given_away = table.get("frauds_given_away", pd.Series())
    return [shown] + [
        f"Check {name!r}: alone it picks out {count:,} of {n_frauds:,} known frauds and no normal "
        f"account. If it is filled in after a fraud is found, give --exclude {name!r}."
        for name, count in given_away[given_away >= SUSPECT * n_frauds].items()
    ]


def _wrapped(text: str) -> str:
    return textwrap.fill(
        printable(text), 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
    )


def _aligned(table: pd.DataFrame) -> str:
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join(
        "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=True)])
        for first, *rest in rows
    )


def _html_table(table: pd.DataFrame) -> str:
    def row(cells: list, tag: str) -> str:
        texts = ("" if pd.isna(cell) else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = [row(list(cells), "td") for cells in table.itertuples(index=False)]
    return "\n".join(["<table>", row(list(table.columns), "th"), *body, "</table>"])
