"""Wind output, as a share of capacity."""

from collections.abc import Sequence

from loadprism.physics.array import Array, namespace

_HUB_HEIGHT_M = 100.0
_SHEAR = 0.16  # power-law exponent over open farmland
_CUT_OUT_M_S = 25.0


def hub_speed(speed_m_s: Array, height_m: float) -> Array:
    """Wind speed at 100 m from the speed at another height."""
    return speed_m_s * (_HUB_HEIGHT_M / height_m) ** _SHEAR


def power_curve(hub_speed_m_s: Array, half_power_m_s: Array) -> Array:
    """A fleet's logistic power curve: zero in a calm, and shut down in a storm."""
    return power_curves(hub_speed_m_s, [half_power_m_s])[0]


def power_curves(hub_speed_m_s: Array, half_power_m_s: Sequence[Array]) -> list[Array]:
    xp = namespace(hub_speed_m_s, *half_power_m_s)
    steepness = 3.0  # from 10% to 90% of capacity within about ±37% of the half-power speed
    calm = xp.tanh(-steepness)
    running = (1 - xp.tanh((hub_speed_m_s - _CUT_OUT_M_S) / 2)) / (2 * (1 - calm))
    rises = (xp.tanh(steepness * (hub_speed_m_s / half - 1)) for half in half_power_m_s)
    return [(rise - calm) * running for rise in rises]
