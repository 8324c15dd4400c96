"""Fit a list of terms to a site's readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from loadprism.convex.design import Design
from loadprism.convex.solver import Problem
from loadprism.devices import revised
from loadprism.devices.columns import Term
from loadprism.devices.device import Device
from loadprism.devices.layout import Layout, layout_of
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import Conditions


@dataclass(frozen=True)
class Fit:
    """A solved model. Power is in points: hundredths of the site's effective capacity."""

    conditions: Conditions
    terms: tuple[Term, ...]
    layout: Layout
    problem: Problem
    point_mw: float
    target: Floats
    """Net power in every period."""
    moments: Floats
    coefficients: Floats
    parts_mw: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)
    """`SiteModel.fitted_parts`, once they have been worked out."""

    @property
    def design(self) -> Design:
        return self.problem.design

    @cached_property
    def by_term(self) -> dict[str, Floats]:
        return {name: self.design.times(self.coefficients, [name]) for name in self.design.columns}

    def power(self, *names: str) -> Floats:
        """The sum of those of the named terms that the model has."""
        parts = (self.by_term[name] for name in names if name in self.by_term)
        return sum(parts, np.zeros(len(self.target)))

    @cached_property
    def fitted(self) -> Floats:
        """Modelled net power in every period; NaN where its weather is unknown."""
        return self.power(*self.design.columns)

    @cached_property
    def residual(self) -> Floats:
        """On the training rows; NaN elsewhere."""
        return np.where(self.design.rows, self.target - self.fitted, np.nan)

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """Those of `Design.figures`, as the devices revise them."""
        return revised({name: w @ self.coefficients for name, w in self.design.figures.items()})

    @cached_property
    def estimates(self) -> dict[str, float]:
        return {name: float(self.figures[name]) for name in self.design.quantities}

    def size_of(self, device: Device) -> float:
        """The estimate of a device's first quantity; zero if the fit has none."""
        return sum(self.estimates.get(quantity.name, 0.0) for quantity in device.quantities[:1])

    def component(self, component: str) -> Floats:
        """One component's share of net power, so negative for generation."""
        return self.power(
            *(t.name for t in self.design.columns.values() if t.component == component)
        )


def known_rows(conditions: Conditions, terms: Sequence[Term]) -> Mask:
    """The periods that have every input of every term."""
    known = np.ones(conditions.grid.size, bool)
    for name in {name for term in terms for name in term.needs}:
        known &= ~np.isnan(getattr(conditions, name))
    return known


def effective_capacity_mw(power_mw: Floats) -> float:
    """The 99th percentile of |power|, or its peak where that is zero."""
    size = np.abs(power_mw[~np.isnan(power_mw)])
    return float(np.percentile(size, 99) or size.max() or 1.0)


def fit_terms(
    conditions: Conditions,
    power_mw: Floats,
    terms: Sequence[Term],
    layout: Layout | None = None,
    point_mw: float | None = None,
) -> Fit:
    """Fit on the periods in which `power_mw` and the terms' inputs are known."""
    rows = known_rows(conditions, terms) & ~np.isnan(power_mw)
    layout = layout or layout_of(conditions, rows)
    point_mw = point_mw or effective_capacity_mw(power_mw[rows]) / 100
    problem = Problem(Design(conditions, terms, layout, rows))
    target = power_mw / point_mw
    moments = problem.design.moments(target[:, None])
    coefficients = problem.solve(moments)[0, :, 0]
    return Fit(conditions, tuple(terms), layout, problem, point_mw, target, moments, coefficients)
