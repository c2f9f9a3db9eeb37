"""From tables to alerts in one call. `gfdnb score` and lesson 16 both come here."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gfdnb._utils import memory
from gfdnb._utils.checks import Count, Whole, check_setting
from gfdnb._utils.messages import listed
from gfdnb.models.registry import name_of
from gfdnb.scoring import output
from gfdnb.scoring.timing import read_timing
from gfdnb.tables import limits
from gfdnb.tables.files import Source
from gfdnb.tables.labels import Coding
from gfdnb.tables.ledger import read_ledger
from gfdnb.tables.network import read_network
from gfdnb.tables.schema import Choices, Roles, Schema
from gfdnb.tables.table import Spelling, key
from gfdnb.tables.verdicts import read_verdicts

# These bring torch, so a mistake in the tables is reported without waiting for it.
lazy from gfdnb.scoring.accounts import rank_accounts
lazy from gfdnb.scoring.loading import load_model
lazy from gfdnb.scoring.payments.model import PaymentModel
lazy from gfdnb.scoring.payments.ranking import rank_payments
lazy from gfdnb.scoring.pipeline import Pipeline
lazy from gfdnb.scoring.result import File, Scored

DETECTORS = ("evidence", "fused", "stacked", "huge", "naast")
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
    rank: str | None = None,
    payment_id: str | None = None,
    link: Several = None,
    delay: object = None,
    test_from: object = None,
    train_from: object = None,
    label: str | None = None,
    labels: Source | Iterable[Source] | None = None,
    verdicts: Source | None = None,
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
    model: File | Pipeline | PaymentModel | None = None,
    out: File | None = None,
    groups: File | None = None,
    report: File | None = None,
    save: File | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Scored:
    """Rank the accounts or payments in a user's tables, most suspicious first, each with a reason.

    The keywords are the options of `gfdnb score`; docs/your-data.md describes each.

    Parameters
    ----------
    nodes, edges : the accounts and the payments, as paths or DataFrames. A single table is the
        payments.
    id : the column of ids in the accounts and in `labels`.
    source, target, amount, time, relation : columns of the payments. The last three are optional.
    ids : "shared" if an id in `source` and the same id in `target` are one party, else "separate".
    rank : "accounts", "sources", "targets" or "payments"; docs/payments.md describes the last.
    label, labels : the column of known frauds, and any tables that have it besides the accounts.
    verdicts : a table of the id and `verdict`, fraud or normal, which reorders the ranking.
    link : columns of either table whose equal values tie parties together, such as a device.
    detector : one of `DETECTORS`. By default stacked with labels, else evidence.
    model : a model from an earlier call, or its file. Nothing is fitted, and it knows its columns.
    out, groups, report, save : files for the alerts, the groups, the report and the model.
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
    saved = None if model is None else _open_model(model, device)
    # A model of payments only gains history, so it may be saved over itself.
    is_renewed = saved and isinstance(saved, PaymentModel) and str(save) == str(model)
    given = (nodes, edges, verdicts, *label_tables, None if is_renewed else model)
    inputs = [
        Path(path).expanduser().absolute() for path in given if isinstance(path, str | PathLike)
    ]
    output.check_targets((Path(p).expanduser() for p in (out, report, save, groups) if p), inputs)
    for path in filter(None, (out, groups)):
        output.check_format(Path(path))
    names = (id, source, target, amount, time, label, relation, ids, rank, payment_id)
    texts: list[Any] = [None if name is None else str(name) for name in names]
    roles = replace(Roles(*texts), links=_several(link))
    coding = Coding(*map(_several, (fraud_value, normal_value, unknown_value)))
    if coding != Coding() and not label and model is None:
        raise ValueError("Label values were given, but no column of labels. Name it with --label.")
    spelling = Spelling(decimal, dates, encoding)
    choices = Choices(_several(exclude), _several(keep), _several(category), coding, spelling)

    if saved:
        _check_against(saved, roles, choices, detector)
        roles = _overlaid(saved.schema.roles, roles)
        choices = replace(choices, spelling=_overlaid(saved.schema.spelling, spelling))
    _check_roles(roles, nodes is not None, bool(label_tables), saved is not None)
    timed = {"--delay": delay, "--test-from": test_from, "--train-from": train_from}
    _check_parts(
        roles,
        timed,
        {"--detector": detector, "--groups": groups, "--verdicts": verdicts is not None},
        saved is not None,
    )

    if roles.rank == "payments":
        schema = replace(saved.schema if saved else Schema(roles), roles=roles)
        schema.spelling = choices.spelling
        ledger = read_ledger(nodes, edges, label_tables, schema, choices)
        times = ledger.rows.time.to_numpy()
        timing, start = read_timing(
            times, schema, delay, test_from, train_from, saved and saved.timing
        )
        fitted = replace(saved, schema=schema) if saved else PaymentModel(schema, timing)
        result = rank_payments(ledger, replace(fitted, budget=budget or fitted.budget), start, seed)
    else:
        network = read_network(nodes, edges, label_tables, roles, choices, saved and saved.schema)
        if out:
            output.check_format(Path(out), len(network.parties))
        times = network.payments.time
        when = None if times is None else read_timing(times, network.schema, delay, test_from)
        fit = {"detector": detector, "seed": seed, "device": device}
        decided = None if verdicts is None else read_verdicts(verdicts, network)
        result = rank_accounts(network, saved, when, budget, decided, **fit)
    result.inputs = inputs
    result.write(out, report, save, groups)
    return result


