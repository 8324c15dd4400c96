"""Electric heating: demand that follows the cold, with the lag of a building."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from loadprism.devices.device import (
    SHARE_OF_DAYS_OFF,
    Device,
    ForecastColumns,
    Installation,
    Penalty,
    Simulated,
)
from loadprism.devices.layout import Bands, Layout
from loadprism.devices.quantity import SLOPE, Family, Quantity, daily_slope, weighted
from loadprism.network.arrays import Floats, Mask
from loadprism.physics.array import Array
from loadprism.physics.heating import HEATING_BASE_C, cold
from loadprism.prepare.calendar import WINTER, in_season
from loadprism.prepare.conditions import Conditions, Drivers

COLD_DAY_C = 12.0
_COLD_C, _LEAST_COLD_DAYS, _LEAST_WINTER_DAYS = 13.5, 20, 30
_MILD_WEEK_C, _MILDEST_SHARE = 14.5, 0.2
"""Heating is off in weeks this warm or, where there are few, in this share of the warmest."""
_DRAWN_LAG_SHARES = np.array([0.2, 0.1, 0.3, 0.4])  # as in the reference study
_SIMULATED_LAG_SHARES = {6: 0.4, 24: 0.35, 72: 0.25}

# A forecast also allows for frost, timers, sun and wind. Set on periods that no backtest scores.
_FROST_C = 7.0
_FROST = Penalty(ridge=1.5, smoothness=10)
_SEASON = Penalty(ridge=3, smoothness=30)
_TIMER = Penalty(ridge=1, smoothness=0.3)
_TIMER_CLOCK = Penalty(ridge=1, smoothness=0.5)
_HABIT = Penalty(ridge=1, smoothness=30)
_DRAUGHT = Penalty(ridge=2, smoothness=30)
_BRIGHT_W_M2, _BREEZE_M_S = 300, 10

_FAMILY = Family(
    "heating", "Heating slopes", "heating of the model's own form", "heating of another form"
)
_BAND_SLOPES = tuple(
    Quantity(
        f"heating_slope_{name}",
        f"Heating, {name}",
        f"Response to colder weather, from {start:02}:00 to {end:02}:00.",
        SLOPE,
        _FAMILY,
        band,
    )
    for band, (name, (start, end)) in enumerate(
        zip(Bands.names, pairwise([*Bands.opening_hours, 24]), strict=True)
    )
)


def _seasonal_slope(conditions: Conditions, rows: Mask) -> Floats:
    return -daily_slope(conditions, rows, (-np.inf, COLD_DAY_C))


_SEASONAL_SLOPE = Quantity(
    "heating_slope_seasonal",
    "Heating",
    "How much more a day draws on average for being 10 °C colder, the season included.",
    SLOPE,
    replace(_FAMILY, name="seasonal", label="Seasonal heating", truth="T-all", decides=False),
    total="Heating",
    weights=_seasonal_slope,
    note="The range runs from the response to weather alone to all of winter's rise in demand.",
    otherwise=f"Too few days were below {COLD_DAY_C:g} °C.",
)


@dataclass(frozen=True)
class Heating(Device):
    """Per band, slopes on the cold of several mean temperatures."""

    hours: tuple[int, ...] = (6, 24, 72, 168)
    base_c: float = HEATING_BASE_C

    name, label, colour, sign = "heating", "Heating", "#d9593d", 1
    needs = ("temperature_c",)
    quantities = (_SEASONAL_SLOPE, *_BAND_SLOPES)
    per_band = True
    transfer_margin = 0.5  # so that a cold spell is no transfer; set on `wpd`
    demo_share = 0.0
    penalty = Penalty(ridge=0.7, smoothness=10)

    def shapes(self, drivers: Drivers) -> list[Array]:
        means_c = (drivers.mean("temperature_c", hours) for hours in self.hours)
        return [cold(mean_c, self.base_c, drivers.temperature_error_c) for mean_c in means_c]

    def off_season(self, conditions: Conditions, rows: Mask) -> Mask:
        week_c = conditions.drivers.mean("temperature_c", 7 * 24)
        mild_c = min(_MILD_WEEK_C, np.quantile(week_c[rows], 1 - _MILDEST_SHARE))
        return np.asarray(rows & (week_c >= mild_c))

    def why_withheld(self, conditions: Conditions, rows: Mask) -> str | None:
        is_cold = conditions.drivers.mean("temperature_c", 24) < _COLD_C
        if (rows & is_cold).sum() < _LEAST_COLD_DAYS * conditions.grid.per_day:
            return (
                f"Too little cold weather: under {_LEAST_COLD_DAYS} days were below {_COLD_C} °C."
            )
        winter = in_season(conditions.calendar.month, WINTER, conditions.site.latitude)
        if (rows & winter).sum() >= _LEAST_WINTER_DAYS * conditions.grid.per_day:
            return None
        return f"Too little cold weather: under {_LEAST_WINTER_DAYS} days of winter were read."

    def forecast_columns(self, drivers: Drivers, conditions: Conditions) -> ForecastColumns:
        by_lag = Heating((1, *self.hours)).shapes(drivers)
        yield from ((shape, self.penalty) for shape in by_lag)
        yield from ((shape, _FROST) for shape in Heating((6, 24), _FROST_C).shapes(drivers))
        (day,) = Heating((24,)).shapes(drivers)
        # The same cold draws less before the heating season than in it.
        yield from ((day * conditions.calendar.wave(1, phase), _SEASON) for phase in (0, 0.25))
        # Storage heaters switch on sharply, by a clock that ignores summer time.
        yield day, _TIMER
        yield day * conditions.summer_time_h, _TIMER_CLOCK
        yield day * (conditions.day_off - SHARE_OF_DAYS_OFF), _HABIT
        yield from ((day * drivers.mean("ghi_w_m2", h) / _BRIGHT_W_M2, _HABIT) for h in (6, 24))
        yield day * drivers.mean("hub_wind_m_s", 6) / _BREEZE_M_S, _DRAUGHT

    def draw(self, real: Floats, layout: Layout, draws: int, rng: np.random.Generator) -> Floats:
        slopes = super().draw(real.reshape(len(layout.bands), -1).sum(axis=1), layout, draws, rng)
        return np.kron(slopes, _DRAWN_LAG_SHARES[:, None]).astype(np.float64)

    def simulate(
        self, conditions: Conditions, installed: Installation, rng: np.random.Generator
    ) -> Simulated:
        """With a share for each band."""
        slopes = installed.size_mw * np.array(installed.shares or np.ones(len(Bands())))
        by_lag = Heating((*_SIMULATED_LAG_SHARES,)).shapes(conditions.drivers)
        felt = np.average(by_lag, axis=0, weights=[*_SIMULATED_LAG_SHARES.values()])
        power_mw = slopes[Bands().of(conditions.calendar)] * felt
        card = {quantity.name: slopes[band] for band, quantity in enumerate(_BAND_SLOPES)}
        card[_SEASONAL_SLOPE.name] = weighted(_SEASONAL_SLOPE, conditions, power_mw)
        return Simulated(power_mw, card)
