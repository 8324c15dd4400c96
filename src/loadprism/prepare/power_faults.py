"""Find the readings that a meter or its publisher got wrong, from the readings alone.

Every threshold is relative to the series' own size, resolution and habits at that time of day, so
flags do not depend on the unit or the sign convention.
"""

import numpy as np

from loadprism.network.arrays import Floats, Mask
from loadprism.network.site import Kind
from loadprism.prepare.commissioning import commissioning_periods
from loadprism.prepare.flags import Flag, Flags
from loadprism.prepare.flatlines import false_zeros, straight_lines, stuck
from loadprism.prepare.spikes import spikes
from loadprism.prepare.trace import Trace

_SENTINEL_SIZES = 10.0
_FLOAT_NOISE = 3e-7
"""Single precision's rounding, which a series keeps through later conversions."""


def flags_of(readings: Floats, per_day: int, kind: Kind, *, unsigned: bool = False) -> Flags:
    """A flag for each reading of a regular series in which NaN is absent."""
    flags = np.zeros(len(readings), np.uint8)

    def mark(flag: Flag, rows: Mask | slice) -> None:
        flags[rows] = np.where(flags[rows] == Flag.OK, flag, flags[rows])

    def trusted() -> Floats:
        return np.where(flags == Flag.OK, readings, np.nan)

    mark(Flag.MISSING, np.isnan(readings))
    mark(Flag.SENTINEL, np.isinf(readings) | (unsigned & (readings < 0)))
    mark(Flag.COMMISSIONING, slice(commissioning_periods(trusted(), per_day, kind)))

    size, resolution = _size_and_resolution(trusted())
    mark(Flag.SENTINEL, np.abs(readings) > _SENTINEL_SIZES * size * (1 + _FLOAT_NOISE))
    trace = Trace(trusted() / size, per_day, kind, resolution)
    mark(Flag.FALSE_ZERO, false_zeros(trace))
    mark(Flag.STUCK, stuck(trace))
    mark(Flag.STRAIGHT_LINE, straight_lines(trace))
    mark(Flag.SPIKE, spikes(Trace(trusted() / size, per_day, kind, resolution)))
    return flags


def _size_and_resolution(readings: Floats) -> tuple[float, float]:
    """A high reading, and the meter's smallest step as a share of it.

    Each distinct magnitude counts once, so that no number of repeats of a sentinel moves the size.
    """
    levels = np.unique(np.abs(readings[~np.isnan(readings)]))
    if not levels.any():
        return 1.0, _FLOAT_NOISE
    levels = levels[np.diff(levels, prepend=0) > 1e-12 * levels]
    size = float(np.quantile(levels, 0.95, method="lower"))
    step = float(np.diff(levels[levels <= size]).min(initial=size)) / size
    return size, step + _FLOAT_NOISE
