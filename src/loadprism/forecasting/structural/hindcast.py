"""The present situation, replayed at past moments whose fits had not seen what followed.

Each case has the present's time of day, its gaps in the readings and its wait for the horizon.
What is learned from the cases therefore suits any loss of readings, named or not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from loadprism.forecasting.protocol import HORIZON_DAYS, AsOfView
from loadprism.forecasting.structural.by_lead import regress_by_lead
from loadprism.forecasting.structural.model import Flows
from loadprism.forecasting.structural.refits import BLOCK_DAYS, REACH_DAYS, PastFit
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.prepare.series import padded

LONGEST_WAIT_DAYS = REACH_DAYS - BLOCK_DAYS - HORIZON_DAYS
_DAYS_BETWEEN_CASES, _MOST_CASES = 4, 100
_HALF_LIFE_DAYS = 240


@dataclass(frozen=True)
class Present:
    """The origin's own fit: its flows up to the last reading, and over the horizon."""

    stop: int
    """The period after the last usable reading."""
    recent: Flows
    ahead: Flows


@dataclass(frozen=True)
class Window:
    """Some days of every case, as (cases, days, periods of a day). The last case is the present."""

    residual_mw: Floats
    """Reading less model; NaN where there is none."""
    drawn_mw: Floats
    """By the model's devices."""
    generation_mw: Floats
    special: Mask
    """Holidays, and the quiet days around them."""


class Prior(NamedTuple):
    """The weight that a regressor usually earns, which halves with the lead."""

    weight: float
    half_life_days: float = np.inf


@dataclass(frozen=True)
class Hindcast:
    recent: Window
    """The `REACH_DAYS` up to the last reading."""
    ahead: Window
    wait: int
    """The periods from the last reading to the horizon."""
    days_ago: Floats

    @property
    def per_day(self) -> int:
        return int(self.ahead.residual_mw.shape[2])

    @property
    def wait_days(self) -> float:
        return self.wait / self.per_day

    @cached_property
    def lead_hours(self) -> np.ndarray:
        """From the last reading, as (days ahead, periods of a day)."""
        periods = self.wait + 1 + np.arange(HORIZON_DAYS * self.per_day, dtype=np.float32)
        return periods.reshape(HORIZON_DAYS, -1) * 24 / self.per_day

    @cached_property
    def weights(self) -> Floats:
        """Of each period ahead: less for older cases, and none where there is no reading."""
        fading = (0.5 ** (self.days_ago / _HALF_LIFE_DAYS)).astype(np.float32)
        return np.asarray(fading[:, None, None] * ~np.isnan(self.ahead.residual_mw))

    @cached_property
    def evidence_days(self) -> float:
        return float(self.weights.mean(axis=(1, 2)).sum() * _DAYS_BETWEEN_CASES)

    def carried(self, by_period: Floats) -> Floats:
        """Each case's pattern over a recent day or week, repeated through the days ahead."""
        days = np.roll(by_period, -self.wait, axis=1).reshape(len(by_period), -1, self.per_day)
        return days if days.shape[1] == 1 else np.tile(days, (1, HORIZON_DAYS // 7, 1))

    def by_age(self, ahead: Floats) -> np.ndarray:
        """(cases, periods), where a row is the same dates at every site; NaN if it has no case."""
        rows = np.full((_MOST_CASES, HORIZON_DAYS * self.per_day), np.nan, np.float32)
        ages = (self.days_ago / _DAYS_BETWEEN_CASES).round().astype(np.int64)
        rows[ages[ages < _MOST_CASES]] = ahead.reshape(len(ages), -1)[ages < _MOST_CASES]
        return rows

    def learned(
        self,
        regressors: Mapping[str, Floats],
        priors: Mapping[str, Prior],
        target: Floats,
        precision: Floats,
        prior_days: float,
    ) -> Floats:
        """For every case, the non-negative mix that best gave the target at each lead.

        Each regressor broadcasts to (cases, days ahead, periods of a day).
        """
        cases, days, per_day = target.shape
        stacked = np.empty((days, len(regressors), cases, per_day), np.float32)
        for i, regressor in enumerate(regressors.values()):
            stacked[:, i] = np.broadcast_to(regressor, target.shape).swapaxes(0, 1)
        features = stacked.reshape(days, len(regressors), -1)
        lead_days = self.lead_hours.mean(axis=1) / 24
        usual = map(priors.__getitem__, regressors)
        prior = np.array([weight * 0.5 ** (lead_days / days) for weight, days in usual])
        y, weights = (
            values.swapaxes(0, 1).reshape(days, -1).astype(np.float32)
            for values in (np.where(self.weights > 0, target, 0), precision * self.weights)
        )
        prior_weight = prior_days / max(self.evidence_days, 1e-3)
        mix = regress_by_lead(
            features, y, weights, lead_days, prior.T, prior_weight, non_negative=True
        )
        fitted = mix[:, None].astype(np.float32) @ features
        return np.asarray(fitted.reshape(days, cases, per_day).swapaxes(0, 1))


def hindcast_of(
    known: AsOfView, present: Present, past: Sequence[PastFit], fitted_mw: Floats
) -> Hindcast:
    """Gather the cases. `fitted_mw` are the readings that have weather."""
    now, per_day = known.history.grid.size, known.horizon.per_day
    back, size, stride = REACH_DAYS * per_day, known.horizon.size, _DAYS_BETWEEN_CASES * per_day
    wait = now - present.stop
    if wait > LONGEST_WAIT_DAYS * per_day:
        wait = (LONGEST_WAIT_DAYS - 7) * per_day + wait % (7 * per_day)
    moments = np.arange(present.stop % stride, present.stop - wait, stride)
    recent, ahead, stops = [], [], []
    for fit in past:
        series = _series(fit.flows, fitted_mw, fit.start, fit.cut - back, 2 * back)
        for stop in moments[(moments >= fit.cut) & (moments < fit.cut + BLOCK_DAYS * per_day)]:
            recent.append(series[:, stop - fit.cut :][:, :back])
            ahead.append(series[:, stop - fit.cut + back + wait :][:, :size])
            stops.append(stop)
    first, readings_mw = present.stop - len(present.recent.net), known.history.usable_mw
    recent.append(_series(present.recent, readings_mw, first, present.stop - back, back))
    ahead.append(_series(present.ahead, readings_mw, now, now, size))
    ends = np.array([*stops, present.stop])
    before = _window(known, recent, ends - back)
    after = _window(known, ahead, np.append(ends[:-1] + wait, now))
    before.residual_mw[:, np.isnan(before.residual_mw[-1])] = np.nan
    return Hindcast(before, after, now - present.stop, (present.stop - ends) / per_day)


def _series(flows: Flows, power_mw: Floats, flows_start: int, start: int, size: int) -> Floats:
    """The residual, and what devices draw and generate, over `size` periods from `start`."""
    net, drawn, generated = (padded(values, size, start - flows_start) for values in flows)
    residual = padded(power_mw, size, start) - net
    return np.array([residual, np.fmax(drawn, 0), np.fmax(generated, 0)], np.float32)


def _window(known: AsOfView, series: list[Floats], starts: Ints) -> Window:
    calendar, per_day = known.conditions.calendar, known.horizon.per_day
    residual, drawn, generation = np.stack(series, axis=1).reshape(3, len(series), -1, per_day)
    periods = starts[:, None] + np.arange(series[0].shape[1])
    special = (calendar.special_day >= 0).take(periods, mode="clip").reshape(residual.shape)
    return Window(residual, drawn, generation, special)
