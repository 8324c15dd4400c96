"""One site's or group's forecasts from past origins, made and scored on a worker."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.convex.fit import effective_capacity_mw
from loadprism.forecasting.breaches import limits_on
from loadprism.forecasting.decisions import decision_table, decision_tally
from loadprism.forecasting.durations import Durations
from loadprism.forecasting.record import Record
from loadprism.forecasting.rows import forecast_rows, joined, warning_of
from loadprism.forecasting.scores import Outcomes, outcomes_of, tally_table
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.forecasting.trajectories import Joint, Sampled, turned
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import Grid, step_of
from loadprism.network.network import SiteData
from loadprism.network.ratings import has_limits
from loadprism.network.site import Site
from loadprism.pipeline.groups import member_failed, summed
from loadprism.pipeline.methods import UNTRAINED, Method
from loadprism.pipeline.resume import Tables
from loadprism.prepare.locale import localised

type Key = tuple[str, str, int]
"""Method, scenario and origin."""
type Made = tuple[Key, tuple[Joint | Sampled, str]]
"""With a forecast and its warning."""


class Task(NamedTuple):
    site: Site
    members: list[SiteData]
    """A site is its own only member."""
    origins_s: list[int]
    cases: list[tuple[str, str]]
    """Methods and scenarios."""


@dataclass(frozen=True)
class BacktestWork:
    methods: Mapping[str, Method]
    scenarios: tuple[str, ...]
    until: pd.Timestamp | None
    durations: Durations

    def __call__(self, task: Task) -> Tables:
        """The rows asked for, both kinds of tally, the origins, and the worst forecasts."""
        site, weathers = localised(task.site)[0], set[str]()
        if task.members[0].site.name == site.name:
            outcomes = outcomes_of(task.members[0], self.until)
            made: Iterable[Made] = self._forecasts(task.members[0], task, weathers)
        else:
            outcomes, made = self._summed_outcomes(task), self._summed(task, weathers).items()
        apparent = all("power_mw" not in data.power for data in task.members)
        rated = site if has_limits(site) else replace(site, limit_mw=100 * outcomes.point_mw)
        rows, tallies, decided = [], {}, dict[tuple[str, str], Floats]()
        worst: dict[str, tuple[float, pd.DataFrame]] = {}
        for (method, scenario, origin_s), (forecast, warning) in made:
            grid, quantiles_mw = forecast.grid, turned(forecast.quantiles_mw, site.meter_sign)
            tallies[method, scenario, origin_s] = outcomes.tally(grid, quantiles_mw)
            tally = decision_tally(
                forecast, limits_on(grid, rated, apparent), site.meter_sign * outcomes.on(grid)
            )
            decided[method, scenario] = decided.get((method, scenario), 0) + tally
            if method in self.methods and scenario in self.scenarios:
                names = {"method": method, "scenario": scenario}
                rows.append(forecast_rows(site, origin_s, forecast, warning, names))
                count, total = tallies[method, scenario, origin_s].sum(axis=0)[:2]
                if scenario == self.scenarios[0] and total > count * worst.get(method, [0])[0]:
                    more = {"reading_mw": outcomes.on(grid), "timezone": site.timezone}
                    worst[method] = total / count, rows[-1].assign(score=total / count, **more)
        if not rows:
            raise InputError(f"Site {site.name!r} has no readings left in these scenarios.")
        asked = [s for s in self.scenarios if any((m, s) in task.cases for m in self.methods)]
        done = {key[1:] for key in tallies}
        scored = {
            at for (_, case, at), tally in tallies.items() if case in asked and tally[:, 0].any()
        }
        tried = {
            "site": site.name,
            "origin": pd.to_datetime(task.origins_s, unit="s", utc=True),
            "weather": " and ".join(sorted(weathers)),
            "scored": [at in scored for at in task.origins_s],
            "skipped": [";".join(s for s in asked if (s, at) not in done) for at in task.origins_s],
        }
        tallied = tally_table(site.name, tallies), decision_table(site.name, decided)
        tables: tuple[pd.DataFrame, ...] = pd.concat(rows), *tallied, pd.DataFrame(tried)
        tables += (pd.concat([each for _, each in worst.values()] or [pd.DataFrame()]),)
        return tuple(pa.Table.from_pandas(table, preserve_index=False) for table in tables)

    def _forecasts(
        self, data: SiteData, task: Task, weathers: set[str]
    ) -> Iterator[tuple[Key, tuple[Joint, str]]]:
        record = Record(data, task.origins_s[0], task.origins_s[-1], observed_stands_in=True)
        record.known_at(task.origins_s[-1], refusing=True)
        weathers.add(("observed" if record.stands_in else "forecast") if data.weather else "none")
        structural = Structural()
        forecasters = {
            name: make(structural) for name, make in {**UNTRAINED, **self.methods}.items()
        }
        for origin_s in task.origins_s:
            views = {}
            for scenario in dict.fromkeys(scenario for _, scenario in task.cases):
                with suppress(NoReadingsError):
                    views[scenario] = record.known_at(origin_s, scenario)
            for method, scenario in task.cases:
                if known := views.get(scenario):
                    result = forecasters[method](known)
                    joint = replace(Joint.of(known, result), durations=self.durations)
                    yield (method, scenario, origin_s), (joint, warning_of(known, result))

    def _summed(self, task: Task, weathers: set[str]) -> dict[Key, tuple[Sampled, str]]:
        """The cases that every member has."""
        sums: dict[Key, tuple[Sampled, str]] = {}
        for i, data in enumerate(task.members):
            earlier, sums = sums, {}
            try:
                for key, (joint, warning) in self._forecasts(data, task, weathers):
                    if i == 0:
                        sums[key] = joint.sampled(), warning
                    elif key in earlier:
                        total, warned = earlier.pop(key)
                        sums[key] = total.plus(joint.sampled()), joined(warned, warning)
            except InputError as fault:
                raise member_failed(data.site.name) from fault
        return sums

    def _summed_outcomes(self, task: Task) -> Outcomes:
        series = []
        for data in task.members:
            own = outcomes_of(data, self.until)
            if not len(own.seconds):
                raise member_failed(data.site.name)
            step_s = step_of(own.seconds)
            grid = Grid(int(own.seconds[0]), step_s, int(np.ptp(own.seconds)) // step_s + 1)
            series.append((grid, data.site.meter_sign * own.on(grid)))
        grid, import_mw = summed(*series)
        if np.isnan(import_mw).all():
            raise InputError(f"The members of group {task.site.name!r} have no period in common.")
        point_mw = effective_capacity_mw(import_mw) / 100
        return Outcomes(grid.seconds, task.site.meter_sign * import_mw, point_mw)
