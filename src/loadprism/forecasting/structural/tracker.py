"""What recent residuals say about the model's coming error.

Every summary is a fading mean that sinks to zero as readings grow scarce, so the tracker coasts
through gaps. The summaries' weights at each lead are learned from the hindcast.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from loadprism.forecasting.structural.hindcast import Hindcast, Regressor
from loadprism.network.arrays import Floats

_OUTLIER = 4.0
"""In usual residuals. A larger one, such as a load transfer, says little about next week."""
_PRIOR_DAYS = 60
_GAIN_DAYS = 10


def fading_mean(values: Floats, half_life: float, prior_weight: float = 0.1) -> Floats:
    """Over the second of three axes, newest last. `prior_weight` is the weight of a zero."""
    weights = (0.5 ** (np.arange(values.shape[1])[::-1] / half_life)).astype(np.float32)
    known = ~np.isnan(values)
    total, count = weights @ np.where(known, values, 0), weights @ known.astype(np.float32)
    return np.asarray(total / (count + prior_weight))


@dataclass(frozen=True)
class Residuals:
    """Summaries of each case's recent residuals, as (cases, periods of a day)."""

    hindcast: Hindcast
    point_mw: float

    def smooth(self, by_period: Floats) -> Floats:
        """Over an hour or so either way."""
        return gaussian_filter1d(by_period, self.hindcast.per_day / 24, mode="wrap")

    def size_of(self, residual_mw: Floats, half_life_days: float) -> Floats:
        """The mean size; a point in periods that have no readings."""
        beyond_a_point = fading_mean(np.abs(residual_mw) - self.point_mw, half_life_days, 0.01)
        return self.smooth(beyond_a_point + self.point_mw).clip(0)

    @cached_property
    def calm_mw(self) -> Floats:
        """The residuals of every recent day, with outliers drawn in."""
        residual_mw = self.hindcast.recent.residual_mw
        limit_mw = _OUTLIER * (self.size_of(residual_mw, 20)[:, None] + self.point_mw / 10)
        return np.clip(residual_mw, -limit_mw, limit_mw)

    @cached_property
    def usual_mw(self) -> Floats:
        return self.size_of(self.calm_mw, 20)

    @cached_property
    def noise_mw(self) -> Floats:
        """For weights: `usual_mw`, but never far below its mean over the day."""
        floor_mw: Floats = self.usual_mw.mean(axis=1, keepdims=True) / 2 + self.point_mw / 7
        return self.usual_mw + floor_mw

    @cached_property
    def day_mw(self) -> Floats:
        return fading_mean(self.hindcast.recent.residual_mw, 0.7)

    @cached_property
    def week_mw(self) -> Floats:
        return fading_mean(self.calm_mw, 4)

    @cached_property
    def month_mw(self) -> Floats:
        return fading_mean(self.calm_mw, 20)


def tracked_mw(residuals: Residuals) -> Floats:
    """The expected error in every case, as (cases, days ahead, periods of a day)."""
    hindcast = residuals.hindcast
    noise_mw = hindcast.carried(residuals.noise_mw)
    target = np.clip(hindcast.ahead.residual_mw, -_OUTLIER * noise_mw, _OUTLIER * noise_mw)
    regressors = [*_latest(residuals), *_patterns(residuals), *_gains(residuals)]
    return hindcast.learned(regressors, target, (residuals.point_mw / noise_mw) ** 2, _PRIOR_DAYS)


def _latest(s: Residuals) -> list[Regressor]:
    """The last reading and the last few hours, beyond the week's pattern."""
    hours = s.hindcast.lead_hours
    news_mw = (s.hindcast.recent.residual_mw[:, -1] - s.week_mw)[..., None]
    last_mw = np.nan_to_num(news_mw[:, -1:])
    lately_mw = fading_mean(news_mw, s.hindcast.per_day / 8)[..., None]
    fast, slow, slowest = (np.exp(-hours / memory_h).round(4) for memory_h in (2.5, 10, 24))
    return [
        Regressor(last_mw * fast, 0.7),
        Regressor(last_mw * slow, 0.1),
        Regressor(lately_mw * slowest, 0.2),
    ]


def _patterns(s: Residuals) -> list[Regressor]:
    """The daily level and shape as of yesterday, this week and this month; and each weekday's."""
    carried, precision = s.hindcast.carried, (s.point_mw / s.noise_mw) ** 2
    day, week, month = (
        np.average(by_period, axis=1, weights=precision, keepdims=True)
        for by_period in (s.day_mw, s.week_mw, s.month_mw)
    )
    by_week = (s.calm_mw - s.month_mw[:, None]).reshape(len(day), -1, 7 * s.hindcast.per_day)
    return [
        Regressor(day[..., None], 0.35, 15),
        Regressor(week[..., None], 0.4, 15),
        Regressor(month[..., None], 0.2),
        Regressor(carried(s.smooth(s.day_mw) - day), 0.2, 3),
        Regressor(carried(s.smooth(s.week_mw) - week), 0.35, 15),
        Regressor(carried(s.week_mw - s.smooth(s.week_mw)), 0.5, 20),
        Regressor(carried(s.month_mw - month), 0.35),
        Regressor(carried(s.smooth(fading_mean(by_week, 6, 1.0))), 0.15),
    ]


def _gains(s: Residuals) -> list[Regressor]:
    """Heating or generation that has lately answered the weather more, or less, than modelled."""
    hindcast, regressors = s.hindcast, []
    prior_weight = (s.noise_mw**2).sum(axis=1) / 2
    for then_mw, coming_mw in (
        (hindcast.recent.thermal_mw, hindcast.ahead.thermal_mw),
        (hindcast.recent.generation_mw, hindcast.ahead.generation_mw),
    ):
        typical_mw = fading_mean(then_mw + 0 * s.calm_mw, _GAIN_DAYS, 1e-3)
        swing_mw = then_mw - typical_mw[:, None]
        along, spread = (
            fading_mean(swing_mw * other, _GAIN_DAYS).sum(axis=1) for other in (s.calm_mw, swing_mw)
        )
        gain = (along / (spread + prior_weight))[:, None, None]
        regressors.append(Regressor(gain * (coming_mw - hindcast.carried(typical_mw)), 0.6, 30))
    return regressors
