"""Forecasts from past readings alone, which any other method has to beat."""

import numpy as np

from loadprism.forecasting.copula import as_scatter
from loadprism.forecasting.protocol import LEVELS, MEDIAN, AsOfView, Forecast
from loadprism.network.arrays import Floats, Ints

_ANALOGUE_WEEKS = np.array([*range(1, 7), *range(49, 56)])
_SEASON_DAYS = np.arange(-21, 22)
_TOLD = 0.95
"""Of the errors' pattern. A dozen weeks cannot show all that may happen."""


def analogue(known: AsOfView) -> Forecast:
    """Quantiles of the readings at the same time of week, 1-6 and 49-55 weeks back."""
    readings_mw = _days_back(known, 7 * _ANALOGUE_WEEKS)
    quantiles = _quantiles(readings_mw)
    if np.isnan(quantiles).any():
        quantiles = np.where(np.isnan(quantiles), climatology(known).quantiles_mw, quantiles)
    return _forecast(known, quantiles, readings_mw)


def climatology(known: AsOfView) -> Forecast:
    """Quantiles of the readings at the same time of day within three weeks of the date, any year.

    Where there are none, any day will do; failing that, any time.
    """
    grid = known.history.grid
    days = np.concatenate([365 * year + _SEASON_DAYS for year in range(4)])
    readings_mw = _days_back(known, days[days > 0])
    quantiles = _quantiles(readings_mw)
    if np.isnan(quantiles).any():
        any_day = _quantiles(_days_back(known, np.arange(1, grid.size // grid.per_day + 16)))
        any_day = np.where(np.isnan(any_day), _quantiles(known.history.readings_mw[None]), any_day)
        quantiles = np.where(np.isnan(quantiles), any_day, quantiles)
    return _forecast(known, quantiles, readings_mw)


def _forecast(known: AsOfView, quantiles_mw: Floats, readings_mw: Floats) -> Forecast:
    """The periods go together as the past readings did."""
    errors_mw = known.history.site.meter_sign * (readings_mw - quantiles_mw[:, [MEDIAN]])
    return Forecast(quantiles_mw, scatter=as_scatter(errors_mw.T, _TOLD))


def _days_back(known: AsOfView, days: Ints) -> Floats:
    """For each period of the horizon, the readings these many days earlier."""
    grid = known.history.grid
    period = grid.size + np.arange(known.horizon.size)[:, None] - days * grid.per_day
    inside = (period >= 0) & (period < grid.size)
    return np.where(inside, known.history.readings_mw[period.clip(0, grid.size - 1)], np.nan)


def _quantiles(samples: Floats) -> Floats:
    """Each row's quantiles. `np.nanquantile` agrees, but loops over rows in Python."""
    ordered = np.sort(samples, axis=1)
    last = (np.count_nonzero(~np.isnan(samples), axis=1)[:, None] - 1).clip(0)
    rank = last * LEVELS
    below = rank.astype(np.int64)
    low = np.take_along_axis(ordered, below, axis=1)
    high = np.take_along_axis(ordered, np.minimum(below + 1, last), axis=1)
    return np.asarray(low + (rank - below) * (high - low))
