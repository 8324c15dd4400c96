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

_SHAPE_ERROR = {"pv_capacity": (0.10, 0.15), "pv_energy": (0.06, 0.12)}
_CLOUD_COVER_IS_WORSE = 3.0


def shape_error(conditions: Conditions) -> dict[str, tuple[float, float]]:
    """Set on simulated fleets under skies that the fit does not see. Errors shrink the estimate."""
    factor = _CLOUD_COVER_IS_WORSE if conditions.ghi_is_from_cloud else 1.0
    return {name: (factor * below, factor * above) for name, (below, above) in _SHAPE_ERROR.items()}


def single_plane(conditions: Conditions) -> Floats:
    """The reference model's unit shape."""
    c = conditions
    return np.asarray(pv.single_plane(c.light, c.sun, air_c(c), c.site.latitude))


def air_c(conditions: Conditions) -> Floats:
    """The air around the panels. Mild air stands in for none, as 10 °C changes output by 4%."""
    return np.nan_to_num(conditions.temperature_c, nan=15.0)


@dataclass(frozen=True)
class Solar:
    """Minus capacity times a fixed shape. The ridge acts on capacities, not their increments."""

    shape: Callable[[Conditions], Floats] = single_plane
    needs: ClassVar[tuple[str, ...]] = ("ghi_w_m2",)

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
            shape_error=shape_error(conditions),
        )
