"""Past demand, as the site would have drawn it with the customers that it now feeds."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.network.arrays import Floats
from loadprism.prepare.series import group_means

_COMPARED_DAYS = 28
_SHAPE_SHOWN = 0.5
"""On `wpd`, added customers showed 0.4 to 1 of the site's shape, a steady load under 0.25."""


class Standing(NamedTuple):
    """A period's demand is now `scale` times what it was, and `offset_mw` more."""

    scale: Floats
    offset_mw: Floats


def standing_of(split: Split, fit: Fit, demand_mw: Floats) -> Standing:
    """Each lasting transfer changes the time before it as it changed the weeks around it.

    Customers bring their winters with them, and a steady load does not. How far the change follows
    the site's own daily shape tells which it was.
    """
    grid, slot = fit.conditions.grid, fit.conditions.slot
    rows = np.arange(grid.size)
    scale, offset_mw = np.ones(grid.size), np.zeros(grid.size)
    steps_mw, reach = fit.power("steps") * fit.point_mw, _COMPARED_DAYS * grid.per_day
    unexplained_mw = fit.residual * fit.point_mw + steps_mw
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
        is_known, share = ~np.isnan(level_mw), 0.0
        if is_known.sum() > 2 and level_mw[is_known].mean() > 0:
            level, change = level_mw[is_known], change_mw[is_known]
            slope = np.cov(level, change)[0, 1] / (level.var(ddof=1) + 1e-12)
            whole = change.mean() / level.mean()
            share = float(np.clip(slope / _SHAPE_SHOWN, min(whole, 0), max(whole, 0)))
        scale[:at] *= 1 + share
        offset_mw[:at] *= 1 + share
        offset_mw[:at] += (change_mw - share * np.nan_to_num(level_mw))[slot[:at]]
    return Standing(scale, offset_mw)
