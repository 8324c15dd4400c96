"""Hidden solar as a fleet of planes, and the columns that keep its capacity honest."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from loadprism.convex.columns import Columns
from loadprism.convex.layout import Layout
from loadprism.convex.terms.capacity import at_best
from loadprism.convex.terms.solar import air_c, shape_error
from loadprism.network.arrays import Floats
from loadprism.network.grid import YEAR_DAYS
from loadprism.physics import pv, sky
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means, shifted, trailing_mean

PLANES = (
    pv.Plane(35, 0, 1.0),
    pv.Plane(35, 0, 1.5),  # an oversized array, or one under an export cap
    pv.Plane(30, -70, 1.0),
    pv.Plane(30, 70, 1.0),
    pv.Plane(10, 0, 1.0),
)
TYPICAL_SHARES = np.array([0.5, 0.1, 0.15, 0.15, 0.1])

_PULL_TO_TYPICAL = 0.02
_GROWTH_IS_TYPICAL = 10.0
_YEARS_ALIKE = 100.0
_CLOUD_VARIANCE = 0.008  # of a unit shape about its seasonal mean, over all hours of a year
_ECHO_HOURS = (-3, -2, 2, 3)
_WARMTH_LASTS_HOURS = 10


@lru_cache(maxsize=4)
def plane_outputs(conditions: Conditions, planes: tuple[pv.Plane, ...], clear: bool) -> Floats:
    """(periods, planes) under the site's sky or a clear one."""
    lit = np.flatnonzero((conditions.sun.up if clear else conditions.ghi_w_m2) > 0)
    sun = sky.Sun(*(part[lit] for part in conditions.sun))
    light = sky.split(sky.clear_sky_ghi(sun) if clear else conditions.ghi_w_m2[lit], sun)
    temperature_c = air_c(conditions)[lit]
    outputs = np.zeros((conditions.grid.size, len(planes)))
    if not clear:
        outputs[np.isnan(conditions.ghi_w_m2)] = np.nan
    for i, plane in enumerate(planes):
        outputs[lit, i] = pv.plant(light, sun, temperature_c, conditions.site.latitude, plane)
    return outputs


def typical_fleet(conditions: Conditions) -> Floats:
    """The typical mix of planes, per unit of capacity."""
    outputs = plane_outputs(conditions, PLANES, clear=False)
    return np.asarray(
        outputs @ TYPICAL_SHARES / (at_best(outputs, TYPICAL_SHARES) @ TYPICAL_SHARES)
    )


@dataclass(frozen=True)
class Fleet:
    """Minus a rating for each plane and season-year, none of which falls.

    The planes are nearly collinear, so a light penalty pulls each year's mix towards the typical
    one, and a firm one gives each year's growth that mix. Neither acts on the fleet's size.
    """

    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        planes, years = len(PLANES), len(layout.season_years)
        outputs = plane_outputs(conditions, PLANES, clear=False)
        year = layout.season_year(conditions.calendar)
        fitted = layout.spans(conditions.grid) & ~np.isnan(outputs[:, 0])
        totals = [np.bincount(year[fitted], output, years) for output in outputs[fitted].T]
        periods = np.bincount(year[fitted], minlength=years)
        unusual = np.eye(planes) - TYPICAL_SHARES[:, None]
        growth = np.diff(np.eye(years), axis=0)
        a_year = YEAR_DAYS * conditions.grid.per_day
        pulls = (
            _PULL_TO_TYPICAL * np.diag(periods) + _GROWTH_IS_TYPICAL * a_year * growth.T @ growth
        )
        capacities = np.kron(np.eye(years), at_best(outputs, TYPICAL_SHARES)).astype(np.float64)
        return Columns(
            "pv",
            "pv",
            planes * years,
            -outputs,
            first=year * planes,
            roughness=_CLOUD_VARIANCE * np.kron(pulls, unusual.T @ unusual),
            cone=np.kron(np.tri(years), np.eye(planes)).astype(np.float64),
            quantities={
                "pv_capacity": capacities[-1],
                "pv_energy": np.ravel(totals, order="F") / max(periods.sum(), 1),
            },
            by_season_year=capacities,
            shape_error=shape_error(conditions),
        )


@dataclass(frozen=True)
class SkyError:
    """The part of the sky's anomaly that the sky 2 to 3 hours either side does not predict.

    Most of the irradiance's error is here: a shower that missed the roofs, or came an hour late.
    Giving it a free coefficient is the control-function form of an instrumental-variable fit. The
    fleet is then sized by the lasting part of the weather, and the problem stays least squares.
    """

    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        _, usual, anomaly = _sunshine(conditions)
        lags = [hours * conditions.grid.per_hour for hours in _ECHO_HOURS]

        def around(values: Floats) -> Floats:
            return np.asarray(np.nansum([shifted(values, lag) for lag in lags], axis=0))

        echo = usual * around(anomaly) / (around(usual) + 0.2)
        lasting = echo * (echo @ anomaly) / max(float(echo @ echo), 1e-9)
        return Columns("sky_error", "residual", 1, (anomaly - lasting)[:, None])


@dataclass(frozen=True)
class BrightDays:
    """Demand that falls with a bright day's warmth. Unlike solar, that outlasts the dusk."""

    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        _, usual, anomaly = _sunshine(conditions)
        day = conditions.calendar.day - conditions.calendar.day.min()
        sunniness = np.bincount(day, anomaly) / np.maximum(np.bincount(day, usual), 0.1)
        stored = trailing_mean(usual, _WARMTH_LASTS_HOURS * conditions.grid.per_hour)
        return Columns("bright_days", "base", 1, (sunniness[day] * stored)[:, None])


@dataclass(frozen=True)
class MiddayDip:
    """Demand in the shape of the clear sky, so that a dip in summer's profile is not read as solar.

    Each season-year has its own, held near the others', so that changing habits are not growth.
    """

    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        years = len(layout.season_years)
        return Columns(
            "midday_dip",
            "base",
            years,
            _sunshine(conditions)[0][:, None],
            first=layout.season_year(conditions.calendar),
            roughness=_YEARS_ALIKE * (np.eye(years) - 1 / years),
        )


@lru_cache(maxsize=1)
def _sunshine(conditions: Conditions) -> tuple[Floats, Floats, Floats]:
    """A plane's output under a clear sky, its mean for the month and hour, and the anomaly."""
    plane = (pv.Plane(25, 0, 1.0),)
    clear = plane_outputs(conditions, plane, clear=True)[:, 0]
    output = plane_outputs(conditions, plane, clear=False)[:, 0]
    grid, month = conditions.grid, conditions.calendar.month
    group = (month - month.min()) * grid.per_day + np.arange(grid.size) % grid.per_day
    seen = np.where(np.isnan(output), np.nan, clear)
    share = group_means(output, group) / np.maximum(group_means(seen, group), 1e-3)
    usual = np.nan_to_num(clear * share[group])
    return clear, usual, np.nan_to_num(output - usual)
