"""How far the stamps of power and of irradiance are from the sun's time. Late is positive."""

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.readings import LEAST_DAYS
from loadprism.prepare.series import group_means
from loadprism.prepare.trace import by_day

_NOTED_MIN = 40
"""More than a mix-up of a half-hour's start and end, and less than an hour's error can seem."""

_REFUSED_MIN = 100
_LONGEST_LAG_H = 4
_CLEAR_Z = 7.0
_FIRST_LIGHT = 0.03
_DUSK_LAG_MIN = 15
"""How long after the fall of darkness the load of substations with true stamps follows."""


def check_clock(conditions: Conditions, usable_mw: Floats) -> tuple[str, ...]:
    """Note stamps that are off the sun, and refuse those that surely spoil a fit of solar.

    `usable_mw` is as metered: import at a substation, output at a generator.
    """
    site, notes = conditions.site, []
    light = conditions.weather.get("ghi_w_m2")
    if light is not None and abs(late_min := daylight_offset_min(light, conditions)) > _NOTED_MIN:
        remedy = "the site's longitude, --weather-timezone and --weather-stamp"
        notes.append(_verdict(site.name, "Irradiance", late_min, remedy, sure=True))
    late_min = np.nan
    if site.kind == "solar":
        late_min = daylight_offset_min(usable_mw, conditions)
    elif site.kind == "substation":
        late_min = dusk_offset_min(usable_mw, conditions)
    if abs(late_min) > _NOTED_MIN:
        remedy = "the site's longitude, --timezone and --stamp"
        notes.append(_verdict(site.name, "Power", late_min, remedy, sure=site.kind == "solar"))
    return tuple(notes)


def _verdict(name: str, what: str, late_min: float, remedy: str, *, sure: bool) -> str:
    hours = round(abs(late_min) / 60)
    finding = (
        f"{what} is stamped about {hours} hour{'s' * (hours > 1)} "
        f"{'late' if late_min > 0 else 'early'} against the sun (measured offset "
        f"{late_min:+.0f} minutes). Check {remedy}."
    )
    if sure and abs(late_min) > _REFUSED_MIN:
        raise InputError(f"Site {name!r}: {finding}")
    return finding


def daylight_offset_min(light: Floats, conditions: Conditions) -> float:
    """The middle of the lit hours, after solar noon; NaN without three whole days.

    Any light counts in full, so neither morning cloud nor the way that panels face moves it.
    """
    grid, sun = conditions.grid, conditions.sun
    whole = ~np.isnan(by_day(light, grid.per_day)).any(axis=1)
    rows = np.flatnonzero(np.repeat(whole, grid.per_day))
    if len(rows) < 3 * grid.per_day or (peak := light[rows].max()) <= 0:
        return np.nan
    lit = np.clip(light[rows] / (_FIRST_LIGHT * peak), 0, 1)
    latitude = np.radians(conditions.site.latitude)
    towards_noon = sun.up * np.cos(latitude) - sun.north * np.sin(latitude)
    west, noon = -lit @ sun.east[rows], lit @ towards_noon[rows]
    if np.hypot(west, noon) < 0.2 * lit.sum():
        return np.nan  # The midnight sun, or a series with no nights, has no middle.
    return float(np.degrees(np.arctan2(west, noon)) * 4)


def dusk_offset_min(power_mw: Floats, conditions: Conditions) -> float:
    """The lag at which load best follows the dark; NaN unless it clearly does.

    Dawn and dusk move through the clock with the seasons, and habits do not. So once each time
    of day's usual change is taken out, what is left follows lighting and solar.
    """
    grid, calendar, sun = conditions.grid, conditions.calendar, conditions.sun
    reach = _LONGEST_LAG_H * grid.per_hour
    if grid.size < LEAST_DAYS * grid.per_day:
        return np.nan
    # Timers that ignore summer time keep different habits on each side of a clock change.
    ahead = (calendar.minute - grid.seconds // 60) % 1440
    slot = conditions.slot + grid.per_day * (ahead != ahead[0])
    load = _unusual_change(power_mw, slot)
    dark = _unusual_change(np.clip((0.2 - sun.up) / 0.3, 0, 1), slot)[reach:-reach]
    if not (load.any() and dark.any()):
        return np.nan
    load /= np.sqrt(group_means(load**2, slot))[slot] + 0.3 * load.std()
    z = np.correlate(load, dark) / (np.linalg.norm(dark) * load.std())
    best = int(z.argmax())
    if z[best] < _CLEAR_Z or best in (0, 2 * reach):
        return np.nan
    before, peak, after = z[best - 1 : best + 2]
    lag = best - reach + 0.5 * (before - after) / (before - 2 * peak + after)
    return float(lag * grid.step_s / 60 - _DUSK_LAG_MIN)


def _unusual_change(values: Floats, slot: Ints) -> Floats:
    change = np.diff(values, prepend=np.nan)
    return np.nan_to_num(change - group_means(change, slot)[slot])
