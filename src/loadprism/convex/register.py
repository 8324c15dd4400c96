"""An outside record of solar capacity, by season-year."""

import numpy as np
import pandas as pd

from loadprism.devices.layout import Layout
from loadprism.network.arrays import Floats
from loadprism.network.grid import epoch_seconds
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means


def registered_mw(register: pd.DataFrame | None, conditions: Conditions, layout: Layout) -> Floats:
    """Each season-year's mean. An entry holds until the next; NaN before the first."""
    if register is None or register.empty:
        return np.full(len(layout.season_years), np.nan)
    entry = np.searchsorted(epoch_seconds(register["date"]), conditions.grid.seconds, side="right")
    held = np.append(np.nan, register["pv_capacity_mw"].to_numpy(np.float64))[entry]
    held[~layout.spans(conditions.grid)] = np.nan
    return group_means(held, layout.season_year(conditions.calendar))
