"""What a line of a card measures, and how its interval is tested."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats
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
    """A line of a card. Without a family, it gets no interval."""

    name: str
    label: str
    meaning: str
    unit: CardUnit = MW
    family: Family | None = None
    band: int | None = None
    """The part of the day that it is confined to."""
    total: str = ""
    """Its label as a sum over the network, if that is worth showing."""
    measure: Callable[[Conditions, Floats], float] | None = None
    """Reads it from the device's power, if the coefficients do not give it."""
    is_latest: bool = False
    """It describes the site as it now stands, so it needs the latest readings."""
    note: str = ""
    otherwise: str = ""
    """Why it is withheld if it cannot be measured."""


def daily_slope(conditions: Conditions, power_mw: Floats, range_c: tuple[float, float]) -> float:
    """MW per 10 °C warmer: daily mean power against the day's temperature, on days in the range."""
    day = conditions.calendar.day - conditions.calendar.day.min()
    day_c, day_mw = (
        group_means(values, day, int(0.9 * conditions.grid.per_day))
        for values in (conditions.temperature_c + 0 * power_mw, power_mw)
    )
    within = (day_c > range_c[0]) & (day_c < range_c[1])
    if within.sum() < _LEAST_SLOPE_DAYS:
        return np.nan
    return float(10 * np.polyfit(day_c[within], day_mw[within], 1)[0])
