"""What must not change the alerts: spelling, time zone, order, and an unrelated account."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gfdnb
from gfdnb.data.simulator import simulate_tables

NAMES = {"id": "account_id", "source": "payer", "target": "payee", "amount": "amount"}
NAMES |= {"time": "time", "budget": 15, "device": "cpu"}
EITHER = pytest.mark.parametrize("label", ["is_fraud", None])
worlds = st.sampled_from([(0, "number"), (1, "hex")])
few = settings(max_examples=4)


@functools.cache
def world(seed, kind):
    accounts, payments = simulate_tables(150, seed, fraud_rate=0.2, n_features=3)
    spell = {"number": lambda id: str(int(id)), "hex": lambda id: f"0x{int(id) * 7919:08x}"}[kind]
    accounts["account_id"] = accounts["account_id"].map(spell)
    payments[["payer", "payee"]] = payments[["payer", "payee"]].map(spell)
    accounts["is_fraud"] = accounts["is_fraud"].where(accounts.index % 2 == 0)
    return accounts.drop(columns="kind"), payments


@functools.cache
def expected(seed, kind, label):
    return gfdnb.score_tables(*world(seed, kind), **NAMES, label=label)


def flagged(run):
    return sorted(run.alerts["account_id"][run.alerts["alert"] == 1])


@EITHER
@few
@given(worlds, st.integers(0, 1000))
def test_spelling_zone_and_order_change_nothing(tmp_path_factory, label, which, seed):
    random, (accounts, payments) = np.random.default_rng(seed), world(*which)
    forms = ["{}", " {} ", '="{}"', "{}.0" if which[1] == "number" else "{}"]

    def respelt(id):
        return random.choice(forms).format(id.upper() if random.random() < 0.5 else id)

    def rezoned(moment):
        hours = int(random.integers(-11, 13))
        local = moment + pd.Timedelta(hours=hours)
        forms = [
            f"{local:%a %b %d %Y %H:%M:%S} GMT{hours:+03d}00",
            f"{local.isoformat()}{hours:+03d}:00",
        ]
        return random.choice(forms)

    times = [payments["time"].map(rezoned), payments["time"].dt.as_unit("ms").astype(int)][seed % 2]
    payments = payments.assign(time=times, **payments[["payer", "payee"]].map(respelt))
    paths = [tmp_path_factory.mktemp("tables") / name for name in ("a.csv", "p.csv")]
    for table, path in zip((accounts, payments), paths, strict=True):
        shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        shuffled.to_csv(path, index=False)
    run = gfdnb.score_tables(*paths, **NAMES, label=label)
    pd.testing.assert_frame_equal(run.alerts, expected(*which, label).alerts)


@EITHER
@few
@given(worlds, st.integers(0, 149), st.sampled_from(["!first", "zz last"]))
def test_an_unrelated_account_changes_no_alert(label, which, like, name):
    (accounts, payments), first = world(*which), expected(*which, label)
    added = accounts.iloc[[like]].assign(account_id=name, is_fraud=np.nan)
    accounts = pd.concat([accounts, added])
    for options in (NAMES | {"label": label}, {"model": first.model}):
        run = gfdnb.score_tables(accounts, payments, **options | {"budget": 16})
        others = run.alerts[run.alerts["account_id"] != name].query("alert == 1")[:15]
        assert sorted(others["account_id"]) == flagged(first)
