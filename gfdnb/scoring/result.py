"""What `score_tables` returns: the ranked accounts with reasons, the model and the report."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.paths import atomic_write
from gfdnb.graph import Graph
from gfdnb.scoring import output, report
from gfdnb.tables.network import Network

MAX_EXPLAINED = 25_000  # accounts further down get a short reason
File = str | PathLike[str]


@dataclass(repr=False)
class Scored:
    """A scored set of tables.

    Attributes
    ----------
    alerts : highest score first. The index is an account's node in `graph`, or a payment's row.
    model : the fitted detector, with how to read its tables and the labels known so far.
    report : what was read, used and measured. Print it, or show it in a notebook.
    quality : metrics on the labels, or None with too few.
    periods : a backtest's precision in each day or week.
    reliance : each column's share in the scores.
    graph : the accounts in order of id, with their features and labels.
    network : the tables as they were read, with direction, amounts and times.
    """

    alerts: pd.DataFrame
    model: Any
    report: report.Report
    quality: pd.DataFrame | None
    reliance: pd.DataFrame
    periods: pd.DataFrame | None = None
    graph: Graph | None = None
    network: Network | None = None
    inputs: Sequence[Path] = ()

    def write(
        self,
        out: File | None = None,
        report: File | None = None,
        save: File | None = None,
        groups: File | None = None,
    ) -> None:
        """Write the alerts, the report's page, the model and the groups: all named, or none."""
        paths = [Path(path).expanduser() if path else None for path in (out, report, save, groups)]
        output.check_targets(filter(None, paths), self.inputs)
        if paths[0]:
            output.check_format(paths[0], len(self.alerts))
        if paths[3]:
            output.check_format(paths[3], len(self.groups))
        with ExitStack() as stack:
            alerts, page, model, listing = (
                p and stack.enter_context(atomic_write(p)) for p in paths
            )
            if alerts:
                output.write_table(self.alerts, alerts, "alerts")
            if page:
                page.write_text(self.report.page(), encoding="utf-8")
            if model:
                self.model.save(model)
            if listing:
                output.write_groups(self.groups, listing)

    @property
    def groups(self) -> pd.DataFrame:
        """The suspicious groups, by the number that the alerts' `group` column gives."""
        if self.network is None:
            raise ValueError("Groups are of accounts, and these alerts are of payments.")
        return self.network.groups

    def __repr__(self) -> str:
        return str(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def choose_alerts(scores: np.ndarray, is_open: np.ndarray, model: Any) -> tuple[Any, Any]:
    """Going down the ranking, which rows raise an alert and which get a full reason."""
    is_alert = is_open & (
        is_open.cumsum() <= model.budget if model.budget else scores >= model.threshold
    )
    return is_alert, is_alert | (np.arange(len(scores)) < MAX_EXPLAINED)


def alerts_table(
    order: np.ndarray,
    scores: np.ndarray,
    reasons: pd.Series,
    is_alert: np.ndarray,
    *given: Any,
    **more: Any,
) -> pd.DataFrame:
    """The rows in `order`. `given` are the user's ids, labels (or None) and any further columns."""
    first = {"score": scores[order], "rank": np.arange(1, len(order) + 1)}
    last = {"reason": reasons.array, "alert": is_alert.astype(np.int8)} | more

    def users_own(*columns: pd.Series | None) -> dict[str, Any]:
        return {
            column.name + "_given" * (column.name in first | last): column.array[order]
            for column in columns
            if column is not None
        }

    parts = users_own(given[0]) | first | users_own(given[1]) | last | users_own(*given[2:])
    return pd.DataFrame(parts, order)
