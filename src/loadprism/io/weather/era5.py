"""ERA5 and ERA5-Land as NetCDF, read one grid cell at a time."""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from loadprism.io.tables.table import error_in, listing, reading
from loadprism.io.time.series import Stamping, describe
from loadprism.io.units import Unit, unit_named
from loadprism.io.weather.frames import record_type, refuse_coarse, weather_frame
from loadprism.io.weather.table import WeatherFile, WeatherReaders
from loadprism.io.weather.variables import unit_of, variable_in
from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import import_extra
from loadprism.network.grid import DAY_S, HOUR_S

_AXES = {"valid_time": "time", "lat": "latitude", "lon": "longitude"}


def read_era5(path: Path) -> WeatherFile:
    """Stamps are UTC, and irradiance belongs to the hour that ends at its stamp."""
    xarray = import_extra("xarray", "netcdf")
    import_extra("netCDF4", "netcdf")
    with reading(path):
        data = xarray.open_dataset(path, engine="netcdf4", cache=False)
    data = data.drop_vars("time", errors="ignore") if "valid_time" in data.dims else data
    data = data.rename(
        {old: new for old, new in _AXES.items() if old in data.coords and new not in data.coords}
    )
    if "time" not in data.dims or not {"latitude", "longitude"} <= set(data.coords):
        raise error_in(str(path), "it has no time, latitude and longitude axes. Use ERA5's NetCDF.")
    seconds = data["time"].to_numpy().astype("datetime64[s]").view(np.int64)
    refuse_coarse(str(path), seconds)
    step = np.median(np.diff(seconds)) if len(seconds) > 1 else HOUR_S
    names, units = _variables(path, data)
    if not units or (step != HOUR_S and "ghi_w_m2" in units):
        raise error_in(
            str(path),
            f"it holds {listing(data.data_vars)}, {describe(step)} apart. Download hourly data, "
            "with 2m temperature (t2m) and surface solar radiation downwards (ssrd).",
        )

    def frame(position: dict[str, float]) -> pd.DataFrame:
        records = np.zeros(len(seconds), record_type(list(units)))
        records["seconds"], records["row"] = seconds, np.arange(1, len(seconds) + 1)
        for variable, name in names.items():
            with reading(path, RuntimeError):
                cell = data[name].sel({k: v for k, v in position.items() if k in data.dims}).load()
            # A file that reaches into the last three months has a layer for provisional data.
            values = cell.mean([axis for axis in cell.dims if axis != "time"]).to_numpy()
            records[variable] = _hourly(seconds, values) if units[variable].per_period else values
        return weather_frame(records, units, Stamping(str(path), "end"))

    positions = itertools.product(np.atleast_1d(data["latitude"]), np.atleast_1d(data["longitude"]))
    places: WeatherReaders = {
        (round(float(lat), 4), round((float(lon) + 180) % 360 - 180, 4)): [
            functools.partial(frame, {"latitude": lat, "longitude": lon})
        ]
        for lat, lon in positions
    }
    read = ", ".join(f"{names[variable]!r} in {unit.name}" for variable, unit in units.items())
    note = f"{path}: ERA5 weather at {len(places):,} cells: {read}; in UTC, stamped at period end."
    return WeatherFile(places, frozenset(units), note)


def _variables(path: Path, data: Any) -> tuple[dict[str, str], dict[str, Unit]]:
    names, units = {}, {}
    for name, array in data.data_vars.items():
        if (found := variable_in(name)) and found[0] not in names and "time" in array.dims:
            if not (stated := unit_named(array.attrs.get("units", ""))):
                raise error_in(str(path), f"{name!r} has no known unit. Set its 'units' attribute.")
            names[found[0]] = name
            units[found[0]] = unit_of(f"{path}, {name!r}", found[0], stated, np.empty(0))
    return names, units


def _hourly(seconds: Ints, energy: Floats) -> Floats:
    """ERA5-Land accumulates from midnight UTC, so its values fall only when the day restarts."""
    rise, restarts = np.diff(energy, prepend=np.nan), seconds % DAY_S == HOUR_S
    falls = rise < -1e-3 * np.nanmax(energy, initial=0)
    if falls[~restarts].any() or not falls.any():
        return energy
    return np.where(restarts, energy, rise.clip(0))
