"""Slow change in demand that the weather does not explain."""

from dataclasses import dataclass

import numpy as np

from loadprism.devices.columns import Columns
from loadprism.devices.layout import Layout
from loadprism.network.grid import YEAR_S
from loadprism.prepare.conditions import Conditions

SEASONAL_TERMS = ("harmonics", "drift")
KNOT_SPACING_S = YEAR_S / 12


@dataclass(frozen=True)
class Harmonics:
    """Per band, the sine and cosine of one and two cycles a year."""

    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return Columns("harmonics", "base", 4, conditions.calendar.harmonics.T, per_band=True)


@dataclass(frozen=True)
class Drift:
    """Per band, a piecewise-linear level on monthly knots, counted back from the cut."""

    step: float = 3000.0
    """The penalty on the level's second differences, per year of rows."""
    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        last = max(int(np.ceil((layout.cut_s - layout.start_s) / KNOT_SPACING_S)), 1)
        before_s: np.ndarray = layout.cut_s - conditions.grid.seconds
        before_s = (before_s - 1) % YEAR_S + 1 if layout.is_standing else before_s
        position = np.clip(last - before_s / KNOT_SPACING_S, 0, last)
        knot = np.minimum(position.astype(np.int64), last - 1)
        bends = np.diff(np.eye(last + 1), 2, axis=0)
        return Columns(
            "drift",
            "base",
            last + 1,
            np.array([knot + 1 - position, position - knot]).T,
            first=knot,
            per_band=True,
            ridge=0.01,
            roughness=self.step * layout.years * bends.T @ bends,
        )


@dataclass(frozen=True)
class Steps:
    """Per band, a new level from each instant at which the network was rearranged for good."""

    from_s: tuple[int, ...]
    needs = ()

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        after = layout.passed(self.from_s, conditions.grid)[:, None] > np.arange(len(self.from_s))
        return Columns("steps", "base", len(self.from_s), after.astype(np.float64), per_band=True)
