"""The small bounded problem that is left once each band's free columns are eliminated."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from loadprism.convex.nonnegative import nonnegative
from loadprism.devices.columns import Columns
from loadprism.network.arrays import Floats, Ints


class Reduced:
    """The remaining coefficients, ordered as unbounded, bounded, pinned."""

    def __init__(self, terms: Sequence[tuple[Columns, Ints]]) -> None:
        fitted = [(term, index) for term, index in terms if term.pinned is None]
        unbounded = [index for term, index in fitted if term.cone is None]
        bounded = [(term.cone, index) for term, index in fitted if term.cone is not None]
        pinned = [(term.pinned, index) for term, index in terms if term.pinned is not None]
        self.index: Ints = np.concatenate(
            [np.empty(0, np.int64), *unbounded, *(index for _, index in bounded + pinned)]
        )
        self._unbounded = sum(map(len, unbounded))
        cones = [np.kron(np.eye(len(index) // len(cone)), cone) for cone, index in bounded]
        self._basis = block_diag(np.eye(self._unbounded), *cones)
        self._pins = [values.reshape(len(index), -1) for values, index in pinned]

    def place(self, coefficients: Ints) -> Ints:
        """Where coefficients of the whole model stand in this problem."""
        order = np.argsort(self.index)
        return order[np.searchsorted(self.index[order], coefficients)]

    def solve(self, matrix: Floats, right: Floats) -> Floats:
        """Minimise θ'Hθ − 2θ'g for each resample's H and each of its targets' g."""
        n, u = len(self._basis), self._unbounded
        solution = np.zeros_like(right)
        if self._pins:
            solution[:, n:] = np.vstack(
                [np.broadcast_to(pins, (len(pins), right.shape[2])) for pins in self._pins]
            )
            right = right - matrix @ solution
        # With H = R'R and R'z = g this is ‖Rθ − z‖². R is upper triangular, so the unbounded
        # unknowns can zero their own rows whatever the bounded ones are.
        lower = np.linalg.cholesky(self._basis.T @ matrix[:, :n, :n] @ self._basis)
        z = np.linalg.solve(lower, self._basis.T @ right[:, :n])
        upper = lower.transpose(0, 2, 1)
        unknown = np.zeros_like(z)
        if n > u:
            bounded = lower[:, u:, u:]
            unknown[:, u:] = nonnegative(bounded @ upper[:, u:, u:], bounded @ z[:, u:])
        unknown[:, :u] = np.linalg.solve(upper[:, :u, :u], z[:, :u] - upper[:, :u] @ unknown)
        solution[:, :n] = self._basis @ unknown
        return solution
