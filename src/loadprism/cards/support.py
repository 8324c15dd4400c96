"""Why a site's data cannot fix a quantity."""

import numpy as np

from loadprism.cards.seasons import WINTER, in_season
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.network.grid import DAY_S, YEAR_DAYS
from loadprism.prepare.flags import Flag
from loadprism.prepare.readings import LEAST_DAYS
from loadprism.prepare.series import trailing_mean

_COLD_C = 13.5
_LEAST_COLD_DAYS = 20
_LEAST_WINTER_DAYS = 30


def why_nothing(split: Split) -> str | None:
    """The reason to withhold the whole card, if there is one."""
    read = split.observed_mw[~np.isnan(split.observed_mw)]
    if np.ptp(read) == 0 or (split.flags == Flag.STUCK).sum() > 0.9 * len(read):
        return "The readings are constant, so there is nothing to split."
    days = split.rows.sum() / split.history.grid.per_day
    if days >= LEAST_DAYS:
        return None
    left_out = np.bincount(split.flags[split.flags > Flag.MISSING], minlength=1)
    cause = f" Most of the rest are flagged {Flag(int(left_out.argmax())).name.lower()}."
    return f"Only {int(days)} days of readings can be used, and {LEAST_DAYS} are needed." + (
        cause if left_out.sum() > 0.1 * len(read) else ""
    )


def why_no_heating(fit: Fit) -> str | None:
    if "heating" not in fit.design.columns:
        return "The weather has no temperature for these readings."
    conditions, rows = fit.conditions, fit.design.rows
    per_day = conditions.grid.per_day
    is_cold = trailing_mean(conditions.temperature_c, per_day) < _COLD_C
    if (rows & is_cold).sum() < _LEAST_COLD_DAYS * per_day:
        return f"Too little cold weather: under {_LEAST_COLD_DAYS} days were below {_COLD_C} °C."
    return why_no_winter(fit)


def why_no_band(fit: Fit, band: int) -> str | None:
    """Some meters are read for only part of the day."""
    design = fit.design
    days = len(np.unique(fit.conditions.calendar.day[design.rows & (design.band == band)]))
    return f"This part of the day was read on only {days} days." if days < LEAST_DAYS / 2 else None


def why_no_winter(fit: Fit) -> str | None:
    conditions = fit.conditions
    winter = in_season(conditions.calendar.month, WINTER, conditions.site.latitude)
    if (fit.design.rows & winter).sum() < _LEAST_WINTER_DAYS * conditions.grid.per_day:
        return (
            f"Too little cold weather: the readings hold under {_LEAST_WINTER_DAYS} days of winter."
        )
    return None


def why_no_solar(fit: Fit) -> str | None:
    if "pv" not in fit.design.columns:
        return "The weather has neither irradiance nor cloud cover for these readings."
    return None


def part_year(fit: Fit) -> str:
    """A warning for a mean over less than a year."""
    days = (fit.layout.cut_s - fit.layout.start_s) / DAY_S
    return f"The mean of {days:.0f} days, not of a whole year." if days < YEAR_DAYS - 15 else ""
