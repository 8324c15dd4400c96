"""Parts of a site's grid."""

from dataclasses import replace

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.physics.sky import Sun
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.grid import Grid


def during(conditions: Conditions, start: int, stop: int) -> Conditions:
    """The conditions of the periods from `start` up to `stop`."""
    grid, calendar = conditions.grid, conditions.calendar
    days = {
        name: values[start:stop]
        for name in calendar.__dataclass_fields__
        if isinstance(values := getattr(calendar, name), np.ndarray)
    }
    return Conditions(
        conditions.site,
        Grid(grid.start_s + start * grid.step_s, grid.step_s, stop - start),
        replace(calendar, **days),  # type: ignore[arg-type]
        Sun(*(values[start:stop] for values in conditions.sun)),
        {name: values[start:stop] for name, values in conditions.weather.items()},
    )


def padded(values: Floats | None, size: int, start: int = 0) -> Floats:
    """`size` values from `start` on, with NaN for any beyond either end."""
    window = np.full(size, np.nan)
    if values is not None:
        inside = values[max(start, 0) : max(start + size, 0)]
        window[max(-start, 0) :][: len(inside)] = inside
    return window
