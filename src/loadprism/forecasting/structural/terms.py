"""The forecaster's terms. Each is one column, whose coefficient varies smoothly through the day."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from loadprism.devices import devices_at
from loadprism.devices.device import SHARE_OF_DAYS_OFF, ForecastColumns, Penalty
from loadprism.forecasting.structural.drivers import Lagged
from loadprism.physics.array import Array
from loadprism.physics.sky import Sun, clear_sky_ghi
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions, Drivers, during

# Set on development data, which no backtest scores: other periods of `stentaway` and `nyc`,
# `hamelin`, and synthetic networks.
_TEMPERATURE_ERROR_C = 1.5
_LEVEL = Penalty(ridge=1e-7, smoothness=0.01)
_SUMMER_TIME = Penalty(ridge=2, smoothness=0.6)
_CLEAR_SKY = Penalty(ridge=1, smoothness=10)
_DUSK, _DUSK_ELEVATIONS_DEG, _DUSK_STEEPNESS = Penalty(ridge=1, smoothness=30), (0, 6, 12), 7
_SEASON_RIDGE_BY_CYCLES, _SEASON_SMOOTHNESS_PER_RIDGE = {1: 5, 2: 20, 3: 25, 4: 30}, 6
_DAY_OFF = Penalty(ridge=0.05, smoothness=1.5)
_SATURDAY = Penalty(ridge=0.1, smoothness=1.5)
_MONDAY_AND_FRIDAY = Penalty(ridge=5, smoothness=30)
_HOLIDAY = Penalty(ridge=1, smoothness=3)
_CHRISTMAS, _CHRISTMAS_MIDDLE_DAYS, _CHRISTMAS_REACH_DAYS = Penalty(ridge=0.5, smoothness=3), 3, 10
_DAY_OFF_SEASON = Penalty(ridge=8, smoothness=60)
_LOW_LIGHT, _LOW_LIGHT_W_M2 = Penalty(ridge=1.5, smoothness=30), 100
_PHASES = (0.0, 0.25)


class ForecastTerms:
    """The terms of a site: those of its demand and its devices whose weather is known."""

    def __init__(self, inputs: Lagged) -> None:
        every = list(_every_term(inputs, during(inputs.conditions, 0, 1), 0))
        self.kept = [not np.isnan(column).any() for _, column, _ in every]
        self.components = [component for component, _, _ in compress(every, self.kept)]
        self.penalties = [penalty for _, _, penalty in compress(every, self.kept)]

    def columns(self, inputs: Lagged, span: Conditions, start: int = 0) -> list[Array]:
        """Net power for each coefficient, in a span of the inputs that opens at period `start`."""
        return [column for _, column, _ in compress(_every_term(inputs, span, start), self.kept)]


def _every_term(
    inputs: Lagged, span: Conditions, start: int
) -> Iterator[tuple[str, Array, Penalty]]:
    def mean(name: str, hours: int = 0) -> Array:
        if (values := inputs.mean(name, hours)) is not None:
            return values[..., start : start + span.grid.size]
        return getattr(span, name) if name in ("minute", "day_off") else np.float64("nan")

    sun = Sun(*(values.astype(np.float32) for values in span.sun))
    drivers = Drivers(mean, sun, span.site.latitude, _TEMPERATURE_ERROR_C)
    yield from (("base", column, penalty) for column, penalty in _demand(drivers, span))
    for device in devices_at(span.site.kind):
        if all(need in inputs.series for need in device.needs):
            for column, penalty in device.forecast_columns(drivers, span):
                yield device.name, column if device.sign > 0 else -column, penalty


def _demand(drivers: Drivers, span: Conditions) -> ForecastColumns:
    """A wind farm has only a level and a yearly wave, and a solar farm no week."""
    calendar, kind, day_off = span.calendar, span.site.kind, span.day_off
    yield np.ones(span.grid.size), _LEVEL
    for cycles, ridge in _SEASON_RIDGE_BY_CYCLES.items():
        penalty = Penalty(ridge, _SEASON_SMOOTHNESS_PER_RIDGE * ridge)
        yield from ((calendar.wave(cycles, phase), penalty) for phase in _PHASES)
        if kind == "wind":
            return
    yield span.summer_time_h, _SUMMER_TIME
    yield clear_sky_ghi(span.sun) / 1000, _CLEAR_SKY
    for height in np.sin(np.radians(_DUSK_ELEVATIONS_DEG)):
        yield np.clip((height - span.sun.up) * _DUSK_STEEPNESS, 0, 1), _DUSK
    if kind != "substation":
        return
    yield day_off, _DAY_OFF
    yield (calendar.day_type == DAY_TYPES.index("saturday")) - day_off / 2, _SATURDAY
    yield from (((calendar.weekday == d) * (1 - day_off), _MONDAY_AND_FRIDAY) for d in (0, 4))
    yield (calendar.day_type == DAY_TYPES.index("holiday")) * (calendar.weekday < 5), _HOLIDAY
    yield (calendar.special_day >= 0) * (1 - day_off), _HOLIDAY
    away_days = np.abs(calendar.days_from_christmas - _CHRISTMAS_MIDDLE_DAYS)
    yield np.maximum(1 - away_days / _CHRISTMAS_REACH_DAYS, 0), _CHRISTMAS
    for phase in _PHASES:
        yield (day_off - SHARE_OF_DAYS_OFF) * calendar.wave(1, phase), _DAY_OFF_SEASON
    yield np.exp(-drivers.mean("ghi_w_m2") / _LOW_LIGHT_W_M2), _LOW_LIGHT
