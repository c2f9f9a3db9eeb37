"""From a `Network` to ranked accounts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.messages import counted, listed
from gfdnb.graph import FRAUD, NORMAL, UNKNOWN, Graph
from gfdnb.models.reasons import Assessment
from gfdnb.models.registry import name_of
from gfdnb.scoring import fitting, report
from gfdnb.scoring.backtest import try_accounts
from gfdnb.scoring.page.build import Desk
from gfdnb.scoring.page.dossiers import parties_of
from gfdnb.scoring.pipeline import Pipeline
from gfdnb.scoring.result import MAX_EXPLAINED, Scored, alerts_table, choose_alerts
from gfdnb.scoring.rounds import Rounds
from gfdnb.scoring.timing import Timing
from gfdnb.scoring.wording import Narrator, by_column
from gfdnb.tables.attributes import Features
from gfdnb.tables.features import derive_features, derive_graph
from gfdnb.tables.network import Network

When = tuple[Timing, float | None] | None  # times the backtest, if the payments have times


@dataclass
class Run:
    """A detector's view of one network."""

    network: Network
    features: Features
    graph: Graph
    pipeline: Pipeline
    found: Assessment
    is_new: bool

    @property
    def name(self) -> str:
        return name_of(self.pipeline.detector)

    @property
    def stands_out(self) -> np.ndarray:
        return self.found.scores >= self.pipeline.threshold


def rank_accounts(
    network: Network,
    saved: Pipeline | None,
    when: When,
    budget: int | None,
    verdicts: pd.DataFrame | None,
    **fit: Any,
) -> Scored:
    """Fit a detector, or take the `saved` one, and let any `verdicts` reorder its ranking."""
    judged_on = network.labels.classes  # the labels of these tables alone
    run = _score(network, saved) if saved else _fit(network, **fit)
    run.pipeline = replace(run.pipeline.remembering(network), budget=budget or run.pipeline.budget)
    rounds = None
    if verdicts is not None and len(verdicts):
        rounds = Rounds(network, run.graph, run.found.scores, verdicts, fit["seed"])
    alerts, drivers = _alerts(run, rounds)
    run.found = Assessment(run.found.scores)  # frees what explaining holds, before the backtest

    quality, periods, judgement = _judge(run, judged_on, when)
    reliance = _reliance(run, drivers)
    subjects = alerts[network.is_subject[alerts.index]]
    is_open = (rounds.is_open if rounds else ~network.labels.is_settled)[subjects.index]
    if rounds:
        trust, labels, earlier = rounds.trust(), rounds.labels, rounds.listing()
        judgement = [] if quality is None else judgement  # the hit rates speak in its place
    else:
        n_beyond = run.stands_out[subjects.index[is_open]].sum() if run.name == "evidence" else None
        trust = report.trust(quality, "account", periods is not None, n_beyond)
        labels, earlier = run.graph.labels, None
    sections = _sections(run, subjects, is_open, rounds, judgement)
    sections["What the model leans on most"] = report.describe_reliance(reliance, run.graph.labels)
    desk = Desk(subjects[is_open], lambda: parties_of(network, labels, alerts), verdicts=earlier)
    summary = report.Report.of(sections, subjects, is_open, "accounts", trust, desk)
    return Scored(alerts, run.pipeline, summary, quality, reliance, periods, run.graph, network)


def _derive(network: Network, name: str) -> tuple[Features, Graph]:
    features = derive_features(network, with_patterns=name in ("evidence", "stacked"))
    return features, derive_graph(network, features, with_links=name == "stacked")


def _score(network: Network, saved: Pipeline) -> Run:
    network.labels = network.labels.over(saved.recall(network), str(network.schema.roles.label))
    features, graph = _derive(network, name_of(saved.detector))
    return Run(network, features, graph, saved, saved.detector.assess(graph, graph.labels), False)


def _fit(network: Network, detector: str | None, seed: int, device: str) -> Run:
    name, notes = fitting.choose_detector(detector, network.labels.classes)
    network.notes += notes
    features, graph = _derive(network, name)
    model, found = fitting.fit_detector(name, graph, seed, device)
    # For a model that has not chosen its threshold, it is the top scores' lowest.
    scores = np.sort(found.scores[network.activity.usual])
    lowest = scores[-max(1, round(fitting.DEFAULT_SHARE * len(scores)))]
    schema = replace(network.schema, columns=features.columns)
    pipeline = Pipeline(model, schema, float(getattr(model, "threshold_", lowest)))
    return Run(network, features, graph, pipeline, found, True)


