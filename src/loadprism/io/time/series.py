"""One series' stamps as UTC instants that are believable."""

from datetime import tzinfo

import numpy as np

from loadprism.io import limits
from loadprism.io.options import Stamp
from loadprism.io.tables.table import error_in
from loadprism.io.time.zones import from_wall_clock, shown
from loadprism.network.arrays import Ints, Mask

_YEAR_S = 31_557_600
_EARLIEST_S = (limits.FIRST_YEAR - 1970) * _YEAR_S - 86_400
_LATEST_S = (limits.LAST_YEAR + 1 - 1970) * _YEAR_S


def refuse_strays(source: str, seconds: Ints, rows: Ints, years: int) -> None:
    """A mistyped year would otherwise stretch the time grid over centuries."""
    first, last = seconds.min(), seconds.max()
    if first >= _EARLIEST_S and last < _LATEST_S and last - first <= years * _YEAR_S:
        return
    middle = np.median(seconds).clip(_EARLIEST_S, _LATEST_S)
    at = abs(seconds - middle).argmax()
    raise error_in(
        source,
        f"the stamp {shown(seconds[at])} is beyond the limits: at most {years} years, "
        f"between {limits.FIRST_YEAR} and {limits.LAST_YEAR}. Correct or delete the row.",
        rows[at],
    )


def leave_wall_clock(
    source: str, wall: Ints, rows: Ints, blank: Mask, zone: tzinfo, stamp: Stamp
) -> tuple[Ints, Mask, Mask]:
    """UTC seconds; the rows to keep; and those that may belong to either pass of a repeated hour.

    A time that the clock skipped is an error, unless its row is a `blank` placeholder.
    """
    seconds, skipped, doubtful = from_wall_clock(wall, zone, stamp == "end")
    if (impossible := skipped & ~blank).any():
        at = impossible.argmax()
        raise error_in(
            source,
            f"{shown(wall[at])} does not exist in {zone}, where the clocks skipped that hour. "
            "Correct the row or, if the file keeps one offset all year, name that as its "
            "time zone (UTC, +01:00).",
            rows[at],
        )
    return seconds, ~skipped, doubtful
