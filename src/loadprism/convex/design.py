"""The design matrix, month by month and band by band, and its Gram blocks.

A month of one band touches a few dozen of the model's hundreds of columns, so only those are
stored. A resample of months is then a count-weighted sum of small Gram blocks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from loadprism.devices.columns import Columns, Term
from loadprism.devices.layout import Layout
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import distinct


@dataclass(frozen=True)
class BandGrams:
    """One band's blocks. Indices are into the coefficients; -1 marks an unused place."""

    where: Ints
    """(months, width): the columns that each month touches."""
    gram: Floats
    """(months, width, width)"""
    cells: Ints
    """The partitioning term's columns in this band."""
    cell_counts: Floats
    """(months, cells): the diagonal block."""
    cross: Floats
    """(months, cells, width)"""


@dataclass(frozen=True)
class _BandRows:
    """One band's training rows, in time order."""

    periods: Ints
    months: tuple[slice, ...]
    values: Floats
    """(rows, width)"""
    where: Ints
    cells: Ints
    indicator: sparse.csc_array
    """(months × cells, rows)"""

    def by_cell(self) -> Floats:
        """(months, cells, width): the values' sums. A column at a time, they need no copy."""
        sums = np.array([self.indicator @ column for column in self.values.T]).T
        return sums.reshape(len(self.months), len(self.cells), self.values.shape[1])


