"""A site's recent abnormal running: a substation's transfers, or a farm's loss of capacity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loadprism.convex.spread import spread_by_sun
from loadprism.convex.transfers import Transfer, searched, with_overrides
from loadprism.devices import demand_of, net_of
from loadprism.forecasting.protocol import Abnormal
from loadprism.forecasting.structural.switches import Jumps, switched
from loadprism.network.arrays import Floats
from loadprism.network.site import DISPATCHED
from loadprism.prepare.history import History
from loadprism.prepare.series import mean_of_known, padded
from loadprism.prepare.trace import by_day

type Models = Mapping[int, Mapping[str, Floats]]
"""The parts of several fits over one span, each under the first period that it has not seen. A fit
that has seen a transfer takes much of it for a season or a holiday, so the one before judges it."""
SEARCHED_DAYS = 112
"""An older change is taken for the site's normal running."""

# Set on sites of `ausgrid` that no backtest scores, with transfers put into them.
_PATTERN_DAYS = 14
_HOUR_SDS, _FORTNIGHT_SDS = 1.3, 1.0
"""The errors of a step that is measured so, in those of the jumps over an hour and a day."""
_LEAST_SHARE, _SHAPE_PRIOR = -0.7, 0.02
"""In squared shares of demand: the swing that a transfer must span to show its own shape."""
_LEAST_REDUCED_DAYS, _REDUCED_SIGMAS, _LEAST_GAIN, _MOST_GAIN = 2, 4, 0.1, 0.8
"""Set on `newton_downs` and `kelmarsh`. Too little output cannot be scaled back up."""


class _Offset(NamedTuple):
    """A transfer's power is its step, and a share of the swing of the site's own demand."""

    transfer: Transfer
    share: float
    demand_mw: float
    error_mw: float

    def under(self, parts_mw: Mapping[str, Floats]) -> Floats:
        return self.transfer.step_mw + self.share * (demand_of(parts_mw) - self.demand_mw)


def offsets_in(span: History, models: Models, point_mw: float) -> tuple[Floats, list[_Offset]]:
    """What transfers added in each period, and each of those that begin within the span."""
    per_day, latest = span.grid.per_day, models[span.grid.size]
    residual_mw = span.usable_mw - net_of(latest)
    residual, parts = residual_mw / point_mw, {k: mw / point_mw for k, mw in latest.items()}
    weights = spread_by_sun(residual - np.nanmedian(residual), span.conditions) ** -2
    # Without temperature, only its abruptness tells a switch from a cold snap.
    is_blind = np.isnan(span.conditions.temperature_c)
    large = searched(span.conditions, residual, weights, parts, point_mw)
    large = [transfer for transfer in large if not is_blind[transfer.start]]
    added_mw, offsets, cuts = np.zeros(span.grid.size), [], sorted(models)
    for start, stop in pairwise([0, *cuts]):
        parts_mw = models.get(start, latest)
        demand_mw, residual_mw = demand_of(parts_mw), span.usable_mw - net_of(parts_mw)
        jumps = Jumps(residual_mw - added_mw, per_day)
        found = switched(
            jumps, float(np.nanmean(np.abs(demand_mw))), large, range(start, stop), is_blind
        )
        ruled = with_overrides(found, span, residual_mw)
        for transfer in sorted(
            (t for t in ruled if max(start, 1) <= t.start < stop), key=lambda t: t.start
        ):
            if offset := _measured(transfer, residual_mw - added_mw, demand_mw, jumps):
                periods = slice(transfer.start, transfer.stop)
                # Load that follows the site's own also follows what its model misses.
                own_mw = offset.under(parts_mw)
                missed_mw = np.nan_to_num(residual_mw - added_mw - own_mw) / (1 + offset.share)
                added_mw[periods] += (own_mw + offset.share * missed_mw)[periods]
                offsets.append(offset)
    return added_mw, offsets


@dataclass(frozen=True)
class Running:
    """How a span of history departed from normal running."""

    added_mw: Floats
    """To import, in each period."""
    open_offsets: tuple[_Offset, ...] = ()
    gain: float = 1.0
    age_days: float = 0.0

    @property
    def warnings(self) -> tuple[str, ...]:
        is_switched, is_reduced = bool(self.open_offsets), self.gain != 1
        return ("abnormal_running",) * is_switched + ("reduced_capacity",) * is_reduced

    def ahead(self, parts_mw: Mapping[str, Floats], wait_days: float) -> Abnormal | None:
        """What goes on into a horizon with these parts."""
        if not self.warnings:
            return None
        offset_mw = sum((each.under(parts_mw) for each in self.open_offsets), 0 * parts_mw["base"])
        error_mw = float(np.linalg.norm([each.error_mw for each in self.open_offsets]))
        return Abnormal(offset_mw, self.gain, self.age_days, wait_days, error_mw)


