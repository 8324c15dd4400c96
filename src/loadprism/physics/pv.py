"""Solar output, as a share of AC capacity."""

from typing import NamedTuple

from loadprism.physics.array import Array, namespace, softplus
from loadprism.physics.sky import Light, Sun, on_plane

_LOSS_PER_K = 0.004  # crystalline silicon
_CELL_RISE_K = 25.0  # above the air, at 1,000 W/m²
_GROUND_COVER = 0.35  # of a tracker's rows, as is usual at large plants


class Plane(NamedTuple):
    """Panels of one orientation behind one size of inverter."""

    tilt_deg: Array = 35.0
    towards_west_deg: Array = 0.0
    """Turned from the direction of the equator; negative is east."""
    dc_ac_ratio: Array = 1.15
    tracks: bool = False
    """It turns with the sun about a north-south axis, by up to its tilt."""


def sunlight(light: Light, sun: Sun, plane: Plane, latitude: Array) -> Array:
    """Irradiance on the panels, in suns (1,000 W/m²)."""
    if plane.tracks:
        return on_plane(light, sun, tracker_angle_deg(sun, plane.tilt_deg), 90.0) / 1000
    xp = namespace(latitude, plane.towards_west_deg)
    azimuth = xp.where(latitude >= 0, 180 + plane.towards_west_deg, -plane.towards_west_deg)
    return on_plane(light, sun, plane.tilt_deg, azimuth) / 1000


def tracker_angle_deg(sun: Sun, most_deg: Array) -> Array:
    """Towards the east. Under a low sun it turns back, so that no row shades the next."""
    xp = namespace(sun.up)
    facing = xp.arctan2(sun.east, xp.maximum(sun.up, 1e-6))
    overlap = xp.cos(facing) / _GROUND_COVER
    back = xp.arccos(xp.where(overlap < 1, overlap, 0.0)) * (overlap < 1)  # with a finite gradient
    return xp.clip((facing - xp.sign(facing) * back) * 180 / xp.pi, -most_deg, most_deg)


def derating(temperature_c: Array, suns: Array) -> Array:
    """Efficiency relative to a cell at 25 °C."""
    return 1 - _LOSS_PER_K * (temperature_c + _CELL_RISE_K * suns - 25)


def single_plane(light: Light, sun: Sun, temperature_c: Array, latitude: Array) -> Array:
    """The reference shape: one plane facing the equator, clipped hard and then derated."""
    plane = Plane()
    suns = sunlight(light, sun, plane, latitude)
    clipped = namespace(suns).minimum(plane.dc_ac_ratio * suns, 1.0)
    return clipped * derating(temperature_c, clipped)


def inverter(dc: Array, softness: float = 0.05) -> Array:
    """Output under an inverter or export cap of 1. A spread of sizes rounds a fleet's corner."""
    return dc - softplus(dc - 1, softness) + softplus(-1.0, softness)


def plant(light: Light, sun: Sun, temperature_c: Array, latitude: Array, plane: Plane) -> Array:
    """One plane's output: derated by its cells' heat, then clipped softly."""
    suns = sunlight(light, sun, plane, latitude)
    return inverter(plane.dc_ac_ratio * suns * derating(temperature_c, suns))
