"""Solar fleets that the fit does not know: simulated by pvlib, under skies that it does not see.

Simulating each draw would be slow. A site gets a bank of skies, each with a farm and three roofs,
and a draw mixes those plants.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pvlib import atmosphere, iam, irradiance, pvsystem, temperature

from loadprism.convex.fit import Fit
from loadprism.devices.planes import panel_air_c
from loadprism.devices.solar import Solar
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import YEAR_S
from loadprism.physics.heating import HEATING_BASE_C
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import trailing_mean
from loadprism.simulate.skies import Clouds, sky_differences

FLEET_KINDS = ("roofs", "farm", "roofs and farm", "wide area", "metered farm")
_SKIES = 8
_BEST_SHARE = 0.001
_LEAST_POINTS, _MOST_POINTS = 6.0, 80.0
_MOST_GROWTH_A_YEAR = 0.2
_SUN_DEMAND_POINTS = ((0.0, 8.0), (0.0, 6.0), (-1.5, 2.5), (-5.0, 12.0))
"""The ranges of lights, stored warmth, a response that is just like solar's, and summer's midday
dip. Fitted as solar alone, they give the 3 to 10 points that six countries' demand does."""
_LIGHTS_OFF_W_M2 = (50.0, 250.0)
_WARMTH_LASTS_H = (3.0, 12.0)
_BRIGHT_W_M2, _USUAL_CLEARNESS = 900.0, 0.6
_TRANSPOSITIONS = ("perez", "haydavies", "reindl")


class _Build(NamedTuple):
    """The ranges that a plant is drawn from."""

    tilt_deg: tuple[float, float]
    towards_west_deg: tuple[float, float]
    dc_ac_ratio: tuple[float, float]
    heat_loss_w_m2_k: float


_PLANTS = (
    _Build((15, 30), (-15, 15), (1.2, 1.6), 29.0),
    _Build((15, 50), (-110, -30), (1.0, 1.3), 20.0),
    _Build((15, 50), (-30, 30), (1.0, 1.3), 20.0),
    _Build((15, 50), (30, 110), (1.0, 1.3), 20.0),
)
"""A farm, then roofs that face east, the equator and west."""
_ROOF_SHARES = (1.0, 2.0, 1.0)


@dataclass(frozen=True)
class Fleets:
    """One fleet for each draw, in points."""

    net_power: Floats
    """(periods, draws): the demand that follows the sun, less the fleet's output."""
    capacity: Floats
    """AC output in the best conditions, at the fleet's mean size in the latest season-year."""
    energy: Floats
    """Mean output over the fitted period."""
    kind: Ints
    """An index into `FLEET_KINDS`."""


def best_output(output: Floats, periods: int) -> Floats:
    """Each column's 99.9th percentile over so many periods, of which the dark may be left out."""
    rank = len(output) - 1 - min(int(periods * _BEST_SHARE), len(output) - 1)
    return np.asarray(np.partition(output, rank, axis=0)[rank])


def fitted_period(reference: Fit) -> Mask:
    """The periods that solar is averaged over: those of known weather, with or without readings."""
    shape = reference.design.columns[Solar.name].values[:, 0]
    return reference.layout.spans(reference.conditions.grid) & ~np.isnan(shape)


def fleets_of(
    fit: Fit,
    neighbouring_ghi: list[Floats],
    farms_mw: list[Floats],
    draws: int,
    rng: np.random.Generator,
) -> Fleets:
    """From roofs of every orientation to one clipped farm, with demand that follows the sun."""
    conditions, rows = fit.conditions, fitted_period(fit)
    lit = rows & (conditions.sun.up > 0)
    clouds, invented = Clouds(conditions), sky_differences(_SKIES - len(neighbouring_ghi), rng)
    skies = neighbouring_ghi + [clouds.true_ghi(difference, rng) for difference in invented]
    bank = np.stack([_plants(conditions, lit, ghi[lit], rng) for ghi in skies], axis=1)

    kind = np.arange(draws) % (len(FLEET_KINDS) - (not farms_mw))
    sky = rng.permuted(np.arange(draws) % _SKIES)
    output = bank.reshape(len(bank), -1) @ _shares(kind, sky, rng)
    for i, draw in enumerate(np.flatnonzero(kind == FLEET_KINDS.index("metered farm"))):
        metered = farms_mw[i % len(farms_mw)][lit]
        metered = metered / np.nanmax(metered)
        output[:, draw] = np.where(np.isnan(metered), bank[:, sky[draw], 0], metered)

    capacity = _LEAST_POINTS * (_MOST_POINTS / _LEAST_POINTS) ** rng.uniform(size=draws)
    output *= capacity / best_output(output, int(rows.sum()))
    years = conditions.grid.seconds / YEAR_S
    season_year = fit.layout.season_year(conditions.calendar)
    latest = years[rows & (season_year == len(fit.layout.season_years) - 1)].mean()
    output *= np.exp(np.outer(years[lit] - latest, rng.uniform(0, _MOST_GROWTH_A_YEAR, draws)))

    felt = np.column_stack([_sun_demand(conditions, ghi, rng) for ghi in skies])
    points = np.column_stack([rng.uniform(*span, draws) for span in _SUN_DEMAND_POINTS])
    net_power = felt @ (np.eye(_SKIES)[sky][:, :, None] * points[:, None]).reshape(draws, -1).T
    net_power[lit] -= output
    return Fleets(net_power, capacity, output.sum(axis=0) / rows.sum(), kind)


