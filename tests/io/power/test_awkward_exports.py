"""Columns, rows and layouts that are not what they first seem."""

import json

import numpy as np
import pandas as pd
import pytest
from exports import assert_same, iso, load_mw, power_of, rows, written

from loadprism.io.open import open_network
from loadprism.network.errors import InputError

SERIES = load_mw()
STAMPS = iso(SERIES.index)
HALF_HOUR = pd.Timedelta("30min")


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Kundennummer", 4711),
        ("Ref", 20000001),
        ("RRP", 20 * SERIES),
        ("Spot (EUR/MWh)", 20 * SERIES),
        ("Außentemperatur", SERIES),
        ("Outside (°C)", SERIES),
    ],
)
def test_accounts_prices_and_temperatures_are_no_sites(header, values):
    assert_same(power_of(pd.DataFrame({header: values, "Ash": SERIES}), "site", unit="MW"), SERIES)


def test_a_site_with_the_name_of_such_a_column_is_still_a_site():
    table = pd.DataFrame(dict.fromkeys(["Price Street (MW)", "Pod Lane (MW)"], SERIES))
    assert list(open_network(table).sites) == ["Price Street", "Pod Lane"]


def test_a_meters_number_is_not_unix_time(tmp_path):
    stamps = SERIES.index.strftime("%Y-%m-%d,%H:%M")
    text = rows("Gerät,Tag,Uhr,MW", ["1600000123"] * len(SERIES), stamps, SERIES)
    assert_same(power_of(written(tmp_path / "a.csv", text), timezone="UTC"), SERIES)


def test_rows_without_a_unit_take_their_series_only_one():
    table = pd.DataFrame({"site": "a", "unit": ["kW", "", None] * 48, "value": 1e3 * SERIES})
    assert_same(power_of(table), SERIES)
    table.iloc[3, 1] = "MW"
    with pytest.raises(InputError, match="row 2: 'value' names no unit"):
        open_network(table)


@pytest.mark.parametrize("resets", [False, True])
def test_a_running_total_is_refused_despite_a_dip_or_a_daily_reset(resets):
    total = SERIES.groupby(SERIES.index.date).cumsum() if resets else SERIES.cumsum()
    total.iloc[60] -= 20
    with pytest.raises(InputError, match="running total"):
        open_network(total.rename("kWh"))


def test_a_value_is_held_through_hours_without_a_change_but_not_through_an_outage():
    seconds = load_mw(periods=30 * 3600, freq="s")
    busy = seconds[1:7200].sample(60, random_state=0)
    changes = pd.concat([busy, seconds.iloc[[0, 18000, -1800]]]).sort_index()
    expected = changes.reindex(seconds.index).ffill().resample("30min").mean()
    assert_same(power_of(changes.rename("MW")), pd.concat([expected[:26], expected[-1:]]))


@pytest.mark.parametrize(
    "top",
    [
        ",Yield,Load\n,Analog,Analog\nTime,[Wh],[MW]",
        "Unit,Wh,MW\nTime,Yield,Load",
        "Meter,Unité\n12,MW\nTime,Yield,Load",
    ],
)
def test_units_around_the_names(tmp_path, top):
    path = written(tmp_path / "a.csv", rows(top, STAMPS, SERIES.cumsum(), SERIES))
    assert_same(power_of(path, column="Load"), SERIES)


def test_remarks_below_an_empty_header_and_a_historians_states(tmp_path):
    cells = [f"{mw},," for mw in SERIES]
    cells[9], cells[20] = f"{SERIES.iloc[9]},estimated,", "[-10722] PINET: Timeout,,"
    found = power_of(written(tmp_path / "a.csv", rows("time,MW,,", STAMPS, cells)))
    assert_same(found, SERIES.mask(SERIES.index == SERIES.index[20]))
    cells[9] = "2,5,"
    with pytest.raises(InputError, match="row 11: '5' lies beyond"):
        open_network(written(tmp_path / "a.csv", rows("time,MW,,", STAMPS, cells)))


