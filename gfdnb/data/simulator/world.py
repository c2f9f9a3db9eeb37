"""The simulated world, as a graph or as the tables that a bank would export."""

__lazy_modules__ = ["pandas", "gfdnb.data.simulator.schemes"]

from typing import Any

import numpy as np
import pandas as pd

from gfdnb._utils.checks import Range
from gfdnb.data.simulator.links import draw_channels, draw_links
from gfdnb.data.simulator.payments import draw_opening_days, draw_payments
from gfdnb.data.simulator.population import (
    BEHAVIOR,
    HONEST,
    KINDS,
    SEGMENTS,
    draw_features,
    draw_population,
)
from gfdnb.data.simulator.schemes import plant
from gfdnb.graph import Graph, Provenance
from gfdnb.graph.arrays import MAX_EDGES

MAX_NODES = 100_000_000
MAX_FEATURES = 10_000
MIMICRY = 0.8
PROVENANCE = Provenance(
    "Simulated by gfdnb.",
    "Exact: the simulator knows which accounts it made fraudulent.",
    ("It was built to show each method winning and failing, so it is no evidence for any.",),
)


def simulate(
    n_nodes: int = 2000,
    camouflage: float = 0.7,
    mimicry: float = MIMICRY,
    ring_share: float = 0.12,
    fraud_rate: float = 0.05,
    mean_degree: float = 12,
    n_features: int | None = None,
    seed: int = 0,
    relations: bool = False,
) -> Graph:
    """Simulate accounts, joined when they have paid each other.

    Honest accounts live in communities whose members behave alike. Frauds come in three kinds,
    which ``graph.node_data["kind"]`` records: a *loner* works its way into one community, a *ring*
    deals mostly with itself, and a *mule* collects from many communities and passes money on.

    Parameters
    ----------
    camouflage : the share of a loner's or mule's links that go to honest accounts, from 0 to 1.
    mimicry : 0 leaves a fraud's scam plain in its features; at 1 they are an honest segment's.
    ring_share : the share of frauds that belong to a ring.
    fraud_rate : the share of accounts that are fraud, up to 0.5.
    mean_degree : the graph has about ``n_nodes * mean_degree / 2`` edges.
    n_features : by default, the twelve named columns.
    relations : give each edge its channel: card, transfer, or the rare crypto that frauds favour.
    """
    n_features = len(BEHAVIOR) if n_features is None else n_features
    Range(20, MAX_NODES, whole=True).check(n_nodes=n_nodes)
    Range(1, MAX_FEATURES, whole=True).check(n_features=n_features)
    Range(0, whole=True).check(seed=seed)
    Range(0, 1).check(camouflage=camouflage, mimicry=mimicry, ring_share=ring_share)
    Range(0, 0.5).check(fraud_rate=fraud_rate)
    Range(1, min(0.6 * n_nodes, 2 * MAX_EDGES / n_nodes)).check(mean_degree=mean_degree)

    # A stream for each part, so that turning one dial leaves the other parts as they were.
    people_rng, feature_rng, link_rng = np.random.default_rng(seed).spawn(3)
    people = draw_population(people_rng, n_nodes, fraud_rate, ring_share, mean_degree)
    features, names = draw_features(feature_rng, people, mimicry, n_features)
    links = draw_links(link_rng, people, camouflage, mean_degree)
    return Graph.from_edges(
        links,
        features,
        people.kind != HONEST,
        relations=draw_channels(link_rng, people, links) if relations else None,
        name="simulated",
        feature_names=names,
        provenance=PROVENANCE,
        node_data={
            "kind": np.array(KINDS, dtype=object)[people.kind],
            "segment": np.array(SEGMENTS, dtype=object)[people.segment],
        },
    )


def simulate_tables(
    n_nodes: int = 2000, seed: int = 0, mimicry: float = MIMICRY, schemes: int = 0, **dials: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The world of `simulate`, with the same dials, as a bank would export it.

    Returns the accounts (account_id, segment, opened, the features, is_fraud, kind) and one month
    of payments (payer, payee, amount, time). Each edge is one payment or more. `kind` gives the
    label away, so it is no feature. `schemes` plants so many cycles, chains, splits, circles and
    device farms, and adds the column `device`.
    """
    Range(0, whole=True).check(schemes=schemes)
    graph = simulate(n_nodes, mimicry=mimicry, seed=seed, **dials)
    rng = np.random.default_rng(seed).spawn(4)[3]  # `simulate` takes the first three streams
    ids = pd.Series(np.arange(1, n_nodes + 1)).astype(str).str.zfill(len(str(n_nodes)) + 2)
    opened = draw_opening_days(rng, graph)
    accounts = pd.DataFrame(
        {"account_id": ids, "segment": graph.node_data["segment"], "opened": opened}
        | dict(zip(graph.feature_names, graph.features.astype(float).round(2).T, strict=True))
        | {"is_fraud": graph.labels, "kind": graph.node_data["kind"]}
    )
    month = draw_payments(rng, graph, mimicry)
    parties = {end: ids.array.take(month[end]) for end in ("payer", "payee")}
    if graph.relations:
        is_on = [
            graph.relation(name).to_scipy()[month["payer"], month["payee"]]
            for name in graph.relations
        ]
        parties["channel"] = np.take(graph.relations, np.argmax(is_on, axis=0))
    payments = pd.DataFrame(month | parties, copy=False)
    return plant(rng, accounts, payments, schemes) if schemes else (accounts, payments)
