"""The `sites` table, as people type it."""

import contextlib
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd

from loadprism.io import limits
from loadprism.io.names import Names, label
from loadprism.io.options import ReadOptions, Source
from loadprism.io.tables.numbers import is_numeric, numbers
from loadprism.io.tables.open import read_small_table, required
from loadprism.io.tables.table import Batch, Table, listing, meaning, words
from loadprism.io.time.zones import zone_named
from loadprism.network.errors import InputError
from loadprism.network.site import Kind, Site

SITE = "(site|(primary )?substation|time series)( name| id)?|name"
_CODE = r" (number|no|id|code)$"
_TEXTS = {
    "timezone": "time ?zone|tz",
    "holidays": "holidays?",
    "kind": "kind",
    "behind": "behind",
    "parent": "parent( site| name| group)?",
}
_NUMBERS = {
    "latitude": "lat(itude)?( deg(rees)?)?",
    "longitude": "(lon|long|lng|longitude)( deg(rees)?)?",
    "altitude_m": "(altitude|elevation)( m)?",
    "limit_mw": "(import )?limit mw",
    "export_limit_mw": "export limit mw",
    "limit_mva": "(limit|rating) mva",
}
KINDS: dict[Kind, str] = {
    "substation": "|substation",
    "solar": "(solar|pv)( .*)?",
    "wind": "wind( .*)?",
    "battery": "(battery|bess|storage)( .*)?",
    "generator": "((other )?generat(or|ion)|dispatched|gas|chp|hydro|bio ?(fuel|gas|mass)|diesel)"
    "( .*)?",
}
_LARGEST_ID = 2**31 - 1


def _opened(source: Source, options: ReadOptions) -> tuple[Table, Batch, str]:
    """The table, its rows and the column of names."""
    expected = "|".join([SITE, *_TEXTS.values(), *_NUMBERS.values()])
    table, rows = read_small_table(source, "sites", options, expected)
    if not 0 < len(rows) <= limits.SITES:
        raise table.error(f"it lists {len(rows):,} sites. List between 1 and {limits.SITES:,}.")
    site = (
        table.find("site") or table.find("(site|substation) name") or required(table, "site", SITE)
    )
    return table, rows, site


def _ids(table: Table, rows: Batch) -> tuple[str | None, list[int | None]]:
    """The column of the operator's numbers, and those. An `id` of other text is just a column."""
    column = table.find("id") or table.find("time series id")
    texts = list(map(label, rows[column].to_pylist())) if column else []
    ids = list(map(id_in, texts))
    if any(texts) and all(n is not None for n, text in zip(ids, texts, strict=True) if text):
        return column, ids
    return None, [None] * len(rows)


def id_in(text: str) -> int | None:
    """The operator's number for a series, if the text is one that 32 bits hold."""
    return (
        int(text) if re.fullmatch(r"-?\d{1,10}", text) and abs(int(text)) <= _LARGEST_ID else None
    )


def other_columns(source: Source) -> pd.DataFrame:
    """The columns that are none of a site's own fields, by site."""
    table, rows, site = _opened(source, {})
    known = {site, _ids(table, rows)[0], *map(table.find, (*_TEXTS.values(), *_NUMBERS.values()))}
    others = rows.cells.select([name for name in table.columns if name not in known]).to_pandas()
    others = others.reindex(range(len(rows))).set_axis(list(map(label, rows[site].to_pylist())))
    return cast(pd.DataFrame, others[~others.index.duplicated()])


def read_sites(source: Source, options: ReadOptions) -> dict[str, Site]:
    table, rows, site = _opened(source, options)
    for name in ("latitude", "longitude"):
        if options.get("lat") is None:
            required(table, name, _NUMBERS[name])
    texts = {field: table.find(pattern) for field, pattern in _TEXTS.items()}
    figures = {field: table.find(pattern) for field, pattern in _NUMBERS.items()}
    cells: dict[str, Any] = {f: rows[c].to_pylist() for f, c in texts.items() if c}
    cells |= {field: numbers(table, rows, column) for field, column in figures.items() if column}
    id_column, cells["id"] = _ids(table, rows)
    known = {site, id_column, *texts.values(), *figures.values()}
    geography = {}
    for name in table.columns:
        with contextlib.suppress(InputError):
            if name not in known and not re.search(_CODE, words(name)) and is_numeric(table, name):
                geography[name] = numbers(table, rows, name)
    sites: dict[str, Site] = {}
    for at, name in enumerate(map(label, rows[site].to_pylist())):
        if not name:
            raise table.error("the site has no name. Name it, or delete the row.", rows.rows[at])
        details = {field: column[at] for field, column in cells.items()}
        found = site_of(name, details, options, f"{table.name}, row {rows.rows[at]}")
        extra = {key: float(v[at]) for key, v in geography.items() if np.isfinite(v[at])}
        if repr(sites.setdefault(name, found := replace(found, geography=extra))) != repr(found):
            raise table.error(f"{name!r} is listed twice. Keep one row.", rows.rows[at])
    # A group is spelled as its own row has it, or else as its first member does.
    spellings = Names(sites)
    for name, each in sites.items():
        sites[name] = replace(each, parent=each.parent and spellings.learn(each.parent))
    return {name: _linked(table, site, sites) for name, site in sites.items()}


