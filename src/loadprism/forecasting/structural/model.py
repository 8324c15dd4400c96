"""A fitted site: power as a function of calendar and weather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from loadprism.convex.columns import Component
from loadprism.forecasting.structural.terms import Inputs, Term
from loadprism.network.arrays import Floats
from loadprism.physics.array import Array

COMPONENTS: tuple[Component, ...] = ("base", "heating", "cooling", "pv", "wind")


@dataclass(frozen=True)
class Model:
    """Coefficients in MW. Power is import positive, so generation is negative."""

    terms: tuple[Term, ...]
    coefficients: Floats
    """(periods of the local day, terms)"""
    capacities: Floats
    special_days_mw: Mapping[str, Floats]
    """What each named day has added to the terms, by period of the day."""

    def parts(self, inputs: Inputs) -> list[Array]:
        """The power of each of `COMPONENTS`, with any leading axes that the weather has."""
        parts = dict.fromkeys(COMPONENTS, np.zeros(len(inputs.slot)))
        parts["base"] = self._special_mw(inputs)
        for term, by_slot in zip(self.terms, self.coefficients.T, strict=True):
            parts[term.component] = parts[term.component] + by_slot[inputs.slot] * term.column(
                inputs
            )
        return list(parts.values())

    def parts_of_columns(self, inputs: Inputs, columns: Floats) -> Floats:
        """The same as (components, periods), where the columns are already at hand."""
        belongs = np.array([[t.component == c for t in self.terms] for c in COMPONENTS], float)
        parts = belongs @ (columns * self.coefficients[inputs.slot]).T
        parts[0] += self._special_mw(inputs)
        return np.asarray(parts)

    def _special_mw(self, inputs: Inputs) -> Floats:
        calendar, none = inputs.conditions.calendar, np.zeros(len(self.coefficients))
        table = [self.special_days_mw.get(name, none) for name in calendar.special_names]
        return np.asarray(np.array([*table, none])[calendar.special_day, inputs.slot])


def columns_of(terms: Sequence[Term], inputs: Inputs) -> Floats:
    """(periods, terms)"""
    return np.array([term.column(inputs) for term in terms], np.float64).T.copy()
