"""A meter's series as the fault finders see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.site import Kind


@dataclass(frozen=True)
class Trace:
    """Readings as shares of a high reading; NaN where absent or already known to be wrong."""

    values: Floats
    per_day: int
    kind: Kind
    resolution: float

    def periods(self, hours: float) -> float:
        return hours * self.per_day / 24

    def at(self, rows: Ints) -> Floats:
        """The values at `rows`; NaN beyond either end."""
        inside = (rows >= 0) & (rows < len(self.values))
        return np.where(inside, self.values.take(rows, mode="clip"), np.nan)

    @cached_property
    def steps(self) -> Floats:
        """Each reading's change from the one before."""
        return np.diff(self.values, prepend=np.nan)

    @cached_property
    def large_step(self) -> Floats:
        """For each row, the change that its time of day exceeds on one day in fifty."""
        moves = np.abs(self.steps)
        moves[(self.values == 0) | (self.steps == self.values)] = np.nan
        by_time = known_quantile(by_day(moves, self.per_day).T, 0.98)
        # A time of day that is quiet in a short record may not stay so.
        floor = max(np.median(np.nan_to_num(by_time)), self.resolution)
        return np.resize(np.fmax(by_time, floor), len(moves))


def by_day(values: Floats, per_day: int) -> Floats:
    """A row for each 24 hours from the first value; the last is filled out with NaN."""
    return np.append(values, np.full(-len(values) % per_day, np.nan)).reshape(-1, per_day)


def known_quantile(rows: Floats, level: float) -> Floats:
    """Each row's quantile over its known values, rounded down to one of them; else NaN."""
    rank = (level * (np.sum(~np.isnan(rows), axis=1) - 1)).astype(np.int64)
    return np.asarray(np.sort(rows, axis=1)[np.arange(len(rows)), rank])
