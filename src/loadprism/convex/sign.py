"""Restore the sign of an unsigned (MVA) meter's readings.

A loss on magnitudes would invent export wherever that fits a little better, so export is allowed
only on evidence. The sign is then chosen along each day's path, as errors persist from one period
to the next, and the model is refitted until the two agree.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from loadprism.convex.spread import spread_by_sun
from loadprism.devices import DEVICES
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import DAY_S
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means

_LEAST_CORRELATION = 0.3
_DIP, _TOUCH = 0.6, 0.15
"""Shares of the lowest, and of the usual, reading while nothing generates."""
_LEAST_PERIODS = 100
_LEVELS = 12
_PERSISTENCE = 0.8
_ROUNDS = 8


def restore_sign(
    magnitude: Floats,
    conditions: Conditions,
    metered_mw: Floats,
    refit: Callable[[Floats], Floats],
) -> Floats | None:
    """Active power, import positive; None if nothing shows that the site exports.

    `metered_mw` is known generation behind the meter, and `refit` models signed readings.
    """
    drivers = (metered_mw, *(d.typical(conditions.drivers) for d in DEVICES if d.sign < 0))
    evident = [driver for driver in drivers if _shows_export(magnitude, driver)]
    if not evident:
        return None
    driver = max(evident, key=lambda driver: np.nanvar(_means_by_level(magnitude, driver)))
    known = ~np.isnan(magnitude + driver)
    generating = known & (driver > _idle_level(driver[known]))
    reactive = np.quantile(magnitude[generating], 0.003)
    active = np.sqrt(np.maximum(magnitude**2 - reactive**2, 0))
    # Readings are lowest where the flow turns, so at first all beyond that is export.
    turning = (np.nanargmin(_means_by_level(active, driver)) + 0.5) / _LEVELS * np.nanmax(driver)
    exports = known & (driver > turning)
    for _ in range(_ROUNDS):
        signed = np.where(exports, -active, active)
        fitted = refit(signed)
        spread = spread_by_sun(signed - fitted, conditions)
        before = exports
        exports = generating & _likeliest_exports(active / spread, fitted / spread, conditions)
        if (exports != before).mean() < 1e-3:
            break
    return np.where(exports, -active, active)


def _idle_level(driver: Floats) -> float:
    return float(0.05 * driver.max())


def _shows_export(magnitude: Floats, driver: Floats) -> bool:
    """Whether readings touch zero as generation rises, or dip and then rise with it."""
    known = ~np.isnan(magnitude + driver)
    if not known.any():
        return False
    magnitude, driver = magnitude[known], driver[known]
    idle, strong = driver <= _idle_level(driver), driver > 0.4 * driver.max()
    if min(idle.sum(), strong.sum()) < _LEAST_PERIODS:
        return False
    lowest = np.quantile(magnitude[~idle], 0.005)
    if lowest >= _DIP * np.quantile(magnitude[idle], 0.02):
        return False  # air conditioning also rises with the sun, but never dips first
    rises = np.corrcoef(magnitude[strong], driver[strong])[0, 1] > _LEAST_CORRELATION
    return bool(rises or lowest < _TOUCH * np.median(magnitude[idle]))


def _means_by_level(readings: Floats, driver: Floats) -> Floats:
    """The mean reading at each of a dozen levels of generation."""
    known = ~np.isnan(driver)
    level = (driver[known].clip(0) / np.nanmax(driver) * _LEVELS).astype(np.int64)
    return group_means(readings[known], level, at_least=20)


def _likeliest_exports(active: Floats, fitted: Floats, conditions: Conditions) -> Mask:
    """Viterbi's path through each solar day, with heavy-tailed, persistent standardised errors."""
    grid = conditions.grid
    solar_s = grid.start_s + conditions.site.longitude / 360 * DAY_S
    lead = int(solar_s % DAY_S) // grid.step_s
    errors = np.pad(
        np.stack([active - fitted, -active - fitted]),
        ((0, 0), (lead, -(lead + grid.size) % grid.per_day)),
        constant_values=np.nan,
    )
    errors = errors.reshape(2, -1, grid.per_day).transpose(2, 0, 1)  # period, sign, day
    scale = np.sqrt(1 - _PERSISTENCE**2)
    cost, came_from = np.nan_to_num(_log_loss(errors[0])), []
    for previous, now in pairwise(errors):
        moves = _log_loss((now[:, None] - _PERSISTENCE * previous) / scale)
        paths = cost + np.nan_to_num(np.where(np.isnan(moves), _log_loss(now)[:, None], moves))
        came_from.append(paths.argmin(axis=1))
        cost = paths.min(axis=1)
    path = [cost.argmin(axis=0)]
    for choices in reversed(came_from):
        path.append(np.choose(path[-1], choices))
    return np.asarray(np.array(path[::-1]).T.ravel()[lead : lead + grid.size] == 1)


def _log_loss(error: Floats) -> Floats:
    """Minus the log density of Student's t on 4 degrees of freedom, with unit variance."""
    return 2.5 * np.log1p(error**2 / 2)
