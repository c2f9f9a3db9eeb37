"""From a ledger to ranked payments, each scored as it would have been at its time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gfdnb.graph import FRAUD, UNKNOWN
from gfdnb.scoring import backtest, report
from gfdnb.scoring.fitting import DEFAULT_SHARE, MIN_LABELS
from gfdnb.scoring.page.build import Desk
from gfdnb.scoring.page.dossiers import parties_of_ledger
from gfdnb.scoring.payments.model import Inputs, PaymentModel, Stage
from gfdnb.scoring.payments.signals import History
from gfdnb.scoring.payments.wording import Narrator
from gfdnb.scoring.result import MAX_EXPLAINED, Scored, alerts_table, choose_alerts
from gfdnb.scoring.timing import TICKS, Timing
from gfdnb.tables.attributes import Features, choose_features, saved_features
from gfdnb.tables.columns import Column
from gfdnb.tables.features import DERIVED
from gfdnb.tables.ledger import Ledger, blank_label
from gfdnb.tables.schema import Roles
from gfdnb.tables.values import as_text

GROWTH = 1.5  # the trees are fitted again whenever the known frauds have grown by this factor
TESTED = 0.2  # the latest share of the labels, on which the report's figures are measured


def rank_payments(ledger: Ledger, model: PaymentModel, start: float | None, seed: int) -> Scored:
    """Score the payments from `start` on. A `model` without stages is fitted first."""
    is_new, timing, roles = not model.stages, model.timing, model.schema.roles
    notes = _gap(model, ledger)
    model = model.remembering(ledger)
    assert model.history is not None
    places = model.history.index.get_indexer(ledger.rows.index)
    # In order of time, and indexed by the row in the file.
    rows = model.history.iloc[places].reset_index(drop=True).iloc[np.argsort(places)]
    signals = History(model.history, places, timing).signals(roles.links, roles.ids == "shared")
    inputs = Inputs(signals, _own_columns(ledger, model, start))
    listed = rows if start is None else rows[timing.ticks(rows.time) >= timing.ticks(start)]
    if is_new:
        model.schema = replace(model.schema, columns=inputs.own.columns)
        starts = _refits(rows, timing) if start is None else [start]
        model.stages = [Stage(), *(model.fit_stage(at, inputs, rows, seed) for at in starts)]
    scores = np.zeros(len(rows))
    for stage, chosen in model.by_stage(listed.time):
        scores[chosen] = stage.score(inputs, chosen)

    tested = listed[listed.label != UNKNOWN]
    if is_new and start is None and len(tested):  # younger labels may still turn to fraud
        tested = tested[timing.has_arrived(tested.time.to_numpy(), rows.time.max())]
        tested = tested[tested.time >= tested.time.quantile(1 - TESTED, "lower")]
    has_trees = model.stages[-1].trees is not None
    rankings = {"history and graph" if has_trees else "surprise": scores[tested.index]}
    if is_new and len(tested):
        alone = replace(inputs, signals={})
        rival = model.fit_stage(tested.time.min(), alone, rows, seed)
        if rival.trees is not None:
            rankings["features only"] = rival.score(alone, tested.index.to_numpy())
        elif has_trees:
            tested = tested[:0]
    if is_new:
        rate = np.mean(rows.label[rows.label != UNKNOWN] == FRAUD) if has_trees else DEFAULT_SHARE
        recent = scores[listed.index[-1 - int(TESTED * len(listed)) :]]
        above_all_ties = np.nextafter(recent.min(), 1)
        model.threshold = float(max(np.quantile(recent, 1 - rate, method="higher"), above_all_ties))
    trial = backtest.Trial(tested.time.to_numpy(), tested.label.to_numpy(), rankings, "payment")

    order = listed.index.to_numpy()[np.argsort(-scores[listed.index], kind="stable")]
    is_blank = rows.label.loc[order].isin([UNKNOWN, blank_label(model.schema)]).to_numpy()
    is_open = is_blank & ~ledger.rows.index.isin(ledger.verdicts.index)[order]
    is_open |= start is not None  # in a backtest, no payment had a label when it was scored
    is_alert, is_explained = choose_alerts(scores[order], is_open, model)
    names = list(ledger.typed.columns)
    narrator = Narrator(inputs, timing, *names[:2])
    stages = model.by_stage(rows.time.loc[order[is_explained]])
    drivers = pd.concat([stage.explain(inputs, chosen) for stage, chosen in stages])
    drivers = drivers.loc[order[is_explained]].fillna(0)
    reasons = pd.Series(f"Not among the top {MAX_EXPLAINED:,}", range(len(order)))
    reasons[is_explained] = narrator.reasons(drivers)
    typed = [_as_typed(ledger, name) for name in names]
    ids = typed.pop() if roles.payment_id else pd.Series(range(1, len(rows) + 1), name="row")
    alerts = alerts_table(order, scores, reasons, is_alert, ids, ledger.labels.shown, *typed)

    weights = drivers.head(max(20, len(order) // 100)).clip(lower=0).mean()
    weights.index = [narrator.name(*topic) for topic in weights.index]
    reliance = report.reliance(weights, ledger.labels.classes, inputs.own, slice(None))
    quality, periods, verdict = trial.judge(timing, model.budget, model.budget)
    if is_new and roles.label and not has_trees:
        notes.append(
            f"Fewer than {MIN_LABELS} labels of each class had arrived, so the payments are ranked "
            'by how unusual they are. If every blank is normal, give --normal-value "".'
        )
    counts = {"payments": len(rows), "payments ranked": len(order)}
    counts["earlier payments in the saved model"] = len(model.history) - len(rows)
    sections = {
        "What was read": report.describe_data(counts, ledger.labels, "payments"),
        "Columns": report.describe_columns(inputs.own, "payments", "times and amounts"),
        "Notes": notes + ledger.typed.notes + inputs.own.notes,
        "How good the ranking is": [report.flagged(model, is_alert, is_open, "payment"), *verdict],
        "What the model leans on most": report.describe_reliance(reliance, ledger.labels.classes),
    }
    desk = Desk(alerts[is_open], lambda: parties_of_ledger(ledger, timing.is_date), True)
    trust = report.trust(quality, "payment", is_backtest=True)
    summary = report.Report.of(sections, alerts, is_open, "payments", trust, desk)
    return Scored(alerts, model, summary, quality, reliance, periods)


def _refits(rows: pd.DataFrame, timing: Timing) -> list[float]:
    """The moments at which to fit: as the frauds' labels arrive, and after the last payment."""
    tick, frauds = timing.unit / TICKS, rows.time[rows.label == FRAUD].to_numpy()
    counts = (MIN_LABELS * GROWTH ** np.arange(60)).astype(int)
    moments = np.unique(frauds[counts[counts <= len(frauds)] - 1]) + timing.delay + tick
    end = rows.time.max() + tick
    return [*moments[moments < end].tolist(), float(end)]


