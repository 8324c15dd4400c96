"""Weather forecasts at a site, as matrices of runs by lead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.nearest import CELLS_BLENDED, FARTHEST_KM
from loadprism.network.network import Cell
from loadprism.network.vocabulary import WEATHER
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.grid import epoch_seconds
from loadprism.prepare.resample import LONGEST_STEP_S

LONGEST_LEAD_DAYS = 16
_RUN_SPACING_S = 2**22  # lays runs end to end on one axis, too far apart to be interpolated


@dataclass(frozen=True)
class Runs:
    """One row for each member of each run, oldest first."""

    issue_s: Ints
    first: Ints
    """The period of the site's grid in which the run was issued, which is its column 0."""
    weather: Mapping[str, Floats] = field(default_factory=dict)
    """Rows by `LONGEST_LEAD_DAYS` of the site's periods; NaN where a run says nothing."""
    is_observed: bool = False
    """Observed weather stands in for a forecast, which only a backtest may arrange."""

    def rows(self, chosen: slice | Mask | Ints) -> "Runs":
        weather = {name: values[chosen] for name, values in self.weather.items()}
        return replace(
            self, issue_s=self.issue_s[chosen], first=self.first[chosen], weather=weather
        )

    def issued(self, since_s: int, until_s: int) -> "Runs":
        """The runs issued from `since_s` to `until_s`, both included."""
        return self.rows(slice(*np.searchsorted(self.issue_s, [since_s, until_s + 1])))

    def newest(self, name: str, start: int, size: int) -> Floats:
        """A variable over `size` periods from `start`: members by periods, from the last run
        that has any of it there. No rows if none has."""
        values = self.weather.get(name)
        if values is not None:
            reaching = self.first > start - values.shape[1]
            for issue_s in np.unique(self.issue_s[reaching])[::-1]:
                run = self.issue_s == issue_s
                ahead = values[run, start - self.first[run][0] :][:, :size]
                ahead = ahead[~np.isnan(ahead).all(axis=1)]
                if ahead.size:
                    return np.pad(
                        ahead, ((0, 0), (0, size - ahead.shape[1])), constant_values=np.nan
                    )
        return np.empty((0, size))


def runs_at(cells: Sequence[Cell], conditions: Conditions, until_s: int) -> Runs:
    """The runs issued from the start of the grid to `until_s`, blended by inverse square distance.

    Each row depends on its own run alone. The grid must reach the last run's longest lead.
    """
    grid = conditions.grid
    cells = [cell for cell in cells if cell.distance_km <= FARTHEST_KM][:CELLS_BLENDED]
    keyed = [_keyed(cell, grid.start_s, until_s) for cell in cells]
    keys = np.unique(np.concatenate([np.empty(0, np.int64), *(pd.unique(k) for k, _ in keyed)]))
    issue_s = keys >> 16
    first = (issue_s - grid.start_s) // grid.step_s
    periods = first[:, None] + np.arange(LONGEST_LEAD_DAYS * grid.per_day)
    offset_s = np.arange(len(keys)) * _RUN_SPACING_S - grid.seconds[first]
    wanted_s = grid.seconds[periods] + offset_s[:, None]
    height = np.maximum(conditions.sun.up[periods], 1e-9)

    totals: dict[str, Floats] = {}
    for cell, (key, table) in zip(cells, keyed, strict=True):
        row = np.searchsorted(keys, key)
        stamp_s = epoch_seconds(table["period_start"]) + offset_s[row]
        near = np.abs(stamp_s - row * _RUN_SPACING_S) < _RUN_SPACING_S // 2
        order = np.flatnonzero(near)[np.argsort(stamp_s[near], kind="stable")]
        for name in WEATHER:
            if name not in table or name == "wind_direction_deg":
                continue
            values = _possible(name, table[name].to_numpy(np.float64))
            given = order[~np.isnan(values[order])]
            if len(given) > 1:
                on_grid = _resampled(name, stamp_s[given], values[given], wanted_s, height)
                on_grid[_is_stuck(name, on_grid, grid.per_day)] = np.nan
                weight = ~np.isnan(on_grid) / max(cell.distance_km, 1.0) ** 2
                weighted = np.stack([weight * np.nan_to_num(on_grid), weight])
                totals[name] = totals.get(name, 0.0) + weighted
    blended = {
        name: total / np.where(weight > 0, weight, np.nan)
        for name, (total, weight) in totals.items()
    }
    return Runs(issue_s, first, blended)


def _keyed(cell: Cell, since_s: int, until_s: int) -> tuple[Ints, pd.DataFrame]:
    """The cell's rows within the span, and for each a key that sorts by issue and then member."""
    issue_s = epoch_seconds(cell.table["issue_time"])
    inside = (issue_s >= since_s) & (issue_s <= until_s)
    table = cell.table[inside]
    member = pd.factorize(table["member"], sort=True)[0] + 1 if "member" in table else 0
    return (issue_s[inside] << 16) + member, table


def _possible(name: str, values: Floats) -> Floats:
    """NaN for values that are further out of range than rounding would take them."""
    variable = WEATHER[name]
    clipped = values.clip(variable.lowest, variable.highest)
    near = np.abs(values - clipped) <= 0.02 * (variable.highest - variable.lowest)
    return np.where(near, clipped, np.nan)


def _is_stuck(name: str, rows: Floats, per_day: int) -> Mask:
    """The runs that hold one value for days on end, which only a percentage truly can."""
    is_flat = np.fmax.reduce(rows, axis=1) == np.fmin.reduce(rows, axis=1)
    is_long = np.count_nonzero(~np.isnan(rows), axis=1) > 2 * per_day
    return np.asarray(is_flat & is_long & (not name.endswith("_pct")))


def _resampled(name: str, stamp_s: Ints, values: Floats, wanted_s: Ints, height: Floats) -> Floats:
    """States are interpolated; a mean is shared over its period by the sun's height."""
    gap_s = np.diff(stamp_s, append=stamp_s[-1] + _RUN_SPACING_S)
    is_last = gap_s > LONGEST_STEP_S
    before = (np.searchsorted(stamp_s, wanted_s, side="right") - 1).clip(0)
    since_s = wanted_s - stamp_s[before]
    if not WEATHER[name].is_period_mean:
        inside = (since_s == 0) | ((since_s > 0) & ~is_last[before])
        return np.where(inside, np.interp(wanted_s, stamp_s, values), np.nan)
    length_s = np.where(is_last, np.roll(gap_s * ~is_last, 1), gap_s)
    inside = (since_s >= 0) & (since_s < length_s[before])
    total = np.bincount(before[inside], height[inside], len(values))
    count = np.bincount(before[inside], minlength=len(values))
    # A period cut short by the issue time would put all its light in its last minutes.
    whole = count * (wanted_s[0, 1] - wanted_s[0, 0]) >= length_s
    per_height = np.where(whole, values * count / total.clip(1e-9), np.nan)
    return np.where(inside, per_height[before] * height, np.nan)
