"""Solar: a fleet of planes that never shrinks, and the terms that keep its capacity honest."""

import operator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from loadprism.devices.columns import Columns, ShapeError, Term
from loadprism.devices.device import (
    Device,
    ForecastColumns,
    Installation,
    Penalty,
    Simulated,
    at_best,
)
from loadprism.devices.layout import Layout
from loadprism.devices.quantity import ENERGY, Family, Quantity
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, YEAR_DAYS, Grid
from loadprism.physics import pv, sky
from loadprism.physics.array import Array, namespace
from loadprism.prepare.conditions import Conditions, Drivers
from loadprism.prepare.series import group_means, red_noise, shifted, trailing_mean
from loadprism.prepare.trace import by_day

PLANES = (
    pv.Plane(35, 0, 1.0),
    pv.Plane(35, 0, 1.5),  # an oversized array, or one under an export cap
    pv.Plane(30, -70, 1.0),
    pv.Plane(30, 70, 1.0),
    pv.Plane(10, 0, 1.0),
)
TYPICAL_SHARES = np.array([0.5, 0.1, 0.15, 0.15, 0.1])
_MILD_AIR_C = 15.0  # stands in for an unknown temperature, as 10 °C changes output by only 4%
_ERROR = 0.3  # a typical miss of output from reanalysis irradiance, under a high sun

# Set on simulated fleets under skies that the fit does not see, and a farm hidden in real demand.
_PULL_TO_TYPICAL, _GROWTH_IS_TYPICAL, _YEARS_ALIKE = 0.02, 10.0, 100.0
_CLOUD_VARIANCE = 0.008  # of a unit shape about its seasonal mean, over all hours of a year
_ECHO_HOURS = (-3, -2, 2, 3)
_WARMTH_LASTS_HOURS = 10
_CLOUD_COVER_IS_WORSE = 3.0
_SHAPE_ERRORS = {
    "pv_capacity": ShapeError(below=0.10, above=0.15, imitated_points=3.0),
    "pv_energy": ShapeError(below=0.06, above=0.12, imitated_points=0.35),
}

_FIRST_YEAR_POINTS, _GROWTH_POINTS = (5, 25), (1, 5)  # the reference study's known answers
_SIMULATED_PLANES = (*(pv.Plane(35, west, 1.1) for west in (0, -70, 70)), pv.Plane(22, 0, 1.4))
ROOFS, FARM = (0.5, 0.25, 0.25, 0.0), (0.0, 0.0, 0.0, 1.0)
"""Shares of the simulated planes."""
_LOCAL_CLOUD, _LOCAL_CLOUD_H = 0.3, 1.5

_CAPACITY = Family(
    "capacity",
    "Solar capacity",
    "solar fleets of other shapes, under other skies",
    "trackers, batteries, curtailment or snow",
    truth="T-fleet",
    precise=0.2,
    absorption=0.56,
    months=6.0,
)
_ENERGY = replace(_CAPACITY, name="energy", label="Solar energy", decides=False)


