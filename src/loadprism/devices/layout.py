"""What a fit's training rows decide about its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from loadprism.network.arrays import Ints, Mask
from loadprism.network.grid import DAY_S, HOUR_S, YEAR_S, Grid
from loadprism.prepare.calendar import DAY_TYPES, Calendar
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import distinct

SEASON_YEAR_HOURS = 500
"""A season-year with fewer hours of training rows (1,000 half-hours) shares a neighbour's PV."""
_SHORT_GAP_YEARS = 0.15
_STEP_REACH_DAYS = 120
"""Growth this near a dated step cannot be told from it."""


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
    steps_s: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By device: the instants at which its size stepped, up or down."""
    is_standing: bool = False
    """Every period has the sizes of the cut, and the demand of the year before it."""

    @property
    def covered_years(self) -> float:
        """The length of the history. Gaps of a few weeks cost it no season."""
        return min((self.cut_s - self.start_s) / YEAR_S, self.years + _SHORT_GAP_YEARS)

    def spans(self, grid: Grid) -> Mask:
        """The periods from the first training row to the cut."""
        return (grid.seconds >= self.start_s) & (grid.seconds < self.cut_s)

    def season_year(self, calendar: Calendar) -> Ints:
        """Each period's index into `season_years`: the last that had opened, or else the first."""
        opened = np.searchsorted(self.season_years, calendar.season_year, side="right")
        latest = (len(self.season_years) - 1) * self.is_standing
        return np.maximum(opened - 1, latest).astype(np.int64)

    def passed(self, instants_s: Sequence[int], grid: Grid) -> Ints:
        """How many of these sorted instants each period comes after."""
        if self.is_standing:
            return np.full(grid.size, len(instants_s))
        edges = [0, *np.searchsorted(grid.seconds, instants_s), grid.size]
        return np.repeat(np.arange(len(instants_s) + 1), np.diff(edges))

    def openings_s(self, latitude: float) -> list[int]:
        """Of the season-years."""
        return [int(season_opening(year, latitude).timestamp()) for year in self.season_years]

    def growth_s(self, device: str, latitude: float) -> list[int]:
        """The instants at which a device's gradual growth is counted."""
        steps_s, reach_s = self.steps_s.get(device, ()), _STEP_REACH_DAYS * DAY_S
        openings_s = self.openings_s(latitude)[1:]
        return [at for at in openings_s if all(abs(at - step) > reach_s for step in steps_s)]

    def changes_s(self, device: str, latitude: float) -> list[int]:
        """Those, and its steps."""
        return sorted([*self.steps_s.get(device, ()), *self.growth_s(device, latitude)])


def season_opening(year: int, latitude: float) -> pd.Timestamp:
    return pd.Timestamp(year, 7 if latitude >= 0 else 1, 1, tz="UTC")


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
        has_holidays=len(distinct(calendar.minute[on_holiday])) >= grid.per_day,
    )
