"""Ten synthetic substations under one sky, whose demand also wanders together."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from simulated import SimulatedSite

from loadprism.network.network import Network
from loadprism.prepare.series import red_noise

PLACE = SimulatedSite(days=270, step_s=1800, pv_mw=1.0)
TIMES = PLACE.grid.times
NAMES = [f"site {i}" for i in range(10)]


@cache
def flows(most_solar_mw=3.0):
    """Each site's demand and solar."""
    rng, size, parts = np.random.default_rng(1), PLACE.grid.size, PLACE.parts_mw
    shared = 1 + 0.06 * red_noise(rng, size, 60)
    demand, solar = {}, {}
    for name in NAMES:
        own = 1 + 0.01 * red_noise(rng, size, 4)
        loads = rng.uniform(1.5, 3) * parts["base"] + rng.uniform(0.5, 2) * parts["heating"]
        demand[name], solar[name] = (
            loads * shared * own,
            rng.uniform(0.3, 1) * most_solar_mw * parts["pv"],
        )
    return pd.DataFrame(demand, TIMES), pd.DataFrame(solar, TIMES)


def net_mw(most_solar_mw=3.0):
    demand, solar = flows(most_solar_mw)
    return demand - solar


def town(power_mw, weather=("temperature_c", "ghi_w_m2"), **tables):
    """The sites lie a kilometre apart in a row."""
    site = PLACE.conditions.site
    sites = {n: replace(site, name=n, latitude=51 + 0.009 * NAMES.index(n)) for n in power_mw}
    power = {
        n: mw.dropna().rename("power_mw").rename_axis("period_start").reset_index()
        for n, mw in power_mw.items()
    }
    known = {None: PLACE.weather[["period_start", *weather]]} if weather else {}
    return Network(sites, power, known, **tables)


def days(first, last):
    return (TIMES[48 * first] <= TIMES) & (TIMES[48 * last] > TIMES)
