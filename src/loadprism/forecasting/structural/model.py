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
    def of(cls, parts: Mapping[str, Floats]) -> Flows:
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
    coefficients: np.ndarray
    """(periods of the local day, terms)"""
    special_days_mw: Mapping[str, np.ndarray]
    """What each named day has added to the terms, by period of the day."""

    def parts(self, span: Conditions, columns: Iterable[Array]) -> dict[str, Floats]:
        """The base and each device, with the columns' leading axes. Generation is positive."""
        parts = {"base": self.special_mw(span, slice(None))}
        sizes = self.coefficients.T.take(span.slot, axis=1)
        for name, size, column in zip(self.components, sizes, columns, strict=True):
            parts[name] = parts.get(name, 0.0) + size * column
        return _signed(parts)

    def special_mw(self, span: Conditions, periods: slice) -> Floats:
        none = np.zeros(len(self.coefficients))
        table = [self.special_days_mw.get(name, none) for name in span.calendar.special_names]
        return np.asarray(
            np.array([*table, none])[span.calendar.special_day[periods], span.slot[periods]]
        )


class DailyColumns:
    """A span's columns by period of the day, so that many models can be run on them cheaply."""

    def __init__(self, span: Conditions, columns: Sequence[Array]) -> None:
        self._span, self.day = span, span.calendar.day - span.calendar.day.min()
        days, per_day = int(self.day.max()) + 1, span.grid.per_day
        # The hour that autumn repeats has one place, which its second time takes.
        source = np.zeros((per_day, days), np.int64)
        source[span.slot, self.day] = np.arange(span.grid.size)
        self.table = np.array(columns, np.float32).T.take(source, axis=0)
        """(periods of the day, days, terms)"""

    def parts(
        self, model: SmoothModel, start: int = 0, stop: int | None = None
    ) -> dict[str, Floats]:
        """As `SmoothModel.parts`, over some of the span."""
        periods, day = slice(start, stop), self.day[start:stop]
        names = list(dict.fromkeys(model.components))
        sizes = model.coefficients[..., None] * np.equal.outer(model.components, names)
        by_day = self.table[:, day.min() : day.max() + 1] @ sizes
        parts = dict(zip(names, by_day[self._span.slot[periods], day - day.min()].T, strict=True))
        return _signed(parts | {"base": parts["base"] + model.special_mw(self._span, periods)})


def _signed(parts: Mapping[str, Floats]) -> dict[str, Floats]:
    styles = part_styles()
    return {name: styles[name].sign * part for name, part in parts.items()}
