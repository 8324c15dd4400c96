"""The places in a weather table."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from loadprism.io.instants import instants
from loadprism.io.tables.numbers import counts, numbers, share
from loadprism.io.tables.partition import Key, Records, Shelf, partition
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.io.time.timeline import Clock, Timeline
from loadprism.io.units import Unit
from loadprism.io.weather.frames import Convention, record_type, refuse_coarse, weather_frame
from loadprism.io.weather.providers import Provider
from loadprism.io.weather.variables import MEANINGS, WIND_PARTS, unit_of, variable_in
from loadprism.network.arrays import Floats
from loadprism.network.network import Place

_NO_VALUE = (-999, -9999, -99999, -999.9, -99.9)

Places: TypeAlias = dict[Place, list[Callable[[], pd.DataFrame]]]
"""For each place, the functions that read its weather."""


@dataclass(frozen=True)
class WeatherFile:
    places: Places
    variables: frozenset[str]
    note: str
    is_forecast: bool = False


@dataclass(frozen=True)
class _Column:
    headers: tuple[str, ...]
    """Several are added, as beam and diffuse irradiance are."""
    unit: Unit
    stated: bool

    def describe(self, variable: str) -> str:
        if self.headers == (variable,) and self.stated:
            return variable
        unit = "" if self.unit.name in self.headers[0] else f" in {self.unit.name}"
        return f"{' + '.join(map(repr, self.headers))}{unit}{'' if self.stated else ' (assumed)'}"


def read_weather_table(table: Table, provider: Provider, clock: Clock, shelf: Shelf) -> WeatherFile:
    clock = replace(clock, zone=provider.zone or clock.zone, stamp=provider.stamp or clock.stamp)
    issued, member = table.find("issue time"), table.find("member")
    timeline = Timeline.of(table, clock)
    if timeline.columns.slots:
        raise table.error("it has a column for each time of day. Weather needs a row for each.")
    head, seconds = timeline.read(table.head)
    refuse_coarse(table.name, seconds)
    columns = _variables(table, head, provider, timeline.columns.unused)
    run_keys = ["issue_time"] * bool(issued) + ["member"] * bool(issued and member)
    dtype = record_type(list(columns), run_keys)

    def parse(batch: Batch) -> tuple[Batch, dict[str, Records]]:
        batch, seconds = timeline.read(batch)
        records = np.empty(len(batch), dtype)
        records["seconds"], records["row"] = seconds + provider.shift_s, batch.rows
        if issued:
            records["issue_time"] = instants(table, batch, issued, timeline.zone)
        if issued and member:
            records["member"] = np.nan_to_num(counts(batch, member))
        for variable, column in columns.items():
            records[variable] = sum(_values(table, batch, header) for header in column.headers)
        return batch, {"": records}

    units = {variable: column.unit for variable, column in columns.items()}
    convention = Convention(table.name, units, timeline.stamp, timeline.wall_clock)
    keys = _place_columns(table)
    places: Places = {}
    for (key, _), records in partition(table, keys, [""], parse, shelf).items():
        frame = functools.partial(_frame, records, convention)
        places.setdefault(_place(table, provider, keys, key), []).append(frame)
    if not places:
        raise table.error("it has no rows of weather. Export the data again.")
    read = ", ".join(column.describe(variable) for variable, column in columns.items())
    origin = f"{provider.name} weather" if provider.name else "weather"
    where = f" at {len(places):,} places" if len(places) > 1 else ""
    note = f"{table.name}: {origin}{where}: {read}; {timeline.describe()}."
    return WeatherFile(places, frozenset(columns), note, bool(issued))


def _frame(records: Callable[[], Records], convention: Convention) -> pd.DataFrame:
    return weather_frame(records(), convention)


def _values(table: Table, batch: Batch, header: str) -> Floats:
    values = numbers(table, batch, header)
    return np.where(np.isin(values, _NO_VALUE), np.nan, values) if (values < -99).any() else values


def _variables(
    table: Table, head: Batch, provider: Provider, times: tuple[str, ...]
) -> dict[str, _Column]:
    """Of two columns for one variable, the more plainly named of those that have values."""
    columns: dict[str, _Column] = {}
    for variable in set(provider.renamed.values()):
        headers = tuple(name for name, meant in provider.renamed.items() if meant == variable)
        columns[variable] = _Column(headers, unit_of(table.name, variable, None, np.empty(0)), True)
    empty: set[str] = set()
    for header in sorted(provider.units or table.columns, key=lambda name: len(words(name))):
        found = variable_in(header)
        if not found or header in times or share(table, header, r"\d") == 0:
            continue
        variable, stated = found[0], found[1] or provider.units.get(header)
        values = _values(table, head, header)
        if variable not in columns or variable in empty:
            unit = unit_of(f"{table.name}, column {header!r}", variable, stated, values)
            columns[variable] = _Column((header,), unit, bool(stated))
            empty = empty | {variable} if np.isnan(values).all() else empty - {variable}
    for part in columns.keys() & WIND_PARTS.keys():
        if not {re.sub(r"^\w+_", side, part) for side in ("east_", "north_")} <= columns.keys():
            del columns[part]
    if not columns:
        raise table.error(
            f"no column is a known weather variable (it has {listing(table.columns)}). "
            "Name them as in 'temperature (°C)' and 'ghi (W/m²)'; irradiance must be horizontal."
        )
    return {name: columns[name] for name in (*MEANINGS, *WIND_PARTS) if name in columns}


def _place_columns(table: Table) -> list[str]:
    position = [table.find("lat|latitude"), table.find("lon|long|lng|longitude")]
    if site := table.find("site|location id"):
        return [site, *filter(None, position)] if all(position) else [site]
    return list(filter(None, position)) if all(position) else []


def _place(table: Table, provider: Provider, columns: list[str], key: Key) -> Place:
    """A site's name if the row has one, else its position, else the file's."""
    if len(key) in (1, 3) and key[0]:
        return provider.cells.get(key[0], key[0])
    if len(key) < 2 or not any(key[-2:]):
        return provider.cells.get("")
    try:
        latitude, longitude = (float(text.replace(",", ".").replace("−", "-")) for text in key[-2:])
    except ValueError:
        latitude = longitude = np.nan
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise table.error(
            f"{listing(key[-2:])} in {listing(columns[-2:])} is not a position in degrees."
        )
    return latitude, longitude - 360 if longitude > 180 else longitude
