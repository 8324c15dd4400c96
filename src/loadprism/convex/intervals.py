"""80% intervals from resampled months. Values have the resample on their first axis."""

import numpy as np
from scipy.special import stdtrit

from loadprism.convex.design import Design
from loadprism.devices import family_of
from loadprism.network.arrays import Floats, Ints

RESAMPLES = 100
Z_80 = 1.2815515655446004
_LEAST_SOLAR_INFORMATION = 0.1
_REDRAWS = 200
_MOST_JACKKNIFE_GROUPS = 30
"""More would narrow Student's t by 2% at most, and cost time in step with their number."""


def month_bootstrap(
    design: Design, rng: np.random.Generator, resamples: int = RESAMPLES, by_quarter: bool = True
) -> Floats:
    """(resamples, months) counts: drawn within calendar quarters pooled over years, or freely.

    A resample that keeps under a tenth of a season-year's sunshine says nothing of that year's
    capacity, and is drawn again. One that never passes takes each month once.
    """
    strata = design.months % 12 // 3 if by_quarter else np.zeros_like(design.months)
    yearly = (name for name, term in design.columns.items() if term.sizes)
    sunshine = np.hstack([np.empty((len(strata), 0)), *map(design.information, yearly)])
    counts = np.ones((resamples, len(strata)))
    wanted = np.arange(resamples)
    for _ in range(_REDRAWS):
        drawn = _stratified(strata, len(wanted), rng)
        sound = (drawn @ sunshine >= _LEAST_SOLAR_INFORMATION * sunshine.sum(axis=0)).all(axis=1)
        counts[wanted[sound]] = drawn[sound]
        wanted = wanted[~sound]
        if not len(wanted):
            break
    return counts


def _stratified(strata: Ints, resamples: int, rng: np.random.Generator) -> Floats:
    counts = np.zeros((resamples, len(strata)))
    for stratum in np.unique(strata):
        size = int((strata == stratum).sum())
        counts[:, strata == stratum] = rng.multinomial(size, np.full(size, 1 / size), resamples)
    return counts


def inflation(quantity: str, months: int) -> float:
    """sqrt(m / (m - 1)): a bootstrap of m months a stratum understates variance by (m - 1) / m."""
    family = family_of(quantity)
    m = family.months if family and family.months else max(months / 4, 2.0)
    return float(np.sqrt(m / (m - 1)))


def percentile_interval(values: Floats, widening: float | Floats = 1.0) -> tuple[Floats, Floats]:
    """The 10th and 90th percentiles, widened about the median."""
    low, median, high = np.percentile(values, [10, 50, 90], axis=0)
    return median + widening * (low - median), median + widening * (high - median)


def month_jackknife(design: Design) -> Floats:
    """(resamples, months) counts, each without one month, or a run of them in a long history."""
    months = len(design.months)
    groups = min(months, _MOST_JACKKNIFE_GROUPS)
    group = np.arange(months) * groups // months
    return np.asarray(group != np.arange(groups)[:, None], np.float64)


def jackknife_half_width(values: Floats) -> Floats:
    """Half the width of the delete-one-month interval, on Student's t."""
    months = len(values)
    return np.asarray(stdtrit(months - 1, 0.9) * np.sqrt((months - 1) * values.var(axis=0)))
