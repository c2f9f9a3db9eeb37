"""Each pattern is planted among ordinary payments, beside what only looks like it."""

import numpy as np
import pandas as pd
import pytest

import gfdnb
from gfdnb.patterns import find_groups
from gfdnb.patterns.activity import Group, distinct
from gfdnb.tables.network import read_network
from gfdnb.tables.schema import Roles

SEEDS = pytest.mark.parametrize("seed", range(3))


def town(seed, n=500):
    """Accounts that pay one another at random, over 720 hours."""
    random = np.random.default_rng(seed)
    accounts = {
        "id": range(n),
        "age": random.integers(18, 80, n),
        "funds": random.lognormal(7, 1, n),
    }
    payments = {"s": random.integers(n, size=10 * n), "t": random.integers(n, size=10 * n)}
    payments |= {
        "sum": random.lognormal(3.5, 0.8, 10 * n).round(2),
        "hour": 720 * random.random(10 * n),
    }
    return pd.DataFrame(accounts), pd.DataFrame(payments)


def network(accounts, payments, extra=(), links=()):
    payments = (
        pd.concat([payments, pd.DataFrame(extra, columns=payments.columns[:4])])
        if len(extra)
        else payments
    )
    roles = Roles("id", "s", "t", "sum", "hour", ids="shared", links=links)
    return read_network(accounts, payments, [], roles)


def found(*tables, **more):
    groups = find_groups(network(*tables, **more))
    return sorted((row.kind, sorted(map(int, row.members))) for row in groups.itertuples())


def path(*accounts, start=100, amount=60):
    steps = enumerate(zip(accounts, accounts[1:], strict=False))
    return [(a, b, round(amount * 0.99**k, 2), start + k) for k, (a, b) in steps]


@SEEDS
def test_a_quiet_town_has_no_group(seed):
    assert found(*town(seed)) == []


@SEEDS
def test_a_cycle_has_its_money_and_period(seed):
    (cycle,) = find_groups(network(*town(seed), path(1, 2, 3, 4, 1))).itertuples()
    assert (cycle.kind, cycle.members, cycle.first, cycle.last) == ("cycle", [*"1234"], 100, 103)
    assert cycle.money == pytest.approx(60 + 59.4 + 58.81 + 58.22)
    assert cycle.reason == "60.00 goes round 4 accounts and comes back almost whole, over 3 steps"


def test_a_flow_takes_the_right_order_and_amounts():
    cycle = path(1, 2, 3, 4, 1)
    backwards = [(a, b, amount, 200 - hour) for a, b, amount, hour in cycle]
    unequal = [(a, b, amount * 2 ** (hour - 100), hour) for a, b, amount, hour in cycle]
    assert found(*town(0), backwards + path(7, 8, 7)) == found(*town(0), unequal) == []


def test_a_cycle_that_turns_again_is_one_group():
    assert found(*town(0), path(1, 2, 3, 4, 1) + path(2, 3, 4, 1, 2, start=400)) == [
        ("cycle", [1, 2, 3, 4])
    ]


@SEEDS
def test_a_chain_longer_than_any_one_path_is_whole(seed):
    ((kind, members),) = found(*town(seed), path(*range(20)))
    assert kind == "chain" and set(range(20)) <= set(members) and len(members) <= 22


@SEEDS
@pytest.mark.parametrize("via", [[], [30]])
def test_a_split_that_merges_again(seed, via):
    legs = [path(1, k, *(v + k for v in via), 9, amount=12 * k) for k in range(2, 7)]
    members = sorted({account for leg in legs for step in leg for account in step[:2]})
    assert found(*town(seed), sum(legs, [])) == [("split and merge", members)]


def test_wages_that_are_spent_in_one_shop_are_no_split():
    random = np.random.default_rng(0)
    wages = [(0, k, round(random.lognormal(3.5, 0.8), 2), 100) for k in range(2, 500)]
    spent = [
        (k, 1, round(random.lognormal(3.5, 0.8), 2), 100 + 20 * random.random())
        for k in range(2, 500)
    ]
    assert found(*town(0), wages + spent) == []


