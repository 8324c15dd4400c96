"""What a term hands to the solver: its columns, penalty, bounds and quantities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

import numpy as np

from loadprism.convex.layout import Layout
from loadprism.network.arrays import Floats, Ints
from loadprism.prepare.conditions import Conditions

Component: TypeAlias = Literal["base", "heating", "cooling", "pv", "wind", "residual"]
RIDGE = 0.1


@dataclass(frozen=True)
class Columns:
    """A term's columns, without their zeros.

    Period i holds `values[i]` in the columns from `first[i]` on, and zero in the others. A
    per-band term has `count` columns in each band, and its coefficients run band by band.
    """

    name: str
    component: Component
    count: int
    values: Floats
    """(periods, entries): net power in points per unit coefficient. NaN where unknown."""
    first: Ints | None = None
    """None if `values` holds every column."""
    per_band: bool = False
    partitions: bool = False
    """Each period has a 1 in one column, and each column lies in one band: a diagonal block."""
    ridge: float | Floats = RIDGE
    prior: float | Floats = 0.0
    """The coefficients that the ridge pulls towards."""
    roughness: Floats | None = None
    """(count, count): a further quadratic penalty, on each band's coefficients."""
    cone: Floats | None = None
    """(count, count): bounds. The coefficients are this matrix times a non-negative vector."""
    pinned: Floats | None = None
    """Coefficients that are given, not fitted; with a second axis, one set for each target."""
    quantities: Mapping[str, Floats] = field(default_factory=dict)
    """What the term reports, as weights on its coefficients."""
    by_season_year: Floats | None = None
    """(season-years, count): weights that give the capacity in each season-year."""
    shape_error: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The shares by which the truth may lie below and above a quantity, however quiet the
    readings, because the term's shape and weather are not the real ones."""

    def size(self, bands: int) -> int:
        """The number of coefficients."""
        return self.count * (bands if self.per_band else 1)

    def times(self, coefficients: Floats, band: Ints) -> Floats:
        """The term's power in each period. A second axis of coefficients gives one of results."""
        first = band * (self.count * self.per_band) + (0 if self.first is None else self.first)
        by_entry = self.values.T if coefficients.ndim == 1 else self.values.T[..., None]
        return np.asarray(sum(v * coefficients[first + j] for j, v in enumerate(by_entry)))


class Term(Protocol):
    """One part of net power that is linear in its coefficients."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The attributes of `Conditions` without which a period cannot be fitted."""
        ...

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        """The columns under any conditions, past or future, for a fit with this layout."""
        ...
