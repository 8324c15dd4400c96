"""How large the tracked model's errors are, and their shape, from the hindcast's own errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from loadprism.forecasting.copula import as_scatter
from loadprism.forecasting.structural.hindcast import LONGEST_WAIT_DAYS, Hindcast, Prior
from loadprism.forecasting.structural.outlook import MEMBERS
from loadprism.forecasting.structural.tracker import Residuals, fading_mean, tracked_mw
from loadprism.network.arrays import Floats, Ints

DRAWS = 1024
_DRAW_LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
_USUAL_SHAPE = stdtrit(4, _DRAW_LEVELS)  # Student's t on 4 degrees, whose mean size is 1

# Set on the development data that `terms.py` names.
_SIZE_PRIOR_DAYS, _SHAPE_PRIOR_DAYS = 15, 40
_PRIORS = {
    "constant": Prior(0.1),
    "short history": Prior(10),
    "all year": Prior(0.1),
    "last month": Prior(0.15),
    "last week": Prior(0.5),
    "unsettled day": Prior(0.08),
    "sunshine": Prior(0.1),
    "broken cloud": Prior(0.1),
    "loads": Prior(0.02),
    "generation": Prior(0.04),
    "holiday": Prior(0.5),
}
_WAITED = ("constant", "short history", "last month")
_WAIT_ADDS = 0.25
"""To those priors, by the longest wait that is hindcast."""
_LARGEST_MISS = 5  # in the period's noise, as a larger one is an event and not a size
_PRECISION_POWER = 1.5
_BEST_OF_DAYS, _SUNLIT_NOISES = 28, 3
_PINNED_SHARE, _PINNED_H = 0.75, 3
"""Of the first hours' error, that the last reading removes; and the hours in which that fades."""
_WIDENING_BY_WAIT_DAYS = {0: 1.04, 3: 1.07, LONGEST_WAIT_DAYS: 1.14, 365: 2.0}
"""The hindcast chose the tracker's weights, so its errors are too small; the more so after a
long wait, when its cases overlap. Past the longest hindcast wait, the level wanders on."""
_SKIES = (0.35, 0.6, 0.85)
"""Shares of the best recent output, between which errors lean differently."""
_SD_PER_SIZE, _LARGEST_CASE, _SCATTER_PRIOR_CASES = 1.35, 4, 4


@dataclass(frozen=True)
class Errors:
    """The model's coming error is `centre_mw` plus `size_mw` times one of the `draws`."""

    centre_mw: Floats
    size_mw: Floats
    draws: Floats
    """(periods, `DRAWS`), equally likely."""
    cases: Floats
    """(cases, periods): the hindcast's errors in those sizes, newest first; NaN where unknown."""

    def scatter(self, members_mw: Floats) -> np.ndarray:
        """The weather's members and then the cases, each with its share of the variance."""
        weather_mw = members_mw - members_mw.mean(axis=0)
        share = weather_mw.var(axis=0)
        share /= share + (_SD_PER_SIZE * self.size_mw) ** 2
        count = np.count_nonzero(~np.isnan(self.cases), axis=0)
        told = (1 - share) * count / (count + _SCATTER_PRIOR_CASES)
        weather = as_scatter(np.resize(weather_mw, (MEMBERS, len(share))), share)
        return np.vstack(
            [weather, as_scatter(self.cases.clip(-_LARGEST_CASE, _LARGEST_CASE), told)]
        )


def errors_of(hindcast: Hindcast, point_mw: float, history_days: float) -> Errors:
    """Learn from the hindcast's cases, and apply that to the present."""
    residuals = Residuals(hindcast, point_mw)
    centre_mw = tracked_mw(residuals)
    error_mw = hindcast.ahead.residual_mw - centre_mw
    noise_mw = hindcast.carried(residuals.noise_mw)
    miss_mw = np.minimum(np.abs(error_mw), _LARGEST_MISS * noise_mw)
    best_mw = hindcast.carried(hindcast.recent.generation_mw[:, -_BEST_OF_DAYS:].max(axis=1))
    sky = np.minimum(hindcast.ahead.generation_mw / (best_mw + point_mw / 10), 1)
    regressors = _regressors(residuals, miss_mw, sky, history_days)
    precision = (point_mw / noise_mw) ** _PRECISION_POWER
    waited = 1 + _WAIT_ADDS * np.sqrt(min(hindcast.wait_days / LONGEST_WAIT_DAYS, 1))
    priors = _PRIORS | {name: Prior(waited * _PRIORS[name].weight) for name in _WAITED}
    size_mw = hindcast.learned(regressors, priors, miss_mw, precision, _SIZE_PRIOR_DAYS)
    size_mw = size_mw + point_mw / 100
    kinds = np.where(best_mw > _SUNLIT_NOISES * noise_mw, 1 + np.digitize(sky, _SKIES), 0)
    waits, factors = np.array(list(_WIDENING_BY_WAIT_DAYS.items())).T
    standardised = error_mw / size_mw
    return Errors(
        centre_mw[-1].ravel() / np.sqrt(max(hindcast.wait_days / LONGEST_WAIT_DAYS, 1.0)),
        size_mw[-1].ravel() * np.interp(hindcast.wait_days, waits, factors),
        _draws(standardised, kinds, hindcast.evidence_days),
        hindcast.by_age(standardised),
    )


def _regressors(
    s: Residuals, miss_mw: Floats, sky: Floats, history_days: float
) -> dict[str, Floats]:
    """What makes errors large."""
    hindcast, ahead, carried = s.hindcast, s.hindcast.ahead, s.hindcast.carried
    usual_mw = carried(s.usual_mw)
    all_year_mw = fading_mean(miss_mw.reshape(1, -1, hindcast.per_day), np.inf)
    age_days = np.maximum(history_days - hindcast.days_ago, 0.5)[:, None, None]
    regressors = {
        "constant": np.full(1, s.point_mw),
        "short history": s.point_mw / np.sqrt(age_days),
        "all year": all_year_mw,
        "last month": usual_mw,
        "last week": carried(s.size_of(s.calm_mw - s.week_mw[:, None], 7)),
        "unsettled day": carried(s.smooth(np.abs(s.day_mw - s.month_mw))),
        "sunshine": usual_mw * np.sqrt(sky),
        "broken cloud": usual_mw * 4 * sky * (1 - sky),
        "loads": ahead.drawn_mw,
        "generation": ahead.generation_mw,
        "holiday": usual_mw * ahead.special,
    }
    settled = 1 - _PINNED_SHARE * np.exp(-hindcast.lead_hours / _PINNED_H)
    return {name: values.astype(np.float32) * settled for name, values in regressors.items()}


def _draws(standardised: Floats, kinds: Ints, evidence_days: float) -> Floats:
    """For each period ahead, the quantiles of the hindcast errors of its kind.

    A bright forecast can only be too bright, and a dull one too dull. Kinds with few errors lean
    on Student's t.
    """
    known = ~np.isnan(standardised)
    draws = np.tile(_USUAL_SHAPE, (len(_SKIES) + 2, 1))
    for kind, shape in enumerate(draws):
        seen = np.sort(standardised[known & (kinds == kind)])
        if len(seen):
            days = evidence_days * np.sqrt(len(seen) / known.sum())
            own = seen[(_DRAW_LEVELS * len(seen)).astype(np.int64)]
            shape += days / (days + _SHAPE_PRIOR_DAYS) * (own - shape)
    return np.asarray(draws.astype(np.float32)[kinds[-1].ravel()])
