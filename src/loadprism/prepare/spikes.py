"""Spikes and short excursions. Weather moves load gradually; a fault or a switch, at once."""

import numpy as np

from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.series import count_in, spans_of, within
from loadprism.prepare.trace import Trace

_LEAP_STEPS = 2.501
_SMALLEST_LEAP = 0.1501
_MARGIN = 0.0301
_ABOVE_CAPACITY = 1.501
_LONGEST_EXCURSION_H = 48
_DAYS_COMPARED = range(2, 9)
"""The adjacent days are left out, as an excursion may reach into them."""


def spikes(trace: Trace) -> Mask:
    """Readings that leap away from the series and come back within two days."""
    # A short record has not yet shown how far the series can move.
    allowance = 1 + 7 * trace.per_day / len(trace.values)
    leap = allowance * np.maximum(_LEAP_STEPS * trace.large_step, _SMALLEST_LEAP)
    rises, falls = trace.steps > leap, trace.steps < -leap
    found = np.zeros(len(leap), bool)
    if not (rises.any() or falls.any()):
        return found
    for sign, away, back in ((1, rises, falls), (-1, falls, rises)):
        values = sign * trace.values
        beyond = values - _highest_nearby(values, trace.per_day)
        lone, excursions = _lone(away, back), _excursions(trace, beyond, away, back)
        if trace.kind == "substation":
            found |= (lone & ~_returning(lone, back)) | excursions
        else:
            # Cloud, gusts and trips move a generator across its whole range in one period.
            found |= lone & (beyond > _SMALLEST_LEAP) & (values > 0)
            found |= excursions & (values > _ABOVE_CAPACITY)
    return found


def _lone(away: Mask, back: Mask) -> Mask:
    """One or two readings between a leap and its reverse, or at the end of the series."""
    back = np.append(back, [True, False])
    one = away & back[1:-1]
    two = away & back[2:] & ~one
    return np.asarray(one | two | np.append(False, two[:-1]))


def _returning(lone: Mask, back: Mask) -> Mask:
    """Ordinary readings that look lone only because a spike lies just before them."""
    leapt_before = np.append(False, back[:-1]) | np.append([False, False], back[:-2])[: len(back)]
    return np.asarray(lone & leapt_before)


def _excursions(trace: Trace, beyond: Floats, away: Mask, back: Mask) -> Mask:
    """Readings beyond all that nearby days reach at that time, begun by a leap.

    A leap back says nothing by itself: a front or a storm ends a heat wave within the hour.
    """
    size = len(beyond)
    starts, stops = spans_of(beyond > _MARGIN)
    # A switch within a period spreads its leap over two readings.
    sudden = count_in(away, starts, np.minimum(starts + 4, stops)) > 0
    unseen = count_in(np.isnan(trace.steps), starts, np.minimum(starts + 2, stops)) > 0
    sudden |= unseen & (count_in(back, np.maximum(stops - 2, starts + 1), stops + 1) > 0)
    far = count_in(beyond > _SMALLEST_LEAP, starts, stops) > 0
    # What has not ended may be a new level, which a forecast must follow.
    over = (stops < size) & (stops - starts <= trace.periods(_LONGEST_EXCURSION_H))
    found = sudden & far & over
    return within(starts[found], stops[found], size)


def _highest_nearby(values: Floats, per_day: int) -> Floats:
    """The highest value at the same time of day, over about a week on either side."""
    highest = np.full(len(values), np.nan)
    for days in _DAYS_COMPARED:
        lag = days * per_day
        np.fmax(highest[lag:], values[:-lag], out=highest[lag:])
        np.fmax(highest[:-lag], values[lag:], out=highest[:-lag])
    return highest
