"""A series written in each layout reads back as itself."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from exports import assert_same, iso, load_mw, power_of, rows, written
from hypothesis import given
from hypothesis import strategies as st

from loadprism.io.open import open_network
from loadprism.network.errors import InputError

HALF_HOUR = pd.Timedelta("30min")
ZONES = ["UTC", "Europe/London", "America/New_York", "Australia/Sydney", "Asia/Kathmandu"]
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M",
    "%d-%b-%y %H:%M",
    "%a, %B %d, %Y %H:%M",
    "%Y%m%d%H%M",
]
# Each of these three-day spans holds a day over 12, and most hold some zone's clock change.
STARTS = ["2023-10-28", "2024-03-30", "2024-01-12", "2022-03-12", "2023-09-29"]


def long_table(mw, local, _):
    return pd.DataFrame({"Substation": "a", "Time": local, "Reading": mw, "Unit": "MW"})


def wide_table(mw, local, _):
    return pd.DataFrame({"Time": local, "a (kW)": 1e3 * mw, "b (kW)": 1.0})


def energy_table(mw, local, hours):
    return pd.DataFrame({"Zeitpunkt": local, "Verbrauch [kWh]": 1e3 * mw * hours})


@given(
    layout=st.sampled_from([long_table, wide_table, energy_table]),
    start=st.sampled_from(STARTS),
    zone=st.sampled_from(ZONES),
    spelling=st.sampled_from(SPELLINGS),
    minutes=st.sampled_from([5, 15, 30, 60]),
    stamp=st.sampled_from(["start", "end"]),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]),
    newest_first=st.booleans(),
)
@pytest.mark.parametrize("seed", range(4))
def test_a_series_reads_back(
    seed, layout, start, zone, spelling, minutes, stamp, dialect, newest_first
):
    start = pd.Timestamp(start) + pd.Timedelta(hours=seed)
    series = load_mw(start, 3 * 1440 // minutes, f"{minutes}min", seed)
    stamps = series.index + pd.Timedelta(minutes=minutes * (stamp == "end"))
    table = layout(series.to_numpy(), stamps.tz_convert(zone).strftime(spelling), minutes / 60)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.csv")
        table[:: -1 if newest_first else 1].to_csv(
            path, sep=dialect[0], decimal=dialect[1], index=False
        )
        found = power_of(path, "a", timezone=zone, stamp=stamp)
    assert_same(found, series.resample(f"{max(minutes, 30)}min").mean())


@given(
    start=st.sampled_from(["2023-10-28", "2024-03-30", "2024-06-01"]),
    layout=st.sampled_from(["settlement", "numbered columns", "columns of times"]),
    suffix=st.sampled_from([".csv", ".xlsx", ".parquet"]),
)
def test_a_date_with_periods_reads_back(start, layout, suffix):
    zone = "UTC" if layout == "columns of times" else "Europe/London"
    days = pd.date_range(start, periods=4, tz=zone)
    series = load_mw(days[0].tz_convert(None), (days[-1] - days[0]) // HALF_HOUR)
    table = pd.DataFrame({"Date": series.index.tz_convert(zone).date, "kWh": 500 * series.values})
    table["Settlement Period"] = table.groupby("Date").cumcount() + 1
    if layout != "settlement":
        table = table.pivot(index="Date", columns="Settlement Period", values="kWh")
        numbered = layout == "numbered columns"
        table.columns = [f"HH{n}" if numbered else f"{n // 2}:{n % 2 * 30:02}" for n in table]
        table = table.reset_index()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"a{suffix}")
        save = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
        save[suffix](path, index=False)
        assert_same(power_of(path, timezone=zone, unit="kWh"), series)


@pytest.mark.parametrize("resolution", ["s", "ms", "us", "ns"])
def test_resolution_of_times_does_not_matter(tmp_path, resolution):
    series = load_mw()
    times = series.index.as_unit(resolution)
    frame = pd.DataFrame({"time": times, "MW": series.values})
    frame.to_parquet(tmp_path / "a.parquet")
    unix = written(tmp_path / "a.csv", rows("timestamp,MW", times.asi8, series))
    for source in (frame, tmp_path / "a.parquet", unix):
        assert_same(power_of(source), series)


def test_frames_and_datasets_of_every_kind(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    series = load_mw()
    frame = pd.DataFrame({"site": "a", "time": series.index, "load_mw": series.values})
    deltalake.write_deltalake(tmp_path / "delta", frame)
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"])
    written(tmp_path / "rows.json", frame.to_json(orient="records", date_format="iso"))
    frame.to_csv(tmp_path / "a.csv.gz")
    sources = [
        *(frame, frame.set_index("time"), series.rename("MW"), frame.astype({"site": "category"})),
        *(pl.from_pandas(frame), pl.from_pandas(frame).lazy(), {"power": frame}),
        *(tmp_path / name for name in ("delta", "parts", "rows.json", "a.csv.gz")),
    ]
    for source in sources:
        assert_same(power_of(source), series)


def test_a_header_is_believed_over_the_options(tmp_path):
    series = load_mw()
    ends = (series.index + HALF_HOUR).tz_localize(None)
    path = written(tmp_path / "a.csv", rows("Period End (UTC),Load (kW)", ends, 1e3 * series))
    assert_same(power_of(path), series)
    network = open_network(path, unit="MW", stamp="start", timezone="Asia/Tokyo")
    assert_same(network.power["a"].set_index("period_start")["power_mw"], series)
    assert "--unit MW was not used" in network.notes[0]


def test_a_row_of_units_below_the_names(tmp_path):
    series = load_mw()
    text = rows(
        "Export of 12 Jan\n\nTime,Load,Current\n,kW,A", iso(series.index), 1e3 * series, series
    )
    assert_same(power_of(written(tmp_path / "a.csv", text)), series)


def test_a_day_whose_last_time_is_midnight_is_stamped_at_period_end(tmp_path):
    series = load_mw()
    ends = (series.index + HALF_HOUR).strftime("%H:%M")
    path = written(tmp_path / "a.csv", rows("Date,Time,MW", series.index.date, ends, series))
    assert_same(power_of(path, timezone="UTC"), series)


def test_hours_ending_one_to_twenty_four(tmp_path):
    series = load_mw(periods=48, freq="h")
    text = rows("Date,Hour Ending,MW", series.index.date, series.index.hour + 1, series)
    assert_same(power_of(written(tmp_path / "a.csv", text), timezone="UTC"), series)


@pytest.mark.parametrize("zone", ["%Z", "America/New_York"])
def test_a_column_of_zones(tmp_path, zone):
    series = load_mw("2023-11-04")
    local = series.index.tz_convert("America/New_York")
    stamps, zones = local.strftime("%Y-%m-%d %H:%M"), local.strftime(zone)
    text = rows("Time Stamp,Time Zone,MW", stamps, zones, series)
    assert_same(power_of(written(tmp_path / "a.csv", text)), series)


def test_transformers_are_summed_and_a_missing_one_makes_the_sum_missing(tmp_path):
    one, two = load_mw(), load_mw(seed=1)
    two.iloc[5] = np.nan
    both = pd.concat({"T1": one.drop(one.index[9]), "T2": two}, names=["tx_id", "time"])
    both.rename("active_power_mw").to_csv(tmp_path / "a.csv")
    assert list(open_network(tmp_path / "a.csv").sites) == ["T1", "T2"]
    total = power_of(tmp_path / "a.csv", sum=True)
    assert_same(total, (one + two).mask(one.index == one.index[9]))
    assert total.isna().sum() == 2


def test_each_substation_is_the_sum_of_its_own_transformers():
    series = load_mw()
    parts = {(site, tx): n * series for n, site in enumerate("ab", 1) for tx in ("T1", "T2")}
    frame = pd.concat(parts, names=["Substation", "Transformer", "Time"]).rename("MW")
    assert list(open_network(frame).sites) == ["a T1", "a T2", "b T1", "b T2"]
    assert_same(power_of(frame, "b", sum=True), 4 * series)


def test_other_quantities_in_a_long_file_are_left_out_and_a_status_splits_nothing():
    series = load_mw()
    parts = {"kW": 1e3 * series, "Amps": 50 * series, "MVAr": 0.1 * series, "MVA": 1.1 * series}
    frame = pd.concat(parts, names=["measure", "time"]).rename("value").reset_index()
    frame["status"] = np.where(frame.index % 3, "good", "estimated")
    assert_same(power_of(frame), series)


def test_files_that_continue_one_another_are_one_site_and_others_are_not(tmp_path):
    series = load_mw()

    def save(name, part):
        return written(tmp_path / name, rows("time,MW", iso(part.index), part))

    save("cut/first.csv", series[:80]), save("cut/second.csv", series[70:])
    assert_same(power_of(tmp_path / "cut"), series)
    save("two/feeder1.csv", series), save("two/feeder2.csv", 2 * series)
    assert_same(power_of(tmp_path / "two", "feeder2"), 2 * series)
    assert_same(power_of(tmp_path / "two", sum=True), 3 * series)
    later = load_mw("2026-01-12")
    years = [save("north_2024.csv", series), save("north_2026.csv", later)]
    assert_same(power_of(years, "north"), pd.concat([series, later]))
    assert len(open_network([years[0], save("south_2026.csv", later)]).sites) == 2


def test_transformers_of_one_name_in_two_files_stay_apart(tmp_path):
    series = load_mw()
    for factor, name in enumerate(["north", "south"], 1):
        text = rows("time,T1 MW,T2 MW", iso(series.index), factor * series, series)
        written(tmp_path / f"{name}.csv", text)
    assert_same(power_of(tmp_path, "south T1"), 2 * series)
    assert_same(power_of(tmp_path, "south", sum=True), 3 * series)


def test_a_folder_of_nged_files_is_a_network_of_mw_and_mva_sites(tmp_path):
    series = load_mw()
    feeds = [("SAME", "MW", "Raw Flow"), ("SAME", "MW", "PV"), ("OTHER", "MVA", "Raw Flow")]
    for number, (name, unit, kind) in enumerate(feeds):
        data = [
            {"value": mw, "startTime": f"{t:%F %T%z}", "endTime": f"{t + HALF_HOUR:%F %T%z}"}
            for t, mw in series.items()
        ]
        header = {"TimeSeriesID": number, "TimeSeriesName": name, "TimeSeriesType": kind}
        feed = header | {"Units": unit, "Latitude": 53.1, "Longitude": 0.1, "data": data}
        written(tmp_path / f"{number}.json", json.dumps(feed))
    written(tmp_path / "broken.json", "{")
    network = open_network(tmp_path)
    assert list(network.sites) == ["SAME 0", "SAME 1", "OTHER", "broken"]
    assert (network.sites["SAME 1"].kind, network.sites["OTHER"].latitude) == ("solar", 53.1)
    assert_same(network.power["OTHER"].set_index("period_start")["power_mva"], series)
    with pytest.raises(InputError, match=r"broken\.json: it cannot be read"):
        network.power["broken"]


def test_import_negative_turns_substations_and_leaves_a_generators_output_positive():
    series = load_mw()
    assert_same(power_of(-series.rename("MW"), import_negative=True), series)
    for sign in (1, -1):
        output = (sign * series).rename("MW")
        assert_same(power_of(output, import_negative=True, kind="solar"), series)


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("time,value", {}, "'value' names no unit.*--unit"),
        ("time,value", {"unit": "amps"}, "'amps' is not a unit of power"),
        ("time,demand_mw,generation_mw", {}, "several columns.*--column"),
        ("time,import,generation", {"unit": "kWh"}, "several columns.*--column.*--export"),
        ("time,MW", {"column": "kW"}, "no column 'kW'.*'MW'"),
        ("time,Amps,Volts", {}, "no column holds power"),
        ("time,MW", {"site": "b"}, "no 'b'. Choose from 'a'"),
    ],
)
def test_what_a_file_does_not_say_is_asked_for(tmp_path, header, options, message):
    series = load_mw()
    text = rows(header, iso(series.index), *[series] * header.count(","))
    with pytest.raises(InputError, match=message):
        open_network(written(tmp_path / "a.csv", text), **options)


def test_a_running_total_is_not_taken_for_energy_per_period():
    with pytest.raises(InputError, match="running total"):
        open_network(load_mw(periods=1000).cumsum().rename("kWh"))


def test_a_wide_file_keeps_every_site_whatever_its_name_or_meter(tmp_path):
    series = load_mw()
    header = "time,Long Lane (MW),Long Lane (MVA),Long Lane (A),Dale (MVA),Moor (MW),Empty (MW)"
    text = rows(header, iso(series.index), *[series] * 5, [""] * len(series))
    network = open_network(written(tmp_path / "a.csv", text))
    columns = {name: network.power[name].columns[1] for name in network.sites if name != "Empty"}
    assert columns == {"Long Lane": "power_mw", "Moor": "power_mw", "Dale": "power_mva"}
    assert "Not used: 'Long Lane (A)'" in network.notes[0]
    with pytest.raises(InputError, match="is empty"):
        network.power["Empty"]


def test_a_unit_and_a_zone_above_the_header(tmp_path):
    series = load_mw()
    local = series.index.tz_convert("Asia/Tokyo").strftime("%Y,%m,%d,%H:%M")
    text = rows(
        "Units:,kW\nTime zone: Asia/Tokyo\n\nYear,Month,Day,Time,value", local, 1e3 * series
    )
    assert_same(power_of(written(tmp_path / "a.csv", text)), series)
