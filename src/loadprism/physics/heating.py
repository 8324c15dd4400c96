"""Demand that follows temperature, in units of 10 °C."""

from loadprism.physics.array import Array, softplus

HEATING_BASE_C = 15.5  # the base of British degree days


def cold(temperature_c: Array, base_c: Array = HEATING_BASE_C, width_c: float = 0.0) -> Array:
    """How far the air is below the temperature at which heating starts."""
    return softplus(base_c - temperature_c, width_c) / 10


def warmth(temperature_c: Array, base_c: Array, width_c: float = 0.0) -> Array:
    """How far the air is above the temperature at which cooling starts."""
    return softplus(temperature_c - base_c, width_c) / 10
