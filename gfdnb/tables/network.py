"""Join the accounts, the payments and the labels into one `Network`, and say what was found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb._utils.messages import counted, did_you_mean, listed, quoted
from gfdnb._utils.threads import in_threads
from gfdnb.graph import UNKNOWN
from gfdnb.patterns.activity import Activity, Finding
from gfdnb.patterns.search import list_groups, search
from gfdnb.tables import limits
from gfdnb.tables.attributes import Features, choose_features, saved_features
from gfdnb.tables.columns import Column
from gfdnb.tables.files import Source, read_table
from gfdnb.tables.groups import told, with_money
from gfdnb.tables.ids import ALSO_NAMES, is_total, read_distinct_ids, read_ids
from gfdnb.tables.labels import Labels, merge_labels
from gfdnb.tables.links import holders_of, read_link
from gfdnb.tables.parties import (
    SOURCE,
    TARGET,
    Parties,
    check_overlap,
    in_listed_case,
    note_case_twins,
    on_side,
    side_of,
)
from gfdnb.tables.payments import Payments
from gfdnb.tables.schema import Choices, Roles, Schema
from gfdnb.tables.sides import require_shared
from gfdnb.tables.table import Table, key
from gfdnb.tables.times import ADVICE, Clock, read_times
from gfdnb.tables.values import among, as_text, read_numbers, read_words

MAX_KINDS, OTHER = 12, "Other"  # the kinds are in lower case, so none is called that


@dataclass
class Network:
    """The user's tables, read once. Parties go by number, and keep their ids."""

    parties: Parties
    payments: Payments
    labels: Labels
    accounts: Table | None
    rows: np.ndarray  # each party's row in `accounts`, or -1
    schema: Schema
    id_name: str
    counts: dict[str, int]
    unused: list[str]  # columns of the payments
    notes: list[str]
    columns: Features = field(default_factory=Features)  # the accounts' own
    links: dict[str, np.ndarray] = field(default_factory=dict)  # each party's value, by number

    @property
    def ids(self) -> pd.Series:
        return self.parties.spellings.to_pandas().rename(self.id_name)

    @property
    def is_listed(self) -> np.ndarray:
        return (self.rows >= 0) | (self.accounts is None)

    @property
    def sides(self) -> np.ndarray:
        """Where ids are separate, the name of each party's column."""
        roles = self.schema.roles
        return np.where(self.parties.is_target, str(roles.target), str(roles.source))

    @property
    def is_involved(self) -> np.ndarray:
        """An account without a payment or a label is scored, but adding one changes no score."""
        return self.payments.is_active | (self.labels.classes != UNKNOWN)

    @cached_property
    def is_ranked(self) -> np.ndarray:
        ends = {"sources": self.payments.source, "targets": self.payments.target}
        if self.schema.roles.rank not in ends:
            return np.ones(len(self.parties), dtype=bool)
        return np.bincount(ends[self.schema.roles.rank], minlength=len(self.parties)) > 0

    @cached_property
    def is_subject(self) -> np.ndarray:
        """Whom an alert can go to: the ranked parties of the accounts table, if it has any."""
        both = self.is_ranked & self.is_listed
        return both if both.any() else self.is_ranked

    @property
    def traits(self) -> list[Column]:
        """Neighbours share a town or a branch as a rule, so only numbers make look-alikes."""
        return [column for column in self.columns.columns if column.kind in ("number", "date")]

    @cached_property
    def sorted_traits(self) -> np.ndarray:
        return np.sort(self.activity.traits[self.activity.usual].T)

    @cached_property
    def activity(self) -> Activity:
        paid, n_parties = self.payments, len(self.parties)
        links = {name: (paid.source, values) for name, values in paid.links.items()}
        links |= {name: (np.arange(n_parties), values) for name, values in self.links.items()}
        traits = [self.columns.values[column.name].fillna(column.fill) for column in self.traits]
        timed: Any = paid.source, paid.target, paid.amount, paid.time
        return Activity(
            paid.dealings,
            np.reshape(traits, (-1, n_parties)).T,
            self.is_subject,
            () if paid.amount is None or paid.time is None else timed,
            {name: holders_of(n_parties, *ends) for name, ends in links.items()},
        )

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return {
            line: found._replace(groups=[told(self, group) for group in found.groups])
            for line, found in search(self.activity).items()
        }

    @cached_property
    def numbered_groups(self) -> pd.DataFrame:
        return with_money(list_groups(self.findings), self.payments)

    @cached_property
    def group_of(self) -> np.ndarray:
        """The number of each party's most surprising group, or 0."""
        numbers = np.zeros(len(self.parties), dtype=np.int32)
        for number, members in self.numbered_groups.members[::-1].items():
            numbers[members] = number
        return numbers

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The suspicious groups, with the user's own ids and dates."""
        table, ids = self.numbered_groups.copy(), self.ids.to_numpy(object)
        table["members"] = [ids[members].tolist() for members in table.members]
        for end in ("first", "last") if self.schema.clock and self.schema.clock.is_date else ():
            table[end] = pd.to_datetime(table[end].astype(float), unit="D").dt.round("s")
        return table.round({"money": 6, "surprise": 1})


