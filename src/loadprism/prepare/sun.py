"""Where the sun stands in each period."""

import numpy as np
import pandas as pd
from pvlib import irradiance, solarposition

from loadprism.network.grid import DAY_S, Grid
from loadprism.physics.sky import Sun


def sun_over(grid: Grid, latitude: float, longitude: float) -> Sun:
    """The sun at the middle of each period."""
    middle = grid.times + pd.Timedelta(seconds=grid.step_s / 2)
    position = solarposition.ephemeris(middle, latitude, longitude)
    elevation = np.radians(position["elevation"].to_numpy())
    azimuth = np.radians(position["azimuth"].to_numpy())
    level = np.cos(elevation)
    days = grid.seconds // DAY_S
    first = grid.start_s // DAY_S
    dates = pd.DatetimeIndex(np.arange(first, grid.end_s // DAY_S + 1).astype("datetime64[D]"))
    above_air = irradiance.get_extra_radiation(dates.day_of_year.to_numpy())[days - first]
    return Sun(level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation), above_air)
