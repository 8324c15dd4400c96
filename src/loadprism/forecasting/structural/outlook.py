"""The weather that a forecast rests on: the past without gaps, and equally likely futures."""

from dataclasses import dataclass

import numpy as np

from loadprism.forecasting.protocol import Known
from loadprism.forecasting.structural.beliefs import Belief, beliefs
from loadprism.forecasting.structural.climate import coasted, normal, running_mean, spells
from loadprism.forecasting.structural.drivers import DRIVERS, Driver, Weather
from loadprism.network.arrays import Floats

MEMBERS = 32
_PRIOR_DAYS = 30
_LEAST_TOP_UP = 0.5
"""The share of the expected error that is added to an ensemble, however wide it is already."""


@dataclass(frozen=True)
class WeatherOutlook:
    normals: Weather
    """Over the past and the horizon."""
    past: Weather
    """As observed, coasting to normal through gaps."""
    members: Weather
    """(members, horizon); a single member where observed weather stands in for all of it."""


def weather_outlook(known: Known, observed: Weather) -> WeatherOutlook:
    """The outlook for the drivers in `observed`.

    A member is the expected weather plus a past spell of the same season, scaled down to the
    forecast's error. So errors persist, and go together across drivers, as real weather does.
    """
    grid, now, size = known.conditions.grid, known.history.grid.size, known.horizon.size
    climates = {name: normal(values, grid) for name, values in observed.items()}
    normals = {name: values for name, (values, _) in climates.items()}
    anomalies = {name: values - normals[name][:now] for name, values in observed.items()}
    believed = beliefs(known, normals, anomalies)
    complete = ~np.isnan(sum(anomalies.values(), np.zeros(now)))
    periods = spells(complete, size, grid.per_day, MEMBERS)
    none = Belief(np.full(size, np.nan), np.ones((2, size)), np.zeros((1, size)))
    past, members = {}, {}
    for name, anomaly in anomalies.items():
        driver, belief = DRIVERS[name], believed.get(name, none)
        mean, memory = coasted(np.append(anomaly, belief.mean), driver, grid.per_day)
        expected = (normals[name] + mean).clip(driver.lowest, driver.highest)
        past[name], members[name] = expected[:now], expected[None, now:]
        if (doubt := _doubt(belief, memory[now:])).any():
            days, leverage = complete.sum() / grid.per_day, climates[name][1]
            lived = _rescaled(np.nan_to_num(anomaly[periods]), driver, days, leverage)
            errors = _errors(lived, doubt, belief.scatter, grid.per_day)
            members[name] = (members[name] + errors).clip(driver.lowest, driver.highest)
    return WeatherOutlook(normals, past, members)


def _doubt(belief: Belief, memory: Floats) -> Floats:
    """The belief's doubt, rising to the climate's own where no run reaches."""
    covered = ~np.isnan(belief.mean)
    so_far = np.maximum.accumulate(np.where(covered, belief.doubt[0], 0))
    fading = np.sqrt(1 - memory**2 * (1 - so_far**2))
    return np.where(covered, belief.doubt, [fading, np.ones(len(memory))])


def _rescaled(lived: Floats, driver: Driver, days: float, leverage: float) -> Floats:
    """Spells about their mean, widened for what a short record does not know of the climate."""
    lived = lived - lived.mean(axis=0)
    own = days / (days + _PRIOR_DAYS)
    variance = own + (1 - own) * driver.spread**2 / (lived.var() + 1e-9)
    # An anomaly lasts for days, so the record holds fewer independent ones than it has days.
    variance *= 1 + 3 * driver.memory_days * leverage
    return np.asarray(lived * min(np.sqrt(variance), 3.0))


def _errors(lived: Floats, doubt: Floats, scatter: Floats, per_day: int) -> Floats:
    """Each member's departure from the expected weather. An ensemble's own scatter comes first."""
    slow = running_mean(lived, per_day)
    errors = doubt[0] * slow + doubt[1] * (lived - slow)
    if len(scatter) == 1:
        return np.asarray(errors)
    given, wanted = (running_mean(rows.var(axis=0), per_day) for rows in (scatter, errors))
    top_up = np.sqrt(np.maximum(1 - given / (wanted + 1e-9), _LEAST_TOP_UP**2))
    chosen = scatter[np.arange(MEMBERS) * len(scatter) // MEMBERS]
    return np.asarray(chosen - chosen.mean(axis=0) + top_up * errors)
