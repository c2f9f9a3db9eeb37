import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb.cli.app import app


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture(scope="module")
def dealt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capstone")
    result = run("capstone", "ada", "007", "--out", folder, "--seed", 1, "--accounts", 1000)
    assert result.exit_code == 0, result.output
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def truth(dealt):
    return pd.read_csv(dealt / "answers/ada.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_student_gets_only_the_reviewed_labels(dealt, truth):
    assert set(contents(dealt / "students/ada")) == {"README.md", "accounts.csv", "payments.csv"}
    accounts = pd.read_csv(dealt / "students/ada/accounts.csv")
    payments = pd.read_csv(dealt / "students/ada/payments.csv")
    features = gfdnb.simulate(20).feature_names
    assert list(accounts) == ["account_id", "segment", "opened", *features, "review"]
    assert list(payments) == ["payer", "payee", "amount", "time"]
    assert {*payments.payer, *payments.payee} <= set(accounts.account_id)
    assert accounts.review.value_counts().to_dict() == {0: 190, 1: 10}
    assert accounts.review.equals(truth.is_fraud.where(truth.reviewed))
    assert 0.35 < gfdnb.metrics.auroc(truth.is_fraud, truth.index) < 0.65  # the order is no clue


def test_the_seed_and_the_name_decide_the_graph(dealt, truth):
    assert not truth.is_fraud.equals(pd.read_csv(dealt / "answers/007.csv").is_fraud)
    run("capstone", "007", "--out", "late", "--seed", 1, "--accounts", 1000)
    Path("late/students/007/README.md").write_text("edited")
    assert run("capstone", "007", "ada", "--out", "late").stdout.startswith("Kept")
    assert contents("late/students/ada") == contents(dealt / "students/ada")
    assert Path("late/students/007/README.md").read_text() == "edited"
    assert "dealt with --seed 1" in run("capstone", "x", "--out", "late", "--seed", 2).stderr


def test_the_default_seed_is_secret(dealt):
    seeds = set()
    for out in "ab":
        run("capstone", "ada", "--out", out, "--accounts", 200, "--reviewed", 0)
        seeds.add(seed := json.loads(Path(out, "answers/settings.json").read_text())["seed"])
        assert str(seed) not in str(contents(f"{out}/students/ada"))
        assert pd.read_csv(f"{out}/students/ada/accounts.csv").review.isna().all()
    assert len(seeds) == 2 and min(seeds) > 2**64


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("../ada", "cannot name a folder"),
        ("ada Ada", "Two students are called 'Ada'"),
        ("ada --reviewed 20", "a share from 0 to 0.8"),
        ("ada --accounts 5", "from 200"),
    ],
)
def test_a_mistake_deals_nothing(words, message):
    assert message in run("capstone", *words.split(), "--out", "class").stderr
    assert not list(Path().iterdir())


def hand_in(name, ids):
    Path(name).write_text("\n".join(["account_id", *ids]))
    return name


def test_marks_worked_by_hand(dealt, truth):
    known = list(truth.query("reviewed and is_fraud == 1").account_id)
    frauds = list(truth.query("not reviewed and is_fraud == 1").account_id)
    normal = list(truth.query("not reviewed and is_fraud == 0").account_id)
    by_halo = truth.sort_values("halo", ascending=False).account_id
    handins = [
        hand_in("=perfect.csv", known + frauds + normal),
        hand_in("late.csv", normal[:30] + frauds),
        hand_in("short.csv", frauds[:4]),
        hand_in("known.csv", known),
        hand_in("halo.csv", by_halo),
    ]
    assert run("mark", dealt, *handins, "--out", "marks.csv").exit_code == 0
    marks = pd.read_csv("marks.csv")
    assert list(marks.alerts) == [40, 40, 4, 0, 40]
    assert list(marks.recall) == pytest.approx([1, 0.25, 0.1, 0, marks.halo_recall[0]])
    assert marks.halo_recall[0] > 2 * marks.chance[0] == 0.1
    assert set(marks.student) == {"ada"} and marks.file[0] == "'=perfect.csv"
    rings = len(truth.query("not reviewed and kind == 'ring'"))
    assert list(marks.ring_caught[[0, 3]]) == [f"{rings} of {rings}", f"0 of {rings}"]
    assert "holds something else" in run("mark", dealt, "late.csv", "--out", "late.csv").stderr


@pytest.mark.parametrize(
    "text",
    [
        "account_id\n{0}\n{1}\n",
        "My alerts\r\n\r\nScore;Account ID\r\n0,9; {0}\r\n0,5;{1}\r\n;\r\n",
        "\ufeffrank\taccount_id\tscore\n1\t{0}\t-5\n2\t{1}\t3\n",
    ],
)
def test_a_list_may_come_from_a_spreadsheet(dealt, truth, text):
    first, second = truth.query("not reviewed and is_fraud == 1").account_id[:2]
    Path("list.csv").write_bytes(text.format(first.upper(), second).encode())
    result = run("mark", dealt, "list.csv")
    assert result.stdout.splitlines()[1].split()[:4] == ["ada", "list.csv", "2", "2"]


def test_an_accent_may_be_stored_either_way():
    run("capstone", "zo\u00eb", "--out", "class", "--accounts", 200)
    Path("list.csv").write_text("account_id\nzoe\u0308_A00001", encoding="utf-8")
    assert run("mark", "class", "list.csv").exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("account_id\nada_A000001\nada_A000001", "row 2 is listed twice"),
        ("account_id\nada_A000001\nada_A000002\n007_A000003", "row 3 is no account of ada"),
        ("account_id\n1\n2", "is no account of this class"),
        ("account_id,score\nada_A000001,0.1\nada_A000002,0.9", "'0.9' in data row 2 is out of"),
        ("node\nada_A000001", "has no column 'account_id'"),
        ("", "is empty"),
    ],
)
def test_a_faulty_list_is_named_and_the_others_are_marked(dealt, text, message):
    Path("bad.csv").write_text(text)
    result = run("mark", dealt, "bad.csv", hand_in("good.csv", ["007_A000001"]))
    assert result.exit_code == 1
    assert "bad.csv" in result.stderr and message in result.stderr
    assert result.stdout.splitlines()[1].split()[:2] == ["007", "good.csv"]
