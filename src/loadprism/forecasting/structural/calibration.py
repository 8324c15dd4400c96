"""The newest run of each driver, calibrated against the archive of earlier ones."""

from dataclasses import dataclass, replace

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.structural.drivers import DRIVERS, Series, drivers_of
from loadprism.forecasting.structural.shrinkage import SAMPLES_PER_DAY, Archive, shrunk
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, Grid
from loadprism.network.weather import LONGEST_LEAD_DAYS, Weather
from loadprism.physics.sky import Sun
from loadprism.prepare.series import mean_of_known, padded

_ARCHIVE_S = 400 * DAY_S


@dataclass(frozen=True)
class CalibratedWeather:
    """One driver over the horizon, as departures from normal."""

    mean: Floats
    """NaN where no run reaches."""
    error_sd: Floats
    """(2, periods): the errors of the daily mean and the detail, as shares of the climate's."""
    scatter: Floats
    """(members, periods): an ensemble about its own mean."""


def calibrated_weather(
    known: AsOfView, normals: Series, anomalies: Series
) -> dict[str, CalibratedWeather]:
    """For each driver that some run gives for the horizon. `anomalies` are the observed ones."""
    runs, found = known.runs, dict[str, CalibratedWeather]()
    now, size, per_day = known.history.grid.size, known.horizon.size, known.horizon.per_day
    reaching_s = runs.issue_s[runs.first > now - LONGEST_LEAD_DAYS * per_day]
    for issue_s in np.unique(reaching_s)[::-1].tolist():
        run = runs.issued(issue_s, issue_s)
        age = now - run.first[0]
        wanted = {name: normal for name, normal in normals.items() if name not in found}
        given = _departures(known, run, wanted, 1)[1]
        given = {name: rows[~np.isnan(rows[:, age:]).all(axis=1)] for name, rows in given.items()}
        given = {name: rows for name, rows in given.items() if len(rows)}
        earlier = runs.issued(issue_s - _ARCHIVE_S, issue_s)
        learning = given and not runs.is_observed
        archives = _archives(known, earlier, wanted, anomalies) if learning else {}
        for name, members in given.items():
            mean = mean_of_known(members)
            scatter, error_sd = members - mean, np.zeros((2, len(mean)))
            if name in archives:
                mean, error_sd = shrunk(DRIVERS[name], mean, len(members), archives[name], per_day)
            ahead = np.array([padded(values, size, age) for values in (mean, *error_sd, *scatter)])
            found[name] = CalibratedWeather(ahead[0], ahead[1:3], np.nan_to_num(ahead[3:]))
    return found


def _departures(
    known: AsOfView, runs: Weather, normals: Series, stride: int
) -> tuple[Ints, Series]:
    """The periods of every `stride`th lead of each row, and the drivers' departures in them."""
    conditions, grid = known.conditions, known.conditions.grid
    periods = runs.first[:, None] + np.arange(0, LONGEST_LEAD_DAYS * grid.per_day, stride)
    if not normals:
        return periods, {}
    inside, at = periods < grid.size, np.minimum(periods, grid.size - 1)
    end_to_end = replace(
        conditions,
        grid=Grid(0, grid.step_s, periods.size),
        sun=Sun(*(values[at.ravel()] for values in conditions.sun)),
        weather={
            name: np.where(inside, values[:, ::stride], np.nan).ravel()
            for name, values in runs.variables.items()
        },
    )
    return periods, {
        name: values.reshape(periods.shape) - normals[name][at]
        for name, values in drivers_of(end_to_end).items()
        if name in normals
    }


def _archives(
    known: AsOfView, runs: Weather, normals: Series, anomalies: Series
) -> dict[str, Archive]:
    """Each day's run that was issued at about the newest's hour, as its members' mean."""
    issues_s = np.unique(runs.issue_s)
    days_ago = (issues_s[-1] + DAY_S // 8 - issues_s) // DAY_S
    issues_s = issues_s[np.append(np.diff(days_ago) != 0, True)]
    daily = runs.rows(np.isin(runs.issue_s, issues_s))
    starts = np.searchsorted(daily.issue_s, issues_s)
    periods, said = _departures(known, daily, normals, known.horizon.per_day // SAMPLES_PER_DAY)
    archives = {}
    for name, rows in said.items():
        count = np.add.reduceat(~np.isnan(rows), starts, dtype=np.float64)
        mean = np.add.reduceat(np.nan_to_num(rows), starts) / np.where(count, count, np.nan)
        truth = np.append(anomalies[name], np.nan).take(periods[starts], mode="clip")
        archives[name] = Archive(periods[starts], mean, truth)
    return archives
