"""The start of a record, while a meter is on the wrong scale or a plant is half built."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadprism.network.arrays import Floats
from loadprism.network.site import Kind
from loadprism.prepare.trace import by_day, known_quantile

_LONGEST_DAYS = 120
_SHORTEST_DAYS = {"substation": 2, "solar": 10, "wind": 21}
"""Dull or calm weather can look like a half-built plant for this long."""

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
    if start < 1.251 * after and after < 1.251 * start:
        return 0
    # The last bad readings may fall in a day that is mostly good.
    return (length + 1) * per_day


def _later_range(level: Floats, days: int, kind: Kind) -> tuple[Floats, Floats]:
    """Generous bounds on each early day's level: from a year on, or else from all later days."""
    lowest = 0.05 if kind == "substation" else 0.8
    later = level[None, days:]
    low = np.full(days, known_quantile(later, lowest)[0] / 3.01)
    high = np.full(days, known_quantile(later, 0.95)[0] * 3.01)
    if kind != "substation":
        # Without the same season to compare, a dark winter is a small share of summer.
        low /= 3
    padded = np.append(level, np.full(days + _YEAR_DAYS + _SEASON_DAYS, np.nan))
    seasons = sliding_window_view(padded[_YEAR_DAYS - _SEASON_DAYS :], 2 * _SEASON_DAYS + 1)[:days]
    seen = np.sum(seasons > 0, axis=1) > _SEASON_DAYS
    return (
        np.where(seen, known_quantile(seasons, lowest) / 1.501, low),
        np.where(
            seen, known_quantile(seasons, 0.95) * (1.501 if kind == "substation" else 3.01), high
        ),
    )
