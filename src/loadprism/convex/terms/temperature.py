"""Heating and cooling: demand that follows the air, with the lag of a building."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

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
        return _slopes("heating", self.shape, self.hours, conditions, layout)


@dataclass(frozen=True)
class Cooling:
    """Per band, non-negative slopes on the warmth of trailing mean temperatures."""

    hours: tuple[int, ...] = (3, 24)
    shape: Callable[[Floats], Floats] = warmth
    needs: ClassVar[tuple[str, ...]] = ("temperature_c",)

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return _slopes("cooling", self.shape, self.hours, conditions, layout)


def _slopes(
    name: Literal["heating", "cooling"],
    shape: Callable[[Floats], Floats],
    hours: tuple[int, ...],
    conditions: Conditions,
    layout: Layout,
) -> Columns:
    """A band's slope is the sum of its coefficients, in points per 10 °C."""
    per_hour = conditions.grid.per_hour
    means = [trailing_mean(conditions.temperature_c, span * per_hour) for span in hours]
    sums = np.repeat(np.eye(len(layout.bands)), len(hours), axis=1)
    return Columns(
        name,
        name,
        len(hours),
        shape(np.column_stack(means)),
        per_band=True,
        cone=np.eye(len(hours)),
        quantities={
            f"{name}_slope_{band}": weights
            for band, weights in zip(layout.bands.names, sums, strict=True)
        },
    )
