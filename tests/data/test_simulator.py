import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gfdnb
from gfdnb import Graph
from gfdnb.data.simulator import simulate, simulate_tables
from gfdnb.heterophily import true_node_heterophily
from gfdnb.metrics import auroc
from gfdnb.studies.cards import simulate_cards

shares = st.floats(0, 1)


def grades(graph, name, **settings):
    scores = gfdnb.detector(name, device="cpu", **settings).fit(graph).decision_function(graph)
    return gfdnb.evaluate(graph.labels, scores)


def supervised_auroc(graph, name):
    split = gfdnb.split(graph)
    scores = gfdnb.detector(name, device="cpu").fit(graph, split).decision_function(graph)
    return auroc(graph.labels[split.test], scores[split.test])


@given(st.integers(20, 300), shares, shares, shares, st.floats(0, 0.5), st.integers(1, 20))
def test_any_setting_gives_a_graph_of_the_size_asked_for(n, camouflage, mimicry, rings, rate, d):
    graph = simulate(n, camouflage, mimicry, rings, rate, mean_degree=4, n_features=d)
    assert graph.features.shape == (n, d)
    assert graph.features.min() >= 0
    assert graph.labels.sum() == round(rate * n)
    assert graph.n_edges == pytest.approx(2 * n, rel=0.35)


def test_the_seed_decides_the_world():
    assert simulate(300, seed=1).fingerprint == simulate(300, seed=1).fingerprint
    assert simulate(300, seed=1).fingerprint != simulate(300, seed=2).fingerprint


def test_camouflage_moves_only_edges_and_mimicry_only_features():
    graph, open_fraud, plain_fraud = simulate(), simulate(camouflage=0), simulate(mimicry=0)
    np.testing.assert_array_equal(graph.features, open_fraud.features)
    np.testing.assert_array_equal(graph.edges, plain_fraud.edges)
    assert graph.fingerprint not in (open_fraud.fingerprint, plain_fraud.fingerprint)


@pytest.mark.parametrize("camouflage", [0, 0.3, 0.7, 1])
def test_camouflage_is_about_the_share_of_honest_neighbours(camouflage):
    graph = simulate(10_000, camouflage=camouflage)
    hiding = np.isin(graph.node_data["kind"], ["loner", "mule"])
    assert np.nanmean(true_node_heterophily(graph)[hiding]) == pytest.approx(camouflage, abs=0.05)


def test_there_are_three_kinds_of_fraud_and_a_heavy_tail_of_degrees():
    graph = simulate()
    kinds = pd.Series(graph.node_data["kind"][graph.labels == 1]).value_counts()
    assert kinds.to_dict() == {"loner": 70, "mule": 18, "ring": 12}
    assert graph.degree.max() > 5 * graph.degree.mean()


@pytest.mark.parametrize("seed", range(3))
def test_no_column_degree_or_position_gives_the_answer_away(seed):
    graph = simulate(seed=seed)
    for column in graph.features.T:
        assert 0.25 < auroc(graph.labels, column) < 0.75
    for clue in (graph.degree, np.arange(graph.n_nodes)):
        assert 0.4 < auroc(graph.labels, clue) < 0.6


def test_at_the_defaults_huge_beats_the_controls_without_being_perfect():
    graph = simulate()
    huge = grades(graph, "huge", epochs=100)
    assert 0.85 < huge["auroc"] < 0.97
    for control in ("degree", "halo", "isolation-forest"):
        rival = grades(graph, control)
        assert rival["auroc"] < huge["auroc"]
        assert rival["average_precision"] < huge["average_precision"]


def test_rings_defeat_huge_but_not_a_count_of_triangles():
    graph = simulate(ring_share=1)
    assert grades(graph, "huge", epochs=100)["auroc"] < 0.55
    assert auroc(graph.labels, list(nx.clustering(graph.to_networkx()).values())) > 0.95


def test_poor_mimicry_is_plain_to_an_isolation_forest():
    assert grades(simulate(mimicry=0.2), "isolation-forest")["auroc"] > 0.95


def test_camouflage_hurts_a_graph_convolution():
    assert supervised_auroc(simulate(camouflage=0), "gcn") > 0.97
    assert supervised_auroc(simulate(camouflage=1), "gcn") < 0.85


