"""Where the sun stands in each period."""

import numpy as np

from loadprism.network.grid import DAY_S, Grid
from loadprism.physics.sky import Sun

_J2000_S = 946_728_000
_SOLAR_CONSTANT_W_M2 = 1366.1


def sun_over(grid: Grid, latitude: float, longitude: float) -> Sun:
    """The sun at the middle of each period, to about 0.01°, without refraction.

    These are the Astronomical Almanac's short formulae. Its place among the stars changes slowly,
    so it is worked out once a day.
    """
    days = (grid.seconds + grid.step_s / 2 - _J2000_S) / DAY_S
    knots = np.arange((grid.start_s - _J2000_S) // DAY_S, (grid.end_s - _J2000_S) // DAY_S + 2)
    mean = np.radians(280.460 + 0.9856474 * knots)
    anomaly = np.radians(357.528 + 0.9856003 * knots)
    ecliptic = mean + np.radians(1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * knots)
    ascension = np.arctan2(np.cos(tilt) * np.sin(ecliptic), np.cos(ecliptic))
    distance = 1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)
    daily = (
        (mean - ascension + np.pi) % (2 * np.pi) - np.pi,
        np.sin(tilt) * np.sin(ecliptic),
        distance,
    )
    ahead, north, distance = (np.interp(days, knots, values) for values in daily)
    hour = 2 * np.pi * (days % 1) + np.radians(longitude) + ahead
    equator = np.sqrt(1 - north**2)
    meridian, sine, cosine = (
        equator * np.cos(hour),
        *(f(np.radians(latitude)) for f in (np.sin, np.cos)),
    )
    return Sun(
        -equator * np.sin(hour),
        cosine * north - sine * meridian,
        sine * north + cosine * meridian,
        _SOLAR_CONSTANT_W_M2 / distance**2,
    )
