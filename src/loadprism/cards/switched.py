"""Past demand, as the site would have drawn it with the customers that it now feeds."""

from itertools import pairwise

import numpy as np
import pandas as pd

from loadprism.cards.gross import generation_error_mw
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.network.arrays import Floats
from loadprism.prepare.flags import Flag
from loadprism.prepare.series import group_means

_COMPARED_DAYS = 28
_SHAPE_SHOWN = 0.5
"""On `wpd`, added customers showed 0.4 to 1 of the site's shape, a steady load under 0.25."""
_MOST_GENERATION_ERROR = 0.15  # as a share of demand
_LATELY_DAYS, _LEAST_RISE = 56, 0.15
"""A year's growth at real sites is less, but for those whose customers changed."""


def as_switched(split: Split, fit: Fit, demand_mw: Floats, scaled: bool = False) -> Floats:
    """Each lasting transfer changes the time before it as it changed the weeks around it.

    Customers bring their winters with them, and a steady load does not. How far the change follows
    the site's own daily shape tells which it was, unless every rise is taken as `scaled`.
    """
    grid, slot = fit.conditions.grid, fit.conditions.slot
    rows = np.arange(grid.size)
    scale, offset_mw = np.ones(grid.size), np.zeros(grid.size)
    steps_mw, reach = fit.power("steps") * fit.point_mw, _COMPARED_DAYS * grid.per_day
    unexplained_mw = fit.residual * fit.point_mw + steps_mw
    error_mw = generation_error_mw(fit)
    switches = [0, *(t.start for t in split.transfers if t.stop is None), grid.size]

    def profile(power_mw: Floats, start: int, stop: int) -> Floats:
        return group_means(np.where((rows >= start) & (rows < stop), power_mw, np.nan), slot)

    for (earlier, at), (_, later) in pairwise(pairwise(switches)):
        first, last = max(at - reach, earlier), min(at + reach, later)
        change_mw = profile(unexplained_mw, at, last) - profile(unexplained_mw, first, at)
        # Across a long gap, the fit's own step has to serve.
        fitted_mw = profile(steps_mw, at, later) - profile(steps_mw, earlier, at)
        change_mw = np.nan_to_num(np.where(np.isnan(change_mw), fitted_mw, change_mw))
        level_mw = profile(demand_mw, first, at)
        is_known, share = profile(error_mw, first, at) < _MOST_GENERATION_ERROR * level_mw, 0.0
        if is_known.sum() > 2 and level_mw[is_known].mean() > 0:
            level, change = level_mw[is_known], change_mw[is_known]
            slope = np.cov(level, change)[0, 1] / (level.var(ddof=1) + 1e-12)
            whole = change.mean() / level.mean()
            share = float(np.clip(slope / _SHAPE_SHOWN, min(whole, 0), max(whole, 0)))
            share = max(share, whole) if scaled else share
        scale[:at] *= 1 + share
        offset_mw[:at] *= 1 + share
        offset_mw[:at] += (change_mw - share * np.nan_to_num(level_mw))[slot[:at]]
    return scale * demand_mw + offset_mw


def unexplained_rise(split: Split, fit: Fit, added_mw: Floats) -> tuple[int, float]:
    """The period since which demand has been far above that of a year before, and by what share.

    This catches a lasting transfer that was missed, or taken for one that ends. `added_mw` is what
    the known ones add to each period.
    """
    conditions, flowed = fit.conditions, split.rows | (split.flags == Flag.TRANSFER)
    usual_mw = (fit.fitted - fit.power("drift")) * fit.point_mw + added_mw
    above_mw = split.observed_mw + split.metered_mw + added_mw - usual_mw
    day, dark = conditions.calendar.day - conditions.calendar.day[0], conditions.sun.up < 0
    above, usual = (
        pd.Series(group_means(np.where(flowed & dark, mw, np.nan), day))
        for mw in (above_mw, usual_mw)
    )
    before = above.rolling(_LATELY_DAYS, _LATELY_DAYS // 4, center=True).median().shift(364)
    demand = (usual + before).rolling(7, 1).mean()
    rises = ((above - before) / demand.where(demand > 0)).dropna()
    rises = rises[rises.index > day[-1] - 364 - _LATELY_DAYS]
    lately = rises[rises.index > day[-1] - _LATELY_DAYS]
    if 2 * len(lately) < _LATELY_DAYS or (now := float(lately.median())) < _LEAST_RISE:
        return 0, 0.0
    since = int(
        np.cumulative_sum(np.sign(rises.to_numpy() - now / 2), include_initial=True).argmin()
    )
    earlier = rises.iloc[:since].median() if since else now * (len(rises) > 364)
    if since >= len(rises) or now - earlier < _LEAST_RISE:
        return 0, 0.0
    return int(np.searchsorted(day, rises.index[since])), (1 + now) / (1 + max(earlier, 0)) - 1
