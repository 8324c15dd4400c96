"""How much of the model's correction to apply."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S
from loadprism.neural.correction import Correction, pinball
from loadprism.neural.examples import Examples
from loadprism.neural.nodes import Air
from loadprism.neural.places import UNSEEN
from loadprism.neural.rows import Rows

_BAND_EDGES_DAYS, _BAND_MIDDLES_DAYS = (1, 7), (0.5, 3.5, 10.0)
_LARGEST_SHARE = 1.5
"""Training restrains the correction, so a steady pattern can earn more than all of it."""
_SHARES = np.linspace(0, _LARGEST_SHARE, 11)
_CAUTION = 0.5
"""In standard errors."""
_ROUNDING = 1e-5
"""Of the score, in single precision. A correction that gains no more than this earns no share."""
_ENOUGH_WEEKS = 12
_FAMILIAR_LEVELS = (0.01, 0.99)
_FADING_C = 3.0
_UNSEEN_SHARE = 0.5
"""Validation says nothing of sites outside the training set."""

_Share: TypeAlias = Annotated[float, Field(ge=0, le=_LARGEST_SHARE)]


class Shrinkage(BaseModel):
    """Shares for the first day, the rest of the first week, and the second week."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shift: tuple[_Share, _Share, _Share]
    stretch: tuple[_Share, _Share, _Share]
    familiar_c: tuple[FiniteFloat, FiniteFloat]
    """The temperatures that training met. The correction fades beyond them."""

    def applied(self, correction: Correction, rows: Rows, lead_days: Floats) -> Correction:
        air_c = Air(*rows.air.T).temperature_c
        share = np.exp(-np.abs(air_c - air_c.clip(*self.familiar_c)) / _FADING_C)
        share *= np.where(rows.identity == UNSEEN, _UNSEEN_SHARE, 1.0)
        by_lead = (np.interp(lead_days, _BAND_MIDDLES_DAYS, s) for s in (self.shift, self.stretch))
        return correction.scaled(*(share * each for each in by_lead))

    def within(self, limit: "Shrinkage") -> "Shrinkage":
        shift, stretch = np.minimum([self.shift, self.stretch], [limit.shift, limit.stretch])
        return Shrinkage(shift=shift.tolist(), stretch=stretch.tolist(), familiar_c=self.familiar_c)


def validated_shrinkage(correction: Correction, later: Examples, learned: Rows) -> Shrinkage:
    """The shares that did best on the later examples, which were kept out of training.

    A share must lower the score by more than `_CAUTION` standard errors. Errors persist for days
    and across sites, so the evidence is counted in weeks, and a few weeks earn only part of it.
    """
    outcomes, bands = later.outcomes, len(_BAND_MIDDLES_DAYS)
    band = np.digitize(outcomes.lead_days, _BAND_EDGES_DAYS)
    week = np.unique(outcomes.period_s // (7 * DAY_S), return_inverse=True)[1]
    weeks = week.max() + 1

    def totals(shift: Floats, stretch: Floats) -> Floats:
        offsets = correction.scaled(shift[band], stretch[band]).offsets(later.rows.offsets)
        scores = outcomes.points * pinball(offsets, outcomes.target)
        return np.asarray(np.bincount(band * weeks + week, scores, bands * weeks), np.float64)

    def best(trials: list[Floats]) -> Floats:
        change = np.array(trials) - trials[0] * (1 - _ROUNDING * _SHARES[:, None])
        change = change.reshape(-1, bands, weeks)
        standard_error = change.std(axis=2) * np.sqrt(weeks)
        return np.asarray(_SHARES[(change.sum(axis=2) + _CAUTION * standard_error).argmin(axis=0)])

    shift = best([totals(np.full(bands, share), np.zeros(bands)) for share in _SHARES])
    stretch = best([totals(shift, np.full(bands, share)) for share in _SHARES])
    shift, stretch = (np.array([shift, stretch]) * min(weeks / _ENOUGH_WEEKS, 1)).round(2)
    familiar_c = np.quantile(Air(*learned.air.T).temperature_c, _FAMILIAR_LEVELS).round(1)
    return Shrinkage(shift=shift.tolist(), stretch=stretch.tolist(), familiar_c=familiar_c.tolist())
