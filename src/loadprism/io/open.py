"""Open a user's input as a network."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import pandas as pd

from loadprism.io import limits
from loadprism.io.annotations import read_exclusions, read_overrides, read_register
from loadprism.io.folder import TABLES, Revisions, tables_in
from loadprism.io.lazy import LazyFrames
from loadprism.io.names import Names
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.io.power.meter import Meter
from loadprism.io.power.sites import read_power
from loadprism.io.ratings import read_ratings
from loadprism.io.reading import Reading, several
from loadprism.io.sites import read_sites, site_of
from loadprism.io.tables.table import listing
from loadprism.io.time.timeline import Clock
from loadprism.io.weather.places import by_place, read_weather, refuse_unmapped
from loadprism.io.weather.table import WeatherFile
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.hierarchy import Hierarchy
from loadprism.network.nearest import WeatherIndex
from loadprism.network.network import Cell, Network
from loadprism.network.site import Site

UNLISTED = "Left out"
"""Opens the note on readings of sites that the sites table lacks."""
_POWER_CACHE_BYTES = 30_000_000
_ANNOTATIONS = {
    "exclusions": read_exclusions,
    "register": read_register,
    "overrides": read_overrides,
}


@documented
def open_network(source: Source, **options: Unpack[ReadOptions]) -> Network:
    """Read a network folder, power files or frames. A large table stays on disk until asked for.

    A fault in one site's readings is raised when that site is read, so that it stops no other.
    """
    reading = Reading(options)
    if isinstance(source, Network):
        given = {key for key, value in options.items() if value is not None and value is not False}
        if idle := sorted(given - {"site"}):
            raise InputError(f"{listing(idle)} cannot change a Network. Pass the files instead.")
        return _narrowed(source, several(options.get("site")))
    tables = _tables(source, reading)
    reading = replace(reading, in_folder="sites" in tables)
    listed = read_sites(tables["sites"], options) if "sites" in tables else {}
    meters, power_clock = read_power(tables["power"], reading, listed)
    sites, groups = _groups(_sites(listed, meters, reading), meters)
    if "limits" in tables:
        for name, ratings in read_ratings(tables["limits"], options, [*sites, *groups]).items():
            among = sites if name in sites else groups
            among[name] = replace(among[name], ratings=ratings)
    power = _power(sites, meters, reading)
    kept = _narrowed(Network(sites, power, groups=groups), several(options.get("site")))
    power.probe(kept.sites)
    if len(kept.sites) == 1:
        reading.notes.extend(power[next(iter(kept.sites))].attrs["notes"])
    files = _weather_files(tables, reading, _weather_clock(power_clock, reading))
    exclusions, register, overrides = (
        read(tables[name], reading, sites) if name in tables else None
        for name, read in _ANNOTATIONS.items()
    )
    weather = by_place([file for file in files if not file.is_forecast], sites, reading)
    forecasts = by_place([file for file in files if file.is_forecast], sites, reading)
    notes = tuple(reading.notes)
    return Network(
        kept.sites,
        power,
        weather,
        forecasts,
        exclusions,
        register,
        notes,
        overrides,
        kept.unselected,
        kept.groups,
        _name(source),
    )


def _name(source: Source) -> str:
    first = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    return Path(first).expanduser().resolve().stem if isinstance(first, str | Path) else ""


def open_weather(source: Source, site: Site, options: ReadOptions) -> tuple[Cell, ...]:
    """One site's weather, from sources that need no power beside them."""
    reading = Reading(options)
    files = read_weather(source, reading, _weather_clock(Clock(), reading))
    refuse_unmapped(files, reading)
    if any(file.is_forecast for file in files):
        raise InputError("The weather has an 'issue_time'. Choose one run, and drop that column.")
    cells = WeatherIndex(by_place(files, {site.name: site}, reading)).around(site)
    return tuple(Cell(*near) for near in cells)


def _tables(source: Source, reading: Reading) -> dict[str, Source]:
    """Each table's source. Anything but a network folder or a mapping is the power table."""
    if isinstance(source, Mapping):
        if unknown := [name for name in source if name not in TABLES]:
            raise InputError(f"{listing(unknown)} is not a table. Use {listing(TABLES)}.")
        if source.get("power") is None:
            raise InputError("The tables lack 'power'. Add it.")
        return {name: table for name, table in source.items() if table is not None}
    if isinstance(source, list | tuple) and len(source) == 1:
        return _tables(source[0], reading)
    if isinstance(source, str | Path) and (folder := Path(source).expanduser()).is_dir():
        return tables_in(folder, reading.options, reading.notes)
    return {"power": source}


