"""Penalised least squares with sign bounds, for many resamples and targets at once.

With month weights w, the problem is

    minimise  θ'(Σ w_m G_m + P)θ − 2 θ'(Σ w_m b_m + Pθ₀)   with some terms in their cones.

Columns of different bands share no rows, so the matrix is block-arrow. In each band the diagonal
profile block is eliminated by division, and the other unbounded columns by one Cholesky
factorisation. What remains is a few dozen bounded or shared unknowns, solved exactly by
non-negative least squares. All targets of one resample share its factorisations.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from loadprism.convex.design import BandGrams, Design
from loadprism.convex.reduced import Reduced
from loadprism.devices.columns import Columns
from loadprism.network.arrays import Floats, Ints


@dataclass(frozen=True)
class _Arrow:
    """The sums over bands that are left after elimination; the first axis is the resample."""

    matrix: Floats
    right: Floats
    offset: Floats
    """The selected quantities when the remaining unknowns are zero."""
    slope: Floats
    """The selected quantities' change with the remaining unknowns."""


class Problem:
    """A model on a design's Gram blocks.

    `columns` may be a subset of the design's, with other penalties, bounds or pins. Coefficients
    are always laid out as the design's, with zeros for the terms left out.
    """

    def __init__(self, design: Design, columns: Iterable[Columns] | None = None) -> None:
        self.design = design
        self.columns: Mapping[str, Columns] = (
            design.columns if columns is None else {term.name: term for term in columns}
        )
        self.ridge, self.prior = np.zeros((2, design.size))
        self.roughness = np.zeros((design.size, design.size))
        self._free: list[list[int]] = [[] for _ in range(design.bands)]
        self._kept: list[list[int]] = [[] for _ in range(design.bands)]
        self._cells: list[int] = []
        remaining: list[tuple[Columns, Ints]] = []
        for term in self.columns.values():
            span = design.slices[term.name]
            self.ridge[span], self.prior[span] = term.ridge, term.prior
            index = np.arange(span.start, span.stop)
            by_band = index.reshape(-1, term.count)
            if term.roughness is not None:
                self.roughness[by_band[:, :, None], by_band[:, None, :]] = term.roughness
            if term.partitions:
                self._cells = index.tolist()
                continue
            is_free = term.per_band and term.cone is None and term.pinned is None
            for band, columns_of in enumerate(self._free if is_free else self._kept):
                columns_of += by_band[band * term.per_band].tolist()
            if not is_free:
                remaining.append((term, index))
        self._reduced = Reduced(remaining)

    @property
    def penalty(self) -> Floats:
        """P, as one dense matrix."""
        return self.roughness + np.diag(self.ridge)

    def solve(
        self, moments: Floats, counts: Floats | None = None, select: Floats | None = None
    ) -> Floats:
        """`select` times the coefficients, as (resamples, quantities, targets).

        `moments` is `Design.moments`. `counts` is (resamples, months) and by default takes each
        month once. `select` is (quantities, coefficients) and by default the identity.
        """
        counts = np.ones((1, len(moments))) if counts is None else np.asarray(counts, np.float64)
        select = np.eye(self.design.size) if select is None else select
        kept = self._reduced.index
        resamples, targets = len(counts), moments.shape[2]
        pull = (self.ridge * self.prior)[:, None]
        penalty = self.roughness[np.ix_(kept, kept)] + np.diag(self.ridge[kept])
        unseen = np.setdiff1d(self._cells, np.concatenate([b.cells for b in self.design.grams]))
        unseen = unseen.astype(np.int64)
        arrow = _Arrow(
            matrix=np.tile(penalty, (resamples, 1, 1)),
            right=np.tensordot(counts, moments[:, kept], 1) + pull[kept],
            offset=np.tile(
                (select[:, unseen] @ self.prior[unseen])[:, None], (resamples, 1, targets)
            ),
            slope=np.tile(select[:, kept], (resamples, 1, 1)),
        )
        for band, grams in enumerate(self.design.grams):
            self._eliminate(band, grams, moments, counts, select, arrow)
        return np.asarray(
            arrow.offset + arrow.slope @ self._reduced.solve(arrow.matrix, arrow.right)
        )

    def _eliminate(
        self,
        band: int,
        grams: BandGrams,
        moments: Floats,
        counts: Floats,
        select: Floats,
        arrow: _Arrow,
    ) -> None:
        """Add one band's Schur complement to `arrow`, for every resample."""
        cells = grams.cells if self._cells else grams.cells[:0]
        free, kept = np.array(self._free[band], np.int64), np.array(self._kept[band], np.int64)
        c, f, k = len(cells), len(free), len(kept)
        entries, sums = self._summed(grams, cells, free, kept, counts)
        own = np.concatenate([cells, free])
        right = np.tensordot(counts, moments[:, own], 1) + (self.ridge * self.prior)[own, None]
        root = (counts @ grams.cell_counts[:, :c] + self.ridge[cells])[:, :, None] ** -0.5
        right[:, :c] *= root
        selects_own = select[:, own].any()

        schur, change = np.empty((len(counts), k, k)), np.empty((len(counts), k, right.shape[2]))
        place = self._reduced.place(kept)
        flat = np.zeros((c + f + k) * (f + k) + 1)
        matrix = flat[:-1].reshape(c + f + k, f + k)
        for r in range(len(counts)):
            flat[entries] = sums[r]
            cross = matrix[:c] * root[r]
            rest = matrix[c:] - cross.T @ cross
            taken = cross.T @ right[r, :c]
            b = right[r, c:] - taken[:f]
            factor, response = _factorise(rest[:f, :f], rest[:f, f:])
            schur[r] = rest[f:, f:] - rest[f:, :f] @ response
            change[r] = taken[f:] + response.T @ b
            if selects_own:
                on_cells = select[:, cells] * root[r, :, 0]
                through_cells = on_cells @ cross
                on_free = select[:, free] - through_cells[:, :f]
                alone = lapack.dpotrs(factor, b, lower=True)[0] if f else b
                arrow.offset[r] += on_cells @ right[r, :c] + on_free @ alone
                arrow.slope[r][:, place] -= through_cells[:, f:] + on_free @ response
        arrow.matrix[:, place[:, None], place] += schur
        arrow.right[:, place] -= change

    def _summed(
        self, grams: BandGrams, cells: Ints, free: Ints, kept: Ints, counts: Floats
    ) -> tuple[Ints | slice, Floats]:
        """Where a band's matrix is not zero, and its values there in each resample.

        The matrix has rows for cells, free and kept columns, and columns for the last two. It is
        flattened, with one more place at the end for whatever this problem leaves out.
        """
        c, f, q = len(cells), len(free), len(free) + len(kept)
        spare = (c + q) * q
        position = np.full(self.design.size + 1, spare)
        position[np.concatenate([free, kept])] = np.arange(q)
        column = position[grams.where]
        row = np.hstack([np.tile(np.arange(c), (len(column), 1)), c + column])
        places = np.minimum(row[:, :, None] * q + column[:, None, :], spare)

        penalty = np.zeros(spare + 1)
        on_free = self.roughness[np.ix_(free, free)] + np.diag(self.ridge[free])
        penalty[:-1].reshape(c + q, q)[c : c + f, :f] = on_free
        values = np.concatenate([grams.cross[:, :c], grams.gram], axis=1)
        if len(counts) == 1:  # one sum does not repay lining the months up for a matrix product
            weighted = (values * counts[0, :, None, None]).ravel()
            return slice(None), penalty + np.bincount(places.ravel(), weighted, spare + 1)[None]
        used = penalty != 0
        used[places] = True
        entries = np.flatnonzero(used)
        by_month = np.zeros((len(places) + 1, len(entries)))
        slots = (np.cumsum(used) - 1)[places] + len(entries) * np.arange(len(places))[:, None, None]
        by_month.ravel()[slots] = values
        by_month[-1] = penalty[entries]
        return entries, np.column_stack([counts, np.ones(len(counts))]) @ by_month


def _factorise(matrix: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The Cholesky factor of `matrix`, and the solution for `right`."""
    if not right.size:
        return np.asarray(np.linalg.cholesky(matrix), np.float64), right
    factor, solution, failed = lapack.dposv(matrix.T, right, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The penalised Gram matrix is not positive definite.")
    return factor, solution
