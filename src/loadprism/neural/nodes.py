"""The physics nodes: effective weather in, each device's power and the meter's reading out.

Like the devices that they are made from, they run on NumPy or JAX.
"""

from typing import NamedTuple

import numpy as np

from loadprism.devices import DEVICES
from loadprism.forecasting.structural.drivers import driver_for
from loadprism.network.arrays import Floats
from loadprism.physics import sky
from loadprism.physics.array import Array, namespace
from loadprism.prepare.conditions import Drivers

_TEMPERATURE_ERROR_C = 2.0


class Air(NamedTuple):
    """The weather as devices feel it, lags included."""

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


def unit_power(air: Air, sun: sky.Sun, latitude: Array, time: LocalTime) -> Array:
    """Each device's power at a size of 1, on the last axis; zero if `Air` cannot drive it."""
    xp = namespace(*air)
    felt = {
        "temperature_c": air.temperature_c,
        "ghi_w_m2": xp.maximum(air.clearness, 0.0) * sky.clear_sky_ghi(sun),
        "hub_wind_m_s": xp.maximum(air.hub_wind_m_s, 0.0),
        "minute": xp.round(time.day_fraction * 24 * 60),
        "day_off": xp.maximum(time.weekday >= 5, time.is_holiday),
    }
    drivers = Drivers(lambda name, _hours=0: felt[name], sun, latitude, _TEMPERATURE_ERROR_C)
    powers = (d.typical(drivers) if felt.keys() >= set(d.needs) else 0.0 for d in DEVICES)
    return xp.stack([power + 0 * air.temperature_c for power in powers], axis=-1)


def driven_by() -> Floats:
    """(devices, `Air`): 1 for the driver that each device follows first."""
    first = [[driver_for(need) for need in device.needs[:1]] for device in DEVICES]
    return np.array([[[name] == own for name in Air._fields] for own in first], float)


def meter_reading(demand: Array, devices: Array, reactive: Array) -> Array:
    """The meter's balance: a magnitude where `reactive` is positive, and otherwise signed."""
    net = demand + devices @ np.array([device.sign for device in DEVICES], np.float32)
    xp = namespace(net)
    return xp.where(reactive > 0, xp.hypot(net, xp.maximum(reactive, 1e-3)), net)
