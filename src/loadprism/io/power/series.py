"""From one meter's raw readings to a frame at the model's step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from loadprism.io import limits
from loadprism.io.tables.partition import Records
from loadprism.io.tables.table import error_in
from loadprism.io.time.periods import NO_PERIOD
from loadprism.io.time.series import Stamping, average, describe, held, periods, without_repeats
from loadprism.io.time.zones import utc_index
from loadprism.io.units import Unit
from loadprism.network.arrays import Floats, Ints
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, HALF_HOUR_S, HOUR_S

RECORD = np.dtype([("seconds", "i8"), ("value", "f8"), ("row", "u4"), ("flag", "u4")])
_RISES_PER_FALL = 8
"""A load falls about as often as it rises; a total falls only at a correction or a reset."""
_LEAST_COVER = 0.5
_LEAST_HOURLY_SHARE = 0.1


@dataclass(frozen=True)
class Channel:
    """One column of one series in one file, not yet read."""

    stamping: Stamping
    column: str
    records: Callable[[], Records]
    unit: Unit


@dataclass(frozen=True)
class PowerSeries:
    """Sorted periods that do not repeat, in MW or MVA."""

    starts: Ints
    lengths: Ints
    values: Floats
    flags: Ints
    """Positions in `Reading.flags`."""
    signed: bool


def read_channels(
    channels: Sequence[Channel], revises: bool, notes: list[str]
) -> PowerSeries | None:
    """Active power if there is any, else apparent power; the files of one meter are joined."""
    for quantity in ("active", "apparent"):
        loaded = [(c, c.records()) for c in channels if c.unit.quantity == quantity]
        if found := [_read(c, r, notes) for c, r in loaded if not np.isnan(r["value"]).all()]:
            return found[0] if len(found) == 1 else _joined(found, revises, notes)
    return None


def _read(channel: Channel, records: Records, notes: list[str]) -> PowerSeries:
    if (absent := records["seconds"] == NO_PERIOD).any():
        records = records[~absent]
    channel.stamping.refuse_strays(records, limits.POWER_YEARS)
    remedy = "Add a 'site' column to tell series apart, or the time of day."
    seconds, values, flags = channel.stamping.distinct(
        records, records["value"][:, None], records["flag"][:, None], notes, remedy
    )
    values, flags = values[:, 0], flags[:, 0]
    starts, lengths = periods(seconds, channel.stamping.stamp)
    if not channel.unit.per_period and (changes := held(seconds)):
        starts, lengths, rows = changes
        values, flags = values[rows], flags[rows]
        notes.append(f"{channel.column!r} has no step, so each value was held until the next.")
    _refuse_other_series(channel, lengths, values)
    values = channel.unit.convert(values, lengths)
    # Some operators give MVA the sign of the active power.
    signed = channel.unit.quantity == "active" or bool(np.mean(values < 0) > 0.01)
    if signed and channel.unit.quantity != "active":
        notes.append(f"{channel.column!r} goes negative, so its MVA were taken as signed MW.")
    return PowerSeries(starts, lengths, values, flags, signed)


def _refuse_other_series(channel: Channel, lengths: Ints, values: Floats) -> None:
    if np.mean(lengths > HOUR_S) > 0.5:
        raise error_in(
            channel.stamping.source,
            f"readings are {describe(np.median(lengths))} apart, which is too coarse. "
            "Export them hourly or finer.",
        )
    if channel.unit.per_period and lengths.sum() >= DAY_S:
        rises = np.diff(values[~np.isnan(values)])
        if np.count_nonzero(rises > 0) > _RISES_PER_FALL * (1 + np.count_nonzero(rises < 0)):
            raise error_in(
                channel.stamping.source,
                f"{channel.column!r} nearly always rises, like a meter's running total. "
                "Export the energy of each period, or the power.",
            )


def _joined(files: Sequence[PowerSeries], revises: bool, notes: list[str]) -> PowerSeries:
    """Each file is averaged first, so that files with different steps can overlap."""
    step, phase = _model_grid(files)
    rows = _stacked([_on_grid(readings, step, phase) for readings in files])
    if revises:
        rows = rows.sort_values("values", key=pd.Series.notna, kind="stable")
        rows = rows.drop_duplicates("starts", keep="last")
    starts, values, flags = (rows[name].to_numpy() for name in ("starts", "values", "flags"))
    starts, values, flags = without_repeats(starts, values, flags, notes)
    signed = any(readings.signed for readings in files)
    return PowerSeries(starts, np.full(len(starts), step), values, flags, signed)


def _stacked(series: Sequence[PowerSeries]) -> pd.DataFrame:
    return pd.concat(pd.DataFrame(vars(readings)) for readings in series)


def in_turn(series: list[PowerSeries]) -> list[PowerSeries]:
    """Series that take turns, as day and night registers do, are one. Others stay as they are."""
    if len(series) < 2 or len({readings.signed for readings in series}) > 1:
        return series
    known = [readings.starts[~np.isnan(readings.values)] for readings in series]
    rows = _stacked(series).dropna().sort_values("starts")
    if not rows["starts"].is_unique or max(map(np.min, known)) > min(map(np.max, known)):
        return series
    starts, lengths, values, flags, _ = (column.to_numpy() for _, column in rows.items())
    return [PowerSeries(starts, lengths, values, flags, series[0].signed)]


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
    grid, means, cover = average(starts, lengths, readings.values[:, None], step, phase)
    values = np.where(cover[:, 0] >= _LEAST_COVER, means[:, 0], np.nan)
    flags, flagged = np.zeros(len(grid), np.int64), np.flatnonzero(readings.flags)
    flags[np.searchsorted(grid, starts[flagged], "right") - 1] = readings.flags[flagged]
    known = np.flatnonzero(~np.isnan(values))
    span = slice(known[0], known[-1] + 1) if len(known) else slice(None)
    lengths = np.full_like(grid[span], step)
    return PowerSeries(grid[span], lengths, values[span], flags[span], readings.signed)


def site_frame(series: Sequence[PowerSeries], names: list[str], notes: list[str]) -> pd.DataFrame:
    """The sum of a site's series, missing wherever one of them is."""
    if len({readings.signed for readings in series}) > 1:
        raise InputError("--sum cannot add MW to MVA. Choose one kind with --column.")
    step, phase = _model_grid(series)
    spans = {int(extreme) for r in series for extreme in (r.lengths.min(), r.lengths.max())}
    if spans != {step}:
        was = " to ".join(map(describe, sorted({min(spans), max(spans)})))
        notes.append(f"Readings {was} apart were brought to a step of {describe(step)}.")
    series = [_on_grid(readings, step, phase) for readings in series]
    starts, values, flags = series[0].starts, series[0].values, series[0].flags
    if len(series) > 1:
        rows = _stacked(series).groupby("starts")
        total = rows["values"].sum(min_count=len(series))
        if total.isna().all():
            raise InputError("The series to be added never overlap in time. Leave out --sum.")
        starts, values = total.index.to_numpy(), total.to_numpy()
        flags = rows["flags"].max().to_numpy()
    name = "power_mw" if series[0].signed else "power_mva"
    columns = {"period_start": utc_index(starts), name: values}
    if flags.any():
        columns["flag"] = pd.Categorical.from_codes(flags, pd.Index(names))
    return pd.DataFrame(columns, copy=False)
