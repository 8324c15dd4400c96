"""Each provider's layout, in small files with known answers."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from exports import assert_same, iso, load_mw, rows, weather_of, written

from loadprism.io.open import open_network
from loadprism.io.weather.open_meteo import parse_reply
from loadprism.network.errors import InputError

VARIABLES = {
    "temperature_2m": "temperature_c",
    "shortwave_radiation": "ghi_w_m2",
    "direct_normal_irradiance": "dni_w_m2",
    "diffuse_radiation": "dhi_w_m2",
    "cloud_cover": "cloud_cover_pct",
    "wind_speed_10m": "wind_speed_10m_m_s",
    "wind_speed_100m": "wind_speed_100m_m_s",
    "wind_direction_10m": "wind_direction_deg",
    "surface_pressure": "pressure_pa",
    "dew_point_2m": "dew_point_c",
    "relative_humidity_2m": "relative_humidity_pct",
}
HOUR = pd.Timedelta("1h")
TEMPERATURE = load_mw(periods=48, freq="h")
TIMES = TEMPERATURE.index
GHI = pd.Series(np.round(800 * np.sin((TIMES.hour - 6) * np.pi / 12).values.clip(0)), TIMES)


def table(**columns):
    return pd.DataFrame(columns).rename_axis("time")


def assert_weather(frame):
    assert_same(frame["ghi_w_m2"].dropna(), GHI)
    assert_same(frame["temperature_c"].dropna(), TEMPERATURE)


@pytest.mark.parametrize(
    ("header", "values", "variable", "expected"),
    [
        ("Temp", TEMPERATURE, "temperature_c", TEMPERATURE),
        ("temperature_k", TEMPERATURE + 273.15, "temperature_c", TEMPERATURE),
        ("Air temperature °F", TEMPERATURE * 1.8 + 32, "temperature_c", TEMPERATURE),
        ("Solar radiation", GHI, "ghi_w_m2", GHI),
        ("ssrd [J m**-2]", GHI * 3600, "ghi_w_m2", GHI),
        ("GHI (kWh/m²)", GHI / 1000, "ghi_w_m2", GHI),
        ("wind_speed_km_h", TEMPERATURE * 3.6, "wind_speed_10m_m_s", TEMPERATURE),
        ("Wind speed 100m (knots)", TEMPERATURE * 3600 / 1852, "wind_speed_100m_m_s", TEMPERATURE),
        ("pressure", TEMPERATURE + 1000, "pressure_pa", TEMPERATURE * 100 + 1e5),
        ("cloud cover", TEMPERATURE / 10, "cloud_cover_pct", TEMPERATURE * 10),
    ],
)
def test_names_and_units(header, values, variable, expected):
    assert_same(weather_of(table(**{header: values}))[variable], expected)


@pytest.mark.parametrize(
    ("header", "values", "likely"),
    [
        ("temperature", TEMPERATURE + 273.15, "K"),
        ("temperature_c", TEMPERATURE + 273.15, "K"),
        ("temperature", TEMPERATURE + 70, "°F"),
        ("irradiance", GHI * 3600, "J/m²"),
        ("wind speed (m/s)", TEMPERATURE * 9, "km/h"),
        ("temperature (K)", TEMPERATURE, "°C"),
        ("temperature", TEMPERATURE + 190, "tenths of °C"),
        ("irradiance", GHI / 1000, "kW/m²"),
        ("ghi_w_m2", GHI / 1000, "kW/m²"),
    ],
)
def test_values_that_do_not_fit_name_their_likely_unit(header, values, likely):
    with pytest.raises(InputError, match=f"column '{re.escape(header)}'.*look like {likely}[. ]"):
        weather_of(table(**{header: values}))


def test_irradiance_at_period_end_moves_and_temperature_does_not():
    ends = table(ghi=GHI.shift(freq=HOUR), temperature=TEMPERATURE)
    assert_weather(weather_of(ends, weather_stamp="end"))
    assert_weather(weather_of(ends.rename_axis("Period End")))


def test_weather_is_on_the_power_files_clock_unless_told_otherwise():
    power = load_mw().rename("MW").tz_localize(None)
    tokyo = table(temperature=TEMPERATURE).tz_convert("Asia/Tokyo").tz_localize(None)
    for zones in ({"timezone": "Asia/Tokyo"}, {"timezone": "UTC", "weather_timezone": "+09:00"}):
        network = open_network(power, weather=tokyo, **zones)
        assert list(network.weather[None]["period_start"]) == list(TIMES)
    with pytest.raises(InputError, match="--weather-timezone"):
        open_network(power.rename(lambda time: f"{time}+01:00"), weather=tokyo)


def test_fine_weather_is_averaged_with_states_centred_and_direction_as_a_vector():
    times = pd.date_range(TIMES[0], periods=36, freq="10min")
    ramp = pd.Series(np.arange(36.0), times)
    frame = weather_of(table(ghi=10 * ramp, temp=ramp, wind_direction=(ramp % 3 * 10 + 350) % 360))
    assert_same(frame["ghi_w_m2"].dropna(), 10 * ramp.resample("30min").mean())
    assert_same(frame["temperature_c"][1:12], ramp[3::3])
    assert np.cos(np.radians(frame["wind_direction_deg"][1:12])).min() > 0.9999


def test_an_empty_column_and_a_code_for_no_value_are_missing():
    frame = weather_of(table(temp=TEMPERATURE.mask(TIMES[3] == TIMES, -999), ghi=np.nan))
    assert list(frame) == ["temperature_c"]
    assert list(np.flatnonzero(frame["temperature_c"].isna())) == [3]


def test_wind_from_its_components_blows_from_the_other_side():
    frame = weather_of(table(windspeed_north=-4 + 0 * GHI, windspeed_east=-3 + 0 * GHI))
    assert frame.iloc[0].tolist() == pytest.approx([5, np.degrees(np.arctan2(3, 4))])


def open_meteo_columns():
    """The offset stays at summer time, in January."""
    both = table(t=TEMPERATURE * 1.8 + 32, ghi=GHI.shift(freq=HOUR)).astype(object)
    both = both.where(both.notna(), None)
    return list((both.index + HOUR).strftime("%Y-%m-%dT%H:%M")), list(both["t"]), list(both["ghi"])


def test_open_meteo_csv_and_json_keep_one_offset_and_the_preceding_hours_sun(tmp_path):
    times, fahrenheit, ghi = open_meteo_columns()
    top = "latitude,longitude,utc_offset_seconds,timezone\n51.5,-0.2,3600,Europe/London\n\n"
    header = "time,temperature_2m (°F),shortwave_radiation (W/m²)"
    reply = {
        "latitude": 51.5,
        "longitude": -0.2,
        "utc_offset_seconds": 3600,
        "hourly_units": {"temperature_2m": "°F", "shortwave_radiation": "W/m²"},
        "hourly": {"time": times, "temperature_2m": fahrenheit, "shortwave_radiation": ghi},
    }
    for name, text in (
        ("csv", top + rows(header, *open_meteo_columns())),
        ("json", json.dumps(reply)),
    ):
        path = written(tmp_path / f"w.{name}", text)
        assert_weather(weather_of(path, weather_timezone="Asia/Tokyo", weather_stamp="start"))
    two = written(tmp_path / "two.json", json.dumps([reply, reply | {"latitude": 52.0}]))
    places = open_network(load_mw().rename("MW"), weather=two).weather
    assert list(places) == [(51.5, -0.2), (52.0, -0.2)]


def test_a_reply_maps_every_variable_that_is_asked_for_and_stacks_members():
    units = ["°C", "W/m²", "W/m²", "W/m²", "%", "m/s", "m/s", "°", "hPa", "°C", "%"]
    named = {n + m: u for n, u in zip(VARIABLES, units, strict=True) for m in ("", "_member01")}
    frame = parse_reply(
        {
            "latitude": 0,
            "longitude": 0,
            "utc_offset_seconds": 0,
            "hourly_units": {"time": "unixtime"} | named,
            "hourly": {"time": [-3600, 0]}
            | {n: [10, 20 if "member" in n else None] for n in named},
        }
    )
    assert set(frame) == {"period_start", "member", *VARIABLES.values()}
    last = frame[frame["period_start"] == pd.Timestamp(0, tz="UTC")]
    assert last.set_index("member")["temperature_c"].dropna().to_dict() == {1: 20}


def cams_file(folder):
    ghi = GHI.resample("15min").ffill().reindex(load_mw(periods=192, freq="15min").index).ffill()
    periods = [f"{t:%FT%T}.0/{t + HOUR / 4:%FT%T}.0" for t in ghi.index]
    top = "# Latitude (positive North, ISO 19115): 4.16\n# Longitude (positive East): 9.08\n"
    header = "# Observation period;Clear sky GHI;GHI"
    return written(folder / "cams.csv", top + rows(header, periods, ghi, ghi / 4, separator=";"))


def era5_file(path, time, **variables):
    xarray = pytest.importorskip("xarray")
    units = {"t2m": "K", "ssrd": "J m**-2"}
    index = next(iter(variables.values())).index.tz_localize(None)
    axes = {time: index.rename(time), "latitude": [4.25], "longitude": [9.0]}
    cubes = {
        n: (list(axes), v.values[:, None, None], {"units": units[n]}) for n, v in variables.items()
    }
    xarray.Dataset(cubes, axes).to_netcdf(path)
    return path


@pytest.mark.parametrize("time", ["time", "valid_time"])
@pytest.mark.parametrize("since_midnight", [False, True])
def test_era5_in_an_instantaneous_and_an_accumulated_file(tmp_path, time, since_midnight):
    energy = 3600 * (GHI.groupby(TIMES.date).cumsum() if since_midnight else GHI)
    era5_file(tmp_path / "accum.nc", time, ssrd=energy.shift(freq=HOUR))
    era5_file(tmp_path / "instant.nc", time, t2m=TEMPERATURE + 273.15)
    assert_weather(weather_of(tmp_path))


def test_era5_temperature_merges_with_cams_irradiance(tmp_path):
    era5 = era5_file(tmp_path / "era5.nc", "time", t2m=TEMPERATURE + 273.15)
    frame = weather_of([era5, cams_file(tmp_path)])
    assert_same(frame["temperature_c"].dropna(), TEMPERATURE)
    assert_same(frame["ghi_w_m2"], GHI.repeat(2).set_axis(load_mw(periods=96).index))


def test_nasa_power_gives_hourly_means_in_local_solar_time_and_megajoules(tmp_path):
    top = (
        "-BEGIN HEADER-\nNASA/POWER Hourly Data\nDates: 01/12/2024 through 01/14/2024 in LST\n"
        "Location: Latitude  40.7   Longitude -74.0\nT2M   Temperature (C)\n"
        "ALLSKY_SFC_SW_DWN   Irradiance (MJ/hr)\n-END HEADER-\n"
    )
    local = (TIMES - 5 * HOUR).strftime("%Y,%m,%d,%H")
    text = rows("YEAR,MO,DY,HR,T2M,ALLSKY_SFC_SW_DWN", local, TEMPERATURE, GHI * 0.0036)
    frame = weather_of(written(tmp_path / "w.csv", top + text))
    assert_same(frame["ghi_w_m2"].dropna(), GHI)
    assert_same(frame["temperature_c"].dropna(), TEMPERATURE.shift(freq=HOUR / 2))


def test_pvgis_gives_instants_and_is_read_only_on_the_horizontal(tmp_path):
    text = rows(
        "time,Gb(i),Gd(i),T2m", TIMES.strftime("%Y%m%d:%H10"), GHI / 4, GHI * 0.75, TEMPERATURE
    )
    text += "\nGb(i): Beam irradiance (W/m2)\nPVGIS (c) European Union, 2001-2021"
    frame = weather_of(written(tmp_path / "w.csv", "Slope: 0 deg.\n" + text))
    assert_same(frame["ghi_w_m2"].dropna(), GHI.shift(freq="-20min"))
    assert_same(frame["temperature_c"].dropna(), TEMPERATURE.shift(freq="10min"))
    with pytest.raises(InputError, match=r"tilted plane.*slope of 0"):
        weather_of(written(tmp_path / "w.csv", "Slope: 30 deg.\n" + text))


def test_daily_weather_is_too_coarse(tmp_path):
    days = load_mw(freq="D")
    with pytest.raises(InputError, match="1 day apart, which is too coarse"):
        weather_of(written(tmp_path / "w.csv", rows("time,temp", iso(days.index), days)))


def test_runs_and_members_stay_apart_and_a_mean_keeps_its_own_step():
    leads = np.r_[1:25, 27:73:3, 78:170:6]
    runs = [
        pd.DataFrame(
            {"issue_time": issued, "member": member, "time": issued + leads * HOUR}
        ).assign(**{"ghi (J/m2)": np.diff(leads, prepend=0) * 3600 * (100 + member)})
        for issued in TIMES[[12, 0]]
        for member in (1, 0)
    ]
    weather = pd.concat(runs).sample(frac=1, random_state=0)
    network = open_network(load_mw().rename("MW"), weather=weather, weather_stamp="end")
    frame = network.weather_forecasts[None]
    assert not network.weather
    assert frame.equals(frame.sort_values(["issue_time", "member", "period_start"]))
    assert list((frame["period_start"] - frame["issue_time"]) / HOUR) == [0, *leads[:-1]] * 4
    np.testing.assert_allclose(frame["ghi_w_m2"], 100 + frame["member"])


def test_an_unknown_name_serves_if_it_is_the_only_one_that_fits():
    others = {"soil temperature (°C)": TEMPERATURE + 1, "POA irradiance (W/m²)": 2 * GHI}
    assert_weather(weather_of(table(temp_london=TEMPERATURE, **{"Sonne (W/m²)": GHI}, **others)))
    with pytest.raises(InputError, match="several columns could be temperature_c"):
        weather_of(table(temp_london=TEMPERATURE, temp_leeds=TEMPERATURE))


def test_weather_does_not_inherit_utc_against_its_own_clock_change():
    temperature = load_mw("2024-03-30", freq="h")
    local = table(temp=temperature).tz_convert("Europe/Berlin").tz_localize(None)
    with pytest.raises(InputError, match="--weather-timezone Europe/Berlin"):
        weather_of(local, timezone="UTC")
    assert_same(weather_of(local, weather_timezone="Europe/Berlin")["temperature_c"], temperature)


def test_weather_does_not_inherit_a_wall_clock_that_it_does_not_keep():
    power = load_mw("2024-06-01").rename("MW").tz_localize(None)
    in_utc = table(temp=load_mw("2024-03-30", freq="h")).tz_localize(None)
    for weather in (in_utc, in_utc[:12].rename_axis("Local standard time")):
        with pytest.raises(InputError, match="--weather-timezone"):
            open_network(power, weather=weather, timezone="Europe/London")


WIND = "wind_speed_10m_m_s"
ENDS = TIMES + HOUR
LAYOUTS = {
    "units above": ("Unit,Grad C\ntime,Temperatur (2m)", TEMPERATURE, "temperature_c"),
    "a legend": ("# T : in tenths of a degree Celsius\ntime,T", 10 * TEMPERATURE, "temperature_c"),
    "a sentence": ("Temperatures are in °F\ntime,temp", TEMPERATURE * 1.8 + 32, "temperature_c"),
    "in words": ("time,Wind speed in km/h", 3.6 * TEMPERATURE, WIND),
    "in tenths": ("time,wind (0.1 m/s)", 10 * TEMPERATURE, WIND),
    "a unit column": ("time,wind,wind_unit", (3.6 * TEMPERATURE).astype(str) + ",km/h", WIND),
    "Meteostat": ("time,wspd,coco", (3.6 * TEMPERATURE).astype(str) + ",1", WIND),
}


@pytest.mark.parametrize(("top", "cells", "variable"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_unit_is_believed_wherever_it_is_stated(tmp_path, top, cells, variable):
    path = written(tmp_path / "w.csv", rows(top, iso(TIMES), cells))
    assert_same(weather_of(path)[variable], TEMPERATURE)


def test_knmi_counts_hours_to_24_and_writes_tenths(tmp_path):
    stamps = [f"260,{time:%Y%m%d},{time.hour + 1}" for time in TIMES]
    text = rows("# STN,YYYYMMDD,HH,T,FF,Q", stamps, 10 * TEMPERATURE, 10 * TEMPERATURE, 0.36 * GHI)
    frame = weather_of(written(tmp_path / "w.txt", text))
    assert_same(frame["ghi_w_m2"].dropna(), GHI)
    for variable in ("temperature_c", WIND):
        assert_same(frame[variable].dropna(), TEMPERATURE.set_axis(ENDS))


def test_dwd_sums_joules_over_the_ten_minutes_before(tmp_path):
    ends = pd.date_range(TIMES[0], periods=37, freq="10min").strftime("1;%Y%m%d%H%M")
    text = rows("STATIONS_ID;MESS_DATUM;GS_10", ends, [6.0] * 37, separator=";")
    found = weather_of(written(tmp_path / "w.txt", text))["ghi_w_m2"].dropna()
    assert_same(found, 100 + 0 * load_mw(periods=12))


def test_midas_without_its_daily_totals(tmp_path):
    text = rows("data\nob_end_time,ob_hour_count,glbl_irad_amt", iso(ENDS), [1] * 48, 3.6 * GHI)
    text += "2024-01-12T23:59:00Z,24,20000\nend data\n"
    assert_same(weather_of(written(tmp_path / "w.csv", text))["ghi_w_m2"], GHI)


def test_noaa_is_imperial_and_marks_suspect_values(tmp_path):
    fahrenheit = [f"{c * 1.8 + 32}{'s' * (c > 8)}" for c in TEMPERATURE]
    header = "STATION,DATE,HourlyDryBulbTemperature,HourlyWindSpeed"
    text = rows(header, [72000000001] * 48, iso(TIMES), fahrenheit, TEMPERATURE / 0.44704)
    frame = weather_of(written(tmp_path / "w.csv", text))
    assert_same(frame["temperature_c"], TEMPERATURE)
    assert_same(frame[WIND], TEMPERATURE)


@pytest.mark.parametrize(
    ("top", "spelling"),
    [
        ("Source,Time Zone\nNSRDB,0\nYear,Month,Day,Hour,Minute,GHI", "%Y,%m,%d,%H,30"),
        ("time,SWGDN", "%F %H:30"),
    ],
)
def test_irradiance_that_is_stamped_mid_hour(tmp_path, top, spelling):
    path = written(tmp_path / "w.csv", rows(top, TIMES.strftime(spelling), GHI))
    assert_same(weather_of(path)["ghi_w_m2"], GHI)


def test_wind_without_a_unit_is_left_out_until_the_user_names_it():
    weather = table(temp=TEMPERATURE, wind=3.6 * TEMPERATURE, X1=GHI / 1000)
    network = open_network(load_mw().rename("MW"), weather=weather)
    assert WIND not in network.weather[None]
    assert "'wind': left out, as it names no unit" in str(network.notes[1])
    frame = weather_of(weather, weather_column=["wind=wind_speed:km/h", "x1=ghi_w_m2:kW/m2"])
    assert_weather(frame)
    assert_same(frame[WIND], TEMPERATURE)


def test_a_mapped_column_overrules_a_header():
    weather = table(**{"temp": TEMPERATURE + 1, "Roof (K)": TEMPERATURE})
    frame = weather_of(weather, weather_column="Roof (K)=temperature:°C")
    assert_same(frame["temperature_c"], TEMPERATURE)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("temp", "is not NAME=VARIABLE:UNIT"),
        ("temp=rain:mm", "The variables are"),
        ("temp=temperature:furlongs", "is not NAME=VARIABLE:UNIT"),
        ("temp=temperature:knots", "knots is not a unit of temperature_c"),
        ("tmep=temperature", "no weather file has numbers under 'tmep'"),
    ],
)
def test_a_bad_mapping_says_why(typed, message):
    with pytest.raises(InputError, match=message):
        weather_of(table(temp=TEMPERATURE), weather_column=typed)


@pytest.mark.parametrize("weather", [table(temp=TEMPERATURE + 30), table(ghi=GHI)])
def test_what_is_possible_in_summer_is_refused_in_winter(weather):
    assert len(weather_of(weather, lat=-45, lon=0)) == 48
    with pytest.raises(InputError, match="impossible in January at latitude 52"):
        weather_of(weather, lat=52, lon=0)


def test_an_hours_joules_on_quarter_hours_are_refused_until_named():
    weather = table(ssrd=3600 * GHI.resample("15min").ffill()).rename_axis("valid_time")
    with pytest.raises(InputError, match=r"3,200 W/m² is impossible.*J/m²/h"):
        weather_of(weather, lat=0, lon=0)
    frame = weather_of(weather, lat=0, lon=0, weather_column="ssrd=ghi:J/m²/h")
    assert frame["ghi_w_m2"].max() == pytest.approx(800)


def test_accumulation_since_midnight_in_a_table_that_skips_months():
    ghi = pd.concat([GHI[:-9], GHI[10:].shift(freq="90D")])
    whole = pd.concat([GHI, GHI.shift(freq="90D")])
    energy = 3600 * whole.groupby(whole.index.date).cumsum()[ghi.index].shift(freq=HOUR)
    found = weather_of(table(ssrd=energy).rename_axis("valid_time"))["ghi_w_m2"]
    assert_same(found, ghi.mask(ghi.index == ghi.index[39]))


@pytest.mark.parametrize("name", ["download.zip", "download.nc"])
def test_the_climate_data_stores_zip(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for variable, values in (
            ("t2m", TEMPERATURE + 273.15),
            ("ssrd", 3600 * GHI.set_axis(ENDS)),
        ):
            path = era5_file(tmp_path / f"{variable}.nc", "valid_time", **{variable: values})
            archive.write(path, path.name)
    assert_weather(weather_of(tmp_path / name))


def test_open_meteo_in_a_half_hour_zone_and_with_a_daily_section(tmp_path):
    top = "latitude,longitude,utc_offset_seconds\n28.6,77.2,19800\n\ntime,temperature_2m (°C)"
    text = rows(top, (TIMES + 5 * HOUR).strftime("%FT%H:%M"), TEMPERATURE)
    text += "\ntime,temperature_2m_max (°C),sunrise\n2024-01-12,9,2024-01-12T07:15\n"
    assert_same(weather_of(written(tmp_path / "w.csv", text))["temperature_c"], TEMPERATURE)


def test_several_stations_are_named():
    both = pd.concat({"A1": TEMPERATURE, "B2": TEMPERATURE}, names=["station_id", "time"])
    with pytest.raises(InputError, match="'station_id' names several stations: 'A1', 'B2'"):
        weather_of(both.rename("temp"))


def test_half_hourly_instants_are_averaged_into_the_half_hours_between_them(tmp_path):
    ramp = pd.Series(10.0 + 10 * np.arange(12), load_mw(periods=12).index)
    top = "Source,Time Zone\nNSRDB,0\nYear,Month,Day,Hour,Minute,GHI"
    path = written(tmp_path / "w.csv", rows(top, ramp.index.strftime("%Y,%m,%d,%H,%M"), ramp))
    assert_same(weather_of(path)["ghi_w_m2"][1:-1], ramp[:-1] + 5)
