"""Join the accounts, the payments and the labels into a graph, and say what was found."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gfdnb.data.tables import limits
from gfdnb.data.tables.features import Features, choose_features, saved_features
from gfdnb.data.tables.files import Source, read_table
from gfdnb.data.tables.labels import BLANK, is_standard, read_labels
from gfdnb.data.tables.payments import Clock, Payments
from gfdnb.data.tables.schema import Choices, Roles, Schema
from gfdnb.data.tables.table import Table, counted, key, listed, quoted
from gfdnb.data.tables.values import are_packed_dates, read_dates, read_ids, read_numbers
from gfdnb.graph import UNKNOWN, Graph

TOTALS = ("total", "totals", "grandtotal", "sum")


@dataclass
class Network:
    """A graph, with all that it takes to speak of its nodes in the user's own terms."""

    graph: Graph
    ids: pd.Series  # sorted, so that the order of the rows cannot change a result
    known: pd.Series | None  # the labels as the output shows them
    listed: np.ndarray  # whether the accounts table has the node
    dealings: sp.csr_array  # the number of payments between two nodes, in either direction
    features: Features
    schema: Schema
    counts: dict[str, int]
    unused: list[str]  # columns of the payments
    notes: list[str]


def read_network(
    nodes: Source | None,
    edges: Source,
    labels: Source | None,
    roles: Roles,
    choices: Choices = Choices(),  # noqa: B008 (it is frozen)
    saved: Schema | None = None,
) -> Network:
    """Read the tables. With a `saved` schema, read them as that model's tables were read."""
    _check_roles(roles, nodes is not None, labels is not None)
    if roles.label and nodes is None and labels is None and not saved:
        raise ValueError(
            f"With the payments alone, give the table of accounts' labels that holds "
            f"{roles.label!r} with --labels, and its column of ids with --id."
        )
    accounts = labelled = None
    if nodes is not None:
        accounts = read_table(nodes, "accounts", [str(roles.id)], choices.spelling)
    if labels is not None:
        required = [str(roles.id), str(roles.label)]
        labelled = read_table(labels, "labels", required, choices.spelling, only_required=True)
    elif accounts is not None and roles.label:
        # A saved model's label is welcome in a later table, but not needed.
        is_optional = saved is not None and roles.label == saved.roles.label
        if not is_optional or accounts.has(roles.label):
            accounts.find(roles.label)
            labelled = accounts
    used = [name for name in (roles.source, roles.target, roles.amount, roles.time) if name]
    ledger = read_table(
        edges, "payments", used, choices.spelling, only_required=True, max_rows=limits.MAX_PAYMENTS
    )
    limits.require_free(200 * len(ledger), f"Scoring {len(ledger):,} payments")

    schema = Schema(roles, choices.spelling)
    ids, payments, counts = _read_payments(ledger, accounts, schema, saved)
    rows = _rows_of(ids, accounts, roles) if accounts is not None else np.full(len(ids), -1)
    is_listed = (rows >= 0) | (accounts is None)
    classes, known = np.full(len(ids), UNKNOWN, dtype=np.int8), None
    if labelled is not None:
        classes, known = _read_labels(labelled, ids, schema, choices, saved)
    unused = [
        name for name in ledger.header if name not in ledger.columns and name[:7] != "unnamed"
    ]
    # It does no harm to exclude a column of the payments that is not read anyway.
    idle = {key(name) for name in unused if accounts is None or not accounts.has(name)}
    choices = replace(choices, exclude=tuple(c for c in choices.exclude if key(c) not in idle))
    features = _read_features(accounts, rows, classes, roles, choices, saved)
    features.add_derived(payments.features(schema.clock), saved.columns if saved else None)
    schema.columns = features.columns

    graph = Graph.from_scipy(
        payments.counts, features.matrix(len(ids)), classes, name="the tables",
        feature_names=features.names,
    )  # fmt: skip
    is_active = np.zeros(len(ids), dtype=bool)
    is_active[payments.source] = is_active[payments.target] = True
    counts |= {
        "accounts missing from the accounts table": int((~is_listed).sum()),
        "idle accounts": int((~is_active).sum()),
    }
    tables = [accounts, ledger, labelled if labelled is not accounts else None]
    notes = [note for table in tables if table is not None for note in table.notes]
    id_table = accounts if accounts is not None else labelled
    id_name = id_table.find(str(roles.id)) if id_table is not None else roles.id or "account"
    return Network(
        graph,
        ids.to_pandas().rename(id_name),
        known,
        is_listed,
        payments.counts + payments.counts.T,
        features,
        schema,
        counts,
        unused,
        notes + features.notes,
    )


