"""What the newest run of each driver should make one believe about the horizon."""

from dataclasses import dataclass, replace

import numpy as np

from loadprism.forecasting.protocol import Known
from loadprism.forecasting.runs import LONGEST_LEAD_DAYS, Runs
from loadprism.forecasting.spans import padded
from loadprism.forecasting.structural.climate import mean_of_known
from loadprism.forecasting.structural.drivers import DRIVERS, Weather, drivers_of
from loadprism.forecasting.structural.trust import SAMPLES_PER_DAY, Archive, trusted
from loadprism.network.arrays import Floats, Ints
from loadprism.physics.sky import Sun
from loadprism.prepare.grid import DAY_S, Grid

_ARCHIVE_S = 400 * DAY_S


@dataclass(frozen=True)
class Belief:
    """One driver over the horizon, as departures from normal."""

    mean: Floats
    """NaN where no run reaches."""
    doubt: Floats
    """(2, periods): the errors of the daily mean and the detail, as shares of the climate's."""
    scatter: Floats
    """(members, periods): an ensemble about its own mean."""


def beliefs(known: Known, normals: Weather, anomalies: Weather) -> dict[str, Belief]:
    """For each driver that some run gives for the horizon. `anomalies` are the observed ones."""
    runs, found = known.runs, dict[str, Belief]()
    now, size, per_day = known.history.grid.size, known.horizon.size, known.horizon.per_day
    for issue_s in np.unique(runs.issue_s[runs.first > now - LONGEST_LEAD_DAYS * per_day])[::-1]:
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
            scatter, doubt = members - mean, np.zeros((2, len(mean)))
            if name in archives:
                mean, doubt = trusted(DRIVERS[name], mean, len(members), archives[name], per_day)
            ahead = np.array([padded(values, size, age) for values in (mean, *doubt, *scatter)])
            found[name] = Belief(ahead[0], ahead[1:3], np.nan_to_num(ahead[3:]))
    return found


def _departures(known: Known, runs: Runs, normals: Weather, stride: int) -> tuple[Ints, Weather]:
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
            for name, values in runs.weather.items()
        },
    )
    return periods, {
        name: values.reshape(periods.shape) - normals[name][at]
        for name, values in drivers_of(end_to_end).items()
        if name in normals
    }


def _archives(known: Known, runs: Runs, normals: Weather, anomalies: Weather) -> dict[str, Archive]:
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
