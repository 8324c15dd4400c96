"""What recent residuals say about the model's coming error.

Every summary is a fading mean that sinks to zero as readings grow scarce, so the tracker coasts
through gaps. The summaries' weights at each lead are learned from the hindcast.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from loadprism.forecasting.structural.hindcast import Hindcast, Prior
from loadprism.network.arrays import Floats

_OUTLIER = 4.0
"""In usual residuals. A larger one, such as a load transfer, says little about next week."""

# Set on the development data that `terms.py` names.
_PRIOR_DAYS = 60
_DAY_HALF_LIFE, _WEEK_HALF_LIFE, _MONTH_HALF_LIFE, _GAIN_HALF_LIFE = 0.7, 4, 20, 10  # days
_WEEKDAY_HALF_LIFE_WEEKS = 6
_LATELY_DAYS = 1 / 8
_FAST_H, _SLOW_H, _SLOWEST_H = 2.5, 10, 24
_NOISE_FLOOR_SHARE, _NOISE_FLOOR_POINTS = 1 / 2, 1 / 7
_PRIORS = {
    "last reading, fast": Prior(0.7),
    "last reading, slow": Prior(0.1),
    "last hours": Prior(0.2),
    "day's level": Prior(0.35, half_life_days=15),
    "week's level": Prior(0.4, half_life_days=15),
    "month's level": Prior(0.2),
    "day's shape": Prior(0.2, half_life_days=3),
    "week's shape": Prior(0.35, half_life_days=15),
    "week's detail": Prior(0.5, half_life_days=20),
    "month's shape": Prior(0.35),
    "weekday's shape": Prior(0.15),
    "gain of loads": Prior(0.6, half_life_days=30),
    "gain of generation": Prior(0.6, half_life_days=30),
}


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
        limit_mw = _OUTLIER * (
            self.size_of(residual_mw, _MONTH_HALF_LIFE)[:, None] + self.point_mw / 10
        )
        return np.clip(residual_mw, -limit_mw, limit_mw)

    @cached_property
    def usual_mw(self) -> Floats:
        return self.size_of(self.calm_mw, _MONTH_HALF_LIFE)

    @cached_property
    def noise_mw(self) -> Floats:
        """For weights: `usual_mw`, but never far below its mean over the day."""
        floor_mw: Floats = _NOISE_FLOOR_SHARE * self.usual_mw.mean(axis=1, keepdims=True)
        return self.usual_mw + floor_mw + _NOISE_FLOOR_POINTS * self.point_mw

    @cached_property
    def day_mw(self) -> Floats:
        return fading_mean(self.hindcast.recent.residual_mw, _DAY_HALF_LIFE)

    @cached_property
    def week_mw(self) -> Floats:
        return fading_mean(self.calm_mw, _WEEK_HALF_LIFE)

    @cached_property
    def month_mw(self) -> Floats:
        return fading_mean(self.calm_mw, _MONTH_HALF_LIFE)


def tracked_mw(residuals: Residuals) -> Floats:
    """The expected error in every case, as (cases, days ahead, periods of a day)."""
    hindcast = residuals.hindcast
    noise_mw = hindcast.carried(residuals.noise_mw)
    target = np.clip(hindcast.ahead.residual_mw, -_OUTLIER * noise_mw, _OUTLIER * noise_mw)
    regressors = _latest(residuals) | _patterns(residuals) | _gains(residuals)
    return hindcast.learned(
        regressors, _PRIORS, target, (residuals.point_mw / noise_mw) ** 2, _PRIOR_DAYS
    )


def _latest(s: Residuals) -> dict[str, Floats]:
    """The last reading and the last few hours, beyond the week's pattern."""
    hours = s.hindcast.lead_hours
    news_mw = (s.hindcast.recent.residual_mw[:, -1] - s.week_mw)[..., None]
    last_mw = np.nan_to_num(news_mw[:, -1:])
    lately_mw = fading_mean(news_mw, _LATELY_DAYS * s.hindcast.per_day)[..., None]
    fast, slow, slowest = (np.exp(-hours / h).round(4) for h in (_FAST_H, _SLOW_H, _SLOWEST_H))
    return {
        "last reading, fast": last_mw * fast,
        "last reading, slow": last_mw * slow,
        "last hours": lately_mw * slowest,
    }


def _patterns(s: Residuals) -> dict[str, Floats]:
    """The daily level and shape as of yesterday, this week and this month; and each weekday's."""
    carried, precision = s.hindcast.carried, (s.point_mw / s.noise_mw) ** 2
    day, week, month = (
        np.average(by_period, axis=1, weights=precision, keepdims=True)
        for by_period in (s.day_mw, s.week_mw, s.month_mw)
    )
    by_week = (s.calm_mw - s.month_mw[:, None]).reshape(len(day), -1, 7 * s.hindcast.per_day)
    return {
        "day's level": day[..., None],
        "week's level": week[..., None],
        "month's level": month[..., None],
        "day's shape": carried(s.smooth(s.day_mw) - day),
        "week's shape": carried(s.smooth(s.week_mw) - week),
        "week's detail": carried(s.week_mw - s.smooth(s.week_mw)),
        "month's shape": carried(s.month_mw - month),
        "weekday's shape": carried(s.smooth(fading_mean(by_week, _WEEKDAY_HALF_LIFE_WEEKS, 1.0))),
    }


def _gains(s: Residuals) -> dict[str, Floats]:
    """Loads or generation that has lately answered the weather more, or less, than modelled."""
    hindcast, regressors = s.hindcast, {}
    prior_weight = (s.noise_mw**2).sum(axis=1) / 2
    for name, then_mw, coming_mw in (
        ("gain of loads", hindcast.recent.drawn_mw, hindcast.ahead.drawn_mw),
        ("gain of generation", hindcast.recent.generation_mw, hindcast.ahead.generation_mw),
    ):
        typical_mw = fading_mean(then_mw + 0 * s.calm_mw, _GAIN_HALF_LIFE, 1e-3)
        swing_mw = then_mw - typical_mw[:, None]
        along, spread = (
            fading_mean(swing_mw * other, _GAIN_HALF_LIFE).sum(axis=1)
            for other in (s.calm_mw, swing_mw)
        )
        gain = (along / (spread + prior_weight))[:, None, None]
        regressors[name] = gain * (coming_mw - hindcast.carried(typical_mw))
    return regressors
