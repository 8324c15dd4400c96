"""What a fit's training rows decide about its columns."""

from dataclasses import dataclass

import numpy as np

from loadprism.network.arrays import Ints, Mask
from loadprism.network.grid import HOUR_S, YEAR_S, Grid
from loadprism.prepare.calendar import DAY_TYPES, Calendar
from loadprism.prepare.conditions import Conditions

SEASON_YEAR_HOURS = 500
"""A season-year with fewer hours of training rows (1,000 half-hours) shares a neighbour's PV."""


@dataclass(frozen=True)
class Bands:
    """Parts of the local day, each with coefficients of its own."""

    names: tuple[str, ...] = ("night", "morning", "midday", "evening")
    opening_hours: tuple[float, ...] = (0, 6, 11, 16)

    def __len__(self) -> int:
        return len(self.names)

    def of(self, calendar: Calendar) -> Ints:
        """Each period's band."""
        by_minute = np.searchsorted(self.opening_hours, np.arange(24 * 60) / 60, side="right") - 1
        return np.asarray(by_minute[calendar.minute], np.int64)


@dataclass(frozen=True)
class Layout:
    """Fixes the meaning of every column, so that coefficients apply under other conditions."""

    bands: Bands
    start_s: int
    cut_s: int
    """The end of the last training row."""
    years: float
    """The training rows' total length."""
    season_years: tuple[int, ...]
    special_names: tuple[str, ...]
    has_holidays: bool
    """Whether the training rows hold a public holiday at every time of day."""

    def spans(self, grid: Grid) -> Mask:
        """The periods from the first training row to the cut."""
        return (grid.seconds >= self.start_s) & (grid.seconds < self.cut_s)

    def season_year(self, calendar: Calendar) -> Ints:
        """Each period's index into `season_years`: the last that had opened, or else the first."""
        opened = np.searchsorted(self.season_years, calendar.season_year, side="right")
        return np.maximum(opened - 1, 0).astype(np.int64)


def layout_of(
    conditions: Conditions,
    rows: Mask,
    bands: Bands | None = None,
    season_year_hours: float = SEASON_YEAR_HOURS,
) -> Layout:
    """The layout of a fit to `rows`."""
    grid, calendar = conditions.grid, conditions.calendar
    seconds = grid.seconds[rows]
    periods = np.bincount(calendar.season_year[rows])
    long_enough = np.flatnonzero(periods * grid.step_s >= season_year_hours * HOUR_S)
    on_holiday = rows & (calendar.day_type == DAY_TYPES.index("holiday"))
    return Layout(
        bands=bands or Bands(),
        start_s=int(seconds[0]),
        cut_s=int(seconds[-1]) + grid.step_s,
        years=len(seconds) * grid.step_s / YEAR_S,
        season_years=tuple(long_enough.tolist()) or (int(periods.argmax()),),
        special_names=calendar.special_names,
        has_holidays=len(np.unique(calendar.minute[on_holiday])) >= grid.per_day,
    )