def _check_roles(roles: Roles, has_accounts: bool, has_label_table: bool, is_saved: bool) -> None:
    by_payment = roles.rank == "payments"
    if not roles.source or not roles.target:
        raise ValueError("Name the payer's and the payee's columns with --source and --target.")
    if not roles.id and (has_accounts or (has_label_table and not by_payment)):
        raise ValueError("Name the column of account ids with --id.")
    if by_payment and has_label_table and not roles.payment_id:
        raise ValueError("Name the column that joins --labels to the payments with --payment-id.")
    if has_label_table and not roles.label:
        raise ValueError("Name the column of --labels that holds the labels with --label.")
    if roles.label and not (has_accounts or has_label_table or is_saved or by_payment):
        raise ValueError(
            f"With the payments alone, give the table of accounts' labels that holds "
            f"{roles.label!r} with --labels, and its column of ids with --id. If each payment has "
            "its own label, give --rank payments."
        )


def _check_parts(roles: Roles, timed: dict[str, object], of_accounts: dict, is_saved: bool) -> None:
    """Refuse an option that would have no effect."""
    by_payment = roles.rank == "payments"
    for option, value in (timed | {"--rank payments": by_payment or None}).items():
        if value is not None and not roles.time:
            raise ValueError(
                f"{option} needs the time of each payment. Name its column with --time."
            )
    for option, value in {
        "--payment-id": roles.payment_id,
        "--train-from": timed["--train-from"],
    }.items():
        if value and not by_payment:
            raise ValueError(f"{option} is for --rank payments.")
    for option, value in of_accounts.items():
        if value and by_payment:
            raise ValueError(f"{option} is for accounts. Payments have one model of their own.")
    if is_saved and (timed["--train-from"] or (timed["--test-from"] and not by_payment)):
        raise ValueError("A saved model is not fitted again. Drop --model to backtest a fit.")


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


def _open_model(model: object, device: str) -> Any:
    fitted = load_model(Path(model), device) if isinstance(model, str | PathLike) else model
    if not isinstance(fitted, Pipeline | PaymentModel):
        name = "This model" if fitted is model else model
        raise ValueError(f"{name} was not fitted on tables. Make one with gfdnb score --save.")
    return fitted


def _check_against(model: Any, roles: Roles, choices: Choices, detector: str | None) -> None:
    """Repeating the options that a model was fitted with is fine. Changing them cannot work."""
    saved, by_payment = model.schema, model.schema.roles.rank == "payments"
    name = "payments" if by_payment else name_of(model.detector)
    kinds = {key(column.name): column.kind for column in saved.columns}
    conflicts = {
        "--detector": [detector] if detector not in (None, name) else [],
        "--amount": [roles.amount] if roles.amount and not saved.roles.amount else [],
        "--time": [roles.time] if roles.time and not saved.roles.time else [],
        "--relation": [roles.relation] if roles.relation and not saved.roles.relation else [],
        "--rank": [roles.rank] if roles.rank and by_payment != (roles.rank == "payments") else [],
        "--payment-id": [roles.payment_id]
        if roles.payment_id and not saved.roles.payment_id
        else [],
        "--link": roles.links if [*map(key, roles.links)] != [*map(key, saved.roles.links)] else [],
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
