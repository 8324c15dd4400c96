import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, day, view

from loadprism.forecasting.outages import SCENARIOS, state_of
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.errors import NoReadingsError
from loadprism.network.grid import instant_of
from loadprism.network.network import Cell
from loadprism.pipeline.methods import UNTRAINED

SITE = SimulatedSite(days=130, step_s=1800)
ORIGIN = day(100)
HOUR = pd.Timedelta(hours=1)


@pytest.fixture(scope="module")
def data():
    """Hourly weather with a gap across the origin, and a meter that sticks just before it."""
    with_runs = SITE.with_runs(range(90, 110))
    weather = SITE.weather.iloc[::2]
    gap = weather["period_start"].between(instant_of(ORIGIN) - 2 * HOUR, instant_of(ORIGIN) + HOUR)
    power = with_runs.power.copy()
    stuck = power["period_start"].between(instant_of(ORIGIN) - HOUR, instant_of(ORIGIN) + 48 * HOUR)
    power.loc[stuck, "power_mw"] = 2.5
    return replace(with_runs, power=power, weather=(Cell(0.0, weather[~gap]),))


def changed(data, change, power_s, weather_s, runs_s):
    """The site with `change(table, rows)` applied to whatever came after each instant."""
    (observed,), (runs,) = data.weather, data.weather_forecasts
    return replace(
        data,
        power=change(data.power, data.power["period_start"] >= instant_of(power_s)),
        weather=(
            Cell(
                0.0, change(observed.table, observed.table["period_start"] >= instant_of(weather_s))
            ),
        ),
        weather_forecasts=(
            Cell(0.0, change(runs.table, runs.table["issue_time"] > instant_of(runs_s))),
        ),
    )


def scrambled(table, rows):
    table = table.copy()
    for name in table.select_dtypes("float"):
        table.loc[rows, name] *= np.random.default_rng(0).uniform(0, 3, rows.sum())
    return table


def dropped(table, rows):
    return table[~rows]


@pytest.mark.parametrize("method", UNTRAINED)
@pytest.mark.parametrize("change", [scrambled, dropped])
def test_what_was_not_known_changes_no_forecast(data, method, change):
    def forecast(site):
        record = Record(site, day(95), day(108))
        forecaster = UNTRAINED[method](Structural())
        forecaster(record.known_at(day(108)))  # fills every cache with the future
        return forecaster(record.known_at(ORIGIN)).quantiles_mw

    other = changed(data, change, ORIGIN, ORIGIN, ORIGIN)
    np.testing.assert_array_equal(forecast(data), forecast(other))


@pytest.mark.parametrize("method", UNTRAINED)
def test_what_was_known_does_change_it(data, method):
    other = changed(data, scrambled, day(80), ORIGIN, ORIGIN)
    first, second = (
        UNTRAINED[method](Structural())(view(d, ORIGIN)).quantiles_mw for d in (data, other)
    )
    assert np.abs(first - second).mean() > 0.01


@pytest.mark.parametrize(
    ("scenario", "cuts"),
    [
        ("power_stalled_3d", (day(97), ORIGIN, ORIGIN)),
        ("weather_stale_2d", (ORIGIN, ORIGIN, day(98))),
        ("all_absent", (day(72), day(86), 0)),
    ],
)
def test_what_an_outage_lost_changes_no_forecast(data, scenario, cuts):
    sites = data, changed(data, scrambled, *cuts)
    first, second = (
        UNTRAINED["structural"](Structural())(view(d, ORIGIN, scenario)) for d in sites
    )
    np.testing.assert_array_equal(first.quantiles_mw, second.quantiles_mw)


def test_a_backtests_forecast_is_the_live_one(data):
    record, forecaster = Record(data, day(60), day(110)), UNTRAINED["structural"](Structural())
    for number, scenario in ((60, "fresh"), (92, "power_absent"), (96, "weather_absent")):
        forecaster(record.known_at(day(number), scenario))
    live = UNTRAINED["structural"](Structural())(view(data, ORIGIN))
    warm = forecaster(record.known_at(ORIGIN))
    np.testing.assert_allclose(warm.quantiles_mw, live.quantiles_mw, atol=1e-5)


def test_observed_weather_stands_in_only_when_asked_and_only_without_runs(data):
    assert view(SITE.data, ORIGIN, stand_in=True).runs.is_observed
    assert not view(data, ORIGIN, stand_in=True).runs.is_observed
    assert view(data, day(80), stand_in=True).runs.is_observed
    live = view(SITE.data, ORIGIN, stand_in=False)
    assert not len(live.runs.issue_s)
    assert np.isnan(live.conditions.temperature_c[live.history.grid.size :]).all()


@pytest.mark.parametrize(
    "scenario", sorted(SCENARIOS.keys() - {"fresh", "storm_outage", "feed_absent"})
)
def test_a_view_names_its_own_scenario(scenario):
    for site in (SITE.data, SITE.with_runs(range(95, 101))):
        assert state_of(view(site, ORIGIN, scenario)) == scenario
        assert state_of(view(site, ORIGIN)) == ""


def test_a_stuck_meter_counts_as_missing(data):
    assert state_of(view(data, day(102))) == "power_late_6h"


def test_the_storm_takes_the_meter_at_the_weeks_extreme():
    weather = SITE.weather.copy()
    gale = int((day(97) - SITE.grid.start_s) / 1800)
    weather.loc[gale, "wind_speed_100m_m_s"] = 38.0
    known = view(replace(SITE.data, weather=(Cell(0.0, weather),)), ORIGIN, "storm_outage")
    assert known.history.grid.seconds[known.history.usable][-1] == day(97) - 1800


def test_an_origin_between_periods_starts_at_the_next():
    known = view(SITE.data, ORIGIN + 600)
    assert (known.horizon.start_s, known.horizon.size) == (ORIGIN + 1800, 672)
    assert known.history.grid.seconds[known.history.usable][-1] == ORIGIN - 1800


def test_a_record_is_freed_without_the_garbage_collector():
    record = Record(SITE.data, ORIGIN, ORIGIN)
    record.known_at(ORIGIN)
    alive = weakref.ref(record)
    del record
    assert alive() is None


def test_an_origin_before_any_reading_is_refused():
    with pytest.raises(NoReadingsError, match="Choose a later time"):
        view(SITE.data, day(-5))
