"""From tables to a graph: columns, labels, leaks and what the payments say."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gfdnb import score_tables
from gfdnb.tables import network as reading
from gfdnb.tables.features import derive_features, derive_graph
from gfdnb.tables.labels import Coding
from gfdnb.tables.leaks import copies_label, frauds_given_away
from gfdnb.tables.payments import Payments
from gfdnb.tables.schema import Choices, Roles, Schema
from gfdnb.tables.times import Clock

N = 60
IDS = [f"{number:03d}" for number in range(N)]
CHAIN = pd.DataFrame({"payer": IDS[:-1], "payee": IDS[1:]})
ROLES = Roles("id", "payer", "payee")
LABELLED = Roles("id", "payer", "payee", label="y")


def read_network(accounts, payments, labels, roles, choices=None, saved=None):
    """The network, with what is derived from it."""
    tables = labels if isinstance(labels, list) else [] if labels is None else [labels]
    network = reading.read_network(accounts, payments, tables, roles, choices or Choices(), saved)
    network.features = derive_features(network)
    network.graph = derive_graph(network, network.features)
    network.schema.columns = network.features.columns
    network.notes += network.features.notes
    return network


def network_of(roles=ROLES, choices=None, saved=None, **columns):
    accounts = pd.DataFrame({"id": IDS} | {k: (list(v) * N)[:N] for k, v in columns.items()})
    return read_network(accounts, CHAIN, None, roles, choices or Choices(), saved)


def features_of(network):
    return pd.DataFrame(network.graph.features, network.ids, network.graph.feature_names)


def test_a_hand_worked_ledger():
    accounts = pd.DataFrame({"id": ["idle", "b", "a", "Total"], "age": [30, None, 50, 80]})
    payments = pd.DataFrame(
        [
            ("a", "b", 10, "2025-01-01 10:00", ""),
            ("a", "b", 30, "2025-01-01 22:00", ""),
            ("b", "a", None, "2025-02-10 10:00", ""),
            ("a", "a", 5, "2025-04-11 10:00", ""),
            ("b", "outsider", -20, None, ""),
            ("b", None, 99, None, ""),
            ("TOTAL", None, 124, None, ""),
        ],
        columns=["payer", "payee", "amount", "time", "memo"],
    )
    roles = Roles("id", "payer", "payee", "amount", "time")
    network = read_network(accounts, payments, None, roles, Choices(exclude=("memo",)))
    assert list(network.ids) == ["a", "b", "idle", "outsider"]
    assert network.graph.edges.tolist() == [[0, 1], [1, 3]]
    assert network.payments.dealings[0, 1] == 3
    assert network.unused == ["memo"]
    assert list(network.counts.values()) == [4, 5, 1, 1, 1, 1, 1]
    features = features_of(network)
    assert features["age"].tolist() == [50, 50, 30, 50]  # the idle account sets no median
    assert features.loc["a"].to_dict() == pytest.approx(
        {
            "age": 50,
            "payments sent": 3,
            "payments received": 2,
            "accounts paid": 1,
            "accounts paid by": 1,
            "amount sent": 45,
            "mean amount sent": 15,
            "amount received": 5,
            "mean amount received": 5,
            "largest payment": 30,
            "outgoing share of money": 0.9,
            "negative amounts sent": 0,
            "negative amounts received": 0,
            "smallest payment": 5,
            "peak payments per day": 2,
            "days from first to last payment": 100,
            "mean days between payments": 100 / 3,
        }
    )
    assert features.loc["outsider", "amount received"] == -20
    assert features.loc["b", "negative amounts sent"] == 1
    notes = " ".join(network.notes)
    assert all(part in notes for part in ("'Total'", "'amount' is empty in 1"))


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.integers(-40, 40)), min_size=1, max_size=25))
def test_bursts_against_a_loop(rows):
    source, target, time = np.array(rows).T
    found = Payments(4, source, target, time=time.astype(float)).features(Clock(False, 10.0))
    for account in range(4):
        own = time[(source == account) | (target == account)]
        expected = max((np.sum((own >= start) & (own < start + 10)) for start in own), default=0)
        assert found["peak payments per 10 time steps"][account] == expected


def test_each_kind_of_column():
    network = network_of(
        balance=["-1.5", "2", ""],
        vip=["Yes", "no"],
        opened=["1970-01-11", "1970-01-21"],
        plan=["gold", "Gold", "free"],
        answer=["yes", "no", "maybe"],
        branchId=[7, 9],
        postal=["01234", "98765"],
        renewed=[20250131, 20250201],
        wait=pd.to_timedelta([1, 2], "h"),
    )
    assert {c.name: c.kind for c in network.schema.columns if not c.derived} == {
        "answer": "category",
        "balance": "number",
        "branchId": "category",
        "opened": "date",
        "plan": "category",
        "postal": "category",
        "renewed": "date",
        "vip": "boolean",
        "wait": "number",
    }
    assert features_of(network)[["balance", "vip", "opened", "plan = gold"]][
        :3
    ].values.tolist() == [
        [-1.5, 1, 10, 1],
        [2, 0, 20, 1],
        [0.25, 1, 10, 0],
    ]


def test_useless_columns_are_left_out_and_named():
    random = np.random.default_rng(0)
    columns = {
        "email": [f"user{n}@example.org" for n in range(N)],
        "notes": [f"rang us about the card on day {n}" for n in range(N)],
        "serial": range(500, 500 + N),
        "card": random.integers(4 * 10**15, 5 * 10**15, N),
        "country": ["FR"],
        "nothing": [None],
        "is_fraud": [0, 1],
        "private": ["1", "oops"],
        "income": random.choice(90_000, N, replace=False),
    }
    network = network_of(choices=Choices(exclude=("Private",)), **columns)
    why = {name: text.split()[0].strip(",") for name, text in network.features.left_out.items()}
    assert why == {
        "card": "id-like",
        "country": "the",
        "email": "id-like",
        "is_fraud": "named",
        "notes": "free",
        "nothing": "empty",
        "private": "excluded",
        "serial": "id-like",
    }
    kept = network_of(choices=Choices(exclude=("private",), keep=("serial", "email")), **columns)
    assert {"serial", "email", "income"} <= set(kept.features.values)


def test_a_stray_word_is_an_error_unless_the_column_is_a_category():
    with pytest.raises(ValueError, match=r"accounts table, column 'rooms': '3\+' in data row 3"):
        network_of(rooms=["1", "2", "3+"])
    with pytest.raises(ValueError, match="'unknown' in data row 13"):
        network_of(income=[*map(str, range(12)), *["unknown"] * 48])
    network = network_of(choices=Choices(category=("rooms",)), rooms=["1", "2", "3+"])
    assert "rooms = 3+" in network.graph.feature_names


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["000", "001", "000"], "column 'id': '000' in data row 3 is a duplicate id"),
        (["000", None, "002"], "an empty cell in data row 2"),
        (["x", "y", "z"], "No id of"),
        ([0, 1, 2], "'1' for '001'|'0' for '000'"),
    ],
)
def test_ids_that_cannot_be_joined(ids, message):
    with pytest.raises(ValueError, match=message):
        read_network(pd.DataFrame({"id": ids, "x": [1, 2, 4]}), CHAIN, None, ROLES)


@pytest.mark.parametrize(
    ("cells", "coding", "expected"),
    [
        (["1", "0", ""], Coding(), [1, 0, -1]),
        ([1.0, 0.0, np.nan], Coding(), [1, 0, -1]),
        ([True, False, None], Coding(), [1, 0, -1]),
        (["YES", "No", "n/a"], Coding(), [1, 0, -1]),
        (["SAR", "clear", ""], Coding(fraud=("sar",)), [1, 0, -1]),
        ([1, -1, None], Coding(fraud=("1",)), [1, 0, -1]),
        ([1, -1, None], Coding(fraud=("-1",)), [0, 1, -1]),
        ([0, 1, None], Coding(fraud=("0",)), [1, 0, -1]),
        ([1, 0, -1], Coding(unknown=("-1",)), [1, 0, -1]),
        ([2, 1, 0], Coding(("2",), ("1",), ("0",)), [1, 0, -1]),
        ([2, 1, 0], Coding(fraud=("1", "2")), [1, 1, 0]),
        ([1, None, None], Coding(normal=("",)), [1, 0, 0]),
    ],
)
def test_label_codings(cells, coding, expected):
    network = network_of(LABELLED, Choices(coding=coding), y=cells)
    assert network.graph.labels[:3].tolist() == expected


@pytest.mark.parametrize(
    ("cells", "coding", "message"),
    [
        ([-1, 1], Coding(), r"'-1' \(30\), '1' \(30\).*--fraud-value 1 --normal-value -1"),
        ([0, 1, 2], Coding(), r"'0' \(20\), '1' \(20\), '2' \(20\).*--unknown-value"),
        ([0, 1, 2], Coding(fraud=("2",)), "does not say clearly"),
        (["bad", "good"], Coding(fraud=("bda",)), "has no 'bda'"),
        ([0, 1], Coding(("1",), ("1.0",)), "two meanings"),
    ],
)
def test_unclear_codings(cells, coding, message):
    with pytest.raises(ValueError, match=message):
        network_of(LABELLED, Choices(coding=coding), y=cells)


def test_payments_alone_with_labels_of_their_own():
    labels = pd.DataFrame({"ID": ["002", "000", "gone"], "y": ["yes", "no", "yes"]})
    network = read_network(None, CHAIN, labels, LABELLED)
    assert network.ids.name == "ID"
    assert network.graph.labels[:4].tolist() == [0, -1, 1, -1]
    assert "1 account of" in network.notes[0]
    with pytest.raises(ValueError, match="--labels"):
        score_tables(CHAIN, id="id", source="payer", target="payee", label="y")


def labels_of(n_fraud, n_normal):
    return np.repeat([1, 0], [n_fraud, n_normal])


@pytest.mark.parametrize(
    "copy",
    [
        lambda y, noise: pd.Series(1.0 - y),
        lambda y, noise: pd.Series(y * 1.0).mask(noise < 0.1),
        lambda y, noise: pd.Series(np.where(y, 100 * noise, 0.0)),
        lambda y, noise: pd.Series(np.where(y, noise, np.nan)),
        lambda y, noise: pd.Series(np.where(y, 2, 0) + (noise < 0.5), dtype="category"),
    ],
    ids=["inverse", "with gaps", "loss", "filled only for frauds", "status"],
)
def test_copies_of_the_label_are_found_unless_labels_are_few(copy):
    for labels, expected in ((labels_of(10, 150), True), (labels_of(3, 6), False)):
        noise = np.random.default_rng(0).random(len(labels))
        assert copies_label(copy(labels, noise), labels) == expected


def test_strong_signals_and_partial_leaks_stay():
    random = np.random.default_rng(0)
    few, many = labels_of(10, 150), labels_of(200, 2000)
    assert not copies_label(pd.Series(few + 0.9 * random.random(160)), few)
    assert copies_label(pd.Series(many + 0.9 * random.random(2200)), many)
    assert not copies_label(pd.Series(3 * many + random.normal(size=2200)), many)
    half = pd.Series(np.where(np.arange(2200) < 100, 1 + random.random(2200), -1))
    assert not copies_label(half, many)
    assert frauds_given_away(half, many) == 100
    assert frauds_given_away(pd.Series(random.random(2200)), many) == 0


def test_a_copy_is_left_out_unless_kept():
    columns = {"y": [1, 0, 0, None], "closed": ["yes", "no", "no", "yes"]}
    assert "copy of the label" in network_of(LABELLED, **columns).features.left_out["closed"]
    kept = network_of(LABELLED, Choices(keep=("closed",)), **columns)
    assert "closed" in kept.graph.feature_names


def test_a_saved_schema_reads_later_tables_as_it_read_the_first():
    first = network_of(LABELLED, y=[1, 0, 0], plan=["a", "b"], age=[20, 40, None, 30, 30])
    saved = Schema.from_json(json.loads(json.dumps(first.schema.to_json(), sort_keys=True)))
    assert saved == first.schema
    later = network_of(LABELLED, saved=saved, AGE=[None, 99], plan=["new", "B"], extra=[1, 2])
    assert later.graph.feature_names == first.graph.feature_names
    shown = features_of(later)[["age", "age (empty)", "plan = a", "plan = b"]]
    assert shown[:2].values.tolist() == [[30, 1, 0, 0], [99, 0, 0, 1]]
    assert "30 accounts: 'new'" in later.notes[0]
    assert later.features.left_out == {"extra": "not in the saved model"}
    with pytest.raises(ValueError, match="no column 'age'.*saved model needs"):
        network_of(LABELLED, saved=saved, plan=["a"])


def ledger(payers, payees, names=("payer", "payee")):
    return pd.DataFrame(dict(zip(names, (payers, payees), strict=True)))


def test_one_party_under_several_spellings():
    address, mail = "0x52908400098527886E0F7030069857D2E4169EE7", "Ann@example.org"
    payments = ledger(
        ["187", "187.0", address, mail, "123", "aB3", "lonely"],
        [address.lower(), mail.lower(), "0123", "NULL", "187", "Ab3", "-"],
    )
    network = read_network(None, payments, None, Roles(None, "payer", "payee"))
    assert set(network.ids) == {"187", address, mail, "123", "0123", "aB3", "Ab3", "lonely"}
    assert network.counts["rows skipped for want of a payer or payee"] == 2
    assert "differ only in letter case" in network.notes[0]


def test_the_accounts_table_settles_letter_case_and_names_like_placeholders():
    accounts = pd.DataFrame({"id": ["ACC1", "ACC2", "NA"], "x": [1, 2, 4]})
    network = read_network(accounts, ledger(["acc1", "NA"], ["ACC2", "Acc2"]), None, ROLES)
    assert list(network.ids) == ["ACC1", "ACC2", "NA"] and network.graph.n_edges == 2


@pytest.mark.parametrize(
    ("names", "n_payees", "pays_back", "asks"),
    [
        (("customer_id", "merchant_id"), 200, False, True),
        (("account_id", "terminal_id"), 200, False, True),
        (("payer", "payee"), 50, False, True),
        (("payer", "payee"), 200, False, False),
        (("from_user", "to_user"), 200, False, False),
        (("customer", "counterparty"), 200, False, False),
        (("buyer", "seller"), 200, True, False),
    ],
)
def test_two_numberings_are_never_merged_without_asking(names, n_payees, pays_back, asks):
    payers, payees = np.random.default_rng(0).integers([200, n_payees], size=(2000, 2)).T
    if pays_back:
        payers, payees = np.r_[payers, payees[:300]], np.r_[payees, payers[:300]]

    def n_parties(ids):
        roles = Roles(None, *names, ids=ids)
        return len(read_network(None, ledger(payers, payees, names), None, roles).parties)

    assert (n_parties("shared"), n_parties("separate")) == (200, 200 + n_payees)
    if asks:
        with pytest.raises(ValueError, match="--ids separate"):
            n_parties(None)
    else:
        assert n_parties(None) == 200


def test_with_separate_ids_a_table_belongs_to_one_side():
    shops = pd.DataFrame({"id": [0, 1], "y": [1, 0]})
    roles = Roles("id", "payer", "payee", label="y", ids="separate")
    network = read_network(None, ledger([0, 1, 2, 3], [0, 0, 1, 1]), shops, roles)
    assert network.graph.labels[network.parties.is_target].tolist() == [1, 0]
    assert (network.graph.labels[~network.parties.is_target] == -1).all()


def test_every_table_of_labels_counts_and_a_later_one_wins():
    accounts = pd.DataFrame({"id": IDS, "y": [1, 0, 0] + [None] * (N - 3)})
    later = [
        pd.DataFrame({"id": ["001", "003"], "y": ["yes", "yes"]}),
        pd.DataFrame({"id": ["000", "003", "004"], "y": [None, 0, 1]}),
    ]
    network = read_network(accounts, CHAIN, later, LABELLED)
    assert network.graph.labels[:6].tolist() == [1, 1, 0, 0, 1, -1]
    assert sum("changes 1 earlier label" in note for note in network.notes) == 2


def test_a_stand_in_among_the_accounts_dates_is_empty():
    network = network_of(closed=["2025-01-01", "2025-01-03", "9999-12-31"])
    assert features_of(network)["closed"][:3].tolist() == [20089, 20091, 20090]


def test_a_near_copy_is_left_out():
    labels = labels_of(200, 2000)
    flags = np.where(np.isin(np.arange(2200), np.r_[:10, 500:510]), 1 - labels, labels)
    assert copies_label(pd.Series(flags * 1.0), labels)
