"""Hidden solar: a capacity for each season-year, which never falls, times a unit shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from loadprism.convex.columns import Columns
from loadprism.convex.layout import Layout
from loadprism.network.arrays import Floats
from loadprism.physics import pv
from loadprism.prepare.conditions import Conditions


def single_plane(conditions: Conditions) -> Floats:
    """The reference model's unit shape."""
    c = conditions
    return np.asarray(pv.single_plane(c.light, c.sun, c.temperature_c, c.site.latitude))


@dataclass(frozen=True)
class Solar:
    """Minus capacity times a fixed shape. The ridge acts on capacities, not their increments."""

    shape: Callable[[Conditions], Floats] = single_plane
    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2", "temperature_c")

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        count = len(layout.season_years)
        shape, year = self.shape(conditions), layout.season_year(conditions.calendar)
        fitted = layout.spans(conditions.grid) & ~np.isnan(shape)
        energy = np.bincount(year[fitted], shape[fitted], count) / max(fitted.sum(), 1)
        return Columns(
            "pv",
            "pv",
            count,
            -shape[:, None],
            first=year,
            cone=np.tri(count),
            quantities={"pv_capacity": np.eye(count)[-1], "pv_energy": energy},
            by_season_year=np.eye(count),
        )
