"""How far to believe a weather run at each lead.

A run's departure from normal is split into its daily mean and the rest, which lose skill at
different rates. The truth is regressed on each, over the archive of runs where there is one. The
regressions lean on a prior for one run of a global model, which is all that a new user has.
"""

from dataclasses import dataclass, replace

import numpy as np

from loadprism.forecasting.protocol import Known
from loadprism.forecasting.runs import LONGEST_LEAD_DAYS, Runs
from loadprism.forecasting.structural.by_lead import regress_by_lead
from loadprism.forecasting.structural.climate import running_mean
from loadprism.forecasting.structural.drivers import DRIVERS, Driver, Weather, drivers_of
from loadprism.network.arrays import Floats, Ints
from loadprism.physics.sky import Sun
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.grid import DAY_S, Grid

_ARCHIVE_S = 400 * DAY_S
_SAMPLES_PER_DAY = 8
_PRIOR_RUNS = 40
_LEAD_DAYS = np.arange(LONGEST_LEAD_DAYS) + 0.5
_INDEPENDENT_MEMBERS = 5
"""Members share their model's faults, so no ensemble counts for more than this many."""
LOG = {}
K = dict(prior=40, prev=1)


@dataclass(frozen=True)
class Belief:
    """One driver over the horizon, as departures from normal; NaN where no run reaches."""

    mean: Floats
    doubt: Floats
    """(2, periods): the error of the daily mean and of the rest, as shares of the climate's."""
    members: Floats
    """(members, periods): an ensemble's own departures from its mean."""


def beliefs(known: Known, normals: Weather, anomalies: Weather) -> dict[str, Belief]:
    """What the newest run that has each driver should make one believe."""
    now, size = known.history.grid.size, known.horizon.size
    runs = known.runs.issued(known.origin_s - _ARCHIVE_S, known.origin_s)
    per_day, found = known.horizon.per_day, {}
    archive = None
    for issue_s in np.unique(runs.issue_s[runs.first > now - LONGEST_LEAD_DAYS * per_day])[::-1]:
        run = runs.issued(issue_s, issue_s)
        lead = now - run.first[0] + np.arange(size)
        inside, lead = (
            lead < LONGEST_LEAD_DAYS * per_day,
            lead.clip(0, LONGEST_LEAD_DAYS * per_day - 1),
        )
        for name, members in _anomalies(run, known.conditions, normals, 1).items():
            members = members[~np.isnan(members[:, lead[inside]]).all(axis=1)]
            if name in found or not len(members):
                continue
            mean = _mean_of_known(members)
            scatter = np.nan_to_num(members - mean)
            if runs.is_observed:
                doubt = np.zeros((2, len(mean)))
            else:
                if archive is None or archive[0] != issue_s:
                    archive = issue_s, *_archive(runs, issue_s, known.conditions, normals)
                _, first, earlier = archive
                mean, doubt = _trusted(
                    name, mean, len(members), first, earlier.get(name), anomalies[name], per_day
                )
            found[name] = Belief(
                np.where(inside, mean[lead], np.nan), doubt[:, lead], scatter[:, lead]
            )
        if len(found) == len(normals):
            break
    return found


def _anomalies(
    runs: Runs, conditions: Conditions, normals: Weather, stride: int
) -> dict[str, Floats]:
    """Each driver's departure from normal, as rows by every `stride`th lead."""
    grid = conditions.grid
    periods = runs.first[:, None] + np.arange(0, LONGEST_LEAD_DAYS * grid.per_day, stride)
    inside = (periods < grid.size).ravel()
    periods = periods.clip(0, grid.size - 1)
    end_to_end = replace(
        conditions,
        grid=Grid(0, grid.step_s, periods.size),
        sun=Sun(*(values[periods.ravel()] for values in conditions.sun)),
        weather={
            k: np.where(inside, v[:, ::stride].ravel(), np.nan) for k, v in runs.weather.items()
        },
    )
    return {
        name: values.reshape(periods.shape) - normals[name][periods]
        for name, values in drivers_of(end_to_end).items()
        if name in normals
    }


