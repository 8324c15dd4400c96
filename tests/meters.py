"""Small synthetic meters and weather, for tests of how a site is prepared."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from loadprism.network.grid import Grid
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.prepare.sun import sun_over

SITE = Site("here", 51.0, -1.0, "UTC", "GB-ENG")
START_S = int(pd.Timestamp("2023-01-01", tz="UTC").timestamp())
GRID = Grid(START_S, 1800, 48 * 500)
SUN = sun_over(GRID, SITE.latitude, SITE.longitude)


def wander(size, memory, seed):
    """Autocorrelated noise of unit variance."""
    noise = np.random.default_rng(seed).standard_normal(size)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)


def demand_mw(seed=0):
    hour, day = GRID.seconds / 3600 % 24, np.arange(GRID.size) / 48
    habits = 2 + np.exp(-((hour - 18.5) ** 2) / 8) + 0.6 * np.exp(-((hour - 9) ** 2) / 8)
    lighting = 0.2 * np.clip(0.5 - 5 * SUN.up, 0, 1) * (hour > 6)
    season = 1 + 0.2 * np.cos(2 * np.pi * day / 365) + 0.04 * wander(GRID.size, 0.995, seed)
    return habits * season + lighting + 0.04 * wander(GRID.size, 0.7, seed + 1)


def solar_mw(seed=0):
    """A farm that clips at 1 MW."""
    clearness = np.clip(0.7 + 0.35 * wander(GRID.size, 0.97, seed), 0.1, 1)
    return np.clip(1.5 * SUN.up * clearness, 0, 1)


def wind_mw(seed=0):
    """A farm that stands still in calms and holds 1 MW in gales."""
    return np.clip(0.35 + 0.5 * wander(GRID.size, 0.96, seed), 0, 1)


def site_data(power_mw, site=SITE, **fields):
    power = pd.DataFrame({"period_start": GRID.times[: len(power_mw)], "power_mw": power_mw})
    return SiteData(site, power, **fields)


def weather_table(seconds, **variables):
    times = pd.to_datetime(np.asarray(seconds), unit="s", utc=True)
    return pd.DataFrame({"period_start": times, **variables})
