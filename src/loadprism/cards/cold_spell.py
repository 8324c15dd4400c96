"""How cold a 1-in-20 winter gets, from all of a site's weather record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.network.grid import DAY_S
from loadprism.network.network import Cell
from loadprism.prepare.calendar import MIDWINTER, WINTER, in_season
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.weather import believed_in

RETURN_WINTERS = 20
_GUMBEL_SDS = 1.866  # from the mean of a Gumbel distribution to its 1-in-20 value
_LEAST_MIDWINTER_DAYS = 50
_SD_OF_MINIMA = 0.55
"""Winters' minima vary about this much relative to winter days, as for a dozen normal draws."""
_PRIOR_WINTERS = 5


@dataclass(frozen=True)
class WinterRecord:
    """Daily mean temperatures, by days since 1970, of the winters that are nearly whole."""

    temperature_c: "pd.Series[float]"
    winter: "pd.Series[int]"

    @property
    def winters(self) -> int:
        return self.winter.nunique()

    def design_c(self, days: int) -> float:
        """The mean temperature over so many days that one winter in 20 falls to."""
        day = self.temperature_c.index.to_numpy()
        means = self.temperature_c.rolling(days).mean().to_numpy()[days - 1 :]
        unbroken = day[days - 1 :] - day[: len(means)] == days - 1
        means, winter = means[unbroken], self.winter.to_numpy()[days - 1 :][unbroken]
        minima = np.minimum.reduceat(means, np.unique(winter, return_index=True)[1])
        # A few minima cannot show their own spread, so the spread of all winter days steadies it.
        squares = _PRIOR_WINTERS * (_SD_OF_MINIMA * means.std()) ** 2 + minima.var() * len(minima)
        return float(
            minima.mean() - _GUMBEL_SDS * np.sqrt(squares / (_PRIOR_WINTERS + len(minima) - 1))
        )


def winter_record(conditions: Conditions, cells: Sequence[Cell]) -> WinterRecord:
    """The site's own days, extended by the longest nearby record shifted to the same level."""
    daily = _daily(conditions.grid.seconds, conditions.temperature_c)
    if cells := [cell for cell in cells if "temperature_c" in cell.table]:
        longest = max(cells, key=lambda cell: cell.table["temperature_c"].count())
        longer = _daily(*believed_in(longest, "temperature_c"))
        daily = daily.combine_first(longer + (daily - longer).mean()).dropna()
    month = daily.index.to_numpy().astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    latitude = conditions.site.latitude
    winter = pd.Series((month + 6 * (latitude >= 0)) // 12, daily.index)
    midwinter_days = pd.Series(in_season(month, MIDWINTER, latitude), daily.index).groupby(winter)
    whole = midwinter_days.transform("sum") >= _LEAST_MIDWINTER_DAYS
    kept = whole & in_season(month, WINTER, latitude)
    return WinterRecord(daily[kept], winter[kept])


def _daily(seconds: np.ndarray, temperature_c: np.ndarray) -> "pd.Series[float]":
    known = ~np.isnan(temperature_c)
    days = pd.Series(temperature_c[known]).groupby(seconds[known].astype(np.int64) // DAY_S)
    return days.mean()[days.size() >= days.size().median() / 2]
