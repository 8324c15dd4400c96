"""The start of a record, while a meter is on the wrong scale or a plant is half built."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadprism.network.arrays import Floats
from loadprism.network.site import Kind
from loadprism.prepare.trace import by_day, known_quantile

_LONGEST_DAYS = 120
_SHORTEST_DAYS = {"substation": 2, "solar": 10, "wind": 21}
"""Dull or calm weather can look like a half-built plant for this long."""

_SAME_SEASON = {"substation": (1.501, 1.501), "solar": (1.501, 3.01), "wind": (1.501, 3.01)}
_ANY_SEASON = {"substation": (3.01, 3.01), "solar": (9.01, 3.01), "wind": (9.01, 3.01)}
"""How many times below and above later days a day must be, to be odd."""

_LEAST_STEP = 1.251
_SETTLING_DAYS = 7
_YEAR_DAYS = 364
_SEASON_DAYS = 15


def commissioning_periods(readings: Floats, per_day: int, kind: Kind) -> int:
    """How many periods at the start have a level that the site does not show again."""
    head = readings[: (_LONGEST_DAYS + _YEAR_DAYS + _SEASON_DAYS) * per_day]
    level = known_quantile(by_day(np.abs(head), per_day), 0.9)
    days = min(_LONGEST_DAYS, len(level) // 3)
    if days < _SHORTEST_DAYS[kind] + _SETTLING_DAYS:
        return 0
    low, high = _later_range(level, days, kind)
    early = level[:days]
    odd, known = (early < low) | (early > high), ~np.isnan(early)
    # An ordinary day counts for more: it is rare in a bad start, whatever the weather.
    evidence = np.cumsum(np.where(odd, 1, -(3 if kind == "substation" else 30) * known))
    length = int(evidence.argmax()) + 1
    if evidence.max() < _SHORTEST_DAYS[kind] or length > days - _SETTLING_DAYS:
        return 0
    # If the start is like the fortnight after it, it is the later days that are odd.
    start, after = (
        known_quantile(part[None], 0.5)[0] for part in np.split(level, [length, length + 14])[:2]
    )
    if start < _LEAST_STEP * after and after < _LEAST_STEP * start:
        return 0
    # The last bad readings may fall in a day that is mostly good.
    return (length + 1) * per_day


def _later_range(level: Floats, days: int, kind: Kind) -> tuple[Floats, Floats]:
    """Generous bounds on each early day's level: from a year on, or else from all later days."""
    # A generator's poor days say nothing of its size, so its low bound rests on its good ones.
    lowest = 0.05 if kind == "substation" else 0.8

    def bounds(levels: Floats, factors: tuple[float, float]) -> tuple[Floats, Floats]:
        below, above = factors
        return known_quantile(levels, lowest) / below, known_quantile(levels, 0.95) * above

    padded = np.append(level, np.full(days + _YEAR_DAYS + _SEASON_DAYS, np.nan))
    seasons = sliding_window_view(padded[_YEAR_DAYS - _SEASON_DAYS :], 2 * _SEASON_DAYS + 1)[:days]
    seen = np.sum(seasons > 0, axis=1) > _SEASON_DAYS
    low, high = np.where(
        seen, bounds(seasons, _SAME_SEASON[kind]), bounds(level[None, days:], _ANY_SEASON[kind])
    )
    return low, high
