"""How far the stamps of power and of irradiance are from the sun's time. Late is positive."""

from itertools import pairwise

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.errors import InputError
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.flags import Finding
from loadprism.prepare.meter_changes import dates_of
from loadprism.prepare.series import group_means, shifted, spans_of
from loadprism.prepare.trace import by_day

_NOTED_MIN = 40
"""More than a mix-up of a half-hour's start and end, and less than an hour's error can seem."""
_REFUSED_MIN = 100
_SPOILT_MIN = 80
"""For demand, which lags the dark by up to 45 minutes more in some places than in others."""
_LONGEST_LAG_H = 12
_CLEAR_Z = 6.0
"""Chance gave at most 4.9 at 200 real substations, and nine in ten of them pass this."""
_OUTLIER_SDS = 2.5
_LEAST_DAYS, _WHOLE_YEAR_DAYS = 90, 330
_BORNE_OUT_MIN = 180
"""True lags came within 2 hours of the readings' unsteady hours, and feigned ones over 3.5 away."""
_FIRST_LIGHT = 0.03
_DUSK_LAG_MIN = 15
"""How long after the fall of darkness the load of substations with true stamps follows."""
_WINDOW_WEEKS, _MOST_MISFIT = 2, 0.25
"""A shift must leave at most this share of the difference between two fortnights' profiles."""
_POWER_REMEDY = "the site's longitude, --timezone and --stamp"


def check_sunlight(conditions: Conditions, power_mw: Floats) -> tuple[str, ...]:
    """Note irradiance or a solar farm whose stamps are off the sun, and refuse those far off."""
    lights = {
        "Irradiance": conditions.weather.get("ghi_w_m2"),
        "Power": power_mw if conditions.site.kind == "solar" else None,
    }
    notes = []
    for what, light in lights.items():
        if (
            light is not None
            and abs(late_min := daylight_offset_min(light, conditions)) > _NOTED_MIN
        ):
            weather = "the site's longitude, --weather-timezone and --weather-stamp"
            notes.append(_worded(what, late_min, _POWER_REMEDY if what == "Power" else weather))
            if abs(late_min) > _REFUSED_MIN:
                raise InputError(f"Site {conditions.site.name!r}: {notes[-1]}")
    return tuple(notes)


def demand_clock(conditions: Conditions, power_mw: Floats) -> tuple[Finding | None, bool]:
    """What is wrong with a substation's stamps, and whether that spoils a fit to the weather."""
    late_min = dusk_offset_min(power_mw, conditions) if conditions.site.kind == "substation" else 0
    if not abs(late_min) > _NOTED_MIN:
        return None, False
    return Finding("clock_offset", _worded("Power", late_min, _POWER_REMEDY)), abs(
        late_min
    ) > _SPOILT_MIN


def _worded(what: str, late_min: float, remedy: str) -> str:
    hours = round(abs(late_min) / 60)
    return (
        f"{what} is stamped about {hours} hour{'s' * (hours > 1)} "
        f"{'late' if late_min > 0 else 'early'} against the sun (measured offset "
        f"{late_min:+.0f} minutes). Check {remedy}."
    )


