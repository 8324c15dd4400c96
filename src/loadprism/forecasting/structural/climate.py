"""A site's normal weather, and how it departs from normal."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from loadprism.forecasting.spans import padded
from loadprism.forecasting.structural.drivers import Driver
from loadprism.network.arrays import Floats
from loadprism.prepare.calendar import YEAR_DAYS
from loadprism.prepare.grid import DAY_S, Grid

_RIDGE_DAYS = np.array([1e-6, 2.0, 2.0, 100.0, 100.0])
"""On the mean, the yearly wave and the half-yearly one, which a single odd month could fake."""


def normal(values: Floats, grid: Grid) -> Floats:
    """Two yearly harmonics for each period of the day, over the whole grid."""
    days = -(-grid.size // grid.per_day)
    table = padded(values, days * grid.per_day).reshape(days, -1)
    known = ~np.isnan(table)
    mean = table[known].mean()
    angle = 2 * np.pi * (grid.start_s / DAY_S + np.arange(days)) / YEAR_DAYS
    waves = np.column_stack(
        [np.ones(days), *(wave(k * angle) for k in (1, 2) for wave in (np.sin, np.cos))]
    )
    products = (waves[:, :, None] * waves[:, None, :]).reshape(days, -1)
    grams = (known.T @ products).reshape(-1, 5, 5) + np.diag(_RIDGE_DAYS)
    moments = np.where(known, table - mean, 0.0).T @ waves
    coefficients = np.linalg.solve(grams, moments[..., None])[..., 0]
    return np.asarray(mean + (waves @ coefficients.T).ravel()[: grid.size])


def running_mean(values: Floats, periods: int) -> Floats:
    """The centred mean of the known values on the last axis; NaN where the value is."""
    known = ~np.isnan(values)
    total, count = (
        uniform_filter1d(a, periods, mode="constant")
        for a in (np.where(known, values, 0), known * 1.0)
    )
    return np.where(known, total / np.maximum(count, 1e-9), np.nan)


def coasted(anomaly: Floats, driver: Driver, per_day: int) -> tuple[Floats, Floats]:
    """An anomaly whose gaps decay from the last known day's mean towards normal, and the share
    of that mean which is left in each period."""
    known = ~np.isnan(anomaly)
    periods = np.arange(len(anomaly))
    last = np.maximum.accumulate(np.where(known, periods, -1))
    gaps = np.flatnonzero(~known)
    total, count = (
        np.cumulative_sum(a, include_initial=True) for a in (np.where(known, anomaly, 0), known)
    )
    stop = last[gaps] + 1
    start = np.maximum(stop - per_day // 2, 0)
    memory, filled = np.ones(len(anomaly)), anomaly.copy()
    memory[gaps] = (stop > 0) * np.exp(-((gaps - last[gaps]) / per_day + 0.15) / driver.memory_days)
    filled[gaps] = (
        memory[gaps] * (total[stop] - total[start]) / np.maximum(count[stop] - count[start], 1)
    )
    return filled, memory


@dataclass(frozen=True)
class Spells:
    """Where past spells of weather start, at the horizon's time of day and nearest its season."""

    periods: np.ndarray
    """(members, horizon)"""


def spells(known: np.ndarray, size: int, per_day: int, members: int) -> np.ndarray:
    """Periods (members, size) of past spells that start at the horizon's time of day, as near
    to its season as the known days allow. Days without weather are skipped."""
    days = len(known) // per_day
    first = len(known) - days * per_day
    whole = np.flatnonzero(known[first:].reshape(days, per_day).mean(axis=1) > 0.9)
    if not len(whole):
        whole = np.arange(max(days, 1))
    apart = np.abs((days - whole + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2)
    pool = np.sort(
        np.argsort(apart, kind="stable")[: max(4 * members * len(whole) // 730, 2 * members)]
    )
    starts = pool[np.linspace(0, len(pool) - 1, members).round().astype(int)]
    chosen = whole[(starts[:, None] + np.arange(size // per_day)) % len(whole)]
    periods = first + chosen[..., None] * per_day + np.arange(per_day)
    return np.minimum(periods.reshape(members, size), len(known) - 1)
