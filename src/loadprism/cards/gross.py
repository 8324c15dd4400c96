"""Past demand with generation removed: the model's, with the scatter that is demand's own."""

from collections.abc import Mapping

import numpy as np

from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.convex.spread import spread_by_sun
from loadprism.devices import DEVICES, demand_of, generation_of, net_of
from loadprism.network.arrays import Floats
from loadprism.prepare.flags import NORMAL_RUNNING
from loadprism.prepare.series import SD_PER_MAD, shifted

_LEAST_DEMAND_ERROR = 0.03  # as a share of demand
_MOST_SIGMAS = 5.0  # a larger residual is more likely a fault that no flag caught than a peak
_MOST_SIGMAS_OF_GENERATION = 2.5  # its errors have long tails, and demand's are hidden in them
_BORROWED_SHARE = 0.5  # so that a reading, and not a guess, is nearly always the peak
_IDLE_SHARE, _MOST_OVER_IDLE = 0.1, 1.5
"""Demand's scatter is seen when generation is lowest, and may be this much wider at other times."""


def read_mw(split: Split) -> Floats:
    """The readings of normal running."""
    return np.where(np.isin(split.flags, NORMAL_RUNNING), split.observed_mw, np.nan)


def generation_error_mw(fit: Fit) -> Floats:
    """The standard deviation of the hidden generation in each period."""
    errors = (d.error(fit.conditions) * max(fit.size_of(d), 0.0) * fit.point_mw for d in DEVICES)
    return np.asarray(np.sqrt(sum((e**2 for e in errors), np.zeros(fit.conditions.grid.size))))


def gross_mw(split: Split, fit: Fit, parts_mw: Mapping[str, Floats]) -> Floats:
    """`parts_mw` has any metered generators too. NaN where nothing is known."""
    conditions, rows, read = fit.conditions, fit.design.rows, read_mw(split)
    modelled = demand_of(parts_mw)
    residual = np.where(rows, read - net_of(parts_mw), np.nan)
    sd = spread_by_sun(residual, conditions)
    generated = generation_of(parts_mw) - split.metered_mw
    idle = rows & (generated <= np.quantile(generated[rows], _IDLE_SHARE) + 1e-9)
    own = np.sqrt(np.maximum(sd**2 - generation_error_mw(fit) ** 2, 0))
    if generated[rows].std() > np.nanstd(residual):
        own = np.minimum(own, _MOST_OVER_IDLE * SD_PER_MAD * np.median(np.abs(residual[idle])))
    share = np.minimum(np.maximum(own, _LEAST_DEMAND_ERROR * np.abs(modelled)) / sd, 1)
    most = _MOST_SIGMAS_OF_GENERATION + (_MOST_SIGMAS - _MOST_SIGMAS_OF_GENERATION) * share**2
    residual = share * np.clip(residual, -most * sd, most * sd)
    # A period that was left out borrows some scatter from four weeks before.
    borrowed = _BORROWED_SHARE * shifted(residual, 28 * conditions.grid.per_day)
    demand = modelled + np.where(np.isnan(residual), borrowed, residual)
    demand[~fit.layout.spans(conditions.grid)] = np.nan
    # Whatever the model says, no less was drawn than came in through the meters.
    return np.asarray(np.fmax(demand, read + np.nan_to_num(split.metered_mw)))
