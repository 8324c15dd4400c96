"""What a meter would have read under normal running, from its neighbours and its own model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from loadprism.convex.nonnegative import nonnegative
from loadprism.neighbours.covariance import Completed, precision_from
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Floats, Mask
from loadprism.prepare.conditions import Conditions

_LEVEL = 0.8
# The rest were set on weeks deleted from `ausgrid`.
_BLOCK_DAYS, _HALF_LIFE_DAYS = 14, 50
_SEEN_BEFORE = 1.25
"""The neighbours' weights have seen the hidden weeks, so those errors are too small by this."""
_BRIDGE_DAYS, _BRIDGE_PRIOR = 2.5, 0.1
_LEVEL_DAYS, _LAST_DAYS = 60.0, 1 / 12
"""The days on either side of a gap, and the last reading, say how far off the estimate is. That
is forgotten over these times."""
_HIDDEN_EVERY_WEEKS = 4
_AGE_CLASSES_H = (0, 3, 24, 84)
"""Errors are measured apart for these hours from the nearest reading, up to half a week."""
_WANDERING = 0.15
"""Beyond that, they grow with this power of the time."""
_LEAST_ERRORS = 30


class Lent(NamedTuple):
    """What a site's neighbours read, weighted to follow the site."""

    power_mw: np.ndarray
    """With the site's own usual week."""
    share: np.ndarray
    """Of what they can tell, that they did tell in each period: less where some were left out."""


class Expected(NamedTuple):
    power_mw: Floats
    error_mw: Floats
    """Half the width of its 80% range."""


def lent_by(
    anomalies: Completed, usual: np.ndarray, sites: Sequence[int], per_day: int
) -> list[Lent]:
    """For each of these columns, from all the others, in the unit of its anomalies.

    How sites follow each other changes with the season, so each fortnight has weights of its own.
    """
    values, variance = anomalies.values, anomalies.variance
    blocks = [
        slice(start, start + _BLOCK_DAYS * per_day)
        for start in range(0, len(values), _BLOCK_DAYS * per_day)
    ]
    grams = np.array(
        [values[b].T @ values[b] + np.diag(variance[b].sum(axis=0)) for b in blocks], np.float64
    )
    apart_days = _BLOCK_DAYS * np.abs(np.subtract.outer(*[np.arange(len(blocks))] * 2))
    power = np.nan_to_num(usual[:, sites])
    for block, gram in zip(
        blocks, np.tensordot(0.5 ** (apart_days / _HALF_LIFE_DAYS), grams, 1), strict=True
    ):
        precision = precision_from(gram)[:, sites]
        weights = -precision / precision[sites, np.arange(len(sites))]
        weights[sites, np.arange(len(sites))] = 0
        power[block] += values[block] @ weights.astype(np.float32)
    alone = values[:, sites].var(axis=0) + variance[:, sites].mean(axis=0)
    with_all = 1 / anomalies.precision.diagonal()[sites]
    share = 1 - (variance[:, sites] - with_all).clip(0) / np.maximum(alone - with_all, 1e-12)
    return [Lent(*columns) for columns in zip(power.T, share.clip(0, 1).T, strict=True)]


def expected(
    conditions: Conditions, power_mw: Floats, models_mw: Sequence[Floats], lent: Lent | None
) -> Expected:
    """An estimate for every period, from the readings that are not NaN.

    The neighbours and the model give the day's departure from the usual week, and the site's own
    nearby weeks give that week. The range is what this misses by on weeks hidden from it.
    """
    usual, grid = UsualWeek(conditions), conditions.grid
    guide = _guide(usual, power_mw, models_mw, lent)
    left = power_mw - guide
    known = ~np.isnan(left)
    if known.all() or not known.any():
        return Expected(np.where(known, power_mw, np.nan), np.where(known, 0.0, np.nan))
    estimate = _interpolated(usual, left, grid.per_day)
    spread = _spread(usual, np.abs(left - estimate))
    week = (
        np.arange(grid.size) // (7 * grid.per_day)
        if known.sum() > 56 * grid.per_day
        else np.arange(grid.size) // grid.per_day
    )
    errors, ages_h = [], []
    for turn in (1, 3):
        hidden = known & (week % _HIDDEN_EVERY_WEEKS == turn)
        missed = left - _interpolated(usual, np.where(hidden, np.nan, left), grid.per_day)
        errors.append((np.abs(missed) / spread)[hidden])
        ages_h.append(_ages(known & ~hidden)[hidden] / grid.per_hour)
    error = spread * _widening(
        np.concatenate(errors), np.concatenate(ages_h), _ages(known) / grid.per_hour
    )
    if lent is not None:
        # Without its neighbours, a site has only its model or its usual week.
        alone = power_mw - _guide(usual, power_mw, models_mw, None)
        ratio = np.nanmean(np.abs(alone - usual(alone))) / (
            np.nanmean(np.abs(left - usual(left))) + 1e-12
        )
        error *= _SEEN_BEFORE * np.sqrt(lent.share + (1 - lent.share) * max(ratio, 1) ** 2)
    return Expected(guide + estimate, error)


