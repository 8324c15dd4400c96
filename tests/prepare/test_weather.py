import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import GRID, SITE, START_S, SUN, demand_mw, site_data, weather_table

from loadprism.network.grid import Grid
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.prepare.history import history_of
from loadprism.prepare.series import red_noise
from loadprism.prepare.sun import sun_over
from loadprism.prepare.weather import weather_at

HOURS = START_S + 3600 * np.arange(24 * 100)
SHORT = Grid(START_S, 1800, 2 * len(HOURS))
MILD_C = 8 + 3 * red_noise(np.random.default_rng(0), len(HOURS), 50)
LIGHT = 700 * SUN.up[: SHORT.size].clip(0)


def at_site(*cells, grid=SHORT, site=SITE):
    cells = [cell if isinstance(cell, Cell) else Cell(0.0, cell) for cell in cells]
    return weather_at(cells, site, grid, sun_over(grid, site.latitude, site.longitude)).series


def hourly(name, values):
    return at_site(weather_table(HOURS, **{name: values}))[name][::2]


def test_states_are_interpolated_across_short_gaps_only():
    kept = np.r_[0:100, 103:200, 212:2400]
    found = at_site(weather_table(HOURS[kept], temperature_c=kept / 100))["temperature_c"]
    expected = np.arange(SHORT.size) / 200
    expected[399], expected[400:424], expected[-1] = 1.99, np.nan, 23.99
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    "edges",
    [
        range(0, 4801, 1),
        range(0, 4801, 2),
        range(0, 4801, 12),
        np.r_[0:96:2, 96:288:6, 288:4801:12],
    ],
    ids=["30 min", "hourly", "6-hourly", "a forecast's growing step"],
)
def test_a_steady_sky_is_recovered_from_means_of_any_step(edges):
    edges = np.asarray(edges)
    means = np.add.reduceat(LIGHT, edges[:-1]) / np.diff(edges)
    table = weather_table(START_S + 1800 * edges[:-1], ghi_w_m2=means)
    np.testing.assert_allclose(at_site(table)["ghi_w_m2"], LIGHT, atol=0.01)

    # A grid that starts and ends inside a row gets only its share of that row.
    part = Grid(START_S + 1800 * 1223, 1800, 5)
    np.testing.assert_allclose(at_site(table, grid=part)["ghi_w_m2"], LIGHT[1223:1228], atol=1)


@given(st.sampled_from([300, 900, 2700, 3600, 10_800]), st.sampled_from([0, 600, 900, 1800]))
def test_energy_is_conserved_from_any_step_and_phase(step_s, offset_s):
    seconds = np.arange(START_S + offset_s, START_S + 5 * 86_400, step_s)
    ghi = np.random.default_rng(step_s).uniform(0, 100, len(seconds))
    ghi[(seconds < START_S + 43_200) | (seconds > seconds[-1] - 43_200)] = 0
    found = at_site(weather_table(seconds, ghi_w_m2=ghi))["ghi_w_m2"]
    assert np.nansum(found) * 1800 == pytest.approx(ghi.sum() * step_s)


def test_a_missing_hour_of_irradiance_stays_missing():
    ghi = LIGHT[::2].copy()
    ghi[36] = np.nan
    assert np.flatnonzero(np.isnan(hourly("ghi_w_m2", ghi))).tolist() == [36]


def test_cells_are_weighted_by_inverse_distance_squared():
    near, far = (weather_table(HOURS, temperature_c=MILD_C + warmer) for warmer in (0, 5))
    found = at_site(Cell(10, near), Cell(20, far))["temperature_c"]
    np.testing.assert_allclose(found[::2], MILD_C + 1)


def test_losing_a_cell_is_no_change_of_climate():
    land = weather_table(HOURS, temperature_c=MILD_C)
    sea = weather_table(HOURS, temperature_c=7 + 0.6 * MILD_C)
    whole = at_site(Cell(10, land), Cell(12, sea))["temperature_c"]
    cut = at_site(Cell(10, land[:1500]), Cell(12, sea))["temperature_c"]
    np.testing.assert_allclose(cut[::2], whole[::2], atol=0.01)