def _archive(runs: Runs, newest_s: int, conditions: Conditions, normals: Weather):
    """The runs issued whole days before the newest, or the last before that, as ensemble means."""
    issues_s = np.unique(runs.issue_s[runs.issue_s <= newest_s])
    day = (newest_s + DAY_S // 8 - issues_s) // DAY_S
    issues_s = issues_s[np.append(np.diff(day) != 0, True)]
    chosen = runs.rows(np.isin(runs.issue_s, issues_s))
    starts = np.searchsorted(chosen.issue_s, issues_s)
    stride = conditions.grid.per_day // _SAMPLES_PER_DAY
    means = {}
    for name, rows in _anomalies(chosen, conditions, normals, stride).items():
        count = np.add.reduceat(~np.isnan(rows), starts, dtype=float)
        means[name] = np.add.reduceat(np.nan_to_num(rows), starts) / np.where(count, count, np.nan)
    return chosen.first[starts], means


def _trusted(name, mean, members, first, earlier, observed, per_day):
    driver, stride = DRIVERS[name], per_day // _SAMPLES_PER_DAY
    samples = LONGEST_LEAD_DAYS * _SAMPLES_PER_DAY
    periods = first[:, None] + stride * np.arange(samples)
    truth = np.where(periods < len(observed), observed.take(periods, mode="clip"), np.nan)
    slow_truth = running_mean(truth, _SAMPLES_PER_DAY)
    slow = running_mean(earlier, _SAMPLES_PER_DAY)
    older = _older(slow, first // stride)
    angle = 2 * np.pi * periods / per_day
    features = (
        np.array([slow, running_mean(slow, 4 * _SAMPLES_PER_DAY + 1), older, np.ones_like(slow)]),
        np.array([earlier - slow, np.sin(angle), np.cos(angle)]),
    )
    lead_days = np.arange(len(mean)) / per_day
    fine = lambda coarse: np.interp(np.arange(len(mean)), stride * np.arange(samples), coarse)
    own_slow = running_mean(mean, per_day)
    own_older = (
        np.where(np.isnan(fine(older[-1] - slow[-1])), 0, fine(older[-1] - slow[-1])) + own_slow
    )
    own_angle = 2 * np.pi * (first[-1] + np.arange(len(mean))) / per_day
    own = (
        np.array(
            [own_slow, running_mean(own_slow, 4 * per_day + 1), own_older, np.ones_like(mean)]
        ),
        np.array([mean - own_slow, np.sin(own_angle), np.cos(own_angle)]),
    )
    believed, doubts = 0.0, []
    for part, (x, y, x_now) in enumerate(
        zip(features, (slow_truth, truth - slow_truth), own, strict=True)
    ):
        skill = (
            driver.skill
            * (0.8 if part else 1)
            * np.exp(-((_LEAD_DAYS / (driver.skill_days * (0.7 if part else 1))) ** 2))
        )
        slope = skill / (skill + (1 - skill) / min(members, _INDEPENDENT_MEMBERS))
        unexplained = 1 - slope * skill
        prior = np.outer(slope, ([0.4, 0.25, 0.4, 0], [1, 0, 0])[part])
        if not part:
            share = np.minimum(_LEAD_DAYS / 8, 1)[:, None] * (members == 1)
            prior = share * prior + (1 - share) * np.outer(slope, [1, 0, 0, 0])
        usable = ~np.isnan(x[0] + y)
        by_day = lambda a: np.moveaxis(
            np.nan_to_num(a * usable).reshape(*a.shape[:-1], LONGEST_LEAD_DAYS, -1), -2, 0
        ).reshape(LONGEST_LEAD_DAYS, *a.shape[:-2], -1)
        x, y, w = by_day(x), by_day(y), by_day(usable * 1.0)
        count = w.sum(axis=1) / _SAMPLES_PER_DAY
        coefficients = regress_by_lead(
            x, y, w, _LEAD_DAYS, prior, K["prior"] / max(count.max(), 1e-3), non_negative=False
        )
        left = ((y - (coefficients[:, None] @ x)[:, 0]) ** 2).sum(axis=1) / (
            (y**2).sum(axis=1) + 1e-12
        )
        LOG[name, part] = coefficients, left, unexplained, np.sqrt((y**2).sum() / (w.sum() + 1e-9))
        unexplained = (count * left + _PRIOR_RUNS * unexplained) / (count + _PRIOR_RUNS)
        believed = believed + sum(
            np.interp(lead_days, _LEAD_DAYS, c) * f
            for c, f in zip(coefficients.T, x_now, strict=True)
        )
        doubts.append(np.interp(lead_days, _LEAD_DAYS, np.sqrt(np.minimum(unexplained, 1))))
    return believed, np.array(doubts)


def _older(slow: Floats, first: Ints) -> Floats:
    """What the three runs before each said of the same times; the run itself where they did not."""
    said = np.full((3, *slow.shape), np.nan)
    for back, values in enumerate(said, 1):
        lead = (first[back:] - first[:-back])[:, None] + np.arange(slow.shape[1])
        earlier = np.take_along_axis(slow[:-back], lead.clip(0, slow.shape[1] - 1), axis=1)
        values[back:] = np.where(lead < slow.shape[1], earlier, np.nan)
    older = _mean_of_known(said)
    return np.where(np.isnan(older), slow, older)


def _mean_of_known(values: Floats) -> Floats:
    count = (~np.isnan(values)).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(count, count, np.nan)
