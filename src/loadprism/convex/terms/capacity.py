"""Capacity is output in the best conditions that a site has seen, not a nameplate."""

import numpy as np

from loadprism.network.arrays import Floats

BEST_CONDITIONS = 0.002
"""The best of all periods. Their mean output is about the 99.9th percentile."""


def at_best(outputs: Floats, shares: Floats) -> Floats:
    """The mean of each shape in `outputs` when this mix of them is at its best."""
    known = np.nan_to_num(outputs)
    mixed = known @ shares
    return np.asarray(known[mixed >= np.quantile(mixed, 1 - BEST_CONDITIONS)].mean(axis=0))