def _guide(
    usual: UsualWeek, power_mw: Floats, models_mw: Sequence[Floats], lent: Lent | None
) -> Floats:
    """The mix of the neighbours and the model that best follows the readings."""
    models = [mw for mw in models_mw if not np.isnan(mw).all()]
    models = [np.where(np.isnan(mw), np.nan_to_num(usual(mw)), mw) for mw in models]
    if lent is None:
        return _mixed(usual, power_mw, models)
    with_all = _mixed(usual, power_mw, [lent.power_mw.astype(np.float64), *models])
    if not models or lent.share.min() > 0.9:
        return with_all
    apart = _mixed(usual, power_mw, models) - with_all
    return np.asarray(with_all + (1 - lent.share) * (apart - usual(apart)))


def _mixed(usual: UsualWeek, power_mw: Floats, guides: Sequence[Floats]) -> Floats:
    if not guides:
        return np.zeros(len(power_mw))
    series = np.column_stack([*guides, power_mw]) + 0 * power_mw[:, None]
    anomalies = np.nan_to_num(series - usual(series))
    gram = anomalies.T @ anomalies
    ridge = 1e-3 * np.diag(gram.diagonal()[:-1] + 1e-12)
    weights = nonnegative((gram[:-1, :-1] + ridge)[None], gram[None, :-1, -1:])
    return np.asarray(weights.ravel() @ np.array(guides))


def _interpolated(usual: UsualWeek, values: Floats, per_day: int) -> Floats:
    """The usual week, moved to meet the readings on either side of each gap."""
    week = usual(values)
    week = np.where(np.isnan(week), np.nanmean(values), week)
    known, width = ~np.isnan(values), int(2 * _BRIDGE_DAYS * per_day) | 1
    total, count = (
        uniform_filter1d(uniform_filter1d(each, width, mode="constant"), width, mode="constant")
        for each in (np.where(known, values - week, 0), known.astype(np.float64))
    )
    rows, periods, ages = np.flatnonzero(known), np.arange(len(values)), _ages(known) / per_day
    level = total[rows] / (count[rows] + _BRIDGE_PRIOR)
    last = values[rows] - week[rows] - level
    level, last = (np.interp(periods, rows, each) for each in (level, last))
    return np.asarray(
        week + level * np.exp(-ages / _LEVEL_DAYS) + last * np.exp(-ages / _LAST_DAYS) * ~known
    )


def _spread(usual: UsualWeek, size: Floats) -> Floats:
    """The typical size of an error at that time of day and year."""
    typical = np.nanmean(size) + 1e-12
    return np.asarray(
        np.nan_to_num(usual(np.minimum(size, 5 * typical)), nan=typical) + typical / 3
    )


def _ages(known: Mask) -> Floats:
    """Periods to the nearest known one."""
    periods = np.arange(len(known), dtype=np.float64)
    last = np.maximum.accumulate(np.where(known, periods, -np.inf))
    coming = np.minimum.accumulate(np.where(known, periods, np.inf)[::-1])[::-1]
    return np.minimum(periods - last, coming - periods)


def _widening(errors: Floats, ages_h: Floats, wanted_h: Floats) -> Floats:
    """The error's `_LEVEL` quantile over the spread, at each wanted time from a reading."""
    middles_h, sizes = [], []
    for first, last in pairwise(_AGE_CLASSES_H):
        if (rows := (ages_h > first) & (ages_h <= last)).sum() >= _LEAST_ERRORS:
            middles_h.append(np.median(ages_h[rows]))
            sizes.append(np.quantile(errors[rows], _LEVEL))
    if not sizes:
        return np.full(len(wanted_h), np.nan)
    beyond = np.maximum(wanted_h / middles_h[-1], 1) ** _WANDERING
    return np.asarray(np.interp(wanted_h, middles_h, np.maximum.accumulate(sizes)) * beyond)