def _own_columns(ledger: Ledger, model: PaymentModel, start: float | None) -> Features:
    """The payments' other columns, then the amount, the hour and the weekday."""
    schema, time, rows = model.schema, ledger.rows.time.to_numpy(), np.arange(len(ledger.rows))
    roles = Roles(label=None if ledger.labels.typed is None else str(ledger.labels.typed.name))
    if model.stages:
        own = saved_features(ledger.others, rows, roles, schema.columns)
    else:
        has_arrived = model.timing.has_arrived(time, time.max() if start is None else start)
        labels = np.where(has_arrived, ledger.labels.classes, UNKNOWN)
        own = choose_features(ledger.others, rows, labels, rows, roles, ledger.choices)
    derived = {"amount": ledger.rows.amount.to_numpy()} if schema.roles.amount else {}
    if model.timing.is_date:  # 1970 began on a Thursday
        hours = model.timing.ticks(time) // (TICKS / 24)
        derived |= {"hour": hours % 24, "weekday (Monday is 1)": (hours // 24 + 3) % 7 + 1}
    for name, values in derived.items():
        name += DERIVED * (name in own.values)
        own.add(Column(name, "number", derived=True), pd.Series(values))
    return own


def _gap(model: PaymentModel, ledger: Ledger) -> list[str]:
    end = np.inf if model.history is None else model.history.time.max()
    if (gap := ledger.rows.time.min() - end) <= 1.5 * model.timing.unit:
        return []
    return [
        f"The saved history ends {model.timing.length(gap)} before these payments. If there were "
        "payments in between, score them first, with --save."
    ]


def _as_typed(ledger: Ledger, name: str) -> pd.Series:
    return as_text(ledger.typed.columns[name]).to_pandas().rename(name)
