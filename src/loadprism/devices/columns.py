"""What a term hands to the solver: its columns, penalty, bounds and quantities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from loadprism.devices.layout import Layout
from loadprism.network.arrays import Floats, Ints
from loadprism.prepare.conditions import Conditions

RIDGE = 0.1


class Sizes(NamedTuple):
    """A term's part in its device's size, between the instants at which that changes."""

    changes_s: Sequence[int]
    weights: Floats
    """(changes + 1, coefficients)"""


@dataclass(frozen=True)
class Columns:
    """A term's columns, without their zeros.

    Period i holds `values[i]` in the columns from `first[i]` on, and zero in the others. A
    per-band term has `count` columns in each band, and its coefficients run band by band.
    """

    name: str
    component: str
    """`base`, `residual` or the name of a device."""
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
    auxiliary: Mapping[str, Floats] = field(default_factory=dict)
    """Further weights, for figures that its device needs and no card shows."""
    sizes: Sizes | None = None
    device: str = ""
    """The device that brought the term into the model, if any."""

    def size(self, bands: int) -> int:
        """The number of coefficients."""
        return self.count * (bands if self.per_band else 1)

    def times(self, coefficients: Floats, band: Ints) -> Floats:
        """The term's power in each period. A second axis of coefficients gives one of results."""
        if coefficients.ndim > 1:
            return np.asarray(self.matrix(band, len(coefficients)) @ coefficients)
        if self.count == self.values.shape[1]:
            return by_band(coefficients, self.values.T, band)
        first = self._first(band)
        return np.asarray(
            sum(v * coefficients[j:].take(first) for j, v in enumerate(self.values.T))
        )

    def matrix(self, band: Ints, size: int) -> sparse.csr_array:
        """Periods by the term's `size` coefficients."""
        periods, entries = self.values.shape
        columns = (self._first(band)[:, None] + np.arange(entries)).ravel()
        return sparse.csr_array(
            (self.values.ravel(), columns, entries * np.arange(periods + 1)), (periods, size)
        )

    def _first(self, band: Ints) -> Ints:
        return band * (self.count * self.per_band) + (0 if self.first is None else self.first)


def by_band(coefficients: Floats, shapes: Floats, band: Ints) -> Floats:
    """The power of (shapes, periods), given one set of coefficients or a set for each band."""
    power = coefficients.reshape(-1, len(shapes)) @ shapes
    own = power.take(band * len(band) + np.arange(len(band))) if len(power) > 1 else power[0]
    return np.asarray(own)


class Term(Protocol):
    """One part of net power that is linear in its coefficients."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The attributes of `Conditions` without which a period cannot be fitted."""
        ...

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        """The columns under any conditions, past or future, for a fit with this layout."""
        ...