@dataclass(frozen=True)
class Solar(Device):
    """A rating for each plane and season-year, none of which falls.

    The planes are nearly collinear, so a light penalty pulls each year's mix towards the typical
    one, and a firm one gives each year's growth that mix. Neither acts on the fleet's size.
    """

    planes: tuple[pv.Plane, ...] = PLANES

    name, label, colour, sign = "pv", "Solar", "#f0b429", -1
    needs = ("ghi_w_m2",)
    quantities = (
        Quantity(
            "pv_capacity",
            "Solar capacity",
            "Output in the best conditions, in the latest year.",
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
        light, air_c = sky.split(drivers.mean("ghi_w_m2"), drivers.sun), panel_air_c(drivers)
        return [pv.plant(light, drivers.sun, air_c, drivers.latitude, p) for p in self.planes]

    def typical(self, drivers: Drivers) -> Array:
        return sum(map(operator.mul, self.shapes(drivers), TYPICAL_SHARES.tolist()))

    def terms(
        self, conditions: Conditions, *, reference: bool = False, pinned: Floats | None = None
    ) -> list[Term]:
        if reference:
            return [OneShape(None, pinned)]
        fleet: Term = self
        if pinned is not None:
            best = at_best(plane_outputs(conditions), TYPICAL_SHARES) @ TYPICAL_SHARES
            fleet = OneShape(float(best), pinned)
        if conditions.site.kind == self.kind:
            return [fleet]
        return [fleet, _SkyError(), _BrightDays(_UsualSky.of(conditions)), _MiddayDip()]

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        outputs, years = plane_outputs(conditions), len(layout.season_years)
        columns = _by_season_year(conditions, layout, outputs, at_best(outputs, TYPICAL_SHARES))
        year = layout.season_year(conditions.calendar)
        fitted = layout.spans(conditions.grid) & ~np.isnan(outputs[:, 0])
        growth = np.diff(np.eye(years), axis=0)
        pulls = _PULL_TO_TYPICAL * np.diag(np.bincount(year[fitted], minlength=years))
        pulls += _GROWTH_IS_TYPICAL * YEAR_DAYS * conditions.grid.per_day * growth.T @ growth
        unusual = np.eye(len(PLANES)) - TYPICAL_SHARES[:, None]
        return replace(columns, roughness=_CLOUD_VARIANCE * np.kron(pulls, unusual.T @ unusual))

    def note(self, conditions: Conditions) -> str:
        note = "Cloud cover stood in for irradiance, which triples the allowance for error."
        metered = "The sky was read from nearby meters, which the known answers do not test."
        return note * conditions.ghi_is_from_cloud + metered * bool(conditions.metered_sky)

    def error(self, conditions: Conditions) -> Floats:
        return np.asarray(_ERROR * conditions.sun.up.clip(0))

    def forecast_columns(self, drivers: Drivers, conditions: Conditions) -> ForecastColumns:
        """Sizes that vary through the day stand for the planes that face east and west."""

        def over_area(name: str, hours: int = 0) -> Array:
            return drivers.mean("area_ghi_w_m2" if name == "ghi_w_m2" else name, hours)

        equator, oversized, *_, flat = self.planes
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


def panel_air_c(drivers: Drivers) -> Array:
    air_c = drivers.mean("temperature_c")
    xp = namespace(air_c)
    return xp.where(xp.isnan(air_c), _MILD_AIR_C, air_c)


@lru_cache(maxsize=4)
def plane_outputs(
    conditions: Conditions, planes: tuple[pv.Plane, ...] = PLANES, clear: bool = False
) -> Floats:
    """(periods, planes) under the site's sky or a clear one. Only daylight is worked out."""
    ghi = sky.clear_sky_ghi(conditions.sun) if clear else conditions.ghi_w_m2
    lit = np.flatnonzero(ghi > 0)
    felt = {"ghi_w_m2": ghi[lit], "temperature_c": conditions.temperature_c[lit]}
    sun = sky.Sun(*(part[lit] for part in conditions.sun))
    outputs = np.repeat(0.0 * ghi[:, None], len(planes), axis=1)
    shapes = Solar(planes).shapes(Drivers(felt.__getitem__, sun, conditions.site.latitude))
    outputs[lit] = np.column_stack(shapes)
    return np.asarray(outputs)


def _by_season_year(
    conditions: Conditions, layout: Layout, outputs: Floats, capacity: Floats
) -> Columns:
    """A rating for each shape and season-year. The ridge acts on ratings, not their increments."""
    years, shapes = len(layout.season_years), outputs.shape[1]
    year = layout.season_year(conditions.calendar)
    fitted = layout.spans(conditions.grid) & ~np.isnan(outputs[:, 0])
    totals = [np.bincount(year[fitted], output, years) for output in outputs[fitted].T]
    capacities = np.kron(np.eye(years), capacity).astype(np.float64)
    worse = _CLOUD_COVER_IS_WORSE if conditions.ghi_is_from_cloud else 1.0
    return Columns(
        *(Solar.name, Solar.name, shapes * years, -outputs),
        first=year * shapes,
        cone=np.kron(np.tri(years), np.eye(shapes)).astype(np.float64),
        quantities={
            "pv_capacity": capacities[-1],
            "pv_energy": np.ravel(totals, order="F") / max(fitted.sum(), 1),
        },
        by_season_year=capacities,
        shape_error={
            name: error._replace(below=worse * error.below, above=worse * error.above)
            for name, error in _SHAPE_ERRORS.items()
        },
        device=Solar.name,
    )


@dataclass(frozen=True)
class OneShape:
    """Solar of a fixed shape: the reference plane, or the typical mix over its `best` output."""

    best: float | None = None
    pinned: Floats | None = None
    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        sun, air_c = conditions.sun, panel_air_c(conditions.drivers)
        if self.best is None:
            light = sky.split(conditions.ghi_w_m2, sun)
            shape = pv.single_plane(light, sun, air_c, conditions.site.latitude)
        else:
            shape = plane_outputs(conditions) @ TYPICAL_SHARES / self.best
        columns = _by_season_year(conditions, layout, shape[:, None], np.ones(1))
        return replace(columns, pinned=self.pinned)


@dataclass(frozen=True, eq=False)
class _UsualSky:
    """A plane's mean output as a share of a clear sky's, by month and period of the UTC day."""

    first_month: int
    shares: Floats

    @staticmethod
    @lru_cache(maxsize=1)
    def of(conditions: Conditions) -> "_UsualSky":
        clear, output = _one_plane(conditions)
        month, per_day = conditions.calendar.month, conditions.grid.per_day
        group = (month - month.min()) * per_day + _utc_slot(conditions.grid)
        shares = group_means(output, group) / np.maximum(
            group_means(clear + 0 * output, group), 1e-3
        )
        return _UsualSky(int(month.min()), by_day(shares, per_day))

    def under(self, conditions: Conditions) -> tuple[Floats, Floats]:
        """The usual output, and the anomaly. Other years take the nearest year's month."""
        clear, output = _one_plane(conditions)
        month, months = conditions.calendar.month - self.first_month, len(self.shares)
        month = np.where(month < 0, month % 12, month - 12 * ((month - months) // 12 + 1).clip(0))
        usual = clear * self.shares[month.clip(0, months - 1), _utc_slot(conditions.grid)]
        return np.nan_to_num(usual), np.nan_to_num(output - usual)


def _one_plane(conditions: Conditions) -> tuple[Floats, Floats]:
    """A plane's output under a clear sky, and under the site's."""
    clear, output = (plane_outputs(conditions, (pv.Plane(25, 0, 1.0),), c) for c in (True, False))
    return clear[:, 0], output[:, 0]


def _utc_slot(grid: Grid) -> Ints:
    return grid.seconds % DAY_S // grid.step_s


@dataclass(frozen=True)
class _SkyError:
    """The part of the sky's anomaly that the sky 2 to 3 hours either side does not predict.

    Most of the irradiance's error is here: a shower that missed the roofs, or came an hour late.
    Giving it a free coefficient is the control-function form of an instrumental-variable fit. The
    fleet is then sized by the lasting part of the weather, and the problem stays least squares.
    """

    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        usual, anomaly = _UsualSky.of(conditions).under(conditions)
        lags = [hours * conditions.grid.per_hour for hours in _ECHO_HOURS]

        def around(values: Floats) -> Floats:
            return np.asarray(np.nansum([shifted(values, lag) for lag in lags], axis=0))

        echo = usual * around(anomaly) / (around(usual) + 0.2)
        lasting = echo * (echo @ anomaly) / max(float(echo @ echo), 1e-9)
        return Columns("sky_error", "residual", 1, (anomaly - lasting)[:, None])


@dataclass(frozen=True)
class _BrightDays:
    """Demand that falls with a bright day's warmth. Unlike solar, that outlasts the dusk."""

    sky: _UsualSky
    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        usual, anomaly = self.sky.under(conditions)
        day = conditions.calendar.day - conditions.calendar.day.min()
        sunniness = np.bincount(day, anomaly) / np.maximum(np.bincount(day, usual), 0.1)
        stored = trailing_mean(usual, _WARMTH_LASTS_HOURS * conditions.grid.per_hour)
        return Columns("bright_days", "base", 1, (sunniness[day] * stored)[:, None])


@dataclass(frozen=True)
class _MiddayDip:
    """Demand in the shape of the clear sky, so that a dip in summer's profile is not read as solar.

    Each season-year has its own, held near the others', so that changing habits are not growth.
    """

    needs = Solar.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        years = len(layout.season_years)
        return Columns(
            "midday_dip",
            "base",
            years,
            _one_plane(conditions)[0][:, None],
            first=layout.season_year(conditions.calendar),
            roughness=_YEARS_ALIKE * (np.eye(years) - 1 / years),
        )
