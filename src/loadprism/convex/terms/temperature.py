"""Heating and cooling: demand that follows the air, with the lag of a building."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from loadprism.convex.columns import Columns
from loadprism.convex.layout import Layout
from loadprism.network.arrays import Floats
from loadprism.physics.heating import cold, warmth
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import trailing_mean


@dataclass(frozen=True)
class Heating:
    """Per band, non-negative slopes on the cold of trailing mean temperatures."""

    hours: tuple[int, ...] = (6, 24, 72, 168)
    shape: Callable[[Floats], Floats] = cold
    needs: ClassVar[tuple[str, ...]] = ("temperature_c",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        count = len(self.hours)
        sums = np.repeat(np.eye(len(layout.bands)), count, axis=1)
        slopes = {f"heating_slope_{b}": v for b, v in zip(layout.bands.names, sums, strict=True)}
        values = self.shape(_trailing_means(conditions, self.hours))
        return Columns(
            "heating",
            "heating",
            count,
            values,
            per_band=True,
            cone=np.eye(count),
            quantities=slopes,
        )


@dataclass(frozen=True)
class Cooling:
    """Per band, non-negative slopes on warmth. Two bases let it steepen in a heat wave."""

    hours: tuple[int, ...] = (3, 24)
    bases_c: tuple[float, ...] = (18.0, 23.0)
    needs: ClassVar[tuple[str, ...]] = ("temperature_c",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        means = _trailing_means(conditions, self.hours)
        values = np.hstack([warmth(means, base_c) for base_c in self.bases_c])
        count = values.shape[1]
        return Columns("cooling", "cooling", count, values, per_band=True, cone=np.eye(count))


def _trailing_means(conditions: Conditions, hours: tuple[int, ...]) -> Floats:
    periods = (span * conditions.grid.per_hour for span in hours)
    return np.column_stack([trailing_mean(conditions.temperature_c, n) for n in periods])
