"""The places in a weather table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from loadprism.io.instants import instants
from loadprism.io.reading import Reading
from loadprism.io.tables.numbers import counts
from loadprism.io.tables.partition import Key, Records, partition
from loadprism.io.tables.table import Batch, Table, listing
from loadprism.io.time.timeline import Clock, Timeline
from loadprism.io.weather.columns import Column, weather_columns
from loadprism.io.weather.frames import record_type, usual_step, weather_frame
from loadprism.io.weather.providers import Provider, number_in
from loadprism.network.grid import HOUR_S
from loadprism.network.nearest import Place

type WeatherReaders = dict[Place, list[Callable[[], pd.DataFrame]]]
"""For each place, the functions that read its weather."""
_STATION = "(weather )?stations?( (id|number|no|name|code))?|stn|numer sta|num poste|src id|wmo"


@dataclass(frozen=True)
class WeatherFile:
    places: WeatherReaders
    columns: Mapping[str, Column]
    note: str
    is_forecast: bool = False
    doubted: Mapping[str, str] = field(default_factory=dict)
    """The variables to check against the place and season, each with its file and column."""


def read_weather_table(
    table: Table, provider: Provider, clock: Clock, reading: Reading
) -> WeatherFile:
    clock = replace(clock, zone=provider.zone or clock.zone, stamp=provider.stamp or clock.stamp)
    # A publisher's clock holds, whatever zone its lines above the header name.
    timeline = Timeline(replace(table, preamble=()) if provider.zone else table, clock)
    issued, member = table.find("issue time"), table.find("member")
    if timeline.columns.slots:
        raise table.error("it has a column for each time of day. Weather needs a row for each.")
    head, seconds = timeline.read(table.head)
    step = usual_step(table.name, seconds)
    columns = weather_columns(table, head, provider, timeline.columns.unused, reading)
    run_keys = ["issue_time"] * bool(issued) + ["member"] * bool(issued and member)
    dtype = record_type(list(columns), run_keys)

    def parse(batch: Batch) -> tuple[Batch, dict[str, Records]]:
        # MIDAS adds a row for each day's total.
        if hours := table.find("ob hour count"):
            batch = batch.take(~(counts(batch, hours) > 1))
        batch, seconds = timeline.read(batch)
        records = np.empty(len(batch), dtype)
        records["seconds"], records["row"] = seconds + provider.shift_s, batch.rows
        if issued:
            records["issue_time"] = instants(table, batch, issued, timeline.zone)
        if issued and member:
            records["member"] = np.nan_to_num(counts(batch, member))
        for variable, column in columns.items():
            records[variable] = column.values(table, batch)
        return batch, {"": records}

    units = {variable: column.unit for variable, column in columns.items()}
    stamping = replace(timeline.stamping, centred=provider.centred)

    def frame(records: Callable[[], Records]) -> pd.DataFrame:
        return weather_frame(records(), units, stamping)

    keys = _place_columns(table)
    places: WeatherReaders = {}
    for (key, _), records in partition(table, keys, [""], parse, reading.spill).items():
        places.setdefault(_place(table, provider, keys, key), []).append(partial(frame, records))
    if not places:
        raise table.error("it has no rows of weather. Export the data again.")
    read = ", ".join(column.describe(variable) for variable, column in columns.items())
    origin = f"{provider.name} weather" if provider.name else "weather"
    where = f" at {len(places):,} places" if len(places) > 1 else ""
    note = f"{table.name}: {origin}{where}: {read}; {timeline.describe()}."
    note = note.replace("period start", "mid-period") if provider.centred else note
    headers = (header for column in columns.values() for header in column.headers)
    used = {*keys, *timeline.columns.unused, member, *headers}
    if not provider.name and (unused := [name for name in table.columns if name not in used]):
        note += f" Not used: {listing(unused, 6)}."
    # A publisher's unit holds, but an hour's energy may have been copied onto shorter rows.
    doubted = {
        variable: f"{table.name}, column {column.headers[0]!r}"
        for variable, column in columns.items()
        if not column.stated
        or (step < HOUR_S and column.unit.per_period)
        or (variable == "ghi_w_m2" != column.headers[0] and not provider.name)
    }
    return WeatherFile(places, columns, note, bool(issued), doubted)


def _place_columns(table: Table) -> list[str]:
    position = [table.find("lat|latitude"), table.find("lon|long|lng|longitude")]
    if site := table.find("site|location id"):
        return [site, *filter(None, position)] if all(position) else [site]
    station = None if all(position) else table.find(_STATION)
    if station and len(names := set(table.sample.text(station).to_pylist()) - {""}) > 1:
        raise table.error(
            f"{station!r} names several stations: {listing(sorted(names))}. Keep one station's "
            "rows, or add 'latitude' and 'longitude'."
        )
    return list(filter(None, position)) if all(position) else []


def _place(table: Table, provider: Provider, columns: list[str], key: Key) -> Place:
    """A site's name if the row has one, else its position, else the file's."""
    if len(key) in (1, 3) and key[0]:
        return provider.cells.get(key[0], key[0])
    if len(key) < 2 or not any(key[-2:]):
        return provider.cells.get("")
    try:
        latitude, longitude = map(number_in, key[-2:])
    except ValueError:
        latitude = longitude = np.nan
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        raise table.error(
            f"{listing(key[-2:])} in {listing(columns[-2:])} is not a position in degrees."
        )
    return latitude, longitude - 360 if longitude > 180 else longitude