def test_a_sites_own_table_comes_first_and_others_fill_what_it_lacks():
    own = weather_table(HOURS[:50], temperature_c=MILD_C[:50])
    cell = weather_table(HOURS, temperature_c=MILD_C + 1, ghi_w_m2=LIGHT[::2])
    shared = weather_table(HOURS, temperature_c=MILD_C + 2, dew_point_c=MILD_C)
    found = at_site(own, Cell(10, cell), shared)
    np.testing.assert_allclose(
        found["temperature_c"][::2] - MILD_C, np.arange(2400) >= 50, atol=1e-9
    )
    assert set(found) == {"temperature_c", "ghi_w_m2", "dew_point_c"}


def test_wind_direction_is_blended_round_the_compass():
    veering = np.resize([340.0, 20.0], len(HOURS))
    cells = [
        Cell(10, weather_table(HOURS, wind_direction_deg=(veering + d) % 360)) for d in (0, 40)
    ]
    np.testing.assert_allclose(at_site(*cells)["wind_direction_deg"][1:3], [20, 40], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "rows", "value"),
    [
        ("temperature_c", slice(300, 340), 7.3),
        ("temperature_c", slice(300, 310), 283.15),
        ("ghi_w_m2", slice(300, 540), 0),
        ("ghi_w_m2", slice(300, 340), 120),
        ("ghi_w_m2", slice(300, 301), -999),
        ("wind_speed_10m_m_s", slice(300, 600), 0),
    ],
)
def test_stuck_or_impossible_weather_is_missing(name, rows, value):
    values = LIGHT[::2].copy() if name == "ghi_w_m2" else MILD_C.clip(0.1)
    values[rows] = value
    missing = np.isnan(hourly(name, values))
    assert missing[rows].all()
    assert missing.sum() <= len(values[rows]) + 24


def test_a_temperature_spike_is_bridged():
    values = MILD_C.copy()
    values[300] = 45
    assert hourly("temperature_c", values)[300] == pytest.approx(MILD_C[[299, 301]].mean())


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("cloud_cover_pct", 101, 100),
        ("cloud_cover_pct", -1, 0),
        ("wind_speed_10m_m_s", 0, 0),
        ("relative_humidity_pct", 100, 100),
    ],
)
def test_long_true_runs_are_kept_and_overshoots_clipped(name, value, kept):
    values = 10 + MILD_C
    values[300:400] = value
    assert (hourly(name, values)[300:400] == kept).all()


def test_polar_night_is_not_a_fault():
    table = weather_table(HOURS[:720], ghi_w_m2=0.0)
    assert (at_site(table, site=Site("svalbard", 78.2, 15.6))["ghi_w_m2"][:1440] == 0).all()
    assert at_site(table) == {}


def test_empty_tables_and_columns_give_nothing():
    table = weather_table(HOURS, temperature_c=np.nan, dew_point_c=MILD_C)
    assert set(at_site(table[:0], table[:1], table)) == {"dew_point_c"}


@given(st.integers(100, 4700))
def test_nothing_after_until_has_any_influence(periods):
    until = GRID.times[periods]

    def known(scrambled):
        power = demand_mw()[: SHORT.size]
        power[periods:] *= 1 + 50 * scrambled
        cells = []
        for km, first in ((10, 900), (20, 0)):
            table = weather_table(HOURS, temperature_c=MILD_C + km / 9, ghi_w_m2=LIGHT[::2])[first:]
            later = table["period_start"] + pd.Timedelta(hours=1) > until
            table.loc[later & scrambled, ["temperature_c", "ghi_w_m2"]] = 20.0
            cells.append(Cell(km, table))
        history = history_of(site_data(power, weather=tuple(cells)), until)
        return [history.observed_mw, history.flags, *history.conditions.weather.values()]

    np.testing.assert_array_equal(known(False), known(True))
