"""Alerts and groups without labels, and the same signals with them."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb.cli.app import app
from gfdnb.data.simulator import simulate_tables
from gfdnb.metrics import average_precision

NAMES = {"id": "account_id", "source": "payer", "target": "payee", "amount": "amount"}
NAMES |= {"time": "time"}


def world(seed=0, n=1500, **dials):
    accounts, payments = simulate_tables(n, seed, fraud_rate=0, n_features=3, **dials)
    kind = accounts.set_index("account_id").kind
    return accounts.drop(columns=["kind", "is_fraud"]), payments, kind


@pytest.fixture(scope="module")
def planted():
    accounts, payments, kind = world(schemes=2)
    return gfdnb.score_tables(accounts, payments, **NAMES, link="device"), kind


@pytest.mark.parametrize("seed", range(4))
def test_a_table_without_fraud_raises_next_to_no_alert(seed):
    result = gfdnb.score_tables(*world(seed)[:2], **NAMES)
    assert result.alerts.alert.sum() <= 1 and result.groups.empty
    quiet = result.alerts.query("alert == 0").reason
    assert quiet.str.match("Low score|[\\w -]+, but within chance").all()
    assert ("Nothing stands out" in str(result.report)) == (not result.alerts.alert.any())


def test_each_scheme_is_one_group_at_the_top(planted):
    result, kind = planted
    alerts = result.alerts.assign(kind=kind[result.alerts.account_id].to_numpy())
    frauds = alerts[alerts.kind != "normal"]
    assert frauds.alert.all() and alerts.alert.sum() <= len(frauds) + 3
    assert len(set(zip(frauds.kind, frauds.group, strict=True))) == len(result.groups) == 10
    for number, members in alerts.groupby("group").account_id:
        assert sorted(members) == result.groups.members[number]
    lines = frauds.groupby(frauds.kind.str.split().str[0]).reason.first().str.split(":").str[0]
    assert lines.to_dict() == {
        "chain": "Flow",
        "circle": "Ring",
        "cycle": "Flow",
        "farm": "Shared link",
        "split": "Flow",
    }


def test_a_saved_model_gives_the_same_alerts_and_keeps_its_link(planted, tmp_path):
    planted[0].write(save=tmp_path / "model")
    again = gfdnb.score_tables(*world(schemes=2)[:2], model=tmp_path / "model")
    pd.testing.assert_frame_equal(again.alerts, planted[0].alerts)


def test_big_payers_come_before_those_they_pay():
    accounts, payments, _ = world()
    big = payments.payer.value_counts().index[300:305]
    payments.loc[payments.payer.isin(big), "amount"] *= 200
    top = gfdnb.score_tables(accounts, payments, **NAMES).alerts.head(5)
    assert set(top.account_id) == set(big) and top.alert.all()
    assert top.reason.str.match("Extreme .*amount sent is").all()


@pytest.mark.parametrize("detector", ["evidence", "fused"])
def test_alerts_go_to_the_accounts_table(detector):
    accounts, payments, _ = world(n=400)
    payments.loc[::9, ["payee", "amount"]] = "an exchange", 1e6
    alerts = gfdnb.score_tables(accounts, payments, **NAMES, detector=detector, budget=400).alerts
    assert alerts.account_id[alerts.alert == 0].tolist() == ["an exchange"]
    assert detector == "fused" or alerts["rank"][alerts.alert == 0].tolist() == [401]


def test_stacked_learns_from_the_patterns():
    accounts, payments, kind = world(schemes=6, n=2000)
    truth = (kind != "normal").astype(int)
    accounts["y"] = truth.where(
        kind.str[-1].isin([*"123"]) | ((truth == 0) & (np.arange(2000) % 2 == 0))
    ).to_numpy()
    alerts = gfdnb.score_tables(accounts, payments, **NAMES, link="device", label="y").alerts
    alerts = alerts[alerts.y.isna()]
    assert average_precision(truth[alerts.account_id], alerts.score) > 0.9
    assert alerts.reason.head(90).str.contains("goes round 4 accounts").any()


def test_stacked_follows_a_link_from_known_frauds():
    accounts, payments, _ = world(n=900)
    accounts["card"], is_fraud = np.arange(900) // 3 + 1, np.arange(900) < 150
    accounts["y"] = pd.Series(is_fraud * 1).where(accounts.index % 3 > 0)
    alerts = gfdnb.score_tables(
        accounts, payments, **NAMES | {"time": None}, link="card", label="y"
    ).alerts
    alerts = alerts[alerts.y.isna()]
    assert average_precision(is_fraud[alerts.index], alerts.score) > 0.95
    assert "by 'Same card' links, is tied to 2 known frauds" in alerts.reason.iloc[0]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_the_command_writes_the_groups(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    payments = world(n=300, schemes=1)[1]
    payments[["payer", "payee"]] = "=a " + payments[["payer", "payee"]]
    payments.to_csv("p.csv", index=False)
    command = "score p.csv --source payer --target payee --amount amount --time time --out a.csv"
    assert CliRunner().invoke(app, [*command.split(), "--groups", "g" + suffix]).exit_code == 0
    read = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}[suffix]
    groups = read("g" + suffix).set_index("group")
    assert list(groups) == [
        "kind",
        "size",
        "members",
        "money",
        "first",
        "last",
        "surprise",
        "reason",
    ]
    assert groups["size"].to_dict() == pd.read_csv("a.csv").group.value_counts().to_dict()
    assert groups.members[1][0].startswith("=a 0" if suffix == ".parquet" else '"')


def test_a_misspelt_link_is_named():
    with pytest.raises(ValueError, match="no column 'devise'.*Did you mean 'device'"):
        gfdnb.score_tables(*world(n=300, schemes=1)[:2], **NAMES, link="devise")
