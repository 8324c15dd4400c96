"""Demand that follows the clock, the calendar and the dusk."""

from dataclasses import dataclass

import numpy as np

from loadprism.devices.columns import Columns
from loadprism.devices.layout import Layout
from loadprism.network.arrays import Ints
from loadprism.network.grid import DAY_S, HOUR_S
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions

_LIGHTING_KNOTS_DEG = np.array([-6.0, 0.0, 6.0, 12.0])


@dataclass(frozen=True)
class Profile:
    """A level for each day type and period of the day."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        grid, calendar = conditions.grid, conditions.calendar
        # A level that was never seen would be zero, so an unseen holiday takes Sunday's.
        last = DAY_TYPES.index("holiday" if layout.has_holidays else "sunday")
        return Columns(
            "profile",
            "base",
            len(DAY_TYPES) * grid.per_day,
            np.ones((grid.size, 1)),
            first=np.minimum(calendar.day_type, last) * grid.per_day + conditions.slot,
            partitions=True,
            ridge=0.001,
        )


@dataclass(frozen=True)
class Holidays:
    """Per band, a level for each named holiday and for the quiet days around them."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        known = {name: i for i, name in enumerate(layout.special_names)}
        column = np.array([*(known.get(n, -1) for n in conditions.calendar.special_names), -1])
        return _levels("holidays", max(len(known), 1), column[conditions.calendar.special_day])


@dataclass(frozen=True)
class NightLevels:
    """Levels from 22:00 to 08:00 UTC: British storage heaters ignore summer time."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        grid = conditions.grid
        slot = (grid.seconds + 2 * HOUR_S) % DAY_S // grid.step_s
        count = 10 * grid.per_hour
        return _levels("night_levels", count, np.where(slot < count, slot, -1))


def _levels(name: str, count: int, level: Ints) -> Columns:
    """Per band, one column for each level; -1 is none of them."""
    values = (level >= 0).astype(np.float64)[:, None]
    return Columns(name, "base", count, values, first=np.maximum(level, 0), per_band=True)


@dataclass(frozen=True)
class Christmas:
    """Per band, a tent over the four weeks around 25 December, and its tilt."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        offset = conditions.calendar.days_from_christmas / 15
        tent = np.maximum(1 - np.abs(offset), 0)
        values = np.array([tent, tent * offset]).T
        return Columns("christmas", "base", 2, values, per_band=True)


@dataclass(frozen=True)
class Lighting:
    """Four ramps that rise as the sun sinks, shared by all bands."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        elevation_deg = np.degrees(np.arcsin(conditions.sun.up))
        ramps = np.clip((_LIGHTING_KNOTS_DEG[:, None] - elevation_deg) / 6, 0, 1).T
        return Columns("lighting", "base", len(_LIGHTING_KNOTS_DEG), ramps)
