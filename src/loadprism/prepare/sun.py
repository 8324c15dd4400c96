"""Where the sun stands in each period."""

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S, Grid
from loadprism.physics.sky import Sun

_J2000_S = 946_728_000
_SOLAR_CONSTANT_W_M2 = 1366.1


def sun_over(grid: Grid, latitude: float, longitude: float) -> Sun:
    """The sun at the middle of each period, to about 0.01°, without refraction.

    These are the Astronomical Almanac's short formulae. The sun's place among the stars changes
    slowly, so it is worked out once a day.
    """
    days = (grid.seconds + grid.step_s / 2 - _J2000_S) / DAY_S
    knots = np.arange((grid.start_s - _J2000_S) // DAY_S, (grid.end_s - _J2000_S) // DAY_S + 2)
    mean = np.radians(280.460 + 0.9856474 * knots)
    anomaly = np.radians(357.528 + 0.9856003 * knots)
    ecliptic = mean + np.radians(1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * knots)
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    ahead = np.interp(days, knots, (mean - ascension + np.pi) % (2 * np.pi) - np.pi)
    polar = np.interp(days, knots, np.sin(tilt) * np.sin(ecliptic))
    hour, equatorial = 2 * np.pi * (days % 1) + np.radians(longitude) + ahead, np.sqrt(1 - polar**2)
    meridian = equatorial * np.cos(hour)
    sine, cosine = np.sin(np.radians(latitude)), np.cos(np.radians(latitude))
    return Sun(
        -equatorial * np.sin(hour),
        cosine * polar - sine * meridian,
        sine * polar + cosine * meridian,
        _above_air_w_m2(grid),
    )


def _above_air_w_m2(grid: Grid) -> Floats:
    """Spencer's (1971) series, by the UTC date."""
    first = grid.start_s // DAY_S
    dates = np.arange(first, grid.end_s // DAY_S + 1).astype("datetime64[D]")
    angle = 2 * np.pi / 365 * (dates - dates.astype("datetime64[Y]")).astype(np.int64)
    share = 1.00011 + 0.034221 * np.cos(angle) + 0.00128 * np.sin(angle)
    share += 0.000719 * np.cos(2 * angle) + 0.000077 * np.sin(2 * angle)
    return np.asarray(_SOLAR_CONSTANT_W_M2 * share[grid.seconds // DAY_S - first])