@SEEDS
@pytest.mark.parametrize("pairs", [[(0, 1), (1, 2), (2, 3), (3, 0)], [(0, 1), (1, 2), (2, 0)]])
def test_a_ring_is_found_but_not_a_couple_or_a_shop(seed, pairs):
    random = np.random.default_rng(seed)
    pairs = pairs + [(10, 11), (21, 20), (22, 20), (23, 20)]
    extra = [(*pair, random.lognormal(3, 2), 720 * random.random()) for pair in pairs * 25]
    assert found(*town(seed), extra) == [("ring", list(range(len(pairs) - 4)))]


@SEEDS
def test_twins_with_one_funder_are_found_but_not_twins_alone(seed):
    accounts, payments = town(seed, 2000)
    for first, age in ((0, 33), (50, 61)):
        accounts.loc[first : first + 9, ["age", "funds"]] = [
            (age, 10 * age + k / 9) for k in range(10)
        ]
    ((kind, members),) = found(accounts, payments, [(99, k, 5 + 9 * k, 50 * k) for k in range(10)])
    assert kind == "look-alikes" and set(range(10)) <= set(members) and len(members) <= 13


@SEEDS
def test_farms_are_found_but_not_households_crowds_or_stand_ins(seed):
    accounts, payments = town(seed)
    sizes = {"farm": 9, "Other Farm": 11, "0": 20, "000-000": 15, "exchange": 120, "family": 4}
    sizes |= {"trio": 3} | {f"couple {k}": 2 for k in range(25)}
    devices = [name for name, size in sizes.items() for _ in range(size)]
    devices[10] = "other  farm"
    accounts["device"] = devices + [f"own {k}" for k in range(500 - len(devices))]
    farms = [("shared device", list(range(9))), ("shared device", list(range(9, 20)))]
    assert found(accounts, payments, links=["Device"]) == farms
    payments["device"] = accounts.pop("device")[payments.s].to_numpy()
    assert found(accounts, payments, links=["device"]) == farms


@SEEDS
def test_a_long_tail_of_shared_addresses_flags_one_at_most(seed):
    accounts, payments = town(seed, 5000)
    accounts["ip"] = np.repeat(range(1, 5001), np.random.default_rng(seed).zipf(2.5, 5000))[:5000]
    assert found(accounts, payments, links=["ip"])[1:] == []


def test_a_graph_gives_its_rings_by_node():
    random = np.random.default_rng(0)
    clique = [(a, b) for a in range(9) for b in range(a)]
    graph = gfdnb.Graph.from_edges(
        [*clique, *random.integers(900, size=(2500, 2))], random.random((900, 3))
    )
    (ring,) = find_groups(graph).itertuples()
    assert (ring.kind, ring.members) == ("ring", list(range(9))) and ring.size == 9


def test_a_hub_and_a_dense_core_fuse_no_giant_group():
    """Either would take billions of steps if every pair of a partner's accounts were tried."""
    accounts, payments = town(0, 30_000)
    hub = [(k, 0, 20, 300) for k in range(1, 30_000)] + [(0, k, 20, 300) for k in range(1, 9000)]
    core = [(a, b, 7 + (a * b) % 400, a) for a in range(1, 300) for b in range(1, a)]
    assert (
        max((len(members) for _, members in found(accounts, payments, hub + core)), default=0) < 350
    )


def test_a_group_within_a_stronger_one_gives_way():
    strong, inner = (
        Group("ring", np.arange(6), 20, ""),
        Group("look-alikes", np.arange(3, 7), 15, ""),
    )
    beside = Group("look-alikes", np.arange(4, 12), 12, "")
    assert [group.surprise for group in distinct([beside, inner, strong])] == [20, 12]
