"""Demand that follows temperature, in units of 10 °C."""

from loadprism.physics.array import Array, namespace, softplus

HEATING_BASE_C = 15.5  # the base of British degree days
COOLING_BASE_C = 20.0
_ZERO_C_K = 273.15


def cold(temperature_c: Array, base_c: Array = HEATING_BASE_C, width_c: float = 0.0) -> Array:
    """How far the air is below the temperature at which heating starts."""
    return softplus(base_c - temperature_c, width_c) / 10


def warmth(temperature_c: Array, base_c: Array = COOLING_BASE_C, width_c: float = 0.0) -> Array:
    """How far the air is above the temperature at which cooling starts."""
    return softplus(temperature_c - base_c, width_c) / 10


def heat_pump_efficiency(temperature_c: Array, flow_c: float = 45.0) -> Array:
    """An air-source heat pump's coefficient of performance: 40% of Carnot's, and at least 1."""
    xp = namespace(temperature_c)
    return xp.maximum(0.4 * (flow_c + _ZERO_C_K) / xp.maximum(flow_c - temperature_c, 15.0), 1.0)


def heat_pump(temperature_c: Array, base_c: Array = HEATING_BASE_C, width_c: float = 0.0) -> Array:
    """Like `cold`, but steeper in frost as efficiency falls. The two agree at 7 °C."""
    rated = heat_pump_efficiency(7.0)
    return cold(temperature_c, base_c, width_c) * rated / heat_pump_efficiency(temperature_c)
