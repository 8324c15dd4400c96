"""Solar fleets that the fit does not know: simulated by pvlib, under skies that it does not see.

Simulating each draw would be slow. A site gets a bank of skies, each with a farm and three roofs,
and a draw mixes those plants.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pvlib import atmosphere, iam, irradiance, pvsystem, temperature

from loadprism.convex.fit import Fit
from loadprism.devices.solar import Solar, panel_air_c
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import YEAR_S
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import trailing_mean
from loadprism.simulate.skies import Clouds, sky_differences

FLEET_KINDS = ("roofs", "farm", "roofs and farm", "wide area", "metered farm")
_SKIES = 8
_BEST_SHARE = 0.001
_LEAST_POINTS, _MOST_POINTS = 10.0, 80.0
_MOST_GROWTH_A_YEAR = 0.2
_MOST_CLOUD_DEMAND_POINTS = 4.0
"""Per 1,000 W/m². Lights and heating that answer to cloud look just like so much solar."""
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
    """(periods, draws): any demand that follows cloud, less the fleet's output."""
    capacity: Floats
    """AC output in the best conditions, at the fleet's mean size in the latest season-year."""
    energy: Floats
    """Mean output over the fitted period."""
    kind: Ints
    """An index into `FLEET_KINDS`."""
    cloud_demand: Floats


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
    """From roofs of every orientation to one clipped farm; half with demand that follows cloud."""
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

    cloud_demand = rng.uniform(-1, 1, draws).clip(0) * _MOST_CLOUD_DEMAND_POINTS
    felt = np.column_stack([_felt_suns(ghi, conditions.grid.per_hour) for ghi in skies])
    net_power = felt @ (np.eye(_SKIES)[:, sky] * -cloud_demand)
    net_power[lit] -= output
    return Fleets(net_power, capacity, output.sum(axis=0) / rows.sum(), kind, cloud_demand)


def _plants(conditions: Conditions, lit: Mask, ghi: Floats, rng: np.random.Generator) -> Floats:
    """(lit periods, plants): AC output as a share of each inverter's rating."""
    east, north, up, above_air = (part[lit] for part in conditions.sun)
    zenith, azimuth = np.degrees(np.arccos(up)), np.degrees(np.arctan2(east, north))
    light = irradiance.orgill_hollands(ghi, zenith, None, dni_extra=above_air)
    air_mass = atmosphere.get_relative_airmass(zenith)
    ambient_c, outputs = panel_air_c(conditions.drivers)[lit], []
    for build in _PLANTS:
        tilt, west, ratio = (rng.uniform(*span) for span in build[:3])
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
    return np.column_stack(outputs)


def _shares(kind: Ints, sky: Ints, rng: np.random.Generator) -> Floats:
    """(skies × plants, draws). A wide area lies under all the skies, other fleets under one."""
    draws = len(kind)
    farm = np.choose(kind, [0, 1, rng.uniform(0.2, 0.8, draws), rng.uniform(0, 0.5, draws), 1])
    plants = np.vstack([farm, (1 - farm) * rng.dirichlet(_ROOF_SHARES, draws).T])
    spread = rng.dirichlet(np.ones(_SKIES), draws).T
    skies = np.where(kind == FLEET_KINDS.index("wide area"), spread, np.eye(_SKIES)[:, sky])
    return np.asarray(skies[:, None] * plants).reshape(-1, draws)


def _felt_suns(ghi: Floats, per_hour: int) -> Floats:
    """Sunshine as demand feels it: half at once, in lights, and half over hours, in warm rooms."""
    suns = np.nan_to_num(ghi) / 1000
    return (suns + trailing_mean(suns, 6 * per_hour)) / 2
