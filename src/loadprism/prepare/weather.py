"""Weather at a site, on its grid, from the nearest cells that have each variable at each time."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.nearest import CELLS_BLENDED, FARTHEST_KM
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER
from loadprism.physics.sky import Sun
from loadprism.prepare.daylight import Daylight
from loadprism.prepare.grid import DAY_S, Grid, epoch_seconds
from loadprism.prepare.resample import means_on, periods_s, states_on
from loadprism.prepare.weather_faults import believable

_MARGIN_S = 3 * DAY_S
"""Enough of a table beyond the grid to see that a value at the grid's edge is stuck."""

_LEAST_OVERLAP_DAYS = 30
_DIRECTION = "wind_direction_deg"

_Series = tuple[float, np.ndarray]
"""A cell's distance in km, and one of its variables on the grid. A direction is complex."""


def weather_at(cells: Sequence[Cell], site: Site, grid: Grid, sun: Sun) -> dict[str, Floats]:
    """Each variable that some cell has during the grid; NaN in the periods where none has it.

    Each cell's table is sorted by time, and holds observations or one member of one run.
    """
    daylight = Daylight(grid, sun, site.latitude, _MARGIN_S)
    sources = [_around(grid, cell) for cell in _within_reach(cells, site)]
    weather = {}
    for name, variable in WEATHER.items():
        values = _blend(name, _on_grid(name, sources, daylight), grid)
        if values is None:
            continue
        if name == _DIRECTION:
            values = np.angle(-values, deg=True) + 180
        weather[name] = values.clip(variable.lowest, variable.highest)
    return weather


def known_by(cells: Sequence[Cell], until: pd.Timestamp) -> tuple[Cell, ...]:
    """Observed weather, cut to the periods that had ended by `until`."""
    known = []
    for cell in cells:
        seconds = epoch_seconds(cell.table["period_start"]).astype(np.float64)
        begun = seconds[: np.searchsorted(seconds, until.timestamp())]
        table = cell.table.iloc[: len(begun)]
        # Merged sources differ in step, so each variable has its own last period.
        recent = np.searchsorted(begun, until.timestamp() - DAY_S)
        for name in WEATHER.keys() & set(table.columns):
            values = table[name].to_numpy(np.float64)
            rows = recent + np.flatnonzero(~np.isnan(values[recent:]))
            unfinished = rows[begun[rows] + periods_s(begun[rows]) > until.timestamp()]
            if len(unfinished):
                values = values.copy()
                values[unfinished] = np.nan
                table = table.assign(**{name: values})
        known.append(Cell(cell.distance_km, table))
    return tuple(known)


def _within_reach(cells: Sequence[Cell], site: Site) -> list[Cell]:
    near = [cell for cell in cells if cell.distance_km <= FARTHEST_KM]
    if cells and not near:
        raise InputError(
            f"The nearest weather to site {site.name!r} ({site.latitude:g}, {site.longitude:g}) is "
            f"{min(cell.distance_km for cell in cells):,.0f} km away, and the limit is "
            f"{FARTHEST_KM:.0f} km. Check the order and signs of latitude and longitude, or fetch "
            "weather for this place with 'loadprism weather'."
        )
    return near


def _around(grid: Grid, cell: Cell) -> tuple[Cell, slice, Floats]:
    """The cell, with the rows near the grid and their stamps."""
    seconds = epoch_seconds(cell.table["period_start"])
    rows = slice(*np.searchsorted(seconds, [grid.start_s - _MARGIN_S, grid.end_s + _MARGIN_S]))
    return cell, rows, seconds[rows].astype(np.float64)


def _on_grid(
    name: str, sources: Sequence[tuple[Cell, slice, Floats]], daylight: Daylight
) -> Iterator[_Series]:
    """The variable from each cell that has it, resampled only if the blend asks for it."""
    for cell, rows, stamps_s in sources:
        if name not in cell.table:
            continue
        given = cell.table[name].to_numpy(np.float64)[rows]
        seconds, values = believable(name, stamps_s, given, daylight)
        if not len(seconds):
            continue
        if WEATHER[name].is_period_mean:
            series = means_on(daylight, seconds, values, beam=name == "dni_w_m2")
        elif name == _DIRECTION:
            angle = np.radians(values).astype(np.float32)
            series = states_on(daylight.grid, seconds, np.cos(angle) + 1j * np.sin(angle))
        else:
            series = states_on(daylight.grid, seconds, values)
        if not np.isnan(series).all():
            yield cell.distance_km, series


def _blend(name: str, cells: Iterator[_Series], grid: Grid) -> np.ndarray | None:
    """The site's own series, or else the nearest cells' mean, weighted by inverse distance squared.

    Where one of those cells is missing, the others stand in, and after them any further cell. Each
    is first matched to the full blend, so that losing a cell over the sea is no change of climate.
    """
    nearest = list(islice(cells, 1))
    if not nearest:
        return None
    if nearest[0][0] > 0:
        following = list(islice(cells, CELLS_BLENDED - 1))
        nearest += [cell for cell in following if cell[0] > 0]
        cells = chain([cell for cell in following if cell[0] == 0], cells)
    weights = np.array([max(km, 1.0) ** -2 for km, _ in nearest])
    weights /= weights.sum()
    full = np.asarray(sum(w * series for w, (_, series) in zip(weights, nearest, strict=True)))
    blend, holes = full.copy(), np.flatnonzero(np.isnan(full))
    if len(holes) and len(nearest) > 1:
        stand_ins = np.array([_matched(name, series, full, holes, grid) for _, series in nearest])
        present = weights @ ~np.isnan(stand_ins)
        blend[holes] = weights @ np.nan_to_num(stand_ins) * (1 / np.where(present, present, np.nan))
        holes = holes[present == 0]
    while len(holes) and (further := next(cells, None)):
        blend[holes] = _matched(name, further[1], full, holes, grid)
        holes = holes[np.isnan(blend[holes])]
    return blend


def _matched(
    name: str, series: np.ndarray, target: np.ndarray, rows: np.ndarray, grid: Grid
) -> np.ndarray:
    """Rows of a series, given the level and spread that the target has where both are known."""
    values = series.take(rows)
    if name == _DIRECTION or np.isnan(values).all():
        return values
    both = ~np.isnan(series + target)
    if both.sum() < _LEAST_OVERLAP_DAYS * grid.per_day:
        return values
    own, wanted = series[both], target[both]
    if WEATHER[name].highest == 100:
        # A percentage rests at both of its bounds, which any rescaling would move.
        return values
    if WEATHER[name].lowest == 0:
        return np.asarray(values * _gain(wanted.mean(), own.mean()))
    return np.asarray(wanted.mean() + (values - own.mean()) * _gain(wanted.std(), own.std()))


def _gain(wanted: float, own: float) -> float:
    return float(np.clip(wanted / own, 0.5, 2.0)) if own > 0 else 1.0
