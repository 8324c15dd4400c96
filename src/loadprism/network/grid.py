"""The regular time grid that a site is modelled on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats, Ints

HOUR_S = 3600
HALF_HOUR_S = HOUR_S // 2
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
YEAR_DAYS = 365.25
YEAR_S = int(YEAR_DAYS * DAY_S)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def epoch_seconds(times: pd.Series[pd.Timestamp] | pd.DatetimeIndex) -> Ints:
    """UTC instants as seconds since 1970, whatever their resolution."""
    instants = pd.DatetimeIndex(times)
    ticks: Ints = np.asarray(instants.array.view("int64"))
    return ticks // _TICKS_PER_SECOND[instants.unit]


def instant_of(second: float) -> pd.Timestamp:
    """The UTC instant of a whole second since 1970."""
    return pd.Timestamp(int(second), unit="s", tz="UTC")


@dataclass(frozen=True)
class Grid:
    """`size` periods of `step_s` seconds, the first of which opens at `start_s`."""

    start_s: int
    step_s: int
    size: int

    @cached_property
    def seconds(self) -> Ints:
        """Each period's start, in seconds since 1970."""
        return self.start_s + self.step_s * np.arange(self.size, dtype=np.int64)

    @cached_property
    def times(self) -> pd.DatetimeIndex:
        """Each period's start, in UTC."""
        return pd.DatetimeIndex(self.seconds.astype("datetime64[s]"), tz="UTC").as_unit("us")

    @property
    def end_s(self) -> int:
        """The end of the last period."""
        return self.start_s + self.step_s * self.size

    @property
    def per_hour(self) -> int:
        return HOUR_S // self.step_s

    @property
    def per_day(self) -> int:
        return DAY_S // self.step_s

    def period_at(self, second: int) -> int:
        """The first period that starts at or after this instant, which may lie beyond the grid."""
        return -((self.start_s - second) // self.step_s)

    def during(self, start: int, stop: int) -> Grid:
        return Grid(self.start_s + start * self.step_s, self.step_s, stop - start)

    def place(self, seconds: Ints, values: Floats) -> Floats:
        """Values stamped at period starts, on this grid; NaN where there is none."""
        position = (seconds - self.start_s) // self.step_s
        inside = (position >= 0) & (position < self.size)
        placed = np.full(self.size, np.nan)
        placed[position[inside]] = values[inside]
        return placed


def step_of(seconds: Ints) -> int:
    """Of the grid that these sorted stamps lie on."""
    return HALF_HOUR_S if (np.diff(seconds) % HOUR_S).any() else HOUR_S
