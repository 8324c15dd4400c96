"""What every forecaster is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from loadprism.neighbours.expected import Expected
from loadprism.network.arrays import Floats
from loadprism.network.grid import Grid
from loadprism.network.weather import Weather
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.history import History

PERCENTILES = (1, 2, 5, 10, 20, 35, 50, 65, 80, 90, 95, 98, 99)
LEVELS = np.array(PERCENTILES) / 100
QUANTILES = tuple(f"p{percentile}" for percentile in PERCENTILES)
MEDIAN = PERCENTILES.index(50)
HORIZON_DAYS = 14


@dataclass(frozen=True)
class AsOfView:
    """A site as it was known at an origin. Nothing here depends on anything later."""

    origin_s: int
    history: History
    """Readings and observed weather. Its grid ends where the horizon starts."""
    conditions: Conditions
    """The same grid continued through the horizon, where there is no weather."""
    runs: Weather
    """The weather forecasts issued so far."""
    borrowed: Expected | None = None
    """What the neighbours say of the history's periods since its meter stalled."""

    @property
    def horizon(self) -> Grid:
        past = self.history.grid
        return Grid(past.end_s, past.step_s, HORIZON_DAYS * past.per_day)


class Abnormal(NamedTuple):
    """A load transfer, or a loss of generating capacity, that had not ended by the last reading."""

    offset_mw: Floats
    """What it adds to import in each period of the horizon, while it lasts."""
    gain: float
    """What it multiplies normal running by."""
    age_days: float
    """At the last reading."""
    wait_days: float
    """From that reading to the horizon."""
    error_mw: float
    """The standard error of the offset, which only normal running inherits."""


@dataclass(frozen=True)
class Forecast:
    """The distribution of the meter's reading in each period ahead, in normal running."""

    quantiles_mw: Floats
    """Periods by `LEVELS`, ordered. A generator's output is positive, as on its meter."""
    weather: Mapping[str, Floats] = field(default_factory=dict)
    """The drivers that it expects, over the past and the horizon."""
    corrections_mw: Mapping[str, Floats] = field(default_factory=dict)
    """What it adds to each device's power under that weather."""
    warnings: tuple[str, ...] = ()
    """Of the method's own."""
    scatter: np.ndarray | None = None
    """(cases, periods): errors that show how periods go together. A row is the same past dates,
    or the same weather, at every site. A period's squares sum to the share of it that they tell."""
    abnormal: Abnormal | None = None


class Forecaster(Protocol):
    """Forecasts one site. It may keep work between calls, but never so as to change a result."""

    def __call__(self, known: AsOfView, /) -> Forecast: ...
