"""From one meter's raw readings to a frame at the model's step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from loadprism.io import limits
from loadprism.io.options import Stamp
from loadprism.io.tables.partition import Records
from loadprism.io.tables.table import error_in
from loadprism.io.time import steps
from loadprism.io.time.periods import NO_PERIOD
from loadprism.io.time.series import leave_wall_clock, refuse_strays
from loadprism.io.time.zones import shown, utc_index
from loadprism.io.units import Unit
from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError
from loadprism.network.grid import HALF_HOUR_S, HOUR_S, WEEK_S

RECORD = np.dtype([("seconds", "i8"), ("value", "f8"), ("row", "u4"), ("flag", "u4")])
_FLAGS = ("ok", "conflict")
_CONFLICT = _FLAGS.index("conflict")
_LEAST_COVER = 0.5
_MOST_CONFLICTS = 0.5
_LEAST_HOURLY_SHARE = 0.1


@dataclass(frozen=True)
class Channel:
    """One column of one series in one file, not yet read."""

    source: str
    column: str
    records: Callable[[], Records]
    unit: Unit
    stamp: Stamp
    wall_clock: tzinfo | None
    flag_names: Sequence[str] = _FLAGS


@dataclass(frozen=True)
class PowerSeries:
    """Sorted periods that do not repeat, in MW or MVA."""

    starts: Ints
    lengths: Ints
    values: Floats
    flags: Ints
    """Positions in `flag_names`."""
    flag_names: Sequence[str]
    signed: bool


def read_channels(channels: Sequence[Channel], notes: list[str]) -> PowerSeries:
    """Active power if there is any, else apparent power; the files of one meter are joined."""
    for quantity in ("active", "apparent"):
        loaded = [(c, c.records()) for c in channels if c.unit.quantity == quantity]
        if found := [_read(c, records, notes) for c, records in loaded if _has_values(records)]:
            return found[0] if len(found) == 1 else _joined(found, notes)
    raise error_in(
        channels[0].source,
        f"the power column {channels[0].column!r} is empty. Export it with its MW or MVA values; "
        "current alone is not enough.",
    )


def _has_values(records: Records) -> bool:
    return not np.isnan(records["value"]).all()


def _read(channel: Channel, records: Records, notes: list[str]) -> PowerSeries:
    if (absent := records["seconds"] == NO_PERIOD).any():
        records = records[~absent]
    seconds, values, flags = records["seconds"], records["value"], records["flag"]
    refuse_strays(channel.source, seconds, records["row"], limits.POWER_YEARS)
    if channel.wall_clock:
        blank = ~(abs(values) > 0)
        seconds, keep, doubtful = leave_wall_clock(
            channel.source, seconds, records["row"], blank, channel.wall_clock, channel.stamp
        )
        flags[doubtful] = _CONFLICT
        seconds, values, flags = seconds[keep], values[keep], flags[keep]
        if not keep.all():
            notes.append(f"Dropped {(~keep).sum()} blank rows in hours that the clock skipped.")
        if doubtful.any():
            notes.append(f"Flagged {doubtful.sum()} readings in repeated hours that appear once.")
    rows = len(seconds)
    seconds, values, flags = _without_repeats(seconds, values, flags, notes)
    starts, lengths = steps.periods(seconds, channel.stamp)
    if len(seconds) < rows and np.mean(flags == _CONFLICT) > _MOST_CONFLICTS:
        raise error_in(
            channel.source,
            f"most stamps, such as {shown(seconds[np.argmax(flags == _CONFLICT)])} UTC, repeat "
            "with different values. Add a 'site' column to tell series apart, or the time of day.",
        )
    _refuse_other_series(channel, lengths, values)
    values = channel.unit.convert(values, lengths)
    # Some operators give MVA the sign of the active power.
    signed = channel.unit.quantity == "active" or bool(np.mean(values < 0) > 0.01)
    if signed and channel.unit.quantity != "active":
        notes.append(f"{channel.column!r} goes negative, so its MVA were taken as signed MW.")
    return PowerSeries(starts, lengths, values, flags, channel.flag_names, signed)


def _refuse_other_series(channel: Channel, lengths: Ints, values: Floats) -> None:
    if np.mean(lengths > HOUR_S) > 0.5:
        raise error_in(
            channel.source,
            f"readings are {steps.describe(np.median(lengths))} apart, which is too coarse. "
            "Export them hourly or finer.",
        )
    if channel.unit.per_period and lengths.sum() > WEEK_S:
        rises = np.diff(values[~np.isnan(values)])
        if len(rises) and np.mean(rises < 0) < 0.001 and np.mean(rises > 0) > 0.3:
            raise error_in(
                channel.source,
                f"{channel.column!r} only ever rises, like a meter's running total. "
                "Export the energy of each period, or the power.",
            )


def _without_repeats(
    seconds: Ints, values: Floats, flags: Ints, notes: list[str]
) -> tuple[Ints, Floats, Ints]:
    """Each distinct stamp, in order, with its value and flag."""
    if (seconds[1:] > seconds[:-1]).all():
        return seconds, values, flags
    order = np.argsort(seconds, kind="stable")
    firsts, merged, differ = steps.merge_repeats(seconds[order], values[order])
    if equal := np.count_nonzero((np.diff(firsts, append=len(order)) > 1) & ~differ):
        notes.append(f"Merged {equal:,} repeated stamps with equal values.")
    if differ.any():
        first = shown(seconds[order[firsts[differ][0]]])
        notes.append(
            f"Flagged {differ.sum():,} repeated stamps with conflicting values, from {first} UTC."
        )
    flags = np.where(differ, _CONFLICT, np.maximum.reduceat(flags[order], firsts))
    return seconds[order[firsts]], merged, flags


def _joined(files: Sequence[PowerSeries], notes: list[str]) -> PowerSeries:
    """Each file is averaged first, so that files with different steps can overlap."""
    step, phase = _model_grid(files)
    files = [_on_grid(readings, step, phase) for readings in files]
    starts, values = (np.concatenate([getattr(r, f) for r in files]) for f in ("starts", "values"))
    names, flags = _common_flags(files)
    starts, values, merged = _without_repeats(starts, values, np.concatenate(flags), notes)
    lengths = np.full(len(starts), step)
    return PowerSeries(starts, lengths, values, merged, names, any(r.signed for r in files))


def _common_flags(series: Sequence[PowerSeries]) -> tuple[list[str], list[Ints]]:
    names = list(dict.fromkeys(name for readings in series for name in readings.flag_names))
    return names, [np.array([names.index(n) for n in r.flag_names])[r.flags] for r in series]


def _model_grid(series: Sequence[PowerSeries]) -> tuple[int, int]:
    """The step, and how far past the UTC hour periods open, as they do in India or Nepal."""
    hourly = max(r.lengths[r.lengths > HALF_HOUR_S].sum() / r.lengths.sum() for r in series)
    step = HOUR_S if hourly > _LEAST_HOURLY_SHARE else HALF_HOUR_S
    phases = np.concatenate([r.starts[r.lengths == step][:5000] % step for r in series])
    tally = np.bincount(phases, minlength=1)
    return step, int(tally.argmax()) if 2 * tally.max() > len(phases) else 0


def _on_grid(readings: PowerSeries, step: int, phase: int) -> PowerSeries:
    starts, lengths = readings.starts, readings.lengths
    if (lengths == step).all() and ((starts - phase) // step * step + phase == starts).all():
        return readings
    # A reading longer than the step stands for its first part only: the rest is unknown.
    lengths = lengths.clip(max=step) if lengths.max() > step else lengths
    grid, means, cover = steps.average(starts, lengths, readings.values[:, None], step, phase)
    values = np.where(cover[:, 0] >= _LEAST_COVER, means[:, 0], np.nan)
    flags, flagged = np.zeros(len(grid), np.int64), np.flatnonzero(readings.flags)
    flags[np.searchsorted(grid, starts[flagged], "right") - 1] = readings.flags[flagged]
    known = np.flatnonzero(~np.isnan(values))
    span = slice(known[0], known[-1] + 1) if len(known) else slice(None)
    return PowerSeries(
        grid[span], np.full_like(grid[span], step), values[span], flags[span],
        readings.flag_names, readings.signed,
    )  # fmt: skip


def site_frame(series: Sequence[PowerSeries], notes: list[str]) -> pd.DataFrame:
    """The sum of a site's series, missing wherever one of them is."""
    if len({readings.signed for readings in series}) > 1:
        raise InputError("--sum cannot add MW to MVA. Choose one kind with --column.")
    step, phase = _model_grid(series)
    spans = {int(extreme) for r in series for extreme in (r.lengths.min(), r.lengths.max())}
    if spans != {step}:
        was = " to ".join(map(steps.describe, sorted({min(spans), max(spans)})))
        notes.append(f"PowerSeries {was} apart were brought to a step of {steps.describe(step)}.")
    series = [_on_grid(readings, step, phase) for readings in series]
    names, each_flags = _common_flags(series)
    starts, values, flags = series[0].starts, series[0].values, each_flags[0]
    if len(series) > 1:
        starts = np.unique(np.concatenate([readings.starts for readings in series]))
        values, flags = np.zeros(len(starts)), np.zeros(len(starts), np.int64)
        for readings, own_flags in zip(series, each_flags, strict=True):
            at, own = np.searchsorted(starts, readings.starts), np.full(len(starts), np.nan)
            own[at], flags[at] = readings.values, np.maximum(flags[at], own_flags)
            values += own
    columns = {
        "period_start": utc_index(starts),
        "power_mw" if series[0].signed else "power_mva": values,
    }
    if flags.any():
        columns["flag"] = pd.Categorical.from_codes(flags, pd.Index(names))
    return pd.DataFrame(columns, copy=False)
