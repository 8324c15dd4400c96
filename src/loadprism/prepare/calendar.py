"""The local clock and calendar at the start of each period."""

import datetime as dt
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import holidays
import numpy as np
import pandas as pd
from dateutil.easter import easter

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import DAY_S, YEAR_DAYS, Grid, epoch_seconds
from loadprism.network.site import Site

DAY_TYPES = ("weekday", "saturday", "sunday", "holiday")
MIDWINTER = (12, 1, 2)
WINTER = (11, 12, 1, 2, 3)
SUMMER = (5, 6, 7, 8)
_ONE_DAY = dt.timedelta(days=1)
_EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class Calendar:
    """Arrays with one value per period. Days and months are counted from January 1970."""

    day: Ints
    minute: Ints
    """Of the local day."""
    day_type: Ints
    """An index into `DAY_TYPES`."""
    special_day: Ints
    """An index into `special_names`, or -1 on an ordinary day."""
    special_names: tuple[str, ...]
    month: Ints
    season_year: Ints
    """The year in which the season-year opens: in July, or in January south of the equator."""
    days_from_christmas: Ints
    days_from_easter: Ints

    @cached_property
    def weekday(self) -> Ints:
        """Monday is 0."""
        return (self.day + 3) % 7

    @cached_property
    def awake(self) -> Mask:
        """From 08:00 to 22:00, when what people do depends on the weather."""
        return (self.minute >= 8 * 60) & (self.minute < 22 * 60)

    def wave(self, cycles: int, phase: float) -> Floats:
        """A sine of so many cycles a year, which is ahead by `phase` of a cycle."""
        first = self.day.min()
        fraction = np.arange(first, self.day.max() + 1) / YEAR_DAYS
        return np.asarray(np.sin(2 * np.pi * (cycles * fraction + phase))[self.day - first])

    @cached_property
    def year_fraction(self) -> Floats:
        """The share of the year gone by, from 0 to 1."""
        return (self.day / YEAR_DAYS) % 1.0


def calendar_of(grid: Grid, site: Site) -> Calendar:
    """The calendar of a site whose zone is known."""
    local_s = epoch_seconds(grid.times.tz_convert(site.timezone).tz_localize(None))
    day, second = np.divmod(local_s, DAY_S)
    days = np.arange(day.min(), day.max() + 1)
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    year, month = dates.year.to_numpy(np.int64), dates.month.to_numpy(np.int64)

    day_type = np.clip(dates.day_of_week.to_numpy(np.int64) - 4, 0, None)
    special = np.full(len(days), -1)
    names: dict[str, int] = {}
    for y in range(year[0], year[-1] + 1):
        for date, (name, is_public) in _special_days(site.holidays, y).items():
            i = (date - _EPOCH).days - days[0]
            if 0 <= i < len(days):
                special[i] = names.setdefault(name, len(names))
                day_type[i] = DAY_TYPES.index("holiday") if is_public else day_type[i]

    winter = year - (month < 7)
    years = range(year[0] - 1, year[-1] + 1)
    christmas = np.array([(dt.date(y, 12, 25) - _EPOCH).days for y in years])
    easters = np.array([(easter(y) - _EPOCH).days for y in years])
    of_day = day - days[0]
    return Calendar(
        day=day,
        minute=second // 60,
        day_type=day_type[of_day],
        special_day=special[of_day],
        special_names=tuple(names),
        month=((year - 1970) * 12 + month - 1)[of_day],
        season_year=(winter if site.latitude >= 0 else year)[of_day],
        days_from_christmas=(days - christmas[winter - years[0]])[of_day],
        days_from_easter=(days - easters[year - years[0]])[of_day],
    )


@functools.cache
def _special_days(region: str | None, year: int) -> Mapping[dt.date, tuple[str, bool]]:
    """Each unusual day's name, and whether it is a public holiday."""
    public: dict[dt.date, str] = {}
    if region:
        country, _, subdivision = region.partition("-")
        public = dict(holidays.country_holidays(country, subdiv=subdivision or None, years=year))
    others = {}
    for date in public:
        if date.weekday() in (1, 3):
            others[date + (date.weekday() - 2) * _ONE_DAY] = "Bridge day"
    others |= {easter(year) - i * _ONE_DAY: "Easter weekend" for i in (0, 1)}
    others |= {dt.date(year, 12, d): f"{d} December" for d in (24, 27, 28, 29, 30, 31)}
    named = {date: (name, False) for date, name in others.items()}
    return dict(sorted((named | {date: (name, True) for date, name in public.items()}).items()))


def in_season(month: Ints, season: tuple[int, ...], latitude: float) -> Mask:
    """Which months, counted from January 1970, lie in a season named by its northern months."""
    return np.isin((month + 6 * (latitude < 0)) % 12 + 1, season)