class Design:
    """The columns of a list of terms on the training rows."""

    def __init__(
        self, conditions: Conditions, terms: Sequence[Term], layout: Layout, rows: Mask
    ) -> None:
        columns = [term.columns(conditions, layout) for term in terms]
        band, bands = layout.bands.of(conditions.calendar), len(layout.bands)
        self.conditions, month = conditions, conditions.calendar.month
        self.columns = {term.name: term for term in columns}
        self.band, self.bands, self.rows = band, bands, rows
        self.months = distinct(month[rows])
        """The months that have rows, counted from January 1970."""
        edges = np.cumsum([0, *(term.size(bands) for term in columns)]).tolist()
        self.slices = {
            name: slice(*e) for name, e in zip(self.columns, pairwise(edges), strict=True)
        }
        self.size: int = edges[-1]
        self._bands = [self._band_rows(b, month) for b in range(bands)]

    def _band_rows(self, band: int, month: Ints) -> _BandRows:
        periods = np.flatnonzero(self.rows & (self.band == band))
        edges = [*np.searchsorted(month[periods], self.months), len(periods)]
        months = len(self.months)
        of_row = np.repeat(np.arange(months), np.diff(edges))
        cells = np.empty(0, np.int64)
        indicator = sparse.csc_array((0, len(periods)))
        blocks, places = [np.empty((0, len(periods)))], [np.empty((months, 0), np.int64)]
        for term in self.columns.values():
            offset = self.slices[term.name].start + band * term.count * term.per_band
            if term.partitions and term.first is not None:
                seen = np.bincount(term.first[periods], minlength=term.count) > 0
                cells = offset + np.flatnonzero(seen)
                row = of_row * len(cells) + (np.cumsum(seen) - 1)[term.first[periods]]
                indicator = sparse.csc_array(
                    (np.ones(len(periods)), row, np.arange(len(periods) + 1)),
                    (months * len(cells), len(periods)),
                )
            else:
                block, touched = _compact(term, periods, of_row, months)
                blocks.append(block)
                places.append(np.where(touched < 0, -1, offset + touched))
        spans = tuple(slice(*pair) for pair in pairwise(edges))
        return _BandRows(periods, spans, np.vstack(blocks).T, np.hstack(places), cells, indicator)

    @cached_property
    def grams(self) -> tuple[BandGrams, ...]:
        """X'X for each band and month, computed once for all the problems on this design."""
        months = len(self.months)
        return tuple(
            BandGrams(
                where=b.where,
                gram=np.stack([b.values[rows].T @ b.values[rows] for rows in b.months]),
                cells=b.cells,
                cell_counts=b.indicator.sum(axis=1).reshape(months, len(b.cells)),
                cross=b.by_cell(),
            )
            for b in self._bands
        )

    def moments(self, targets: Floats) -> Floats:
        """X'y for each month: (months, coefficients, targets) from (periods, targets)."""
        months, count = len(self.months), targets.shape[1]
        moments = np.zeros((months, self.size + 1, count))
        for b in self._bands:
            y = targets[b.periods]
            moments[:, b.cells] = (b.indicator @ y).reshape(months, len(b.cells), count)
            products = np.stack([b.values[rows].T @ y[rows] for rows in b.months])
            moments[np.arange(months)[:, None], b.where] += products
        return moments[:, :-1]

    def total_gram(self) -> Floats:
        """X'X over all rows, as one dense matrix."""
        total = np.zeros((self.size + 1, self.size + 1))
        for b in self.grams:
            np.add.at(total, (b.where[:, :, None], b.where[:, None, :]), b.gram)
            np.add.at(total, (b.cells[None, :, None], b.where[:, None, :]), b.cross)
            total[:, b.cells] = total[b.cells].T
            total[b.cells, b.cells] = b.cell_counts.sum(axis=0)
        return total[:-1, :-1]

    def information(self, name: str) -> Floats:
        """(months, coefficients): the sum of squares of each of a term's columns."""
        squares = np.zeros((len(self.months), self.size + 1))
        for b in self.grams:
            squares[np.arange(len(self.months))[:, None], b.where] += b.gram.diagonal(0, 1, 2)
        return squares[:, self.slices[name]]

    def times(self, coefficients: Floats, names: Sequence[str] | None = None) -> Floats:
        """The power of the named terms (all, by default) in every period, training row or not."""
        power = np.zeros((len(self.band), *coefficients.shape[1:]))
        for name in self.columns if names is None else names:
            power += self.columns[name].times(coefficients[self.slices[name]], self.band)
        return power

    @cached_property
    def quantities(self) -> Mapping[str, Floats]:
        """Each reported quantity, as weights on all the coefficients."""
        return self._joined({name: term.quantities for name, term in self.columns.items()})

    @cached_property
    def changes_s(self) -> Mapping[str, list[int]]:
        """By generator: the instants at which its size changes."""
        found: dict[str, list[int]] = {}
        for term in self.columns.values():
            if term.sizes:
                found[term.device] = sorted({*found.get(term.device, ()), *term.sizes.changes_s})
        return found

    @cached_property
    def figures(self) -> Mapping[str, Floats]:
        """The quantities, auxiliary figures and each generator's size, a row for each span."""
        by_term = {name: {**t.quantities, **t.auxiliary} for name, t in self.columns.items()}
        for name, term in self.columns.items():
            if term.sizes:
                starts_s = [-np.inf, *self.changes_s[term.device]]
                span = np.searchsorted(term.sizes.changes_s, starts_s, side="right")
                by_term[name][term.device] = term.sizes.weights[span]
        return self._joined(by_term)

    def _joined(self, by_term: Mapping[str, Mapping[str, Floats]]) -> dict[str, Floats]:
        joined: dict[str, Floats] = {}
        for term, figures in by_term.items():
            for name, weights in figures.items():
                whole = joined.setdefault(name, np.zeros((*weights.shape[:-1], self.size)))
                whole[..., self.slices[term]] = weights
        return joined


def _compact(term: Columns, periods: Ints, month: Ints, months: int) -> tuple[Floats, Ints]:
    """A term's values, by row, in just the columns that each month touches; and which those are."""
    values = term.values.T.take(periods, axis=1)
    if term.first is None or len(values) == term.count:
        return values, np.tile(np.arange(term.count), (months, 1))
    row = np.flatnonzero(values.any(axis=0))
    place = month[row] * term.count + term.first[periods[row]]
    touched = np.zeros((months, term.count), bool)
    for entry in range(len(values)):
        touched.ravel()[entry:][place] = True
    rank = np.cumsum(touched, axis=1) - 1
    width, block = rank.max() + 1, values
    if width != len(values):
        block, place = np.zeros((width, len(periods))), rank.ravel()[place] * len(periods) + row
        for entry, column in enumerate(values):
            block[entry:].ravel()[place] = column[row]
    where = np.full((months, width), -1)
    where[touched.nonzero()[0], rank[touched]] = touched.nonzero()[1]
    return block, where
