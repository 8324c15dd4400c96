"""Stretches that are too even to be real: false zeros, stuck values, and fills by line or copy."""

import math

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.site import DISPATCHED
from loadprism.prepare.series import count_in, shifted, spans_of, within
from loadprism.prepare.trace import Trace, by_day

_NEAR_ZERO = 0.0201
_COARSE = 0.0151
"""With steps larger than this, rounding makes real load look as straight as a fill."""

_IMPROBABLE = np.log(1e-10)
"""Far below one in any record's length, because quiet readings come in spells."""

_LONGEST_IDLE_H = {"substation": 12, "solar": 60, "wind": 96} | dict.fromkeys(DISPATCHED, math.inf)
_LONGEST_AT_LIMIT_H = {"substation": 16, "solar": 16, "wind": 60} | dict.fromkeys(DISPATCHED, 720)
_LONGEST_REPEAT_H = 36
_LEAST_RESTS, _IDLE_SHARE, _IDLE_MARGIN = 20, 0.05, 4
"""A load idles if it has come to rest this often, and is at rest for this share of some time of
day. A rest may then be this many times as long as its long ones, as a holiday is to a weekend."""
_COPIED_DAYS = (1, 7)
_LEAST_CHANGES_COPIED = 12


def false_zeros(trace: Trace) -> Mask:
    """Zeros that the flow did not come down to, or that last longer than a night or a calm."""
    values = trace.values
    starts, stops = spans_of(values == 0)
    false = (stops - starts) / trace.periods(1) > _LONGEST_IDLE_H[trace.kind]
    if trace.kind == "substation" and len(starts):
        before, after = trace.at(starts - 1), trace.at(stops)
        came_down = np.abs(before) <= 1.5 * trace.large_step[starts]
        went_up = np.abs(after) <= 1.5 * trace.large_step.take(stops, mode="clip")
        passing = came_down | went_up | (before * after < 0)
        passing &= _comes_within(max(_NEAR_ZERO, 1.5 * trace.resolution), values)
        false |= ~passing
        if _comes_within(-_NEAR_ZERO, values) and trace.resolution < _COARSE:
            # A flow may rest on zero if it cannot reverse, but not if it is free to.
            false |= stops - starts > 3
        false &= ~_idling(trace, starts, stops, passing)
    return within(starts[false], stops[false], len(values))


def _idling(trace: Trace, starts: Ints, stops: Ints, passing: Mask) -> Mask:
    """The spans of zeros that are usual for a load that often rests, such as a car park's."""
    lengths = stops - starts
    rests = passing & (lengths > 2)
    if rests.sum() < _LEAST_RESTS:
        return np.zeros(len(starts), bool)
    at_rest = by_day(
        within(starts[rests], stops[rests], len(trace.values)).astype(np.float64), trace.per_day
    )
    is_usual = np.nanmean(at_rest, axis=0) > _IDLE_SHARE
    longest = _IDLE_MARGIN * np.quantile(lengths[rests], 0.98, method="lower")
    return np.asarray((passing | is_usual[starts % trace.per_day]) & (lengths <= longest))


def copies(trace: Trace) -> Mask:
    """Half a day or more that repeats the day or the week before, as a publisher's fill does."""
    values, found = trace.values, np.zeros(len(trace.values), bool)
    moving = np.abs(trace.steps) > 0
    for days in _COPIED_DAYS:
        same = values == shifted(values, days * trace.per_day)
        starts, stops = spans_of(same)
        changes = count_in(moving, starts, stops)
        long = (2 * (stops - starts) >= trace.per_day) & (changes >= _LEAST_CHANGES_COPIED)
        if long.any():
            # A timer or a coarse meter repeats itself too, so only its changes are evidence.
            rate = (np.sum(same & moving) + 1) / (moving.sum() + 1)
            long &= changes * np.log(rate) < _IMPROBABLE / 2
            found |= within(starts[long], stops[long], len(values))
    return found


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
