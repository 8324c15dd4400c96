"""The physics nodes: effective weather in, each device's power and the meter's reading out.

Like the functions that they are made from, they run on NumPy or JAX.
"""

from typing import NamedTuple

from loadprism.physics import heating, meter, pv, sky, wind
from loadprism.physics.array import Array, namespace

_CORNER_C = 2.0
_HALF_POWER_M_S = 8.5
_PLANES = (pv.Plane(), pv.Plane(towards_west_deg=-70.0), pv.Plane(towards_west_deg=70.0))
_ROOF_SHARES = (0.6, 0.2, 0.2)


class Air(NamedTuple):
    """The weather as devices feel it."""

    temperature_c: Array
    clearness: Array
    """Irradiance as a share of a clear sky's."""
    wind_m_s: Array


class Devices(NamedTuple):
    """A figure for each kind of device; none is negative."""

    heating: Array
    cooling: Array
    pv: Array
    wind: Array


def unit_power(air: Air, sun: sky.Sun, latitude: Array, is_farm: Array) -> Devices:
    """Each device's power at a size of 1. A solar farm is one plant; roofs are a fleet."""
    xp = namespace(*air)
    light = sky.split(xp.maximum(air.clearness, 0.0) * sky.clear_sky_ghi(sun), sun)
    shares = [xp.where(is_farm, float(i == 0), roofs) for i, roofs in enumerate(_ROOF_SHARES)]
    return Devices(
        heating.heat_pump(air.temperature_c, width_c=_CORNER_C),
        heating.warmth(air.temperature_c, width_c=_CORNER_C),
        pv.fleet(light, sun, air.temperature_c, latitude, _PLANES, shares),
        wind.power_curve(xp.maximum(air.wind_m_s, 0.0), _HALF_POWER_M_S),
    )


def meter_reading(demand: Array, devices: Devices, reactive: Array) -> Array:
    """The meter's balance: a magnitude where `reactive` is positive, and otherwise signed."""
    net = meter.net(demand, *devices)
    xp = namespace(net)
    return xp.where(reactive > 0, meter.magnitude(net, xp.maximum(reactive, 1e-3)), net)