def _sites(listed: dict[str, Site], meters: dict[str, Meter], reading: Reading) -> dict[str, Site]:
    if len(listed) == len(meters) == 1 and not next(iter(meters.values())).named:
        meters[next(iter(listed))] = meters.pop(next(iter(meters)))
    if len(meters) > limits.SITES:
        raise InputError(
            f"The power table has {len(meters):,} sites; the limit is {limits.SITES:,}. Split it."
        )
    if not listed:
        options = reading.options
        return {
            n: site_of(n, meter.file.details, options, f"Site {n!r}") for n, meter in meters.items()
        }
    if unlisted := [name for name in meters if name not in listed]:
        if len(unlisted) == len(meters):
            raise InputError(
                f"The sites table lists {listing(listed, 4)}, but the power table has "
                f"{listing(meters, 4)}. Give each site the same name in both."
            )
        reading.notes.append(f"{UNLISTED} {listing(unlisted, 6)}: not in the sites table.")
    return listed


def _groups(
    listed: Mapping[str, Site], meters: Mapping[str, Meter]
) -> tuple[dict[str, Site], dict[str, Site]]:
    """The sites, and the parents that have no meter."""
    parents = dict.fromkeys(site.parent for site in listed.values() if site.parent)
    groups = {n: listed.get(n, Site(n, math.nan, math.nan)) for n in parents if n not in meters}
    sites = {name: site for name, site in listed.items() if name not in groups}
    hierarchy = Hierarchy(sites, groups)
    for name in parents:
        hierarchy.above(name)
    return sites, groups


def _power(
    sites: Mapping[str, Site], meters: Mapping[str, Meter], reading: Reading
) -> LazyFrames[str]:
    if reading.options.get("import_negative"):
        reading.notes.append("Import is negative in the file, so its sign was reversed.")

    def frame(site: Site) -> pd.DataFrame:
        if site.name not in meters:
            raise NoReadingsError(
                f"Site {site.name!r} has no rows in the power table. Add its readings."
            )
        return meters[site.name].frame(reading, site.kind != "substation")

    readers = {name: functools.partial(frame, site) for name, site in sites.items()}
    return LazyFrames(readers, _POWER_CACHE_BYTES)


def _weather_files(
    tables: Mapping[str, Source], reading: Reading, clock: Clock
) -> list[WeatherFile]:
    """The user's `weather` takes the place of the folder's past weather, or of its forecasts."""
    given = reading.options.get("weather")
    files = [] if given is None else read_weather(given, reading, clock)
    replaced = {file.is_forecast for file in files}
    for name, is_forecast in (("weather", False), ("weather_forecasts", True)):
        if name in tables and is_forecast not in replaced:
            # Of several weather files the first wins, so the latest revision goes first.
            source = tables[name][::-1] if isinstance(tables[name], Revisions) else tables[name]
            own = read_weather(source, reading, clock)
            if is_forecast and not all(file.is_forecast for file in own):
                raise InputError(f"{name} has no column 'issue_time'. Add when each run came out.")
            files += own
    refuse_unmapped(files, reading)
    return files


def _weather_clock(power: Clock, reading: Reading) -> Clock:
    """As the power file, unless the user says otherwise."""
    options = reading.options
    own, shared = reading.zone("weather_timezone"), reading.zone("timezone")
    stamp = options.get("weather_stamp") or options.get("stamp") or power.stamp
    in_utc = reading.in_folder and not shared
    return Clock(own, stamp, "--weather-timezone", in_utc, inherited=shared or power.zone)


def _narrowed(network: Network, wanted: list[str]) -> Network:
    """The wanted sites, the wanted groups with their members, and the generators behind them."""
    if not wanted:
        return network
    known = [*network.sites, *network.groups]
    names = set(map(Names(known).spelled, wanted))
    if unknown := sorted(names.difference(known)):
        raise InputError(f"--site: there is no {listing(unknown)}. Choose from {listing(known)}.")
    members = {group: network.hierarchy.members(group) for group in network.groups}
    names.update(*(members[group] for group in names & members.keys()))
    kept = {n: site for n, site in network.sites.items() if n in names or site.behind in names}
    others = {name: site for name, site in network.all_sites.items() if name not in kept}
    groups = {name: group for name, group in network.groups.items() if names >= {*members[name]}}
    return replace(network, sites=kept, unselected=others, groups=groups)
