"""Everything that drives a site's power: calendar, sun and weather, past or forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.grid import Grid
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.network.vocabulary import WIND_HEIGHTS_M
from loadprism.physics import sky, wind
from loadprism.physics.sky import Sun
from loadprism.prepare.calendar import Calendar, calendar_of
from loadprism.prepare.sun import sun_over
from loadprism.prepare.weather import weather_at


@dataclass(frozen=True, eq=False)
class Conditions:
    """A site's drivers, one value per period of the grid. NaN is unknown."""

    site: Site
    grid: Grid
    calendar: Calendar
    sun: sky.Sun
    weather: Mapping[str, Floats]

    def variable(self, name: str) -> Floats:
        """A weather variable, all NaN if the site has none of it."""
        return self.weather[name] if name in self.weather else np.full(self.grid.size, np.nan)

    @property
    def temperature_c(self) -> Floats:
        return self.variable("temperature_c")

    @cached_property
    def ghi_w_m2(self) -> Floats:
        """Irradiance, or else what cloud cover implies."""
        return self._from_cloud if self.ghi_is_from_cloud else self._measured_ghi

    @cached_property
    def ghi_is_from_cloud(self) -> bool:
        """Cloud cover stands in if it is known twice as often. The two are never mixed."""
        measured, cloud = (np.isfinite(ghi).sum() for ghi in (self._measured_ghi, self._from_cloud))
        return bool(cloud > 2 * measured)

    @cached_property
    def _measured_ghi(self) -> Floats:
        ghi = self.variable("ghi_w_m2")
        parts = self.variable("dni_w_m2") * np.maximum(self.sun.up, 0) + self.variable("dhi_w_m2")
        return np.where(np.isnan(ghi), parts, ghi)

    @cached_property
    def _from_cloud(self) -> Floats:
        cloud = self.variable("cloud_cover_pct")
        return cloud if np.isnan(cloud).all() else np.asarray(sky.ghi_under_cloud(cloud, self.sun))

    @cached_property
    def light(self) -> sky.Light:
        return sky.split(self.ghi_w_m2, self.sun)

    @cached_property
    def hub_wind_m_s(self) -> Floats:
        """Wind at 100 m, from the most complete speed (the highest, among equals)."""
        name = min(WIND_HEIGHTS_M, key=lambda name: np.isnan(self.variable(name)).mean().round(2))
        return np.asarray(wind.hub_speed(self.variable(name), WIND_HEIGHTS_M[name]))


def conditions_of(site: Site, grid: Grid, cells: Sequence[Cell]) -> Conditions:
    """The conditions at a site whose zone and holidays are known."""
    sun = sun_over(grid, site.latitude, site.longitude)
    return Conditions(
        site, grid, calendar_of(grid, site), sun, weather_at(cells, site, grid, sun).series
    )


def during(conditions: Conditions, start: int, stop: int) -> Conditions:
    """The conditions of the periods from `start` up to `stop`."""
    grid, calendar = conditions.grid, conditions.calendar
    days = {
        name: values[start:stop]
        for name in calendar.__dataclass_fields__
        if isinstance(values := getattr(calendar, name), np.ndarray)
    }
    return Conditions(
        conditions.site,
        Grid(grid.start_s + start * grid.step_s, grid.step_s, stop - start),
        replace(calendar, **days),  # type: ignore[arg-type]
        Sun(*(values[start:stop] for values in conditions.sun)),
        {name: values[start:stop] for name, values in conditions.weather.items()},
    )
