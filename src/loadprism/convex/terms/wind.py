"""Hidden wind, and the demand that rises with the wind and would hide it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from loadprism.convex.columns import Columns
from loadprism.convex.layout import Layout
from loadprism.convex.terms.capacity import at_best
from loadprism.physics.heating import cold
from loadprism.physics.wind import power_curve
from loadprism.prepare.conditions import Conditions


@dataclass(frozen=True)
class Wind:
    """Minus a capacity for each of several power curves."""

    half_power_m_s: tuple[float, ...] = (5.0, 7.0, 9.0, 11.0, 14.0)
    needs: ClassVar[tuple[str, ...]] = ("hub_wind_m_s",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        count = len(self.half_power_m_s)
        curves = power_curve(conditions.hub_wind_m_s[:, None], np.array(self.half_power_m_s))
        quantities = {"wind_capacity": at_best(curves, np.full(count, 1 / count))}
        return Columns("wind", "wind", count, -curves, cone=np.eye(count), quantities=quantities)


@dataclass(frozen=True)
class WindChill:
    """Demand on a windier day than usual: people stay in, and draughts take more heating."""

    needs: ClassVar[tuple[str, ...]] = ("hub_wind_m_s",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        windiness = power_curve(conditions.hub_wind_m_s, 9.0)
        windiness -= np.nanmean(windiness)
        chill = np.nan_to_num(cold(conditions.temperature_c))
        values = windiness[:, None] * np.column_stack([conditions.calendar.awake, chill])
        return Columns("wind_chill", "base", 2, values, cone=np.eye(2))
