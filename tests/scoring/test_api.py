"""From tables to alerts: the ranking, its reasons, the files, and next week's run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

import gfdnb
from gfdnb import score_tables
from gfdnb.cli.app import app
from gfdnb.data.simulator import simulate_tables
from gfdnb.metrics import at_budget, auroc, average_precision
from gfdnb.scoring import fitting, output, result, wording
from gfdnb.scoring.wording import Narrator
from gfdnb.tables.features import derive_features, derive_graph
from gfdnb.tables.files import read_table
from gfdnb.tables.network import read_network
from gfdnb.tables.schema import Roles

NAMES = {"id": "account_id", "source": "payer", "target": "payee", "amount": "amount"}
OPTIONS = [word for name, column in NAMES.items() for word in (f"--{name}", column)]


def tables(seed):
    """Small tables in which every other label is known, and the full truth."""
    accounts, payments = simulate_tables(300, seed, fraud_rate=0.12, mimicry=0.4, n_features=4)
    truth = accounts.set_index("account_id")["is_fraud"]
    return (
        accounts.assign(is_fraud=accounts["is_fraud"].where(accounts.index % 2 == 0)),
        payments,
        truth,
    )


def auroc_of(alerts, truth):
    return auroc(truth[alerts["account_id"]], alerts["score"])


@pytest.fixture(scope="module")
def week():
    return tables(0)


@pytest.fixture(scope="module")
def scored(week):
    return score_tables(*week[:2], **NAMES, time="time", label="is_fraud", budget=40)


@pytest.fixture
def files(week, tmp_path):
    week[0].drop(columns="kind").to_csv(tmp_path / "accounts.csv", index=False)
    week[1].to_csv(tmp_path / "payments.csv", index=False)
    return [str(tmp_path / "accounts.csv"), str(tmp_path / "payments.csv")]


@pytest.fixture
def brief_training(monkeypatch):
    def brief(name, **settings):
        model = gfdnb.detector(name, **settings)
        return model.set_params(epochs=20) if "epochs" in model.get_params() else model

    monkeypatch.setattr(fitting, "detector", brief)


def test_one_ranked_row_an_account(scored, week):
    alerts = scored.alerts
    assert list(alerts.columns) == [
        "account_id",
        "score",
        "rank",
        "is_fraud",
        "reason",
        "alert",
        "group",
    ]
    assert sorted(alerts["account_id"]) == sorted(week[0]["account_id"])
    assert alerts["rank"].tolist() == list(range(1, 301))
    assert alerts["score"].is_monotonic_decreasing
    assert auroc_of(alerts[alerts["is_fraud"].isna()], week[2]) > 0.85
    assert all(re.search(r"\b00\d{3}\b", reason) for reason in alerts["reason"][:30])


def test_the_report_holds_what_was_measured_and_left_out(scored, week):
    assert "Backtest" in str(scored.report) and "Held out" not in str(scored.report)
    scored = score_tables(*week[:2], **NAMES, label="is_fraud", budget=40)  # without times
    known = scored.alerts.dropna(subset="is_fraud")
    precision, _ = at_budget(known["is_fraud"].astype(int), known["score"], 40)
    assert list(scored.quality.index) == ["stacked", "features only", "chance"]
    assert scored.quality.loc["stacked", "precision_at_budget"] == precision
    text = " ".join(str(scored.report).split())
    assert "Held out" in text and f"stacked {precision:.3f}" in text
    assert "Left out: 'kind' (a copy of the label" in text
    assert "flags 40 accounts" in text


def test_the_order_of_rows_and_columns_changes_nothing(scored, week):
    accounts, payments = (table.sample(frac=1, random_state=1).iloc[:, ::-1] for table in week[:2])
    again = score_tables(accounts, payments, **NAMES, time="time", label="is_fraud", budget=40)
    pd.testing.assert_frame_equal(again.alerts, scored.alerts)


@pytest.mark.parametrize("detector", ["stacked", "naast"])
def test_meaningless_labels_do_not_lift_their_own_accounts(week, detector):
    # Not the simulator's seed, whose first draws decide which accounts are new.
    labels = np.where(np.arange(300) < 160, np.random.default_rng(1).random(300) < 0.4, np.nan)
    accounts = week[0].drop(columns="kind").assign(is_fraud=labels)
    run = score_tables(accounts, week[1], **NAMES, label="is_fraud", detector=detector)
    assert run.quality.loc[detector, "auroc"] < 0.65


def test_naast_scores_a_labelled_account_with_a_network_that_never_saw_it(scored, monkeypatch):
    fits, fit_assess, graph = [], gfdnb.NAAST.fit_assess, scored.graph

    def recorded(model, graph, split):
        fits.append((split, found := fit_assess(model.set_params(epochs=20), graph, split)))
        return found

    monkeypatch.setattr(gfdnb.NAAST, "fit_assess", recorded)
    _, found = fitting.fit_detector("naast", graph, 0, "cpu")
    held_out = np.concatenate([split.test for split, _ in fits])
    assert sorted(held_out) == np.flatnonzero(graph.labels >= 0).tolist()
    for split, theirs in fits[1:]:
        assert not np.isin(split.test, np.r_[split.train, split.val]).any()
        order = np.argsort(theirs.scores[split.test])
        assert (np.diff(found.scores[split.test][order]) >= 0).all()


def test_a_partial_leak_is_plain_to_see(week):
    accounts = week[0].drop(columns="kind")
    closed = (accounts["is_fraud"] == 1) & (accounts.index % 8 > 0)
    accounts["closed_on_day"] = np.where(closed, accounts.index, -1)
    run = score_tables(accounts, week[1], **NAMES, label="is_fraud")
    assert run.reliance.loc["closed_on_day", "frauds_given_away"] == closed.sum()
    assert "closed_on_day" in run.reliance.index[:3]
    assert "Check 'closed_on_day'" in str(run.report)


def test_too_few_labels():
    few = np.array([1, 1, 0, 0, 0, 0, 0, -1])
    name, (note,) = fitting.choose_detector(None, few)
    assert name == "evidence" and "2 frauds and 5 normal accounts" in note
    assert fitting.choose_detector(None, np.full(8, -1)) == ("evidence", [])
    assert fitting.choose_detector(None, np.repeat([0, 1], 5)) == ("stacked", [])
    with pytest.raises(ValueError, match="naast cannot be fitted.*at least 5"):
        fitting.choose_detector("naast", few)
    with pytest.raises(ValueError, match="--normal-value"):
        fitting.choose_detector("stacked", np.array([1] * 9 + [-1]))


def test_payments_alone_are_scored_but_unvalidated(week, brief_training, monkeypatch):
    monkeypatch.setattr(result, "MAX_EXPLAINED", 100)
    run = score_tables(week[1], source="payer", target="payee")
    assert list(run.alerts.columns) == ["account", "score", "rank", "reason", "alert", "group"]
    assert run.quality is None
    assert "unvalidated" in str(run.report) and "Detector: evidence" in str(run.report)
    assert "'amount', 'time'" in str(run.report)
    assert run.alerts["reason"].str.startswith("Not among").tolist().index(True) == 100


def test_reasons_say_what_the_contributions_and_the_tables_say(monkeypatch):
    accounts = pd.DataFrame(
        {
            "id": list("abcde"),
            "balance": [9000, 10, 20, 30, None],
            "plan": ["gold", "free", "free", "free", "gold"],
            "y": [None, 1, 0, None, 0],
        }
    )
    payments = pd.DataFrame({"from": list("aaad"), "to": list("bccc")})
    network = read_network(accounts, payments, [], Roles("id", "from", "to", label="y"))
    features = derive_features(network, with_patterns=True)

    def reason(node, *topics):
        sizes = pd.DataFrame([[1, 0.5, 0.1][: len(topics)]], [node], list(topics))
        order = np.r_[node, np.delete(np.arange(5), node)]
        narrator = Narrator(network, features, derive_graph(network, features), order)
        return narrator.reasons(sizes, stands_out=order >= 0)[0]

    assert reason(0, ("own", "balance"), ("own", "plan"), ("structure", "ring")) == (
        "balance is 9,000 (high, typical 25); plan is 'gold' (40% of accounts); "
        "deals most with c, b"
    )
    assert reason(0, ("contrast", "balance")) == (
        "balance is 9,000 (typical 25) against around 15 for its counterparties, down to 10 for b"
    )
    assert reason(2, ("neighbors", "balance")) == (
        "among its counterparties, balance is around 4,515 (typical 25), up to 9,000 for a"
    )
    assert reason(0, ("neighbors", "plan")) == (
        "plan is 'free' for 2 of its 2 counterparties (60% of accounts), such as b"
    )
    assert reason(1, ("neighbors", "balance")) == (
        "for its counterparty a, balance is 9,000 (high, typical 25)"
    )
    frauds = ("structure", "fraud_neighbors")
    assert reason(0, frauds) == "deals with 1 known fraud among 2 counterparties: b"
    assert reason(2, frauds) == "is two steps from known fraud, through a"
    assert "fraud" not in reason(1, frauds)  # its own label is no reason
    monkeypatch.setattr(wording, "HIGH", 0.6)
    assert reason(2, ("structure", "suspects_nearby")) == (
        "is close to other high scores: a (rank 2), b (rank 3, through a)"
    )
    assert reason(4, ("own", "balance")) == "balance is empty; it deals with no other account"


def test_next_week_in_a_fresh_process(scored, tmp_path):
    accounts, payments, truth = tables(1)
    accounts["account_id"], truth.index = "new" + accounts["account_id"], "new" + truth.index
    payments[["payer", "payee"]] = "new" + payments[["payer", "payee"]]
    accounts = accounts.drop(columns="is_fraud").rename(columns=str.upper)
    accounts.loc[:9, "SEGMENT"] = "charity"
    accounts.to_csv(tmp_path / "a.csv", index=False)
    payments.to_parquet(tmp_path / "p.parquet")
    scored.model.save(tmp_path / "model")
    words = ["score", "a.csv", "p.parquet", "--model", "model", "--out", "alerts.csv"]
    env = os.environ | {"PYTHONPATH": str(Path(gfdnb.__file__).parents[1])}
    command = [sys.executable, "-m", "gfdnb", *words]
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "'charity'" in run.stdout
    alerts = pd.read_csv(tmp_path / "alerts.csv", dtype={"ACCOUNT_ID": str})
    assert auroc_of(alerts.rename(columns=str.lower), truth) > 0.85
    here = score_tables(accounts, payments, model=scored.model).alerts
    np.testing.assert_allclose(alerts["score"], here["score"], rtol=1e-5)


@pytest.mark.parametrize("detector", ["fused", "huge", "naast"])
def test_every_detector_can_be_saved(week, detector, tmp_path, brief_training):
    label = "is_fraud" if detector == "naast" else None
    settings = NAMES | {"label": label, "detector": detector, "exclude": "kind"}
    first = score_tables(*week[:2], **settings, save=tmp_path / "model")
    again = score_tables(*week[:2], model=gfdnb.load_model(tmp_path / "model"))
    unlabelled = np.flatnonzero(first.graph.labels < 0)
    np.testing.assert_allclose(again.alerts["score"][unlabelled], first.alerts["score"][unlabelled])


def test_a_saved_model_refuses_what_it_cannot_do(scored, week):
    accounts, payments, _ = week
    with pytest.raises(ValueError, match="no column 'segment'"):
        score_tables(accounts.drop(columns="segment"), payments, model=scored.model)
    with pytest.raises(ValueError, match="no column 'time'"):
        score_tables(accounts, payments.drop(columns="time"), model=scored.model)
    with pytest.raises(ValueError, match="needs a table of accounts"):
        score_tables(payments, model=scored.model)
    with pytest.raises(ValueError, match="fitted without --exclude 'segment'"):
        score_tables(accounts, payments, model=scored.model, exclude="segment")
    with pytest.raises(ValueError, match="not fitted on tables"):
        score_tables(accounts, payments, model=gfdnb.HUGE(epochs=1).fit(scored.graph))


def test_text_stays_text(week, tmp_path, brief_training):
    odd = {"00001": "=1+1", "00002": "<script>x</script>", "00003": "-12", "00004": "@a"}
    accounts = week[0][["account_id", "card_payments"]].replace(odd)[:20]
    accounts.columns = ["=id", "+<b>"]
    payments = pd.DataFrame({"s": accounts["=id"], "t": np.roll(accounts["=id"], 1)})
    run = score_tables(
        accounts, payments, id="=id", source="s", target="t", detector="huge", budget=20
    )
    run.write(tmp_path / "a.csv", report=tmp_path / "report.html")
    run.write(tmp_path / "a.xlsx")
    run.write(tmp_path / "a.parquet")

    written = pd.read_csv(tmp_path / "a.csv", dtype=str)
    assert {"'=1+1", "-12", "'@a", "00005"} <= set(written["'=id"])
    assert run.alerts["reason"].str.startswith("+").any()
    assert not written["reason"].str.startswith("+").any()
    cells = [row[0] for row in load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2)]
    assert [cell.value for cell in cells] == run.alerts["=id"].tolist()
    assert {cell.data_type for cell in cells} == {"s"}
    assert pd.read_parquet(tmp_path / "a.parquet")["=id"].tolist() == run.alerts["=id"].tolist()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script>x" not in page and "<b>" not in page


def test_a_failed_write_leaves_every_file_as_it_was(scored, tmp_path, monkeypatch):
    def full_disk(path):
        raise OSError("No space left")

    (tmp_path / "alerts.csv").write_text("last week")
    monkeypatch.setattr(scored.model, "save", full_disk, raising=False)
    with pytest.raises(OSError, match="No space"):
        scored.write(tmp_path / "alerts.csv", tmp_path / "report.html", tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last week"]


def test_no_output_replaces_an_input_or_another_output(files, tmp_path):
    (tmp_path / "link.csv").symlink_to(files[0])
    (tmp_path / "hard.csv").hardlink_to(files[1])
    for name in ("accounts.csv", "new/../payments.csv", "link.csv", "hard.csv"):
        with pytest.raises(ValueError, match="also an input"):
            score_tables(*files, **NAMES, out=tmp_path / name)
    with pytest.raises(ValueError, match="also another output"):
        score_tables(*files, **NAMES, out=tmp_path / "x.csv", save=tmp_path / "x.csv")
    with pytest.raises(ValueError, match="A sheet holds"):
        output.check_format(Path("alerts.xlsx"), 2_000_000)


def test_the_command(files, tmp_path, brief_training):
    out = tmp_path / "new" / "alerts.tsv"
    words = ["score", *files, *OPTIONS, "--label", "is_fraud", "--detector", "huge"]
    run = CliRunner().invoke(app, [*words, "--out", str(out)])
    assert run.exit_code == 0, run.output
    assert "features only" in run.output and f"Wrote {out}" in run.output
    alerts = pd.read_csv(out, sep="\t", dtype=str, keep_default_na=False)
    assert set(alerts["is_fraud"]) == {"0", "1", ""}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--label", "is_frod"], "accounts.csv has no column 'is_frod'. Did you mean 'is_fraud'?"),
        (["--exclude", "segment", "opened"], "repeat the option"),
        (["--detector", "gcn"], "one of evidence, fused, stacked, huge, naast"),
        (["--detector", "stacked"], "Give --label"),
        (["--budget", "0"], "--budget must be a whole number from 1"),
        (["--time", "payer"], "two parts"),
        (["--fraud-value", "1"], "--label"),
        (["--model", "nowhere"], "no saved model"),
    ],
)
def test_the_command_explains_a_mistake(files, tmp_path, words, message):
    out = tmp_path / "alerts.csv"
    run = CliRunner().invoke(app, ["score", *files, *OPTIONS, "--out", str(out), *words])
    assert run.exit_code == 2 and message in run.output
    assert not out.exists()


def test_alerts_go_to_accounts_without_a_label_and_the_budget_holds_with_a_model(scored, week):
    accounts, payments, _ = week
    for run, budget in (
        (scored, 40),
        (score_tables(accounts.drop(columns="is_fraud"), payments, model=scored.model), 40),
        (score_tables(accounts, payments, model=scored.model, budget=7), 7),
    ):
        waiting = run.alerts[run.alerts["is_fraud"].isna()]
        assert len(waiting) == 150 and run.alerts["alert"].sum() == budget
        assert waiting["alert"].tolist() == [1] * budget + [0] * (150 - budget)


def test_a_blank_that_counts_as_normal_can_still_be_an_alert(week):
    accounts = week[0].drop(columns="kind").replace({"is_fraud": {0: None}})
    run = score_tables(accounts, week[1], **NAMES, label="is_fraud", normal_value="", budget=9)
    assert run.alerts["is_fraud"][run.alerts["alert"] == 1].isna().tolist() == [True] * 9


def test_next_week_uses_the_saved_labels_and_new_ones(tmp_path):
    random = np.random.default_rng(0)
    truth = random.random(600) < 0.5  # two sides of one shape, so that only labels tell them apart
    ends = [random.choice(np.flatnonzero(truth == y), (3 * np.sum(truth == y), 2)) for y in (0, 1)]
    payments = pd.DataFrame(
        np.r_[*ends, np.c_[range(600), random.permutation(600)]], columns=["s", "t"]
    )
    labels = pd.DataFrame({"id": range(600), "y": truth})
    names = {"id": "id", "source": "s", "target": "t", "label": "y"}
    first = score_tables(payments, labels=labels[:60], **names, save=tmp_path / "model")

    def precision(run):
        scores = run.alerts.set_index(run.alerts["id"].astype(int))["score"]
        return average_precision(truth[400:], scores[range(400, 600)])

    payments.loc[len(payments)] = [0, 599]
    later = score_tables(payments, model=tmp_path / "model")
    assert precision(later) == pytest.approx(precision(first), abs=0.02)
    told = score_tables(
        payments, model=tmp_path / "model", labels=[labels[60:300], labels[300:400]]
    )
    assert told.alerts["y"].count() == 400 and precision(told) > precision(later) + 0.05


def test_two_labels_give_no_figure_of_quality(week, brief_training):
    accounts = week[0].drop(columns="kind").assign(is_fraud=[1, 0] + [None] * 298)
    run = score_tables(accounts, week[1], **NAMES, label="is_fraud")
    assert run.quality is None and "1 known fraud" in " ".join(str(run.report).split())


def test_a_column_that_comes_close_to_the_label_is_named(week):
    accounts = week[0].drop(columns="kind")
    frauds, normals = (accounts.index[accounts["is_fraud"] == y] for y in (1, 0))
    accounts["watched"] = accounts.index.isin([*frauds[3:], *normals[:3]])
    run = score_tables(accounts, week[1], **NAMES, label="is_fraud")
    assert "Check 'watched': it comes close to copying" in str(run.report)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx"])
def test_a_19_digit_id_survives_each_format_in_and_out(tmp_path, suffix, brief_training):
    ids = 1234567890123456780 + np.arange(12)
    payments = pd.DataFrame({"s": ids, "t": np.roll(ids, 1)})
    output.write_table(
        payments.astype(str if suffix == ".xlsx" else int), tmp_path / f"p{suffix}", "alerts"
    )
    score_tables(tmp_path / f"p{suffix}", source="s", target="t", out=tmp_path / f"out{suffix}")
    written = read_table(tmp_path / f"out{suffix}", "alerts", ["account"]).columns["account"]
    assert sorted(written.to_pylist()) == list(map(str, ids))


def test_separate_ids_get_a_row_each(brief_training):
    payments = pd.DataFrame({"customer": [0, 1, 2, 2], "shop": [0, 0, 1, 0]})
    alerts = score_tables(payments, source="customer", target="shop", ids="separate").alerts
    assert sorted(alerts["side"] + alerts["account"]) == [
        "customer0",
        "customer1",
        "customer2",
        "shop0",
        "shop1",
    ]


def test_reasons_name_the_relation_and_a_saved_model_takes_new_kinds(tmp_path):
    accounts, payments = simulate_tables(400, mimicry=1, fraud_rate=0.15, relations=True)
    accounts = accounts[["account_id", "is_fraud"]][:250]
    names = NAMES | {"label": "is_fraud", "relation": "channel", "save": tmp_path / "model"}
    run = score_tables(payments, labels=accounts, **names)
    assert run.graph.relations == ("card", "crypto", "transfer")
    crypto = payments[payments["channel"] == "crypto"]
    pairs = {
        *zip(crypto["payer"], crypto["payee"], strict=True),
        *zip(crypto["payee"], crypto["payer"], strict=True),
    }
    named = (
        run.alerts["reason"]
        .str.extract(r"by 'crypto' links, deals with \d+ known[^:]*: (\d+)")[0]
        .dropna()
    )
    assert (
        len(named) > 5
        and set(zip(run.alerts["account_id"][named.index], named, strict=True)) <= pairs
    )
    payments["channel"] = payments["channel"].replace({"transfer": "Cheque", "card": "CARD"})
    later = score_tables(payments, model=tmp_path / "model")
    assert later.graph.relations == ("card", "crypto", "Other") and "'cheque'" in str(later.report)
