"""The local clock and calendar at the start of each period."""

import datetime as dt
import functools
import itertools
from collections import Counter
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
_MOST_DAYS_OF_A_HOLIDAY = 30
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
    def harmonics(self) -> Floats:
        """(4, periods): the sines, and then the cosines, of one and two cycles a year."""
        return np.array([self.wave(cycles, phase) for phase in (0, 0.25) for cycles in (1, 2)])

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

    whole_years = np.concatenate(
        [_day_types(site.holidays, y) for y in range(year[0], year[-1] + 1)]
    )
    day_type = whole_years[dates[0].day_of_year - 1 :][: len(days)]
    special = np.full(len(days), -1)
    names: dict[str, int] = {}
    for y in range(year[0], year[-1] + 1):
        for date, name in _special_days(site.holidays, y).items():
            i = (date - _EPOCH).days - days[0]
            if 0 <= i < len(days):
                special[i] = names.setdefault(name, len(names))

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
def _public(region: str | None, year: int) -> holidays.HolidayBase:
    """A region's holidays and weekends. Some calendars list every Sunday, which is left out."""
    if not region:
        return holidays.HolidayBase(years=year)
    country, _, subdivision = region.partition("-")
    public = holidays.country_holidays(country, subdiv=subdivision or None, years=year)
    for name, count in Counter(public.values()).items():
        if count > _MOST_DAYS_OF_A_HOLIDAY:
            public.pop_named(name, lookup="exact")
    return public


@functools.cache
def _day_types(region: str | None, year: int) -> Ints:
    """The last day of the country's weekend counts as Sunday. A make-up workday is a weekday."""
    public, types = _public(region, year), []
    for date in pd.date_range(f"{year}-01-01", f"{year}-12-31").date:
        if date in public or public.is_working_day(date):
            types.append("holiday" if date in public else "weekday")
        else:
            types.append("saturday" if public.is_weekend(date + _ONE_DAY) else "sunday")
    return np.array([DAY_TYPES.index(name) for name in types])


@functools.cache
def _special_days(region: str | None, year: int) -> Mapping[dt.date, str]:
    """The name of each public holiday, and of the quiet days around them."""
    calendar, others = _public(region, year), {}
    public = {date: name for date, name in calendar.items() if date.year == year}
    for date, step in itertools.product(public, (_ONE_DAY, -_ONE_DAY)):
        if calendar.is_weekend(date + 2 * step) and not calendar.is_weekend(date + step):
            others[date + step] = "Bridge day"
    others |= {easter(year) - i * _ONE_DAY: "Easter weekend" for i in (0, 1)}
    others |= {dt.date(year, 12, d): f"{d} December" for d in (24, 27, 28, 29, 30, 31)}
    return dict(sorted((others | public).items()))


def in_season(month: Ints, season: tuple[int, ...], latitude: float) -> Mask:
    """Which months, counted from January 1970, lie in a season named by its northern months."""
    return np.isin((np.arange(12) + 6 * (latitude < 0)) % 12 + 1, season)[month % 12]