def _plants(conditions: Conditions, lit: Mask, ghi: Floats, rng: np.random.Generator) -> Floats:
    """(lit periods, plants): AC output as a share of each inverter's rating."""
    # Single precision is ample, and its trigonometry is several times quicker.
    east, north, up, above_air = (part[lit].astype(np.float32) for part in conditions.sun)
    ghi = ghi.astype(np.float32)
    zenith, azimuth = np.degrees(np.arccos(up.clip(max=1))), np.degrees(np.arctan2(east, north))
    light = irradiance.orgill_hollands(ghi, zenith, None, dni_extra=above_air)
    air_mass = atmosphere.get_relative_airmass(zenith)
    ambient_c, outputs = panel_air_c(conditions.drivers)[lit], []
    for build in _PLANTS:
        tilt, west, ratio = (np.float32(rng.uniform(*span)) for span in build[:3])
        facing = 180 + west if conditions.site.latitude >= 0 else -west
        plane = irradiance.get_total_irradiance(
            *(tilt, facing, zenith, azimuth, light["dni"], ghi, light["dhi"], above_air, air_mass),
            model=rng.choice(_TRANSPOSITIONS),
        )
        passed = iam.ashrae(irradiance.aoi(tilt, facing, zenith, azimuth))
        absorbed = np.nan_to_num(plane["poa_direct"] * passed + plane["poa_diffuse"])
        cell_c = temperature.pvsyst_cell(absorbed, ambient_c, u_c=build.heat_loss_w_m2_k)
        dc = pvsystem.pvwatts_dc(absorbed, cell_c, 0.9 * ratio, -0.0037)  # after 10% of losses
        outputs.append(np.clip(dc, 0, 1))
    return np.array(outputs, np.float64).T


def _shares(kind: Ints, sky: Ints, rng: np.random.Generator) -> Floats:
    """(skies × plants, draws). A wide area lies under all the skies, other fleets under one."""
    draws = len(kind)
    farm = np.choose(kind, [0, 1, rng.uniform(0.2, 0.8, draws), rng.uniform(0, 0.5, draws), 1])
    plants = np.vstack([farm, (1 - farm) * rng.dirichlet(_ROOF_SHARES, draws).T])
    spread = rng.dirichlet(np.ones(_SKIES), draws).T
    skies = np.where(kind == FLEET_KINDS.index("wide area"), spread, np.eye(_SKIES)[:, sky])
    return np.asarray(skies[:, None] * plants).reshape(-1, draws)


def _sun_demand(conditions: Conditions, ghi: Floats, rng: np.random.Generator) -> Floats:
    """(periods, 4): the shapes of `_SUN_DEMAND_POINTS`, in forms that the fit does not have."""
    ghi, hours = np.nan_to_num(ghi), round(rng.uniform(*_WARMTH_LASTS_H))
    lights = 1 / (1 + (ghi / rng.uniform(*_LIGHTS_OFF_W_M2)) ** 2)
    is_heated = ~(conditions.drivers.mean("temperature_c", 24) > HEATING_BASE_C)
    stored = trailing_mean(ghi, hours * conditions.grid.per_hour) * is_heated
    dip = _USUAL_CLEARNESS * clear_sky_ghi(conditions.sun)
    return np.column_stack([lights, *(-suns / _BRIGHT_W_M2 for suns in (stored, ghi, dip))])
