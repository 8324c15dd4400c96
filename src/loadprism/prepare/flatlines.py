"""Stretches that are too even to be real: false zeros, stuck values and straight-line fills."""

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.prepare.series import count_in, spans_of, within
from loadprism.prepare.trace import Trace, by_day

_NEAR_ZERO = 0.0201
_COARSE = 0.0151
"""With steps larger than this, rounding makes real load look as straight as a fill."""

_IMPROBABLE = np.log(1e-10)
"""Far below one in any record's length, because quiet readings come in spells."""

_LONGEST_IDLE_H = {"substation": 12, "solar": 60, "wind": 96}
_LONGEST_AT_LIMIT_H = {"substation": 16, "solar": 16, "wind": 60}
_LONGEST_REPEAT_H = 36


def false_zeros(trace: Trace) -> Mask:
    """Zeros that the flow did not come down to, or that last longer than a night or a calm."""
    values = trace.values
    starts, stops = spans_of(values == 0)
    false = stops - starts > trace.periods(_LONGEST_IDLE_H[trace.kind])
    if trace.kind == "substation" and len(starts):
        before, after = trace.at(starts - 1), trace.at(stops)
        came_down = np.abs(before) <= 1.5 * trace.large_step[starts]
        went_up = np.abs(after) <= 1.5 * trace.large_step.take(stops, mode="clip")
        passing = came_down | went_up | (before * after < 0)
        false |= ~(passing & _comes_within(max(_NEAR_ZERO, 1.5 * trace.resolution), values))
        if _comes_within(-_NEAR_ZERO, values) and trace.resolution < _COARSE:
            # A flow may rest on zero if it cannot reverse, but not if it is free to.
            false |= stops - starts > 3
    return within(starts[false], stops[false], len(values))


def stuck(trace: Trace) -> Mask:
    """A value repeated more often than this meter repeats by chance, or than a plateau lasts."""
    values = trace.values
    starts, lasts = spans_of((values[1:] == values[:-1]) & (values[1:] != 0))
    stops = lasts + 1
    hours = (stops - starts) / trace.periods(1)
    idle, at_limit = _resting(trace)
    frozen = hours > _LONGEST_REPEAT_H
    free = ~(idle | at_limit | np.isnan(trace.steps))
    free &= ~within(starts[frozen], stops[frozen], len(values))
    frozen |= _log_chance(trace, trace.steps == 0, free, starts + 1, stops) < _IMPROBABLE
    frozen = np.where(at_limit[starts], hours > _LONGEST_AT_LIMIT_H[trace.kind], frozen)
    frozen = np.where(idle[starts], hours > _LONGEST_IDLE_H[trace.kind], frozen)
    return within(starts[frozen], stops[frozen], len(values))


def straight_lines(trace: Trace) -> Mask:
    """Readings on a straight line, to within rounding, for longer than chance allows.

    A line's two ends are the real readings that it was drawn between, and are not flagged.
    """
    values = trace.values
    if trace.resolution > _COARSE:
        return np.zeros(len(values), bool)
    bend = np.abs(np.diff(trace.steps, append=np.nan))
    straight = bend <= trace.resolution
    starts, stops = spans_of(straight)
    idle, at_limit = _resting(trace)
    free = ~(idle | at_limit | np.isnan(bend))
    long = stops - starts > trace.per_day
    ordinary = free & ~within(starts[long], stops[long], len(values))
    filled = _log_chance(trace, straight, ordinary, starts, stops) < _IMPROBABLE
    filled &= 2 * count_in(free, starts, stops) > stops - starts
    starts, stops = starts[filled], stops[filled]
    # Rounding leaves a gentle curve with no bend at all, but it strays from its chord.
    bows = np.array([_bow(values[a - 1 : b + 1]) for a, b in zip(starts, stops, strict=True)])
    filled = bows <= min(4 * trace.resolution, 2 * _COARSE)
    return within(starts[filled], stops[filled], len(values))


def _bow(values: Floats) -> float:
    return float(np.abs(values - np.linspace(values[0], values[-1], len(values))).max())


def _comes_within(close: float, values: Floats) -> bool:
    """Whether readings, other than zeros, often come this close to zero; if negative, past it."""
    others = values[np.abs(values) > 0]
    return bool(min(np.sum(others < close), np.sum(others > -close)) > 1e-3 * len(others))


def _resting(trace: Trace) -> tuple[Mask, Mask]:
    """Where a steady value is natural: at rest, and at full output or an export cap."""
    values = trace.values
    if trace.kind != "substation":
        return np.abs(values) < _NEAR_ZERO, np.abs(values) > 0.901
    against = -values if np.sum(values > 0) >= np.sum(values < 0) else values
    export = against[against > 0]
    if len(export) < 0.01 * len(values):
        return values == 0, np.zeros(len(values), bool)
    return values == 0, against > 0.901 * np.quantile(export, 0.99)


def _log_chance(trace: Trace, event: Mask, sample: Mask, starts: Ints, stops: Ints) -> Floats:
    """The log chance of `event` at every row of each run, from its rate by time of day."""
    seen, tried = (
        np.nansum(by_day(rows.astype(np.float64), trace.per_day), axis=0)
        for rows in (event & sample, sample)
    )
    overall = (seen.sum() + 1) / (tried.sum() + 2)
    rate = (seen + 5 * overall) / (tried + 5)
    day = np.cumulative_sum(np.log(rate), include_initial=True)
    first, last = (
        rows // trace.per_day * day[-1] + day[rows % trace.per_day] for rows in (starts, stops)
    )
    return np.asarray(last - first)