def test_with_labels_the_features_help_and_the_edges_help_more():
    graph = simulate()
    assert 0.7 < supervised_auroc(graph, "mlp") < supervised_auroc(graph, "naast") - 0.05


@pytest.mark.parametrize(("n_nodes", "mean_degree"), [(3900, 108), (30_000, 25)])
def test_memory_grows_with_the_edges(n_nodes, mean_degree, monkeypatch):
    monkeypatch.setattr(
        "gfdnb.data.simulator.links.BATCH", 50_000
    )  # as small a part as in a large graph
    tracemalloc.start()
    graph = simulate(n_nodes, mean_degree=mean_degree)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.n_edges == pytest.approx(n_nodes * mean_degree / 2, rel=0.02)
    assert peak < 65 * graph.n_edges


@pytest.mark.parametrize(
    "setting",
    [
        {"n_nodes": 5},
        {"n_nodes": 100.0},
        {"camouflage": 1.5},
        {"mimicry": float("nan")},
        {"ring_share": "all"},
        {"fraud_rate": 0.9},
        {"mean_degree": 5000},
        {"n_features": 0},
        {"seed": -1},
    ],
)
def test_a_bad_dial_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        simulate(**setting)


def test_the_tables_hold_the_same_world():
    accounts, payments = simulate_tables(300, seed=3, mimicry=0.5, camouflage=0.2)
    graph = simulate(300, seed=3, mimicry=0.5, camouflage=0.2)
    ids = pd.Index(accounts.account_id)
    edges = np.column_stack([ids.get_indexer(payments.payer), ids.get_indexer(payments.payee)])
    rebuilt = Graph.from_edges(edges, accounts[list(graph.feature_names)], accounts.is_fraud)
    assert rebuilt.fingerprint == graph.fingerprint
    np.testing.assert_array_equal(rebuilt.labels, graph.labels)
    assert payments.time.is_monotonic_increasing
    assert accounts.opened.max() < payments.time.min()
    assert payments.amount.min() > 0


def test_direction_amounts_times_and_age_each_hint_at_fraud():
    accounts, payments = simulate_tables(5000)
    both = pd.concat([payments.assign(account=payments[end]) for end in ("payer", "payee")])
    both = both.assign(
        incoming=both.account == both.payee,
        round_sum=both.amount % 50 == 0,
        at_night=both.time.dt.hour < 6,
    )
    hints = both.groupby("account")[["incoming", "amount", "round_sum", "at_night"]].mean()
    hints = hints.reindex(accounts.account_id, fill_value=0)
    hints["opened"] = accounts.opened.rank().to_numpy()
    for name, hint in hints.items():
        assert 0.58 < auroc(accounts.is_fraud, hint) < 0.85, name


def test_card_thieves_spend_less_as_they_drift_and_terminals_frauds_look_ordinary():
    cards = simulate_cards(2000)
    assert cards.equals(simulate_cards(2000)) and cards.time.is_monotonic_increasing
    usual = cards[cards.kind == "normal"].groupby("customer_id").amount.median()
    size = cards.amount / cards.customer_id.map(usual)
    thefts = size[cards.kind == "card"].groupby(cards.time.dt.month).median()
    assert thefts[1] > 4 and thefts[4] < 2.5
    assert size[cards.kind == "terminal"].median() == pytest.approx(1, abs=0.05)


def test_schemes_are_planted_on_top_of_the_same_world():
    (before, paid), (accounts, payments) = (simulate_tables(600, schemes=n) for n in (0, 2))
    planted = accounts[accounts.kind != before.kind]
    assert planted.kind.nunique() == 10 and planted.is_fraud.all() and len(planted) == 66
    assert (
        len(payments) == len(paid) + 2 * (4 + 6 + 10 + 160)
        and payments.time.is_monotonic_increasing
    )
    cycle = planted.account_id[planted.kind == "cycle 1"]
    new = pd.concat([payments, paid]).drop_duplicates(keep=False)
    round_trip = new[new.payer.isin(cycle)]
    assert round_trip.payee.tolist() == np.roll(round_trip.payer, -1).tolist()
    assert round_trip.amount.is_monotonic_decreasing and len(round_trip) == 4
    with pytest.raises(ValueError, match="schemes=20 takes 660 accounts"):
        simulate_tables(600, schemes=20)
