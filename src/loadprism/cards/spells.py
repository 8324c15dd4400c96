"""How cold a 1-in-20 winter gets, and how hot such a summer, from all of a site's weather."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadprism.network.grid import DAY_S
from loadprism.network.network import Cell
from loadprism.prepare.calendar import MIDWINTER, WINTER, in_season
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.weather import believed_in

RETURN_YEARS = 20
LEAST_MIDSEASON_DAYS = 45
"""Half of its three months."""
_GUMBEL_SDS = 1.866  # from the mean of a Gumbel distribution to its 1-in-20 value
_SD_OF_EXTREMES = 0.55
"""Seasons' extremes vary about this much relative to their days, as for a dozen normal draws."""
_PRIOR_SEASONS = 5
_DESIGN_ERROR = 1.7
"""The 1-in-20 value's standard error from one season, in sds. It is 2.6 without the prior."""


class Season(NamedTuple):
    """Its months are those of the north."""

    name: str
    sign: int
    """Of its extremes of temperature."""
    middle: tuple[int, ...]
    whole: tuple[int, ...]


COLD_SEASON = Season("winter", -1, MIDWINTER, WINTER)
HOT_SEASON = Season("summer", 1, (6, 7, 8), (5, 6, 7, 8, 9))


@dataclass(frozen=True)
class SeasonRecord:
    """Daily mean temperatures, by days since 1970, of the years whose season is nearly whole."""

    season: Season
    temperature_c: pd.Series[float]
    year: pd.Series[int]

    @property
    def years(self) -> int:
        return self.year.nunique()

    def design_c(self, days: int, errors: float = 0.0) -> float:
        """The mean temperature over so many days that one season in 20 reaches, made more severe
        by so many of its standard errors."""
        day, sign = self.temperature_c.index.to_numpy(), self.season.sign
        means = sign * self.temperature_c.rolling(days).mean().to_numpy()[days - 1 :]
        unbroken = day[days - 1 :] - day[: len(means)] == days - 1
        means, year = means[unbroken], self.year.to_numpy()[days - 1 :][unbroken]
        worst = np.maximum.reduceat(means, np.unique(year, return_index=True)[1])
        # A few extremes cannot show their own spread, so the spread of all the days steadies it.
        squares = _PRIOR_SEASONS * (_SD_OF_EXTREMES * means.std()) ** 2 + worst.var() * len(worst)
        spread = np.sqrt(squares / (_PRIOR_SEASONS + len(worst) - 1))
        sds = _GUMBEL_SDS + errors * _DESIGN_ERROR / np.sqrt(len(worst))
        return float(sign * (worst.mean() + sds * spread))


def daily_record(conditions: Conditions, cells: Sequence[Cell]) -> pd.Series[float]:
    """The site's own days, extended by the longest nearby record shifted to the same level."""
    daily = _daily(conditions.grid.seconds, conditions.temperature_c)
    if cells := [cell for cell in cells if "temperature_c" in cell.table]:
        longest = max(cells, key=lambda cell: cell.table["temperature_c"].count())
        longer = _daily(*believed_in(longest, "temperature_c"))
        daily = daily.combine_first(longer + (daily - longer).mean()).dropna()
    return daily


def season_record(daily_c: pd.Series[float], season: Season, latitude: float) -> SeasonRecord:
    month = (
        daily_c.index.to_numpy().astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    )
    spans_new_year = (latitude >= 0) == (season.sign < 0)
    year = pd.Series((month + 6 * spans_new_year) // 12, daily_c.index)
    middle_days = pd.Series(in_season(month, season.middle, latitude), daily_c.index).groupby(year)
    kept = middle_days.transform("sum") >= LEAST_MIDSEASON_DAYS
    kept &= in_season(month, season.whole, latitude)
    return SeasonRecord(season, daily_c[kept], year[kept])


def _daily(seconds: np.ndarray, temperature_c: np.ndarray) -> pd.Series[float]:
    known = ~np.isnan(temperature_c)
    days = pd.Series(temperature_c[known]).groupby(seconds[known].astype(np.int64) // DAY_S)
    return days.mean()[days.size() >= days.size().median() / 2]
