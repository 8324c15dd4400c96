"""From the stamps of one series, of power or weather, to its periods in UTC."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from loadprism.io import limits
from loadprism.io.options import Stamp
from loadprism.io.tables.partition import Records
from loadprism.io.tables.table import error_in
from loadprism.io.time.zones import from_wall_clock, shown
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.grid import DAY_S, HALF_HOUR_S, HOUR_S, YEAR_S

CONFLICT = 1
"""The position of `conflict` among the flags."""
_EARLIEST_S = (limits.FIRST_YEAR - 1970) * YEAR_S - DAY_S
_LATEST_S = (limits.LAST_YEAR + 1 - 1970) * YEAR_S
_MOST_CONFLICTS = 0.5
_USUAL_STEPS_S = np.array([10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 10800, 21600])
_LONGEST_HOLD_S = 8 * HOUR_S
"""By default, the PI historian stores a value this often even if it has not changed."""
_ESTABLISHED = 12
"""So many equal intervals in a row are a step, and not readings lost by chance."""


@dataclass(frozen=True)
class Stamping:
    """How one file's stamps are meant."""

    source: str
    stamp: Stamp
    wall_clock: tzinfo | None = None
    centred: bool = False
    """A mean belongs to the period around its stamp."""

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

        A row at a time that the clock skipped stands in for the next hour's, if that is absent.
        """
        seconds = records["seconds"]
        if self.wall_clock:
            ends = self.stamp == "end"
            seconds, skipped, doubtful = from_wall_clock(seconds, self.wall_clock, ends)
            keep = ~skipped | (abs(values) > 0).any(axis=1)
            doubtful |= np.isin(seconds, seconds[skipped & keep])
            keep &= ~(skipped & np.isin(seconds, seconds[doubtful & ~skipped]))
            flags[doubtful] = CONFLICT
            seconds, values, flags = seconds[keep], values[keep], flags[keep]
            if doubtful.any() or skipped.any():
                notes.append(
                    f"Flagged {(doubtful & keep).sum()} and dropped {(~keep).sum()} rows that do "
                    f"not follow the clock changes of {self.wall_clock}. Is that its clock?"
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
            f"from {shown(int(conflicts[0]))} UTC."
        )
    flags = np.where(differ, CONFLICT, np.maximum.reduceat(flags[order], firsts))
    return seconds, (low + high) / 2, flags


def describe(seconds: float) -> str:
    for name, size in (("day", DAY_S), ("hour", HOUR_S), ("minute", 60), ("second", 1)):
        if seconds >= size:
            return f"{seconds / size:.3g} {name}{'' if seconds == size else 's'}"
    return "under a second"


def periods(seconds: Ints, stamp: Stamp) -> tuple[Ints, Ints]:
    """The start and length of each reading's period, for sorted and distinct stamps.

    A meter's step may change, and its clock may wander by a few seconds.
    """
    gaps = np.diff(seconds)
    if not len(gaps) or (gaps == gaps[0]).all():
        step = gaps[0] if len(gaps) else HALF_HOUR_S
        late = _lateness(seconds[:1], step) + (step if stamp == "end" else 0)
        return seconds - late, np.broadcast_to(step, len(seconds))
    steps = _steps(gaps)
    lengths = np.append(steps, steps[-1]) if stamp == "start" else np.append(steps[0], steps)
    steady = seconds - _lateness(seconds, lengths)
    seconds = steady if (np.diff(steady) > 0).all() else seconds
    return (seconds if stamp == "start" else seconds - lengths), lengths


def held(seconds: Ints) -> tuple[Ints, Ints, Ints] | None:
    """For a logger that records only changes: periods cut at each half-hour, and their readings.

    None if the stamps have a step: a fifth of the gaps are alike, or all share five minutes.
    """
    gaps = np.sort(np.diff(seconds[:10_000]))
    alike = np.searchsorted(gaps, gaps * 1.1, "right") - np.arange(len(gaps))
    stepped = len(gaps) < _ESTABLISHED or alike.max() >= 0.2 * len(gaps)
    if stepped or np.gcd.reduce(gaps) >= 300 or np.median(gaps) > HOUR_S:
        return None
    grid = HALF_HOUR_S * np.arange(seconds[0] // HALF_HOUR_S + 1, seconds[-1] // HALF_HOUR_S + 2)
    edges = np.union1d(seconds, grid)
    rows = np.searchsorted(seconds, edges[:-1], "right") - 1
    fresh = edges[:-1] - seconds[rows] < _LONGEST_HOLD_S
    return edges[:-1][fresh], np.diff(edges)[fresh], rows[fresh]


def _lateness(seconds: Ints, lengths: Ints | int) -> Ints:
    """How far each stamp has wandered from a multiple of its step, if only a little."""
    late = (seconds + lengths // 2) % lengths - lengths // 2
    return np.where(abs(late) <= lengths // 30, late, 0)


def _steps(gaps: Ints) -> Ints:
    """Each gap, or the step in force around it where that is shorter."""
    edges = np.flatnonzero(np.diff(gaps, prepend=0, append=0))
    run_gaps, run_sizes = gaps[edges[:-1]], np.diff(edges)
    nearest = _USUAL_STEPS_S[
        np.searchsorted(np.sqrt(_USUAL_STEPS_S[1:] * _USUAL_STEPS_S[:-1]), run_gaps)
    ]
    tidy = np.where(abs(run_gaps - nearest) <= nearest // 15, nearest, run_gaps)
    if (tidy != run_gaps).any():
        return _steps(np.repeat(tidy, run_sizes))
    established = np.flatnonzero(run_sizes >= _ESTABLISHED)
    if not len(established):
        return np.minimum(gaps, _usual_gap(gaps))
    runs = np.arange(len(run_gaps))
    earlier = established[(np.searchsorted(established, runs, "right") - 1).clip(0)]
    later = established[np.searchsorted(established, runs).clip(max=len(established) - 1)]
    return np.repeat(np.min([run_gaps, run_gaps[earlier], run_gaps[later]], axis=0), run_sizes)


def _usual_gap(gaps: Ints) -> int:
    """Where no gap is common, a reading holds for up to half an hour."""
    sizes, counts = np.unique(gaps, return_counts=True)
    common = sizes[counts >= 0.2 * len(gaps)]
    return int(common[0]) if len(common) else max(int(np.median(gaps)), HALF_HOUR_S)


def average(
    starts: Ints, lengths: Ints, values: Floats, step: int, phase: int = 0
) -> tuple[Ints, Floats, Floats]:
    """Time-weighted means of sorted readings no longer than `step`, each column by itself.

    Returns the starts of the periods that any reading touches, the means, and the share of each
    period that known values cover.
    """
    first, last = (starts[[0, -1]] - phase) // step
    grid = np.arange(first, last + 2) * step + phase
    edges = np.searchsorted(starts, grid)
    slots = np.flatnonzero(np.diff(edges))
    # Only the last reading of a period can reach into the next.
    lasts = edges[slots + 1] - 1
    beyond = (starts[lasts] + lengths[lasts] - grid[slots + 1]).clip(0)[:, None]
    touched = np.union1d(slots, slots[beyond[:, 0] > 0] + 1)

    def integral(series: Floats | Mask) -> Floats:
        totals, carried = np.zeros((len(grid), series.shape[1])), series[lasts] * beyond
        totals[slots] = np.add.reduceat(series * lengths[:, None], edges[slots]) - carried
        totals[slots + 1] += carried
        return totals[touched]

    known = ~np.isnan(values)
    cover, totals = integral(known), integral(values if known.all() else np.nan_to_num(values))
    return grid[touched], totals / np.where(cover > 0, cover, np.nan), cover / step
