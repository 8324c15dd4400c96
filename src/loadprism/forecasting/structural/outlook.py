"""The weather that a forecast rests on: the past without gaps, and equally likely futures."""

from dataclasses import dataclass

import numpy as np

from loadprism.forecasting.protocol import Known
from loadprism.forecasting.spans import padded
from loadprism.forecasting.structural.climate import coasted, normal, running_mean, spells
from loadprism.forecasting.structural.drivers import DRIVERS, Weather
from loadprism.forecasting.structural.trust import Belief, beliefs
from loadprism.network.arrays import Floats

MEMBERS = 32
_PRIOR_DAYS = 30
_LEAST_DOUBT = 0.5
"""The share of the expected error that is added to an ensemble, however wide it is already."""


@dataclass(frozen=True)
class WeatherOutlook:
    normals: Weather
    """Over the past and the horizon."""
    past: Weather
    """As observed, coasting to normal through gaps."""
    members: Weather
    """(members, horizon); a single member if observed weather stands in for all of it."""
    forecast_share: dict[str, float]
    """How much of the horizon some run covers."""


def weather_outlook(known: Known, observed: Weather) -> WeatherOutlook:
    """The outlook for the drivers in `observed`."""
    grid, now, size = known.conditions.grid, known.history.grid.size, known.horizon.size
    if not observed:
        return WeatherOutlook({}, {}, {}, {})
    normals = {name: normal(values, grid) for name, values in observed.items()}
    anomalies = {name: values - normals[name][:now] for name, values in observed.items()}
    believed = beliefs(known, normals, anomalies)
    complete = ~np.isnan(sum(anomalies.values(), np.zeros(now)))
    periods = spells(complete, size, grid.per_day, MEMBERS)
    none = Belief(np.full(size, np.nan), np.ones((2, size)), np.zeros((1, size)))
    past, members, shares = {}, {}, {}
    for name, anomaly in anomalies.items():
        driver, belief = DRIVERS[name], believed.get(name, none)
        mean, memory = coasted(np.append(anomaly, belief.mean), driver, grid.per_day)
        covered = ~np.isnan(belief.mean)
        last_doubt = np.maximum.accumulate(np.where(covered, belief.doubt[0], 0))
        fading = np.sqrt(1 - memory[now:] ** 2 * (1 - last_doubt**2))
        doubt = np.where(covered, belief.doubt, [fading, np.ones(size)])
        expected = (normals[name] + mean).clip(driver.lowest, driver.highest)
        past[name], shares[name] = expected[:now], float(covered.mean())
        errors = np.zeros((1, size))
        if doubt.any():
            lived = np.nan_to_num(anomaly[periods])
            errors = _errors(
                lived,
                doubt,
                belief.members,
                driver.spread,
                complete.sum() / grid.per_day,
                grid.per_day,
            )
        members[name] = (expected[now:] + errors).clip(driver.lowest, driver.highest)
    return WeatherOutlook(normals, past, members, shares)


def _errors(lived, doubt, ensemble, usual_spread, days, per_day):
    """Past spells scaled down to the forecast's error, so that they keep real weather's rhythm."""
    lived = lived - lived.mean(axis=0)
    own = days / (days + _PRIOR_DAYS)
    lived *= min(np.sqrt(own + (1 - own) * usual_spread**2 / (lived.var() + 1e-9)), 3.0)
    slow = running_mean(lived, per_day)
    errors = doubt[0] * slow + doubt[1] * (lived - slow)
    if len(ensemble) == 1:
        return errors
    lacking = 1 - running_mean(ensemble.var(axis=0), per_day) / (
        running_mean(errors.var(axis=0), per_day) + 1e-9
    )
    chosen = ensemble[np.arange(MEMBERS) * len(ensemble) // MEMBERS]
    return chosen - chosen.mean(axis=0) + errors * np.sqrt(np.maximum(lacking, _LEAST_DOUBT**2))
