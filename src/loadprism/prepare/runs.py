"""Runs: stretches of consecutive rows, as their first rows and the rows after their last."""

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask


def runs_of(mask: Mask) -> tuple[Ints, Ints]:
    """The starts and stops of the runs in which `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def repeats_of(values: Floats) -> tuple[Ints, Ints]:
    """The starts and stops of the runs of two or more equal values."""
    starts, stops = runs_of(values[1:] == values[:-1])
    return starts, stops + 1


def within(starts: Ints, stops: Ints, size: int) -> Mask:
    """Which of `size` rows lie in some run. Runs may overlap, or reach past either end."""
    if not len(starts):
        return np.zeros(size, bool)
    opened, closed = (np.bincount(e.clip(0, size), minlength=size + 1) for e in (starts, stops))
    return np.cumsum(opened - closed)[:size] > 0


def count_in(mask: Mask, starts: Ints, stops: Ints) -> Ints:
    """The number of rows of each run at which `mask` holds."""
    rows = np.flatnonzero(mask)
    return np.searchsorted(rows, stops) - np.searchsorted(rows, starts)