def test_tables_side_by_side(tmp_path):
    def beside(stamps, values):
        text = rows("time,A (MW),time,B (MW)", STAMPS, SERIES, stamps, values)
        return written(tmp_path / "a.csv", text)

    blanks = [""] * (len(SERIES) - 3)
    assert_same(power_of(beside([*STAMPS[::48], *blanks], [99, 98, 97, *blanks])), SERIES)
    assert_same(power_of(beside(STAMPS, 2 * SERIES), "B"), 2 * SERIES)
    with pytest.raises(InputError, match="'time 2' starts another table"):
        open_network(beside(iso(SERIES.index + 3 * HALF_HOUR), SERIES))


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("100,NEM12,202401010000,A,B\n200,N1,E1,E1,E1,,M,kWh,30,\n", "NEM12"),
        ('<?xml version="1.0"?><feed><IntervalBlock/></feed>', "Green Button"),
        ("<html><table></table></html>", "XML or HTML"),
        ("UNA:+.? 'UNB+UNOC:3'", "EDIFACT"),
        (
            "time,MW\n" + f"{STAMPS[0]},1\n\nDay 2024-01-13,\nwhen,kW\n{STAMPS[1]},1\n",
            "Several tables",
        ),
    ],
)
def test_a_layout_that_is_not_read_is_named(tmp_path, text, what):
    with pytest.raises(InputError, match=what):
        open_network(written(tmp_path / "a.xls", text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_text_under_a_workbooks_name_and_without_a_byte_order_mark(tmp_path, encoding):
    text = rows("site\ttime\tMW", ["Müller"] * len(SERIES), STAMPS, SERIES, separator="\t")
    assert_same(power_of(written(tmp_path / "a.xls", text, encoding), "Müller"), SERIES)


def test_another_code_page_is_named_by_the_user(tmp_path):
    text = rows("site,time,MW", ["Łódź"] * len(SERIES), STAMPS, SERIES)
    path = written(tmp_path / "a.csv", text, "cp1250")
    with pytest.raises(InputError, match="--encoding"):
        open_network(path)
    assert_same(power_of(path, "Łódź", encoding="cp1250"), SERIES)
    with pytest.raises(InputError, match="unknown encoding: polish"):
        open_network(path, encoding="polish")


def test_a_partitions_name_is_text(tmp_path):
    SERIES.rename("MW").rename_axis("time").reset_index().assign(site="007").to_parquet(
        tmp_path, partition_cols=["site"]
    )
    assert_same(power_of(tmp_path, "007"), SERIES)


def feed(path, number, series, where="Primary", kind="Raw Flow"):
    data = None
    if series is not None:
        data = [{"value": mw, "startTime": f"{time:%F %T%z}"} for time, mw in series.items()]
    header = {"TimeSeriesID": number, "TimeSeriesName": f"S{number}", "TimeSeriesType": kind}
    written(path, json.dumps(header | {"SubstationType": where, "Units": "MW", "data": data}))


def test_ngeds_windows_revisions_silent_meters_and_signs(tmp_path):
    early, late = (tmp_path / "timeseries" / window for window in ("100_200", "200_300"))
    feed(early / "1.json", 1, SERIES[:100] + np.r_[np.zeros(90), np.ones(10)])
    feed(late / "1.json", 1, SERIES[90:])
    feed(early / "2.json", 2, None, "HV Customer")
    feed(late / "2.json", 2, -SERIES, "HV Customer")
    feed(late / "3.json", 3, SERIES, "EHV Customer", "PV")
    feed(late / "4.json", 4, -SERIES, "Primary", "Wind")
    feed(late / "5.json", 5, None)
    for number in range(1, 5):
        assert_same(power_of(tmp_path, f"S{number}"), SERIES)
    with pytest.raises(InputError, match="silent"):
        power_of(tmp_path, "S5")


def test_ngeds_power_table_is_stamped_at_period_end():
    ends = SERIES.index + HALF_HOUR
    table = pd.DataFrame({"time_series_id": 7, "time": ends, "power": SERIES.to_numpy()})
    assert_same(power_of(table, "7", unit="MW"), SERIES)
