"""Weather that cannot be true, which then counts as missing."""

import numpy as np

from loadprism.network.arrays import Floats, Mask
from loadprism.network.vocabulary import WEATHER, WIND_HEIGHTS_M
from loadprism.prepare.daylight import Daylight
from loadprism.prepare.grid import DAY_S, HOUR_S
from loadprism.prepare.runs import repeats_of, within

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
_TEMPERATURE_SPIKE_C = 15.0


def believable(
    name: str, seconds: Floats, values: Floats, daylight: Daylight
) -> tuple[Floats, Floats]:
    """The stamps and values of a variable that are present, possible and not stuck."""
    variable, overshoot = WEATHER[name], _OVERSHOOT.get(name, 0.0)
    keep = (values >= variable.lowest - overshoot) & (values <= variable.highest + overshoot)
    if not keep.all():
        seconds, values = seconds[keep], values[keep]
    values = values.clip(variable.lowest, variable.highest)
    wrong = _stuck(name, seconds, values, daylight)
    if name == "temperature_c":
        wrong[1:-1] |= _spikes(seconds, values)
    return (seconds[~wrong], values[~wrong]) if wrong.any() else (seconds, values)


def _stuck(name: str, seconds: Floats, values: Floats, daylight: Daylight) -> Mask:
    starts, stops = repeats_of(values)
    long = (stops - starts > 4) & (seconds[stops - 1] - seconds[starts] >= DAY_S)
    starts, stops = starts[long], stops[long]
    level, first_s, last_s = values[starts], seconds[starts], seconds[stops - 1]

    true = np.isin(level, _RESTING_VALUES.get(name, ()))
    if name in WIND_HEIGHTS_M:
        true &= last_s - first_s < _LONGEST_CALM_S
    if not WEATHER[name].is_period_mean:
        # Stations that report whole degrees or eighths of cloud repeat themselves for longer.
        true |= (last_s - first_s < 2 * DAY_S) & (level == level.round())
    elif len(starts):
        true |= (level <= _DARK_W_M2) & (daylight.high_sun_s(first_s, last_s) < 3 * HOUR_S)
    return within(starts[~true], stops[~true], len(values))


def _spikes(seconds: Floats, values: Floats) -> Mask:
    """Inner values that leap away and back faster than any front."""
    rise = np.diff(values)
    leap = (np.abs(rise) > _TEMPERATURE_SPIKE_C) & (np.diff(seconds) <= HOUR_S)
    return leap[:-1] & leap[1:] & (rise[:-1] * rise[1:] < 0)
