"""From the ups and downs of solar output to irradiance, by the bounds that physics sets.

Meters show only how far output is from its usual level, and in a unit of their own. But a month's
darkest hours give next to nothing and its clearest give a clear sky's output, which fixes both.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadprism.devices.planes import (
    clear_output,
    typical_output,
)
from loadprism.network.arrays import Floats, Ints
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions, as_metered
from loadprism.prepare.series import group_means

HIGH_OUTPUT = 0.35
"""Under a clear sky, as a share of capacity."""
_EXTREME, _LEAST_HOURS_A_MONTH = 0.03, 30
_RANGE, _CLEAREST = 0.9, 0.93
"""Between those extreme shares of a month's hours, and at the upper one, over a clear sky's output.
Measured irradiance in Sydney and a metered farm in Devon both leave 3% at the lower one."""
_WIDE_MONTH = 0.6
"""The quantile of the months' ranges that counts, since some months have no overcast day."""
_LEVELS = (0.0, 0.2, 0.45, 0.7, 1.0)


@dataclass(frozen=True)
class TypicalFleet:
    """Output as a share of capacity."""

    conditions: Conditions

    @cached_property
    def clear(self) -> Floats:
        return clear_output(self.conditions)

    @property
    def reported(self) -> Floats:
        """By the weather; NaN where that is unknown."""
        return typical_output(self.conditions)

    def scale(self, anomaly: Floats) -> float:
        """What turns an anomaly of output in any unit into a share of capacity; NaN if unknown."""
        low, high = self._extremes(anomaly)
        spans = (high - low)[high > low]
        return float(_RANGE / np.quantile(spans, _WIDE_MONTH)) if len(spans) else np.nan

    def clearness(self, anomaly: Floats) -> Floats | None:
        """The share of a clear sky's irradiance that gives this anomaly of output."""
        high, periods = self._extremes(anomaly)[1], np.arange(len(anomaly), dtype=np.float64)
        seen = ~np.isnan(high)
        if not seen.any():
            return None
        middles = group_means(periods, self._month)
        output = anomaly + self.clear * (_CLEAREST - np.interp(periods, middles[seen], high[seen]))
        passed = (output - self._outputs[:-1]) / np.maximum(np.diff(self._outputs, axis=0), 1e-6)
        return np.asarray(np.diff(_LEVELS) @ passed.clip(0, 1))

    @cached_property
    def _month(self) -> Ints:
        return np.asarray(self.conditions.calendar.month - self.conditions.calendar.month.min())

    def _extremes(self, anomaly: Floats) -> Floats:
        """Each month's darkest and clearest anomaly under a high sun, over a clear sky's output."""
        rows = np.flatnonzero((self.clear > HIGH_OUTPUT) & ~np.isnan(anomaly))
        firsts = np.searchsorted(self._month[rows], np.arange(1, self._month.max() + 1))
        found = np.full((2, len(firsts) + 1), np.nan)
        for month, shares in enumerate(np.split(anomaly[rows] / self.clear[rows], firsts)):
            if len(shares) >= _LEAST_HOURS_A_MONTH * self.conditions.grid.per_hour:
                found[:, month] = np.quantile(shares, [_EXTREME, 1 - _EXTREME])
        return found

    @cached_property
    def _outputs(self) -> Floats:
        """(levels, periods): the output at each of `_LEVELS` of clearness."""
        c, clear = self.conditions, clear_sky_ghi(self.conditions.sun)
        weathers = (
            {"temperature_c": c.temperature_c, "ghi_w_m2": k * clear} for k in _LEVELS[1:-1]
        )
        between = [typical_output(replace(c, weather=w)) for w in weathers]
        return np.array([0 * clear, *between, self.clear])


def under_sky(conditions: Conditions, clearness: Floats) -> Conditions:
    """The conditions with the meters' sky, and the weather's wherever that is unknown."""
    clear, reported = clear_sky_ghi(conditions.sun), conditions.ghi_w_m2
    ghi, both = clearness * clear, ~np.isnan(clearness + reported)
    shares = (0.0, 1.0)
    if (reported[both] > 0).any():
        shares = tuple(np.linalg.lstsq(np.column_stack([clear, reported])[both], ghi[both])[0])
    ghi = np.where(np.isnan(ghi), as_metered(conditions, shares).ghi_w_m2, ghi)
    return replace(conditions, weather={**conditions.weather, "ghi_w_m2": ghi}, metered_sky=shares)
