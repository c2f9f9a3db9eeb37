"""From a `Network` to ranked accounts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, listed
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models.reasons import Assessment
from gfdnb.models.registry import name_of
from gfdnb.scoring import fitting, report
from gfdnb.scoring.backtest import try_accounts
from gfdnb.scoring.pipeline import Pipeline
from gfdnb.scoring.result import MAX_EXPLAINED, Scored, alerts_table, choose_alerts
from gfdnb.scoring.timing import Timing
from gfdnb.scoring.wording import Narrator, by_column
from gfdnb.tables.features import Features, derive_features, derive_graph
from gfdnb.tables.network import Network


def rank_accounts(
    network: Network,
    saved: Pipeline | None,
    when: tuple[Timing, float | None] | None,
    budget: int | None,
    **fit: Any,
) -> Scored:
    """Fit a detector, or take the `saved` one. `when` times the backtest, if there are times."""
    judged_on = network.labels.classes  # the labels of these tables alone
    if saved:
        network.labels = network.labels.over(saved.recall(network), str(network.schema.roles.label))
    name = name_of(saved.detector) if saved else _choose(network, fit.pop("detector"))
    features = derive_features(network, with_patterns=name in ("evidence", "stacked"))
    graph = derive_graph(network, features, with_links=name == "stacked")
    roles, is_ranked = network.schema.roles, network.is_ranked
    if saved:
        pipeline, found = saved, saved.detector.assess(graph, graph.labels)
    else:
        pipeline, found = _fit(name, network, features, graph, **fit)
    pipeline = replace(pipeline.remembering(network), budget=budget or pipeline.budget)
    model, scores = pipeline.detector, found.scores

    order = np.flatnonzero(is_ranked)[np.argsort(-scores[is_ranked], kind="stable")]  # ties by id
    is_unlabelled = ~network.labels.is_settled[order]
    is_open = is_unlabelled & network.is_subject[order]
    is_alert, is_explained = choose_alerts(scores[order], is_open, pipeline)
    drivers = by_column(found.explain(order[is_explained]), features)
    degree = pd.Series(graph.degree[order], dtype=str)
    reasons = f"Not among the top {MAX_EXPLAINED:,}; counterparties: " + degree
    reasons[is_explained] = Narrator(network, features, graph, order, name).reasons(drivers)
    group = pd.array(network.group_of[order], "Int32")
    group[group == 0] = pd.NA
    given = network.ids, network.labels.shown
    alerts = alerts_table(order, scores, reasons, is_alert, *given, group=group)
    if roles.ids == "separate":
        is_target = network.parties.is_target[order]
        alerts["side"] = np.where(is_target, str(roles.target), str(roles.source))

    if hasattr(model, "importances_"):
        weights = by_column(model.importances_.to_frame().T, features).iloc[0]
    else:  # what lifts the top of the list
        n_top = name == "evidence" and np.sum(scores >= pipeline.threshold)
        weights = drivers.head(n_top or max(20, len(order) // 20)).clip(lower=0).mean()
    reliance = report.reliance(report.named(weights), graph.labels, features, network.is_listed)
    if when and model.supervised and not saved:
        trial = try_accounts(model, network, features, is_ranked, *when)
        # As deep into the tested accounts as the budget goes into the open ones.
        unknown = judged_on[is_ranked & (judged_on == UNKNOWN)]
        n_alerts = budget and fitting.labelled_budget(np.r_[trial.labels, unknown], budget)
        quality, periods, verdict = trial.judge(when[0], n_alerts, None)
    else:
        judged = graph.with_labels(np.where(is_ranked, judged_on, UNKNOWN))
        periods, (quality, verdict) = None, _judge(pipeline, judged, scores, is_new=not saved)
    columns = report.describe_columns(features, "accounts", "payments")
    if network.unused:
        columns.append(
            f"Unused columns of the payments: {listed(network.unused, 100)}. "
            "Only --source, --target, --amount, --time, --relation and --link are read."
        )
    flagged = report.flagged(pipeline, is_alert, is_unlabelled, "account")
    sections = {
        "What was read": report.describe_data(network.counts, network.labels, "accounts"),
        "Columns": columns,
        "Notes": network.notes + features.notes,
        "How good the ranking is": [
            f"Detector: {name_of(model)}{', as saved' * bool(saved)}. {flagged}",
            *report.describe_standing_out(pipeline, scores[order][is_open]) * (name == "evidence"),
            *verdict,
        ],
        "Groups": report.describe_groups(network.groups),
        "What the model leans on most": report.describe_reliance(reliance, graph.labels),
    }
    summary = report.Report.of(
        sections,
        alerts[network.is_subject[order]],
        is_unlabelled[network.is_subject[order]],
        "accounts",
    )
    return Scored(alerts, pipeline, summary, quality, reliance, periods, graph, network)


def _choose(network: Network, wanted: str | None) -> str:
    name, notes = fitting.choose_detector(wanted, network.labels.classes)
    network.notes += notes
    return name


def _fit(
    name: str, network: Network, features: Features, graph: Graph, **fit: Any
) -> tuple[Pipeline, Assessment]:
    model, found = fitting.fit_detector(name, graph, **fit)
    # For a model that has not chosen its threshold, it is the top scores' lowest.
    scores = np.sort(found.scores[network.activity.usual])
    lowest = scores[-max(1, round(fitting.DEFAULT_SHARE * len(scores)))]
    threshold = float(getattr(model, "threshold_", lowest))
    return Pipeline(model, replace(network.schema, columns=features.columns), threshold), found


def _judge(
    pipeline: Pipeline, graph: Graph, scores: np.ndarray, is_new: bool
) -> tuple[pd.DataFrame | None, list[report.Block]]:
    """The quality of these very scores, where there is no later period to test on."""
    model, labels = pipeline.detector, graph.labels
    if not fitting.has_enough(labels):
        return None, [
            f"This ranking is unvalidated: checking it takes {fitting.MIN_LABELS} labels of each "
            f"class, and these tables have {counted(np.sum(labels == FRAUD), 'known fraud')} and "
            f"{counted(np.sum(labels == NORMAL), 'normal account')}. A high score is a lead, not a "
            "finding."
        ]
    n_alerts = fitting.labelled_budget(labels, pipeline.budget)
    quality = fitting.judge(model, graph, scores, n_alerts, is_new)
    if is_new or not model.supervised or (model.uses_known_labels and len(model.roster_.ids)):
        how = "Held out: no labelled account was scored with the help of its own label."
    else:
        how = "Not held out: the saved model may have learnt from some of these labels."
    return quality, [how, *report.describe_quality(quality, n_alerts, "account")]
