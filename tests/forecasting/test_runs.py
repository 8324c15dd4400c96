from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from invented_site import Invented, day, view

from loadprism.forecasting.outages import state_of
from loadprism.network.network import Cell
from loadprism.prepare.conditions import during
from loadprism.prepare.weather import weather_at

SITE = Invented(days=60, step_s=1800)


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
        return pd.concat(run[:240].assign(member=i, cloud_cover_pct=i + np.arange(240) / 8) for i in range(3))

    ahead = newest(view(SITE.with_runs([39, 40], members), day(40)), "cloud_cover_pct")
    np.testing.assert_array_equal(ahead[:, 0], [1.5, 2.5, 3.5])
    assert np.isnan(ahead[:, 228:]).all()
    assert not np.isnan(ahead[:, :228]).any()


@pytest.mark.parametrize("wrong", [lambda c: c + 273.15, lambda c: c * 0 - 999, lambda c: c * 0])
def test_a_run_that_is_plainly_wrong_counts_as_missing(wrong):
    data = SITE.with_runs([40], lambda run: run.assign(temperature_c=wrong(run["temperature_c"])))
    assert state_of(view(data, day(40))) == "temperature_absent"
