"""Variances of the penalised fit under independent noise. Never for a card: real noise is not."""

from dataclasses import dataclass

import numpy as np

from loadprism.convex.solver import Problem
from loadprism.network.arrays import Floats, Ints


@dataclass(frozen=True)
class Posterior:
    """Dense matrices over the coefficients that a problem fits, ignoring its bounds."""

    index: Ints
    """Which of the design's coefficients these are."""
    gram: Floats
    """G"""
    inverse: Floats
    """The inverse of A = G + penalty."""
    rows: int

    @property
    def degrees_of_freedom(self) -> float:
        return float(np.sum(self.inverse * self.gram))

    def noise_variance(self, squared_residuals: Floats) -> Floats:
        """s², from the residual sum of squares."""
        return squared_residuals / (self.rows - self.degrees_of_freedom)

    def variance(self, select: Floats) -> Floats:
        """v'A⁻¹v for each row of `select`, per unit of s²."""
        v = select[:, self.index]
        return np.asarray(np.sum(v @ self.inverse * v, axis=1))

    def sandwich(self, select: Floats) -> Floats:
        """v'A⁻¹GA⁻¹v for each row of `select`, per unit of s²."""
        u = select[:, self.index] @ self.inverse
        return np.asarray(np.sum(u @ self.gram * u, axis=1))


def posterior_of(problem: Problem) -> Posterior:
    design = problem.design
    spans = [design.slices[t.name] for t in problem.columns.values() if t.pinned is None]
    index = np.concatenate([np.arange(span.start, span.stop) for span in spans])
    block = np.ix_(index, index)
    gram = design.total_gram()[block]
    inverse = np.linalg.inv(gram + problem.penalty[block])
    return Posterior(index, gram, inverse, int(design.rows.sum()))
