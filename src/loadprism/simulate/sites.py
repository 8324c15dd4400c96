"""Invented sites: what is connected behind each meter, and what the meter gets wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from loadprism.devices import DEVICES, devices_at, net_of
from loadprism.devices.device import Device, Installation, Simulated
from loadprism.devices.solar import FARM
from loadprism.network.arrays import Floats
from loadprism.network.site import Kind
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import red_noise

_WANDER_BY_HOURS = {2: 0.022, 75: 0.018}
"""Demand's own noise as a share of it, by how long it lasts."""


@dataclass(frozen=True)
class Recipe:
    """What lies behind one meter. With no demand, it is a metered generator."""

    demand_mw: float = 0.0
    commercial_share: float = 0.2
    devices: Mapping[str, Installation] = field(default_factory=dict)
    registered_share: float = 1.0
    """Of the solar."""
    limit_mw: float | None = None
    faults: tuple[str, ...] = ()

    def installed(self, device: Device) -> Installation:
        return self.devices.get(device.name, Installation(device.demo_share * self.demand_mw))

    @property
    def kind(self) -> Kind:
        kinds = (d.kind for d in DEVICES if d.name in self.devices and not self.demand_mw)
        return next(kinds, None) or "substation"


def _behind(
    slopes_mw: tuple[float, ...], solar: Installation, wind_mw: float = 0.0
) -> dict[str, Installation]:
    return {"heating": Installation(1.0, slopes_mw), "pv": solar, "wind": Installation(wind_mw)}


RECIPES = {
    "ashford": Recipe(
        *(6.0, 0.15, _behind((0.7, 1.3, 0.9, 1.5), Installation(3.2, growth=0.22))),
        registered_share=0.55,
        limit_mw=15,
        faults=("zeros",),
    ),
    "brookside": Recipe(
        *(4.0, 0.5, _behind((0.3, 0.6, 0.5, 0.5), Installation(5.0, (0.2, 0.1, 0.1, 0.6)))),
        limit_mw=12,
        faults=("transfer",),
    ),
    "cliffe": Recipe(
        *(3.0, 0.2, _behind((0.4, 0.5, 0.4, 0.6), Installation(1.0, growth=0.05), wind_mw=1.5)),
        faults=("stuck", "spike"),
    ),
    "dunmore": Recipe(
        2.5, 0.1, _behind((1.8, 0.6, 0.4, 0.8), Installation(0.0)), limit_mw=5.5, faults=("gap",)
    ),
    "eastfield": Recipe(devices={"pv": Installation(4.0, FARM)}),
}


def varied(recipe: Recipe, rng: np.random.Generator) -> Recipe:
    """Another site of the same sort."""
    size, heat, solar = (float(x) for x in rng.lognormal(0.0, 0.35, 3))
    factors, commercial_share, pace = (
        {"heating": heat, "pv": solar},
        *rng.uniform((0.05, 0.2), (0.6, 1.2)),
    )
    return Recipe(
        demand_mw=recipe.demand_mw * size,
        commercial_share=commercial_share,
        devices={
            name: Installation(size_mw * size * factors.get(name, 1), shares, growth * pace)
            for name, (size_mw, shares, growth) in recipe.devices.items()
        },
        registered_share=recipe.registered_share ** rng.uniform(0.0, 1.2),
        limit_mw=recipe.limit_mw and round(recipe.limit_mw * size * heat**0.5, 1),
        faults=recipe.faults if rng.random() < 0.3 else (),
    )


def simulate_site(
    recipe: Recipe, conditions: Conditions, rng: np.random.Generator
) -> dict[str, Simulated]:
    """The true flows of the base and of each device. Generation is positive."""
    grid, (homes, businesses) = conditions.grid, _habits(conditions)
    wander = sum(
        share * red_noise(rng, grid.size, hours * grid.per_hour)
        for hours, share in _WANDER_BY_HOURS.items()
    )
    habits = (1 - recipe.commercial_share) * homes + recipe.commercial_share * businesses
    devices = devices_at(recipe.kind)
    return {
        "base": Simulated(recipe.demand_mw * habits * (1 + wander), {}),
        **{
            device.name: device.simulate(conditions, recipe.installed(device), rng)
            for device in devices
        },
    }


@lru_cache(maxsize=1)
def _habits(conditions: Conditions) -> tuple[Floats, Floats]:
    """The demand of homes and of businesses, each for a size of 1."""
    hour = conditions.minute / 60

    def hump(at_h: float | Floats, width_h: float) -> Floats:
        return np.asarray(np.exp(-0.5 * (((hour - at_h + 12) % 24 - 12) / width_h) ** 2))

    dark = np.clip(0.6 - 5 * conditions.sun.up, 0, 1)
    waking = hump(np.where(conditions.day_off, 9.5, 7.7), 1.3)
    homes = 0.55 + 0.36 * waking + 0.38 * hump(13, 3.5) + (0.58 + 0.2 * dark) * hump(18.8, 2.4)
    open_for_business = np.choose(conditions.calendar.day_type, [1.0, 0.55, 0.3, 0.2])
    return homes, 0.6 + open_for_business * np.tanh(2 * hump(12.5, 2.8))


def metered(
    recipe: Recipe, parts_mw: Mapping[str, Floats], day: int, rng: np.random.Generator
) -> Floats:
    """What the meter records, faults and all, with `day` periods in a day."""
    net_mw: Floats = net_of(parts_mw) * (1 if recipe.kind == "substation" else -1) + 0.0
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
                net_mw[at : at + 12 * day] += 0.5 * parts_mw["base"][at : at + 12 * day]
    return net_mw.round(3)
