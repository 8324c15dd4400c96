"""A network: sites, and tables that are read one site or weather cell at a time."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from loadprism.network.site import Site

Place: TypeAlias = str | tuple[float, float] | None
"""Where weather belongs: a site's name, a cell's (latitude, longitude), or None for everywhere."""

_EARTH_RADIUS_KM = 6371.0
_NEAREST_CELLS = 12


@dataclass(frozen=True)
class Cell:
    """The weather of one place near a site."""

    distance_km: float
    table: pd.DataFrame
    """Sorted by time: `period_start` and variables; for runs also `issue_time` and `member`."""


@dataclass(frozen=True)
class SiteData:
    """All that per-site work needs, small enough to send to a worker."""

    site: Site
    power: pd.DataFrame
    """Sorted, unique `period_start`, and `power_mw` or `power_mva`; optionally a `flag`."""
    weather: tuple[Cell, ...] = ()
    """Nearest first."""
    weather_forecasts: tuple[Cell, ...] = ()
    exclusions: pd.DataFrame | None = None
    """`start` and `end` of the periods that this site's fits leave out."""
    register: pd.DataFrame | None = None
    """`date` and `pv_capacity_mw` (AC), sorted by date."""
    generators: tuple["SiteData", ...] = ()
    """Metered generators behind this substation, without their weather."""


@dataclass(frozen=True)
class Network:
    """Sites and their tables. The mappings may read from disk on each access."""

    sites: Mapping[str, Site]
    power: Mapping[str, pd.DataFrame]
    weather: Mapping[Place, pd.DataFrame] = field(default_factory=dict)
    weather_forecasts: Mapping[Place, pd.DataFrame] = field(default_factory=dict)
    exclusions: pd.DataFrame | None = None
    register: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    """How the input was understood, where that was not stated outright."""

    def site_data(self, name: str) -> SiteData:
        """Gather one site's readings and the weather around it."""
        site = self.sites[name]
        return SiteData(
            site=site,
            power=self.power[name],
            weather=_cells(self.weather, site),
            weather_forecasts=_cells(self.weather_forecasts, site),
            exclusions=_rows_of(self.exclusions, name),
            register=_rows_of(self.register, name),
            generators=tuple(
                SiteData(other, self.power[other.name])
                for other in self.sites.values()
                if other.behind == name and other.name in self.power
            ),
        )


def _rows_of(table: pd.DataFrame | None, name: str) -> pd.DataFrame | None:
    """Rows that name this site or no site."""
    if table is None or "site" not in table:
        return table
    return table[table["site"].isna() | (table["site"] == name)]


def _cells(weather: Mapping[Place, pd.DataFrame], site: Site) -> tuple[Cell, ...]:
    return tuple(Cell(km, weather[place]) for km, place in _nearest(weather.keys(), site))


def _nearest(places: Collection[Hashable], site: Site) -> list[tuple[float, Place]]:
    for own in (site.name, None):
        if own in places:
            return [(0.0, own)]
    grid = [place for place in places if isinstance(place, tuple)]
    if not grid:
        return []
    latitude, longitude = np.radians(grid).T
    here = np.radians([site.latitude, site.longitude])
    haversine = (
        np.sin((latitude - here[0]) / 2) ** 2
        + np.cos(latitude) * np.cos(here[0]) * np.sin((longitude - here[1]) / 2) ** 2
    )
    km = 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine))
    return [(float(km[i]), grid[i]) for i in np.argsort(km, kind="stable")[:_NEAREST_CELLS]]
