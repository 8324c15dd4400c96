"""Periods that are counted from local midnight, so that a clock-change day has fewer or more."""

from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from itertools import pairwise

import numpy as np

from loadprism.io.tables.numbers import counts, matches
from loadprism.io.tables.table import Batch, Table, words
from loadprism.io.time.columns import TimeColumns
from loadprism.io.time.zones import in_zone, shown
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HOUR_S

NO_PERIOD = -(2**52)
"""Marks the cells of the periods that a short day lacks."""


@dataclass(frozen=True)
class NumberedPeriods:
    """Settlement periods in one column, or a column for each."""

    table: Table
    columns: TimeColumns
    zone: tzinfo

    def starts(self, batch: Batch, days: Ints) -> Ints:
        """UTC seconds, from each row's date."""
        length, first = self._numbering
        dates, index = np.unique(days, return_inverse=True)
        opens, closes = (in_zone(dates + s, self.zone, True)[index, None] for s in (0, DAY_S))
        if self.columns.period:
            number = counts(batch, self.columns.period)[:, None]
            filled = np.ones(number.shape, bool)
        else:
            filled = np.column_stack([matches(batch.text(s), "[1-9]") for s in self.columns.slots])
            number = np.ones(filled.shape).cumsum(axis=1)
        starts = opens + (number - first) * length
        beyond = (starts < opens) | (starts >= closes)
        for at, slot in np.argwhere(beyond & filled)[:1]:
            raise self.table.error(
                f"period {number[at, slot]:g} does not exist on {shown(days[at])[:10]}, which has "
                f"{(closes - opens)[at, 0] // length} periods in {self.zone}. Correct the row, or "
                "check the time zone.",
                batch.rows[at],
            )
        whole = np.where(beyond, NO_PERIOD, starts).astype(np.int64)
        return whole if self.columns.slots else whole[:, 0]

    @cached_property
    def _numbering(self) -> tuple[int, int]:
        """The seconds in a period, from how many make a day, and the first one's number."""
        count, first = float(len(self.columns.slots)), 1
        if period := self.columns.period:
            counted = counts(self.table.head, period)
            count, first = float(np.nanquantile(counted, 0.9)), int(np.nanmin(counted) > 0)
            if "settlement" in words(period):
                count, first = max(count, 48), 1
        return next((s for s in (3600, 1800, 900, 600) if count <= 25 * HOUR_S / s), 300), first


def counts_hours_elapsed(hours: Floats) -> bool:
    """Whether hours run 1 to 23 or 25 on a clock-change day, and so are not the clock's own."""
    neighbours = {frozenset(pair) for pair in set(pairwise(hours.tolist()))}
    skips = {2, 4} in neighbours or {1, 3} in neighbours
    return {23, 1} in neighbours or ({24, 25} in neighbours and not skips)


def end_of_repeated_hour(table: Table, day: int, zone: tzinfo, row: int) -> int:
    """On the wall clock. Markets that name hours by the clock call its second pass hour 25."""
    hours = day + HOUR_S * np.arange(24)
    for hour in hours[in_zone(hours, zone, True) != in_zone(hours, zone, False)]:
        return int(hour) + HOUR_S
    raise table.error(f"{shown(day)[:10]} has no hour 25 in {zone}. Check the time zone.", row)
