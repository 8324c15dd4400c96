"""Each provider's layout, in small files with known answers."""

import json
import re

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
