"""Non-negative quadratic programmes, many at once, by block principal pivoting.

Guess which unknowns are above zero, solve for those, and swap every unknown that breaks the
optimality conditions. If that stops helping, swap only one at a time, which cannot cycle (Júdice
and Pires, 1994). Resamples share most of their active bounds, so a warm start needs about two
solves. That is three times as fast as SciPy's `nnls`, which in 1.17 also misses the optimum of a
few in a hundred of these problems.
"""

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask

_CHUNK = 256  # problems whose matrices fit in the processor's cache together
_BLOCK_TRIES = 3
_ROUNDING = 1e-12
_MOST_SWAPS = 10_000


def nonnegative(matrix: Floats, right: Floats) -> Floats:
    """Minimise x'Hx − 2x'g over x ≥ 0, for each resample's positive definite H and each g.

    `matrix` is (resamples, n, n). `right` and the result are (resamples, n, targets).
    """
    matrix, pulls = np.ascontiguousarray(matrix), right.transpose(0, 2, 1)
    solution = np.ones(pulls.shape)
    for resamples in (slice(1), slice(1, None))[: len(matrix)]:
        # Targets with as many free unknowns go together, so that their systems need no padding.
        free, own = solution[0] > 0, matrix[resamples]
        order, size = np.argsort(free.sum(axis=1), kind="stable"), max(_CHUNK // len(own), 1)
        for targets in np.split(order, range(size, len(order), size)):
            solution[resamples, targets] = _pivot(own, pulls[resamples, targets], free[targets])
    return solution.transpose(0, 2, 1)


def _pivot(matrix: Floats, right: Floats, guess: Mask) -> Floats:
    """`right` and the result are (resamples, targets, n), and `guess` is (targets, n)."""
    resamples, targets, n = right.shape
    pulls, free = right.reshape(-1, n), np.tile(guess, (resamples, 1))
    solution, unsolved = np.empty(pulls.shape), np.arange(len(pulls))
    fewest, tries = np.full(len(pulls), n + 1), np.zeros(len(pulls), np.int64)
    for _ in range(_MOST_SWAPS):
        pull = pulls[unsolved]
        solution[unsolved] = found = _on_free(matrix, unsolved // targets, pull, free)
        multiplier = (solution.reshape(right.shape) @ matrix.mT).reshape(-1, n)[unsolved] - pull
        found = np.where(free, found, multiplier)
        wrong = found < np.where(free, 0, -_ROUNDING * np.abs(pull).max(axis=1, keepdims=True))
        wrongs = wrong.sum(axis=1)
        if not wrongs.any():
            return solution.reshape(right.shape)
        tries = np.where(wrongs < fewest, 0, tries + 1)
        only_first = wrong & (wrong.cumsum(axis=1) == 1)
        free = free ^ np.where(tries[:, None] > _BLOCK_TRIES, only_first, wrong)
        state: tuple[np.ndarray, ...] = (unsolved, free, np.minimum(fewest, wrongs), tries)
        unsolved, free, fewest, tries = (values[wrongs > 0] for values in state)
    raise np.linalg.LinAlgError("The bounded fit did not converge.")


def _on_free(matrix: Floats, resample: Ints, pulls: Floats, free: Mask) -> Floats:
    """With the other unknowns at zero. About half are, so leaving them out is far quicker."""
    n, size = free.shape[1], free.sum(axis=1).max()
    order = np.argsort(~free, axis=1, kind="stable")[:, :size]
    rows = np.arange(len(order))[:, None]
    is_free = free[rows, order]
    system = matrix.take((n * (n * resample[:, None] + order))[:, :, None] + order[:, None, :])
    system[~is_free] = 0
    system.reshape(len(system), -1)[:, :: size + 1] += ~is_free
    solution = np.zeros_like(pulls)
    solved = np.linalg.solve(system, (pulls[rows, order] * is_free)[:, :, None])
    solution[rows, order] = solved[:, :, 0] * is_free
    return solution
