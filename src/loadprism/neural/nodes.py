"""The physics: effective weather in, each device's power and the meter's reading out.

Like the devices that they are made from, these run on NumPy or JAX.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from loadprism.devices import DEVICES
from loadprism.physics import sky
from loadprism.physics.array import Array, namespace
from loadprism.prepare.conditions import Drivers

LAGS_H = (0, 3, 6, 24, 72, 168)
"""Of the temperature. A device that asks for another gets the nearest."""
_TEMPERATURE_ERROR_C = 1.0


class Air(NamedTuple):
    """The weather that the encoder may correct."""

    temperature_c: Array
    clearness: Array
    """Irradiance as a share of a clear sky's."""
    hub_wind_m_s: Array


class LocalTime(NamedTuple):
    """The local time and calendar."""

    day_fraction: Array
    weekday: Array
    year_fraction: Array
    is_holiday: Array
    is_special: Array
    days_from_christmas: Array
    days_from_easter: Array


class Felt(NamedTuple):
    """All that devices and demand are given of a period. Without a variable, it is the usual."""

    air: Array
    """The fields of `Air`."""
    lags_c: Array
    """How much warmer the mean over each of `LAGS_H` is."""
    dew_point_c: Array
    day_clearness: Array
    """Over the last 24 hours."""

    def drivers(self, sun: sky.Sun, latitude: Array, time: LocalTime) -> Drivers:
        xp, air = namespace(self.air), Air(*self.air)
        now = {
            "ghi_w_m2": xp.maximum(air.clearness, 0.0) * sky.clear_sky_ghi(sun),
            "hub_wind_m_s": xp.maximum(air.hub_wind_m_s, 0.0),
            "dew_point_c": self.dew_point_c,
            "minute": xp.round(time.day_fraction * 24 * 60),
            "day_off": xp.maximum(time.weekday >= 5, time.is_holiday),
        }

        def mean(name: str, hours: int = 0) -> Array:
            lag = int(np.abs(np.subtract(LAGS_H, hours)).argmin())
            return now[name] if name in now else air.temperature_c + self.lags_c[lag]

        return Drivers(mean, sun, latitude, _TEMPERATURE_ERROR_C)


def device_shapes(drivers: Drivers, adjustments: Mapping[str, Array]) -> dict[str, Array]:
    """By device, its power at a size of 1 in each of its forms, which are on the last axis."""
    xp = namespace(drivers.mean("temperature_c"))
    return {
        d.name: xp.stack(d.shapes(d.adjusted(drivers, adjustments.get(d.name, 0.0))), axis=-1)
        for d in DEVICES
    }


def meter_reading(net: Array, reactive: Array) -> Array:
    """A magnitude where `reactive` is positive, and otherwise signed."""
    xp = namespace(net)
    return xp.where(reactive > 0, xp.hypot(net, xp.maximum(reactive, 1e-3)), net)
