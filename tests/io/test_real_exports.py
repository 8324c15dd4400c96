"""Publishers' own files, against the same files read by hand."""

import numpy as np
import pandas as pd
import pvlib
import pytest
from exports import assert_same, power_of, weather_of

from loadprism.io.open import open_network
from loadprism.network.errors import InputError


@pytest.fixture
def export(shared):
    return lambda pattern: next((shared / "formats").glob(f"*/{pattern}"))


def by_hand(path, **options):
    table = pd.read_csv(path, index_col=0, **options)
    return table.set_axis(pd.to_datetime(table.index, utc=True))


@pytest.mark.parametrize("name", ["wpd", "nyc", "hamelin", "kelmarsh"])
def test_a_network_folder_reads_as_it_is_stored(shared, name):
    network = open_network(shared / "data" / name)
    for site, rows in pd.read_parquet(shared / "data" / name / "power.parquet").groupby("site"):
        expected = rows.drop(columns="site").reset_index(drop=True)
        pd.testing.assert_frame_equal(network.power[site], expected)
    stored = pd.read_parquet(shared / "data" / name / "weather.parquet")
    read = pd.concat(network.weather.values())
    assert read["temperature_c"].sum() == pytest.approx(stored["temperature_c"].sum())


def test_naive_utc_stamps(export):
    path = export("wpd_stentaway*")
    with pytest.raises(InputError, match="UTC or a fixed offset"):
        open_network(path)
    assert_same(power_of(path, timezone="UTC"), by_hand(path)["demand_MW"])


def test_nged_feed(export):
    network = open_network([export("TimeSeries_10.json"), export("TimeSeries_11.json")])
    first, second = network.power.values()
    assert first.iloc[0].tolist() == [pd.Timestamp("2026-03-05 12:30Z"), 1.386]
    assert list(second) == ["period_start", "power_mva"]
    assert network.sites["SPILSBY 33 11kV S STN"].latitude == 53.16853


@pytest.mark.parametrize(
    ("name", "column"),
    [("aberaeron", "MW Inst"), ("abington", "MVA"), ("albrighton", "MW")],
)
def test_five_minute_flows(export, name, column):
    path = export(f"nged_{name}*")
    expected = by_hand(path)[column].abs().resample("30min").mean()[:-1]
    assert_same(power_of(path, import_negative=True), expected)


def test_two_transformers_and_a_file_of_amps(export):
    path = export("ukpn_brighton.csv")
    each = by_hand(path).pivot(columns="tx_id", values="active_power_mw")
    assert_same(power_of(path, sum=True), each.sum(axis=1, skipna=False))
    with pytest.raises(InputError, match="'active_power_mw' is empty"):
        open_network(export("ukpn_weybridge*"))


@pytest.mark.parametrize("year", [2023, 2025])
def test_a_year_of_settlement_periods(export, year):
    path = export(f"neso_demanddata_{year}.csv")
    times = pd.date_range(f"{year}-01-01", periods=17520, freq="30min", tz="UTC")
    assert_same(power_of(path, column="ND", unit="MW"), pd.read_csv(path)["ND"].set_axis(times))


def test_a_home_on_sydneys_wall_clock(export):
    path = export("ausgrid*")
    with pytest.raises(InputError, match="--timezone Australia/Sydney"):
        open_network(path, column="GC", unit="kW")
    found = power_of(path, column="GC", unit="kW", timezone="Australia/Sydney")
    assert found.index[0] == pd.Timestamp("2011-06-30 14:00Z")
    assert found.sum() == pytest.approx(pd.read_csv(path)["GC"].sum() / 1000)


@pytest.mark.parametrize(
    ("pattern", "latitude", "longitude"),
    [
        ("era5_feedinlib*", 54.25, 9.0),
        ("era5_oldcds*", 55.695, 12.495),
        ("POWER*", 48.329, 25.93),
        ("openmeteo_eos*", 50.0, 10.0),
        ("wpd_merra2*", 50.0838, -5.5487),
    ],
)
def test_irradiance_follows_the_sun_best_as_it_is_labelled(export, pattern, latitude, longitude):
    ghi = weather_of(export(pattern))["ghi_w_m2"].dropna()[:1500]

    def agreement(minutes):
        middles = ghi.index + pd.Timedelta(minutes=30 + minutes)
        sun = pvlib.solarposition.ephemeris(middles, latitude, longitude)
        return np.corrcoef(ghi, np.sin(np.radians(sun["elevation"].clip(0))))[0, 1]

    assert max((-60, 0, 60), key=agreement) == 0
    assert 300 < ghi.max() < 1100


def test_fahrenheit_miles_and_a_fixed_offset_across_a_clock_change(export):
    frame = weather_of(export("openmeteo_forecast14d*"))
    assert list(frame.index) == list(pd.date_range("2024-03-05 05:00Z", periods=336, freq="h"))
    assert frame["temperature_c"].between(-5, 25).all()


def test_cams_agrees_with_pvlibs_reader(export):
    path = export("cams_radiation_1min*")
    expected = pvlib.iotools.read_cams(path)[0][["ghi", "dni", "dhi"]].mean()
    np.testing.assert_allclose(weather_of(path).iloc[0], expected)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("*daily_BST.csv", "too coarse"),
        ("cams*monthly.csv", "too coarse"),
        ("era5_newcds*accum.nc", "too coarse"),
        ("pvgis*", "tilted plane.*slope of 0"),
    ],
)
def test_exports_that_cannot_serve(export, pattern, message):
    with pytest.raises(InputError, match=message):
        weather_of(export(pattern))
