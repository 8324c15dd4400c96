"""The weather that a forecast rests on: the past without gaps, and equally likely futures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.structural.calibration import CalibratedWeather, calibrated_weather
from loadprism.forecasting.structural.climate import (
    damped_persistence,
    normal,
    running_mean,
    spells,
)
from loadprism.forecasting.structural.drivers import DRIVERS, Driver, Series
from loadprism.network.arrays import Floats

MEMBERS = 32
_PRIOR_DAYS = 30
_LEAST_TOP_UP = 0.5
"""The share of the expected error that is added to an ensemble, however wide it is already."""


@dataclass(frozen=True)
class WeatherOutlook:
    normals: Series
    """Over the past and the horizon."""
    past: Series
    """As observed, coasting to normal through gaps."""
    members: Series
    """(members, horizon); a single member where observed weather stands in for all of it."""

    @cached_property
    def expected(self) -> Series:
        """Over the past and the horizon."""
        return {k: np.append(self.past[k], v.mean(axis=0)) for k, v in self.members.items()}


def weather_outlook(known: AsOfView, observed: Series) -> WeatherOutlook:
    """The outlook for the drivers in `observed`.

    A member is the expected weather plus a past spell of the same season, scaled down to the
    forecast's error. So errors persist, and go together across drivers, as real weather does.
    """
    grid, now, size = known.conditions.grid, known.history.grid.size, known.horizon.size
    climates = {name: normal(values, grid) for name, values in observed.items()}
    normals = {name: values for name, (values, _) in climates.items()}
    anomalies = {name: values - normals[name][:now] for name, values in observed.items()}
    runs = calibrated_weather(known, normals, anomalies)
    complete = ~np.isnan(sum(anomalies.values(), np.zeros(now)))
    periods = spells(complete, size, grid.per_day, MEMBERS)
    none = CalibratedWeather(np.full(size, np.nan), np.ones((2, size)), np.zeros((1, size)))
    past, members = {}, {}
    for name, anomaly in anomalies.items():
        driver, run = DRIVERS[name], runs.get(name, none)
        mean, memory = damped_persistence(np.append(anomaly, run.mean), driver, grid.per_day)
        expected = (normals[name] + mean).clip(*driver.bounds)
        past[name], members[name] = expected[:now], expected[None, now:]
        if (error_sd := _error_sd(run, memory[now:])).any():
            days, leverage = complete.sum() / grid.per_day, climates[name][1]
            lived = _rescaled(np.nan_to_num(anomaly[periods]), driver, days, leverage)
            errors = _errors(lived, error_sd, run.scatter, grid.per_day)
            members[name] = (members[name] + errors).clip(*driver.bounds)
    return WeatherOutlook(normals, past, members)


def _error_sd(run: CalibratedWeather, memory: Floats) -> Floats:
    """The run's error, rising to the climate's own where no run reaches."""
    covered = ~np.isnan(run.mean)
    so_far = np.maximum.accumulate(np.where(covered, run.error_sd[0], 0))
    fading = np.sqrt(1 - memory**2 * (1 - so_far**2))
    return np.where(covered, run.error_sd, [fading, np.ones(len(memory))])


def _rescaled(lived: Floats, driver: Driver, days: float, leverage: float) -> Floats:
    """Spells about their mean, widened for what a short record does not know of the climate."""
    lived = lived - lived.mean(axis=0)
    own = days / (days + _PRIOR_DAYS)
    variance = own + (1 - own) * driver.spread**2 / (lived.var() + 1e-9)
    # An anomaly lasts for days, so the record holds fewer independent ones than it has days.
    variance *= 1 + 3 * driver.memory_days * leverage
    return np.asarray(lived * min(np.sqrt(variance), 3.0))


def _errors(lived: Floats, error_sd: Floats, scatter: Floats, per_day: int) -> Floats:
    """Each member's departure from the expected weather. An ensemble's own scatter comes first."""
    slow = running_mean(lived, per_day)
    errors = error_sd[0] * slow + error_sd[1] * (lived - slow)
    if len(scatter) == 1:
        return np.asarray(errors)
    given, wanted = (running_mean(rows.var(axis=0), per_day) for rows in (scatter, errors))
    top_up = np.sqrt(np.maximum(1 - given / (wanted + 1e-9), _LEAST_TOP_UP**2))
    chosen = scatter[np.arange(MEMBERS) * len(scatter) // MEMBERS]
    return np.asarray(chosen - chosen.mean(axis=0) + top_up * errors)
