from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, day, network_of, view

from loadprism.forecasting.origins import latest_origin_s
from loadprism.forecasting.outages import state_of
from loadprism.network.network import Cell, Network
from loadprism.prepare.conditions import during
from loadprism.prepare.weather import weather_at

SITE = SimulatedSite(days=60, step_s=1800)


def three_hourly(run):
    block = np.arange(len(run)) // 6
    return run.assign(ghi_w_m2=run["ghi_w_m2"].groupby(block).transform("mean")).iloc[::6]


def newest(known, name):
    return known.runs.newest(name, known.history.grid.size, known.horizon.size)


def test_a_coarse_run_is_resampled_as_observed_weather_would_be():
    data = SITE.with_runs([38, 39, 40], three_hourly)
    known, table = view(data, day(40)), data.weather_forecasts[0].table
    last = table[table["issue_time"] == table["issue_time"].max()]
    ahead = during(known.conditions, known.history.grid.size, known.conditions.grid.size)
    expected = weather_at(
        [Cell(0.0, last.drop(columns="issue_time"))], ahead.site, ahead.grid, ahead.sun
    ).series
    np.testing.assert_allclose(newest(known, "temperature_c")[0], expected["temperature_c"])
    np.testing.assert_allclose(newest(known, "ghi_w_m2")[0], expected["ghi_w_m2"], atol=0.01)


def test_cells_are_blended_by_inverse_square_distance():
    data = SITE.with_runs([40])
    near = data.weather_forecasts[0].table
    far = near.assign(temperature_c=near["temperature_c"] + 5)
    blended = replace(data, weather_forecasts=(Cell(10.0, near), Cell(20.0, far)))
    one, two = (newest(view(d, day(40)), "temperature_c") for d in (data, blended))
    np.testing.assert_allclose(two - one, 1.0)


def test_members_stay_apart_and_a_short_run_ends_in_unknowns():
    def members(run):
        return pd.concat(
            run[:240].assign(member=i, cloud_cover_pct=i + np.arange(240) / 8) for i in range(3)
        )

    ahead = newest(view(SITE.with_runs([39, 40], members), day(40)), "cloud_cover_pct")
    np.testing.assert_array_equal(ahead[:, 0], [1.5, 2.5, 3.5])
    assert np.isnan(ahead[:, 228:]).all()
    assert not np.isnan(ahead[:, :228]).any()


@pytest.mark.parametrize("wrong", [lambda c: c + 273.15, lambda c: c * 0 - 999, lambda c: c * 0])
def test_a_run_that_is_plainly_wrong_counts_as_missing(wrong):
    data = SITE.with_runs([40], lambda run: run.assign(temperature_c=wrong(run["temperature_c"])))
    assert state_of(view(data, day(40))) == "temperature_absent"


def changed_by(table, **changes):
    return table.assign(**{name: table[name] + change for name, change in changes.items()})


@pytest.mark.parametrize("members", [[None], [0, 1, 2]])
def test_a_shared_table_moves_neither_history_nor_a_run_that_local_cells_give(members):
    run = SITE.with_runs([40]).weather_forecasts[0].table
    shared = pd.concat(run if i is None else run.assign(member=i) for i in members)

    def temperatures(warmer):
        cell, site = (51.1, 0.0), SITE.data.site
        network = Network(
            {site.name: site},
            {site.name: SITE.data.power},
            {cell: SITE.weather, None: changed_by(SITE.weather, temperature_c=warmer)},
            {cell: run, None: changed_by(shared, temperature_c=warmer)},
        )
        known = view(network.site_data(site.name), day(40))
        return np.append(known.history.conditions.temperature_c, newest(known, "temperature_c"))

    np.testing.assert_array_equal(temperatures(5), temperatures(0))


def test_irradiance_in_a_fifth_cell_of_a_run_is_used():
    data = SITE.with_runs([40])
    run = data.weather_forecasts[0].table
    cells = [Cell(km, run.drop(columns="ghi_w_m2")) for km in (5, 6, 7, 8)] + [Cell(9, run)]
    found = newest(view(replace(data, weather_forecasts=tuple(cells)), day(40)), "ghi_w_m2")
    np.testing.assert_allclose(found, newest(view(data, day(40)), "ghi_w_m2"))


@pytest.mark.parametrize("rows", [slice(20, 21), slice(20, 22), slice(0, 1), slice(-1, None)])
@pytest.mark.parametrize("step", [1, 6])
def test_a_spike_in_a_run_is_left_out(step, rows):
    def spiked(run):
        run = run[12:600:step].copy()
        run.iloc[rows, run.columns.get_loc("temperature_c")] = -40
        return run

    found = newest(view(SITE.with_runs([40], spiked), day(40)), "temperature_c")
    assert np.nanmin(found) > -15
    assert np.isfinite(found).sum() > 550


@pytest.mark.parametrize("usual_c", [-12, 0, 12])
def test_a_run_in_fahrenheit_counts_as_missing_but_a_warm_spell_does_not(usual_c):
    def state(change):
        def run_of(run):
            return run.assign(temperature_c=change(run["temperature_c"] + usual_c))

        history = Cell(0.0, changed_by(SITE.weather, temperature_c=usual_c))
        return state_of(view(replace(SITE.with_runs([40], run_of), weather=(history,)), day(40)))

    assert state(lambda celsius: 32 + 1.8 * celsius) == "temperature_absent"
    assert state(lambda celsius: celsius + 10) == state(lambda celsius: celsius - 20) == ""


def test_the_default_origin_is_the_newest_run_at_any_place():
    early, late = (SITE.with_runs([n]).weather_forecasts[0].table for n in (38, 40))
    network = network_of(replace(SITE.data, power=SITE.data.power[: 48 * 39]))
    for tables in ((early, late), (late, early)):
        runs = dict(zip([(51.1, 0.0), (50.9, 0.0)], tables, strict=True))
        assert latest_origin_s(replace(network, weather_forecasts=runs), None) == day(40) - 6 * 3600
