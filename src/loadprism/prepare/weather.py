"""Weather at a site, on its grid, from the nearest cells that have each variable at each time.

Observations and runs take one path: clean each cell's rows, resample them, and blend the cells.
Runs are first laid end to end on one axis, too far apart to be interpolated, so that thousands cost
one pass and each depends on itself alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, Grid, epoch_seconds
from loadprism.network.nearest import CELLS_BLENDED, FARTHEST_KM
from loadprism.network.network import Cell
from loadprism.network.site import Site
from loadprism.network.vocabulary import WEATHER
from loadprism.network.weather import LONGEST_LEAD_DAYS, Weather
from loadprism.physics.sky import Sun
from loadprism.prepare.daylight import Daylight
from loadprism.prepare.resample import LONGEST_STEP_S, means_on, periods_s, states_on
from loadprism.prepare.weather_faults import believable, in_fahrenheit, possible

_MARGIN_S = 3 * DAY_S
"""Enough of a table beyond the grid to see that a value at the grid's edge is stuck."""
_RUN_MARGIN_S = 2 * LONGEST_STEP_S
_RUN_S = LONGEST_LEAD_DAYS * DAY_S + 2 * _RUN_MARGIN_S
_MEMBER_BITS = 16
_LEAST_OVERLAP_DAYS = 30
_DIRECTION = "wind_direction_deg"

_Series = tuple[float, np.ndarray]
"""A cell's distance in km, and one of its variables as rows by periods. A direction is complex."""


class _Axis(NamedTuple):
    """The line of time on which all the rows of a `Weather` are prepared."""

    shell: Weather
    """The rows, as yet without variables."""
    daylight: Daylight
    stamps: list[tuple[Cell, slice | Ints, Floats]]
    """Each cell, with the rows of its table that are wanted and their places on the axis."""


def weather_at(
    cells: Sequence[Cell],
    site: Site,
    grid: Grid,
    sun: Sun,
    observed: Sequence[Cell] = (),
    *,
    measured: bool = True,
) -> Weather:
    """The observations during the grid, or the runs issued during it; NaN where no cell has any.

    Runs are checked against the `observed` weather that preceded them. Weather that is not
    `measured` is a supposition, which may hold still or leap.
    """
    are_runs = any("issue_time" in cell.table for cell in cells)
    if are_runs:
        axis = _end_to_end([cell for cell in cells if cell.distance_km <= FARTHEST_KM], grid, sun)
    else:
        axis = _along(_within_reach(cells, site), grid, sun, site.latitude)
    variables = {}
    for name, variable in WEATHER.items():
        values = _blend(name, _resampled(name, axis, observed, measured), axis.shell.issue_s, grid)
        if values is not None:
            values = np.angle(-values, deg=True) + 180 if name == _DIRECTION else values
            variables[name] = values.clip(variable.lowest, variable.highest)
    return replace(axis.shell, variables=variables)


def believed_in(cell: Cell, name: str, daylight: Daylight | None = None) -> tuple[Floats, Floats]:
    """The stamps and values that are left of one cell's observations once they are cleaned."""
    seconds = epoch_seconds(cell.table["period_start"]).astype(np.float64)
    return believable(
        name, *possible(name, seconds, cell.table[name].to_numpy(np.float64)), daylight
    )


def known_by(
    cells: Sequence[Cell], until: pd.Timestamp | None, since_s: float = -np.inf
) -> tuple[Cell, ...]:
    """The runs that had been issued by `until`, or the observed periods that had ended.

    Observations that say nothing of the time from `since_s` on are left out.
    """
    if until is None:
        return tuple(cells)
    known = []
    for cell in cells:
        if "issue_time" in cell.table:
            known.append(replace(cell, table=cell.table[cell.table["issue_time"] <= until]))
            continue
        seconds = epoch_seconds(cell.table["period_start"]).astype(np.float64)
        wanted = slice(*np.searchsorted(seconds, [since_s - _MARGIN_S, until.timestamp()]))
        begun, table = seconds[wanted], cell.table.iloc[wanted]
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


def _along(cells: Sequence[Cell], grid: Grid, sun: Sun, latitude: float) -> _Axis:
    """Observations lie on the grid itself."""
    stamps: list[tuple[Cell, slice | Ints, Floats]] = []
    for cell in cells:
        seconds = epoch_seconds(cell.table["period_start"])
        rows = slice(*np.searchsorted(seconds, [grid.start_s - _MARGIN_S, grid.end_s + _MARGIN_S]))
        stamps.append((cell, rows, seconds[rows].astype(np.float64)))
    count = min(len(cells), 1)
    shell = Weather(np.full(count, grid.start_s), np.zeros(count, np.int64), {}, bool(cells))
    return _Axis(shell, Daylight.around(grid, sun, latitude, _MARGIN_S), stamps)


