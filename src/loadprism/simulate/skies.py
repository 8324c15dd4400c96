"""Skies that might really have been overhead, given the one that a weather source reports."""

from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.weather import correlated
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means

_LEAST_CLEAR_W_M2 = 20.0
_CLEAR_CLASS_W_M2 = 200
_OTHER_DAYS = (5, 25)
"""How far off the days are that lend unrelated clouds: beyond one weather system, in one season."""


class SkyDifference(NamedTuple):
    """How a true sky differs from the reported one."""

    daily: float
    """The correlation of the two skies' daily mean clearness."""
    hourly: float
    """The correlation of their changes within the day."""
    contrast: float
    """The power that reported clearness is raised to: above 1, real clouds are darker."""


def sky_differences(count: int, rng: np.random.Generator) -> list[SkyDifference]:
    """Errors spread evenly from those of a nearby instrument to those of a coarse reanalysis.

    A metered farm in Devon stands against MERRA-2 at about (0.78, 0.2, 1.8), and a
    country against one point's weather at a daily 0.65. A poor source
    usually smooths its clouds too, so contrast rises with the error, by a varying amount.
    """
    poor = (np.arange(count) + 0.5) / count
    smoothed = 0.2 + 0.9 * rng.permutation(poor)
    return list(
        map(SkyDifference, 0.97 - 0.32 * poor, 0.85 - 0.7 * poor, 1 + poor * smoothed, strict=True)
    )


class Clouds:
    """A site's reported clearness, as departures from its climate by the day and by the hour."""

    def __init__(self, conditions: Conditions) -> None:
        self._ghi, self._per_day = conditions.ghi_w_m2, conditions.grid.per_day
        clear = clear_sky_ghi(conditions.sun)
        self._lit = lit = (clear > _LEAST_CLEAR_W_M2) & ~np.isnan(self._ghi)
        self._clear = clear[lit]
        clearness = self._ghi[lit] / self._clear
        calendar = conditions.calendar
        height = (self._clear // _CLEAR_CLASS_W_M2).astype(np.int64)
        self._climate: Ints = height * 12 + calendar.month[lit] % 12
        self._sorted = clearness[np.lexsort((clearness, self._climate))]

        departure = np.full(len(lit), np.nan)
        departure[lit] = clearness - group_means(clearness, self._climate)[self._climate]
        day = calendar.day - calendar.day.min()
        self._daily = np.nan_to_num(group_means(departure, day)[day])
        self._hourly = np.nan_to_num(departure - self._daily)

    def true_ghi(self, error: SkyDifference, rng: np.random.Generator) -> Floats:
        """Irradiance whose clouds are partly the reported ones, and partly those of other days.

        The mix only reorders the site's own values, so the climate stays real. A regression on the
        reported sky then shrinks, as it does on a real farm.
        """
        shift = int(rng.integers(*_OTHER_DAYS) * rng.choice([-1, 1])) * self._per_day
        mixed = sum(
            correlated(part, np.roll(part, shift), kept)
            for kept, part in ((error.daily, self._daily), (error.hourly, self._hourly))
        )
        clearness = np.empty_like(self._sorted)
        clearness[np.lexsort((np.asarray(mixed)[self._lit], self._climate))] = self._sorted
        ghi = self._ghi.copy()
        ghi[self._lit] = self._clear * clearness * np.minimum(clearness, 1) ** (error.contrast - 1)
        return ghi
