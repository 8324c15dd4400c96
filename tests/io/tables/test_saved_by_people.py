"""However a file was saved, it reads alike, or the message names the cause."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import pytest
from exports import assert_same, iso, load_mw, power_of, rows, written

from loadprism.io import limits
from loadprism.io.open import open_network
from loadprism.network.errors import InputError

SERIES = load_mw() - 2
CLEAN = rows("site,time,Load (MW)", ["Müller"] * len(SERIES), iso(SERIES.index), SERIES.round(3))


def each_line(change):
    return "\n".join(map(change, CLEAN.splitlines()))


RESAVED = {
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quotes and spaces": each_line(lambda line: ", ".join(f'"{c}"' for c in line.split(","))),
    "a title, details and a gap": 'Load, 6" cable\nExported:,2024-02-01\nRows:,144\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n", 3) + ",,\n,,\n",
    "a total and a footer": CLEAN + "Total,,123.4\n\nEnd of report, 144 rows\n",
    "the header again": CLEAN + CLEAN,
    "trailing separators": each_line(lambda line: line + ","),
    "a comment over two lines": each_line(lambda line: line + ',"a\nb"').replace('"a\nb"', "c", 1),
    "a minus sign": CLEAN.replace(",-", ",−"),
    "another case": CLEAN.replace("site,time,Load (MW)", "SITE , TIME,LOAD (MW) "),
}


@pytest.mark.parametrize("text", RESAVED.values(), ids=RESAVED)
@pytest.mark.parametrize("block_bytes", [300, 1 << 20])
def test_a_resaved_file_reads_alike(tmp_path, monkeypatch, text, block_bytes):
    monkeypatch.setattr("loadprism.io.tables.delimited._BLOCK_BYTES", block_bytes)
    assert_same(power_of(written(tmp_path / "a [copy].CSV", text), "Müller"), SERIES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_windows_encodings(tmp_path, encoding):
    path = written(tmp_path / "a.txt", CLEAN.replace(",", "\t"), encoding)
    assert_same(power_of(path, "Müller"), SERIES)


def read_cells(tmp_path, cells, separator, **options):
    text = rows(f"time{separator}MW", iso(SERIES.index[: len(cells)]), cells, separator=separator)
    return list(power_of(written(tmp_path / "a.csv", text), **options))


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (['"21,043"', '"1,200"'], ",", [21043, 1200]),
        (["2,345", "1,200"], ";", [2.345, 1.2]),
        (["1.234,5", "1.200"], ";", [1234.5, 1200]),
        (["1.234", "987"], ";", [1234, 987]),
        (["1.234", "1.25"], ";", [1.234, 1.25]),
        (["1 234 567,5", "1\xa0200"], "\t", [1234567.5, 1200]),
        (["(1.5)", "2.5-", "1e3"], ",", [-1.5, -2.5, 1000]),
        (["1", "n/a", "#DIV/0!", "I/O Timeout", "inf", "2"], ",", [1, *[np.nan] * 4, 2]),
    ],
)
def test_spellings_of_numbers(tmp_path, cells, separator, expected):
    np.testing.assert_array_equal(read_cells(tmp_path, cells, separator), expected)


def test_a_mark_that_could_be_either_is_asked_for(tmp_path):
    with pytest.raises(InputError, match=r"'21\.043' may mark decimals or thousands.*--decimal"):
        read_cells(tmp_path, ["21.043", "22.100"], ";")
    assert read_cells(tmp_path, ["21.043", "22.100"], ";", decimal=",") == [21043, 22100]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("about 2.5", "row 4: 'about 2.5' in column 'MW'"), ("2,5", "row 4: '5' lies beyond")],
)
def test_a_damaged_number_names_its_row(tmp_path, cell, message):
    with pytest.raises(InputError, match=message):
        read_cells(tmp_path, ["1.5", "1.5", cell, "1.5"], ",")


def test_a_second_table_below_the_first_is_not_read_as_more_rows(tmp_path):
    text = CLEAN + "\nsite,day,Peak\nMüller,2024-02-01T00:00:00Z,9\n"
    with pytest.raises(InputError, match=r"row 147: another table starts"):
        open_network(written(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "time,MW\n", "no rows"),
        ("a.csv", "x,MW\na,1.5\nb,2.5\n", "no column holds dates"),
        ("a.xlsx", "PK" + CLEAN, "cannot be read"),
        ("a.parquet", CLEAN, "cannot be read"),
        ("a.json", "{}", "no 'data'"),
        ("a.zip", "", "Unpack"),
        ("a.csv", "time" + ",x" * limits.COLUMNS, "the limit is 20,000"),
    ],
    ids=lambda value: value[:12],
)
def test_an_unusable_file_says_why(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        open_network(written(tmp_path / name, text))


def workbook(path, *data_sheets, stray=None):
    book = openpyxl.Workbook()
    book.active.append(["Produced by", "Network planning"])
    for title in data_sheets:
        sheet = book.create_sheet(title)
        for row in ([], [None, "Half-hourly load"], [], [None, "Date", "Time", "Load (MW)"]):
            sheet.append(row)
        for time, mw in SERIES.items():
            sheet.append([None, time.date(), dt.time(time.hour, time.minute), mw])
    if stray:
        sheet[stray] = 1
    book.save(path)
    return path


def test_a_workbook_with_a_cover_a_margin_and_cells_of_times(tmp_path):
    assert_same(power_of(workbook(tmp_path / "a.xlsx", "Data"), timezone="UTC"), SERIES)


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", "North", "South")
    with pytest.raises(InputError, match=r"'North', 'South' all hold data.*--sheet"):
        open_network(path, timezone="UTC")
    assert_same(power_of(path, timezone="UTC", sheet="south"), SERIES)


def test_an_oversize_workbook_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="reaches to cell XFD1000000"):
        open_network(workbook(tmp_path / "a.xlsx", "Data", stray="XFD1000000"))
    path = workbook(tmp_path / "a.xlsx", "Data")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2_000_000)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 3_000_000)
    with pytest.raises(InputError, match="unpacks to 3 MB; the limit for a workbook is 2 MB"):
        open_network(path)
