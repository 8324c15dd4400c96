"""Sunlight: under a clear sky, under cloud, and on a tilted plane. Irradiance is in W/m²."""

from typing import NamedTuple

from loadprism.physics.array import Array, namespace

ALBEDO = 0.2
_LOWEST_BEAM_COS_ZENITH = 0.05233595624294397  # cos 87°, below which all light counts as diffuse


class Sun(NamedTuple):
    """The unit vector towards the sun, and its irradiance above the atmosphere."""

    east: Array
    north: Array
    up: Array
    """The cosine of the zenith angle; negative at night."""
    extraterrestrial_w_m2: Array


class Light(NamedTuple):
    """Global horizontal irradiance and its direct normal and diffuse horizontal parts."""

    ghi: Array
    dni: Array
    dhi: Array


def clear_sky_ghi(sun: Sun) -> Array:
    """Haurwitz's (1945) clear-sky model, which needs only the sun's height."""
    xp = namespace(sun.up)
    return 1098.0 * xp.maximum(sun.up, 0.0) * xp.exp(-0.059 / xp.maximum(sun.up, 1e-3))


def ghi_under_cloud(cloud_cover_pct: Array, sun: Sun) -> Array:
    """Clear sky dimmed linearly to 35% under full cloud (Larson and others, 2016)."""
    return clear_sky_ghi(sun) * (1 - 0.65 * cloud_cover_pct / 100)


def split(ghi: Array, sun: Sun) -> Light:
    """Beam and diffuse light, by the correlation of Erbs, Klein and Duffie (1982)."""
    xp = namespace(ghi, sun.up)
    k = xp.clip(ghi / (sun.extraterrestrial_w_m2 * xp.maximum(sun.up, 0.065)), 0.0, 1.0)
    middle = 0.9511 + k * (-0.1604 + k * (4.388 + k * (-16.638 + k * 12.336)))
    diffuse = xp.where(k <= 0.22, 1 - 0.09 * k, xp.where(k <= 0.8, middle, 0.165))
    dhi = ghi * xp.where(sun.up < _LOWEST_BEAM_COS_ZENITH, 1.0, diffuse)
    return Light(ghi, (ghi - dhi) / xp.maximum(sun.up, _LOWEST_BEAM_COS_ZENITH), dhi)


def on_plane(light: Light, sun: Sun, tilt_deg: Array, azimuth_deg: Array) -> Array:
    """Irradiance on a plane under an isotropic sky. Azimuth runs clockwise from north."""
    xp = namespace(light.ghi, sun.up, tilt_deg, azimuth_deg)
    tilt, azimuth = tilt_deg * xp.pi / 180, azimuth_deg * xp.pi / 180
    along = sun.east * xp.sin(azimuth) + sun.north * xp.cos(azimuth)
    incidence = xp.maximum(sun.up * xp.cos(tilt) + along * xp.sin(tilt), 0.0)
    sky_view = (1 + xp.cos(tilt)) / 2
    return light.dni * incidence + light.dhi * sky_view + light.ghi * ALBEDO * (1 - sky_view)
