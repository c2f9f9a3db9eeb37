"""Derive from a `Network` the columns that a model reads, and the `Graph` that carries them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gfdnb.graph import Graph
from gfdnb.graph.arrays import stored_edges, symmetric_csr, with_relations
from gfdnb.patterns.search import LINES, SUBJECT
from gfdnb.tables.attributes import Features
from gfdnb.tables.columns import Column
from gfdnb.tables.links import linked_pairs
from gfdnb.tables.network import Network
from gfdnb.tables.payments import EXTRA, SIGNED_ONLY

DERIVED = " (from the payments)"  # ends a derived name that one of the user's columns also has


def derive_features(network: Network, with_patterns: bool = False) -> Features:
    """The accounts' own columns, then the payments' totals: a saved model's, or all usable ones."""
    own, schema, payments = network.columns, network.schema, network.payments
    features = replace(own, columns=list(own.columns), values=dict(own.values))
    remembered = {column.name: column for column in schema.columns if column.derived}
    totals = payments.features(schema.clock, schema.signed)
    if LINES["ring"] in remembered if schema.columns else with_patterns:
        totals |= {LINES[line]: found.surprise for line, found in network.findings.items()}
        totals |= {SUBJECT: network.is_subject.astype(float)}
    is_signed = payments.amount is not None and bool((payments.amount < 0).any())
    is_involved = network.is_involved
    for total, numbers in totals.items():
        name, values = total + DERIVED * (total in features.values), pd.Series(numbers)
        if name in remembered:
            features.add(remembered[name], values)
        elif not schema.columns and _is_wanted(total, is_signed, with_patterns, network):
            column = Column.learn(name, "number", values[is_involved], derived=True)
            features.add(column, values)
    return features


def _is_wanted(total: str, is_signed: bool, with_patterns: bool, network: Network) -> bool:
    if total == SUBJECT:
        return network.accounts is not None
    if is_signed and total in SIGNED_ONLY:
        return True
    return with_patterns if total in EXTRA else total not in SIGNED_ONLY


def derive_graph(network: Network, features: Features, with_links: bool = False) -> Graph:
    """Who dealt with whom. Direction, amounts and times reach it only as features.

    `with_links` adds a relation for each link, between the accounts that share a value.
    """
    payments, relations = network.payments, tuple[str, ...]()
    edges, pairs, kinds = payments.dealings, [], []
    if payments.kind is not None:
        pairs, kinds = [np.column_stack([payments.source, payments.target])], [payments.kind]
    for name, holders in network.activity.links.items() if with_links else ():
        pairs.append(linked_pairs(holders, network.activity.crowd))
        kinds.append(pd.Categorical.from_codes(np.zeros(len(pairs[-1]), int), [f"Same {name}"]))
        edges = edges + symmetric_csr(pairs[-1], payments.n_accounts)
    if pairs:
        named = [kind.rename_categories(kind.categories.astype(str)) for kind in kinds]
        together = pd.api.types.union_categoricals(named)
        edges, relations = with_relations(edges.astype(bool), np.concatenate(pairs), together)
    return Graph(
        **stored_edges(edges, relations),
        features=features.matrix(len(network.parties)),
        labels=network.labels.classes.astype(np.int8),
        name="the tables",
        feature_names=tuple(features.names),
        node_data={"id": network.parties.keys.to_numpy(zero_copy_only=False)},
    )
