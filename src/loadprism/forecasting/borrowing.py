"""A stalled meter's lost readings, from what its neighbours read in that time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from loadprism.neighbours.covariance import Completed, completed, explained_share
from loadprism.neighbours.expected import Expected, expected, lent_by
from loadprism.neighbours.panel import panel_of
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Mask
from loadprism.network.grid import DAY_S, HOUR_S, epoch_seconds, instant_of
from loadprism.network.network import SiteData
from loadprism.prepare.conditions import during
from loadprism.prepare.history import History
from loadprism.prepare.series import padded

NEIGHBOURS = 8
HISTORY_DAYS = 120
"""Before the stall, to learn how the site follows them. Set, like the rest here, on sites of
`ausgrid` that no backtest scores."""
LEAST_STALL_S = 3 * HOUR_S
LONGEST_STALL_DAYS, _LEAST_DAYS = 90, 21
_LEAST_EXPLAINED = 0.45
"""Of the site's anomalies. With less, its own model of the weather does better."""
_OUTLIER_SIZES = 4.5
"""A neighbour's day that is this far from what the others expect may be a transfer."""


def borrowed(history: History, neighbours: Sequence[SiteData], until_s: int) -> Expected | None:
    """Estimates from the last usable reading on, for as long as the neighbours were read.

    Only their periods that had ended by `until_s` are used. The arrays are NaN elsewhere.
    """
    grid = history.grid
    stop = history.read_until
    stall_s = until_s - grid.start_s - stop * grid.step_s
    if not neighbours or not LEAST_STALL_S <= stall_s <= LONGEST_STALL_DAYS * DAY_S:
        return None
    start = max(stop - HISTORY_DAYS * grid.per_day, 0)
    conditions, own_mw = during(history.conditions, start, grid.size), history.usable_mw[start:]
    recent = [since(data, conditions.grid.start_s) for data in neighbours]
    others = panel_of(recent, conditions, instant_of(until_s)).power
    if not others.size or np.count_nonzero(np.abs(own_mw) > 0) < _LEAST_DAYS * grid.per_day:
        return None
    size_mw, usual = np.nanmean(np.abs(own_mw)), UsualWeek(conditions)
    power = np.column_stack([own_mw / size_mw, others]).astype(np.float32)
    power[_abnormal(completed(power - usual(power)), grid.per_day)] = np.nan
    week = usual(power)
    anomalies = completed(power - week)
    if explained_share(anomalies, 0) < _LEAST_EXPLAINED:
        return None
    (lent,) = lent_by(anomalies, week, [0], grid.per_day)
    found = expected(conditions, own_mw, (), lent._replace(power_mw=lent.power_mw * size_mw))
    is_lent = (lent.share > 0.5) & (np.arange(start, grid.size) >= stop) & ~np.isnan(found.error_mw)
    if not is_lent.any():
        return None
    return Expected(*(padded(np.where(is_lent, mw, np.nan), grid.size, -start) for mw in found))


def with_borrowed(history: History, found: Expected | None) -> History:
    """The history with the estimates in place of its lost readings."""
    if found is None:
        return history
    is_lent = ~np.isnan(found.power_mw)
    observed_mw = np.where(is_lent, found.power_mw, history.observed_mw)
    return replace(history, observed_mw=observed_mw).accepting(is_lent)


def since(data: SiteData, first_s: int) -> SiteData:
    first = np.searchsorted(epoch_seconds(data.power["period_start"]), first_s)
    return replace(data, power=data.power.iloc[first:])


def _abnormal(anomalies: Completed, per_day: int) -> Mask:
    """The neighbours' days that are far from what the other sites lead one to expect."""
    own = anomalies.values @ (anomalies.precision / np.sqrt(anomalies.precision.diagonal()))
    level = np.abs(uniform_filter1d(own, per_day, axis=0))
    is_far = level > _OUTLIER_SIZES * np.median(level[:: per_day // 2], axis=0)
    is_far[:, 0] = False
    is_far &= level > level.max(axis=1, keepdims=True) / 2  # the rest only echo the worst
    return np.asarray(maximum_filter1d(is_far, per_day // 2, axis=0))
