"""Transfers found by their switches, which take minutes where the weather takes hours.

A step may be too small to stand out from the errors of daily means, and still be the largest jump
that a site has made in an hour.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from loadprism.convex.transfers import Transfer
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.series import SD_PER_MAD, mean_of_known, padded, window_means
from loadprism.prepare.trace import by_day

# Set on sites of `ausgrid` that no backtest scores, with transfers put into them.
_HOUR_SDS, _OPENING_SDS, _CLOSING_SDS, _SPIKE = 1.5, 2.8, 2.0, 3.0
_PLAIN_HOUR_SDS = 4.0
_LEAST_SHARE_OF_DEMAND = 0.17
_LEAST_RETURN, _LEAST_SUSTAINED = 0.4, 0.45
"""Of the opening step."""
_LEAST_HOURS, _LEAST_BEFORE_DAYS, _BEFORE_DAYS = 6, 5, 28
_LEAST_ENDED_DAYS = 1.5
"""One hot day rises and falls as abruptly as a short transfer, which barely moves a forecast."""
_FIRST_FADE_DAYS, _FADE_DAYS = 0.4, 2.0
"""Of evidence against a step, which a day back at the old level gives half of."""


class Jumps:
    """At each period's start: the mean residual after it, less that before it."""

    def __init__(self, residual_mw: Floats, per_day: int) -> None:
        self.per_day, size = per_day, len(residual_mw)
        usual_mw = np.nan_to_num(mean_of_known(by_day(residual_mw, per_day)))
        self.residual_mw, self.mean_mw = residual_mw - np.resize(usual_mw, size), usual_mw.mean()

    def over(self, hours: int) -> Floats:
        """A switch falls inside the period that is left out between the two."""
        at, n = np.arange(len(self.residual_mw)), max(hours * self.per_day // 24, 1)
        stop = np.minimum(
            at + 1 + n, np.maximum(len(at), at + 1 + _LEAST_HOURS * self.per_day // 24)
        )
        after = window_means(self.residual_mw, at + 1, stop)
        return np.asarray(after - window_means(self.residual_mw, at - n, at))

    @cached_property
    def hour_mw(self) -> Floats:
        return self.over(1)

    @cached_property
    def day_mw(self) -> Floats:
        return self.over(24)

    @cached_property
    def hour_sd_mw(self) -> Floats:
        """By the time of day, as sunshine and timers make some hours rougher."""
        by_slot = np.nan_to_num(mean_of_known(np.abs(by_day(self.hour_mw, self.per_day))))
        smooth = uniform_filter1d(by_slot, self.per_day // 8, mode="wrap")
        sd_mw = np.sqrt(np.pi / 2) * np.maximum(by_slot, smooth)
        return np.resize(sd_mw, len(self.hour_mw)) + 1e-12

    @cached_property
    def day_sd_mw(self) -> float:
        sizes_mw = np.abs(self.day_mw[~np.isnan(self.day_mw)])
        return SD_PER_MAD * float(np.median(sizes_mw)) + 1e-12 if len(sizes_mw) else np.inf


def switched(
    jumps: Jumps, demand_mw: float, large: Sequence[Transfer], periods: range, is_blind: Mask
) -> Iterator[Transfer]:
    """Those that open in these periods, in order.

    `large` ones need no abrupt opening. Where the model `is_blind`, one must be plainly abrupt.
    """
    hour_mw, day_mw, per_day = jumps.hour_mw, jumps.day_mw, jumps.per_day
    hour_sds = np.nan_to_num(hour_mw / jumps.hour_sd_mw) * np.sign(np.nan_to_num(day_mw))
    day_sds = np.nan_to_num(np.abs(day_mw) / jumps.day_sd_mw)
    # A spike's edge is as abrupt, but is out of all proportion to the change in the day's mean.
    is_abrupt = (hour_sds > _HOUR_SDS) & (np.abs(hour_mw) < _SPIKE * np.abs(day_mw))
    sds = np.where(is_abrupt, np.sqrt(np.abs(hour_sds) * day_sds), 0)
    by_sign = np.array([sds * (day_mw > 0), sds * (day_mw < 0)])
    is_peak = by_sign == maximum_filter1d(by_sign, 2 * per_day)
    edges = np.flatnonzero((is_peak & (by_sign > _CLOSING_SDS)).any(axis=0))
    is_opening = (sds > _OPENING_SDS) & (np.abs(day_mw) > _LEAST_SHARE_OF_DEMAND * demand_mw)
    is_opening &= hour_sds > np.where(is_blind, _PLAIN_HOUR_SDS, _HOUR_SDS)
    openings = {_edge(jumps, at): float(day_mw[at]) for at in edges[is_opening[edges]].tolist()}
    for each in large:
        if all(abs(each.start - at) > per_day for at in openings):
            openings[each.start] = each.step_mw
    normal_mw = jumps.residual_mw.copy()
    for start, step_mw in sorted(item for item in openings.items() if item[0] in periods):
        closings = edges[(edges > start) & (day_mw[edges] / step_mw < -_LEAST_RETURN)]
        ends = [_edge(jumps, at) for at in closings.tolist()]
        ends += [each.stop for each in large if each.stop and abs(each.start - start) <= per_day]
        found = _sustained(normal_mw, start, step_mw, ends, per_day)
        # An early switch may end a transfer that opened before the span, and so meet the model.
        if found and start < 2 * _BEFORE_DAYS * per_day:
            away_mw = np.nanmedian(normal_mw[start : found.stop]) + jumps.mean_mw
            found = found if away_mw / found.step_mw > _LEAST_SUSTAINED else None
        if found:
            normal_mw[start : found.stop] -= found.step_mw
            yield found


def _sustained(
    residual_mw: Floats, start: int, step_mw: float, ends: list[int], per_day: int
) -> Transfer | None:
    """None if the level is back to normal after the switch, or fades as a spell of weather does."""
    before_mw = residual_mw[:start][~np.isnan(residual_mw[:start])][-_BEFORE_DAYS * per_day :]
    if len(before_mw) < _LEAST_BEFORE_DAYS * per_day:
        return None
    level = (residual_mw[start:] - np.median(before_mw)) / step_mw
    evidence = np.nancumsum(level.clip(-0.5, 1.5) - 0.5) / per_day
    peaks = np.maximum.accumulate(evidence).clip(0)
    faded = np.flatnonzero(peaks - evidence > np.minimum(_FIRST_FADE_DAYS + peaks, _FADE_DAYS))
    length = int(evidence[: faded[0] if len(faded) else None].argmax()) + 1
    near = [
        end
        for end in ends
        if abs(end - start - length) <= per_day and _is_back(level[end - start :], per_day)
    ]
    stop = min(near, key=lambda end: abs(end - start - length), default=None)
    inside = level[: stop and stop - start]
    if np.count_nonzero(~np.isnan(inside)) < _LEAST_HOURS * per_day / 24:
        return None
    has_faded = stop is None and len(faded)
    is_brief = stop is not None and stop - start < _LEAST_ENDED_DAYS * per_day
    if has_faded or is_brief or (share := float(np.nanmedian(inside))) < _LEAST_SUSTAINED:
        return None
    return Transfer(start, stop, step_mw * share)


def _is_back(level: Floats, per_day: int) -> bool:
    known = level[~np.isnan(level)][:per_day]
    return len(known) >= _LEAST_HOURS * per_day / 24 and bool(known.mean() < _LEAST_SUSTAINED)


def _edge(jumps: Jumps, at: int) -> int:
    """The first period that is mostly past a switch."""
    rises = np.diff(padded(jumps.residual_mw, 5, at - 2)) * np.sign(jumps.hour_mw[at])
    return at - 1 + int(np.nan_to_num(rises).argmax())
