"""From tables to alerts in one call. `gfdnb score` and lesson 16 both come here."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gfdnb._utils import memory
from gfdnb.data.tables import limits
from gfdnb.data.tables.files import Source
from gfdnb.data.tables.labels import Coding
from gfdnb.data.tables.network import read_network
from gfdnb.data.tables.schema import Choices, Roles, Schema
from gfdnb.data.tables.table import Spelling, key, listed
from gfdnb.models.registry import name_of
from gfdnb.scoring import output

# These bring torch, so a mistake in the tables is reported without waiting for it.
lazy from gfdnb.models.base import Detector
lazy from gfdnb.models.saving import load_model
lazy from gfdnb.scoring.fitting import Fit, choose_detector, fit_detector
lazy from gfdnb.scoring.result import File, Scored, assemble

DETECTORS = ("fused", "stacked", "huge", "naast")
TABLES_VERSION = 1  # raise it when a table would become other features than it did before
DEFAULT_SHARE = 0.01  # of the accounts reach a label-free threshold, unless a budget is given
type Several = str | float | Iterable[str | float] | None


@memory.refusing("Scoring these tables", limits.ADVICE)
def score_tables(
    nodes: Source | None = None,
    edges: Source | None = None,
    *,
    id: str | None = None,
    source: str | None = None,
    target: str | None = None,
    amount: str | None = None,
    time: str | None = None,
    label: str | None = None,
    labels: Source | None = None,
    fraud_value: Several = None,
    normal_value: Several = None,
    unknown_value: Several = None,
    exclude: Several = None,
    keep: Several = None,
    category: Several = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    detector: str | None = None,
    budget: int | None = None,
    model: File | Detector | None = None,
    out: File | None = None,
    report: File | None = None,
    save: File | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Scored:
    """Rank the accounts in a user's own tables, most suspicious first, each with a reason.

    The keywords are the options of `gfdnb score`; docs/your-data.md describes each.

    Parameters
    ----------
    nodes, edges : the accounts and the payments, as paths or DataFrames. A single table is the
        payments.
    id : the column of ids in the accounts and in `labels`.
    source, target, amount, time : columns of the payments. The last two are optional.
    label, labels : the column of known frauds, and its table if that is not the accounts.
    detector : "fused", "stacked", "huge" or "naast". By default stacked with labels, else fused.
    model : a model from an earlier call, or its file. Nothing is fitted, and it knows its columns.
    out, report, save : files for the alerts, the report and the model. None writes nothing.
    """
    if edges is None:
        nodes, edges = None, nodes
    if edges is None:
        raise ValueError("Give a table of payments.")
    detector = _checked_detector(detector)
    if budget is not None and (not isinstance(budget, Integral) or budget < 1):
        raise ValueError(f"--budget is a number of alerts, at least 1, not {budget!r}.")
    given = (nodes, edges, labels, model)
    inputs = [
        Path(path).expanduser().absolute() for path in given if isinstance(path, str | PathLike)
    ]
    output.check_targets((Path(path).expanduser() for path in (out, report, save) if path), inputs)
    if out:
        output.check_format(Path(out))
    names = (id, source, target, amount, time, label)
    roles = Roles(*(None if name is None else str(name) for name in names))
    coding = Coding(*map(_several, (fraud_value, normal_value, unknown_value)))
    if coding != Coding() and not label and model is None:
        raise ValueError("Label values were given, but no column of labels. Name it with --label.")
    spelling = Spelling(decimal, dates, encoding)
    choices = Choices(_several(exclude), _several(keep), _several(category), coding, spelling)

    fitted = saved = None
    if model is not None:
        fitted, saved = _open_model(model, device)
        _check_against(saved, name_of(fitted), roles, choices, detector)
        roles = _overlaid(saved.roles, roles)
        choices = replace(choices, spelling=_overlaid(saved.spelling, spelling))
    network = read_network(nodes, edges, labels, roles, choices, saved)
    graph = network.graph
    if out:
        output.check_format(Path(out), graph.n_nodes)

    if fitted is None:
        name, notes = choose_detector(detector, graph.labels)
        network.notes += notes
        fit = fit_detector(name, graph, seed, device)
        fit.model.extra_ = {
            "tables_version": TABLES_VERSION,
            "schema": network.schema.to_json(),
            "threshold": _threshold(fit.model, fit.scores, budget),
        }
    else:
        fit = Fit(fitted, fitted.decision_function(graph))
    result = assemble(network, fit, budget, fitted is None, inputs)
    result.write(out, report, save)
    return result


def _checked_detector(name: str | None) -> str | None:
    if name and name.lower() not in DETECTORS:
        raise ValueError(f"--detector is one of {', '.join(DETECTORS)}, not {name!r}.")
    return name.lower() if name else None


def _several(values: Several) -> tuple[str, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return () if values is None else (str(values),)
    return tuple(map(str, values))


def _overlaid(saved: Any, given: Any) -> Any:
    """The `saved` dataclass, with each field that is `given` in its place."""
    return replace(saved, **{name: value for name, value in asdict(given).items() if value})


def _open_model(model: File | Detector, device: str) -> tuple[Any, Schema]:
    is_file = isinstance(model, str | PathLike)
    name = str(model) if is_file else "This model"
    fitted = load_model(Path(model), device) if isinstance(model, str | PathLike) else model
    extra = getattr(fitted, "extra_", {})
    if "tables_version" not in extra:
        raise ValueError(f"{name} was not fitted on tables. Make one with gfdnb score --save.")
    if extra["tables_version"] != TABLES_VERSION:
        raise ValueError(f"{name} reads tables as another release of gfdnb did. Fit it again.")
    try:
        return fitted, Schema.from_json(extra["schema"])
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{name} has a damaged schema ({error!r}). Fit it again.") from None


def _check_against(
    saved: Schema, name: str, roles: Roles, choices: Choices, detector: str | None
) -> None:
    """Repeating the options that a model was fitted with is fine. Changing them cannot work."""
    kinds = {key(column.name): column.kind for column in saved.columns}
    conflicts = {
        "--detector": [detector] if detector not in (None, name) else [],
        "--amount": [roles.amount] if roles.amount and not saved.roles.amount else [],
        "--time": [roles.time] if roles.time and not saved.roles.time else [],
        "--exclude": [column for column in choices.exclude if key(column) in kinds],
        "--keep": [column for column in choices.keep if key(column) not in kinds],
        "--category": [c for c in choices.category if kinds.get(key(c), "category") != "category"],
    }
    for option, values in conflicts.items():
        if values:
            raise ValueError(
                f"The saved {name} model was fitted without {option} {listed(values)}. "
                "Drop that option, or drop --model to fit again."
            )


def _threshold(model: Any, scores: np.ndarray, budget: int | None) -> float:
    """The score that fills the budget. Without one, a supervised model has chosen its own."""
    if budget is None and model.supervised:
        return float(model.threshold_)
    n_alerts = min(budget or max(1, round(DEFAULT_SHARE * len(scores))), len(scores))
    return float(np.sort(scores)[-n_alerts])