def site_of(name: str, details: Mapping[str, Any], options: ReadOptions, where: str) -> Site:
    """A site from what its file says, and the options for what it does not."""
    latitude, longitude = (_figure(details, key, where) for key in ("latitude", "longitude"))
    if (latitude is None or longitude is None) and options.get("lat") is not None:
        latitude, longitude = (_figure(options, key, "--lat and --lon") for key in ("lat", "lon"))
    if abs(latitude or 0) > 90 or abs(longitude or 0) > 180:
        raise InputError(
            f"{where}: latitude {latitude}, longitude {longitude} is not on the globe. "
            "Give decimal degrees, north and east positive."
        )
    kind = label(details.get("kind")) or options.get("kind") or ""
    if not (known := meaning(kind, KINDS)):
        raise InputError(f"{where}: kind {kind!r} is unknown. Use {listing(KINDS)}.")
    export_limit_mw = _figure(details, "export_limit_mw", where)
    zone = label(details.get("timezone"))
    holidays = label(details.get("holidays")) or options.get("holidays")
    return Site(
        name,
        math.nan if latitude is None else latitude,
        math.nan if longitude is None else longitude,
        timezone=_zone_key(zone, where) if zone else None,
        holidays=_calendar(holidays, where) if holidays else None,
        kind=known,
        altitude_m=_figure(details, "altitude_m", where),
        limit_mw=_figure(details, "limit_mw", where),
        behind=label(details.get("behind")) or None,
        parent=label(details.get("parent")) or None,
        export_limit_mw=export_limit_mw and abs(export_limit_mw),
        id=details.get("id"),
        limit_mva=_figure(details, "limit_mva", where),
    )


def _figure(details: Mapping[str, Any], key: str, where: str) -> float | None:
    try:
        value = math.nan if details.get(key) is None else float(details[key])
    except (TypeError, ValueError) as fault:
        raise InputError(f"{where}: {key} is {details[key]!r}, not a number.") from fault
    return None if math.isnan(value) else value


def _zone_key(name: str, where: str) -> str:
    key = str(zone_named(name, where))
    if re.fullmatch(r"UTC[-+].*", key):
        raise InputError(f"{where}: {name!r} is an offset. Name the zone, such as Europe/London.")
    return key


def _calendar(code: str, where: str) -> str:
    country, _, part = re.sub(r"[_ ]+", "-", code.strip()).partition("-")
    country = {"UK": "GB"}.get(country.upper(), country.upper())
    parts = _subdivisions(country)
    if parts is None:
        raise InputError(
            f"{where}: holidays {code!r} are unknown. Use a code such as GB-ENG or DE."
        )
    if part and part.upper() not in parts:
        raise InputError(
            f"{where}: {country} has no holidays {part!r}. Use {listing(parts.values())}."
        )
    return f"{country}-{parts[part.upper()]}" if part else country


@cache
def _subdivisions(country: str) -> dict[str, str] | None:
    import holidays

    calendar = getattr(holidays, country, None) if re.fullmatch("[A-Z]{2,3}", country) else None
    return calendar and {part.upper().replace(" ", "-"): part for part in calendar.subdivisions}


def _linked(table: Table, site: Site, sites: Mapping[str, Site]) -> Site:
    if site.behind is None:
        return site
    host = sites.get(site.behind) or sites.get(Names(sites).spelled(site.behind))
    if site.kind == "substation":
        raise table.error(f"{site.name!r} is behind another site. Set its kind, such as solar.")
    if host is None or host.kind != "substation":
        raise table.error(
            f"{site.name!r} is behind {site.behind!r}, which is not a substation in this table. "
            "Correct or empty 'behind'."
        )
    return replace(site, behind=host.name)
