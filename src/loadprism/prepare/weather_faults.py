"""Weather that cannot be true, which then counts as missing."""

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import DAY_S, HOUR_S
from loadprism.network.vocabulary import WEATHER, WIND_HEIGHTS_M
from loadprism.prepare.daylight import Daylight
from loadprism.prepare.resample import LONGEST_STEP_S
from loadprism.prepare.series import mean_of_known, spans_of, window_means, within

_OVERSHOOT = {
    "cloud_cover_pct": 5.0,
    "relative_humidity_pct": 5.0,
    "ghi_w_m2": 20.0,
    "dni_w_m2": 20.0,
    "dhi_w_m2": 20.0,
}
"""How far rounding, interpolation or a sensor's night offset takes a value out of its range."""

_RESTING_VALUES = {
    "cloud_cover_pct": (0, 100),
    "relative_humidity_pct": (100,),
    "dni_w_m2": (0,),
    "wind_direction_deg": (0, 360),
} | dict.fromkeys(WIND_HEIGHTS_M, (0,))
"""Values that true weather can hold for days: clear or overcast skies, fog, calm."""

_LONGEST_CALM_S = 7 * DAY_S
_DARK_W_M2 = 5.0
_LEAP_C, _LEAP_C_PER_HOUR = 15.0, 2.0
"""More than fronts bring in an hour; and the allowance for each further hour, as in a desert."""
_FAHRENHEIT_EXCESS_C = 15.0
"""Degrees Fahrenheit pass Celsius by this much from -21 °C up. A thaw rarely does it for weeks."""
_STALEST_S = 30 * DAY_S
"""Older observations may be of another season."""


def possible(name: str, seconds: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The stamps and values of a variable that are present and within its range."""
    variable, overshoot = WEATHER[name], _OVERSHOOT.get(name, 0.0)
    keep = (values >= variable.lowest - overshoot) & (values <= variable.highest + overshoot)
    if not keep.all():
        seconds, values = seconds[keep], values[keep]
    return seconds, values.clip(variable.lowest, variable.highest)


def believable(
    name: str, seconds: Floats, values: Floats, daylight: Daylight | None = None, run_s: int = 0
) -> tuple[Floats, Floats]:
    """The `possible` values that are neither stuck nor spikes.

    Irradiance needs `daylight`. Runs that are laid end to end, each `run_s` long, are judged apart.
    """
    wrong = _stuck(name, seconds, values, daylight, run_s)
    if WEATHER[name].is_celsius and len(values):
        wrong |= _spikes(seconds, values)
    return (seconds[~wrong], values[~wrong]) if wrong.any() else (seconds, values)


def in_fahrenheit(
    runs_c: Floats, issue_s: Ints, per_day: int, seconds: Floats, observed_c: Floats
) -> Mask:
    """The runs that are far warmer than what preceded them, both at once and for a fortnight."""
    stop = np.searchsorted(seconds, issue_s - HOUR_S, side="right")
    last_s = np.append(-np.inf, seconds)[stop]
    day_c, fortnight_c = (
        mean_of_known(runs_c[:, : days * per_day].T)
        - window_means(observed_c, np.searchsorted(seconds, last_s - days * DAY_S), stop)
        for days in (1, 14)
    )
    is_warm = (fortnight_c > _FAHRENHEIT_EXCESS_C) & ~(day_c <= _FAHRENHEIT_EXCESS_C)
    return np.asarray(is_warm & (issue_s - last_s < _STALEST_S))


def _stuck(
    name: str, seconds: Floats, values: Floats, daylight: Daylight | None, run_s: int
) -> Mask:
    repeats = values[1:] == values[:-1]
    if run_s:
        repeats &= np.diff(seconds.astype(np.int64) // run_s) == 0
    starts, lasts = spans_of(repeats)
    long = (lasts - starts > 3) & (seconds[lasts] - seconds[starts] >= DAY_S)
    starts, lasts = starts[long], lasts[long]
    level, first_s, last_s = values[starts], seconds[starts], seconds[lasts]

    true = np.isin(level, _RESTING_VALUES.get(name, ()))
    if name in WIND_HEIGHTS_M:
        true &= last_s - first_s < _LONGEST_CALM_S
    if not WEATHER[name].is_period_mean:
        # Stations that report whole degrees or eighths of cloud repeat themselves for longer.
        true |= (last_s - first_s < 2 * DAY_S) & (level == level.round())
    elif daylight and len(starts):
        true |= (level <= _DARK_W_M2) & (daylight.high_sun_s(first_s, last_s) < 3 * HOUR_S)
    return within(starts[~true], lasts[~true] + 1, len(values))


def _spikes(seconds: Floats, values: Floats) -> Mask:
    """Values that leap away faster than any front, and come back within hours or end there."""
    rise, gap_s = np.diff(values), np.diff(seconds)
    leaps = np.flatnonzero(np.abs(rise) > _LEAP_C)
    limit_c = _LEAP_C + _LEAP_C_PER_HOUR * (gap_s[leaps] / HOUR_S - 1)
    leaps = leaps[(np.abs(rise[leaps]) > limit_c) & (gap_s[leaps] <= LONGEST_STEP_S)]
    away, back = leaps[:-1], leaps[1:]
    brief = (rise[away] * rise[back] < 0) & (seconds[back] - seconds[away + 1] < LONGEST_STEP_S)
    wrong = within(away[brief] + 1, back[brief] + 1, len(values))
    leaps = leaps[~wrong[leaps] & ~wrong[leaps + 1]]
    is_edge = np.concatenate([[True], gap_s > LONGEST_STEP_S, [True]])
    wrong[leaps[is_edge[leaps]]] = wrong[leaps[is_edge[leaps + 2]] + 1] = True
    return wrong