def read_network(
    nodes: Source | None,
    edges: Source,
    labels: Sequence[Source],
    roles: Roles,
    choices: Choices = Choices(),  # noqa: B008 (it is frozen)
    saved: Schema | None = None,
) -> Network:
    """Read the tables. With a `saved` schema, read them as that model's tables were read."""
    spelling, id_and_label = choices.spelling, [str(roles.id), str(roles.label)]
    accounts = None if nodes is None else read_table(nodes, "accounts", id_and_label[:1], spelling)
    labelled = [read_table(t, "labels", id_and_label, spelling, only_required=True) for t in labels]
    lists = [accounts, *labelled] if accounts is not None else list(labelled)
    # A saved model's label is welcome in a later table, but not needed.
    is_optional = bool(labels) or (saved is not None and roles.label == saved.roles.label)
    if accounts is not None and roles.label and (not is_optional or accounts.has(roles.label)):
        accounts.find_all(id_and_label)
        labelled.insert(0, accounts)
    own_links = [name for name in roles.links if accounts is not None and accounts.has(name)]
    paid_links = [name for name in roles.links if name not in own_links]
    try:
        wanted, most = roles.of_payments + paid_links, limits.MAX_PAYMENTS
        ledger = read_table(edges, "payments", wanted, spelling, only_required=True, max_rows=most)
    except ValueError as error:
        missing = [name for name in paid_links if f"no column {name!r}" in str(error)]
        if not missing or accounts is None:
            raise
        hint = did_you_mean(missing[0], accounts.header)
        raise ValueError(f"{error} Nor is it in {accounts.name}.{hint}") from None
    limits.require_free(200 * len(ledger), f"Scoring {len(ledger):,} payments")

    schema = replace(saved or Schema(roles), roles=roles, spelling=spelling)
    parties, ends, rows = join_parties(ledger, lists, accounts is not None, schema)
    payments, counts = _read_payments(ledger, ends, paid_links, len(parties), schema)
    in_labelled = zip(labelled, rows[len(rows) - len(labelled) :], strict=True)
    merged = merge_labels(
        list(in_labelled), roles.label, len(parties), choices.coding, schema.meanings
    )
    schema.meanings = merged.meanings
    own_rows = rows[0] if accounts is not None else np.full(len(parties), -1)
    counts["accounts missing from the accounts table"] = int(np.sum(own_rows < 0)) * (
        accounts is not None
    )
    counts["idle accounts"] = int(np.sum(~payments.is_active))
    id_name = lists[0].find(str(roles.id)) if lists else roles.id or "account"
    unused = [
        name for name in ledger.header if name not in ledger.columns and name[:7] != "unnamed"
    ]
    network = Network(
        parties, payments, merged, accounts, own_rows, schema, id_name, counts, unused, []
    )
    network.columns = _own_columns(network, choices)
    if accounts is not None:
        network.links = {n: read_link(accounts, n)[own_rows] for n in map(accounts.find, own_links)}
    network.notes = [note for table in (*lists, ledger) for note in table.notes]
    for table in (*lists, ledger):
        table.columns.clear()
    pa.default_memory_pool().release_unused()  # their text is the largest thing read
    return network


def _own_columns(network: Network, choices: Choices) -> Features:
    accounts, roles, saved = network.accounts, network.schema.roles, network.schema.columns
    # It does no harm to exclude a column of the payments that is not read anyway.
    idle = {key(name) for name in network.unused if accounts is None or not accounts.has(name)}
    choices = replace(choices, exclude=tuple(c for c in choices.exclude if key(c) not in idle))
    if accounts is None:
        if needed := [column.name for column in saved if not column.derived]:
            raise ValueError(f"The saved model needs a table of accounts with {listed(needed)}.")
        if named := choices.exclude + choices.keep + choices.category:
            raise ValueError(f"There is no table of accounts in which to find {listed(named)}.")
        return Features()
    if saved:
        return saved_features(accounts, network.rows, roles, saved)
    classes = network.labels.classes
    return choose_features(accounts, network.rows, classes, network.is_involved, roles, choices)


