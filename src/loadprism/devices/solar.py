"""Solar: a mix of planes, whose size grows by the year and steps on dates."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from loadprism.devices import sunshine
from loadprism.devices.columns import Columns, Term
from loadprism.devices.device import (
    Device,
    ForecastColumns,
    Installation,
    Penalty,
    Simulated,
    at_best,
)
from loadprism.devices.layout import Layout
from loadprism.devices.planes import (
    PLANES,
    TYPICAL_SHARES,
    panel_air_c,
    plane_outputs,
    plane_shapes,
    typical_output,
)
from loadprism.devices.quantity import ENERGY, Allowance, Family, Interval, Quantity
from loadprism.network.arrays import Floats
from loadprism.network.grid import YEAR_DAYS
from loadprism.physics import pv, sky
from loadprism.physics.array import Array, namespace
from loadprism.prepare.conditions import Conditions, Drivers
from loadprism.prepare.series import red_noise

_ERROR = 0.3  # a typical miss of output from reanalysis irradiance, under a high sun
_TURN_RADIANS = 0.5

# Set on real fleets (`benchmarks/solar.py`).
_PULL_TO_TYPICAL = 1.6e-4
"""Per row: a fiftieth of the variance that cloud gives a plane's output."""
_DEMAND_DIP_POINTS, _SOLAR_SHARE_OF_DIP = 5.0, 0.6
"""Demand alone dips this much at midday. Of a deeper dip, this share is solar that the weather's
error hid, up to the size that the weather shows."""
_POOR_SKY = 0.7
"""The sky's error under a reanalysis. Better weather hides less."""
_LEAST_ALLOWANCE, _ALLOWANCE_PER_SKY_ERROR, _MOST_ALLOWANCE = 0.04, 0.5, 0.19
"""Of an estimate. The sky's error is the share of its passing changes that the meter lacks."""
_CLOUD_COVER_BELOW, _CLOUD_COVER_ABOVE = 0.4, 0.35
_BEST_HOURS_ALLOWANCE, _BEST_HOURS_HIDE = 0.06, 1.4
"""Capacity is less sure than energy, and more so upwards, as poor weather blurs the best hours."""
_IMITATED_POINTS = 3.5
USUAL_LOAD_FACTOR = 0.17

_FIRST_YEAR_POINTS, _GROWTH_POINTS = (5, 25), (1, 5)  # the reference study's known answers
_SIMULATED_PLANES = (*(pv.Plane(35, west, 1.1) for west in (0, -70, 70)), pv.Plane(22, 0, 1.4))
ROOFS, FARM = (0.5, 0.25, 0.25, 0.0), (0.0, 0.0, 0.0, 1.0)
"""Shares of the simulated planes."""
_LOCAL_CLOUD, _LOCAL_CLOUD_H = 0.3, 1.5

_CAPACITY = Family(
    "capacity",
    "Solar capacity",
    "solar fleets of other shapes, under other skies, beside demand that follows the sun",
    "curtailment or snow",
    truth="T-fleet",
    precise=0.2,
    absorption=0.56,
    months=6.0,
)
_ENERGY = replace(_CAPACITY, name="energy", label="Solar energy", decides=False)


