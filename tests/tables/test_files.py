"""Files as people save them read alike, or fail with a message that names the cause."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from gfdnb.tables import limits
from gfdnb.tables.dates import read_dates
from gfdnb.tables.files import read_table
from gfdnb.tables.ids import read_ids
from gfdnb.tables.table import Spelling
from gfdnb.tables.times import read_times
from gfdnb.tables.values import read_numbers, read_words

CLEAN = "id,city,balance\n0123,Orléans,1234.5\n123,,-2.25\n9007199254740993,Besançon,\n"
IDS = ["0123", "123", "9007199254740993"]


def read(tmp_path, content, name="accounts.csv", **spelling):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, "accounts", ["id"], Spelling(**spelling))


def column(cells, **spelling):
    frame = pd.DataFrame({"id": range(len(cells)), "x": cells})
    return read_table(frame, "accounts", ["id"], Spelling(**spelling))


def numbers(table, name="x"):
    return read_numbers(table, name).checked(table, name, "a number", "")


def moments(table):
    days = read_dates(table, "x").checked(table, "x", "a date", "")
    return [str(moment) for moment in (days * 86400).round().astype("M8[s]")]


def ids_of(table, name):
    ids = read_ids(table, name)
    return ids.by_row(ids.spellings).to_pylist()


def assert_is_clean(table):
    assert ids_of(table, table.find("id")) == IDS
    assert table.columns[table.find("city")].to_pylist() == ["Orléans", None, "Besançon"]
    np.testing.assert_array_equal(numbers(table, table.find("balance")), [1234.5, -2.25, np.nan])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-2.25", "(2.25)"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n123", "\n\n   \n,,\n123") + ",,\n\n",
        "Accounts by id, March\nExported: 1 April\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace(",", "|"),
        CLEAN.replace(",,", ',"",').replace(",\n", ',""\n').replace(",", "   "),
        "# Accounts\n# " + CLEAN.replace(",", "\t"),
        CLEAN.replace("\n123", "\nid,city,balance\n123"),
        CLEAN.replace("id,city,balance", "ID,City ,BALANCE"),
    ],
    ids=range(19),
)
def test_a_saved_file_reads_like_a_clean_one(tmp_path, content):
    assert_is_clean(read(tmp_path, content))


def test_other_encodings_are_named_and_can_be_stated(tmp_path):
    assert "--encoding" in read(tmp_path, CLEAN.encode("cp1252")).notes[0]
    assert_is_clean(read(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252"))
    with pytest.raises(ValueError, match="cannot be read as text"):
        read(tmp_path, CLEAN.encode("cp1252"), encoding="utf-8")


def test_a_file_name_is_never_a_pattern_or_a_query(tmp_path):
    (tmp_path / "a1'.csv").write_text("id\nother\n")
    assert_is_clean(read(tmp_path, CLEAN, "a[1]'.csv"))


def test_gzip_parquet_and_frames(tmp_path):
    assert_is_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "accounts.csv.gz"))
    frame = pd.read_csv(tmp_path / "accounts.csv.gz", dtype={"id": str, "city": "category"})
    frame.to_parquet(tmp_path / "accounts.parquet")
    for source in (frame, frame.set_index("id"), tmp_path / "accounts.parquet"):
        assert_is_clean(read_table(source, "accounts", ["id"]))


def test_a_workbook_is_searched_for_the_sheet_and_the_header(tmp_path):
    book = Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("data")
    rows = [["0123", "Orléans", 1234.5], [123, None, "-2.25"], [], [IDS[2], "Besançon", None]]
    for row in (["Accounts"], [], ["id", "city", "balance"], *rows):
        sheet.append([None, *row])
    book.save(tmp_path / "accounts.XLSX")
    assert_is_clean(read_table(tmp_path / "accounts.XLSX", "accounts", ["id"]))


def test_ids_that_look_like_something_else_stay_text(tmp_path):
    ids = ["NA", "#12", "'7'", "1e3", "1.0", "1.5", "true"]
    table = read(tmp_path, "id,x\n" + "".join(f"{account},1\n" for account in ids))
    assert ids_of(table, "id") == ids


def test_ids_stored_as_floats():
    assert ids_of(column([1.0, 123456789012.0]), "x") == ["1", "123456789012"]
    with pytest.raises(ValueError, match="lost digits"):
        read_ids(column([1.0, 9007199254740993.0]), "x")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "\n \n", "a.csv is empty"),
        ("a.csv", "id,x\n", "no rows"),
        ("a.csv", "Title\nid,x\n1,2\n\n3\n4,5\n", r"a.csv, line 5: '3' does not fit"),
        ("a.csv", "id,x\n1,2\n3,4,5\n", r"line 3: '3,4,5'"),
        ("a.csv", 'id,x\n1,"2\n3,4\n5,6\n', "quote"),
        ("a.csv", "Title\nidd,x\n1,2\n", "no column 'id'. Did you mean 'idd'.*'idd', 'x'"),
        ("a.csv", "I_D,Id\n1,2\n", "'id' could be 'I_D', 'Id'"),
        ("a.csv", bytes(range(256)) * 9, "a.csv"),
        ("a.csv.gz", "id,x\n1,2\n", "cannot be unpacked"),
        ("a.xlsx", "id,x\n1,2\n", "cannot be read as a workbook"),
        ("a.parquet", "id,x\n1,2\n", "cannot be read as Parquet"),
    ],
    ids=range(12),
)
def test_a_broken_file_names_its_fault(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


def test_limits_refuse_before_reading(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="has 3 rows; the limit is 2"):
        read_table(pd.DataFrame({"id": [1, 2, 3]}), "accounts", ["id"], max_rows=2)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="bytes; the limit is 10"):
        read(tmp_path, CLEAN)
    with pytest.raises(MemoryError, match="needs about"):
        limits.require_free(1e18, "This")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "5"], [1.234, 5]),
        (["1,234", "5.5"], [1234, 5.5]),
        (["1,234", "5,5"], [1.234, 5.5]),
        (["0,123", "5"], [0.123, 5]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1\u00a0234,5", "−2", "3-"], [1234.5, -2, -3]),
        (["$1,234.50", "($3)", "-$4"], [1234.5, -3, -4]),
        (["1e3", "n/a", "NULL", "１２"], [1000, np.nan, np.nan, 12]),
        ([1, "2.5", None], [1, 2.5, np.nan]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(numbers(column(cells)), expected)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5), st.booleans())
def test_money_survives_either_convention(cents, european):
    text = [f"{value / 100:,.2f}" for value in cents]
    if european:
        text = [cell.translate(str.maketrans(",.", ".,")) for cell in text]
    np.testing.assert_array_equal(numbers(column(text)), np.array(cents) / 100)


def test_an_ambiguous_number_is_settled_by_the_file_or_the_user_or_not_at_all(tmp_path):
    assert numbers(read(tmp_path, "id;x;y\n1;1.234;2,5\n"))[0] == 1234
    assert numbers(read(tmp_path, "id;x;y\n1;1.234;2.5\n"))[0] == 1.234
    assert numbers(column(["1,234"], decimal="comma"))[0] == 1.234
    assert numbers(column(["1,234"], decimal="point"))[0] == 1234
    for table in (column(["1,234", "5"]), read(tmp_path, "id;x\n1;1.234\n")):
        with pytest.raises(ValueError, match=r"'x': '1.234' in data row 1 .*--decimal"):
            numbers(table)


@pytest.mark.parametrize("cells", [["1", "ten"], ["1", "inf"], ["$1", "€2"], ["1.5", "2,5"]])
def test_a_stray_cell_is_not_a_number(cells):
    with pytest.raises(ValueError, match="column 'x': .* is not a number"):
        numbers(column(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ["2025-01-31", "2025-02-03 13:05"],
        ["2025-01-31T01:00:00+01:00", "2025-02-03T13:05:00Z"],
        ["2025-01-31", "2025-02-03T14:05:00+01:00"],
        ["31/01/2025", "03/02/2025 13:05"],
        ["Thu Jan 30 2025 19:00:00 GMT-0500 (Eastern Standard Time)", "3 Feb 2025 14:05 UTC+1"],
        ["Thu Jan 30 16:00:00 PST 2025", "03/Feb/2025:18:35:00 +0530"],
        ["2025-01-31 09:00 JST", "2025-02-03T14:05:00+01:00[Europe/Paris]"],
        ["2025-01-31 12:00 am", "2025-02-03 13:05:00.000 +0000 UTC"],
        [20250131000000, 20250203130500],
        ["1/31/25", "2/3/25 1:05 PM"],
        ["31.01.2025", "03.02.2025 13:05:00"],
        ["2025/01/31", "2025/02/03 13:05"],
        ["31-Jan-25", "February 3, 2025, 13:05"],
        [date(2025, 1, 31), pd.Timestamp("2025-02-03 13:05")],
        pd.to_datetime(["2025-01-31 01:00", "2025-02-03 14:05"]).tz_localize("Europe/Paris"),
    ],
)
def test_dates(cells):
    assert moments(column(cells)) == ["2025-01-31T00:00:00", "2025-02-03T13:05:00"]


def test_ambiguous_or_inconsistent_dates_are_never_guessed():
    with pytest.raises(ValueError, match="'01/02/2025' in data row 2 .*--dates"):
        moments(column(["01/01/2025", "01/02/2025"]))
    assert moments(column(["01/02/2025"], dates="day-first")) == ["2025-02-01T00:00:00"]
    assert moments(column(["01/02/2025"], dates="month-first")) == ["2025-01-02T00:00:00"]
    for stray in ("01/31/2025", "30/02/2025", "soon", "May"):
        with pytest.raises(ValueError, match=f"'{stray}' in data row 3 is not a date"):
            moments(column(["31/01/2025", "30/01/2025", stray]))


def test_spellings_of_one_word_are_one_category():
    words = read_words(column(["Café", "cafe\u0301 ", "CAFÉ.", "NA", None]), "x")
    assert list(words.categories) == ["café", "na"]
    assert words.codes.tolist() == [0, 0, 0, 1, -1]


@pytest.mark.parametrize("packing", [bz2, lzma, zstd, zipfile], ids=lambda module: module.__name__)
def test_packed_files(tmp_path, packing, monkeypatch):
    path = tmp_path / f"a.csv.{ {bz2: 'bz2', lzma: 'xz', zstd: 'zst', zipfile: 'zip'}[packing] }"
    content = (CLEAN + "\n" * 5000).encode()
    if packing is zipfile:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("export/a.csv", content)
            archive.writestr("__MACOSX/export/._a.csv", "clutter")
    else:
        path.write_bytes(packing.compress(content))
    assert_is_clean(read_table(path, "accounts", ["id"]))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacked, has .* the limit is 1,000"):
        read_table(path, "accounts", ["id"])


def by_position(tmp_path, content, names=("1", "2")):
    (tmp_path / "p.csv").write_text(content)
    table = read_table(tmp_path / "p.csv", "payments", names, only_required=True)
    return [
        "-".join(row) for row in zip(*(c.to_pylist() for c in table.columns.values()), strict=True)
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n2,3\n", ["1-2", "2-3"]),
        ("0 1\n2 3\n", ["0-1", "2-3"]),
        ("# From To\n7\t8\n2\t3\n", ["7-8", "2-3"]),
        ("A1;B22;1,5\nC3;A1;2,5\n", ["A1-B22", "C3-A1"]),
        ("ann,bob\nann,cy\n", ["ann-bob", "ann-cy"]),
        ("from,to\n1,2\n2,3\n", ["1-2", "2-3"]),
        ("0,1,2\n9.5,a,b\n", ["a-b"]),
    ],
)
def test_a_file_without_a_header_loses_no_row(tmp_path, content, expected):
    assert by_position(tmp_path, content) == expected


def test_a_first_row_in_doubt_is_never_dropped_silently(tmp_path):
    for content in ("ann,bob\ncy,dee\n", "0,1,2\n3,4,5\n"):
        with pytest.raises(ValueError, match="could be a header or data"):
            by_position(tmp_path, content)
    with pytest.raises(ValueError, match="has no header.*--source 1"):
        by_position(tmp_path, "A1,A2,5\nA2,A3,6\n", ("A1", "A2"))


@pytest.mark.parametrize("names", [("2", "4"), ("Account", "Account"), ("account", "Account.1")])
def test_a_name_that_is_there_twice(tmp_path, names):
    content = "Bank,Account,To Bank,Account\n1,a,2,b\n"
    assert by_position(tmp_path, content, names) == ["a-b"]


def test_an_exact_name_wins_and_the_separator_is_the_one_that_finds_the_names(tmp_path):
    content = "calltype1;call_type1;a,b,c,d\nx;y;1,2,3,4\n"
    assert by_position(tmp_path, content, ("call_type1", "calltype1")) == ["y-x"]


def test_what_saving_adds_to_an_id_is_no_part_of_it():
    cells = ["187.0", "187,00", '="187"', "'187", "\u200b187", "0187", "NULL", "n/a", "-", "nan"]
    assert ids_of(column(cells), "x") == ["187"] * 5 + ["0187"] + [None] * 4
    for rounded in ("1.23457E+18", "1e+16", "9007199254740992.0"):
        with pytest.raises(ValueError, match="lost digits"):
            read_ids(column(["1", rounded]), "x")


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_counts_since_1970_are_times(unit):
    days, is_date = read_times(column([1738281600 * unit, 1738324800 * unit, 0]), "x", None)
    assert is_date and days[:2].tolist() == [20119, 20119.5] and np.isnan(days[2])


@pytest.mark.parametrize(
    "stand_in", ["1900-01-01", "9999-12-31", "0001-01-01", "1970-01-01", "0000-00-00"]
)
def test_a_stand_in_date_is_unknown(stand_in):
    for cells in (["2025-01-31", stand_in], ["20250131", stand_in.replace("-", "")]):
        days, _ = read_times(column([*cells, cells[0]]), "x", None)
        np.testing.assert_array_equal(days, [20119, np.nan, 20119])


def test_a_day_that_does_not_exist_is_an_error_and_large_steps_stay_steps():
    with pytest.raises(ValueError, match="'20250230' in data row 3 is not a date"):
        read_times(column([20250227, 20250228, 20250230]), "x", None)
    assert not read_times(column(list(range(20_000_000, 20_005_000, 7))), "x", None)[1]
    with pytest.raises(ValueError, match="IST.*offset"):
        read_times(column(["2025-01-31 10:00 IST"]), "x", None)


@given(
    st.lists(st.sampled_from(["ñ", "Łódź", "£", "北京", "™", "José", "😀"]), min_size=1, max_size=3)
)
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, words):
    table = read(
        tmp_path_factory.mktemp("text"), "id,x\n" + "".join(f"1,{word}\n" for word in words)
    )
    assert table.columns["x"].to_pylist() == words and not table.notes