def _check_roles(roles: Roles, has_accounts: bool, has_label_table: bool) -> None:
    if not roles.source or not roles.target:
        raise ValueError("Name the payer's and the payee's columns with --source and --target.")
    if not roles.id and (has_accounts or has_label_table):
        raise ValueError("Name the column of account ids with --id.")
    if has_label_table and not roles.label:
        raise ValueError("Name the column of --labels that holds the labels with --label.")
    for names in ((roles.source, roles.target, roles.amount, roles.time), (roles.id, roles.label)):
        keys = [key(name) for name in names if name]
        if len(set(keys)) < len(keys):
            raise ValueError(f"One column was given two parts: {listed(filter(None, names))}.")


def _read_payments(
    ledger: Table, accounts: Table | None, schema: Schema, saved: Schema | None
) -> tuple[pa.Array, Payments, dict[str, int]]:
    """Every id of either table, the payments among them, and counts for the report."""
    roles = schema.roles
    ends = [read_ids(ledger, ledger.find(str(name))) for name in (roles.source, roles.target)]
    complete = pc.and_(ends[0].is_valid(), ends[1].is_valid()).to_numpy(zero_copy_only=False)
    if not complete.all():
        ends = [end.filter(complete) for end in ends]
    encoded = pa.chunked_array(ends).dictionary_encode().combine_chunks()
    ids = encoded.dictionary
    if accounts is not None:
        own = _account_ids(accounts, roles, ids)
        _check_overlap(own, ids, accounts, ledger)
        ids = pa.chunked_array([own, ids]).unique()
    limits.require_at_most(len(ids), limits.MAX_ACCOUNTS, "accounts", ledger.name)
    ids = ids.sort()
    numbers = pc.index_in(encoded.dictionary, ids).to_numpy()[encoded.indices.to_numpy()]
    source, target = np.split(numbers, 2)
    if (source == target).all():
        raise ValueError(f"{ledger.name} has no payment between two different accounts.")

    amount = time = None
    if roles.amount:
        name = ledger.find(roles.amount)
        amount = read_numbers(ledger, name).checked(
            ledger, name, "a number", "Correct or empty it."
        )
        amount = _noting_gaps(amount[complete], ledger, name)
        if n_negative := int((amount < 0).sum()):
            ledger.notes.append(f"{counted(n_negative, 'negative amount')} counted by size.")
    if roles.time:
        time, schema.clock = _read_times(ledger, ledger.find(roles.time), complete, saved)
    payments = Payments(len(ids), source, target, amount, time)
    n_self = int((source == target).sum())
    counts = {
        "accounts": len(ids),
        "payments": len(source),
        "repeated payments (same payer and payee)": len(source) - n_self - payments.counts.nnz,
        "self-payments": n_self,
        "rows skipped for want of a payer or payee": int((~complete).sum()),
    }
    return ids, payments, counts


def _read_times(
    ledger: Table, name: str, complete: np.ndarray, saved: Schema | None
) -> tuple[np.ndarray, Clock]:
    reading = read_numbers(ledger, name) if not _holds_dates(ledger, name, saved) else None
    is_date = reading is None
    noun = "a date" if is_date else "a number"
    times = (reading or read_dates(ledger, name)).checked(
        ledger, name, noun, "Correct or empty it."
    )
    times = _noting_gaps(times[complete], ledger, name)
    if not is_date:
        ledger.notes.append(f"{name!r} holds numbers, not dates, so it is read as time steps.")
    return times, saved.clock if saved and saved.clock else Clock.learn(times, is_date)


def _holds_dates(ledger: Table, name: str, saved: Schema | None) -> bool:
    if saved and saved.clock:
        return saved.clock.is_date
    top = {name: ledger.columns[name].drop_null()[:1000]}
    numbers = read_numbers(Table(ledger.name, [name], top), name)
    return numbers.share < 0.5 or are_packed_dates(numbers.values)


def _noting_gaps(values: np.ndarray, ledger: Table, name: str) -> np.ndarray:
    n_empty = int(np.isnan(values).sum())
    if n_empty == len(values):
        raise ValueError(f"{ledger.name}, column {name!r}, is empty. Fill it, or do not name it.")
    if n_empty:
        ledger.notes.append(f"{name!r} is empty in {counted(n_empty, 'payment')}.")
    return values