@dataclass(frozen=True)
class Solar(Device):
    """A rating for each plane, from one dated step to the next.

    The planes are nearly collinear, so a light penalty pulls the common ones towards their typical
    mix. It does not act on the fleet's size.
    """

    planes: tuple[pv.Plane, ...] = PLANES

    name, label, colour, sign = sunshine.DEVICE, "Solar", "#f0b429", -1
    needs = ("ghi_w_m2",)
    quantities = (
        Quantity(
            "pv_capacity",
            "Solar capacity",
            "Output in the best conditions, as the site now stands.",
            family=_CAPACITY,
            total="Hidden solar",
            is_latest=True,
        ),
        Quantity(
            "pv_energy",
            "Solar energy",
            "A year's output, on average over the history.",
            ENERGY,
            _ENERGY,
            total="Hidden solar energy",
        ),
    )
    kind = "solar"
    demo_share = 0.0
    penalty = Penalty(ridge=0.3, smoothness=10, has_capacity=True)

    def shapes(self, drivers: Drivers) -> list[Array]:
        return plane_shapes(drivers, self.planes)

    def typical(self, drivers: Drivers) -> Array:
        common = {plane: s for plane, s in zip(PLANES, TYPICAL_SHARES.tolist(), strict=True) if s}
        return sum(
            map(operator.mul, plane_shapes(drivers, [*common]), common.values(), strict=True)
        )

    def adjusted(self, drivers: Drivers, amount: Array) -> Drivers:
        """The whole fleet is turned, towards the east or the west."""
        xp, sun = namespace(amount), drivers.sun
        cos, sin = xp.cos(_TURN_RADIANS * amount), xp.sin(_TURN_RADIANS * amount)
        east, north = cos * sun.east - sin * sun.north, sin * sun.east + cos * sun.north
        return drivers._replace(sun=sun._replace(east=east, north=north))

    def terms(
        self, conditions: Conditions, *, reference: bool = False, pinned: Floats | None = None
    ) -> list[Term]:
        if reference:
            return [OneShape(None, pinned)]
        usual = sunshine.UsualSky.of(conditions)
        fleet: list[Term] = [self, _Growth(usual.best)]
        if pinned is not None:
            fleet = [OneShape(usual.best, pinned)]
        if conditions.site.kind == self.kind:
            return fleet
        fleet += [sunshine.SkyError(usual), sunshine.MiddayDip(usual, may_be_solar=pinned is None)]
        # The meters' sky lacks what the temperature foretells, so these would take that from solar.
        warmth: list[Term] = (
            [] if conditions.metered_sky else [sunshine.SolarGain(usual), sunshine.QuickWarmth()]
        )
        return [*fleet, sunshine.LowLight(), *warmth]

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        outputs, steps_s = plane_outputs(conditions), layout.steps_s.get(self.name, ())
        best = at_best(outputs, TYPICAL_SHARES)
        columns = self.stepped(self.name, outputs, best, steps_s, conditions, layout)
        span = layout.passed(steps_s, conditions.grid)
        rows = np.bincount(span, layout.spans(conditions.grid), len(steps_s) + 1)
        common = TYPICAL_SHARES > 0
        unusual = (np.eye(len(PLANES)) - np.outer(TYPICAL_SHARES, common))[common]
        pull = _PULL_TO_TYPICAL * np.kron(np.diag(rows), unusual.T @ unusual)
        return replace(columns, roughness=pull)

    def revised(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Wrong weather shrinks the response to cloud, but leaves the usual day's dip whole."""
        if "midday_dip" not in values:
            return {}
        dip, sizes = values["midday_dip"], values[self.name]
        sky_error = values["sky_error"] / np.maximum(values["pv_energy"], 1e-9)
        most = np.maximum(sizes, 0) * np.clip(sky_error / _POOR_SKY, 0, 1) ** 2
        hidden = _SOLAR_SHARE_OF_DIP * np.clip(dip - _DEMAND_DIP_POINTS, 0, most)
        share = hidden / np.maximum(dip, _DEMAND_DIP_POINTS)
        return {
            self.name: sizes + hidden,
            "pv_capacity": values["pv_capacity"] + hidden[-1],
            "pv_energy": values["pv_energy"] + (share * values["midday_dip_energy"]).sum(axis=0),
            "midday_dip_share": share,
        }

    def allowance(
        self, quantity: Quantity, noise: Mapping[str, Interval], conditions: Conditions
    ) -> Allowance:
        """It narrows as far as the meter shows that the reported sky is right hour by hour."""
        sky_error: Floats | float = 1.0
        if "sky_error" in noise:
            error, size = noise["sky_error"], np.maximum(noise["pv_energy"].estimate, 1e-9)
            sky_error = np.maximum(error.high, -error.low) / size
        share = _LEAST_ALLOWANCE + _ALLOWANCE_PER_SKY_ERROR * sky_error
        below = above = np.minimum(share, _MOST_ALLOWANCE)
        if conditions.ghi_is_from_cloud:
            below, above = np.array(_CLOUD_COVER_BELOW), np.array(_CLOUD_COVER_ABOVE)
        if quantity.unit == ENERGY:
            imitated = USUAL_LOAD_FACTOR * _IMITATED_POINTS
            return Allowance(below, above, imitated, imitated)
        below, above = (np.hypot(below, _BEST_HOURS_ALLOWANCE), _BEST_HOURS_HIDE * above)
        return Allowance(below, above, _IMITATED_POINTS, _IMITATED_POINTS)

    def note(self, conditions: Conditions) -> str:
        note = "Cloud cover stood in for irradiance, which widens the range."
        metered = "The sky was read from nearby meters, which the known answers do not test."
        return note * conditions.ghi_is_from_cloud + metered * bool(conditions.metered_sky)

    def error(self, conditions: Conditions) -> Floats:
        return np.asarray(_ERROR * conditions.sun.up.clip(0))

    def forecast_columns(self, drivers: Drivers, conditions: Conditions) -> ForecastColumns:
        """Sizes that vary through the day stand for the planes that face east and west."""

        def over_area(name: str, hours: int = 0) -> Array:
            return drivers.mean("area_ghi_w_m2" if name == "ghi_w_m2" else name, hours)

        equator, oversized, _, _, flat, *_ = self.planes
        shapes = Solar((equator, oversized)).shapes(drivers)
        shapes += Solar((equator, flat)).shapes(drivers._replace(mean=over_area))
        return ((shape, self.penalty) for shape in shapes)

    def draw(self, real: Floats, layout: Layout, draws: int, rng: np.random.Generator) -> Floats:
        steps = rng.uniform(*_GROWTH_POINTS, (len(layout.season_years), draws))
        steps[0] = rng.uniform(*_FIRST_YEAR_POINTS, draws)
        return steps.cumsum(axis=0)

    def simulate(
        self, conditions: Conditions, installed: Installation, rng: np.random.Generator
    ) -> Simulated:
        """The site's own clouds differ a little from its weather's. The size is the last year's."""
        grid = conditions.grid
        output = plane_outputs(conditions, _SIMULATED_PLANES).clip(0) @ (installed.shares or ROOFS)
        cloud = red_noise(rng, grid.size, _LOCAL_CLOUD_H * grid.per_hour).clip(-3, 3)
        output += _LOCAL_CLOUD * output * (output.max() - output) * cloud
        years_before_last = np.arange(grid.size)[::-1] / grid.per_day // YEAR_DAYS
        power_mw = installed.size_mw * output / (1 + installed.growth) ** years_before_last
        return Simulated(
            power_mw, self.sized(conditions, power_mw).card | {"pv_energy": power_mw.mean()}
        )


@dataclass(frozen=True)
class _Growth:
    """Solar of the typical mix that has been added by each season-year. It never falls."""

    best: float
    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        years_s = layout.growth_s(Solar.name, conditions.site.latitude)
        grown = layout.passed(years_s, conditions.grid) > 0
        shape = (typical_output(conditions) * grown / self.best)[:, None]
        columns = Solar.stepped("pv_growth", shape, np.ones(1), years_s, conditions, layout)
        # The first year's coefficient has no rows, and only its ridge holds it at zero.
        cone = np.tri(columns.count)
        cone[1:, 0] = 0
        return replace(columns, cone=cone)


@dataclass(frozen=True)
class OneShape:
    """Solar of a fixed shape, with a capacity for each season-year that never falls.

    The shape is the reference plane, or the typical mix over its `best` output.
    """

    best: float | None = None
    pinned: Floats | None = None
    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        sun, latitude = conditions.sun, conditions.site.latitude
        if self.best is None:
            light = sky.split(conditions.ghi_w_m2, sun)
            shape = pv.single_plane(light, sun, panel_air_c(conditions.drivers), latitude)
        else:
            shape = typical_output(conditions) / self.best
        years_s = layout.openings_s(latitude)[1:]
        columns = Solar.stepped(Solar.name, shape[:, None], np.ones(1), years_s, conditions, layout)
        return replace(columns, cone=np.tri(columns.count), pinned=self.pinned)
