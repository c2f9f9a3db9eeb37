"""What `score_tables` returns: the ranked accounts with reasons, the model and the report."""

from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb.data.tables.network import Network
from gfdnb.data.tables.table import counted
from gfdnb.graph import FRAUD, UNKNOWN, Graph
from gfdnb.models.registry import name_of
from gfdnb.paths import atomic_write
from gfdnb.scoring import output, report
from gfdnb.scoring.fitting import Fit, judge, labelled_budget
from gfdnb.scoring.wording import Narrator, by_column

MAX_EXPLAINED = 25_000  # accounts further down get a short reason
File = str | PathLike[str]


@dataclass(repr=False)
class Scored:
    """A scored set of tables.

    Attributes
    ----------
    alerts : one row an account, highest score first. Its index is the account's node in `graph`.
    model : the fitted detector; ``model.save(path)`` keeps its schema and threshold too.
    report : what was read, used and measured. Print it, or show it in a notebook.
    quality : metrics on the labelled accounts, or None without labels of both classes.
    reliance : each column's share in the scores.
    graph : the accounts in order of id, with their features and labels.
    """

    alerts: pd.DataFrame
    model: Any
    report: report.Report
    quality: pd.DataFrame | None
    reliance: pd.DataFrame
    graph: Graph
    inputs: list[Path]

    def write(
        self, out: File | None = None, report: File | None = None, save: File | None = None
    ) -> None:
        """Write the alerts, the report's page and the model: all of those named, or none."""
        paths = [Path(path).expanduser() if path else None for path in (out, report, save)]
        output.check_targets(filter(None, paths), self.inputs)
        if paths[0]:
            output.check_format(paths[0], len(self.alerts))
        with ExitStack() as stack:
            alerts, page, model = (p and stack.enter_context(atomic_write(p)) for p in paths)
            if alerts:
                output.write_alerts(self.alerts, alerts)
            if page:
                page.write_text(self.report.page(), encoding="utf-8")
            if model:
                self.model.save(model)

    def __repr__(self) -> str:
        return str(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def assemble(
    network: Network, fit: Fit, budget: int | None, is_new: bool, inputs: list[Path]
) -> Scored:
    """Rank, explain and judge the scores of a model that `is_new`, or was loaded."""
    graph, model = network.graph, fit.model
    order = np.argsort(-fit.scores, kind="stable")  # ties go by id
    contributions = fit.explain(graph, order[:MAX_EXPLAINED])
    drivers = by_column(contributions, network)
    alerts = _alerts(network, fit.scores, order, drivers)

    if hasattr(model, "importances_"):
        weights = by_column(model.importances_.to_frame().T, network).iloc[0]
    else:  # what lifts the top of the list
        weights = drivers.head(max(20, graph.n_nodes // 20)).clip(lower=0).mean()
    reliance = report.reliance(weights, network)
    quality = judge(fit, graph, budget, with_rival=is_new)

    threshold = model.extra_["threshold"]
    flagged = (
        f"Detector: {name_of(model)}{'' if is_new else ', as saved'}. Its threshold of "
        f"{threshold:.3g} flags {counted(np.sum(fit.scores >= threshold), 'account')}."
    )
    n_alerts, held_out = labelled_budget(graph.labels, budget), is_new or not model.supervised
    n_frauds = int(np.sum(graph.labels == FRAUD))
    sections = {
        "What was read": report.describe_data(network),
        "Columns": report.describe_columns(network),
        "Notes": list[report.Block](network.notes),
        "How good the ranking is": [flagged, *report.describe_quality(quality, n_alerts, held_out)],
        "What the model leans on most": report.describe_reliance(reliance, n_frauds),
    }
    is_open = graph.labels[order] == UNKNOWN
    leads, title = alerts, "The highest scores"
    if is_open.any() and not is_open.all():
        leads, title = alerts[is_open], "The highest scores among accounts without a label"
    summary = report.Report({k: v for k, v in sections.items() if v}, leads.head(100), title)
    return Scored(alerts, model, summary, quality, reliance, graph, inputs)


def _alerts(
    network: Network, scores: np.ndarray, order: np.ndarray, drivers: pd.DataFrame
) -> pd.DataFrame:
    ranks = np.arange(1, len(order) + 1)
    reasons = Narrator(network, order).reasons(drivers)
    reasons += [
        f"Not among the top {MAX_EXPLAINED:,}; counterparties: {degree}"
        for degree in network.graph.degree[order[len(drivers) :]].tolist()
    ]

    def own_name(column: pd.Series) -> str:
        return f"{column.name}_given" if column.name in ("score", "rank", "reason") else column.name

    columns = {
        own_name(network.ids): network.ids.array[order],
        "score": scores[order],
        "rank": ranks,
    }
    if network.known is not None:
        columns[own_name(network.known)] = network.known.array[order]
    return pd.DataFrame(columns | {"reason": reasons}, index=order)
