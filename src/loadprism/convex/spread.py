"""How large a fit's errors are. Solar makes them grow with the height of the sun."""

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means

_SUN_HEIGHTS = (0.0, 0.15, 0.3, 0.5, 0.7)
_SD_PER_MEAN_SIZE = np.sqrt(np.pi / 2)


def spread_by_sun(residual: Floats, conditions: Conditions) -> Floats:
    """Each period's standard deviation, from the mean absolute error at that height of sun."""
    height = np.asarray(np.searchsorted(_SUN_HEIGHTS, conditions.sun.up), np.int64)
    size = np.abs(residual)
    by_height = np.nan_to_num(group_means(size, height), nan=float(np.nanmean(size)))
    return np.asarray(np.maximum(_SD_PER_MEAN_SIZE * by_height, 1e-6)[height])
