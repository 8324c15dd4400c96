"""ERA5, ERA5-Land and MERRA-2 as NetCDF, read one grid cell at a time."""

import functools
import itertools
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from loadprism.io import limits
from loadprism.io.options import ReadOptions, Source
from loadprism.io.tables.open import suffix
from loadprism.io.tables.table import error_in, listing, reading, words
from loadprism.io.time.series import Stamping, describe
from loadprism.io.units import unit_named
from loadprism.io.weather.columns import Column
from loadprism.io.weather.frames import record_type, usual_step, weather_frame
from loadprism.io.weather.table import WeatherFile, WeatherReaders
from loadprism.io.weather.variables import REMEDY, mapped_columns, unit_of, variable_in
from loadprism.network.errors import import_extra
from loadprism.network.grid import HALF_HOUR_S, HOUR_S

_AXES = {"valid_time": "time", "lat": "latitude", "lon": "longitude"}


def is_netcdf(source: Source) -> bool:
    """The Climate Data Store sends a ZIP of NetCDF files, which scripts often save as `.nc`."""
    if suffix(source) == ".zip" and zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            return any(name.endswith(".nc") for name in archive.namelist())
    return suffix(source) in (".nc", ".nc4")


def read_netcdf(path: Path, options: ReadOptions) -> list[WeatherFile]:
    xarray, netcdf = (import_extra(module, "netcdf") for module in ("xarray", "netCDF4"))
    with reading(path, zipfile.BadZipFile, zlib.error):
        if not zipfile.is_zipfile(path):
            return [_read(path, xarray.open_dataset(path, engine="netcdf4", cache=False), options)]
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if entry.filename.endswith(".nc")]
            if not 0 < sum(entry.file_size for entry in entries) <= limits.UNPACKED_BYTES:
                raise error_in(str(path), "it is a large ZIP, or holds no NetCDF. Unpack it first.")
            stores = [netcdf.Dataset(path.name, memory=archive.read(entry)) for entry in entries]
        opened = map(xarray.open_dataset, map(xarray.backends.NetCDF4DataStore, stores))
        return [_read(path, data, options) for data in opened]


def _read(path: Path, data: Any, options: ReadOptions) -> WeatherFile:
    """Stamps are UTC. They close ERA5's hours, and lie in the middle of MERRA-2's."""
    data = data.drop_vars("time", errors="ignore") if "valid_time" in data.dims else data
    data = data.rename(
        {old: new for old, new in _AXES.items() if old in data.coords and new not in data.coords}
    )
    if "time" not in data.dims or not {"latitude", "longitude"} <= set(data.coords):
        raise error_in(str(path), "it has no time, latitude and longitude axes. Use ERA5's NetCDF.")
    seconds = data["time"].to_numpy().astype("datetime64[s]").view(np.int64)
    step = usual_step(str(path), seconds)
    columns = _columns(path, data, mapped_columns(options))
    units = {variable: column.unit for variable, column in columns.items()}
    centred = bool(step == HOUR_S and seconds[0] % HOUR_S == HALF_HOUR_S)
    if not units or (step != HOUR_S and "ghi_w_m2" in units):
        raise error_in(
            str(path),
            f"it holds {listing(data.data_vars)}, {describe(step)} apart. Download hourly data, "
            "with 2m temperature (t2m) and surface solar radiation downwards (ssrd).",
        )

    def frame(position: dict[str, float]) -> pd.DataFrame:
        records = np.zeros(len(seconds), record_type(list(units)))
        records["seconds"], records["row"] = seconds, np.arange(1, len(seconds) + 1)
        for variable, column in columns.items():
            with reading(path, RuntimeError):
                cell = (
                    data[column.headers[0]]
                    .sel({k: v for k, v in position.items() if k in data.dims})
                    .load()
                )
            # A file that reaches into the last three months has a layer for provisional data.
            values = cell.mean([axis for axis in cell.dims if axis != "time"]).to_numpy()
            records[variable] = values
        return weather_frame(records, units, Stamping(str(path), "end", None, centred))

    positions = itertools.product(np.atleast_1d(data["latitude"]), np.atleast_1d(data["longitude"]))
    places: WeatherReaders = {
        (round(float(lat), 4), round((float(lon) + 180) % 360 - 180, 4)): [
            functools.partial(frame, {"latitude": lat, "longitude": lon})
        ]
        for lat, lon in positions
    }
    read = ", ".join(column.describe(variable) for variable, column in columns.items())
    origin = "MERRA-2, stamped mid-hour" if centred else "ERA5, stamped at period end"
    return WeatherFile(places, columns, f"{path}: {len(places):,} cells of {origin}, UTC: {read}.")


def _columns(path: Path, data: Any, mapped: Mapping[str, str]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for name in sorted(data.data_vars, key=lambda name: words(name) not in mapped):
        if (found := variable_in(mapped.get(words(name), name))) and "time" in data[name].dims:
            if not (stated := found[1] or unit_named(data[name].attrs.get("units", ""))):
                raise error_in(str(path), f"{name!r} has no known unit. {REMEDY}")
            unit = unit_of(f"{path}, {name!r}", found[0], stated, np.empty(0))
            columns.setdefault(found[0], Column((name,), unit, stated=True))
    return columns
