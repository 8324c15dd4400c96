"""Everything that drives a site's power: calendar, sun and weather, past or forecast."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HOUR_S, Grid
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.network.vocabulary import WIND_HEIGHTS_M
from loadprism.physics import sky, wind
from loadprism.physics.array import Array
from loadprism.physics.sky import Sun
from loadprism.prepare.calendar import Calendar, calendar_of
from loadprism.prepare.series import trailing_mean
from loadprism.prepare.sun import sun_over
from loadprism.prepare.weather import weather_at

_MAGNUS = (17.625, 243.04, 610.94)  # Alduchov and Eskridge (1996): -, °C, Pa


class Drivers(NamedTuple):
    """What a device feels, in NumPy or JAX. Periods are the last axis."""

    mean: Callable[..., Array]
    """Takes a driver's name and, if it is to lag, hours. NaN is unknown. The drivers are
    `temperature_c`, `dew_point_c`, `ghi_w_m2`, `hub_wind_m_s`, `minute` and `day_off`."""
    sun: sky.Sun
    latitude: Array
    temperature_error_c: float = 0.0
    """An uncertain temperature rounds the corner at which a device starts."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """A site's drivers, one value per period of the grid. NaN is unknown."""

    site: Site
    grid: Grid
    calendar: Calendar
    sun: sky.Sun
    weather: Mapping[str, Floats]
    metered_sky: tuple[float, ...] | None = None
    """If the irradiance is that of nearby meters: its mean, in shares of a clear sky's and of the
    reported irradiance."""

    def variable(self, name: str) -> Floats:
        """A weather variable, all NaN if the site has none of it."""
        return self.weather[name] if name in self.weather else np.full(self.grid.size, np.nan)

    @property
    def drivers(self) -> Drivers:
        return Drivers(self._mean, self.sun, self.site.latitude)

    def _mean(self, name: str, hours: int = 0) -> Floats:
        values: Floats = getattr(self, name)
        return _lagged(self, name, hours) if hours else values

    @cached_property
    def kept(self) -> dict[Hashable, Any]:
        """The results of the functions that are `kept_with_conditions`."""
        return {}

    def warmer(self, by_c: float) -> Drivers:
        """The drivers, had the air been warmer throughout."""
        drivers = self.drivers

        def mean(name: str, hours: int = 0) -> Floats:
            return np.asarray(drivers.mean(name, hours) + by_c * (name == "temperature_c"))

        return drivers._replace(mean=mean)

    @property
    def minute(self) -> Ints:
        """Of the local day."""
        return self.calendar.minute

    @cached_property
    def slot(self) -> Ints:
        """The period of the local day."""
        return self.minute * 60 // self.grid.step_s

    @cached_property
    def day_off(self) -> Floats:
        return (self.calendar.day_type > 0).astype(np.float64)

    @cached_property
    def summer_time_h(self) -> Floats:
        """Hours that the clock is ahead of the sun, less a half."""
        offset_s = self.calendar.day * DAY_S + self.minute * 60 - self.grid.seconds
        return (offset_s / HOUR_S - self.site.longitude / 15 + 12) % 24 - 12.5

    @property
    def temperature_c(self) -> Floats:
        return self.variable("temperature_c")

    @cached_property
    def dew_point_c(self) -> Floats:
        """As given, or else from specific or relative humidity."""
        a, b, saturated_pa = _MAGNUS
        if "dew_point_c" in self.weather:
            return self.weather["dew_point_c"]
        if "specific_humidity_kg_kg" in self.weather:
            vapour_pa = self.weather["specific_humidity_kg_kg"] * 101_325 / 0.622
            gamma = np.log(np.maximum(vapour_pa, 1.0) / saturated_pa)
        else:
            humidity = np.maximum(self.variable("relative_humidity_pct"), 1.0) / 100
            gamma = np.log(humidity) + a * self.temperature_c / (b + self.temperature_c)
        return np.asarray(b * gamma / (a - gamma))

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
    def hub_wind_m_s(self) -> Floats:
        """Wind at 100 m, from the most complete speed (the highest, among equals)."""
        name = min(WIND_HEIGHTS_M, key=lambda name: np.isnan(self.variable(name)).mean().round(2))
        return np.asarray(wind.hub_speed(self.variable(name), WIND_HEIGHTS_M[name]))


def kept_with_conditions[*Args, Result](
    function: Callable[[Conditions, *Args], Result],
) -> Callable[[Conditions, *Args], Result]:
    """A cache that lasts as long as the conditions do, since every refit wants the same shapes."""

    def kept(conditions: Conditions, *args: *Args) -> Result:
        if (key := (function, args)) not in conditions.kept:
            conditions.kept[key] = function(conditions, *args)
        return cast(Result, conditions.kept[key])

    return kept


@kept_with_conditions
def _lagged(conditions: Conditions, name: str, hours: int) -> Floats:
    return trailing_mean(getattr(conditions, name), hours * conditions.grid.per_hour)


def conditions_of(site: Site, grid: Grid, cells: Sequence[Cell]) -> Conditions:
    """The conditions at a site whose zone and holidays are known."""
    sun = sun_over(grid, site.latitude, site.longitude)
    return Conditions(
        site, grid, calendar_of(grid, site), sun, weather_at(cells, site, grid, sun).series
    )


def as_metered(conditions: Conditions, shares: tuple[float, ...]) -> Conditions:
    """Reported irradiance, turned into what nearby meters would on average have shown."""
    ghi = shares[0] * sky.clear_sky_ghi(conditions.sun) + shares[1] * conditions.ghi_w_m2
    weather = {**conditions.weather, "ghi_w_m2": ghi.clip(0)}
    return replace(conditions, weather=weather, metered_sky=shares)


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
        grid.during(start, stop),
        replace(calendar, **days),  # type: ignore[arg-type]
        Sun(*(values[start:stop] for values in conditions.sun)),
        {name: values[start:stop] for name, values in conditions.weather.items()},
    )
