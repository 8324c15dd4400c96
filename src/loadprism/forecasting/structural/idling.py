"""Series that often rest at zero, such as a battery's or a car park's.

No shift and stretch of one shape of error gives a spike at zero between two tails, so their
quantiles are averaged with those of the recent readings at like times.
"""

import numpy as np

from loadprism.forecasting.protocol import HORIZON_DAYS, LEVELS, AsOfView
from loadprism.network.arrays import Floats
from loadprism.network.site import DISPATCHED
from loadprism.prepare.series import padded

# Set on `plant`, before its last year.
_DAYS, _HALF_LIFE_DAYS, _OTHER_DAY_TYPE = 364, 20, 0.3
_IDLE_POINTS, _IDLE_SHARES, _MOST_WEIGHT = 2.0, (0.1, 0.3), 0.8
_FIRST_HOURS = 6


def with_idling(known: AsOfView, quantiles_mw: Floats, point_mw: float) -> Floats:
    """Both as the meter reads."""
    history, per_day = known.history, known.horizon.per_day
    if history.site.kind not in ("substation", *DISPATCHED):
        return quantiles_mw
    start = history.grid.size - _DAYS * per_day
    past_mw = padded(history.readings_mw, _DAYS * per_day, start)
    is_read = ~np.isnan(past_mw)
    idle = np.count_nonzero(np.abs(past_mw) < _IDLE_POINTS * point_mw) / max(int(is_read.sum()), 1)
    if not (weight := np.interp(idle, _IDLE_SHARES, (0, _MOST_WEIGHT))):
        return quantiles_mw
    day_off = padded(known.conditions.day_off, (_DAYS + HORIZON_DAYS) * per_day, start)
    was_off, is_off = np.split(day_off.reshape(-1, per_day), [_DAYS])
    fading = 0.5 ** (np.arange(_DAYS)[::-1, None] / _HALF_LIFE_DAYS) * is_read.reshape(-1, per_day)
    # Each period pools with the one before and the one after.
    days_mw = np.vstack([np.roll(past_mw, lag).reshape(-1, per_day) for lag in (-1, 0, 1)])
    order = days_mw.argsort(axis=0)
    ordered_mw, by_type = np.take_along_axis(days_mw, order, axis=0), []
    for off in (0, 1):
        weights = np.tile(fading * np.where(was_off == off, 1, _OTHER_DAY_TYPE), (3, 1))
        total = np.take_along_axis(weights * ~np.isnan(days_mw), order, axis=0).cumsum(axis=0)
        ranks = (total[..., None] < total[-1, :, None] * LEVELS).sum(axis=0)
        by_type.append(np.take_along_axis(ordered_mw.T, ranks, axis=1))
    usual_mw = np.where(is_off[..., None] == 1, by_type[1], by_type[0]).reshape(quantiles_mw.shape)
    hours = np.arange(len(usual_mw))[:, None] * 24 / per_day
    shift_mw = weight * -np.expm1(-hours / _FIRST_HOURS) * np.nan_to_num(usual_mw - quantiles_mw)
    return np.asarray(np.sort(quantiles_mw + shift_mw, axis=1))
