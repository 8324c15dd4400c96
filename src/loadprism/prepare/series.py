"""Windows and spans of regular series, in which NaN means unknown."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg.lapack import dtbtrs

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import HOUR_S, Grid

SD_PER_MAD = 1.4826
"""A normal distribution's standard deviation, over its median absolute deviation."""


def trailing_mean(values: Floats, periods: int) -> Floats:
    """The mean of the known values in each window that ends at a known value."""
    known = ~np.isnan(values)
    total, count = np.cumsum(np.where(known, values, 0.0)), np.cumsum(known)
    total[periods:] -= total[:-periods].copy()
    count[periods:] -= count[:-periods].copy()
    return np.where(known, total / np.maximum(count, 1), np.nan)


def shifted(values: Floats, periods: int) -> Floats:
    """The value `periods` earlier (later, if negative)."""
    return padded(values, len(values), -periods)


def group_means(values: Floats, groups: Ints, at_least: int = 1) -> Floats:
    """The mean of each group's known values; NaN for a group with fewer than `at_least`."""
    # Neighbours mostly share a group, and adding to one bin at a time makes each wait on the last.
    known, runs = ~np.isnan(values), np.flatnonzero(np.append(True, groups[1:] != groups[:-1]))
    sums: Iterable[np.ndarray] = known, np.where(known, values, 0.0)
    if len(runs) < len(groups) / 4:
        groups, sums = groups[runs], [np.add.reduceat(each, runs, dtype=float) for each in sums]
    count, total = (np.bincount(groups, each) for each in sums)
    return np.where(count >= at_least, total / np.maximum(count, 1), np.nan)


def padded(values: Floats | None, size: int, start: int = 0) -> Floats:
    """`size` values from `start` on, with NaN for any beyond either end."""
    window = np.full(size, np.nan)
    if values is not None:
        inside = values[max(start, 0) : max(start + size, 0)]
        window[max(-start, 0) :][: len(inside)] = inside
    return window


def spans_of(mask: Mask) -> tuple[Ints, Ints]:
    """The first row of each span in which `mask` holds, and the row after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def within(starts: Ints, stops: Ints, size: int) -> Mask:
    """Which of `size` rows lie in some span. Spans may overlap, or reach past either end."""
    if not len(starts):
        return np.zeros(size, bool)
    opened, closed = (np.bincount(e.clip(0, size), minlength=size + 1) for e in (starts, stops))
    return np.cumsum(opened - closed)[:size] > 0


def count_in(mask: Mask, starts: Ints, stops: Ints) -> Ints:
    """The number of rows of each span at which `mask` holds."""
    rows = np.flatnonzero(mask)
    return np.searchsorted(rows, stops) - np.searchsorted(rows, starts)


def window_means(series: Floats, starts: Ints, stops: Ints) -> Floats:
    """Means along the last axis between these positions; NaN unless a third of them is known."""
    known = ~np.isnan(series)
    total, count = (
        np.cumulative_sum(a, axis=-1, include_initial=True)
        for a in (np.where(known, series, 0.0), known)
    )
    first, last = starts.clip(0, series.shape[-1]), stops.clip(0, series.shape[-1])
    found = count[..., last] - count[..., first]
    enough = 3 * found >= np.maximum(stops - starts, 1)
    return np.asarray((total[..., last] - total[..., first]) / np.where(enough, found, np.nan))


def mean_of_known(values: Floats) -> Floats:
    """Over the first axis; NaN where none is known."""
    count = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count, count, np.nan))


def covers(values: Floats, rows: Mask, enough: int) -> bool:
    """Whether a variable is worth the rows that it lacks: it leaves `enough` of them, or half."""
    known = int((rows & ~np.isnan(values)).sum())
    return known > 0 and known >= min(enough, rows.sum() / 2)


def decaying_mean(values: Floats, memory: float) -> Floats:
    """A mean of the past whose weights fall to 1/e over `memory` periods. It starts from zero."""
    return accumulated(values * -np.expm1(-1 / memory), np.exp(-1 / memory))


def red_noise(rng: np.random.Generator, size: int | tuple[int, ...], memory: float) -> Floats:
    """Noise of unit variance that forgets its past over `memory` periods."""
    kept = np.exp(-1 / memory)
    shocks = rng.standard_normal(size)
    shocks[..., 1:] *= np.sqrt(1 - kept**2)
    return accumulated(shocks, kept)


def accumulated(values: Floats, kept: float) -> Floats:
    """Along the last axis, each value plus a share of the result before it.

    That is a bidiagonal system. `scipy.signal.lfilter` agrees, but is slow to import.
    """
    band = np.full((2, values.shape[-1]), -kept, order="F")
    solved, _ = dtbtrs(band, values.reshape(-1, values.shape[-1]).T, uplo="L", diag="U")
    return np.asarray(solved.T.reshape(values.shape))


def regridded(values: Floats, own: Grid, grid: Grid) -> Floats:
    """Means in another grid's periods; NaN unless all of a period is known."""
    if own.step_s == grid.step_s and not (grid.start_s - own.start_s) % own.step_s:
        return padded(values, grid.size, (grid.start_s - own.start_s) // own.step_s)
    quarter_s = HOUR_S // 4
    quarters_s = np.arange(grid.start_s, grid.end_s, quarter_s) + quarter_s // 2
    rows = ((quarters_s - own.start_s) // own.step_s).clip(-1, own.size)
    return np.asarray(np.append(values, np.nan)[rows].reshape(grid.size, -1).mean(axis=1))


def distinct(codes: Ints) -> Ints:
    """The sorted values of a narrow range, such as days. Counting needs no hash table."""
    lowest = codes.min() if len(codes) else 0
    return np.flatnonzero(np.bincount(codes - lowest)) + lowest
