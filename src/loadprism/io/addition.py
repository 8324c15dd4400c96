"""A network folder with new sites and readings added to it. Nothing that it held is lost."""

import functools
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from loadprism.io.lazy import LazyFrames
from loadprism.io.names import Names, label
from loadprism.io.power.sites import undated
from loadprism.io.save import ANNOTATIONS, WEATHER_TABLES
from loadprism.io.tables.open import stem
from loadprism.io.weather.frames import read_merged
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import HOUR_S, epoch_seconds, step_of
from loadprism.network.nearest import Place, km_from, on_sphere
from loadprism.network.network import Network
from loadprism.network.site import Site

_CACHE_BYTES = 30_000_000
_SAME_SITE_KM = 2.0
_SITE_FACTS = (
    "timezone",
    "holidays",
    "altitude_m",
    "limit_mw",
    "behind",
    "parent",
    "export_limit_mw",
    "id",
    "limit_mva",
    "ratings",
)


def respelled(new: Network, old: Network, files: Collection[Path]) -> Network:
    """The new network under the folder's names. `north_2024-05.csv` continues the site `north`."""
    known, stems = Names(old.sites), {label(stem(path)) for path in files}
    families = {undated(name).casefold(): name for name in old.sites}
    if len(old.sites) == 1:
        families |= dict.fromkeys(["", "power"], next(iter(old.sites)))
    names = {name: known.spelled(name) for name in new.sites}
    for name in stems & names.keys():
        if name not in known and len(new.sites) == 1:
            names[name] = families.get(undated(name).casefold(), name)
    if all(name == spelling for name, spelling in names.items()):
        return new

    def under_names(tables: Mapping[Place, pd.DataFrame]) -> LazyFrames[Any]:
        spelled = {
            place: names.get(place, place) if isinstance(place, str) else place for place in tables
        }
        return LazyFrames(
            {to: functools.partial(tables.__getitem__, p) for p, to in spelled.items()},
            _CACHE_BYTES,
        )

    sites = {
        names[n]: replace(site, name=names[n], behind=names.get(site.behind or ""))
        for n, site in new.sites.items()
    }
    tables = {name: under_names(getattr(new, name)) for name in ("power", *WEATHER_TABLES)}
    for name in ANNOTATIONS:
        if (table := getattr(new, name)) is not None:
            tables[name] = table.replace({"site": names})
    return replace(new, sites=sites, **tables)  # type: ignore[arg-type]


def added(new: Network, old: Network) -> Network:
    """Both together. Where each has a value for one time, the new one is its revision."""
    sites = dict(old.sites) | {
        n: _site(site, old.sites.get(n, old.groups.get(n))) for n, site in new.sites.items()
    }
    power = {name: functools.partial(_power, name, new, old) for name in sites}
    tables: dict[str, Any] = {name: _weather(name, new, old, sites) for name in WEATHER_TABLES}
    for name in ANNOTATIONS:
        tables[name] = _annotations(getattr(new, name), getattr(old, name), new.sites)
    groups = {n: _site(g, old.groups.get(n)) for n, g in new.groups.items()}
    tables["groups"] = {n: g for n, g in {**old.groups, **groups}.items() if n not in sites}
    return Network(sites, LazyFrames(power, _CACHE_BYTES), notes=new.notes, **tables)


def held_rows(network: Network, name: str) -> pd.DataFrame | None:
    """None for a site without readings. One that cannot be read would be lost, so it raises."""
    try:
        return network.power[name] if name in network.sites else None
    except NoReadingsError:
        return None


def _site(new: Site, old: Site | None) -> Site:
    if old is None:
        return new
    if (km := km_from(old, on_sphere([(new.latitude, new.longitude)]))[0]) > _SAME_SITE_KM:
        raise InputError(
            f"The folder already has a site {old.name!r}, {km:,.0f} km from this one. Give this "
            "one another name, or correct the place in the folder's sites table."
        )
    facts: dict[str, Any] = {k: getattr(new, k) for k in _SITE_FACTS if getattr(new, k) is not None}
    if math.isnan(old.latitude):
        facts |= {"latitude": new.latitude, "longitude": new.longitude}
    kind = old.kind if new.kind == "substation" else new.kind
    return replace(old, kind=kind, geography={**old.geography, **new.geography}, **facts)


def _power(name: str, new: Network, old: Network) -> pd.DataFrame:
    if name not in new.sites:
        return old.power[name]
    rows, held = new.power[name], held_rows(old, name)
    if held is None:
        return rows
    (column,) = rows.columns.intersection(["power_mw", "power_mva"])
    if column not in held:
        raise InputError(
            f"Site {name!r} is in MW in one of the folder and the new file, and in MVA in the "
            "other. Give the same quantity, or another name."
        )
    both = (
        [_on_half_hours(frame) for frame in (held, rows)]
        if _step_s(held) != _step_s(rows)
        else [held, rows]
    )
    # A blank is no revision of a reading.
    joined = pd.concat(both).sort_values(column, key=pd.Series.notna, kind="stable")
    joined = joined.drop_duplicates("period_start", keep="last")
    joined = joined.sort_values("period_start", ignore_index=True)
    joined.attrs = rows.attrs
    return joined


def _step_s(rows: pd.DataFrame) -> int:
    seconds = epoch_seconds(rows["period_start"])
    return step_of(seconds) if len(seconds) > 1 else HOUR_S // 2


def _on_half_hours(rows: pd.DataFrame) -> pd.DataFrame:
    later = rows.assign(period_start=rows["period_start"] + pd.Timedelta(minutes=30))
    return pd.concat([rows, later]) if _step_s(rows) == HOUR_S else rows


def _weather(
    table: str, new: Network, old: Network, sites: Mapping[str, Site]
) -> Mapping[Place, pd.DataFrame]:
    """Weather that names no place belongs to the sites that it came with, not to all."""
    parts: dict[Place, list[Callable[[], pd.DataFrame]]] = {}
    has_own = any(isinstance(place, str) for place in getattr(old, table))
    for network in (new, old):
        tables = getattr(network, table)
        places = {(sites[name].latitude, sites[name].longitude) for name in network.sites}
        owners = [
            n
            for n, s in sites.items()
            if n in network.sites
            or ((s.latitude, s.longitude) in places and not math.isnan(s.latitude))
        ]
        is_shared = len(owners) == len(sites) and not (has_own and network is new)
        for place in sorted(tables, key=lambda place: place is None):
            for to in owners if place is None and not is_shared else [place]:
                parts.setdefault(to, []).append(functools.partial(tables.__getitem__, place))
    if not getattr(new, table) and parts.keys() == getattr(old, table).keys():
        return cast(Mapping[Place, pd.DataFrame], getattr(old, table))
    readers = {place: functools.partial(read_merged, frames) for place, frames in parts.items()}
    return LazyFrames(readers, _CACHE_BYTES)


def _annotations(
    new: pd.DataFrame | None, old: pd.DataFrame | None, sites: Collection[str]
) -> pd.DataFrame | None:
    """A new row that names no site is of the sites that it came with."""
    if new is None:
        return old
    each = (new[new["site"].isna()].assign(site=name) for name in sites)
    rows = pd.concat([old, new[new["site"].notna()], *each], ignore_index=True)
    keys = rows.columns.intersection(["site", "date", "start", "end"])
    return rows.drop_duplicates(list(keys), keep="last").sort_values(keys[1], kind="stable")
