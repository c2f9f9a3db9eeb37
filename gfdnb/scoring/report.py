"""What a run says about itself, as text for a terminal or as a page."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from gfdnb._utils.messages import counted, printable
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN
from gfdnb.metrics import NAMES
from gfdnb.scoring.page.build import Desk, render
from gfdnb.tables.attributes import Features
from gfdnb.tables.labels import Labels
from gfdnb.tables.leaks import NEAR_COPY, copies_label, frauds_given_away

N_COLUMNS = 8
N_ALERTS = {"text": 5, "page": 30}
SUSPECT = 0.2  # a column that alone gives away this share of the frauds gets a warning
STRUCTURE = {
    "degree": "number of counterparties",
    "neighbor_degree": "how busy the counterparties are",
    "ring": "tight groups",
    "look-alike": "look-alikes with partners in common",
    "flow": "money that is passed on",
    "link": "shared devices and the like",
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
    trust: str  # how far to trust the ranking, in two sentences
    desk: Desk

    @classmethod
    def of(
        cls, sections: dict, alerts: pd.DataFrame, is_open: np.ndarray, rows: str, *more: Any
    ) -> Report:
        leads, title = alerts, "The highest scores"
        if is_open.any() and not is_open.all():
            leads, title = leads[is_open], f"The highest scores among {rows} without a label"
        sections["Notes"] = list(dict.fromkeys(sections["Notes"]))
        filled = {name: part for name, part in sections.items() if part}
        return cls(filled, leads.head(100).drop(columns="alert"), title, *more)

    def __str__(self) -> str:
        lines = []
        for title, blocks in self.sections.items():
            lines += ["", title]
            for block in blocks:
                lines.append(_wrapped(block) if isinstance(block, str) else _aligned(block))
        lines += ["", self.leads_title]
        top = self.leads.head(N_ALERTS["text"])
        for (account, score, rank, *_), reason in zip(top.to_numpy(), top.reason, strict=True):
            lines.append(_wrapped(f"{rank}. {account} (score {score:.3f}): {reason}"))
        return "\n".join(lines[1:])

    __repr__ = __str__

    def page(self) -> str:
        """A web page that needs no other file."""
        return render(self.desk, self.trust, _html(self.sections))

    def _repr_html_(self) -> str:
        leads = self.leads.head(N_ALERTS["page"]).dropna(axis=1, how="all").round({"score": 3})
        body = _html(self.sections | {self.leads_title: [leads]})
        # The two ignore classes keep Jupyter from reading $5 and $6 as a formula.
        classes = "gfdnb-report tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><style>{STYLE}</style>\n{body}\n</div>'


def trust(quality: pd.DataFrame | None, noun: str, is_backtest: bool, n_beyond: Any = None) -> str:
    """`n_beyond` counts the accounts that stand out, for a detector that can tell."""
    if quality is not None:
        found, chance = quality["precision_at_budget"].iloc[[0, -1]]
        test = "In a test on a later period" if is_backtest else f"Among the labelled {noun}s"
        return (
            f"{test}, {found:.0%} of the highest ranked were fraud, where guessing gives "
            f"{chance:.1%}. These alerts will do as well only if they are like those {noun}s."
        )
    first = "There were too few labels to check this ranking, so any alert may be innocent."
    if n_beyond is None:
        return f"{first} Its top is what is most unusual, which need not be fraud."
    if not n_beyond:
        return f"{first} Nothing here stands out more than chance would give."
    return f"{first} More evidence than chance would give was found for {counted(n_beyond, noun)}."


def named(weights: pd.Series) -> pd.Series:
    """Weights by (source, column), under the names that a reader knows."""
    names = [
        f"({STRUCTURE[name]}{source.removeprefix('structure')})"
        if source.startswith("structure")
        else name
        for source, name in weights.index
    ]
    return weights.set_axis(names)


def reliance(weights: pd.Series, labels: np.ndarray, features: Features, rows: Any) -> pd.DataFrame:
    """Each column's share of `weights`, and the frauds among `rows` that it alone gives away."""
    shares = weights.groupby(level=0).sum() / (weights.sum() or 1)
    table = shares.sort_values(ascending=False, kind="stable").to_frame("share")
    labels = labels[rows]
    if (labels == FRAUD).any() and (labels == NORMAL).any():
        own = {c.name: features.values[c.name][rows] for c in features.columns if not c.derived}
        table = table.reindex(table.index.union(list(own), sort=False), fill_value=0)
        table["frauds_given_away"] = [
            frauds_given_away(own[n], labels) if n in own else 0 for n in table.index
        ]
        table["near_copy"] = [
            n in own and copies_label(own[n], labels, NEAR_COPY) for n in table.index
        ]
    return table.rename_axis("column")


