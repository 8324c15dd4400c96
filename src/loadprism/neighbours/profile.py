"""The usual reading for a time of day and kind of day, in the weeks around."""

import numpy as np
from scipy import sparse

from loadprism.prepare.conditions import Conditions

_HALF_LIFE_WEEKS = 3.5
"""Set on weeks that were deleted from `ausgrid`. From 2 to 7 does about as well."""
_KINDS = 3  # weekdays, Saturdays, and Sundays with holidays
_OTHER_KINDS = 0.02
_FAINTEST = 1e-12
"""The weight of the farthest week, which still serves where no other has readings."""


class UsualWeek:
    """Smooths series on one calendar. They have periods on the first axis, and NaN is unknown."""

    def __init__(self, conditions: Conditions) -> None:
        calendar, self._per_day = conditions.calendar, conditions.grid.per_day
        week = (calendar.day + 3) // 7 - (calendar.day.min() + 3) // 7
        kind = np.minimum(calendar.day_type, _KINDS - 1)
        self._cell = (week * _KINDS + kind) * self._per_day + conditions.slot
        weeks, size = np.arange(week.max() + 1), len(week)
        shape = (len(weeks) * _KINDS * self._per_day, size)
        self._sums = sparse.csc_array(
            (np.ones(size, np.float32), self._cell, np.arange(size + 1)), shape
        )
        nearness = 0.5 ** (np.abs(weeks[:, None] - weeks) / _HALF_LIFE_WEEKS)
        self._nearness = np.maximum(nearness, _FAINTEST).astype(np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """NaN only at a time of day that was never read."""
        known = ~np.isnan(values)
        total, count = (
            self._around(each) for each in (np.where(known, values, 0), known.astype(values.dtype))
        )
        usual = total / np.where(count > 0, count, np.nan)
        return np.asarray(usual.reshape(-1, *values.shape[1:]).take(self._cell, axis=0))

    def _around(self, values: np.ndarray) -> np.ndarray:
        weeks = len(self._nearness)
        sums = (self._nearness @ (self._sums @ values).reshape(weeks, -1)).reshape(
            weeks, _KINDS, -1
        )
        return np.asarray(sums + _OTHER_KINDS * sums.sum(axis=1, keepdims=True))