def _account_ids(table: Table, roles: Roles, paying: pa.Array | None = None) -> pa.Array:
    """The ids of a table with one row an account. A last row of totals is dropped."""
    name = table.find(str(roles.id))
    ids = read_ids(table, name)
    if paying is not None and key(ids[-1].as_py()).strip(":") in TOTALS and ids[-1] not in paying:
        table.notes.append(f"The last row of {table.name}, {quoted(ids[-1])}, was skipped.")
        table.columns = {column: cells[:-1] for column, cells in table.columns.items()}
        ids = ids[:-1]
    if ids.null_count:
        empty = ids.is_null().to_numpy(zero_copy_only=False)
        raise table.fault(name, empty, "is no id", "Give each row an id, or delete the row.")
    if len(ids.unique()) < len(ids):
        repeated = ids.to_pandas().duplicated().to_numpy()
        raise table.fault(name, repeated, "is a duplicate id", "Keep one row for each account.")
    return ids


def _check_overlap(own: pa.Array, others: pa.Array, table: Table, other: Table | None) -> None:
    """Stop if two tables spell their ids differently, which would leave them unjoined."""
    missing = others.filter(pc.invert(pc.is_in(others, own)))
    absent = own.filter(pc.invert(pc.is_in(own, others)))
    bare = [
        pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+|\.0$", "") for ids in (missing, absent)
    ]
    alike = pc.index_in(*bare)
    n_alike = len(alike) - alike.null_count
    where = other.name if other is not None else "the other tables"
    if len(others) and len(missing) == len(others) and not n_alike:
        raise ValueError(
            f"No id of {table.name} ({listed(own[:3].to_pylist())}) is in {where} "
            f"({listed(others[:3].to_pylist())}). Are these the right columns?"
        )
    if n_alike:
        place = pc.index(alike.is_valid(), True).as_py()
        message = (
            f"{table.name} spells {counted(n_alike, 'id')} unlike {where}, such as "
            f"{quoted(absent[alike[place].as_py()])} for {quoted(missing[place])}. "
            "Ids are text, so these are different accounts. A spreadsheet may have changed them."
        )
        if n_alike > min(len(own), len(others)) / 2:
            raise ValueError(message)
        table.notes.append(message)


def _rows_of(ids: pa.Array, table: Table, roles: Roles) -> np.ndarray:
    """Each node's row in `table`, or -1."""
    return pc.index_in(ids, read_ids(table, table.find(str(roles.id)))).fill_null(-1).to_numpy()


def _read_labels(
    table: Table, ids: pa.Array, schema: Schema, choices: Choices, saved: Schema | None
) -> tuple[np.ndarray, pd.Series]:
    """Each node's label, and the column that shows it in the output."""
    own = _account_ids(table, schema.roles, ids)
    rows = _rows_of(ids, table, schema.roles)
    if n_absent := len(table) - int((rows >= 0).sum()):
        _check_overlap(own, ids, table, None)
        table.notes.append(f"No other table has {counted(n_absent, 'account')} of {table.name}.")
    name = table.find(str(schema.roles.label))
    labels, meanings = read_labels(table, name, choices.coding, saved.meanings if saved else None)
    schema.meanings = meanings
    classes = np.append(labels, meanings[BLANK]).astype(np.int8)[rows]
    if is_standard(meanings):
        return classes, pd.Series(classes, dtype="Int8", name=name).mask(classes == UNKNOWN)
    as_typed = read_ids(table, name).take(pa.array(rows, mask=rows < 0))
    return classes, as_typed.to_pandas().rename(name)


def _read_features(
    accounts: Table | None,
    rows: np.ndarray,
    classes: np.ndarray,
    roles: Roles,
    choices: Choices,
    saved: Schema | None,
) -> Features:
    if accounts is not None:
        if saved:
            return saved_features(accounts, rows, roles, saved.columns)
        return choose_features(accounts, rows, classes, roles, choices)
    if saved and (needed := [column.name for column in saved.columns if not column.derived]):
        raise ValueError(f"The saved model needs a table of accounts with {listed(needed)}.")
    if named := choices.exclude + choices.keep + choices.category:
        raise ValueError(f"There is no table of accounts in which to find {listed(named)}.")
    return Features()
