"""What a meter could read."""

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.network.arrays import Floats

_UNSEEN_DAYS = 120
"""In which the part of its range that a record has not seen falls to 1/e."""
_DEMAND_MARGIN, _EXPORT_MARGIN, _PLANT_MARGIN = 0.5, 0.25, 0.02
"""Beyond the readings so far, as shares of the largest. Plant cannot pass its rating."""
_NIGHT_SINE = -0.1


def physical_bounds(known: AsOfView) -> Floats:
    """(lowest and highest, periods of the horizon), as the meter reads."""
    history, readings = known.history, known.history.readings_mw[known.history.usable]
    kind, peak = history.site.kind, np.abs(readings).max()
    unseen = peak * np.exp(-len(readings) / history.grid.per_day / _UNSEEN_DAYS)
    margin = unseen + peak * (_DEMAND_MARGIN if kind == "substation" else _PLANT_MARGIN)
    lowest = {
        "substation": readings.min() - peak * _EXPORT_MARGIN,
        "battery": readings.min() - margin,
        "generator": readings.min(),  # an idle engine's pumps and heaters draw
    }.get(kind, 0.0)
    ends = 0.0 if history.unsigned else min(lowest, 0.0), max(readings.max() + margin, 0.0)
    bounds_mw = np.outer(ends, np.ones(known.horizon.size))
    if kind == "solar":
        bounds_mw[1, known.conditions.sun.up[history.grid.size :] < _NIGHT_SINE] = 0.0
    return bounds_mw