def running_of(span: History, models: Models, point_mw: float) -> Running:
    """Of a span that ends at the last reading."""
    size = span.grid.size
    if span.site.kind in DISPATCHED:
        return Running(np.zeros(size))
    if span.site.kind != "substation":
        return _reduced(span, -net_of(models[min(models)]))
    added_mw, offsets = offsets_in(span, models, point_mw)
    still_open = tuple(each for each in offsets if (each.transfer.stop or size) >= size)
    start = max((each.transfer.start for each in still_open), default=size)
    return Running(added_mw, still_open, age_days=(size - start) / span.grid.per_day)


def _reduced(span: History, modelled_mw: Floats) -> Running:
    """A farm whose energy fell against its model's, and whose best output fell with it."""
    per_day, output_mw, none = span.grid.per_day, span.readings_mw, np.zeros(span.grid.size)
    read, modelled = (by_day(mw[::-1], per_day) for mw in (output_mw, modelled_mw + 0 * output_mw))
    days = np.arange(_LEAST_REDUCED_DAYS, len(read) - _PATTERN_DAYS)
    if not len(days):
        return Running(none)
    daily = np.nansum([read, modelled.clip(0)], axis=2)
    since = daily.cumsum(axis=1)[:, days - 1]
    before = daily.sum(axis=1, keepdims=True) - since
    (new, usual), scale = (a / (b + 1e-9) for a, b in (since, before)), since[1] / np.sqrt(days)
    best = ((usual - new) * scale * np.sqrt(1 - days / len(read))).argmax()
    age, gain = int(days[best]), float(new[best] / (usual[best] + 1e-9))
    noise = np.std(daily[0, age:] - usual[best] * daily[1, age:])
    tops = [np.fmax.reduce(part, axis=None) for part in (read[:age], read[age:][:_PATTERN_DAYS])]
    is_clear = (usual - new)[best] * scale[best] > _REDUCED_SIGMAS * noise
    if not (is_clear and _LEAST_GAIN < gain < _MOST_GAIN and tops[0] < _MOST_GAIN * tops[1]):
        return Running(none)
    none[-age * per_day :] = np.nan_to_num(span.usable_mw[-age * per_day :]) * (1 - 1 / gain)
    return Running(none, gain=gain, age_days=age)


def _measured(
    transfer: Transfer, residual_mw: Floats, demand_mw: Floats, usual: Jumps
) -> _Offset | None:
    """None if there are no readings to compare."""
    start, per_day, reach = transfer.start, usual.per_day, _PATTERN_DAYS * usual.per_day

    def days(values: Floats, first: int) -> Floats:
        return padded(values[: transfer.stop], reach, first).reshape(-1, per_day)

    before_mw, after_mw = days(residual_mw, start - reach), days(residual_mw, start)
    usual_mw = np.nan_to_num(mean_of_known(before_mw))
    before_mw, after_mw = before_mw - usual_mw, after_mw - usual_mw
    if np.isnan(before_mw).all() or np.isnan(after_mw).all():
        return None
    inside_mw = days(demand_mw, start) + 0 * after_mw
    mean_mw = float(np.nanmean(inside_mw))
    swing_mw = inside_mw - mean_of_known(inside_mw.T)[:, None]
    spread = np.nansum(swing_mw**2) + _SHAPE_PRIOR * per_day * mean_mw**2 + 1e-12
    share = max(float(np.nansum(swing_mw * after_mw) / spread), _LEAST_SHARE)
    level_mw, earlier_mw = (after_mw - share * (inside_mw - mean_mw)).ravel(), before_mw.ravel()
    hour_mw, day_mw = (
        mean_of_known(level_mw[1 : n + 1]) - mean_of_known(earlier_mw[-n - 1 : -1])
        for n in (max(per_day // 24, 1), per_day)
    )
    steps_mw = np.array([hour_mw, day_mw, np.nanmean(level_mw) - np.nanmean(earlier_mw)])
    sds_mw = np.array(
        [_HOUR_SDS * usual.hour_sd_mw[start], usual.day_sd_mw, _FORTNIGHT_SDS * usual.day_sd_mw]
    )
    weights = np.where(np.isnan(steps_mw), 0, sds_mw**-2.0) + np.array([0, 0, 1e-30])
    step_mw = float(np.average(np.nan_to_num(steps_mw), weights=weights))
    error_mw = min(float(weights.sum() ** -0.5), abs(step_mw))
    return _Offset(replace(transfer, step_mw=step_mw), share, mean_mw, error_mw)
