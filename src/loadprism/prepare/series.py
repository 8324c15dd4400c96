"""Windows over regular series in which NaN means unknown."""

import numpy as np

from loadprism.network.arrays import Floats, Ints


def trailing_mean(values: Floats, periods: int) -> Floats:
    """The mean of the known values in each window that ends at a known value."""
    known = ~np.isnan(values)
    total, count = np.cumsum(np.where(known, values, 0.0)), np.cumsum(known)
    total[periods:] -= total[:-periods].copy()
    count[periods:] -= count[:-periods].copy()
    return np.where(known, total / np.maximum(count, 1), np.nan)


def shifted(values: Floats, periods: int) -> Floats:
    """The value `periods` earlier (later, if negative)."""
    moved = np.full_like(values, np.nan)
    if 0 < periods < len(values):
        moved[periods:] = values[:-periods]
    elif -len(values) < periods <= 0:
        moved[: len(values) + periods] = values[-periods:]
    return moved


def group_means(values: Floats, groups: Ints, at_least: int = 1) -> Floats:
    """The mean of each group's known values; NaN for a group with fewer than `at_least`."""
    known = ~np.isnan(values)
    count = np.bincount(groups, known)
    total = np.bincount(groups, np.where(known, values, 0.0))
    return np.where(count >= at_least, total / np.maximum(count, 1), np.nan)
