"""What `score_tables` returns: the ranked accounts with reasons, the model and the report."""

from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted
from gfdnb._utils.paths import atomic_write
from gfdnb.graph import FRAUD, Graph
from gfdnb.models.reasons import Assessment
from gfdnb.models.registry import name_of
from gfdnb.scoring import output, report
from gfdnb.scoring.fitting import judge, labelled_budget
from gfdnb.scoring.pipeline import Pipeline
from gfdnb.scoring.wording import Narrator, by_column
from gfdnb.tables.features import Features
from gfdnb.tables.network import Network

MAX_EXPLAINED = 25_000  # accounts further down get a short reason
File = str | PathLike[str]


@dataclass(repr=False)
class Scored:
    """A scored set of tables.

    Attributes
    ----------
    alerts : one row an account, highest score first. Its index is the account's node in `graph`.
    model : the fitted detector, with how to read its tables and the labels known so far.
    report : what was read, used and measured. Print it, or show it in a notebook.
    quality : metrics on the labelled accounts, or None without five labels of each class.
    reliance : each column's share in the scores.
    graph : the accounts in order of id, with their features and labels.
    """

    alerts: pd.DataFrame
    model: Pipeline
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


@dataclass
class Run:
    """Each stage's finished value, from the tables to the scores."""

    network: Network
    features: Features
    graph: Graph
    pipeline: Pipeline
    found: Assessment
    is_new: bool  # the model was fitted on these tables, not loaded


def assemble(run: Run, judged_on: np.ndarray, inputs: list[Path]) -> Scored:
    """Rank, explain and judge the scores. `judged_on` holds the labels of these tables alone."""
    network, model, scores = run.network, run.pipeline.detector, run.found.scores
    order = np.argsort(-scores, kind="stable")  # ties go by id
    is_open, budget = ~network.labels.is_settled[order], run.pipeline.budget
    is_alert = is_open & (
        is_open.cumsum() <= budget if budget else scores[order] >= run.pipeline.threshold
    )
    is_explained = is_alert | (np.arange(len(order)) < MAX_EXPLAINED)
    drivers = by_column(run.found.explain(order[is_explained]), run.features)
    alerts = _alerts(run, order, drivers, is_explained, is_alert)

    if hasattr(model, "importances_"):
        weights = by_column(model.importances_.to_frame().T, run.features).iloc[0]
    else:  # what lifts the top of the list
        weights = drivers.head(max(20, len(order) // 20)).clip(lower=0).mean()
    reliance = report.reliance(weights, network, run.features)
    n_judged = labelled_budget(judged_on, budget)
    quality = judge(model, run.graph.with_labels(judged_on), scores, n_judged, run.is_new)

    rule = "The budget" if budget else f"Its threshold of {run.pipeline.threshold:.3g}"
    flagged = (
        f"Detector: {name_of(model)}{'' if run.is_new else ', as saved'}. {rule} flags "
        f"{counted(is_alert.sum(), 'account')}{'' if is_open.all() else ' without a label'}."
    )
    knows_folds = model.uses_known_labels and len(model.roster_.ids)
    held_out = run.is_new or not model.supervised or bool(knows_folds)
    sections = {
        "What was read": report.describe_data(network),
        "Columns": report.describe_columns(network, run.features),
        "Notes": list[report.Block](dict.fromkeys(network.notes + run.features.notes)),
        "How good the ranking is": [
            flagged,
            *report.describe_quality(quality, judged_on, n_judged, held_out),
        ],
        "What the model leans on most": report.describe_reliance(
            reliance, int(np.sum(run.graph.labels == FRAUD))
        ),
    }
    leads, title = alerts.drop(columns="alert"), "The highest scores"
    if is_open.any() and not is_open.all():
        leads, title = leads[is_open], "The highest scores among accounts without a label"
    summary = report.Report({k: v for k, v in sections.items() if v}, leads.head(100), title)
    return Scored(alerts, run.pipeline, summary, quality, reliance, run.graph, inputs)


def _alerts(
    run: Run,
    order: np.ndarray,
    drivers: pd.DataFrame,
    is_explained: np.ndarray,
    is_alert: np.ndarray,
) -> pd.DataFrame:
    network, roles = run.network, run.network.schema.roles
    degree = pd.Series(run.graph.degree[order], dtype=str)
    reasons = f"Not among the top {MAX_EXPLAINED:,}; counterparties: " + degree
    reasons[is_explained] = Narrator(network, run.features, run.graph, order).reasons(drivers)
    first = {"score": run.found.scores[order], "rank": np.arange(1, len(order) + 1)}
    last = {"reason": reasons.array, "alert": is_alert.astype(np.int8)}
    if roles.ids == "separate":
        last["side"] = np.where(
            network.parties.is_target[order], str(roles.target), str(roles.source)
        )

    def users_own(column: pd.Series | None) -> dict[str, Any]:
        if column is None:
            return {}
        return {column.name + "_given" * (column.name in first | last): column.array[order]}

    return pd.DataFrame(
        users_own(network.ids) | first | users_own(network.labels.shown) | last, order
    )
