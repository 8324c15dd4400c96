"""Find the readings that a meter or its publisher got wrong, from the readings alone.

Every threshold is relative to the series' own size, resolution and habits at that time of day, so
flags do not depend on the unit or the sign convention. Thresholds sit just off round numbers,
where rounded readings would tie with them and a change of unit could tip the result.
"""

from dataclasses import replace

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import DAY_S
from loadprism.network.site import DISPATCHED, Kind
from loadprism.prepare.commissioning import commissioning_periods
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.flatlines import copies, false_zeros, straight_lines, stuck
from loadprism.prepare.spikes import spikes
from loadprism.prepare.trace import Trace, by_day

_SENTINEL_SIZES = 10.0
_LEAST_STRAY_DAYS, _DAYS_PER_STRAY, _MOST_STRAYS = 7, 3, 48
"""A meter that comes back after a silence is believed after a reading for each 3 days of it."""
_ARITHMETIC_NOISE = 1e-12
_FLOAT_NOISE = 3e-7
"""Single precision's rounding, which a series keeps through later conversions."""


def flags_of(
    readings: Floats,
    per_day: int,
    kind: Kind,
    *,
    unsigned: bool = False,
    changed: Mask | None = None,
) -> Flags:
    """A flag for each reading of a regular series in which NaN is absent.

    `changed` marks the periods in which the meter had another scale or sign.
    """
    flags = np.zeros(len(readings), np.uint8)

    def mark(flag: Flag, rows: Mask | Ints | slice) -> None:
        flags[rows] = np.where(flags[rows] == Flag.OK, flag, flags[rows])

    def trusted() -> Floats:
        return np.where(flags == Flag.OK, readings, np.nan)

    mark(Flag.MISSING, np.isnan(readings))
    mark(Flag.SENTINEL, np.isinf(readings) | (unsigned & (readings < 0)))
    if kind not in DISPATCHED:
        mark(Flag.COMMISSIONING, slice(commissioning_periods(trusted(), per_day, kind)))

    read = np.flatnonzero(~np.isnan(readings))
    mark(Flag.STRAY, read[strays(read * (DAY_S // per_day))])
    changed = np.zeros(len(flags), bool) if changed is None else changed
    size = _size(trusted()[~changed], kind)
    mark(Flag.SENTINEL, np.abs(readings) > _SENTINEL_SIZES * size * (1 + _FLOAT_NOISE))
    mark(Flag.METER_CHANGE, changed)
    values = trusted() / size
    trace = Trace(values, per_day, kind, _resolution(values, per_day))
    mark(Flag.FALSE_ZERO, false_zeros(trace))
    mark(Flag.STUCK, stuck(trace))
    if kind in DISPATCHED:  # ramps, repeated schedules and sudden runs are what it is for
        return flags
    mark(Flag.STRAIGHT_LINE, straight_lines(trace))
    mark(Flag.COPIED, copies(trace))
    mark(Flag.SPIKE, spikes(replace(trace, values=trusted() / size)))
    return flags


def strays(seconds: Ints) -> Mask:
    """A few stamps at either end, so far from the rest that their dates are more likely wrong."""
    found = np.zeros(len(seconds), bool)
    for order in (slice(None), slice(None, None, -1)):
        gaps_days = (
            np.abs(np.diff(seconds[order][: min(_MOST_STRAYS + 1, len(seconds) // 2)])) / DAY_S
        )
        before = np.arange(1, len(gaps_days) + 1)
        apart = (gaps_days >= _LEAST_STRAY_DAYS) & (gaps_days >= _DAYS_PER_STRAY * before)
        found[order][: before[apart].max(initial=0)] = True
    return found


def _size(readings: Floats, kind: Kind) -> float:
    """A high reading: the least of estimates that different faults would inflate.

    A sentinel's repeats crowd the readings, varied garbage crowds the distinct values, and months
    in another unit crowd both.
    """
    magnitudes = np.sort(np.abs(readings[np.abs(readings) > 0]))
    if not len(magnitudes):
        return 1.0
    distinct = magnitudes[np.diff(magnitudes, prepend=0) > _ARITHMETIC_NOISE * magnitudes]
    high = 0.995 if kind in DISPATCHED else 0.95  # such plant may idle for most of the year
    size = min(values[int(high * (len(values) - 1))] for values in (magnitudes, distinct))
    if kind == "substation":
        size = min(size, 10 * magnitudes[int(0.7 * len(magnitudes))])
    return float(size)


def _resolution(values: Floats, per_day: int) -> float:
    """The meter's step: the smallest gap between the readings of a typical week."""
    gaps = np.diff(np.sort(by_day(values, 7 * per_day), axis=1), axis=1)
    smallest = gaps.min(axis=1, where=gaps > _ARITHMETIC_NOISE, initial=np.inf)
    smallest = smallest[np.isfinite(smallest)]
    return (float(np.median(smallest)) if len(smallest) else 0.0) * 1.001 + _FLOAT_NOISE