def join_parties(
    ledger: Table, lists: list[Table], has_accounts: bool, schema: Schema
) -> tuple[Parties, list[np.ndarray], list[np.ndarray]]:
    """The parties, the payments' two ends by number, and each party's row in each of `lists`."""
    names, id_name = list(ledger.columns)[:2], str(schema.roles.id)
    for name in names:
        drop_total(ledger, name, ledger)
    for table in lists:
        drop_total(table, table.find(id_name), ledger)
    own_ids = [read_distinct_ids(table, table.find(id_name)) for table in lists]
    real = tuple(n for n in ALSO_NAMES if has_accounts and among(own_ids[0].keys, (n,)).any())
    ends = in_threads(lambda name: read_ids(ledger, name, real), names)
    if schema.roles.ids is None:
        is_one_list = has_accounts and key(id_name) not in map(key, names)
        require_shared(ends, names, is_one_list)
        schema.roles = replace(schema.roles, ids="shared")
    if schema.roles.ids == "separate":
        own_ids = [on_side(own, side_of(own, id_name, ends, names)) for own in own_ids]
        ends = [on_side(end, side) for end, side in zip(ends, (SOURCE, TARGET), strict=True)]
    if has_accounts:
        ends = [in_listed_case(end, own_ids[0].keys, ledger) for end in ends]
        paying = pa.concat_arrays([end.keys for end in ends]).drop_null().unique()
        check_overlap(own_ids[0].keys, paying, lists[0], ledger.name)
    parties = Parties.among(own_ids[:has_accounts] + ends)
    note_case_twins(parties, ledger)
    rows = [parties.rows(own) for own in own_ids[:has_accounts]]
    for table, own in zip(lists[has_accounts:], own_ids[has_accounts:], strict=True):
        own = in_listed_case(own, parties.keys, table)
        rows.append(parties.rows(own))
        if n_absent := len(table) - int(np.sum(rows[-1] >= 0)):
            check_overlap(own.keys, parties.keys, table, "the other tables")
            table.notes.append(
                f"No other table has {counted(n_absent, 'account')} of {table.name}."
            )
    return parties, in_threads(parties.numbers, ends), rows


def drop_total(table: Table, column: str, ledger: Table) -> None:
    """A last row of totals is no account, unless one of that name pays or is paid elsewhere."""
    if not is_total(last := table.columns[column][-1].as_py()):
        return
    ends = [
        as_text(cells[: len(cells) - (table is ledger)])
        for cells in list(ledger.columns.values())[:2]
    ]
    if not any(among(cells, (last,)).any() for cells in ends):
        table.notes.append(f"The last row of {table.name}, {quoted(last)}, was skipped.")
        table.keep_rows(np.arange(len(table)) < len(table) - 1)


def _read_payments(
    ledger: Table, ends: list[np.ndarray], links: list[str], n_parties: int, schema: Schema
) -> tuple[Payments, dict[str, int]]:
    complete = (ends[0] >= 0) & (ends[1] >= 0)
    source, target = (end[complete] for end in ends)
    if (source == target).all():
        raise ValueError(f"{ledger.name} has no payment between two different accounts.")
    amount, time = read_values(ledger, complete, schema)
    kind = None
    if schema.roles.relation:
        kind = _read_kinds(ledger, ledger.find(schema.roles.relation), complete, schema)
    values = {name: read_link(ledger, name)[:-1][complete] for name in map(ledger.find, links)}
    payments = Payments(n_parties, source, target, amount, time, kind, values)
    n_self = int((source == target).sum())
    return payments, {
        "accounts": n_parties,
        "payments": len(source),
        "repeated payments (same payer and payee)": len(source) - n_self - payments.counts.nnz,
        "self-payments": n_self,
        "rows skipped for want of a payer or payee": int((~complete).sum()),
    }


def read_values(ledger: Table, rows: Any, schema: Schema) -> tuple[Any, Any]:
    """The amounts and the times of these `rows`; None for a column that was not named."""
    amount = time = None
    if schema.roles.amount:
        name = ledger.find(schema.roles.amount)
        amount = read_numbers(ledger, name).checked(ledger, name, "a number", ADVICE)
        amount = _noting_gaps(amount[rows], ledger, name)
    if schema.roles.time:
        name = ledger.find(schema.roles.time)
        time, is_date = read_times(ledger, name, schema.clock)
        time = _noting_gaps(time[rows], ledger, name)
        schema.clock = schema.clock or Clock.learn(time, is_date)
    return amount, time


def _read_kinds(ledger: Table, name: str, rows: np.ndarray, schema: Schema) -> pd.Categorical:
    """Each payment's kind. Rare kinds, and those new to a saved model, make one relation."""
    kinds = pd.Series(read_words(ledger, name)[rows]).cat.remove_unused_categories()
    _noting_gaps(np.where(kinds.isna(), np.nan, 0), ledger, name)
    commonest = kinds.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    schema.relations = schema.relations or sorted(commonest[:MAX_KINDS])
    if others := [kind for kind in commonest if kind not in schema.relations]:
        ledger.notes.append(f"In {name!r}, {listed(others, 5)} count together as {OTHER!r}.")
        kinds = kinds.cat.add_categories(OTHER).mask(kinds.isin(others), OTHER)
    return kinds.cat.remove_unused_categories().array


def _noting_gaps(values: np.ndarray, ledger: Table, name: str) -> np.ndarray:
    n_empty = int(np.isnan(values).sum())
    if n_empty == len(values):
        raise ValueError(f"{ledger.name}, column {name!r}, is empty. Fill it, or do not name it.")
    if n_empty:
        ledger.notes.append(f"{name!r} is empty in {counted(n_empty, 'payment')}.")
    return values
