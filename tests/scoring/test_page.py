"""The report in a real browser, and the verdicts that come back from it."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gfdnb
from gfdnb.cli.app import app
from gfdnb.data.simulator import simulate_tables
from gfdnb.studies.cards import simulate_cards

NAMES = {"id": "account_id", "source": "payer", "target": "payee", "amount": "amount"}
NAMES |= {"time": "time"}
ODD = [
    "Zoë  van   Ås",
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    'a,"b";c',
    "x" * 400,
    "007",
]
ODD += ["__proto__", "-x'"]


def world(n=500):
    accounts, payments = simulate_tables(n, schemes=1, n_features=3, mimicry=0.3)
    names = dict(zip(accounts.account_id[accounts.kind == "farm 1"], ODD, strict=False))
    return accounts.replace(names), payments.replace(names)


def visit(browser, path, width=1100):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("dialog", lambda dialog: page.faults.append(dialog) or dialog.dismiss())
    page.on("request", lambda request: request.url[:4] == "http" and page.faults.append(request))
    page.goto(path.as_uri())
    return page


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    page.wait_for_function("!document.querySelector('details:not([data-is-filled])')")


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    accounts, payments = world()
    accounts["known"] = np.where(accounts.account_id == ODD[5], 1, np.nan)
    path = tmp_path_factory.mktemp("report") / "report.html"
    tables = accounts.drop(columns=["kind", "is_fraud"]), payments
    result = gfdnb.score_tables(
        *tables, **NAMES, link="device", label="known", budget=60, report=path
    )
    return result, path, payments


def test_the_whole_round(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accounts, payments = world()
    accounts.drop(columns=["kind", "is_fraud"]).to_csv("a.csv", index=False)
    payments.to_csv("p.csv", index=False)
    options = [word for name, column in NAMES.items() for word in (f"--{name}", column)]
    command = [
        "score",
        "a.csv",
        "p.csv",
        "--link",
        "device",
        "--budget",
        "45",
        "--out",
        "o.parquet",
        "--report",
        "r.html",
    ]

    def score(*more):
        run = CliRunner().invoke(app, [*command, *options, *more])
        assert run.exit_code == 0, run.output
        return pd.read_parquet("o.parquet").set_index("account_id"), run.output

    def save(page):
        with page.expect_download() as download:
            page.get_by_role("button", name="Save verdicts").click()
        download.value.save_as("verdicts.csv")
        assert page.faults == []

    first, page = score()[0], visit(browser, tmp_path / "r.html")
    farm = page.locator(".case", has_text="shared device")
    farm.get_by_role("button", name="Fraud").first.click()
    farm.locator("summary").first.click()
    farm.locator(".member", has_text="Zoë").first.get_by_role("button", name="Normal").click()
    last = page.locator(".case").last
    for name in ("Fraud", "Normal"):  # a change of mind
        last.get_by_role("button", name=name).click()
    cleared = last.locator("h2 .id").inner_text()
    page.reload()
    assert "11 accounts marked" in page.locator("#status").inner_text()
    assert last.get_by_role("button", name="Normal").get_attribute("aria-pressed") == "true"
    save(page)

    second, said = score("--verdicts", "verdicts.csv")
    marked = [*accounts.account_id[accounts.kind == "farm 1"], cleared]
    assert (
        sorted(second.verdict.dropna().index) == sorted(marked)
        and second.verdict[cleared] == "normal"
    )
    assert first.alert[marked].all() and not second.alert[marked].any() and second.alert.sum() == 45
    assert first.index.drop(marked).tolist() != second.index.drop(marked).tolist()
    assert "82%" in said and "precision" not in said.lower()

    page.reload()
    assert "9 of 11 reviewed" in page.locator("#trust").inner_text()
    assert "0 accounts marked" in page.locator("#status").inner_text()
    page.locator(".case").last.get_by_role("button", name="Fraud").first.click()
    save(page)
    assert pd.read_csv("verdicts.csv")["round"].value_counts().to_dict() == {1: 11, 2: 1}
    assert score("--verdicts", "verdicts.csv")[0].verdict.count() == 12


def test_every_alert_is_shown_as_typed_and_fits_a_phone(browser, scored):
    result, path, _ = scored
    page = visit(browser, path, width=340)
    open_all(page)
    shown = page.locator(":is(h2, h3) .id").all_inner_texts()
    assert sorted(shown) == sorted(result.alerts.query("alert == 1").account_id)
    assert set(ODD) - set(shown) == {"007"} and page.locator("img").count() == 0
    assert page.locator(".case").count() == 60 - sum(result.groups["size"] - 1) + 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 340 and page.faults == []
    assert (
        page.locator("#cases").bounding_box()["y"]
        < page.get_by_text("What was read").bounding_box()["y"]
    )


def test_a_dossier_agrees_with_the_payments(browser, scored):
    result, path, payments = scored
    page, compared = visit(browser, path), 0
    open_all(page)
    for row in page.locator("[data-alert]").all()[:25]:
        account = row.locator(".id").first.inner_text()
        theirs = payments[(payments.payer == account) | (payments.payee == account)]
        assert row.locator("svg line title").count() == min(60, len(theirs))
        for cells in row.locator("tr:has(td)").evaluate_all(
            "rows => rows.map(r => [...r.querySelectorAll('.id, td + td')].map(c => c.textContent))"
        ):
            for cell, end in zip(cells[1:], ("payee", "payer"), strict=True):
                sums = theirs.amount[theirs[end] == cells[0]]
                assert cell == (f"{sums.sum():,.2f} ({len(sums)})" if len(sums) else "–")
                compared += len(sums)
    assert compared > 200


def test_a_known_fraud_among_the_counterparties_is_named(browser, tmp_path):
    payments = pd.DataFrame({"s": [*"abcd", *"a" * 30], "t": [*"bcda", *map(str, range(30))]})
    labels = pd.DataFrame({"id": ["29"], "y": [1]})
    options = {
        "id": "id",
        "source": "s",
        "target": "t",
        "ids": "shared",
        "label": "y",
        "budget": 40,
    }
    gfdnb.score_tables(payments, labels=labels, **options, report=tmp_path / "r.html")
    open_all(page := visit(browser, tmp_path / "r.html"))
    assert (
        page.locator("table", has_text="known fraud").first.locator("td").first.inner_text()
        == "29 known fraud"
    )
    assert page.faults == []


def test_it_works_by_keyboard(browser, scored):
    page = visit(browser, scored[1])
    page.keyboard.press("Tab")
    page.keyboard.type("ZOE  van")
    assert page.locator(".case:visible", has_text="shared device").count() == 1
    assert page.locator(".case:visible").count() < 6
    page.locator("#search").fill("")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    money = page.locator(".case").evaluate_all("rows => rows.map(row => +row.dataset.money)")
    assert money == sorted(money, reverse=True) and money[0] > money[-1]
    for key in ("Tab", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".case").first.get_attribute("data-verdict") == "fraud"
    page.locator(".case svg").first.wait_for()


def test_ranked_payments_have_a_page_without_buttons(browser, tmp_path):
    roles = {"source": "customer_id", "target": "terminal_id", "amount": "amount", "time": "time"}
    cards = simulate_cards(60, 20).drop(columns="kind")
    gfdnb.score_tables(
        cards, **roles, rank="payments", ids="separate", budget=7, report=tmp_path / "r.html"
    )
    open_all(page := visit(browser, tmp_path / "r.html"))
    assert page.locator(".case table").count() == 7 and page.locator("button").count() == 0
    assert page.faults == []


def test_a_thousand_busy_alerts_with_long_ids_stay_under_five_megabytes():
    payments = simulate_tables(1200, mean_degree=60, n_features=1)[1]
    payments[["payer", "payee"]] = "0x" + "ab" * 18 + payments[["payer", "payee"]]
    result = gfdnb.score_tables(payments, **NAMES | {"id": None}, budget=1000)
    assert 2e6 < len(result.report.page().encode()) < 5e6


@pytest.fixture
def judged(tmp_path):
    def score(text, **options):
        (tmp_path / "v.csv").write_text(text)
        payments = pd.DataFrame(
            {"s": ["1", "2", "3", "1.5", "1.0"], "t": ["2", "3", "1", "1", "AB"]}
        )
        options = {"source": "s", "target": "t", "ids": "shared"} | options
        alerts = gfdnb.score_tables(payments, **options, verdicts=tmp_path / "v.csv").alerts
        return alerts.dropna(subset="verdict") if "verdict" in alerts else alerts[:0]

    return score


def test_verdicts_as_people_type_them(judged):
    alerts = judged("Account;Verdict;note\n2;Fraud;\n\nab; NO ;x\n3;;later\n2;normal;\n1.0;1;\n")
    assert dict(zip(alerts.account, alerts.verdict, strict=True)) == {
        "2": "normal",
        "AB": "normal",
        "1.0": "fraud",
    }
    assert judged("account,verdict\n").empty


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("account,verdict\n1,fraud\n\n9,fraud\n2,normal\n", "line 4: '9' is no id of these tables"),
        ("Reviews\naccount,verdict\n1,fraud\n2,maybe\n", "line 4: 'maybe' is no verdict"),
        ("account,verdict\n,fraud\n", "line 2: An empty cell is no id"),
        ("account,verdict,round\n1,fraud,first\n", "line 2: 'first' is no round"),
        ("account,result\n1,fraud\n", "no column 'verdict'"),
    ],
)
def test_a_bad_verdict_is_named_by_its_line(judged, text, message):
    with pytest.raises(ValueError, match=message):
        judged(text)


def test_with_separate_ids_a_verdict_needs_its_side(judged):
    with pytest.raises(ValueError, match="line 2: '2' names two parties"):
        judged("account,verdict\n2,fraud\n", ids="separate")
    assert judged("account,verdict,side\n2,fraud,t\n", ids="separate").side.tolist() == ["t"]
    assert judged("account,verdict\n2,fraud\n", ids="separate", rank="sources").side.tolist() == [
        "s"
    ]
