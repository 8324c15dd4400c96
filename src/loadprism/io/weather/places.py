"""Gather one or more weather sources into places."""

import functools
import math
from collections.abc import Mapping, Sequence

from loadprism.io.lazy import LazyFrames
from loadprism.io.names import Names
from loadprism.io.options import Source
from loadprism.io.reading import Reading
from loadprism.io.tables.open import open_table, sources_in, suffix
from loadprism.io.tables.table import listing, words
from loadprism.io.time.timeline import Clock
from loadprism.io.weather.climate import possible
from loadprism.io.weather.era5 import is_netcdf, read_netcdf
from loadprism.io.weather.frames import read_merged
from loadprism.io.weather.open_meteo import read_weather_json
from loadprism.io.weather.providers import provider_of
from loadprism.io.weather.table import WeatherFile, WeatherReaders, read_weather_table
from loadprism.io.weather.variables import mapped_columns
from loadprism.network.errors import InputError
from loadprism.network.nearest import Place
from loadprism.network.site import Site

_CACHE_BYTES = 300_000_000
_SAME_PLACE_DEGREES = 0.3


def read_weather(source: Source, reading: Reading, clock: Clock) -> list[WeatherFile]:
    files: list[WeatherFile] = []
    for each in sources_in(source):
        if is_netcdf(each):
            files += read_netcdf(each, reading.options)
        elif suffix(each) == ".json":
            files += read_weather_json(each, reading, clock)
        else:
            table = open_table(each, "weather", reading.options)
            files.append(read_weather_table(table, provider_of(table), clock, reading))
    reading.describe([file.note for file in files], "weather")
    return files


def refuse_unmapped(files: Sequence[WeatherFile], reading: Reading) -> None:
    read = {words(h) for file in files for column in file.columns.values() for h in column.headers}
    if unused := mapped_columns(reading.options).keys() - read:
        raise InputError(f"--weather-column: no weather file has numbers under {listing(unused)}.")


def by_place(
    files: Sequence[WeatherFile], sites: Mapping[str, Site], reading: Reading
) -> LazyFrames[Place]:
    known = Names(sites)
    parts: WeatherReaders = {}
    for file in files:
        for place, frames in file.places.items():
            if isinstance(place, str):
                place = known.spelled(place)
            elif _completes(file, files[0]):
                (place,) = files[0].places
            site = sites.get(str(place)) or next(iter(sites.values()))
            latitude = place[0] if isinstance(place, tuple) else site.latitude
            checked = [functools.partial(possible, read, file.doubted, latitude) for read in frames]
            parts.setdefault(place, []).extend(checked)
    if strangers := [place for place in parts if isinstance(place, str) and place not in sites]:
        if len(parts) == len(sites) == 1:
            parts = {None: parts[strangers[0]]}
        else:
            reading.notes.append(f"The weather of {listing(strangers, 4)} belongs to no site.")
    frames_at = {place: functools.partial(read_merged, each) for place, each in parts.items()}
    weather = LazyFrames(frames_at, _CACHE_BYTES)
    weather.probe(parts)
    return weather


def _completes(file: WeatherFile, first: WeatherFile) -> bool:
    """Whether a file adds other variables to the first, for much the same place."""
    if len(file.places) > 1 or len(first.places) > 1:
        return False
    cells = [place for place in (*file.places, *first.places) if isinstance(place, tuple)]
    near = len(cells) == 2 and math.dist(*cells) < _SAME_PLACE_DEGREES
    return near and not file.columns.keys() & first.columns.keys()
