"""What a line of a card measures, and how its interval is tested."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import YEAR_DAYS
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import group_means

_LEAST_SLOPE_DAYS = 16


class CardUnit(NamedTuple):
    text: str
    per_mw: float = 1.0


MW = CardUnit("MW")
SLOPE = CardUnit("MW per 10 °C")
ENERGY = CardUnit("MWh a year", 24 * YEAR_DAYS)


class Interval(NamedTuple):
    """80%, in points. The last axis has a value for each target."""

    estimate: Floats
    low: Floats
    high: Floats

    def holds(self, value: Floats) -> Mask:
        return np.asarray((self.low <= value) & (value <= self.high))


class Allowance(NamedTuple):
    """How far the truth may lie from an estimate however quiet the readings, because the device's
    shape and weather are not the real ones."""

    below: Floats | float = 0.0
    """As a share of the estimate, like `above`."""
    above: Floats | float = 0.0
    imitated_points: float = 0.0
    """What demand can pass off as the device. It can hide half as much."""
    least_points: float = 1.0
    """A range reaches this at least, since an estimate on its bound shows no noise."""


@dataclass(frozen=True)
class Family:
    """Quantities whose intervals are tested together. The limits are the reference study's."""

    name: str
    label: str
    tested: str
    """What the known answers are, for a card's note; and what they leave out."""
    untested: str
    truth: str = "T-HD"
    """The study's name for those answers."""
    precise: float = 0.3
    """The widest interval that counts as precise, as a share of the estimate."""
    absorption: float = 0.36
    """The r up to which the seasonal terms absorb much of the family's information."""
    decides: bool = True
    """It counts towards the study's verdict."""
    months: float | None = None
    """Those that inform it, for the bootstrap's widening. None is a quarter of the history."""


@dataclass(frozen=True)
class Quantity:
    """A line of a card. Without a family, the gate does not test it."""

    name: str
    label: str
    meaning: str
    unit: CardUnit = MW
    family: Family | None = None
    band: int | None = None
    """The part of the day that it is confined to."""
    total: str = ""
    """Its label as a sum over the network, if that is worth showing."""
    weights: Callable[[Conditions, Mask], Floats] | None = None
    """On the device's power in these periods, if the coefficients do not give it. NaN if the
    periods cannot."""
    is_latest: bool = False
    """It describes the site as it now stands, so it needs the latest readings."""
    note: str = ""
    otherwise: str = ""
    """Why it is withheld if it cannot be measured."""


def daily_slope(conditions: Conditions, rows: Mask, range_c: tuple[float, float]) -> Floats:
    """Weights that give the slope of daily mean power per 10 °C warmer, on days in the range."""
    day, air_c = conditions.calendar.day - conditions.calendar.day.min(), conditions.temperature_c
    rows = rows & ~np.isnan(air_c)
    day_c = group_means(np.where(rows, air_c, np.nan), day, int(0.9 * conditions.grid.per_day))
    within = (day_c > range_c[0]) & (day_c < range_c[1])
    if within.sum() < _LEAST_SLOPE_DAYS:
        return np.full(len(day), np.nan)
    warmer_c = np.where(within, day_c - day_c[within].mean(), 0.0)
    by_day = 10 * warmer_c / (warmer_c @ warmer_c) / np.maximum(np.bincount(day, rows), 1)
    return np.asarray(rows * by_day[day])


def weighted(quantity: Quantity, conditions: Conditions, power: Floats) -> float:
    """A quantity that has `weights`, from the periods in which its device's power is known."""
    assert quantity.weights
    return float(quantity.weights(conditions, ~np.isnan(power)) @ np.nan_to_num(power))
