"""Penalised least squares in which each coefficient is a smooth function of the time of day.

With G_p and b_p the Gram block and moments of the day's period p, the problem is

    minimise  Σ_p (θ_p'G_pθ_p − 2θ_p'b_p) + Σ_p d_p'R d_p + Σ_p (d_p − d_p+1)'S(d_p − d_p+1)
    where     θ_p = d_p + c,  and the capacities c ≥ 0 are zero for terms that have none.

Only neighbouring periods are coupled, so one banded Cholesky factorisation eliminates every d_p.
That leaves a few bounded unknowns for the convex model's non-negative solver.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from loadprism.convex.nonnegative import nonnegative
from loadprism.devices.device import Penalty
from loadprism.network.arrays import Floats

_CAPACITY_RIDGE = 1.0


class SmoothProblem:
    """The penalties of some terms, on a day of `periods`."""

    def __init__(self, terms: Sequence[Penalty], periods: int) -> None:
        count = len(terms)
        self._bounded = np.flatnonzero([term.has_capacity for term in terms])
        smoothness = np.array([term.smoothness for term in terms]) * (periods / 48) ** 2
        self._penalty = np.zeros((periods, count, count + 1))
        self._penalty[..., 0] = [term.ridge for term in terms]
        self._penalty[1:, :, 0] += smoothness
        self._penalty[:-1, :, 0] += smoothness
        self._penalty[:-1, :, count] = -smoothness
        column, below = np.indices((count, count + 1))
        self._in_block = column + below < count
        self._entry = np.where(self._in_block, column * (count + 2) + below, 0)

    def solve(self, grams: Floats) -> Floats:
        """Coefficients, as (periods, terms).

        `grams` is [X y]'[X y] for each period of the day.
        """
        periods, count, _ = self._penalty.shape
        band = grams.reshape(periods, -1).take(self._entry, axis=1) * self._in_block + self._penalty
        wanted = np.append(self._bounded, count)
        right = grams[:, :count, wanted].reshape(periods * count, -1)
        lower = cholesky_banded(
            band.reshape(-1, count + 1).T, overwrite_ab=True, lower=True, check_finite=False
        )
        halfway = dtbtrs(lower, right, uplo="L")[0]
        capacities = np.zeros(count)
        if len(self._bounded):
            left = grams[:, wanted[:, None], wanted].sum(axis=0) - halfway.T @ halfway
            matrix = left[:-1, :-1] + _CAPACITY_RIDGE * np.eye(len(self._bounded))
            fitted = nonnegative(matrix[None], left[None, :-1, -1:])
            capacities[self._bounded] = fitted[0, :, 0]
        unexplained = halfway[:, -1:] - halfway[:, :-1] @ capacities[self._bounded, None]
        deviations = dtbtrs(lower, unexplained, uplo="L", trans="T")[0]
        return np.asarray(deviations.reshape(periods, count) + capacities)
