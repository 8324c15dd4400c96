"""A site's normal weather, and how it departs from normal."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from loadprism.forecasting.structural.drivers import Driver
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import DAY_S, YEAR_DAYS, Grid
from loadprism.prepare.series import padded

_RIDGE_DAYS = np.diag([1e-6, 2.0, 2.0, 100.0, 100.0])
"""On the mean, the yearly wave and the half-yearly one, which a single odd month could fake."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def normal(values: Floats, grid: Grid) -> tuple[Floats, float]:
    """Two yearly harmonics for each period of the day, over the whole grid; and the variance of
    that estimate at the grid's end, as a share of one day's, if days were independent."""
    days = -(-grid.size // grid.per_day)
    table = padded(values, days * grid.per_day).reshape(days, -1)
    known = ~np.isnan(table)
    mean = table[known].mean()
    angle = 2 * np.pi * (grid.start_s / DAY_S + np.arange(days)) / YEAR_DAYS
    waves = np.column_stack(
        [np.ones(days), *(wave(k * angle) for k in (1, 2) for wave in (np.sin, np.cos))]
    )
    products = (waves[:, :, None] * waves[:, None, :]).reshape(days, -1)
    grams = (known.T @ products).reshape(-1, 5, 5) + _RIDGE_DAYS
    moments = np.where(known, table - mean, 0.0).T @ waves
    coefficients = np.linalg.solve(grams, moments[..., None])[..., 0]
    leverage = waves[-1] @ np.linalg.solve(grams.mean(axis=0), waves[-1])
    return mean + (waves @ coefficients.T).ravel()[: grid.size], float(leverage)


def running_mean(values: Floats, periods: int) -> Floats:
    """The centred mean of the known values on the last axis; NaN where the value is."""
    known = ~np.isnan(values)
    both = np.array([np.where(known, values, 0), known])
    total, count = uniform_filter1d(both, periods, mode="constant")
    return np.asarray(np.where(known, total / np.maximum(count, 1e-9), np.nan))


def damped_persistence(anomaly: Floats, driver: Driver, per_day: int) -> tuple[Floats, Floats]:
    """An anomaly whose gaps decay from the last half day's mean towards normal, and the share of
    that mean which is left in each period."""
    known = ~np.isnan(anomaly)
    gaps, present = np.flatnonzero(~known), np.flatnonzero(known)
    before = np.searchsorted(present, gaps)
    total = np.cumulative_sum(anomaly[present], include_initial=True)
    count = np.minimum(before, per_day // 2)
    # The middle of that half day is a quarter of a day before its end.
    since_days = (gaps - present[before - 1]).clip(0) / per_day + 0.25
    memory, filled = np.ones(len(anomaly)), anomaly.copy()
    memory[gaps] = (before > 0) * np.exp(-since_days / driver.memory_days)
    filled[gaps] = memory[gaps] * (total[before] - total[before - count]) / count.clip(1)
    return filled, memory


def spells(known: Mask, size: int, per_day: int, members: int) -> Ints:
    """Periods (members, size) of past spells that start at the horizon's time of day, as near to
    its season as the known days allow. Days without weather are skipped."""
    days, first = divmod(len(known), per_day)
    whole = np.flatnonzero(known[first:].reshape(days, per_day).mean(axis=1) > 0.9)
    whole = whole if len(whole) else np.arange(max(days, 1))
    apart = np.abs((days - whole + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2)
    pool = np.sort(np.argsort(apart, kind="stable")[: max(len(whole) // 6, 2 * members)])
    # A member takes its day by the date alone, so that sites with other records share most days.
    turns = (days - whole[pool]) * _GOLDEN_RATIO - np.arange(members)[:, None] / members
    starts = pool[np.abs(turns - turns.round()).argmin(axis=1)]
    chosen = whole[(starts[:, None] + np.arange(size // per_day)) % len(whole)]
    periods = first + chosen[..., None] * per_day + np.arange(per_day)
    return np.asarray(np.minimum(periods.reshape(members, size), len(known) - 1))
