"""The forecaster's fit: power as a function of calendar and weather."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadprism.devices import DEVICES, net_of, part_styles
from loadprism.network.arrays import Floats
from loadprism.physics.array import Array
from loadprism.prepare.conditions import Conditions


class Flows(NamedTuple):
    """Net power, and what of it the devices draw and generate. In MW."""

    net: Floats
    drawn: Floats
    generated: Floats

    @classmethod
    def of(cls, parts: Mapping[str, Floats]) -> "Flows":
        none = np.zeros_like(parts["base"])
        drawn, generated = (
            sum((parts[d.name] for d in DEVICES if d.sign == sign and d.name in parts), none)
            for sign in (1, -1)
        )
        return cls(net_of(parts), drawn, generated)


@dataclass(frozen=True)
class SmoothModel:
    """Coefficients in MW."""

    components: Sequence[str]
    """Of each term."""
    coefficients: Floats
    """(periods of the local day, terms)"""
    special_days_mw: Mapping[str, Floats]
    """What each named day has added to the terms, by period of the day."""

    def parts(self, span: Conditions, columns: Iterable[Array]) -> dict[str, Floats]:
        """The base and each device, with the columns' leading axes. Generation is positive."""
        none, styles = np.zeros(len(self.coefficients)), part_styles()
        table = [self.special_days_mw.get(name, none) for name in span.calendar.special_names]
        parts = {"base": np.array([*table, none])[span.calendar.special_day, span.slot]}
        sizes = self.coefficients.T.take(span.slot, axis=1)
        for name, size, column in zip(self.components, sizes, columns, strict=True):
            parts[name] = parts.get(name, 0.0) + size * column
        return {name: styles[name].sign * part for name, part in parts.items()}
