"""One series' rows, of power or weather, in the order of their UTC instants."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from loadprism.io import limits
from loadprism.io.options import Stamp
from loadprism.io.tables.partition import Records
from loadprism.io.tables.table import error_in
from loadprism.io.time.zones import from_wall_clock, shown
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, YEAR_S

CONFLICT = 1
"""The position of `conflict` among the flags."""
_EARLIEST_S = (limits.FIRST_YEAR - 1970) * YEAR_S - DAY_S
_LATEST_S = (limits.LAST_YEAR + 1 - 1970) * YEAR_S
_MOST_CONFLICTS = 0.5


@dataclass(frozen=True)
class Stamping:
    """How one file's stamps are meant."""

    source: str
    stamp: Stamp
    wall_clock: tzinfo | None = None

    def refuse_strays(self, records: Records, years: int) -> None:
        """A mistyped year would otherwise stretch the time grid over centuries."""
        seconds = records["seconds"]
        first, last = seconds.min(), seconds.max()
        if first < _EARLIEST_S or last >= _LATEST_S or last - first > years * YEAR_S:
            at = abs(seconds - np.median(seconds).clip(_EARLIEST_S, _LATEST_S)).argmax()
            raise error_in(
                self.source,
                f"the stamp {shown(seconds[at])} is beyond the limits: at most {years} years, "
                f"between {limits.FIRST_YEAR} and {limits.LAST_YEAR}. Correct or delete the row.",
                records["row"][at],
            )

    def distinct(
        self, records: Records, values: Floats, flags: Ints, notes: list[str], remedy: str
    ) -> tuple[Ints, Floats, Ints]:
        """Each UTC instant once, with its values and flags, which have a column for each variable.

        A time that the clock skipped is an error, unless its row is a blank placeholder.
        """
        seconds = records["seconds"]
        if self.wall_clock:
            wall = seconds
            seconds, skipped, doubtful = from_wall_clock(wall, self.wall_clock, self.stamp == "end")
            for at in np.flatnonzero(skipped & (abs(values) > 0).any(axis=1))[:1]:
                raise error_in(
                    self.source,
                    f"{shown(wall[at])} does not exist in {self.wall_clock}, where the clocks "
                    "skipped that hour. Correct the row, or name a fixed offset (UTC, +01:00).",
                    records["row"][at],
                )
            flags[doubtful] = CONFLICT
            seconds, values, flags = seconds[~skipped], values[~skipped], flags[~skipped]
            if skipped.any():
                notes.append(f"Dropped {skipped.sum()} blank rows in hours that the clock skipped.")
            if doubtful.any():
                notes.append(
                    f"Flagged {doubtful.sum()} readings in repeated hours that appear once."
                )
        seconds, values, flags = without_repeats(seconds, values, flags, notes)
        if len(seconds) < len(records):
            conflicts = (flags == CONFLICT).any(axis=1)
            if conflicts.mean() > _MOST_CONFLICTS:
                raise error_in(
                    self.source,
                    f"most stamps, such as {shown(seconds[conflicts][0])} UTC, repeat with "
                    f"different values. {remedy}",
                )
        return seconds, values, flags


def without_repeats(
    seconds: Ints, values: Floats, flags: Ints, notes: list[str]
) -> tuple[Ints, Floats, Ints]:
    """Differing repeats give their midpoint, so that the order of the rows does not matter."""
    if (seconds[1:] > seconds[:-1]).all():
        return seconds, values, flags
    order = np.argsort(seconds, kind="stable")
    seconds, firsts, sizes = np.unique(seconds[order], return_index=True, return_counts=True)
    low, high = (extreme.reduceat(values[order], firsts) for extreme in (np.fmin, np.fmax))
    differ = high - low > 1e-6 * abs(high)
    conflicts = seconds[differ.reshape(len(seconds), -1).any(axis=1)]
    if equal := np.count_nonzero(sizes > 1) - len(conflicts):
        notes.append(f"Merged {equal:,} repeated stamps with equal values.")
    if len(conflicts):
        notes.append(
            f"Flagged {len(conflicts):,} repeated stamps with conflicting values, "
            f"from {shown(conflicts[0])} UTC."
        )
    flags = np.where(differ, CONFLICT, np.maximum.reduceat(flags[order], firsts))
    return seconds, (low + high) / 2, flags