def _alerts(run: Run, rounds: Rounds | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranked table, and what drove the scores of its explained rows."""
    network, graph, roles = run.network, run.graph, run.network.schema.roles
    scores, ranked = (
        rounds.scores if rounds else run.found.scores,
        np.flatnonzero(network.is_ranked),
    )
    order = ranked[np.argsort(-scores[ranked], kind="stable")]  # ties by id
    is_open = network.is_subject & ~network.labels.is_settled
    is_alert, is_explained = choose_alerts(run.found.scores[order], is_open[order], run.pipeline)
    if rounds:
        is_alert = np.isin(order, rounds.next(order[is_alert], run.pipeline.budget))
        is_explained |= is_alert
    explained = order[is_explained]
    drivers = by_column(run.found.explain(explained), run.features)
    told = Narrator(network, run.features, graph, order, run.name).reasons(drivers, run.stands_out)
    reasons = f"Not among the top {MAX_EXPLAINED:,}; counterparties: " + pd.Series(
        graph.degree[order], dtype=str
    )
    reasons[is_explained] = (
        rounds.reasons(explained, told, is_alert[is_explained]) if rounds else told
    )
    group = pd.array(network.group_of[order], "Int32")
    group[group == 0] = pd.NA
    more = {"group": group} | ({"verdict": rounds.words[order]} if rounds else {})
    alerts = alerts_table(
        order, scores, reasons, is_alert, network.ids, network.labels.shown, **more
    )
    if roles.ids == "separate":
        alerts["side"] = network.sides[order]
    return alerts, drivers


def _reliance(run: Run, drivers: pd.DataFrame) -> pd.DataFrame:
    model = run.pipeline.detector
    if hasattr(model, "importances_"):
        weights = by_column(model.importances_.to_frame().T, run.features).iloc[0]
    else:  # what lifts the top of the list
        n_top = int(run.stands_out.sum()) * (run.name == "evidence")
        top = drivers.head(n_top or max(20, run.network.is_ranked.sum() // 20))
        weights = top.clip(lower=0).mean()
    named = report.named(weights)
    return report.reliance(named, run.graph.labels, run.features, run.network.is_listed)


def _sections(
    run: Run, alerts: pd.DataFrame, is_open: np.ndarray, rounds: Rounds | None, judgement: list
) -> dict[str, list[report.Block]]:
    network, pipeline = run.network, run.pipeline
    columns = report.describe_columns(run.features, "accounts", "payments")
    if network.unused:
        columns.append(
            f"Unused columns of the payments: {listed(network.unused, 100)}. "
            "Only --source, --target, --amount, --time, --relation and --link are read."
        )
    opening: list[report.Block] = [f"Detector: {run.name}{', as saved' * (not run.is_new)}."]
    if rounds:
        opening += ["Any figures here are the detector's, before the verdicts."] * bool(judgement)
    else:
        opening[0] += " " + report.flagged(pipeline, alerts.alert.to_numpy(), is_open, "account")
        if run.name == "evidence":
            opening += report.describe_standing_out(pipeline, alerts.score.to_numpy()[is_open])
    return {
        "What was read": report.describe_data(network.counts, network.labels, "accounts"),
        "Columns": columns,
        "Notes": network.notes + run.features.notes,
        "Verdicts so far": rounds.describe() if rounds else [],
        "How good the ranking is": opening + judgement,
        "Groups": report.describe_groups(network.groups),
    }


def _judge(
    run: Run, labels: np.ndarray, when: When
) -> tuple[pd.DataFrame | None, pd.DataFrame | None, list[report.Block]]:
    """The quality, each period's, and both in words: of a backtest, or else of these scores."""
    model, budget, is_ranked = run.pipeline.detector, run.pipeline.budget, run.network.is_ranked
    if when and model.supervised and run.is_new:
        trial = try_accounts(model, run.network, run.features, is_ranked, *when)
        # As deep into the tested accounts as the budget goes into the open ones.
        unknown = labels[is_ranked & (labels == UNKNOWN)]
        n_alerts = budget and fitting.labelled_budget(np.r_[trial.labels, unknown], budget)
        return trial.judge(when[0], n_alerts, None)
    labels = np.where(is_ranked, labels, UNKNOWN)
    if not fitting.has_enough(labels):
        lack = (
            f"This ranking is unvalidated: checking it takes {fitting.MIN_LABELS} labels of each "
            f"class, and these tables have {counted(np.sum(labels == FRAUD), 'known fraud')} and "
            f"{counted(np.sum(labels == NORMAL), 'normal account')}. A high score is a lead, not a "
            "finding."
        )
        return None, None, [lack]
    n_alerts, graph = fitting.labelled_budget(labels, budget), run.graph.with_labels(labels)
    quality = fitting.judge(model, graph, run.found.scores, n_alerts, run.is_new)
    if run.is_new or not model.supervised or (model.uses_known_labels and len(model.roster_.ids)):
        how = "Held out: no labelled account was scored with the help of its own label."
    else:
        how = "Not held out: the saved model may have learnt from some of these labels."
    return quality, None, [how, *report.describe_quality(quality, n_alerts, "account")]
