"""Load transfers: days on which switching gave a substation more or less to feed.

A transfer is an abrupt jump in the daily level of what the model leaves unexplained, and then an
abrupt return. Weather and habits move that level gradually, or together with heating and cooling.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from loadprism.convex.fit import Fit
from loadprism.convex.spread import spread_by_sun
from loadprism.convex.terms.seasons import SEASONAL_TERMS
from loadprism.devices import DEVICES, demand_of
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.history import History
from loadprism.prepare.series import SD_PER_MAD, mean_of_known, shifted
from loadprism.prepare.spans import overridden, rows_on
from loadprism.prepare.trace import by_day

_SLOW_TERMS = (*SEASONAL_TERMS, "christmas", "steps")
_BEFORE_DAYS = 5
_LEAST_SIGMAS = 5.0
_LEAST_SHARE_OF_DEMAND = 0.15
_LONGEST_DAYS = 150
_MONTH_DAYS = 30
_UNUSUAL_SHARE = 0.2  # of the two months around
_SPELL_DAYS, _LONGEST_SPELL_DAYS = 3, 7
"""No spell of weather left a step for over five days in `wpd`, `nyc` or `us_zones`."""
_RARE_JUMP = 0.995  # as a quantile of the site's own
_LEAST_JUMP = 0.6
"""Of its step, that a switch adds within an hour. A heat wave takes six to reach twice its own."""


@dataclass(frozen=True)
class Transfer:
    """The periods from `start` up to `stop`. With no `stop`, the change was for good."""

    start: int
    stop: int | None
    step_mw: float
    counterparts: tuple[str, ...] = ()
    """The sites that lost what this one gained, or the reverse."""


@dataclass(frozen=True)
class _Days:
    """The days with enough readings. Not holidays, whose own terms would take a transfer."""

    first: Ints
    last: Ints
    level: Floats
    demand: Floats
    margins: list[Floats]
    """For loads and for generators: the share of their modelled power that may be wrong."""


class SeenByNeighbours(NamedTuple):
    transfers: Sequence[Transfer]
    unexplained_mw: Floats
    """The readings less what the neighbours lead one to expect."""
    follows: bool
    """Whether the site follows its neighbours well enough for them to have the last word."""


def find_transfers(
    fit: Fit, history: History, power_mw: Floats, seen: SeenByNeighbours | None = None
) -> list[Transfer]:
    """The transfers in `power_mw`, which may hold readings that the fit left out."""
    # The slow terms bend towards a long transfer, so they are put back.
    unexplained = power_mw / fit.point_mw - fit.fitted + fit.power(*_SLOW_TERMS)
    parts = {name: fit.component(name) for name in ("base", *(d.name for d in DEVICES))}
    weights = spread_by_sun(fit.residual, fit.conditions) ** -2
    found = searched(fit.conditions, unexplained, weights, parts, fit.point_mw)
    unexplained_mw, per_day = unexplained * fit.point_mw, history.grid.per_day
    if seen:
        # What all the neighbours did too was weather or a holiday.
        found = [
            t for t in found if not _step_mw(seen.unexplained_mw, t, per_day) / t.step_mw < 0.5
        ]
        # Where the site's own weather explains more than its neighbours do, it must agree.
        clearer = _daily_noise_mw(seen.unexplained_mw, per_day) < _daily_noise_mw(
            unexplained_mw, per_day
        )
        theirs = [
            t
            for t in seen.transfers
            if (seen.follows and clearer and not _at_capacity_step(t, fit))
            or _step_mw(unexplained_mw, t, per_day) / t.step_mw > 0.5
        ]
        found = [
            *theirs,
            *(t for t in found if not any(_same(t, other, per_day) for other in theirs)),
        ]
    return sorted(with_overrides(found, history, unexplained_mw), key=lambda t: t.start)


def _at_capacity_step(transfer: Transfer, fit: Fit) -> bool:
    """To its neighbours, a farm that connects looks like load that leaves."""
    grid, reach_s = fit.conditions.grid, _MONTH_DAYS * DAY_S
    edges_s = [grid.start_s + grid.step_s * (edge or 0) for edge in (transfer.start, transfer.stop)]
    steps_s = (at for steps in fit.layout.steps_s.values() for at in steps)
    return any(abs(at - edge_s) < reach_s for at in steps_s for edge_s in edges_s)


def _daily_noise_mw(unexplained_mw: Floats, per_day: int) -> float:
    """The usual change in the daily mean from one day to the next."""
    return float(pd.Series(mean_of_known(by_day(unexplained_mw, per_day).T)).diff().abs().median())


def _step_mw(unexplained_mw: Floats, transfer: Transfer, per_day: int) -> float:
    """How far the first days of a transfer lie from the days before or, at the start, after."""
    start, stop, days = transfer.start, transfer.stop, _BEFORE_DAYS * per_day
    outside = unexplained_mw[:start][-days:] if start else unexplained_mw[stop:][:days]
    return float(
        pd.Series(unexplained_mw[start:stop][:days]).median() - pd.Series(outside).median()
    )


def _same(one: Transfer, other: Transfer, per_day: int) -> bool:
    """Whether the first lies mostly within the other, or is one of its switches."""
    if one.stop is None or other.stop is None:
        return any(
            edge is not None and abs(one.start - edge) < 2 * per_day
            for edge in (other.start, other.stop)
        )
    return 2 * (min(one.stop, other.stop) - max(one.start, other.start)) > one.stop - one.start


def searched(
    conditions: Conditions,
    unexplained: Floats,
    weights: Floats,
    parts: Mapping[str, Floats],
    point_mw: float,
) -> list[Transfer]:
    """The transfers in what a model with these parts leaves unexplained, both in points."""
    weights = weights * ~np.isnan(unexplained)
    days = _days(conditions, parts, unexplained, weights)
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
        is_long = stop is None or stop - start >= conditions.grid.per_day / 2
        if is_long and not _is_weather(conditions, unexplained, start, stop, step):
            transfers.append(Transfer(start, stop, step * point_mw))
    return transfers


def with_overrides(
    found: Iterable[Transfer], history: History, residual_mw: Floats
) -> list[Transfer]:
    """The user's own transfers, and those found that no override speaks of."""
    grid, overrides = history.grid, history.overrides
    if overrides is None:
        return list(found)
    settled = overridden(overrides, grid, "keep", "not_transfer", "transfer")
    transfers = [
        t for t in found if settled[t.start : t.stop or t.start + grid.per_day].mean() < 0.5
    ]
    given = overrides[overrides["verdict"] == "transfer"]
    for start, stop, lasts in zip(*rows_on(given, grid), given["end"].isna(), strict=True):
        start, stop = max(int(start), 0), min(int(stop), grid.size)
        if start < stop:
            told = Transfer(start, None if lasts else stop, np.nan)
            transfers.append(replace(told, step_mw=_step_mw(residual_mw, told, grid.per_day)))
    return transfers


