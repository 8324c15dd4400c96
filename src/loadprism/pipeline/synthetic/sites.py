"""Invented sites: what is connected behind each meter, and what the meter gets wrong."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import YEAR_DAYS
from loadprism.physics import heating, meter, pv, wind
from loadprism.pipeline.synthetic.weather import red_noise
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import trailing_mean

PLANES = (pv.Plane(35, 0, 1.1), pv.Plane(35, -70, 1.1), pv.Plane(35, 70, 1.1), pv.Plane(22, 0, 1.4))
_ROOFS = (0.5, 0.25, 0.25, 0.0)
_FARM = (0.0, 0.0, 0.0, 1.0)
BAND_ENDS_H = {"night": 6, "morning": 11, "midday": 16, "evening": 24}


@dataclass(frozen=True)
class Recipe:
    """What lies behind one meter. With no demand, it is a metered solar farm."""

    demand_mw: float = 0.0
    commercial_share: float = 0.2
    heating_mw_per_10c: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """By hour band."""
    pv_mw: float = 0.0
    """Inverter rating in the last year."""
    pv_shares: tuple[float, ...] = _ROOFS
    """Of each of `PLANES`."""
    pv_growth: float = 0.0
    """A year."""
    registered_share: float = 1.0
    wind_mw: float = 0.0
    limit_mw: float | None = None
    faults: tuple[str, ...] = ()


RECIPES = {
    "ashford": Recipe(
        6.0, 0.15, (0.7, 1.3, 0.9, 1.5), 3.2, _ROOFS, 0.22, 0.55, limit_mw=15, faults=("zeros",)
    ),
    "brookside": Recipe(
        4.0, 0.5, (0.3, 0.6, 0.5, 0.5), 5.0, (0.2, 0.1, 0.1, 0.6), limit_mw=12, faults=("transfer",)
    ),
    "cliffe": Recipe(
        3.0, 0.2, (0.4, 0.5, 0.4, 0.6), 1.0, _ROOFS, 0.05, wind_mw=1.5, faults=("stuck", "spike")
    ),
    "dunmore": Recipe(2.5, 0.1, (1.8, 0.6, 0.4, 0.8), limit_mw=5.5, faults=("gap",)),
    "eastfield": Recipe(pv_mw=4.0, pv_shares=_FARM),
}


def varied(recipe: Recipe, rng: np.random.Generator) -> Recipe:
    """Another site of the same sort."""
    size, heat, solar = (float(x) for x in rng.lognormal(0.0, 0.35, 3))
    return replace(
        recipe,
        demand_mw=recipe.demand_mw * size,
        commercial_share=rng.uniform(0.05, 0.6),
        heating_mw_per_10c=tuple(slope * size * heat for slope in recipe.heating_mw_per_10c),
        pv_mw=recipe.pv_mw * size * solar,
        pv_growth=recipe.pv_growth * rng.uniform(0.2, 1.2),
        registered_share=recipe.registered_share ** rng.uniform(0.0, 1.2),
        wind_mw=recipe.wind_mw * size,
        limit_mw=recipe.limit_mw and round(recipe.limit_mw * size * heat**0.5, 1),
        faults=recipe.faults if rng.random() < 0.3 else (),
    )


class Drivers(NamedTuple):
    """The shapes that all sites under one weather cell share, each for a size of 1."""

    homes: Floats
    businesses: Floats
    cold: Floats
    band: Ints
    planes: Floats
    turbine: Floats
    years_before_last: Ints
    temperature_c: Floats


def drivers_of(conditions: Conditions) -> Drivers:
    calendar, air_c, site = conditions.calendar, conditions.temperature_c, conditions.site
    hour, day_off = calendar.minute / 60, calendar.day_type > 0

    def hump(at_h: float | Floats, width_h: float) -> Floats:
        return np.asarray(np.exp(-0.5 * (((hour - at_h + 12) % 24 - 12) / width_h) ** 2))

    dark = np.clip(0.6 - 5 * conditions.sun.up, 0, 1)
    waking = hump(np.where(day_off, 9.5, 7.7), 1.3)
    homes = 0.55 + 0.36 * waking + 0.38 * hump(13, 3.5) + (0.58 + 0.2 * dark) * hump(18.8, 2.4)
    open_for_business = np.choose(calendar.day_type, [1.0, 0.55, 0.3, 0.2])
    felt_c = [trailing_mean(air_c, hours * conditions.grid.per_hour) for hours in (6, 24, 72)]
    return Drivers(
        homes=homes,
        businesses=0.6 + open_for_business * np.tanh(2 * hump(12.5, 2.8)),
        cold=np.average([heating.cold(t) for t in felt_c], axis=0, weights=(0.4, 0.35, 0.25)),
        band=np.digitize(hour, list(BAND_ENDS_H.values())),
        planes=np.array(
            [pv.plant(conditions.light, conditions.sun, air_c, site.latitude, p) for p in PLANES]
        ).clip(0),
        turbine=wind.power_curve(conditions.hub_wind_m_s, 8.5),
        years_before_last=(
            np.arange(len(hour))[::-1] / conditions.grid.per_day // YEAR_DAYS
        ).astype(np.int64),
        temperature_c=air_c,
    )


class Components(NamedTuple):
    """A site's true flows, in MW."""

    base_mw: Floats
    heating_mw: Floats
    pv_mw: Floats
    wind_mw: Floats


def components_of(recipe: Recipe, drivers: Drivers, rng: np.random.Generator) -> Components:
    """Demand wanders, and the site's own clouds differ a little from its weather cell's."""
    size, share = len(drivers.cold), recipe.commercial_share
    wander = 0.022 * red_noise(rng, size, 4) + 0.018 * red_noise(rng, size, 150)
    habits = (1 - share) * drivers.homes + share * drivers.businesses
    solar = np.array(recipe.pv_shares) @ drivers.planes
    solar += 0.3 * solar * (solar.max() - solar) * red_noise(rng, size, 3).clip(-3, 3)
    return Components(
        base_mw=recipe.demand_mw * habits * (1 + wander),
        heating_mw=np.array(recipe.heating_mw_per_10c)[drivers.band] * drivers.cold,
        pv_mw=recipe.pv_mw * solar / (1 + recipe.pv_growth) ** drivers.years_before_last,
        wind_mw=recipe.wind_mw * drivers.turbine,
    )


def readings_of(recipe: Recipe, true: Components, rng: np.random.Generator) -> Floats:
    """What the meter records every half-hour, faults and all."""
    if not recipe.demand_mw:
        return true.pv_mw.round(3)
    net_mw = np.array(meter.net(true.base_mw, true.heating_mw, 0.0, true.pv_mw, true.wind_mw))
    day = 48
    for fault in recipe.faults:
        at = int(rng.uniform(0.2, 0.7) * len(net_mw))
        match fault:
            case "zeros":
                net_mw[at : at + 2 * day] = 0.0
            case "stuck":
                net_mw[at : at + 3 * day] = net_mw[at]
            case "spike":
                net_mw[at] = 12 * recipe.demand_mw
            case "gap":
                net_mw[at : at + 9 * day] = np.nan
            case "transfer":
                net_mw[at : at + 12 * day] += 0.5 * true.base_mw[at : at + 12 * day]
    return net_mw.round(3)
