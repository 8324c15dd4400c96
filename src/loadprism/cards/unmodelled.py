"""Plant that the model lacks but the residuals plainly show, and the lines that it bends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.cards.line import Line
from loadprism.cards.sizing import SIZING
from loadprism.convex.fit import Fit
from loadprism.convex.split import Split
from loadprism.devices.quantity import ENERGY
from loadprism.devices.solar import USUAL_LOAD_FACTOR, Solar
from loadprism.devices.wind import Wind
from loadprism.network.arrays import Floats
from loadprism.network.units import power_words
from loadprism.prepare.flags import Flag
from loadprism.prepare.series import SD_PER_MAD, distinct, shifted

# Set on a real battery and wind farm hidden in real demand, against 183 real substations.
_LOW_SUN, _LEAST_POINTS = 0.1, 8.0
_JUMP_SIGMAS, _SOME_DAYS, _MANY_DAYS, _MOST_DAYS = 6.0, 0.04, 0.1, 0.25
_FLEETING, _LASTING = 0.15, 0.6
"""Of the residual's correlation with itself three hours later."""
_LOPSIDED, _LEAST_WIND_POINTS = 1.4, 15.0
_AT_FLOOR_POINTS, _AT_FLOOR_SHARE = 0.3, 0.03
_BENT_SHARE, _BENT_PEAK_SHARE = 0.25, 0.5
"""Of the plant's size: how far it may move a device's line, and a planning figure."""


class Unmodelled(NamedTuple):
    note: str
    size_mw: float
    only_solar: bool = False


def unmodelled(split: Split, fit: Fit) -> Iterator[Unmodelled]:
    """Dark hours are searched, since by day the weather's error hides all else."""
    conditions, per_hour = fit.conditions, fit.conditions.grid.per_hour
    residual = np.where(conditions.sun.up < _LOW_SUN, fit.residual, np.nan)
    jumps = np.abs(residual - shifted(residual, per_hour))
    if np.isfinite(jumps).sum() < 30 * conditions.grid.per_day:
        return
    is_jump = jumps > max(_JUMP_SIGMAS * SD_PER_MAD * np.nanmedian(jumps), _LEAST_POINTS)
    day = conditions.calendar.day
    jumpy = len(distinct(day[is_jump])) / len(distinct(day[fit.design.rows]))
    below, above = np.diff(np.nanquantile(residual, [0.01, 0.5, 0.99]))
    lasts = pd.Series(residual).corr(pd.Series(shifted(residual, 3 * per_hour)))
    is_lopsided, size_mw = below > _LOPSIDED * above, max(below, above) * fit.point_mw
    least_days = _SOME_DAYS if lasts < _FLEETING else _MANY_DAYS if is_lopsided else _MOST_DAYS
    if jumpy > least_days and size_mw > _LEAST_POINTS * fit.point_mw:
        yield Unmodelled(
            f"something switches by about {power_words(np.median(jumps[is_jump]) * fit.point_mw)} "
            "on "
            f"{jumpy:.0%} of days, as an unmetered battery, engine or large process does. If it "
            "has a meter, list it as behind this site.",
            size_mw,
        )
    elif (
        is_lopsided
        and lasts > _LASTING
        and below > _LEAST_WIND_POINTS
        and Wind() not in split.sought
    ):
        yield Unmodelled(
            f"load falls by up to {power_words((below + above) * fit.point_mw)} for hours or "
            "days, as "
            "with wind turbines. Give wind speed for all the readings.",
            size_mw,
        )
    yield from _export_cap(split, fit)


def _export_cap(split: Split, fit: Fit) -> Iterator[Unmodelled]:
    """Solar that is turned down to hold the meter at a floor is larger than it looks."""
    kept = np.isin(split.flags, (Flag.OK, Flag.FALSE_ZERO, Flag.STUCK))
    by_day_mw = split.observed_mw[kept & (fit.conditions.sun.up > _LOW_SUN)]
    if fit.size_of(Solar()) < _LEAST_POINTS or not len(by_day_mw):
        return
    floor_mw = np.quantile(by_day_mw, _AT_FLOOR_SHARE / 3)
    share = np.mean(np.abs(by_day_mw - floor_mw) < _AT_FLOOR_POINTS * fit.point_mw)
    if share > _AT_FLOOR_SHARE:
        yield Unmodelled(
            f"the meter rests on {floor_mw:z.2g} MW for {share:.0%} of daylight, as under an "
            "export limit. Solar is what was delivered, and more may be installed.",
            2 * fit.size_of(Solar()) * fit.point_mw,
            only_solar=True,
        )


def bent(line: Line, plant: Unmodelled) -> Line:
    """The line with the plant's note, and a wider range."""
    quantity = line.quantity
    if line.status == "withheld" or (plant.only_solar and quantity not in Solar.quantities):
        return line
    is_planning = quantity in SIZING
    more_mw = plant.size_mw * (_BENT_PEAK_SHARE if is_planning else _BENT_SHARE)
    more_mw *= USUAL_LOAD_FACTOR if quantity.unit == ENERGY else 1
    sides_mw: Floats = np.hypot([line.estimate - line.low, line.high - line.estimate], more_mw)
    low = line.low if plant.only_solar else line.estimate - sides_mw[0]
    return replace(
        line,
        low=low if is_planning else float(np.maximum(low, min(line.low, 0))),
        high=line.estimate + sides_mw[1],
        status="weak" if line.status == "precise" else line.status,
        note=f"{line.note} Unmodelled: {plant.note}",
    )