def _is_weather(
    conditions: Conditions, unexplained: Floats, start: int, stop: int | None, step: float
) -> bool:
    """Whether more load built up over hours, as it does in unusual heat or cold.

    A few such days may be weather that the site's record of it missed.
    """
    grid, air_c = conditions.grid, conditions.drivers.mean("temperature_c", 24)
    if step < 0 or stop is None or stop - start > _LONGEST_SPELL_DAYS * grid.per_day:
        return False
    inside_c = pd.Series(air_c[start + grid.per_day // 2 : stop + grid.per_day // 2]).median()
    around_c = air_c[
        max(start - _MONTH_DAYS * grid.per_day, 0) : start + _MONTH_DAYS * grid.per_day
    ]
    cold_c, hot_c = pd.Series(around_c).quantile([_UNUSUAL_SHARE, 1 - _UNUSUAL_SHARE])
    is_usual = cold_c < inside_c < hot_c and stop - start > _SPELL_DAYS * grid.per_day
    jumps = unexplained - shifted(unexplained, grid.per_hour)
    least = max(_LEAST_JUMP * step, np.nanquantile(jumps, _RARE_JUMP))
    is_abrupt = np.any(jumps[max(start - grid.per_hour, 0) : start + 2 * grid.per_hour] > least)
    return not (is_abrupt or is_usual)


def _days(
    conditions: Conditions, parts: Mapping[str, Floats], unexplained: Floats, weights: Floats
) -> _Days:
    calendar = conditions.calendar
    day = calendar.day - calendar.day.min()
    total = np.bincount(day, weights)
    ordinary = (weights > 0) & (calendar.special_day < 0)
    kept = np.flatnonzero(np.bincount(day, ordinary) >= conditions.grid.per_day / 3)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(day, np.nan_to_num(values) * weights)[kept] / total[kept])

    devices = [device for device in DEVICES if device.name in parts]
    by_sign = [{d: parts[d.name] for d in devices if d.sign == sign} for sign in (1, -1)]
    demand = np.abs(mean(demand_of(parts)))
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
    noise = SD_PER_MAD * np.median(np.abs(jump / days.demand))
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
        # An earlier return still shows as a jump for half of the days that it is compared with.
        since = min(max(next_day + _BEFORE_DAYS // 2 * bool(episodes), day - reach), day)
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
