"""Hidden wind: a non-negative mix of power curves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from loadprism.convex.columns import Columns
from loadprism.convex.layout import Layout
from loadprism.physics.wind import power_curve
from loadprism.prepare.conditions import Conditions


@dataclass(frozen=True)
class Wind:
    """Minus a capacity for each of several power curves."""

    half_power_m_s: tuple[float, ...] = (6.0, 8.0, 10.0, 12.0)
    needs: ClassVar[tuple[str, ...]] = ("hub_wind_m_s",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        count = len(self.half_power_m_s)
        curves = power_curve(conditions.hub_wind_m_s[:, None], np.array(self.half_power_m_s))
        quantities = {"wind_capacity": np.ones(count)}
        return Columns("wind", "wind", count, -curves, cone=np.eye(count), quantities=quantities)
