"""Load transfers: days on which switching gave a substation more or less to feed.

A transfer is an abrupt jump in the daily level of what the model leaves unexplained, and then an
abrupt return. Weather and habits move that level gradually, or together with heating and cooling.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadprism.convex.fit import Fit
from loadprism.convex.spread import spread_by_sun
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES
from loadprism.network.arrays import Floats, Ints

_SLOW_TERMS = (*SEASONAL_TERMS, "christmas", "steps")
_BEFORE_DAYS = 5
_LEAST_SIGMAS = 5.0
_LEAST_SHARE_OF_DEMAND = 0.15
_LONGEST_DAYS = 150
_MONTH_DAYS = 30
_SD_PER_MAD = 1.4826


@dataclass(frozen=True)
class Transfer:
    """The periods from `start` up to `stop`. With no `stop`, the change was for good."""

    start: int
    stop: int | None
    step_mw: float


@dataclass(frozen=True)
class _Days:
    """The days with enough readings. Not holidays, whose own terms would take a transfer."""

    first: Ints
    last: Ints
    level: Floats
    demand: Floats
    margins: list[Floats]
    """For loads and for generators: the share of their modelled power that may be wrong."""


def find_transfers(fit: Fit, power_mw: Floats) -> list[Transfer]:
    """The transfers in `power_mw`, which may hold readings that the fit left out."""
    # The slow terms bend towards a long transfer, so they are put back.
    unexplained = power_mw / fit.point_mw - fit.fitted + fit.power(*_SLOW_TERMS)
    weights = spread_by_sun(fit.residual, fit.conditions) ** -2 * ~np.isnan(unexplained)
    days = _days(fit, unexplained, weights)
    if len(days.level) < 3 * _BEFORE_DAYS:
        return []

    def edge(day: int, before: float, after: float) -> int:
        """The period near a day's start at which the level changes."""
        near = slice(days.first[max(day - 1, 0)], days.last[day] + 1)
        pull = (np.nan_to_num(unexplained[near]) - (before + after) / 2) * weights[near]
        gain = np.cumsum(np.append(0, pull * np.sign(after - before)))
        return int(near.start + gain.argmin())

    transfers = []
    for first, stop, step in _episodes(days):
        inside = days.level[first : stop or first + _BEFORE_DAYS]
        opening, closing = np.median(inside[:3]), np.median(inside[-3:])
        start = edge(first, opening - step, opening) if first else 0
        if stop is not None:
            ended = stop < len(days.level)
            stop = edge(stop, closing, closing - step) if ended else len(unexplained)
        if stop is None or stop - start >= fit.conditions.grid.per_day / 2:
            transfers.append(Transfer(start, stop, step * fit.point_mw))
    return transfers


def _days(fit: Fit, unexplained: Floats, weights: Floats) -> _Days:
    calendar = fit.conditions.calendar
    day = calendar.day - calendar.day.min()
    total = np.bincount(day, weights)
    ordinary = (weights > 0) & (calendar.special_day < 0)
    kept = np.flatnonzero(np.bincount(day, ordinary) >= fit.conditions.grid.per_day / 3)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(day, np.nan_to_num(values) * weights)[kept] / total[kept])

    by_sign = [{d: fit.component(d.name) for d in DEVICES if d.sign == sign} for sign in (1, -1)]
    demand = np.abs(mean(fit.component("base") + sum(by_sign[0].values())))
    none = np.zeros(len(day))
    return _Days(
        first=np.searchsorted(day, kept),
        last=np.searchsorted(day, kept, side="right") - 1,
        level=mean(unexplained),
        demand=np.maximum(demand, 10.0),
        margins=[mean(sum((d.transfer_margin * p for d, p in s.items()), none)) for s in by_sign],
    )


def _episodes(days: _Days) -> list[tuple[int, int | None, float]]:
    """Each episode's first day, the day after its last (None if it lasts), and its step."""
    jump, size = _change(days.level), len(days.level)
    noise = _SD_PER_MAD * np.median(np.abs(jump / days.demand))
    threshold = max(_LEAST_SIGMAS * noise, _LEAST_SHARE_OF_DEMAND) * days.demand
    threshold += sum(np.abs(_change(margin)) for margin in days.margins)
    episodes: list[tuple[int, int | None, float]] = []
    normal, next_day = days.level.copy(), 1
    for day in np.flatnonzero(np.abs(jump) > threshold).tolist():
        if day < next_day:
            continue
        before = np.median(normal[max(day - _BEFORE_DAYS, 0) : day])
        offsets = days.level[day : day + _LONGEST_DAYS] - before
        if abs(offsets[0]) <= threshold[day]:
            continue
        length = _length(offsets, jump[day : day + _LONGEST_DAYS])
        step = float(np.median(offsets[: min(length or _BEFORE_DAYS, _BEFORE_DAYS)]))
        # A return that is long in coming may belong to something else.
        reach = _LONGEST_DAYS if length is None else length * (length > _MONTH_DAYS)
        since = max(next_day, day - reach)
        if (opening := _faint_opening(jump[since:day] / -step)) is not None:
            first, stop, step = since + opening, day, -step
        elif length is not None:
            first, stop = day, day + length
        elif size - day <= _MONTH_DAYS:
            first, stop = day, size
        elif day <= _MONTH_DAYS and not episodes:
            first, stop, step = 0, day, -step
        else:
            first, stop = day, None
        episodes.append((first, stop, step))
        next_day = (stop or day) + 1
        # The days that follow are judged against the normal level, not the episode's.
        normal[:next_day] = before if first == day and stop else np.median(offsets[:3]) + before
    return episodes


def _length(offsets: Floats, jumps: Floats) -> int | None:
    """Days until the level is soon back near the old one, or later jumps half way there."""
    step = offsets[:2][np.abs(offsets[:2]).argmax()]
    back = offsets / step < 0.4
    soon = np.arange(len(offsets)) <= 2 * _BEFORE_DAYS
    returns = jumps / step < -0.5
    stays = np.append(returns[1:], True)
    ends = np.flatnonzero(((back & soon) | (returns & stays))[1:])
    return int(ends[0]) + 1 if len(ends) else None


def _faint_opening(jumps: Floats) -> int | None:
    """The day of an earlier, opposite jump that was too faint to notice on its own."""
    sustained = np.minimum(jumps[:-1], jumps[1:])
    if not len(sustained) or sustained.max() < 0.6:
        return None
    return int(sustained.argmax())


def _change(values: Floats) -> Floats:
    """Each day's value less the median of the days just before it."""
    padded = np.pad(values, (_BEFORE_DAYS, 0), mode="edge")[:-1]
    return np.asarray(values - np.median(sliding_window_view(padded, _BEFORE_DAYS), axis=1))
