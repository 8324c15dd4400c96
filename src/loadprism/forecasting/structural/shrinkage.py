"""How far to shrink a weather run towards normal at each lead.

A run's departure from normal is split into its daily mean and the detail, which lose skill at
different rates. The truth is regressed on each, over the archive of runs where there is one. The
regressions lean on a prior for one run of a global model, which is all that a new user has.
"""

from dataclasses import dataclass

import numpy as np

from loadprism.forecasting.structural.by_lead import regress_by_lead
from loadprism.forecasting.structural.climate import running_mean
from loadprism.forecasting.structural.drivers import Driver
from loadprism.network.arrays import Floats, Ints
from loadprism.network.weather import LONGEST_LEAD_DAYS, run_skill
from loadprism.prepare.series import mean_of_known

SAMPLES_PER_DAY = 8
_PRIOR_RUNS = 40
_BIAS_PRIOR_RUNS = 30
_LEAD_DAYS = np.arange(0.5, LONGEST_LEAD_DAYS, dtype=np.float64)
_EARLIER_RUNS = 3
_INDEPENDENT_MEMBERS = 5
"""Members share their model's faults, so no ensemble counts for more than this many."""


@dataclass(frozen=True)
class Archive:
    """One run a day, the newest last, as departures from normal at `SAMPLES_PER_DAY` leads."""

    periods: Ints
    """(runs, samples), on the site's grid."""
    said: Floats
    truth: Floats
    """NaN where it is not known yet."""


def shrunk(
    driver: Driver, run: Floats, members: int, archive: Archive, per_day: int
) -> tuple[Floats, Floats]:
    """The expected departure at each lead of the newest run, which is a mean of `members`; and
    the errors (2, leads) of its daily mean and its detail, as shares of the climate's spread."""
    errors = archive.said - archive.truth
    bias = np.nansum(errors) / (
        np.count_nonzero(~np.isnan(errors)) + _BIAS_PRIOR_RUNS * errors[0].size
    )
    said, run = archive.said - bias, run - bias
    slow = running_mean(said, SAMPLES_PER_DAY)
    slow_truth = running_mean(archive.truth, SAMPLES_PER_DAY)
    change = _said_earlier(slow, archive.periods[:, 0] * SAMPLES_PER_DAY // per_day) - slow
    periods = archive.periods[-1, 0] + np.arange(len(run))
    own_change = np.interp(periods, archive.periods[-1], np.nan_to_num(change[-1]))
    past = _regressors(said, np.nan_to_num(change), archive.periods / per_day, SAMPLES_PER_DAY)
    own = _regressors(run, own_change, periods / per_day, per_day)
    targets = slow_truth, archive.truth - slow_truth

    lead_days = np.arange(len(run)) / per_day
    expected, error_sds = np.zeros(len(run)), []
    for x, y, x_now, prior in zip(past, targets, own, _priors(driver, members), strict=True):
        coefficients, unexplained = _learned(x, y, *prior)
        for by_day, regressor in zip(coefficients.T, x_now, strict=True):
            expected += np.interp(lead_days, _LEAD_DAYS, by_day) * regressor
        error_sds.append(np.interp(lead_days, _LEAD_DAYS, np.sqrt(np.minimum(unexplained, 1))))
    return expected, np.array(error_sds)


def _regressors(said: Floats, change: Floats, days: Floats, per_day: int) -> tuple[Floats, Floats]:
    """For the daily mean: itself, its four-day mean, earlier runs' and a bias. For the detail:
    itself, and a bias that follows the time of day."""
    slow = running_mean(said, per_day)
    return (
        np.array([slow, running_mean(slow, 4 * per_day + 1), slow + change, np.ones_like(slow)]),
        np.array([said - slow, np.sin(2 * np.pi * days), np.cos(2 * np.pi * days)]),
    )


def _priors(driver: Driver, members: int) -> list[tuple[Floats, Floats]]:
    """The coefficients and unexplained variance if each member, like the truth, has the
    climate's variance, and they all have a share `skill` of it in common."""
    priors = []
    # As timing is lost, one run's neighbouring days and earlier runs serve as its ensemble.
    blurred = np.minimum(_LEAD_DAYS / 8, 1)[:, None] * (members == 1)
    for skill, fading_days, mix in (
        (driver.skill, driver.skill_days, [1, 0, 0, 0] + blurred * [-0.65, 0.3, 0.35, 0]),
        (driver.detail_skill, 0.7 * driver.skill_days, np.array([1, 0, 0])),
    ):
        shared = run_skill(_LEAD_DAYS, skill, fading_days)
        slope = shared / (shared + (1 - shared) / min(members, _INDEPENDENT_MEMBERS))
        priors.append((slope[:, None] * mix, 1 - slope * shared))
    return priors


def _learned(
    regressors: Floats, target: Floats, prior: Floats, prior_unexplained: Floats
) -> tuple[Floats, Floats]:
    """Coefficients, and the share of variance that they leave, for each day of lead."""
    usable = ~np.isnan(regressors[0] + target)
    stacked = np.where(usable, [*regressors, target, usable], 0.0)
    split = stacked.reshape(len(stacked), len(target), LONGEST_LEAD_DAYS, -1)
    by_day = np.moveaxis(split, 2, 0).reshape(LONGEST_LEAD_DAYS, len(stacked), -1)
    x, y, weights = by_day[:, :-2], by_day[:, -2], by_day[:, -1]
    runs = weights.sum(axis=1) / SAMPLES_PER_DAY
    prior_weight = _PRIOR_RUNS / max(runs.max(), 1e-3)
    coefficients = regress_by_lead(
        x, y, weights, _LEAD_DAYS, prior, prior_weight, non_negative=False
    )
    left = ((y - (coefficients[:, None] @ x)[:, 0]) ** 2).sum(axis=1) / ((y**2).sum(axis=1) + 1e-12)
    return coefficients, (runs * left + _PRIOR_RUNS * prior_unexplained) / (runs + _PRIOR_RUNS)


def _said_earlier(said: Floats, first: Ints) -> Floats:
    """The mean of what the few runs before each one said of the same times."""
    earlier = np.full((_EARLIER_RUNS, *said.shape), np.nan)
    for back, values in enumerate(earlier, 1):
        lead = (first[back:] - first[:-back])[:, None] + np.arange(said.shape[1])
        theirs = np.take_along_axis(said[:-back], lead.clip(0, said.shape[1] - 1), axis=1)
        values[back:] = np.where(lead < said.shape[1], theirs, np.nan)
    return mean_of_known(earlier)