def shifted_stretches(conditions: Conditions, power_mw: Floats) -> tuple[Mask, list[Finding]]:
    """The periods in which the meter's clock was over an hour from where it should be."""
    grid, day = conditions.grid, conditions.calendar.day - conditions.calendar.day.min()
    days = np.full((day.max() + 1, grid.per_day), np.nan)
    days[day, conditions.slot] = power_mw
    shifts = _shifts(days) if conditions.site.kind in ("substation", "solar") else {}
    edges = np.searchsorted(day, [0, *shifts, len(days)])
    late = (np.cumsum([0, *shifts.values()]) + grid.per_day // 2) % grid.per_day - grid.per_day // 2
    late_min = np.repeat(late * grid.step_s / 60, np.diff(edges))
    if not late.any():
        return np.zeros(grid.size, bool), []
    # The sun says where the longest stretch stands; failing that, it is taken to be right.
    usual = (
        late_min
        == np.bincount(late + grid.per_day, np.diff(edges)).argmax() * grid.step_s / 60 - 1440
    )
    measure = daylight_offset_min if conditions.site.kind == "solar" else dusk_offset_min
    offset_min = np.nan_to_num(measure(np.where(usual, power_mw, np.nan), conditions))
    late_min += offset_min - late_min[usual][0]
    late_min -= late_min[np.abs(late_min).argmin()]
    wrong, findings = np.zeros(grid.size, bool), []
    for start, stop in pairwise(edges):
        if stop > start and abs(hours := late_min[start] / 60) > 1:
            wrong[max(start - grid.per_day, 0) : stop + grid.per_day] = True
            text = (
                f"The meter's clock is about {abs(hours):g} hours "
                f"{'late' if hours > 0 else 'early'} "
                f"{dates_of(grid, int(start), int(stop))}, so those "
                "readings are not used. Correct their stamps."
            )
            findings.append(Finding("meter_change", text))
    return wrong, findings


def _shifts(days: Floats) -> dict[int, int]:
    """The days from which the daily profile is the earlier one, so many periods later."""
    per_day = days.shape[1]
    ramps = days - np.roll(days, max(per_day // 24, 1), axis=1)
    shapes = np.nan_to_num(ramps / np.maximum(np.abs(ramps).mean(axis=1, keepdims=True), 1e-12))
    known = np.flatnonzero(shapes.any(axis=1))
    shapes, window = shapes[known].clip(-4, 4), 7 * _WINDOW_WEEKS
    if len(known) < 2 * window:
        return {}
    totals = np.cumulative_sum(shapes, axis=0, include_initial=True)
    at = np.arange(7, len(known) - 2, 2)
    sides = (
        totals[at] - totals[(at - window).clip(0)],
        totals[(at + window).clip(0, len(known))] - totals[at],
    )
    before, after = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sides)
    alike = np.fft.irfft(np.fft.rfft(after) * np.fft.rfft(before).conj(), per_day)
    lags = np.abs((np.arange(per_day) + per_day // 2) % per_day - per_day // 2)
    unmoved = alike[:, lags <= per_day // 24].max(axis=1)
    misfit = (1 - alike.max(axis=1)) / np.maximum(1 - unmoved, 1e-9)
    shifts = {}
    for start, stop in zip(*spans_of((misfit < 2 * _MOST_MISFIT) & (unmoved < 0.9)), strict=True):
        best = start + misfit[start:stop].argmin()
        if misfit[best] < _MOST_MISFIT:
            lag, near = int(alike[best].argmax()), slice(max(at[best] - 7, 0), at[best] + 7)
            gain = np.cumsum(shapes[near] @ (np.roll(before[best], lag) - before[best]))
            shifts[int(known[near][min(int(gain.argmin()) + 1, len(gain) - 1)])] = lag
    return shifts


def daylight_offset_min(light: Floats, conditions: Conditions) -> float:
    """The middle of the lit hours, after solar noon; NaN without three whole days.

    Any light counts in full, so neither morning cloud nor the way that panels face moves it.
    """
    grid = conditions.grid
    whole = ~np.isnan(by_day(light, grid.per_day)).any(axis=1)
    rows = np.flatnonzero(np.repeat(whole, grid.per_day))
    if len(rows) < 3 * grid.per_day or (peak := light[rows].max()) <= 0:
        return np.nan
    return middle_min(np.clip(light[rows] / (_FIRST_LIGHT * peak), 0, 1), rows, conditions, 0.2)


def middle_min(lit: Floats, rows: Ints, conditions: Conditions, least: float) -> float:
    """The weights' mean time after solar noon; NaN unless the `least` share leans that way."""
    sun = conditions.sun
    latitude = np.radians(conditions.site.latitude)
    towards_noon = sun.up * np.cos(latitude) - sun.north * np.sin(latitude)
    west, noon = -lit @ sun.east[rows], lit @ towards_noon[rows]
    if np.hypot(west, noon) <= least * lit.sum():
        return np.nan  # The midnight sun, or a series with no nights, has no middle.
    return float(np.degrees(np.arctan2(west, noon)) * 4)


def dusk_offset_min(power_mw: Floats, conditions: Conditions) -> float:
    """The lag at which load best follows the dark; NaN unless it clearly does.

    Dawn and dusk move through the clock with the seasons, and habits do not. So once each time
    of day's usual change is taken out, what is left follows lighting and solar.
    """
    grid, calendar, sun = conditions.grid, conditions.calendar, conditions.sun
    reach = _LONGEST_LAG_H * grid.per_hour
    if (days := np.count_nonzero(~np.isnan(power_mw)) / grid.per_day) < _LEAST_DAYS:
        return np.nan
    if np.isnan(group_means(power_mw, conditions.slot)).any():
        return np.nan  # lags that fall in the hours never read would be passed over
    # Timers that ignore summer time keep different habits on each side of a clock change.
    ahead = (calendar.minute - grid.seconds // 60) % 1440
    slot = conditions.slot + grid.per_day * (ahead != ahead[0])
    load = _unusual_change(power_mw, slot)
    dark = _unusual_change(np.clip((0.2 - sun.up) / 0.3, 0, 1), slot)[reach:-reach]
    if not (load.any() and dark.any()):
        return np.nan
    load /= np.sqrt(group_means(load**2, slot))[slot] + 0.3 * load.std()
    load = load.clip(-_OUTLIER_SDS * load.std(), _OUTLIER_SDS * load.std())
    z = np.correlate(load, dark) / (np.linalg.norm(dark) * load.std())
    best = _likelier_peak(z, power_mw, conditions)
    if z[best] < _CLEAR_Z:
        return np.nan
    before, peak, after = z.take([best - 1, best, best + 1], mode="clip")
    lag = best - reach + np.clip(0.5 * (before - after) / (before - 2 * peak + after), -0.5, 0.5)
    late_min = float(lag * grid.step_s / 60 - _DUSK_LAG_MIN)
    # Over part of a year, storage heaters wind down just as steadily as dusk moves.
    if abs(late_min) > _SPOILT_MIN and days < _WHOLE_YEAR_DAYS:
        apart_min = (late_min - _unsteady_middle_min(power_mw, conditions) + 720) % 1440 - 720
        return late_min if abs(apart_min) < _BORNE_OUT_MIN else np.nan
    return late_min


def _unsteady_middle_min(power_mw: Floats, conditions: Conditions) -> float:
    """The middle of the hours that change most from day to day, after solar noon."""
    scatter = np.abs(power_mw - shifted(power_mw, conditions.grid.per_day))
    rows = np.flatnonzero(~np.isnan(scatter))
    return middle_min(scatter[rows].clip(0, 5 * scatter[rows].mean()), rows, conditions, 0.1)


def _likelier_peak(z: Floats, power_mw: Floats, conditions: Conditions) -> int:
    """The best lag, unless the hours in which the readings are least steady say otherwise.

    Timers can feign any lag, and each has a twin half a day away, because dawn mirrors dusk. But
    cloud and people unsettle the day and not the night, and solar does so about noon.
    """
    best, middle, grid = int(z.argmax()), len(z) // 2, conditions.grid
    if abs(best - middle) <= grid.per_hour:
        return best
    noon_min = _unsteady_middle_min(power_mw, conditions)
    has_rival = abs(best - middle) > 3 * grid.per_hour and z[middle] > z[best] / 2
    if abs(noon_min) < _NOTED_MIN or (has_rival and abs(best - middle) < 10 * grid.per_hour):
        return middle
    if abs(best - middle) <= grid.per_day // 4:
        return best
    around = best - np.sign(best - middle) * grid.per_day // 2 + np.arange(-1, 2) * grid.per_hour
    twin = int(around[z[around].argmax()])
    is_daytime = np.cos(2 * np.pi * ((best - middle) / grid.per_day - (noon_min - 60) / 1440)) > 0
    return best if is_daytime or (np.isnan(noon_min) and z[best] > 1.5 * z[twin]) else twin


def _unusual_change(values: Floats, slot: Ints) -> Floats:
    change = np.diff(values, prepend=np.nan)
    return np.nan_to_num(change - group_means(change, slot)[slot])
