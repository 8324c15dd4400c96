"""The windows in which a limit may be passed, each with its chance, power and energy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loadprism.forecasting.limits import chances_of_passing
from loadprism.forecasting.trajectories import Joint, Sampled
from loadprism.network.arrays import Floats
from loadprism.network.grid import Grid
from loadprism.network.ratings import DIRECTIONS, monthly_limits
from loadprism.network.site import Site
from loadprism.prepare.series import spans_of

QUANTILE = 0.95
"""Of a window's excess and energy, unless the user chooses another."""
LEAST_CHANCE = 0.05
"""Of a window that is listed."""
EDGE_CHANCE = 0.02
"""A window holds the periods with at least this chance, and any hour between two of them."""


class Breach(NamedTuple):
    direction: str
    start: int
    stop: int
    limit_mw: float
    probability: float
    excess_mw: float
    energy_mwh: float


def limits_on(grid: Grid, site: Site, apparent: bool) -> Floats:
    """(`DIRECTIONS`, periods) in MW, by the local month; NaN where there is none."""
    months = grid.times.tz_convert(site.timezone).month.to_numpy() - 1
    return monthly_limits(site, apparent=apparent)[:, months]


def breaches_of(
    forecast: Joint | Sampled, limits_mw: Floats, quantile: float = QUANTILE
) -> Iterator[Breach]:
    """Windows of import, and then of export. One ends where its limit changes."""
    chances, per_hour = chances_of_passing(forecast.quantiles_mw, limits_mw), forecast.grid.per_hour
    least = min(LEAST_CHANCE, 1 - quantile)
    for (direction, sign), limit_mw, chance in zip(
        DIRECTIONS.items(), limits_mw, chances, strict=True
    ):
        is_near = chance >= EDGE_CHANCE * least / LEAST_CHANCE
        for start, stop in zip(*spans_of(~is_near), strict=True):
            is_near[start:stop] = start > 0 and stop < len(chance) and stop - start <= per_hour
        periods = np.flatnonzero(is_near & ~np.isnan(limit_mw))
        if not len(periods):
            continue
        excess_mw = np.maximum(sign * forecast.at(periods) - limit_mw[periods, None], 0)
        opens = (np.diff(periods) > 1) | (np.diff(limit_mw[periods]) != 0)
        firsts = np.flatnonzero(np.append(True, opens))
        worst_mw, total_mw = (f.reduceat(excess_mw, firsts) for f in (np.maximum, np.add))
        starts, stops = periods[firsts], periods[np.append(firsts[1:], len(periods)) - 1] + 1
        probability = np.maximum(
            (worst_mw > 0).mean(axis=1), np.maximum.reduceat(chance[periods], firsts)
        )
        sizes = np.quantile([worst_mw, total_mw / per_hour], quantile, axis=2)
        for row in zip(starts, stops, limit_mw[starts], probability, *sizes, strict=True):
            if (breach := Breach(direction, *(value.item() for value in row))).probability > least:
                yield breach
