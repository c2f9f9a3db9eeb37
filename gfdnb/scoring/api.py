"""From tables to alerts in one call. `gfdnb score` and lesson 16 both come here."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils import memory
from gfdnb._utils.checks import Count, Whole, check_setting
from gfdnb._utils.messages import listed
from gfdnb.models.registry import name_of
from gfdnb.scoring import output
from gfdnb.tables import limits
from gfdnb.tables.features import derive_features, derive_graph
from gfdnb.tables.files import Source
from gfdnb.tables.labels import Coding
from gfdnb.tables.network import read_network
from gfdnb.tables.schema import Choices, Roles, Schema
from gfdnb.tables.table import Spelling, key

# These bring torch, so a mistake in the tables is reported without waiting for it.
lazy from gfdnb.scoring.fitting import choose_detector, fit_detector
lazy from gfdnb.scoring.loading import load_model
lazy from gfdnb.scoring.pipeline import Pipeline
lazy from gfdnb.scoring.result import File, Run, Scored, assemble

DETECTORS = ("fused", "stacked", "huge", "naast")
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
    relation: str | None = None,
    ids: str | None = None,
    label: str | None = None,
    labels: Source | Iterable[Source] | None = None,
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
    model: File | Pipeline | None = None,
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
    source, target, amount, time, relation : columns of the payments. The last three are optional.
    ids : "shared" if an id in `source` and the same id in `target` are one party, else "separate".
    label, labels : the column of known frauds, and any tables that have it besides the accounts.
    detector : "fused", "stacked", "huge" or "naast". By default stacked with labels, else fused.
    model : a model from an earlier call, or its file. Nothing is fitted, and it knows its columns.
    out, report, save : files for the alerts, the report and the model. None writes nothing.
    """
    if edges is None:
        nodes, edges = None, nodes
    if edges is None:
        raise ValueError("Give a table of payments.")
    detector = _checked_detector(detector)
    check_setting("--budget", budget, Count | None)
    check_setting("--seed", seed, Whole)
    is_one = isinstance(labels, str | PathLike | pd.DataFrame)
    label_tables: list[Any] = [labels] if is_one else list(labels or ())  # type: ignore[arg-type]
    given = (nodes, edges, *label_tables, model)
    inputs = [
        Path(path).expanduser().absolute() for path in given if isinstance(path, str | PathLike)
    ]
    output.check_targets((Path(path).expanduser() for path in (out, report, save) if path), inputs)
    if out:
        output.check_format(Path(out))
    names = (id, source, target, amount, time, label, relation, ids)
    roles = Roles(*(None if name is None else str(name) for name in names))
    coding = Coding(*map(_several, (fraud_value, normal_value, unknown_value)))
    if coding != Coding() and not label and model is None:
        raise ValueError("Label values were given, but no column of labels. Name it with --label.")
    spelling = Spelling(decimal, dates, encoding)
    choices = Choices(_several(exclude), _several(keep), _several(category), coding, spelling)

    pipeline = None if model is None else _open_model(model, device)
    if pipeline:
        _check_against(pipeline.schema, name_of(pipeline.detector), roles, choices, detector)
        roles = _overlaid(pipeline.schema.roles, roles)
        choices = replace(choices, spelling=_overlaid(pipeline.schema.spelling, spelling))
    saved = pipeline.schema if pipeline else None
    network = read_network(nodes, edges, label_tables, roles, choices, saved)
    if out:
        output.check_format(Path(out), len(network.parties))
    judged_on = network.labels.classes
    if pipeline:
        network.labels = network.labels.over(pipeline.recall(network), str(roles.label))
    features = derive_features(network, choices)
    graph = derive_graph(network, features)

    if pipeline:
        found = pipeline.detector.assess(graph, graph.labels)
    else:
        name, notes = choose_detector(detector, graph.labels)
        network.notes += notes
        fitted, found = fit_detector(name, graph, seed, device)
        schema = replace(network.schema, columns=features.columns)
        pipeline = Pipeline(fitted, schema, _threshold(fitted, found.scores[graph.degree > 0]))
    pipeline = replace(pipeline.remembering(network), budget=budget or pipeline.budget)
    result = assemble(
        Run(network, features, graph, pipeline, found, model is None), judged_on, inputs
    )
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


def _open_model(model: File | Pipeline, device: str) -> Pipeline:
    fitted = load_model(Path(model), device) if isinstance(model, str | PathLike) else model
    if not isinstance(fitted, Pipeline):
        name = "This model" if fitted is model else model
        raise ValueError(f"{name} was not fitted on tables. Make one with gfdnb score --save.")
    return fitted


def _check_against(
    saved: Schema, name: str, roles: Roles, choices: Choices, detector: str | None
) -> None:
    """Repeating the options that a model was fitted with is fine. Changing them cannot work."""
    kinds = {key(column.name): column.kind for column in saved.columns}
    conflicts = {
        "--detector": [detector] if detector not in (None, name) else [],
        "--amount": [roles.amount] if roles.amount and not saved.roles.amount else [],
        "--time": [roles.time] if roles.time and not saved.roles.time else [],
        "--relation": [roles.relation] if roles.relation and not saved.roles.relation else [],
        "--ids": [roles.ids] if roles.ids not in (None, saved.roles.ids) else [],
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


def _threshold(model: Any, scores: np.ndarray) -> float:
    """A supervised model has chosen its own. Without labels, it is the top scores' lowest."""
    if model.supervised:
        return float(model.threshold_)
    return float(np.sort(scores)[-max(1, round(DEFAULT_SHARE * len(scores)))])
