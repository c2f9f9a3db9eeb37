"""Read the payments one by one, for ranking them rather than their parties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from gfdnb._utils.hashes import hashed
from gfdnb.graph import UNKNOWN
from gfdnb.tables import limits
from gfdnb.tables.attributes import LABEL_NAME
from gfdnb.tables.files import Source, read_table
from gfdnb.tables.ids import read_distinct_ids, read_ids
from gfdnb.tables.labels import BLANK, Labels, merge_labels
from gfdnb.tables.network import drop_total, join_parties, read_values
from gfdnb.tables.schema import Choices, Schema
from gfdnb.tables.table import Table, key

NOBODY = np.uint64(0)  # the key of an empty cell


@dataclass
class Ledger:
    rows: pd.DataFrame  # time, amount, label and the keys, indexed by a hash that names the payment
    labels: Labels
    verdicts: pd.Series  # by the same hash, also for earlier payments that only --labels names
    typed: Table  # the columns with a part: id, source, target and so on
    others: Table  # the rest with the label, and the accounts' columns for each payment
    choices: Choices


def read_ledger(
    nodes: Source | None, edges: Source, labels: Sequence[Source], schema: Schema, choices: Choices
) -> Ledger:
    """Read the tables, and complete `schema` with what they show."""
    roles, spelling = schema.roles, schema.spelling
    required = roles.of_payments + [str(roles.payment_id)] * bool(roles.payment_id)
    table = read_table(edges, "payments", required, spelling, max_rows=limits.MAX_PAYMENTS)
    limits.require_free(1400 * len(table), f"Scoring {len(table):,} payments one by one")
    names = table.find_all(required)
    table.columns = {name: table.columns[name] for name in names} | table.columns
    drop_total(table, names[-1], table)
    lists = [] if nodes is None else [read_table(nodes, "accounts", [str(roles.id)], spelling)]
    parties, ends, places = join_parties(table, lists, bool(lists), schema)
    amount, time = read_values(table, slice(None), schema)
    if (is_timeless := np.isnan(np.asarray(time))).any():
        advice = "A payment is scored as of its time, so give it one or delete the row."
        raise table.fault(table.find(str(roles.time)), is_timeless, "is no time", advice)

    aliases: dict[str, list[str]] = {}
    for name, end in zip(names, ends, strict=False) if lists else ():
        _add_accounts(table, name, lists[0], np.append(places[0], -1)[end], schema, aliases)
    exclude, keep, category = (
        tuple(table.find(alias) for name in given for alias in aliases.get(key(name), [name]))
        for given in (choices.exclude, choices.keep, choices.category)
    )
    links = [table.find(aliases.get(key(name), [name])[0]) for name in roles.links]
    keys = [_keys(parties.keys, end) for end in ends]
    keys += [_keys(ids.keys, ids.places) for ids in (read_ids(table, name) for name in links)]
    rows = pd.DataFrame({"time": time, "amount": np.nan if amount is None else amount})
    rows = rows.assign(**{f"key {number}": values for number, values in enumerate(keys)})
    if roles.payment_id:
        rows.index = _identities(table, names[-1])
    else:  # equal rows are so many payments
        alike = pd.util.hash_pandas_object(rows, index=False)
        rows.index = (alike + alike.groupby(alike).cumcount().astype(np.uint64)).to_numpy()

    sources = [(table, rows.index)] * bool(roles.label and table.has(roles.label))
    for given in labels:
        wanted = [str(roles.payment_id), str(roles.label)]
        listing = read_table(given, "labels", wanted, spelling, only_required=True)
        sources.append((listing, _identities(listing, listing.find(wanted[0]))))
    if roles.label and not sources and schema.meanings is None:
        table.find(roles.label)  # says that it is missing
    everyone = rows.index.append([index for _, index in sources]).unique()
    located = [(source, index.get_indexer(everyone)) for source, index in sources]
    merged = merge_labels(located, roles.label, len(everyone), choices.coding, schema.meanings)
    schema.meanings = merged.meanings
    rows["label"] = merged.classes[: len(rows)] if sources else blank_label(schema)
    verdicts = pd.Series(merged.classes, everyone)[merged.is_settled]
    typed = None if merged.typed is None else merged.typed[: len(rows)]
    own = Labels(rows.label.to_numpy(), typed, merged.meanings)
    table.notes += [note for source in lists + [s for s, _ in sources] for note in source.notes]
    names = [name for name in names if not roles.relation or name != table.find(roles.relation)]
    others = {name: cells for name, cells in table.columns.items() if name not in names + links}
    return Ledger(
        rows,
        own,
        verdicts,
        replace(table, columns={name: table.columns[name] for name in names}),
        replace(table, header=list(others), columns=others),
        replace(
            choices,
            exclude=tuple(name for name in exclude if name in others),
            keep=keep,
            category=category,
        ),
    )


def _add_accounts(
    table: Table, end: str, accounts: Table, rows: np.ndarray, schema: Schema, aliases: dict
) -> None:
    """Give each payment the columns of the account at one `end`, but never an account's label."""
    skipped = {key(accounts.find(str(schema.roles.id))), key(schema.roles.label)}
    for name, cells in accounts.columns.items() if (rows >= 0).any() else ():
        if key(name) not in skipped and not LABEL_NAME.fullmatch(key(name)):
            table.header.append(alias := f"{end}'s {name}")
            table.columns[alias] = cells.take(pa.array(rows, mask=rows < 0))
            aliases.setdefault(key(name), [name] * table.has(name)).append(alias)


def blank_label(schema: Schema) -> np.int8:
    """What a payment without a label counts as."""
    return np.int8((schema.meanings or {}).get(BLANK, UNKNOWN))


def _keys(distinct: pa.Array, places: np.ndarray) -> np.ndarray:
    hashes = hashed(distinct.fill_null("").to_numpy(zero_copy_only=False))
    return np.append(np.where(distinct.is_valid(), hashes, NOBODY), NOBODY)[places]


def _identities(table: Table, column: str) -> pd.Index:
    ids = read_distinct_ids(table, column, "payment")
    return pd.Index(_keys(ids.keys, ids.places))