def _end_to_end(cells: Sequence[Cell], grid: Grid, sun: Sun) -> _Axis:
    """Each member of each run gets `_RUN_S` of the axis, in the order of issue."""
    keyed = [
        (epoch_seconds(table["issue_time"]) << _MEMBER_BITS)
        + (pd.factorize(table["member"], sort=True)[0] + 1 if "member" in table else 0)
        for table in (cell.table for cell in cells)
    ]
    keys = np.unique(np.concatenate([np.empty(0, np.int64), *map(pd.unique, keyed)]))
    keys = keys[slice(*np.searchsorted(keys >> _MEMBER_BITS, [grid.start_s, grid.end_s]))]
    first = ((keys >> _MEMBER_BITS) - grid.start_s) // grid.step_s
    opening = first - _RUN_MARGIN_S // grid.step_s
    stamps: list[tuple[Cell, slice | Ints, Floats]] = []
    for cell, key in zip(cells, keyed, strict=True) if len(keys) else ():
        run = np.searchsorted(keys, key).clip(max=len(keys) - 1)
        at_s = epoch_seconds(cell.table["period_start"]) - grid.start_s - opening[run] * grid.step_s
        inside = (keys[run] == key) & (at_s >= LONGEST_STEP_S) & (at_s <= _RUN_S - LONGEST_STEP_S)
        at_s += run * _RUN_S
        rows = np.flatnonzero(inside)[np.argsort(at_s[inside], kind="stable")]
        stamps.append((cell, rows, at_s[rows].astype(np.float64)))
    periods = (opening[:, None] + np.arange(_RUN_S // grid.step_s)).ravel()
    daylight = Daylight(
        Grid(0, grid.step_s, len(periods)), sun.up.take(periods, mode="clip").clip(0)
    )
    return _Axis(Weather(keys >> _MEMBER_BITS, first), daylight, stamps)


def _resampled(
    name: str, axis: _Axis, observed: Sequence[Cell], measured: bool
) -> Iterator[_Series]:
    """The variable from each cell that has it, prepared only if the blend asks for it."""
    shell, grid = axis.shell, axis.daylight.grid
    run_s = 0 if shell.is_observed else _RUN_S
    having = (cell for cell in observed if WEATHER[name].is_celsius and name in cell.table)
    is_given = any(name in cell.table for cell, _, _ in axis.stamps)
    past = next((believed_in(cell, name) for cell in having if is_given), None)
    for cell, rows, stamps_s in axis.stamps:
        if name not in cell.table:
            continue
        given = cell.table[name].to_numpy()[rows].astype(np.float64)
        seconds, values = possible(name, stamps_s, given)
        if measured:
            seconds, values = believable(name, seconds, values, axis.daylight, run_s)
        if not len(seconds):
            continue
        if WEATHER[name].is_period_mean:
            series = means_on(axis.daylight, seconds, values, beam=name == "dni_w_m2")
        elif name == _DIRECTION:
            angle = np.radians(values).astype(np.float32)
            series = states_on(grid, seconds, np.cos(angle) + 1j * np.sin(angle))
        else:
            series = states_on(grid, seconds, values)
        series = series.reshape(len(shell.first), -1)
        if run_s:
            series = series[:, _RUN_MARGIN_S // grid.step_s : -_RUN_MARGIN_S // grid.step_s]
        if past:
            series[in_fahrenheit(series, shell.issue_s, grid.per_day, *past)] = np.nan
        yield cell.distance_km, series


def _blend(name: str, cells: Iterator[_Series], issue_s: Ints, grid: Grid) -> np.ndarray | None:
    """The site's own series, or else the nearest cells' mean, weighted by inverse distance squared.

    Each run chooses among the cells that have it. Where one of those is missing, the others stand
    in, and after them any further cell. Each is first matched to the full blend, so that losing a
    cell over the sea is no change of climate.
    """
    run = np.unique(issue_s, return_inverse=True)[1]
    chosen, seen = np.zeros(len(run)), []
    for km, series in cells:
        has = ~np.isnan(series).all(axis=1)
        serves = np.bincount(run, has)[run] > 0
        serves &= (chosen < CELLS_BLENDED) & ((km > 0) | (chosen == 0))
        chosen += serves * (1 if km else CELLS_BLENDED)
        seen.append(((serves & has)[:, None] * max(km, 1.0) ** -2, series))
        if (chosen >= CELLS_BLENDED).all():
            break
    nearest = [(weight, series) for weight, series in seen if weight.any()]
    if not nearest:
        return None
    total = sum(weight for weight, _ in nearest) + np.zeros((len(run), 1))
    shares = np.array([weight for weight, _ in nearest]) / np.where(total, total, np.nan)
    parts = (series if w.all() else np.where(w, series, 0) for w, series in nearest)
    full = np.asarray(sum(share * part for share, part in zip(shares, parts, strict=True)))
    blend, holes = full.copy(), np.flatnonzero(np.isnan(full) & (total > 0))
    if len(holes) and len(nearest) > 1:
        stand_ins = np.array([_matched(name, series, full, holes, grid) for _, series in nearest])
        weights = shares[:, holes // full.shape[1], 0] * ~np.isnan(stand_ins)
        present = weights.sum(axis=0)
        filled = (weights * np.nan_to_num(stand_ins)).sum(axis=0)
        blend.flat[holes] = filled * (1 / np.where(present, present, np.nan))
        holes = holes[present == 0]
    further = (series for _, series in chain((each for each in seen if not each[0].all()), cells))
    while len(holes) and (other := next(further, None)) is not None:
        blend.flat[holes] = _matched(name, other, full, holes, grid)
        holes = holes[np.isnan(blend.take(holes))]
    return blend


def _matched(
    name: str, series: np.ndarray, target: np.ndarray, rows: np.ndarray, grid: Grid
) -> np.ndarray:
    """Rows of a series, given the level and spread that the target has where both are known."""
    values: np.ndarray = series.take(rows)
    if name == _DIRECTION or np.isnan(values).all():
        return values
    both = ~np.isnan(series + target)
    if both.sum(axis=1).max() < _LEAST_OVERLAP_DAYS * grid.per_day:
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
