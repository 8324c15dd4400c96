"""What the model changes in a structural forecast, and what that is worth."""

from typing import NamedTuple

import numpy as np

from loadprism.forecasting.protocol import LEVELS, MEDIAN
from loadprism.neural.examples import Examples
from loadprism.physics.array import Array, namespace

_GAPS = np.arange(len(LEVELS) - 1)[:, None]
_LEVEL = np.arange(len(LEVELS))
_SUMS = ((_GAPS < _LEVEL) * 1.0 - (_GAPS < MEDIAN)).astype(np.float32)
"""(gaps, levels): turns the gaps between quantiles into their offsets from the median."""


class Correction(NamedTuple):
    """In the row's unit of power."""

    shift: Array
    stretch: Array
    """The log of the factor on each gap between quantiles, which therefore stay ordered."""
    devices: Array
    """The part of the shift that each device accounts for."""

    def offsets(self, structural: Array) -> Array:
        """The corrected quantiles less the structural median."""
        xp = namespace(*self)
        return self.shift[:, None] + xp.diff(structural, axis=1) * xp.exp(self.stretch) @ _SUMS

    def scaled(self, shift: Array, stretch: Array) -> "Correction":
        """With these shares, one for each row, of the shift and of the stretch."""
        return self._replace(
            shift=self.shift * shift,
            stretch=self.stretch * stretch[:, None],
            devices=self.devices * shift[:, None],
        )


def pinball(offsets: Array, target: Array) -> Array:
    """Each row's mean pinball loss, doubled as in the score."""
    miss = target[:, None] - offsets
    return 2 * namespace(miss).maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(axis=1)


def relative_score(correction: Correction, examples: Examples) -> float:
    """The score with this correction, as a share of the structural forecaster's."""
    structural, outcomes = examples.rows.offsets, examples.outcomes
    corrected, plain = (
        outcomes.points @ pinball(offsets, outcomes.target)
        for offsets in (correction.offsets(structural), structural)
    )
    return float(corrected / plain)
