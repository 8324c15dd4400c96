"""A network: sites, and tables that are read one site or weather cell at a time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from loadprism.network.errors import InputError
from loadprism.network.hierarchy import Hierarchy
from loadprism.network.nearest import Place, WeatherIndex
from loadprism.network.site import Site

__all__ = ["Cell", "Network", "Place", "SiteData", "require_place"]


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
    """Best first: the site's own table, cells by distance, and a table that all sites share."""
    weather_forecasts: tuple[Cell, ...] = ()
    exclusions: pd.DataFrame | None = None
    """`start` and `end` of the periods that this site's fits leave out."""
    register: pd.DataFrame | None = None
    """`date` and `pv_capacity_mw` (AC), sorted by date."""
    generators: tuple[SiteData, ...] = ()
    """Metered generators behind this substation, without their weather."""
    overrides: pd.DataFrame | None = None
    """This site's rows of `Network.overrides`, and those for all sites."""
    neighbours: tuple[SiteData, ...] = ()
    """For a forecast: the nearest sites' readings, which stand in if this meter stalls."""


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
    overrides: pd.DataFrame | None = None
    """`site` (missing for all), `start` and `end` (NaT for no bound), `verdict` and `reason`."""
    unselected: Mapping[str, Site] = field(default_factory=dict)
    """The sites that were not asked for. They still serve as neighbours."""
    groups: Mapping[str, Site] = field(default_factory=dict)
    """The parents that have no meter, with any limits that the sites table gives them."""
    name: str = ""
    """Of its folder or file."""

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.all_sites, self.groups)

    @property
    def all_sites(self) -> Mapping[str, Site]:
        return {**self.unselected, **self.sites}

    def whole(self) -> Network:
        return replace(self, sites=self.all_sites, unselected={}) if self.unselected else self

    def readings_data(self, name: str) -> SiteData:
        """A site without its weather, as a neighbour or a generator behind another is needed."""
        site, index = self.sites.get(name) or self.unselected[name], self._index
        exclusions, overrides = index.exclusions.of(name), index.overrides.of(name)
        return SiteData(site, self.power[name], exclusions=exclusions, overrides=overrides)

    def site_data(self, name: str) -> SiteData:
        """Gather one site's readings and the weather around it."""
        site, index = self.sites[name], self._index
        return replace(
            self.readings_data(name),
            weather=tuple(Cell(*near) for near in index.weather.around(site)),
            weather_forecasts=tuple(Cell(*near) for near in index.weather_forecasts.around(site)),
            register=index.register.of(name),
            generators=tuple(
                self.readings_data(other.name) for other in index.generators.get(name, ())
            ),
        )

    @cached_property
    def _index(self) -> _Index:
        return _Index(self)


def require_place(site: Site) -> None:
    """Readings can be checked without a place, but the sun and the weather need one."""
    if np.isnan([site.latitude, site.longitude]).any():
        raise InputError(
            f"Site {site.name!r} has no place. Pass --lat and --lon, or give its latitude and "
            "longitude in the sites table."
        )


class _Index:
    """Look-ups that spare each site a scan of the whole network."""

    def __init__(self, network: Network) -> None:
        self.weather = WeatherIndex(network.weather)
        self.weather_forecasts = WeatherIndex(network.weather_forecasts)
        self.exclusions = _RowsBySite(network.exclusions)
        self.register = _RowsBySite(network.register)
        self.overrides = _RowsBySite(network.overrides)
        self.generators: dict[str, list[Site]] = {}
        metered = set(network.power)
        for site in network.sites.values():
            if site.behind is not None and site.name in metered:
                self.generators.setdefault(site.behind, []).append(site)


class _RowsBySite:
    """A table whose rows each apply to the site that they name, or else to all."""

    def __init__(self, table: pd.DataFrame | None) -> None:
        self._table = table
        self._rows: Mapping[Hashable, ArrayLike] = {}
        if table is not None and "site" in table:
            self._rows = table.groupby("site", observed=True).indices
            self._common = np.flatnonzero(table["site"].isna())

    def of(self, name: str) -> pd.DataFrame | None:
        if self._table is None or "site" not in self._table:
            return self._table
        return self._table.iloc[np.union1d(self._common, self._rows.get(name, self._common))]
