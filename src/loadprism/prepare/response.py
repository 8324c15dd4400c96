"""How a site's readings answer the weather from one day to the next, without a model."""

from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Mask
from loadprism.physics.wind import power_curve
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means

_HIGH_SUN = 0.15
_TYPICAL_TURBINE_M_S = 9.0
_LEAST_DAYS = 20
_OUTLIER_MADS = 6


class DailyChanges(NamedTuple):
    """A driver's and the readings' daily means, each less the days around it. Zero is unknown."""

    driver: Floats
    power: Floats

    @property
    def days(self) -> int:
        return int(np.count_nonzero(self.driver * self.power))

    @property
    def correlation(self) -> float:
        """NaN if too few days have both."""
        both = self.driver * self.power != 0
        driver, power = self.driver[both], self.power[both]
        if both.sum() < _LEAST_DAYS:
            return np.nan
        return float(driver @ power / np.sqrt((driver @ driver) * (power @ power)))


def responses(conditions: Conditions, power_mw: Floats) -> dict[str, DailyChanges]:
    """To `sun`, `wind` and `temperature`. Sun and wind are judged with temperature held still."""
    calendar = conditions.calendar
    day, is_lit = calendar.day - calendar.day.min(), conditions.sun.up > _HIGH_SUN
    day_type = np.zeros(day.max() + 1, np.int64)
    day_type[day] = calendar.day_type

    def changes(values: Floats, periods: Mask | None = None, habits: bool = False) -> Floats:
        wanted = np.bincount(day, periods)
        values = values if periods is None else np.where(periods, values, np.nan)
        whole = np.bincount(day, ~np.isnan(values)) >= 0.9 * wanted
        change = np.diff(np.where(whole, group_means(values, day), np.nan), prepend=np.nan)
        if habits:
            kinds = day_type * len(DAY_TYPES) + np.roll(day_type, 1)
            change -= group_means(change, kinds)[kinds]
        known = np.abs(change[~np.isnan(change)])
        limit = _OUTLIER_MADS * np.median(known) if len(known) else 0.0
        return np.asarray(np.nan_to_num(change.clip(-limit, limit)))

    air, all_day = changes(conditions.temperature_c), changes(power_mw, habits=True)
    wind = np.asarray(power_curve(conditions.hub_wind_m_s, _TYPICAL_TURBINE_M_S))
    # Warmth adds load in summer and takes it away in winter.
    warm = np.nan_to_num(np.sign(group_means(conditions.temperature_c, day) - 17))
    held = np.column_stack([air, air * warm])

    def held_still(values: Floats) -> Floats:
        left = values - held @ np.linalg.lstsq(held, values)[0]
        return np.asarray(np.where(values != 0, left, 0.0))

    sunlit = changes(conditions.ghi_w_m2, is_lit), changes(power_mw, is_lit, habits=True)
    return {
        "sun": DailyChanges(*map(held_still, sunlit)),
        "wind": DailyChanges(held_still(changes(wind)), held_still(all_day)),
        "temperature": DailyChanges(air * warm, all_day),
    }
