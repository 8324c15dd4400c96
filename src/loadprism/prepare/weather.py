"""Weather at a site, on its grid, from the nearest cells that have each variable at each time."""

from collections.abc import Sequence

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER
from loadprism.physics.sky import Sun
from loadprism.prepare.grid import Grid, epoch_seconds

_CELLS_BLENDED = 4


def weather_at(cells: Sequence[Cell], site: Site, grid: Grid, sun: Sun) -> dict[str, Floats]:
    """Each variable that some cell has; NaN in the periods where none has it."""
    weather = {}
    for name, variable in WEATHER.items():
        total, weights, used = np.zeros((3, grid.size))
        for cell in cells:
            if name not in cell.table or used.min() >= _CELLS_BLENDED:
                continue
            seconds = epoch_seconds(cell.table["period_start"])
            step = int(np.median(np.diff(seconds)))
            own = Grid(int(seconds[0]), step, int(seconds[-1] - seconds[0]) // step + 1)
            values = own.place(seconds, cell.table[name].to_numpy(np.float64))
            if variable.is_period_mean:
                period = (grid.seconds - own.start_s) // step
                inside = (period >= 0) & (period < own.size)
                period = period.clip(0, own.size - 1)
                height = np.maximum(sun.up, 1e-9)
                mean = np.bincount(period, height * inside) / np.bincount(period, inside).clip(1)
                on_grid = np.where(
                    inside, values[period] * height / mean[period].clip(1e-9), np.nan
                )
            else:
                on_grid = np.interp(grid.seconds, own.seconds, values, np.nan, np.nan)
            take = ~np.isnan(on_grid) & (used < _CELLS_BLENDED)
            weight = take / max(cell.distance_km, 1.0) ** 2
            total += weight * np.nan_to_num(on_grid)
            weights += weight
            used += take
        if used.any():
            weather[name] = total / np.where(used > 0, weights, np.nan)
    return weather