def describe_data(counts: dict[str, int], labels: Labels, rows: str) -> list[Block]:
    if labels.typed is not None:
        names = {FRAUD: "known frauds", NORMAL: f"known normal {rows}"}
        names[UNKNOWN] = f"{rows} without a label"
        counts = counts | {name: int(np.sum(labels.classes == y)) for y, name in names.items()}
    return [pd.DataFrame({"": list(counts), "count": [f"{n:,}" for n in counts.values()]})]


def describe_columns(features: Features, table: str, derived_from: str) -> list[Block]:
    own = [f"{column.name} ({column.kind})" for column in features.columns if not column.derived]
    derived = [column.name for column in features.columns if column.derived]
    lines: list[Block] = [f"From the {table}: {', '.join(own)}."] * bool(own)
    lines += [f"From the {derived_from}: {', '.join(derived)}."] * bool(derived)
    return lines + [f"Left out: {name!r} ({why})." for name, why in features.left_out.items()]


def flagged(model: Any, is_alert: np.ndarray, is_open: np.ndarray, noun: str) -> str:
    rule = "The budget" if model.budget else f"Its threshold of {model.threshold:.3g}"
    return (
        f"{rule} flags {counted(is_alert.sum(), noun)}{' without a label' * (not is_open.all())}."
    )


def describe_standing_out(model: Any, scores: np.ndarray) -> list[Block]:
    count = int(np.sum(scores >= model.threshold))
    if not count:
        return [
            "Nothing stands out: no account shows more than chance would give in a table of this "
            "size. The list is still in order of evidence, but even its top may be ordinary."
        ]
    return [f"Beyond chance: {counted(count, 'account')}."] * bool(model.budget)


def describe_groups(groups: pd.DataFrame) -> list[Block]:
    kinds = groups.groupby("kind", sort=False)["size"].agg(groups="size", accounts="sum")
    return [kinds.map("{:,}".format).reset_index()] * bool(len(kinds))


def describe_quality(quality: pd.DataFrame, n_alerts: int, noun: str) -> list[Block]:
    hits = round(quality["precision_at_budget"].iloc[0] * n_alerts)
    low, high = binomtest(hits, n_alerts).proportion_ci(method="wilson")
    lines: list[Block] = [
        f"The alert budget is the top {counted(n_alerts, f'labelled {noun}')}. With that many, the "
        f"true precision may lie anywhere from {low:.2f} to {high:.2f} (a 95% interval).",
        quality.rename(columns=NAMES).map("{:.3f}".format).reset_index(),
    ]
    precision = quality["average_precision"]
    if precision.iloc[0] <= precision["chance"]:
        lines.append("On these labels the ranking is no better than chance.")
    elif precision.iloc[0] <= precision.get("features only", 0):
        lines.append(f"On these labels the graph adds nothing to each {noun}'s own features.")
    return lines


def describe_reliance(table: pd.DataFrame, labels: np.ndarray) -> list[Block]:
    n_frauds = int(np.sum(labels == FRAUD))
    shown = (
        table["share"]
        .head(N_COLUMNS)
        .loc[lambda share: share > 0.005]
        .map("{:.0%}".format)
        .reset_index()
    )
    lines: list[Block] = [shown]
    for name, row in table.iterrows() if "near_copy" in table else ():
        finding = "it comes close to copying the label"
        if row.frauds_given_away >= SUSPECT * n_frauds:
            finding = (
                f"alone it picks out {row.frauds_given_away:,} of {n_frauds:,} known frauds and no "
                "normal account"
            )
        elif not row.near_copy:
            continue
        advice = f"If it is filled in after a fraud is found, give --exclude {name!r}."
        lines.append(f"Check {name!r}: {finding}. {advice}")
    return lines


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


def _html(sections: dict[str, list[Block]]) -> str:
    parts = []
    for title, blocks in sections.items():
        parts.append(f"<h3>{escape(title)}</h3>")
        parts += [f"<p>{escape(b)}</p>" if isinstance(b, str) else _html_table(b) for b in blocks]
    return "\n".join(parts)


def _html_table(table: pd.DataFrame) -> str:
    return table.astype("string").fillna("").to_html(index=False, border=0)
