"""Ranking payments: nothing from the future, and the same scores however they are fed in."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb import metrics
from gfdnb.cli.app import app
from gfdnb.data.simulator import simulate_tables
from gfdnb.scoring.payments.signals import EVER, MONTH, WEEK, History, Signal
from gfdnb.scoring.timing import Timing
from gfdnb.studies.cards import simulate_cards

ROLES = {"source": "customer_id", "target": "terminal_id", "amount": "amount", "time": "time"}
ROLES |= {"rank": "payments", "payment_id": "payment_id", "ids": "separate"}
DAY, START = pd.Timedelta(days=1), pd.Timestamp("2025-02-10")


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("gfdnb.scoring.payments.model.ROUNDS", 40)


@pytest.fixture(scope="module")
def cards():
    payments = simulate_cards(250, 55, seed=3).drop(columns="kind")
    rng = np.random.default_rng(0)
    return payments.assign(
        time=payments.time.dt.floor("6h"),  # many equal times
        device=(payments.customer_id // 2).astype(str) + "d",
        channel=rng.choice(["chip", "web", None], len(payments)),
        distance=np.where(rng.random(len(payments)) < 0.1, np.nan, rng.random(len(payments))),
    )


def rank(payments, **options):
    defaults = ROLES | {"label": "is_fraud", "delay": "3d", "link": "device"}
    return gfdnb.score_tables(payments, **defaults | options)


def scores(result):
    return result.alerts.set_index(result.alerts.payment_id.astype(int)).score.sort_index()


@pytest.mark.parametrize("seed", range(3))
def test_each_signal_is_what_a_plain_filter_gives(seed):
    rng, n, delay = np.random.default_rng(seed), 150, 2
    rows = pd.DataFrame({"time": np.sort(rng.integers(0, 45, n)), "amount": rng.random(n) + 1})
    rows["key 0"], rows["key 1"] = rng.integers(1, 7, (2, n)).astype(np.uint64)
    rows["label"] = rng.choice([-1, 0, 1], n, p=[0.2, 0.7, 0.1])
    wanted = rng.permutation(n)[:40]
    found = History(rows, wanted, Timing(False, 1, delay)).signals((), shared=True)
    for at, row in enumerate(rows.iloc[wanted].itertuples(index=False)):
        now, amount, payer, payee, _ = row
        mine = rows[(rows["key 0"] == payer) & (rows.time < now)]
        known = rows[rows.time < now - delay]
        theirs = known[known["key 1"] == payee]
        frauds = known[(known.label == 1) & (known.time >= now - delay - MONTH)]
        tainted = frauds[frauds["key 0"] != payer]["key 1"]
        last_normal = theirs.index[theirs.label == 0].max()
        expected = {
            ("source", "pace", "payments", WEEK): np.sum(mine.time >= now - WEEK),
            ("source", "pace", "since last", EVER): now - mine.time.max(),
            ("source", "amount", "ratio", EVER): amount / mine.amount.mean(),
            ("source", "partners", "new", EVER): mine["key 1"].nunique(),
            ("target", "frauds", "count", MONTH): np.sum(frauds["key 1"] == payee),
            ("target", "frauds", "share", EVER): theirs.label[theirs.label >= 0].mean(),
            ("target", "frauds", "since fraud", EVER): now - theirs.time[theirs.label == 1].max(),
            ("target", "frauds", "run", EVER): np.sum(
                theirs.label[~(theirs.index <= last_normal)] == 1
            ),
            ("received", "pace", "payments", EVER): np.sum(
                (rows["key 1"] == payer) & (rows.time < now)
            ),
            ("source", "nearby", "count", MONTH): mine[mine.time >= now - MONTH]["key 1"]
            .isin(tainted)
            .sum(),
        }
        for name, value in expected.items():
            assert found[Signal(*name)][at] == pytest.approx(value, rel=1e-5, nan_ok=True), name


@pytest.mark.parametrize("mode", ["fit", "backtest", "saved", "no labels"])
@pytest.mark.parametrize("seed", range(2))
def test_no_later_row_or_late_label_changes_a_score(cards, mode, seed):
    rng = np.random.default_rng(seed)
    moment = START + pd.Timedelta(hours=6 * rng.integers(8, 40))
    changed = cards[(cards.time <= moment) | (rng.random(len(cards)) < 0.7)].copy()
    later = changed.time > moment
    for column in ("customer_id", "terminal_id", "device", "channel", "distance"):
        changed.loc[later, column] = rng.permutation(changed.loc[later, column].to_numpy())
    changed.loc[later, "amount"] *= 1000
    changed.loc[later, "time"] += rng.integers(0, 30) * DAY
    unseen = changed.time >= moment - 3 * DAY
    changed["is_fraud"] = changed.is_fraud.mask(unseen, rng.choice([0, 1, np.nan], len(changed)))
    options = {"backtest": {"test_from": START}, "no labels": {"label": None}}.get(mode, {})
    if mode == "saved":
        options = {"model": rank(cards[cards.time < START - 4 * DAY]).model}
    before, after = (scores(rank(table, **options)) for table in (cards, changed))
    until = before.index.intersection(cards.payment_id[cards.time <= moment])
    assert before[until].nunique() > 50
    assert before[until].equals(after[until])
    assert not before.equals(after)


def test_a_week_in_one_file_or_in_seven_and_a_second_run(cards, tmp_path):
    model, week = tmp_path / "model", cards[cards.time.between(START, START + 7 * DAY, "left")]
    first = rank(cards[cards.time < START], save=model)
    again = gfdnb.score_tables(cards[cards.time < START], model=model)
    assert again.alerts.equals(first.alerts)
    whole = gfdnb.score_tables(week, model=model)
    days = [
        gfdnb.score_tables(day, model=model, save=model)
        for _, day in week.groupby(week.time.dt.date)
    ]
    assert pd.concat(map(scores, days)).sort_index().equals(scores(whole))
    repeated = gfdnb.score_tables(week, model=model)
    assert repeated.alerts.equals(whole.alerts)
    assert len(repeated.model.history) == np.sum(cards.time < START + 7 * DAY)


def test_late_labels_reach_the_saved_history(cards):
    past, today = cards[cards.time < START], cards[cards.time.dt.floor("D") == START + 3 * DAY]
    is_late = past.time >= START - 3 * DAY
    waiting = rank(past.assign(is_fraud=past.is_fraud.mask(is_late))).model
    today = today.drop(columns="is_fraud")
    told = gfdnb.score_tables(today, model=waiting, labels=past[is_late])
    assert scores(told).equals(scores(gfdnb.score_tables(today, model=rank(past).model)))
    assert not scores(told).equals(scores(gfdnb.score_tables(today, model=waiting)))
    assert "The saved history ends 3 days before" in str(told)


@pytest.mark.parametrize("payment_id", ["payment_id", None])
def test_the_order_of_rows_and_columns_changes_nothing(cards, payment_id):
    mixed = cards.sample(frac=1, random_state=0).iloc[:, ::-1]
    results = [rank(table, test_from=START, payment_id=payment_id) for table in (cards, mixed)]
    first, second = (r.alerts[["score", "reason", "alert", "time"]] for r in results)
    assert first.reset_index(drop=True).equals(second.reset_index(drop=True))


def test_a_backtest_lists_what_follows_and_beats_the_payments_own_columns(cards):
    result = rank(cards, test_from="2025-02-10", budget=20)
    later = cards[cards.time >= START]
    assert sorted(scores(result).index) == later.payment_id.tolist()
    assert result.alerts.alert.tolist() == [1] * 20 + [0] * (len(later) - 20)
    precision = result.quality.average_precision
    assert precision.iloc[0] == pytest.approx(
        metrics.average_precision(later.is_fraud, scores(result))
    )
    assert precision.iloc[0] > 2 * precision["features only"]
    assert (
        result.periods.frauds.tolist() == later.groupby(later.time.dt.date).is_fraud.sum().tolist()
    )


def test_alerts_go_to_payments_without_a_label(cards):
    result = rank(cards.assign(is_fraud=cards.is_fraud.mask(cards.time >= START)), budget=15)
    alerts = result.alerts[result.alerts.alert == 1]
    assert len(alerts) == 15 and alerts.is_fraud.isna().all()
    again = gfdnb.score_tables(cards.drop(columns="is_fraud"), model=result.model).alerts
    assert again.alert.equals(result.alerts.alert)  # the model remembers the labels


def test_a_copy_of_the_label_is_left_out_and_so_is_an_accounts_label(cards):
    accounts = cards.groupby("customer_id").is_fraud.max().reset_index()
    accounts["age"] = accounts.customer_id % 50
    leaky = cards.assign(refunded=cards.is_fraud * cards.amount)
    result = gfdnb.score_tables(
        accounts, leaky, id="customer_id", label="is_fraud", test_from=START, **ROLES
    )
    used = {column.name for column in result.model.schema.columns if not column.derived}
    assert used == {"channel", "device", "distance", "customer_id's age"}
    assert "'refunded' (a copy of the label" in str(result)


def test_without_labels_an_unusual_payment_leads_with_its_reason(cards):
    usual = cards[(cards.customer_id == 7) & (cards.time < START)].amount.mean()
    odd = {"payment_id": [-1, -2], "time": START, "customer_id": [7, None], "terminal_id": 9999}
    table = pd.concat([cards, pd.DataFrame(odd).assign(amount=[200 * usual, 30])])
    result = rank(table, label=None, delay=None)
    top = result.alerts.iloc[0]
    assert (top.payment_id, top.alert, len(result.alerts)) == ("-1", 1, len(table))
    assert "200 times the usual amount by this customer" in top.reason
    assert result.quality is None and "nothing is promised" in " ".join(str(result).split())


def test_numbered_steps_on_the_command_line(cards, tmp_path):
    cards.assign(time=(cards.time - cards.time.min()).dt.days).to_csv(
        tmp_path / "p.csv", index=False
    )
    options = ROLES | {"label": "is_fraud", "delay": 3, "test_from": 40, "out": tmp_path / "o.csv"}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    done = CliRunner().invoke(app, ["score", str(tmp_path / "p.csv"), *words])
    assert "from step 40 to step 54" in " ".join(done.output.split())
    assert len(pd.read_csv(tmp_path / "o.csv")) == np.sum(cards.time >= START)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "--delay needs the time"),
        ({"time": None, "delay": None, "test_from": START}, "--test-from needs the time"),
        ({"time": None, "delay": None}, "--rank payments needs the time"),
        ({"delay": "60d"}, "longer than the data's period"),
        ({"delay": "7"}, "a length with its unit"),
        ({"delay": "-1d"}, "a length with its unit"),
        (
            {"test_from": "2026-01-01"},
            "outside the data's period: the payments run from 2025-01-01",
        ),
        ({"test_from": "2025-01-01"}, "outside the data's period"),
        ({"test_from": "soon"}, "a date such as"),
        ({"test_from": "n/a"}, "outside the data's period"),
        ({"label": "fraud"}, "no column 'fraud'"),
        ({"link": "phone"}, "no column 'phone'"),
        ({"payment_id": "channel", "link": None}, "is no id"),
        ({"rank": "payment"}, "--rank is accounts"),
        ({"detector": "huge"}, "--detector is for accounts"),
        ({"rank": "sources", "label": None}, "--payment-id is for --rank payments"),
        ({"groups": "groups.csv"}, "--groups is for accounts"),
    ],
)
def test_mistakes_are_named(cards, options, message):
    with pytest.raises(ValueError, match=message):
        rank(cards, **options)


def test_a_payment_needs_its_time_and_a_saved_model_keeps_its_delay(cards):
    with pytest.raises(ValueError, match="data row 6 is no time"):
        rank(cards.assign(time=cards.time.mask(cards.index == 5)))
    with pytest.raises(ValueError, match="fitted with a delay of 3 days"):
        rank(cards, model=rank(cards, label=None).model, label=None, delay="1w")


@pytest.mark.parametrize(
    ("side", "column"), [("sources", "customer_id"), ("targets", "terminal_id")]
)
def test_one_side_is_ranked(cards, side, column):
    result = gfdnb.score_tables(cards, **ROLES | {"rank": side, "payment_id": None, "budget": 5})
    assert set(result.alerts.side) == {column}
    assert sorted(result.alerts.account.astype(int)) == sorted(cards[column].unique())
    assert result.alerts["rank"].tolist() == list(range(1, cards[column].nunique() + 1))
    assert result.alerts.alert.sum() == 5


def test_accounts_are_judged_on_the_later_period():
    """Early frauds stand out by a column that says nothing about the later ones."""
    early, late = (simulate_tables(700, seed, fraud_rate=0.1) for seed in (0, 1))
    late[0]["account_id"] += "b"
    late[1][["payer", "payee"]] += "b"
    late[1]["time"] += 30 * DAY
    accounts = pd.concat([early[0], late[0]], ignore_index=True)[["account_id", "is_fraud"]]
    noise = np.random.default_rng(0).normal(size=(2, len(accounts)))
    is_late = accounts.index >= 700
    accounts["old_trick"] = noise[0] + 4 * accounts.is_fraud * ~is_late
    accounts["new_trick"] = noise[1] + 4 * accounts.is_fraud * is_late
    roles = {"id": "account_id", "source": "payer", "target": "payee", "label": "is_fraud"}
    payments = pd.concat([early[1], late[1]])
    timeless = gfdnb.score_tables(accounts, payments, **roles)
    timed = gfdnb.score_tables(accounts, payments, time="time", **roles)
    model = gfdnb.score_tables(accounts[~is_late], early[1], time="time", **roles).model
    later = gfdnb.score_tables(accounts[is_late].drop(columns="is_fraud"), late[1], model=model)
    delivered = metrics.average_precision(late[0].is_fraud, later.alerts.score.sort_index())
    assert timeless.quality.average_precision.iloc[0] > delivered + 0.4
    assert timed.quality.average_precision.iloc[0] == pytest.approx(delivered, abs=0.1)

    short = gfdnb.score_tables(accounts, payments, time="time", delay="40d", **roles)
    assert short.quality is None and "too short" in " ".join(str(short).split())


def test_a_burst_outranks_one_repeat_and_equal_scores_raise_no_alert(cards):
    burst = pd.DataFrame({"time": START + pd.to_timedelta(range(12), "min"), "customer_id": 8888})
    burst = burst.assign(payment_id=-1 - burst.index, terminal_id=9999)
    result = rank(pd.concat([cards, burst]), label=None, amount=None, link=None)
    top = result.alerts.iloc[0]
    assert (
        top.payment_id == "-12"
        and "11 earlier payments to this terminal in the last hour" in top.reason
    )
    assert scores(result)[-2] == scores(result)[-1] < 0.01
    assert rank(cards[:2], label=None, delay=None).alerts.alert.sum() == 0
