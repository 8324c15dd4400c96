"""The four kinds of weather that drive power, whichever variables they were given as."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from loadprism.network.arrays import Floats
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions

Series: TypeAlias = Mapping[str, Floats]
"""Series by name, with periods on the last axis."""


class Driver(NamedTuple):
    """How a kind of weather behaves at middle latitudes, until a site's own record says more."""

    lowest: float
    highest: float
    spread: float
    """The standard deviation about the seasonal normal."""
    memory_days: float
    """In which a departure from normal decays to 1/e."""
    skill: float
    """The correlation of a run's first daily mean with the truth."""
    detail_skill: float
    """The same for its swings about that mean."""
    skill_days: float
    """The lead by which `skill` has fallen to 1/e of itself."""
    lags_h: tuple[int, ...]


DRIVERS = {
    "temperature_c": Driver(-70, 60, 3.5, 3.0, 0.96, 0.68, 9.7, (1, 6, 24, 72, 168)),
    "dew_point_c": Driver(-80, 40, 4.0, 2.5, 0.95, 0.55, 9.7, (2, 24)),
    "clearness": Driver(0, 1.3, 0.25, 1.0, 0.78, 0.35, 7.0, ()),
    "wind_m_s": Driver(0, 60, 3.0, 1.0, 0.9, 0.55, 7.5, (6,)),
}
SUNLIGHT_LAGS_H = (6, 24)
_DIMMEST_W_M2 = 20.0
_MAGNUS = (17.625, 243.04, 610.94)  # Alduchov and Eskridge (1996): -, °C, Pa


def drivers_of(conditions: Conditions) -> dict[str, Floats]:
    """Each driver that is ever known; NaN where it is not."""
    drivers = {
        "temperature_c": conditions.temperature_c,
        "dew_point_c": _dew_point_c(conditions),
        "clearness": _clearness(conditions),
        "wind_m_s": conditions.hub_wind_m_s,
    }
    return {name: values for name, values in drivers.items() if not np.isnan(values).all()}


def _dew_point_c(conditions: Conditions) -> Floats:
    a, b, saturated_pa = _MAGNUS
    air_c = conditions.temperature_c
    if "dew_point_c" in conditions.weather:
        return conditions.weather["dew_point_c"]
    if "specific_humidity_kg_kg" in conditions.weather:
        vapour_pa = conditions.weather["specific_humidity_kg_kg"] * 101_325 / 0.622
        gamma = np.log(np.maximum(vapour_pa, 1.0) / saturated_pa)
    else:
        humidity = np.maximum(conditions.variable("relative_humidity_pct"), 1.0) / 100
        gamma = np.log(humidity) + a * air_c / (b + air_c)
    return np.asarray(b * gamma / (a - gamma))


def _clearness(conditions: Conditions) -> Floats:
    """Irradiance as a share of a clear sky's, carried through the night."""
    ghi, clear = conditions.ghi_w_m2, clear_sky_ghi(conditions.sun)
    known = ~np.isnan(ghi)
    lit = np.flatnonzero(known & (clear > _DIMMEST_W_M2))
    if not len(lit):
        return np.full(len(ghi), np.nan)
    share = np.minimum(ghi[lit] / clear[lit], DRIVERS["clearness"].highest)
    return np.where(known, np.interp(np.arange(len(ghi)), lit, share), np.nan)


def lagged(
    drivers: Series, conditions: Conditions, before: Series | None = None
) -> dict[str, Floats]:
    """The drivers, which must have no gaps, and their decaying means, named as `wind_m_s/6h`.

    `before` is this function's result for the periods that lead up to these.
    """
    per_hour = conditions.grid.per_hour
    series = dict(drivers)
    lags_h = {name: DRIVERS[name].lags_h for name in drivers}
    if "clearness" in drivers:
        clear = clear_sky_ghi(conditions.sun)
        series["ghi_w_m2"] = drivers["clearness"] * clear
        lags_h["ghi_w_m2"] = SUNLIGHT_LAGS_H
        # Roofs spread around one weather point see each cloud at different times.
        around = [
            uniform_filter1d(light, 5 * per_hour + 1, mode="constant")
            for light in (series["ghi_w_m2"], clear)
        ]
        series["area_ghi_w_m2"] = clear * around[0] / (around[1] + 5.0)
    for name, spans_h in lags_h.items():
        values = series[name]
        for hours in spans_h:
            key, keep = f"{name}/{hours}h", 1 - 1 / (1 + hours * per_hour)
            last = values[..., :1] if before is None else before[key][-1:]
            state = np.broadcast_to(keep * last, (*values.shape[:-1], 1))
            series[key] = lfilter([1 - keep], [1, -keep], values, zi=state)[0]
    return series
