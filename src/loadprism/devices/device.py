"""What every device is. A new one needs its class variables and `shapes`; the rest has defaults."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from loadprism.devices.columns import Columns, Sizes, Term
from loadprism.devices.layout import Layout
from loadprism.devices.quantity import ENERGY, Allowance, Interval, Quantity
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import YEAR_S
from loadprism.network.site import Kind
from loadprism.physics.array import Array
from loadprism.prepare.conditions import Conditions, Drivers, kept_with_conditions

LONGEST_LAG_DAYS = 7
"""No device feels weather that is older."""
BEST_CONDITIONS = 0.002
"""The best of all periods. Their mean output is about the 99.9th percentile."""
DRAWN_SHARE, LEAST_DRAWN_POINTS = (0.7, 1.3), 2.0
"""The reference study's range for a known answer about the real size, and its least size."""
SHARE_OF_DAYS_OFF = 0.3
_BASE_SPREAD_C = 3.0


class Penalty(NamedTuple):
    """On a forecast's coefficient, in days of readings, so that it suits a site of any size."""

    ridge: float
    smoothness: float
    """On its change from one half-hour to the next."""
    has_capacity: bool = False
    """The ridge pulls towards a fitted, non-negative coefficient for the whole day, not zero."""


type ForecastColumns = Iterator[tuple[Array, Penalty]]


class Installation(NamedTuple):
    """A device as it is connected at a synthetic site."""

    size_mw: float
    shares: tuple[float, ...] = ()
    """Of the size, among the device's own kinds or bands."""
    growth: float = 0.0
    """A year."""


class Simulated(NamedTuple):
    power_mw: Floats
    card: dict[str, float]
    """Each quantity's true value, in MW."""


