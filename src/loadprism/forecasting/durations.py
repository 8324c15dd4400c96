"""How long a network's load transfers last."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from loadprism.network.arrays import Floats

_AGES_DAYS = np.array([0, 1.5, 3, 6, 12, 24, 48, np.inf])
_USUAL_RATES = (0.15, 0.04, 0.03, 0.03, 0.025, 0.02, 0.01)
"""Endings a day, between those ages. An assumption: until a network shows otherwise, a step that
has held for two days is likelier than not to hold for a fortnight more."""
_USUAL_ENDINGS = 2
"""What each usual rate is worth beside a network's own transfers."""


class Spell(NamedTuple):
    days: float
    has_ended: bool


@dataclass(frozen=True)
class Durations:
    rates: tuple[float, ...] = _USUAL_RATES

    @classmethod
    def of(cls, spells: Iterable[Spell]) -> Self:
        days, has_ended = np.array([*spells], float).reshape(-1, 2).T
        endings = np.histogram(days[has_ended > 0], _AGES_DAYS)[0] + _USUAL_ENDINGS
        at_risk_days = _lived(days).sum(axis=0) + np.divide(_USUAL_ENDINGS, _USUAL_RATES)
        return cls(tuple((endings / at_risk_days).tolist()))

    def survival(self, age_days: float, more_days: Floats) -> Floats:
        """The chance that a transfer of this age lasts so much longer."""
        lived = _lived(age_days + more_days) - _lived(np.array([age_days]))
        return np.asarray(np.exp(-lived @ self.rates))


USUAL = Durations()
REPAIRS = Durations((1 / 90,) * len(_USUAL_RATES))
"""Of a generator's lost capacity. An assumption: no data here shows enough of them."""


def _lived(days: Floats) -> Floats:
    """(transfers, ranges of age)"""
    return np.asarray(np.clip(days[:, None] - _AGES_DAYS[:-1], 0, np.diff(_AGES_DAYS)))
