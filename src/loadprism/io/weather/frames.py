"""From one place's raw weather to a frame in the vocabulary."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from loadprism.io import limits
from loadprism.io.tables.partition import Records
from loadprism.io.tables.table import error_in
from loadprism.io.time.series import Stamping, average, describe, periods
from loadprism.io.time.zones import utc_index
from loadprism.io.units import Unit
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HALF_HOUR_S, HOUR_S
from loadprism.network.vocabulary import WEATHER, WIND_HEIGHTS_M

_RUN_KEYS = ("issue_time", "member")
_COARSEST_S = 6 * HOUR_S
_MEANS = [name for name, variable in WEATHER.items() if variable.is_period_mean]
_TELL_APART = "Add 'site', or 'latitude' and 'longitude', for places, or 'issue_time' for runs."
_DIRECTION = "wind_direction_deg"


def record_type(variables: Sequence[str], run_keys: Sequence[str] = ()) -> np.dtype[np.void]:
    integers = [(name, "i8") for name in ("seconds", "row", *run_keys)]
    return np.dtype([*integers, *((name, "f8") for name in variables)])


def usual_step(source: str, seconds: Ints) -> float:
    """The seconds between rows, unless they are too coarse."""
    gaps = np.diff(np.unique(seconds)).astype(np.float64)
    if (step := float(np.median(gaps)) if len(gaps) else HOUR_S) > _COARSEST_S:
        raise error_in(
            source,
            f"its rows are {describe(step)} apart, which is too coarse. Export hourly "
            f"weather ({describe(_COARSEST_S)} apart at most).",
        )
    return step


def weather_frame(records: Records, units: Mapping[str, Unit], stamping: Stamping) -> pd.DataFrame:
    """Sorted by run, then time. Irradiance is labelled by the start of its period."""
    units = {name: unit for name, unit in units.items() if not np.isnan(records[name]).all()}
    keys = [key for key in _RUN_KEYS if key in (records.dtype.names or ())]
    if not units:
        return pd.DataFrame(
            {key: utc_index(np.empty(0, np.int64)) for key in ("period_start", *keys[:1])}
        )
    stamping.refuse_strays(records, limits.WEATHER_YEARS)
    records, edges = _by_run(records, keys)
    rates = not any(unit.per_period for unit in units.values())
    if rates and _is_ready(records["seconds"], edges, stamping):
        seconds, sizes = records["seconds"].copy(), np.diff([0, *edges, len(records)])
        columns = _with_wind({n: unit.convert(records[n], 1) for n, unit in units.items()})
    else:
        runs = [_run(run, units, stamping) for run in np.split(records, edges)]
        seconds, sizes = np.concatenate([s for s, _ in runs]), np.array([len(s) for s, _ in runs])
        columns = {name: np.concatenate([run[name] for _, run in runs]) for name in runs[0][1]}
    run_of = {key: np.repeat(records[key][[0, *edges]], sizes) for key in keys}
    labels = {key: utc_index(run) if key == "issue_time" else run for key, run in run_of.items()}
    ordered = {name: columns[name] for name in WEATHER if name in columns}
    return pd.DataFrame({**labels, "period_start": utc_index(seconds), **ordered}, copy=False)


def _by_run(records: Records, keys: Sequence[str]) -> tuple[Records, Ints]:
    """The records grouped by run and member, and where each group but the first begins."""
    if not keys:
        return records, np.empty(0, np.int64)
    order = np.lexsort([records[key] for key in reversed(keys)])
    records = records if (order[1:] > order[:-1]).all() else records.take(order)
    changes = np.any([np.diff(records[key]) for key in keys], axis=0)
    return records, np.flatnonzero(changes) + 1


def _is_ready(seconds: Ints, edges: Ints, stamping: Stamping) -> bool:
    """Whether all runs can be taken as they are, which spares a loop over thousands."""
    gaps = np.delete(np.diff(seconds), edges - 1)
    plain = stamping.stamp == "start" and not (stamping.wall_clock or stamping.centred)
    return plain and bool((gaps >= HALF_HOUR_S).all()) and not (seconds % 60).any()


def _run(
    records: Records, units: Mapping[str, Unit], stamping: Stamping
) -> tuple[Ints, dict[str, Floats]]:
    values = np.column_stack([records[name] for name in units])
    flags = np.zeros(values.shape, np.int64)
    seconds, values, flags = stamping.distinct(records, values, flags, [], _TELL_APART)
    starts, lengths = periods(seconds, stamping.stamp)
    instants = starts if stamping.stamp == "start" else starts + lengths
    starts = instants - lengths // 2 if stamping.centred else starts
    given = dict(zip(units, np.where(flags, np.nan, values).T, strict=True))
    given |= {name: _each_period(instants, given[name]) for name in units if units[name].per_period}
    columns = _with_wind({name: units[name].convert(v, lengths) for name, v in given.items()})
    means = {name: columns.pop(name) for name in _MEANS if name in columns}
    if lengths.min() < HALF_HOUR_S or (stamping.centred and lengths.min() == HALF_HOUR_S):
        lengths = lengths.clip(max=HALF_HOUR_S)
        starts, means = _averaged(starts, lengths, means)
        # A state is averaged over the half-hour centred on its instant.
        instants, columns = _averaged(instants + (HALF_HOUR_S - lengths) // 2, lengths, columns)
    parts = [(stamps, part) for stamps, part in ((starts, means), (instants, columns)) if part]
    every = np.unique(np.concatenate([stamps for stamps, _ in parts]))
    placed = {}
    for stamps, part in parts:
        for name, series in part.items():
            placed[name] = np.full(len(every), np.nan)
            placed[name][np.searchsorted(every, stamps)] = series
    return every, placed


def _each_period(ends: Ints, energy: Floats) -> Floats:
    """ERA5-Land accumulates from midnight UTC, so its values fall only when the day restarts."""
    follows, restarts = np.diff(ends, prepend=0) == HOUR_S, ends % DAY_S == HOUR_S
    rise = np.where(follows, np.diff(energy, prepend=np.nan), np.nan)
    falls = rise < -1e-3 * np.nanmax(energy, initial=0)
    if falls[~restarts].any() or not (falls.any() or np.count_nonzero(~np.isnan(rise)) > 20):
        return energy
    return np.where(restarts & ~(rise >= 0), energy, rise.clip(0)) if (rise > 0).any() else energy


def _with_wind(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Speed from the components at each height, and direction from the highest."""
    for speed, height in WIND_HEIGHTS_M.items():
        east, north = (
            columns.pop(f"east_{height}_m_s", None),
            columns.pop(f"north_{height}_m_s", None),
        )
        if east is not None and north is not None:
            columns.setdefault(speed, np.hypot(east, north))
            columns.setdefault(_DIRECTION, np.degrees(np.arctan2(-east, -north)) % 360)
    return columns


def _averaged(
    starts: Ints, lengths: Ints, columns: dict[str, Floats]
) -> tuple[Ints, dict[str, Floats]]:
    if not columns:
        return starts, columns
    angle = np.radians(columns.get(_DIRECTION, np.zeros(len(starts))))
    stacked = np.column_stack([*columns.values(), np.sin(angle), np.cos(angle)])
    grid, means, cover = average(starts, lengths, stacked, HALF_HOUR_S)
    means[cover < cover.max(axis=0) / 2] = np.nan
    averaged = dict(zip(columns, means.T, strict=False))
    if _DIRECTION in columns:
        averaged[_DIRECTION] = np.degrees(np.arctan2(means[:, -2], means[:, -1])) % 360
    return grid, averaged


def merged(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several sources for one place. Where they overlap, the first that has a value wins."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    rows = pd.concat(frames, ignore_index=True)
    if "member" in rows:
        rows["member"] = rows["member"].fillna(0).astype(np.int64)
    keys = [key for key in (*_RUN_KEYS, "period_start") if key in rows]
    return rows.groupby(keys, as_index=False).first()


def read_merged(readers: Sequence[Callable[[], pd.DataFrame]]) -> pd.DataFrame:
    return merged([read() for read in readers])
