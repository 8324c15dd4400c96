"""A site's limits in each month, from its row of `sites` and its rows of `limits`."""

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.site import Rating, Site

DIRECTIONS = {"import": 1, "export": -1}
"""Each with the sign of its power."""
POWER_FACTOR = 0.95
"""Turns MVA into MW unless the user gives another: the usual planning figure at a primary."""


def monthly_limits(site: Site, *, apparent: bool = False, both_ways: bool = True) -> Floats:
    """(`DIRECTIONS`, months from January) in MW; NaN where there is none.

    The lowest rating of a month binds, and `sites` fills what `limits` leaves open. An `apparent`
    meter reads MVA already. With `both_ways`, `limit_mw` also serves as a missing export limit.
    """
    row = Rating(import_mw=site.limit_mw, export_mw=site.export_limit_mw, mva=site.limit_mva)
    own, seasonal = _lowest((row,), apparent), _lowest(site.ratings or (), apparent)
    if both_ways and site.export_limit_mw is None:
        own[1] = own[0]
    return np.where(np.isnan(seasonal), own, seasonal)


def has_limits(site: Site) -> bool:
    return not np.isnan(monthly_limits(site)).all()


def _lowest(ratings: tuple[Rating, ...], apparent: bool) -> Floats:
    limits_mw = np.full((len(DIRECTIONS), 12), np.nan)
    for rating in ratings:
        *given_mw, mva = np.array([rating.import_mw, rating.export_mw, rating.mva], float)
        thermal_mw = mva * (1 if apparent else rating.power_factor or POWER_FACTOR)
        months = np.subtract(rating.months, 1)
        limits_mw[:, months] = np.fmin(limits_mw[:, months], np.fmin(given_mw, thermal_mw)[:, None])
    return limits_mw