@dataclass(frozen=True)
class Device(ABC):
    """A part of net power that is linear in its sizes, which cannot be negative."""

    name: ClassVar[str]
    """Of the component: `pv` gives `pv_mw`."""
    label: ClassVar[str]
    colour: ClassVar[str]
    sign: ClassVar[int]
    """1 draws, and -1 generates."""
    needs: ClassVar[tuple[str, ...]]
    """The weather drivers without which it cannot be fitted."""
    quantities: ClassVar[tuple[Quantity, ...]] = ()
    """Its lines on a card. The first is its size."""
    kind: ClassVar[Kind | None] = None
    """Of a site whose meter reads this device alone."""
    per_band: ClassVar[bool] = False
    in_reference: ClassVar[bool] = True
    """The reference model has it, and so the study can draw it."""
    least_points: ClassVar[float] = 0.0
    """If set, it is rare: a substation keeps it only at this size or more."""
    transfer_margin: ClassVar[float] = 0.0
    """A jump must exceed this share of its modelled change to count as a load transfer."""
    demo_share: ClassVar[float] = 0.2
    """Its size at a synthetic substation whose recipe omits it, as a share of demand."""
    penalty: ClassVar[Penalty] = Penalty(ridge=1, smoothness=10, has_capacity=True)

    @abstractmethod
    def shapes(self, drivers: Drivers) -> Sequence[Array]:
        """Its power at a size of 1, for each form that it may take. In NumPy or JAX."""

    def typical(self, drivers: Drivers) -> Array:
        """The usual mix of the shapes, for uses that can fit only one size."""
        shapes = self.shapes(drivers)
        return sum(shapes) / len(shapes)

    def adjusted(self, drivers: Drivers, amount: Array) -> Drivers:
        """What it feels at a site where it differs from the usual one. 1 is a large difference:
        by default, that of its base temperature."""

        def mean(name: str, hours: int = 0) -> Array:
            return drivers.mean(name, hours) + _BASE_SPREAD_C * amount * (name == "temperature_c")

        return drivers._replace(mean=mean)

    def terms(
        self, conditions: Conditions, *, reference: bool = False, pinned: Floats | None = None
    ) -> list[Term]:
        """Itself, and any terms that keep demand from being taken for it."""
        return [self]

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        """A quantity is the sum of its band's sizes, or else the power in the best conditions."""
        shapes = shapes_under(conditions, self)
        count, bands = shapes.shape[1], np.eye(len(layout.bands) if self.per_band else 1)
        best = _evenly_at_best(conditions, self)
        if self.sign < 0:
            steps_s = layout.steps_s.get(self.name, ())
            return self.stepped(self.name, shapes, best, steps_s, conditions, layout)
        quantities = {
            quantity.name: np.kron(bands.mean(axis=0), best)
            if quantity.band is None
            else np.repeat(bands[quantity.band], count)
            for quantity in self.quantities
            if not quantity.weights
        }
        return Columns(
            *(self.name, self.name, count, shapes),
            per_band=self.per_band,
            cone=np.eye(count),
            quantities=quantities,
            device=self.name,
        )

    @classmethod
    def stepped(
        cls,
        name: str,
        shapes: Floats,
        best: Floats,
        changes_s: Sequence[int],
        conditions: Conditions,
        layout: Layout,
    ) -> Columns:
        """A generator's columns, with a rating for each shape between each two changes."""
        span, spans, count = (
            layout.passed(changes_s, conditions.grid),
            len(changes_s) + 1,
            len(best),
        )
        fitted = layout.spans(conditions.grid) & ~np.isnan(shapes[:, 0])
        edges = pairwise(np.searchsorted(span, np.arange(spans + 1)))
        totals = [shapes[a:b].sum(axis=0, where=fitted[a:b, None]) for a, b in edges]
        energy = np.ravel(totals) / max(fitted.sum(), 1)
        capacities = np.kron(np.eye(spans), best).astype(np.float64)
        return Columns(
            *(name, cls.name, spans * count, -shapes),
            first=span * count,
            cone=np.eye(spans * count),
            quantities={
                q.name: energy if q.unit == ENERGY else capacities[-1] for q in cls.quantities
            },
            sizes=Sizes(changes_s, capacities),
            device=cls.name,
        )

    def revised(self, values: Mapping[str, Floats]) -> dict[str, Floats]:
        """Any of a fit's linear figures that it corrects, given all of them. `<term>_share` is the
        share of one of its demand terms that counts as its own power."""
        return {}

    def allowance(
        self, quantity: Quantity, noise: Mapping[str, Interval], conditions: Conditions
    ) -> Allowance:
        """What a card's interval adds to the noise, given that of all the fit's figures."""
        return Allowance()

    def can_show(self, conditions: Conditions, rows: Mask) -> bool:
        """Whether these periods have weather in which it would run. If not, it counts as zero."""
        return True

    def off_season(self, conditions: Conditions, rows: Mask) -> Mask | None:
        """The rows in which it is switched off, if demand's rise between them is its own."""
        return None

    def why_withheld(self, conditions: Conditions, rows: Mask) -> str | None:
        """Why these periods cannot fix its quantities, though they have its weather."""
        return None

    def note(self, conditions: Conditions) -> str:
        """What a card should add to its lines."""
        return ""

    def error(self, conditions: Conditions) -> Floats | float:
        """The standard deviation of its modelled generation, as a share of its size."""
        return 0.0

    def forecast_columns(self, drivers: Drivers, conditions: Conditions) -> ForecastColumns:
        """Its power, in columns whose sizes vary through the day. One that is NaN is left out."""
        return ((shape, self.penalty) for shape in self.shapes(drivers))

    def draw(self, real: Floats, layout: Layout, draws: int, rng: np.random.Generator) -> Floats:
        """(coefficients, draws): known answers for the study, around a site's real ones."""
        shares = rng.uniform(*DRAWN_SHARE, (len(real), draws))
        return np.maximum(real[:, None] * shares, LEAST_DRAWN_POINTS)

    def simulate(
        self, conditions: Conditions, installed: Installation, rng: np.random.Generator
    ) -> Simulated:
        """Its power at a synthetic site: ideally, not in a form that the fit has."""
        return self.sized(conditions, installed.size_mw * self.typical(conditions.drivers))

    def sized(self, conditions: Conditions, power_mw: Floats) -> Simulated:
        """Synthetic power, whose size is the highest in its last year."""
        last_year = conditions.grid.seconds >= conditions.grid.end_s - YEAR_S
        return Simulated(
            power_mw, {q.name: np.nanmax(power_mw[last_year]) for q in self.quantities[:1]}
        )


@kept_with_conditions
def shapes_under(conditions: Conditions, device: Device) -> Floats:
    """(periods, shapes)"""
    return np.array(device.shapes(conditions.drivers)).T


@kept_with_conditions
def _evenly_at_best(conditions: Conditions, device: Device) -> Floats:
    shapes = shapes_under(conditions, device)
    return at_best(shapes, np.full(shapes.shape[1], 1 / shapes.shape[1]))


def at_best(outputs: Floats, shares: Floats) -> Floats:
    """The mean of each shape in `outputs` when this mix of them is at its best."""
    mixed = np.nan_to_num(outputs @ shares, copy=False)
    rank = math.ceil((len(mixed) - 1) * (1 - BEST_CONDITIONS))
    best = outputs[np.flatnonzero(mixed >= np.partition(mixed, rank)[rank])]
    return np.asarray(np.nan_to_num(best).mean(axis=0))
